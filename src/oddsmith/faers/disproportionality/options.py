"""The options of a search for signals."""

from typing import Literal, Self

from pydantic import model_validator

from oddsmith.faers.cohorts.options import SourceOptions
from oddsmith.options import Names

COVARIATES = ("age", "sex", "year")


class SignalOptions(SourceOptions):
    """Choosing pairs."""

    drug: Names = ()
    """List only the drugs with these whole words in their name or ingredient. All others are the comparison."""
    reaction: Names = ()
    """List only these MedDRA terms."""
    adjust: Names = ()
    """Add odds ratios adjusted for any of age, sex, year; or, with --columns, for any of the table's columns."""
    by: Literal["name", "ingredient"] = "ingredient"
    """Call a drug by its ingredient so that brands merge, or by its reported name."""
    columns: Names = ()
    """Read any table, with a row for each drug and reaction of a report, from its columns REPORT,DRUG,REACTION."""

    @model_validator(mode="after")
    def _fit_the_source(self) -> Self:
        if not self.columns:
            if stray := [name for name in self.adjust if name.lower() not in COVARIATES]:
                raise ValueError(f"--adjust cannot be {stray[0]!r}: choose from {', '.join(COVARIATES)}.")
        elif len(self.columns) != 3 or len({*self.columns, *self.adjust}) < 3 + len(self.adjust):
            raise ValueError(
                "--columns takes three different columns, REPORT,DRUG,REACTION, and --adjust others."
            )
        elif stray := sorted(self.model_fields_set & {*SourceOptions.model_fields, "by"}):
            raise ValueError(
                f"--{stray[0].replace('_', '-')} needs FDA's own fields, so it cannot go with --columns."
            )
        return self

    @property
    def covariates(self) -> tuple[str, ...]:
        return self.adjust if self.columns else tuple(dict.fromkeys(name.lower() for name in self.adjust))
