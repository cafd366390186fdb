"""`boosting`: gradient-boosted trees."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier
from threadpoolctl import threadpool_limits

from oddsmith.methods.comparators.features import Features, as_fit
from oddsmith.methods.training import Fit, Training

BOOSTING_ROUNDS = (10, 20, 40, 60, 80, 120, 160, 220, 300)


def boosting(training: Training) -> Fit:
    """Shallow trees and a slow rate, for the number of rounds that does best on the inner folds."""
    features = Features.of(training)

    def grow(weights: np.ndarray, rounds: int) -> Any:
        x, y, w = features.rows(weights)
        # Rows that stand for many patients must be able to form a leaf alone.
        leaf = int(np.ceil(20 / w.mean()))
        model = HistGradientBoostingClassifier(
            learning_rate=0.05,
            max_iter=rounds,
            max_depth=4,
            min_samples_leaf=leaf,
            early_stopping=False,
            random_state=features.seed,
        )
        return model.fit(x, y, sample_weight=None if (w == 1).all() else w)

    def staged(weights: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
        stages = grow(weights, BOOSTING_ROUNDS[-1]).staged_decision_function
        return lambda x: np.array(
            [s.ravel() for done, s in enumerate(stages(x), 1) if done in BOOSTING_ROUNDS]
        )

    with threadpool_limits(1, "openmp"):
        by_rounds = dict(zip(BOOSTING_ROUNDS, features.out_of_fold(staged), strict=True))
        tuning, unseen = features.search(
            [{"rounds": n} for n in by_rounds], lambda s: by_rounds[int(s["rounds"])]
        )
        log_odds = features.apply(grow(training.weights, int(tuning.chosen["rounds"])).decision_function)
    return as_fit(log_odds, unseen, tuning)
