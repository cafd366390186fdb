"""Quarters, written like "2018Q4" so that they sort as text, and the dates on which FDA's files changed."""

import re
from collections.abc import Iterable
from datetime import date, timedelta
from itertools import groupby

from oddsmith.errors import InputError

FDA_URL = "https://fis.fda.gov/content/Exports"

FIRST = "2004Q1"
FIRST_WITH_COUNTRY = "2005Q3"
FIRST_FAERS = "2012Q4"
FIRST_WITH_INGREDIENTS = "2014Q3"
FIRST_WITH_DELETIONS = "2019Q1"
ONE_OF_EACH_ERA = "2004Q1,2011Q2,2012Q4,2019Q1"
FIRST_REFILLED = "2021Q3"
"""From here on an unknown day of the event is again written as 01."""


def is_legacy(quarter: str) -> bool:
    return quarter < FIRST_FAERS


def last_day(quarter: str) -> date:
    year, index = divmod(_ordinal(quarter) + 1, 4)
    return date(year, 3 * index + 1, 1) - timedelta(days=1)


def between(first: str, last: str) -> list[str]:
    return [f"{n // 4}Q{n % 4 + 1}" for n in range(_ordinal(first), _ordinal(last) + 1)]


def parse_quarters(given: str | Iterable[str]) -> list[str]:
    """The quarters in text such as "2004Q1..2018Q4,2020Q2", in order. A year stands for its four."""
    quarters: set[str] = set()
    for part in (given if isinstance(given, str) else ",".join(given)).split(","):
        ends = [re.fullmatch(r"(\d{4})(?:-?Q([1-4]))?", end.strip().upper()) for end in part.split("..")]
        if len(ends) > 2 or ends[0] is None or ends[-1] is None:
            raise InputError(f"{part!r} is not a quarter or a range. Write 2018Q4 or 2004Q1..2018Q4.")
        first, last = f"{ends[0][1]}Q{ends[0][2] or 1}", f"{ends[-1][1]}Q{ends[-1][2] or 4}"
        if first > last:
            raise InputError(f"The range {part!r} runs backwards. Write {last}..{first}.")
        if first < FIRST or last > "2099Q4":
            raise InputError(f"FDA has no files for {part!r}. Its quarters start at {FIRST}.")
        quarters.update(between(first, last))
    return sorted(quarters)


def as_ranges(quarters: Iterable[str]) -> str:
    """The shortest text that `parse_quarters` reads as these quarters."""
    numbered = enumerate(sorted(set(quarters)))
    runs = [[q for _, q in run] for _, run in groupby(numbered, lambda pair: _ordinal(pair[1]) - pair[0])]
    return ", ".join(run[0] if len(run) == 1 else f"{run[0]}..{run[-1]}" for run in runs)


def _ordinal(quarter: str) -> int:
    return int(quarter[:4]) * 4 + int(quarter[5]) - 1
