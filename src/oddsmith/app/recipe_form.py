"""A recipe as the boxes of a form, which may hold anything until the recipe is loaded."""

import re
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import count, takewhile
from typing import Any

from oddsmith.errors import InputError
from oddsmith.findings import joined
from oddsmith.records.recipe import SUMMARIES

Boxes = dict[str, str]
GENERAL = ("id", "patients", "start", "predict_after", "where", "keep")
PREDICTOR = ("use", "name", "summary", "from", "text", "within", "where")
OUTCOME = ("summary", "from", "text", "opens", "closes", "at_least", "event", "until", "where")
PREDICTOR_SUMMARIES, OUTCOME_SUMMARIES = ("value", *SUMMARIES), ("first", "last", "any")


@dataclass(frozen=True)
class RecipeForm:
    general: Boxes
    records: Boxes
    predictors: list[Boxes]
    outcome: Boxes

    @classmethod
    def of(cls, recipe: Mapping[str, Any], unused: Mapping[str, Any] = {}) -> "RecipeForm":
        outcome = recipe.get("outcome", {})
        window = dict(zip(("opens", "closes"), outcome.get("between", ()), strict=False))
        return cls(
            _boxes(GENERAL, recipe),
            dict(recipe["records"]),
            [
                _boxes(PREDICTOR, own | _summary(own, PREDICTOR_SUMMARIES) | {"name": name, "use": use})
                for use, predictors in (("yes", recipe["predictors"]), ("", unused))
                for name, own in predictors.items()
            ],
            _boxes(OUTCOME, outcome | window | _summary(outcome, OUTCOME_SUMMARIES)),
        )

    @classmethod
    def of_draft(cls, draft: str) -> "RecipeForm":
        """The predictors that the draft only offers, in comments, are there but not ticked."""
        unused: dict[str, Any] = {}
        for line in re.findall(r"(?m)^# (.* = \{ .*)$", draft):
            with suppress(tomllib.TOMLDecodeError):
                unused |= tomllib.loads(line)
        return cls.of(tomllib.loads(draft), unused)

    @classmethod
    def sent(cls, form: Mapping[str, str]) -> "RecipeForm":
        def boxes(part: str, keys: tuple[str, ...]) -> Boxes:
            return {key: form.get(f"{part}.{key}", "").strip() for key in keys}

        def numbered(part: str, keys: tuple[str, ...]) -> list[Boxes]:
            places = takewhile(lambda place: f"{part}.{place}.name" in form, count())
            return [boxes(f"{part}.{place}", keys) for place in places]

        return cls(
            boxes("recipe", GENERAL),
            {
                table["name"]: table["dates"]
                for table in numbered("records", ("name", "dates"))
                if table["dates"]
            },
            [row for row in numbered("predictors", PREDICTOR) if row["name"] or row["text"]],
            boxes("outcome", OUTCOME),
        )

    def recipe(self) -> dict[str, Any]:
        """In the shape of a recipe's file."""
        predictors: dict[str, Any] = {}
        for row in self.predictors:
            if row["use"]:
                if not row["name"] or row["name"] in predictors:
                    raise InputError(f"In `predictors`, each needs a name of its own: see {row['text']!r}.")
                predictors[row["name"]] = _filled(row, "from", "within", "where") | {
                    row["summary"]: row["text"]
                }
        rule = self.outcome
        outcome = _filled(rule, "from", "at_least", "event", "until", "where") | {
            rule["summary"]: rule["text"]
        }
        if rule["opens"] or rule["closes"]:
            outcome["between"] = [rule["opens"], rule["closes"]]
        parts = {
            "records": self.records,
            "predictors": predictors,
            "outcome": outcome if rule["text"] else {},
        }
        return _filled(self.general, *GENERAL) | parts


def _boxes(keys: tuple[str, ...], values: Mapping[str, Any]) -> Boxes:
    return {key: joined(values.get(key, "")) for key in keys}


def _summary(rule: Mapping[str, Any], summaries: tuple[str, ...]) -> Boxes:
    summary = next((summary for summary in summaries if summary in rule), summaries[0])
    return {"summary": summary, "text": rule.get(summary, "")}


def _filled(boxes: Boxes, *keys: str) -> dict[str, Any]:
    return {key: boxes[key] for key in keys if boxes[key]}
