"""How long patients were followed, and how events mounted up in groups of similar risk."""

import math
from functools import partial

from oddsmith.report import names, text
from oddsmith.report.charts import Axis, Chart, Dots, Line, Mark, Pen, round_values
from oddsmith.report.document import Block, Figure, Paragraph, Row, Table
from oddsmith.study.results import ModelResults, Results
from oddsmith.validation.incidence import FollowUpSummary

GROUP_NAMES = {
    1: ["All patients"],
    2: ["Lower risk", "Higher risk"],
    3: ["Lowest risk", "Middle", "Highest risk"],
    4: ["Lowest risk", "Second", "Third", "Highest risk"],
}


def of(results: Results) -> FollowUpSummary | None:
    return results.follow_up if isinstance(results, ModelResults) else None


def horizon(found: FollowUpSummary) -> str:
    time = text.measure(found.horizon, 6)
    return (
        f"{time} {found.unit.removesuffix('s') if time == '1' else found.unit}"
        if found.unit
        else f"time {time}"
    )


def endings(results: Results) -> list[str]:
    """What became of the patients who neither had the event nor reached the horizon."""
    found = of(results)
    if found is None:
        return []
    counts = {"with a competing event": found.competing, f"censored before {horizon(found)}": found.lost}
    return [f"{text.so_many(count)} {what}" for what, count in counts.items() if count]


def median(found: FollowUpSummary) -> str:
    """Empty where under half of the patients were censored, so that there is none."""
    if math.isnan(found.median.estimate):
        return ""
    show = partial(
        text.fixed, places=2 if found.median.estimate < 1 else 1 if found.median.estimate < 100 else 0
    )
    quartiles = "" if math.isnan(found.median.high) else f" (quartiles {text.limits(found.median, show)})"
    return f"{show(found.median.estimate)} {found.unit}".rstrip() + quartiles


def length(results: Results) -> str:
    found = of(results)
    if found is None:
        return ""
    return (
        f"Median follow-up was {median(found)}, by reverse Kaplan-Meier."
        if median(found)
        else "Too few patients were censored to give a median length of follow-up."
    )


def observed_and_expected(found: FollowUpSummary) -> str:
    return (
        f"By {horizon(found)}, the observed risk was {text.percent(found.observed)} and the mean predicted "
        f"risk {text.percent(found.expected)}."
    )


def method(results: Results) -> str:
    found = of(results)
    if found is None:
        return ""
    return text.sentences(
        f"We predicted the risk by {horizon(found)}, taking follow-up from the column {found.column}.",
        length(results),
        found.competing
        and f"A competing event came first in {text.counted(found.competing, 'patient')}, counted as non-events.",
        f"For {text.counted(found.lost, 'patient')} censored before {horizon(found)}, we weighted the others by "
        "the inverse of their chance of remaining uncensored, in every estimate. "
        + (
            "The predictors foretold censoring, so that chance came from a Cox model of them."
            if found.dependent
            else "That chance came from Kaplan-Meier, which takes censoring to be unrelated to risk."
        )
        if found.lost
        else f"No patient was censored before {horizon(found)}.",
    )


def blocks(results: ModelResults) -> list[Block]:
    found = results.follow_up
    if found is None:
        return []
    groups = [group for group in found.groups if group.incidence]
    named = list(zip(GROUP_NAMES.get(len(found.groups), []), found.groups, strict=True))
    marks: list[Mark] = []
    rows = []
    for position, (name, group) in enumerate(named):
        observed = group.incidence[-1] if group.incidence else math.nan
        shown = text.HIDDEN if math.isnan(observed) else text.percent(observed)
        rows.append(Row([name, text.count(group.rows), text.percent(group.mean_risk), shown]))
        pen = Pen.series(position)
        if group.incidence:
            marks.append(Line(group.times, group.incidence, pen, name))
            marks.append(Dots([found.horizon], [group.mean_risk], pen.colour, "diamond"))
    ticks = [(at, text.measure(at, 6)) for at in round_values(0, found.horizon, 6)]
    x = Axis(text.capital(found.unit) or names.label(results, found.column), 0, found.horizon, ticks)
    y = Axis.share(
        "Had the event", [value for group in groups for value in (*group.incidence, group.mean_risk)]
    )
    estimator = "Aalen-Johansen" if found.competing else "Kaplan-Meier"
    note = text.sentences(
        f"Lines are {estimator} estimates. Each diamond is the mean risk that was predicted for its group.",
        names.coarse(results),
    )
    return [
        Paragraph(observed_and_expected(found)),
        Figure(
            "incidence",
            "Cumulative incidence, by predicted risk",
            note,
            [Chart(x, y, marks, 0.36)] if marks else [],
        ),
        Table(
            f"Risk by {horizon(found)}, in groups",
            ["Group", "Patients", "Predicted", "Observed"],
            rows,
            "Observed risks are coarsely rounded, to hide small counts." if results.hide_counts_under else "",
        ),
    ]
