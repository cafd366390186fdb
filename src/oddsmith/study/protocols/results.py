"""The results of the two protocols, with the published figures that belong beside them."""

from dataclasses import dataclass

from oddsmith.methods.details import Collinearity, PathStep, Tuning
from oddsmith.metrics.discrimination import Curve
from oddsmith.metrics.estimate import Metrics
from oddsmith.study.results import Results
from oddsmith.validation.results import Resamples

Repeats = dict[str, list[float]]
"""By name, one value for each repeat."""


@dataclass(frozen=True, kw_only=True)
class ProtocolResults(Results):
    paper: str
    """The paper's title, or a description where it has none."""
    protocol: list[str]
    """What was run, a sentence a step."""
    conclusions: list[str]
    """What these rows show, in plain words."""
    resamples: list[Resamples]


@dataclass(frozen=True)
class PublishedCount:
    """A row of the severity paper's Table 5, under the column names of a FAERS cohort."""

    column: str
    level: str
    severe: int
    non_severe: int


@dataclass(frozen=True)
class RuleExample:
    """A row of the severity paper's Table 3."""

    coefficient: float
    weight: float
    published: float
    ours: float


@dataclass(frozen=True)
class Claim:
    """A difference that the severity paper states in words, and ours: LRCS minus `rival`, as a mean of repeats."""

    rival: str
    metric: str
    published: str
    ours: float


@dataclass(frozen=True, kw_only=True)
class SeverityResults(ProtocolResults):
    """`validation` is the paper's way: the mean of the repeats, with the means of their limits.

    `table_one` is the paper's Table 5. Models go by oddsmith's names; `short_names` has the paper's.
    """

    short_names: dict[str, str]
    training_per_class: int
    published_counts: list[PublishedCount]
    rule_examples: list[RuleExample]
    weights: Repeats
    """Table 6: chi-square weights by attribute; NaN where a repeat left the attribute out."""
    published_weights: Repeats
    as_published: dict[str, Repeats]
    """Figures 2 to 4: by model, then metric. Alphabetical references, no recalibration, cut-off 0.5."""
    baselines: dict[str, Repeats]
    """Plain logistic flagging as many cases as LRCS, and flagging everyone, by a readable name."""
    with_defaults: dict[str, Repeats]
    """The logistic models on the same splits with oddsmith's defaults."""
    claims: list[Claim]
    seconds: Repeats
    """Figure 5: by model, the time to train and to score, without tuning."""
    tuning: dict[str, list[Tuning]]
    published_tuning: dict[str, str]


@dataclass(frozen=True)
class Arm:
    """One way to run the viral-load protocol."""

    label: str
    description: str
    test: dict[str, Metrics]
    """On the 30% test rows, by model."""
    cross_validation: dict[str, Metrics]
    roc: dict[str, Curve]
    """Figure 2, on the test rows."""
    columns: int
    """Dummy columns in the full model."""
    kept: list[str]
    """Table 2: the dummy columns that stepwise kept on the 70% training rows."""
    collinearity: list[Collinearity]
    path: list[PathStep]


@dataclass(frozen=True, kw_only=True)
class ViralLoadResults(ProtocolResults):
    """`validation` is the cross-validation of the arm that never tunes on test rows."""

    arms: list[Arm]
    """The paper's way; the same without tuning on test rows; oddsmith's defaults."""
    published: dict[str, dict[str, float]]
    """Figure 1: by model, then metric, where the paper prints one."""
    published_columns: int
    published_kept_count: int
    published_kept: list[str]
    """The 13 of its 14 columns that the paper names."""
