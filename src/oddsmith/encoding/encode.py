"""From a typed table to an encoded frame."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from oddsmith.encoding.codes import GAP
from oddsmith.encoding.columns import Bins, Categorical, Numeric, Plain
from oddsmith.encoding.derived import cut
from oddsmith.errors import InputError, suggest
from oddsmith.tables.cells import declared_no, level_key


def encode_series(series: pl.Series, name: str, *, ordered: bool = False) -> Plain:
    """Numbers stay numbers; anything else becomes the levels that occur."""
    if series.dtype.is_numeric():
        return Numeric(name, series.cast(pl.Float64).to_numpy())
    if not isinstance(series.dtype, pl.Enum):
        text = series.cast(pl.String)
        series = text.cast(pl.Enum(text.drop_nulls().unique().sort()))
    codes = series.to_physical().cast(pl.Int32).fill_null(GAP).to_numpy()
    return without_unused_levels(categorical(name, codes, series.dtype.categories.to_list(), ordered))


def categorical(name: str, codes: np.ndarray, levels: Sequence[str], ordered: bool) -> Categorical:
    """The reference is the first of a declared order, else "no" of yes/no, else left to the counts."""
    no = declared_no(levels)
    reference = 0 if ordered else None if no is None else levels.index(no)
    return Categorical(name, codes, tuple(levels), reference if levels else None)


def without_unused_levels(column: Categorical) -> Categorical:
    used = column.tally(None)[: len(column.levels)] > 0
    recode = np.append(np.cumsum(used) - 1, GAP).astype(np.min_scalar_type(-len(used) - 2))
    levels = tuple(level for level, is_used in zip(column.levels, used, strict=True) if is_used)
    reference = None if column.reference is None or not levels else int(used[: column.reference].sum())
    return replace(column, codes=recode.take(column.codes), levels=levels, reference=reference)


def with_choices(
    columns: Sequence[Plain], bands: Mapping[str, Sequence[float]], references: Mapping[str, str]
) -> list[Plain]:
    """Apply the user's fixed bands, and then the reference levels that they chose."""
    by_name = {column.name: column for column in columns}
    for name, edges in bands.items():
        column = predictor_named(name, by_name, "--bands")
        if not isinstance(column, Numeric):
            raise InputError(f"--bands needs a numeric column, and {name!r} is categorical.")
        by_name[name] = cut(column, Bins(tuple(edges), "left"))
    for name, level in references.items():
        column = predictor_named(name, by_name, "--reference")
        if not isinstance(column, Categorical):
            raise InputError(f"--reference needs levels, and {name!r} is numeric. Add --categorical {name}.")
        keys = [level_key(known) for known in column.levels]
        if level_key(level) not in keys:
            shown = ", ".join(map(repr, column.levels[:12]))
            raise InputError(
                f"{name!r} has no level {level!r}.{suggest(level, column.levels)} It has {shown}."
            )
        by_name[name] = replace(column, reference=keys.index(level_key(level)))
    return list(by_name.values())


def predictor_named(name: str, columns: Mapping[str, Plain], option: str) -> Plain:
    if name not in columns:
        raise InputError(f"{option} names {name!r}, which is not a predictor.{suggest(name, columns)}")
    return columns[name]
