"""Studies of an export of dated records: the recipe builds the table, and the study takes it from there."""

import datetime as dt
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, TypeVar

from oddsmith.cohorts.assemble import load_cohort
from oddsmith.cohorts.cohort import Cohort
from oddsmith.cohorts.new_patients import NewPatients, new_patients
from oddsmith.errors import InputError
from oddsmith.faers.flow import CohortFlow, FlowStep
from oddsmith.findings import Finding
from oddsmith.inputs.expressions import Expression
from oddsmith.model.schema import ModelFile
from oddsmith.records.build import Built, build
from oddsmith.records.export import Export, for_columns, is_export
from oddsmith.records.options import ExportOptions
from oddsmith.records.recipe import FOLLOW_UP, Recipe
from oddsmith.study.options import ExternalOptions, StudyOptions
from oddsmith.tables.names import listed, matching
from oddsmith.tables.options import ReadOptions

Given = TypeVar("Given", StudyOptions, ExternalOptions)
KEPT = "carried along by the recipe"


def training_table(source: Any, recipe: Recipe, given: StudyOptions) -> tuple[Built, StudyOptions]:
    """The table that the recipe builds, and the options for a study of it."""
    also = _columns_read(source, recipe, given, given.derive, given.sites, given.time)
    built = build(source, recipe, _export_options(given), also=also)
    names, carried = [*built.table.columns, *given.derive], list(built.kept)
    for name, text in given.derive.items():
        if any(matching(read, carried) for read in Expression.parse(text, "--derive", names).columns):
            carried.append(name)
    chosen = (own for name in (*given.predictors, *given.allow) for own in matching(name, names))
    if kept := [name for name in chosen if name in carried]:
        raise InputError(
            f"The recipe only carries {listed(kept)} along. To predict from it, add it to [predictors]."
        )
    return built, _for_table(given, built).model_copy(update={"exclude": (*given.exclude, *carried)})


def training_cohort(source: Any, recipe: Recipe, given: StudyOptions) -> tuple[Cohort, Built]:
    built, options = training_table(source, recipe, given)
    cohort = load_cohort(built.table, options)
    carried = options.exclude[len(given.exclude) :]
    excluded = [replace(each, reason=KEPT) if each.column in carried else each for each in cohort.excluded]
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
        also=_columns_read(source, recipe, given, {}),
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


def _columns_read(
    source: Any, recipe: Recipe, given: Given, derive: Mapping[str, str], *roles: str | None
) -> list[str]:
    """Those that have a role in the study, or that one of its expressions reads."""
    names = [*filter(None, (given.group, given.weights, *roles)), *given.subgroups]
    texts = [
        ("--where", given.where),
        ("--against", given.against),
        *(("--derive", t) for t in derive.values()),
    ]
    if any(text for _, text in texts):
        # Only the headings tell a name such as "old-score" from a subtraction. Standard input is read but once.
        known = [*derive, *recipe.predictors, *recipe.keep]
        if not (isinstance(source, str) and source == "-"):
            export = Export(source, _export_options(given))
            known += export.open(recipe.patients_table, alone=len(recipe.tables) == 1).names
        names += [n for flag, text in texts if text for n in Expression.parse(text, flag, known).columns]
    return [name for name in names if not matching(name, list(derive))]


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
