"""Saying how a model was estimated, and what was aliased, separated or left out."""

from collections.abc import Sequence

from oddsmith.methods.details import Details
from oddsmith.methods.inference import separating_columns
from oddsmith.methods.regression import Estimated, Regression
from oddsmith.methods.training import Training
from oddsmith.tables.names import listed

BINNED = "Numbers were cut into bins by Fayyad and Irani's minimum description length rule."


def named(names: Sequence[str]) -> str:
    return listed(names, 8, quoted=False)


def explain(details: Details, training: Training, fit: Estimated) -> None:
    details.parameters = fit.regression.problem.size - 1
    details.estimation = "Firth's penalised likelihood" if fit.firth else "maximum likelihood"
    if fit.firth and training.options.flic:
        details.estimation += " with a refitted intercept (FLIC)"
    note_aliased(details, fit.regression)
    if fit.separated:
        details.separated = separating_columns(fit)
        details.notes.append(
            f"The outcome is separated by {named(details.separated)}, so maximum likelihood has no answer "
            "and Firth's fit was used."
        )


def note_aliased(details: Details, regression: Regression) -> None:
    details.aliased = regression.aliased
    if regression.aliased:
        details.notes.append(
            f"Dropped as constant or aliased with earlier columns: {named(regression.aliased)}."
        )


def binning_notes(training: Training) -> list[str]:
    notes = []
    if uncut := [name for name, cuts in training.cuts.items() if not cuts]:
        notes.append(
            f"MDL found no cut in {named(uncut)}, so the model leaves {'them' if uncut[1:] else 'it'} out. "
            "A number that is cut into fixed bands, or read as categories, stays in."
        )
    if not training.binned.columns:
        notes.append("No attribute is left: every patient gets the base rate.")
    return notes
