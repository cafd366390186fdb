"""Whether a model is fit to use, and why not, in plain words. It reads the results and nothing else."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from statistics import NormalDist
from typing import Any, TypeVar

from oddsmith.methods.catalogue import METHODS
from oddsmith.metrics.estimate import Z95, Estimate, Metrics
from oddsmith.study.results import ExternalResults, FitResults, ModelResults, Reason, Verdict
from oddsmith.tables.names import counted, listed
from oddsmith.validation.results import Stratum

USEFUL_AUC, CHANCE_LIKE_AUC, SUSPECT_AUC = 0.7, 0.6, 0.98
WORTHWHILE_AUC_GAIN = 0.02
GOOD_ERRORS, TOLERABLE_ERRORS = (0.025, 0.05), (0.05, 0.12)
"""The mean and the 90th percentile of the calibration curve's distance from the diagonal."""
GOOD_RATIO, TOLERABLE_RATIO = 1.11, 1.33
GOOD_LOCAL_RATIO, TOLERABLE_LOCAL_RATIO = 1.25, 2.0
MOST_CURVE_GAP = 0.025
MOST_FAILED, MOST_UNKNOWN, MOST_UNSCORED = 0.2, 0.2, 0.05
FEWEST_EVENTS_TO_VALIDATE = 100
PENDING = Verdict("caution", "", [])
TONES = ("bad", "caution", "good", "note")
HIDDEN_FAULT = "It has a fault that rests on counts which are hidden or rounded here."
Kind = TypeVar("Kind", bound=ModelResults)

INTERNAL = {
    "good": "Sound on these patients. Test it on new ones before it guides care.",
    "caution": "Use with caution, and only after testing it on new patients.",
    "bad": "Not fit to guide care.",
}
EXTERNAL = {
    "good": "The model holds up on these new patients.",
    "caution": "Use with caution on patients like these.",
    "bad": "Not fit to guide the care of patients like these, as it stands.",
}


def judged(judge: Callable[[Kind], Verdict], whole: Kind, shown: Kind) -> Kind:
    """The reasons quote only what may be `shown`, but hiding a count never makes a verdict kinder."""
    found, true = judge(shown), judge(whole)
    if TONES.index(true.tone) < TONES.index(found.tone):
        found = replace(true, reasons=[Reason(true.tone, HIDDEN_FAULT), *found.reasons])
    return replace(shown, verdict=found)


def of_fit(results: FitResults, *, calibrated: bool) -> Verdict:
    needed, patients = results.sample_size, results.diagnosis.patients
    large = patients >= needed.rows
    size = (
        f"The study is {'large enough' if large else 'too small'}: it counts as {patients:,} independent patients, "
        f"and Riley's criteria ask for {needed.rows:,} with {needed.parameters:,} candidate parameters."
    )
    bent = results.diagnosis.curve_gap > 0
    reasons = [
        *_against_rivals(results),
        *_performance(
            results,
            calibrated,
            "The smooth model follows these patients more closely." if bent else "",
            trusted=large,
        ),
        Reason("good" if large else "caution", size),
        *_foundations(results),
        *_refits(results),
        *_elsewhere(results, "at sites that it was not trained on", results.sites),
    ]
    for where, split in (
        ("On later patients", results.temporal),
        ("On the held-out patients", results.holdout),
    ):
        if split and min(split.test_events, split.test_rows - split.test_events) >= 10:
            reasons += _local(where, split.validation[results.model], results, 1)
    return _verdict(reasons, results, INTERNAL)


def of_validation(
    results: ExternalResults, *, calibrated: bool, remedy: str, more: Iterable[Reason] = ()
) -> Verdict:
    """`remedy` names an update that was seen to mend the calibration on these patients, or says that none does."""
    data, reasons = results.data, [*_performance(results, calibrated, remedy, trusted=True), *more]
    if not min(data.events, data.rows_used - data.events) >= FEWEST_EVENTS_TO_VALIDATE:
        reasons.append(
            Reason(
                "caution",
                f"Under {FEWEST_EVENTS_TO_VALIDATE} patients had the rarer outcome, which is too few for a validation.",
            )
        )
    if data.rows_dropped > MOST_UNSCORED * data.rows_used:
        reasons.append(
            Reason(
                "caution",
                f"The model could not score {data.rows_dropped:,} patients, who are not counted here.",
            )
        )
    return _verdict(reasons, results, EXTERNAL)


def _verdict(own: Iterable[Reason], results: ModelResults, headlines: Mapping[str, str]) -> Verdict:
    reasons = [
        *own,
        *_against_score(results),
        *_elsewhere(results, "in subgroups", results.subgroups),
        *_data(results),
    ]
    ranked = sorted(reasons, key=lambda reason: TONES.index(reason.tone))
    tone = "good" if ranked[0].tone == "note" else ranked[0].tone
    if results.data.simulated:
        return Verdict(
            "bad" if tone == "bad" else "caution",
            "Fitted to simulated data: an exercise, not a model for care.",
            ranked,
        )
    return Verdict(tone, headlines[tone], ranked)


def _label(results: ModelResults, column: str) -> str:
    return results.labels.get(column) or column


def _performance(results: ModelResults, calibrated: bool, remedy: str, *, trusted: bool) -> Iterator[Reason]:
    """In a small study the folds' calibration says little of the saved model's, so it is not `trusted` to condemn."""
    metrics = results.validation[results.model]
    auc, ratio = metrics["auc"], metrics["observed_expected"]
    # A figure just under a cut-off must not be printed as the cut-off.
    places = 3 if any(USEFUL_AUC - 0.005 <= own < USEFUL_AUC for own in (auc.estimate, auc.low)) else 2
    area = (
        f"AUC {auc.estimate:.{places}f}, from {auc.low:.{places}f} to {auc.high:.{places}f}"
        if auc.low == auc.low
        else "no AUC could be measured"
    )
    if not auc.low > 0.5:
        yield Reason("bad", f"It has not been shown to rank patients better than chance ({area}).")
        return
    if auc.estimate < USEFUL_AUC:
        yield Reason("caution", f"It tells patients with and without the event apart only weakly ({area}).")
    elif auc.low < USEFUL_AUC:
        yield Reason(
            "caution",
            f"It may tell patients apart only weakly: the AUC could be under {USEFUL_AUC} ({area}).",
        )
    elif auc.estimate > SUSPECT_AUC:
        yield Reason(
            "caution",
            f"It is almost perfect ({area}). Check that no predictor is recorded after the outcome.",
        )
    else:
        yield Reason("good", f"It tells patients with and without the event apart usefully ({area}).")
    if not calibrated:
        yield Reason(
            "bad", "Its output is a score that was not recalibrated, and must not be read as a risk."
        )
        return

    curve = results.curves[results.model].calibration
    if math.isnan(curve.mean_error):
        yield Reason("caution", "Its calibration could not be measured.")
        return
    errors = f"off by {100 * curve.mean_error:.1f} points of risk on average, "
    errors += f"and by over {100 * curve.p90_error:.1f} for a tenth of patients"
    rate = _event_rate(results)
    grave = curve.mean_error > TOLERABLE_ERRORS[0] or curve.p90_error > TOLERABLE_ERRORS[1]
    astray = (
        curve.mean_error > min(GOOD_ERRORS[0], min(rate, 1 - rate) / 4) or curve.p90_error > GOOD_ERRORS[1]
    )
    shifted = (ratio.low > 1 or ratio.high < 1) and _times(ratio) > GOOD_RATIO
    if shifted:
        text = f"Its risks are too {'high' if ratio.estimate < 1 else 'low'} "
        text += f"(observed / expected {ratio.estimate:.2f}): {errors}."
        yield Reason(
            "bad" if grave or _times(ratio) > TOLERABLE_RATIO else "caution", f"{text} {remedy}".strip()
        )
    elif astray and curve.p < 0.01 and (trusted or curve.p < 1e-4):
        yield Reason(
            "bad" if grave and trusted else "caution",
            f"Its risks do not match the rates that were seen: {errors}. {remedy}".strip(),
        )
    elif curve.mean_error > TOLERABLE_ERRORS[0] and trusted:
        yield Reason(
            "caution", f"Its risks may not match the rates that were seen: {errors}, which could be noise."
        )
    else:
        yield Reason(
            "good" if trusted else "note",
            f"Its risks match the rates that were seen{', within noise' if astray else ''}: {errors}.",
        )


def _event_rate(results: ModelResults) -> float:
    """Weighted, as the confusion table is."""
    seen = results.curves[results.model].confusion if results.model in results.curves else None
    rate = seen and (seen.true_positives + seen.false_negatives) / (sum(vars(seen).values()) or 1)
    return rate if rate and not math.isnan(rate) else results.data.events / results.data.rows_used


def _against_score(results: ModelResults) -> Iterator[Reason]:
    if rival := results.against:
        gap, name = rival.auc_difference, _label(results, rival.columns[0])
        if gap.within_noise:
            yield Reason("note", f"It has not been shown to rank patients better than {name}.")
        else:
            tone: Any = "good" if gap.estimate > 0 else "caution"
            way = ("better", "higher") if gap.estimate > 0 else ("worse", "lower")
            yield Reason(
                tone, f"It ranks patients {way[0]} than {name}: its AUC is {abs(gap.estimate):.3f} {way[1]}."
            )


def _times(ratio: Estimate) -> float:
    """How many times too high, or too low."""
    return max(ratio.estimate, 1 / ratio.estimate) if ratio.estimate else math.inf


def _against_rivals(results: FitResults) -> Iterator[Reason]:
    differences, own = results.differences, results.differences.get(results.model)
    if own and own.estimate <= -0.0005 and (METHODS[results.model].moves_flags or not own.within_noise):
        noise = ", though that is within noise" if own.within_noise else ""
        text = f"It ranks patients worse than plain logistic regression: its AUC is {-own.estimate:.3f} lower{noise}."
        short = METHODS[results.model].beside  # A short score gives up some ranking on purpose.
        yield Reason(
            "bad"
            if not own.within_noise and own.estimate < -WORTHWHILE_AUC_GAIN and not short
            else "caution",
            text,
        )
    floor = max(own.estimate if own else 0.0, 0.0) + WORTHWHILE_AUC_GAIN
    if better := [name for name, gap in differences.items() if gap.estimate > floor and not gap.within_noise]:
        best = max(better, key=lambda name: differences[name].estimate)
        yield Reason(
            "caution", f"Another model ranks patients clearly better: {METHODS[best].label.lower()}."
        )


def _foundations(results: FitResults) -> Iterator[Reason]:
    found, rate = results.diagnosis, _event_rate(results)
    if found.curve_gap > min(MOST_CURVE_GAP, min(rate, 1 - rate) / 4):
        yield Reason(
            "bad" if found.curve_gap > TOLERABLE_ERRORS[0] else "caution",
            f"Straight lines do not fit these patients. The smooth model fits clearly better, and its risks "
            f"differ by {100 * found.curve_gap:.1f} points on average.",
        )
    if found.gap_column and found.gap_gain > WORTHWHILE_AUC_GAIN:
        yield Reason(
            "caution",
            f"It owes {found.gap_gain:.2f} of its AUC to which values are missing, above all in "
            f"{_label(results, found.gap_column)}, and would fail if recording changed. Imputing the gaps ends that.",
        )
    if found.strongest:
        names = listed([_label(results, column) for column in found.strongest], quoted=False)
        yield Reason(
            "note", f"Its strongest {'predictors are' if found.strongest[1:] else 'predictor is'} {names}."
        )


def _refits(results: FitResults) -> Iterator[Reason]:
    for run in results.resamples:
        if run.model == results.model and run.failed:
            text = f"{run.failed} of {run.planned} refits failed in the {run.scheme}."
            yield Reason("bad" if run.failed > MOST_FAILED * run.planned else "caution", text)
    if separated := results.details[results.model].separated:
        yield Reason(
            "caution",
            f"The outcome is separated by {listed(separated, 1, quoted=False)}, so those effects are very uncertain.",
        )


def _data(results: ModelResults) -> Iterator[Reason]:
    data = results.data
    if (unknown := data.rows_without_outcome / (data.rows_used + data.rows_without_outcome)) > MOST_UNKNOWN:
        text = f"{unknown:.0%} of the patients have no outcome. If they differ from the rest, the risks are wrong."
        yield Reason("bad" if unknown > 0.5 else "caution", text)
    if overruled := dict.fromkeys(
        f.column or "the table" for f in results.findings if f.code.endswith("_kept")
    ):
        names = listed([_label(results, column) for column in overruled], quoted=False)
        yield Reason("caution", f"A check on {names} was overruled. The figures hold only if that was right.")


def _elsewhere(results: ModelResults, where: str, strata: Sequence[Stratum]) -> Iterator[Reason]:
    measured = [stratum for stratum in strata if _is_measured(stratum.metrics)]
    faults = [
        reason
        for stratum in measured
        for reason in _local(
            f"Where {_label(results, stratum.column)} is {stratum.level}",
            stratum.metrics,
            results,
            len(measured),
        )
        if reason.tone != "good"
    ]
    faults.sort(key=lambda reason: reason.tone != "bad")
    yield from faults[:3]
    if faults[3:]:
        yield Reason("caution", f"It has {counted(len(faults) - 3, 'more such fault')} {where}.")
    if measured[1:] and not faults:
        yield Reason("good", f"It does no worse, beyond noise, {where}.")


def _is_measured(metrics: Metrics) -> bool:
    return not all(math.isnan(metrics[name].estimate) for name in ("auc", "observed_expected"))


def _local(where: str, metrics: Metrics, results: ModelResults, comparisons: int) -> list[Reason]:
    """Faults beyond noise in some of the patients, with limits widened for the number of places looked at."""
    auc, ratio, reasons = metrics["auc"], metrics["observed_expected"], []
    widening = NormalDist().inv_cdf(1 - 0.025 / comparisons) / Z95
    at_best = auc.estimate + widening * (auc.high - auc.estimate)
    overall = results.validation[results.model]["auc"].estimate
    if at_best < overall and auc.estimate < min(USEFUL_AUC, overall - 2 * WORTHWHILE_AUC_GAIN):
        hopeless = auc.estimate < CHANCE_LIKE_AUC and at_best < USEFUL_AUC
        how = "little better than chance" if hopeless else "only weakly"
        reasons.append(
            Reason("bad" if hopeless else "caution", f"{where}, it ranks {how} (AUC {auc.estimate:.2f}).")
        )
    low, high = (ratio.estimate + widening * (limit - ratio.estimate) for limit in (ratio.low, ratio.high))
    if (low > 1 or high < 1) and _times(ratio) > GOOD_LOCAL_RATIO:
        way = "high" if ratio.estimate < 1 else "low"
        text = f"{where}, its risks are too {way} (observed / expected {ratio.estimate:.2f})."
        reasons.append(Reason("bad" if _times(ratio) > TOLERABLE_LOCAL_RATIO else "caution", text))
    if not _is_measured(metrics):
        return [Reason("caution", f"{where}, it could not be judged.")]
    return reasons or [Reason("good", f"{where}, it does no worse, beyond noise (AUC {auc.estimate:.2f}).")]
