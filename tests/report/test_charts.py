import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from oddsmith.methods.catalogue import METHODS
from oddsmith.metrics.estimate import Estimate
from oddsmith.report import svg
from oddsmith.report.charts import Axis, Dots, Line, Pen, whisker


@given(
    st.lists(
        st.floats(-1e12, 1e12).map(lambda x: round(x, 6)) | st.sampled_from([math.nan, math.inf]), max_size=5
    )
)
def test_a_linear_axis_holds_every_finite_value(values):
    axis = Axis.linear("", values)
    assert 2 <= len(axis.ticks) <= 8
    assert all(-1e-6 <= axis.place(value) <= 1 + 1e-6 for value in values if math.isfinite(value))


@given(st.lists(st.floats(min_value=0) | st.just(math.nan), max_size=5))
def test_a_ratio_axis_always_marks_one(values):
    axis = Axis.ratio("", values)
    assert (1, "1") in axis.ticks
    assert len(axis.ticks) <= 5


def test_equal_ratios_lie_equally_far_apart():
    axis = Axis("", 0.25, 4, log=True)
    assert [axis.place(value) for value in (0.5, 1, 2)] == pytest.approx([0.25, 0.5, 0.75])


def test_an_interval_that_runs_off_the_axis_ends_in_an_arrow():
    marks = whisker(Estimate(2, 1, math.inf), Axis("", 0.25, 4, log=True))
    assert list(marks[0].x) == [1, 4]
    assert [(mark.shape, mark.x[0]) for mark in marks if isinstance(mark, Dots)] == [
        ("right", 4),
        ("circle", 2),
    ]


def test_every_model_has_its_own_pen():
    pens = map(Pen.series, range(len(METHODS)))
    assert len({(pen.colour, pen.dashes) for pen in pens}) == len(METHODS)


def test_a_path_runs_upward_and_lifts_the_pen_at_a_gap():
    line = Line([0, 1, math.nan, 2, 4], [0, 5, 0, 10, 10])
    assert svg.path(line, Axis("", 0, 4), Axis("", 0, 10)) == "M0 1000L250 500M500 0L1000 0"
