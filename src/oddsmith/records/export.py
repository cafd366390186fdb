"""An export: several tables, each of which goes through the one reader."""

import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from oddsmith.errors import InputError, suggest
from oddsmith.inputs.dataset import Dataset, TypedColumn
from oddsmith.inputs.gather import gather
from oddsmith.inputs.hints import Hints, hints_of
from oddsmith.inputs.learn import learn_column
from oddsmith.records.recipe import Reading, Recipe
from oddsmith.tables.formats import open_source, sheet_names
from oddsmith.tables.names import listed, matching
from oddsmith.tables.options import EVERY_COLUMN, ReadOptions
from oddsmith.tables.source import Source, cells_of, is_text
from oddsmith.threads import parallel_stream

TABLES = {".csv", ".tsv", ".txt", ".parquet", ".gz", ".zip", ".sav", ".zsav", ".dta", ".sas7bdat", ".xpt"}
TABLES |= {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
BY_COLUMN = ("na", "not_na", "read_as", "categorical", "numeric")


def files_of(export: Any, tables: Sequence[str] | None = None) -> list[Path]:
    """The files that an export is read from: of a folder, all that hold a table, or those of some `tables`."""
    if isinstance(export, Mapping):
        return [file for table in export.values() for file in files_of(table)]
    if not isinstance(export, str | os.PathLike):
        return []
    path = Path(export).expanduser()
    if not path.is_dir():
        return [path]
    files = [file for file in sorted(path.iterdir()) if file.suffix.lower() in TABLES and file.is_file()]
    # Office leaves a lock file beside a workbook that is open.
    files = [file for file in files if not file.name.startswith((".", "~$"))]
    return [file for file in files if tables is None or matching(_table_name(file), tables)]


def _table_name(file: Path) -> str:
    return Path(file.name.removesuffix(".gz")).stem


def for_columns(options: ReadOptions, columns: Sequence[str]) -> dict[str, Any]:
    """The options that name columns, cut down to those among `columns`."""
    chosen: dict[str, Any] = {}
    for option in BY_COLUMN:
        given = getattr(options, option)
        names = [name for name in given if name != EVERY_COLUMN and matching(name, columns)]
        chosen[option] = {name: given[name] for name in names} if isinstance(given, dict) else tuple(names)
    return chosen


class Export:
    """A workbook's sheets, a folder's files, a mapping of names to tables, or one table alone."""

    def __init__(self, data: Any, options: ReadOptions) -> None:
        self.options, self.name = options, "the export"
        self._parts: list[tuple[str, Any, str | None]]
        self._opened: dict[str, Source] = {}
        if isinstance(data, Mapping):
            self._parts = [(str(name), table, None) for name, table in data.items()]
        elif not isinstance(data, str | os.PathLike) or data == "-":
            self._parts = [("table", data, options.sheet)]
        else:
            path = Path(data).expanduser()
            self.name = path.resolve().name
            sheets = [] if not path.is_file() else [options.sheet] if options.sheet else sheet_names(path)
            self._parts = [
                (_table_name(Path(sheet)) if path.suffix.lower() == ".zip" else sheet, path, sheet)
                for sheet in sheets
            ] or [(_table_name(file), file, None) for file in files_of(path)]
        if not self._parts:
            raise InputError(
                f"{self.name} holds no tables. Give a workbook, or a folder of CSV or like files."
            )

    @property
    def tables(self) -> list[str]:
        return [name for name, _, _ in self._parts]

    def open(self, table: str, *, alone: bool = False) -> Source:
        """Where a recipe reads one table `alone`, an export of one table may call it anything."""
        if table in self._opened:
            return self._opened[table]
        found = self.tables if alone and len(self.tables) == 1 else matching(table, self.tables)
        parts = [part for part in self._parts if part[0] in found]
        if len(parts) > 1:
            raise InputError(f"{self.name} has {len(parts)} tables that could be {table!r}. Keep only one.")
        if not parts:
            if len(self._parts) == 1:
                open_source(
                    self._parts[0][1], self.options
                )  # A missing or damaged file is the better message.
            raise InputError(
                f"{self.name} has no table {table!r}, which the recipe needs.{suggest(table, self.tables)} "
                f"Its tables are {listed(self.tables, 12)}. Rename the sheet or file to match."
            )
        [(name, data, sheet)] = parts
        source = self._opened[table] = open_source(data, self.options.model_copy(update={"sheet": sheet}))
        if sheet or not isinstance(data, Path):
            source.name = f"{name} in {self.name}"
        return source

    def hints(self, source: Source, readings: Mapping[str, Reading]) -> dict[str, Hints]:
        own = for_columns(self.options, source.names)
        for option in ("na", "not_na", "read_as"):
            own[option][EVERY_COLUMN] = getattr(self.options, option).get(EVERY_COLUMN, ())
        hints = hints_of(source, self.options.model_copy(update=own))
        for column, was in readings.items():
            for name in matching(column, source.names):
                now = hints[name]
                hints[name] = replace(
                    now,
                    kind=now.kind or was.kind,
                    na=now.na + was.na,
                    not_na=now.not_na + was.not_na,
                    words={**was.words, **now.words},
                )
        return hints

    def read(
        self,
        source: Source,
        hints: Mapping[str, Hints],
        typed: Collection[str],
        id: str,
        kept: Collection[str] = (),
    ) -> tuple[Dataset, dict[str, pl.Series]]:
        """The `typed` columns; and the cells of `id` and `kept` as they stand, so that +256 keeps its plus."""
        source.refuse_repeats([id, *kept, *typed])
        asked = {name: hints[name] for name in (*kept, *typed)}
        asked |= {name: replace(hints[name], kind="categorical") for name in (id, *kept) if name in asked}
        ids: list[pl.Series] = []
        batches = source.batches

        def noting_ids() -> Iterator[pl.DataFrame]:
            """Identifiers hardly repeat, so coding them as levels would only cost time."""
            ids.clear()
            for batch in batches():
                cells = cells_of(batch, id)
                ids.append(cells.cast(pl.String) if is_text(cells.dtype) else cells)
                yield batch

        source.batches = noting_ids
        try:
            raw = dict(zip(asked, gather(source, asked, self.options.decimal), strict=True))
        finally:
            source.batches = batches
        plain = {name: raw[name][0] for name in kept} | {id: pl.concat(ids)}

        def learn(name: str) -> TypedColumn:
            cells, own = raw.pop(name)
            return learn_column(cells, replace(own, kind=hints[name].kind))

        columns = {column.name: column for column in parallel_stream(learn, typed)}
        return Dataset(source.name, columns, source.notes), plain


def is_export(data: Any, recipe: Recipe, options: ReadOptions) -> bool:
    """Whether `data` holds the recipe's tables, and is not already one row a patient."""
    alone = len(recipe.tables) == 1
    if isinstance(data, str | os.PathLike) and not Path(data).expanduser().is_file():
        return alone or Path(data).expanduser().is_dir()  # A pipe can be read only once.
    export = Export(data, options)
    named = any(matching(name, export.tables) for name in recipe.tables)
    if isinstance(data, Mapping) or (named and len(export.tables) > 1):
        return True
    names = export.open(export.tables[0]).names
    if alone and matching(recipe.records[recipe.tables[0]], names):
        return True
    # A table of patients has some of the predictors too, but none that is worked out from records.
    worked_out = [name for name, predictor in recipe.predictors.items() if predictor.table]
    return not any(matching(name, names) for name in worked_out or recipe.predictors)
