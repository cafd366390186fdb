"""Why a patient's risk is what it is: the largest contributions to the log-odds."""

import numpy as np
import polars as pl

from oddsmith.inputs.codes import is_gap
from oddsmith.model.inputs import Input
from oddsmith.model.schema import ModelFile
from oddsmith.model.scoring import Scores

REASONS = 3
SMALLEST_TOLD = 0.1
"""In log-odds: about a tenth more odds than the average patient's."""


def reasons(model: ModelFile, scores: Scores) -> dict[str, pl.Series]:
    """`reason_1` and `effect_1` to `reason_3` and `effect_3`, largest in size first.

    An effect is an input's terms less their training means, so that all of a patient's effects add up to
    the distance of their log-odds from the average patient's. An interaction counts on its own.
    """
    groups, effects = _effects(model, scores)
    rows, scored = len(scores.risk), ~np.isnan(scores.risk)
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


def reasons_in_words(model: ModelFile, scores: Scores) -> pl.Series:
    """What raises each patient's risk most, such as "Adherence: Poor; Age: 19"."""
    groups, effects = _effects(model, scores)
    effects[:, np.isnan(scores.risk)] = 0
    said = [pl.repeat(None, len(scores.risk), dtype=pl.String, eager=True) for _ in range(REASONS)]
    for words, largest in zip(said, np.argsort(-effects, axis=0, kind="stable"), strict=False):
        for place, inputs in enumerate(groups):
            if len(rows := np.flatnonzero((largest == place) & (effects[place] >= SMALLEST_TOLD))):
                parts = [_answers(model.input(name), scores.columns[name][rows]) for name in inputs]
                words.scatter(rows, pl.select(pl.concat_str(parts, separator=" with ")).to_series())
    return pl.select(
        pl.concat_str([*map(pl.lit, said)], separator="; ", ignore_nulls=True).replace("", None)
    ).to_series()


def _answers(column: Input, values: np.ndarray) -> pl.Series:
    name = column.label or column.name.replace("_", " ")
    distinct, places = np.unique(values, return_inverse=True)
    texts = [
        f"{name[:1].upper()}{name[1:]}: {'not recorded' if gap else _answer(column, value)}"
        for value, gap in zip(distinct.tolist(), is_gap(distinct), strict=True)
    ]
    return pl.Series(texts).gather(places)


def _answer(column: Input, value: float) -> str:
    if column.kind == "categorical":
        return column.levels[int(value)]
    number = f"{value:,.0f}" if abs(value) >= 100 else f"{round(value, 1) if abs(value) >= 5 else value:z.3g}"
    return f"{number}{'' if column.unit == '%' else ' '}{column.unit}" if column.unit else number


def _effects(model: ModelFile, scores: Scores) -> tuple[list[tuple[str, ...]], np.ndarray]:
    """The inputs of each effect, and a row of that effect's sizes."""
    groups: list[tuple[str, ...]] = list(dict.fromkeys(term.inputs for term in model.terms))
    effects = np.zeros((max(len(groups), 1), len(scores.risk)))
    with np.errstate(invalid="ignore", over="ignore"):
        for term, mean in zip(model.terms, model.term_means, strict=True):
            effects[groups.index(term.inputs)] += term.contribution(scores.columns) - mean
    return groups, effects
