"""The texts that a cell may hold for each level or for a gap, as tables that an export can look in."""

import math
import re
import unicodedata

from oddsmith.exports.wording import plain
from oddsmith.model.inputs import CategoricalInput, Input, NumericInput
from oddsmith.tables.cells import (
    FULL_WIDTH,
    GAP_WORDS,
    NO_RESULT_WORDS,
    NOT_DETECTED_WORDS,
    level_key,
    loose_key,
    tidy,
)

GAP_CODE = 0
FEW_LEVELS = 20
MOST_RANGE_CODES = 100
# The bounds keep every match inside the range of a float, beyond which PostgreSQL stops the whole query.
NUMBER = "^[+-]?([0-9]{1,30}([.][0-9]{0,40})?|[.][0-9]{1,40})(e[+-]?[0-9]{1,2})?$"
NUDGE, LEAST_NUDGE = 1e-13, 1e-30
"""`<50` and `>50` are read this share of 50 past it: enough for a spreadsheet's 15 digits to tell."""
SPACES = "\t\n\r\xa0"
"""The white space, beside the space itself, that a query or formula takes for a space."""


def codes(column: Input) -> dict[str, int]:
    """Each known `level_key`, with its level's position counted from 1, or `GAP_CODE`."""
    gaps = GAP_WORDS | NO_RESULT_WORDS if column.kind == "numeric" else GAP_WORDS
    table = dict.fromkeys(sorted(gaps), GAP_CODE)
    if column.kind == "categorical":
        positions = {level: position for position, level in enumerate(column.levels, start=1)}
        table |= _by_value(column) | _loosely(positions)
        table |= {level_key(alias): positions[level] for alias, level in column.aliases.items()}
        table |= {level_key(level): position for level, position in positions.items()}
        table |= {plain(code): GAP_CODE for code in _range_codes(column)}
    else:
        table = {key: code for key, code in table.items() if key not in column.words}
    return table | {level_key(code): GAP_CODE for code in column.na}


def _loosely(positions: dict[str, int]) -> dict[str, int]:
    """Each of a few levels with a stop after it, and in full-width letters."""
    keys = {
        loose_key(level_key(level)): at for level, at in positions.items() if len(positions) <= FEW_LEVELS
    }
    return {
        form: at
        for key, at in keys.items()
        for form in (key, f"{key}.", key.translate(FULL_WIDTH))
        if loose_key(form) == key and form not in GAP_WORDS
    }


def _range_codes(column: Input) -> list[float]:
    """The whole numbers in each range of missing codes; of a long range, those nearest to zero."""
    found: list[int] = []
    for low, high in column.na_ranges:
        nearest = min(max(0, math.ceil(low)), math.floor(high))
        near = range(nearest - MOST_RANGE_CODES, nearest + MOST_RANGE_CODES + 1)
        found += sorted((code for code in near if low <= code <= high), key=abs)[:MOST_RANGE_CODES]
    return list(map(float, found))


def _by_value(column: CategoricalInput) -> dict[str, int]:
    """Where every level is a different number, a numeric column's 8 is `08`, and its 2.50 is `2.5`."""
    if not all(re.fullmatch(r"-?[0-9]{1,15}(\.[0-9]+)?", level) for level in column.levels):
        return {}
    numbers = {float(level): position for position, level in enumerate(column.levels, start=1)}
    if len(numbers) < len(column.levels):
        return {}
    return {
        level_key(text): position
        for number, position in numbers.items()
        for text in (plain(number), f"{number:.2f}", f"{number:.3f}")
        if float(text) == number
    }


def spellings(column: Input) -> dict[str, int]:
    """`codes`, and the usual other forms of each key, for a target that lowers only A to Z.

    They are the text as the model has it, in capitals, in title case, and with its accents decomposed.
    """
    table = codes(column)
    written = [*column.na, *((*column.levels, *column.aliases) if column.kind == "categorical" else ())]
    for text in map(tidy, written):
        for cased in (text, text.lower(), text.upper(), text.capitalize(), text.title()):
            for form in (cased, unicodedata.normalize("NFD", cased)):
                if (code := table.get(level_key(form))) is not None:
                    table.setdefault(form.encode().lower().decode(), code)
    return table


def gap_numbers(column: Input) -> list[float]:
    """The numeric missing codes, which a cell may spell in any way: 999, 999.0."""
    return [float(key) for key in map(level_key, column.na) if re.match(NUMBER, key)]


def number_words(column: NumericInput) -> dict[str, float]:
    """The words that stand for numbers."""
    words = dict.fromkeys(sorted(NOT_DETECTED_WORDS), 0.0) | column.words
    return words | {"false": 0.0, "true": 1.0} if (column.low, column.high) == (0, 1) else words


def suffix(column: NumericInput) -> str:
    """The unit that may follow a number, in lower case; empty if it could run into the digits."""
    unit = (column.unit or "").lower()
    return "%" if column.percent else unit if re.fullmatch("[a-z]+(/[a-z]+)?", unit) else ""


def is_whole_number(key: str) -> bool:
    """Whether the key also stands for itself with a fraction of zeros."""
    return level_key(f"{key}.0") == key
