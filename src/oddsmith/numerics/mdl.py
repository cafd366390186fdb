"""Fayyad and Irani's (1993) supervised discretisation, with the stopping rule of Weka's `Discretize`."""

import math

import numpy as np


def mdl_cuts(values: np.ndarray, events: np.ndarray, totals: np.ndarray) -> list[float]:
    """Cut points for distinct rising `values`, given the weight of events and of all rows at each."""
    present = np.flatnonzero(totals > 0)
    if len(present) < len(values):
        values, events, totals = values.take(present), events.take(present), totals.take(present)
    # The best cut never falls between two values that hold the same single class.
    purity = (events >= totals).view(np.int8) - (events <= 0).view(np.int8)
    inner = np.flatnonzero((purity[1:] != purity[:-1]) | (purity[1:] == 0)) + 1
    edges = np.concatenate([[0], inner, [len(values)]])
    rows, ones = (np.concatenate([[0.0], np.cumsum(counts)]).take(edges) for counts in (totals, events))

    cuts, pending = [], [(0, len(edges) - 1)]
    while pending:
        first, last = pending.pop()
        if last - first < 2:
            continue
        span = slice(first, last + 1)
        split = _accepted_split(rows[span] - rows[first], ones[span] - ones[first])
        if split is not None:
            edge = edges[first + split]
            cuts.append(float(values[edge - 1] + values[edge]) / 2)
            pending += [(first, first + split), (first + split, last)]
    return sorted(cuts)


def _accepted_split(rows: np.ndarray, events: np.ndarray) -> int | None:
    """`rows` and `events` are running totals from 0."""
    total, total_events = rows[-1], events[-1]
    left = _bits(events[1:-1], rows[1:-1])
    right = _bits(total_events - events[1:-1], total - rows[1:-1])
    cost = left + right
    best = int(np.argmax(cost <= cost.min() + 1e-10))
    whole = float(_bits(events[-1:], rows[-1:])[0])
    saving = math.log2(7) - 2 * whole / total
    for bits, size in ((left[best], rows[best + 1]), (right[best], total - rows[best + 1])):
        saving += 2 * bits / size  # a side with one class has no entropy, so counting two changes nothing
    gain = whole - cost[best]
    return best + 1 if total >= 2 and gain > max(math.log2(total - 1) + saving, 1e-10) else None


def _bits(events: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Rows times the entropy of their outcome."""
    share = np.clip(events / rows, 1e-300, 1 - 1e-16)
    return -events * np.log2(share) - (rows - events) * np.log2(1 - share)
