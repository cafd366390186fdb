"""The cases behind some signals: who they were, when they were reported, and how soon the event came."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from oddsmith.faers.cohorts.build import candidates
from oddsmith.faers.cohorts.options import CohortOptions
from oddsmith.faers.cohorts.selection import Selection
from oddsmith.faers.cohorts.tables import CaseTables, Part, in_roles
from oddsmith.faers.disproportionality.options import SignalOptions
from oddsmith.metrics.disproportionality import with_limits
from oddsmith.metrics.estimate import Estimate
from oddsmith.numerics.weibull import fit_weibull
from oddsmith.parallel import no_progress

FEWEST_ONSETS = 10
_LEVELS_SHOWN = 6
_AGES = {"under 18": 18, "18 to 44": 45, "45 to 64": 65, "65 to 74": 75, "75 or over": np.inf}
_ONSETS = {
    "0 to 7": 8,
    "8 to 30": 31,
    "31 to 90": 91,
    "91 to 180": 181,
    "181 to 365": 366,
    "over 365": np.inf,
}


@dataclass(frozen=True)
class Onset:
    """Days from the start of therapy to the event, for the cases that have both dates."""

    cases: int
    quartiles: tuple[float, ...]
    bands: dict[str, int]
    shape: Estimate
    """Weibull's, with each event at the middle of its day. NaN if there are too few cases."""
    scale: float


@dataclass(frozen=True)
class CaseSummary:
    cases: int
    age_quartiles: tuple[float, ...]
    traits: dict[str, dict[str, int]]
    """For each trait, the cases at each of its levels."""
    years: dict[int, int]
    onset: Onset | None


def describe(tables: CaseTables, options: SignalOptions, wanted: pl.Series) -> CaseSummary:
    """The cases with a listed reaction, and with a drug whose code is true in `wanted`."""

    def narrowed(part: Part) -> Part:
        role = pl.when(wanted.gather(part.drugs[options.by].to_physical())).then("role")
        part = replace(part, drugs=part.drugs.with_columns(role=role))
        return part.keep(part.having(in_roles(part.drugs, options.role)))

    own = replace(tables, parts=[narrowed(part) for part in tables.parts]) if options.drug else tables
    settings = CohortOptions(
        role=options.role, reaction=options.reaction, add=("reporter", "country", "year")
    )
    cases = candidates(Selection(settings, own), no_progress).cases
    ages = cases["age"].drop_nulls().to_numpy()
    severe = cases["severe"].replace_strict(
        {1: "death, threat to life, hospital or disability", 0: "other, or none given"}
    )
    traits = {
        "Age, years": _bands(ages, _AGES) | {"not known": cases.height - len(ages)},
        **{name.capitalize(): _levels(cases[name]) for name in ("sex", "reporter", "country", "indication")},
        "Outcome": _levels(severe),
    }
    days = cases["duration_days"].drop_nulls().to_numpy() if "duration_days" in cases.columns else np.zeros(0)
    years = dict(cases["year"].drop_nulls().value_counts().sort("year").rows())
    return CaseSummary(cases.height, _quartiles(ages), traits, years, onset(days) if len(days) else None)


def onset(days: np.ndarray) -> Onset:
    distinct, counts = np.unique(days, return_counts=True)
    shape, scale = Estimate(np.nan), np.nan
    if len(days) >= FEWEST_ONSETS and len(distinct) > 1:
        estimate, error, scale = fit_weibull(distinct + 0.5, counts)
        shape = Estimate(*map(float, with_limits("shape", np.log(estimate), np.array(error)).values()))
    return Onset(len(days), _quartiles(days), _bands(days, _ONSETS), shape, scale)


def _quartiles(values: np.ndarray) -> tuple[float, ...]:
    return tuple(np.quantile(values, [0.25, 0.5, 0.75]).tolist()) if len(values) else ()


def _bands(values: np.ndarray, ends: dict[str, float]) -> dict[str, int]:
    return dict(zip(ends, np.histogram(values, [0, *ends.values()])[0].tolist(), strict=True))


def _levels(values: pl.Series) -> dict[str, int]:
    counted = values.drop_nulls().alias("level").value_counts().cast({"level": pl.String})
    shown = dict(counted.sort("count", "level", descending=[True, False]).head(_LEVELS_SHOWN).rows())
    rest = {"all others": values.count() - sum(shown.values()), "not known": values.null_count()}
    return shown | {level: count for level, count in rest.items() if count}
