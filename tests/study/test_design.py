"""Follow-up, weights, chosen rows, derived columns and rivals, against R and against arithmetic."""

import json

import numpy as np
import polars as pl
import pytest
from pytest import approx
from sklearn.metrics import roc_auc_score

import oddsmith as om
from oddsmith.findings import Unsettled
from oddsmith.validation.incidence import cumulative_incidence
from tests.outside import shared

QUICK = {"model": "logistic", "compare": "none", "bootstrap": 0}
BREAST = {"follow_up": "days", "horizon": 1826.25, "predictors": "age,meno,size,nodes,pgr,hormon"}


def real(name):
    return shared(f"reference/follow-up/{name}")


def from_r(name):
    return json.loads(real("expected.json").read_text())[name]


def se(figure):
    return (figure.high - figure.low) / 2 / 1.959964


def risks(study, data, **options):
    return study.predict(data, **options)["risk"].to_numpy()


@pytest.fixture(scope="module")
def rotterdam():
    return om.fit(real("rotterdam.csv"), "relapsed", reference={"size": "<=20"}, **BREAST, **QUICK)


@pytest.fixture(scope="module")
def clinic():
    rng = np.random.default_rng(4)
    weight, height, marker = rng.normal([[75], [1.7], [0]], [[12], [0.09], [1]], (3, 900)).round(2)
    sex = rng.choice(["F", "M"], 900)
    ill = rng.logistic(size=900) < 0.2 * (weight / height**2 - 27) + marker
    return pl.DataFrame({"weight": weight, "height": height, "marker": marker, "sex": sex, "ill": ill * 1})


def test_risk_by_a_horizon_agrees_with_r(rotterdam):
    expected = from_r("rotterdam")
    found = [row.estimate for row in rotterdam.results.details["logistic"].coefficients]
    assert found == approx(list(expected["coefficients"].values()), abs=1e-6)
    assert risks(rotterdam, real("rotterdam.csv"))[:20] == approx(expected["risk_first_20"], abs=1e-6)
    errors = {(row.column, row.level): row.se for row in rotterdam.results.details["logistic"].coefficients}
    assert [errors["nodes", None], errors["size", "20-50"]] == approx(
        [0.0169, 0.0861], rel=0.05
    )  # mets::logitIPCW
    assert rotterdam.model.outcome_phrase() == "relapsed by 5 years"


@pytest.mark.parametrize("blank", [False, True])
def test_validation_allows_for_censoring_even_where_it_is_left_blank(rotterdam, blank):
    table, expected = pl.read_csv(real("gbsg.csv")), from_r("rotterdam")["gbsg"]
    if blank:
        table = table.with_columns(
            relapsed=pl.when((pl.col("relapsed") == 1) | (pl.col("days") >= 1826.25)).then("relapsed")
        )
    results = om.validate(rotterdam.model, table, against="npi / 10", extrapolate=True).results
    metrics, rival = results.validation["logistic"], results.against
    assert (results.follow_up.observed, results.follow_up.expected) == approx(
        (expected["observed"], expected["expected"]), abs=1e-6
    )
    assert metrics["observed_expected"].estimate == approx(
        expected["observed"] / expected["expected"], abs=1e-6
    )
    assert metrics["calibration_slope"].estimate == approx(expected["calibration_slope"], abs=1e-6)
    for name, key in (("auc", "AUC"), ("brier", "Brier")):
        for figure, theirs in zip((metrics[name], rival.metrics[name]), expected[name], strict=True):
            assert figure.estimate == approx(theirs[key], abs=1e-6)
            assert se(figure) == approx(theirs["se"], rel=0.05)
    [gap] = expected["auc_difference"]
    assert rival.auc_difference.estimate == approx(-gap["delta.AUC"], abs=1e-6)
    assert se(rival.auc_difference) == approx(gap["se"], rel=0.05)


def test_an_update_aims_at_the_observed_risk(rotterdam):
    study = om.validate(rotterdam.model, real("gbsg.csv"), update="intercept", extrapolate=True)
    assert risks(study, real("gbsg.csv"), extrapolate=True).mean() == approx(
        from_r("rotterdam")["gbsg"]["observed"], abs=1e-6
    )


def test_competing_events_agree_with_r():
    expected, design = (
        from_r("mgus"),
        {"event": "progressed", "competing": "died", "follow_up": "months", "horizon": 120.5},
    )
    study = om.fit(real("mgus.csv"), "ending", **design, **QUICK)
    risk = risks(study, real("mgus.csv"))
    assert risk[:20] == approx(expected["risk_first_20"], abs=1e-6)
    assert study.results.follow_up.observed == approx(expected["aalen_johansen"], abs=1e-6)
    scored = pl.read_csv(real("mgus.csv")).with_columns(p=risk)
    metrics = om.validate(scored, outcome="ending", risk="p", **design).results.validation["p"]
    assert metrics["auc"].estimate == approx(expected["apparent"]["auc"][0]["AUC"], abs=1e-6)
    assert metrics["brier"].estimate == approx(expected["apparent"]["brier"][0]["Brier"], abs=1e-6)


@pytest.mark.parametrize("scale", [1, 1000])
def test_sampling_weights_agree_with_survey_at_any_scale(scale):
    expected, table = from_r("case_cohort"), pl.read_csv(real("case_cohort.csv"))
    table = table.with_columns(pl.col("sampling_weight") * scale)
    study = om.fit(table, "relapsed", weights="sampling_weight", reference={"stage": "stage 1"}, **QUICK)
    rows = study.results.details["logistic"].coefficients
    assert [row.estimate for row in rows] == approx(list(expected["coefficients"].values()), abs=1e-6)
    assert [row.se for row in rows] == approx(list(expected["se"].values()), abs=1e-6)
    assert study.results.sample_size.prevalence == approx(expected["event_rate"])


@pytest.mark.parametrize(
    "model", ["smooth", "points", "firth", "lasso", "weighted-chi2", "stepwise", "naive-bayes"]
)
def test_no_censoring_and_equal_weights_give_the_plain_fit(clinic, model):
    options = QUICK | {"model": model, "folds": 2}
    timed = clinic.with_columns(t=pl.when(pl.col("ill") == 1).then(2).otherwise(9), w=7.5)
    weighted = om.fit(timed, "ill", follow_up="t", horizon=5, weights="w", **options)
    assert risks(weighted, clinic) == approx(risks(om.fit(clinic, "ill", **options), clinic), abs=1e-9)


def test_a_horizon_that_few_reach_is_a_question():
    with pytest.raises(Unsettled, match="stayed in follow-up") as asked:
        om.fit(real("gbsg.csv"), "relapsed", **BREAST | {"horizon": 2600}, **QUICK)
    answer = asked.value.findings[0].choices[0].options
    assert om.fit(real("gbsg.csv"), "relapsed", **BREAST | answer, **QUICK).results.follow_up.lost > 0


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"weights": "marker"}, "zero or negative"),
        ({"follow_up": "marker", "horizon": 1}, "is negative"),
        ({"horizon": 5}, "need --follow-up"),
        ({"follow_up": "weight"}, "By what time"),
        ({"follow_up": "weight", "horizon": 80, "competing": "dead"}, "never 'dead'"),
        ({"where": "hieght > 1"}, "height"),
        ({"where": "sex = 'X'"}, "No row"),
        ({"derive": "sex=1"}, "new name"),
        ({"derive": "sure=ill * 2 + marker"}, "from the outcome"),
        ({"added": "weight,height,marker,sex"}, "every predictor"),
        ({"weights": "height", "predictors": "height,sex"}, "cannot be one of --predictors"),
    ],
)
def test_a_design_that_cannot_be_used_says_why(clinic, options, words):
    with pytest.raises(om.InputError, match=words):
        om.fit(clinic, "ill", **QUICK | options)


def test_where_gives_the_result_of_a_file_with_those_rows(clinic):
    chosen = om.fit(clinic, "ill", where="sex = 'F' and marker > -1", **QUICK)
    rows = clinic.filter(pl.col("sex") == "F", pl.col("marker") > -1)
    assert chosen.model.terms == om.fit(rows, "ill", **QUICK).model.terms
    assert (chosen.results.data.rows_read, chosen.results.data.rows_filtered) == (900, 900 - rows.height)


def test_a_saved_model_replays_its_derivations(clinic, tmp_path):
    derive = {"bmi": "weight / height ^ 2", "light": "bmi <= 28", "heavy man": "not light and sex = 'M'"}
    om.fit(clinic, "ill", derive=derive, predictors="bmi,heavy man,marker", **QUICK).save(tmp_path)
    bmi = pl.col("weight") / pl.col("height") ** 2
    worked = clinic.select(
        "ill", "marker", bmi.alias("bmi"), ((bmi > 28) & (pl.col("sex") == "M")).alias("heavy man")
    )
    model, expected = om.load_model(tmp_path), risks(om.fit(worked, "ill", **QUICK), worked)
    assert risks(model, clinic) == approx(expected)
    assert risks(model, worked) == approx(expected)
    assert risks(om.fit(clinic, study=tmp_path / "study.toml"), clinic) == approx(expected)
    odd = pl.DataFrame(
        {"weight": ["heavy", "70", "70"], "height": [1.7, 170, 1.7], "sex": ["M", "M", "Mann"], "marker": 0}
    )
    scored = model.predict(odd)
    assert scored["risk"].null_count() == 3
    assert [text.split(":")[0] for text in scored["flags"]] == ["weight", "height", "sex"]


def test_columns_behind_a_derived_outcome_are_not_predictors(clinic):
    study = om.fit(clinic, "obese", derive={"obese": "weight > 85"}, **QUICK)
    assert "weight" not in study.results.predictors
    assert (
        om.validate(study.model, clinic.head(500)).results.data.events == (clinic["weight"][:500] > 85).sum()
    )


def test_rivals_and_held_out_rows_agree_with_scikit_learn(clinic, tmp_path):
    study = om.fit(clinic, "ill", against="weight", added="marker", held_out=tmp_path / "held.csv", **QUICK)
    results, folds = study.results, pl.read_csv(tmp_path / "held.csv").partition_by("fold")
    own, theirs = (
        np.mean([roc_auc_score(f["event"], f[name]) for f in folds]) for name in ("risk", "weight")
    )
    assert "weight" not in results.predictors
    assert results.validation["logistic"]["auc"].estimate == approx(own)
    assert results.against.auc_difference.estimate == approx(own - theirs)
    lesser = om.fit(clinic, "ill", predictors="height,sex", **QUICK).results.validation["logistic"]
    assert results.added.metrics["auc"] == lesser["auc"]
    assert results.added.brier_difference.estimate == approx(
        results.validation["logistic"]["brier"].estimate - lesser["brier"].estimate
    )
    assert "held" not in json.dumps(results.options)


def test_someone_elses_equation_is_tested_and_can_be_updated(clinic, cli, tmp_path):
    clinic.write_csv(tmp_path / "new.csv")
    equation = ("--outcome", "ill", "--risk", "1 / (1 + exp(2 - marker))", "--update", "intercept")
    assert cli("validate", tmp_path / "new.csv", *equation, "--out", tmp_path / "out").code == 0
    [metrics] = json.loads((tmp_path / "out/results.json").read_text())["validation"].values()
    assert metrics["auc"]["estimate"] == approx(roc_auc_score(clinic["ill"], clinic["marker"]))
    assert risks(om.load_model(tmp_path / "out"), clinic).mean() == approx(clinic["ill"].mean())
    with pytest.raises(om.InputError, match="not from 0 to 1"):
        om.validate(clinic, outcome="ill", risk="weight")


def test_extrapolation_keeps_rows_that_would_be_dropped(clinic):
    model = om.fit(clinic, "ill", **QUICK).model
    far = clinic.head(400).with_columns(
        pl.when(pl.int_range(400) < 9).then(20).otherwise("marker").alias("marker")
    )
    assert om.validate(model, far).results.data.rows_dropped == 9
    tested = om.validate(model, far, extrapolate=True)
    results = tested.results
    assert results.data.rows_dropped == 0
    assert [f.column for f in results.findings if f.code == "extrapolation_kept"] == ["marker"]
    assert "outside the training range in marker were scored" in tested.html()


def test_cumulative_incidence_and_the_length_of_follow_up_agree_with_r(rotterdam):
    table = pl.read_csv(real("mgus.csv"))
    months, ending = table["months"].to_numpy(), table["ending"].to_numpy()
    _, share = cumulative_incidence(
        months, ending != "alive", ending == "progressed", np.ones(len(months)), np.array([120.5])
    )
    assert share == approx([from_r("mgus")["aalen_johansen"]], abs=1e-9)
    # Quantiles of survival::survfit, with censoring as the event.
    assert list(vars(rotterdam.results.follow_up.median).values()) == approx([9.1, 7.2, 11.0], abs=0.05)


def test_an_updated_model_says_what_it_was_updated_to(clinic):
    rows = clinic.select(
        "marker", load=pl.col("weight") + 9 * pl.col("marker"), days=400.0 + pl.col("height")
    )
    model = om.fit(rows[:450], "load", event_at_least=80, predictors="marker", **QUICK).model
    updated = om.validate(model, rows[450:], event_at_least=70, update="intercept").updated_model
    assert updated.outcome_phrase() == "load ≥ 70"
    for own, seen in ((rows[450:], True), (rows[451:], False)):
        assert ("calibrated on these patients" in str(om.validate(updated, own).results.verdict)) == seen
    timed = om.validate(model, rows[450:], follow_up="days", horizon=401.7, update="intercept").updated_model
    assert timed.horizon.time == 401.7 and timed.outcome_phrase().endswith("by 401.7 days")


@pytest.mark.parametrize("given", [False, True])
def test_a_raw_column_gives_no_small_count_away(clinic, given):
    rows = clinic.with_columns(sex=pl.when(pl.int_range(900) < 7).then(pl.lit("Xq")).otherwise("sex"))
    if given:
        risk = "1 / (1 + exp(-marker - case when sex = 'F' then 1 else 0 end))"
        model = om.validate(
            rows, outcome="ill", risk=risk, update="slope", hide_counts_under=10
        ).updated_model
    else:
        derive = {"female": "sex = 'F'"}
        model = om.fit(rows, "ill", derive=derive, exclude="sex", hide_counts_under=10, **QUICK).model
    [sex] = [column for column in model.raw_inputs if column.name == "sex"]
    assert not np.isclose(sex.shares, 7 / 900).any()
