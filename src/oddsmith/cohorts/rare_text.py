"""Text that only one or two patients have. It is removed before anything is counted, so nothing can write it."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import polars as pl

from oddsmith.encoding.levels import FEWEST_GAPS, POOL
from oddsmith.findings import Finding
from oddsmith.inputs.dataset import Dataset, TypedColumn
from oddsmith.inputs.learn import learn_column
from oddsmith.inputs.read import learn_table
from oddsmith.inputs.rules import LevelRule, NumberRule
from oddsmith.tables.cells import FEWEST_TO_QUOTE
from oddsmith.tables.distinct import Distinct
from oddsmith.tables.names import counted
from oddsmith.tables.options import ReadOptions
from oddsmith.tables.source import Source

Patients = Callable[[], np.ndarray | None]
"""Numbers each row's patient, or gives None if no patient has several. Few tables need to ask."""


def without_rare_wordings(
    source: Source, table: Dataset, options: ReadOptions, patients: Patients
) -> Dataset:
    """Read again the numbers whose limits or unit would be quoted: the reader took each row for a patient."""
    worded = {
        name: column.hints
        for name, column in table.columns.items()
        if isinstance(column.rule, NumberRule)
        and (
            column.rule.unit not in (None, "%", column.hints.declared.unit)
            or any(finding.code == "limits" for finding in column.findings)
        )
    }
    if not worded or patients() is None:
        return table
    return table.having(*learn_table(source, worded, options, patients()).columns.values())


def without_rare_text(column: TypedColumn, patients: np.ndarray | None) -> TypedColumn:
    """The column as levels. Many rare values become one last level; a few become gaps."""
    if column.kind not in ("category", "text") or (column.kind == "text" and column.in_doubt):
        return column
    distinct = Distinct(column.cells, patients)
    # Spellings of one level count together, and the reader has not yet joined those of free text.
    holders = distinct.holders(distinct.spellings)
    rare = (holders < FEWEST_TO_QUOTE) & (distinct.counts > 0)
    if not rare.any() and column.kind == "category":
        return column
    counts = holders[np.unique(distinct.spellings, return_index=True)[1]]
    pool = POOL if counts[counts < FEWEST_TO_QUOTE].sum() >= FEWEST_GAPS else None
    texts, rule = distinct.texts.clone().scatter(np.flatnonzero(rare), pool), column.rule
    if not isinstance(rule, LevelRule):
        typed = learn_column(distinct.by_row(texts), replace(column.hints, kind="categorical"))
        if not isinstance(typed.rule, LevelRule):
            return typed
        rule, distinct = typed.rule, Distinct(typed.cells)
        texts = distinct.texts
    kept = set(texts.drop_nulls()) - {POOL}
    levels = (*(level for level in rule.levels if level in kept), *([pool] if pool else []))
    rule = replace(rule, levels=levels, aliases={a: to for a, to in rule.aliases.items() if to in kept})
    findings = [finding for finding in column.findings if finding.code != "spellings_joined"]
    if rare.any():
        message = (
            f"{column.name!r} has {counted(int(rare.sum()), 'value')} that only one or two patients have. Such a "
            f"value is {f'pooled as {pool!r}' if pool else 'read as missing'} here, is not saved, and gets no risk "
            "when scored."
        )
        findings.append(Finding("rare_text", "note", column.name, message))
    cells = distinct.by_row(texts.cast(pl.Enum(levels), strict=False))
    return replace(column, kind="category", cells=cells, rule=rule, findings=findings)
