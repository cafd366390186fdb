"""Columns that a model works out from others, and the time by which its risk applies."""

from collections.abc import Collection, Iterable

from pydantic import Field

from oddsmith.model.terms import Record


class Derivation(Record):
    name: str
    expression: str
    reads: tuple[str, ...]
    """The columns that it needs: a file's own, or ones derived before it."""


class Horizon(Record):
    follow_up: str
    """The column of follow-up times."""
    time: float = Field(gt=0)
    """In that column's unit."""
    unit: str | None = None
    competing: tuple[str, ...] = ()


def steps_to(names: Iterable[str], derivations: Collection[Derivation]) -> list[Derivation]:
    """The derivations that these columns need, in the order to work them out."""
    needed = set(names)
    for step in reversed(list(derivations)):
        if step.name in needed:
            needed.update(step.reads)
    return [step for step in derivations if step.name in needed]


def raw_columns(steps: Collection[Derivation]) -> list[str]:
    """The file's own columns that these read."""
    derived = {step.name for step in steps}
    return list(dict.fromkeys(name for step in steps for name in step.reads if name not in derived))
