"""What a method found on its way to a model, for the report."""

import math
from dataclasses import dataclass, field
from typing import Literal

from oddsmith.metrics.estimate import Estimate

GAP_LEVEL = "(missing)"


@dataclass(frozen=True)
class Coefficient:
    """A log odds ratio, identified by column, level and kind. What a method cannot give is NaN."""

    column: str
    """For an interaction, the first of its columns."""
    level: str | None
    kind: Literal["intercept", "slope", "quartiles", "level", "gap", "curve", "interaction"]
    """A row of "quartiles" compares two values of a number, `level` and `reference`, along its curve."""
    estimate: float
    se: float = math.nan
    low: float = math.nan
    high: float = math.nan
    p: float = math.nan
    reference: str | None = None
    """What a level or a gap is compared with."""
    partner: tuple[str, str | None] | None = None
    """An interaction's second column and its level."""
    per: float = 1.0
    """`odds_ratio` is for a rise of this many units; everything else is for one unit."""
    odds_ratio: Estimate = field(default_factory=lambda: Estimate(math.nan))


@dataclass(frozen=True)
class TermTest:
    """Whether a whole predictor, or an interaction of two, matters."""

    columns: tuple[str, ...]
    df: int
    wald: float
    wald_p: float
    likelihood_ratio: float = math.nan
    likelihood_ratio_p: float = math.nan


@dataclass(frozen=True)
class AttributeWeight:
    column: str
    score: float
    weight: float
    move: float
    """How far, in log-odds, each of its coefficients was moved away from zero."""


@dataclass(frozen=True)
class Collinearity:
    column: str
    vif: float
    """GVIF^(1/df) in the full model; for a dropped predictor, when it was dropped."""
    dropped: bool


@dataclass(frozen=True)
class PathStep:
    """One model on the elimination path. The first has removed nothing."""

    removed: str | None
    p: float
    kept: int
    """Terms left, or dummy columns where elimination is by column."""
    balanced_accuracy: float
    aic: float
    chosen: bool = False


@dataclass(frozen=True)
class Tuning:
    """The settings tried on training rows, and the log loss of each on rows it had not seen."""

    settings: list[dict[str, float]]
    log_loss: list[float]
    chosen: dict[str, float]
    seconds: float = math.nan


@dataclass(frozen=True)
class EffectCurve:
    """A numeric predictor's log odds ratio against its median, with a 95% band and a rug."""

    column: str
    x: list[float]
    effect: list[float]
    low: list[float]
    high: list[float]
    rug: list[float]
    """Evenly spaced quantiles of the training values."""


@dataclass
class Details:
    """Each method fills in the parts that it has."""

    estimation: str = ""
    """How the coefficients were estimated, as a phrase: "maximum likelihood"."""
    steps: list[str] = field(default_factory=list)
    """What was done, as sentences for a manuscript."""
    imputations: int = 0
    balanced: bool = False
    recalibrated: bool | None = None
    """None where the output was a risk to begin with."""
    forced: list[str] = field(default_factory=list)
    """Predictors that selection was not allowed to remove."""
    kept_unit: str = "Terms"
    """What `PathStep.kept` counts."""
    intervals: str | None = None
    """The method behind both intervals and p-values, as a phrase: "Wald". None where there are none."""
    after_selection: bool = False
    """The intervals and p-values follow a selection on the same rows, and so are optimistic."""
    coefficients: list[Coefficient] = field(default_factory=list)
    tests: list[TermTest] = field(default_factory=list)
    parameters: int = 0
    """Candidate parameters, before any selection and without the intercept."""
    deviance: float = math.nan
    aic: float = math.nan
    aliased: list[str] = field(default_factory=list)
    separated: list[str] = field(default_factory=list)
    cuts: dict[str, list[float]] = field(default_factory=dict)
    """MDL cut points, with bins (a, b]. A column with none was left out."""
    weights: list[AttributeWeight] = field(default_factory=list)
    collinearity: list[Collinearity] = field(default_factory=list)
    path: list[PathStep] = field(default_factory=list)
    tuning: Tuning | None = None
    curves: list[EffectCurve] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
