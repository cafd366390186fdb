"""`oddsmith check`."""

from typing import Annotated, Any

from cyclopts import Parameter
from rich.table import Table

from oddsmith.cli.console import console
from oddsmith.cli.flags import with_flags
from oddsmith.errors import InputError
from oddsmith.study.data_options import DataOptions

HEADINGS = {"note": "Notes", "warning": "Warnings", "stop": "To settle before fitting"}


@with_flags(DataOptions)
def command(data: Annotated[str, Parameter(allow_leading_hyphen=True)], /, **given: Any) -> None:
    """Show how a file is read and what is wrong with it. Exits with 2 if `fit` would stop.

    Parameters
    ----------
    data
        The patient table, or - for standard input.
    """
    from oddsmith.study.check import check
    from oddsmith.tables.names import counted

    found, screen = check(data, **given), console()
    screen.print(f"{found.file}: {counted(found.rows_read, 'row')}, {counted(len(found.columns), 'column')}.")
    if found.outcome is not None:
        screen.print(
            f"Outcome {found.outcome!r}, event {found.event!r}: {found.events:,} of the {found.rows_used:,} "
            "rows that have an outcome.",
            soft_wrap=True,
        )
    elif "outcome" not in given:
        screen.print("Give --outcome to look for leaks and count the events too.")

    roles = {
        entry.column: f"left out: {entry.reason.removeprefix('left out with ')}" for entry in found.excluded
    }
    table = Table(box=None, pad_edge=False)
    for heading in ("column", "read as", "gaps", "values"):
        table.add_column(heading, justify="right" if heading == "gaps" else "left", overflow="fold")
    for column in found.columns:
        values = "the outcome" if column.name == found.outcome else roles.get(column.name, column.values)
        table.add_row(_printable(column.name), column.kind, f"{column.gaps:,}", _printable(values))
    screen.print("", table)

    for severity, heading in HEADINGS.items():
        if messages := [finding.message for finding in found.findings if finding.severity == severity]:
            screen.print(f"\n{heading}", style="bold")
            screen.print("\n".join(f"- {message}" for message in messages), soft_wrap=True)
    if found.stops:
        raise InputError(f"{found.file} has {counted(len(found.stops), 'problem')} to settle before fitting.")


def _printable(text: str) -> str:
    """Control characters in a cell must not reach the terminal."""
    return text if text.isprintable() else repr(text)[1:-1]
