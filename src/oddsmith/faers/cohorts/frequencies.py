"""One name for each dosing frequency, however FDA coded it or a reporter wrote it."""

import re

ONCE, AS_NEEDED, DAILY = "once", "as needed", "daily"

_WORDS = "ONE TWO THREE FOUR FIVE SIX SEVEN EIGHT NINE TEN ELEVEN TWELVE"
_NUMBERS = {word: number for number, word in enumerate(_WORDS.split(), 1)}
_NUMBERS |= {"ONCE": 1, "TWICE": 2, "THRICE": 3, "OTHER": 2}
_PERIODS = {"H": "hour", "D": "day", "W": "week", "M": "month", "Y": "year", "A": "year"}
_ADVERBS = {"hour": "hourly", "day": DAILY, "week": "weekly", "month": "monthly", "year": "yearly"}
_LARGER = {"hour": (24, "day"), "day": (7, "week"), "month": (12, "year")}


def frequency_name(times: int, every: int, period: str) -> str | None:
    """The name of "`times` in `every` `period`s"; None for a course such as 21 in 28 days."""
    if period == "hour" and times == 1 and every in (4, 6, 8, 12):
        times, every, period = 24 // every, 1, "day"
    if period == "year" and every == 1 and times in (2, 4):
        times, every, period = 1, 12 // times, "month"
    while period in _LARGER and every % _LARGER[period][0] == 0:
        every, period = every // _LARGER[period][0], _LARGER[period][1]
    if every > 1:
        return f"every {every} {period}s" if times == 1 else None
    return {1: "", 2: "twice "}.get(times, f"{times} times ") + _ADVERBS[period]


# Abbreviations that mean the same in `dose_freq` and in free text.
_ABBREVIATIONS = {
    "QD": DAILY,
    "HS": DAILY,
    "QHS": DAILY,
    "QAM": DAILY,
    "QPM": DAILY,
    "BID": "twice daily",
    "TID": "3 times daily",
    "QID": "4 times daily",
    "QOD": "every 2 days",
    "TIW": "3 times weekly",
    "QOW": "every 2 weeks",
    "PRN": AS_NEEDED,
}
_CODES = {
    "1X": ONCE,
    "X1": ONCE,
    # In free text BIW is as often "biweekly", meaning every two weeks.
    "BIW": "twice weekly",
    "/HR": "hourly",
    "/MIN": "every minute",
    "/TRIMESTER": "every 3 months",
    "/CYCLE": "every cycle",
}
_IDIOMS = {
    r"AS (?:NEEDED|REQUIRED|NECESSARY)|IF NEEDED": AS_NEEDED,
    r"(?:EVERY|EACH) (?:MORNING|EVENING|NIGHT)|NIGHTLY|AT BED ?TIME|Q HS": DAILY,
    r"SEMI[- ]?ANNUAL(?:LY)?|HALF[- ]YEARLY|(?:6|SIX)[- ]MONTHLY": "every 6 months",
    r"QUARTERLY": "every 3 months",
    r"1 IN 1 (?:TOTAL|ONCE)|(?:ONE|1)[- ]TIME(?: ONLY)?|SINGLE|ONCE": ONCE,
}

NUMBER = rf"(?:[1-9][0-9]{{0,2}}|{_WORDS.replace(' ', '|')})"
_TIMES = rf"(ONCE|TWICE|THRICE|{NUMBER} ?(?:X|TIMES?))"
_LONG_PERIOD = r"DAYS?|WEEKS?|WKS?|MONTHS?|MTHS?|MOS?|YEARS?|YRS?|D|W|M|Y"
_PERIOD = rf"(HOURS?|HRS?|H|{_LONG_PERIOD})"
_ADVERB = r"(HOURLY|DAILY|WEEKLY|WKLY|WKY|MONTHLY|YEARLY|ANNUALLY|ANNUAL)"
# Each captures how many times, in how many periods, and the period. Empty means one.
_PHRASES = (
    rf"\b{_TIMES} ?(?:/|PER|EVERY|EACH|IN|AN|A|Q)[ -]?({NUMBER}|OTHER|)[ -]?{_PERIOD}\b",
    rf"\b{_TIMES}[ /-]?(){_ADVERB}\b",
    rf"\b({NUMBER}) ?IN ?({NUMBER}) ?{_PERIOD}\b",
    rf"\b(1) EVERY ({NUMBER}) {_PERIOD}\b",
    rf"\b()(?:EVERY|EACH|Q)\.? ?({NUMBER}|OTHER|)[ -]?{_PERIOD}\b",
    r"\b([1-4])/()(D|W|M)\b",
    r"\b(1) ?/ ?()(DAY|WEEK|WK|MONTH|YEAR|YR)\b",
    # Hours are left out here: 50 UG/HR is a rate. So is a bare M, which may be metres.
    rf"()(?:/|\bPER\b|\bA\b) ?({NUMBER}|) ?({_LONG_PERIOD.replace('|M|', '|')})\b",
    rf"\b()(){_ADVERB}\b",
)
FREQUENCY = "|".join([*_PHRASES, r"\b1 ?X ?(?:$|[,;)])", rf"\b(?:{'|'.join([*_IDIOMS, *_ABBREVIATIONS])})\b"])
"""Matches one statement of frequency in upper-case text, in Python and in polars alike."""


def read_phrase(phrase: str) -> str | None:
    """The frequency that a match of `FREQUENCY` states."""
    for pattern in _PHRASES:
        if found := re.fullmatch(pattern, phrase):
            return frequency_name(_count(found[1]), _count(found[2]), _PERIODS[found[3][0]])
    idioms = {**_IDIOMS, **_ABBREVIATIONS, r"1 ?X ?[,;)]?": ONCE}
    return next((name for pattern, name in idioms.items() if re.fullmatch(pattern, phrase)), None)


def read_code(code: str) -> str | None:
    """The frequency that a value of `dose_freq` stands for; None for UNK, 999 and the like."""
    code = code.strip().upper()
    return _CODES.get(code) or read_phrase(code)


def _count(words: str) -> int:
    word = re.sub(r" ?TIMES?$|(?<!SI) ?X$", "", words)
    return _NUMBERS.get(word) or int(word or 1)
