"""What a model file says of each column that it reads."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from oddsmith.model.terms import Record, added


class _Input(Record):
    name: str
    label: str | None = None
    na: tuple[str, ...] = ()
    """Codes that meant a gap in training, such as 999, and so mean one when scoring."""
    na_ranges: tuple[tuple[float, float], ...] = added(())
    """Ranges of such codes, as SPSS declares them, both ends included."""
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
    """The training range, rounded outward. A value outside it gets a risk and a flag."""
    plausible_low: float
    plausible_high: float
    """A value outside these suggests another unit, and gets no risk."""
    mean: float
    sd: float = Field(ge=0)
    median: float
    words: dict[str, float] = added({})
    """Wordings that stood for numbers in training, such as `< ldl copies/ml`."""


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
