"""The cohort that a saved model is tested on: the rows that have both an outcome and a risk."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from oddsmith.cohort.answers import NON_EVENT
from oddsmith.cohort.cohort import Cohort, Data
from oddsmith.cohort.grouping import row_groups
from oddsmith.cohort.guards.missing_outcomes import missing_outcomes
from oddsmith.cohort.guards.tally import tallies_of
from oddsmith.cohort.options import NewPatientOptions, as_named
from oddsmith.cohort.outcome import Definition, about_outcome, read_outcome
from oddsmith.cohort.rare_text import without_rare_text
from oddsmith.cohort.roles import faults
from oddsmith.encoding.columns import Categorical, Numeric
from oddsmith.encoding.frame import Frame
from oddsmith.errors import InputError
from oddsmith.findings import raise_stops
from oddsmith.inputs.read import learn_table
from oddsmith.model.schema import ModelFile
from oddsmith.model.scoring import Scores, load_patients, score


@dataclass(frozen=True)
class NewPatients:
    cohort: Cohort
    log_odds: np.ndarray
    subgroups: tuple[str, ...]
    unscored: dict[str, int]
    """Rows with an outcome that got no risk, by reason."""


def new_patients(model: ModelFile, data: Any, given: NewPatientOptions) -> NewPatients:
    patients = load_patients(model, data, given)
    source, scores = patients.source, score(model, patients)
    options = as_named(given, source.names, source.name)
    name = options.outcome or source.find(model.outcome, "the outcome; give --outcome if it has another name")
    cut = (
        options.event_at_least
        if options.event or options.event_at_least is not None
        else model.event_at_least
    )
    remembered = model.outcome_as if cut == model.event_at_least else {}
    if cut is None and options.event is None and not model.non_event.startswith("not "):
        remembered = {model.non_event: NON_EVENT} | remembered
    event = (options.event or model.event) if cut is None else None
    wanted = Definition(name, event, cut, remembered | options.outcome_as)
    named = {c: replace(patients.hints[c], lossless=True) for c in (options.group, *options.subgroups) if c}
    hints = patients.hints | named | {name: wanted.hints(patients.hints[name])}
    # Every column is read, since any may name the patients or say why an outcome is missing.
    held = replace(source, batches=lambda: iter([patients.cells]))
    table = learn_table(held, {c: replace(own, first_cells=None) for c, own in hints.items()}, options)
    findings = [*table.notes, *about_outcome(table.columns[name])]
    raise_stops(table.name, [*findings, *(f for c in named for f in table.columns[c].findings)])
    outcome = read_outcome(held, table, wanted, options)
    findings += [*outcome.findings, *missing_outcomes(table, outcome, wanted)]

    used, unscored = outcome.known & ~np.isnan(scores.risk), _unscored(scores, outcome.known)
    table, y = table.filter(used), outcome.y[used[outcome.known]]
    if y.all() or not y.any():
        reasons = "; ".join(f"{reason} in {count:,}" for reason, count in unscored.items())
        raise InputError(
            f"The rows of {table.name} that the model can score do not hold both outcomes ({reasons})."
        )
    values = {name: own[used] for name, own in scores.columns.items()}
    columns = [
        Numeric(c.name, values[c.name])
        if c.kind == "numeric"
        else Categorical(c.name, values[c.name], c.levels)
        for c in model.inputs
    ]
    tallies = tallies_of([column for column in table.columns.values() if column.name != name], y)
    inputs = [*patients.inputs.values(), *options.subgroups]
    grouping = row_groups(
        table, tallies, faults(table, tallies, name), group=options.group, spoken_for=inputs, ask=False
    )
    table = table.having(*(without_rare_text(table.columns[c], grouping.patients) for c in options.subgroups))
    raise_stops(table.name, findings)
    frame = Frame(tuple(columns), y, grouping.numbers)
    cohort = Cohort(
        table,
        frame,
        np.ones(len(y)),
        Data.of(table.name, outcome, frame),
        [*findings, *grouping.findings],
        {column.name: column.label for column in model.inputs if column.label},
        {column.name: column.unit for column in model.inputs if column.kind == "numeric" and column.unit},
        list(model.notes),
        group=grouping.column,
    )
    return NewPatients(cohort, scores.log_odds[used], options.subgroups, unscored)


def _unscored(scores: Scores, known: np.ndarray) -> dict[str, int]:
    """Each refused row counts under its first fault. The cells themselves are not quoted."""
    left, counts = known.copy(), {}
    for each in scores.flagged:
        if each.flag.refuses and (count := int(left[each.rows].sum())):
            counts[f"{each.column.name}: {each.flag.words}" if each.column else each.flag.words] = count
            left[each.rows] = False
    return counts
