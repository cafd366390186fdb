"""Which models a study runs, on which folds, and with how many draws."""

import numpy as np
import polars as pl

from oddsmith.cohorts.cohort import Cohort, strata
from oddsmith.cohorts.options import as_named
from oddsmith.encoding.choices import predictor_named
from oddsmith.encoding.columns import Numeric
from oddsmith.errors import InputError
from oddsmith.findings import Choice, Finding, unsettled
from oddsmith.methods.catalogue import METHODS
from oddsmith.resampling.draws import generator
from oddsmith.resampling.folds import NEVER_TESTED, holdout, latest, stratified_folds
from oddsmith.study.options import PAPERS, StudyOptions
from oddsmith.tables.names import counted

CROSS_VALIDATION, HOLDOUT, TEMPORAL, SITES = "cross-validation", "holdout", "temporal split", "site split"
LATEST_SHARE = 0.3
# With this many parameters, each unpenalised refit takes about a second.
WIDE = 400


def resolve(cohort: Cohort, given: StudyOptions) -> tuple[StudyOptions, list[Finding]]:
    """Settle the columns' names, and `compare`, which then starts with the saved model."""
    options, notes = as_named(given, list(cohort.table.columns), cohort.table.name), []
    method = METHODS[options.model]
    if options.interactions and not method.interactions:
        raise InputError(
            f"--model {options.model} takes each attribute alone, so it cannot have --interactions."
        )
    for name in options.per:
        if not isinstance(predictor_named(name, {c.name: c for c in cohort.frame.plain}, "--per"), Numeric):
            raise InputError(f"--per needs a numeric predictor, and {name!r} has levels.")
    sets = {"all": tuple(METHODS), "papers": PAPERS, "none": ()}
    named = [name for entry in options.compare for name in sets.get(entry, (entry,))]
    size = f"{counted(_rarer(cohort), 'patient')} with the rarer outcome for {cohort.parameters:,} parameters"
    if too_few_events(cohort) and (
        unpenalised := [n for n in (options.model, *named) if not METHODS[n].shrinks]
    ):
        message = f"With {size}, {METHODS[unpenalised[0]].label.lower()} would mean nothing."
        choices = [
            Choice(f"Fit the {name} model", {"model": name, "compare": ["none"]})
            for name in ("smooth", "lasso")
        ]
        raise unsettled(cohort.data.name, [Finding("too_few_events", "stop", None, message, choices)])
    # Every comparison is against plain logistic, and a weighted model is never saved without one.
    wanted = not options.compare or set(named) - {options.model} or method.moves_flags
    baseline = ["logistic"] if wanted else []
    if baseline and method.shrinks and "logistic" not in named:
        if too_few_events(cohort):
            baseline, message = (
                [],
                f"Plain logistic regression was not run: with {size}, it would mean nothing.",
            )
            notes.append(Finding("no_baseline", "note", None, message))
        elif cohort.parameters > WIDE and not named:
            baseline, message = (
                [],
                f"Plain logistic regression was not run: with {cohort.parameters:,} parameters it is slow.",
            )
            notes.append(
                Finding("no_baseline", "note", None, message, [Choice("Run it", {"compare": ["logistic"]})])
            )
    beside = [method.beside] if method.beside and options.compare != ("none",) else []
    return options.model_copy(
        update={"compare": tuple(dict.fromkeys((options.model, *beside, *baseline, *named)))}
    ), notes


def too_few_events(cohort: Cohort) -> bool:
    """For a fit with no penalty to mean anything. A small model gets Firth's fit and a caution instead."""
    parameters = cohort.parameters
    return parameters > 30 and _rarer(cohort) < (5 if parameters > WIDE else 2) * parameters


def _rarer(cohort: Cohort) -> int:
    return min(cohort.data.events, cohort.data.rows_used - cohort.data.events)


def cross_validation(cohort: Cohort, folds: int, repeats: int, seed: int) -> dict[str, np.ndarray]:
    y, groups, data = cohort.frame.y, cohort.frame.groups, cohort.data
    for rows, label in ((y, data.event), (~y, data.non_event)):
        count = int(rows.sum()) if groups is None else len(np.unique(groups[rows]))
        if count < folds:
            remedy = f"Use --folds {count}" if count > 1 else "Collect more"
            raise InputError(
                f"{data.name} has only {counted(count, 'row' if groups is None else 'group')} where {data.outcome!r} "
                f"is {label!r}: too few for {folds} folds. {remedy}; a sound model needs many more."
            )
    return {
        f"{CROSS_VALIDATION} {repeat}": stratified_folds(y, folds, generator(seed, "folds", repeat), groups)
        for repeat in range(repeats)
    }


def further_splits(cohort: Cohort, options: StudyOptions) -> dict[str, np.ndarray]:
    frame, splits = cohort.frame, {}
    if options.time:
        splits[TEMPORAL] = latest(_times(cohort, options.time), options.holdout or LATEST_SHARE)
    elif options.holdout:
        splits[HOLDOUT] = holdout(frame.y, options.holdout, generator(options.seed, HOLDOUT), frame.groups)
    for name, labels in splits.items():
        if any(len(np.unique(frame.y[labels == side])) < 2 for side in (0, NEVER_TESTED)):
            raise InputError(
                f"One side of the {name} lacks events or non-events. Choose another --holdout share."
            )
    if options.sites:
        codes, levels = strata(cohort.table, options.sites, "--sites")
        if len(levels) < 3:
            raise InputError(f"{options.sites!r} (--sites) has only one site, so none can be left out.")
        splits[SITES] = codes.astype(np.int16)
    return splits


def _times(cohort: Cohort, name: str) -> np.ndarray:
    cells = cohort.table.columns[name].cells
    if cohort.table.columns[name].kind == "date" and cells.dtype == pl.String:
        raise InputError(
            f"The dates in {name!r} (--time) could be day-first or month-first. Give --date-order."
        )
    if not (cells.dtype.is_numeric() or cells.dtype.is_temporal()):
        raise InputError(
            f"{name!r} (--time) holds neither dates nor numbers, so its rows cannot be put in order."
        )
    if cells.drop_nulls().n_unique() < 2:
        raise InputError(f"{name!r} (--time) has only one value, so no rows are later than others.")
    return cells.to_physical().cast(pl.Float64).to_numpy()
