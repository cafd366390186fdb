"""Things worked out once for a table and then shared by every resample, on whichever thread asks first."""

import threading
from collections.abc import Callable
from typing import Any, Generic, TypeVar

Value = TypeVar("Value")


class Memo:
    """What is remembered is not sent to other processes; they work it out again."""

    def remember(self, key: Any, compute: Callable[[], Value]) -> Value:
        memo = self.__dict__.setdefault("_memo", {})
        if key not in memo:
            with memo.setdefault((key, "lock"), threading.Lock()):
                if key not in memo:
                    memo[key] = compute()
        return memo[key]

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in self.__dict__.items() if name != "_memo"}


class remembered(Generic[Value]):
    """Like `functools.cached_property`, for a `Memo`."""

    def __init__(self, compute: Callable[[Any], Value]) -> None:
        self._compute = compute

    def __get__(self, owner: Memo, kind: type | None = None) -> Value:
        return owner.remember(self, lambda: self._compute(owner))
