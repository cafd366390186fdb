"""The cohort that a saved model is tested on: the rows that have both an outcome and a risk."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import numpy as np

from oddsmith.cohorts.answers import NON_EVENT
from oddsmith.cohorts.cohort import Cohort, Data
from oddsmith.cohorts.design import DesignOptions
from oddsmith.cohorts.follow_up import followed, horizon_of, remembered_horizon, weigh, with_censoring
from oddsmith.cohorts.grouping import likely_patients, row_groups
from oddsmith.cohorts.guards.codes import large_codes
from oddsmith.cohorts.guards.missing_outcomes import missing_outcomes
from oddsmith.cohorts.guards.tally import tallies_of
from oddsmith.cohorts.options import NewPatientOptions, as_named
from oddsmith.cohorts.outcome import Definition, about_outcome, read_outcome
from oddsmith.cohorts.rare_text import without_rare_text, without_rare_wordings
from oddsmith.cohorts.roles import faults
from oddsmith.cohorts.shaping import shape
from oddsmith.encoding.columns import Categorical, Numeric
from oddsmith.encoding.frame import Frame
from oddsmith.errors import InputError
from oddsmith.findings import Finding, raise_stops
from oddsmith.inputs.flags import Flag
from oddsmith.inputs.read import learn_table
from oddsmith.model.derivations import steps_to
from oddsmith.model.schema import ModelFile
from oddsmith.model.scoring import Scores, load_patients, open_patients, score
from oddsmith.tables.names import counted, matching
from oddsmith.tables.source import Source


@dataclass(frozen=True)
class NewPatients:
    cohort: Cohort
    log_odds: np.ndarray
    subgroups: tuple[str, ...]
    unscored: dict[str, int]
    """Rows with an outcome that got no risk, by reason."""
    design: DesignOptions


def new_patients(model: ModelFile, data: Any, given: NewPatientOptions) -> NewPatients:
    source = open_patients(model, data, given)
    given = _as_in_training(model, given, source)
    # The model works its inputs out by its own rules. An outcome or a time is worked out here, as in `fit`.
    absent = [name for name in (given.outcome, given.follow_up) if name and not matching(name, source.names)]
    derive = {
        s.name: s.expression
        for s in steps_to(absent, model.derivations)
        if not matching(s.name, source.names)
    }
    shaped = shape(source, derive, given.where, given)
    patients = load_patients(model, shaped.source, given)
    source, scores = patients.source, score(model, patients, extrapolate=given.extrapolate)
    options = as_named(given, source.names, source.name)
    name = str(options.outcome)
    cut = (
        options.event_at_least
        if options.event or options.event_at_least is not None
        else model.event_at_least
    )
    remembered = model.outcome_as if cut == model.event_at_least else {}
    if cut is None and options.event is None and not model.non_event.startswith("not "):
        remembered = {model.non_event: NON_EVENT} | remembered
    event = (options.event or model.event or None) if cut is None else None
    wanted = with_censoring(Definition(name, event, cut, remembered | options.outcome_as), options)
    named = {c: replace(patients.hints[c], lossless=True) for c in (options.group, *options.subgroups) if c}
    hints = patients.hints | named | {name: wanted.hints(patients.hints[name])}
    # Every column is read, since any may name the patients or say why an outcome is missing.
    held = replace(source, batches=lambda: iter([patients.cells]))
    table = learn_table(held, {c: replace(own, first_cells=None) for c, own in hints.items()}, options)
    whose = cache(partial(likely_patients, table, name, options.group))
    table = without_rare_wordings(held, table, options, whose)
    findings = [*table.notes, *about_outcome(table.columns[name])]
    measured = [c for c in (options.follow_up, options.weights, options.against) if c in table.columns]
    raise_stops(table.name, [*findings, *(f for c in (*named, *measured) for f in table.columns[c].findings)])
    if model.horizon and options.follow_up:
        time = remembered_horizon(model.horizon, table.columns[options.follow_up], options.horizon)
        options = options.model_copy(update={"horizon": time})
    outcome = followed(read_outcome(held, table, wanted, options, whose), table, options, wanted)
    findings += [*shaped.findings, *outcome.findings, *missing_outcomes(table, outcome, wanted)]

    used = outcome.known & ~np.isnan(scores.risk)
    unscored = _unscored(scores, outcome.known & ~used)
    findings += _extrapolated(scores, used)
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
    findings += large_codes(table, tallies, (options.follow_up, options.weights))
    inputs = [*patients.inputs.values(), *options.subgroups, *measured]
    grouping = row_groups(
        table, tallies, faults(table, tallies, name), group=options.group, spoken_for=inputs, ask=False
    )
    table = table.having(*(without_rare_text(table.columns[c], grouping.patients) for c in options.subgroups))
    raise_stops(table.name, findings)
    y, weighting = weigh(table, name, y, columns, options)
    frame = Frame(tuple(columns), y, grouping.numbers)
    cohort = Cohort(
        table,
        frame,
        weighting,
        Data.of(table.name, outcome, frame, shaped.rows_filtered),
        [*findings, *grouping.findings],
        {column.name: column.label for column in model.inputs if column.label},
        {column.name: column.unit for column in model.inputs if column.kind == "numeric" and column.unit},
        list(model.notes),
        group=grouping.column,
        horizon=horizon_of(table, name, options, shaped.derivations),
    )
    return NewPatients(cohort, scores.log_odds[used], options.subgroups, unscored, options)


def _as_in_training(model: ModelFile, given: NewPatientOptions, source: Source) -> NewPatientOptions:
    """The outcome, the follow-up time and the competing events, where the user has not named them."""

    def find(name: str, purpose: str) -> str:
        return name if any(step.name == name for step in model.derivations) else source.find(name, purpose)

    changes: dict[str, Any] = {
        "outcome": given.outcome or find(model.outcome, "the outcome; give --outcome if it has another name")
    }
    if given.follow_up == "none" and not matching("none", source.names):
        changes["follow_up"] = None
    elif model.horizon:
        purpose = "the follow-up time; name it with --follow-up, or give --follow-up none if no one was lost"
        changes["follow_up"] = given.follow_up or find(model.horizon.follow_up, purpose)
        changes["competing"] = (
            () if given.competing == ("none",) else given.competing or model.horizon.competing
        )
    return given.model_copy(update=changes)


def _extrapolated(scores: Scores, used: np.ndarray) -> Iterator[Finding]:
    for each in scores.flagged:
        if each.column and each.flag is Flag.IMPLAUSIBLE and (rows := int(used[each.rows].sum())):
            message = f"{each.column.name!r} is {each.flag.words} in {counted(rows, 'row')}. They were scored as asked."
            yield Finding("extrapolation_kept", "warning", each.column.name, message)


def _unscored(scores: Scores, refused: np.ndarray) -> dict[str, int]:
    """Each refused row counts under its first fault. The cells themselves are not quoted."""
    left, counts = refused.copy(), {}
    for each in scores.flagged:
        if each.flag.refuses and (count := int(left[each.rows].sum())):
            counts[f"{each.column.name}: {each.flag.words}" if each.column else each.flag.words] = count
            left[each.rows] = False
    return counts
