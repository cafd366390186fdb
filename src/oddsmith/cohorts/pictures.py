"""A column's values in a few bars, for someone who is deciding what the column is."""

from dataclasses import dataclass

import numpy as np

from oddsmith.cohorts.guards.tally import Tally, tallies_of
from oddsmith.cohorts.review import Review

MOST_BARS = 20


@dataclass(frozen=True)
class Picture:
    rows: list[int]
    """Of each of the commonest levels; or of each of some equal steps from the least number to the greatest."""
    labels: list[str]
    """Those levels; or those two numbers."""
    of_levels: bool


def pictures(found: Review) -> dict[str, Picture]:
    """A column that may identify patients has none, even if the user keeps it."""
    columns = found.table.columns
    outcome = [column for name, column in columns.items() if name == found.options.outcome]
    tallies = found.tallies | {
        name: tally  # No guard judges the outcome's column, and an identifier may be chosen by a slip.
        for name, tally in tallies_of(outcome, np.zeros(found.table.rows, bool)).items()
        if len(tally.values) and (found.outcome or len(tally.values) <= MOST_BARS)
    }
    return {
        name: _picture(tally)
        for name, tally in tallies.items()
        if found.roles[name] != "patient" and found.faults.get(name) is None
    }


def _picture(tally: Tally) -> Picture:
    if tally.levels is not None:
        commonest = (-tally.rows).argsort(kind="stable")[:MOST_BARS]
        return Picture(tally.rows[commonest].tolist(), [tally.shown(place) for place in commonest], True)
    low, high = tally.values[0], tally.values[-1]
    bars = int(min(MOST_BARS, high - low + 1)) if tally.whole else MOST_BARS
    # Halves, so that the widest range does not overflow.
    places = (tally.values / 2 - low / 2) / (high / 2 - low / 2 or 1)
    rows = np.bincount(np.minimum(places * bars, bars - 1).astype(int), tally.rows, bars)
    return Picture(rows.astype(int).tolist(), [f"{low:.6g}", f"{high:.6g}"], False)
