"""What the user says that further values of the outcome mean, and the questions that ask for it."""

import math
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from typing import Annotated, Any

from pydantic import BeforeValidator

from oddsmith.findings import Choice, Finding
from oddsmith.tables.cells import FEWEST_TO_QUOTE, level_key, plain_number, unescaped
from oddsmith.tables.distinct import Distinct
from oddsmith.tables.names import counted, listed

EVENT, NON_EVENT, UNKNOWN = "event", "non-event", "unknown"
EMPTY, OTHERS = "(empty)", "(others)"
MOST_ASKED = 8
_LABELS = {UNKNOWN: "Unknown, so leave those rows out", EVENT: "An event", NON_EVENT: "A non-event"}


def _parsed(given: Any) -> Any:
    """Turn "9=unknown", or a list of them, into a mapping. A value may hold an equals sign."""
    if isinstance(given, str | list | tuple):
        entries = [str(entry).rpartition("=") for entry in ([given] if isinstance(given, str) else given)]
        given = {value: meaning for value, _, meaning in entries}
    if not isinstance(given, Mapping):
        return given
    answers = {str(value).strip(): str(meaning).strip().lower() for value, meaning in given.items()}
    for value, meaning in answers.items():
        number = plain_number(meaning)
        if not value or (meaning not in _LABELS and (number is None or not math.isfinite(number))):
            raise ValueError("write VALUE=event, VALUE=non-event, VALUE=unknown or VALUE=NUMBER")
    return answers


Answers = Annotated[dict[str, str], BeforeValidator(_parsed)]


def empty_where(column: str, level: str) -> str:
    """The key for empty outcomes in the rows where another column has this level."""
    return f"{EMPTY} {column}: {level}"


Nameable = Callable[[str], bool]


def nameable_among(values: Callable[[], Distinct]) -> Nameable:
    """An answer is saved with the study, and text that few patients have may be a remark about one."""

    @cache
    def common() -> set[str]:
        own = values()
        return set(own.keys.filter(own.holders(own.spellings) >= FEWEST_TO_QUOTE))

    return lambda value: len(value) <= 2 or level_key(unescaped(value)) in common()


def what_values_mean(
    name: str,
    rows: Mapping[str, int],
    beside: str,
    settled: Mapping[str, str],
    nameable: Nameable,
    *,
    measured: bool = False,
) -> Iterator[Finding]:
    """One question for each common value in `rows`, and one for the rest. Each choice also says `settled`."""
    common = list(filter(nameable, rows))[:MOST_ASKED]
    asked = {value: [value] for value in common}
    if rest := [value for value in rows if value not in common]:
        asked[OTHERS] = rest
    for key, values in asked.items():
        where = counted(sum(rows[value] for value in values), "row")
        message = f"The outcome {name!r} holds {listed(values, 3)} in {where}, {beside}. What does that mean?"
        labels = _LABELS | ({"0": "A number, such as 0"} if measured else {})
        choices = [Choice(label, {"outcome_as": {**settled, key: meant}}) for meant, label in labels.items()]
        yield Finding("outcome_values", "stop", name, message, choices)
