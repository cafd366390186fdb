"""What one resample learns of a categorical column: its reference, its rare levels and its gaps."""

from dataclasses import dataclass, replace

import numpy as np

from oddsmith.encoding.columns import Categorical
from oddsmith.inputs.codes import GAP

FEWEST_GAPS = 10
"""With fewer training rows than this, a gap gets no effect of its own."""
MANY_LEVELS = 20
FEWEST_ROWS_OF_A_LEVEL = 20
POOL = "(rare levels)"
NO_GROUP = -1


@dataclass(frozen=True)
class Grouping:
    """Slots (levels, then the gap) sorted into groups that each get one effect."""

    group_of: np.ndarray
    """By slot. `NO_GROUP` slots have too few rows, and contribute the training average."""
    names: list[str | None]
    """By group; None is the gap."""
    table: np.ndarray
    """(groups, 2): the weight of non-events and of events."""
    reference: int


def group_levels(column: Categorical, totals: np.ndarray, events: np.ndarray) -> Grouping:
    """`totals` and `events` are the training weight in each slot."""
    count = len(column.levels)
    own = totals > 0
    own[count:] = totals[count:] >= FEWEST_GAPS - 1e-9
    rare = np.zeros(len(totals), bool)
    if column.pools:
        rare[:count] = totals[:count] < FEWEST_ROWS_OF_A_LEVEL - 1e-9
        rare[count - 1] |= bool(column.pooled) or column.levels[-1] == POOL
        rare &= np.count_nonzero(rare) > 1 and totals[rare].sum() > 0
    slots = np.flatnonzero(own & ~rare)
    names = [column.levels[slot] if slot < count else None for slot in slots]
    group_of = np.full(len(totals), NO_GROUP)
    group_of[slots] = np.arange(len(slots))
    table = np.array([totals[slots] - events[slots], events[slots]]).T
    if rare.any():
        group_of[rare] = len(names)
        names.append(POOL)
        table = np.vstack([table, [totals[rare].sum() - events[rare].sum(), events[rare].sum()]])
    if column.reference is not None and group_of[column.reference] != NO_GROUP:
        return Grouping(group_of, names, table, int(group_of[column.reference]))
    # Ties go by events, so that renaming a level or reordering rows picks the same one.
    ranks = [(name not in (None, POOL), a + b, b) for name, (a, b) in zip(names, table.tolist(), strict=True)]
    return Grouping(group_of, names, table, ranks.index(max(ranks)) if ranks else 0)


def learn_grouping(column: Categorical, y: np.ndarray, weights: np.ndarray) -> Grouping:
    slots = column.slots.astype(np.intp)
    slots += slots + y
    table = np.bincount(slots, weights, 2 * column.size).reshape(-1, 2)
    return group_levels(column, table.sum(axis=1), table[:, 1])


def patients_by_level(codes: np.ndarray, levels: int, patients: np.ndarray | None = None) -> np.ndarray:
    """How many patients have each level, where `patients` numbers each row's. Other codes are gaps."""
    known = (codes >= 0) & (codes < levels)
    if patients is None:
        return np.bincount(codes[known], minlength=levels)
    pairs = np.unique(patients[known] * levels + codes[known])
    return np.bincount(pairs % max(levels, 1), minlength=levels)


def pool_rare_levels(column: Categorical) -> Categorical:
    """Merge the levels that are rare in the whole table, and so in the training rows of any fold."""
    if len(column.levels) <= MANY_LEVELS:
        return column
    rare = column.tally(None)[: len(column.levels)] < FEWEST_ROWS_OF_A_LEVEL
    rare[-1] |= column.levels[-1] == POOL
    if np.count_nonzero(rare) < 2:
        return replace(column, pools=True)
    kept = [level for level, is_rare in zip(column.levels, rare, strict=True) if not is_rare]
    pool = POOL
    while pool in kept:
        pool += "*"
    recode = np.append(np.where(rare, len(kept), np.cumsum(~rare) - 1), GAP).astype(np.int32)
    lost = column.reference is None or rare[column.reference]
    return replace(
        column,
        codes=recode.take(column.codes),
        levels=(*kept, pool),
        reference=None if lost else int(recode[column.reference]),
        pools=True,
        pooled=tuple(
            level for level, is_rare in zip(column.levels, rare, strict=True) if is_rare and level != POOL
        ),
    )
