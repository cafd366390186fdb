"""`forest` and `forest-tuned`: a random forest of scikit-learn's trees."""

from itertools import product

import numpy as np
from sklearn import config_context
from sklearn.tree import DecisionTreeClassifier

from oddsmith.methods.comparators.features import Features, Setting, as_fit, bounded_logit
from oddsmith.methods.training import Fit, Training
from oddsmith.resampling.draws import bootstrap_weights


def forest(training: Training, *, tuned: bool) -> Fit:
    """Each tree's sample of rows, or of groups, is a weight vector, so that identical rows collapse."""
    features, frame = Features.of(training), training.frame
    x, rows = features.x.astype(np.float32), np.flatnonzero(training.weights)
    pattern, weights = frame.patterns.scatter(np.arange(len(x))).take(rows), training.weights.take(rows)
    groups = None if frame.groups is None else np.unique(frame.groups.take(rows), return_inverse=True)[1]

    def grow(setting: Setting, trees: int) -> tuple[np.ndarray, np.ndarray]:
        """Log-odds for every row, and out-of-bag ones for the training rows."""
        rng, votes, unseen = training.rng("forest"), np.zeros(len(x)), np.zeros(frame.rows)
        bag_votes, bags = np.zeros((2, len(rows)))
        for _ in range(trees):
            drawn = weights * bootstrap_weights(len(rows), rng, groups)
            model = DecisionTreeClassifier(
                max_features=int(setting["features"]),
                min_weight_fraction_leaf=min((setting["leaf"] - 0.5) / drawn.sum(), 0.5),
                random_state=int(rng.integers(2**31)),
            )
            counts = np.bincount(pattern, drawn, len(x))
            with config_context(skip_parameter_validation=True):
                model.fit(x, features.y, counts, check_input=False)
            risks = model.tree_.value[:, 0, 1].take(model.tree_.apply(x))
            votes += risks
            bag_votes += risks.take(pattern) * (drawn == 0)
            bags += drawn == 0
        unseen[rows] = bounded_logit(bag_votes / bags.clip(1))
        return frame.patterns.scatter(bounded_logit(votes / trees)), unseen

    width = x.shape[1]
    usual = max(int(np.sqrt(width)), 1)
    setting, tuning = {"features": float(usual), "leaf": 10.0}, None
    if tuned:
        grid = product(sorted({min(2, width), usual, max(width // 2, 1)}), (2, 10, 40))
        settings: list[Setting] = [{"features": count, "leaf": leaf} for count, leaf in grid]
        tuning, _ = features.search(settings, lambda trial: grow(trial, 100)[1])
        setting = tuning.chosen
    log_odds, unseen = grow(setting, 1000 if tuned else 300)
    return as_fit(log_odds, unseen, tuning)
