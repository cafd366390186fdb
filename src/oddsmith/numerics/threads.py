"""One thread a core over row blocks, with BLAS held to one thread beneath them.

Sums are taken over fixed blocks in a fixed order, so results do not depend on the number of threads.
"""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

_this_thread = threading.local()


class _SerialBlas:
    """BLAS's thread count belongs to the whole process, so the last user to leave restores it."""

    def __init__(self) -> None:
        self._lock, self._users, self._limit = threading.Lock(), 0, ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._limit.enter_context(_libraries().limit(limits=1, user_api="blas"))
            self._users += 1

    def __exit__(self, *error: Any) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._limit.close()


_libraries = cache(ThreadpoolController)
_serial_blas = _SerialBlas()


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def using_cores(jobs: int | None = None) -> Iterator[None]:
    """Let `spread` use so many cores (all, if None) in this thread. Outside such a block it uses one."""
    before, count = getattr(_this_thread, "pool", None), jobs or core_count()
    with _serial_blas, ThreadPoolExecutor(count) as pool:
        _this_thread.pool = pool if count > 1 else None
        try:
            yield
        finally:
            _this_thread.pool = before


def spread(
    function: Callable[[Item], Result], items: Sequence[Item], *, worthwhile: bool = True
) -> list[Result]:
    pool = getattr(_this_thread, "pool", None)
    if pool is None or not worthwhile or len(items) < 2:
        return [function(item) for item in items]
    return list(pool.map(function, items))
