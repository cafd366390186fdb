"""Multiple imputation by chained equations (van Buuren 2018), always from a donor among the training rows.

Each chain reweights the rows by a Bayesian bootstrap, which carries the uncertainty of the imputation
models. A number is imputed by predictive mean matching, and a level by linear discriminant analysis.
The outcome is a predictor of every gap; rows without weight take no part.
"""

from dataclasses import dataclass

import numpy as np

from oddsmith.encoding.columns import Categorical, Numeric, Plain
from oddsmith.encoding.frame import Frame
from oddsmith.inputs.codes import is_gap

CYCLES = 5
DONORS = 5
MOST_LEVELS_AS_PREDICTORS = 20
MOST_STACKED_ROWS = 2_000_000
FEWEST_IMPUTATIONS = 5


@dataclass(frozen=True)
class Stack:
    """The complete training rows once, then every imputed copy of the incomplete ones."""

    frame: Frame
    origins: np.ndarray
    shares: np.ndarray
    """1 for a complete row, and 1 / imputations for a copy."""
    imputations: list[np.ndarray]
    """The rows of each completed data set."""


def impute(frame: Frame, weights: np.ndarray, count: int, rng: np.random.Generator) -> Stack | None:
    """None where the training rows have no gap that could be filled."""
    rows = np.flatnonzero(weights)
    columns = [column.take(rows) for column in frame.plain]
    gappy = [at for at, column in enumerate(columns) if 0 < len(column.gaps) < len(rows)]
    if not gappy:
        return None
    incomplete = np.unique(np.concatenate([columns[at].gaps for at in gappy]))
    complete = np.delete(np.arange(len(rows)), incomplete)
    count = min(count, max(MOST_STACKED_ROWS // len(incomplete), FEWEST_IMPUTATIONS))
    blocks = [np.ones((len(rows), 1)), frame.y.take(rows)[:, None], *map(_predictors, columns)]
    edges = np.cumsum([block.shape[1] for block in blocks])
    matrix, spans = np.hstack(blocks), {at: slice(edges[at + 1], edges[at + 2]) for at in gappy}
    chains = [_chain(matrix, columns, spans, rng.gamma(weights.take(rows)) + 1e-9, rng) for _ in range(count)]

    own = np.concatenate([complete, np.tile(incomplete, count)])
    stacked = [
        column.take(
            np.concatenate([complete, *(chain[at].take(incomplete) for chain in chains)])
            if at in spans
            else own
        )
        for at, column in enumerate(columns)
    ]
    origins, shared = rows.take(own), np.arange(len(complete))
    copies = np.arange(len(complete), len(own)).reshape(count, -1)
    return Stack(
        Frame(
            tuple(stacked),
            frame.y.take(origins),
            None if frame.groups is None else frame.groups.take(origins),
        ),
        origins,
        np.where(np.arange(len(own)) < len(complete), 1.0, 1 / count),
        [np.concatenate([shared, copy]) for copy in copies],
    )


def _predictors(column: Plain) -> np.ndarray:
    if isinstance(column, Numeric):
        known = column.values[~is_gap(column.values)]
        z = (column.values - known.mean()) / (known.std() or 1.0) if len(known) else column.values
        return np.nan_to_num(z)[:, None]
    commonest = np.argsort(-column.tally(None)[: len(column.levels)], kind="stable")
    return (column.codes[:, None] == commonest[1 : MOST_LEVELS_AS_PREDICTORS + 1]).astype(float)


def _chain(
    matrix: np.ndarray,
    columns: list[Plain],
    spans: dict[int, slice],
    weights: np.ndarray,
    rng: np.random.Generator,
) -> dict[int, np.ndarray]:
    """For each column with gaps, the row whose value each row ends up with. `matrix` is scratch at the gaps."""
    donors = {at: np.arange(len(matrix)) for at in spans}
    known = {at: np.delete(donors[at], columns[at].gaps) for at in spans}
    for at, span in spans.items():
        matrix[columns[at].gaps, span] = matrix[rng.choice(known[at], len(columns[at].gaps)), span]
    gram = (matrix.T * weights) @ matrix
    for _ in range(CYCLES if len(spans) > 1 else 1):
        for at, span in spans.items():
            column, gaps = columns[at], columns[at].gaps
            lacking = matrix[gaps]
            weighted = lacking.T * weights[gaps]
            observed = gram - weighted @ lacking
            others = np.delete(np.arange(len(gram)), span)
            if isinstance(column, Numeric):
                slopes = np.zeros(len(gram))
                slopes[others] = _solve(observed[np.ix_(others, others)], observed[others, span.start])
                donors[at][gaps] = _match(matrix @ slopes, known[at], gaps, weights, rng)
            else:
                donors[at][gaps] = _classify(column, matrix, others, observed, known[at], weights, rng)
            lacking[:, span] = matrix[gaps, span] = matrix[donors[at][gaps], span]
            weighted[span] = lacking[:, span].T * weights[gaps]
            gram[span] = observed[span] + weighted[span] @ lacking
            gram[:, span] = gram[span].T
    return donors


def _solve(gram: np.ndarray, targets: np.ndarray) -> np.ndarray:
    # As in mice, a trace of ridge stands in for dropping collinear predictors.
    return np.linalg.solve(gram + np.diag(1e-5 * np.abs(gram.diagonal()) + 1e-3), targets)


def _match(
    predicted: np.ndarray, known: np.ndarray, gaps: np.ndarray, weights: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """For each gap, one of the rows whose predicted value is nearest. Ties are broken at random."""
    predicted = predicted + 1e-9 * rng.random(len(predicted))
    order = known[np.argsort(predicted.take(known))]
    reached = np.concatenate([[0.0], np.cumsum(weights.take(order))])
    width = min(DONORS, reached[-1])
    first = np.clip(
        reached[np.searchsorted(predicted.take(order), predicted.take(gaps))] - width / 2,
        0,
        reached[-1] - width,
    )
    return order.take(np.searchsorted(reached[1:], first + width * rng.random(len(gaps))), mode="clip")


def _classify(
    column: Categorical,
    matrix: np.ndarray,
    others: np.ndarray,
    observed: np.ndarray,
    known: np.ndarray,
    weights: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """For each gap, a row that has a level drawn from the discriminant's posterior."""
    from scipy.sparse import csr_array

    _, examples, classes = np.unique(column.codes.take(known), return_index=True, return_inverse=True)
    sums = csr_array((weights.take(known), (classes, known)), shape=(len(examples), len(matrix))) @ matrix
    sizes, inputs = sums[:, 0], others[1:]
    means = sums[:, inputs] / sizes[:, None]
    within = observed[np.ix_(inputs, inputs)] - means.T @ sums[:, inputs]
    directions = _solve(within, means.T) * sizes.sum()
    scores = (
        matrix[column.gaps][:, inputs] @ directions - (means * directions.T).sum(axis=1) / 2 + np.log(sizes)
    )
    return known[examples[np.argmax(scores + rng.gumbel(size=scores.shape), axis=1)]]
