"""The whole model, written so that a reader can work out a risk by hand."""

import unicodedata
from collections.abc import Iterator
from itertools import pairwise, product

import numpy as np

from oddsmith.exports import wording
from oddsmith.exports.points import Question, build_card
from oddsmith.model.inputs import NumericInput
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
from oddsmith.report import names, text
from oddsmith.report.document import Block, Formula, Group, Paragraph, Points, Row, Table

HEADER = ("Where", "Add to S")
LONGEST_SUM = 40
CURVE_ERROR = 5e-6
"""How far rounding may move a printed curve, in log-odds."""


def blocks(model: ModelFile) -> list[Block]:
    if is_score(model):
        return _score(model)
    output, written = "risk" if model.calibrated else "score", written_out(model)
    groups = [
        Group(title(model, term), rows).compact()
        for term in model.terms
        if (rows := list(_rows(model, term)))
    ]
    note = text.sentences(
        any(term.kind != "levels" and term.kind != "bins" for term in model.terms)
        and "x is the predictor's value.",
        any(term.kind == "interaction" for term in model.terms)
        and "Under two names, x is the first and z the second.",
        any(is_yes_no(model, name) for term in model.terms if term.inputs[1:] for name in term.inputs)
        and "There, no is 0 and yes is 1.",
        any(isinstance(term, NumberTerm) and term.clip for term in model.terms)
        and "min(max(x, a), b) holds x between a and b, and ln is the natural logarithm.",
        any(column.kind == "categorical" and column.aliases for column in model.inputs)
        and "Some levels stand for several codes or rare levels, which model.json lists.",
        "A missing value with no row of its own adds nothing.",
        "Coefficients are rounded here; model.json holds them in full.",
    )
    return [
        Formula([f"{output} = 1 / (1 + exp(-S))", *written]),
        Paragraph(
            text.sentences(
                written
                and "That is S for a patient with no missing value; a square bracket is 1 if true, else 0.",
                "For any patient, S is the intercept plus each row below that fits. Do not use it for a "
                "level that is not listed, a number far outside the training range, or a patient who "
                "lacks the main predictors.",
            )
        ),
        Points([("note", note) for note in model.notes]),
        Table(
            "The model equation",
            HEADER,
            [Row(["Intercept", _number(model.intercept)]), *groups],
            note,
            (0, 1),
        ),
        _fills(model),
    ]


def is_score(model: ModelFile) -> bool:
    return model.name == "points"


def answers(question: Question) -> list[tuple[str, int]]:
    yes_no = {answer for answer, _ in question.answers} in names.YES_NO_CODES
    return [(names.level(answer, yes_no), points) for answer, points in question.answers]


def _score(model: ModelFile) -> list[Block]:
    """A point score is its items and the risk of each total."""
    card, noun = build_card(model), wording.noun(model)
    groups = []
    for question, term in zip(card.questions, model.terms, strict=True):
        blank = "cannot be scored" if question.blank is None else question.blank
        rows = [*answers(question), (wording.blank(question.column), blank)]
        groups.append(Group(title(model, term), [Row([answer, str(points)]) for answer, points in rows]))
    totals = [
        Row(
            [
                each.totals,
                wording.written(model, each.risk),
                model.event if each.predicted else model.non_event,
            ]
        )
        for each in card.readings
    ]
    total = f"{_number(card.origin)} {_signed(card.step)} × total"
    return [
        Formula([f"{noun} = 1 / (1 + exp(-S))", f"S = {total}"]),
        Points([("note", note) for note in model.notes]),
        Table("The score", ["Answer", "Points"], groups, "Add the points of the patient's answers."),
        Table(f"The {noun} of each total", ["Total", text.capital(noun), "Predicted"], totals, prose=(0, 2)),
    ]


def written_out(model: ModelFile) -> list[str]:
    """S as a paper prints it, a line to each part; empty unless it is a short sum of slopes and levels."""
    parts = []
    for term in model.terms:
        name = model.input(term.inputs[0]).label or term.inputs[0]
        if isinstance(term, LinearTerm):
            x = f"[{name} = yes]" if is_yes_no(model, term.inputs[0]) else _left_to_right(name)
            parts.append((term.slope, _less(_tamed(term, x), term.center)))
        elif isinstance(term, LevelsTerm):
            conditions = (f"[{name} = {level}]" for level in levels(model, term.inputs[0]))
            parts += zip(term.effects, conditions, strict=True)
        else:
            return []
    added = [f"{_signed(size)} × {what}" for size, what in parts if size]
    return [f"S = {_number(model.intercept)}", *added] if len(added) <= LONGEST_SUM else []


def _left_to_right(name: str) -> str:
    """After a name in Arabic or Hebrew, "- 35" would be shown on its left. An invisible mark stops that."""
    return f"{name}\u200e" if {"R", "AL"} & set(map(unicodedata.bidirectional, name)) else name


def title(model: ModelFile, term: Term) -> str:
    def one(name: str) -> str:
        column = model.input(name)
        unit = column.unit if column.kind == "numeric" else None
        return (column.label or name) + (f" ({unit})" if unit else "")

    return " × ".join(map(one, term.inputs))


def levels(model: ModelFile, name: str) -> tuple[str, ...]:
    column = model.input(name)
    own = column.levels if column.kind == "categorical" else ()
    return tuple(names.level(level, set(own) in names.YES_NO_CODES) for level in own)


def is_yes_no(model: ModelFile, name: str) -> bool:
    """Whether it is a number that is only ever 0 or 1."""
    column = model.input(name)
    return column.kind == "numeric" and (column.low, column.high) == (0, 1) and wording.is_two_valued(column)


def no_and_yes(model: ModelFile, term: Term) -> list[tuple[float, str]]:
    """What each adds, for a term of one such number; otherwise nothing."""
    if term.inputs[1:] or not is_yes_no(model, term.inputs[0]):
        return []
    return list(zip(term.contribution({term.inputs[0]: np.arange(2.0)}).tolist(), ("no", "yes"), strict=True))


def bin_labels(term: BinsTerm) -> list[str]:
    cuts = [_exact(cut) for cut in term.cuts]
    if not cuts:
        return ["any x"]
    below, above = ("<", "≤") if term.closed == "right" else ("≤", "<")
    middle = [f"{low} {below} x {above} {high}" for low, high in pairwise(cuts)]
    return [f"x {above} {cuts[0]}", *middle, f"x {'>' if term.closed == 'right' else '≥'} {cuts[-1]}"]


def _rows(model: ModelFile, term: Term) -> Iterator[Row]:
    for condition, amount in _parts(model, term):
        yield Row([condition, amount])
    if term.missing or term.fill:
        condition = "either is missing" if len(term.inputs) > 1 else "missing"
        yield Row([condition, _number(term.missing) + (", and see the next table" if term.fill else "")])


def _parts(model: ModelFile, term: Term) -> Iterator[tuple[str, str]]:
    if effects := no_and_yes(model, term):
        yield from ((answer, _number(effect)) for effect, answer in effects)
        return
    match term:
        case LinearTerm():
            yield "any x", f"{_number(term.slope)} × {_less(_tamed(term, 'x'), term.center)}"
        case LevelsTerm():
            yield from zip(levels(model, term.inputs[0]), map(_number, term.effects), strict=True)
        case BinsTerm():
            yield from zip(bin_labels(term), map(_number, term.effects), strict=True)
        case SplineTerm():
            column = model.input(term.inputs[0])
            assert column.kind == "numeric"
            yield "any x", _curve(term, column)
        case InteractionTerm():
            sides = [
                list(enumerate(levels(model, name) or [f"any {x}"]))
                for name, x in zip(term.inputs, "xz", strict=True)
            ]
            factors = [
                _less(x, center) for x, center in zip("xz", term.centers, strict=True) if center is not None
            ]
            for (i, first), (j, second) in product(*sides):
                if term.effects[i][j]:
                    yield f"{first} and {second}", " × ".join([_number(term.effects[i][j]), *factors])


def _tamed(term: NumberTerm, x: str) -> str:
    if term.clip:
        x = f"min(max({x}, {_exact(term.clip[0])}), {_exact(term.clip[1])})"
    if term.log_shift is None:
        return x
    return f"ln{_less(x, -term.log_shift)}" if term.log_shift else f"ln({x})"


def _curve(term: SplineTerm, column: NumericInput) -> str:
    """The curve as one sum. Its cubes nearly cancel, so it gets as many digits as it takes to stay true."""
    x = np.linspace(*(term.clip or (column.plausible_low, column.plausible_high)), 200)
    tamed, exact = term.tamed(x), term.known(x)
    for digits in range(5, 13):
        (slope, center), weights, knots = (
            np.array([float(f"{value:.{digits}g}") for value in values])
            for values in ((term.slope, term.center), term.cube_weights(), term.knots)
        )
        printed = slope * (tamed - center) + weights @ (tamed - knots[:, None]).clip(0) ** 3
        if np.abs(printed - exact).max() < CURVE_ERROR:
            break
    u = "u" if term.clip else "x"
    cubes = [
        f"{_signed(weight, 12)} × max({u} {_signed(-knot, 12)}, 0)³"
        for weight, knot, true in zip(weights, knots, term.knots, strict=True)
        if true < tamed[-1] or not term.clip
    ]
    # A line may break between the parts, and not inside one.
    total = " ".join(part.replace(" ", "\xa0") for part in (f"{_exact(slope)} × {_less(u, center)}", *cubes))
    return f"{total}, where u = {_tamed(term, 'x')}" if term.clip else total


def _fills(model: ModelFile) -> Table:
    groups = []
    for term in model.terms:
        rows = [
            Row([f"{title(model, part)}: {row.cells[0]}", row.cells[1]])
            for part in term.fill
            for row in _rows(model, part)
            if row.cells[1] != "0"
        ]
        groups += [Group(f"{title(model, term)} is missing", rows)] if rows else []
    note = (
        "A stored regression on the other predictors stands in for the missing value. Add each row that fits."
    )
    return Table("What to add where a value is missing", HEADER, groups, note, (0, 1))


def _number(value: float) -> str:
    return f"{value:z.6g}"


def _signed(value: float, digits: int = 6) -> str:
    return f"{'-' if value < 0 else '+'} {abs(value):.{digits}g}"


def _exact(value: float) -> str:
    return f"{value:z.12g}"


def _less(variable: str, center: float) -> str:
    return f"({variable} {_signed(-center, 12)})" if center else variable
