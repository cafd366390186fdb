"""Trees, forests, boosting and support vector machines from scikit-learn. They are compared, never saved."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.kernel_approximation import Nystroem
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_limits

from oddsmith.errors import InputError
from oddsmith.methods.details import Details, Tuning
from oddsmith.methods.recalibration import calibration_line
from oddsmith.methods.regression import lay_out
from oddsmith.methods.training import Fit, Training
from oddsmith.methods.tuning import total_log_loss
from oddsmith.numerics.link import expit, logit
from oddsmith.resampling.draws import bootstrap_weights

Setting = dict[str, float]
SUREST_RISK = 0.999
MOST_ROWS_FOR_AN_EXACT_KERNEL = 4000
BOOSTING_ROUNDS = (10, 20, 40, 60, 80, 120, 160, 220, 300)


@dataclass(frozen=True)
class _Features:
    """Standardised dummy and numeric columns for the distinct rows, with gaps handled as in `logistic`."""

    training: Training
    x: np.ndarray
    y: np.ndarray
    seed: int

    @classmethod
    def of(cls, training: Training) -> "_Features":
        problem = lay_out(training.frame, training.weights, final=False).problem
        columns = problem.design.predict(problem.basis.T @ np.eye(problem.design.width))
        shares = problem.weights / problem.weights.sum()
        columns -= (columns @ shares)[:, None]
        sd = np.sqrt(np.square(columns) @ shares)
        x = (columns[sd > 1e-9] / sd[sd > 1e-9, None]).T if (sd > 1e-9).any() else np.zeros((len(shares), 1))
        return cls(
            training, np.ascontiguousarray(x), problem.y, int(training.rng("comparator").integers(2**31))
        )

    def rows(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        gathered = self.training.frame.patterns.gather(weights)
        used = np.flatnonzero(gathered)
        return self.x[used], self.y[used], gathered[used]

    def apply(
        self, score: Callable[[np.ndarray], np.ndarray], weights: np.ndarray | None = None
    ) -> np.ndarray:
        """Scores for the original rows; with `weights`, only those that have weight are computed."""
        patterns = self.training.frame.patterns
        used = np.arange(len(self.y)) if weights is None else np.flatnonzero(patterns.gather(weights))
        scores = score(self.x[used])
        result = np.zeros((*scores.shape[:-1], len(self.y)))
        result[..., used] = scores
        return np.apply_along_axis(patterns.scatter, -1, result)

    def out_of_fold(self, learn: Callable[[np.ndarray], Callable[[np.ndarray], np.ndarray]]) -> np.ndarray:
        """Each training row's score from the inner fold that did not train on it."""
        if not self.training.inner_folds:
            raise InputError("There are too few events for the inner folds that a comparator needs.")
        return sum(self.apply(learn(train), test) * (test > 0) for train, test in self.training.inner_folds)  # type: ignore[return-value]

    def loss(self, log_odds: np.ndarray) -> float:
        weights = self.training.weights
        return total_log_loss(log_odds, self.training.frame.y, weights) / float(weights.sum())

    def search(
        self, settings: Sequence[Setting], unseen: Callable[[Setting], np.ndarray]
    ) -> tuple[Tuning, np.ndarray]:
        """The setting whose unseen log-odds have the least log loss, and those log-odds."""
        start, losses = time.perf_counter(), list[float]()
        for setting in settings:
            log_odds = unseen(setting)
            losses.append(self.loss(log_odds))
            if losses[-1] <= min(losses):
                chosen, best = setting, log_odds
        return Tuning(list(settings), losses, chosen, time.perf_counter() - start), best

    def fit(
        self, score: Callable[[np.ndarray], np.ndarray], unseen: np.ndarray, tuning: Tuning | None = None
    ) -> Fit:
        return Fit(
            0.0, [], Details(tuning=tuning), scorer=lambda: self.apply(score), unseen_risks=expit(unseen)
        )


def _voted(model: Any) -> Callable[[np.ndarray], np.ndarray]:
    return lambda x: _bounded_logit(model.predict_proba(x)[:, 1])


def _bounded_logit(risk: np.ndarray) -> np.ndarray:
    return logit(np.clip(risk, 1 - SUREST_RISK, SUREST_RISK))


def tree(training: Training) -> Fit:
    features = _Features.of(training)

    def learn(weights: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
        x, y, w = features.rows(weights)
        smallest_leaf = min(max(20 / w.sum(), 0.01), 0.25)
        model = DecisionTreeClassifier(
            max_depth=6, min_weight_fraction_leaf=smallest_leaf, random_state=features.seed
        )
        return _voted(model.fit(x, y, sample_weight=w))

    return features.fit(learn(training.weights), features.out_of_fold(learn))


def forest(training: Training, *, tuned: bool) -> Fit:
    """Each tree's sample of rows, or of groups, is a weight vector, so that identical rows collapse."""
    features, frame = _Features.of(training), training.frame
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
        unseen[rows] = _bounded_logit(bag_votes / bags.clip(1))
        return frame.patterns.scatter(_bounded_logit(votes / trees)), unseen

    width = x.shape[1]
    usual = max(int(np.sqrt(width)), 1)
    setting, tuning = {"features": float(usual), "leaf": 10.0}, None
    if tuned:
        grid = product(sorted({min(2, width), usual, max(width // 2, 1)}), (2, 10, 40))
        settings: list[Setting] = [{"features": count, "leaf": leaf} for count, leaf in grid]
        tuning, _ = features.search(settings, lambda trial: grow(trial, 100)[1])
        setting = tuning.chosen
    log_odds, unseen = grow(setting, 1000 if tuned else 300)
    return Fit(0.0, [], Details(tuning=tuning), scorer=lambda: log_odds, unseen_risks=expit(unseen))


def svm(training: Training, *, tuned: bool) -> Fit:
    """A radial kernel, Platt-scaled on inner-fold scores. Large tables use Nystroem's approximation to it."""
    features, frame = _Features.of(training), training.frame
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
    return features.fit(lambda x: intercept + slope * margin(x), held_out, tuning if tuned else None)


def boosting(training: Training) -> Fit:
    """Shallow trees and a slow rate, for the number of rounds that does best on the inner folds."""
    features = _Features.of(training)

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
    return Fit(0.0, [], Details(tuning=tuning), scorer=lambda: log_odds, unseen_risks=expit(unseen))
