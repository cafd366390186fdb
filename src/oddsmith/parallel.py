"""One way to run independent tasks: in this process, on local cores, or on a Dask cluster."""

import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from oddsmith.errors import InputError, OddsmithError
from oddsmith.threads import parallel_stream, using_cores

Task = TypeVar("Task")
Result = TypeVar("Result")
Progress = Callable[[str, int, int], None]

CONNECT_SECONDS = 5
# Starting worker processes takes about half a second, which shorter work would not repay.
SECONDS_WORTH_PROCESSES = 1.5


def no_progress(stage: str, done: int, total: int) -> None:
    """The progress callback of a caller who is not watching."""


@dataclass(frozen=True)
class Workers:
    """Where tasks run. `jobs=None` is every core; `scheduler` is the address of a Dask scheduler."""

    jobs: int | None = None
    scheduler: str | None = None
    progress: Progress = no_progress

    def map(
        self,
        function: Callable[[Any, Task], Result],
        shared: Any,
        tasks: Sequence[Task],
        *,
        stage: str,
        small_arrays: bool = False,
    ) -> Iterator[Result]:
        """Yield `function(shared, task)` for each task, in order. A cluster is sent `shared` once.

        Local tasks run on threads. Work on `small_arrays` holds the GIL, so it runs here, and moves to
        other processes if it proves long.
        """
        self.progress(stage, 0, len(tasks))
        for done, result in enumerate(self._results(function, shared, tasks, small_arrays), 1):
            self.progress(stage, done, len(tasks))
            yield result

    def check(self) -> None:
        """Find out before any work is done whether the scheduler answers, and has a worker."""
        if self.scheduler is None:
            return
        with connect(self.scheduler) as client:
            try:
                client.wait_for_workers(1, timeout=CONNECT_SECONDS)
            except TimeoutError:
                raise InputError(
                    f"The Dask scheduler at {self.scheduler} has no workers. "
                    f"Start one with: dask worker {self.scheduler}"
                ) from None

    def _results(
        self, function: Callable[[Any, Task], Result], shared: Any, tasks: Sequence[Task], small_arrays: bool
    ) -> Iterator[Result]:
        done, start = 0, time.perf_counter()
        while done < len(tasks) and self.scheduler is None and (self.jobs == 1 or small_arrays):
            left = (time.perf_counter() - start) / max(done, 1) * (len(tasks) - done)
            if self.jobs != 1 and left > SECONDS_WORTH_PROCESSES and len(tasks) - done > 1:
                break
            yield function(shared, tasks[done])
            done += 1
        if done == len(tasks):
            return
        if self.scheduler is None and not small_arrays:
            with using_cores(self.jobs):
                yield from parallel_stream(partial(function, shared), tasks, ahead=4)
            return
        import joblib

        with self._backend(shared) as jobs:
            calls = (joblib.delayed(function)(shared, task) for task in tasks[done:])
            yield from joblib.Parallel(jobs, return_as="generator", batch_size=1, max_nbytes=None)(calls)

    @contextmanager
    def _backend(self, shared: Any) -> Iterator[int]:
        import joblib

        if self.scheduler is None:
            with joblib.parallel_config(backend="loky", initializer=end_with_parent, initargs=(os.getpid(),)):
                yield self.jobs or -1
            return
        with connect(self.scheduler), joblib.parallel_config(backend="dask", scatter=[shared]):
            from distributed import CancelledError, KilledWorker
            from distributed.comm import CommClosedError

            try:
                yield -1
            except (CancelledError, KilledWorker, CommClosedError) as error:
                raise OddsmithError(
                    f"The cluster at {self.scheduler} lost the work ({type(error).__name__}). "
                    "Check its scheduler and its workers' memory, and run again."
                ) from None


def end_with_parent(parent: int) -> None:
    """A worker holds patient rows, so it must not outlive a parent that was killed."""

    def watch() -> None:
        while os.getppid() == first and (first == parent or os.name == "nt"):
            time.sleep(0.5)
        os._exit(1)

    first = os.getppid()
    threading.Thread(target=watch, daemon=True).start()


def connect(address: str) -> Any:
    """Open a Dask client, or say within seconds why that cannot be done."""
    try:
        from distributed import Client
    except ImportError:
        raise InputError("--scheduler needs Dask. Install oddsmith with its 'cluster' extra.") from None
    try:
        return Client(address, timeout=CONNECT_SECONDS)
    except (OSError, ValueError, RuntimeError) as error:
        raise InputError(f"No Dask scheduler answers at {address} ({error}). Check the address.") from None
