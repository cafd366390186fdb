"""What was done to the data, or is wrong with it, as data that the terminal, a report and a verdict all read."""

import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from oddsmith.errors import InputError
from oddsmith.options import flag

Severity = Literal["note", "warning", "stop"]


@dataclass(frozen=True)
class Choice:
    label: str
    options: dict[str, Any]
    """Options of `fit`, to be added to those already given."""


@dataclass(frozen=True)
class Finding:
    code: str
    severity: Severity
    column: str | None
    message: str
    """It names no option. A stop with no choices says what to correct in the file."""
    choices: Sequence[Choice] = ()
    """The safest first."""

    def with_flags(self, between: str = "\n    ") -> str:
        """For a terminal: the message, and each choice as it can be pasted into a shell."""
        return between.join([self.message, *(f"{c.label}: {as_flags(c.options)}" for c in self.choices)])


class Unsettled(InputError):
    """A table has faults that only the user can settle."""

    findings: Sequence[Finding] = ()


def unsettled(file: str, stops: Sequence[Finding]) -> Unsettled:
    texts = [stop.with_flags() for stop in stops]
    error = Unsettled(f"{file}: {texts[0]}" if len(texts) == 1 else "\n- ".join([f"{file}:", *texts]))
    error.findings = stops
    return error


def raise_stops(file: str, findings: Iterable[Finding]) -> None:
    if stops := [finding for finding in findings if finding.severity == "stop"]:
        raise unsettled(file, stops)


def as_flags(options: Mapping[str, Any]) -> str:
    """
    >>> as_flags({"exclude": ["a b", "c"], "na": {"age": ["999", "-99"]}, "event": "-1"})
    "--exclude 'a b,c' --na age=999,-99 --event=-1"
    """
    return " ".join(part for name, value in options.items() for part in _flags(flag(name), value))


def _flags(name: str, value: Any) -> Iterator[str]:
    if isinstance(value, bool):
        yield name if value else f"--no-{name[2:]}"
        return
    texts = (
        [f"{key}={_joined(own)}" for key, own in value.items()]
        if isinstance(value, Mapping)
        else [_joined(value)]
    )
    yield from (name + ("=" if text.startswith("-") else " ") + shlex.quote(text) for text in texts)


def _joined(value: Any) -> str:
    if not isinstance(value, list | tuple):
        return str(value)
    return ",".join(
        '"' + v.replace('"', '""') + '"' if "," in v or v.startswith('"') else v for v in map(str, value)
    )
