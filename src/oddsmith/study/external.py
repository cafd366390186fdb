"""External validation: a saved model, unchanged, on new patients."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from oddsmith.encoding.codes import UNSEEN, is_gap
from oddsmith.encoding.columns import Categorical, Numeric, Plain
from oddsmith.errors import InputError
from oddsmith.methods.recalibration import calibration_line
from oddsmith.metrics.calibration import calibration_intercept
from oddsmith.model.schema import Input, Model
from oddsmith.model.scoring import Scores, load_patients, score
from oddsmith.model.terms import scaled
from oddsmith.model.threshold import ThresholdRule
from oddsmith.numerics.link import expit, logit
from oddsmith.study import verdict
from oddsmith.study.cohort import group_numbers, strata
from oddsmith.study.options import ExternalOptions
from oddsmith.study.outcome import as_outcome, read_outcome
from oddsmith.study.results import Data, ExternalResults, Shift, Update
from oddsmith.study.table_one import table_one
from oddsmith.threads import using_cores
from oddsmith.validation.assess import Assessor
from oddsmith.validation.folds import HeldOut


def run_validation(
    model: Model, source: Any, options: ExternalOptions
) -> tuple[ExternalResults, Model | None]:
    """The results, and the recalibrated model if `options.update` asks for one."""
    patients = load_patients(model, source, options)
    scores = score(model, patients)
    name = patients.source.find(
        options.outcome or model.outcome, "the outcome; give --outcome if it has another name"
    )
    cut = (
        options.event_at_least
        if options.event or options.event_at_least is not None
        else model.event_at_least
    )
    as_outcome(patients.columns[name], cut)
    group = options.group and patients.source.find(options.group, "--group")
    subgroups = [patients.source.find(column, "--subgroups") for column in options.subgroups]
    for column in {group, *subgroups} - {None, name}:
        patients.columns[str(column)].lossless = True
    table = patients.table([name, *([group] if group else []), *subgroups])
    event = (options.event or model.event) if cut is None else None
    outcome = read_outcome(table, name, event, cut, patients.columns[name].not_na)

    used = outcome.known & ~np.isnan(scores.risk)
    y, log_odds = outcome.y[used[outcome.known]], scores.log_odds[used]
    unscored = _unscored(model, scores, outcome.known)
    if y.all() or not y.any():
        reasons = "; ".join(f"{reason} in {count:,}" for reason, count in unscored.items())
        raise InputError(
            f"The rows of {table.name} that the model can score do not hold both outcomes ({reasons})."
        )
    table = replace(table, frame=table.frame.filter(pl.Series(used)))
    groups = group_numbers(table, group) if group else None
    data = Data(
        table.name,
        len(used),
        len(used) - len(outcome.y),
        len(outcome.y) - len(y),
        len(y),
        int(y.sum()),
        name,
        outcome.event,
        outcome.non_event,
        None if groups is None else int(groups.max()) + 1,
    )

    with using_cores(1):
        held = HeldOut(log_odds, scores.risk[used] >= model.threshold, np.zeros(len(y), np.int16))
        assessor = Assessor(y, groups, options.seed)
        metrics, curves = assessor.metrics([held]), assessor.curves(held, model.threshold)
        by_subgroup = [
            row for c in subgroups for row in assessor.strata(held, c, *strata(table, c, "--subgroups"))
        ]
        update = options.update and _recalibration(model, options.update, log_odds, y)
    assert curves is not None
    remedy = "Updating its intercept, or its slope too, recalibrates it."
    reasons_given = [
        *verdict.performance(metrics, calibrated=model.calibrated, remedy=remedy),
        *verdict.enough_to_validate(data),
    ]
    results = ExternalResults(
        data=data,
        predictors=[column.name for column in model.inputs],
        excluded=[],
        findings=[*table.notes, *outcome.findings],
        caveats=list(model.notes),
        labels={column.name: column.label for column in model.inputs if column.label},
        units={c.name: c.unit for c in model.inputs if c.kind == "numeric" and c.unit},
        table_one=table_one(
            [_encoded(c, scores.columns[c.name][used]) for c in model.inputs], y, options.hide_counts_under
        ),
        validation={model.name: metrics},
        model=model.name,
        threshold=model.threshold,
        verdict=verdict.verdict(reasons_given, verdict.EXTERNAL, data),
        auc_interval=assessor.auc_method(held),
        curves={model.name: curves},
        subgroups=by_subgroup,
        training_rows=model.rows,
        training_events=model.events,
        shifts=[
            shift for column in model.inputs for shift in _shifts(column, scores.columns[column.name][used])
        ],
        unscored=unscored,
        update=update or None,
    )
    return results, _updated(model, update, data) if update else None


def _encoded(column: Input, values: np.ndarray) -> Plain:
    return (
        Numeric(column.name, values)
        if column.kind == "numeric"
        else Categorical(column.name, values, column.levels)
    )


def _unscored(model: Model, scores: Scores, known: np.ndarray) -> dict[str, int]:
    """Each refused row counts under its first fault. The cells themselves are not quoted."""
    left, counts = known & np.isnan(scores.risk), {}
    for column in model.inputs:
        values = scores.columns[column.name]
        if column.kind == "numeric":
            reason, rows = (
                "far outside the training range",
                (values < column.plausible_low) | (values > column.plausible_high),
            )
        else:
            reason, rows = "unseen level", values == UNSEEN
        counts[f"{column.name}: {reason}"] = int((left & rows).sum())
        left &= ~rows
    counts["an unreadable number, or too much missing"] = int(left.sum())
    return {reason: count for reason, count in counts.items() if count}


def _shifts(column: Input, values: np.ndarray) -> Iterator[Shift]:
    def standardized(old: float, new: float, variances: float) -> float:
        return (new - old) / math.sqrt(variances / 2) if variances else 0.0 if old == new else math.nan

    def share(kind: Any, level: str | None, old: float, new: float) -> Shift:
        return Shift(
            column.name, kind, level, old, new, standardized(old, new, old * (1 - old) + new * (1 - new))
        )

    known = values[~is_gap(values)]
    if len(known) and column.kind == "numeric":
        mean = float(known.mean())
        yield Shift(
            column.name,
            "number",
            None,
            column.mean,
            mean,
            standardized(column.mean, mean, column.sd**2 + known.var()),
        )
    elif len(known) and column.kind == "categorical":
        shares = np.bincount(known, minlength=len(column.levels)) / len(known)
        yield from (
            share("level", *row) for row in zip(column.levels, column.shares, shares.tolist(), strict=True)
        )
    if column.gap_share or len(known) < len(values):
        yield share("gap", None, column.gap_share, 1 - len(known) / len(values))


def _recalibration(model: Model, kind: Any, log_odds: np.ndarray, y: np.ndarray) -> Update:
    """A threshold that the user set as a risk stays that risk; any other moves so as to flag the same patients."""
    if kind == "slope":
        intercept, slope = calibration_line(log_odds, y, np.ones(len(y)))
    else:
        intercept, slope = calibration_intercept(log_odds, y).estimate, 1.0
    if not slope > 0 or math.isnan(intercept):
        raise InputError("The model does not rank these patients, so --update cannot mend it. Fit a new one.")
    learned = ThresholdRule.parse(model.threshold_rule).kind != "risk"
    return Update(
        kind,
        intercept,
        slope,
        float(expit(intercept + slope * logit(model.threshold))) if learned else model.threshold,
    )


def _updated(model: Model, update: Update, data: Data) -> Model:
    changes = {
        "intercept": update.intercept + update.slope * model.intercept,
        "terms": tuple(scaled(term, update.slope) for term in model.terms),
        "term_means": tuple(update.slope * mean for mean in model.term_means),
        "threshold": update.threshold,
        "calibrated": model.calibrated or update.kind == "slope",
        "notes": (*model.notes, f"Its {update.kind} was recalibrated on {data.rows_used:,} later patients."),
    }
    return model.model_copy(update=changes)
