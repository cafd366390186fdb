"""From a clinic's spreadsheet or FDA's adverse-event files to a validated logistic risk model."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

# Imported on first use, so that `--help` and `predict` do not wait for scikit-learn.
_HOMES = {
    "AttributeWeightedLogistic": "estimators.classifiers",
    "FirthLogistic": "estimators.classifiers",
    "InputError": "errors",
    "LogisticModel": "estimators.classifiers",
    "MDLDiscretizer": "estimators.discretizer",
    "Model": "model.schema",
    "NaiveBayes": "estimators.classifiers",
    "OddsmithError": "errors",
    "OddsmithWarning": "errors",
    "PenalizedLogistic": "estimators.classifiers",
    "SmoothLogistic": "estimators.classifiers",
    "StepwiseLogistic": "estimators.classifiers",
    "Study": "api",
    "check": "study.check",
    "fit": "api",
    "load_model": "model.storage",
    "read_table": "tables.read",
    "reproduce": "api",
    "sample_size": "metrics.sample_size",
    "validate": "api",
}
__all__ = list(_HOMES)

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'oddsmith' has no attribute {name!r}")
        return getattr(import_module(f"oddsmith.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
