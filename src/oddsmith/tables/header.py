"""Finding the names of the columns among the first rows of a sheet or text file."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from oddsmith.errors import InputError
from oddsmith.tables.cells import GAP_WORDS, NO_RESULT_WORDS, NOT_DETECTED_WORDS, level_key, tidy, unescaped
from oddsmith.tables.limits import check_columns
from oddsmith.tables.names import counted, listed
from oddsmith.tables.source import Declared, Source

HEAD_ROWS = 100
Row = Sequence[str]

_FIGURE = re.compile(r"[<>≤≥=~$€£+\-−]* ?[.,]?\d[\d.,:/' \-]*([eE][+-]?\d+)? ?%?")
_NO_VALUE = GAP_WORDS | NO_RESULT_WORDS | NOT_DETECTED_WORDS


def is_figure(cell: str) -> bool:
    """Whether a cell looks like a number or a date."""
    return _FIGURE.fullmatch(cell.strip()) is not None


def is_word(cell: str) -> bool:
    return not is_figure(cell) and level_key(cell) not in _NO_VALUE


def holds_figures(cells: Sequence[str]) -> bool:
    figures = sum(map(is_figure, cells))
    return figures > 0 and figures >= 4 * sum(map(is_word, cells))


@dataclass
class Header:
    row: int
    """Where the header starts, counted from 0."""
    first_data_row: int
    names: list[str]
    """One for each position in a row; empty where the header is blank."""
    units: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def find_header(head: Sequence[Row], file: str, header_row: int | None) -> Header:
    """The first row that is over half as full as the fullest, joined to any second row of names or units."""
    width = max(map(len, head), default=0)
    check_columns(file, max((sum(map(bool, row)) for row in head), default=0))
    rows = [[*map(tidy, map(unescaped, row)), *[""] * (width - len(row))] for row in head]
    filled = [sum(map(bool, row)) for row in rows]
    if not any(filled):
        raise InputError(f"{file} is empty. It needs a row of column names, then a row for each patient.")
    if header_row is None:
        top = _first_full_row(rows, filled)
        _refuse_headless(rows, top, file)
    elif header_row > len(rows) or not filled[header_row - 1]:
        raise InputError(
            f"Row {header_row} of {file} is empty. Give the row of column names as --header-row."
        )
    else:
        top = header_row - 1

    header = Header(top, top + 1, rows[top])
    if _continues_header(rows, top):
        header = _two_rows(rows[top], rows[top + 1], top)
    elif top and filled[top - 1] and (filled[top - 1] > 1 or not rows[top - 1][0]):
        header.names = _under_groups(rows[top - 1], rows[top])
    if above := sum(map(bool, filled[:top])):
        header.notes.append(
            f"The column names were taken from row {top + 1}, and {counted(above, 'row')} above it skipped."
        )
    return header


def _first_full_row(rows: list[list[str]], filled: list[int]) -> int:
    full = [index for index, count in enumerate(filled) if 2 * count > max(filled)]
    for index, following in pairwise(full):
        # In a narrow table, `Exported:,2024-05-01` is over half a row wide.
        first = next(filter(None, rows[index]))
        set_apart = following > index + 1 or any(map(is_figure, rows[index]))
        names_follow = filled[following] > filled[index] and not any(map(is_figure, rows[following]))
        remark = first.endswith(":") or first.startswith("# ")
        if not (names_follow and (set_apart or remark)) and not (remark and any(map(is_figure, rows[index]))):
            return index
    return full[-1]


def _columns_below(rows: list[list[str]], index: int) -> list[tuple[str, ...]]:
    return list(zip(*rows[index + 1 : index + 41], strict=True))


def _recurs(cell: str, column: Sequence[str]) -> bool:
    return is_word(cell) and cell.casefold() in map(str.casefold, column)


def _refuse_headless(rows: list[list[str]], top: int, file: str) -> None:
    if not any(map(is_figure, rows[top])):
        return
    pairs = [pair for pair in zip(rows[top], _columns_below(rows, top), strict=False) if pair[0]]
    like_data = [
        is_figure(cell) if holds_figures(column) else _recurs(cell, column) for cell, column in pairs
    ]
    names_figures = any(is_word(cell) and holds_figures(column) for cell, column in pairs)
    numbered = rows[top][:2] == ["0", "1"] and len(set(rows[top])) == len(rows[top])
    if pairs and 2 * sum(like_data) > len(pairs) and not names_figures and not numbered:
        raise InputError(
            f"{file} seems to have no column names: row {top + 1} looks like a patient. Add a row of names, "
            f"or give --header-row {top + 1} if that row holds them."
        )


def _continues_header(rows: list[list[str]], top: int) -> bool:
    """Whether the row under `top` holds names or units: it has no figures, and nothing that patients have."""
    if len(rows) < top + 3 or any(map(is_figure, rows[top + 1])):
        return False
    pairs = [
        pair for pair in zip(rows[top + 1], _columns_below(rows, top + 1), strict=True) if is_word(pair[0])
    ]
    if not pairs:  # A row of units in which nothing has one.
        marks = list(filter(None, rows[top + 1]))
        return set(marks) <= set("-–—") and 1 < len(marks) < sum(map(bool, rows[top]))
    if any(_recurs(*pair) for pair in pairs):
        return False
    over_figures = sum(holds_figures(column) for _, column in pairs)
    over_levels = sum(any(column) and 4 * len(set(column)) <= len(column) for _, column in pairs)
    fills_blanks = any(lower and not upper for upper, lower in zip(rows[top], rows[top + 1], strict=True))
    if len(rows) < top + 5:
        return over_figures == len(pairs) or (over_figures >= 2 and fills_blanks)
    return over_figures >= min(2, len(pairs)) or (fills_blanks and over_figures + over_levels >= 2)


def _two_rows(upper: list[str], lower: list[str], top: int) -> Header:
    pairs = [pair for pair in zip(upper, lower, strict=True) if any(pair)]
    groups = [above for above, _ in pairs]
    if all(is_word(below) for _, below in pairs) and (not all(groups) or len(set(groups)) < len(groups)):
        note = f"Rows {top + 1} and {top + 2} were read as a two-row header."
        return Header(top, top + 2, _under_groups(upper, lower), notes=[note])
    # A name over one column has its unit beneath; a name merged over several has their own names.
    names, units = _under_groups(upper, lower), [""] * len(upper)
    for index, name in enumerate(upper):
        merged = index + 1 < len(upper) and not upper[index + 1] and lower[index + 1] and lower[index]
        if name and not merged:
            names[index], units[index] = name, lower[index].strip("()[]") if is_word(lower[index]) else ""
    return Header(
        top, top + 2, names, units, [f"Row {top + 2} was read as part of the header, not as a patient."]
    )


def _under_groups(groups: Row, names: Row) -> list[str]:
    """Names from the lower row, led by their group's where they would otherwise repeat."""
    uses, group, joined = Counter(names), "", []
    for above, name in zip(groups, names, strict=True):
        group = above or group
        joined.append(above if not name else name if uses[name] == 1 else f"{group} {name}".strip())
    return joined


def name_columns(source: Source, headers: Sequence[str], units: Sequence[str] = ()) -> None:
    """Give every column of `source` a name of its own."""
    check_columns(source.name, len(headers))
    taken, source.names = set(headers), []
    seen: set[str] = set()
    for position, header in enumerate(headers, 1):
        name = stem = header or f"column_{position}"
        copy = 1
        while name in seen or (name != header and name in taken):
            copy += 1
            name = f"{stem}_{copy}"
        if header and name != header:
            source.repeated[name] = header
        seen.add(name)
        source.names.append(name)
    for name, unit in zip(source.names, units, strict=False):
        if unit:
            source.declared[name] = Declared(unit=unit) if len(unit) <= 12 else Declared(label=unit)
    if source.repeated:
        source.tell(
            "repeated_names", f"Columns whose names repeat were renamed {listed(source.repeated)}.", warn=True
        )
    if blank := [name for name, header in zip(source.names, headers, strict=True) if not header]:
        source.tell("unnamed_columns", f"Columns with no name were called {listed(blank)}.")
