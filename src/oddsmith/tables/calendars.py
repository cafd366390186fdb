"""Dates and durations that SPSS, Stata and SAS store as counts, with only a display format to say so."""

import datetime as dt
import re
from dataclasses import dataclass

import polars as pl

SECONDS_IN = {"seconds": 1, "minutes": 60, "h": 3600, "hours": 3600, "days": 86_400, "weeks": 604_800}
_SAS_EPOCH, _SPSS_EPOCH = dt.datetime(1960, 1, 1), dt.datetime(1582, 10, 14)
_LONGEST = 5000 * 365 * 86_400
"""Seconds. A larger count is no date, and would overflow one."""


@dataclass(frozen=True)
class Calendar:
    """Counts of `step` seconds from `epoch`; or, as Stata's months and quarters, of `per_year` parts of a year."""

    epoch: dt.datetime | None = _SAS_EPOCH
    """None for a duration."""
    step: float = 1
    clock: bool = False
    per_year: int = 0

    def read(self, counts: pl.Series) -> pl.Series:
        count = pl.first().cast(pl.Float64)
        if self.per_year:
            count = pl.when(count.abs() < 1900 * self.per_year).then(count.floor()).cast(pl.Int64)
            year, part = 1960 + count // self.per_year, count % self.per_year
            if self.per_year == 52:
                return _select(counts, pl.date(year, 1, 1) + pl.duration(weeks=part))
            return _select(counts, pl.date(year, 1 + part * 12 // self.per_year, 1))
        micro = pl.when((count * self.step).abs() < _LONGEST).then(count * self.step * 1e6)
        passed = micro.round().cast(pl.Int64).cast(pl.Duration("us"))
        if self.epoch is None:
            return _select(counts, passed)
        moment = pl.when(passed >= dt.datetime.min - self.epoch).then(self.epoch + passed)
        return _select(counts, moment if self.clock else moment.dt.date())

    def counts(self, dates: pl.Series) -> pl.Series:
        """The numbers that the file holds, for a model that takes them as numbers."""
        day = pl.first().dt
        if not self.per_year:
            return seconds(_select(dates, pl.first().cast(pl.Datetime("us")) - self.epoch)) / self.step
        weeks, months = (day.ordinal_day() - 1) // 7, day.month().cast(pl.Int32) - 1
        part = weeks if self.per_year == 52 else months * self.per_year // 12
        return _select(dates, (day.year() - 1960) * self.per_year + part)


_STATA = {
    r"%-?t?d.*": Calendar(step=86_400),
    r"%-?tc.*": Calendar(step=0.001, clock=True),
    **{
        rf"%-?t{letter}.*": Calendar(per_year=parts)
        for letter, parts in zip("wmqh", (52, 12, 4, 2), strict=True)
    },
}
_SPSS = {
    r"[aejs]?date|qyr|moyr|wkyr": Calendar(_SPSS_EPOCH),
    r"datetime|ymdhms": Calendar(_SPSS_EPOCH, clock=True),
    r"[dm]?time": Calendar(None),
}
_SAS = {
    r"datetime|dateampm|mdyampm|dt(date|monyy|wkdatx|year|yyqc)|(e|b|is)8601(d[ntxz]|lx)|nldatm\w*|eurdfdt": Calendar(
        clock=True
    ),
    r"date|(ddmmyy|mmddyy|yymmdd|mmyy|yymm|yyqr?)[bcdnps]?|monyy|yymon|(word|week)dat[ex]|jul(ian|day)|week[uvw]|"
    r"(e|b|is)8601da|nldate\w*|eurdf(dd|de|dn|dwn|mn|my|wdx|wkx)|day|downame|weekday|month|monname|qtrr?|year|"
    r"minguo|nengo": Calendar(step=86_400),
    r"time|timeampm|tod|hhmm|hour|mmss|(e|b|is)8601(tm|tz|lz)|nltime": Calendar(None),
}


def calendar_of(kind: str, display_format: str | None) -> Calendar | None:
    formats = {"dta": _STATA, "sav": _SPSS, "por": _SPSS}.get(kind, _SAS)
    name = (display_format or "").lower().rstrip("0123456789.")
    return next((calendar for form, calendar in formats.items() if re.fullmatch(form, name)), None)


def is_duration(dtype: pl.DataType) -> bool:
    """A time of day is one too: the time since midnight."""
    return dtype in (pl.Duration, pl.Time)


def seconds(durations: pl.Series) -> pl.Series:
    if durations.dtype == pl.Time:
        return durations.to_physical() / 1e9
    return durations.dt.total_microseconds() / 1e6


def _select(cells: pl.Series, value: pl.Expr) -> pl.Series:
    return cells.to_frame("cell").select(cell=value).to_series()
