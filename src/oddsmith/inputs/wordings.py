"""Numbers that are put in words or in two units, rewritten in the forms that `numbers.py` takes apart."""

import re

import polars as pl

from oddsmith.tables.cells import NOT_DETECTED_WORDS

NOT_DETECTED = "tnd"

_LESS = (
    r"(?:less|lower|fewer) than|below|under|men(?:os|or) (?:de|que|a)|inf[eé]rieure? [aà]|inferior a|moins de"
)
_LESS += r"|(?:por )?debajo de|abaixo de|chini ya|unter"
_MORE = (
    r"(?:more|greater|higher) than|above|over|m[aá]s de|ma[iy]or (?:de|que|a)|sup[eé]rieure? [aà]|superior a"
)
_MORE += r"|plus de|acima de|zaidi ya|über"
_DETECT = r"d[eé]tec?[tcç]"
_WORDS = r"[\p{L} ./()-]{0,40}"
_UNDER_A_LIMIT = "|".join(
    [
        rf"[<≤]=? ?\p{{L}}{_WORDS}",  # The sign says it in any language: `< LDL copies/ml`, `< Titer min`.
        rf"(?:{_LESS}){_WORDS}(?:{_DETECT}|l[ií]mit|[qc]uantif|\bl?lo[dq]\b|\bldl\b|\btit[er]|nachweis){_WORDS}",
        rf"beyond (?:the )?{_DETECT}{_WORDS}",
        rf"(?:(?:target|hiv(?:-?1)?|rna|virus) )*(?:(?:not|no|non|none|n[aã]o)[ -]?|un|in){_DETECT}\p{{L}}*\.?",
        r"(?:ldl|bdl|tnd) \p{L}+/\p{L}+",
    ]
)
# Under the top of a scale, or under what is normal, is not near zero.
_ANOTHER_LIMIT = r"upper|max|sup[eé]ri|normal|\b[ul]ln\b|\bul[od]|\bref"

_PARTS_OF = {
    ("ft|feet|foot|['’′]", "in|ins|inch|inches|[\"”″]|''|"): 12,
    ("y|yrs?|years?|a|años?|anos?|ans?", "m|mos?|mths?|months?|mes|meses|mois"): 12,
    ("w|wks?|weeks?|s|sem|semanas?", "d|days?|d[ií]as?"): 7,
    ("d|days?|d[ií]as?", "h|hrs?|hours?|horas?"): 24,
    ("h|hrs?|hours?|horas?", "m|mins?|minutes?|minutos?|"): 60,
    ("m|mins?|minutes?", "s|secs?|seconds?"): 60,
    ("lbs?", "oz"): 16,
    ("st", "lbs?"): 14,
}
"""The spellings of a unit and of its part, and how many of the part make one."""
_TWO_UNITS = [
    (re.compile(rf"([0-9]+) ?({whole})[ ,.]*([0-9]+(?:\.[0-9]+)?) ?(?:{part})\.?"), parts)
    for (whole, part), parts in _PARTS_OF.items()
]
_BAND = re.compile(
    rf"(?:([<≤]=?|up to|{_LESS})|([>≥]=?|{_MORE})|[\[(])? ?(-?[0-9]+(?:,[0-9]{{3}})*(?:\.[0-9]+)?)"
)
_CLOCK = re.compile(r"(-?)(?:([0-9]+) days?,? )?([0-9]+):([0-5][0-9])(?::([0-5][0-9](?:\.[0-9]+)?))?")
_WEEKS_AND_DAYS = re.compile(r"([1-4][0-9]) ?\+ ?([0-6])")
_IN_PARTS = r"^-?[0-9]{1,6}(?: ?[:+] ?| ?[\p{L}'’′]{1,7}[ ,.]*)[0-9]{1,2}(?:[^0-9].{0,12})?$"


def in_plain_forms(texts: pl.Series) -> pl.Series:
    """Lower-case texts, with `less than 20` as `<20`, `below detection` as `tnd` and `5ft 9in` as `5.75 ft`."""
    if len(worded := texts.str.contains(r"^[<≤]?=? ?\p{L}").arg_true()):
        texts = texts.clone().scatter(worded, _limits(texts.gather(worded)))
    if len(split := texts.str.contains(_IN_PARTS).arg_true()):
        texts = texts.clone().scatter(split, [_in_one_unit(text) for text in texts.gather(split)])
    return texts


def band_start(text: str) -> tuple[float, int] | None:
    """The number that a lower-case band opens with, and -1, 0 or 1 as it lies below, from or above it."""
    band = _BAND.match(text)
    return (float(band[3].replace(",", "")), bool(band[2]) - bool(band[1])) if band else None


def _limits(texts: pl.Series) -> pl.Series:
    text = pl.first().str.replace_all(r"\s+", " ")
    under = text.str.contains(f"^(?:{_UNDER_A_LIMIT})$") & ~text.str.contains(_ANOTHER_LIMIT)
    signed = (
        text.str.replace(f"^(?:{_LESS}) ?([0-9])", "<$1")
        .str.replace(f"^(?:{_MORE}) ?([0-9])", ">$1")
        .str.replace(r"^< ?\p{L}[\p{L} ]* \(([0-9][^()]*)\)$", "<$1")  # `< LOD (20)`
    )
    plain = pl.when(under | text.is_in(NOT_DETECTED_WORDS)).then(pl.lit(NOT_DETECTED)).otherwise(signed)
    return texts.to_frame("text").select(plain).to_series()


def _in_one_unit(text: str) -> str:
    if clock := _CLOCK.fullmatch(text):
        sign, days, hours, minutes, seconds = clock.groups()
        # `59:30` beside `1:02:10` may be minutes and seconds, so the two forms are not given one unit.
        unit = "hours" if seconds else "h"
        length = 24 * int(sign + (days or "0")) + int(hours) + int(minutes) / 60 + float(seconds or 0) / 3600
        return f"{'' if days else sign}{length:.15f} {unit}"  # Python writes -1 hour as `-1 day, 23:00:00`.
    if weeks := _WEEKS_AND_DAYS.fullmatch(text):
        return f"{int(weeks[1]) + int(weeks[2]) / 7:.15f} weeks"
    for form, parts in _TWO_UNITS:
        if (found := form.fullmatch(text)) and float(found[3]) <= parts:
            return (
                f"{int(found[1]) + float(found[3]) / parts:.15f} {found[2] if found[2].isalpha() else 'ft'}"
            )
    return text
