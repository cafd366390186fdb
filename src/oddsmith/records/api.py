"""`om.cohort`."""

import warnings
from collections.abc import Mapping
from typing import Any

import polars as pl

from oddsmith.errors import OddsmithWarning
from oddsmith.files import PathLike
from oddsmith.records.build import build
from oddsmith.records.options import ExportOptions
from oddsmith.records.recipe import load_recipe
from oddsmith.threads import using_cores


def cohort(export: Any, recipe: PathLike | Mapping[str, Any], **options: Any) -> pl.DataFrame:
    """Build one row a patient from dated records, as `fit` does when it is given a recipe.

    Parameters
    ----------
    export : path, data frame, or dict of either
        A workbook, whose sheets are the tables; a folder, whose files are; or the tables by name.
    recipe : path or dict
        The recipe's TOML file, or a dictionary of the same shape.
    **options
        `as_of`, the date on which the export is taken to end, and those of `read_table`.

    Returns
    -------
    polars.DataFrame
        The id, the kept columns, the predictors, and `outcome` as 0 or 1, for patients whose outcome is known.

    Examples
    --------
    >>> visits = pl.DataFrame({"id": [1, 1, 1], "day": [0, 30, 200], "load": [9000, 400, 2500]})
    >>> outcome = {"from": "visits", "first": "load", "between": [150, 270], "at_least": 1000}
    >>> recipe = {"id": "id", "predict_after": 90, "records": {"visits": "day"}, "outcome": outcome}
    >>> cohort(visits, recipe | {"predictors": {"latest": {"from": "visits", "last": "load"}}}).to_dicts()
    [{'id': 1, 'latest': 400, 'outcome': 1}]
    """
    with using_cores():
        built = build(export, load_recipe(recipe), ExportOptions.parse(options))
    for finding in built.findings:
        if finding.severity == "warning":
            warnings.warn(finding.message, OddsmithWarning, stacklevel=2)
    return built.table
