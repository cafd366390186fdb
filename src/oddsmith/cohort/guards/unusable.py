"""Columns that cannot be predictors: identifiers, names, free text, row numbers and constants."""

import re

import numpy as np
import polars as pl

from oddsmith.cohort.guards.tally import Tally
from oddsmith.encoding.levels import FEWEST_GAPS, FEWEST_ROWS_OF_A_LEVEL, MANY_LEVELS
from oddsmith.tables.names import name_words, names_an_amount

IDENTIFIER = "an identifier"
ROW_NUMBER = "a row number"
PERSONAL = "names or contact details"
FREE_TEXT = "free text"
NUMBERED_DATES = "dates written as numbers"

MOST_GROUPS = 30

_PERSON = (
    "patient|pat|pt|subject|subj|sub|usubj|participant|person|client|member|child|mother|case|record|"
    "study|primary|encounter|admission|sample|specimen|chart|folder|file|serial|unique|nhs|national"
)
_PERSON_ID = re.compile(
    rf"(({_PERSON}) ?(id|identifier|no|nr|nbr|num|number|code|key|#)|id|id (no|number)|identifier)( \d+)?|"
    r"(.* )?(mrn|ssn|uid|uuid|guid|pid|ptid|seqn)"
)
_ANY_ID = re.compile(r".* (id|identifier)|id .*")
_WEAK_ID = re.compile(
    rf".* (no|nr|nbr|num|number|code|key|#)|{_PERSON}|zip|postcode|zipcode|accession|"
    r"(hosp|hospital|enc|visit|stay|adm|reg|acct|account|art|ip|op)(id|no|nr|num|number)"
)
_COUNTER = re.compile(
    r"s ?no|s n|sn|sl no|sr no|no|#|row( ?(num|number|names?))?|index|obs|unnamed \d+|column \d+|x"
)
_PERSONAL = re.compile(
    r"((patient|pt|client|participant|subject|first|last|middle|full|given|family|sur|fore|maiden)( s)? ?)?"
    r"names?|name of (patient|client)|initials|next of kin|"
    r"((patient|client|home|contact|street|cell|mobile) )?"
    r"((tele)?phone|mobile|tel|e ?mail|address)( (no|number|address))?"
)
_NOTES = re.compile(r"(.* )?(notes?|comments?|remarks?|narrative|free ?text)")


def spoken(name: str) -> str:
    return " ".join(name_words(name))


def named_as_identifier(name: str) -> bool:
    return any(pattern.fullmatch(spoken(name)) for pattern in (_PERSON_ID, _ANY_ID, _WEAK_ID, _PERSONAL))


def text_reason(name: str, cells: pl.Series) -> str:
    """Why a String column, whose values hardly repeat, is left out."""
    if _PERSONAL.fullmatch(spoken(name)):
        return PERSONAL
    if named_as_identifier(name):
        return IDENTIFIER
    sample = cells.drop_nulls().head(1000)
    return (
        FREE_TEXT
        if 2 * sample.str.contains(r"\D \D|^\W*[\d.,]+ ?[/:-] ?[\d.,]{1,3}$").sum() > len(sample)
        else IDENTIFIER
    )


def reason(tally: Tally, cells: pl.Series) -> str | None:
    """Why a numeric or categorical column is left out, if it is."""
    distinct, name = len(tally.values), spoken(tally.name)
    if not distinct:
        return "empty"
    if distinct == 1 and (tally.gap_rows < FEWEST_GAPS or tally.filled == 1):
        return "constant"
    if 20 * tally.filled < tally.gap_rows and (
        re.fullmatch(r"column \d+", name) or 1 < distinct <= tally.filled < 10
    ):
        return "almost empty"  # Such as notes typed beside the table.
    if distinct > 2 and _PERSONAL.fullmatch(name):
        return PERSONAL
    if tally.levels is None and _are_dates(tally):
        return NUMBERED_DATES
    if tally.levels is None and not tally.whole:
        return None
    if distinct > 2 and _PERSON_ID.fullmatch(name) and not (name.endswith("code") and is_group_code(tally)):
        return IDENTIFIER
    if tally.levels is not None:
        return _levels_reason(tally, name)
    if _ANY_ID.fullmatch(name) and distinct > 2 and not is_group_code(tally):
        return IDENTIFIER
    return _numbers_reason(tally, name, cells)


def _are_dates(tally: Tally) -> bool:
    """20240131; or a spreadsheet's count of days since 1900, under a name that says it is a date."""
    values = tally.values
    if values[0] >= 1900_01_01 and values[-1] <= 2099_12_31 and tally.whole:
        months, days = values // 100 % 100, values % 100
        return bool(((months >= 1) & (months <= 12) & (days >= 1) & (days <= 31)).all())
    named = {"date", "dob", "birthdate"} & set(tally.words) and not names_an_amount(tally.name)
    return bool(named and np.median(values) > 10_000 and values[0] > 0 and values[-1] < 73_000)


def is_group_code(tally: Tally) -> bool:
    """`site_id` or `admission_type_id`: a few whole numbers that name groups, and measure nothing."""
    named = _ANY_ID.fullmatch(spoken(tally.name)) or tally.words[-1:] == ["code"]
    few = 2 < len(tally.values) <= min(MOST_GROUPS, tally.filled // 10)
    return bool(named) and few and tally.whole


def _levels_reason(tally: Tally, name: str) -> str | None:
    distinct = len(tally.values)
    if _NOTES.fullmatch(name) and (distinct > 10 or 2 * distinct > tally.filled):
        return FREE_TEXT
    if distinct == tally.filled and distinct >= 5:
        return text_reason(tally.name, pl.Series(tally.levels))
    if distinct > MANY_LEVELS and 10 * tally.rows[tally.rows >= FEWEST_ROWS_OF_A_LEVEL].sum() < tally.filled:
        return (
            IDENTIFIER if named_as_identifier(tally.name) or _one_pattern(tally) else "almost all rare values"
        )
    return IDENTIFIER if _ANY_ID.fullmatch(name) and distinct > max(MOST_GROUPS, tally.filled // 50) else None


def _one_pattern(tally: Tally) -> bool:
    """`P001`, `P002`, and so on; but not weeks and days, blood pressures or times."""
    shapes = {re.sub(r"\d+", "0", level) for level in tally.levels or ()}
    return len(shapes) == 1 and not shapes & {"0", "0+0", "0/0", "0:0"}


def _numbers_reason(tally: Tally, name: str, cells: pl.Series) -> str | None:
    values, distinct, filled = tally.values, len(tally.values), tally.filled
    span = values[-1] - values[0] + 1
    if distinct == filled:
        if span == distinct and values[0] in (0, 1) and distinct >= 10 and (name != "x" or cells.is_sorted()):
            return ROW_NUMBER
        if _COUNTER.fullmatch(name) and distinct >= 5 and name != "x":
            return ROW_NUMBER
    if _WEAK_ID.fullmatch(name) and distinct > max(MOST_GROUPS, filled // 20):
        return IDENTIFIER
    if distinct < 50:
        return None
    # Measurements collide: drawn from a range this narrow, many rows would share a value.
    collisions = filled * filled / (2 * span)
    if distinct >= 0.9 * filled and collisions > 20 and filled - distinct < collisions / 5:
        return IDENTIFIER
    if distinct == filled and (cells.drop_nulls().is_sorted() and np.median(np.diff(values)) <= 3):
        return IDENTIFIER
    digits = np.floor(np.log10(values[[0, -1]].clip(1))) + 1
    amounts = np.mean(values % 10 == 0) > 0.5 or names_an_amount(tally.name)
    return IDENTIFIER if digits[0] == digits[1] >= 7 and 4 * distinct >= filled and not amounts else None
