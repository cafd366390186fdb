"""What validation finds. Everything here is a summary: none of it describes one patient."""

from dataclasses import dataclass

from oddsmith.metrics.calibration import CalibrationCurve
from oddsmith.metrics.classification import Confusion
from oddsmith.metrics.discrimination import Curve
from oddsmith.metrics.estimate import Metrics
from oddsmith.metrics.net_benefit import DecisionCurve, Workload


@dataclass(frozen=True)
class Curves:
    """One model's held-out risks, pooled and seen from several sides."""

    roc: Curve
    precision_recall: Curve
    calibration: CalibrationCurve
    decision: DecisionCurve
    confusion: Confusion
    """Each row is classified at the threshold that its own training rows chose."""
    workloads: list[Workload]


@dataclass(frozen=True)
class Resamples:
    """How one model's refits went."""

    scheme: str
    """Such as "cross-validation" or "bootstrap"."""
    model: str
    planned: int
    failed: int
    separated: int
    """Refits in which the outcome was separated, and which fell back as the saved model would."""
    reason: str | None
    """Why the first failure failed."""


@dataclass(frozen=True)
class Optimism:
    apparent: float
    corrected: float


@dataclass(frozen=True)
class RiskSpread:
    """Where 95% of the bootstrap models put patients to whom the saved model gives about `risk`."""

    risk: float
    low: float
    high: float


@dataclass(frozen=True)
class Stability:
    draws: int
    selected: dict[str, float]
    """The share of bootstrap models that use each predictor."""
    mean_shift: float
    """The mean absolute change in a patient's risk from the saved model to a bootstrap model."""
    reclassified: float
    """The mean share of patients whom a bootstrap model puts on the other side of the threshold."""
    spread: list[RiskSpread]


@dataclass(frozen=True)
class Stratum:
    """Held-out performance within one site or subgroup."""

    column: str
    level: str
    rows: int
    events: int
    metrics: Metrics


@dataclass(frozen=True)
class SingleSplit:
    """Each model trained once and tested once."""

    description: str
    training_rows: int
    test_rows: int
    test_events: int
    validation: dict[str, Metrics]


@dataclass(frozen=True)
class Baselines:
    """What a weighted model's flags must beat to be worth anything."""

    logistic_at_same_flag_rate: Metrics
    flag_everyone: Metrics
