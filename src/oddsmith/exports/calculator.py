"""One offline page that works out a patient's risk, and shows what each answer does to it."""

from typing import Any

from oddsmith.exports import formula, wording
from oddsmith.exports.pages import page, script
from oddsmith.exports.spellings import (
    LEAST_NUDGE,
    NUDGE,
    NUMBER,
    codes,
    gap_numbers,
    number_words,
    suffix,
)
from oddsmith.model.inputs import CategoricalInput, Input
from oddsmith.model.schema import ModelFile
from oddsmith.options import Options
from oddsmith.tables.cells import level_key


def render(model: ModelFile, options: Options) -> str:
    code, digest = script("calculator.js")
    data = {
        "risk": formula.risk(model),
        "inputs": [_reading(i, column) for i, column in enumerate(model.inputs)],
        "parts": _parts(model),
        "number": NUMBER,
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
    }
    table = codes(column)
    if column.kind == "categorical":
        answers = (*column.levels, *_other_names(column))
        return rules | {"codes": [table[level_key(answer)] for answer in answers]}
    gaps = {"gapWords": list(table), "gapNumbers": gap_numbers(column)}
    return rules | gaps | {"words": list(number_words(column).items()), "suffix": suffix(column)}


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
