"""Arrays and data frames to encoded columns, with no copy where none is needed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.utils.multiclass import check_classification_targets, type_of_target
from sklearn.utils.validation import check_array, column_or_1d, validate_data

from oddsmith.encoding.choices import default_reference
from oddsmith.encoding.codes import GAP, UNSEEN
from oddsmith.encoding.columns import Categorical, Numeric, Plain, find_gaps
from oddsmith.errors import InputError, suggest
from oddsmith.tables.cells import level_key
from oddsmith.threads import parallel_map


@dataclass(frozen=True)
class _Raw:
    """A column as numbers; or as codes into `labels`, with -1 for a gap."""

    values: np.ndarray
    labels: Sequence[Any] | None = None
    declared: bool = False


def read_training(estimator: Any, X: Any) -> list[Plain]:
    """Also sets the estimator's `n_features_in_` and `feature_names_in_`."""
    raws = _raw_columns(X := _as_table(X))
    validate_data(estimator, X, skip_check_array=True)
    names = list(getattr(estimator, "feature_names_in_", [f"x{at}" for at in range(len(raws))]))
    if len(set(names)) < len(names):
        raise InputError("X has two columns of the same name. Rename one.")

    def encode(at: int) -> Plain:
        raw = raws[at]
        numbers = None if raw.declared else _numbers(raw)
        return _levels(raw, names[at]) if numbers is None else Numeric(names[at], numbers)

    return parallel_map(encode, range(len(raws)), worthwhile=len(raws[0].values) > 100_000)


def read_scoring(
    estimator: Any, X: Any, levels: dict[str, tuple[str, ...] | None]
) -> tuple[dict[str, np.ndarray], int]:
    """The columns as the terms read them, matched by name where both tables have names; and the row count."""
    raws, names = _raw_columns(X := _as_table(X)), list(getattr(X, "columns", ()))
    if hasattr(estimator, "feature_names_in_") and names and all(isinstance(name, str) for name in names):
        for name in levels:
            if names.count(name) != 1:
                raise InputError(
                    f"X must have one column {name!r}, as it did in fit.{suggest(name, set(names) - set(levels))}"
                )
        raws = [raws[names.index(name)] for name in levels]
    else:
        validate_data(estimator, X, skip_check_array=True, reset=False)
    columns = {}
    for raw, (name, known) in zip(raws, levels.items(), strict=True):
        values = _numbers(raw) if known is None else _positions(raw, known)
        if values is None:
            raise InputError(
                f"{name!r} was numeric in fit, but now holds text. Convert it, with NaN for a gap."
            )
        if known is None:
            find_gaps(values, name)
        columns[name] = values
    return columns, len(raws[0].values)


def read_outcome(y: Any, rows: int) -> tuple[np.ndarray, np.ndarray]:
    """The two classes, and whether each row has the second."""
    if y is None:
        raise InputError("This estimator requires y to be passed, but the target y is None.")
    y = np.asarray(y)
    y = y if y.ndim == 1 else column_or_1d(y, warn=True)
    if len(y) != rows:
        raise InputError(f"Found inconsistent numbers of samples: X has {rows} rows and y has {len(y)}.")
    if y.dtype.kind in "biuf":
        low, high = y.min(), y.max()
        events = y == high
        if low < high and _whole(low, high) and np.count_nonzero(y == low) == rows - np.count_nonzero(events):
            return np.array([low, high]), events
    check_classification_targets(y)
    if type_of_target(y, input_name="y") != "binary":
        raise InputError("Only binary classification is supported. Set one value of y against the rest.")
    classes, codes = np.unique(y, return_inverse=True)
    if len(classes) < 2:
        raise InputError(f"y has only one class, {classes[0]!r}. A model needs both outcomes.")
    return classes, codes == 1


def read_weights(sample_weight: Any, y: np.ndarray) -> np.ndarray:
    if sample_weight is None:
        return np.ones(len(y))
    weights = np.asarray(sample_weight, float)
    weights = np.full(len(y), weights) if weights.ndim == 0 else weights
    if weights.shape != y.shape or not np.isfinite(weights).all() or (weights < 0).any():
        raise InputError(f"sample_weight must be {len(y)} finite frequencies, none of them negative.")
    if not weights.any():
        raise InputError("Every sample_weight is zero. At least one weight must be non-zero.")
    if not weights @ y or not weights @ ~y:
        raise InputError("sample_weight leaves only one class. A model needs both outcomes.")
    return weights


def _whole(*values: Any) -> bool:
    return all(float(value).is_integer() for value in values)


def _as_table(X: Any) -> Any:
    if not hasattr(X, "columns") or not (hasattr(X, "iloc") or hasattr(X, "get_columns")):
        return check_array(X, dtype=None, ensure_all_finite=False)
    if not all(X.shape):
        raise InputError(f"X is empty: its shape is {X.shape}.")
    return X


def _raw_columns(X: Any) -> list[_Raw]:
    if hasattr(X, "iloc"):
        return [_from_pandas(series) for _, series in X.items()]
    if hasattr(X, "get_columns"):
        return [_from_polars(series.alias("cell"), series.name) for series in X.get_columns()]
    return [_Raw(column) if X.dtype.kind in "biuf" else _from_objects(column) for column in X.T]


def _from_pandas(series: Any) -> _Raw:
    if series.dtype.name == "category":
        return _Raw(series.array.codes, series.array.categories.tolist(), declared=True)
    if series.dtype.kind in "mMc":
        raise InputError(
            f"{series.name!r} has dtype {series.dtype}. Work out a number from it, such as days."
        )
    if series.dtype.kind in "biuf":
        return _Raw(
            series.to_numpy()
            if isinstance(series.dtype, np.dtype)
            else series.to_numpy(float, na_value=np.nan)
        )
    codes, labels = series.factorize()
    return _Raw(codes, labels.tolist())


def _from_polars(series: Any, name: str) -> _Raw:
    import polars as pl

    from oddsmith.encoding.encode import level_codes

    if series.dtype.is_temporal() or series.dtype.is_nested():
        raise InputError(f"{name!r} has dtype {series.dtype}. Work out a number from it, such as days.")
    if series.dtype.is_numeric() or series.dtype == pl.Boolean:
        return _Raw(series.cast(pl.Float64).to_numpy())
    return _Raw(*level_codes(series), declared=isinstance(series.dtype, pl.Enum))


def _from_objects(column: np.ndarray) -> _Raw:
    places: dict[str, int] = {}
    texts = (str(cell) if cell is not None and str(cell) not in ("nan", "<NA>") else None for cell in column)
    codes = [GAP if text is None else places.setdefault(text, len(places)) for text in texts]
    return _Raw(np.array(codes), list(places))


def _numbers(raw: _Raw) -> np.ndarray | None:
    """None if the column holds any text that is not a number."""
    if raw.labels is None:
        return raw.values.astype(float, copy=False)
    try:
        numbers = [np.nan if label == "" else float(label) for label in raw.labels]
    except (TypeError, ValueError):
        return None
    return np.array([*numbers, np.nan]).take(raw.values)


def _levels(raw: _Raw, name: str) -> Categorical:
    """Spellings that differ only in case or spacing are one level."""
    assert raw.labels is not None
    spelled: dict[str, str] = {}
    for label in raw.labels if raw.declared else sorted(raw.labels, key=str):
        spelled.setdefault(level_key(str(label)), str(label))
    levels = tuple(level for key, level in spelled.items() if key)
    codes = raw.values if raw.declared and len(levels) == len(raw.labels) else _positions(raw, levels)
    return Categorical(name, codes, levels, default_reference(levels, ordered=raw.declared))


def _positions(raw: _Raw, levels: Sequence[str]) -> np.ndarray:
    if raw.labels is None:
        distinct, codes = np.unique(raw.values, return_inverse=True)
        raw = replace(
            raw, values=codes, labels=["" if label != label else label for label in distinct.tolist()]
        )
    assert raw.labels is not None
    places = {level_key(level): at for at, level in enumerate(levels)} | {"": GAP}
    recode = [*(places.get(level_key(str(label)), UNSEEN) for label in raw.labels), GAP]
    return np.array(recode, np.min_scalar_type(-len(levels) - 3)).take(raw.values)
