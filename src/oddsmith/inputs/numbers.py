"""Numbers as people write them: `12,5`, `1,200`, `45%`, `70 kg`, `<50`, `90+`, `TND`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from oddsmith.findings import Choice, Finding
from oddsmith.inputs.wordings import NOT_DETECTED, in_plain_forms
from oddsmith.tables.cells import EITHER_MARK
from oddsmith.tables.distinct import Texts
from oddsmith.tables.names import name_words

LIST = r"^[0-9]{1,2}(, ?[0-9]{1,2}){2,}$"
"""`1,2,5`: the answers to a question that allows several."""

_MARKED = r"^[-<> ]*[0-9][0-9 \u00a0\u202f]*[.,][0-9.,]*[0-9][ %]*$"
_GROUPS = r"[1-9][0-9]{0,2}(?:%s[0-9]{3})+"
_INDIAN = r"[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}"
_SPACED = _GROUPS % "[ ’']"
_WHOLE = rf"(?:[0-9]+|{_SPACED})"
_WITH_POINT = rf"^(?:(?:{_WHOLE}|{_GROUPS % ','}|{_INDIAN})(?:\.[0-9]*)?|\.[0-9]+)$"
_WITH_COMMA = rf"^(?:(?:{_WHOLE}|{_GROUPS % '[.]'})(?:,[0-9]+)?|,[0-9]+)$"
_PARTS = (
    r"^(?<bound>[<>]=?|[≤≥])? ?(?<minus>[-+])?(?<currency>[$€£])? ?"
    r"(?<digits>[.,]?[0-9](?:[0-9.,’' ]*[0-9])?\.?)(?<exponent>e[-+]?[0-9]+)? ?"
    r"(?<unit>[%€]|[\p{L}°][\p{L}°/²³. ]*(?:/[\p{L}0-9.²³^ ]+)?)?$"
)
_LOOKALIKES = dict(
    zip("０１２３４５６７８９．，＜＞％－−–\u00a0\u202f\u2009", "0123456789.,<>%---   ", strict=True)
)
UNIT_SPELLINGS = {
    spelling: unit
    for unit, spellings in {
        "years": ("year", "yrs", "yr", "y"),
        "months": ("month", "mths", "mth", "mos", "mo"),
        "weeks": ("week", "wks", "wk"),
        "days": ("day",),
        "hours": ("hour", "hrs", "hr"),
        "minutes": ("minute", "mins", "min"),
        "kg": ("kgs",),
        "lb": ("lbs",),
        "copies/ml": ("cp/ml", "cps/ml", "c/ml", "copias/ml", "cópias/ml"),
        "ft": ("feet", "foot"),
    }.items()
    for spelling in spellings
}


@dataclass(frozen=True)
class Marks:
    """What is known about a file's decimal mark."""

    decimal: str | None = None
    """"point" or "comma"."""
    certain: bool = False
    """The user said so."""
    delimiter: str | None = None


class Numbers:
    """Distinct, non-null texts, taken apart. Plain numbers take polars' cast, and only the rest need more."""

    def __init__(self, texts: pl.Series, marks: Marks) -> None:
        self._texts, self._marks = texts, marks
        self._point = texts.cast(pl.Float64, strict=False).to_numpy(writable=True)
        self._comma, self._odd = self._point.copy(), np.isnan(self._point)
        self.bounds = np.zeros(len(texts), np.int8)  # -1 for `<50`, 1 for `>1000`
        self.units = pl.repeat("", len(texts), eager=True)  # as `unit_key` gives them
        self.not_detected = np.zeros(len(texts), bool)
        if marks.decimal != "point":
            self._odd |= texts.str.contains(f"^[-+]?{EITHER_MARK}$").to_numpy()
        self._parts = _take_apart(texts.filter(self._odd)) if self._odd.any() else None
        if self._parts is not None:
            arrays = self._point, self._comma, self.bounds, self.not_detected
            for array, part in zip(arrays, ("point", "comma", "bound", "not_detected"), strict=True):
                array[self._odd] = self._parts[part].to_numpy()
            self.units = self.units.scatter(np.flatnonzero(self._odd), self._parts["unit"])
        with np.errstate(invalid="ignore", over="ignore"):
            self.either = np.abs(self._point - self._comma) > 0  # `1,234`
        self.only_comma = np.isnan(self._point) & ~np.isnan(self._comma)

    def settle(self, texts: Texts, words: Mapping[str, float]) -> None:
        """Give each text whose key is among `words` that number, whatever else it could be read as."""
        for key, number in words.items():
            if (told := texts.among([key])).any():
                self._point[told] = self._comma[told] = number
                self.bounds[told] = self.not_detected[told] = self.either[told] = self.only_comma[told] = 0
                self.units = self.units.scatter(np.flatnonzero(told), "")

    def values(self, decimal: str | None) -> np.ndarray:
        """NaN where the text is not a number. `<50` is the nearest number under 50."""
        read = np.where(self.only_comma | (self.either & (decimal == "comma")), self._comma, self._point)
        with np.errstate(over="ignore"):
            past = np.nextafter(read, np.where(self.bounds < 0, -np.inf, np.inf))
        return np.where(self.not_detected, 0.0, np.where(self.bounds == 0, read, past))

    def decimal(self) -> str | None:
        """The mark that these texts and their file point to; None if that is in doubt."""
        if self._parts is None:
            return self._marks.decimal
        return _column_mark(self._parts, self.either[self._odd], self._texts.filter(~self._odd), self._marks)


def file_marks(sample: pl.DataFrame, decimal: str | None, delimiter: str | None) -> Marks:
    """Learn the decimal mark from the numbers in a file's first rows that can be read only one way."""
    if decimal:
        return Marks(decimal, True, delimiter)
    rows = max(50_000 // max(sample.width, 1), 20)
    texts = [column.alias("cell").head(rows) for column in sample if column.dtype == pl.String]
    points = commas = 0
    if texts and pl.concat(texts).str.contains(_MARKED).any():
        cells = pl.concat(text.clear() if text.str.contains(LIST).any() else text for text in texts)
        marked = cells.filter(cells.str.contains(_MARKED))
        digits = marked.str.replace_all(r"[^0-9.,]", "")
        point, comma = (digits.str.contains(pattern) for pattern in (_WITH_POINT, _WITH_COMMA))
        points, commas = int((point & ~comma).sum()), int((comma & ~point).sum())
        if commas < 3 and 2 * commas < (point & comma).sum():
            commas = 0  # A slip of the finger sets no convention.
    if commas > 10 * points:
        return Marks("comma", False, delimiter)
    return Marks("point" if points > 10 * commas or delimiter == "," else None, False, delimiter)


def _take_apart(texts: pl.Series) -> pl.DataFrame:
    """Each text's value with a decimal point and with a decimal comma, where it has one."""
    text = pl.first().str.replace_many(_LOOKALIKES).str.strip_chars(" \t\r\n\0'").str.to_lowercase()
    text = (
        text.str.replace(r'^="(.*)"$', "$1")
        .str.replace(r"^([0-9]{2,}) ?\+$", ">$1")
        .str.strip_chars_end(" *")
    )
    digits = pl.col("digits")

    def value(pattern: str, grouping: str) -> pl.Expr:
        plain = digits.str.replace_all(grouping, "").str.replace(",", ".", literal=True)
        number = pl.concat_str("minus", plain, "exponent", ignore_nulls=True).cast(pl.Float64, strict=False)
        return pl.when(digits.str.contains(pattern)).then(number)

    parts = (
        in_plain_forms(texts.to_frame("text").select(text).to_series())
        .to_frame("text")
        .with_columns(parts=pl.first().str.extract_groups(_PARTS))
        .unnest("parts")
    )
    return parts.select(
        "digits",
        point=pl.coalesce(value(_WITH_POINT, r"[ ’',]"), pl.col("text").cast(pl.Float64, strict=False)),
        comma=value(_WITH_COMMA, r"[ ’'.]"),
        bound=pl.when(pl.col("bound") == "<").then(-1).when(pl.col("bound") == ">").then(1).otherwise(0),
        unit=pl.coalesce("currency", "unit", pl.lit("")).str.strip_chars(". ").replace(UNIT_SPELLINGS),
        not_detected=pl.col("text") == NOT_DETECTED,
    )


def _column_mark(parts: pl.DataFrame, either: np.ndarray, plain: pl.Series, marks: Marks) -> str | None:
    """How to read a column's `1,234` or `1.234`; None if that is in doubt."""
    if marks.certain:
        return marks.decimal
    point, comma = parts["point"].is_not_null(), parts["comma"].is_not_null()
    commas = int((comma & ~point).sum())
    points = int((point & ~comma).sum()) + int(plain.str.contains(".", literal=True).sum())
    dotted = parts["digits"].filter(either).str.contains(".", literal=True)
    if commas:
        outvoted = marks.decimal == "point" or (marks.decimal is None and commas < 3 and dotted.any())
        return None if points or outvoted else "comma"
    if points:
        return "point"
    if marks.decimal:
        # Between commas, another column's `1,2` may be two ticked boxes, which prove nothing.
        return None if (marks.decimal, marks.delimiter) == ("comma", ",") else marks.decimal
    # Nothing else in the file has a mark. Beside 566, a 2,063 is a count; a 2.063 might be.
    digits = pl.concat([parts["digits"].filter(~either).drop_nulls(), plain])
    beside_counts = digits.str.contains(r"^[0-9]{2,}$").any()
    if marks.delimiter == ";" or dotted.any() != dotted.all():
        return None
    return "point" if beside_counts != dotted.all() else None


def unit_key(unit: str) -> str:
    """`Yrs` and `year` are one unit."""
    return UNIT_SPELLINGS.get(unit.lower(), unit.lower())


def unit_in_name(unit: str, name: str) -> bool:
    words = name_words(unit)
    return bool(words) and list(map(unit_key, name_words(name)[-len(words) :])) == list(map(unit_key, words))


def coded(
    values: np.ndarray, codes: tuple[str, ...], ranges: Sequence[tuple[float, float]] = ()
) -> np.ndarray:
    """Which numbers are among the missing codes, or in a range of them."""
    found = np.zeros(len(values), bool)
    if codes:
        texts = pl.Series(codes, dtype=pl.String).str.replace(r",(\d\d?)$", ".$1")
        found = np.isin(values, texts.cast(pl.Float64, strict=False).drop_nulls().to_numpy())
    for low, high in ranges:
        found |= (values >= low) & (values <= high)
    return found


def doubtful_mark(column: str, text: str) -> Finding:
    message = f"In {column!r}, {text.strip()!r} could have a decimal mark or a thousands separator."
    choices = [Choice(f"Decimals follow a {mark}", {"decimal": mark}) for mark in ("point", "comma")]
    return Finding("decimal_mark", "stop", column, message, choices)
