"""One way to run independent tasks: in this process, on local cores, or on a Dask cluster."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

from oddsmith.errors import InputError

Task = TypeVar("Task")
Result = TypeVar("Result")
Progress = Callable[[str, int, int], None]

CONNECT_SECONDS = 5


def no_progress(stage: str, done: int, total: int) -> None:
    """The progress callback of a caller who is not watching."""


@dataclass(frozen=True)
class Workers:
    """Where tasks run. `jobs=None` is every core; `scheduler` is the address of a Dask scheduler."""

    jobs: int | None = None
    scheduler: str | None = None
    progress: Progress = no_progress

    def map(
        self, function: Callable[[Any, Task], Result], shared: Any, tasks: Sequence[Task], *, stage: str
    ) -> Iterator[Result]:
        """Yield `function(shared, task)` for each task, in order. A cluster is sent `shared` once."""
        import joblib

        self.progress(stage, 0, len(tasks))
        with self._backend(shared) as jobs:
            calls = (joblib.delayed(function)(shared, task) for task in tasks)
            for done, result in enumerate(joblib.Parallel(jobs, return_as="generator")(calls), 1):
                self.progress(stage, done, len(tasks))
                yield result

    @contextmanager
    def _backend(self, shared: Any) -> Iterator[int]:
        import joblib

        if self.scheduler is None:
            with joblib.parallel_config(backend="threading"):
                yield self.jobs or -1
            return
        with connect(self.scheduler), joblib.parallel_config(backend="dask", scatter=[shared]):
            yield -1


def connect(address: str) -> Any:
    """Open a Dask client, or say within seconds why that cannot be done."""
    try:
        from distributed import Client
    except ImportError:
        raise InputError("--scheduler needs Dask. Install oddsmith with its 'cluster' extra.") from None
    try:
        return Client(address, timeout=CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address} ({error}). Check the address.") from None
