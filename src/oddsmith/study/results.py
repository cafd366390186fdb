"""The results of a study, as plain typed data. `results.json` is these, written out."""

import math
from dataclasses import dataclass, field
from typing import Any, Literal

from pydantic_core import to_json

from oddsmith import __version__
from oddsmith.cohorts.cohort import Data
from oddsmith.cohorts.roles import Excluded
from oddsmith.faers.flow import CohortFlow
from oddsmith.findings import Finding
from oddsmith.methods.details import Details
from oddsmith.metrics.discrimination import Difference
from oddsmith.metrics.estimate import Estimate, Metrics
from oddsmith.metrics.net_benefit import DecisionCurve
from oddsmith.metrics.pooling import Pooled
from oddsmith.metrics.sample_size import SampleSize
from oddsmith.model.threshold import ThresholdRule
from oddsmith.validation.drift import Drift
from oddsmith.validation.incidence import FollowUpSummary
from oddsmith.validation.results import (
    Baselines,
    Curves,
    Optimism,
    Resamples,
    SingleSplit,
    Stability,
    Stratum,
)


@dataclass(frozen=True)
class Cell:
    """A count of rows and its share of the column; or, for a number, the median and quartiles of so many rows.

    A masked cell holds only None.
    """

    count: int | None = None
    share: float | None = None
    median: float | None = None
    q1: float | None = None
    q3: float | None = None


@dataclass(frozen=True)
class TableOneRow:
    column: str
    kind: Literal["number", "level", "gap"]
    level: str | None
    overall: Cell
    event: Cell
    non_event: Cell


@dataclass(frozen=True)
class Reason:
    tone: Literal["good", "caution", "bad", "note"]
    text: str


@dataclass(frozen=True)
class Verdict:
    """Whether the model is fit to use, in plain words. The gravest reasons come first."""

    tone: Literal["good", "caution", "bad"]
    headline: str
    reasons: list[Reason]


@dataclass(frozen=True)
class Rival:
    """Something for the model to beat, on the same patients. Differences are the model's figure minus the rival's."""

    columns: tuple[str, ...]
    """The existing score; or the predictors that were taken away."""
    rows: int
    """That have both a risk and the rival's."""
    recalibrated: bool
    """An existing score was turned into risks: in each fold, or in `validate` on these same patients."""
    metrics: Metrics
    auc_difference: Difference
    brier_difference: Estimate
    decision: DecisionCurve
    own_decision: DecisionCurve
    """The model's, on those rows."""


@dataclass(frozen=True, kw_only=True)
class Results:
    """What every kind of study reports."""

    format_version: int = 1
    oddsmith_version: str = __version__
    data: Data
    predictors: list[str]
    excluded: list[Excluded]
    findings: list[Finding]
    caveats: list[str] = field(default_factory=list)
    """Limits of the data that every view must state."""
    cohort_flow: CohortFlow | None = None
    timing: str = ""
    """How a recipe built the table from dated records, in words."""
    labels: dict[str, str] = field(default_factory=dict)
    units: dict[str, str] = field(default_factory=dict)
    event_name: str = ""
    """The event in words, if it has any."""
    hide_counts_under: int = 0
    """Counts under this are NaN (null in JSON), and the rest are rounded."""
    table_one: list[TableOneRow]
    validation: dict[str, Metrics]
    """By model name, then by the keys of `METRICS`."""

    def to_json(self) -> str:
        return to_json(self, indent=1, inf_nan_mode="null").decode() + "\n"


@dataclass(frozen=True, kw_only=True)
class ModelResults(Results):
    """What is reported of one saved model, whether just fitted or tested on new patients."""

    model: str
    threshold: float
    verdict: Verdict
    auc_interval: str
    """How the AUC's interval was made, as a phrase."""
    curves: dict[str, Curves]
    subgroups: list[Stratum]
    weighted: bool = False
    """The figures allow for sampling weights or censoring, so they are not plain counts of rows."""
    weights: str | None = None
    """The column of sampling weights."""
    follow_up: FollowUpSummary | None = None
    against: Rival | None = None
    """An existing score or risk."""
    where: str | None = None
    derived: dict[str, str] = field(default_factory=dict)
    """Each derived column, and its expression."""


@dataclass(frozen=True)
class OddsRatio:
    estimate: float
    low: float = math.nan
    high: float = math.nan
    p: float = math.nan


@dataclass(frozen=True)
class Association:
    """One level of a category, its reference included; or a number, for a rise of `per` units."""

    column: str
    level: str | None
    reference: str | None
    per: float
    rows: int
    events: int
    crude: OddsRatio
    adjusted: OddsRatio


@dataclass(frozen=True)
class Diagnosis:
    patients: int
    """How many independent patients the rows are worth."""
    strongest: list[str]
    """The predictors whose effects vary most among the patients."""
    gap_gain: float
    """How much AUC the model owes to knowing which values are missing."""
    gap_column: str | None
    curve_gap: float
    """The mean distance from the risks of a model with curves, where that one fits clearly better."""


@dataclass(frozen=True)
class Run:
    """What was done to the rows, beyond what the models' own details say."""

    folds: int
    repeats: int
    seed: int
    threshold_rule: ThresholdRule
    bands: dict[str, tuple[float, ...]]
    event_at_least: float | None
    group: str | None
    time: str | None


@dataclass(frozen=True, kw_only=True)
class FitResults(ModelResults):
    """`validation` and `curves` are from cross-validation, with the saved model first."""

    options: dict[str, Any]
    """The `StudyOptions` as run, with `compare` and `bootstrap` resolved. They repeat a study; no view reads them."""
    run: Run
    details: dict[str, Details]
    """Of each saveable model, fitted to all rows."""
    differences: dict[str, Difference]
    """Each other model's cross-validated AUC minus plain logistic's."""
    baselines: dict[str, Baselines]
    """For each weighted model."""
    optimism: dict[str, Optimism]
    """The saved model's auc, brier and calibration_slope; empty without a bootstrap."""
    stability: Stability | None
    resamples: list[Resamples]
    holdout: SingleSplit | None
    temporal: SingleSplit | None
    sites: list[Stratum]
    sample_size: SampleSize
    diagnosis: Diagnosis
    associations: list[Association] = field(default_factory=list)
    """From plain logistic regression. Empty where the table is too wide for it."""
    added: Rival | None = None
    """The same model without some predictors."""
    association_method: Details = field(default_factory=Details)
    pooled_sites: dict[str, Pooled] = field(default_factory=dict)
    """The auc and observed_expected of the sites that were left out."""


@dataclass(frozen=True)
class Shift:
    """How the new patients differ from the training ones: a mean, or the share with a level or a gap."""

    column: str
    kind: Literal["number", "level", "gap"]
    level: str | None
    training: float
    new: float
    standardized: float
    """The difference over the pooled standard deviation. Beyond 0.2 either way is worth a look."""


@dataclass(frozen=True)
class Update:
    """The recalibration: new log-odds = `intercept` + `slope` * old log-odds."""

    kind: Literal["intercept", "slope"]
    intercept: float
    slope: float
    threshold: float


@dataclass(frozen=True, kw_only=True)
class ExternalResults(ModelResults):
    """A saved model, unchanged, on new patients."""

    training_rows: int
    training_events: int
    shifts: list[Shift]
    unscored: dict[str, int]
    """Rows that got no risk, by reason."""
    update: Update | None
    drift: Drift | None = None
