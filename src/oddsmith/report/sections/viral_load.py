"""The tables and figures of the viral-load paper, ours beside the published ones."""

import math

from oddsmith.metrics.catalogue import METRICS
from oddsmith.metrics.estimate import Estimate
from oddsmith.report import names, text
from oddsmith.report.charts import VERMILION, Axis, Dots, ends, whisker
from oddsmith.report.document import Figure, Group, Paragraph, Row, Section, Table
from oddsmith.report.sections import curves, patients, workings
from oddsmith.report.sections.performance import metrics_table
from oddsmith.study.protocols.results import Arm, ViralLoadResults

MEASURES = ("accuracy", "sensitivity", "specificity", "balanced_accuracy", "auc")


def sections(results: ViralLoadResults) -> list[Section]:
    return [
        Section.of(
            "results", "Side by side", side_by_side(results), _columns_kept(results), _kept_names(results)
        ),
        *(_arm(results, arm, number) for number, arm in enumerate(results.arms, 1)),
        patients.section(results, "Table 1. The cohort"),
    ]


def _published(results: ViralLoadResults, model: str, key: str) -> float:
    return results.published.get(model, {}).get(key, math.nan)


def _across_arms(results: ViralLoadResults, model: str, key: str) -> Row:
    """One measure as published, then in each arm. The paper's figures are cross-validated."""
    ours = [arm.cross_validation.get(model, {}).get(key, Estimate(math.nan)).estimate for arm in results.arms]
    return Row([METRICS[key].label, *map(text.metric_format(key), (_published(results, model, key), *ours))])


def side_by_side(results: ViralLoadResults) -> Table:
    models = dict.fromkeys(model for arm in results.arms for model in arm.cross_validation)
    body = [
        Group(names.model_label(model), [_across_arms(results, model, key) for key in MEASURES])
        for model in models
    ]
    header = ["", "Published", *(arm.label for arm in results.arms)]
    return Table(
        "In ten-fold cross-validation", header, body, "A dash marks a figure that the paper does not print."
    )


def _columns_kept(results: ViralLoadResults) -> Table:
    full = [results.published_columns, *(arm.columns for arm in results.arms)]
    kept = [results.published_kept_count, *(len(arm.kept) for arm in results.arms)]
    body = [
        Group(
            names.model_label(model),
            [Row(["Dummy columns", *map(str, counts)]), _across_arms(results, model, "accuracy")],
        )
        for model, counts in (("logistic", full), ("stepwise", kept))
    ]
    return Table("Table 2. Columns kept", ["", "Published", *(arm.label for arm in results.arms)], body)


def _kept_names(results: ViralLoadResults) -> Table:
    lists = {"Published": results.published_kept} | {arm.label: arm.kept for arm in results.arms}
    rows = [
        Row([column, *("kept" if column in kept else text.DASH for kept in lists.values())])
        for column in sorted(set().union(*lists.values()), key=str.casefold)
    ]
    note = f"The paper names {len(results.published_kept)} of its {results.published_kept_count} columns."
    return Table("Which columns stepwise kept", ["Column", *lists], rows, note)


def _arm(results: ViralLoadResults, arm: Arm, number: int) -> Section:
    chart = curves.roc_chart(arm.roc, arm.test)
    return Section.of(
        f"arm-{number}",
        arm.label,
        Paragraph(arm.description),
        _figure_one(results, arm, f"figure_1_arm_{number}"),
        metrics_table("On the 30% test rows", arm.test, MEASURES, "With 95% intervals."),
        Figure(
            f"figure_2_arm_{number}",
            "Figure 2. ROC curves on the test rows",
            f"{arm.label}.",
            [chart] if chart else [],
        ),
        workings.path_figure(arm.path, f"path_arm_{number}", "Candidates"),
        workings.collinearity(results, [each for each in arm.collinearity if each.dropped or number == 1]),
    )


def _figure_one(results: ViralLoadResults, arm: Arm, name: str) -> Table:
    found = {
        key: {model: metrics[key] for model, metrics in arm.cross_validation.items() if key in metrics}
        for key in MEASURES
    }
    printed = [_published(results, model, key) for key in found for model in found[key]]
    ours = ends(value for models in found.values() for value in models.values())
    axis = Axis.linear("Score", [*ours, *printed], text.risk, steps=4)

    def row(key: str, model: str, value: Estimate) -> Row:
        published, show = _published(results, model, key), text.metric_format(key)
        marks = [*whisker(value, axis), Dots([published], [0], VERMILION, "diamond")]
        return Row([names.model_label(model), text.interval(value, show), show(published)], marks)

    body = [
        Group(METRICS[key].label, [row(key, *each) for each in found[key].items()])
        for key in found
        if found[key]
    ]
    note = f"{arm.label}. Dots are ours, with 95% intervals; diamonds are the paper's."
    return Table(
        "Figure 1. The classifiers in cross-validation",
        ["", "Ours (95% CI)", "Published"],
        body,
        note,
        axis=axis,
        name=name,
    )
