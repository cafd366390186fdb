"""`logistic` and `firth`: every predictor, with no selection and no penalty but Firth's."""

from collections.abc import Sequence

import numpy as np

from oddsmith.encoding.derived import with_interactions
from oddsmith.methods.additive import additive_fit
from oddsmith.methods.details import Details
from oddsmith.methods.inference import infer
from oddsmith.methods.notes import explain
from oddsmith.methods.regression import (
    Estimated,
    estimate,
    estimate_many,
    set_up,
    whole_table_start,
)
from oddsmith.methods.training import Fit, Training
from oddsmith.numerics.newton import identified


def logistic(training: Training, *, always_firth: bool = False) -> Fit:
    frame = with_interactions(training.frame, training.weights, training.options.interactions)
    regression, warm_start = set_up(training, frame), whole_table_start(training, frame)
    if warm_start and not always_firth:
        return conclude(training, estimate_many([regression], warm_start)[0])
    return conclude(
        training, estimate(regression, warm_start, always_firth=always_firth, precise=training.final)
    )


def logistic_side_by_side(trainings: Sequence[Training]) -> list[Fit]:
    """`logistic` for resamples of one frame, with no interactions."""
    frame = trainings[0].frame
    fits = estimate_many(
        [set_up(training, frame) for training in trainings], whole_table_start(trainings[0], frame)
    )
    return [conclude(training, fit) for training, fit in zip(trainings, fits, strict=True)]


def conclude(training: Training, fit: Estimated) -> Fit:
    """The model for a chosen set of columns. With imputations it is the mean of their fits."""
    fits = _refit_imputations(training, fit) if training.imputations else [fit]
    coefficients = np.mean([one.coefficients(flic=training.options.flic) for one in fits], axis=0)
    details = infer(training, fits, coefficients) if training.final else Details()
    if training.final:
        explain(details, training, next((one for one in fits if one.firth), fits[0]))
    return additive_fit(
        fits[0].regression, coefficients, details, separated=any(one.separated for one in fits)
    )


def _refit_imputations(training: Training, stacked: Estimated) -> list[Estimated]:
    """A column that is aliased in any completed data set cannot be pooled, and is dropped from all."""
    assert training.origins is not None
    whole = np.bincount(training.origins, training.weights).take(training.origins)
    sets = [
        stacked.regression.weighted(whole * np.bincount(rows, minlength=len(whole)))
        for rows in training.imputations
    ]
    kept = np.all([identified(one.problem) for one in sets], axis=0)
    warm_start = stacked.as_warm_start()
    return [
        estimate(one.without_aliased(kept), warm_start, always_firth=stacked.firth, precise=training.final)
        for one in sets
    ]
