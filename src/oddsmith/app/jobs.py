"""Long work, in a process of its own, so that the page stays alive and the work can be stopped at once."""

import multiprocessing
import os
import shutil
import signal
import tempfile
import threading
import warnings
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from oddsmith.api import DataWarning
from oddsmith.app.forms import Problem
from oddsmith.errors import OddsmithError
from oddsmith.parallel import Progress

Work = Callable[[Progress], Any]
DIED = "The work stopped unexpectedly, perhaps for lack of memory. The terminal may say more."


class Job:
    """`folder` was made for the job's files, and is deleted unless the work succeeds."""

    def __init__(self, title: str, work: Work, folder: Path, back: str, onward: str) -> None:
        self.title, self.folder, self.back, self.onward = title, folder, back, onward
        self.progress: tuple[str, int, int] = ("Reading", 0, 0)
        self.result: Any = None
        self.problem: Problem | None = None
        self._unfinished = Problem(DIED)
        # A forked process would inherit locks that polars' threads hold.
        context = multiprocessing.get_context("spawn")
        self._messages, theirs = context.Pipe(duplex=False)
        self._process = context.Process(target=_run, args=(work, theirs, tempfile.gettempdir()))
        self._process.start()
        theirs.close()
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self._listener.start()

    @property
    def running(self) -> bool:
        return self._listener.is_alive()

    def cancel(self) -> None:
        self._unfinished = Problem("Cancelled. Nothing was written.")
        self._process.kill()
        self._listener.join()

    def _listen(self) -> None:
        kind, content = "progress", self.progress
        with self._messages, suppress(EOFError, OSError):
            while kind == "progress":
                self.progress = content
                kind, content = self._messages.recv()
        if kind == "result":
            self.result = content
        else:
            shutil.rmtree(self.folder, ignore_errors=True)
            self.problem = content if isinstance(content, Problem) else self._unfinished


def _run(work: Work, messages: Any, temporary: str) -> None:
    tempfile.tempdir = temporary
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the app too, which cancels its jobs.
    threading.Thread(target=_end_with_the_app, daemon=True).start()
    warnings.simplefilter("ignore", DataWarning)
    try:
        messages.send(("result", work(lambda *progress: messages.send(("progress", progress)))))
    except (OddsmithError, OSError) as error:
        messages.send(("problem", Problem.of(error)))
    finally:
        from joblib.externals.loky import get_reusable_executor

        get_reusable_executor().shutdown()  # Or this process would wait minutes for its idle workers.


def _end_with_the_app() -> None:
    """This process holds patient rows, so it must not outlive an app that was killed."""
    if app := multiprocessing.parent_process():
        app.join()
        os._exit(1)
