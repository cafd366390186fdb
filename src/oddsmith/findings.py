"""What was done to the data, or is wrong with it, as data that the terminal, a report and a verdict all read."""

import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import pairwise
from types import MappingProxyType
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
    given: Mapping[str, Any] = MappingProxyType({})
    """The options of the run that stopped, where they are known. A study file may have set some."""

    def to_paste(self, arguments: Sequence[str]) -> str:
        """For a terminal: the user's command with every first choice added, if each stop has one."""
        if not self.findings or not all(stop.choices for stop in self.findings):
            return ""
        answers = first_choices(self.findings)
        answers = merged({name: self.given[name] for name in answers if self.given.get(name)}, answers)
        restated = [
            flag(name)
            for name, value in answers.items()
            if name in self.given or not isinstance(value, Mapping | list)
        ]
        kept = [
            argument
            for before, argument in pairwise(["", *arguments])
            if before not in restated and argument.partition("=")[0] not in restated
        ]
        return f"\nTo take the first choice of each:\n  {shlex.join(['oddsmith', *kept])} {as_flags(answers)}"


def first_choices(findings: Iterable[Finding]) -> dict[str, Any]:
    """The options that settle every stop in its safest way."""
    return reduce(merged, (f.choices[0].options for f in findings if f.severity == "stop" and f.choices), {})


def merged(options: Mapping[str, Any], more: Mapping[str, Any]) -> dict[str, Any]:
    """
    >>> merged({"na": {"age": ["999"]}, "event": "a"}, {"na": {"age": ["-1"]}, "event": "b"})
    {'na': {'age': ['999', '-1']}, 'event': 'b'}
    """
    both = dict(options)
    for name, value in more.items():
        if isinstance(value, Mapping):
            value = merged(both.get(name, {}), value)
        elif isinstance(value, list | tuple):
            value = list(dict.fromkeys([*both.get(name, ()), *value]))
        both[name] = value
    return both


def unsettled(file: str, stops: Sequence[Finding], given: Mapping[str, Any] | None = None) -> Unsettled:
    texts = [stop.with_flags() for stop in stops]
    error = Unsettled(f"{file}: {texts[0]}" if len(texts) == 1 else "\n- ".join([f"{file}:", *texts]))
    error.findings, error.given = stops, dict(given or {})
    return error


def raise_stops(file: str, findings: Iterable[Finding], given: Mapping[str, Any] | None = None) -> None:
    if stops := [finding for finding in findings if finding.severity == "stop"]:
        raise unsettled(file, stops, given)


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
        [f"{key}={joined(own)}" for key, own in value.items()]
        if isinstance(value, Mapping)
        else [joined(value)]
    )
    yield from (name + ("=" if text.startswith("-") else " ") + shlex.quote(text) for text in texts)


def joined(value: Any) -> str:
    if not isinstance(value, list | tuple):
        return str(value)
    return ",".join(
        '"' + v.replace('"', '""') + '"' if "," in v or v.startswith('"') else v for v in map(str, value)
    )
