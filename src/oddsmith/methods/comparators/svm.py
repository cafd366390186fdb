"""`svm` and `svm-tuned`: a support vector machine."""

from collections.abc import Callable
from itertools import product

import numpy as np
from sklearn.kernel_approximation import Nystroem
from sklearn.svm import SVC, LinearSVC

from oddsmith.methods.comparators.features import Features, Setting, as_fit
from oddsmith.methods.recalibration import calibration_line
from oddsmith.methods.training import Fit, Training

MOST_ROWS_FOR_AN_EXACT_KERNEL = 4000


def svm(training: Training, *, tuned: bool) -> Fit:
    """A radial kernel, Platt-scaled on inner-fold scores. Large tables use Nystroem's approximation to it."""
    features, frame = Features.of(training), training.frame
    exact = len(features.rows(training.weights)[1]) <= MOST_ROWS_FOR_AN_EXACT_KERNEL
    lines: dict[tuple[float, ...], tuple[float, float]] = {}

    def learn(weights: np.ndarray, setting: Setting) -> Callable[[np.ndarray], np.ndarray]:
        x, y, w = features.rows(weights)
        if exact:
            return SVC(C=setting["cost"], gamma=setting["gamma"]).fit(x, y, sample_weight=w).decision_function
        kernel = Nystroem(gamma=setting["gamma"], n_components=300, random_state=features.seed).fit(x)
        model = LinearSVC(C=setting["cost"], dual=False, tol=1e-3).fit(
            kernel.transform(x), y, sample_weight=w
        )
        return lambda rows: model.decision_function(kernel.transform(rows))

    def unseen(setting: Setting) -> np.ndarray:
        scores = features.out_of_fold(lambda weights: learn(weights, setting))
        intercept, slope = calibration_line(scores, frame.y, training.weights)
        lines[tuple(setting.values())] = intercept, slope
        return intercept + slope * scores

    usual = 1 / features.x.shape[1]
    grid = product((0.1, 0.5, 2.0), sorted({usual / 8, usual, 0.5})) if tuned else [(1.0, usual)]
    tuning, held_out = features.search([{"cost": cost, "gamma": gamma} for cost, gamma in grid], unseen)
    (intercept, slope), margin = lines[tuple(tuning.chosen.values())], learn(training.weights, tuning.chosen)
    return as_fit(intercept + slope * features.apply(margin), held_out, tuning if tuned else None)
