"""Saying how a model was estimated, and what was aliased, separated or left out."""

from collections.abc import Sequence

import numpy as np

from oddsmith.methods.details import Details
from oddsmith.methods.inference import separating_columns
from oddsmith.methods.regression import Estimated, Regression, lay_out
from oddsmith.methods.training import Training
from oddsmith.numerics.inference import variances
from oddsmith.numerics.linalg import independent_columns
from oddsmith.tables.names import listed

MOST_NAMES = 8


def named(names: Sequence[str]) -> str:
    return listed(names, MOST_NAMES, quoted=False)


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
    """Name each dropped column, with those that it follows from."""
    details.aliased = regression.aliased
    if not regression.aliased:
        return
    whole = lay_out(regression.source, regression.row_weights, final=False)
    layout, gram = whole.layout, whole.problem.gram()
    kept, sd = independent_columns(gram), np.sqrt(variances(gram))
    names = np.array(["", *map(layout.describe, layout.parameters[1:])])
    owners = np.array([layout.frame.columns[parameter.term].name for parameter in layout.parameters])[kept]
    dropped = np.flatnonzero(~kept & np.isin(names, regression.aliased))
    slopes = np.linalg.solve(gram[np.ix_(kept, kept)], gram[np.ix_(kept, dropped)]).T * sd[kept]
    sentences = [f"Dropped as constant or aliased with earlier columns: {named(regression.aliased)}."]
    for at, own in zip(dropped[:MOST_NAMES], slopes, strict=False):
        if sd[at]:
            sources = dict.fromkeys(owners[np.abs(own) > 1e-4 * sd[at]].tolist())
            sentences.append(f"{str(names[at])!r} follows from {listed(sources, MOST_NAMES)}.")
    details.notes.append(" ".join(sentences))
