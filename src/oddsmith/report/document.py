"""A report as plain blocks. Every string in them is text, never markup."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Literal

from oddsmith.report.charts import Axis, Chart, Mark

Tone = Literal["good", "caution", "bad", "note"]


@dataclass(frozen=True)
class Heading:
    kind: ClassVar = "heading"
    text: str


@dataclass(frozen=True)
class Paragraph:
    kind: ClassVar = "paragraph"
    text: str
    style: Literal["body", "note"] = "body"


@dataclass(frozen=True)
class Formula:
    kind: ClassVar = "formula"
    lines: Sequence[str]


@dataclass(frozen=True)
class Points:
    """A list of remarks. With a headline it stands out in a box of that tone."""

    kind: ClassVar = "points"
    points: Sequence[tuple[Tone, str]]
    headline: str = ""
    tone: Tone = "note"


@dataclass(frozen=True)
class Tile:
    label: str
    value: str
    detail: str


@dataclass(frozen=True)
class KeyFigures:
    kind: ClassVar = "key_figures"
    tiles: Sequence[Tile]


@dataclass(frozen=True)
class Stage:
    """A box of a flow diagram, and what was taken away on the way to it."""

    count: str
    label: str
    removed: Sequence[str] = ()


@dataclass(frozen=True)
class Flow:
    kind: ClassVar = "flow"
    title: str
    stages: Sequence[Stage]


@dataclass(frozen=True)
class Row:
    cells: Sequence[str]
    marks: Sequence[Mark] = ()
    """Drawn in the row against the table's axis."""
    strong: bool = False


@dataclass(frozen=True)
class Group:
    """Rows that belong together, such as a column's levels."""

    title: str
    rows: Sequence[Row]

    def compact(self) -> "Row | Group":
        """A lone row takes the title into its own name."""
        if len(self.rows) != 1:
            return self
        name, *cells = self.rows[0].cells
        return replace(self.rows[0], cells=[f"{self.title}, {name}", *cells])


@dataclass(frozen=True)
class Table:
    """With an axis it is a figure too: a forest plot, bars, box plots or a nomogram."""

    kind: ClassVar = "table"
    title: str
    header: Sequence[str]
    body: Sequence[Row | Group]
    note: str = ""
    prose: Sequence[int] = (0,)
    """The columns that hold words; the others hold numbers."""
    axis: Axis | None = None
    name: str = ""
    """Its name as a figure."""
    pictured: int = 1
    """The column that the marks picture."""

    @property
    def groups(self) -> list[Group]:
        return [part if isinstance(part, Group) else Group("", [part]) for part in self.body]

    @property
    def is_drawing(self) -> bool:
        """Whether the marks are all that its rows hold, beside their names."""
        return self.axis is not None and len(self.header) == 1


@dataclass(frozen=True)
class Figure:
    kind: ClassVar = "figure"
    name: str
    title: str
    note: str
    charts: Sequence[Chart]

    @property
    def is_half(self) -> bool:
        """Whether it takes half the page's width."""
        return len(self.charts) == 1 and self.charts[0].height > 0.5


Block = Heading | Paragraph | Formula | Points | KeyFigures | Flow | Table | Figure


@dataclass(frozen=True)
class Section:
    id: str
    title: str
    blocks: Sequence[Block]

    @classmethod
    def of(cls, id: str, title: str, *blocks: Block | None) -> "Section":
        """Leave out the blocks that have nothing to show."""
        return cls(id, title, [block for block in blocks if block and not _is_empty(block)])


def _is_empty(block: Block) -> bool:
    match block:
        case Paragraph():
            return not block.text
        case Points():
            return not block.points and block.tone == "note"
        case Table():
            return not block.body
        case Figure():
            return not block.charts
    return False


@dataclass(frozen=True)
class Document:
    kind: str
    """Such as "External validation"."""
    title: str
    subtitle: str
    event: str
    simulated: bool
    sections: Sequence[Section]
    footer: str
    numbered: bool = True
    """False where tables and figures go by a paper's own numbers."""
    supplement: Sequence[Section] = ()
    """Sections to consult. Their tables and figures are numbered from S1."""

    def figures(self) -> Iterator[Figure | Table]:
        for section in (*self.sections, *self.supplement):
            yield from (block for block in section.blocks if isinstance(block, Figure | Table) and block.name)
