"""The tables and figures of the severity paper, ours beside the published ones."""

import math
from collections.abc import Mapping, Sequence
from itertools import groupby
from statistics import fmean

import numpy as np

from oddsmith.metrics.catalogue import METRICS
from oddsmith.metrics.estimate import Estimate
from oddsmith.report import names, text
from oddsmith.report.charts import BLUE, INK, VERMILION, Axis, Line, Mark, Pen, box, uprights
from oddsmith.report.document import Group, Paragraph, Row, Section, Table
from oddsmith.report.sections import patients
from oddsmith.report.sections.performance import metrics_table
from oddsmith.report.sections.workings import settings
from oddsmith.study.protocols.results import Repeats, SeverityResults

MEASURES = {"accuracy": "Accuracy", "precision": "Precision", "sensitivity": "Recall", "f_score": "F-score"}
PROPOSED = "weighted-chi2"
FIGURES = {
    "Figure 2. LRCS against plain logistic regression": ("logistic",),
    "Figure 3. LRCS against the other weightings": ("weighted-ig", "weighted-kl"),
    "Figure 4. LRCS against other classifiers": ("tree", "forest", "forest-tuned", "svm", "svm-tuned"),
}


def sections(results: SeverityResults) -> list[Section]:
    key = "; ".join(f"{short}, {names.model_phrase(name)}" for name, short in results.short_names.items())
    figures = [
        _box_plots(results, title, rivals, f"figure_{i}")
        for i, (title, rivals) in enumerate(FIGURES.items(), 2)
    ]
    everything = {short_name(results, name): metrics for name, metrics in results.validation.items()}
    return [
        Section.of(
            "results",
            "The paper's comparisons",
            Paragraph(key and f"The models go by the paper's names: {key}.", "note"),
            _claims(results),
            *figures,
            metrics_table(
                "Every model, the paper's way",
                everything,
                (*MEASURES, "specificity", "auc", "brier"),
                "Means of the repeats, with the means of their 95% limits. Sensitivity is the paper's "
                "recall.",
            ),
        ),
        Section.of(
            "baselines",
            "What the weighting gains",
            Paragraph(
                "The paper's rule moves the point at which cases are flagged, so its gain depends on the "
                "reference levels and on the test rows' event rate. These two tables show how much of it "
                "remains."
            ),
            _against_baselines(results),
            means_table(results, "The same splits with oddsmith's defaults", results.with_defaults),
        ),
        Section.of("weights", "Attribute weights", _rule(results), _weights(results)),
        Section.of("times", "Running time", _times(results), _tuning(results)),
        patients.section(results, "Table 5. The cohort", _published_counts(results)),
    ]


def short_name(results: SeverityResults, name: str) -> str:
    return results.short_names.get(name) or names.model_label(name)


def _known(values: Sequence[float]) -> list[float]:
    return [value for value in values if math.isfinite(value)]


def _mean(values: Sequence[float]) -> float:
    return fmean(_known(values) or [math.nan])


def _with_range(values: Sequence[float], show: text.Format) -> str:
    known = _known(values)
    return text.interval(Estimate(fmean(known), min(known), max(known)) if known else None, show)


def _box_plot(values: Sequence[float], colour: str) -> list[Mark]:
    if not _known(values):
        return []
    least, first, median, third, most = np.percentile(_known(values), [0, 25, 50, 75, 100]).tolist()
    return [
        Line([least, most], [0, 0], Pen(colour, 1.2)),
        box(first, third, colour, 0.55),
        uprights([(median, -0.24, 0.24)], Pen(INK, 1.2)),
    ]


def _box_plots(results: SeverityResults, title: str, rivals: Sequence[str], figure: str) -> Table | None:
    models = {
        name: results.as_published[name] for name in (PROPOSED, *rivals) if name in results.as_published
    }
    if len(models) < 2:
        return None
    everything = [value for repeats in models.values() for key in MEASURES for value in repeats.get(key, ())]
    axis = Axis.linear("On the test rows", everything, text.risk, steps=4)

    def row(name: str, values: Sequence[float]) -> Row:
        colour = VERMILION if name == PROPOSED else BLUE
        return Row([short_name(results, name), _with_range(values, text.percent)], _box_plot(values, colour))

    body = [
        Group(label, [row(name, repeats.get(key, ())) for name, repeats in models.items()])
        for key, label in MEASURES.items()
    ]
    note = (
        "Each box spans the quartiles of the repeats, with a stroke at their median and a line over "
        "their range."
    )
    return Table(title, ["", "Mean (range)"], body, note, axis=axis, name=figure)


def _claims(results: SeverityResults) -> Table:
    body = [
        Group(
            f"LRCS against {short_name(results, rival)}",
            [
                Row(
                    [
                        MEASURES.get(each.metric) or METRICS[each.metric].label,
                        each.published,
                        text.signed(100 * each.ours, 1),
                    ]
                )
                for each in members
            ],
        )
        for rival, members in groupby(results.claims, lambda claim: claim.rival)
    ]
    note = "The paper prints no scores, only these differences. Ours are means of the repeats."
    header = ["", "The paper says", "Ours, in percentage points"]
    return Table("What the paper claims, and what these rows give", header, body, note, prose=(0, 1))


def means_table(
    results: SeverityResults,
    title: str,
    models: Mapping[str, Repeats],
    more: Sequence[str] = ("specificity", "auc"),
) -> Table:
    labels = MEASURES | {key: METRICS[key].label for key in more}
    keys = [key for key in labels if any(key in repeats for repeats in models.values())]
    rows = [
        Row(
            [
                short_name(results, name),
                *(text.metric_format(key)(_mean(repeats.get(key, ()))) for key in keys),
            ]
        )
        for name, repeats in models.items()
    ]
    return Table(title, ["Model", *(labels[key] for key in keys)], rows, "Means of the repeats.")


def _against_baselines(results: SeverityResults) -> Table:
    proposed = {name: repeats for name, repeats in results.as_published.items() if name == PROPOSED}
    return means_table(results, "LRCS against two plain rules", proposed | results.baselines)


def _rule(results: SeverityResults) -> Table:
    rows = [
        Row(
            [
                text.fine(each.coefficient),
                text.fixed(each.weight),
                text.measure(each.published),
                text.fine(each.ours),
            ]
        )
        for each in results.rule_examples
    ]
    note = "Each coefficient moves away from zero by |ln weight|."
    return Table("Table 3. The weighting rule", ["Coefficient", "Weight", "Published", "Ours"], rows, note)


def _weights(results: SeverityResults) -> Table:
    body = []
    for column in results.weights | results.published_weights:
        sides = {"ours": results.weights.get(column), "published": results.published_weights.get(column)}
        body.append(
            (names.label(results, column), {side: values for side, values in sides.items() if values})
        )
    repeats = max((len(values) for _, sides in body for values in sides.values()), default=0)

    def row(side: str, values: list[float]) -> Row:
        return Row([side, *map(text.fixed, values), *[""] * (repeats - len(values))])

    groups = [Group(name, [row(*each) for each in sides.items()]) for name, sides in body]
    note = "A dash marks a repeat that found no cut in a number, and so left it out."
    return Table(
        "Table 6. Chi-square weights in each repeat", ["", *map(str, range(1, repeats + 1))], groups, note
    )


def _times(results: SeverityResults) -> Table:
    means = {name: _mean(seconds) for name, seconds in results.seconds.items()}
    axis = Axis.linear("Seconds", [0, *means.values()], steps=4)
    rows = [
        Row(
            [short_name(results, name), _with_range(seconds, lambda value: text.measure(value, 2))],
            [box(0, means[name], VERMILION if name == PROPOSED else BLUE)],
        )
        for name, seconds in results.seconds.items()
    ]
    note = "The time to train and to score, without tuning, on the machine that made this report."
    return Table(
        "Figure 5. Running time", ["Model", "Mean seconds (range)"], rows, note, axis=axis, name="figure_5"
    )


def _tuning(results: SeverityResults) -> Table:
    rows = []
    for name, searches in results.tuning.items():
        chosen = [settings(search.chosen) for search in searches]
        ours = "; ".join(
            each + (f" ({chosen.count(each)} of {len(chosen)})" if len(chosen) > 1 else "")
            for each in dict.fromkeys(chosen)
        )
        seconds = text.measure(_mean([search.seconds for search in searches]), 3)
        rows.append(
            Row([short_name(results, name), results.published_tuning.get(name, text.DASH), ours, seconds])
        )
    return Table(
        "The grid searches", ["Model", "Published", "Ours", "Seconds a search"], rows, prose=(0, 1, 2)
    )


def _published_counts(results: SeverityResults) -> Table:
    ours = {(row.column, str(row.level).casefold()): row for row in results.table_one if row.kind == "level"}

    def row(column: str, level: str, severe: int, non_severe: int) -> Row:
        found = ours.get((column, level.casefold()))
        first, second = (
            map(text.count, (found.event.count, found.non_event.count)) if found else [text.DASH] * 2
        )
        return Row([level, text.count(severe), first, text.count(non_severe), second])

    body = [
        Group(
            names.label(results, column),
            [row(column, each.level, each.severe, each.non_severe) for each in members],
        )
        for column, members in groupby(results.published_counts, lambda count: count.column)
    ]
    header = ["", "Severe, published", "Severe, ours", "Non-severe, published", "Non-severe, ours"]
    return Table(
        "Table 5 as published, beside these rows", header, body, "A dash marks a level that these rows lack."
    )
