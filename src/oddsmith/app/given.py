"""Options as they would be typed after a command, so that the app and that command cannot differ."""

import shlex
from collections.abc import Mapping
from typing import Any, get_origin

from oddsmith.findings import as_flags, joined
from oddsmith.options import Options

Given = dict[str, Any]
"""Each is text, a bool, a list of names, or a list of entries such as "age=999". None has been validated."""

OPPOSITES = {"exclude": "allow", "allow": "exclude", "categorical": "numeric", "numeric": "categorical"}
ALTERNATIVES = {"event": "event_at_least", "event_at_least": "event"}


def added(given: Given, options: Mapping[str, Any]) -> Given:
    """With a choice's options too. Where they contradict an earlier answer, it gives way.

    >>> added({"na": ["a=9"], "allow": ["x", "y"]}, {"na": {"b": ["-1", "99"]}, "exclude": ["x"]})
    {'na': ['a=9', 'b=-1,99'], 'allow': ['y'], 'exclude': ['x']}
    """
    for name, value in options.items():
        if isinstance(value, Mapping):
            value = [f"{column}={joined(own)}" for column, own in value.items()]
        if isinstance(value, list | tuple):
            for entry in value:
                given = without(given, OPPOSITES.get(name, ""), entry)
            value = list(dict.fromkeys([*given.get(name, []), *value]))
        else:
            given = without(given, ALTERNATIVES.get(name, ""))
        given = given | {name: value if isinstance(value, list | bool) else str(value)}
    return given


def without(given: Given, name: str, entry: str | None = None) -> Given:
    """Less an option; or less just one of its entries, if it has that one."""
    rest = [own for own in entries(given.get(name, [])) if entry is not None and own != entry]
    if not rest:
        return {other: value for other, value in given.items() if other != name}
    return given | {name: rest} if isinstance(given[name], list) else given


def entries(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def command(verb: str, paths: list[str], options: type[Options], given: Given, **own: str) -> str:
    """The command line that gives the same result. `own` are its flags that are not options, such as --out."""
    words = ["oddsmith", verb, *(shlex.quote(f"./{p}" if p.startswith("-") else p) for p in paths)]
    for name, field in options.model_fields.items():
        if name in given:
            repeated = get_origin(field.annotation) is dict
            words += [as_flags({name: value}) for value in (given[name] if repeated else [given[name]])]
    return " ".join([*words, as_flags(own)]).strip()
