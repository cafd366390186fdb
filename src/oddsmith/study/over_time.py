"""A saved model's performance period by period, and what the verdict should say of it."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from oddsmith.cohorts.cohort import Cohort
from oddsmith.errors import InputError
from oddsmith.findings import raise_stops
from oddsmith.metrics.calibration import observed_expected
from oddsmith.numerics.link import expit
from oddsmith.resampling.weights import Weighting
from oddsmith.study.results import Reason
from oddsmith.tables.names import find_column
from oddsmith.validation.assess import Assessor
from oddsmith.validation.drift import Drift, Every, changes, periods_of
from oddsmith.validation.folds import HeldOut

MOST_PERIODS = 240


def drift(cohort: Cohort, held: HeldOut, weighting: Weighting, time: str, every: Every, seed: int) -> Drift:
    table, y, groups = cohort.table, cohort.frame.y, cohort.frame.groups
    column = table.columns[find_column(time, list(table.columns), table.name, "--time")]
    raise_stops(table.name, [replace(f, severity="stop") for f in column.findings if f.code == "date_order"])
    dates = column.cells
    if every == "year" and dates.dtype.is_integer() and dates.is_between(1800, 2200).all():
        dates = pl.select(pl.date(pl.lit(dates), 1, 1)).to_series()
    if dates.dtype not in (pl.Date, pl.Datetime) or not dates.count():
        raise InputError(f"{column.name!r} (--time) must hold dates, or with --every year, years.")
    period, names, positions = periods_of(dates, every)
    if len(names) > MOST_PERIODS:
        raise InputError(
            f"{column.name!r} spans {len(names):,} {every}s, too many to show. Choose a longer --every."
        )
    assessor = Assessor(y, groups, seed, weighting)
    periods = assessor.strata(held, column.name, period, [*names, ""])[-len(names) :]
    for at, each in enumerate(periods):
        # A period that is too small for an AUC still has a count to set against its risks.
        if np.isnan(each.metrics["observed_expected"].estimate) and not weighting.follow_up:
            weights = weighting.of((period == at).astype(float))
            ratio = observed_expected(y, weights, float(np.average(expit(held.log_odds), weights=weights)))
            periods[at] = replace(each, metrics=each.metrics | {"observed_expected": ratio})
    found = changes(held.log_odds, y, groups, np.array([*positions, -1])[period], weighting)
    return Drift(column.name, every, periods, positions, int((period < 0).sum()), *found)


def reasons(found: Drift | None) -> Iterator[Reason]:
    if found is None:
        return
    auc, ratio = found.auc, found.observed_expected
    if ratio and ratio.beyond_noise:
        yield Reason(
            "caution", f"Its calibration has drifted: observed / expected {_moved(ratio.direction, found)}."
        )
    if auc and auc.beyond_noise:
        text = f"Its discrimination has drifted: the AUC {_moved(auc.direction, found)}."
        yield Reason("note" if auc.direction == "rose" else "caution", text)
    if not auc and not ratio:
        yield Reason(
            "note", f"There are too few events, or too few {found.every}s, to tell whether it has drifted."
        )
    elif not found.beyond_noise:
        yield Reason("good", f"Its changes from {found.every} to {found.every} are within noise.")


def _moved(direction: str, found: Drift) -> str:
    return f"{direction} from {found.periods[0].level} to {found.periods[-1].level} by more than noise"
