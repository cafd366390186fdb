"""The model file: an intercept plus additive log-odds terms over described inputs."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from oddsmith.files import PathLike, write_files
from oddsmith.model.terms import InteractionTerm, LevelsTerm, Record, Term

FORMAT_VERSION = 1


class _Input(Record):
    name: str
    label: str | None = None
    na: tuple[str, ...] = ()
    """Codes that meant a gap in training, such as 999, and so mean one when scoring."""
    gap_share: float = Field(ge=0, le=1)
    """The share of training rows with a gap here."""
    gap_rule: Literal["own effect", "median", "average", "regression", "nothing"]
    """In words, what the terms do with a gap."""
    hidden_variance: float = Field(ge=0)
    """The share of the log-odds variance that a gap here hides; 0 if training saw enough such gaps.

    A row whose gaps add up to over `MOST_HIDDEN` gets no risk.
    """


MOST_HIDDEN = 0.5


class NumericInput(_Input):
    kind: Literal["numeric"] = "numeric"
    unit: str | None = None
    percent: bool = False
    """Training wrote these numbers with a percent sign; `45%` is 45."""
    low: float
    high: float
    """The training range. A value outside it gets a risk and a flag."""
    plausible_low: float
    plausible_high: float
    """A value outside these suggests another unit, and gets no risk."""
    mean: float
    sd: float = Field(ge=0)
    median: float


class CategoricalInput(_Input):
    kind: Literal["categorical"] = "categorical"
    levels: tuple[str, ...] = Field(min_length=1)
    aliases: dict[str, str] = Field(default_factory=dict)
    """Other spellings and the level each means: codes behind value labels, and pooled rare levels."""
    reference: str
    shares: tuple[float, ...]
    """Each level's share of the training rows that have a value."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if len(set(self.levels)) != len(self.levels) or len(self.shares) != len(self.levels):
            raise ValueError(f"{self.name!r} needs distinct levels, each with a share")
        if not {self.reference, *self.aliases.values()} <= set(self.levels):
            raise ValueError(f"the reference or an alias of {self.name!r} is not one of its levels")
        return self


Input = Annotated[NumericInput | CategoricalInput, Field(discriminator="kind")]


class ModelFile(Record):
    """A saved risk model. It holds plain numbers and names, and no patient rows."""

    format_version: Literal[1] = 1
    name: str
    """The method that made it, such as "logistic"."""
    outcome: str
    event: str
    non_event: str
    """What `predicted` says of a patient below the threshold."""
    event_at_least: float | None = None
    """Set where the outcome was a measurement, and values from this one up were the event."""
    threshold: float = Field(ge=0, le=1)
    """A patient whose risk is at least this is predicted to have the event."""
    threshold_rule: str = "youden"
    """How it was chosen: "youden", "recall=0.9", or the risk itself."""
    calibrated: bool = True
    """False where the output is a score that should not be read as a risk."""
    rows: int = Field(ge=0)
    events: int = Field(ge=0)
    notes: tuple[str, ...] = ()
    """Caveats that must travel with the model."""
    intercept: float
    inputs: tuple[Input, ...]
    terms: tuple[Term, ...]
    term_means: tuple[float, ...]
    """Each term's mean contribution in training: the average patient, against whom others are explained."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        inputs = {column.name: column for column in self.inputs}
        if len(inputs) != len(self.inputs) or len(self.term_means) != len(self.terms):
            raise ValueError("inputs need distinct names, and each term a mean")
        for term in self.terms:
            for part in (term, *term.fill):
                if not _fits_inputs(part, inputs):
                    raise ValueError(f"the {part.kind} term of {part.inputs} does not match the inputs")
        return self

    def input(self, name: str) -> Input:
        return next(column for column in self.inputs if column.name == name)

    def to_json(self) -> str:
        return self.model_dump_json(indent=1) + "\n"

    def save(self, path: PathLike) -> None:
        write_files({Path(path): self.to_json()})


def _fits_inputs(term: Term, inputs: dict[str, Input]) -> bool:
    if not set(term.inputs) <= set(inputs):
        return False
    columns = [inputs[name] for name in term.inputs]
    sizes = [len(column.levels) if column.kind == "categorical" else None for column in columns]
    if isinstance(term, LevelsTerm):
        return sizes == [len(term.effects)]
    if isinstance(term, InteractionTerm):
        kinds_match = all(
            (size is None) != (center is None) for size, center in zip(sizes, term.centers, strict=True)
        )
        return kinds_match and [len(row) for row in term.effects] == [sizes[1] or 1] * (sizes[0] or 1)
    return sizes == [None]
