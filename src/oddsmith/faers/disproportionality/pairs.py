"""Counting reports by drug and reaction, as products of sparse matrices with a row for each case."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import sparse

from oddsmith.errors import InputError
from oddsmith.faers.cohorts.tables import CaseTables, Part, each_once, in_roles
from oddsmith.numerics.many_outcomes import exposure_effects
from oddsmith.threads import parallel_map

AGE_BAND, OLDEST_BAND = 5, 90
MOST_LEVELS, MOST_PATTERNS = 150, 10_000


@dataclass(frozen=True)
class Reports:
    """Ones where a case has a drug, and where it has a reaction."""

    drugs: sparse.csr_array
    """(drugs, cases)"""
    reactions: sparse.csr_array
    """(cases, reactions)"""

    @classmethod
    def of(cls, tables: CaseTables, by: str, roles: tuple[str, ...]) -> "Reports":
        def drugs(part: Part) -> tuple[NDArray, NDArray]:
            return each_once(in_roles(part.drugs, roles), by)

        def reactions(part: Part) -> tuple[NDArray, NDArray]:
            return part.reactions["case"].to_numpy(), part.reactions["reaction"].to_physical().to_numpy()

        return cls(
            _ones(tables, parallel_map(drugs, tables.parts), len(tables.names)).T.tocsr(),
            _ones(tables, list(map(reactions, tables.parts)), len(tables.terms)),
        )

    def pairs(self) -> pl.DataFrame:
        """Each `drug` and `reaction` with their `reports` together, and the reports `with_` each."""
        together = (self.drugs @ self.reactions).tocoo()
        return pl.DataFrame(
            {
                "drug": together.row,
                "reaction": together.col,
                "reports": together.data,
                "with_drug": np.diff(self.drugs.indptr)[together.row],
                "with_reaction": self.reactions.sum(axis=0, dtype=np.int32)[together.col],
            }
        )

    def adjusted(self, pairs: pl.DataFrame, covariates: Sequence[NDArray]) -> NDArray:
        """Two rows: each pair's log odds ratio, adjusted for the cases' codes in `covariates`, and its error."""
        pattern, levels = _patterns(covariates)
        cases = np.bincount(pattern)
        events = (_grouping(pattern, len(cases)) @ self.reactions).tocsc()
        found = np.empty((2, pairs.height))
        for (drug,), own in pairs.with_row_index().group_by("drug"):
            takers, wanted = self.drugs[[drug]].indices, own["reaction"].to_numpy()
            exposed = np.bincount(pattern[takers], minlength=len(cases))
            with_drug = (_grouping(pattern[takers], len(cases)) @ self.reactions[takers])[:, wanted].toarray()
            sizes = np.concatenate([exposed, cases - exposed])
            hits = np.vstack([with_drug, events[:, wanted].toarray() - with_drug])
            used = np.flatnonzero(sizes)
            found[:, own["index"].to_numpy()] = exposure_effects(
                levels[used % len(cases)], used < len(cases), sizes[used], hits[used]
            )
        return found


def level_codes(values: pl.Series, name: str) -> NDArray:
    """A covariate as small codes. Ages go in bands, and a gap is a level of its own."""
    if name.lower() == "age":
        years = values.cast(pl.Float64, strict=False)
        if years.null_count() == values.null_count():
            values = years.clip(0, OLDEST_BAND) // AGE_BAND
    distinct = values.drop_nulls().unique()
    distinct = distinct.gather(distinct.cast(pl.String).arg_sort())
    if len(distinct) > MOST_LEVELS:
        raise InputError(
            f"--adjust {name} has {len(distinct):,} values. Group them into at most {MOST_LEVELS}."
        )
    codes = pl.Series(range(1, len(distinct) + 1), dtype=pl.UInt8)
    return (
        values.to_physical()
        .replace_strict(distinct.to_physical(), codes, default=0, return_dtype=pl.UInt8)
        .to_numpy()
    )


def _patterns(covariates: Sequence[NDArray]) -> tuple[NDArray, NDArray]:
    """Each case's pattern, and each pattern's levels."""
    pattern, levels = np.zeros(len(covariates[0]), np.int32), np.zeros((1, 0), int)
    for codes in covariates:
        size = int(codes.max()) + 1
        pattern = pattern * size + codes
        occupied = np.bincount(pattern) > 0
        earlier, own = np.divmod(np.flatnonzero(occupied), size)
        pattern, levels = (
            (np.cumsum(occupied, dtype=np.int32) - 1)[pattern],
            np.column_stack([levels[earlier], own]),
        )
        if len(levels) > MOST_PATTERNS:
            raise InputError(f"--adjust makes over {MOST_PATTERNS:,} kinds of case. Adjust for less.")
    return pattern, levels


def _grouping(groups: NDArray, count: int) -> sparse.csr_array:
    ones = np.ones(len(groups), np.int32)
    return sparse.csc_array(
        (ones, groups, np.arange(len(groups) + 1, dtype=np.int32)), (count, len(groups))
    ).tocsr()


def _ones(tables: CaseTables, entries: list[tuple[NDArray, NDArray]], width: int) -> sparse.csr_array:
    """From each part's cases and codes, in order of case."""
    lengths = [
        np.bincount(cases, minlength=part.cases.height)
        for part, (cases, _) in zip(tables.parts, entries, strict=True)
    ]
    starts = np.cumsum(np.concatenate([[0], *lengths]), dtype=np.int32)
    codes = np.concatenate([codes for _, codes in entries], dtype=np.int32)
    return sparse.csr_array((np.ones(len(codes), np.int32), codes, starts), (len(starts) - 1, width))
