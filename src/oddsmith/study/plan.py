"""Which models a study runs, on which folds, and with how many draws."""

import numpy as np
import polars as pl

from oddsmith.cohort.cohort import Cohort, strata
from oddsmith.cohort.options import as_named
from oddsmith.encoding.choices import predictor_named
from oddsmith.encoding.columns import Numeric
from oddsmith.errors import InputError
from oddsmith.findings import Choice, Finding
from oddsmith.methods.catalogue import METHODS
from oddsmith.resampling.draws import generator
from oddsmith.resampling.folds import NEVER_TESTED, holdout, latest, stratified_folds
from oddsmith.study.options import DEFAULT_COMPARISON, DEFAULT_DRAWS, StudyOptions
from oddsmith.tables.names import counted

CROSS_VALIDATION, HOLDOUT, TEMPORAL, SITES = "cross-validation", "holdout", "temporal split", "site split"
LATEST_SHARE = 0.3
# With this many parameters each refit takes about a second, and an elimination path some minutes.
WIDE = 400
DRAWS_WHEN_WIDE = 20


def resolve(cohort: Cohort, given: StudyOptions) -> tuple[StudyOptions, list[Finding]]:
    """Settle the columns' names, `compare` (which then starts with the saved model) and `bootstrap`."""
    options, wide, lighter = (
        as_named(given, list(cohort.table.columns), cohort.table.name),
        cohort.parameters > WIDE,
        {},
    )
    if options.interactions and not METHODS[options.model].interactions:
        raise InputError(
            f"--model {options.model} takes each attribute alone, so it cannot have --interactions."
        )
    for name in options.per:
        if not isinstance(predictor_named(name, {c.name: c for c in cohort.frame.plain}, "--per"), Numeric):
            raise InputError(f"--per needs a numeric predictor, and {name!r} has levels.")
    named = tuple(METHODS) if "all" in options.compare else tuple(n for n in options.compare if n != "none")
    draws = DEFAULT_DRAWS if options.bootstrap is None else options.bootstrap
    if not options.compare:
        named = tuple(name for name in DEFAULT_COMPARISON if not wide or name != "stepwise")
        if wide and options.model != "stepwise":
            lighter["stepwise was not compared"] = Choice("Compare it", {"compare": list(DEFAULT_COMPARISON)})
    if wide and options.bootstrap is None:
        draws = DRAWS_WHEN_WIDE
        lighter[f"the bootstrap has {draws} draws"] = Choice(
            "Draw the usual number", {"bootstrap": DEFAULT_DRAWS}
        )
    # Every comparison is against plain logistic, and a weighted model is never saved without one.
    baseline = ("logistic",) if set(named) - {options.model} or METHODS[options.model].moves_flags else ()
    models = tuple(dict.fromkeys((options.model, *baseline, *named)))
    message = f"With {cohort.parameters:,} parameters refits are slow, so {' and '.join(lighter)}."
    notes = [Finding("lighter_plan", "note", None, message, list(lighter.values()))]
    return options.model_copy(update={"compare": models, "bootstrap": draws}), notes if lighter else []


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
