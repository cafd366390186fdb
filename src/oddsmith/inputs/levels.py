"""Learning a column's levels from its spellings."""

import re
from collections import Counter, defaultdict

import numpy as np

from oddsmith.findings import Finding
from oddsmith.inputs.hints import Hints
from oddsmith.inputs.rules import LevelRule
from oddsmith.inputs.wordings import band_start
from oddsmith.tables.cells import (
    FEWEST_TO_QUOTE,
    comma_as_point,
    level_key,
    loose_key,
    tidy,
    unescaped,
)
from oddsmith.tables.distinct import Texts
from oddsmith.tables.limits import MOST_LEVELS
from oddsmith.tables.names import counted, listed

_YES, _NO = ("yes", "y", "true", "1"), ("no", "n", "false", "0")


def learn_levels(
    texts: Texts, gaps: np.ndarray, hints: Hints, *, ordered: bool = False
) -> tuple[LevelRule | None, list[Finding]]:
    """One level for each `level_key`, shown in its commonest spelling; no rule if there are too many.

    The order is that of the value labels, or of the texts if `ordered`, and otherwise sorted.
    """
    name, labels = hints.name, hints.declared.value_labels
    cells = zip(texts.texts.to_list(), texts.keys.to_list(), (texts.counts * ~gaps).tolist(), strict=True)
    present = [
        (text, comma_as_point(key) if hints.marks.decimal == "comma" else key, n)
        for text, key, n in cells
        if n
    ]
    keys = {key for _, key, _ in present}
    if len(keys) > MOST_LEVELS:
        message = (
            f"{name!r} has over {MOST_LEVELS:,} different values, which is the limit for categories. "
            "Group them, or leave the column out."
        )
        return None, [
            Finding("too_many_levels", "stop", name, message)
        ] if hints.kind == "categorical" else []
    loose = {key: key if labels else loose_key(key) for key in keys}
    synonyms = {} if labels else _yes_no_synonyms(set(loose.values()))
    spellings: dict[str, Counter[str]] = defaultdict(Counter)
    for text, key, rows in present:
        shown = labels.get(key) or (key if key.upper() == key else tidy(unescaped(text)))
        spellings[level_key(shown) if key in labels else synonyms.get(loose[key], loose[key])][shown] += rows
    level = {
        key: min(seen, key=lambda text: (loose_key(level_key(text)) in synonyms, -seen[text], text))
        for key, seen in spellings.items()
    }
    merged = {
        text: rows for key, seen in spellings.items() for text, rows in seen.items() if text != level[key]
    }
    usual = sorted(text for text, rows in merged.items() if rows >= FEWEST_TO_QUOTE)

    order = list(level) if ordered else sorted(level, key=natural_order)
    order = list(dict.fromkeys([key for key in map(level_key, labels.values()) if key in level] + order))
    aliases = {code: level[level_key(label)] for code, label in labels.items() if level_key(label) in level}
    aliases |= {spelling: level[key] for spelling, key in synonyms.items()}
    aliases |= {key: level[loose_key(key)] for key in map(level_key, usual) if loose_key(key) in level}
    own = set(map(level_key, level.values()))
    aliases = {alias: meant for alias, meant in aliases.items() if alias not in own}
    levels = tuple(level[key] for key in order)
    rule = LevelRule(levels, aliases, hints.na, ordered or bool(labels), hints.declared.na_ranges)
    if not merged:
        return rule, []
    cells_joined = counted(sum(merged.values()), "cell") + (f" ({listed(usual)})" if usual else "")
    message = f"{name!r}: {cells_joined} joined the level with the usual spelling."
    return rule, [Finding("spellings_joined", "note", name, message)]


def _yes_no_synonyms(keys: set[str]) -> dict[str, str]:
    """In a column of nothing but yes and no, `Y` and `TRUE` are `yes`."""
    if len(keys) <= 2 or not keys <= {*_YES, *_NO} or ("1" in keys and keys.isdisjoint(_NO)):
        return {}
    sides = [[key for key in side if key in keys] for side in (_YES, _NO)]
    return {key: side[0] for side in sides for key in side[1:]}


def natural_order(text: str) -> tuple[tuple[float, int], str]:
    """Numbers and bands by value, then words whatever their case, with the numbers in them by value.

    >>> sorted(["Stage 10", "15+", "stage 2", "5-14", "under 5", ">15"], key=natural_order)
    ['under 5', '5-14', '15+', '>15', 'stage 2', 'Stage 10']
    """
    text = text.lower()
    return band_start(text) or (np.inf, 0), re.sub(
        r"[0-9]+", lambda digits: digits[0].zfill(12), text
    ) + f"\0{text}"
