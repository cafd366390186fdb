"""A table's columns, the guards' questions, and the options of a fit."""

import json
from functools import lru_cache, partial
from pathlib import Path

from flask import Blueprint, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from oddsmith.app import roles, shelf, work
from oddsmith.app.forms import Form, Problem, answered, typed
from oddsmith.app.given import Given, added, command
from oddsmith.app.jobs import Job
from oddsmith.app.workspace import Step, workspace
from oddsmith.cohorts.check import Check, ColumnSummary, check
from oddsmith.cohorts.options import TableOptions
from oddsmith.errors import OddsmithError
from oddsmith.options import Options
from oddsmith.records.options import RecipeOptions
from oddsmith.records.recipe import load_recipe
from oddsmith.study.from_records import training_table
from oddsmith.study.options import StudyOptions
from oddsmith.threads import using_cores

pages = Blueprint("columns", __name__)


@pages.get("/columns/<key>")
def show(key: str) -> str:
    return _page(workspace().step(key))


@pages.post("/columns/<key>")
def change(key: str) -> ResponseReturnValue:
    space, form = workspace(), request.form
    before = space.step(key)
    given = answered(StudyOptions, _with_columns(before, typed(StudyOptions, before.given, form)), form)
    step = before.then(given=roles.for_its_outcome(given, before.given), out=form.get("out", "").strip())
    found = _checked(step)
    if "fit" in form and isinstance(found, Check) and not found.stops:
        return redirect(space.start(step, _job), 303)
    return redirect(space.address(step), 303)


def _page(step: Step) -> str:
    latest, (found, rows) = _checked(step), _rows(step)
    problem = _unusable(step) or (latest if isinstance(latest, Problem) else workspace().failure(step))
    current = latest if isinstance(latest, Check) else None
    return render_template(
        "columns.html",
        step=step,
        recipe=_recipe_page(step),
        found=found,
        current=current,
        rows=rows,
        reasons={entry.column: entry.reason for entry in current.excluded} if current else {},
        findings=[*(problem.findings if problem else ()), *(current.findings if current else ())],
        form=Form(StudyOptions, step.given, [column.name for column, _, _ in rows], problem),
        command=command("check", [step.upload.shown], TableOptions, step.given),
        roles=roles.ROLES,
        kinds=roles.KIND_OPTIONS,
    )


def _recipe_page(step: Step) -> str | None:
    while step.page == "columns.show" and step.before:
        step = step.before
    return workspace().address(step) if step.recipe else None


def _options(step: Step) -> Given:
    return step.given | ({"recipe": str(step.recipe)} if step.recipe else {})


def _unusable(step: Step) -> Problem | None:
    try:
        StudyOptions.parse({"outcome": "not yet chosen"} | _options(step))
    except OddsmithError as error:
        return Problem.of(error)
    return None


def _checked(step: Step) -> Check | Problem:
    given = _options(step)
    bearing = TableOptions.among(given) | (RecipeOptions.among(given) if step.recipe else {})
    return _check(step.upload.path, json.dumps(bearing, sort_keys=True))


@lru_cache(256)
@using_cores()
def _check(path: Path, options: str) -> Check | Problem:
    given = json.loads(options)
    try:
        if "recipe" not in given:
            return check(path, **given)
        built, settings = training_table(path, load_recipe(given["recipe"]), StudyOptions.parse(given))
        return check(built.table, **TableOptions.among(dict(settings)))
    except OddsmithError as error:
        return Problem.of(error)


def _rows(step: Step) -> tuple[Check | None, list[tuple[ColumnSummary, str, str]]]:
    """Each column, with its role and kind. After a mistake, they come from the last step that could be checked."""
    earlier: Step | None = step
    while earlier is not None and earlier.page == step.page:
        if isinstance(found := _checked(earlier), Check):
            return found, [
                (column, column.role, column.kind)
                if earlier is step
                else (column, *roles.as_asked(column, step.given))
                for column in found.columns
            ]
        earlier = earlier.before
    return None, []


def _with_columns(before: Step, given: Given) -> Given:
    """The options after each role or kind that is no longer as the page showed it."""
    found, rows = _rows(before)
    for place, (column, role, kind) in enumerate(rows):
        if found and (chosen := request.form.get(f"role-{place}")) in set(roles.ROLES) - {role}:
            given = roles.with_role(given, found, column.name, chosen)
        if (chosen := request.form.get(f"kind-{place}")) in set(roles.KIND_OPTIONS) - {kind}:
            given = added(given, {roles.KIND_OPTIONS[chosen]: [column.name]})
    return given


def _job(step: Step) -> Job:
    space, outcome = workspace(), StudyOptions.parse(_options(step)).outcome
    out = shelf.reserve(space.folder, step.out, step.upload.path.stem, outcome or "")
    repeat = command("fit", [step.upload.shown], StudyOptions, step.given, out=out.name)
    if step.recipe:  # The recipe's own file goes with the copies, but the study file holds it too.
        repeat = command(
            "fit", [step.upload.shown], Options, {}, study=f"{out.name}/study.toml", out=f"{out.name}-again"
        )
    return Job(
        f"Fitting {out.name}",
        partial(work.fit, step.upload, _options(step), out, repeat),
        out,
        space.address(step),
        url_for("studies.show", name=out.name),
    )
