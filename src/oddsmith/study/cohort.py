"""The rows of a study: read, guarded and encoded once."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from oddsmith.datasets import demo
from oddsmith.encoding.choices import predictor_named, with_choices
from oddsmith.encoding.codes import GAP
from oddsmith.encoding.columns import Categorical, Numeric
from oddsmith.encoding.derived import interacting_pairs
from oddsmith.encoding.encode import encode_series
from oddsmith.encoding.frame import Frame
from oddsmith.encoding.levels import FEWEST_ROWS_OF_A_LEVEL, pool_rare_levels
from oddsmith.errors import InputError
from oddsmith.faers.flow import CAVEATS, is_cohort, read_flow
from oddsmith.study.options import StudyOptions
from oddsmith.study.prepare import Finding, Prepared, prepare
from oddsmith.study.results import Data
from oddsmith.study.table_one import table_one
from oddsmith.tables.names import counted, find_column, listed, option
from oddsmith.tables.source import cells_of
from oddsmith.tables.table import ColumnInfo, Table

MOST_STRATA = 200
FEWEST_GROUPS = 30
_UNIT = re.compile(r"(.*\S)\s*[(\[]([^()\[\]]+)[)\]]")


@dataclass(frozen=True)
class Cohort:
    table: Table
    """Every column, for the rows that are used."""
    frame: Frame
    options: StudyOptions
    """With each column named as the table names it."""
    common: dict[str, Any]
    """The fields that all `Results` share, but for `validation`."""

    @property
    def data(self) -> Data:
        return self.common["data"]


def load_cohort(
    source: Any, options: StudyOptions, *, simulated: bool = False, name: str | None = None
) -> Cohort:
    reserved = [column for column in (options.sites, options.time) if column]
    prepared = prepare(source, options, reserved=reserved, group=options.group)
    options = _as_the_table_names_them(options, prepared.table)
    table, y = _rows_used(prepared, options)
    table = replace(table, name=name or table.name, columns=_labelled(table.columns, options.labels))

    columns = [
        encode_series(cells_of(table.frame, n), n, ordered=table.columns[n].ordered)
        for n in prepared.predictors
    ]
    columns = with_choices(columns, options.bands, options.reference)
    columns = [pool_rare_levels(c) if isinstance(c, Categorical) and not c.bins else c for c in columns]
    groups = None if options.group is None else group_numbers(table, options.group)
    frame = Frame(tuple(columns), y, groups)
    _check_named_predictors(frame, options)

    on_disk = isinstance(source, str | os.PathLike)
    flow = read_flow(source) if on_disk and Path(source).is_file() else None
    data = Data(
        table.name,
        prepared.rows_read,
        prepared.rows_without_outcome,
        len(prepared.y) - frame.rows,
        frame.rows,
        int(y.sum()),
        prepared.outcome,
        prepared.event,
        prepared.non_event,
        None if groups is None else int(groups.max()) + 1,
        simulated or bool(flow and flow.simulated),
        demo.CREDIT if on_disk and Path(source).resolve() == demo.PATH.resolve() else None,
    )
    common = {
        "data": data,
        "predictors": prepared.predictors,
        "excluded": prepared.excluded,
        "findings": [*prepared.findings, *_findings(frame, data, options)],
        "caveats": list(CAVEATS) if flow or is_cohort(table.columns) else [],
        "cohort_flow": flow,
        "labels": {column: info.label for column, info in table.columns.items() if info.label},
        "units": {column: info.unit for column, info in table.columns.items() if info.unit},
        "table_one": table_one(frame.plain, y, options.hide_counts_under),
    }
    return Cohort(table, frame, options, common)


def group_numbers(table: Table, name: str) -> np.ndarray:
    cells = cells_of(table.frame, name)
    if cells.null_count():
        raise InputError(
            f"{name!r} (--group) is empty in {counted(cells.null_count(), 'row')} of {table.name}, so they cannot "
            "be kept with their group. Fill them in or remove them."
        )
    groups = cells.to_physical().rank("dense").to_numpy().astype(np.intp) - 1
    if not groups.any():
        raise InputError(
            f"{name!r} (--group) has only one value in {table.name}. Name the column of patient numbers."
        )
    return groups


def strata(table: Table, name: str, flag: str, edges: Sequence[float] = ()) -> tuple[np.ndarray, list[str]]:
    """A column's level codes and levels, with gaps as a last level. Numbers need bands unless they are codes."""
    column = encode_series(cells_of(table.frame, name), name)
    if edges:
        [column] = with_choices([column], {name: edges}, {})
    if isinstance(column, Numeric):
        codes, levels = column.ranked[1], [f"{value:.15g}" for value in column.ranked[0]]
    else:
        codes, levels = np.where(column.codes == GAP, len(column.levels), column.codes), list(column.levels)
    measured = isinstance(column, Numeric) and flag == "--subgroups" and len(levels) > 20
    if measured or len(levels) > min(MOST_STRATA, max(len(codes) // 5, 2)):
        remedy = (
            f"Cut it with {option('--bands', '10', '20', column=name)}"
            if measured
            else "Choose a coarser column"
        )
        raise InputError(
            f"{name!r} ({flag}) has {len(levels):,} values, too many to report on one by one. {remedy}."
        )
    return codes, [*levels, "(missing)"]


def _as_the_table_names_them(options: StudyOptions, table: Table) -> StudyOptions:
    def find(name: str, field: str) -> str:
        return find_column(name, list(table.columns), table.name, f"--{field}")

    changes: dict[str, Any] = {}
    for field in ("group", "sites", "time", "subgroups", "keep", "reference", "bands", "labels", "per"):
        given = getattr(options, field)
        if isinstance(given, dict):
            changes[field] = {find(name, field): value for name, value in given.items()}
        elif given:
            changes[field] = (
                find(given, field) if isinstance(given, str) else tuple(find(n, field) for n in given)
            )
    return options.model_copy(update=changes)


def _rows_used(prepared: Prepared, options: StudyOptions) -> tuple[Table, np.ndarray]:
    if options.missing != "complete-case":
        return prepared.table, prepared.y
    gaps = {name: cells_of(prepared.table.frame, name).is_null().to_numpy() for name in prepared.predictors}
    complete = ~np.any(list(gaps.values()), axis=0)
    y = prepared.y[complete]
    if y.all() or not y.any():
        worst = max(gaps, key=lambda name: gaps[name].sum())
        raise InputError(
            f"{prepared.table.name} has {counted(len(y), 'complete row')}, and they do not hold both outcomes. "
            f"{worst!r} has the most gaps: leave it out with {option('--exclude', worst)}, or keep rows with gaps."
        )
    return replace(prepared.table, frame=prepared.table.frame.filter(pl.Series(complete))), y


def _labelled(columns: Mapping[str, ColumnInfo], labels: Mapping[str, str]) -> dict[str, ColumnInfo]:
    result = dict(columns)
    for name, text in labels.items():
        parts = _UNIT.fullmatch(text.strip())
        result[name] = (
            replace(result[name], label=parts[1], unit=parts[2])
            if parts
            else replace(result[name], label=text)
        )
    return result


def _check_named_predictors(frame: Frame, options: StudyOptions) -> None:
    predictors = {column.name: column for column in frame.plain}
    interacting_pairs(frame, options.interactions)
    for name in options.keep:
        predictor_named(name, predictors, "--keep")
    for name in options.per:
        if not isinstance(predictor_named(name, predictors, "--per"), Numeric):
            raise InputError(f"--per needs a numeric predictor, and {name!r} has levels.")


def _findings(frame: Frame, data: Data, options: StudyOptions) -> list[Finding]:
    findings = [
        Finding(
            "note",
            column.name,
            f"{len(column.pooled):,} levels of {column.name!r} have under {FEWEST_ROWS_OF_A_LEVEL} rows each, and "
            f"were pooled as {column.levels[-1]!r}: {listed(column.pooled, 40)}. The model file lists them all.",
        )
        for column in frame.plain
        if isinstance(column, Categorical) and column.pooled
    ]
    if data.groups is not None and data.groups < FEWEST_GROUPS:
        message = (
            f"{options.group!r} has only {data.groups} groups, so cluster-robust intervals may be too narrow."
        )
        findings.append(Finding("warning", options.group, message))
    return findings
