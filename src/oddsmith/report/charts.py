"""A chart as plain data: two axes and some marks.

The HTML report draws these as SVG and `painter` draws them with matplotlib, so each chart is described
once, and a report does not wait for matplotlib to import.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal

from oddsmith.metrics.estimate import Estimate
from oddsmith.report.text import Format, measure, risk

# Okabe and Ito's palette for colour-blind readers, without its yellow, which is too pale for a line.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
BLUE, VERMILION = COLOURS[:2]
GREY, INK = "#7b8591", "#1d2630"
DASHES = ((), (4, 2), (1, 1.5), (5, 1.5, 1, 1.5))
WIDEST_RATIO = 100


@dataclass(frozen=True)
class Pen:
    colour: str = BLUE
    width: float = 2.0
    dashes: tuple[float, ...] = ()
    """Lengths on and off, in line widths."""

    @classmethod
    def series(cls, position: int) -> "Pen":
        """Seven colours and four dash patterns give 28 pens before one repeats."""
        return cls(COLOURS[position % len(COLOURS)], 1.6 if position else 2.2, DASHES[position % len(DASHES)])


THIN, GUIDE, RULE = Pen(width=1.3), Pen(GREY, 1.0, (4, 3)), Pen(INK, 1.0)


@dataclass(frozen=True)
class Line:
    """Points joined in order. A NaN lifts the pen."""

    kind: ClassVar = "line"
    x: Sequence[float]
    y: Sequence[float]
    pen: Pen = Pen()
    label: str = ""


@dataclass(frozen=True)
class Area:
    kind: ClassVar = "area"
    x: Sequence[float]
    y: Sequence[float]
    colour: str = BLUE
    opacity: float = 0.15
    label: str = ""


@dataclass(frozen=True)
class Dots:
    kind: ClassVar = "dots"
    x: Sequence[float]
    y: Sequence[float]
    colour: str = BLUE
    shape: Literal["circle", "diamond", "left", "right"] = "circle"
    label: str = ""


@dataclass(frozen=True)
class Words:
    """Texts, each centred on its point."""

    kind: ClassVar = "words"
    label: ClassVar = ""
    x: Sequence[float]
    y: Sequence[float]
    texts: Sequence[str]


Mark = Line | Area | Dots | Words


@dataclass(frozen=True)
class Axis:
    label: str
    low: float
    high: float
    ticks: Sequence[tuple[float, str]] = ()
    log: bool = False
    reference: float | None = None
    """Where a guide marks no effect, or the ideal."""

    @classmethod
    def linear(
        cls,
        label: str,
        values: Iterable[float],
        show: Format = lambda value: measure(value, 6),
        *,
        steps: int = 5,
        reference: float | None = None,
    ) -> "Axis":
        """From one round number to another, around the values and the reference."""
        shown = [value for value in (*values, reference) if value is not None and math.isfinite(value)]
        low, high = min(shown, default=0.0), max(shown, default=1.0)
        step = round_step(high - low or abs(high) or 1.0, steps)
        first = math.floor(low / step + 1e-9)
        last = max(math.ceil(high / step - 1e-9), first + 1)
        ticks = [(i * step, show(i * step)) for i in range(first, last + 1)]
        return cls(label, first * step, last * step, ticks, reference=reference)

    @classmethod
    def share(cls, label: str, values: Iterable[float] = (1.0,), steps: int = 5) -> "Axis":
        return cls.linear(label, [0.0, *values], risk, steps=steps)

    @classmethod
    def ratio(cls, label: str, values: Iterable[float], widest: float = WIDEST_RATIO) -> "Axis":
        """A log scale about 1. It stops at `widest`, so that one wild interval cannot squash the rest."""
        shown = [min(max(value, 1 / widest), widest) for value in values if not math.isnan(value)]
        low, high = min([*shown, 0.78]) / 1.05, max([*shown, 1.3]) * 1.05
        ticks = [(value, f"{value:g}") for value in round_logs(low, high, 5)]
        return cls(label, low, high, ticks, log=True, reference=1.0)

    def place(self, value: float) -> float:
        """0 at `low` and 1 at `high`."""
        if self.log:
            return math.log(value / self.low) / math.log(self.high / self.low) if value > 0 else math.nan
        return (value - self.low) / (self.high - self.low)

    def clamp(self, value: float) -> float:
        return min(max(value, self.low), self.high)


@dataclass(frozen=True)
class Chart:
    x: Axis
    y: Axis
    marks: Sequence[Mark]
    height: float = 0.9
    """As a share of the width."""


def round_step(span: float, steps: int) -> float:
    """The smallest of 1, 2 or 5 times a power of ten that crosses `span` in at most so many steps."""
    power = 10.0 ** math.floor(math.log10(span / steps))
    return next(lead * power for lead in (1, 2, 5, 10) if lead * power * steps >= span * (1 - 1e-9))


def round_values(low: float, high: float, steps: int) -> list[float]:
    """Round numbers from `low` to `high`, none outside them."""
    if high <= low:
        return [low]
    step = round_step(high - low, steps)
    return [i * step for i in range(math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9) + 1)]


def round_logs(low: float, high: float, most: int) -> list[float]:
    """At most so many round numbers from `low` to `high`, spread over a log scale."""
    powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    spacings = [((1, 1.5, 2, 3, 5, 7.5), 1), ((1, 2, 5), 1), ((1, 3), 1)]
    for leads, stride in (*spacings, *(((1,), stride) for stride in range(1, len(powers) + 1))):
        rounded = (lead * 10.0**power for power in powers if power % stride == 0 for lead in leads)
        values = [value for value in rounded if low <= value <= high]
        if len(values) <= most:
            break
    return values


def band(x: Sequence[float], low: Sequence[float], high: Sequence[float]) -> Area:
    known = [point for point in zip(x, low, high, strict=False) if all(map(math.isfinite, point))]
    outline = [(at, below) for at, below, _ in known] + [(at, above) for at, _, above in reversed(known)]
    return Area([at for at, _ in outline], [value for _, value in outline])


def uprights(strokes: Iterable[tuple[float, float, float]], pen: Pen) -> Line:
    """Many vertical strokes, each (x, bottom, top), as one mark."""
    points = [point for x, a, b in strokes for point in ((x, a), (x, b), (math.nan, math.nan))]
    return Line([x for x, _ in points], [y for _, y in points], pen)


def ends(estimates: Iterable[Estimate]) -> list[float]:
    return [value for each in estimates for value in (each.estimate, each.low, each.high)]


# The marks below lie in one row of a table, whose y runs from -0.5 to 0.5.


def whisker(value: Estimate, axis: Axis, colour: str = BLUE) -> list[Mark]:
    """A dot on its interval, with an arrowhead where either runs off the axis."""
    if math.isnan(value.estimate):
        return []
    known = [end for end in (value.low, value.estimate, value.high) if not math.isnan(end)]
    low, high = min(known), max(known)
    marks: list[Mark] = [Line([axis.clamp(low), axis.clamp(high)], [0, 0], Pen(colour, 1.6))]
    if low < axis.low:
        marks.append(Dots([axis.low], [0], colour, "left"))
    if high > axis.high:
        marks.append(Dots([axis.high], [0], colour, "right"))
    if axis.low <= value.estimate <= axis.high:
        marks.append(Dots([value.estimate], [0], colour))
    return marks


def box(start: float, stop: float, colour: str = BLUE, opacity: float = 0.75) -> Area:
    return Area([start, stop, stop, start], [-0.22, -0.22, 0.22, 0.22], colour, opacity)
