"""One record for each method. Its code loads on first use, so that the help need not wait for it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from importlib import import_module
from typing import Any


@dataclass(frozen=True)
class Method:
    label: str
    module: str
    """The module of `oddsmith.methods` that holds it, as a function of the same name."""
    settings: dict[str, Any] = field(default_factory=dict)
    saveable: bool = True
    """It gives additive terms. The others can only be compared."""
    self_calibrating: bool = False
    """It gives scores, and turns them into risks itself."""
    interactions: bool = True
    adjusted: bool = True
    """Its effects allow for one another, and a gap can have one."""
    shrinks: bool = False
    """It has an answer however few events there are for each parameter."""
    inner_folds: bool = False
    """It chooses something by cross-validation inside its training rows."""
    moves_flags: bool = False
    """It mainly shifts who is flagged, so plain logistic regression is always shown beside it."""
    own_gap_rule: bool = False
    """Its terms say what a gap earns, even after imputation."""
    beside: str | None = None
    """The full model that it is a short form of, and is shown beside."""

    @property
    def fit(self) -> Callable[[Any], Any]:
        """From a `Training` to a `Fit`."""
        module = import_module(f"oddsmith.methods.{self.module}")
        return partial(getattr(module, self.module.rpartition(".")[2]), **self.settings)


_score = partial(Method, self_calibrating=True, interactions=False)
_weighted = partial(_score, module="weighted", moves_flags=True)
_penalized = partial(Method, module="penalized", shrinks=True, inner_folds=True)
_comparator = partial(Method, saveable=False, shrinks=True)

METHODS = {
    "logistic": Method("Logistic regression", "logistic"),
    "firth": Method("Firth logistic regression", "logistic", {"always_firth": True}),
    "ridge": _penalized("Ridge logistic regression", settings={"lasso": False}),
    "lasso": _penalized("Lasso logistic regression", settings={"lasso": True}),
    "smooth": Method("Smooth logistic regression", "smooth", shrinks=True),
    "points": Method(
        "Point score", "points", interactions=False, shrinks=True, own_gap_rule=True, beside="smooth"
    ),
    "weighted-chi2": _weighted("Attribute-weighted (chi-square)", settings={"weighting": "chi2"}),
    "weighted-ig": _weighted("Attribute-weighted (information gain)", settings={"weighting": "ig"}),
    "weighted-kl": _weighted("Attribute-weighted (KL)", settings={"weighting": "kl"}),
    "stepwise": Method("Stepwise logistic regression", "stepwise", inner_folds=True),
    "naive-bayes": _score("Naive Bayes", "naive_bayes", adjusted=False, shrinks=True),
    "tree": _comparator("Decision tree", "comparators.tree"),
    "forest": _comparator("Random forest", "comparators.forest", {"tuned": False}),
    "forest-tuned": _comparator("Tuned random forest", "comparators.forest", {"tuned": True}),
    "svm": _comparator("Support vector machine", "comparators.svm", {"tuned": False}),
    "svm-tuned": _comparator("Tuned support vector machine", "comparators.svm", {"tuned": True}),
    "boosting": _comparator("Gradient boosting", "comparators.boosting"),
}
SAVED_MODELS = [name for name, method in METHODS.items() if method.saveable]
