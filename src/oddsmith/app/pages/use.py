"""Using a study's model on another file: to score its patients, or to validate on them."""

from contextlib import suppress
from functools import lru_cache, partial
from pathlib import Path

from flask import Blueprint, abort, redirect, render_template, request, send_file, url_for
from flask.typing import ResponseReturnValue

from oddsmith.app import shelf, work
from oddsmith.app.copies import new_folder, receive
from oddsmith.app.forms import Form, Problem, answered, typed
from oddsmith.app.given import command
from oddsmith.app.jobs import Job
from oddsmith.app.pages import studies
from oddsmith.app.workspace import Step, workspace
from oddsmith.errors import OddsmithError
from oddsmith.model.predict_options import PredictOptions
from oddsmith.options import Options
from oddsmith.saved import load_model
from oddsmith.study.options import ExternalOptions
from oddsmith.tables.formats import open_source
from oddsmith.tables.options import ReadOptions

pages = Blueprint("use", __name__)
OPTIONS: dict[str, type[Options]] = {"use.score": PredictOptions, "use.validate": ExternalOptions}
LISTS = ("scored.xlsx", "scored.csv")


@pages.post("/studies/<name>/<any(score, validate):task>")
def open_file(name: str, task: str) -> ResponseReturnValue:
    space = workspace()
    if "model.json" not in space.study(name).files:
        abort(404, "The study has no model.")
    try:
        upload = receive(request.files.getlist(task), space.copies)
    except (OddsmithError, OSError) as error:
        return studies.show(name, task, Problem.of(error).message), 400
    given, out = ({}, LISTS[0]) if task == "score" else ({"docx": True}, "")
    return redirect(space.address(Step(f"use.{task}", upload, given, out, name)), 303)


@pages.route("/score/<key>", endpoint="score", methods=["GET", "POST"])
@pages.route("/validate/<key>", endpoint="validate", methods=["GET", "POST"])
def choose(key: str) -> ResponseReturnValue:
    space, form = workspace(), request.form
    before = space.step(key)
    if request.method != "POST":
        return _page(before)
    options = OPTIONS[before.page]
    given = answered(options, typed(options, before.given, form), form)
    step = before.then(given=given, out=form.get("out", "").strip())
    return redirect(space.start(step, _scoring if options is PredictOptions else _validating), 303)


@pages.get("/scored/<key>")
def scored(key: str) -> ResponseReturnValue:
    space = workspace()
    step, job = space.step(key), space.jobs.get(key)
    if job is None or job.result is None:
        abort(404, "Those patients have not been scored.")
    if "download" in request.args:
        return send_file(job.folder / step.out, as_attachment=True)
    repeat = command("predict", [step.study, step.upload.shown], PredictOptions, step.given, out=step.out)
    return render_template("scored.html", step=step, job=job, command=repeat)


def _page(step: Step) -> str:
    space = workspace()
    form = Form(
        OPTIONS[step.page], step.given, _columns(space.study(step.study).folder, step), space.failure(step)
    )
    return render_template("use.html", step=step, form=form, scoring=step.page == "use.score", lists=LISTS)


def _columns(model: Path, step: Step) -> list[str]:
    """To choose from. If the file cannot be read, the work itself will say why."""
    with suppress(OddsmithError):
        if load_model(model).recipe is None:
            return _names(
                step.upload.path, ReadOptions.parse(ReadOptions.among(step.given)).model_dump_json()
            )
    return []


@lru_cache(64)
def _names(path: Path, options: str) -> list[str]:
    return list(open_source(path, ReadOptions.model_validate_json(options)).names)


def _scoring(step: Step) -> Job:
    if step.out not in LISTS:
        abort(400)
    PredictOptions.parse(step.given)
    space = workspace()
    model, folder = space.study(step.study).folder, new_folder(space.copies)
    scoring = partial(work.score, model, step.upload, step.given, folder / step.out)
    return Job(
        f"Scoring {step.upload.shown}", scoring, folder, space.address(step), url_for(".scored", key=step.key)
    )


def _validating(step: Step) -> Job:
    ExternalOptions.parse(step.given)
    space = workspace()
    model = space.study(step.study).folder
    out = shelf.reserve(space.folder, step.out, step.study, "on", step.upload.path.stem)
    repeat = command("validate", [step.study, step.upload.shown], ExternalOptions, step.given, out=out.name)
    return Job(
        f"Validating {step.study} on {step.upload.shown}",
        partial(work.validate, model, step.upload, step.given, out, repeat),
        out,
        space.address(step),
        url_for("studies.show", name=out.name),
    )
