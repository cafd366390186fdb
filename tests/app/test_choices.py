"""Roles and answers, as options."""

from typing import get_args

import numpy as np
import polars as pl

import oddsmith as om
from oddsmith.app.given import added
from oddsmith.app.roles import ROLES, with_role
from oddsmith.cohorts.options import TableOptions
from oddsmith.cohorts.roles import Role
from oddsmith.findings import merged


def test_every_role_can_be_chosen():
    assert set(ROLES) == set(get_args(Role))


def test_a_leak_that_is_left_out_and_brought_back_is_still_questioned(clinic):
    table = pl.read_csv(clinic()).drop("age").with_columns(certificate=pl.col("status") == "died")
    given = {"outcome": "status", "event": "died"}
    for role in ("left out", "predictor"):
        given = with_role(given, om.check(table, **given), "certificate", role)
    assert [stop.column for stop in om.check(table, **given).stops] == ["certificate"]


def test_a_column_that_a_guard_left_out_can_be_made_a_predictor(clinic):
    table = pl.read_csv(clinic()).with_columns(again=pl.col("weight"))
    found = om.check(table)
    assert "again" not in found.predictors
    assert "again" in om.check(table, **with_role({}, found, "again", "predictor")).predictors


def test_answers_add_up_as_they_do_in_the_library():
    first = {
        "na": {"a, b": ["<=5", "x,y"]},
        "outcome_as": {"9": "unknown"},
        "exclude": ["p, q"],
        "event_at_least": 1.5,
    }
    second = {"na": {"a, b": ["-1"]}, "outcome_as": {"(empty) lab: a=b": "event"}, "exclude": ["r"]}
    assert TableOptions.parse(added(added({}, first), second)) == TableOptions.parse(merged(first, second))


def test_pictures_count_the_rows_and_pass_over_identifiers():
    table = pl.DataFrame(
        {
            "Patient ID": np.arange(7001, 7061),
            "children": [0] * 30 + [1] * 20 + [3] * 10,
            "ward": ["a", "b", "b"] * 20,
        }
    )
    identifier, children, ward = (column.picture for column in om.check(table, allow="Patient ID").columns)
    assert (children.rows, children.labels) == ([30, 20, 0, 10], ["0", "3"])
    assert (ward.rows, ward.labels) == ([40, 20], ["b", "a"])
    assert identifier is None
    assert om.check(table, outcome="Patient ID").columns[0].picture is None
