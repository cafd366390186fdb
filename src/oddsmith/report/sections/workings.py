"""What the methods found on their way: weights, bins, collinearity, elimination and tuning."""

import math
from collections.abc import Iterator, Sequence

from oddsmith.methods.catalogue import METHODS
from oddsmith.methods.details import Collinearity, Details, PathStep, Tuning
from oddsmith.report import names, text
from oddsmith.report.charts import BLUE, VERMILION, Axis, Chart, Dots, Line, box, round_values
from oddsmith.report.document import Block, Figure, Heading, Points, Row, Section, Table
from oddsmith.report.sections.effects import remarks
from oddsmith.study.results import FitResults, Results

LARGE_MOVE = 2.0


def section(results: FitResults) -> Section:
    blocks: list[Block] = []
    shown_cuts = []
    # These two are run unasked, to be compared with.
    unasked = {"logistic", METHODS[results.model].beside} - {results.model}
    for name, details in results.details.items():
        if name in unasked:
            continue
        new_cuts = details.cuts not in shown_cuts
        shown_cuts.append(details.cuts)
        own = Section.of("", "", *_of_one_model(results, name, details, new_cuts)).blocks
        blocks += [Heading(names.model_label(name)), *own] if own else []
    return Section("workings", "Inside the methods", blocks)


def _of_one_model(results: FitResults, name: str, details: Details, new_cuts: bool) -> Iterator[Block | None]:
    if name != results.model:
        yield Points(remarks(details))
    first_weighted = next((model for model, found in results.details.items() if found.weights), None)
    yield _weights(
        results, details, "weights" if name == first_weighted else f"weights_{name.removeprefix('weighted-')}"
    )
    if new_cuts:
        yield _bins(results, details)
    yield collinearity(results, details.collinearity)
    yield path_figure(details.path, "path", details.kept_unit)
    yield path_table(results, details.path)
    if details.tuning:
        yield _tuning(name, details.tuning)


def _weights(results: Results, details: Details, name: str) -> Table:
    axis = Axis.linear("Weight", [0, *(each.weight for each in details.weights)], steps=4, reference=1.0)
    rows = []
    for each in details.weights:
        large = abs(each.move) > LARGE_MOVE
        cells = [
            names.label(results, each.column),
            text.fine(each.weight),
            text.measure(each.score),
            text.fixed(each.move),
        ]
        rows.append(Row(cells, [box(0, each.weight, VERMILION if large else BLUE)], large))
    note = text.sentences(
        "Weights average 1. Each coefficient moves away from zero by |ln weight| log-odds, so the weakest "
        "attributes move furthest.",
        any(row.strong for row in rows)
        and f"Moves over {LARGE_MOVE:g} are in bold: they can dominate the model.",
    )
    return Table(
        "Attribute weights", ["Attribute", "Weight", "Score", "Move"], rows, note, axis=axis, name=name
    )


def _bins(results: Results, details: Details) -> Table:
    rows = [
        Row(
            [
                names.label_with_unit(results, column),
                "; ".join(text.measure(cut, 6) for cut in cuts) or "none, so left out",
            ]
        )
        for column, cuts in details.cuts.items()
    ]
    note = "Found by the minimum description length rule. A bin includes its upper edge."
    return Table("Where numbers were cut into bins", ["Attribute", "Cuts"], rows, note, prose=(0, 1))


def collinearity(results: Results, found: Sequence[Collinearity]) -> Table:
    rows = [
        Row(
            [names.label(results, each.column), text.fixed(each.vif), "dropped" if each.dropped else "kept"],
            strong=each.dropped,
        )
        for each in found
    ]
    note = (
        "A VIF of 1 means that the other predictors say nothing of this one. With several levels it is "
        "GVIF^(1/df). A kept predictor's is from before any was dropped."
    )
    return Table("Variance inflation", ["Predictor", "VIF", "Screening"], rows, note)


def path_figure(path: Sequence[PathStep], name: str, unit: str) -> Figure | None:
    steps = [step for step in path if math.isfinite(step.balanced_accuracy)]
    measure = "Balanced accuracy" if steps else "AIC"
    steps = steps or [step for step in path if math.isfinite(step.aic)]
    if len(steps) < 2:
        return None
    kept = [step.kept for step in steps]
    values = [step.aic if measure == "AIC" else step.balanced_accuracy for step in steps]
    ticks = [(at, text.count(at)) for at in round_values(min(kept), max(kept), 8) if at == round(at)]
    x = Axis(f"{unit} kept", max(kept) + 0.5, min(kept) - 0.5, ticks)
    y = Axis.linear(measure, values, text.measure if measure == "AIC" else text.risk)
    chosen = [i for i, step in enumerate(steps) if step.chosen]
    marks = (
        Line(kept, values),
        Dots(kept, values),
        Dots([kept[i] for i in chosen], [values[i] for i in chosen], VERMILION, "diamond", "Chosen model"),
    )
    note = "From the full model on the left, one removal at a time."
    return Figure(name, "Elimination path", note, [Chart(x, y, marks, height=0.3)])


def path_table(results: Results, path: Sequence[PathStep]) -> Table:
    rows = []
    for step in path:
        removed = "nothing" if step.removed is None else names.label(results, step.removed)
        scores = (
            text.p_value(step.p),
            str(step.kept),
            text.percent(step.balanced_accuracy),
            text.fixed(step.aic, 1),
        )
        rows.append(Row([removed + (" (chosen model)" if step.chosen else ""), *scores], strong=step.chosen))
    note = "Each row is the model after one more removal. The one in bold was chosen."
    return Table(
        "Elimination, step by step", ["Removed", "p", "Kept", "Balanced accuracy", "AIC"], rows, note
    )


def settings(chosen: dict[str, float]) -> str:
    return ", ".join(f"{name.replace('_', ' ')} {text.measure(value, 3)}" for name, value in chosen.items())


def _tuning(model: str, tuning: Tuning) -> Figure | None:
    """The log loss along a path of penalties."""
    if len(tuning.chosen) != 1:
        return None
    ((setting, best),) = tuning.chosen.items()
    tried = zip((each[setting] for each in tuning.settings), tuning.log_loss, strict=True)
    points = sorted((value, loss) for value, loss in tried if 0 < value < math.inf and math.isfinite(loss))
    if len(points) < 2:
        return None
    logs, losses = [math.log10(value) for value, _ in points], [loss for _, loss in points]
    chosen = [i for i, (value, _) in enumerate(points) if value == best]
    label = f"Chosen: {settings(tuning.chosen)}"
    marks = (
        Line(logs, losses),
        Dots([logs[i] for i in chosen], [losses[i] for i in chosen], VERMILION, "diamond", label),
    )
    chart = Chart(
        Axis.linear(f"log10 of the {setting}", logs), Axis.linear("Log loss", losses), marks, height=0.3
    )
    return Figure(
        f"tuning_{model}", "Choosing the penalty", "By cross-validation within the training rows.", [chart]
    )
