"""Recognising dates that are written as text."""

import numpy as np
import polars as pl

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_NAME = rf"(?:{'|'.join(_MONTHS)})[a-z]*"
_EXACT_NAME = rf"(?:{'|'.join(_MONTHS)})(?:r?uary|ch|il|e|y|ust|t|t?ember|ober)?"
_CLOCK = r"(?:[ t:]+[0-9]{1,2}:[0-9]{2}[0-9:.]* ?(?:[ap]m|z|utc|[-+][0-9:]+)?)?$"
_YEAR = r"(?<year>(?:1[89]|20)?[0-9]{2})"
_FORMS = {
    "iso": rf"^(?<year>(?:1[89]|20)[0-9]{{2}})[-/.](?<month>[0-9]{{1,2}})[-/.](?<day>[0-9]{{1,2}}){_CLOCK}",
    "month": r"^(?<year>(?:19|20)[0-9]{2})-(?<month>0[1-9]|1[0-2])(?<day>)$",
    "day first": rf"^(?<day>[0-9]{{1,2}})[-/ .]*(?<month>{_NAME})[-/ .,]*{_YEAR}{_CLOCK}",
    "name first": rf"^(?<month>{_NAME})[ .]+(?<day>[0-9]{{1,2}})[a-z]*[, ]+{_YEAR}{_CLOCK}",
    "month name": rf"^(?<month>{_EXACT_NAME})[- ]{_YEAR}(?<day>)$",
    "dotted": rf"^(?<day>[0-9]{{1,2}})\.(?<month>[0-9]{{1,2}})\.{_YEAR}{_CLOCK}",
    "either": rf"^(?<day>[0-9]{{1,2}})[-/](?<month>[0-9]{{1,2}})[-/]{_YEAR}{_CLOCK}",
}
_ANY_FORM = "|".join(f"(?:{form})" for form in _FORMS.values())
for _part in ("year", "month", "day"):
    _ANY_FORM = _ANY_FORM.replace(f"?<{_part}>", "?:")


def look_like_dates(keys: pl.Series) -> np.ndarray:
    return keys.str.contains(_ANY_FORM).to_numpy()


def read_dates(keys: pl.Series, order: str | None) -> pl.Series | None:
    """The day that each lower-case text names; None if `01/02/2024` could be day-first or month-first."""
    days = pl.repeat(None, len(keys), dtype=pl.Date, eager=True)
    for name, form in _FORMS.items():
        parts = keys.str.extract_groups(form).struct.unnest()
        found = _days(parts, "day", "month")
        if name == "either" or (name == "dotted" and order):
            swapped = _days(parts, "month", "day")
            if order is None and found.count() == swapped.count() and not found.equals(swapped):
                return None
            if order == "mdy" or (order is None and swapped.count() > found.count()):
                found = swapped
        days = days.fill_null(found)
    return days


def _days(parts: pl.DataFrame, day: str, month: str) -> pl.Series:
    year = pl.col("year").cast(pl.Int32)
    numbered = {name: str(number) for number, name in enumerate(_MONTHS, 1)}
    written = pl.concat_str(
        # As POSIX has it: 69 is 1969, and 68 is 2068.
        pl.when(year < 69).then(year + 2000).when(year < 100).then(year + 1900).otherwise(year),
        pl.col(month).str.head(3).replace(numbered),
        pl.col(day).replace("", "1"),
        separator="-",
    )
    return parts.select(written.str.to_date("%Y-%m-%d", strict=False)).to_series()
