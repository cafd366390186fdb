"""How far the results can be trusted: sample size, what the model rests on, optimism and stability."""

import math
from collections.abc import Iterator, Sequence

from oddsmith.metrics.catalogue import METRICS
from oddsmith.metrics.sample_size import SampleSize
from oddsmith.report import caps, names, text
from oddsmith.report.charts import GUIDE, THIN, Axis, Chart, Line, band, box
from oddsmith.report.document import Block, Figure, Heading, Paragraph, Row, Section, Table
from oddsmith.study.results import FitResults
from oddsmith.validation.results import Resamples, Stability


def section(results: FitResults) -> Section:
    return Section.of(
        "robustness",
        "How far to trust it",
        Heading("Sample size"),
        Paragraph(enough_rows(results)),
        sample_size(results.sample_size),
        *_foundations(results),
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
        f"{text.counted(patients or math.nan, 'independent patient')}, which "
        f"{'meets' if patients >= needed.rows else 'falls short of'} them."
    )


def _foundations(results: FitResults) -> list[Block]:
    found = results.diagnosis
    strongest = text.listing(names.label(results, column) for column in found.strongest)
    words = text.sentences(
        strongest and f"Risks vary most among these patients with {strongest}.",
        found.gap_column
        and found.gap_gain >= 0.0005
        and f"Knowing which values are missing, above all in {names.label(results, found.gap_column)}, adds "
        f"{text.fine(found.gap_gain)} to the AUC on the model's own patients.",
        found.curve_gap
        and "A model with curves fits clearly better, and its risks differ by "
        f"{text.fixed(100 * found.curve_gap, 1)} points on average.",
    )
    return [Heading("What the model rests on"), Paragraph(words)] if words else []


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
            for column, share in sorted(stability.selected.items(), key=lambda item: -item[1])[
                : caps.MOST_ROWS
            ]
        ]
        axis = Axis.share("Share of refits", steps=2)
        yield Table(
            "How often each predictor is selected",
            ["Predictor", "Selected"],
            rows,
            caps.note(len(rows), len(stability.selected), "that were selected most often"),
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
