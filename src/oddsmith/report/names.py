"""What a report calls the event, a column, a model and a coefficient."""

from oddsmith.methods.catalogue import METHODS
from oddsmith.methods.details import Coefficient
from oddsmith.report.text import DASH, HIDDEN, measure
from oddsmith.study.results import ExternalResults, ModelResults, Results

NO_YES = {"0": "no", "1": "yes", "false": "no", "true": "yes"}
YES_NO_CODES = ({"0", "1"}, {"false", "true"})
FROM_TRAINING = "Said of the model on its training patients"
SIMULATED = "Simulated data: these are not real patients, nor evidence about any."


def event(results: Results) -> str:
    return results.event_name or f"{label(results, results.data.outcome)} = {results.data.event}"


def blank(results: Results) -> str:
    """What stands for a figure that rests on counts, where it is NaN."""
    return HIDDEN if results.hide_counts_under else DASH


def coarse(results: Results) -> str:
    """A note for a figure whose steps would be counts."""
    return "It is drawn in coarse steps, to hide small counts." if results.hide_counts_under else ""


def is_equation(results: Results) -> bool:
    """Whether someone else's equation was tested, and no model of ours."""
    return isinstance(results, ExternalResults) and not results.training_rows


def own_model(results: ModelResults) -> str:
    return "The given equation" if is_equation(results) else model_label(results.model)


def model_label(name: str) -> str:
    return METHODS[name].label if name in METHODS else name


def model_phrase(name: str) -> str:
    """A model's label as it reads inside a sentence."""
    label = model_label(name)
    return label if name == "firth" else label[:1].lower() + label[1:]


def label(results: Results, column: str) -> str:
    return results.labels.get(column) or column


def yes_no_columns(results: Results) -> set[str]:
    """Those that are only ever 0 or 1, or false or true."""
    values: dict[str, set[str | None]] = {}
    for row in results.table_one:
        if row.kind == "level":
            values.setdefault(row.column, set()).add(row.level)
    return {column for column, own in values.items() if own in YES_NO_CODES}


def level(value: str | None, yes_no: bool) -> str:
    return NO_YES.get(str(value), str(value)) if yes_no else str(value)


def label_with_unit(results: Results, column: str) -> str:
    unit = results.units.get(column)
    return f"{label(results, column)} ({unit})" if unit else label(results, column)


def contrast(results: Results, coefficient: Coefficient) -> str:
    """What an odds ratio compares, without the name of its column."""
    rise = step(results, coefficient.column, coefficient.per)
    own = "missing" if coefficient.kind == "gap" else coefficient.level or rise
    if coefficient.kind == "quartiles":
        high, low = (measure(float(end or "nan"), 6) for end in (coefficient.level, coefficient.reference))
        return f"{high} vs {low} {results.units.get(coefficient.column, '')}".rstrip()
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
