"""The rules, applied to the columns of an array or data frame with no copy where none is needed."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from oddsmith.errors import InputError
from oddsmith.findings import Finding, unsettled
from oddsmith.inputs.codes import GAP
from oddsmith.inputs.dataset import with_unread
from oddsmith.inputs.hints import Hints
from oddsmith.inputs.learn import learn_texts
from oddsmith.inputs.levels import learn_levels
from oddsmith.inputs.numbers import file_marks
from oddsmith.inputs.rules import NumberRule, Parsed, Rule
from oddsmith.tables.distinct import Distinct, Texts
from oddsmith.tables.frames import factorized

_PLAINLY_A_LEVEL = re.compile(r"\D*|[A-Za-z_ ]+\d|[<>]=? ?\d+|\d{1,3} ?- ?\d{1,3}|\d\d+\+")
"""Words, `c1` and bands. A column of nothing else holds no numbers or dates, and is spared the search for them."""


def columns_of(X: Any) -> list[Any]:
    if hasattr(X, "iloc"):
        return [column for _, column in X.items()]
    return [column.alias("cell") for column in X] if isinstance(X, pl.DataFrame) else list(X.T)


def learn_array(column: Any, name: str) -> tuple[Rule, np.ndarray, Sequence[Finding]]:
    """Text that hardly repeats becomes levels here, since no guard is going to leave it out."""
    if (numbers := _numbers(column, name)) is not None:
        return NumberRule(name), numbers, ()
    codes, cells = _coded(column)
    ordered = isinstance(column.dtype, pl.Enum) or str(column.dtype) == "category"
    hints = Hints(
        name,
        has_levels=ordered or column.dtype == pl.Categorical if isinstance(column, pl.Series) else ordered,
    )
    texts = Texts(cells, None if ordered else np.bincount(codes + 1, minlength=len(cells) + 1)[1:])
    if not hints.has_levels and not all(map(_PLAINLY_A_LEVEL.fullmatch, cells)):
        hints = replace(hints, marks=file_marks(cells.to_frame(), None, ","))
        typed = learn_texts(texts, hints)
        if typed.kind == "date":
            raise _not_a_predictor(name, "dates")
        if typed.in_doubt:
            raise unsettled("X", [replace(f, choices=()) for f in typed.findings if f.severity == "stop"])
        if isinstance(typed.rule, NumberRule):
            told = [with_unread(finding, typed.unread) for finding in typed.findings]
            return typed.rule, np.append(Parsed(typed.cells).array(), np.nan).take(codes), told
    rule, findings = learn_levels(
        texts, hints.gaps(texts), replace(hints, kind="categorical"), ordered=ordered
    )
    if rule is None:
        raise unsettled("X", findings)
    return rule, _by_row(rule.positions(texts.keys, hints), codes), findings


def read_array(column: Any, name: str, rule: Rule) -> tuple[np.ndarray, list[Finding]]:
    """As a model's terms read it. A cell that holds no number, where one should, is a gap."""
    if (numbers := _numbers(column, name)) is not None and isinstance(rule, NumberRule):
        return numbers, []
    codes, cells = _coded(column)
    if not isinstance(rule, NumberRule):
        return _by_row(rule.positions(Texts(cells).keys, Hints(name)), codes), []
    parsed = rule.read(cells, Hints(name, marks=file_marks(cells.to_frame(), None, ",")))
    findings = [replace(parsed.doubt, choices=())] if parsed.doubt else []
    for flag, mask in parsed.refused.items():
        if mask.any():
            message = f"{name!r}: {flag.words} {cells.filter(mask)[0]!r}, which was read as missing."
            findings.append(Finding("unreadable_numbers", "warning", name, message))
    return np.append(parsed.array(), np.nan).take(codes), findings


def _numbers(column: Any, name: str) -> np.ndarray | None:
    """None unless the column's own type is a number's."""
    dtype = column.dtype
    if isinstance(column, pl.Series):
        if dtype.is_temporal() or dtype.is_nested():
            raise _not_a_predictor(name, dtype)
        return column.cast(pl.Float64).to_numpy() if dtype.is_numeric() or dtype == pl.Boolean else None
    if dtype.kind in "mMc":
        raise _not_a_predictor(name, dtype)
    if dtype.kind not in "biuf":
        return None
    return (
        np.asarray(column, float) if isinstance(dtype, np.dtype) else column.to_numpy(float, na_value=np.nan)
    )


def _coded(column: Any) -> tuple[np.ndarray, pl.Series]:
    """Each row's place among the distinct texts, with -1 for a gap; and those texts."""
    if hasattr(column, "iloc"):
        codes, texts = factorized(column)
        return codes, pl.Series(texts, dtype=pl.String)
    if isinstance(column, np.ndarray):
        column = pl.Series([None if cell is None else str(cell) for cell in column.tolist()], dtype=pl.String)
    distinct = Distinct(column)
    return distinct.cells.to_physical().cast(pl.Int32).fill_null(GAP).to_numpy(), distinct.texts


def _by_row(positions: np.ndarray, codes: np.ndarray) -> np.ndarray:
    if codes.itemsize <= 2 and positions.tolist() == list(range(len(positions))):
        return codes
    return np.append(positions, positions.dtype.type(GAP)).take(codes)


def _not_a_predictor(name: str, kind: object) -> InputError:
    return InputError(f"{name!r} holds {kind}. Work out a number from it, such as days.")
