"""Columns that a resample derives from the encoded ones: bins, curves and interactions."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from oddsmith.encoding.columns import Bins, Categorical, Numeric, Plain, Product
from oddsmith.encoding.frame import Frame
from oddsmith.encoding.levels import FEWEST_GAPS, learn_grouping
from oddsmith.errors import InputError, suggest
from oddsmith.inputs.codes import GAP
from oddsmith.numerics.mdl import mdl_cuts
from oddsmith.numerics.quantiles import median
from oddsmith.numerics.splines import place_knots
from oddsmith.threads import parallel_map

FEWEST_VALUES_FOR_A_CURVE = 20
MOST_PRODUCTS = 200


def cut(column: Numeric, bins: Bins) -> Categorical:
    codes = np.zeros(len(column.values), np.min_scalar_type(-len(bins.cuts) - 2))
    for edge in bins.cuts:
        codes += column.values > edge if bins.closed == "right" else column.values >= edge
    codes[column.gaps] = GAP
    return Categorical(column.name, codes, bins.labels(), bins=bins, source=column)


def learn_cuts(frame: Frame, weights: np.ndarray) -> dict[str, list[float]]:
    """The MDL cut points of each numeric column."""
    events = weights * frame.y
    numbers = [column for column in frame.plain if isinstance(column, Numeric)]
    cuts = parallel_map(
        lambda c: mdl_cuts(c.ranked[0], c.tally(events), c.tally(weights)),
        numbers,
        worthwhile=frame.rows > 100_000,
    )
    return {column.name: own for column, own in zip(numbers, cuts, strict=True)}


def discretise(frame: Frame, cuts: dict[str, list[float]]) -> Frame:
    """Replace each number with its bins, and leave out those that have no cut."""
    return frame.having(
        [
            cut(column, Bins(tuple(cuts[column.name]), "right")) if isinstance(column, Numeric) else column
            for column in frame.plain
            if not isinstance(column, Numeric) or cuts[column.name]
        ]
    )


def with_curves(frame: Frame, weights: np.ndarray, knots: int) -> Frame:
    """Give knots to each number that has enough distinct values in the training rows."""

    def curved(column: Numeric) -> Numeric:
        tally = column.tally(weights)
        if np.count_nonzero(tally) < FEWEST_VALUES_FOR_A_CURVE:
            return column
        return replace(column, knots=place_knots(column.ranked[0], tally, knots))

    return frame.having([curved(column) if isinstance(column, Numeric) else column for column in frame.plain])


def interacting_pairs(frame: Frame, interactions: Sequence[str]) -> list[tuple[Plain, Plain]]:
    """Find the two columns that each "a:b" names. A name may itself hold a colon."""
    columns = {column.name: column for column in frame.plain}
    pairs = {}
    for text in interactions:
        halves = [(text[:at].strip(), text[at + 1 :].strip()) for at, mark in enumerate(text) if mark == ":"]
        names = next((pair for pair in halves if set(pair) <= set(columns) and pair[0] != pair[1]), None)
        if names is None:
            near = "".join(suggest(name, columns) for name in text.split(":") if name not in columns)
            raise InputError(
                f"--interactions needs two different predictors, as in age:sex, not {text!r}.{near}"
            )
        pair = columns[names[0]], columns[names[1]]
        if any(isinstance(column, Categorical) and column.bins for column in pair):
            raise InputError(f"{text!r} names a column that --bands cuts. Use the bands or the interaction.")
        pairs[frozenset(names)] = pair
    return list(pairs.values())


def count_parameters(frame: Frame, interactions: Sequence[str] = ()) -> dict[str, int]:
    """The candidate parameters of each term, in all rows, before any selection."""
    ones, sizes = np.ones(frame.rows), {}
    for column in with_interactions(frame, ones, interactions).columns:
        if isinstance(column, Numeric):
            sizes[column.name] = 2 if len(column.gaps) >= FEWEST_GAPS else 1
        elif isinstance(column, Categorical):
            sizes[column.name] = max(len(learn_grouping(column, frame.y, ones).names) - 1, 0)
        else:
            sizes[column.name] = len(column.values)
    return sizes


def with_interactions(frame: Frame, weights: np.ndarray, interactions: Sequence[str]) -> Frame:
    if not interactions:
        return frame
    products = [_product(a, b, frame.y, weights) for a, b in interacting_pairs(frame, interactions)]
    return frame.having([*frame.columns, *products])


def _product(a: Plain, b: Plain, y: np.ndarray, weights: np.ndarray) -> Product:
    (center_a, side_a, names_a), (center_b, side_b, names_b) = _side(a, y, weights), _side(b, y, weights)
    if len(names_a) * len(names_b) > MOST_PRODUCTS:
        raise InputError(
            f"The interaction of {a.name!r} and {b.name!r} needs {len(names_a) * len(names_b)} parameters; "
            f"the limit is {MOST_PRODUCTS}. Merge some of their levels."
        )
    first, second = (
        (column.values - center)[None] if isinstance(column, Numeric) else side.T.take(column.codes, axis=1)
        for column, center, side in ((a, center_a, side_a), (b, center_b, side_b))
    )
    values = (first[:, None] * second[None]).reshape(-1, len(y))
    gaps, known = np.union1d(a.gaps, b.gaps), weights.copy()
    values[:, gaps] = known[gaps] = 0.0
    means = values @ known / (known.sum() or 1.0)
    values[:, gaps] = means[:, None]
    labels = tuple((one, other) for one in names_a for other in names_b)
    return Product((a.name, b.name), (center_a, center_b), (side_a, side_b), labels, values, means)


def _side(
    column: Plain, y: np.ndarray, weights: np.ndarray
) -> tuple[float | None, np.ndarray, list[str | None]]:
    if isinstance(column, Numeric):
        return float(np.nan_to_num(median(column.values, weights))), np.ones((1, 1)), [None]
    grouping = learn_grouping(column, y, weights)
    groups = [at for at, name in enumerate(grouping.names) if at != grouping.reference and name is not None]
    members = grouping.group_of[: len(column.levels), None] == np.array(groups, int)
    return None, members.astype(float), [grouping.names[at] for at in groups]
