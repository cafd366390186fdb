"""Performance in other places, at other times and in kinds of patient."""

import math
from collections.abc import Sequence
from itertools import groupby

from oddsmith.metrics.catalogue import METRICS
from oddsmith.metrics.estimate import Estimate
from oddsmith.report import names, text
from oddsmith.report.charts import Axis, ends, whisker
from oddsmith.report.document import Block, Group, Row, Section, Table
from oddsmith.report.sections.performance import metrics_table
from oddsmith.study.results import FitResults, ModelResults
from oddsmith.validation.results import SingleSplit, Stratum

SPLIT_METRICS = ("auc", "observed_expected", "calibration_slope", "brier", "sensitivity", "specificity")
UNDEFINED = Estimate(math.nan)


def section(results: ModelResults) -> Section:
    """It is in the main part, since what it shows can condemn a model."""
    parts: dict[str, Sequence[Block | None]] = {}
    if isinstance(results, FitResults):
        for who, split in (("held-out patients", results.holdout), ("later patients", results.temporal)):
            if split:
                parts[who] = [_split(results, f"On {who}", split)]
        if results.sites:
            sites = _strata(results, results.sites, "sites", "at each site, when it is left out of training")
            parts["other sites"] = [_pooled(results), *sites]
    if results.subgroups:
        parts["subgroups"] = _strata(results, results.subgroups, "subgroups", "within subgroups")
    return Section.of(
        "subgroups", text.capital(text.listing(parts)), *(block for own in parts.values() for block in own)
    )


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


def _split(results: FitResults, title: str, split: SingleSplit) -> Table:
    note = (
        f"{split.description} That is {text.counted(split.test_rows, 'test row')}, with "
        f"{text.counted(split.test_events, 'event')}, and {text.counted(split.training_rows, 'training row')}."
    )
    return metrics_table(title, split.validation, SPLIT_METRICS, note, results.model)


def _strata(results: ModelResults, strata: Sequence[Stratum], name: str, where: str) -> list[Table]:
    overall = results.validation.get(results.model, {}).get("auc", UNDEFINED).estimate
    yes_no = names.yes_no_columns(results)
    # Where small counts are hidden, no stratum has these.
    flags = [] if results.hide_counts_under else ["sensitivity", "specificity"]

    def size(stratum: Stratum) -> str:
        return f"{text.count(stratum.rows)} ({text.count(stratum.events)})"

    def table(title: str, keys: Sequence[str], axis: Axis, note: str, figure: str) -> Table:
        def row(stratum: Stratum) -> Row:
            cells = [
                names.level(stratum.level, stratum.column in yes_no),
                *(
                    size(stratum)
                    if key == "size"
                    else text.metric(stratum.metrics, key, names.blank(results))
                    for key in keys
                ),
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
            ("auc", "size", *flags),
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
