"""Each row with its fold and its cross-validated risk. It holds patients, so it is written only on request."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from oddsmith.cohorts.cohort import Cohort
from oddsmith.numerics.link import expit
from oddsmith.tables.source import side_by_side
from oddsmith.validation.folds import HeldOut


def held_out_rows(cohort: Cohort, repeats: Sequence[HeldOut]) -> pl.DataFrame:
    """The columns as they were read. `event` is empty for a patient who was lost before the horizon."""
    weighting, ours = cohort.weighting, {}
    for number, held in enumerate(repeats, 1):
        suffix = f"_{number}" if number > 1 else ""
        ours[f"fold{suffix}"] = pl.Series(held.folds + 1)
        ours[f"risk{suffix}"] = pl.Series(expit(held.log_odds), nan_to_null=True)
    events = pl.Series(cohort.frame.y.astype(np.int8))
    ours["event"] = events.set(pl.Series(weighting.follow_up.lost), None) if weighting.follow_up else events
    if weighting.follow_up or weighting.sampling is not None:
        ours["analysis_weight"] = pl.Series(cohort.weights)
    theirs = {name: column.cells for name, column in cohort.table.columns.items()}
    return side_by_side(theirs, ours, theirs)
