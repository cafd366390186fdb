"""Follow-up times. An event ends one, so the shortest nearly all belong to patients with the event."""

import re

import numpy as np

from oddsmith.cohorts.guards.tally import Tally, auc
from oddsmith.tables.names import names_an_amount

_TIME = re.compile(
    r".*(time|follow ?up|seguim|suivi|ufuatiliaji|surviv|superviv|tiempo|temps|\btempo\b|\bmuda\b|zeit).*|"
    r"(.* )?(fu|tte|los|days|months|d[ií]as|meses|jours|mois|siku|miezi|tage|monate)( .*)?"
)
_FOLLOW_UP = re.compile(r"time|(.* )?(follow ?up|fu ?time|surv(ival)? ?time|seguimiento|ufuatiliaji)( .*)?")
_BEFORE = re.compile(
    r"(.* )?(age|edad|umri|since|prior|previous|before|desde|tangu|times|prothrombin)( .*)?|pro ?time"
)
_YEARS = (1, 2, 3, 5, 10)


def is_follow_up(tally: Tally) -> bool:
    """A name that speaks of time lowers the evidence that is needed."""
    events, values = int(tally.events.sum()), tally.values
    others = tally.filled - events
    if (
        tally.levels is not None
        or len(values) < 8
        or min(events, others) < 5
        or values[0] < 0
        or values[-1] <= 1
    ):
        return False
    name, area = " ".join(tally.words), auc(tally.rows, tally.events)
    z = (0.5 - area) / np.sqrt((tally.filled + 1) / (12 * events * others))
    if _FOLLOW_UP.fullmatch(name) and len(values) >= 20:
        return True
    if _TIME.fullmatch(name) and not _BEFORE.fullmatch(name):
        # The value that is called the event may be the one that means "censored".
        return bool((z > 2 and area < 0.42) or (z < -3 and area > 0.65))
    # Times start near zero, without piling up there as amounts that can be absent do.
    middle = values[tally.quantile(0.5)]
    if len(values) < 20 or values[0] > middle / 10 or (values[0] == 0 and tally.rows[0] > tally.filled / 20):
        return False
    early = tally.quantile(min(0.15, events / tally.filled / 2)) + 1
    hits, rows = tally.events[:early].sum(), tally.rows[:early].sum()
    odds, later = (hits + 0.5) / (rows - hits + 0.5), (events - hits + 0.5) / (others - rows + hits + 0.5)
    if z > 2.5 and area < 0.42 and odds >= max(2, 6 * later):
        return True
    # The end of a study cuts off the days of those without the event, where a measurement has a long tail.
    half, most, nearly_all = (_followed(tally, share) for share in (0.5, 0.9, 0.99))
    in_days = tally.whole and values[-1] >= 365 and not names_an_amount(tally.name)
    return bool(in_days and z > 3 and area < 0.35 and nearly_all - most <= 0.65 * (most - half))


def _followed(tally: Tally, share: float) -> float:
    """A quantile of the times of the patients without the event."""
    others = np.cumsum(tally.rows - tally.events)
    return float(tally.values[np.searchsorted(others, share * others[-1])])


def horizon(tally: Tally) -> float:
    """A round time, in the column's unit, that about half of the patients without the event were followed for."""
    reached = _followed(tally, 0.5) or float(tally.values[-1])
    days, months = [28, 30, 90, 180, *(365 * n for n in _YEARS)], [12 * n for n in _YEARS]
    usual = days if reached >= 180 or reached in days else [*_YEARS, *months] if reached >= 1 else []
    return max((time for time in usual if time <= reached), default=float(f"{reached:.1g}"))
