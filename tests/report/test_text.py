import math

import pytest

from oddsmith.metrics.estimate import Estimate
from oddsmith.report import text

FORMATS = [
    text.fixed,
    text.fine,
    text.signed,
    text.percent,
    text.risk,
    text.measure,
    text.ratio,
    text.p_value,
]


@pytest.mark.parametrize("show", FORMATS)
def test_what_is_undefined_is_a_dash(show):
    assert show(math.nan) == "–"
    assert text.interval(Estimate(math.nan), show) == "–"


@pytest.mark.parametrize(
    ("show", "value", "expected"),
    [
        (text.fixed, -0.001, "0.00"),
        (text.fixed, math.inf, "infinity"),
        (text.signed, 0.0123, "+0.012"),
        (text.signed, -0.0001, "0.000"),
        (text.risk, 0.2, "20%"),
        (text.risk, 1.0, "100%"),
        (text.risk, 0.000412, "0.0412%"),
        (text.measure, 12345.6, "12,346"),
        (text.measure, 999.97, "1,000"),
        (text.measure, 0.000123, "0.000123"),
        (text.ratio, 0.0041, "0.0041"),
        (text.ratio, 1.005001, "1.01"),
        (text.ratio, 3e12, "3.0e+12"),
        (text.p_value, 0.0, "<0.001"),
        (text.p_value, 0.0496, "0.050"),
    ],
)
def test_numbers(show, value, expected):
    assert show(value) == expected


def test_a_count_that_is_nan_was_hidden():
    assert (text.count(math.nan), text.counted(math.nan, "row")) == ("hidden", "a hidden number of rows")


def test_an_interval_shows_what_it_has():
    assert text.interval(Estimate(0.5, 0.25, 0.75), text.percent) == "50.0% (25.0 to 75.0)"
    assert text.interval(Estimate(2.0), text.ratio) == "2.00"
    assert text.interval(Estimate(2.0, 1.0, math.inf), text.ratio) == "2.00 (1.00 to infinity)"


def test_control_characters_become_visible_and_other_scripts_are_kept():
    assert text.plain("a\x1b[2J\x00b\r\nc\u202e") == r"a\x1b[2J\x00b c\u202e"
    assert text.plain("体重 вес می\u200cخواهم") == "体重 вес می\u200cخواهم"


def test_a_shortened_name_keeps_both_ends():
    assert text.shorten("appointment_status_month_6", 15) == "appointme…nth_6"


def test_listing():
    assert [text.listing("abcde"[:n], 4) for n in (0, 1, 3, 5)] == [
        "",
        "a",
        "a, b and c",
        "a, b, c and 2 more",
    ]
