"""Many missing outcomes that another column explains. The rows that remain are then not like the rest."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from oddsmith.cohorts.answers import EMPTY, EVENT, NON_EVENT, UNKNOWN, empty_where
from oddsmith.cohorts.guards.tally import Tally, auc, tallies_of
from oddsmith.cohorts.outcome import Definition, Outcome
from oddsmith.findings import Choice, Finding
from oddsmith.inputs.dataset import Dataset
from oddsmith.inputs.numbers import Marks, Numbers

LARGE_SHARE = 0.15
FEWEST_ROWS = 20


def missing_outcomes(table: Dataset, outcome: Outcome, wanted: Definition) -> Iterator[Finding]:
    if np.count_nonzero(~outcome.known) < max(FEWEST_ROWS, LARGE_SHARE * table.rows):
        return
    columns = [column for column in table.columns.values() if column.name != outcome.name]
    # A row that lacks most of what patients have is a repeated form or a spacer, and no lost patient.
    filled = [column.cells.is_not_null().to_numpy() for column in columns]
    usual = [own for own in filled if own[outcome.known].mean() > 0.9]
    missing = ~outcome.known & table.columns[outcome.name].cells.is_null().to_numpy()
    if len(usual) > 2:
        missing &= np.mean(usual, axis=0) >= 0.5
    counted = missing | outcome.known
    if missing.sum() < max(FEWEST_ROWS, LARGE_SHARE * counted.sum()):
        return
    tallies = tallies_of([column.filter(pl.Series(counted)) for column in columns], missing[counted])
    levels = {name: _levels_without(tally) for name, tally in tallies.items()}
    found = [name for name in tallies if levels[name]] + [name for name in tallies if _ranks(tallies[name])]
    if not found:
        return
    name, told = found[0], f"{missing.sum() / counted.sum():.0%} of the rows have no {outcome.name!r}"
    if wanted.answers.get(EMPTY) == UNKNOWN:
        message = f"{told}, and {name!r} says which. They were left out as asked, so risks may hold only for the rest."
        yield Finding("missing_outcomes_kept", "warning", name, message)
        return
    level = levels[name]
    # The column then tells the outcome, so it cannot predict it.
    key, also = (empty_where(name, level), {"exclude": [name]}) if level else (EMPTY, {})
    choices = [
        Choice("Unknown, so leave those rows out", {"outcome_as": {EMPTY: UNKNOWN}}),
        Choice("A non-event", {"outcome_as": {key: NON_EVENT}, **also}),
        Choice("An event", {"outcome_as": {key: EVENT}, **also}),
    ]
    if level and wanted.at_least is not None and Numbers(pl.Series([level]), Marks()).not_detected[0]:
        choices.insert(0, choices.pop(1))
    why = f"mostly where {name!r} is {level!r}" if level else f"and {name!r} says which"
    message = (
        f"{told}, {why}. Leaving them out may make every risk wrong. What does an empty outcome mean there?"
    )
    yield Finding("missing_outcomes", "stop", name, message, choices)


def _levels_without(tally: Tally) -> str | None:
    """The largest of the levels that almost always lack the outcome, if they hold half of the missing ones."""
    lacking = (tally.events >= 0.9 * tally.rows) & (tally.rows >= FEWEST_ROWS / 2)
    if 2 * tally.events[lacking].sum() < tally.events.sum() + tally.gap_events or not lacking.any():
        return None
    return tally.shown(int(np.argmax(tally.events * lacking)))


def _ranks(tally: Tally) -> bool:
    missing = tally.events.sum()
    if tally.gap_events >= max(0.9 * tally.gap_rows, missing, 1):
        return True
    return (
        tally.levels is None
        and 0 < missing < tally.filled
        and abs(auc(tally.rows, tally.events) - 0.5) > 0.35
    )
