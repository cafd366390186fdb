"""Overlapping the work on a stream of batches. polars and NumPy let other threads run while they work."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

WORKERS = 2


def map_ahead(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """`map`, with the next few results made in other threads while the caller uses this one.

    The second is not begun until the caller has done with the first, so it can learn from that one.
    """
    rest = iter(items)
    yield from map(function, islice(rest, 1))
    pending: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(WORKERS) as workers:
        for item in rest:
            pending.append(workers.submit(function, item))
            if len(pending) > WORKERS:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
