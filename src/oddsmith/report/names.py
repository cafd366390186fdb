"""What a report calls the event, a column, a model and a coefficient."""

from oddsmith.methods.catalogue import METHODS
from oddsmith.methods.details import Coefficient
from oddsmith.report.text import measure
from oddsmith.study.results import Results

SIMULATED = "Simulated data: these are not real patients, nor evidence about any."


def event(results: Results) -> str:
    return results.event_name or f"{results.data.outcome} = {results.data.event}"


def model_label(name: str) -> str:
    return METHODS[name].label if name in METHODS else name


def model_phrase(name: str) -> str:
    """A model's label as it reads inside a sentence."""
    label = model_label(name)
    return label if name == "firth" else label[:1].lower() + label[1:]


def label(results: Results, column: str) -> str:
    return results.labels.get(column) or column


def is_yes_no(results: Results, column: str) -> bool:
    """Whether the column is a number that is only ever 0 or 1."""
    return [row.level for row in results.table_one if row.column == column and row.kind == "level"] == [
        "0",
        "1",
    ]


def level(results: Results, column: str, value: str | None) -> str:
    return (
        {"0": "no", "1": "yes"}[str(value)]
        if value in ("0", "1") and is_yes_no(results, column)
        else str(value)
    )


def label_with_unit(results: Results, column: str) -> str:
    unit = results.units.get(column)
    return f"{label(results, column)} ({unit})" if unit else label(results, column)


def contrast(results: Results, coefficient: Coefficient) -> str:
    """What an odds ratio compares, without the name of its column."""
    rise = step(results, coefficient.column, coefficient.per)
    own = "missing" if coefficient.kind == "gap" else coefficient.level or rise
    if coefficient.partner:
        return _crossed(results, coefficient, coefficient.partner)
    return f"{own} vs {coefficient.reference}" if coefficient.reference else own


def _crossed(results: Results, coefficient: Coefficient, partner: tuple[str, str | None]) -> str:
    """An interaction's levels, then the step of its number or of the product of its two."""
    sides = (coefficient.column, coefficient.level), partner
    levels = [level for _, level in sides if level is not None]
    numbers = [column for column, level in sides if level is None]
    if len(numbers) == 2:
        return f"per {measure(coefficient.per)} of their product"
    return ", ".join([" × ".join(levels), *(step(results, column, coefficient.per) for column in numbers)])


def step(results: Results, column: str, per: float) -> str:
    return f"per {measure(per)} {results.units.get(column, '')}".rstrip()


def term_label(results: Results, columns: tuple[str, ...]) -> str:
    return " × ".join(label(results, column) for column in columns)
