"""Multiple imputation by chained equations (van Buuren 2018), always from a donor among the training rows.

Each chain reweights the rows by a Bayesian bootstrap, which carries the uncertainty of the imputation
models. A number is imputed by predictive mean matching, and a level by linear discriminant analysis.
The outcome is a predictor of every gap; rows without weight take no part. Where the model has interactions,
donors are instead drawn without the outcome and then chosen by that model's likelihood (Bartlett et al. 2015).
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from oddsmith.encoding.columns import Numeric, Plain, is_tick_box
from oddsmith.encoding.frame import Frame
from oddsmith.inputs.codes import is_gap
from oddsmith.numerics.design import Design
from oddsmith.numerics.link import log_losses
from oddsmith.numerics.newton import maximum_likelihood
from oddsmith.numerics.problem import Problem

CYCLES = 5
DONORS = 5
MOST_LEVELS_AS_PREDICTORS = 20
MOST_STACKED_ROWS = 2_000_000
FEWEST_IMPUTATIONS = 5
# More donors than this would hardly bring the nearest ones nearer.
MOST_DONORS = 4000
CANDIDATES = 10


@dataclass(frozen=True)
class Stack:
    """The complete training rows once, then every imputed copy of the incomplete ones."""

    frame: Frame
    origins: np.ndarray
    shares: np.ndarray
    """1 for a complete row, and 1 / imputations for a copy."""
    imputations: list[np.ndarray]
    """The rows of each completed data set."""


def impute(
    frame: Frame,
    weights: np.ndarray,
    count: int,
    rng: np.random.Generator,
    pairs: Sequence[tuple[Plain, Plain]] = (),
) -> Stack | None:
    """None where the training rows have no gap that could be filled."""
    rows = np.flatnonzero(weights)
    columns = [column.take(rows) for column in frame.plain]
    gappy = [
        at
        for at, column in enumerate(columns)
        if 0 < len(column.gaps) < len(rows) and not is_tick_box(column)
    ]
    if not gappy:
        return None
    incomplete = np.unique(np.concatenate([columns[at].gaps for at in gappy]))
    complete = np.delete(np.arange(len(rows)), incomplete)
    count = min(count, max(MOST_STACKED_ROWS // len(incomplete), FEWEST_IMPUTATIONS))
    y, names = frame.y.take(rows), [column.name for column in columns]
    blocks = [np.ones((len(rows), 1)), y[:, None] * (0.0 if pairs else 1.0), *map(_predictors, columns)]
    edges = np.cumsum([block.shape[1] for block in blocks])
    matrix, places = np.hstack(blocks), [slice(edges[at + 1], edges[at + 2]) for at in range(len(columns))]
    spans = {at: places[at] for at in gappy}
    products = [(places[names.index(a.name)], places[names.index(b.name)]) for a, b in pairs]
    chains = [
        _chain(
            matrix,
            columns,
            spans,
            rng.gamma(weights.take(rows)) + 1e-9,
            rng,
            _OutcomeModel(y, products) if pairs else None,
        )
        for _ in range(count)
    ]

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


class _OutcomeModel:
    """The logistic model with its products, over the columns of a chain's matrix."""

    def __init__(self, y: np.ndarray, products: list[tuple[slice, slice]]) -> None:
        self._y, self._products = y, products
        self._coefficients: np.ndarray | None = None

    def _expanded(self, matrix: np.ndarray) -> np.ndarray:
        products = [
            (matrix[:, a, None] * matrix[:, None, b]).reshape(len(matrix), -1) for a, b in self._products
        ]
        return np.hstack([matrix, *products])

    def refit(self, matrix: np.ndarray, weights: np.ndarray) -> None:
        problem = Problem.of(Design(np.ascontiguousarray(self._expanded(matrix).T)), self._y, weights)
        problem = replace(problem, ridge=np.full(problem.size, 0.1))
        self._coefficients = maximum_likelihood(problem, self._coefficients, tolerance=1e-2).coefficients

    def choose(
        self,
        matrix: np.ndarray,
        gaps: np.ndarray,
        span: slice,
        candidates: np.ndarray,
        rng: np.random.Generator,
    ) -> np.ndarray:
        """One of each gap's candidates, in proportion to the chance that it gives to the row's outcome."""
        rows, scores = matrix[gaps], rng.gumbel(size=candidates.shape)
        for donors, score in zip(candidates, scores, strict=True):
            rows[:, span] = matrix[donors, span]
            score -= log_losses(self._expanded(rows) @ self._coefficients, self._y[gaps])
        return candidates[scores.argmax(axis=0), np.arange(len(gaps))]


def _chain(
    matrix: np.ndarray,
    columns: list[Plain],
    spans: dict[int, slice],
    weights: np.ndarray,
    rng: np.random.Generator,
    outcome: _OutcomeModel | None,
) -> dict[int, np.ndarray]:
    """For each column with gaps, the row whose value each row ends up with. `matrix` is scratch at the gaps."""
    donors = {at: np.arange(len(matrix)) for at in spans}
    known = {at: np.delete(donors[at], columns[at].gaps) for at in spans}
    for at, span in spans.items():
        donors[at][columns[at].gaps] = drawn = rng.choice(known[at], len(columns[at].gaps))
        matrix[columns[at].gaps, span] = matrix[drawn, span]
    gram = (matrix.T * weights) @ matrix
    for _ in range(2 * CYCLES if outcome else CYCLES if len(spans) > 1 else 1):
        if outcome:
            outcome.refit(matrix, weights)
        for at, span in spans.items():
            column, gaps = columns[at], columns[at].gaps
            lacking = matrix.take(gaps, axis=0)
            weighted = lacking.T * weights[gaps]
            observed = gram - weighted @ lacking
            # The outcome may decide who has a gap. Where it is no predictor, the imputed rows must count too.
            basis, others = gram if outcome else observed, np.delete(np.arange(len(gram)), span)
            pool, draws = np.arange(len(matrix)) if outcome else known[at], CANDIDATES if outcome else 1
            if isinstance(column, Numeric):
                slopes = np.zeros(len(gram))
                slopes[others] = _solve(basis[np.ix_(others, others)], basis[others, span.start])
                pool = rng.choice(pool, MOST_DONORS, replace=False) if len(pool) > MOST_DONORS else pool
                width = DONORS * draws
                chosen = pool[
                    _match(
                        matrix.take(pool, axis=0) @ slopes,
                        weights[pool],
                        np.tile(lacking @ slopes, (draws, 1)),
                        width,
                        rng,
                    )
                ]
            else:
                chosen = _classify(
                    column.codes.take(donors[at]), matrix, lacking, others, basis, pool, weights, draws, rng
                )
            chosen = (
                outcome.choose(matrix, gaps, span, np.vstack([gaps, chosen]), rng) if outcome else chosen[0]
            )
            donors[at][gaps] = donors[at][chosen]
            lacking[:, span] = matrix[gaps, span] = matrix[chosen, span]
            weighted[span] = lacking[:, span].T * weights[gaps]
            gram[span] = observed[span] + weighted[span] @ lacking
            gram[:, span] = gram[span].T
    return donors


def _solve(gram: np.ndarray, targets: np.ndarray) -> np.ndarray:
    # As in mice, a trace of ridge stands in for dropping collinear predictors.
    return np.linalg.solve(gram + np.diag(1e-5 * np.abs(gram.diagonal()) + 1e-3), targets)


def _match(
    predicted: np.ndarray, weights: np.ndarray, wanted: np.ndarray, donors: int, rng: np.random.Generator
) -> np.ndarray:
    """For each value in `wanted`, the place of one of the nearest in `predicted`. Ties are broken at random."""
    predicted, wanted = (
        predicted + 1e-9 * rng.random(len(predicted)),
        wanted + 1e-9 * rng.random(wanted.shape),
    )
    order = np.argsort(predicted)
    reached = np.concatenate([[0.0], np.cumsum(weights.take(order))])
    width = min(donors, reached[-1])
    first = np.clip(
        reached[np.searchsorted(predicted.take(order), wanted)] - width / 2, 0, reached[-1] - width
    )
    return order.take(np.searchsorted(reached[1:], first + width * rng.random(wanted.shape)), mode="clip")


def _classify(
    codes: np.ndarray,
    matrix: np.ndarray,
    lacking: np.ndarray,
    others: np.ndarray,
    gram: np.ndarray,
    pool: np.ndarray,
    weights: np.ndarray,
    draws: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """For each draw and gap, a row of `pool` that has a level drawn from the discriminant's posterior."""
    from scipy.sparse import csc_array

    classes, shares, examples = codes.astype(np.intp), np.zeros(len(codes)), np.full(int(codes.max()) + 1, -1)
    shares[pool], examples[classes[pool]] = weights[pool], pool
    sums = (
        csc_array((shares, classes, np.arange(len(codes) + 1)), shape=(len(examples), len(codes))) @ matrix
    )[examples >= 0]
    sizes, inputs = sums[:, 0], others[1:]
    means = sums[:, inputs] / sizes[:, None]
    within = gram[np.ix_(inputs, inputs)] - means.T @ sums[:, inputs]
    directions = _solve(within, means.T) * sizes.sum()
    scores = lacking[:, inputs] @ directions - (means * directions.T).sum(axis=1) / 2 + np.log(sizes)
    reached = np.cumsum(np.exp(scores - scores.max(axis=1, keepdims=True)), axis=1)
    drawn = (reached[:, :-1] < rng.random((draws, len(lacking), 1)) * reached[:, -1:]).sum(axis=2)
    return examples[examples >= 0][drawn]
