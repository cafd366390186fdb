"""Every option of a study. `study.toml` is these, written out."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, field_validator, model_validator

from oddsmith.cohorts.options import NewPatientOptions, TableOptions
from oddsmith.errors import suggest
from oddsmith.methods.catalogue import METHODS, SAVED_MODELS
from oddsmith.methods.options import MethodOptions
from oddsmith.options import PAIRS, Names, Options, core_limit
from oddsmith.records.options import RecipeOptions, TimeOptions
from oddsmith.records.recipe import OUTCOME

PAPERS = ("weighted-chi2", "stepwise", "naive-bayes")


class RunOptions(Options):
    """Running."""

    seed: int = Field(0, ge=0)
    """Fixes every random choice. The same seed gives the same numbers for any --jobs."""
    jobs: Annotated[int | None, AfterValidator(core_limit)] = None
    """Cores to use; all of them if unset or -1."""
    scheduler: str | None = None
    """A Dask scheduler, such as tcp://host:8786, to run resamples on. Patient data travels to its workers."""


class ValidationOptions(Options):
    """Models and validation."""

    model: str = "smooth"
    """The model to save: smooth, points, logistic, firth, ridge, lasso, weighted-chi2, weighted-ig,
    weighted-kl, stepwise or naive-bayes."""
    compare: Names = ()
    """Models to validate beside it; or papers (weighted-chi2, stepwise and naive-bayes), all, or none. Besides
    those above: tree, forest, forest-tuned, svm, svm-tuned and boosting. If unset, logistic."""
    added: Names = ()
    """Say what these predictors add: the saved model is also validated without them."""
    folds: int = Field(10, ge=2, le=1000)
    """Folds of the cross-validation."""
    repeats: int = Field(1, ge=1, le=100)
    """Times to repeat the cross-validation, with new folds."""
    bootstrap: int | None = Field(None, ge=0, le=100_000)
    """Bootstrap draws for the saved model's optimism and stability; 0 for none.
    If unset, from 20 to 200, as many as the optimism needs."""
    holdout: float | None = Field(None, gt=0, lt=1)
    """Also train once without this share of the rows, and test on it."""

    @field_validator("model")
    @classmethod
    def _can_be_saved(cls, name: str) -> str:
        if name in METHODS and not METHODS[name].saveable:
            raise ValueError(f"it can be compared but not saved. Use --compare {name}")
        if name not in SAVED_MODELS:
            raise ValueError(f"choose one of {', '.join(SAVED_MODELS)}.{suggest(name, SAVED_MODELS)}")
        return name

    @field_validator("compare")
    @classmethod
    def _known(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        for name in names:
            if name not in (*METHODS, "papers") and names not in (("all",), ("none",)):
                choices = ", ".join(METHODS)
                raise ValueError(f"give papers, all, none, or any of {choices}.{suggest(name, METHODS)}")
        return names


class OutputOptions(Options):
    """Report."""

    hide_counts_under: int = Field(0, ge=0)
    """In every file, hide counts under this and round the rest to 5. Smaller levels are pooled."""
    docx: bool = False
    """Also write report.docx, for a manuscript."""
    figures: Literal["svg", "pdf", "png"] | None = None
    """Also save each figure at print quality, as svg, pdf or png."""


class ReportOptions(OutputOptions):
    """Report."""

    event_name: str | None = None
    """The event in words that can follow "Risk of", such as "relapse or death"."""
    per: Annotated[dict[str, Annotated[float, Field(gt=0, allow_inf_nan=False)]], PAIRS] = Field(
        default_factory=dict
    )
    """COL=10: give this column's odds ratio per so many units. If unset, the power of ten nearest its SD."""
    held_out: Path | None = None
    """Also write each row, with its fold and its cross-validated risk, to this file."""


class StudyOptions(RunOptions, ReportOptions, RecipeOptions, ValidationOptions, TableOptions):
    """A whole study."""

    @model_validator(mode="before")
    @classmethod
    def _outcome_of_a_recipe(cls, given: dict[str, Any]) -> dict[str, Any]:
        return {"outcome": OUTCOME} | given if given.get("recipe") else given

    @model_validator(mode="after")
    def _has_outcome(self) -> Self:
        if not self.outcome:
            raise ValueError("Name the column to predict with --outcome.")
        return self

    def method_options(self) -> MethodOptions:
        return MethodOptions.model_construct(
            **{name: getattr(self, name) for name in MethodOptions.model_fields}
        )


class ExternalOptions(OutputOptions, TimeOptions, NewPatientOptions):
    """External validation."""

    risk: str | None = None
    """In place of a model: a column or expression that gives each patient's risk, from 0 to 1."""
    update: Literal["intercept", "slope"] | None = None
    """Also write a model.json recalibrated to these patients: its intercept, or its slope and intercept."""
    seed: int = Field(0, ge=0)
    """Fixes the bootstrap behind the AUC's interval, where there are groups or few events."""
