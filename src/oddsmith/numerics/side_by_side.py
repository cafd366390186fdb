"""Many fits over one design at once, each preconditioned by a Hessian that is already known.

Each pass over the rows is two matrix products for all the fits together and computes no Hessian.
There is no line search: a fit that does not settle quickly is given back for Newton's method.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from oddsmith.numerics.design import Block
from oddsmith.numerics.linalg import invert
from oddsmith.numerics.problem import Problem

MOST_PASSES = 30
# Under separation the gradient vanishes only after log-odds have run further than this.
LONGEST_MOVE = 12.0


@dataclass(frozen=True)
class WarmStart:
    """A fit of a related problem, over the design's own columns."""

    coefficients: np.ndarray
    information: np.ndarray
    weight: float

    def inverse(self, problem: Problem) -> np.ndarray:
        """The inverse information of a problem whose weights add up to the warm start's."""
        return invert(problem.information(self.information))[0]

    def start(self, problem: Problem, inverse: np.ndarray) -> np.ndarray:
        """The nearest point that the problem's basis can reach: for a submodel, the usual downdate."""
        return inverse @ (problem.basis.T @ (self.information @ self.coefficients))


class Secant:
    """BFGS (Nocedal and Wright, section 6.1): an inverse Hessian, plus a low-rank correction from each step."""

    def __init__(self, inverse: np.ndarray) -> None:
        self.inverse = inverse
        self._left = self._right = np.empty((0, len(inverse)))

    def learn(self, step: np.ndarray, gradient_fall: np.ndarray) -> None:
        curvature = float(step @ gradient_fall)
        if curvature > 0:
            expected = self.step(gradient_fall) / curvature
            change = step * ((1 / curvature + float(expected @ gradient_fall) / curvature) / 2) - expected
            self._left = np.concatenate([self._left, [step, change]])
            self._right = np.concatenate([self._right, [change, step]])

    def step(self, gradient: np.ndarray) -> np.ndarray:
        result = self.inverse @ gradient
        return result + self._right @ gradient @ self._left if len(self._left) else result


class _Search:
    """One fit's progress."""

    def __init__(self, start: np.ndarray, inverse: np.ndarray) -> None:
        self.position, self.secant = start, Secant(inverse)
        self.last: tuple[np.ndarray, np.ndarray] | None = None
        self.first_gain = 0.0
        self.running, self.settled = True, False

    def advance(self, gradient: np.ndarray, tolerance: float) -> None:
        if self.last is not None:
            self.secant.learn(self.last[0], self.last[1] - gradient)
        step = self.secant.step(gradient)
        gain = gradient @ step
        self.first_gain = self.first_gain or gain
        self.position, self.last = self.position + step, (step, gradient)
        self.settled = np.abs(step).max() < tolerance
        self.running = not self.settled and gain <= 10 * self.first_gain


def quasi_newton(
    problems: Sequence[Problem],
    starts: Sequence[np.ndarray],
    inverses: Sequence[np.ndarray],
    tolerance: float,
) -> list[np.ndarray | None]:
    """Quasi-Newton steps for problems that share a design and outcome. None for any that did not settle."""
    design, y = problems[0].design, problems[0].y
    weights = problems[0].weights[None] if len(problems) == 1 else np.array([p.weights for p in problems])
    observed = design.sum_blocks(lambda block: [block.totals(weights[:, block.rows] * y[block.rows])])[0]
    searches = [_Search(start, inverse) for start, inverse in zip(starts, inverses, strict=True)]
    members = list(zip(problems, searches, observed, strict=True))
    for _ in range(MOST_PASSES):
        running = [fit.running for _, fit, _ in members]
        if not any(running):
            break
        if sum(running) <= len(members) // 2:
            members, weights = [member for member in members if member[1].running], weights[running]
        on_design = np.array([problem.basis @ fit.position for problem, fit, _ in members])
        for (problem, fit, seen), expected in zip(
            members, _expected(problems[0], on_design, weights), strict=True
        ):
            if fit.running:
                gradient = problem.basis.T @ (seen - expected)
                fit.advance(
                    gradient if problem.ridge is None else gradient - problem.ridge * fit.position, tolerance
                )
    return [fit.position if fit.settled else None for fit in searches]


def _expected(problem: Problem, on_design: np.ndarray, weights: np.ndarray) -> np.ndarray:
    against = -on_design

    def totals(block: Block) -> list[np.ndarray]:
        work = block.predict(against)
        if problem.offset is not None:
            work -= problem.offset[block.rows]
        with np.errstate(over="ignore"):
            np.exp(work, out=work)
        work += 1.0
        return [block.totals(np.divide(weights[:, block.rows], work, out=work))]

    return problem.design.sum_blocks(totals)[0]


def fit_side_by_side(
    problems: Sequence[Problem], warm_start: WarmStart, tolerance: float = 1e-7
) -> list[np.ndarray | None]:
    """Each problem's maximum-likelihood coefficients, or None where Newton's method must take over.

    No problem may have aliased columns: along those the warm start's values would survive into the fit.
    """
    starts, inverses = [], []
    for position, problem in enumerate(problems):
        if not position or not _same_basis(problem, problems[position - 1]):
            try:
                inverse = warm_start.inverse(problem)
            except np.linalg.LinAlgError:
                return [None] * len(problems)
        starts.append(warm_start.start(problem, inverse))
        inverses.append(inverse * (warm_start.weight / problem.weights.sum()))
    ends = quasi_newton(problems, starts, inverses, tolerance)
    moves = np.array(
        [
            p.basis @ ((start if end is None else end) - start)
            for p, start, end in zip(problems, starts, ends, strict=True)
        ]
    )
    [strays] = problems[0].design.sum_blocks(
        lambda block: [np.abs(block.predict(moves)).max(axis=1) > LONGEST_MOVE]
    )
    return [None if strayed else end for end, strayed in zip(ends, strays, strict=True)]


def _same_basis(a: Problem, b: Problem) -> bool:
    return a.basis is b.basis or (isinstance(a.basis, np.ndarray) and np.array_equal(a.basis, b.basis))
