"""A nomogram: one ruler for each term, on a common scale of points."""

import math
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise, product

import numpy as np

from oddsmith.model.inputs import NumericInput
from oddsmith.model.schema import ModelFile
from oddsmith.model.terms import BinsTerm, InteractionTerm, NumberTerm, Term
from oddsmith.report import text
from oddsmith.report.charts import BLUE, RULE, Axis, Line, Mark, Pen, Words, round_values, uprights
from oddsmith.report.document import Block, Group, Paragraph, Row, Table
from oddsmith.report.sections.equation import bin_labels, is_score, is_yes_no, levels, no_and_yes, title

AXIS = Axis("", -7, 107, [(points, "") for points in range(0, 101, 10)])
LETTER = 1.3
"""The width of a letter, in points of the scale, at the narrowest that a nomogram is drawn."""
LABEL_LENGTHS = (26, 40, 60, 80)
"""A ruler's labels are cut to the first of these at which they all still differ."""
MOST_LINES = 3
MOST_TERMS = 60
RULERS_TO_A_SCALE = 16
RISKS = (0.5, 0.1, 0.9, 0.01, 0.99, 0.3, 0.7, 0.05, 0.95, 0.2, 0.8, 0.001, 0.4, 0.6, 0.02, 0.005, 0.15, 0.999)

Tick = tuple[float, str]


@dataclass(frozen=True)
class Ruler:
    """Contributions in log-odds. A number's ticks may be thinned; a category's must all be named.

    A product of two numbers has no ticks, and is left to the equation.
    """

    name: str
    ticks: list[Tick]
    span: tuple[float, float]
    continuous: bool = False


def blocks(model: ModelFile) -> list[Block]:
    if len(model.terms) > MOST_TERMS:
        return [Paragraph(f"With over {MOST_TERMS} terms, this model is too long for a nomogram.")]
    by_term = [list(_rulers(model, term)) for term in model.terms]
    spans = [(min(r.span[0] for r in rulers), max(r.span[1] for r in rulers)) for rulers in by_term]
    per_point = max((high - low for low, high in spans), default=0.0) / 100
    if per_point < 1e-9 or is_score(model):
        return []
    rows: list[Row] = []
    crowded, computed = [], []
    for rulers, (low, high) in zip(by_term, spans, strict=True):
        for ruler in rulers if high > low else []:
            if not ruler.ticks:
                rows.append(Row([f"{ruler.name}: see the note"], _marks((0, (high - low) / per_point), [])))
                computed.append(
                    f"No ruler can show {ruler.name}. For its points, work out its row of the equation, "
                    f"add {-low:z.5g} and multiply by {1 / per_point:.5g}."
                )
                continue
            ticks = [((value - low) / per_point, label) for value, label in ruler.ticks]
            span = (ruler.span[0] - low) / per_point, (ruler.span[1] - low) / per_point
            lines, unnamed = _lines(ruler.name, ticks, span, 1 if ruler.continuous else MOST_LINES)
            if unnamed and not ruler.continuous:
                crowded.append(Group(ruler.name, [Row([label, text.count(at)]) for at, label in ticks]))
                lines = [Row([f"{ruler.name}: see the table of points"], _marks(span, [[], []], ticks))]
            rows += lines
    body = _under_scales(rows, _totals(model, spans, per_point))
    note = text.sentences(
        "Find each of the patient's values on its ruler, and read its points straight above, on the "
        "ruler of points. Add them up, find the sum under Total points, and read the result straight below.",
        any(len(rulers) > 1 for rulers in by_term)
        and "Where a term has several rulers, use the one that fits.",
        *computed,
        any(term.fill for term in model.terms) and "For a patient with a missing value, use the equation.",
    )
    return [
        Table("Nomogram", [""], body, note, axis=AXIS, name="nomogram"),
        Table("Points for values too close together to name on the nomogram", ["Value", "Points"], crowded),
    ]


def _under_scales(rulers: list[Row], totals: list[Row]) -> list[Group]:
    """A long nomogram comes in parts that fit a page, each under its own scale of points."""
    scale = _scale("Points", [(at, text.count(at)) for at in range(0, 101, 10)])
    parts = [scale + rulers[at : at + RULERS_TO_A_SCALE] for at in range(0, len(rulers), RULERS_TO_A_SCALE)]
    parts[-1] += totals
    return [Group("", part) for part in parts]


def _totals(model: ModelFile, spans: list[tuple[float, float]], per_point: float) -> list[Row]:
    """The total's scale stops at a risk of 99.9%, which many terms together would run far beyond."""
    least = model.intercept + sum(low for low, _ in spans)
    most = sum(high - low for low, high in spans) / per_point
    totals = {risk: (math.log(risk / (1 - risk)) - least) / per_point for risk in RISKS}
    first, last = max(totals[min(RISKS)], 0.0), min(totals[max(RISKS)], most)
    if last <= first:
        first, last = 0.0, most

    def place(total: float) -> float:
        return 100 * (total - first) / (last - first)

    risks = [(place(total), text.risk(risk)) for risk, total in totals.items() if first <= total <= last]
    if len(risks) < 3:
        ends = [1 / (1 + math.exp(min(-least - total * per_point, 700))) for total in (first, last)]
        risks += [(0, text.risk(ends[0])), (100, text.risk(ends[1]))]
    return [
        *_scale("Total points", [(place(at), text.measure(at)) for at in round_values(first, last, 12)]),
        *_scale("Risk" if model.calibrated else "Score", risks),
    ]


def _scale(name: str, ticks: list[Tick]) -> list[Row]:
    lanes, _ = _fit(ticks, 1)
    return [Row([name], _marks((0, 100), lanes, pen=Pen(BLUE, 1.4)), strong=True)]


def _rulers(model: ModelFile, term: Term) -> Iterator[Ruler]:
    name = title(model, term)
    if isinstance(term, InteractionTerm) and None not in term.centers:
        ranges = [(each.low, each.high) for each in map(model.input, term.inputs) if each.kind == "numeric"]
        corners = term.known(*np.array(list(product(*ranges))).T)
        yield Ruler(name, [], (corners.min(), corners.max()))
        return
    if isinstance(term, BinsTerm):
        yield _named(name, no_and_yes(model, term) or list(zip(term.effects, bin_labels(term), strict=True)))
    elif len(term.inputs) == 1:
        yield from _along(model, term, name, term.inputs[0], {})
    else:
        # One ruler for each level of the input that has fewer of them.
        held, free = sorted(term.inputs, key=lambda column: len(levels(model, column)) or math.inf)
        for value, label in enumerate(levels(model, held)):
            where = f"{name}, where {model.input(held).label or held} is {label}"
            yield from _along(model, term, where, free, {held: value})
    if not term.fill and any(model.input(column).gap_share for column in term.inputs):
        yield _named(f"{name}, if missing", [(term.missing, "missing")])


def _along(model: ModelFile, term: Term, name: str, free: str, held: dict[str, float]) -> Iterator[Ruler]:
    def effects(values: Sequence[float] | np.ndarray) -> np.ndarray:
        fixed = {column: np.full(len(values), value) for column, value in held.items()}
        return term.contribution({free: np.asarray(values), **fixed})

    column = model.input(free)
    if column.kind == "categorical" or is_yes_no(model, free):
        answers = levels(model, free) or ("no", "yes")
        yield _named(name, list(zip(effects(range(len(answers))).tolist(), answers, strict=True)))
        return
    clip, shift = (term.clip, term.log_shift) if isinstance(term, NumberTerm) else (None, None)
    first, last = clip or (column.low, column.high)
    grid = np.linspace(first, last, 201)
    if shift is not None:
        grid[1:-1] = np.geomspace(first + shift, last + shift, 201)[1:-1] - shift
    curve = effects(grid)
    if not np.ptp(curve):
        yield _named(name, [(float(curve[0]), "any value")])
        return
    # Beyond its limits a number counts as the limit, so the ruler's ends say so.
    ends = {first: f"≤{text.measure(first, 3)}", last: f"≥{text.measure(last, 3)}"} if clip else {}
    # A ruler can only run one way, so a curve gets one for each rise and each fall.
    turns = [0, *(np.flatnonzero(np.diff(np.diff(curve) > 0)) + 1), len(grid) - 1]
    for start, stop in pairwise(turns):
        low, high = grid[[start, stop]].tolist()
        labels = {end: ends[end] for end in (low, high) if end in ends}
        for value in _tick_values(column, low, high, logarithmic=shift is not None):
            labels.setdefault(value, text.measure(value, 6))
        ticks = list(zip(effects(list(labels)).tolist(), labels.values(), strict=True))
        part = f", {ends.get(low) or text.measure(low, 3)} to {ends.get(high) or text.measure(high, 3)}"
        least, most = sorted(curve[[start, stop]].tolist())
        yield Ruler(name + part * (len(turns) > 2), ticks, (least, most), continuous=True)


def _tick_values(column: NumericInput, low: float, high: float, *, logarithmic: bool) -> list[float]:
    """Round values, the outermost and roundest first, since the first are the last to be thinned out."""
    fine = round_values(low, high, 10)
    values = [fine[0], fine[-1], *fine[::2], *fine]
    if logarithmic and high > 0:
        top = math.floor(math.log10(high))
        steps = [step * 10.0**power for step in (1, 5, 2) for power in range(top, top - 7, -1)]
        values = [value for value in steps if low <= value <= high] + values
    if all(float(value).is_integer() for value in (column.low, column.median, column.high)):
        values = [value for value in values if value == round(value)] or values
    return list(dict.fromkeys(values))


def _named(name: str, ticks: list[Tick]) -> Ruler:
    return Ruler(name, ticks, (min(ticks)[0], max(ticks)[0]))


def _lines(
    name: str, ticks: list[Tick], span: tuple[float, float], most: int
) -> tuple[list[Row], list[Tick]]:
    """Name ticks above and below a ruler, repeating it up to `most` times. Also return those left unnamed."""
    lanes, unnamed = _fit(ticks, 2 * most)
    rows = [
        Row([f"{name}, continued" if i else name], _marks(span, lanes[i : i + 2]))
        for i in range(0, len(lanes), 2)
        if lanes[i]
    ]
    return rows, unnamed


def _fit(ticks: list[Tick], count: int) -> tuple[list[list[Tick]], list[Tick]]:
    """Put each label in the first lane where it touches no other."""
    lanes: list[list[Tick]] = [[] for _ in range(count)]
    unnamed: list[Tick] = []
    labels = {label for _, label in ticks}
    lengths = [n for n in LABEL_LENGTHS if len({text.shorten(label, n) for label in labels}) == len(labels)]
    if not lengths:
        return lanes, ticks
    for at, label in ticks:
        tick = at, text.shorten(label, lengths[0])
        centre, half = _extent(tick)
        free = (
            lane
            for lane in lanes
            if all(abs(centre - other) > half + reach + LETTER for other, reach in map(_extent, lane))
        )
        next(free, unnamed).append(tick)
    return lanes, unnamed


def _extent(tick: Tick) -> tuple[float, float]:
    """A label's centre, moved in where it would run off the side, and half its width."""
    half = LETTER * sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in tick[1]) / 2
    return min(max(tick[0], AXIS.low + half), AXIS.high - half), half


def _marks(
    span: tuple[float, float], lanes: list[list[Tick]], bare: Sequence[Tick] = (), pen: Pen = RULE
) -> list[Mark]:
    sided = [(tick, side) for lane, side in zip(lanes, (1, -1), strict=False) for tick in lane]
    strokes = [(at, 0.0, 0.11 * side) for (at, _), side in (*sided, *((tick, 1) for tick in bare))]
    centres, heights = [_extent(tick)[0] for tick, _ in sided], [0.29 * side for _, side in sided]
    return [
        Line(span, [0, 0], pen),
        uprights(strokes, pen),
        Words(centres, heights, [label for (_, label), _ in sided]),
    ]
