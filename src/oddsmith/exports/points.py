"""Whole points for each answer, and the largest error that they cause.

After Sullivan, Massaro and D'Agostino (Statistics in Medicine, 2004), a point is a fixed step of log-odds.
Each entry on the card keeps the least and most that the model can give the patients it covers. Summing
those, for every way of reaching each total, bounds the model's risk for any patient with that total.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby, product

import numpy as np

from oddsmith.exports.bands import Band, curve_bands, even_bands, extremes, own_bands, whole_range
from oddsmith.model.inputs import MOST_HIDDEN, Input
from oddsmith.model.schema import ModelFile
from oddsmith.model.terms import BinsTerm, InteractionTerm, LevelsTerm, LinearTerm, SplineTerm, Term
from oddsmith.numerics.link import expit

SCALES = (10, 20, 30, 50, 100)
# A smaller scale is easier to add up, and is chosen if its largest error is near the finest scale's:
# within this share of it, or this much risk.
AFFORDABLE_SHARE, AFFORDABLE_RISK = 0.2, 0.01
MOST_GRID_BANDS = 10
Answer = Band | str | None
"""A band of a number, a level, or `None` for a gap."""


@dataclass(frozen=True)
class Entry:
    """An answer, or a pair of them, and the least and most that it adds to the log-odds."""

    answers: tuple[Answer, ...]
    least: float
    most: float
    points: int = 0

    @property
    def middle(self) -> float:
        return (self.least + self.most) / 2


@dataclass(frozen=True)
class Item:
    """One table of the card. An answer with no entry cannot be scored."""

    inputs: tuple[Input, ...]
    entries: tuple[Entry, ...]


@dataclass(frozen=True)
class CardReading:
    """A line of the points-to-risk table."""

    first: int
    last: int
    risk: float
    predicted: bool


@dataclass(frozen=True)
class Card:
    items: tuple[Item, ...]
    readings: tuple[CardReading, ...]
    largest_error: float
    """No patient whom the card scores has a risk under the model further than this from the card's."""


def build_card(model: ModelFile, max_points: int | None, max_bands: int) -> Card:
    items = _items(model, max_bands)
    cards = [_scaled(model, items, scale) for scale in ([max_points] if max_points else SCALES)]
    least = cards[-1].largest_error
    affordable = least + max(AFFORDABLE_SHARE * least, AFFORDABLE_RISK)
    return next(card for card in cards if card.largest_error <= affordable)


def _items(model: ModelFile, max_bands: int) -> list[Item]:
    spans = {
        place: float(np.ptp(extremes(term, whole_range(column))))
        for place, term in enumerate(model.terms)
        if isinstance(term, LinearTerm | SplineTerm)
        and (column := model.input(term.inputs[0])).kind == "numeric"
    }
    # For a given length of card, the error is least with bands in proportion to the root of the span.
    widest = max(spans.values(), default=0.0) or 1.0
    bands = {place: math.ceil(max_bands * math.sqrt(span / widest)) or 1 for place, span in spans.items()}
    items = [_item(model, term, bands.get(place, max_bands)) for place, term in enumerate(model.terms)]
    # An input with no term earns nothing, but an unknown or implausible answer to it still stops the scoring.
    used = {name for term in model.terms for name in term.inputs}
    for column in model.inputs:
        if column.name not in used:
            answers = [*_answers(column, 1), *([None] if column.hidden_variance <= MOST_HIDDEN else [])]
            items.append(Item((column,), tuple(Entry((answer,), 0.0, 0.0) for answer in answers)))
    return items


def _answers(column: Input, bands: int) -> Sequence[Answer]:
    return column.levels if column.kind == "categorical" else even_bands(column, bands)


def _item(model: ModelFile, term: Term, bands: int) -> Item:
    columns = tuple(map(model.input, term.inputs))
    first = columns[0]
    if isinstance(term, InteractionTerm):
        return Item(columns, _grid(term, columns, min(bands, MOST_GRID_BANDS)))
    if first.kind == "categorical":
        assert isinstance(term, LevelsTerm)
        entries = [Entry((level,), e, e) for level, e in zip(first.levels, term.effects, strict=True)]
    elif isinstance(term, BinsTerm):
        entries = [Entry((band,), effect, effect) for band, effect in own_bands(first, term)]
    else:
        assert not isinstance(term, LevelsTerm)
        cut = curve_bands(first, term, bands) if isinstance(term, SplineTerm) else even_bands(first, bands)
        entries = [Entry((band,), *extremes(term, band)) for band in cut]
    if _scores_gap(term, first):
        entries.append(Entry((None,), term.missing, term.missing))
    return Item(columns, tuple(entries))


def _scores_gap(term: Term, column: Input) -> bool:
    """A gap that the model fills from the other answers has no one number of points."""
    return not term.fill and column.hidden_variance <= MOST_HIDDEN


def _grid(term: InteractionTerm, columns: Sequence[Input], bands: int) -> tuple[Entry, ...]:
    sides = [[*_answers(column, bands), *([None] if _scores_gap(term, column) else [])] for column in columns]
    entries = []
    for cell in product(*map(enumerate, sides)):
        answers = tuple(answer for _, answer in cell)
        if None in answers:
            entries.append(Entry(answers, term.missing, term.missing))
            continue
        # A product of straight lines is least and most at the corners of the cell.
        ends = [(answer.low, answer.high) if isinstance(answer, Band) else (place,) for place, answer in cell]
        effects = term.known(*map(np.array, zip(*product(*ends), strict=True)))
        entries.append(Entry(answers, float(effects.min()), float(effects.max())))
    return tuple(entries)


def _scaled(model: ModelFile, items: Sequence[Item], scale: int) -> Card:
    """The card on which the weightiest item runs from 0 to `scale` points."""
    step = max((np.ptp([entry.middle for entry in item.entries]) for item in items), default=0) / scale or 1.0
    rounded = [_rounded(item, step) for item in items]
    least, most = _reach(model.intercept, rounded)
    totals = np.flatnonzero(np.isfinite(least))
    origin = model.intercept + sum(_offset(item, step) for item in rounded)
    risks = expit(origin + step * totals)
    shown = np.where((risks < 0.0095) | (risks > 0.9905), risks.round(3), risks.round(2))
    error = np.maximum(expit(most[totals]) - shown, shown - expit(least[totals])).max()
    lines = zip(totals.tolist(), shown.tolist(), (risks >= model.threshold).tolist(), strict=True)
    readings = []
    for (risk, predicted), group in groupby(lines, key=lambda line: line[1:]):
        run = [line[0] for line in group]
        readings.append(CardReading(run[0], run[-1], risk, predicted))
    return Card(tuple(rounded), tuple(readings), float(error))


def _rounded(item: Item, step: float) -> Item:
    """Give each entry its points, and join neighbouring bands that earn the same."""
    floor = min(entry.middle for entry in item.entries)
    entries: list[Entry] = []
    for entry in item.entries:
        entry = replace(entry, points=round((entry.middle - floor) / step))
        match entries[-1].answers + entry.answers if entries and len(item.inputs) == 1 else ():
            case (Band() as lower, Band() as upper) if (
                entries[-1].points == entry.points and lower.high == upper.low
            ):
                last = entries.pop()
                least, most = min(last.least, entry.least), max(last.most, entry.most)
                entry = Entry((lower.through(upper),), least, most, entry.points)
        entries.append(entry)
    return Item(item.inputs, tuple(entries))


def _offset(item: Item, step: float) -> float:
    """The log-odds that the item's 0 points stand for, placed so that its errors either way are equal."""
    errors = [end - step * entry.points for entry in item.entries for end in (entry.least, entry.most)]
    return (min(errors) + max(errors)) / 2


def _reach(intercept: float, items: Sequence[Item]) -> tuple[np.ndarray, np.ndarray]:
    """The least and most log-odds of a patient with each total; infinite where there is no such patient."""
    least, most = np.array([intercept]), np.array([intercept])
    for item in items:
        size = len(least) + max(entry.points for entry in item.entries)
        lower, upper = np.full(size, np.inf), np.full(size, -np.inf)
        for entry in item.entries:
            moved = slice(entry.points, entry.points + len(least))
            lower[moved] = np.minimum(lower[moved], least + entry.least)
            upper[moved] = np.maximum(upper[moved], most + entry.most)
        least, most = lower, upper
    return least, most
