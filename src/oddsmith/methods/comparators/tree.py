"""`tree`: one small decision tree."""

from collections.abc import Callable

import numpy as np
from sklearn.tree import DecisionTreeClassifier

from oddsmith.methods.comparators.features import Features, as_fit, bounded_logit
from oddsmith.methods.training import Fit, Training


def tree(training: Training) -> Fit:
    features = Features.of(training)

    def learn(weights: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
        x, y, w = features.rows(weights)
        smallest_leaf = min(max(20 / w.sum(), 0.01), 0.25)
        model = DecisionTreeClassifier(
            max_depth=6, min_weight_fraction_leaf=smallest_leaf, random_state=features.seed
        )
        model.fit(x, y, sample_weight=w)
        return lambda rows: bounded_logit(model.predict_proba(rows)[:, 1])

    return as_fit(features.apply(learn(training.weights)), features.out_of_fold(learn))
