"""What every classifier shares: scikit-learn's conventions around one recipe."""

import warnings
from typing import Any, Self

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from oddsmith.encoding.choices import predictor_named, with_choices
from oddsmith.encoding.frame import Frame
from oddsmith.errors import InputError, OddsmithWarning
from oddsmith.estimators.copies import merge_copies
from oddsmith.estimators.inputs import read_outcome, read_scoring, read_training, read_weights
from oddsmith.methods.catalogue import METHODS
from oddsmith.methods.options import MethodOptions
from oddsmith.methods.recipe import fit_recipe
from oddsmith.methods.training import Training
from oddsmith.model.terms import log_odds
from oddsmith.numerics.link import expit
from oddsmith.options import core_limit, with_parameters
from oddsmith.threads import using_cores

OWN_PARAMETERS = {
    "kind": '"ridge" or "lasso".',
    "weighting": 'What an attribute is weighted by: "chi2", "ig" (information gain) or "kl" (gain ratio).',
    "random_state": "Fixes every random choice.",
    "n_jobs": "Cores to use; all of them if None or -1. It changes no number.",
}
ATTRIBUTES = """
Attributes
----------
coef_ : ndarray of shape (1, n_coefficients)
    Log odds ratios, in the order of `summary()`.
intercept_ : ndarray of shape (1,)
details_ : Details
    What the method found: aliased and separated columns, notes, and its own workings.
"""


class AdditiveClassifier(ClassifierMixin, BaseEstimator):
    """X may be an array, or a pandas or polars frame with text columns and gaps. `classes_[1]` is the event."""

    def __init_subclass__(cls, **more: Any) -> None:
        super().__init_subclass__(**more)
        if cls.__module__.startswith("oddsmith."):
            cls.__doc__ = (
                with_parameters(cls.__doc__, cls.__init__, MethodOptions, OWN_PARAMETERS) + ATTRIBUTES
            )

    def _method(self) -> str:
        raise NotImplementedError

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """`sample_weight` means frequencies: a weight of 3 is three rows, in standard errors too."""
        parameters = self.get_params()
        options = MethodOptions.parse(
            {k: v for k, v in parameters.items() if k in MethodOptions.model_fields}
        )
        if options.missing == "complete-case":
            raise InputError(
                "An estimator scores every row, so it cannot drop any. Drop incomplete rows from X."
            )
        state = parameters.get("random_state", 0)
        seed = state if isinstance(state, int) else int(check_random_state(state).randint(2**31 - 1))
        with using_cores(core_limit(parameters["n_jobs"])):
            columns, self._rules = read_training(self, X)
            columns = with_choices(columns, options.bands, options.reference)
            for name in options.keep:
                predictor_named(name, {column.name: column for column in columns}, "keep")
            classes, events = read_outcome(y, columns[0].rows)
            frame, weights = Frame(tuple(columns), events), read_weights(sample_weight, events)
            if METHODS[self._method()].inner_folds:
                frame, weights = merge_copies(frame, weights)
            fit = fit_recipe(self._method(), Training(frame, weights, options, (seed,), "estimator"))
        self.classes_, self.details_ = classes, fit.details
        self._intercept, self._terms = fit.intercept, fit.terms
        estimates = [row.estimate for row in fit.details.coefficients]
        self.intercept_, self.coef_ = np.array(estimates[:1]), np.array([estimates[1:]])
        if fit.details.separated or fit.details.aliased:
            warnings.warn(" ".join(fit.details.notes), OddsmithWarning, stacklevel=2)
        return self

    def decision_function(self, X: Any) -> np.ndarray:
        """Log-odds of the event. An unseen level contributes the training average."""
        check_is_fitted(self)
        return log_odds(self._intercept, self._terms, *read_scoring(self, X, self._rules))

    def predict_proba(self, X: Any) -> np.ndarray:
        scores = self.decision_function(X)
        return np.column_stack([expit(-scores), expit(scores)])

    def predict(self, X: Any) -> np.ndarray:
        """The event where its risk passes 0.5, as is usual in scikit-learn."""
        events = self.decision_function(X) > 0
        return self.classes_[events.astype(np.intp)]

    def summary(self) -> pl.DataFrame:
        """One row for each coefficient, the intercept first. What the method cannot give is null."""
        check_is_fitted(self)
        rows = self.details_.coefficients
        text = {
            "column": [row.column for row in rows],
            "level": [row.level for row in rows],
            "reference": [row.reference for row in rows],
        }
        if any(row.partner for row in rows):
            text |= {
                f"by_{key}": [r.partner and r.partner[at] for r in rows]
                for at, key in enumerate(("column", "level"))
            }
        numbers = {
            name: [getattr(row, name) for row in rows] for name in ("estimate", "se", "low", "high", "p")
        }
        table = pl.DataFrame(
            text | numbers, dict.fromkeys(text, pl.String) | dict.fromkeys(numbers, pl.Float64)
        )
        ratios = {"odds_ratio": "estimate", "odds_ratio_low": "low", "odds_ratio_high": "high"}
        return table.fill_nan(None).with_columns(
            **{name: pl.col(source).exp() for name, source in ratios.items()}
        )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags
