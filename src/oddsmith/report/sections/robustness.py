"""How far the results can be trusted: optimism, sample size, stability, other splits, sites and subgroups."""

import math
from collections.abc import Iterator, Sequence
from itertools import groupby

from oddsmith.metrics.catalogue import METRICS
from oddsmith.metrics.estimate import Estimate
from oddsmith.metrics.sample_size import SampleSize
from oddsmith.report import names, text
from oddsmith.report.charts import GUIDE, THIN, Axis, Chart, Line, band, box, ends, whisker
from oddsmith.report.document import Block, Figure, Group, Heading, Paragraph, Row, Section, Table
from oddsmith.report.sections.performance import metrics_table
from oddsmith.study.results import FitResults, ModelResults
from oddsmith.validation.results import Resamples, SingleSplit, Stability, Stratum

SPLIT_METRICS = ("auc", "brier", "calibration_slope", "calibration_intercept", "sensitivity", "specificity")
UNDEFINED = Estimate(math.nan)


def section(results: FitResults) -> Section:
    return Section.of(
        "robustness",
        "How far to trust it",
        Heading("Sample size"),
        Paragraph(enough_rows(results)),
        sample_size(results.sample_size),
        Heading("Overfitting and stability") if results.optimism or results.stability else None,
        _optimism(results),
        *(_stability(results, results.stability) if results.stability else ()),
        Heading("Refits") if results.resamples else None,
        refits(results.resamples),
    )


def enough_rows(results: FitResults) -> str:
    needed, patients = results.sample_size, results.diagnosis.patients
    return (
        f"For {text.counted(needed.parameters, 'candidate parameter')}, Riley's criteria ask for "
        f"{text.count(needed.rows)} patients with {text.counted(needed.events, 'event')}. This study counts as "
        f"{text.count(patients)} independent patients, which "
        f"{'meets' if patients >= needed.rows else 'falls short of'} them."
    )


def sample_size(needed: SampleSize) -> Table:
    criteria = {
        "Little overfitting of the effects (shrinkage)": needed.for_shrinkage,
        "R-squared at most 0.05 too high": needed.for_optimism,
        "Event rate known to within 0.05": needed.for_event_rate,
    }
    rows = [Row([aim, text.count(rows)], strong=rows == needed.rows) for aim, rows in criteria.items()]
    note = (
        f"For an event rate of {text.risk(needed.prevalence)} and a Cox-Snell R-squared of "
        f"{text.fine(needed.r2)} (Riley et al., BMJ 2020; 368: m441)."
    )
    return Table("Riley's criteria", ["Aim", "Patients needed"], rows, note)


def _optimism(results: FitResults) -> Table:
    rows = [
        Row([METRICS[key].label, *map(text.metric_format(key), (each.apparent, each.corrected))])
        for key, each in results.optimism.items()
    ]
    note = (
        "A model flatters itself on its own patients. Harrell's bootstrap measures by how much, and "
        "takes that off."
    )
    return Table("Optimism", ["Measure", "On its own patients", "Corrected"], rows, note)


def _stability(results: FitResults, stability: Stability) -> Iterator[Block]:
    always = all(share == 1 for share in stability.selected.values())
    yield Paragraph(
        text.sentences(
            f"Refitted to {text.counted(stability.draws, 'bootstrap sample')}, the model moves a "
            f"patient's risk by {text.fixed(100 * stability.mean_shift, 1)} percentage points on average, "
            f"and puts {text.percent(stability.reclassified)} of patients on the other side of the "
            "threshold.",
            always and stability.selected and "Every refit used every predictor.",
        )
    )
    if len(stability.spread) > 1:
        risks, low, high = zip(*((each.risk, each.low, each.high) for each in stability.spread), strict=True)
        edges = Line([*risks, math.nan, *risks], [*low, math.nan, *high], THIN, "95% of refits")
        marks = band(risks, low, high), edges, Line([0, 1], [0, 1], GUIDE, "No change")
        chart = Chart(
            Axis.share("Risk by the saved model", risks), Axis.share("Risk by a refit", high), marks, 0.3
        )
        note = "The narrower the band, the less a patient's risk owes to chance in who was studied."
        yield Figure("stability", "How far one patient's risk moves", note, [chart])
    if not always:
        rows = [
            Row([names.label(results, column), text.percent(share, 0)], [box(0, share)])
            for column, share in sorted(stability.selected.items(), key=lambda item: -item[1])
        ]
        axis = Axis.share("Share of refits", steps=2)
        yield Table(
            "How often each predictor is selected",
            ["Predictor", "Selected"],
            rows,
            axis=axis,
            name="selection",
        )


def failures(resamples: Sequence[Resamples]) -> list[str]:
    return [
        f"{names.model_label(each.model)}: {each.failed} of {each.planned} {each.scheme} refits failed"
        + (f" ({each.reason.rstrip('.')})." if each.reason else ".")
        for each in resamples
        if each.failed
    ]


def refits(resamples: Sequence[Resamples]) -> Table:
    rows = [
        Row(
            [
                names.model_label(each.model),
                each.scheme,
                *map(text.count, (each.planned, each.failed, each.separated)),
            ],
            strong=each.failed > 0,
        )
        for each in resamples
    ]
    note = text.sentences(
        "A failed refit is left out of the figures. A separated one had no maximum likelihood, and used Firth's fit.",
        *failures(resamples),
    )
    return Table(
        "How the refits went", ["Model", "Scheme", "Planned", "Failed", "Separated"], rows, note, (0, 1)
    )


def transport(results: ModelResults) -> Section:
    """Performance in other places, at other times and in kinds of patient."""
    blocks: list[Block | None] = []
    if isinstance(results, FitResults):
        blocks += [
            _split("On held-out patients", results.holdout),
            _split("On later patients", results.temporal),
        ]
        blocks += _strata(results, results.sites, "sites", "at each site, when it is left out of training")
        blocks.append(_pooled(results))
    blocks += _strata(results, results.subgroups, "subgroups", "within subgroups")
    title = "Other splits, sites and subgroups" if isinstance(results, FitResults) else "Subgroups"
    return Section.of("subgroups", title, *blocks)


def _pooled(results: FitResults) -> Table:
    rows = [
        Row(
            [
                METRICS[key].label,
                text.interval(own.mean, text.fixed),
                text.limits(own.new_site, text.fixed),
                str(own.sites),
            ]
        )
        for key, own in results.pooled_sites.items()
    ]
    note = "A random-effects pooling of the sites. The prediction interval is where 95% of new sites should fall."
    return Table(
        "What to expect at a new site",
        ["Measure", "Pooled (95% CI)", "Prediction interval", "Sites"],
        rows,
        note,
    )


def _split(title: str, split: SingleSplit | None) -> Table | None:
    if split is None:
        return None
    note = (
        f"{split.description} That is {text.count(split.test_rows)} test rows, with "
        f"{text.counted(split.test_events, 'event')}, and {text.count(split.training_rows)} training rows."
    )
    return metrics_table(title, split.validation, SPLIT_METRICS, note)


def _strata(results: ModelResults, strata: Sequence[Stratum], name: str, where: str) -> list[Table]:
    overall = results.validation.get(results.model, {}).get("auc", UNDEFINED).estimate

    def size(stratum: Stratum) -> str:
        return f"{text.count(stratum.rows)} ({text.count(stratum.events)})"

    def table(title: str, keys: Sequence[str], axis: Axis, note: str, figure: str) -> Table:
        def row(stratum: Stratum) -> Row:
            cells = [
                stratum.level,
                *(size(stratum) if key == "size" else text.metric(stratum.metrics, key) for key in keys),
            ]
            if math.isnan(stratum.metrics.get(keys[0], UNDEFINED).estimate):
                cells[1] = "too few events"
            return Row(cells, whisker(stratum.metrics.get(keys[0], UNDEFINED), axis))

        body = [
            Group(names.label(results, column), [row(stratum) for stratum in members])
            for column, members in groupby(strata, lambda stratum: stratum.column)
        ]
        header = ["", *("Patients (events)" if key == "size" else METRICS[key].label for key in keys)]
        return Table(f"{title} {where}", header, body, note, axis=axis, name=figure)

    def spread(key: str) -> list[float]:
        return ends(stratum.metrics.get(key, UNDEFINED) for stratum in strata)

    auc = Axis.linear("AUC", spread("auc"), steps=3, reference=overall if math.isfinite(overall) else None)
    ratio = Axis.ratio("Observed / expected", spread("observed_expected"), widest=10)
    return [
        table(
            "Ranking",
            ("auc", "size", "sensitivity", "specificity"),
            auc,
            "The dashed line is the AUC of all patients. Brackets hold 95% intervals.",
            name,
        ),
        table(
            "Calibration",
            ("observed_expected", "calibration_slope", "calibration_intercept"),
            ratio,
            "To the right of the dashed line, more events happened than the model expected.",
            f"{name}_calibration",
        ),
    ]
