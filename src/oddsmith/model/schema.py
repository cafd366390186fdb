"""The model file: an intercept plus additive log-odds terms over described inputs."""

from pathlib import Path
from typing import Literal, Self

from pydantic import Field, model_validator

from oddsmith.files import PathLike, write_files
from oddsmith.model.derivations import Derivation, Horizon
from oddsmith.model.inputs import Input
from oddsmith.model.terms import InteractionTerm, LevelsTerm, Record, Term, added
from oddsmith.records.recipe import TrainedRecipe

FORMAT_VERSION = 1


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
    outcome_as: dict[str, str] = added({})
    """What further values of the outcome meant in training: event, non-event, unknown or a number."""
    event_name: str | None = added()
    """The event in words, with its horizon if it has one."""
    horizon: Horizon | None = added()
    """Set where the risk is of the event by a time."""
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
    recipe: TrainedRecipe | None = added()
    """How its inputs are built from an export of dated records."""
    derivations: tuple[Derivation, ...] = added(())
    """Each may read the ones before it."""
    raw_inputs: tuple[Input, ...] = added(())
    """How to read the numbers and categories that derived inputs are worked out from."""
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

    def outcome_phrase(self) -> str:
        """What follows "Risk of"."""
        if self.event_at_least is not None:
            return self.event_name or f"{self.outcome} ≥ {self.event_at_least:.15g}"
        return self.event_name or f"{self.outcome} = {self.event}"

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
