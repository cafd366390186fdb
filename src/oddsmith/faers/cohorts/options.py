"""What a cohort holds: its options, and the presets that fill them in."""

import os
from collections.abc import Collection, Mapping
from typing import Any, Literal, Self

from pydantic import Field, field_validator

from oddsmith.errors import suggest
from oddsmith.faers.quarters import parse_quarters
from oddsmith.options import Names, Options

OUTCOME_CODES = ("DE", "LT", "HO", "DS", "CA", "RI", "OT")
COLUMNS = ("caseid", "drug", "indication", "sex", "age", "dose_ug", "frequency", "duration_days")
EXTRA_COLUMNS = {
    "weight": "weight_kg",
    "reporter": "reporter",
    "country": "country",
    "other_drugs": "other_drugs",
    "year": "year",
    "route": "route",
}
ROLES = {"PS": "primary suspect", "SS": "secondary suspect", "I": "interacting", "C": "concomitant"}

# The paper's three disease groups. Where a drug has terms of several groups, the first group here wins.
_OSTEOPOROSIS_GROUPS = {
    "Osteoporosis": "Osteoporosis",
    "Osteoporosis postmenopausal": "Osteoporosis",
    "Senile osteoporosis": "Osteoporosis",
    "Osteopenia": "Osteopenia",
    "Osteoporosis prophylaxis": "Osteoporosis prophylaxis",
}
_PRESETS = {
    "osteoporosis": {
        "indication": tuple(_OSTEOPOROSIS_GROUPS),
        "top_drugs": 10,
        "frequency": ("once", "daily", "weekly", "monthly", "every 3 months", "every 6 months", "yearly"),
    }
}


def one_of(given: tuple[str, ...], choices: Collection[str]) -> tuple[str, ...]:
    """The choices that were given, however they were capitalised."""
    known = {choice.lower(): choice for choice in choices}
    names = [name.lower().replace("-", "_") for name in given]
    for name in names:
        if name not in known:
            raise ValueError(f"choose from {', '.join(choices)}.{suggest(name, known)}")
    return tuple(dict.fromkeys(known[name] for name in names))


class SourceOptions(Options):
    """Reading the reports."""

    quarters: Names = ()
    """Keep cases reported in these quarters, such as 2004Q1..2018Q4."""
    role: Names = ("PS",)
    """The drugs that count, of PS (primary suspect), SS (secondary), I (interacting), C (concomitant). [default: PS]"""
    keep_duplicates: bool = False
    """Keep cases with the event date, age, sex, country, drugs and reactions of another."""
    drug_map: str | None = None
    """A table with the columns name and ingredient, which overrides FDA's ingredients."""

    @field_validator(
        "drug", "exposure", "indication", "reaction", "outcome_reaction", "frequency", check_fields=False
    )
    @classmethod
    def _names_something(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        if not all(any(character.isalnum() for character in name) for name in names):
            raise ValueError("each name needs a letter or a digit; there are no wildcards")
        return names

    @field_validator("quarters")
    @classmethod
    def _each_quarter(cls, given: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(parse_quarters(given)) if given else ()

    @field_validator("role")
    @classmethod
    def _known_roles(cls, given: tuple[str, ...]) -> tuple[str, ...]:
        return one_of(given or ("",), ROLES)

    @field_validator("drug_map", mode="before")
    @classmethod
    def _as_text(cls, path: Any) -> Any:
        return os.fspath(path) if isinstance(path, os.PathLike) else path


class CohortOptions(SourceOptions):
    """Choosing cases and columns."""

    preset: Literal["osteoporosis"] | None = None
    """The paper's disease groups, top ten drugs and seven frequencies. Other options override it."""
    drug: Names = ()
    """Keep cases whose suspect has these whole words in its name or ingredient, with any salt."""
    exposure: Names = ()
    """Add a column exposed, which is 1 for these drugs and 0 for the other drugs' cases."""
    indication: Names = ()
    """Keep cases whose suspect was given for one of these MedDRA terms."""
    reaction: Names = ()
    """Keep cases that report one of these MedDRA terms."""
    outcome_reaction: Names = ()
    """Make the outcome a column reaction, which is 1 for cases that report one of these MedDRA terms."""
    top_drugs: int | None = Field(default=None, ge=1)
    """Keep the cases of this many most reported drugs."""
    frequency: Names = ()
    """Drop cases known to have any other dosing frequency, such as daily or "every 6 months"."""
    severe: Names = ("DE", "LT", "HO", "DS")
    """The outcome codes that make a case severe, of DE, LT, HO, DS, CA, RI, OT. [default: DE,LT,HO,DS]"""
    drop_no_outcome: bool = False
    """Drop cases with no outcome row, which otherwise count as not severe."""
    complete: bool = False
    """Drop cases with a gap in any column."""
    keep_filled_dates: bool = False
    """Trust dates on the 1st of a month, where FDA writes 01 for an unknown day."""
    by: Literal["name", "ingredient"] = "name"
    """Call a drug by its reported name, or by its ingredient so that brands merge."""
    add: Names = ()
    """More columns, of weight, reporter, country, other_drugs, year, route."""

    @classmethod
    def with_preset(cls, given: Mapping[str, Any]) -> Self:
        options = cls.parse(given)
        preset = _PRESETS.get(options.preset or "", {})
        return options.model_copy(
            update={name: value for name, value in preset.items() if not getattr(options, name)}
        )

    def from_preset(self, option: str) -> bool:
        return getattr(self, option) == _PRESETS.get(self.preset or "", {}).get(option)

    @property
    def indication_groups(self) -> Mapping[str, str]:
        """The name under which a term appears in the cohort, where that is not the term itself."""
        return _OSTEOPOROSIS_GROUPS if self.preset == "osteoporosis" else {}

    @property
    def outcome(self) -> str:
        return "reaction" if self.outcome_reaction else "severe"

    @property
    def columns(self) -> list[str]:
        """A dose gives the drug away, and so `exposed`; a duration ends at the reaction."""
        omitted = ["drug", "dose_ug", "frequency"] if self.exposure else []
        omitted += ["duration_days"] if self.outcome_reaction else []
        caseid, *usual = (column for column in COLUMNS if column not in omitted)
        added = (column for name, column in EXTRA_COLUMNS.items() if name in self.add)
        return [caseid, *(["exposed"] if self.exposure else []), *usual, *added, self.outcome]

    @field_validator("severe")
    @classmethod
    def _outcome_codes(cls, given: tuple[str, ...]) -> tuple[str, ...]:
        return one_of(given or ("",), OUTCOME_CODES)

    @field_validator("add")
    @classmethod
    def _known_columns(cls, given: tuple[str, ...]) -> tuple[str, ...]:
        return one_of(given, EXTRA_COLUMNS)
