"""What every export says about the model and its inputs."""

from decimal import Decimal

from oddsmith import __version__
from oddsmith.model.derivations import raw_columns, steps_to
from oddsmith.model.inputs import Input, NumericInput
from oddsmith.model.schema import ModelFile

UNCALIBRATED = (
    "This model is not calibrated. Its score, from 0 to 1, ranks patients; it is not the chance of the event."
)


def noun(model: ModelFile) -> str:
    return "risk" if model.calibrated else "score"


def subject(model: ModelFile) -> str:
    return f"{'Risk of' if model.calibrated else 'Score for'} {model.outcome_phrase()}"


def written(model: ModelFile, risk: float) -> str:
    """A risk that is already rounded, as a card shows it."""
    if not model.calibrated:
        return f"{risk:.3f}"
    if risk in (0, 1):
        return ">99.9%" if risk else "<0.1%"
    return f"{plain(100 * risk, 3)}%"


def caveats(model: ModelFile) -> tuple[str, ...]:
    return model.notes if model.calibrated else (UNCALIBRATED, *model.notes)


def provenance(model: ModelFile) -> str:
    return (
        f"Model: {model.name}, fitted to {model.rows:,} patients, of whom {model.events:,} had the event. "
        f"Exported by oddsmith {__version__}."
    )


def label(column: Input) -> str:
    return column.label or column.name


def working(model: ModelFile, column: Input) -> str:
    """How a derived input is worked out, since an export asks for it and not for its sources."""
    steps = steps_to([column.name], model.derivations)
    if not steps:
        return ""
    units = {raw.name: unit(raw) for raw in (*model.inputs, *model.raw_inputs)}
    sources = [f"{name} is in {units[name]}" for name in raw_columns(steps) if units.get(name)]
    meanings = [*(f"{step.name} = {step.expression}" for step in reversed(steps[:-1])), *sources]
    return f"Work out as {steps[-1].expression}" + (f", where {'; '.join(meanings)}" if meanings else "")


def blank(column: Input) -> str:
    return "Not recorded" + (f" (or {', '.join(column.na)})" if column.na else "")


def unit(column: Input) -> str:
    if column.kind == "categorical":
        return ""
    return column.unit or ("%" if column.percent else "")


def is_two_valued(column: NumericInput) -> bool:
    """Whether training held only `low` and `high`, in which case nothing beyond them is plausible."""
    return (column.plausible_low, column.plausible_high) == (column.low, column.high)


def training_range(column: NumericInput) -> str:
    return f"{plain(column.low, 6)} to {plain(column.high, 6)} {unit(column)}".rstrip().replace(" %", "%")


def plain(number: float, digits: int = 17) -> str:
    """A number as people write it, with no exponent and at most `digits` significant digits.

    >>> plain(1500000.0), plain(0.00001), plain(22.857142, 4)
    ('1500000', '0.00001', '22.86')
    """
    rounded = float(f"{number:.{digits}g}") + 0.0
    return format(Decimal(repr(rounded)).normalize(), "f")
