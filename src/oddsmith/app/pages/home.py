"""The first page: open a file, or an earlier study."""

import threading
from importlib.resources import files

from flask import Blueprint, Response, redirect, render_template, request
from flask.typing import ResponseReturnValue

from oddsmith.app import shelf
from oddsmith.app.copies import Upload, new_folder, receive
from oddsmith.app.forms import Problem
from oddsmith.app.given import added
from oddsmith.app.recipe_form import RecipeForm
from oddsmith.app.workspace import Step, workspace
from oddsmith.datasets import demo
from oddsmith.errors import OddsmithError
from oddsmith.records.recipe import load_recipe

pages = Blueprint("home", __name__)
AT_FIRST = {"docx": True}


@pages.get("/")
def show(failed: str = "", message: str = "") -> str:
    space = workspace()
    running = {key: job for key, job in space.jobs.items() if job.running}
    return render_template(
        "home.html",
        studies=shelf.studies(space.folder),
        running=running,
        folder=space.folder,
        errors={failed: message},
    )


@pages.post("/open/<any(table, export):kind>")
def open_file(kind: str) -> ResponseReturnValue:
    space = workspace()
    try:
        upload = receive(request.files.getlist(kind), space.copies)
        if kind == "table":
            return redirect(space.address(Step("columns.show", upload, AT_FIRST)), 303)
        recipe = None
        if earlier := request.files.get("recipe"):
            recipe = RecipeForm.of(load_recipe(receive([earlier], space.copies).path).model_dump())
        return redirect(space.address(Step("recipe.show", upload, AT_FIRST, recipe=recipe)), 303)
    except (OddsmithError, OSError) as error:
        return show(kind, Problem.of(error).message), 400


@pages.post("/demo/table")
def demo_table() -> ResponseReturnValue:
    given = added(AT_FIRST, {"outcome": demo.OUTCOME, "labels": demo.LABELS})
    return redirect(workspace().address(Step("columns.show", Upload(demo.PATH, str(demo.PATH)), given)), 303)


@pages.post("/demo/export")
def demo_export() -> ResponseReturnValue:
    from oddsmith.datasets.clinic import clinic_export
    from oddsmith.tables.write import write_sheets

    path = new_folder(workspace().copies) / "simulated-clinic.xlsx"
    write_sheets(clinic_export(), path)
    return redirect(workspace().address(Step("recipe.show", Upload(path, path.name), AT_FIRST)), 303)


@pages.post("/stop")
def stop() -> str:
    threading.Timer(0.5, workspace().stopping.set).start()  # Once this page and its styles have gone out.
    return render_template("stopped.html")


@pages.get("/report.css")
def styles() -> Response:
    return Response((files("oddsmith.report") / "templates/report.css").read_bytes(), mimetype="text/css")
