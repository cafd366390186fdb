"""The kinds of export, and the options of each."""

from typing import Literal, NamedTuple

from pydantic import Field

from oddsmith.options import Options


class SqlOptions(Options):
    """With --to sql."""

    table: str = Field(default="patients", min_length=1)
    """The table or view to score, perhaps as SCHEMA.TABLE."""
    dialect: Literal["sqlite", "postgres", "postgresql", "duckdb"] = "sqlite"
    """The database."""
    risk_column: str | None = Field(default=None, min_length=1)
    """Another name for the added column, where the table already has one called risk."""
    flags: bool = False
    """Also add a column that says what is amiss with each row."""


class WorkbookOptions(Options):
    """With --to xlsx."""

    rows: int = Field(default=1000, ge=1, le=20_000)
    """How many patients the workbook has room for."""


class ExportOptions(WorkbookOptions, SqlOptions):
    """Every export's options."""


class Target(NamedTuple):
    module: str
    suffixes: tuple[str, ...]
    """The endings under which the file opens; empty where any will do."""
    options: type[Options]


TARGETS = {
    "calculator": Target("calculator", (".html", ".htm"), Options),
    "points": Target("card", (".html", ".htm"), Options),
    "xlsx": Target("workbook", (".xlsx",), WorkbookOptions),
    "sql": Target("sql", (), SqlOptions),
}
