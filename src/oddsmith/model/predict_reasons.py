"""Why a patient's risk is what it is: the largest contributions to the log-odds."""

import numpy as np
import polars as pl

from oddsmith.model.schema import ModelFile
from oddsmith.model.scoring import Scores

REASONS = 3


def reasons(model: ModelFile, scores: Scores) -> dict[str, pl.Series]:
    """`reason_1` and `effect_1` to `reason_3` and `effect_3`, largest in size first.

    An effect is an input's terms less their training means, so that all of a patient's effects add up to
    the distance of their log-odds from the average patient's. An interaction counts on its own.
    """
    groups = {
        inputs: place for place, inputs in enumerate(dict.fromkeys(term.inputs for term in model.terms))
    }
    rows, scored = len(scores.risk), ~np.isnan(scores.risk)
    effects = np.zeros((max(len(groups), 1), rows))
    with np.errstate(invalid="ignore", over="ignore"):
        for term, mean in zip(model.terms, model.term_means, strict=True):
            effects[groups[term.inputs]] += term.contribution(scores.columns) - mean
    names = pl.Series([*(" × ".join(inputs) for inputs in groups), None], dtype=pl.String)
    sizes, every, columns = np.abs(effects), np.arange(rows), {}
    for rank in range(REASONS):
        largest = sizes.argmax(axis=0)
        given = scored & (rank < len(groups))
        columns[f"reason_{rank + 1}"] = names.gather(np.where(given, largest, len(groups)))
        columns[f"effect_{rank + 1}"] = pl.Series(
            np.where(given, effects[largest, every], np.nan), nan_to_null=True
        )
        sizes[largest, every] = -1
    return columns
