"""Every face reads a cell by the same rule, and no row's result depends on another."""

import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

import oddsmith as om
from tests.simulated import patients

QUICK = {"model": "logistic", "compare": "none", "bootstrap": 0, "folds": 2}
ODD_NUMBERS = ["<20", ">60", "NA", "", "not done", "TND", " 41 ", "4e1", "12,5", "35*", "#N/A"]
CELLS = {
    "dose": [*ODD_NUMBERS, "30", "30.5", "30 mg", "30 lb", "oops", "900", "inf", "999", "45%", None],
    "share": ["85%", "85", "0.9", "0.9%", "1", "0", "40,5 %", "300", "?", None],
    "stage": ["early", "LATE ", "Middle", "lat", "NA", "2", "", None],
}


@pytest.fixture(scope="module")
def model():
    rows = patients(500, gaps=0.1).select(
        "stage", "y", dose=pl.format("{} mg", "dose"), share=pl.format("{}%", pl.col("age").clip(0, 100))
    )
    return om.fit(rows, "y", na="dose=999", **QUICK).model


def test_a_row_scores_the_same_alone_and_in_any_batch(model):
    draw = np.random.default_rng(0)
    frame = pl.DataFrame(
        {name: draw.permutation(np.resize(cells, 63)).tolist() for name, cells in CELLS.items()}
    )
    alone = pl.concat(model.predict(frame[at]) for at in range(frame.height))
    for size in draw.integers(2, 13, 60):
        rows = draw.integers(0, frame.height, size)
        assert model.predict(frame[rows]).equals(alone[rows])


def test_a_fraction_among_percentages_gets_no_risk(model):
    scored = model.predict(pl.DataFrame({"share": ["0.9", "55"], "dose": "30", "stage": "late"}))
    assert scored["risk"].is_null().to_list() == [True, False] and "fraction" in scored["flags"][0]


@settings(max_examples=15)
@given(
    st.lists(st.sampled_from([*ODD_NUMBERS, "haemolysed"]), max_size=5),
    st.lists(st.sampled_from(["LATE", " early", "NA", "?"])),
)
def test_fit_and_the_estimators_read_a_column_alike(numbers, words):
    table = patients(300).select(pl.col("dose", "stage").cast(pl.String), "y")
    for name, cells in (("dose", numbers), ("stage", words)):
        table = table.with_columns(pl.Series(name, [*cells, *table[name][len(cells) :]]))
    with warnings.catch_warnings(action="ignore"):
        expected = om.fit(table, "y", **QUICK).results.details["logistic"].coefficients
        for X in (table.drop("y"), pd.DataFrame(table.drop("y").to_dict(as_series=False))):
            estimator = om.LogisticModel().fit(X, table["y"])
            found = estimator.details_.coefficients
            assert [(c.column, c.level, c.estimate) for c in found] == [
                (c.column, c.level, approx(c.estimate)) for c in expected
            ]
            assert estimator.predict_proba(X)[:, 1].mean() == approx(table["y"].mean())


def test_an_estimator_tells_of_a_cell_that_it_cannot_read():
    X, y = patients().select("dose"), patients()["y"]
    with pytest.warns(om.OddsmithWarning, match="'dose': unreadable number 'high'"):
        scores = om.LogisticModel().fit(X, y).decision_function(pl.DataFrame({"dose": ["high", None]}))
    assert scores[0] == scores[1]
    with pytest.raises(om.InputError, match="'day' holds dates"):
        om.LogisticModel().fit(pl.DataFrame({"day": [f"2024-01-{n % 28 + 1}" for n in np.arange(400)]}), y)
