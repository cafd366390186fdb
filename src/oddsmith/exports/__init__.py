"""The model where it will be used: a calculator, a score card, a workbook or a query."""

from importlib import import_module
from pathlib import Path
from typing import Any

from oddsmith.errors import InputError, suggest
from oddsmith.exports.options import TARGETS, ExportOptions
from oddsmith.files import PathLike, write_files
from oddsmith.model.schema import ModelFile
from oddsmith.options import flag


def export(model: ModelFile, to: str, path: PathLike, **options: Any) -> None:
    """Write `model` to `path` as a "calculator", "points" card, "xlsx" workbook or "sql" query.

    The options are those of `oddsmith export`, with underscores for hyphens.
    """
    suffixes = TARGETS[to].suffixes if to in TARGETS else ()
    if suffixes and Path(path).suffix.lower() not in suffixes:
        raise InputError(
            f"--to {to} writes a {suffixes[0]} file, which would not open under the name {path}. "
            f"End --out with {suffixes[0]}."
        )
    write_files({Path(path): render(model, to, **options)})


def render(model: ModelFile, to: str, **options: Any) -> str | bytes:
    """The content of the file that `export` writes."""
    if to not in TARGETS:
        raise InputError(f"--to cannot be {to!r}.{suggest(to, TARGETS)} Choose from: {', '.join(TARGETS)}.")
    settings = ExportOptions.parse(options)
    for name, target in TARGETS.items():
        if name != to and (stray := settings.model_fields_set & set(target.options.model_fields)):
            raise InputError(f"{flag(min(stray))} belongs to --to {name}, not --to {to}. Leave it out.")
    return import_module(f"{__name__}.{TARGETS[to].module}").render(model, settings)
