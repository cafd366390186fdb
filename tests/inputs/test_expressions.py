import datetime as dt

import duckdb
import polars as pl
import pytest

from oddsmith.errors import InputError
from oddsmith.inputs.expressions import Expression
from oddsmith.inputs.read import load_table
from oddsmith.tables.options import ReadOptions

TABLE = pl.DataFrame(
    {
        "a": [7, -7, None, 2, 0],
        "b": [2.5, 2.0, 1.0, None, 4.0],
        "level": ["poor", "good", None, "fair", "poor"],
        "stage": ["1", "2", "3", None, "4"],
        "born": [dt.date(2000, 1, 1), dt.date(1990, 6, 1), None, dt.date(2020, 2, 29), dt.date(2024, 1, 1)],
        "Seen On": [dt.date(2024, 1, 1)] * 5,
    }
)


def values(text, table=TABLE):
    return Expression.parse(text).evaluate(table).to_list()


@pytest.mark.parametrize(
    "text",
    [
        "a / 2 + a % 3 - 2 * b ^ 2",
        "1 / (1 + exp(-(-3 + 0.5 * a)))",
        "ln(b) + log10(b) + log2(b) + sqrt(b) + power(b, a) + abs(a) + floor(b) + ceil(b)",
        "round(b) + round(b / 3, 2)",
        "a > 0 and b > 2 or level = 'fair'",
        "not (a between 0 and 5)",
        "a not in (7, 0)",
        "a in (7, null)",
        "level in ('poor', 'fair')",
        "level <> 'poor'",
        "level not like 'p%'",
        "level like '_oo_'",
        "a is not null",
        "(a > 0) is not true",
        "coalesce(a, b, 0)",
        "coalesce(level, 'none')",
        "nullif(a, 0)",
        "least(a, b) + greatest(a, b, 3)",
        "case when a > 2 then 'high' when a > 0 then level end",
        "case level when 'poor' then 2 when 'fair' then 1 else 0 end",
        "if(a > 0, b, -1)",
        "born >= '2000-01-01'",
        '"Seen On" - born',
        "coalesce(born + 30, '2001-01-01')",
        "year(born) + month(born)",
        "3",
    ],
)
def test_agrees_with_duckdb_and_each_row_stands_alone(text):
    expected = [row[0] for row in duckdb.from_arrow(TABLE.to_arrow()).select(text).fetchall()]
    alone = [values(text, TABLE[row : row + 1])[0] for row in range(TABLE.height)]
    for found in (values(text), alone):
        assert found == [pytest.approx(e, rel=1e-12) if isinstance(e, float) else e for e in expected]
    assert values(text, TABLE.clear()) == []


def test_days_and_years():
    assert values('days(born, "Seen On")') == [8766, 12267, None, 1402, 0]
    assert values("years(born, seen_on)")[0] == 24
    assert values("days(a, b)")[0] == -4.5


def test_levels_match_whatever_their_case_spacing_or_storage():
    assert values("LEVEL = '  Poor'") == [True, False, None, False, True]
    assert values("stage = 2.0") == values("stage = '2'") == [False, True, False, None, False]
    assert values("stage >= 3") == [False, False, True, None, True]
    assert values("a = '7'")[:2] == [True, False]
    assert values("(a > 0) + (level = 'poor')") == [2, 0, None, 1, 1]


def test_arithmetic_with_no_answer_is_a_gap_and_is_told():
    assert values("ln(a) > 0") == [True, None, None, True, None]
    assert "no value in 1 row" in Expression.parse("b / a").work_out(TABLE)[1][0]
    assert Expression.parse("if(a > 0, ln(a), 0)").work_out(TABLE)[1] == []
    assert Expression.parse("level = 'por'").work_out(TABLE)[1] == [
        "No row has 'por' in 'level'. Did you mean 'poor'?"
    ]


def test_a_dataset_lends_its_spellings_and_its_doubts():
    frame = pl.DataFrame({"smokes": ["Yes", "Y", "no", None], "d.time": ["01/02/2024", "03/04/2024"] * 2})
    table = load_table(frame, ReadOptions())
    for text in ("smokes = 'y'", "smokes = true"):
        assert Expression.parse(text).work_out(table, condition=True)[0].to_list() == [
            True,
            True,
            False,
            False,
        ]
    with pytest.raises(InputError, match="day-first"):
        values("year(d.time)", table)


def test_names():
    assert Expression.parse('a + "Seen On" - a * d.time').columns == ("a", "Seen On", "d.time")
    assert Expression.parse("seen on", columns=TABLE.columns).evaluate(TABLE).dtype == pl.Date
    assert values('"*" + "^a$"', pl.DataFrame({"*": [1], "^a$": [2], "a": [9]})) == [3]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("levle = 'poor'", "Did you mean 'level'"),
        ("Seen On > 3", "double quotes"),
        ("level = 'poor", "not closed"),
        ("", "cannot be read"),
        ("a; b", "Cannot use"),
        ("a - avg(a)", "one row at a time"),
        ("lag(a) over ()", "one row at a time"),
        ("a in (select 1)", "one row at a time"),
        ("(select 1)", "one row at a time"),
        ("read_csv('x.csv')", "one row at a time"),
        ("random()", "one row at a time"),
        ("current_date", "one row at a time"),
        ("dayz(a, b)", "Did you mean 'days'"),
        ("days(born)", "two dates"),
        ("log(a)", "ln or log10"),
        ("a--1", "comment"),
        ("exp(-a^2)", "two ways"),
        ("1 < a < 3", "chained"),
        ("level + 1", "not 'poor'"),
        ("a = 'poor'", "a number"),
        ("born > 2020", "a date"),
        ("born > '1/2/2020'", "2024-12-31"),
        ("a and b", "a condition"),
        ("(" * 2000 + "a" + ")" * 2000, "Cannot use"),
    ],
)
def test_a_bad_expression_is_named(text, words):
    with pytest.raises(InputError, match=words) as caught:
        Expression.parse(text, "--where").evaluate(TABLE)
    assert "--where" in str(caught.value)


def test_a_date_beside_day_numbers_names_the_column():
    with pytest.raises(InputError, match="seen is a number, where a date is needed"):
        Expression.parse("seen > '2023-01-20'").evaluate(pl.DataFrame({"seen": [44950]}))
