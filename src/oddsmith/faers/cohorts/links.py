"""Attaching a quarter's child rows to its cases by position.

Child rows come in the order of their reports, and most cases have one. So a binary search and a scatter do
the work of a join, a grouping and a join back, in a fraction of their time.
"""

import numpy as np
import polars as pl
from numpy.typing import NDArray


class Links:
    """Finds, for rows with a `primaryid`, their `case`: a position in the frame of cases given here."""

    def __init__(self, cases: pl.DataFrame) -> None:
        self._cases = cases
        self._order = np.argsort(cases["primaryid"].to_numpy(), kind="stable").astype(np.uint32)
        self._reports = cases["primaryid"].to_numpy()[self._order]

    def of_reports(self, rows: pl.DataFrame) -> pl.DataFrame:
        """The rows that belong to these reports, in their own order, with their `case`."""
        cases, linked = self._find(rows)
        return rows.with_columns(case=cases).filter(linked)

    def of_suspects(self, rows: pl.DataFrame, again: pl.DataFrame) -> pl.DataFrame:
        """The rows with the `drug_seq` of their case; then those of `again`, where it lists that drug anew."""
        if self._cases.is_empty():
            return self.of_reports(rows)
        cases, linked = self._find(rows)
        rows, own = rows.with_columns(case=cases), _drug_numbers(self._cases)[cases] == _drug_numbers(rows)
        relisting = np.bincount(self.of_reports(again)["case"], minlength=self._cases.height) > 0
        more = rows.filter(linked & ~own & relisting[cases])
        more = more.join(again, on=["primaryid", "drug_seq"], how="semi", maintain_order="left")
        return pl.concat([rows.filter(linked & own), more])

    def _find(self, rows: pl.DataFrame) -> tuple[NDArray, NDArray]:
        """Each row's case, and whether it has one. A report's run of rows is looked up once."""
        if self._cases.is_empty():
            return np.zeros(rows.height, np.uint32), np.zeros(rows.height, bool)
        reports = rows["primaryid"].to_numpy()
        starts = np.flatnonzero(np.append(True, reports[1:] != reports[:-1])[: len(reports)])
        reports, lengths = reports[starts], np.diff(starts, append=len(reports))
        nearest = np.minimum(np.searchsorted(self._reports, reports), len(self._reports) - 1)
        return self._order[nearest].repeat(lengths), (self._reports[nearest] == reports).repeat(lengths)

    def first(self, rows: pl.DataFrame) -> pl.DataFrame:
        """For each case in turn, its first row; a row of nulls if it has none."""
        at = np.full(self._cases.height, rows.height)
        np.minimum.at(at, rows["case"].to_numpy(), np.arange(rows.height))
        positions = pl.Series(at).set(pl.Series(at == rows.height), None)
        return pl.DataFrame([column.gather(positions) for column in rows.drop("case")])

    def merged(self, rows: pl.DataFrame, *merges: pl.Expr) -> pl.DataFrame:
        """For each case in turn, the columns of `merges`, which must leave a case's only row as it is."""
        cases = rows["case"].to_numpy()
        several = rows.filter(np.bincount(cases)[cases] > 1).group_by("case").agg(merges)
        return self.first(pl.concat([several, rows.select(several.columns)]))


def _drug_numbers(rows: pl.DataFrame) -> NDArray:
    return rows["drug_seq"].fill_null(-1).to_numpy()
