"""From a clinic's spreadsheet or FDA's adverse-event files to a validated logistic risk model."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.2.0"

# Imported on first use, so that `--help` and `predict` do not wait for scikit-learn.
_HOMES = {
    "AttributeWeightedLogistic": "estimators.classifiers",
    "FirthLogistic": "estimators.classifiers",
    "InputError": "errors",
    "LogisticModel": "estimators.classifiers",
    "MDLDiscretizer": "estimators.discretizer",
    "Model": "saved",
    "NaiveBayes": "estimators.classifiers",
    "OddsmithError": "errors",
    "OddsmithWarning": "errors",
    "PenalizedLogistic": "estimators.classifiers",
    "PointScore": "estimators.classifiers",
    "SmoothLogistic": "estimators.classifiers",
    "StepwiseLogistic": "estimators.classifiers",
    "Study": "api",
    "check": "cohorts.check",
    "cohort": "records.api",
    "fit": "api",
    "load_model": "saved",
    "read_table": "inputs.read",
    "reproduce": "api",
    "sample_size": "metrics.sample_size",
    "validate": "api",
}
__all__ = list(_HOMES)

if TYPE_CHECKING:
    from oddsmith.api import Study as Study
    from oddsmith.api import fit as fit
    from oddsmith.api import reproduce as reproduce
    from oddsmith.api import validate as validate
    from oddsmith.cohorts.check import check as check
    from oddsmith.errors import InputError as InputError
    from oddsmith.errors import OddsmithError as OddsmithError
    from oddsmith.errors import OddsmithWarning as OddsmithWarning
    from oddsmith.estimators.classifiers import AttributeWeightedLogistic as AttributeWeightedLogistic
    from oddsmith.estimators.classifiers import FirthLogistic as FirthLogistic
    from oddsmith.estimators.classifiers import LogisticModel as LogisticModel
    from oddsmith.estimators.classifiers import NaiveBayes as NaiveBayes
    from oddsmith.estimators.classifiers import PenalizedLogistic as PenalizedLogistic
    from oddsmith.estimators.classifiers import PointScore as PointScore
    from oddsmith.estimators.classifiers import SmoothLogistic as SmoothLogistic
    from oddsmith.estimators.classifiers import StepwiseLogistic as StepwiseLogistic
    from oddsmith.estimators.discretizer import MDLDiscretizer as MDLDiscretizer
    from oddsmith.inputs.read import read_table as read_table
    from oddsmith.metrics.sample_size import sample_size as sample_size
    from oddsmith.records.api import cohort as cohort
    from oddsmith.saved import Model as Model
    from oddsmith.saved import load_model as load_model
else:

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'oddsmith' has no attribute {name!r}")
        return getattr(import_module(f"oddsmith.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
