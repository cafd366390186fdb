"""Tables with times, where each count is known from how they are laid out."""

import numpy as np
import polars as pl
import pyreadstat
import pytest

import oddsmith as om
from oddsmith.cohorts.assemble import load_cohort
from oddsmith.cohorts.options import TableOptions

OPTIONS = {"outcome": "ending", "event": "died", "follow_up": "months", "horizon": 12}


def table(**changed):
    """30 die by 12 months and 30 later, 120 are alive, and 20 moved. `changed` sets the first three rows."""
    draw = np.random.default_rng(0)
    frame = pl.DataFrame(
        {
            "ending": ["died"] * 60 + ["alive"] * 120 + ["moved"] * 20,
            "months": np.append(draw.uniform(1, 11, 30), draw.uniform(13, 40, 170)).round(1),
            "share": draw.uniform(1, 3, 200).round(2),
            "pulse": draw.normal(70, 9, 200).round(1),
            "age": draw.integers(20, 80, 200),
        }
    )
    return frame.with_columns(frame[name].scatter(range(3), cell) for name, cell in changed.items())


@pytest.mark.parametrize(
    ("changed", "answers", "rows", "events"),
    [
        ({"ending": None}, [], 200, 27),
        ({"ending": None}, ["(empty)=unknown"], 197, 27),
        ({"ending": None}, ["moved=unknown"], 180, 27),
        ({"ending": None}, ["alive=non-event", "(others)=unknown"], 180, 27),
        ({"ending": "deid"}, ["deid=event"], 200, 30),
        ({"ending": "deid"}, ["deid=non-event"], 200, 27),
    ],
)
def test_answers_hold_beside_times(changed, answers, rows, events):
    cohort = load_cohort(table(**changed), TableOptions.parse(OPTIONS | {"outcome_as": answers}))
    assert (cohort.data.rows_used, cohort.data.events) == (rows, events)
    assert "(others)" not in cohort.outcome_as


@pytest.mark.parametrize(
    ("changed", "options", "code"),
    [
        ({"ending": "deid"}, {}, "outcome_values"),
        ({"months": 999}, {}, "missing_code"),
        ({"share": 999}, {"weights": "share"}, "missing_code"),
        ({"pulse": 999}, {"derive": {"fast": "pulse > 75"}, "exclude": "pulse"}, "missing_code"),
    ],
)
def test_slips_outside_the_predictors_are_questions(changed, options, code):
    assert not om.check(table(), **OPTIONS, **options).stops
    [stop] = om.check(table(**changed), **OPTIONS, **options).stops
    assert (stop.code, stop.column) == (code, *changed)


@pytest.mark.parametrize("changed", [{}, {"age": 999}])
def test_check_counts_events_by_the_horizon(changed):
    found = om.check(table(**changed), **OPTIONS)
    assert (found.events, len(found.stops)) == (30, len(changed))


def test_a_competing_code_is_remembered_by_its_label(tmp_path):
    labels = {0: "alive", 1: "died", 2: "moved"}
    coded = table().with_columns(pl.col("ending").replace_strict(list(labels.values()), list(labels)))
    pyreadstat.write_sav(coded, tmp_path / "a.sav", variable_value_labels={"ending": labels})
    cohort = load_cohort(tmp_path / "a.sav", TableOptions.parse(OPTIONS | {"competing": "2"}))
    assert cohort.horizon.competing == ("moved",)
