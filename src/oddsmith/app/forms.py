"""Forms made from an `Options` class, so that each option is declared once."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, get_args, get_origin

from werkzeug.datastructures import MultiDict

from oddsmith.app.given import Given, added, entries, without
from oddsmith.cohorts.options import COLUMN_OPTIONS
from oddsmith.errors import OddsmithError
from oddsmith.findings import Finding, Unsettled, joined
from oddsmith.methods.catalogue import SAVED_MODELS
from oddsmith.options import Options, flag, split_commas

NOT_OFFERED = ("scheduler", "held_out", "recipe", "risk")
"""The first two would put patient rows elsewhere. A recipe has a page of its own, and `risk` stands in for a model."""
LABELS = {
    "na": "Codes for a gap",
    "not_na": "Codes that are real values",
    "docx": "Word file",
    "group": "Patient number",
    "follow_up": "Follow-up time",
    "competing": "Competing event",
    "against": "Existing score",
    "outcome_as": "Other values of the outcome",
    "top": "Patients to list",
    "by": "Within each",
    "flic": "Refit the intercept",
    "max_vif": "Largest VIF",
    "jobs": "Cores",
}
"""Where an option's name is not plain words."""


@dataclass(frozen=True)
class Problem:
    """Why a step cannot go on: a message, perhaps about one field; or questions."""

    message: str = ""
    findings: Sequence[Finding] = ()
    field: str | None = None

    @classmethod
    def of(cls, error: OddsmithError | OSError) -> "Problem":
        if isinstance(error, Unsettled) and error.findings:
            return cls(findings=error.findings)
        return cls(f"{error.strerror or error}." if isinstance(error, OSError) else str(error))


@dataclass(frozen=True)
class Field:
    name: str
    label: str
    control: Literal["text", "lines", "tick", "select"]
    value: Any
    help: str = ""
    default: str = ""
    choices: Sequence[str] = ()
    """For text, they are only suggestions."""
    error: str = ""


class Form:
    """The fields of a page. It hands each out once, so that `rest` is those that the page did not place itself."""

    def __init__(
        self,
        options: type[Options],
        given: Given,
        columns: Sequence[str] = (),
        problem: Problem | None = None,
    ) -> None:
        self.options, self.given, self.columns = options, given, columns
        self.offered = [name for name in options.model_fields if name not in NOT_OFFERED]
        self._unplaced = list(self.offered)
        self.problem = problem or Problem()
        flags = [name.replace("-", "_") for name in re.findall(r"--([a-z-]+)", self.problem.message)]
        named = [name for name in flags if name in [*self.offered, "out"]]
        if named and not self.problem.field:
            # The option that was given wrongly; or else the one that the message ends by asking for.
            self.problem = replace(self.problem, field=next((n for n in named if n in given), named[-1]))

    def take(self, *names: str) -> list[Field]:
        taken = [name for name in names if name in self._unplaced]
        self._unplaced = [name for name in self._unplaced if name not in taken]
        return [self._field(name) for name in taken]

    def rest(self) -> dict[str, list[Field]]:
        groups: dict[str, list[Field]] = {}
        for field in self.take(*self._unplaced):
            groups.setdefault(self.options.heading(field.name), []).append(field)
        return groups

    def out(self, label: str, value: str, help: str, choices: Sequence[str] = ()) -> Field:
        """The name of what is written, which is not an option."""
        control: Any = "select" if choices else "text"
        return Field("out", label, control, value, help, "", choices, self._error("out"))

    def buttons(self, finding: Finding) -> Iterator[tuple[str, str, str]]:
        """Each choice that this form can take: its label, what it sets in words, and its button's value."""
        for choice in finding.choices:
            if set(choice.options) <= set(self.offered):
                told = "; ".join(told for told, _ in Form(self.options, added({}, choice.options)).answers())
                yield choice.label, told, json.dumps(choice.options)

    def answers(self) -> Iterator[tuple[str, str]]:
        """Each thing that has been chosen, in words, and the value of the button that takes it back."""
        for name, value in self.given.items():
            for entry in entries(value):
                said = {True: "yes", False: "no"}.get(entry, entry)
                yield f"{_label(name)}: {said}", json.dumps([name, entry])

    def _field(self, name: str) -> Field:
        declared, value = self.options.model_fields[name], self.given.get(name, "")
        kind = declared.annotation
        default = str(declared.default) if isinstance(declared.default, str | int | float) else ""
        text = " ".join((declared.description or "").split())
        field = Field(name, _label(name), "text", joined(value), text, default, error=self._error(name))
        if kind is bool:
            return replace(field, control="tick", value=self.given.get(name, declared.default))
        if get_origin(kind) is dict:
            return replace(field, control="lines", value="\n".join(value))
        choices = [
            arg for own in (kind, *get_args(kind)) if get_origin(own) is Literal for arg in get_args(own)
        ]
        if name == "model":
            choices = list(SAVED_MODELS)
        elif name in (*COLUMN_OPTIONS, "by") and get_origin(kind) is not tuple:
            choices = list(self.columns)
        if not choices:
            return field
        return replace(
            field, control="select", choices=list(dict.fromkeys([*choices, *filter(None, [value])]))
        )

    def _error(self, name: str) -> str:
        return self.problem.message if self.problem.field == name else ""


def typed(options: type[Options], given: Given, form: MultiDict[str, str]) -> Given:
    """The options after the form's fields. One that the form lacks stays as it was."""
    for name in Form(options, given).offered:
        if name in form:
            declared, text = options.model_fields[name], form.getlist(name)[-1].strip()
            readers: Mapping[Any, Any] = {
                tuple: split_commas,
                dict: lambda text: [line.strip() for line in text.split("\n") if line.strip()],
                bool: lambda text: text == "yes",
            }
            value = readers.get(get_origin(declared.annotation) or declared.annotation, str)(text)
            given = without(given, name) if value in ("", [], declared.default) else given | {name: value}
    return given


def answered(options: type[Options], given: Given, form: MultiDict[str, str]) -> Given:
    """The options after the button that was pressed, if it answers a question or takes a choice back."""
    if "undo" in form:
        return without(given, *json.loads(form["undo"]))
    choice, offered = json.loads(form.get("choice", "{}")), Form(options, given).offered
    return added(given, {name: value for name, value in choice.items() if name in offered})


def _label(name: str) -> str:
    return LABELS.get(name) or flag(name)[2:].replace("-", " ").capitalize()
