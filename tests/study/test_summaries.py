"""Table 1, pooled levels, odds ratios and what the outputs must not hold."""

import numpy as np
import polars as pl
import pytest
from pytest import approx

import oddsmith as om
from tests.simulated import counted, noise, patients

QUICK = {"model": "logistic", "compare": "none", "bootstrap": 0}


def test_table_one():
    rows = patients(gaps=0.1)
    table = {(row.column, row.kind, row.level): row for row in om.fit(rows, "y", **QUICK).results.table_one}
    events = rows.filter(y=1)
    dose = table["dose", "number", None].event
    assert (dose.q1, dose.median) == approx(
        (events["dose"].quantile(0.25, "linear"), events["dose"].median())
    )
    assert table["stage", "level", "late"].event.count == (events["stage"] == "late").sum()
    assert table["stage", "gap", None].overall.share == rows["stage"].null_count() / 400


def test_small_counts_are_hidden_and_the_rest_rounded():
    rows = counted(a=(50, 40), b=(30, 3), c=(20, 10))
    table = om.fit(rows, "y", hide_counts_under=5, **QUICK).results.table_one
    shown = {row.level: (row.overall.count, row.event.count, row.non_event.count) for row in table}
    # Shown, the events of c would give those of b by subtraction.
    assert shown == {"a": (90, 40, 50), "b": (35, None, None), "c": (30, None, None)}


def test_odds_ratios_follow_the_reference_and_the_step():
    rows = counted(a=(60, 20), b=(20, 40))
    [_, b] = om.fit(rows, "y", **QUICK).results.details["logistic"].coefficients
    margin = np.exp(1.959964 * np.sqrt(1 / 60 + 1 / 20 + 1 / 20 + 1 / 40))  # Woolf's interval
    assert (b.level, b.odds_ratio.estimate, b.odds_ratio.high) == ("b", approx(6), approx(6 * margin))
    [_, a] = om.fit(rows, "y", reference={"x": "b"}, **QUICK).results.details["logistic"].coefficients
    assert a.odds_ratio.estimate == approx(1 / 6)
    age = om.fit(patients(), "y", per={"age": 5}, **QUICK).results.details["logistic"].coefficients[1]
    assert age.odds_ratio.estimate == approx(np.exp(5 * age.estimate))


def test_rare_levels_of_a_many_level_column_are_pooled_and_still_scored():
    rows = counted(
        **{f"common {n}": (20, 10 + n) for n in range(10)}, **{f"rare {n}": (3, 1) for n in range(15)}
    )
    study = om.fit(rows, "y", allow="x", **QUICK)
    assert study.predict(rows)["risk"][-60:].to_numpy() == approx(0.25)
    assert "rare 14" in next(note.message for note in study.results.findings if "pooled" in note.message)


def test_no_output_holds_an_identifier(tmp_path):
    rows = patients().with_columns(patient_id=pl.format("UG-{}", 73000 + pl.int_range(pl.len()) // 2))
    for path in om.fit(rows, "y", group="patient_id", bootstrap=10).save(tmp_path):
        assert "UG-73" not in path.read_text()


@pytest.mark.parametrize(("rows", "tone"), [(patients(3000), "good"), (noise(300, 12, 0), "bad")])
def test_the_verdict(rows, tone):
    assert om.fit(rows, "y", **QUICK).results.verdict.tone == tone
