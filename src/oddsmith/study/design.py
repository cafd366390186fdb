"""What the results and the model say of follow-up, weights, chosen rows and derived columns."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TypedDict

import numpy as np

from oddsmith.cohorts.cohort import Cohort
from oddsmith.cohorts.design import DesignOptions
from oddsmith.cohorts.follow_up import plain_time
from oddsmith.encoding.encode import encode_series
from oddsmith.encoding.frame import Frame
from oddsmith.inputs.dataset import Dataset
from oddsmith.inputs.rules import NumberRule
from oddsmith.methods.saving import describe_input
from oddsmith.model.inputs import Input
from oddsmith.numerics.link import expit
from oddsmith.validation.incidence import FollowUpSummary, summarise


class DesignResults(TypedDict):
    weighted: bool
    weights: str | None
    follow_up: FollowUpSummary | None
    where: str | None
    derived: dict[str, str]


def describe_design(cohort: Cohort, options: DesignOptions, log_odds: np.ndarray) -> DesignResults:
    weighting, summary = cohort.weighting, None
    if weighting.follow_up and cohort.horizon:
        sampling = np.ones(len(log_odds)) if weighting.sampling is None else weighting.sampling
        column, risk = cohort.horizon.follow_up, expit(log_odds)
        summary = summarise(weighting.follow_up, risk, sampling, column, *plain_time(cohort.horizon))
    return DesignResults(
        weighted=bool(np.ptp(cohort.weights) > 1e-12),
        weights=options.weights,
        follow_up=summary,
        where=options.where,
        derived={step.name: step.expression for step in cohort.derivations},
    )


def describe_raw(
    table: Dataset, names: Sequence[str], frame: Frame, units: Mapping[str, str]
) -> tuple[Input, ...]:
    """Of the columns that derived inputs read. Dates and free text have no rule to store."""
    inputs = []
    for own in (table.columns[name] for name in names):
        if own.rule and own.cells.count():
            rule = (
                replace(own.rule, unit=units.get(own.name, own.unit))
                if isinstance(own.rule, NumberRule)
                else own.rule
            )
            inputs.append(
                describe_input(
                    encode_series(own.cells, own.name, ordered=own.ordered), frame, rule, own.label
                )
            )
    return tuple(inputs)
