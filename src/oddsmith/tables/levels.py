"""Turning a column's spellings into levels."""

from collections import Counter, defaultdict

import numpy as np
import polars as pl

from oddsmith.tables.cells import level_key, tidy, unescaped
from oddsmith.tables.column import Column
from oddsmith.tables.distinct import Distinct
from oddsmith.tables.limits import MOST_LEVELS
from oddsmith.tables.names import listed

_YES, _NO = ("yes", "y", "true", "1"), ("no", "n", "false", "0")


def to_levels(distinct: Distinct, gaps: np.ndarray, column: Column, *, ordered: bool = False) -> pl.Series:
    """An Enum with one level for each `level_key`, shown in its commonest spelling.

    The order is that of the value labels, or of the texts if `ordered`, and otherwise sorted.
    """
    keys = [comma_as_point(key) if column.marks.decimal == "comma" else key for key in distinct.keys]
    present = np.flatnonzero(~gaps & (distinct.counts > 0)).tolist()
    if len({keys[index] for index in present}) > MOST_LEVELS:
        if column.kind == "categorical":
            column.tell(
                f"{column.name!r} has over {MOST_LEVELS:,} different values, which is the limit for "
                "categories. Group them, or leave the column out.",
                "stop",
            )
        return to_text(distinct, gaps)
    labels = column.info.aliases
    synonyms = {} if labels else _yes_no_synonyms({keys[index] for index in present})
    spellings: dict[str, Counter[str]] = defaultdict(Counter)
    texts = distinct.texts.to_list()
    for index in present:
        key = keys[index]
        shown = labels.get(key) or (key if key.upper() == key else tidy(unescaped(texts[index])))
        keys[index] = level_key(shown) if key in labels else synonyms.get(key, key)
        spellings[keys[index]][shown] += 0 if key in synonyms else int(distinct.counts[index])
    level = {key: min(seen, key=lambda text: (-seen[text], text)) for key, seen in spellings.items()}

    order = list(level) if ordered else sorted(level, key=natural_order)
    order = list(dict.fromkeys([key for key in map(level_key, labels.values()) if key in level] + order))
    aliases = {code: level[level_key(label)] for code, label in labels.items() if level_key(label) in level}
    aliases |= {spelling: level[key] for spelling, key in synonyms.items()}
    column.learn(
        ordered=ordered or bool(labels), aliases={c: name for c, name in aliases.items() if c not in level}
    )
    if merged := sorted(text for key, seen in spellings.items() for text in seen if text != level[key]):
        column.tell(f"{column.name!r}: {listed(merged)} joined the level with the usual spelling.")
    chosen = set(present)
    lookup = [level[key] if index in chosen else None for index, key in enumerate(keys)]
    levels = [level[key] for key in order]
    if lookup == levels and distinct.cells.dtype == pl.Enum(levels):
        return distinct.cells
    return distinct.by_row(pl.Series(lookup, dtype=pl.Enum(levels)))


def to_text(distinct: Distinct, gaps: np.ndarray) -> pl.Series:
    return distinct.by_row(distinct.texts.str.strip_chars().scatter(np.flatnonzero(gaps), None))


def comma_as_point(key: str) -> str:
    """`2,5` as `2.5`, and `1,0` as `1`, for a file with decimal commas."""
    whole, comma, fraction = key.partition(",")
    return (
        level_key(f"{whole}.{fraction}")
        if comma and whole.lstrip("-").isdigit() and fraction.isdigit()
        else key
    )


def _yes_no_synonyms(keys: set[str]) -> dict[str, str]:
    """In a column of nothing but yes and no, `Y` and `TRUE` are `yes`."""
    if len(keys) <= 2 or not keys <= {*_YES, *_NO} or ("1" in keys and keys.isdisjoint(_NO)):
        return {}
    sides = [[key for key in side if key in keys] for side in (_YES, _NO)]
    return {key: side[0] for side in sides for key in side[1:]}


def plain_number(key: str) -> float | None:
    return float(key) if key.isascii() and key.removeprefix("-").replace(".", "", 1).isdigit() else None


def natural_order(text: str) -> tuple[float, str]:
    """Numbers by value, then words whatever their case."""
    number = plain_number(text)
    return (np.inf if number is None else number, text.lower())


def without_unused_levels(cells: pl.Series, column: Column) -> pl.Series:
    """Forget the levels that only rows since dropped had."""
    if not isinstance(cells.dtype, pl.Enum) or cells.drop_nulls().n_unique() == len(cells.dtype.categories):
        return cells
    distinct = Distinct.of(cells)
    used = distinct.texts.filter(distinct.counts > 0)
    column.learn(aliases={code: level for code, level in column.info.aliases.items() if level in used})
    return distinct.by_row(distinct.texts.cast(pl.Enum(used), strict=False))
