"""Columns that cannot be predictors: identifiers, names, free text, row numbers and constants."""

import re
from collections.abc import Collection

import numpy as np
import polars as pl

from oddsmith.cohorts.guards.tally import Tally
from oddsmith.encoding.levels import FEWEST_GAPS, FEWEST_ROWS_OF_A_LEVEL, MANY_LEVELS
from oddsmith.tables.cells import YES_NO, level_key
from oddsmith.tables.names import name_words, names_an_amount

IDENTIFIER = "an identifier"
ROW_NUMBER = "a row number"
PERSONAL = "names or contact details"
FREE_TEXT = "free text"
NUMBERED_DATES = "dates written as numbers"
RARE_VALUES = "almost all rare values"
COMPOUND = "several numbers in one cell"
BOOKKEEPING = "a form's own bookkeeping"
ONLY_WITHOUT_OUTCOME = "filled in only on rows that have no outcome"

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
_SEVERAL_NUMBERS = r"^\D{0,2}\d{1,3}(?:[.,]\d+)?(?:[^\d.,]{1,5}\d{1,3}(?:[.,]\d+)?){1,2}\D{0,8}$"
_FORMS = {
    # A heading that marks an export of KoboToolbox, ODK or REDCap, and the headings that each adds.
    r"_uuid|_submission_time|__version__": r"(?!_[A-Z])_.*|meta/.*|start|end|today|deviceid|username",
    r"(meta[-/])?instanceID": r"meta[-/].*|instance(ID|Name)|KEY|Submi(ssionDate|tter(ID|Name))|"
    r"Attachments(Present|Expected)|ReviewState|DeviceID|deviceid|Edits|FormVersion|formdef_version",
    r"record_id|redcap_.*": r"redcap_(repeat_.*|survey_identifier)|[a-z0-9_]+_complete",
}
_SERIAL_DAYS = (32_000, 52_000)
"""1987 to 2042, in a spreadsheet's count of days."""


def bookkeeping(names: Collection[str]) -> set[str]:
    """The columns that data-entry software adds. Their headings are the same in every language."""
    added = [own for mark, own in _FORMS.items() if any(re.fullmatch(mark, name) for name in names)]
    return {name for name in names if any(re.fullmatch(own, name) for own in added)}


def named_as_patient(name: str) -> bool:
    return bool(_PERSON_ID.fullmatch(spoken(name)) or _PERSONAL.fullmatch(spoken(name)))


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
    if 2 * sample.str.contains(_SEVERAL_NUMBERS).sum() > len(sample):
        return COMPOUND
    return FREE_TEXT if 2 * sample.str.contains(r"\D \D").sum() > len(sample) else IDENTIFIER


def has_common_values(name: str, cells: pl.Series) -> bool:
    """Whether text that mostly does not repeat still holds categories, as a column of drugs does."""
    if named_as_identifier(name) or _NOTES.fullmatch(spoken(name)):
        return False
    counts = cells.drop_nulls().gather_every(len(cells) // 50_000 + 1).alias("text").value_counts()
    common = counts["count"] >= FEWEST_GAPS
    phrases = counts["text"].filter(~common).str.contains(r"\S+ \S+ \S+ \S")
    enough = common.sum() > 1 and 10 * counts["count"].filter(common).sum() >= counts["count"].sum()
    return bool(enough and 2 * phrases.sum() <= len(phrases))


def reason(tally: Tally, cells: pl.Series) -> str | None:
    """Why a numeric or categorical column is left out, if it is."""
    distinct, name = len(tally.values), spoken(tally.name)
    if not distinct:
        return "empty"
    if distinct == 1 and (tally.gap_rows < FEWEST_GAPS or tally.filled == 1 or _says_no(tally)):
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


def _says_no(tally: Tally) -> bool:
    """A lone value among gaps is a ticked box, unless it is 0 or no."""
    return level_key(tally.shown(0)) in ("0", *(no for _, no in YES_NO))


def _are_dates(tally: Tally) -> bool:
    """20240131; or a spreadsheet's count of days since 1900, by its narrow band or by its name."""
    values = tally.values
    if values[0] >= 1900_01_01 and values[-1] <= 2099_12_31 and tally.whole:
        months, days = values // 100 % 100, values % 100
        return bool(((months >= 1) & (months <= 12) & (days >= 1) & (days <= 31)).all())
    if (
        len(values) > 20
        and _SERIAL_DAYS[0] < values[0]
        and values[-1] < min(_SERIAL_DAYS[1], 1.4 * values[0])
    ):
        return not names_an_amount(tally.name) and not named_as_identifier(tally.name)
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
        return IDENTIFIER if named_as_identifier(tally.name) or _one_pattern(tally) else RARE_VALUES
    return IDENTIFIER if _ANY_ID.fullmatch(name) and distinct > max(MOST_GROUPS, tally.filled // 50) else None


def _one_pattern(tally: Tally) -> bool:
    """`P001`, `P002`, and so on; but not weeks and days, blood pressures or times."""
    levels = tally.levels or []
    shapes = {re.sub(r"\d+", "0", level) for level in levels}
    return len(shapes) == 1 and shapes != {"0"} and not re.match(_SEVERAL_NUMBERS, levels[0])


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
    if distinct < 50 or (values[0] > 1 and values[-1] <= 110):  # Such as one patient of each age.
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
