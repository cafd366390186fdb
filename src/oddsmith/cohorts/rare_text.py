"""Text that only one or two patients have. It is removed before anything is counted, so nothing can write it."""

from dataclasses import replace

import numpy as np
import polars as pl

from oddsmith.encoding.levels import FEWEST_GAPS, POOL, patients_by_level
from oddsmith.findings import Finding
from oddsmith.inputs.dataset import TypedColumn
from oddsmith.inputs.learn import learn_column
from oddsmith.inputs.rules import LevelRule
from oddsmith.tables.cells import FEWEST_TO_QUOTE
from oddsmith.tables.distinct import Distinct
from oddsmith.tables.names import counted


def without_rare_text(column: TypedColumn, patients: np.ndarray | None) -> TypedColumn:
    """The column as levels. Many rare values become one last level; a few become gaps."""
    if column.kind not in ("category", "text") or (column.kind == "text" and column.in_doubt):
        return column
    distinct = Distinct(column.cells)
    # Spellings of one level count together, and the reader has not yet joined those of free text.
    keys = distinct.keys.rank("dense").to_numpy().astype(np.intp) - 1
    if patients is None:
        counts = np.bincount(keys, distinct.counts)
    else:
        counts = patients_by_level(np.append(keys, -1)[distinct.codes], len(keys), patients)
    rare = (counts[keys] < FEWEST_TO_QUOTE) & (distinct.counts > 0)
    if not rare.any() and column.kind == "category":
        return column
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
