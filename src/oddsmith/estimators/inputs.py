"""scikit-learn's X, y and sample_weight. Columns are read by the rules that `fit` uses."""

import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np
from sklearn.utils.multiclass import check_classification_targets, type_of_target
from sklearn.utils.validation import check_array, column_or_1d, validate_data

from oddsmith.encoding.choices import default_reference
from oddsmith.encoding.columns import Categorical, Numeric, Plain, find_gaps
from oddsmith.errors import InputError, OddsmithWarning, suggest
from oddsmith.findings import Finding, raise_stops
from oddsmith.inputs.arrays import columns_of, learn_array, read_array
from oddsmith.inputs.rules import LevelRule, Rule
from oddsmith.threads import parallel_map


def read_training(estimator: Any, X: Any) -> tuple[list[Plain], dict[str, Rule]]:
    """Also sets the estimator's `n_features_in_` and `feature_names_in_`."""
    validate_data(estimator, X := _as_table(X), skip_check_array=True)
    names = list(getattr(estimator, "feature_names_in_", [f"x{at}" for at in range(X.shape[1])]))
    if len(set(names)) < len(names):
        raise InputError("X has two columns of the same name. Rename one.")
    learned = parallel_map(
        lambda pair: learn_array(*pair), zip(columns_of(X), names, strict=True), worthwhile=len(X) > 100_000
    )
    _tell(finding for _, _, findings in learned for finding in findings)
    columns = [
        Categorical(name, values, rule.levels, default_reference(rule.levels, ordered=rule.ordered))
        if isinstance(rule, LevelRule)
        else Numeric(name, values)
        for name, (rule, values, _) in zip(names, learned, strict=True)
    ]
    return columns, {name: rule for name, (rule, _, _) in zip(names, learned, strict=True)}


def read_scoring(estimator: Any, X: Any, rules: dict[str, Rule]) -> tuple[dict[str, np.ndarray], int]:
    """The columns as the terms read them, matched by name where both tables have names; and the row count."""
    given, names = columns_of(X := _as_table(X)), list(getattr(X, "columns", ()))
    if hasattr(estimator, "feature_names_in_") and names and all(isinstance(name, str) for name in names):
        if lacking := next((name for name in rules if names.count(name) != 1), None):
            raise InputError(
                f"X must have one column {lacking!r}, as it did in fit.{suggest(lacking, set(names) - set(rules))}"
            )
        given = [given[names.index(name)] for name in rules]
    else:
        validate_data(estimator, X, skip_check_array=True, reset=False)
    columns = {}
    for column, (name, rule) in zip(given, rules.items(), strict=True):
        columns[name], findings = read_array(column, name, rule)
        _tell(findings)
        find_gaps(columns[name], name)
    return columns, len(X)


def _tell(findings: Iterable[Finding]) -> None:
    raise_stops("X", findings := list(findings))
    for finding in findings:
        if finding.severity == "warning":
            warnings.warn(finding.message, OddsmithWarning, stacklevel=4)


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
