"""Reading a study's table, giving each column its role, and running the guards. `fit` and `check` start here."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from oddsmith.cohort import roles
from oddsmith.cohort.guards.codes import category_codes, missing_codes
from oddsmith.cohort.guards.copies import find_copies
from oddsmith.cohort.guards.leaks import leaks
from oddsmith.cohort.guards.rows import independence
from oddsmith.cohort.guards.spelling import misspelt_levels
from oddsmith.cohort.guards.tally import Tally, tallies_of
from oddsmith.cohort.options import TableOptions, as_named
from oddsmith.cohort.outcome import Outcome, as_outcome, read_outcome
from oddsmith.cohort.roles import Excluded, Role
from oddsmith.findings import Choice, Finding, Unsettled
from oddsmith.inputs.dataset import Dataset
from oddsmith.inputs.hints import hints_of
from oddsmith.inputs.read import learn_table
from oddsmith.tables.formats import open_source


@dataclass(frozen=True)
class Review:
    table: Dataset
    """Every column, for the rows that have an outcome."""
    options: TableOptions
    """With each column named as the table names it."""
    rows_read: int
    outcome: Outcome | None
    roles: dict[str, Role]
    predictors: list[str]
    excluded: list[Excluded]
    tallies: dict[str, Tally]
    findings: list[Finding]
    """They quote no cell of a column that was left out."""


def review(data: Any, given: TableOptions) -> Review:
    """Raises for a file or option that cannot be used at all. Faults in the data go in `findings`."""
    whole, options = _read(data, given)
    table, outcome, on_outcome = _with_outcome(whole, options)
    y = outcome.y if outcome else np.zeros(table.rows, bool)
    candidates = [column for column in table.columns.values() if column.name != options.outcome]
    tallies = tallies_of(candidates, y)
    faults = {column.name: roles.fault(column, tallies.get(column.name)) for column in candidates}

    reasons = roles.left_out(faults, options)
    chosen = [name for name in dict.fromkeys([*options.predictors, *faults]) if name not in reasons]
    usable = [roles.as_predictor(table.columns[name], tallies.get(name), options) for name in chosen]
    tallies |= tallies_of([column for column in usable if column is not table.columns[column.name]], y)
    table = table.having(*usable)
    for name, original in find_copies(table, [tallies[name] for name in chosen if name in tallies]).items():
        if not roles.insisted(name, options):
            reasons[name] = f"a copy of {original!r}"
    predictors = [name for name in chosen if name not in reasons]

    named = roles.named_roles(options)
    assigned: dict[str, Role] = dict.fromkeys(table.columns, "left out")
    assigned |= {name: role for name, role in named.items() if role != "predictor"} | dict.fromkeys(
        predictors, "predictor"
    )
    excluded = [Excluded(name, reasons[name]) for name in faults if name in reasons]
    found = Review(table, options, whole.rows, outcome, assigned, predictors, excluded, tallies, [])
    findings = [
        *_reading_notes(found),
        *roles.left_out_notes({e.column: e.reason for e in excluded}, options),
    ]
    return replace(found, findings=[*findings, *on_outcome, *_guards(found, faults)])


def _read(data: Any, given: TableOptions) -> tuple[Dataset, TableOptions]:
    source = open_source(data, given, [given.outcome] if given.outcome else [])
    options = as_named(given, source.names, source.name)
    roles.check_roles(options, source)
    hints = hints_of(source, options)
    for name, role in roles.named_roles(options).items():
        if role == "outcome":
            hints[name] = as_outcome(hints[name], options.event_at_least)
        elif role != "predictor":
            hints[name] = replace(hints[name], lossless=True)
    return learn_table(source, hints, options), options


def _with_outcome(table: Dataset, options: TableOptions) -> tuple[Dataset, Outcome | None, list[Finding]]:
    if options.outcome is None:
        return table, None, []
    column = table.columns[options.outcome]
    try:
        outcome = read_outcome(column, table.name, options.event, options.event_at_least)
    except Unsettled as error:
        return table.having(replace(column, findings=())), None, list(error.findings)
    return table.filter(outcome.known), outcome, list(outcome.findings)


def _reading_notes(found: Review) -> Iterator[Finding]:
    """The reader's notes on the columns in use. Those on others may quote identifiers."""
    yield from found.table.notes
    for name, column in found.table.columns.items():
        if found.roles[name] in ("outcome", "predictor") or (
            found.roles[name] != "left out" and column.kind == "date"
        ):
            yield from column.findings


def _guards(found: Review, faults: Mapping[str, str | None]) -> Iterator[Finding]:
    columns, outcome, options = found.table.columns, found.outcome, found.options
    tallies = [found.tallies[name] for name in found.predictors if name in found.tallies]
    if not found.predictors:
        left = "; ".join(f"{entry.column!r}: {entry.reason}" for entry in found.excluded[:10])
        message = (
            f"No column is left to predict from ({left or 'there is only the outcome'}). Add one to the file."
        )
        kept = [name for name, fault in faults.items() if fault not in (None, "empty", "constant", "dates")]
        yield Finding(
            "no_predictors", "stop", None, message, [Choice(f"Keep {n!r}", {"allow": [n]}) for n in kept[:3]]
        )
    measured = {}
    if outcome:
        yield from leaks(tallies, [*options.predictors, *options.allow])
        if options.event_at_least is not None:
            measured = tallies_of([columns[outcome.name]], outcome.y)
    for tally in [*tallies, *measured.values()]:
        if tally.levels is None:
            yield from missing_codes(tally, columns[tally.name].hints.not_na)
        elif not faults[tally.name] and not columns[tally.name].in_doubt:
            yield from misspelt_levels(tally)
    yield from category_codes([tally for tally in tallies if columns[tally.name].hints.kind is None])
    yield from independence(found.table, found.tallies, faults, [options.group, *found.predictors])
