"""What the comparators share: a feature matrix, out-of-fold scores and a grid search."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from oddsmith.errors import InputError
from oddsmith.methods.details import Details, Tuning
from oddsmith.methods.regression import lay_out
from oddsmith.methods.training import Fit, Training
from oddsmith.numerics.link import expit, log_losses, logit

Setting = dict[str, float]
SUREST_RISK = 0.999


@dataclass(frozen=True)
class Features:
    """Standardised dummy and numeric columns for the distinct rows, with gaps handled as in `logistic`."""

    training: Training
    x: np.ndarray
    y: np.ndarray
    seed: int

    @classmethod
    def of(cls, training: Training) -> "Features":
        problem = lay_out(training.frame, training.weights, training.counts, final=False).problem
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
        return float(weights @ log_losses(log_odds, self.training.frame.y) / weights.sum())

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


def as_fit(log_odds: np.ndarray, unseen: np.ndarray, tuning: Tuning | None = None) -> Fit:
    """From log-odds for every row, and for each training row from a model that had not seen it."""
    return Fit(0.0, [], Details(tuning=tuning), scorer=lambda: log_odds, unseen_risks=expit(unseen))


def bounded_logit(risk: np.ndarray) -> np.ndarray:
    return logit(np.clip(risk, 1 - SUREST_RISK, SUREST_RISK))
