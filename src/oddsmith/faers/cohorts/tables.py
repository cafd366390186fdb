"""The tables of cases, drugs and reactions from which cohorts and signals are both made."""

from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from oddsmith.faers.cohorts.spellings import Reading
from oddsmith.faers.cohorts.versions import Counts
from oddsmith.faers.store import Store
from oddsmith.threads import parallel_map

ROLE = pl.Enum(["PS", "SS", "I", "C", "DN"])
"""In the order in which a drug is chosen to stand for its case."""


@dataclass(frozen=True)
class Part:
    """A quarter of a store, or a whole export. In `drugs` and `reactions`, `case` is a position in `cases`."""

    name: str
    cases: pl.DataFrame
    """One row a case: `primaryid`, `caseid`, `age`, `sex`, `country`, `year`, `event_dt` and `dated`."""
    drugs: pl.DataFrame
    """`case`, `role`, `name`, `ingredient`, and whether that is `known` or only made from the name."""
    reactions: pl.DataFrame
    """`case` and `reaction`, each pair once, in order."""

    def having(self, rows: pl.DataFrame) -> NDArray:
        """Which cases have any of these rows."""
        found = np.zeros(self.cases.height, bool)
        found[rows["case"].to_numpy()] = True
        return found

    def keep(self, kept: NDArray) -> "Part":
        if kept.all():
            return self
        places = (np.cumsum(kept) - 1).astype(np.uint32)

        def of_kept(rows: pl.DataFrame) -> pl.DataFrame:
            cases = rows["case"].to_numpy()
            return rows.with_columns(case=places[cases]).filter(kept[cases])

        return Part(self.name, self.cases.filter(kept), of_kept(self.drugs), of_kept(self.reactions))


@dataclass
class CaseTables:
    """Every case once. Names and ingredients share one `Enum` across the parts, and reactions another."""

    parts: list[Part]
    counts: Counts
    notes: list[str] = field(default_factory=list)
    store: Store | None = None

    @property
    def simulated(self) -> bool:
        return bool(self.store and any(manifest.simulated for manifest in self.store.manifests.values()))

    @property
    def names(self) -> pl.Series:
        return _categories(self.parts[0].drugs["name"])

    @property
    def terms(self) -> pl.Series:
        return _categories(self.parts[0].reactions["reaction"])

    def keep(self, label: str, kept: list[NDArray]) -> None:
        """Take a step of the flow. Each part is let go as soon as it is replaced."""

        def narrow(at: int) -> None:
            self.parts[at] = self.parts[at].keep(kept[at])

        parallel_map(narrow, range(len(kept)))
        self.counts[label] = sum(part.cases.height for part in self.parts)

    def need_reactions(self) -> None:
        """A report that lists no reaction is no evidence against any."""
        self.keep("Cases that list no reaction", [part.having(part.reactions) for part in self.parts])

    def need_roles(self, roles: tuple[str, ...]) -> None:
        if "PS" not in roles:
            kept = [part.having(in_roles(part.drugs, roles)) for part in self.parts]
            self.keep(f"Cases with no drug in the role {' or '.join(roles)}", kept)


def _categories(column: pl.Series) -> pl.Series:
    assert isinstance(column.dtype, pl.Enum)
    return column.dtype.categories


def in_roles(drugs: pl.DataFrame, roles: tuple[str, ...]) -> pl.DataFrame:
    return drugs.filter(pl.col("role").is_in(roles))


def written(column: pl.Series) -> pl.Series:
    """The texts of a `Categorical`, each at the position of its code."""
    assert isinstance(column.dtype, pl.Categorical)
    return column.dtype.categories.to_series()


def enum_of(*texts: pl.Series) -> pl.Enum:
    """Sorted, so that no result depends on the order in which threads met the texts."""
    return pl.Enum(pl.concat(texts).drop_nulls().unique().sort())


def each_once(rows: pl.DataFrame, column: str) -> tuple[NDArray, NDArray]:
    """The distinct pairs of `case` and the code of `column`, in order."""
    rows = rows.select("case", pl.col(column).to_physical()).drop_nulls()
    keys = rows["case"].to_numpy().astype(np.int64) << 32 | rows[column].to_numpy()
    keys.sort()
    keys = keys[np.diff(keys, prepend=-1) > 0]
    return (keys >> 32).astype(np.uint32), keys.astype(np.uint32)


def settle_reactions(parts: list[Part], spelling: Reading) -> None:
    """Turn reactions as they were written, in one `Categorical`, into terms."""
    terms = pl.select(spelling(pl.lit(written(parts[0].reactions["reaction"])))).to_series()
    kind = enum_of(terms)
    terms, by_code = terms.cast(kind), kind.categories.cast(kind)

    def settle(at: int) -> None:
        rows = parts[at].reactions
        cases, codes = each_once(rows.with_columns(term=terms.gather(rows["reaction"].to_physical())), "term")
        reactions = pl.DataFrame({"case": cases, "reaction": by_code.gather(codes)})
        parts[at] = replace(parts[at], reactions=reactions)

    parallel_map(settle, range(len(parts)))
