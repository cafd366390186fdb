"""From a file or data frame to the rows, outcome and predictors of a study."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from oddsmith.errors import InputError
from oddsmith.study.data_options import DataOptions
from oddsmith.study.review import Excluded, Review
from oddsmith.tables.read import raise_stops
from oddsmith.tables.table import Finding, Table

__all__ = ["Excluded", "Finding", "Prepared", "prepare"]


@dataclass(frozen=True)
class Prepared:
    table: Table
    """Every column, for the rows that have an outcome."""
    y: np.ndarray
    outcome: str
    event: str
    non_event: str
    predictors: list[str]
    """Each is numeric or an Enum."""
    rows_read: int
    rows_without_outcome: int
    excluded: list[Excluded]
    findings: list[Finding]
    """Notes and warnings, fit for the report: they quote no identifier."""


def prepare(
    source: Any, options: DataOptions, *, reserved: Sequence[str] = (), group: str | None = None
) -> Prepared:
    """Read a table and run the guards, raising one `InputError` that names everything that stops the study.

    `reserved` columns have another role, and are predictors only if `options.predictors` names them.
    `group` is the column whose repeats the validation allows for.
    """
    if options.outcome is None:
        raise InputError("--outcome is required: name the column to predict.")
    review = Review(source, options, reserved, group)
    raise_stops(review.table.name, review.findings)
    outcome = review.outcome
    assert outcome is not None  # An outcome that cannot be read is a stop.
    return Prepared(
        review.table,
        outcome.y,
        outcome.name,
        outcome.event,
        outcome.non_event,
        review.predictors,
        review.rows_read,
        review.rows_read - len(outcome.y),
        review.excluded,
        review.findings,
    )
