"""How much of a very long table is drawn, so that a report stays quick to write and to open."""

import math
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

MOST_ROWS = 150
Item = TypeVar("Item")


def foremost(items: Sequence[Item], key: Callable[[Item], Any], most: int = MOST_ROWS) -> list[Item]:
    """Those that sort first, in their own order."""
    kept = sorted(range(len(items)), key=lambda at: key(items[at]))[:most]
    return [items[at] for at in sorted(kept)]


def prominence(p: float, ratio: float) -> tuple[float, float]:
    """Sorts the smallest p-values first and, without them, the odds ratios furthest from 1."""
    return p if p >= 0 else 2, -abs(math.log(ratio)) if ratio > 0 else 0


def note(shown: int, total: int, which: str) -> str:
    return (
        f"These are the {shown:,} of {total:,} {which}; results.json has them all." if shown < total else ""
    )
