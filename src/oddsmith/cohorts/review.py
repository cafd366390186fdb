"""Reading a study's table, giving each column its role, and running the guards. `fit` and `check` start here."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np

from oddsmith.cohorts import roles
from oddsmith.cohorts.follow_up import followed, with_censoring
from oddsmith.cohorts.grouping import RowGroups, likely_patients, row_groups
from oddsmith.cohorts.guards import unusable
from oddsmith.cohorts.guards.codes import category_codes, large_codes, missing_codes, slips
from oddsmith.cohorts.guards.copies import find_copies
from oddsmith.cohorts.guards.leaks import leaks
from oddsmith.cohorts.guards.missing_outcomes import missing_outcomes
from oddsmith.cohorts.guards.spelling import misspelt_levels
from oddsmith.cohorts.guards.tally import Tally, tallies_of
from oddsmith.cohorts.guards.weights import sampling_weights
from oddsmith.cohorts.options import TableOptions, as_named
from oddsmith.cohorts.outcome import Definition, Outcome, about_outcome, read_outcome
from oddsmith.cohorts.rare_text import without_rare_text, without_rare_wordings
from oddsmith.cohorts.roles import Excluded, Role
from oddsmith.cohorts.shaping import Shaped, shape
from oddsmith.findings import Choice, Finding, Unsettled
from oddsmith.inputs.dataset import THREADED_ROWS, Dataset
from oddsmith.inputs.hints import hints_of
from oddsmith.inputs.read import learn_table
from oddsmith.model.derivations import raw_columns, steps_to
from oddsmith.tables.source import Source
from oddsmith.threads import parallel_map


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
    faults: dict[str, str | None]
    """Why each column could not be a predictor, whether or not the user insisted."""
    grouping: RowGroups
    findings: list[Finding]
    """Only a stop, which reaches no file, may quote a rare value or a column that was left out."""
    shaped: Shaped


def review(source: Source, given: TableOptions) -> Review:
    """Raises for a file or option that cannot be used at all. Faults in the data go in `findings`."""
    shaped = shape(source, given.derive, given.where, given)
    source = shaped.source
    options = as_named(given, source.names, source.name)
    roles.check_roles(options, source)
    behind = roles.behind_the_outcome(options, shaped.derivations)
    whole, outcome, on_outcome = _read(source, options)
    table = whole.filter(outcome.known) if outcome else whole
    y = outcome.y if outcome else np.zeros(table.rows, bool)
    tallies = tallies_of([column for column in table.columns.values() if column.name != options.outcome], y)
    faults = roles.faults(table, tallies, options.outcome)
    for name in (name for name in faults if faults[name] == "empty" and whole.columns[name].cells.count()):
        faults[name] = unusable.ONLY_WITHOUT_OUTCOME
    grouping = row_groups(
        table,
        tallies,
        faults,
        group=options.group,
        spoken_for=[
            *options.predictors,
            *options.allow,
            options.sites,
            options.time,
            options.follow_up,
            options.weights,
            options.against,
        ],
        unwanted=[name for name in faults if name in options.exclude or options.predictors],
    )
    faults |= dict.fromkeys(grouping.identifiers, unusable.IDENTIFIER)
    faults |= {name: faults[name] or roles.BEHIND_THE_OUTCOME for name in behind if name in faults}

    reasons = roles.left_out(faults, options)
    chosen = [name for name in dict.fromkeys([*options.predictors, *faults]) if name not in reasons]
    shown = {name: roles.as_predictor(table.columns[name], tallies.get(name), options) for name in chosen}
    # The model stores the levels of the columns that its inputs are worked out from.
    sources = raw_columns(steps_to(chosen, shaped.derivations))
    sources = [name for name in sources if table.columns[name].kind == "category"]
    shown = {
        name: table.columns[name] for name in (*options.subgroups, options.sites, *sources) if name
    } | shown
    usable = parallel_map(
        lambda column: without_rare_text(column, grouping.patients),
        shown.values(),
        worthwhile=table.rows >= THREADED_ROWS,
    )
    tallies |= tallies_of(
        [column for column in usable if column.cells is not table.columns[column.name].cells], y
    )
    table = table.having(*usable)
    for name in (name for name in chosen if name in tallies and roles.nothing_left(tallies[name])):
        reasons[name] = roles.ONLY_RARE_VALUES_VARY
    varied = [tallies[name] for name in chosen if name in tallies and name not in reasons]
    for name, original in find_copies(table, varied).items():
        if not roles.insisted(name, options):
            reasons[name] = f"a copy of {original!r}"
    predictors = [name for name in chosen if name not in reasons]

    assigned: dict[str, Role] = dict.fromkeys(table.columns, "left out")
    if grouping.column:
        assigned[grouping.column] = "patient"
    assigned |= {
        name: role
        for name, role in roles.named_roles(options).items()
        if role != "predictor" and name in assigned
    }
    assigned |= dict.fromkeys(predictors, "predictor")
    excluded = [Excluded(name, reasons[name]) for name in faults if name in reasons]
    found = Review(
        table,
        options,
        whole.rows + shaped.rows_filtered,
        outcome,
        assigned,
        predictors,
        excluded,
        tallies,
        faults,
        grouping,
        [],
        shaped,
    )
    findings = [
        *_reading_notes(found),
        *shaped.findings,
        *roles.left_out_notes({e.column: e.reason for e in excluded if e.column != grouping.column}, options),
        *roles.kept_identifiers(faults, predictors),
        *on_outcome,
        *grouping.findings,
        *_guards(found),
    ]
    return replace(found, findings=findings)


def _read(source: Source, options: TableOptions) -> tuple[Dataset, Outcome | None, list[Finding]]:
    hints = hints_of(source, options)
    for name, role in roles.named_roles(options).items():
        if role in ("patient", "site", "date"):
            hints[name] = replace(hints[name], lossless=True)
    if options.outcome is None:
        return learn_table(source, hints, options), None, []
    wanted = Definition(options.outcome, options.event, options.event_at_least, options.outcome_as)
    wanted = with_censoring(wanted, options)
    table = learn_table(source, hints | {wanted.name: wanted.hints(hints[wanted.name])}, options)
    patients = cache(partial(likely_patients, table, wanted.name, options.group))
    table = without_rare_wordings(source, table, options, patients)
    try:
        outcome = followed(read_outcome(source, table, wanted, options, patients), table, options, wanted)
    except Unsettled as error:
        return table.having(replace(table.columns[wanted.name], findings=())), None, list(error.findings)
    return table, outcome, [*outcome.findings, *missing_outcomes(table, outcome, wanted)]


def _reading_notes(found: Review) -> Iterator[Finding]:
    """The reader's notes on the columns in use. Those on others may quote identifiers."""
    yield from (note for note in found.table.notes if note.column not in found.options.exclude)
    for name, column in found.table.columns.items():
        if found.roles[name] == "outcome":
            yield from about_outcome(column)
        elif found.roles[name] in roles.MEASURED or (
            found.roles[name] != "left out" and column.kind == "date"
        ):
            yield from column.findings


def _guards(found: Review) -> Iterator[Finding]:
    columns, outcome, options, faults = found.table.columns, found.outcome, found.options, found.faults
    tallies = [found.tallies[name] for name in found.predictors if name in found.tallies]
    if not found.predictors:
        left = "; ".join(f"{entry.column!r}: {entry.reason}" for entry in found.excluded[:10])
        message = (
            f"No column is left to predict from ({left or 'there is only the outcome'}). Add one to the file."
        )
        guarded = [entry.column for entry in found.excluded if entry.reason == faults[entry.column]]
        kept = [name for name in guarded if faults[name] not in (*roles.HOPELESS, "dates")]
        yield Finding(
            "no_predictors", "stop", None, message, [Choice(f"Keep {n!r}", {"allow": [n]}) for n in kept[:3]]
        )
    allowed, measured = [*options.predictors, *options.allow], {}
    yield from sampling_weights(tallies, allowed)
    if outcome:
        yield from leaks(found.table, tallies, outcome.y, allowed)
        unsettled = [tally for tally in tallies if columns[tally.name].hints.kind is None]
        amounts = [tally for tally in unsettled if tally.name not in options.bands]
        yield from category_codes(amounts, found.grouping.rows_each)
        if options.event_at_least is not None:
            measured = tallies_of([columns[outcome.name]], outcome.y)
    design = (options.follow_up, options.weights)
    yield from large_codes(found.table, found.tallies, design)
    # A code is lost to view in what is worked out from it.
    for name in raw_columns(found.shaped.derivations):
        source = found.tallies.get(name)
        if source and source.levels is None and name not in (*found.predictors, *design):
            yield from missing_codes(source, columns[name].hints.not_na)
    for tally in [*tallies, *measured.values()]:
        confirmed = columns[tally.name].hints.not_na
        if tally.levels is None:
            yield from missing_codes(tally, confirmed)
            if tally.name not in measured and tally.name not in options.bands:
                yield from slips(tally, confirmed)
        elif not faults[tally.name] and not columns[tally.name].in_doubt:
            yield from misspelt_levels(tally, confirmed)
