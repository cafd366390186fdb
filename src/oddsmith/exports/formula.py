"""The model's arithmetic and scoring rules as one expression tree, which each export prints or runs.

An expression is a number, a text, `None` (no answer), or a tuple of an operation and its operands:

    ("value", i)        input i: its number, or the position of its level counted from 1
    ("gap", i)          whether input i is a gap
    ("unread", i)       whether input i is neither a gap nor a value
    ("bare", i)         whether input i, a percentage, was written without its sign
    ("add", a, ...)     and "times", "over", "most", "least", "cube", "exp", "ln", "any", "all", "not" likewise
    (">", a, limit)     and ">=", "<", "<=": the limit is a plain number
    ("pick", a, table)  the table's entry at position a, counted from 1
    ("cases", test, result, ..., otherwise)
    ("join", a, ...)    the texts that are not empty, separated by `SEPARATOR`

An export supplies the first four, which read a cell in its own way.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from oddsmith.exports.wording import training_range
from oddsmith.inputs.flags import Flag, fraction_limit
from oddsmith.model.inputs import MOST_HIDDEN, Input, NumericInput
from oddsmith.model.schema import ModelFile
from oddsmith.model.terms import (
    BinsTerm,
    InteractionTerm,
    LevelsTerm,
    LinearTerm,
    NumberTerm,
    SplineTerm,
    Term,
)

Expression = Any
SEPARATOR = "; "
# exp() of more than about 709 is an error in PostgreSQL and in spreadsheets.
LARGEST_LOG_ODDS = 700.0


def risk(model: ModelFile) -> Expression:
    """The risk, or `None` for a row that `predict` refuses."""
    log_odds = ("add", model.intercept, *(contribution(model, term) for term in model.terms))
    bounded = ("most", ("least", log_odds, LARGEST_LOG_ODDS), -LARGEST_LOG_ODDS)
    chance = ("over", 1.0, ("add", 1.0, ("exp", ("times", -1.0, bounded))))
    refusals = [*(refused(i, column) for i, column in enumerate(model.inputs)), *_hides_too_much(model)]
    return ("cases", ("any", *refusals), None, chance) if refusals else chance


def flags(model: ModelFile) -> Expression:
    """What is amiss with a row, in words."""
    each = [problem(i, column, f"{column.name}: ") for i, column in enumerate(model.inputs)]
    overall = [("cases", test, Flag.TOO_LITTLE_KNOWN.words, "") for test in _hides_too_much(model)]
    return ("join", *each, *overall) if each else ""


def refused(i: int, column: Input) -> Expression:
    """Whether this input alone leaves the row with no risk."""
    if column.kind == "categorical":
        return ("unread", i)
    implausible = _outside(i, column.plausible_low, column.plausible_high)
    return ("any", ("unread", i), ("all", ("not", ("gap", i)), ("any", implausible, *_fraction(i, column))))


def problem(i: int, column: Input, prefix: str = "") -> Expression:
    """What is amiss with one input, or an empty text."""
    checks, seen = [(("gap", i), Flag.MISSING), (("unread", i), Flag.UNSEEN_LEVEL)], ""
    if column.kind == "numeric":
        seen = training_range(column)
        checks[1:] = [
            (("unread", i), Flag.UNREADABLE),
            *((test, Flag.FRACTION) for test in _fraction(i, column)),
            (_outside(i, column.plausible_low, column.plausible_high), Flag.IMPLAUSIBLE),
            (_outside(i, column.low, column.high), Flag.OUTSIDE),
        ]
    return ("cases", *(part for test, flag in checks for part in (test, prefix + flag.text(seen))), "")


def contribution(model: ModelFile, term: Term) -> Expression:
    """What a term adds to the log-odds of a row that is not refused."""
    positions = {column.name: i for i, column in enumerate(model.inputs)}
    return _contribution(term, positions)


def _contribution(term: Term, positions: Mapping[str, int]) -> Expression:
    places = [positions[name] for name in term.inputs]
    gap = ("any", *(("gap", i) for i in places))
    filled = ("add", term.missing, *(_contribution(part, positions) for part in term.fill))
    return ("cases", gap, filled, _known(term, [("value", i) for i in places]))


def _known(term: Term, values: Sequence[Expression]) -> Expression:
    x = _tamed(term, values[0]) if isinstance(term, NumberTerm) else values[0]
    match term:
        case LinearTerm():
            return ("times", term.slope, ("add", x, -term.center))
        case LevelsTerm():
            return ("pick", x, term.effects)
        case BinsTerm():
            below = "<=" if term.closed == "right" else "<"
            steps = zip(term.cuts, term.effects, strict=False)
            tests = [part for cut, effect in steps for part in ((below, x, cut), effect)]
            return ("cases", *tests, term.effects[-1]) if tests else term.effects[0]
        case SplineTerm():
            return ("add", ("times", term.slope, ("add", x, -term.center)), *_curves(term, x))
        case InteractionTerm():
            return _interaction(term, values)


def _tamed(term: NumberTerm, number: Expression) -> Expression:
    x = ("most", ("least", number, term.clip[1]), term.clip[0]) if term.clip else number
    return x if term.log_shift is None else ("ln", ("add", x, term.log_shift))


def _curves(term: SplineTerm, x: Expression) -> list[Expression]:
    return [
        ("times", weight, ("cube", ("most", ("add", x, -knot), 0.0)))
        for weight, knot in zip(term.cube_weights(), term.knots, strict=True)
    ]


def _interaction(term: InteractionTerm, values: Sequence[Expression]) -> Expression:
    sides = list(zip(values, term.centers, strict=True))
    levels = [value for value, center in sides if center is None]
    numbers = [("add", value, -center) for value, center in sides if center is not None]
    table, width = tuple(effect for row in term.effects for effect in row), len(term.effects[0])
    if len(levels) == 2:
        return ("pick", ("add", ("times", levels[0], width), levels[1], -width), table)
    return ("times", ("pick", levels[0], table) if levels else table[0], *numbers)


def _outside(i: int, low: float, high: float) -> Expression:
    return ("any", ("<", ("value", i), low), (">", ("value", i), high))


def _fraction(i: int, column: NumericInput) -> list[Expression]:
    """The test that a percentage is really a fraction, as in a cell that shows 45% and holds 0.45."""
    if not (largest := fraction_limit(column.percent, column.high, column.median)):
        return []
    return [("all", ("bare", i), _outside(i, 0.0, 0.0), ("not", _outside(i, -largest, largest)))]


def _hides_too_much(model: ModelFile) -> list[Expression]:
    """The test that a row's gaps hide too much; no test where they never can."""
    shares = [(i, column.hidden_variance) for i, column in enumerate(model.inputs) if column.hidden_variance]
    if sum(share for _, share in shares) <= MOST_HIDDEN:
        return []
    return [(">", ("add", *(("cases", ("gap", i), share, 0.0) for i, share in shares)), MOST_HIDDEN)]


def as_typed(limit: float, comparison: str) -> tuple[float, str]:
    """Restate `x comparison limit` for numbers that people type, where the limit has rounding dust.

    The midpoint of 0.3 and 0.6 is 0.44999999999999996, which a spreadsheet or a reader takes for 0.45.

    >>> as_typed((0.3 + 0.6) / 2, "<=")
    (0.45, '<')
    """
    short = float(f"{limit:.12g}")
    if short == limit or abs(short - limit) > 1e-14 * abs(limit):
        return limit, comparison
    inclusive = (short < limit) == comparison.startswith("<")
    return short, comparison[0] + "=" * inclusive
