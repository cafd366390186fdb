"""Who was studied: the flow of rows, Table 1, and what was done to the data."""

from collections.abc import Callable
from itertools import groupby

from oddsmith.findings import Finding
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
    groups = f", in {text.counted(data.groups, 'group')}" if data.groups else ""
    used = (
        f"rows used{groups}: "
        f"{text.count(data.events)} with the event ({names.event(results)}) "
        f"and {text.count(data.rows_used - data.events)} without"
    )
    return Flow("Flow of rows", [*stages, Stage(text.count(data.rows_used), used, removals(results))])


def removals(results: Results) -> list[str]:
    dropped = "that got no risk" if isinstance(results, ExternalResults) else "with a missing predictor"
    removed = {"with no outcome": results.data.rows_without_outcome, dropped: results.data.rows_dropped}
    return [f"{text.count(rows)} {why}" for why, rows in removed.items() if rows]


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
            body.append(
                Group(
                    name,
                    [
                        _row(labels.get(row.kind) or names.level(results, column, row.level), row)
                        for row in rows
                    ],
                )
            )
    header = [
        "",
        f"All (n = {text.count(data.rows_used)})",
        f"Event: {data.event} (n = {text.count(data.events)})",
        f"No event: {data.non_event} (n = {text.count(data.rows_used - data.events)})",
    ]
    note = text.sentences(
        "Numbers are median (quartiles); categories are count (share of the column).",
        results.hide_counts_under
        and f"Throughout, counts under {results.hide_counts_under} are hidden, and the rest rounded to 5.",
    )
    return Table(title, header, body, note)


def _row(name: str, row: TableOneRow) -> Row:
    return Row([name, *(_cell(cell, row.kind) for cell in (row.overall, row.event, row.non_event))])


def _cell(cell: Cell, kind: str) -> str:
    # A number's count may be masked, for the sake of its few gaps, while its quartiles are not.
    if cell.median is None or cell.q1 is None or cell.q3 is None:
        if cell.count is None or (kind == "number" and cell.count):
            return MASKED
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


def checks(results: Results) -> list[Block]:
    by_reason: dict[str, list[str]] = {}
    for each in results.excluded:
        by_reason.setdefault(each.reason, []).append(each.column)
    left_out = [Row([", ".join(columns), reason]) for reason, columns in by_reason.items()]
    quiet = not left_out and not results.findings
    return [
        Heading("Checks on the data"),
        Paragraph("No column was left out, and the checks found nothing to report." if quiet else ""),
        Points(findings(results)),
        Table("Columns left out", ["Columns", "Why"], left_out, prose=(0, 1)),
    ]
