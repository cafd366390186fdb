"""Who was studied: the flow of rows, Table 1, and what was done to the data."""

from itertools import groupby

from oddsmith.report import names, text
from oddsmith.report.document import (
    Block,
    Flow,
    Group,
    Heading,
    Paragraph,
    Points,
    Row,
    Section,
    Stage,
    Table,
    Tone,
)
from oddsmith.study.results import Cell, ExternalResults, Results, TableOneRow

MASKED = "hidden"


def section(results: Results, title: str = "Patients, by outcome", *extra: Block | None) -> Section:
    notes = results.cohort_flow.notes if results.cohort_flow else ()
    return Section.of(
        "patients",
        "Patients",
        flow(results),
        Points([("note", note) for note in notes]),
        table_one(results, title),
        *extra,
        *checks(results),
    )


def flow(results: Results) -> Flow:
    data = results.data
    stages = _cohort_stages(results)
    if not stages or stages[-1].count != text.count(data.rows_read):
        stages.append(Stage(text.count(data.rows_read), f"rows read from {data.name}"))
    removed = {"with no outcome": data.rows_without_outcome}
    if isinstance(results, ExternalResults):
        removed["that got no risk"] = data.rows_dropped
    else:
        removed["with a missing predictor"] = data.rows_dropped
    groups = f", in {text.counted(data.groups, 'group')}" if data.groups else ""
    used = (
        f"rows used{groups}: "
        f"{text.count(data.events)} with the event ({names.event(data)}) "
        f"and {text.count(data.rows_used - data.events)} without"
    )
    reasons = [f"{text.count(rows)} {why}" for why, rows in removed.items() if rows]
    return Flow("Flow of rows", [*stages, Stage(text.count(data.rows_used), used, reasons)])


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
    data = results.data
    body: list[Row | Group] = []
    for column, grouped in groupby(results.table_one, lambda row: row.column):
        rows, name = list(grouped), names.label_with_unit(results, column)
        if len(rows) == 1 and rows[0].kind == "number":
            body.append(_row(name, rows[0]))
        else:
            labels = {"number": "median (quartiles)", "gap": "missing"}
            body.append(Group(name, [_row(labels.get(row.kind) or str(row.level), row) for row in rows]))
    header = [
        "",
        f"All (n = {text.count(data.rows_used)})",
        f"Event: {data.event} (n = {text.count(data.events)})",
        f"No event: {data.non_event} (n = {text.count(data.rows_used - data.events)})",
    ]
    masked = any(Cell() in (row.overall, row.event, row.non_event) for row in results.table_one)
    note = text.sentences(
        "Numbers are median (quartiles); categories are count (share of the column).",
        masked and f'"{MASKED.capitalize()}" marks a small count, or one that would give a small count away.',
    )
    return Table(title, header, body, note)


def _row(name: str, row: TableOneRow) -> Row:
    return Row([name, *(_cell(cell, row.kind) for cell in (row.overall, row.event, row.non_event))])


def _cell(cell: Cell, kind: str) -> str:
    if cell.count is None:
        return MASKED
    if kind != "number":
        return text.count(cell.count) + (f" ({text.percent(cell.share)})" if cell.share is not None else "")
    if not cell.count or cell.median is None or cell.q1 is None or cell.q3 is None:
        return text.DASH
    return f"{text.measure(cell.median)} ({text.measure(cell.q1)} to {text.measure(cell.q3)})"


def findings(results: Results) -> list[tuple[Tone, str]]:
    """Warnings first."""
    ordered = sorted(results.findings, key=lambda finding: finding.severity == "note")
    return [("note" if finding.severity == "note" else "caution", finding.message) for finding in ordered]


def checks(results: Results) -> list[Block]:
    left_out = [Row([each.column, each.reason]) for each in results.excluded]
    quiet = not left_out and not results.findings
    return [
        Heading("Checks on the data"),
        Paragraph("No column was left out, and the checks found nothing to report." if quiet else ""),
        Points(findings(results)),
        Table("Columns left out", ["Column", "Why"], left_out, prose=(0, 1)),
    ]
