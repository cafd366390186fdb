"""External validation: a saved model, unchanged, on new patients."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from oddsmith.cohorts.cohort import Cohort, Data, strata
from oddsmith.errors import InputError
from oddsmith.inputs.codes import is_gap
from oddsmith.methods.recalibration import calibration_line
from oddsmith.metrics.calibration import calibration_curve, calibration_intercept
from oddsmith.model.inputs import Input
from oddsmith.model.schema import ModelFile
from oddsmith.model.terms import scaled
from oddsmith.model.threshold import ThresholdRule
from oddsmith.numerics.link import expit, logit
from oddsmith.records.build import Built
from oddsmith.study import over_time, verdict
from oddsmith.study.describe import describe
from oddsmith.study.design import describe_design
from oddsmith.study.disclosure import ROUNDING, Disclosure
from oddsmith.study.equation import equation_model
from oddsmith.study.event_name import with_horizon
from oddsmith.study.from_records import patients_to_test
from oddsmith.study.options import ExternalOptions
from oddsmith.study.results import ExternalResults, Reason, Shift, Update, Verdict
from oddsmith.study.rivals import against_on_new_patients
from oddsmith.tables.formats import open_source
from oddsmith.threads import using_cores
from oddsmith.validation.assess import Assessor
from oddsmith.validation.folds import HeldOut

NEWTON_STEPS = 4
EXACT_MATCH = 1e-7
SEEN = (
    "Its risks add up exactly to the events seen, so it was calibrated on these patients. Test it on others."
)


@using_cores()
def run_validation(
    model: ModelFile | None, source: Any, options: ExternalOptions
) -> tuple[ExternalResults, ModelFile | None]:
    """The results, and the recalibrated model if `options.update` asks for one."""
    if model is None:
        source = open_source(source, options, [options.outcome] if options.outcome else [])
        model = equation_model(source, options)
    new, built, time = patients_to_test(model, source, options)
    cohort, frame = new.cohort, new.cohort.frame
    if model.event:
        _refuse_training_rows(model, cohort)
    model, disclosure = _with_outcome(model, cohort, options), Disclosure(options.hide_counts_under)
    trained = disclosure.model(model)
    held = HeldOut(new.log_odds, expit(new.log_odds) >= model.threshold, np.zeros(frame.rows, np.int16))
    assessor = Assessor(frame.y, frame.groups, options.seed, cohort.weighting)
    metrics, curves = assessor.metrics([held]), assessor.curves(held, model.threshold)
    update = _recalibration(model, options.update, new.log_odds, cohort) if options.update else None
    name = options.risk or model.name
    results = ExternalResults(
        **describe(cohort),
        validation={name: metrics},
        **describe_design(cohort, new.design, new.log_odds),
        against=against_on_new_patients(cohort, new.design.against, held, assessor)
        if new.design.against
        else None,
        event_name=model.event_name or "",
        model=name,
        threshold=model.threshold,
        verdict=verdict.PENDING,
        auc_interval=assessor.auc_method(held),
        curves={name: curves} if curves else {},
        subgroups=[
            row
            for c in new.subgroups
            for row in assessor.strata(held, c, *strata(cohort.table, c, "--subgroups"))
        ],
        training_rows=trained.rows,
        training_events=trained.events,
        shifts=[
            shift
            for column in trained.inputs
            for shift in _shifts(column, frame.arrays[column.name])
            if model.rows
        ],
        unscored=new.unscored,
        update=update,
        timing=built.timing if built else "",
        drift=over_time.drift(cohort, held, cohort.weighting, time, options.every or "quarter", options.seed)
        if time
        else None,
    )
    remedy = _remedy(new.log_odds, frame.y, cohort.weights)

    # An update makes expected risk meet the observed to many digits, which chance does not.
    seen = abs(metrics["observed_expected"].estimate - 1) < EXACT_MATCH and np.ptp(new.log_odds) > 0

    def judge(own: ExternalResults) -> Verdict:
        more = [*over_time.reasons(own.drift), *([Reason("caution", SEEN)] if seen else [])]
        return verdict.of_validation(own, calibrated=model.calibrated, remedy=remedy, more=more)

    results = verdict.judged(judge, results, disclosure.results(results))
    if update is None:
        return results, None
    return results, disclosure.model(_updated(model, update, results.data, built), frame.rows)


def _with_outcome(model: ModelFile, cohort: Cohort, options: ExternalOptions) -> ModelFile:
    """The study says what the risk is of, for an equation, for another cut-off and for a new horizon."""
    cut = options.event_at_least
    recut = model.event_at_least is not None and cut not in (None, model.event_at_least)
    if model.event and not recut and (model.horizon or not cohort.horizon):
        return model
    said = {
        "outcome": cohort.data.outcome,
        "event": cohort.data.event,
        "non_event": cohort.data.non_event,
        "event_at_least": model.event_at_least if cut is None and not options.event else cut,
        "outcome_as": {} if recut else model.outcome_as,
        "horizon": cohort.horizon or model.horizon,
        "event_name": with_horizon("" if recut else model.event_name or "", cohort) or None,
    }
    return model.model_copy(update=said)


def _refuse_training_rows(model: ModelFile, cohort: Cohort) -> None:
    """Other patients would not match the training ones in number, in events and in every mean and share."""
    data, rounded = cohort.data, not model.rows % ROUNDING and not model.events % ROUNDING
    slack = ROUNDING / 2 if rounded else 0.01
    complete = ~np.any(
        [is_gap(values) for values in cohort.frame.arrays.values()] or [np.zeros(data.rows_used)], axis=0
    )
    for rows in (np.ones(data.rows_used, bool), complete):
        # Some training rows get no risk, such as those with a level that was too rare to keep.
        lacking = model.rows - rows.sum()
        room = slack + max(lacking, 0)
        if (
            not -slack <= lacking <= slack + min(data.rows_dropped, model.rows / 20)
            or abs(model.events - cohort.frame.y[rows].sum()) > room
        ):
            continue
        shifts = (
            shift
            for column in model.inputs
            for shift in _shifts(column, cohort.frame.arrays[column.name][rows])
        )
        sizes = (abs(s.standardized) if s.kind == "number" else abs(s.new - s.training) for s in shifts)
        if all(size * model.rows <= 3 * room for size in sizes):
            raise InputError(
                f"{data.name} holds the patients that the model was fitted to, so it cannot test the model. "
                "Give new patients. The report that came with the model already allows for overfitting."
            )


def _remedy(log_odds: np.ndarray, y: np.ndarray, weights: np.ndarray) -> str:
    """The least update that brings these patients' calibration curve to the diagonal."""
    shift = calibration_intercept(log_odds, y, weights).estimate
    for kind, (intercept, slope) in (
        ("intercept", (shift, 1.0)),
        ("slope and intercept", calibration_line(log_odds, y, weights)),
    ):
        if slope > 0 and not math.isnan(intercept):
            curve = calibration_curve(intercept + slope * log_odds, y, weights)
            if curve.p > 0.01 or (
                curve.mean_error <= verdict.GOOD_ERRORS[0] and curve.p90_error <= verdict.GOOD_ERRORS[1]
            ):
                return f"Updating its {kind} would mend that."
    return "No update would mend that: it needs fitting anew."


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


def _recalibration(model: ModelFile, kind: Any, log_odds: np.ndarray, cohort: Cohort) -> Update:
    """A threshold that the user set as a risk stays that risk; any other moves so as to flag the same patients."""
    y, weights = cohort.frame.y, cohort.weights
    if kind == "slope":
        intercept, slope = calibration_line(log_odds, y, weights)
    else:
        intercept, slope = calibration_intercept(log_odds, y, weights).estimate, 1.0
    if not slope > 0 or math.isnan(intercept):
        raise InputError("The model does not rank these patients, so --update cannot mend it. Fit a new one.")
    for _ in range(NEWTON_STEPS if cohort.weighting.follow_up else 0):
        # Expected risk is that of all the patients, the censored too, and it is what must meet the observed.
        risk, everyone = expit(intercept + slope * log_odds), cohort.weighting.sampling
        short = np.average(y, weights=weights) - np.average(risk, weights=everyone)
        intercept += float(short / np.average(risk * (1 - risk), weights=everyone))
    learned = ThresholdRule.parse(model.threshold_rule).kind != "risk"
    return Update(
        kind,
        intercept,
        slope,
        float(expit(intercept + slope * logit(model.threshold))) if learned else model.threshold,
    )


def _updated(model: ModelFile, update: Update, data: Data, built: Built | None) -> ModelFile:
    changes: dict[str, Any] = {
        "intercept": update.intercept + update.slope * model.intercept,
        "terms": tuple(scaled(term, update.slope) for term in model.terms),
        "term_means": tuple(update.slope * mean for mean in model.term_means),
        "threshold": update.threshold,
        "calibrated": model.calibrated or update.kind == "slope",
        "notes": (*model.notes, f"Its {update.kind} was recalibrated on {data.rows_used:,} later patients."),
    }
    if built and model.recipe:
        # It has now seen these patients too, so the next validation starts after them.
        starts = filter(None, (model.recipe.last_start, built.recipe.last_start))
        changes["recipe"] = model.recipe.model_copy(update={"last_start": max(starts, default=None)})
    return model.model_copy(update=changes)
