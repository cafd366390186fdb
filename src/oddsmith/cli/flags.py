"""Command-line flags generated from an `Options` class, so that each option is declared once."""

import inspect
import os
import sys
from collections.abc import Callable, Sequence
from typing import Annotated, Any, Literal, TypeVar, get_args, get_origin

from cyclopts import Group, Parameter
from pydantic.fields import FieldInfo

from oddsmith.options import Options, flag, split_commas

Command = TypeVar("Command", bound=Callable[..., None])
COMMON = Group("Common options", sort_key=0)


def with_flags(options: type[Options], common: Sequence[str] = ()) -> Callable[[Command], Any]:
    """Give a command one flag for each option. Those that the user sets arrive in its `**given`.

    Options are grouped in the help under the first docstring line of the class that declares them.
    The `common` ones come first, in a group of their own.
    """

    def decorate(command: Command) -> Any:
        signature = inspect.signature(command)
        own = [p for p in signature.parameters.values() if p.kind is not p.VAR_KEYWORD]
        fields = options.model_fields
        flags = [_parameter(name, fields[name], COMMON) for name in common if name in fields]
        flags += [
            _parameter(name, fields[name], options.heading(name)) for name in fields if name not in common
        ]

        def wrapper(*arguments: Any, **given: Any) -> None:
            for name, field in options.model_fields.items():
                if get_origin(field.annotation) is tuple and name in given:
                    given[name] = [part for value in given[name] for part in split_commas(value)]
            # polars keeps threads of its own, and reads their number once, as it loads.
            if (jobs := given.get("jobs") or "").isdecimal() and int(jobs) and "polars" not in sys.modules:
                os.environ["POLARS_MAX_THREADS"] = jobs
            command(*arguments, **given)

        wrapper.__name__, wrapper.__doc__ = command.__name__, command.__doc__
        wrapper.__signature__ = signature.replace(parameters=own + flags)  # type: ignore[attr-defined]
        wrapper.__annotations__ = {parameter.name: parameter.annotation for parameter in own + flags}
        return wrapper

    return decorate


def _placeholder(field: FieldInfo) -> str | None:
    if field.annotation is bool:
        return None
    if (origin := get_origin(field.annotation)) in (tuple, dict):
        return "A,B" if origin is tuple else "COL=VALUE"
    return "NUMBER" if {int, float} & {field.annotation, *get_args(field.annotation)} else "TEXT"


def _parameter(name: str, field: FieldInfo, heading: Group | str) -> inspect.Parameter:
    origin = get_origin(field.annotation)
    kind: Any = bool if field.annotation is bool else list[str] if origin in (tuple, dict) else str
    text = " ".join((field.description or "").split())
    if origin is Literal:
        text += f" One of: {', '.join(map(str, get_args(field.annotation)))}."
    if kind is str and not field.is_required() and field.default is not None:
        text += f" [default: {field.default}]"
    negative = [flag(f"no_{name}")] if field.default is True else []
    setting = Parameter(
        help=text, group=heading, negative=negative, show_default=False, metavar=_placeholder(field)
    )
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[kind | None, setting]
    )
