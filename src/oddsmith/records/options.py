"""The options of commands that read an export."""

import datetime as dt
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator

from oddsmith.options import Options
from oddsmith.records.recipe import Recipe, load_recipe
from oddsmith.tables.options import ReadOptions


def _day(given: Any) -> dt.date | int:
    text = str(given).strip()
    try:
        return int(text) if text.isdecimal() and len(text) < 7 else dt.datetime.fromisoformat(text).date()
    except ValueError:
        raise ValueError("write the date as 2025-12-31") from None


Day = Annotated[Any, BeforeValidator(_day)]


class AsOfOptions(Options):
    """Dated records."""

    as_of: Day = None
    """Read the export as it stood on this date, such as 2025-12-31. If unset, the date of its latest record."""


class RecipeOptions(AsOfOptions):
    """Dated records."""

    recipe: Annotated[Recipe | None, BeforeValidator(load_recipe)] = None
    """A recipe.toml that builds the table from an export of dated records. The model stores it."""


class TimeOptions(AsOfOptions):
    """Over time."""

    time: str | None = None
    """A column of dates to follow performance over. For an export, the recipe's start if unset."""
    every: Literal["month", "quarter", "year"] | None = None
    """The periods of --time: month, quarter or year. If unset, quarter."""
    since: Day = None
    """Of an export, test on patients who started on or after this date. If unset, those who started since training."""


class ExportOptions(ReadOptions, AsOfOptions):
    """Reading an export."""
