"""From a typed column of a table to an encoded one."""

import numpy as np
import polars as pl

from oddsmith.encoding.choices import default_reference
from oddsmith.encoding.columns import Categorical, Numeric, Plain
from oddsmith.inputs.codes import GAP


def encode_series(series: pl.Series, name: str, *, ordered: bool = False) -> Plain:
    """Numbers stay numbers; anything else becomes the levels that occur."""
    if series.dtype.is_numeric():
        return Numeric(name, series.cast(pl.Float64).to_numpy())
    kind = series.dtype
    if not isinstance(kind, pl.Enum):
        series = series.cast(pl.String)
        kind = pl.Enum(series.drop_nulls().unique().sort())
    codes, labels = series.cast(kind).to_physical().cast(pl.Int32).fill_null(GAP).to_numpy(), kind.categories
    used = np.bincount(codes + 1, minlength=len(labels) + 1)[1:] > 0
    recode = np.append(np.cumsum(used) - 1, GAP).astype(np.min_scalar_type(-len(used) - 2))
    levels = tuple(label for label, is_used in zip(labels, used, strict=True) if is_used)
    return Categorical(name, recode.take(codes), levels, default_reference(levels, ordered=ordered))
