"""A report's figures by name: on matplotlib's axes, or as files for print."""

import io
import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from typing import Literal

import matplotlib.figure
import matplotlib.style
from matplotlib.axes import Axes

from oddsmith.errors import InputError, suggest
from oddsmith.model.schema import ModelFile
from oddsmith.report import painter, text
from oddsmith.report.compose import compose
from oddsmith.report.document import Document, Figure, Group, Table
from oddsmith.study.folder import STAMP
from oddsmith.study.results import Results

Format = Literal["svg", "pdf", "png"]
DOTS_PER_INCH = 300
PAGE_INCHES, PANELS_PER_PAGE = 7.6, 12
# No dates and no random ids, so that the same results give the same files.
METADATA = {
    "svg": {"Date": None, "Creator": STAMP},
    "pdf": {"CreationDate": None, "Creator": STAMP},
    "png": {"Software": STAMP},
}
SETTINGS = {"svg.fonttype": "none", "svg.hashsalt": "oddsmith", "pdf.fonttype": 42}


def available(results: Results, model: ModelFile | None) -> list[str]:
    """The names that `draw` takes for these results."""
    return [block.name for block in compose(results, model).figures()]


def draw(name: str, results: Results, model: ModelFile | None, ax: Axes | None = None) -> Axes:
    """Draw one figure on `ax`, or on a new pyplot figure, which a notebook then shows.

    The panels of "curves" are the `child_axes` of the axes returned.
    """
    document = compose(results, model)
    blocks = {block.name: block for block in document.figures()}
    if name not in blocks:
        raise InputError(
            f"This study has no figure {name!r}.{suggest(name, blocks)} It has: {', '.join(blocks)}."
        )
    if ax is None:
        from matplotlib import pyplot

        _, ax = pyplot.subplots(figsize=painter.inches(blocks[name]), layout="constrained")
    painter.paint(blocks[name], ax, _title(document, blocks[name]))
    return ax


def files(results: Results, model: ModelFile | None, format: Format) -> dict[str, bytes]:
    """Every figure, by file name. One too long for a page continues in `name-2`, `name-3` and so on."""
    if format not in METADATA:
        raise InputError(f"Figures can be saved as svg, pdf or png, not as {format!r}.")
    document = compose(results, model)
    return {
        f"{block.name}{f'-{number}' if number > 1 else ''}.{format}": content
        for block in document.figures()
        for number, content in enumerate(pages(block, _title(document, block), format), 1)
    }


def pages(block: Figure | Table, title: str, format: Format, scale: float = 1.0) -> list[bytes]:
    """One figure as files, whatever the caller's matplotlib settings, which are left as they were.

    The lettering keeps its size at any `scale`.
    """
    found = []
    with matplotlib.style.context(["default", SETTINGS]):
        for page in _split(block):
            width, height = painter.inches(page)
            figure = matplotlib.figure.Figure(figsize=(scale * width, scale * height), layout="constrained")
            painter.paint(page, figure.add_subplot(), title)
            file = io.BytesIO()
            figure.savefig(file, format=format, dpi=DOTS_PER_INCH, metadata=METADATA[format])
            found.append(file.getvalue())
    return found


def _title(document: Document, block: Figure | Table) -> str:
    simulated = "Simulated data. " if document.simulated else ""
    return f"{text.plain(block.title)}\n{simulated}Event: {text.plain(document.event)}"


def _split(block: Figure | Table) -> Iterator[Figure | Table]:
    if isinstance(block, Figure):
        for start in range(0, len(block.charts), PANELS_PER_PAGE):
            yield replace(block, charts=block.charts[start : start + PANELS_PER_PAGE])
        return
    if block.is_drawing:
        yield from (replace(block, body=[group]) for group in block.groups)
        return
    rows = [(group.title, row) for group in block.groups for row in group.rows]
    count = math.ceil(len(painter.lines(block)) * painter.row_inches(block) / PAGE_INCHES)
    for page in range(count):
        own = rows[page * len(rows) // count : (page + 1) * len(rows) // count]
        yield replace(
            block,
            body=[Group(title, [row for _, row in run]) for title, run in groupby(own, lambda each: each[0])],
        )
