"""Charts, and tables with marks, drawn on matplotlib's axes."""

import math
import textwrap
from collections.abc import Iterable, Sequence
from typing import Any

from matplotlib.axes import Axes

from oddsmith.report import fonts, text
from oddsmith.report.charts import GREY, INK, Area, Axis, Chart, Dots, Line, Mark, Words
from oddsmith.report.document import Figure, Row, Table

WIDTH = 6.7
"""Inches: the text of an A4 page."""
SIZE = 8
GRID = "#e6eaee"
MARKERS = {"circle": "o", "diamond": "D", "left": "<", "right": ">"}
PANEL_COLUMNS = 3
LABEL_LETTERS = 44


def inches(block: Figure | Table) -> tuple[float, float]:
    if isinstance(block, Table):
        return WIDTH, 1.0 + len(lines(block)) * row_inches(block)
    if len(block.charts) > 1:
        return WIDTH, 0.6 + 1.9 * math.ceil(len(block.charts) / PANEL_COLUMNS)
    chart = block.charts[0]
    if not block.is_half:
        return WIDTH, 2.8
    entries = sum(bool(mark.label) for mark in chart.marks)
    return 4.0, 3.6 + 0.17 * entries


def row_inches(table: Table) -> float:
    if table.is_drawing:
        return 0.42
    return 0.3 if any(len(row.cells[0]) > LABEL_LETTERS for row in lines(table)) else 0.2


def lines(table: Table) -> list[Row]:
    """A table's rows, with each group's title as one of them."""
    found = []
    for group in table.groups:
        found += [Row([group.title], strong=True)] if group.title else []
        found += group.rows
    return found


def paint(block: Figure | Table, ax: Axes, title: str) -> None:
    """Draw a figure. One with several charts gets them as insets of `ax`."""
    if isinstance(block, Table):
        _table(block, ax)
    elif len(block.charts) == 1:
        _chart(block.charts[0], ax)
    else:
        ax.set_axis_off()
        rows = math.ceil(len(block.charts) / PANEL_COLUMNS)
        for position, chart in enumerate(block.charts):
            row, column = divmod(position, PANEL_COLUMNS)
            bounds = (
                (column + 0.27) / PANEL_COLUMNS,
                1 - (row + 0.74) / rows,
                0.68 / PANEL_COLUMNS,
                0.7 / rows,
            )
            _chart(chart, ax.inset_axes(bounds), longest_label=26)
    wrapped = [
        line for part in title.split("\n") for line in textwrap.wrap(part, 50, max_lines=2, placeholder="…")
    ]
    ax.set_title("\n".join(wrapped), loc="left", **_style(wrapped, SIZE + 1))


def _style(texts: Iterable[str], size: float = SIZE) -> dict[str, Any]:
    """Users' text is never mathematics or TeX, and needs a font that has its letters."""
    family = fonts.families("".join(texts))
    return {"parse_math": False, "usetex": False, "fontfamily": family, "fontsize": size, "color": INK}


def _short(label: str, most: int) -> str:
    return text.shorten(text.plain(label), most)


def _two_lines(label: str) -> str:
    first, *rest = textwrap.wrap(text.plain(label), LABEL_LETTERS) or [""]
    return f"{first}\n{text.shorten(' '.join(rest), LABEL_LETTERS)}" if rest else first


def _frame(ax: Axes, side: str, axis: Axis, longest_label: int = 70) -> None:
    ax.set(**{f"{side}scale": "log" if axis.log else "linear", f"{side}lim": (axis.low, axis.high)})
    drawn, labels = ax.xaxis if side == "x" else ax.yaxis, [label for _, label in axis.ticks]
    drawn.set_ticks([value for value, _ in axis.ticks], labels, **_style(labels))
    drawn.set_ticks([], minor=True)
    name = textwrap.fill(_short(axis.label, 2 * longest_label - 8), longest_label)
    drawn.set_label_text(name, **_style([axis.label]))
    drawn.grid(True, color=GRID, linewidth=0.6)
    ax.set_axisbelow(True)
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color(GREY)
    ax.tick_params(color=GREY)


def _chart(chart: Chart, ax: Axes, longest_label: int = 70) -> None:
    _frame(ax, "x", chart.x, longest_label)
    _frame(ax, "y", chart.y, longest_label)
    drawn = [(_mark(mark, ax), text.plain(mark.label)) for mark in chart.marks]
    named = [(artist, label) for artist, label in drawn if label]
    if named:
        # Given in so many words, a label is kept even if it starts with an underscore.
        artists, labels = zip(*named, strict=True)
        place = (
            {"loc": "upper left", "bbox_to_anchor": (-0.16, -0.2)} if chart.height > 0.5 else {"loc": "best"}
        )
        legend = ax.legend(
            artists, labels, frameon=False, fontsize=SIZE, handlelength=3, borderaxespad=0, **place
        )
        for entry in legend.get_texts():
            entry.set(**_style(labels))


def _mark(mark: Mark, ax: Axes, rise: float = 0.0) -> Any:
    y = [value + rise for value in mark.y]
    match mark:
        case Line(pen=pen):
            dashes = (0, pen.dashes) if pen.dashes else "-"
            return ax.plot(mark.x, y, color=pen.colour, linewidth=0.75 * pen.width, linestyle=dashes)[0]
        case Area():
            return ax.fill(mark.x, y, color=mark.colour, alpha=mark.opacity, linewidth=0)
        case Dots():
            size = 5 if mark.shape == "diamond" else 4
            return ax.plot(mark.x, y, MARKERS[mark.shape], color=mark.colour, markersize=size, clip_on=False)[
                0
            ]
        case Words():
            for across, up, word in zip(mark.x, y, map(text.plain, mark.texts), strict=True):
                ax.text(across, up, word, ha="center", va="center_baseline", **_style([word], SIZE - 1.5))
    return None


def _table(table: Table, ax: Axes) -> None:
    assert table.axis is not None
    rows = lines(table)
    _frame(ax, "x", table.axis)
    if table.axis.reference is not None:
        ax.axvline(table.axis.reference, color=GREY, linewidth=0.8, linestyle=(0, (3, 2)))
    for position, row in enumerate(rows):
        for mark in row.marks:
            _mark(mark, ax, -position)
    ax.set_ylim(0.4 - len(rows), 0.6)
    ax.spines["left"].set_visible(False)
    if table.is_drawing:
        ax.spines["bottom"].set_visible(False)
        ax.tick_params(length=0)
        labels = [textwrap.fill(_short(row.cells[0], 60), 24) for row in rows]
    else:
        labels = [_two_lines(row.cells[0]) for row in rows]
        values = ax.secondary_yaxis("right")
        values.spines["right"].set_visible(False)
        _name_rows(values, ["".join(row.cells[table.pictured :][:1]) for row in rows], rows)
    _name_rows(ax, labels, rows)


def _name_rows(ax: Any, labels: Sequence[str], rows: Sequence[Row]) -> None:
    ax.set_yticks([-position for position in range(len(rows))], labels, **_style(labels))
    ax.tick_params(axis="y", length=0)
    for label, row in zip(ax.get_yticklabels(), rows, strict=True):
        # Fallback fonts may have no bold.
        if row.strong and fonts.families(label.get_text()) == [fonts.MAIN_FONT]:
            label.set(fontweight="bold", fontfamily=fonts.MAIN_FONT)
