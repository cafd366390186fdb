"""What the app remembers while it runs."""

import hashlib
import threading
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from flask import abort, current_app, request, url_for

from oddsmith.app import shelf
from oddsmith.app.copies import Upload
from oddsmith.app.forms import Problem
from oddsmith.app.given import Given
from oddsmith.app.jobs import Job
from oddsmith.errors import OddsmithError


@dataclass(frozen=True)
class Step:
    """A file, and every choice made for it so far.

    A step never changes: a form leads to a new one, at a new address. So reload, Back and a second tab
    each show what they showed before, and a double click leads to the same step twice.
    """

    page: str
    upload: Upload
    given: Given = field(default_factory=dict)
    out: str = ""
    study: str = ""
    """Whose model is used."""
    recipe: Any = None
    """On the recipe's page, as typed; after it, the recipe's file."""
    before: "Step | None" = field(default=None, repr=False)

    @property
    def key(self) -> str:
        return hashlib.sha256(repr(self).encode()).hexdigest()[:16]

    def then(self, **changes: Any) -> "Step":
        return replace(self, before=self, **changes)


class Workspace:
    def __init__(self, folder: Path, copies: Path) -> None:
        self.folder, self.copies = folder, copies
        self.stopping = threading.Event()
        self.jobs: dict[str, Job] = {}
        self._steps: dict[str, Step] = {}
        self._refusals: dict[str, Problem] = {}
        self._starting = threading.Lock()

    def address(self, step: Step, **query: Any) -> str:
        self._steps.setdefault(step.key, step)
        return url_for(step.page, key=step.key, **query)

    def step(self, key: str) -> Step:
        """Of the pages that are answering this request."""
        step = self._steps.get(key)
        if step is None or step.page.partition(".")[0] != request.blueprint:
            abort(404, "The app has restarted since, and deleted its copy of that file. Open the file again.")
        return step

    def study(self, name: str) -> shelf.Shelved:
        return shelf.study(self.folder, name) or abort(404, "There is no such study in the app's folder.")

    def start(self, step: Step, job: Callable[[Step], Job]) -> str:
        """Start a step's job, unless it is running or has succeeded. Gives the address to go on to."""
        address = self.address(step)
        with self._starting:
            earlier = self.jobs.get(step.key)
            done = earlier is not None and not earlier.problem and earlier.folder.exists()
            if not done and not self.stopping.is_set():
                try:
                    new = job(step)
                except (OddsmithError, OSError) as error:
                    self._refusals[step.key] = Problem.of(error)
                    return address
                self._refusals.pop(step.key, None)
                # The user may have deleted a study, whose name now belongs to other choices.
                others = {key: own for key, own in self.jobs.items() if own.folder != new.folder}
                self.jobs = others | {step.key: new}
        return url_for("progress.show", key=step.key)

    def failure(self, step: Step) -> Problem | None:
        """Why the step's job could not start, or did not finish."""
        job = self.jobs.get(step.key)
        return self._refusals.get(step.key) or (job.problem if job else None)

    def close(self) -> None:
        with self._starting:
            self.stopping.set()
            for job in self.jobs.values():
                job.cancel()


def workspace() -> Workspace:
    return current_app.extensions["workspace"]
