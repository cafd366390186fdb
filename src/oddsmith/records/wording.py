"""A recipe in words, for a report's Methods and for naming the event."""

import datetime as dt

from oddsmith.records.recipe import EVERY_RECORD, Predictor, Recipe

_SUMMARIES = {
    "first": "the first {}",
    "last": "the latest {}",
    "min": "the lowest {}",
    "max": "the highest {}",
    "mean": "the mean {}",
    "count": "the number of records{}",
    "change": "the latest minus the first {}",
    "days_since": "the days since the latest record{}",
}


def event_name(recipe: Recipe) -> str:
    """What follows "Risk of"."""
    rule = recipe.outcome
    if rule.between is None:
        return rule.text
    return f"{_event(recipe)} on days {rule.between[0]} to {rule.between[1]}"


def timing(recipe: Recipe, as_of: dt.date | None) -> str:
    rule, start = recipe.outcome, f"each patient's start{f' ({recipe.start})' if recipe.start else ''}"
    sentences = [
        f"We built one row a patient from dated records{f', as they stood on {as_of}' if as_of else ''}.",
        f"We kept the patients where {recipe.where}." if recipe.where else "",
        f"The prediction was made {recipe.predict_after:,} days after {start}, and no predictor used a record "
        "dated after that day.",
    ]
    dated = [f"{name}, {_summary(each)}" for name, each in recipe.predictors.items() if each.table]
    if dated:
        sentences.append(f"From the records we took {'; '.join(dated)}.")
    if undated := [name for name, each in recipe.predictors.items() if not each.table]:
        row = "own row, which is undated" if recipe.patients else "earliest record"
        sentences.append(f"We took {', '.join(undated)} from each patient's {row}.")
    if rule.between:
        sentences += [
            f"The outcome was the {rule.summary} {rule.text} in {rule.table}{_where(rule.where)}, from "
            f"{rule.between[0]:,} to {rule.between[1]:,} days after the start, and the event was {_event(recipe)}.",
            "We left out patients whose window was still open, and those with no result in it.",
        ]
    else:
        when = (
            f"the first record in {rule.table} with" if recipe.dated(rule.table) else "ending follow-up with"
        )
        sentences += [
            f"The event was {when} {rule.text}, and follow-up ran from the day of prediction until {rule.until}.",
            "We left out patients who had the event, or left, by the day of prediction.",
        ]
    return " ".join(filter(None, sentences))


def _event(recipe: Recipe) -> str:
    rule = recipe.outcome
    return f"{rule.text} = {rule.event}" if rule.at_least is None else f"{rule.text} ≥ {rule.at_least:.15g}"


def _where(condition: str | None) -> str:
    return f" where {condition}" if condition else ""


def _summary(predictor: Predictor) -> str:
    value = predictor.text
    if predictor.summary in ("count", "days_since"):
        value = "" if value == EVERY_RECORD else f" with {value}"
    within = "" if predictor.within is None else f", looking back {predictor.within:,} days"
    return (
        f"{_SUMMARIES[predictor.summary].format(value)} in {predictor.table}{_where(predictor.where)}{within}"
    )
