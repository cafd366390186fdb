"""How many patients a prediction model needs (Riley et al., BMJ 2020; 368: m441)."""

import math
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any, Self

from pydantic import Field, model_validator

from oddsmith.errors import InputError
from oddsmith.options import Options

LARGEST_OPTIMISM = 0.05
RATE_MARGIN = 0.05
CAUTIOUS_SHARE_OF_R2 = 0.15


class SampleSizeOptions(Options):
    """The planned study."""

    parameters: int = Field(ge=1)
    """Candidate parameters: one for each number, and one for each level but the first of each category."""
    prevalence: float = Field(gt=0, lt=1)
    """The expected share of patients with the event, such as 0.2."""
    r2: float | None = Field(None, gt=0, lt=1)
    """The expected Cox-Snell R-squared. With neither this nor --auc, 15% of its maximum is assumed."""
    auc: float | None = Field(None, gt=0.5, lt=1)
    """The expected AUC, from which R-squared is worked out."""
    shrinkage: float = Field(0.9, gt=0, lt=1)
    """The calibration slope to aim for."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.r2 is not None and self.auc is not None:
            raise ValueError("Give --r2 or --auc, not both.")
        return self


@dataclass(frozen=True)
class SampleSize:
    parameters: int
    prevalence: float
    r2: float
    """The Cox-Snell R-squared that was assumed."""
    for_shrinkage: int
    """Rows for a calibration slope of at least 0.9, or the one asked for."""
    for_optimism: int
    """Rows for Nagelkerke's R-squared to be at most 0.05 too high."""
    for_event_rate: int
    """Rows to know the event rate to within 0.05."""
    rows: int
    """The largest of the three."""
    events: int


def sample_size(**options: Any) -> SampleSize:
    """Riley's three criteria, as R's pmsampsize gives them. See `SampleSizeOptions`.

    >>> sample_size(parameters=9, prevalence=0.3122, r2=0.1619).rows
    454
    """
    plan = SampleSizeOptions.parse(options)
    most = largest_r2(plan.prevalence)
    r2 = plan.r2 or (r2_from_auc(plan.auc, plan.prevalence) if plan.auc else CAUTIOUS_SHARE_OF_R2 * most)
    if r2 >= min(most, plan.shrinkage):
        raise InputError(
            f"An R-squared of {r2:.3g} is out of reach: with this prevalence and shrinkage it must be under "
            f"{min(most, plan.shrinkage):.3g}. Give the Cox-Snell value, not Nagelkerke's."
        )

    def rows_for(shrinkage: float) -> int:
        return math.ceil(plan.parameters / ((shrinkage - 1) * math.log(1 - r2 / shrinkage)))

    criteria = (
        rows_for(plan.shrinkage),
        rows_for(r2 / (r2 + LARGEST_OPTIMISM * most)),
        math.ceil((1.96 / RATE_MARGIN) ** 2 * plan.prevalence * (1 - plan.prevalence)),
    )
    rows = max(criteria)
    return SampleSize(
        plan.parameters, plan.prevalence, r2, *criteria, rows, math.ceil(rows * plan.prevalence)
    )


def largest_r2(prevalence: float) -> float:
    return 1 - (prevalence**prevalence * (1 - prevalence) ** (1 - prevalence)) ** 2


def r2_from_auc(auc: float, prevalence: float) -> float:
    """Cox-Snell R-squared when scores are normal in each class (Riley, Van Calster and Collins 2021).

    They simulate this; here it is integrated over a grid of normal quantiles.
    """
    shift = math.sqrt(2) * NormalDist().inv_cdf(auc)
    base = math.log(prevalence / (1 - prevalence))
    grid = [(z / 50, NormalDist().pdf(z / 50) / 50) for z in range(-400, 401)]
    loss = sum(
        share * mass * math.log1p(math.exp(-sign * base - shift * (z + shift / 2)))
        for sign, share in ((1, prevalence), (-1, 1 - prevalence))
        for z, mass in grid
    )
    return 1 - (1 - largest_r2(prevalence)) * math.exp(2 * loss)
