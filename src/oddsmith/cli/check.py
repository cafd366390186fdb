"""`oddsmith check`."""

from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter
from rich.table import Table

from oddsmith.cli.console import console
from oddsmith.cli.flags import with_flags
from oddsmith.cohorts.options import TableOptions
from oddsmith.findings import Unsettled
from oddsmith.tables.names import counted

if TYPE_CHECKING:
    from oddsmith.cohorts.check import Check

HEADINGS = {"note": "Notes", "warning": "Warnings", "stop": "To settle before fitting"}


@with_flags(TableOptions)
def command(
    data: Annotated[str, Parameter(allow_leading_hyphen=True)],
    /,
    *,
    json: Annotated[bool, Parameter(negative=())] = False,
    **given: Any,
) -> None:
    """Show how a file is read and what is wrong with it. Exits with 2 if `fit` would stop.

    Parameters
    ----------
    data
        The patient table, or - for standard input.
    json
        Print the columns and findings as JSON.
    """
    from oddsmith.cohorts.check import Check, check

    try:
        found = check(data, **given)
    except Unsettled as error:
        if not json:
            raise
        found = Check(data, 0, 0, None, None, None, [], [], [], list(error.findings))
    if json:
        print(found.to_json())
    else:
        _show(found, "outcome" in given)
    if found.stops:
        stopped = Unsettled(
            f"{found.file} has {counted(len(found.stops), 'problem')} to settle before fitting."
        )
        stopped.findings = found.stops
        raise stopped


def _show(found: "Check", has_outcome: bool) -> None:
    screen = console()
    screen.print(f"{found.file}: {counted(found.rows_read, 'row')}, {counted(len(found.columns), 'column')}.")
    if found.outcome is not None:
        screen.print(
            f"Outcome {found.outcome!r}, event {found.event!r}: {found.events:,} of the {found.rows_used:,} "
            "rows that have an outcome.",
            soft_wrap=True,
        )
    elif not has_outcome:
        screen.print("Give --outcome to look for leaks and count the events too.")

    roles = {entry.column: f"left out: {entry.reason.removeprefix('left out ')}" for entry in found.excluded}
    table = Table(box=None, pad_edge=False)
    for heading in ("column", "read as", "gaps", "values"):
        table.add_column(heading, justify="right" if heading == "gaps" else "left", overflow="fold")
    for column in found.columns:
        values = "the outcome" if column.name == found.outcome else roles.get(column.name, column.values)
        table.add_row(_printable(column.name), column.kind, f"{column.gaps:,}", _printable(values))
    screen.print("", table)

    for severity, heading in HEADINGS.items():
        if messages := [finding.with_flags() for finding in found.findings if finding.severity == severity]:
            screen.print(f"\n{heading}", style="bold")
            screen.print("\n".join(f"- {message}" for message in messages), soft_wrap=True)


def _printable(text: str) -> str:
    """Control characters in a cell must not reach the terminal."""
    return text if text.isprintable() else repr(text)[1:-1]
