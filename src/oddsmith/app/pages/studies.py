"""A finished study: its verdict, its files and its exports."""

from io import BytesIO

from flask import Blueprint, abort, render_template, request, send_file
from flask.typing import ResponseReturnValue

from oddsmith import exports
from oddsmith.app.forms import Form, Problem, typed
from oddsmith.app.given import command
from oddsmith.app.workspace import workspace
from oddsmith.errors import OddsmithError
from oddsmith.exports.options import TARGETS
from oddsmith.exports.wording import caveats
from oddsmith.saved import load_model

pages = Blueprint("studies", __name__)
EXPORTS = {
    "calculator": (
        "Calculator",
        "A page that works offline on a phone or a computer, one patient at a time.",
    ),
    "points": ("Score card", "One page to print, for a model whose answers are all bands and levels."),
    "xlsx": ("Excel workbook", "Type or paste patients into it, and its formulas give their risks."),
    "sql": ("SQL query", "Scores every patient inside your own database."),
}
# Anyone may have put a page in the folder, so it gets no script and none of the app's rights.
AS_A_STRANGER = "sandbox; default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'"


@pages.get("/studies/<name>")
def show(name: str, failed: str = "", message: str = "") -> str:
    space = workspace()
    study = space.study(name)
    back = next(
        (job.back for job in space.jobs.values() if job.folder == study.folder and not job.problem),
        None,
    )
    return render_template("study.html", study=study, back=back, exports=EXPORTS, errors={failed: message})


@pages.get("/studies/<name>/files/<path:file>")
def download(name: str, file: str) -> ResponseReturnValue:
    study = workspace().study(name)
    if file not in study.files:
        abort(404, "The study has no such file.")
    response = send_file(
        study.folder / file,
        as_attachment="read" not in request.args,
        download_name=f"{name}-{file.rpartition('/')[2]}",
    )
    response.headers["Content-Security-Policy"] = AS_A_STRANGER
    return response


@pages.get("/studies/<name>/export/<to>")
def export(name: str, to: str) -> ResponseReturnValue:
    study = workspace().study(name)
    if to not in EXPORTS or "model.json" not in study.files:
        abort(404, "The study has no such export.")
    options, out = TARGETS[to].options, f"{name}-{to}{[*TARGETS[to].suffixes, f'.{to}'][0]}"
    given, problem = typed(options, {}, request.args), None
    told: tuple[str, ...] = ()
    try:
        model = load_model(study.folder)
        content, told = exports.render(model, to, **given), caveats(model)
        if "download" in request.args:
            data = content.encode() if isinstance(content, str) else content
            return send_file(BytesIO(data), "application/octet-stream", as_attachment=True, download_name=out)
    except OddsmithError as error:
        problem = Problem.of(error)
    return render_template(
        "export.html",
        study=study,
        kind=EXPORTS[to],
        caveats=told,
        form=Form(options, given, problem=problem),
        command=command("export", [name], options, given, to=to, out=out),
    )
