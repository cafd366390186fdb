"""The score card as a page to print."""

import math
from dataclasses import dataclass

from oddsmith.exports import wording
from oddsmith.exports.options import PointsOptions
from oddsmith.exports.pages import page
from oddsmith.exports.points import Answer, CardReading, Item, build_card
from oddsmith.model.inputs import MOST_HIDDEN, Input
from oddsmith.model.schema import ModelFile

GRID_COLUMNS = 11
READING_COLUMNS = 6


@dataclass(frozen=True)
class Grid:
    """An interaction's points, or as many of their columns as fit across a page."""

    down: Input
    across: Input
    headings: list[str]
    rows: list[tuple[str, list[int]]]


def render(model: ModelFile, options: PointsOptions) -> str:
    card = build_card(model, options.max_points, options.max_bands)
    lines = [(_totals(reading), _risk(model, reading.risk), reading.predicted) for reading in card.readings]
    height = math.ceil(len(lines) / READING_COLUMNS)
    # Rounded up, so that the stated error stays true.
    error = math.ceil(card.largest_error * 1000) / 1000
    return page(
        "card.html",
        model,
        lists=[item for item in card.items if len(item.inputs) == 1],
        grids=[_grids(item) for item in card.items if len(item.inputs) == 2],
        readings=[lines[top : top + height] for top in range(0, len(lines), height)],
        predicted_from=next((reading.first for reading in card.readings if reading.predicted), None),
        error=f"{100 * error:.1f} percentage points" if model.calibrated else f"{error:.3f}",
        gap_weights=_gap_weights(model),
        most_hidden=round(100 * MOST_HIDDEN),
        answer=_answer,
    )


def _answer(column: Input, answer: Answer) -> str:
    if answer is None:
        return "Not recorded" + (f" (or {', '.join(column.na)})" if column.na else "")
    if column.kind == "numeric":
        return str(answer)
    aliases = [alias for alias, level in column.aliases.items() if level == answer]
    return f"{answer} (or {', '.join(aliases)})" if aliases else str(answer)


def _grids(item: Item) -> list[Grid]:
    """Lay an interaction out with its longer side across the page if it fits there, and otherwise down."""
    sides = [list(dict.fromkeys(entry.answers[side] for entry in item.entries)) for side in (0, 1)]
    fits = max(map(len, sides)) <= GRID_COLUMNS
    order = 1 if (len(sides[1]) >= len(sides[0])) == fits else -1
    (down, across), (rows, columns) = item.inputs[::order], sides[::order]
    points = {entry.answers[::order]: entry.points for entry in item.entries}
    grids = []
    for start in range(0, len(columns), GRID_COLUMNS):
        shown = columns[start : start + GRID_COLUMNS]
        body = [(_answer(down, row), [points[row, column] for column in shown]) for row in rows]
        grids.append(Grid(down, across, [_answer(across, column) for column in shown], body))
    return grids


def _gap_weights(model: ModelFile) -> list[tuple[str, int]]:
    """How much each gap hides, rounded up; empty where gaps that can be scored never hide too much."""
    columns = [column for column in model.inputs if 0 < column.hidden_variance <= MOST_HIDDEN]
    if sum(column.hidden_variance for column in columns) <= MOST_HIDDEN:
        return []
    return [(wording.label(column), math.ceil(round(100 * column.hidden_variance, 9))) for column in columns]


def _totals(reading: CardReading) -> str:
    return str(reading.first) if reading.first == reading.last else f"{reading.first}–{reading.last}"


def _risk(model: ModelFile, risk: float) -> str:
    if not model.calibrated:
        return f"{risk:.3f}".removesuffix("0")
    return "<0.1%" if risk == 0 else ">99.9%" if risk == 1 else f"{wording.plain(100 * risk, 3)}%"
