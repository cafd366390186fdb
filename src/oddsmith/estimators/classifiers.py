"""The methods as scikit-learn classifiers. Their parameters mean what the options of `oddsmith fit` mean."""

from collections.abc import Mapping, Sequence
from typing import Any

from oddsmith.errors import InputError
from oddsmith.estimators.base import AdditiveClassifier

References = Mapping[str, str] | None
Bands = Mapping[str, Sequence[float]] | None
Interactions = Sequence[str | tuple[str, str]] | None


class LogisticModel(AdditiveClassifier):
    """Maximum-likelihood logistic regression, equal to R's `glm`; Firth's fit where the outcome is separated.

    >>> LogisticModel().fit([[0], [0], [0], [1], [1], [1]], [0, 0, 1, 0, 1, 1]).coef_.round(3)  # log(4)
    array([[1.386]])
    """

    def __init__(
        self,
        *,
        reference: References = None,
        bands: Bands = None,
        interactions: Interactions = None,
        missing: str = "indicator",
        imputations: int = 40,
        flic: bool = True,
        balance: bool = False,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.reference, self.bands, self.interactions = reference, bands, interactions
        self.missing, self.imputations, self.n_jobs = missing, imputations, n_jobs
        self.flic, self.balance, self.random_state = flic, balance, random_state

    def _method(self) -> str:
        return "logistic"


class FirthLogistic(LogisticModel):
    """Firth's (1993) penalised likelihood, with profile intervals. `flic=False` is R's `logistf`."""

    def _method(self) -> str:
        return "firth"


class PenalizedLogistic(AdditiveClassifier):
    """Ridge or lasso, with glmnet's objective. `penalty` is lambda; None tunes it by inner cross-validation."""

    def __init__(
        self,
        *,
        kind: str = "ridge",
        penalty: float | None = None,
        reference: References = None,
        bands: Bands = None,
        interactions: Interactions = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.kind, self.penalty, self.random_state, self.n_jobs = kind, penalty, random_state, n_jobs
        self.reference, self.bands, self.interactions = reference, bands, interactions

    def _method(self) -> str:
        return _one_of("kind", self.kind, ("ridge", "lasso"))


class SmoothLogistic(AdditiveClassifier):
    """A line and a curve for each tamed number, all shrunk as the evidence directs. `penalty=0` is `rms::rcs`.

    A curved number's odds ratio compares its third quartile with its first.
    """

    def __init__(
        self,
        *,
        knots: int | None = None,
        penalty: float | None = None,
        reference: References = None,
        bands: Bands = None,
        interactions: Interactions = None,
        missing: str = "indicator",
        imputations: int = 40,
        balance: bool = False,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.missing, self.imputations, self.balance = missing, imputations, balance
        self.knots, self.penalty, self.random_state, self.n_jobs = knots, penalty, random_state, n_jobs
        self.reference, self.bands, self.interactions = reference, bands, interactions

    def _method(self) -> str:
        return "smooth"


class PointScore(AdditiveClassifier):
    """A few yes/no items with small whole points, chosen to match the risks of `SmoothLogistic`."""

    def __init__(self, *, items: int = 6, bands: Bands = None, n_jobs: int | None = None) -> None:
        self.items, self.bands, self.n_jobs = items, bands, n_jobs

    def _method(self) -> str:
        return "points"


class AttributeWeightedLogistic(AdditiveClassifier):
    """Logistic regression with each coefficient moved by b' = b + sign(b) |ln w|, w being its attribute's weight.

    From "Predicting the Severity of Adverse Events on Osteoporosis Drugs Using Attribute Weighted Logistic
    Regression". `recalibrate=False` is the paper to the letter, whose outputs are not risks.
    """

    def __init__(
        self,
        *,
        weighting: str = "chi2",
        continuous: str = "bins",
        recalibrate: bool = True,
        balance: bool = False,
        reference: References = None,
        bands: Bands = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.weighting, self.continuous, self.recalibrate = weighting, continuous, recalibrate
        self.balance, self.reference, self.bands = balance, reference, bands
        self.random_state, self.n_jobs = random_state, n_jobs

    def _method(self) -> str:
        return "weighted-" + _one_of("weighting", self.weighting, ("chi2", "ig", "kl"))

    @property
    def weights_(self) -> dict[str, float]:
        """Each attribute's weight. A number in which MDL found no cut has none."""
        return {row.column: row.weight for row in self.details_.weights}


class StepwiseLogistic(AdditiveClassifier):
    """A VIF screen, then backward elimination. `stop="aic"` with `max_vif=inf` is `MASS::stepAIC`."""

    def __init__(
        self,
        *,
        unit: str = "term",
        stop: str = "balanced_accuracy",
        max_vif: float = 10,
        alpha: float = 0.05,
        tolerance: float = 0.005,
        keep: Sequence[str] | None = None,
        reference: References = None,
        bands: Bands = None,
        interactions: Interactions = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.unit, self.stop, self.max_vif, self.alpha, self.tolerance = unit, stop, max_vif, alpha, tolerance
        self.keep, self.reference, self.bands, self.interactions = keep, reference, bands, interactions
        self.random_state, self.n_jobs = random_state, n_jobs

    def _method(self) -> str:
        return "stepwise"

    @property
    def selected_(self) -> list[str]:
        """The names of the predictors that were kept, wholly or in part."""
        return list(dict.fromkeys(row.column for row in self.details_.coefficients[1:]))


class NaiveBayes(AdditiveClassifier):
    """Naive Bayes over levels and MDL bins. `recalibrate=False` is `e1071::naiveBayes`, which is overconfident."""

    def __init__(
        self,
        *,
        laplace: float = 1.0,
        recalibrate: bool = True,
        bands: Bands = None,
        n_jobs: int | None = None,
    ) -> None:
        self.laplace, self.recalibrate, self.bands, self.n_jobs = laplace, recalibrate, bands, n_jobs

    def _method(self) -> str:
        return "naive-bayes"


def _one_of(parameter: str, given: str, choices: Sequence[str]) -> str:
    if given not in choices:
        raise InputError(f"{parameter} must be one of {', '.join(choices)}, not {given!r}.")
    return given
