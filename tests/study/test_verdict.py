"""Each rule of the verdict, on simulated patients who break it and no other."""

import numpy as np
import polars as pl
import pytest
from pytest import approx

import oddsmith as om
from tests.outside import shared

N = 4000
rng = np.random.default_rng(0)
X, Z, LUCK = rng.normal(size=N).round(3), rng.normal(size=N).round(3), rng.logistic(size=N)
ROW = np.arange(N)
QUICK = {"compare": "none", "bootstrap": 0, "folds": 5}


def table(log_odds=1.2 * X + 0.4 * Z - 1, **columns):
    return pl.DataFrame({"x": X, "z": Z, "y": (log_odds > LUCK) * 1} | columns).fill_nan(None)


def judged(rows, **options):
    study = om.fit(rows, "y", **QUICK | options)
    verdict = study.results.verdict
    assert all(
        reason.text in study.model.notes for reason in verdict.reasons if reason.tone in ("bad", "caution")
    )
    return verdict.tone, " ".join(reason.text for reason in verdict.reasons if reason.tone == verdict.tone)


@pytest.fixture(scope="module")
def sound():
    return om.fit(table(), "y", **QUICK)


def test_a_large_well_specified_study_is_sound_and_names_its_predictors(sound):
    assert (sound.results.verdict.tone, sound.model.notes) == ("good", ())
    assert sound.results.verdict.reasons[-1].text == "Its strongest predictors are x and z."
    assert sound.model.threshold == approx(table()["y"].mean())


HALF, FIFTH = np.array(["a", "b"])[ROW % 2], np.array(list("abcde"))[ROW % 5]
FAULTS = {
    "chance": (table(0 * X - 1), {}, "bad", "better than chance"),
    "weak": (table(0.5 * X - 1), {}, "caution", "only weakly"),
    "lower limit": (table(1.1 * X - 1)[:700].drop("z"), {}, "caution", "could be under 0.7"),
    "almost perfect": (
        table(5 * X + 5 * Z),
        {"model": "logistic", "allow": "x,z"},
        "caution",
        "almost perfect",
    ),
    "not a risk": (table(), {"model": "naive-bayes", "recalibrate": False}, "bad", "not recalibrated"),
    "timid": (table(), {"model": "ridge", "penalty": 1}, "bad", "do not match the rates"),
    "straight line": (table(X**2 + 1.5 * Z - 2), {"model": "logistic"}, "bad", "Straight lines do not fit"),
    "small": (table(2 * X - 1)[:120], {}, "caution", "too small"),
    "later": (
        table(1.6 * X * (ROW < 2800) - 1, year=2000 + ROW // 400),
        {"time": "year"},
        "bad",
        "On later patients",
    ),
    "sites": (
        table(1.5 * X + 2 * (ROW % 5 == 0) - 2, site=FIFTH),
        {"sites": "site"},
        "bad",
        "Where site is a, its risks are too low",
    ),
    "subgroup": (
        table(3 * X * (ROW % 2) - 1, sex=HALF),
        {"subgroups": "sex"},
        "bad",
        "Where sex is a, it ranks little",
    ),
    "no outcome": (
        table().with_columns(y=pl.when(pl.Series(ROW % 3 > 0)).then("y")),
        {},
        "caution",
        "33% of the patients have no outcome",
    ),
    "gaps": (
        table(z=np.where((1.2 * X + 0.4 * Z - 1 > LUCK) * 0.4 + 0.1 > rng.random(N), np.nan, Z)),
        {},
        "caution",
        "which values are missing, above all in z",
    ),
    "overruled": (
        table(twin=(1.2 * X + 0.4 * Z - 1 > LUCK) * (ROW % 9 > 0) * 1),
        {"allow": "twin"},
        "caution",
        "check on twin was overruled",
    ),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_each_fault_is_named(fault):
    rows, options, tone, words = FAULTS[fault]
    found = judged(rows, **options)
    assert found[0] == tone and words in found[1]


@pytest.mark.parametrize(
    ("fault", "remedy"),
    [("straight line", {"model": "smooth"}), ("gaps", {"missing": "impute", "imputations": 5})],
)
def test_the_remedy_works(fault, remedy):
    rows, options, *_ = FAULTS[fault]
    assert judged(rows, **options | remedy)[0] == "good"


def test_chance_differences_between_sites_and_subgroups_are_no_fault():
    options = {"sites": "site", "subgroups": "sex", "holdout": 0.3}
    assert judged(table(site=FIFTH, sex=HALF), **options)[0] == "good"


def test_a_patient_counts_once_and_a_weaker_model_needs_more():
    visits = pl.concat([table(patient=ROW)[:200]] * 10)
    results = om.fit(visits, "y", group="patient", **QUICK).results
    assert results.diagnosis.patients == 200 and "too small" in str(results.verdict)
    needed = [om.fit(table(b * X - 1), "y", **QUICK).results.sample_size.rows for b in (0.1, 0.2, 0.3, 0.5)]
    assert needed == sorted(needed, reverse=True)
    assert om.fit(table(), "y", model="lasso", penalty=0.1, **QUICK).results.sample_size.parameters == 2


def test_a_subgroup_with_three_events_gets_no_figures():
    rows = table()
    rare = np.isin(ROW, [*np.flatnonzero(rows["y"])[:3], *np.flatnonzero(1 - rows["y"])[:30]])
    study = om.fit(
        rows.with_columns(ward=pl.Series(np.where(rare, "small", "main"))), "y", subgroups="ward", **QUICK
    )
    assert np.isnan(study.results.subgroups[1].metrics["auc"].estimate) and "too few events" in study.html()


def test_the_training_patients_are_not_new_ones(sound):
    with pytest.raises(om.InputError, match="holds the patients that the model was fitted to"):
        om.validate(sound.model, table().reverse())
    assert (
        om.validate(sound.model, table(x=Z, z=X, log_odds=1.2 * Z + 0.4 * X - 1)).results.verdict.tone
        == "good"
    )


@pytest.mark.parametrize(
    ("log_odds", "advice", "update"),
    [
        (1.2 * X + 0.4 * Z, "Updating its intercept would", "intercept"),
        (2.4 * X + 0.8 * Z - 2, "slope and intercept", "slope"),
        (X + X**2 - 2, "No update", None),
    ],
)
def test_an_update_is_advised_only_where_it_works(sound, log_odds, advice, update):
    study = om.validate(sound.model, table(log_odds)[:3900], update=update)
    assert advice in study.results.verdict.reasons[0].text
    if update:
        reasons = om.validate(study.updated_model, table(log_odds)[:3900]).results.verdict.reasons
        [fault] = [reason for reason in reasons if reason.tone in ("bad", "caution")]
        assert "calibrated on these patients" in fault.text


@pytest.mark.parametrize(
    ("file", "outcome", "options"),
    [
        ("drift", "died", {"time": "year"}),
        ("sites", "died", {"sites": "site", "subgroups": "sex"}),
        ("ushape", "died", {"model": "logistic"}),
        ("heavy", "y", {"model": "logistic"}),
        ("heavy", "y", {"model": "ridge"}),
    ],
)
def test_no_faulty_study_is_sound(file, outcome, options):
    assert (
        om.fit(shared(f"faults/verdict/{file}.csv"), outcome, **QUICK | options).results.verdict.tone
        != "good"
    )


@pytest.mark.parametrize("hidden", [0, 10])
@pytest.mark.parametrize("role", ["sites", "subgroups"])
def test_a_place_with_far_too_few_events_is_a_fault_even_where_its_counts_are_hidden(role, hidden):
    ward = np.where(ROW < 150, "z", FIFTH)
    rows = table(1.2 * X + 0.4 * Z - 1 - 3.5 * (ward == "z"), ward=ward)
    assert 0 < rows["y"][:150].sum() < 10
    tone, text = judged(rows, predictors="x,z", model="logistic", hide_counts_under=hidden, **{role: "ward"})
    assert tone == "bad"
    assert ("hidden" if hidden else "Where ward is z, its risks are too high") in text
