"""Columns that all but give away the outcome, by their values or by where they are empty.

Strong honest predictors reach an AUC of about 0.9 alone, and small levels are often separated by
chance or by nature, so each rule asks for both a large share of the patients and many of them.
"""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import product

import numpy as np
import polars as pl

from oddsmith.cohorts.guards.follow_up import horizon, is_follow_up
from oddsmith.cohorts.guards.tally import Tally, auc, tally_of
from oddsmith.findings import Choice, Finding
from oddsmith.inputs.dataset import THREADED_ROWS, Dataset
from oddsmith.threads import parallel_map

LEAK_AUC, RANKING_AUC, STRONG_AUC = 0.98, 0.95, 0.9
HINDSIGHT_AUC = 0.8
FEW_VALUES = 10
BINS = 40
MOST_ROWS_FOR_PAIRS, MOST_COLUMNS_FOR_PAIRS = 5000, 300

_HINDSIGHT = re.compile(r"(.* )?(censor(ed|ing)?|cause of death|(date|day|age) (of|at) (death|event))( .*)?")
_HINDSIGHT_LEVEL = re.compile(r"follow.?up|\b(died|dead|deceased|expired)\b", re.IGNORECASE)


def leaks(
    table: Dataset, tallies: Sequence[Tally], y: np.ndarray, allowed: Collection[str]
) -> Iterator[Finding]:
    if min(y.sum(), len(y) - y.sum()) < 5:
        return
    each = parallel_map if len(y) >= THREADED_ROWS else map
    aucs = dict(zip((t.name for t in tallies), each(_auc_of_values, tallies), strict=True))
    # Where many columns are strong, as in a panel of diagnostic tests, strength alone is no sign.
    panel = sum(STRONG_AUC <= own < LEAK_AUC for own in aucs.values()) > 3
    found = each(lambda tally: _leak(tally, aucs[tally.name], panel), tallies)
    times = {tally.name: tally for tally in tallies if is_follow_up(tally)}
    signs = {name: how for name, how in zip(aucs, found, strict=True) if how}
    signs |= dict.fromkeys(times, "looks like a follow-up time, which the event cuts short")
    signs = _other_endings(table, tallies, times) | signs
    weak = [t for t in tallies if t.levels is None and t.name not in signs and aucs[t.name] < STRONG_AUC]
    signs |= _leaking_pair(table, weak[:MOST_COLUMNS_FOR_PAIRS], y)
    for name in (name for name in aucs if name in signs):
        if name in allowed:
            message = (
                f"{name!r} {signs[name]}. It was kept as asked; be sure that it is known before the outcome."
            )
            yield Finding("leak_kept", "warning", name, message)
            continue
        choices = [Choice("No, leave it out", {"exclude": [name]}), Choice("Yes, keep it", {"allow": [name]})]
        if name in times:
            by = horizon(times[name])
            options = {"follow_up": name, "horizon": by}
            choices.insert(1, Choice(f"No, it is the follow-up time: predict the risk by {by:g}", options))
        message = f"Possible leak: {name!r} {signs[name]}. Is it known when the prediction is made?"
        yield Finding("leak", "stop", name, message, choices)


def _leak(tally: Tally, area: float, panel: bool) -> str | None:
    """How the column gives the outcome away, as a phrase to follow its name; None if it does not."""
    events = int(tally.events.sum()) + tally.gap_events
    total = tally.filled + tally.gap_rows
    if tally.gap_rows and _gaps_leak(tally, events):
        return (
            f"is empty for {tally.gap_events / events:.0%} of patients with the event and "
            f"{(tally.gap_rows - tally.gap_events) / (total - events):.0%} of those without"
        )
    if not 0 < tally.events.sum() < tally.filled:
        return None
    grouped = tally.levels is not None or len(tally.values) <= FEW_VALUES
    fewer = min(tally.events.sum(), tally.filled - tally.events.sum())
    bar = LEAK_AUC if panel or fewer < 20 else STRONG_AUC if grouped else RANKING_AUC
    if area >= bar and fewer >= 5 and tally.filled >= 20:
        return f"alone {'separates' if area >= LEAK_AUC else 'all but ranks'} the outcome (AUC {area:.2f})"
    if area >= HINDSIGHT_AUC and fewer >= 20 and _is_hindsight(tally):
        return f"seems to be known only after follow-up, and alone gives an AUC of {area:.2f}"
    if grouped and not panel and (found := _settled(tally.rows, tally.events)) is not None:
        position = found[np.argmax(tally.rows[found])]
        rows, hits, value = tally.rows[position], tally.events[position], tally.shown(position)
        return f"settles the outcome: of {rows:,} patients with {value!r}, {hits:,} had the event"
    usual = int(np.argmax(tally.rows))
    rows = np.array([tally.filled - tally.rows[usual], tally.rows[usual]])
    hits = np.array([tally.events.sum() - tally.events[usual], tally.events[usual]])
    if rows[0] < rows[1] and not panel and _settled(rows, hits) is not None:
        return (
            f"settles the outcome: of {rows[0]:,} patients without its usual value, {hits[0]:,} had the event"
        )
    return None


def _gaps_leak(tally: Tally, events: int) -> bool:
    rows, hits = (
        np.array([tally.gap_rows, tally.filled]),
        np.array([tally.gap_events, events - tally.gap_events]),
    )
    bar = LEAK_AUC if min(events, rows.sum() - events) < 20 else HINDSIGHT_AUC + 0.05
    if rows.sum() >= 20 and _best_auc(rows, hits) >= bar:
        return True
    # A question that mostly cases answer.
    odds = (hits + 0.5) / (rows - hits + 0.5)
    if hits[1] >= max(15, events / 4) and odds[1] >= max(3, 15 * odds[0]) and rows[0] > rows[1]:
        return True
    return _settled(rows, hits) is not None or _filled_for_events(tally)


def _other_endings(table: Dataset, tallies: Sequence[Tally], times: Mapping[str, Tally]) -> dict[str, str]:
    """A second event, such as a relapse, shows itself by cutting a follow-up time as short as the outcome does."""
    found = {}
    for time, flag in product(times.values(), (tally for tally in tallies if len(tally.values) == 2)):
        had = (table.columns[flag.name].cells.to_physical() == flag.values[1]).fill_null(False).to_numpy()
        own = tally_of(time.name, table.columns[time.name].cells, had)
        common = max(20, time.events.sum() / 2) <= own.events.sum() <= own.filled - 20
        bar = max(HINDSIGHT_AUC - 0.5, abs(auc(time.rows, time.events) - 0.5) - 0.05)
        if common and abs(auc(own.rows, own.events) - 0.5) >= bar:
            found[flag.name] = f"looks like a later event, which ends {time.name!r}"
    return found


def _leaking_pair(table: Dataset, tallies: Sequence[Tally], y: np.ndarray) -> dict[str, str]:
    """Two numbers that separate the outcome only together, as the ages at entry and at the last contact can."""
    step = len(y) // MOST_ROWS_FOR_PAIRS + 1
    y = y[::step]
    if len(tallies) < 2 or min(y.sum(), len(y) - y.sum()) < 30:
        return {}
    cells = [table.columns[t.name].cells.gather_every(step).cast(pl.Float64) for t in tallies]
    x = np.array([own.fill_null(strategy="mean").fill_null(0).to_numpy() for own in cells])
    with np.errstate(all="ignore"):
        x = np.nan_to_num((x - x.mean(axis=1, keepdims=True)) / x.std(axis=1, keepdims=True))
        between, own = x @ x.T / len(y), x @ ((y - y.mean()) / y.std()) / len(y)
        slopes = (own[:, None] - between * own) / (1 + 1e-9 - between**2)
    explained = np.triu(slopes * own[:, None] + slopes.T * own, 1)
    first, second = divmod(int(np.argmax(explained)), len(tallies))
    joint = tally_of("", pl.Series(slopes[first, second] * x[first] + slopes[second, first] * x[second]), y)
    if (area := auc(joint.rows, joint.events)) < LEAK_AUC:
        return {}
    return {
        tallies[second].name: f"separates the outcome together with {tallies[first].name!r} (AUC {area:.2f})"
    }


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


def _auc_of_values(tally: Tally) -> float:
    if not 0 < tally.events.sum() < tally.filled:
        return 0.5
    grouped = len(tally.values) <= FEW_VALUES
    if tally.levels is not None:
        return _best_auc(tally.rows, tally.events)
    rising = auc(tally.rows, tally.events)
    # Bins find a column that gives the outcome away at both ends, as "abnormal" does.
    bins = np.arange(len(tally.rows)) if grouped else (np.cumsum(tally.rows) - 1) * BINS // tally.filled
    binned = _best_auc(np.bincount(bins, tally.rows), np.bincount(bins, tally.events))
    return max(rising, 1 - rising, binned if tally.filled >= 10 * (bins[-1] + 1) else 0)


def _best_auc(rows: np.ndarray, events: np.ndarray) -> float:
    """The AUC of ranking each patient by the event rate of the others in their group.

    Leaving the patient out keeps a column of many small levels from seeming to know the outcome.
    """
    rate = events.sum() / rows.sum()
    scores = np.concatenate([events - 1 + rate, events + rate]) / np.tile(rows.clip(1), 2)
    ranks = np.unique(scores, return_inverse=True)[1]
    patients = np.bincount(ranks, np.concatenate([events, rows - events]))
    return auc(patients, np.bincount(ranks, np.concatenate([events, np.zeros(len(rows))])))


def _settled(rows: np.ndarray, events: np.ndarray) -> np.ndarray | None:
    """The groups made only of many events; or only of non-events, if they hold much of that side's patients."""
    for own, most in ((events, 0.0), (rows - events, 0.9)):
        expected = rows * (1 - own.sum() / rows.sum())
        pure = np.flatnonzero((expected >= 5) & (rows - own <= (0.01 if most else 0.03) * expected))
        share, surprise = own[pure].sum() / own.sum(), expected[pure].sum()
        if (
            (share >= max(most, 0.1) and surprise >= 15)
            or (not most and surprise >= 30)
            or (share >= 1 / 3 and surprise >= 100)
        ):
            return pure
    return None
