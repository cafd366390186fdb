"""Both papers were run in R, whose habits differ from oddsmith's defaults in ways that change their results."""

from dataclasses import replace

from oddsmith.encoding.columns import Categorical
from oddsmith.encoding.frame import Frame

CUTOFF = 0.5
AS_PUBLISHED = {"threshold": str(CUTOFF), "recalibrate": False}


def alphabetical_references(frame: Frame) -> Frame:
    """The first level in the alphabet is the reference; of bins, the lowest."""

    def first(column: Categorical) -> int:
        named = column.levels[:-1] if column.pooled and len(column.levels) > 1 else column.levels
        return 0 if column.bins else named.index(min(named, key=str.casefold))

    return frame.having(
        [
            replace(c, reference=first(c)) if isinstance(c, Categorical) and c.levels else c
            for c in frame.plain
        ]
    )
