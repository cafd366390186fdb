import math
import os
import sqlite3
import sys
from contextlib import closing

import duckdb
import polars as pl
import pytest

from oddsmith.errors import InputError
from oddsmith.exports import render
from tests.exports import specimens
from tests.exports.specimens import (
    CASES,
    assert_matches_predict,
    case,
    category,
    levels,
    line,
    model_of,
    number,
)
from tests.outside import unavailable

pytestmark = pytest.mark.filterwarnings("ignore:This model is not calibrated")

TYPES = {pl.String: "TEXT", pl.Float64: "DOUBLE PRECISION", pl.Int64: "BIGINT", pl.Boolean: "BOOLEAN"}


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


class Database:
    def __init__(self, dialect):
        self.dialect = dialect
        if dialect != "postgres":
            self.connection = {"sqlite": sqlite3, "duckdb": duckdb}[dialect].connect(":memory:")
            return
        url = os.environ.get("ODDSMITH_TEST_POSTGRES")
        if not url:
            unavailable("needs a PostgreSQL server's URL in ODDSMITH_TEST_POSTGRES (see .ci/postgres)")
        import psycopg

        self.connection = psycopg.connect(url)

    def load(self, table, name="patients"):
        columns = ", ".join(f"{quoted(column)} {TYPES[kind]}" for column, kind in table.schema.items())
        self.connection.execute(f"CREATE TEMPORARY TABLE {quoted(name)} ({columns})")
        rows = ", ".join(f"({', '.join(map(self.literal, row))})" for row in table.rows())
        self.connection.execute(f"INSERT INTO {quoted(name)} VALUES {rows}")

    def literal(self, value):
        if isinstance(value, bool) or value is None:
            return {None: "NULL", True: "TRUE", False: "FALSE"}[value]
        return "'" + str(value).replace("'", "''") + "'"

    def run(self, model, then="", **options):
        cursor = self.connection.execute(render(model, "sql", dialect=self.dialect, **options) + then)
        names = [column[0] for column in cursor.description]
        return dict(zip(names, map(list, zip(*cursor.fetchall(), strict=True)), strict=True))


@pytest.fixture(params=["sqlite", "duckdb", "postgres"])
def database(request):
    database = Database(request.param)
    with closing(database.connection):
        yield database


@pytest.mark.parametrize("name", CASES)
def test_text_columns_score_as_predict_does(database, name):
    model, table = case(name)
    table = table.with_columns(position=pl.int_range(pl.len()))
    database.load(table)
    *own, (heading, risks), (_, flags) = database.run(model, flags=True, then="ORDER BY position").items()
    assert own == list(table.to_dict(as_series=False).items())
    assert heading == ("model_risk" if name == "steep" else "risk")
    assert_matches_predict(model, table, risks)
    specimens.assert_flags_match_predict(model, table, flags)


@pytest.mark.parametrize("code_type", [pl.Int64, pl.Float64])
def test_typed_columns_score_as_predict_does(database, code_type):
    model = specimens.every_kind()
    table = specimens.patients(model, odd_columns=0)
    table = table.with_columns(
        pl.col("age", "cd4").cast(pl.Float64).cast(pl.Int64),
        pl.col(specimens.WEIGHT, "adherence").cast(pl.Float64) * (1 + 1e-15),
        ratio=pl.Series([specimens.DUSTY_CUT, 0.45, 0.2] * 10),
        sex=pl.Series([1, 2, 9, 3, None] * 6).cast(code_type),
    )
    database.load(table)
    assert_matches_predict(model, table, database.run(model)["risk"])


def test_flags_say_why(database):
    model = model_of(
        (number("age", 18, 80, hidden=0.6), category("it's", ("a", "b"))),
        (line("age", 40, 0.1), levels("it's", (0, 1))),
    )
    database.load(pl.DataFrame({"age": ["40", "81", "400", "old", None], "it's": ["a", None, "b", "c", "a"]}))
    assert database.run(model, flags=True)["flags"] == [
        "",
        "age: outside the training range (18 to 80); it's: missing",
        "age: far outside the training range (18 to 80), so check its unit",
        "age: unreadable number; it's: unseen level",
        "age: missing; too much is missing to give a risk",
    ]


def test_numbers_that_only_predict_can_read_get_no_risk(database):
    database.load(pl.DataFrame({"age": ["40,5", "1,200", "≤50", "1 200", "４０", "40%"]}))
    model = model_of((number("age", 0, 2000),), (line("age", 40, 0.01),))
    assert database.run(model)["risk"] == [None] * 6


def test_a_fraction_is_not_taken_for_a_percentage(database):
    database.load(pl.DataFrame({"taken": [0.95, 1.0, 0.0, 90.0]}))
    model = model_of((number("taken", 0, 100, percent=True),), (line("taken", 0, 1 / 90),))
    assert database.run(model)["risk"] == [None, None, pytest.approx(1 / (1 + math.e)), pytest.approx(0.5)]


def test_an_absent_column_is_an_error_not_a_text(database):
    database.load(pl.DataFrame({"years": [40]}))
    with pytest.raises(Exception, match="age"):
        database.run(model_of((number("age", 18, 80),), (line("age", 40, 0.1),)))


def test_an_old_risk_column_cannot_pass_for_the_new_one(database):
    model = model_of((number("age", 18, 80),), (line("age", 40, 0.1),))
    database.load(pl.DataFrame({"age": [50], "risk": [0.9]}))
    assert database.run(model, risk_column="new") == {"age": [50], "risk": [0.9], "new": [0.5]}
    with pytest.raises(Exception, match=r"(?i)ambiguous"):
        database.run(model)


def test_any_table_or_column_name_will_do(database):
    names = ["t1", "v1", "p", "two\nlines", "a.b", "select"]
    model = model_of([number(name, 0, 9) for name in names], [line(name, 0, 1 / 6) for name in names])
    database.load(pl.DataFrame({name: [1] for name in names}), "it's; a.table")
    schema = "pg_temp" if database.dialect == "postgres" else "temp"
    assert database.run(model, table=f'{schema}."it\'s; a.table"')["risk"] == [pytest.approx(0.5)]


def test_sqlite_takes_more_terms_than_its_deepest_expression():
    model = model_of((number("x", 0, 9),), [line("x", 0, 1 / 1500)] * 1500)
    database = Database("sqlite")
    database.load(pl.DataFrame({"x": [1]}))
    assert database.run(model)["risk"] == [pytest.approx(0.5)]


def test_names_that_the_database_would_confuse_are_refused():
    model = model_of((number("Age", 0, 9), number("age", 0, 9)), ())
    with pytest.raises(InputError, match="sqlite cannot tell the column 'age' from 'Age'"):
        render(model, "sql")
    assert 'p."Age"' in render(model, "sql", dialect="postgresql")


def test_caveats_travel_as_comments():
    assert "-- SELECT 'a second line' */\n" in render(specimens.every_kind(), "sql")
    assert "-- This model is not calibrated." in render(specimens.steep(), "sql")


def test_without_sqlglot_the_message_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "sqlglot", None)
    monkeypatch.delitem(sys.modules, "oddsmith.exports.sql", raising=False)
    with pytest.raises(InputError, match="pip install sqlglot"):
        render(specimens.constant(), "sql")
