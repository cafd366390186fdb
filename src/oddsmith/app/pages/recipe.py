"""The recipe that turns an export of dated tables into one row a patient, and a preview of those rows."""

import json
import re
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import tomli_w
from flask import Blueprint, redirect, render_template, request, send_file
from flask.typing import ResponseReturnValue

from oddsmith.app.forms import Form, Problem, answered, typed
from oddsmith.app.given import command
from oddsmith.app.recipe_form import OUTCOME_SUMMARIES, PREDICTOR, PREDICTOR_SUMMARIES, RecipeForm
from oddsmith.app.workspace import Step, workspace
from oddsmith.errors import InputError, OddsmithError
from oddsmith.files import write_files
from oddsmith.records.build import Built, build
from oddsmith.records.draft import draft
from oddsmith.records.export import Export
from oddsmith.records.options import ExportOptions
from oddsmith.records.recipe import load_recipe
from oddsmith.tables.write import write_table
from oddsmith.threads import using_cores

pages = Blueprint("recipe", __name__)
PREVIEW_ROWS = 8


@pages.get("/recipe/<key>")
def show(key: str) -> str:
    step = workspace().step(key)
    recipe, built, problem = step.recipe, None, None
    tables: dict[str, list[str]] = {}
    try:
        tables = _tables(step.upload.path, _reading(step))
        if recipe is None:
            recipe = _draft(step.upload.path, _reading(step))
        else:
            built = _built(step)
    except OddsmithError as error:
        problem = _placed(Problem.of(error), recipe)
    return render_template(
        "recipe.html",
        step=step,
        recipe=recipe,
        tables=tables,
        built=built,
        preview=built.table.head(PREVIEW_ROWS) if built else None,
        findings=problem.findings if problem else built.findings if built else (),
        form=Form(ExportOptions, step.given, problem=problem),
        command=command(
            "cohort", [step.upload.shown], ExportOptions, step.given, recipe="recipe.toml", out="cohort.csv"
        ),
        new_predictor=dict.fromkeys(PREDICTOR, "") | {"use": "yes", "summary": "last"},
        summaries={"predictor": PREDICTOR_SUMMARIES, "outcome": OUTCOME_SUMMARIES},
    )


@pages.post("/recipe/<key>")
def change(key: str) -> ResponseReturnValue:
    space, form = workspace(), request.form
    before = space.step(key)
    given = answered(ExportOptions, typed(ExportOptions, before.given, form), form)
    step = before.then(given=given, recipe=RecipeForm.sent(form) if "recipe.id" in form else before.recipe)
    address = space.address(step)
    if "onward" in form:
        with suppress(OddsmithError):  # The recipe's own page shows it.
            _built(step)
            return redirect(space.address(step.then(page="columns.show", recipe=_saved(step))), 303)
    return redirect(address, 303)


@pages.get("/recipe/<key>/<any('recipe.toml', 'cohort.csv'):file>")
def download(key: str, file: str) -> ResponseReturnValue:
    step = workspace().step(key)
    try:
        path = _saved(step).with_name(file)
        if file == "cohort.csv":
            write_table(_built(step).table, path)
    except OddsmithError:
        return redirect(workspace().address(step))
    return send_file(path, as_attachment=True)


def _reading(step: Step) -> str:
    return json.dumps(ExportOptions.among(step.given), sort_keys=True)


def _toml(step: Step) -> str:
    return tomli_w.dumps(load_recipe(step.recipe.recipe() if step.recipe else {}).model_dump())


def _saved(step: Step) -> Path:
    path = workspace().copies / step.key / "recipe.toml"
    if not path.exists():
        write_files({path: _toml(step)})
    return path


def _built(step: Step) -> Built:
    return _build(step.upload.path, _reading(step), _saved(step))


@lru_cache(2)
@using_cores()
def _build(path: Path, options: str, recipe: Path) -> Built:
    return build(path, load_recipe(recipe), ExportOptions.parse(json.loads(options)))


@lru_cache(64)
@using_cores()
def _draft(path: Path, options: str) -> RecipeForm:
    return RecipeForm.of_draft(draft(Export(path, ExportOptions.parse(json.loads(options)))))


@lru_cache(64)
def _tables(path: Path, options: str) -> dict[str, list[str]]:
    """Each table's columns, to choose from. A sheet of notes has none."""
    export, tables = Export(path, ExportOptions.parse(json.loads(options))), {}
    for name in export.tables:
        with suppress(InputError):
            tables[name] = list(export.open(name).names)
    return tables


def _placed(problem: Problem, recipe: RecipeForm | None) -> Problem:
    """A recipe's messages name the key at fault, such as `predictors.age`, or else a predictor or the outcome."""
    if recipe is None:
        return problem
    places = {
        rf"(`predictors\.|the predictor ){re.escape(row['name'])}\b": f"predictors.{place}.name"
        for place, row in enumerate(recipe.predictors)
        if row["use"] and row["name"]
    }
    places |= {"(?i)outcome": "outcome.text", r"\(until\)": "outcome.until"}
    places |= {rf"[`(]{key}[`)]": f"recipe.{key}" for key in recipe.general}
    return replace(
        problem, field=next((to for said, to in places.items() if re.search(said, problem.message)), None)
    )
