"""Studies of an export of dated records: the recipe builds the table, and the study takes it from there."""

import datetime as dt
from dataclasses import replace
from typing import Any, TypeVar

from oddsmith.cohorts.assemble import load_cohort
from oddsmith.cohorts.cohort import Cohort
from oddsmith.cohorts.new_patients import NewPatients, new_patients
from oddsmith.errors import InputError
from oddsmith.faers.flow import CohortFlow, FlowStep
from oddsmith.findings import Finding
from oddsmith.model.schema import ModelFile
from oddsmith.records.build import Built, build
from oddsmith.records.export import for_columns, is_export
from oddsmith.records.options import ExportOptions
from oddsmith.records.recipe import FOLLOW_UP, Recipe
from oddsmith.study.options import ExternalOptions, StudyOptions
from oddsmith.tables.names import listed, matching
from oddsmith.tables.options import ReadOptions

Given = TypeVar("Given", StudyOptions, ExternalOptions)
KEPT = "carried along by the recipe"


def training_table(source: Any, recipe: Recipe, given: StudyOptions) -> tuple[Built, StudyOptions]:
    """The table that the recipe builds, and the options for a study of it."""
    roles = [
        *filter(None, (given.group, given.sites, given.time, given.weights, given.against)),
        *given.subgroups,
    ]
    built = build(source, recipe, _export_options(given), also=roles)
    chosen = (
        own for name in (*given.predictors, *given.allow) for own in matching(name, built.table.columns)
    )
    if kept := [name for name in chosen if name in built.kept]:
        raise InputError(
            f"The recipe only carries {listed(kept)} along. To predict from it, add it to [predictors]."
        )
    return built, _for_table(given, built).model_copy(update={"exclude": (*given.exclude, *built.kept)})


def training_cohort(source: Any, recipe: Recipe, given: StudyOptions) -> tuple[Cohort, Built]:
    built, options = training_table(source, recipe, given)
    cohort = load_cohort(built.table, options)
    excluded = [replace(each, reason=KEPT) if each.column in built.kept else each for each in cohort.excluded]
    return replace(_with_history(cohort, built), excluded=excluded), built


def patients_to_test(
    model: ModelFile, source: Any, given: ExternalOptions
) -> tuple[NewPatients, Built | None, str | None]:
    """The new patients of a table or an export; what built them, if anything; and their column of dates."""
    export = model.recipe is not None and is_export(source, model.recipe, given)
    time = given.time or (model.recipe.start if model.recipe and given.every else None)
    if given.every and not time:
        raise InputError("--every needs --time, the column of dates.")
    if not export and (given.as_of is not None or given.since is not None):
        raise InputError(
            "--as-of and --since need an export of dated records, and a model that was fitted with --recipe."
        )
    # The dates are read as a subgroup's column is, and then left to `over_time`.
    options = given.model_copy(update={"subgroups": (*given.subgroups, *filter(None, [time])), "time": None})
    new, built = (
        _later_patients(model, source, options) if export else (new_patients(model, source, options), None)
    )
    dates = matching(time or "", list(new.cohort.table.columns))
    return replace(new, subgroups=tuple(name for name in new.subgroups if name not in dates)), built, time


def _later_patients(model: ModelFile, source: Any, given: ExternalOptions) -> tuple[NewPatients, Built]:
    """The patients of an export who started since the model was trained, and whose outcome is known."""
    recipe = model.recipe
    assert recipe is not None
    since = given.since or (recipe.last_start and recipe.last_start + dt.timedelta(days=1))
    built = build(
        source,
        recipe,
        _export_options(given),
        also=[*filter(None, [given.group, given.weights, given.against]), *given.subgroups],
        since=since,
    )
    if since is None:
        message = (
            "With no start dates, patients who were in training cannot be told from new ones. All were used."
        )
        built = replace(
            built, findings=[*built.findings, Finding("maybe_trained_on", "warning", None, message)]
        )
    new = new_patients(model, built.table, _for_table(given, built))
    return replace(new, cohort=_with_history(new.cohort, built)), built


def _export_options(given: StudyOptions | ExternalOptions) -> ExportOptions:
    return ExportOptions.model_construct(
        **{name: getattr(given, name) for name in ExportOptions.model_fields}
    )


def _for_table(given: Given, built: Built) -> Given:
    """The export has been read, so only the reading options that name a predictor still apply."""
    changes = dict(ReadOptions.parse(for_columns(given, list(built.recipe.predictors))))
    if FOLLOW_UP in built.table.columns:
        changes["follow_up"] = FOLLOW_UP
    return given.model_copy(update=changes)


def _with_history(cohort: Cohort, built: Built) -> Cohort:
    return replace(
        cohort,
        table=replace(cohort.table, name=built.name),
        data=replace(cohort.data, name=built.name, simulated=built.simulated),
        findings=[*built.findings, *cohort.findings],
        flow=CohortFlow(tuple(FlowStep(*step) for step in built.steps), simulated=built.simulated),
    )
