"""Options that are declared once and serve Python, the command line and `study.toml`."""

import csv
import inspect
import re
from collections.abc import Callable, Mapping
from functools import wraps
from typing import Annotated, Any, ParamSpec, Self, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError

from oddsmith.errors import InputError, suggest

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def split_commas(value: Any) -> Any:
    """Turn "a,b" into ["a", "b"]. A name that holds a comma goes in double quotes."""
    if not isinstance(value, str):
        return value
    return [part.strip() for part in next(csv.reader([value], skipinitialspace=True), []) if part.strip()]


def split_pairs(value: Any) -> Any:
    """Turn "COL=VALUE", or a list of them, into a mapping."""
    if not isinstance(value, str | list | tuple):
        return value
    pairs = {}
    for pair in [value] if isinstance(value, str) else value:
        column, equals, setting = str(pair).partition("=")
        if not equals:
            raise ValueError(f"write it as COLUMN=VALUE, not {pair!r}")
        pairs[column.strip()] = setting.strip()
    return pairs


COMMAS = BeforeValidator(split_commas)
PAIRS = BeforeValidator(split_pairs)
Names = Annotated[tuple[str, ...], COMMAS]


def core_limit(jobs: int | None) -> int | None:
    """None stands for every core."""
    if jobs is not None and jobs < 1 and jobs != -1:
        raise InputError(f"--jobs cannot be {jobs}. Give 1 or more, or -1 for every core.")
    return None if jobs == -1 else jobs


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


class Options(BaseModel):
    """A set of options. Each field's docstring is its help text."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        defer_build=True,
        use_attribute_docstrings=True,
        coerce_numbers_to_str=True,
    )

    @classmethod
    def parse(cls, given: Mapping[str, Any]) -> Self:
        """Validate options as a user gave them; `None` leaves an option at its default."""
        try:
            return cls.model_validate({name: value for name, value in given.items() if value is not None})
        except ValidationError as error:
            problem = error.errors()[0]
            reason = problem["msg"].removeprefix("Value error, ")
            if not problem["loc"] or isinstance(problem.get("ctx", {}).get("error"), InputError):
                raise InputError(reason) from None
            name = str(problem["loc"][0])
            if problem["type"] == "extra_forbidden":
                raise InputError(f"There is no option {name!r}.{suggest(name, cls.model_fields)}") from None
            if problem["type"] == "missing":
                raise InputError(f"{flag(name)} is required.") from None
            raise InputError(f"{flag(name)} cannot be {problem['input']!r}: {reason.rstrip('.')}.") from None

    @classmethod
    def heading(cls, name: str) -> str:
        """What an option is grouped under: the first docstring line of the class that declares it."""
        owner = next(base for base in cls.__mro__ if name in inspect.get_annotations(base))
        return (owner.__doc__ or "Options").splitlines()[0].rstrip(".")

    @classmethod
    def among(cls, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """The arguments of a call that are these options, and were given."""
        return {
            name: value for name, value in arguments.items() if name in cls.model_fields and value is not None
        }


def with_parameters(
    doc: str | None, function: Callable[..., Any], options: type[Options], own: Mapping[str, str]
) -> str:
    """A docstring with a Parameters section, from the options' own help and from `own` for the rest."""
    texts = {
        name: " ".join((field.description or "").split()) for name, field in options.model_fields.items()
    }
    texts = {
        name: re.sub(r"--([a-z-]+)", lambda m: f"`{m[1].replace('-', '_')}`", text)
        for name, text in texts.items()
    }
    entries = [
        f"{name}\n    {(texts | dict(own))[name]}\n"
        for name in inspect.signature(function).parameters
        if name != "self"
    ]
    summary, mark, examples = inspect.cleandoc(doc or "").partition("\n\n>>> ")
    ending = f"\nExamples\n--------\n>>> {examples}\n" if mark else ""
    return f"{summary}\n\nParameters\n----------\n{''.join(entries)}{ending}"


def takes(
    options: type[Options], **own: str
) -> Callable[[Callable[Arguments, Result]], Callable[Arguments, Result]]:
    """Document a public function's parameters, and refuse a misspelt one with the nearest name."""

    def decorate(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
        known = inspect.signature(function).parameters

        @wraps(function)
        def checked(*arguments: Arguments.args, **named: Arguments.kwargs) -> Result:
            if stray := next((name for name in named if name not in known), None):
                raise InputError(f"There is no option {stray!r}.{suggest(stray, known)}")
            return function(*arguments, **named)

        checked.__doc__ = with_parameters(function.__doc__, function, options, own)
        return checked

    return decorate
