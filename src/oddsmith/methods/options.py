"""Every option that the methods take."""

import math
from itertools import pairwise
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, field_serializer, field_validator

from oddsmith.model.threshold import ThresholdRule
from oddsmith.options import COMMAS, PAIRS, Names, Options


def _join_pairs(value: Any) -> Any:
    """Let Python callers give an interaction as a pair of names."""
    if isinstance(value, list | tuple):
        return [":".join(item) if isinstance(item, list | tuple) else item for item in value]
    return value


class MethodOptions(Options):
    """Methods."""

    missing: Literal["indicator", "complete-case", "impute"] = "indicator"
    """What to do with gaps: give them their own effect, drop the rows, or impute by chained equations."""
    imputations: int = Field(40, ge=2, le=1000)
    """Imputed data sets for the saved model. Each resample uses at most 5."""
    reference: Annotated[dict[str, str], PAIRS] = Field(default_factory=dict)
    """COL=LEVEL: the level that a column's others are compared with. Repeat for more columns."""
    bands: Annotated[dict[str, Annotated[tuple[float, ...], COMMAS]], PAIRS] = Field(default_factory=dict)
    """COL=10,20,50: cut a number into fixed bands, each of which includes its lower edge."""
    interactions: Annotated[Names, BeforeValidator(_join_pairs)] = ()
    """Pairs such as age:sex, each one more term in logistic, firth, ridge, lasso, smooth and stepwise."""
    threshold: str = "youden"
    """The risk at which a patient is flagged: youden, a risk such as 0.2, or recall=0.9."""
    balance: bool = False
    """Train on equally many events and non-events, by sampling the commoner class."""
    recalibrate: bool = True
    """Turn the scores of weighted, naive Bayes and balanced models into calibrated risks."""
    continuous: Literal["bins", "standardized"] = "bins"
    """How numbers enter a weighted model: as their MDL bins or as z-scores."""
    laplace: float = Field(1.0, gt=0, allow_inf_nan=False)
    """Naive Bayes: the count added to every cell."""
    max_vif: float = Field(10.0, ge=1)
    """Stepwise: drop predictors while the largest variance inflation factor passes this; inf for never."""
    unit: Literal["term", "column"] = "term"
    """Stepwise: remove whole predictors, or single dummy columns."""
    stop: Literal["balanced_accuracy", "p", "aic"] = "balanced_accuracy"
    """Stepwise: the stopping rule."""
    alpha: float = Field(0.05, gt=0, lt=1)
    """Stepwise: remove a candidate only while its p-value passes this."""
    tolerance: float = Field(0.005, ge=0, le=1)
    """Stepwise: how much balanced accuracy a smaller model may lose."""
    keep: Names = ()
    """Stepwise: predictors that must stay."""
    flic: bool = True
    """Firth: refit the intercept, so that the mean risk equals the event rate."""
    penalty: float | None = Field(None, ge=0, allow_inf_nan=False)
    """Ridge, lasso and smooth: a fixed lambda, on glmnet's scale. Learned from the training rows if unset."""
    knots: int | None = Field(None, ge=3, le=7)
    """Smooth: knots in each curve. There are 6, or 4 with a penalty of 0."""
    items: int = Field(6, ge=1, le=12)
    """Points: the most items in the score."""

    @field_validator("bands")
    @classmethod
    def _rising(cls, bands: dict[str, tuple[float, ...]]) -> dict[str, tuple[float, ...]]:
        for edges in bands.values():
            if not edges or not all(a < b for a, b in pairwise([-math.inf, *edges, math.inf])):
                raise ValueError("the edges must rise, as in age=10,20,50")
        return bands

    @field_validator("threshold")
    @classmethod
    def _readable(cls, rule: str) -> str:
        ThresholdRule.parse(rule)
        return rule

    @field_serializer("max_vif")
    def _keep_infinity(self, limit: float) -> float | str:
        return limit if math.isfinite(limit) else "inf"
