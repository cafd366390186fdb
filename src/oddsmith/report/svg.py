"""Marks as SVG coordinates. Places are percentages, so a chart fits any width and its text keeps its size."""

import math
from collections.abc import Iterator

from oddsmith.report.charts import Area, Axis, Dots, Line, Pen, Words

ROW = Axis("", -0.5, 0.5)
SHAPES = {
    "circle": "M-3.2 0a3.2 3.2 0 1 0 6.4 0a3.2 3.2 0 1 0-6.4 0",
    "diamond": "M-5.5 0 0-5.5 5.5 0 0 5.5z",
    "left": "M-1 0 6-4v8z",
    "right": "M1 0-6-4v8z",
}


def across(axis: Axis, value: float) -> str:
    return f"{100 * axis.place(value):z.2f}%"


def down(axis: Axis, value: float) -> str:
    return f"{100 - 100 * axis.place(value):z.2f}%"


def path(mark: Line | Area, x: Axis, y: Axis) -> str:
    """Path data in a square of side 1000."""
    steps, command = [], "M"
    for right, up in zip(map(x.place, mark.x), map(y.place, mark.y), strict=True):
        if math.isfinite(right + up):
            steps.append(f"{command}{1000 * right:z.0f} {1000 - 1000 * up:z.0f}")
        command = "L" if math.isfinite(right + up) else "M"
    return "".join(steps)


def points(mark: Dots | Words, x: Axis, y: Axis) -> Iterator[tuple[str, str, str]]:
    """Each point that lies within the axes, with its text or its shape."""
    contents = mark.texts if isinstance(mark, Words) else [SHAPES[mark.shape]] * len(mark.x)
    for right, up, content in zip(mark.x, mark.y, contents, strict=True):
        if -1e-6 <= x.place(right) <= 1 + 1e-6 and -1e-6 <= y.place(up) <= 1 + 1e-6:
            yield across(x, right), down(y, up), content


def dashes(pen: Pen) -> str:
    return " ".join(f"{length * pen.width:.3g}" for length in pen.dashes) or "none"
