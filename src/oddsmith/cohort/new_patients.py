"""The cohort that a saved model is tested on: the rows that have both an outcome and a risk."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from oddsmith.cohort.cohort import Cohort, Data, group_numbers
from oddsmith.cohort.options import NewPatientOptions, as_named
from oddsmith.cohort.outcome import as_outcome, read_outcome
from oddsmith.encoding.columns import Categorical, Numeric
from oddsmith.encoding.frame import Frame
from oddsmith.errors import InputError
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
    hints = {c: replace(patients.hints[c], lossless=True) for c in (options.group, *options.subgroups) if c}
    table = patients.learn(hints | {name: as_outcome(patients.hints[name], cut)}, options)
    outcome = read_outcome(
        table.columns[name], table.name, (options.event or model.event) if cut is None else None, cut
    )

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
    frame = Frame(tuple(columns), y, group_numbers(table, options.group) if options.group else None)
    cohort = Cohort(
        table,
        frame,
        np.ones(len(y)),
        Data.of(table.name, outcome, frame),
        [*table.findings, *outcome.findings],
        {column.name: column.label for column in model.inputs if column.label},
        {column.name: column.unit for column in model.inputs if column.kind == "numeric" and column.unit},
        list(model.notes),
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
