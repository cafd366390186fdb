"""One offline page that works out a patient's risk, and shows what each answer does to it."""

import re
import unicodedata
from typing import Any

from oddsmith.exports import formula, wording
from oddsmith.exports.pages import page, script
from oddsmith.exports.spellings import LEAST_NUDGE, NUDGE, codes, gap_numbers, number_words
from oddsmith.inputs.numbers import UNIT_SPELLINGS, unit_key
from oddsmith.model.inputs import MOST_HIDDEN, CategoricalInput, Input, NumericInput
from oddsmith.model.schema import ModelFile
from oddsmith.options import Options
from oddsmith.tables.cells import level_key
from oddsmith.tables.names import name_words


def render(model: ModelFile, options: Options) -> str:
    code, digest = script("calculator.js")
    data = {
        "risk": formula.risk(model),
        "inputs": [_reading(i, column) for i, column in enumerate(model.inputs)],
        "parts": _parts(model),
        "mostHidden": MOST_HIDDEN,
        "nudge": {"share": NUDGE, "least": LEAST_NUDGE},
        "threshold": model.threshold,
        "calibrated": model.calibrated,
    }
    return page("calculator.html", model, data=data, code=code, digest=digest, other_names=_other_names)


def _reading(i: int, column: Input) -> dict[str, Any]:
    """How the page reads one answer, and what it may say of it."""
    rules = {
        "label": wording.label(column),
        "problem": formula.problem(i, column),
        "refused": formula.refused(i, column),
        "hidden": column.hidden_variance,
    }
    table = codes(column)
    if column.kind == "categorical":
        answers = (*column.levels, *_other_names(column))
        return rules | {"codes": [table[level_key(answer)] for answer in answers]}
    return rules | {
        "gapWords": list(table),
        "gapRanges": [*((code, code) for code in gap_numbers(column)), *column.na_ranges],
        "words": list(number_words(column).items()),
        "unit": column.unit,
        "units": _units(column),
        # Where training held 45% as 0.45, so must the page.
        "percentOf": 100 if not column.percent and max(column.high, -column.low) <= 2 else 1,
        "example": wording.plain(column.median, 3) + "%" * column.percent,
    }


def _units(column: NumericInput) -> list[str]:
    """What may follow a number: its unit, or the end of its name or label. As calculator.js compares them."""
    units = {column.unit or "", *re.findall(r"\((.+?)\)", wording.label(column))}
    for words in map(name_words, (column.name, wording.label(column))):
        units |= {"".join(words[start:]) for start in range(len(words))}
    keys = {unit_key(re.sub(r"[ ./^]", "", unicodedata.normalize("NFKC", unit))).lower() for unit in units}
    return sorted(keys | {spelling for spelling, unit in UNIT_SPELLINGS.items() if unit in keys})


def _other_names(column: CategoricalInput) -> list[str]:
    own = set(map(level_key, column.levels))
    return [alias for alias in column.aliases if level_key(alias) not in own]


def _parts(model: ModelFile) -> list[dict[str, Any]]:
    """For each input, or pair of inputs, how far it moves the log-odds from the average patient's."""
    sums: dict[tuple[str, ...], list[formula.Expression]] = {}
    for term, mean in zip(model.terms, model.term_means, strict=True):
        sums.setdefault(term.inputs, []).extend([formula.contribution(model, term), -mean])
    return [
        {"label": " × ".join(wording.label(model.input(name)) for name in names), "shift": ("add", *terms)}
        for names, terms in sums.items()
    ]
