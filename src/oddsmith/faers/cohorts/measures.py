"""Age, weight, sex, reporter, route and duration from the codes in which they are reported."""

from collections.abc import Collection
from datetime import date

import polars as pl

from oddsmith.faers.cohorts.spellings import decoded, number, read_each
from oddsmith.faers.quarters import FIRST_REFILLED, is_legacy, last_day

DAYS_A_YEAR = 365.25
OLDEST_YEARS = 120
HEAVIEST_KG = 650
EARLIEST_DATE = date(1900, 1, 1)

# The second spellings are those of FDA's dashboard.
_DAYS = {"DEC": 10 * DAYS_A_YEAR, "YR": DAYS_A_YEAR, "MON": DAYS_A_YEAR / 12, "WK": 7.0, "DY": 1.0}
_DAYS |= {"HR": 1 / 24, "MIN": 1 / 1440, "SEC": 1 / 86400, "MTH": _DAYS["MON"], "WEEK": 7.0, "DAY": 1.0}
_YEARS = {unit: days / DAYS_A_YEAR for unit, days in _DAYS.items()}
_KILOGRAMS = {"KG": 1.0, "KGS": 1.0, "LBS": 0.45359237, "LB": 0.45359237, "GMS": 0.001}
_SEXES = {"F": "Female", "M": "Male", "FEMALE": "Female", "MALE": "Male"}
_REPORTERS = {
    "MD": "physician",
    "PH": "pharmacist",
    # HP took the place of OT around 2020.
    "OT": "other health professional",
    "HP": "other health professional",
    "LW": "lawyer",
    "CN": "consumer",
    "HEALTHCARE PROFESSIONAL": "health professional",
    "CONSUMER": "consumer",
    "OTHER": "other",
}

ADDED_FIELDS = {"weight": ("wt", "wt_cod"), "reporter": ("occp_cod",)}
"""The fields of DEMO behind each optional column."""

DURATION_GAPS = {
    "partial": "lack a whole start date or event date",
    "impossible": "have an impossible or unreadable date or duration",
    "filled": "have a date on the 1st, where FDA writes 01 for an unknown day",
    "negative": "have the event before the start of therapy",
}


def with_patient(cases: pl.DataFrame) -> pl.DataFrame:
    """Decode `age` and `sex`."""
    return _with_age(cases).with_columns(decoded(cases["sex"], _SEXES, pl.Categorical)).drop("age_cod")


def with_added(cases: pl.DataFrame, added: Collection[str]) -> pl.DataFrame:
    """Decode the columns of `ADDED_FIELDS` that were asked for."""
    if "weight" in added:
        cases = cases.with_columns(weight_kg=_weight_kg(cases))
    if "reporter" in added:
        cases = cases.with_columns(reporter=decoded(cases["occp_cod"], _REPORTERS, pl.Categorical))
    return cases


def route(text: pl.Expr) -> pl.Expr:
    """The eras write "ORAL", "Oral" and "Oral use"."""
    name = text.str.to_lowercase().str.replace(r" \(not otherwise specified\)| use$", "").str.strip_chars()
    return pl.when(name.str.contains("[a-z]") & ~name.is_in(["unknown", "unk", "na"])).then(name)


def _with_age(cases: pl.DataFrame) -> pl.DataFrame:
    """Turn `age` and `age_cod` into years, marking what had to be assumed or refused."""
    unit = decoded(cases["age_cod"].fill_null("YR"), _YEARS, pl.Float64)
    years = (read_each(cases["age"], number) * unit).round(4)
    possible = years.is_between(0, OLDEST_YEARS).fill_null(False)
    return cases.with_columns(
        age=pl.when(possible).then(years),
        age_refused=pl.col("age").is_not_null() & ~possible,
        age_unitless=pl.col("age_cod").is_null() & possible,
    )


def _weight_kg(cases: pl.DataFrame) -> pl.Expr:
    kilograms = (read_each(cases["wt"], number) * decoded(cases["wt_cod"], _KILOGRAMS, pl.Float64)).round(3)
    return pl.when(kilograms.is_between(0, HEAVIEST_KG, closed="right")).then(kilograms)


def is_whole(day: pl.Expr) -> pl.Expr:
    """Whether a `date_number` has a day."""
    return (day % 100 > 0).fill_null(False)


def maybe_filled(column: str, quarter: str) -> pl.Expr:
    """Whether a date is a 1st that FDA may have written for an unknown day."""
    fills = is_legacy(quarter) or (column == "event_dt" and quarter >= FIRST_REFILLED)
    return (pl.col(column) % 100 == 1) & fills


def with_duration(cases: pl.DataFrame, quarter: str, keep_filled_dates: bool) -> pl.LazyFrame:
    """Add `duration_days` from `start_dt` to `event_dt`, and in `duration_gap` why there is none."""
    days = (pl.col("event") - pl.col("start")).dt.total_days()
    whole = pl.all_horizontal(is_whole(pl.col("start_dt", "event_dt")))
    possible = pl.all_horizontal(pl.col("start", "event").is_between(EARLIEST_DATE, last_day(quarter)))
    filled = (maybe_filled("start_dt", quarter) | maybe_filled("event_dt", quarter)) & (not keep_filled_dates)
    # An age is rounded down, to the decade at worst, and exposure can begin in the womb.
    slack = pl.when(pl.col("age") % 10 == 0).then(10).otherwise(1)
    reasons = [
        (~whole, "partial"),
        (~possible.fill_null(False), "impossible"),
        (filled, "filled"),
        (days < 0, "negative"),
        (days > (pl.col("age") + slack) * DAYS_A_YEAR, "impossible"),
    ]
    kinds = pl.Enum(list(DURATION_GAPS))
    gap = pl.coalesce(pl.when(condition).then(pl.lit(reason, kinds)) for condition, reason in reasons)
    return (
        cases.lazy()
        .with_columns(start=_dates(cases["start_dt"]), event=_dates(cases["event_dt"]))
        .with_columns(duration_gap=gap)
        .with_columns(duration_days=pl.when(pl.col("duration_gap").is_null()).then(days))
    )


def _dates(numbers: pl.Series) -> pl.Series:
    distinct = numbers.drop_nulls().unique()
    dates = distinct.cast(pl.String).str.to_date("%Y%m%d", strict=False)
    return numbers.replace_strict(distinct, dates, default=None, return_dtype=pl.Date)
