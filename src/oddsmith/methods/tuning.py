"""Choosing a penalty by inner cross-validation, on training rows alone."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from oddsmith.methods.details import Tuning
from oddsmith.methods.regression import Regression
from oddsmith.methods.training import Training
from oddsmith.numerics.link import log_losses

# Past the best penalty the loss only climbs, and the weakest penalties are the slowest to fit.
WORSE_IN_A_ROW = 4
Path = Callable[[Regression], Iterator[np.ndarray]]


def tune_penalty(
    training: Training, regression: Regression, penalties: Sequence[float], path: Path
) -> Tuning:
    """`path` yields a regression's coefficients at each of `penalties`, which fall."""
    trials = training.inner_folds
    tests = [regression.weighted(test).problem.without_unused_rows() for _, test in trials]
    losses: list[float] = []
    for fits in zip(*(path(regression.weighted(train)) for train, _ in trials), strict=False):
        loss = sum(
            float(t.weights @ log_losses(t.log_odds(fit), t.y)) for t, fit in zip(tests, fits, strict=True)
        )
        losses.append(loss / sum(test.weights.sum() for test in tests))
        if len(losses) > WORSE_IN_A_ROW and min(losses[-WORSE_IN_A_ROW:]) > min(losses) + 1e-5:
            break
    settings = [{"penalty": float(penalty)} for penalty in penalties]
    return Tuning(settings[: len(losses)], losses, settings[int(np.argmin(losses)) if losses else 0])
