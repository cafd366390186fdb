"""The columns that an expression can see, for some rows and no others."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from oddsmith.findings import Finding
from oddsmith.inputs.dataset import Dataset, TypedColumn
from oddsmith.inputs.expressions import Expression
from oddsmith.inputs.hints import Hints
from oddsmith.tables.names import find_column, matching

Layer = tuple[Mapping[str, TypedColumn], pl.Series | None]
"""Columns, and their rows to take: a mask, positions, or None for all."""


def home(name: str, layers: Sequence[Sequence[str]], file: str, purpose: str) -> tuple[int, str]:
    """The first of several lists of columns that has this name, and its spelling there."""
    at = next((at for at, columns in enumerate(layers) if matching(name, columns)), None)
    columns = [column for layer in layers for column in layer] if at is None else layers[at]
    return at or 0, find_column(name, columns, file, purpose)


def worked_out(name: str, cells: pl.Series) -> TypedColumn:
    kind = "number" if cells.dtype.is_numeric() else "date" if cells.dtype == pl.Date else "text"
    return TypedColumn(Hints(name), kind, cells)  # type: ignore[arg-type]


class Scope:
    def __init__(self, file: str, rows: int, layers: Sequence[Layer], findings: list[Finding]) -> None:
        self._file, self._rows, self._layers, self._findings = file, rows, layers, findings
        self._taken: dict[tuple[int, str], TypedColumn] = {}

    def column(self, name: str, purpose: str) -> TypedColumn:
        at, own = place = home(name, [list(columns) for columns, _ in self._layers], self._file, purpose)
        if place not in self._taken:
            columns, rows = self._layers[at]
            cells = columns[own].cells
            if rows is not None:
                cells = cells.filter(rows).rechunk() if rows.dtype == pl.Boolean else cells.gather(rows)
            self._taken[place] = replace(columns[own], cells=cells)
        return self._taken[place]

    def values(self, expression: Expression, *, condition: bool = False) -> pl.Series:
        columns = {name: self.column(name, expression.purpose) for name in expression.columns}
        rows = {"": worked_out("", pl.Series(dtype=pl.Null).clear(self._rows))}
        cells, cautions = expression.work_out(Dataset(self._file, columns or rows), condition=condition)
        self._findings += [
            Finding("expression", "warning", None, f"In {expression.purpose}: {caution}")
            for caution in cautions
        ]
        return cells.dt.date() if cells.dtype == pl.Datetime else cells

    def where(self, expression: Expression) -> np.ndarray:
        return self.values(expression, condition=True).to_numpy()
