"""One event under several case numbers, as when a doctor and two manufacturers all report it."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from oddsmith.faers.cohorts.tables import CaseTables, Part, each_once
from oddsmith.threads import parallel_map

STEP = "Probable duplicates of another case"
_PATIENT = ["event_dt", "age", "sex", "country"]


def drop_duplicates(tables: CaseTables) -> None:
    """Of cases with one event date, age, sex, country, set of drugs and set of reactions, keep the last.

    All six must be known: gaps that matched gaps would merge unrelated patients.
    """
    alike = _repeated(pl.concat(parallel_map(_keys, enumerate(tables.parts))), "key")
    kept = [np.ones(part.cases.height, bool) for part in tables.parts]
    found = [alike.clear().with_columns(drugs=0.0)]
    for (at,), cases in alike.group_by("part"):
        part = tables.parts[at]
        drugs = part.drugs.filter(part.having(cases)[part.drugs["case"].to_numpy()])
        sums = _set_sums(*each_once(drugs, "ingredient"), part.cases.height)
        found.append(cases.with_columns(drugs=sums[cases["case"].to_numpy()]))
    ordered = pl.concat(found).filter(pl.col("drugs") > 0).sort("part", "caseid")
    for (at,), cases in ordered.filter(~pl.struct("key", "drugs").is_last_distinct()).group_by("part"):
        kept[at][cases["case"].to_numpy()] = False
    tables.keep(STEP, kept)


def _keys(numbered: tuple[int, Part]) -> pl.DataFrame:
    """A hash of all but the drugs, which are compared only for the few cases that agree in the rest."""
    at, part = numbered
    codes = part.reactions["reaction"].to_physical().to_numpy()
    sums = _set_sums(part.reactions["case"].to_numpy(), codes, part.cases.height)
    cases = (
        part.cases.select("caseid", "dated", *_PATIENT).with_columns(reactions=sums).with_row_index("case")
    )
    known = cases.filter("dated", pl.col("reactions") > 0).drop_nulls()
    return known.select("case", "caseid", part=at, key=pl.struct(*_PATIENT, "reactions").hash())


def _repeated(rows: pl.DataFrame, column: str) -> pl.DataFrame:
    keys = np.sort(rows[column].to_numpy())
    return rows.filter(pl.col(column).is_in(pl.Series(keys[1:][keys[1:] == keys[:-1]]).implode()))


def _set_sums(cases: NDArray, codes: NDArray, count: int) -> NDArray:
    """A number for each case's set of codes: the sum of random whole numbers, small enough to add exactly."""
    numbers = np.random.default_rng(0).integers(1, 2**42, int(codes.max(initial=0)) + 1).astype(float)
    return np.bincount(cases, numbers[codes], count).astype(float)
