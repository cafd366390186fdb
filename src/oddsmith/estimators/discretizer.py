"""MDL discretisation as a scikit-learn transformer."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import ClassifierTags, Tags
from sklearn.utils.validation import check_is_fitted

from oddsmith.encoding.columns import Bins, Numeric
from oddsmith.encoding.derived import cut, learn_cuts
from oddsmith.encoding.frame import Frame
from oddsmith.estimators.inputs import read_outcome, read_scoring, read_training, read_weights
from oddsmith.options import core_limit
from oddsmith.threads import using_cores


class MDLDiscretizer(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Fayyad and Irani's (1993) supervised bins for a binary outcome, equal to Weka's `Discretize`.

    `transform` gives each number's bin, counted from 0, and each text column's level number; a gap or an
    unseen level is NaN. Bins are (a, b]. `cut_points_` maps each numeric column's name to its cuts.

    Parameters
    ----------
    n_jobs
        Cores to use; all of them if None or -1.

    Examples
    --------
    >>> MDLDiscretizer().fit([[x] for x in range(20)], [0] * 10 + [1] * 10).cut_points_
    {'x0': [9.5]}
    """

    def __init__(self, *, n_jobs: int | None = None) -> None:
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        with using_cores(core_limit(self.n_jobs)):
            columns, self._rules = read_training(self, X)
            _, events = read_outcome(y, columns[0].rows)
            self.cut_points_ = learn_cuts(Frame(tuple(columns), events), read_weights(sample_weight, events))
        return self

    def transform(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        columns, rows = read_scoring(self, X, self._rules)
        result = np.empty((len(columns), rows))
        for out, (name, values) in zip(result, columns.items(), strict=True):
            cuts = self.cut_points_.get(name)
            codes = values if cuts is None else cut(Numeric(name, values), Bins(tuple(cuts), "right")).codes
            out[:] = np.where(codes < 0, np.nan, codes)
        return result.T

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.target_tags.required = True
        tags.classifier_tags = ClassifierTags(multi_class=False)
        return tags
