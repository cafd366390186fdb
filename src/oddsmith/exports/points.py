"""A model of bands and levels as whole points for each answer, and the risk of each total.

A point is a fixed step of log-odds (Sullivan, Massaro and D'Agostino, Statistics in Medicine, 2004). A point
score's effects are whole steps already. Another model's are rounded, and the least and most log-odds behind
each total, over every way of reaching it, give the largest error.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from oddsmith.errors import InputError
from oddsmith.exports.formula import as_typed
from oddsmith.exports.wording import is_two_valued, label, plain
from oddsmith.model.inputs import MOST_HIDDEN, CategoricalInput, Input, NumericInput
from oddsmith.model.schema import ModelFile
from oddsmith.model.terms import BinsTerm, LevelsTerm
from oddsmith.numerics.link import expit

LARGEST_ERROR = 0.03
EXACT_SCALES = range(1, 61)
ROUNDED_SCALES = (10, 20, 50, 100)
"""The points of the weightiest answer. The first is taken whose error is under half the largest allowed."""
MOST_NAMES = 12
REMEDY = "Fit again with --model points for a short score, or export this model --to calculator."


@dataclass(frozen=True)
class Question:
    column: Input
    answers: list[tuple[str, int]]
    """Each answer in words, and its points."""
    blank: int | None
    """The points of an answer that was not recorded; None where the card can then give no risk."""


@dataclass(frozen=True)
class CardReading:
    """A run of totals that show the same risk."""

    first: int
    last: int
    risk: float
    predicted: bool

    @property
    def totals(self) -> str:
        return str(self.first) if self.first == self.last else f"{self.first}–{self.last}"


@dataclass(frozen=True)
class Card:
    questions: list[Question]
    readings: list[CardReading]
    origin: float
    step: float
    """The log-odds of a total are `origin + step * total`."""
    largest_error: float | None
    """No patient's risk under the model is further than this from the card's. None where points are exact."""


def build_card(model: ModelFile) -> Card:
    terms = [term for term in model.terms if isinstance(term, BinsTerm | LevelsTerm)]
    if other := next((term for term in model.terms if term not in terms), None):
        names = " × ".join(label(model.input(name)) for name in other.inputs)
        shape = {"linear": "a line", "spline": "a curve"}.get(other.kind, "an interaction")
        raise InputError(f"A card takes only bands and levels, and {names!r} enters as {shape}. {REMEDY}")
    effects = [np.array([*term.effects, *[term.missing] * _scores_blank(model, term)]) for term in terms]
    widest = max(map(np.ptp, effects), default=0.0) or 1.0
    rises = np.concatenate([[0.0], *(each - each.min() for each in effects)]) / widest
    for scale in EXACT_SCALES:
        if np.abs(rises * scale - np.rint(rises * scale)).max() < 1e-9:
            return _card(model, terms, effects, widest / scale, exact=True)
    for scale in ROUNDED_SCALES:
        card = _card(model, terms, effects, widest / scale, exact=False)
        if (error := card.largest_error or 0.0) < LARGEST_ERROR / 2:
            break
    if error >= LARGEST_ERROR:
        raise InputError(
            f"Whole points would put this model's risk up to {100 * error:.1f} percentage points out, and a "
            f"card must stay under {100 * LARGEST_ERROR:g}. {REMEDY}"
        )
    return card


def _scores_blank(model: ModelFile, term: BinsTerm | LevelsTerm) -> bool:
    """A gap that the model fills from the other answers has no one number of points."""
    return not term.fill and model.input(term.inputs[0]).hidden_variance <= MOST_HIDDEN


def _card(
    model: ModelFile,
    terms: Sequence[BinsTerm | LevelsTerm],
    effects: Sequence[np.ndarray],
    step: float,
    *,
    exact: bool,
) -> Card:
    points = [np.rint((each - each.min()) / step).astype(np.intp) for each in effects]
    least, most = _reach(model.intercept, effects, points)
    totals = np.flatnonzero(np.isfinite(least))
    # A question's 0 points are placed so that its errors either way are equal.
    misses = [each - step * earned for each, earned in zip(effects, points, strict=True)]
    origin = model.intercept + sum((miss.min() + miss.max()) / 2 for miss in misses)
    risks = expit(origin + step * totals)
    shown = np.where(exact | (risks < 0.0095) | (risks > 0.9905), risks.round(3), risks.round(2))
    error = np.maximum(expit(most[totals]) - shown, shown - expit(least[totals])).max()
    lines = zip(totals.tolist(), shown.tolist(), (risks >= model.threshold).tolist(), strict=True)
    readings = []
    for (risk, predicted), group in groupby(lines, key=lambda line: line[1:]):
        run = [line[0] for line in group]
        readings.append(CardReading(run[0], run[-1], risk, predicted))
    questions = [_question(model, term, earned.tolist()) for term, earned in zip(terms, points, strict=True)]
    return Card(questions, readings, origin, step, None if exact else float(error))


def _reach(
    intercept: float, effects: Sequence[np.ndarray], points: Sequence[np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """The least and most log-odds of a patient with each total; infinite where there is no such patient."""
    least, most = np.array([intercept]), np.array([intercept])
    for own, earned in zip(effects, points, strict=True):
        size = len(least) + earned.max()
        lower, upper = np.full(size, np.inf), np.full(size, -np.inf)
        for effect, moved in zip(own, earned, strict=True):
            reached = slice(moved, moved + len(least))
            lower[reached] = np.minimum(lower[reached], least + effect)
            upper[reached] = np.maximum(upper[reached], most + effect)
        least, most = lower, upper
    return least, most


def _question(model: ModelFile, term: BinsTerm | LevelsTerm, points: list[int]) -> Question:
    column = model.input(term.inputs[0])
    blank = points.pop() if _scores_blank(model, term) else None
    if column.kind == "categorical":
        return Question(column, _levels(column, points), blank)
    assert isinstance(term, BinsTerm)
    return Question(column, _bands(column, term, points), blank)


def _levels(column: CategoricalInput, points: list[int]) -> list[tuple[str, int]]:
    """Where the names are many, those with the commonest points become "Any other"."""
    by_level = dict(zip(column.levels, points, strict=True))
    answers = []
    for level, earned in by_level.items():
        aliases = [alias for alias, meant in column.aliases.items() if meant == level]
        answers.append((f"{level} (or {', '.join(aliases)})" if aliases else level, earned))
    earnings = [*points, *(by_level[level] for level in column.aliases.values())]
    usual = int(np.bincount(earnings).argmax())
    if earnings.count(usual) <= MOST_NAMES:
        return answers
    return [*(answer for answer in answers if answer[1] != usual), ("Any other", usual)]


def _bands(column: NumericInput, term: BinsTerm, points: list[int]) -> list[tuple[str, int]]:
    """The term's bins, with neighbours joined where they earn the same. The outer two have no end."""
    if is_two_valued(column):
        places = np.digitize([column.low, column.high], term.cuts, right=term.closed == "right")
        return [(plain(column.low), points[places[0]]), (plain(column.high), points[places[1]])]
    changes = np.flatnonzero(np.diff(points)).tolist()
    if not changes:
        return [("Any value", points[0])]
    cuts = [as_typed(term.cuts[at], ">" if term.closed == "right" else ">=") for at in changes]
    starts = [plain(cut) if sign == ">=" else f"over {plain(cut)}" for cut, sign in cuts]
    ends = [f"under {plain(cut)}" if sign == ">=" else plain(cut) for cut, sign in cuts]
    words = [
        ends[0] + " or less" * (cuts[0][1] == ">"),
        *(f"{start} to {end}" for start, end in zip(starts, ends[1:], strict=False)),
        starts[-1] + " or more" * (cuts[-1][1] == ">="),
    ]
    return list(zip(words, [points[0], *(points[at + 1] for at in changes)], strict=True))
