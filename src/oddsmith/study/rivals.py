"""Something for a model to beat: an existing score, or the same model without some predictors."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from oddsmith.cohorts.cohort import Cohort
from oddsmith.encoding.choices import predictor_named
from oddsmith.encoding.columns import Numeric, Plain
from oddsmith.encoding.derived import interacting_pairs
from oddsmith.encoding.encode import encode_series
from oddsmith.errors import InputError
from oddsmith.inputs.codes import is_gap
from oddsmith.methods.options import MethodOptions
from oddsmith.methods.recipe import fit_recipe
from oddsmith.numerics.link import logit
from oddsmith.parallel import Workers
from oddsmith.study.results import Rival
from oddsmith.validation.assess import Assessor
from oddsmith.validation.experiment import Experiment
from oddsmith.validation.folds import HeldOut, hold_out

MOST_LEVELS = 30
NEAREST_TO_CERTAIN = 1e-6


def existing_score(cohort: Cohort, text: str) -> tuple[Plain, bool]:
    """A column or an expression, and whether it is a risk, which is then given as log-odds."""
    if text in cohort.table.columns:
        cells = cohort.table.columns[text].cells
    else:
        from oddsmith.inputs.expressions import Expression

        cells = Expression.parse(text, "--against", list(cohort.table.columns)).evaluate(cohort.table)
    distinct = cells.drop_nulls().n_unique()
    if distinct < 2 or cells.dtype.is_temporal() or (not cells.dtype.is_numeric() and distinct > MOST_LEVELS):
        raise InputError(f"{text!r} (--against) must hold a score that varies: numbers, or a few categories.")
    column = encode_series(cells, text)
    if (
        isinstance(column, Numeric)
        and distinct > 2
        and 0 <= np.nanmin(column.values) <= np.nanmax(column.values) <= 1
    ):
        return Numeric(text, logit(column.values.clip(NEAREST_TO_CERTAIN, 1 - NEAREST_TO_CERTAIN))), True
    return column, False


def against_in_folds(
    score: Plain,
    experiment: Experiment,
    folds: Sequence[str],
    own: list[HeldOut],
    assessor: Assessor,
    workers: Workers,
) -> Rival:
    """The score is turned into risks afresh in each fold, so that it is not blamed for another place's event rate."""
    alone = replace(experiment, frame=experiment.frame.having([score]), options=MethodOptions())
    held = hold_out(alone, dict.fromkeys(folds, ("logistic",)), workers)
    scored = ~is_gap(alone.frame.arrays[score.name])
    theirs = [held[name]["logistic"].within(scored) for name in folds]
    return _rival((score.name,), own, theirs, assessor, recalibrated=True)


def against_on_new_patients(cohort: Cohort, text: str, own: HeldOut, assessor: Assessor) -> Rival:
    """A risk is judged as it stands. Any other score has the advantage of being fitted to these patients."""
    score, is_risk = existing_score(cohort, text)
    frame = cohort.frame.having([score])
    log_odds = values = frame.arrays[score.name]
    if not is_risk:
        training = Experiment(frame, MethodOptions(), 0, weighting=cohort.weighting).training(
            np.ones(frame.rows)
        )
        log_odds = fit_recipe("logistic", training).log_odds(frame)
    theirs = replace(own, log_odds=log_odds).within(~is_gap(values))
    return _rival((text,), [own], [theirs], assessor, recalibrated=not is_risk)


def without(experiment: Experiment, names: Sequence[str]) -> Experiment:
    """The same study without some predictors."""
    columns, options = {column.name: column for column in experiment.frame.plain}, experiment.options
    for name in names:
        predictor_named(name, columns, "--added")
    if not (rest := [column for column in columns.values() if column.name not in names]):
        raise InputError(
            "--added names every predictor. Name those whose worth beside the rest is in question."
        )
    pairs = [
        f"{a.name}:{b.name}"
        for a, b in interacting_pairs(experiment.frame, options.interactions)
        if not {a.name, b.name} & set(names)
    ]
    changes = {
        "interactions": tuple(pairs),
        "keep": tuple(name for name in options.keep if name not in names),
    }
    return replace(
        experiment, frame=experiment.frame.having(rest), options=options.model_copy(update=changes)
    )


def added_value(
    names: tuple[str, ...],
    lesser: Experiment,
    model: str,
    folds: Sequence[str],
    own: list[HeldOut],
    assessor: Assessor,
    workers: Workers,
) -> Rival:
    held = hold_out(lesser, dict.fromkeys(folds, (model,)), workers)
    return _rival(names, own, [held[name][model] for name in folds], assessor, recalibrated=False)


def _rival(
    columns: tuple[str, ...],
    own: list[HeldOut],
    theirs: list[HeldOut],
    assessor: Assessor,
    *,
    recalibrated: bool,
) -> Rival:
    both = ~np.isnan(own[0].log_odds + theirs[0].log_odds)
    curves, own_curves = assessor.curves(theirs[0].within(both)), assessor.curves(own[0].within(both))
    if curves is None or own_curves is None:
        raise InputError(f"Too few patients have both a risk and {columns[0]!r} to compare the two.")
    # A rival has no threshold of its own.
    metrics = {
        name: figure
        for name, figure in assessor.metrics(theirs).items()
        if name not in curves.confusion.metrics()
    }
    return Rival(
        columns,
        int(both.sum()),
        recalibrated,
        metrics,
        assessor.difference(own, theirs),
        assessor.brier_difference(own, theirs),
        curves.decision,
        own_curves.decision,
    )
