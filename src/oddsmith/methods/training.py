"""What every method is given, and what it gives back."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from oddsmith.encoding.derived import discretise, learn_cuts
from oddsmith.encoding.frame import Frame
from oddsmith.methods.details import Details
from oddsmith.methods.options import MethodOptions
from oddsmith.model.terms import Term, log_odds, scaled
from oddsmith.numerics.memo import Memo, remembered
from oddsmith.resampling.draws import generator
from oddsmith.resampling.folds import stratified_folds

INNER_FOLDS = 5
Purpose = Literal["resample", "estimator", "study"]
Trial = tuple[np.ndarray, np.ndarray]
"""The weights to train on, and the weights to test on."""


@dataclass(frozen=True, eq=False)
class Training(Memo):
    """A method may learn from the rows that have weight, and from no others."""

    frame: Frame
    weights: np.ndarray
    options: MethodOptions
    seed: tuple[int | str, ...] = (0,)
    purpose: Purpose = "study"
    """A resample needs only risks; an estimator also coefficients; a study also tests and paths."""
    unbalanced: np.ndarray | None = None
    """The weights from before a balanced sample was drawn."""
    imputations: list[np.ndarray] = field(default_factory=list)
    """Where the frame is a stack of imputed copies: the rows of each. `weights` is their mean."""
    origins: np.ndarray | None = None
    """Where the frame is such a stack: the original row behind each row."""
    counts: np.ndarray | None = None
    """How often each row occurs, where `weights` also say what it stands for. Errors are then design-based."""

    @property
    def final(self) -> bool:
        return self.purpose != "resample"

    @property
    def natural_weights(self) -> np.ndarray:
        return self.weights if self.unbalanced is None else self.unbalanced

    def rng(self, use: str) -> np.random.Generator:
        return generator(*self.seed, use)

    @remembered
    def cuts(self) -> dict[str, list[float]]:
        return learn_cuts(self.frame, self.weights)

    @remembered
    def binned(self) -> Frame:
        return discretise(self.frame, self.cuts)

    @remembered
    def inner_folds(self) -> list[Trial]:
        """Folds of the training rows, which keep a row's copies and a group's rows together."""
        rows, y = np.flatnonzero(self.weights), self.frame.y
        units = self.origins if self.frame.groups is None else self.frame.groups
        groups = None if units is None else np.unique(units.take(rows), return_inverse=True)[1]
        labels = np.full(len(y), -1, np.int8)
        labels[rows] = stratified_folds(y.take(rows), INNER_FOLDS, self.rng("inner folds"), groups)
        tests = [self.weights * (labels == fold) for fold in range(INNER_FOLDS)]
        trials = [(self.weights - test, test) for test in tests]
        return [(train, test) for train, test in trials if test.any() and has_both_outcomes(y, train)]


def has_both_outcomes(y: np.ndarray, weights: np.ndarray) -> bool:
    return bool(0 < np.count_nonzero(y & (weights > 0)) < np.count_nonzero(weights))


@dataclass(frozen=True)
class Fit:
    """An intercept and additive terms; or, for a comparator, only a way to score the frame."""

    intercept: float
    terms: list[Term]
    details: Details
    calibrated: bool = True
    separated: bool = False
    scorer: Callable[[], np.ndarray] | None = None
    """The log-odds of every row of the training frame, where that is quicker than the terms or there are none."""
    unseen_risks: np.ndarray | None = None
    """A comparator's risks for its training rows, each from a model that had not seen the row."""
    frame: Frame | None = None
    """The frame that `scorer` scores."""

    def log_odds(self, frame: Frame) -> np.ndarray:
        if self.scorer and frame is self.frame:
            return self.scorer()
        if self.unseen_risks is not None:
            raise ValueError("A comparator has no terms, so it can score only the frame that it was given.")
        return log_odds(self.intercept, self.terms, frame.arrays, frame.rows)

    def rescaled(self, intercept: float, slope: float = 1.0) -> "Fit":
        """The model whose log-odds are `intercept + slope *` this one's."""
        inner = self.scorer
        return replace(
            self,
            intercept=intercept + slope * self.intercept,
            terms=[scaled(term, slope) for term in self.terms],
            scorer=inner and (lambda: intercept + slope * inner()),
        )
