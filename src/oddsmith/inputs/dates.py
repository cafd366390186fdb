"""Recognising dates that are written as text."""

import datetime as dt

import numpy as np
import polars as pl

_MONTH_NAMES = (
    "january february march april may june july august september october november december",
    "enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre",
    "janeiro fevereiro março abril maio junho julho agosto setembro outubro novembro dezembro",
    "janvier février mars avril mai juin juillet août septembre octobre novembre décembre",
    "januar februar märz april mai juni juli august september oktober november dezember",
    "gennaio febbraio marzo aprile maggio giugno luglio agosto settembre ottobre novembre dicembre",
    "januari februari machi aprili mei juni julai agosti septemba oktoba novemba desemba",
)
_MONTHS = {
    name[:letters]: str(number)
    for names in _MONTH_NAMES
    for number, name in enumerate(names.split(), 1)
    for letters in (3, 4, 5, None)
    if name[:letters] != "jui"  # June or July.
} | {"mrz": "3"}
_NAME = rf"(?<month>{'|'.join(_MONTHS)})\.?"
_CLOCK = r"(?:[ t:,]+[0-9]{1,2}:[0-9]{2}[0-9:.]* ?(?:[ap]\.? ?m\.?|z|utc|[-+][0-9:]+)?)?$"
_YEAR = r"(?<year>(?:1[89]|20)?[0-9]{2})"
_FULL_YEAR = r"(?<year>(?:1[89]|20)[0-9]{2})"
_DAY = r"(?<day>[0-9]{1,2})"
_FORMS = {
    "iso": rf"^{_FULL_YEAR}[-/.年](?<month>[0-9]{{1,2}})[-/.月]{_DAY}日?{_CLOCK}",
    "either": rf"^{_DAY}[-/](?<month>[0-9]{{1,2}})[-/]{_YEAR}{_CLOCK}",
    "dotted": rf"^{_DAY}\. ?(?<month>[0-9]{{1,2}})\. ?{_YEAR}{_CLOCK}",
    "day first": rf"^{_DAY}(?:st|nd|rd|th|er| de)?[-/ .]*{_NAME}(?: de)?[-/ ,]*{_YEAR}{_CLOCK}",
    "name first": rf"^{_NAME}[-/ ]*{_DAY}[a-z]*[-/, ]+{_YEAR}{_CLOCK}",
    "year first": rf"^{_FULL_YEAR}[-/ ]{_NAME}[-/ ]{_DAY}{_CLOCK}",
    "month": rf"^{_FULL_YEAR}(?:[-/]|m0?)(?<month>0[1-9]|1[0-2]|\B[1-9])(?<day>)$",
    "month, year": rf"^(?<month>0?[1-9]|1[0-2])[-/]{_FULL_YEAR}(?<day>)$",
    "name, year": rf"^{_NAME}(?:[-/ ']|, | de ){_YEAR}(?<day>)$",
    "year, name": rf"^{_YEAR}[-/ ]{_NAME}(?<day>)$",
    "quarter": rf"^{_FULL_YEAR}[-/ ]?(?<month>q[1-4])(?<day>)$",
    "quarter, year": rf"^(?<month>q[1-4])[-/ ]?{_FULL_YEAR}(?<day>)$",
}
_WEEK = r"^((?:19|20)[0-9]{2})[- ]?w([0-5][0-9])$"
_YEARLESS = rf"^[1-9][-/ ]{_NAME}$"
_ANY_FORM = "|".join(f"(?:{form})" for form in (*_FORMS.values(), _WEEK, _YEARLESS))
for _part in ("year", "month", "day"):
    _ANY_FORM = _ANY_FORM.replace(f"?<{_part}>", "?:")
_QUARTERS = {"q1": "1", "q2": "4", "q3": "7", "q4": "10"}
YEARS_AHEAD = 5
"""No appointment or expected birth lies further in the future."""


def look_like_dates(keys: pl.Series) -> np.ndarray:
    return keys.str.contains(_ANY_FORM).to_numpy()


def lack_years(keys: pl.Series) -> bool:
    """Beside `5-Jan`, `19-Jan` is a day of some year, and not a month of 2019."""
    return keys.str.contains(_YEARLESS).any()


def read_dates(keys: pl.Series, order: str | None, today: dt.date | None = None) -> pl.Series | None:
    """The day that each lower-case text names; None if `01/02/2024` could be day-first or month-first."""
    weeks = keys.str.extract(_WEEK, 0).str.replace(_WEEK, "${1}-${2}-1")
    days = weeks.str.to_date("%G-%V-%u", strict=False)
    for name, form in _FORMS.items():
        if not days.has_nulls() or not keys.filter(days.is_null()).str.contains(form).any():
            continue
        parts = keys.str.extract_groups(form).struct.unnest()
        found = _days(parts, "day", "month")
        if name == "either" or (name == "dotted" and order):
            swapped = _days(parts, "month", "day")
            if order is None and found.count() == swapped.count() and not found.equals(swapped):
                return None
            if order == "mdy" or (order is None and swapped.count() > found.count()):
                found = swapped
        days = days.fill_null(
            _in_its_century(found, parts["year"].str.len_bytes() == 2, today or dt.date.today())
        )
    return days


def _days(parts: pl.DataFrame, day: str, month: str) -> pl.Series:
    year = pl.col("year").cast(pl.Int32)
    written = pl.concat_str(
        pl.when(year < 100).then(year + 2000).otherwise(year),
        pl.col(month).replace(_MONTHS | _QUARTERS),
        pl.col(day).replace("", "1"),
        separator="-",
    )
    return parts.select(written.str.to_date("%Y-%m-%d", strict=False)).to_series()


def _in_its_century(days: pl.Series, short: pl.Series, today: dt.date) -> pl.Series:
    """`25/03/55` is in 1955. Next year stays next year, unless the column reaches into the last century."""
    if not (short & (days.dt.year() > today.year + YEARS_AHEAD)).any():
        return days
    return days.dt.offset_by("-100y").zip_with((short & (days > today)).fill_null(False), days)
