"""The one pool of threads, with BLAS held to one thread beneath it.

Results come back in order, so they do not depend on the number of threads. Work that is already on the
pool finds none, and so runs its own parts one after another.
"""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache
from itertools import chain, islice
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
    """Let this thread use so many cores (all, if None). Outside such a block it uses one."""
    before, count = getattr(_this_thread, "pool", None), jobs or core_count()
    with _serial_blas, ThreadPoolExecutor(count) as pool:
        _this_thread.pool = (pool, count) if count > 1 else None
        try:
            yield
        finally:
            _this_thread.pool = before
            pool.shutdown(cancel_futures=True)


def parallel_map(
    function: Callable[[Item], Result], items: Iterable[Item], *, worthwhile: bool = True
) -> list[Result]:
    return list(parallel_stream(function, items, ahead=1024) if worthwhile else map(function, items))


def parallel_stream(
    function: Callable[[Item], Result], items: Iterable[Item], ahead: int = 1
) -> Iterator[Result]:
    """`map`, with `ahead` results for each core under way while the caller uses this one."""
    rest = iter(items)
    first, (pool, cores) = list(islice(rest, 2)), getattr(_this_thread, "pool", None) or (None, 1)
    if pool is None or len(first) < 2:
        yield from map(function, chain(first, rest))
        return
    pending: deque[Future[Result]] = deque()
    for item in chain(first, rest):
        pending.append(pool.submit(function, item))
        if len(pending) > ahead * cores:
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()
