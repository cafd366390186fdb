"""A job's progress, and the way to cancel it."""

from flask import Blueprint, abort, redirect, render_template, url_for
from flask.typing import ResponseReturnValue

from oddsmith.app.jobs import Job
from oddsmith.app.workspace import workspace

pages = Blueprint("progress", __name__)


@pages.get("/progress/<key>")
def show(key: str) -> ResponseReturnValue:
    job = _job(key)
    if job.running:
        return render_template("progress.html", job=job, key=key)
    return redirect(job.back if job.problem else job.onward)


@pages.get("/progress/<key>/now")
def now(key: str) -> ResponseReturnValue:
    job = _job(key)
    return dict(zip(("stage", "done", "total"), job.progress, strict=True), running=job.running)


@pages.post("/progress/<key>")
def cancel(key: str) -> ResponseReturnValue:
    _job(key).cancel()
    return redirect(url_for(".show", key=key), 303)


def _job(key: str) -> Job:
    return workspace().jobs.get(key) or abort(404, "The app has restarted since that work began.")
