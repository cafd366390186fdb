"""Whether there are enough independent rows for the model."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from oddsmith.encoding.levels import FEWEST_GAPS, FEWEST_ROWS_OF_A_LEVEL, MANY_LEVELS
from oddsmith.study.guards.tally import Tally
from oddsmith.tables.limits import MOST_PARAMETERS
from oddsmith.tables.names import counted, listed, spelled
from oddsmith.tables.table import Finding

EVENTS_PER_PARAMETER = 10


def duplicate_rows(frame: pl.DataFrame, tallies: Sequence[Tally], *, identified: bool) -> Iterator[Finding]:
    """Tell of identical rows. `frame` lacks any column that numbers the rows; `identified` says so."""
    if not frame.width:
        return
    plain = pl.DataFrame([column.alias(str(position)).to_physical() for position, column in enumerate(frame)])
    hashes = np.sort(plain.hash_rows().to_numpy())
    repeats = int(np.count_nonzero(hashes[1:] == hashes[:-1]))
    if not repeats:
        return
    # The pairs of rows that would match if the columns were independent.
    matching = [(np.square(t.rows / len(hashes)).sum() + (t.gap_rows / len(hashes)) ** 2) for t in tallies]
    by_chance = len(hashes) ** 2 / 2 * float(np.prod(matching))
    told = f"Duplicate rows: {counted(repeats, 'row')} repeat{'s' * (repeats == 1)} another"
    if repeats > 20 * by_chance:
        yield Finding(
            "warning",
            None,
            f"{told}{' but for an identifier' * identified}. All were kept. If they are the same patient "
            "entered twice, remove them, or the model will seem better than it is.",
        )
    elif not identified:
        yield Finding("note", None, f"{told}, as may happen by chance with so few values. All were kept.")


def repeated_identifier(name: str, cells: pl.Series) -> Iterator[Finding]:
    filled = cells.drop_nulls()
    if (distinct := filled.n_unique()) < len(filled):
        yield Finding(
            "warning",
            name,
            f"The identifier {name!r} repeats: {len(filled):,} rows hold {distinct:,} different values, so "
            f"the rows are not independent. {spelled('--group', name)} keeps each one's rows together "
            "in validation.",
        )


def enough_events(tallies: Sequence[Tally], y: np.ndarray | None) -> Iterator[Finding]:
    sizes = {tally.name: _parameters(tally) for tally in tallies}
    parameters = sum(sizes.values())
    if parameters > MOST_PARAMETERS:
        largest = listed(sorted(sizes, key=lambda name: -sizes[name])[:3])
        yield Finding(
            "stop",
            None,
            f"The predictors need {parameters:,} parameters, and the limit is {MOST_PARAMETERS:,}. Leave "
            f"some out with --exclude; {largest} need the most.",
        )
    elif y is not None:
        events = int(np.count_nonzero(y))
        fewer, side = min((events, "event"), (len(y) - events, "non-event"))
        if fewer < EVENTS_PER_PARAMETER * parameters:
            yield Finding(
                "warning",
                None,
                f"Few events for the model's size: {counted(fewer, side)} for "
                f"{counted(parameters, 'parameter')}, or {fewer / parameters:.1f} each. Under "
                f"{EVENTS_PER_PARAMETER}, a model tends to overfit; use fewer predictors, or --model ridge.",
            )


def _parameters(tally: Tally) -> int:
    gap = tally.gap_rows >= FEWEST_GAPS
    if tally.levels is None:
        return 1 + gap
    rare = int((tally.rows < FEWEST_ROWS_OF_A_LEVEL).sum()) if len(tally.rows) > MANY_LEVELS else 0
    return len(tally.rows) - max(rare - 1, 0) - 1 + gap
