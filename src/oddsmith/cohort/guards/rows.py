"""Whether there are enough independent rows for the model."""

from collections.abc import Collection, Iterator, Mapping, Sequence

import numpy as np
import polars as pl

from oddsmith.cohort.guards.tally import Tally
from oddsmith.cohort.guards.unusable import IDENTIFIER, ROW_NUMBER
from oddsmith.findings import Choice, Finding
from oddsmith.inputs.dataset import Dataset
from oddsmith.tables.limits import MOST_PARAMETERS
from oddsmith.tables.names import counted

EVENTS_PER_PARAMETER = 10


def independence(
    table: Dataset,
    tallies: Mapping[str, Tally],
    faults: Mapping[str, str | None],
    in_use: Collection[str | None],
) -> Iterator[Finding]:
    """Tell of identifiers that repeat, and of rows that are the same but for those that do not."""
    numbering = []
    for name in (name for name, fault in faults.items() if fault in (IDENTIFIER, ROW_NUMBER)):
        filled = table.columns[name].cells.drop_nulls()
        if (distinct := filled.n_unique()) == len(filled):
            numbering.append(name)
        elif name not in in_use:
            message = (
                f"The identifier {name!r} repeats: {len(filled):,} rows hold {distinct:,} different values, so "
                "the rows are not independent."
            )
            yield Finding(
                "repeated_identifier",
                "warning",
                name,
                message,
                [Choice("Keep each one's rows together", {"group": name})],
            )
    if cells := [column.cells for name, column in table.columns.items() if name not in numbering]:
        yield from _duplicates(
            cells, [t for t in tallies.values() if t.name not in numbering], bool(numbering)
        )


def _duplicates(cells: Sequence[pl.Series], tallies: Sequence[Tally], identified: bool) -> Iterator[Finding]:
    plain = pl.DataFrame([column.alias(str(position)).to_physical() for position, column in enumerate(cells)])
    hashes = np.sort(plain.hash_rows().to_numpy())
    repeats = int(np.count_nonzero(hashes[1:] == hashes[:-1]))
    if not repeats:
        return
    # The pairs of rows that would match if the columns were independent.
    matching = [(np.square(t.rows / len(hashes)).sum() + (t.gap_rows / len(hashes)) ** 2) for t in tallies]
    by_chance = len(hashes) ** 2 / 2 * float(np.prod(matching))
    told = f"Duplicate rows: {counted(repeats, 'row')} {'repeats' if repeats == 1 else 'repeat'} another"
    if repeats > 20 * by_chance:
        message = (
            f"{told}{' but for an identifier' if identified else ''}. All were kept. If they are the same patient "
            "entered twice, remove them, or the model will seem better than it is."
        )
        yield Finding("duplicate_rows", "warning", None, message)
    elif not identified:
        yield Finding(
            "duplicate_rows",
            "note",
            None,
            f"{told}, as may happen by chance with so few values. All were kept.",
        )


def enough_events(sizes: Mapping[str, int], y: np.ndarray) -> Iterator[Finding]:
    """`sizes` holds the parameters of each term."""
    parameters, events = sum(sizes.values()), int(np.count_nonzero(y))
    fewer, side = min((events, "event"), (len(y) - events, "non-event"))
    if parameters > MOST_PARAMETERS:
        largest = sorted(sizes, key=lambda name: -sizes[name])[:3]
        message = f"The predictors need {parameters:,} parameters, and the limit is {MOST_PARAMETERS:,}."
        yield Finding(
            "too_many_parameters",
            "stop",
            None,
            message,
            [Choice("Leave out those that need most", {"exclude": largest})],
        )
    elif fewer < EVENTS_PER_PARAMETER * parameters:
        message = (
            f"Few events for the model's size: {counted(fewer, side)} for {counted(parameters, 'parameter')}, or "
            f"{fewer / parameters:.1f} each. Under {EVENTS_PER_PARAMETER}, a model tends to overfit; use fewer "
            "predictors, or a ridge model."
        )
        yield Finding("few_events", "warning", None, message)
