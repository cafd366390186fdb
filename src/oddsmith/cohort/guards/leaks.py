"""Columns that all but give away the outcome, by their values or by where they are empty.

Strong honest predictors reach an AUC of about 0.9 alone, and small levels are often separated by
chance or by nature, so each rule asks for both a large share of the patients and many of them.
"""

import re
from collections.abc import Collection, Iterator, Sequence

import numpy as np

from oddsmith.cohort.guards.tally import Tally
from oddsmith.findings import Choice, Finding
from oddsmith.threads import parallel_map

LEAK_AUC = 0.98
TAIL_AUC = 0.96
HINDSIGHT_AUC = 0.8
FEW_VALUES = 10
BINS = 40

_HINDSIGHT = re.compile(
    r"(.* )?(follow ?up|fu|futime|survtime|survival (time|days|months|years)|time to|days to|censor(ed|ing)?|"
    r"cause of death|(date|day|days|time|age) (of|at|until|till) (death|event)|"
    r"(death|os|pfs|dfs) (time|day|days|months))( .*)?|([a-z]{1,5} )?time|days|tte"
)
_HINDSIGHT_LEVEL = re.compile(r"follow.?up|\b(died|dead|deceased|expired)\b", re.IGNORECASE)


def leaks(tallies: Sequence[Tally], allowed: Collection[str]) -> Iterator[Finding]:
    for name, how in zip((tally.name for tally in tallies), parallel_map(_leak, tallies), strict=True):
        if how and name in allowed:
            message = f"{name!r} {how}. It was kept as asked; be sure that it is known before the outcome."
            yield Finding("leak_kept", "warning", name, message)
        elif how:
            message = f"Possible leak: {name!r} {how}. Is it known when the prediction is made?"
            choices = (
                Choice("No, leave it out", {"exclude": [name]}),
                Choice("Yes, keep it", {"allow": [name]}),
            )
            yield Finding("leak", "stop", name, message, choices)


def _leak(tally: Tally) -> str | None:
    """How the column gives the outcome away, as a phrase to follow its name; None if it does not."""
    events = int(tally.events.sum()) + tally.gap_events
    total = tally.filled + tally.gap_rows
    if min(events, total - events) < 5:
        return None
    if tally.gap_rows:
        rows = np.array([tally.gap_rows, tally.filled])
        hits = np.array([tally.gap_events, events - tally.gap_events])
        if (
            _sure(_best_auc(rows, hits), rows, hits)
            or _settled(rows, hits) is not None
            or _filled_for_events(tally)
        ):
            return (
                f"is empty for {tally.gap_events / events:.0%} of patients with the event and "
                f"{(tally.gap_rows - tally.gap_events) / (total - events):.0%} of those without"
            )
    if not 0 < tally.events.sum() < tally.filled:
        return None
    grouped = tally.levels is not None or len(tally.values) <= FEW_VALUES
    auc = _auc_of_values(tally, grouped)
    if _sure(auc, tally.rows, tally.events):
        return f"alone separates the outcome (AUC {auc:.2f})"
    if auc >= HINDSIGHT_AUC and min(events, total - events) >= 20 and _is_hindsight(tally):
        return f"seems to be known only after follow-up, and alone gives an AUC of {auc:.2f}"
    if grouped and (found := _settled(tally.rows, tally.events)) is not None:
        position = found[np.argmax(tally.rows[found])]
        rows, hits, value = tally.rows[position], tally.events[position], tally.shown(position)
        return f"settles the outcome: of {rows:,} patients with {value!r}, {hits:,} had the event"
    if not grouped and auc >= TAIL_AUC and _has_pure_tail(tally):
        return f"settles the outcome over much of its range (AUC {auc:.2f})"
    return None


def _filled_for_events(tally: Tally) -> bool:
    """Whether only patients with the event have a value, as with a cause of death that is often unrecorded."""
    hits = int(tally.events.sum())
    expected = tally.filled * (1 - (hits + tally.gap_events) / (tally.filled + tally.gap_rows))
    if tally.filled - hits > 0.01 * expected:
        return False
    if _HINDSIGHT.fullmatch(" ".join(tally.words)):
        return expected >= 5
    return len(tally.values) > 1 and expected >= 15 and 3 * hits >= tally.gap_events


def _is_hindsight(tally: Tally) -> bool:
    named = _HINDSIGHT.fullmatch(" ".join(tally.words)) or any(
        map(_HINDSIGHT_LEVEL.search, tally.levels or ())
    )
    return bool(named) and len(tally.values) > 2


def _has_pure_tail(tally: Tally) -> bool:
    """Whether half of one side's patients lie beyond all of the other's, who are many."""
    for own in (tally.events, tally.rows - tally.events):
        other = np.flatnonzero(tally.rows - own)
        beyond = max(own[: other[0]].sum(), own[other[-1] + 1 :].sum())
        if 2 * beyond >= own.sum() and beyond * (1 - own.sum() / tally.filled) >= 500:
            return True
    return False


def _auc_of_values(tally: Tally, grouped: bool) -> float:
    if tally.levels is not None:
        return _best_auc(tally.rows, tally.events)
    rising = _auc(tally.rows, tally.events)
    # Bins find a column that gives the outcome away at both ends, as "abnormal" does.
    bins = np.arange(len(tally.rows)) if grouped else (np.cumsum(tally.rows) - 1) * BINS // tally.filled
    binned = _best_auc(np.bincount(bins, tally.rows), np.bincount(bins, tally.events))
    return max(rising, 1 - rising, binned if tally.filled >= 10 * (bins[-1] + 1) else 0)


def _auc(rows: np.ndarray, events: np.ndarray) -> float:
    """The AUC of ranking groups of patients in the order given."""
    others = (rows - events).astype(float)
    return float(events @ (np.cumsum(others) - others / 2) / (events.sum() * others.sum()))


def _best_auc(rows: np.ndarray, events: np.ndarray) -> float:
    """The AUC of ranking each patient by the event rate of the others in their group.

    Leaving the patient out keeps a column of many small levels from seeming to know the outcome.
    """
    rate = events.sum() / rows.sum()
    scores = np.concatenate([events - 1 + rate, events + rate]) / np.tile(rows.clip(1), 2)
    ranks = np.unique(scores, return_inverse=True)[1]
    patients = np.bincount(ranks, np.concatenate([events, rows - events]))
    return _auc(patients, np.bincount(ranks, np.concatenate([events, np.zeros(len(rows))])))


def _sure(auc: float, rows: np.ndarray, events: np.ndarray) -> bool:
    return auc >= LEAK_AUC and min(events.sum(), rows.sum() - events.sum()) >= 5 and rows.sum() >= 20


def _settled(rows: np.ndarray, events: np.ndarray) -> np.ndarray | None:
    """The groups in which everyone, or no one, has the event, if they hold much of that side's patients."""
    for own, most in ((events, 0.6), (rows - events, 0.9)):
        expected = rows * (1 - own.sum() / rows.sum())
        pure = np.flatnonzero((expected >= 5) & (rows - own <= 0.01 * expected))
        share, surprise = own[pure].sum() / own.sum(), expected[pure].sum()
        if (share >= most and surprise >= 15) or (share >= 1 / 3 and surprise >= 100):
            return pure
    return None
