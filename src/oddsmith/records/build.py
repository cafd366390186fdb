"""From an export and a recipe to one row a patient."""

import datetime as dt
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from oddsmith.errors import InputError
from oddsmith.findings import Finding, raise_stops
from oddsmith.inputs.dataset import TypedColumn
from oddsmith.records import wording
from oddsmith.records.export import Export
from oddsmith.records.linking import Linked, within
from oddsmith.records.options import ExportOptions
from oddsmith.records.outcomes import NO_RESULT, outcomes_of, results_left_blank, unreadable_results
from oddsmith.records.recipe import EVERY_RECORD, PREDICTED_ON, Predictor, Recipe, TrainedRecipe
from oddsmith.records.scope import Scope, worked_out
from oddsmith.records.summaries import NUMBERS_ONLY, Records
from oddsmith.records.timeline import Timeline, as_date, day_number
from oddsmith.tables.distinct import whole_if_possible
from oddsmith.tables.names import matching
from oddsmith.tables.source import is_text
from oddsmith.tables.write import numbers_if_lossless
from oddsmith.threads import parallel_map

MOST_WITHOUT_RESULT = 0.2


@dataclass(frozen=True)
class Built:
    name: str
    table: pl.DataFrame
    """The id, the kept columns, the predictors and, unless the patients are due, the outcome."""
    kept: list[str]
    """The id and every other column that is carried along, and is not a predictor."""
    steps: list[tuple[str, int, int]]
    """What was counted, then each reason for leaving patients out: its words, and how many went and stayed."""
    findings: list[Finding]
    recipe: TrainedRecipe
    as_of: dt.date | None
    simulated: bool

    @property
    def timing(self) -> str:
        return wording.timing(self.recipe, self.as_of)

    def flow_lines(self) -> list[str]:
        (counted, _, total), *steps = self.steps
        ending = f", as of {self.as_of}" if self.as_of else ""
        return [f"{total:,} {counted}{ending}", *(f"  less {gone:,}: {why}" for why, gone, _ in steps)]


def build(
    data: Any,
    recipe: Recipe,
    options: ExportOptions,
    *,
    due: bool = False,
    also: Sequence[str] = (),
    since: dt.date | None = None,
    horizon: float | None = None,
) -> Built:
    """The patients whose outcome is known, or else those who are `due` a prediction.

    `also` names further columns to carry along from the patient's own row.
    """
    export = Export(data, options)
    made = [recipe.id, *recipe.keep, *recipe.predictors, PREDICTED_ON, "outcome", "follow_up"]
    linked = Linked(export, recipe, [*recipe.keep, *(name for name in also if not matching(name, made))])
    timeline = Timeline.of(linked, options.as_of)
    predictors = _predictors(timeline)
    now = (
        np.broadcast_to(timeline.as_of, len(linked.ids))
        if np.isfinite(timeline.as_of)
        else timeline.last_seen()
    )
    outcomes = outcomes_of(timeline, now, horizon)
    if not due:
        raise_stops(
            export.name, [*unreadable_results(timeline), *results_left_blank(timeline), *outcomes.doubts]
        )

    reasons = dict(_ineligible(timeline, predictors, since))
    reasons["The day of prediction has not come"] = timeline.predicted_on > (now if due else timeline.as_of)
    reasons |= outcomes.not_due if due else outcomes.unusable
    left = np.ones(len(linked.ids), bool)
    steps = [(f"patients in {linked.patients.name}", 0, len(left))]
    for why, out in reasons.items():
        if gone := int((left & out).sum()):
            left &= ~out
            steps.append((why, gone, steps[-1][2] - gone))

    kept = {recipe.id: numbers_if_lossless(linked.ids)}
    kept |= {
        name: numbers_if_lossless(_text(cells)) for name, cells in linked.kept.items() if name not in kept
    }
    if any(matching(name, [PREDICTED_ON]) for name in also):
        kept[PREDICTED_ON] = timeline.cells(timeline.predicted_on)
    columns = kept | {name: column.cells for name, column in predictors.items()}
    columns |= {} if due else {name: pl.Series(values) for name, values in outcomes.columns.items()}
    mask = pl.Series(left)
    table = pl.DataFrame({name: cells.filter(mask) for name, cells in columns.items()})
    table = pl.DataFrame([c if c.name in kept else _published(c, predictors.get(c.name)) for c in table])
    dated = timeline.calendar and left.any()
    stored = TrainedRecipe.model_construct(
        **{name: getattr(recipe, name) for name in Recipe.model_fields},
        readings=linked.readings,
        last_start=as_date(timeline.start[left].max()) if dated else None,
    )
    findings = [*linked.findings, *_few_results(steps)]
    as_of = as_date(timeline.as_of) if timeline.calendar else None
    built = Built(export.name, table, list(kept), steps, findings, stored, as_of, linked.simulated)
    if not table.height:
        wanted = "is due a prediction" if due else "is left with a known outcome"
        raise InputError("\n".join([f"No patient in {export.name} {wanted}.", *built.flow_lines()]))
    return built


def _predictors(timeline: Timeline) -> dict[str, TypedColumn]:
    """Each is given only the records dated on or before the day of prediction."""
    linked, recipe = timeline.linked, timeline.linked.recipe
    tables = dict.fromkeys(filter(None, (recipe.dated(each.table) for each in recipe.predictors.values())))
    past = {name: timeline.of_records(linked.dated[name], None, timeline.predicted_on) for name in tables}

    def summarise(predictor: Predictor) -> pl.Series | None:
        table = recipe.dated(predictor.table)
        return _summary(timeline, table, predictor, *past[table]) if table else None

    before = len(linked.findings)
    summaries = parallel_map(summarise, recipe.predictors.values())
    linked.findings[before:] = sorted(linked.findings[before:], key=lambda finding: finding.message)
    columns: dict[str, TypedColumn] = {}
    patients = timeline.of_patients((columns, None))
    for (name, predictor), cells in zip(recipe.predictors.items(), summaries, strict=True):
        table = recipe.dated(predictor.table)
        scope, expression = (
            past[table][1] if table else patients,
            linked.expressions.get((table, predictor.text)),
        )
        cells = patients.values(expression) if cells is None and expression else cells
        assert cells is not None
        source = scope.column(expression.columns[0], name) if expression and cells.dtype == pl.Enum else None
        columns[name] = replace(source, cells=cells) if source else worked_out(name, cells)
    return columns


def _summary(
    timeline: Timeline, table: str, predictor: Predictor, records: Records, scope: Scope
) -> pl.Series:
    expressions, summary, masks, values = timeline.linked.expressions, predictor.summary, [], None
    if predictor.where is not None:
        masks.append(scope.where(expressions[table, predictor.where]))
    if predictor.within is not None:
        masks.append(within(records.patient, records.day, timeline.predicted_on - predictor.within, None))
    if predictor.text != EVERY_RECORD:
        values = scope.values(expressions[table, predictor.text])
        if values.dtype == pl.Boolean and summary in ("count", "days_since"):
            masks.append(values.fill_null(False).to_numpy())
        if is_text(values.dtype) and summary in NUMBERS_ONLY:
            if values.count():
                raise InputError(
                    f"{predictor.text!r} in {table} is text, so it has no `{summary}`. Use `first`, `last` or "
                    "`count`, or give its levels numbers with a case expression."
                )
            values = pl.Series(dtype=pl.Float64).clear(len(values))
    chosen = np.logical_and.reduce(masks) if masks else None
    return records.summarise(summary, values, chosen, timeline.predicted_on)


def _ineligible(
    timeline: Timeline, predictors: dict[str, TypedColumn], since: dt.date | None
) -> Iterator[tuple[str, np.ndarray]]:
    linked, recipe = timeline.linked, timeline.linked.recipe
    yield "No identifier", linked.register.keys.is_null().to_numpy()
    yield "No possible start date", np.isnan(timeline.start)
    if linked.first_day is not None:  # Their own row is a record, which must not come from the future.
        yield "No record by the day of prediction", ~(linked.first_day <= timeline.predicted_on)
    if recipe.where is not None:
        scope = timeline.of_patients((predictors, None))
        yield f"Not among those where {recipe.where}", ~scope.where(linked.expressions[None, recipe.where])
    if since is not None:
        yield f"Started before {since}", timeline.start < day_number(since, timeline.calendar, "--since")


def _text(cells: pl.Series) -> pl.Series:
    return cells.cast(pl.String) if is_text(cells.dtype) else cells


def _published(cells: pl.Series, source: TypedColumn | None) -> pl.Series:
    """In the types that `read_table` gives, with a condition as 0 or 1."""
    if is_text(cells.dtype):
        return cells if source and source.ordered else cells.cast(pl.String).cast(pl.Categorical)
    if cells.dtype.is_float():
        return whole_if_possible(cells)
    return cells.cast(pl.Int64) if cells.dtype == pl.Boolean else cells


def _few_results(steps: list[tuple[str, int, int]]) -> Iterator[Finding]:
    why, gone, left = steps[-1]
    if why == NO_RESULT and gone > MOST_WITHOUT_RESULT * (gone + left):
        message = (
            f"{gone:,} of {gone + left:,} patients have no result in the outcome's window. The risks are those of "
            "patients who get a result, and patients who are lost first may fare worse."
        )
        yield Finding("no_result", "warning", None, message)
