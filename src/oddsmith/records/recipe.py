"""The recipe: which tables to read, when the prediction is made, and what to work out. It is plain data."""

import datetime as dt
import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_serializer, model_validator

from oddsmith.errors import InputError, suggest
from oddsmith.options import Names

OUTCOME, FOLLOW_UP, PREDICTED_ON, EVERY_RECORD = "outcome", "follow_up", "predicted_on", "*"
SUMMARIES = ("first", "last", "min", "max", "mean", "count", "change", "days_since")
Days = Annotated[int, Field(ge=0, le=100_000)]


class _Part(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        defer_build=True,
        coerce_numbers_to_str=True,
        serialize_by_alias=True,
    )

    @model_serializer(mode="wrap")
    def _only_what_is_set(self, write: Any) -> Any:
        """TOML has no null."""
        return {key: value for key, value in write(self).items() if value is not None}

    def given(self, *keys: str) -> list[str]:
        return [key for key in keys if getattr(self, key) is not None]


class Predictor(_Part):
    value: str | None = None
    table: str | None = Field(None, alias="from")
    first: str | None = None
    last: str | None = None
    min: str | None = None
    max: str | None = None
    mean: str | None = None
    count: str | None = None
    change: str | None = None
    days_since: str | None = None
    within: Days | None = None
    where: str | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if len(self.given("value", *SUMMARIES)) != 1:
            raise ValueError(f"give `value`, or `from` with just one of {', '.join(SUMMARIES)}")
        if self.value is not None and self.given("table", "within", "where"):
            raise ValueError(
                "`value` reads the patient's own row, so it takes no `from`, `within` or `where`"
            )
        if self.value is None and self.table is None:
            raise ValueError("say which table it summarises, with `from`")
        if self.text == EVERY_RECORD and self.summary not in ("count", "days_since"):
            raise ValueError(f"`{self.summary}` needs a column or an expression, not *")
        return self

    @property
    def summary(self) -> str:
        return self.given("value", *SUMMARIES)[0]

    @property
    def text(self) -> str:
        return getattr(self, self.summary)


class OutcomeRule(_Part):
    table: str | None = Field(None, alias="from")
    first: str | None = None
    last: str | None = None
    between: tuple[Days, Days] | None = None
    at_least: float | None = None
    event: str | None = None
    any: str | None = None
    until: str | None = None
    where: str | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if len(self.given("first", "last", "any")) != 1:
            raise ValueError("give just one of `first`, `last` and `any`")
        if self.any is not None:
            if self.until is None or self.given("between", "at_least", "event"):
                raise ValueError("`any` goes with `until`, and with no `between`, `at_least` or `event`")
            if self.where is not None:
                raise ValueError("put the condition of `where` in `any`")
        elif self.table is None or self.between is None or self.until is not None:
            raise ValueError(f"`{self.summary}` goes with `from` and `between`, and with no `until`")
        elif len(self.given("at_least", "event")) != 1:
            raise ValueError("give `at_least` for a measurement, or else `event`")
        elif self.between[0] > self.between[1]:
            raise ValueError("`between` must give the earlier day first")
        return self

    @property
    def summary(self) -> str:
        return self.given("first", "last", "any")[0]

    @property
    def text(self) -> str:
        return getattr(self, self.summary)


class Recipe(_Part):
    id: str
    patients: str | None = None
    start: str | None = None
    predict_after: Days
    where: str | None = None
    keep: Names = ()
    records: dict[str, str] = Field(min_length=1)
    predictors: dict[str, Predictor] = Field(min_length=1)
    outcome: OutcomeRule

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.patients is not None and self.dated(self.patients):
            raise ValueError(f"{self.patients!r} cannot be both `patients` and one of [records]")
        rule = self.outcome
        sources = {name: predictor.table for name, predictor in self.predictors.items()}
        if taken := sources.keys() & {self.id, *self.keep, OUTCOME, FOLLOW_UP, PREDICTED_ON}:
            raise ValueError(f"the table already has a column {min(taken)!r}, so rename that predictor")
        if taken := {self.id, *self.keep} & {OUTCOME, FOLLOW_UP}:
            raise ValueError(f"the table has its own column {min(taken)!r}, so it cannot be kept")
        sources[OUTCOME] = None if rule.any is not None and rule.table == self.patients else rule.table
        for name, table in sources.items():
            if table is not None and not self.dated(table):
                raise ValueError(
                    f"{name!r} is from {table!r}, which is not under [records].{suggest(table, self.records)}"
                )
        if rule.between and rule.between[0] <= self.predict_after:
            raise ValueError(
                f"the outcome's window begins on day {rule.between[0]}, but must begin after predict_after "
                f"(day {self.predict_after}), or a predictor could see the outcome"
            )
        return self

    def dated(self, table: str | None) -> str | None:
        """The table as [records] spells it; None if it is not there."""
        return next((own for own in self.records if own.casefold() == (table or "").casefold()), None)

    @property
    def patients_table(self) -> str:
        """With no table of patients, each one's earliest record stands in."""
        return self.patients or next(iter(self.records))

    @property
    def tables(self) -> list[str]:
        return list(dict.fromkeys([self.patients_table, *self.records]))


class Reading(_Part):
    """How training read one column, so that a later export is read in the same way."""

    kind: Literal["numeric", "categorical"] | None = None
    na: tuple[str, ...] = ()
    not_na: tuple[str, ...] = ()
    words: dict[str, float] = Field(default_factory=dict)


class TrainedRecipe(Recipe):
    """A recipe as a model stores it."""

    readings: dict[str, dict[str, Reading]]
    """By table and column."""
    last_start: dt.date | None = None
    """Whoever started after this day was not trained on."""


def load_recipe(given: Any) -> Recipe:
    """A recipe from its TOML file, or from a mapping of the same shape."""
    if isinstance(given, Recipe):
        return Recipe.model_construct(**{name: getattr(given, name) for name in Recipe.model_fields})
    name = "The recipe"
    if isinstance(given, str | os.PathLike):
        name = Path(given).name
        try:
            given = tomllib.loads(Path(given).read_text("utf-8-sig"))
        except FileNotFoundError:
            raise InputError(
                f"There is no recipe {given}. `oddsmith cohort EXPORT --draft FILE` starts one."
            ) from None
        except ValueError as error:
            raise InputError(
                f"{name} is not valid TOML: {error}. Correct that line, and save it as UTF-8."
            ) from None
    if not isinstance(given, Mapping):
        raise InputError("Give the recipe as the path of its file, or as a dictionary.")
    if not given.get(OUTCOME):
        raise InputError(f"{name} has no outcome yet. Fill in its [outcome].")
    try:
        return Recipe.model_validate(given)
    except ValidationError as error:
        # A misspelt key also leaves the right one missing, and says more.
        problem = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
        raise InputError(f"{name}: {_in_words(problem)}") from None


def _in_words(problem: Mapping[str, Any]) -> str:
    place = ".".join(map(str, problem["loc"]))
    if problem["type"] == "extra_forbidden":
        part: Any = {"predictors": Predictor, OUTCOME: OutcomeRule}.get(problem["loc"][0], Recipe)
        keys = [field.alias or key for key, field in part.model_fields.items()]
        offer = suggest(str(problem["loc"][-1]), keys) or f" The keys there are {', '.join(keys)}."
        return f"`{place}` is not a key of a recipe.{offer}"
    if problem["type"] == "missing":
        return f"`{place}` is needed."
    reason = problem["msg"].removeprefix("Value error, ")
    if problem["type"] == "model_type":
        reason = 'write it like { value = "Sex" } or { from = "Visits", last = "Weight" }'
    return f"{f'in `{place}`, ' if place else ''}{reason[0].lower()}{reason[1:]}{'' if reason[-1] in '.?' else '.'}"
