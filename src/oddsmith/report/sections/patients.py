"""Who was studied: the flow of rows, Table 1, and what was done to the data."""

import math
from collections.abc import Callable
from itertools import groupby

from oddsmith.findings import Finding
from oddsmith.report import caps, names, text
from oddsmith.report.document import (
    Block,
    Flow,
    Group,
    Paragraph,
    Points,
    Row,
    Section,
    Stage,
    Table,
    Tone,
)
from oddsmith.report.sections import follow_up
from oddsmith.study.results import Cell, ExternalResults, FitResults, ModelResults, Results, TableOneRow

MOST_WARNINGS = 6


def section(results: Results, title: str = "Patients, by outcome", *extra: Block | None) -> Section:
    notes = results.cohort_flow.notes if results.cohort_flow else ()
    warnings = [(tone, message) for tone, message in findings(results) if tone != "note"]
    if len(warnings) > MOST_WARNINGS:
        rest = len(warnings) - MOST_WARNINGS + 1
        warnings[-rest:] = [("caution", f"The supplement has {rest:,} more warnings.")]
    left_out = text.listing((names.label(results, each.column) for each in results.excluded), 8)
    return Section.of(
        "patients",
        "Patients",
        flow(results),
        Points([("note", note) for note in notes]),
        Paragraph(follow_up.length(results)),
        table_one(results, title),
        *extra,
        Paragraph(left_out and f"Not used as predictors: {left_out}. The supplement says why."),
        Points(warnings),
    )


def event_rate(results: Results) -> float:
    """With weights or censoring, it is not the share of rows that have the event."""
    if not isinstance(results, ModelResults) or not (results.weighted or results.follow_up):
        return results.data.events / results.data.rows_used
    if results.follow_up:
        return results.follow_up.observed
    if isinstance(results, FitResults):
        return results.sample_size.prevalence
    loads = (load for seen in results.curves.values() for load in seen.workloads)
    return next(
        ((load.caught + load.missed) / 1000 for load in loads if load.caught + load.missed >= 0), math.nan
    )


def allowance(results: Results) -> str:
    """What keeps the figures from being plain shares of rows."""
    if not isinstance(results, ModelResults):
        return ""
    parts = {"censoring": results.follow_up, "the sampling weights": results.weights}
    return text.listing(name for name, present in parts.items() if present)


def flow(results: Results) -> Flow:
    data = results.data
    stages = _cohort_stages(results)
    if not stages or stages[-1].count != text.count(data.rows_read):
        stages.append(Stage(text.count(data.rows_read), f"rows read from {data.name}"))
    groups = f", in {text.counted(data.groups, 'group')}" if data.groups else ""
    endings = [
        f"{text.so_many(data.events)} with the event ({names.event(results)})",
        *follow_up.endings(results),
    ]
    used = f"rows used{groups}: {text.listing(endings)}"
    return Flow("Flow of rows", [*stages, Stage(text.count(data.rows_used), used, removals(results))])


def removals(results: Results) -> list[str]:
    data, where = results.data, results.where if isinstance(results, ModelResults) else None
    dropped = "that got no risk" if isinstance(results, ExternalResults) else "with a missing predictor"
    removed = {
        f"that did not meet the condition {where or 'given'}": data.rows_filtered,
        "with no outcome": data.rows_without_outcome,
        dropped: data.rows_dropped,
    }
    return [f"{text.so_many(rows)} {why}" for why, rows in removed.items() if rows]


def _cohort_stages(results: Results) -> list[Stage]:
    if not results.cohort_flow or not results.cohort_flow.steps:
        return []
    first, *steps = results.cohort_flow.steps
    stages = [Stage(text.count(first.remaining), first.label)]
    for step in steps:
        left = f"in the cohort, {results.data.name}" if step is steps[-1] else "left"
        stages.append(Stage(text.count(step.remaining), left, [f"{step.label}: {text.count(step.removed)}"]))
    return stages


def table_one(results: Results, title: str) -> Table:
    data, yes_no = results.data, names.yes_no_columns(results)
    shown = caps.foremost(results.table_one, lambda row: -(row.overall.count or 0))
    body: list[Row | Group] = []
    labels = {"number": "median (quartiles)", "gap": "missing"}
    for column, grouped in groupby(shown, lambda row: row.column):
        rows, name = list(grouped), names.label_with_unit(results, column)
        if len(rows) == 1 and rows[0].kind == "number":
            body.append(_row(name, rows[0]))
        else:
            levels = [
                _row(labels.get(row.kind) or names.level(row.level, column in yes_no), row) for row in rows
            ]
            body.append(Group(name, levels))
    censored = follow_up.of(results)
    # The difference of two rounded counts is no count that may be shown.
    others = "" if results.hide_counts_under else f" (n = {text.count(data.rows_used - data.events)})"
    header = [
        "",
        f"All (n = {text.count(data.rows_used)})",
        f"Event (n = {text.count(data.events)})",
        f"No event{' seen' if censored else ''}{others}",
    ]
    note = text.sentences(
        f"The event is {names.event(results)}.",
        "Numbers are median (quartiles); categories are count (share of the column).",
        censored and censored.lost and "The last column includes the patients who were censored.",
        isinstance(results, ModelResults) and results.weights and "This table is not weighted.",
        results.hide_counts_under
        and f"Throughout, counts under {results.hide_counts_under} are hidden, and the rest rounded to 5.",
        caps.note(len(shown), len(results.table_one), "rows with the most patients"),
    )
    return Table(title, header, body, note)


def _row(name: str, row: TableOneRow) -> Row:
    return Row([name, *(_cell(cell, row.kind) for cell in (row.overall, row.event, row.non_event))])


def _cell(cell: Cell, kind: str) -> str:
    # A number's count may be masked, for the sake of its few gaps, while its quartiles are not.
    if cell.median is None or cell.q1 is None or cell.q3 is None:
        if cell.count is None or (kind == "number" and cell.count):
            return text.HIDDEN
        if kind == "number":
            return text.DASH
        return text.count(cell.count) + (f" ({text.percent(cell.share)})" if cell.share is not None else "")
    digits = 3 if cell.q3 - cell.q1 > 0.05 * abs(cell.median) else 5
    median, q1, q3 = (text.measure(value, digits) for value in (cell.median, cell.q1, cell.q3))
    return f"{median} ({q1} to {q3})"


def findings(
    results: Results, say: Callable[[Finding], str] = lambda finding: finding.message
) -> list[tuple[Tone, str]]:
    """Warnings first."""
    ordered = sorted(results.findings, key=lambda finding: finding.severity == "note")
    return [("note" if finding.severity == "note" else "caution", say(finding)) for finding in ordered]


def checks(results: Results) -> Section:
    by_reason: dict[str, list[str]] = {}
    for each in results.excluded:
        by_reason.setdefault(each.reason, []).append(each.column)
    left_out = [Row([text.listing(columns, caps.MOST_ROWS), reason]) for reason, columns in by_reason.items()]
    found = findings(results)
    derived = results.derived if isinstance(results, ModelResults) else {}
    return Section.of(
        "checks",
        "Checks on the data",
        Paragraph(
            "" if left_out or found else "No column was left out, and the checks found nothing to report."
        ),
        Points(found[: caps.MOST_ROWS]),
        Paragraph(caps.note(caps.MOST_ROWS, len(found), "findings that come first"), "note"),
        Table("Columns left out", ["Columns", "Why"], left_out, prose=(0, 1)),
        Table("Derived columns", ["Column", "Worked out as"], list(map(Row, derived.items())), prose=(0, 1)),
    )
