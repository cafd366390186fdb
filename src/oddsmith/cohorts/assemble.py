"""From a reviewed table to the cohort that a model is fitted to."""

import os
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from oddsmith.cohorts.cohort import Cohort, Data
from oddsmith.cohorts.follow_up import horizon_of, weigh
from oddsmith.cohorts.guards.rows import enough_events
from oddsmith.cohorts.options import TableOptions
from oddsmith.cohorts.outcome import Outcome
from oddsmith.cohorts.review import Review, review
from oddsmith.datasets import demo
from oddsmith.encoding.choices import predictor_named, with_choices
from oddsmith.encoding.columns import Categorical
from oddsmith.encoding.derived import count_parameters
from oddsmith.encoding.encode import encode_series
from oddsmith.encoding.frame import Frame
from oddsmith.encoding.levels import FEWEST_ROWS_OF_A_LEVEL, pool_rare_levels
from oddsmith.errors import InputError
from oddsmith.faers.flow import caveats, read_flow
from oddsmith.findings import Choice, Finding, Unsettled, first_choices, merged, raise_stops, unsettled
from oddsmith.inputs.dataset import THREADED_ROWS, Dataset
from oddsmith.tables.formats import open_source
from oddsmith.tables.names import counted, listed
from oddsmith.tables.source import Source
from oddsmith.threads import parallel_map

FEWEST_GROUPS = 30
MOST_ROUNDS = 6
_UNIT = re.compile(r"(.*\S)\s*[(\[]([^()\[\]]+)[)\]]")


def load_cohort(source: Any, options: TableOptions) -> Cohort:
    """Raises one error that names everything that stops the study."""
    found, cohort = examine(source, options)
    raise_stops(found.table.name, found.findings, options.model_dump())
    if cohort is None:
        raise InputError("Name the column to predict with --outcome.")
    on_disk = isinstance(source, str | os.PathLike) and Path(source).is_file()
    flow = read_flow(source) if on_disk else None
    credit = demo.CREDIT if on_disk and Path(source).resolve() == demo.PATH.resolve() else None
    data = replace(cohort.data, simulated=bool(flow and flow.simulated), credit=credit)
    return replace(
        cohort, data=data, flow=flow, caveats=caveats(cohort.table.columns, has_flow=flow is not None)
    )


def examine(data: Any, options: TableOptions) -> tuple[Review, Cohort | None]:
    """The review with all of its findings, and the cohort if there is an outcome and nothing stops it.

    One stop can hide another, as an unsettled outcome hides leaks. So the table is looked at again with each
    stop's first choice taken, until nothing new turns up.
    """
    wanted = [options.outcome] if options.outcome and options.outcome not in options.derive else []
    source = open_source(data, options, wanted)
    found, cohort = _attempt(source, options)
    findings = latest = found.findings
    for _ in range(MOST_ROUNDS):
        if not (answers := first_choices(latest)):
            break
        try:
            options = options.parse(merged(options.model_dump(), answers))
            if not (isinstance(data, str) and data == "-"):
                source = open_source(data, options, wanted)
            later = _attempt(source, options)[0].findings
        except InputError:
            break  # It comes of a choice that the user has not made.
        latest = [f for f in later if f.severity == "stop" and not any(_same(f, old) for old in findings)]
        findings = [*findings, *latest]
    return replace(found, findings=findings), cohort


def _same(one: Finding, other: Finding) -> bool:
    return (one.code, one.column, one.choices[:1]) == (other.code, other.column, other.choices[:1])


def _attempt(source: Source, options: TableOptions) -> tuple[Review, Cohort | None]:
    found = review(source, options)
    if found.outcome is None or any(finding.severity == "stop" for finding in found.findings):
        return found, None
    try:
        cohort = _assemble(found, found.outcome)
    except Unsettled as error:
        return replace(found, findings=[*found.findings, *error.findings]), None
    return replace(found, findings=cohort.findings), cohort


def _assemble(found: Review, outcome: Outcome) -> Cohort:
    """Encode a table on which no guard stopped."""
    options, used = found.options, _rows_used(found, outcome)
    table = found.table.filter(used)
    typed = [table.columns[name] for name in found.predictors]
    columns = parallel_map(
        lambda c: encode_series(c.cells, c.name, ordered=c.ordered),
        typed,
        worthwhile=table.rows >= THREADED_ROWS,
    )
    columns = with_choices(columns, options.bands, options.reference)
    columns = [pool_rare_levels(c) if isinstance(c, Categorical) and not c.bins else c for c in columns]
    for name in options.keep:
        predictor_named(name, {column.name: column for column in columns}, "--keep")
    y, weighting = weigh(table, outcome.name, outcome.y[used], columns, options)
    frame, shaped = Frame(tuple(columns), y, found.grouping.among(used)), found.shaped
    data, sizes = (
        Data.of(table.name, outcome, frame, shaped.rows_filtered),
        count_parameters(frame, options.interactions),
    )
    findings = [
        *found.findings,
        *enough_events(sizes, frame.y),
        *_findings(frame, data, found.grouping.column),
    ]
    labels, units = _labels_and_units(table, options)
    return Cohort(
        table,
        frame,
        weighting,
        data,
        findings,
        labels,
        units,
        [],
        sum(sizes.values()),
        found.excluded,
        group=found.grouping.column,
        outcome_as=dict(outcome.answers),
        horizon=horizon_of(table, outcome.name, options, shaped.derivations),
        derivations=shaped.derivations,
    )


def _rows_used(found: Review, outcome: Outcome) -> np.ndarray:
    if found.options.missing != "complete-case":
        return np.ones(found.table.rows, bool)
    gaps = {name: found.table.columns[name].cells.is_null().to_numpy() for name in found.predictors}
    complete = ~np.any(list(gaps.values()), axis=0)
    y = outcome.y[complete]
    if y.all() or not y.any():
        worst = max(gaps, key=lambda name: gaps[name].sum())
        message = f"It has {counted(len(y), 'complete row')}, and they do not hold both outcomes."
        message += f" {worst!r} has the most gaps."
        choices = (
            Choice("Keep rows with gaps", {"missing": "indicator"}),
            Choice("Leave it out", {"exclude": [worst]}),
        )
        raise unsettled(found.table.name, [Finding("no_complete_rows", "stop", worst, message, choices)])
    return complete


def _labels_and_units(table: Dataset, options: TableOptions) -> tuple[dict[str, str], dict[str, str]]:
    labels, units = {}, {}
    for name, column in table.columns.items():
        parts = _UNIT.fullmatch(options.labels.get(name, "").strip())
        labels[name], units[name] = (
            parts.groups() if parts else (options.labels.get(name, column.label), column.unit)
        )
    return {name: text for name, text in labels.items() if text}, {
        name: text for name, text in units.items() if text
    }


def _findings(frame: Frame, data: Data, group: str | None) -> list[Finding]:
    findings = [
        Finding(
            "pooled_levels",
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
            f"The rows fall into only {data.groups} groups, so cluster-robust intervals may be too narrow."
        )
        findings.append(Finding("few_groups", "warning", group, message))
    return findings
