"""What a report calls the event, a column, a model and a coefficient."""

from oddsmith.methods.details import Coefficient
from oddsmith.methods.options import MODEL_LABELS
from oddsmith.report.text import measure
from oddsmith.study.results import Data, Results

SIMULATED = "Simulated data: these are not real patients, and nothing here is evidence about any."


def event(data: Data) -> str:
    return f"{data.outcome} = {data.event}"


def model_label(name: str) -> str:
    return MODEL_LABELS.get(name, name)


def model_phrase(name: str) -> str:
    """A model's label as it reads inside a sentence."""
    label = model_label(name)
    return label if name == "firth" else label[:1].lower() + label[1:]


def label(results: Results, column: str) -> str:
    return results.labels.get(column) or column


def label_with_unit(results: Results, column: str) -> str:
    unit = results.units.get(column)
    return f"{label(results, column)} ({unit})" if unit else label(results, column)


def contrast(results: Results, coefficient: Coefficient) -> str:
    """What an odds ratio compares, without the name of its column."""
    step = f"per {measure(coefficient.per)} {results.units.get(coefficient.column, '')}".rstrip()
    own = "missing" if coefficient.kind == "gap" else coefficient.level or step
    if coefficient.partner:
        return f"{own} × {coefficient.partner[1] or 'per 1'}"
    return f"{own} vs {coefficient.reference}" if coefficient.reference else own


def term_label(results: Results, columns: tuple[str, ...]) -> str:
    return " × ".join(label(results, column) for column in columns)
