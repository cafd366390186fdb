"""Whether a model is fit to use, and why not, in plain words."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from oddsmith.cohort.cohort import Data
from oddsmith.methods.catalogue import METHODS
from oddsmith.metrics.discrimination import Difference
from oddsmith.metrics.estimate import Metrics
from oddsmith.metrics.sample_size import SampleSize
from oddsmith.study.results import Reason, Verdict
from oddsmith.validation.results import Resamples

WEAK_AUC, SUSPECT_AUC = 0.7, 0.98
GOOD_SLOPES, TOLERABLE_SLOPES = (0.85, 1.2), (0.7, 1.5)
GOOD_RATIOS, TOLERABLE_RATIOS = (0.9, 1.11), (0.75, 1.33)
WORTHWHILE_AUC_GAIN = 0.02
MOST_FAILED = 0.2
FEWEST_EVENTS_TO_VALIDATE = 100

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


def verdict(reasons: Iterable[Reason], headlines: Mapping[str, str], data: Data) -> Verdict:
    ranked = sorted(reasons, key=lambda reason: ("bad", "caution", "good").index(reason.tone))
    tone = ranked[0].tone
    if data.simulated:
        tone = "bad" if tone == "bad" else "caution"
        return Verdict(tone, "Fitted to simulated data: an exercise, not a model for care.", ranked)
    return Verdict(tone, headlines[tone], ranked)


def against_logistic(model: str, differences: Mapping[str, Difference]) -> Iterator[Reason]:
    own = differences.get(model)
    if own and own.estimate <= -0.0005 and (METHODS[model].moves_flags or not own.within_noise):
        noise = ", though that is within noise" if own.within_noise else ""
        text = f"It ranks patients worse than plain logistic regression: its AUC is {-own.estimate:.3f} lower{noise}."
        yield Reason(
            "bad" if not own.within_noise and own.estimate < -WORTHWHILE_AUC_GAIN else "caution", text
        )
    floor = max(own.estimate if own else 0.0, 0.0) + WORTHWHILE_AUC_GAIN
    better = [name for name, gap in differences.items() if gap.estimate > floor and not gap.within_noise]
    if better:
        best = max(better, key=lambda name: differences[name].estimate)
        yield Reason(
            "caution", f"Another model ranks patients clearly better: {METHODS[best].label.lower()}."
        )


def performance(metrics: Metrics, *, calibrated: bool, remedy: str) -> Iterator[Reason]:
    """`remedy` is what to do about poor calibration."""
    auc, slope, ratio = (metrics[name] for name in ("auc", "calibration_slope", "observed_expected"))
    area = f"AUC {auc.estimate:.2f}" if auc.estimate == auc.estimate else "no AUC could be measured"
    if not auc.low > 0.5:
        yield Reason("bad", f"It has not been shown to rank patients better than chance ({area}).")
        return
    if auc.estimate < WEAK_AUC:
        yield Reason("caution", f"It tells patients with and without the event apart only weakly ({area}).")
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
    faults = [
        (
            slope,
            GOOD_SLOPES,
            TOLERABLE_SLOPES,
            "too extreme" if slope.estimate < 1 else "too timid",
            "calibration slope",
        ),
        (
            ratio,
            GOOD_RATIOS,
            TOLERABLE_RATIOS,
            "too high" if ratio.estimate < 1 else "too low",
            "observed / expected",
        ),
    ]
    faults = [fault for fault in faults if not fault[1][0] <= fault[0].estimate <= fault[1][1]]
    for figure, _, (low, high), fault, name in faults:
        sure = figure.high < 1 or figure.low > 1
        text = f"Its risks {'are' if sure else 'may be'} {fault} ({name} {figure.estimate:.2f}; 1 is ideal). {remedy}"
        if figure.estimate != figure.estimate:
            text = f"Its {name} could not be measured."
        yield Reason("bad" if sure and not low <= figure.estimate <= high else "caution", text)
    if not faults:
        yield Reason(
            "good", f"Its risks match the rates that were seen (calibration slope {slope.estimate:.2f})."
        )


def enough_to_fit(data: Data, needed: SampleSize) -> Reason:
    asked = f"Riley's criteria ask for {needed.rows:,} with {needed.parameters:,} candidate parameters"
    if data.rows_used >= needed.rows:
        return Reason("good", f"The study is large enough: it has {data.rows_used:,} rows, and {asked}.")
    return Reason("caution", f"The study is too small: it has {data.rows_used:,} rows, and {asked}.")


def enough_to_validate(data: Data) -> Iterator[Reason]:
    if (rarer := min(data.events, data.rows_used - data.events)) < FEWEST_EVENTS_TO_VALIDATE:
        text = f"Only {rarer} patients had the rarer outcome; a validation needs about {FEWEST_EVENTS_TO_VALIDATE}."
        yield Reason("caution", text)
    if data.rows_dropped > 0.05 * data.rows_used:
        yield Reason(
            "caution", f"The model could not score {data.rows_dropped:,} patients, who are not counted here."
        )


def refits(model: str, resamples: Sequence[Resamples], separated: Sequence[str]) -> Iterator[Reason]:
    for run in resamples:
        if run.model == model and run.failed:
            text = f"{run.failed} of {run.planned} refits failed in the {run.scheme}."
            yield Reason("bad" if run.failed > MOST_FAILED * run.planned else "caution", text)
    if separated:
        more = f" and {len(separated) - 1} more" if separated[1:] else ""
        yield Reason(
            "caution",
            f"The outcome is separated by {separated[0]}{more}, so those effects are very uncertain.",
        )
