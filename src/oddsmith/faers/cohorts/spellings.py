"""Names, codes and numbers in FDA's text. FAERS repeats itself, so each distinct text is read once."""

from collections.abc import Callable

import polars as pl

from oddsmith.tables.distinct import Distinct

Reading = Callable[[pl.Expr], pl.Expr]


def read_each(texts: pl.Series, reading: Reading) -> pl.Series:
    """`reading` applied to every row of `texts`, under the same name. A null stays null."""
    distinct = Distinct(texts)
    return distinct.by_row(pl.select(reading(pl.lit(distinct.texts))).to_series()).alias(texts.name)


def number(text: pl.Expr) -> pl.Expr:
    return text.str.strip_chars().cast(pl.Float64, strict=False)


def date_number(text: pl.Expr) -> pl.Expr:
    """A date as the number YYYYMMDD, with 00 for an unknown month or day, and all nines if unreadable.

    A spreadsheet or a data frame may have saved 20250920 again as 20250920.0 or 2025-09-20.
    """
    digits = (
        text.str.strip_chars().str.replace(r"\.0*$|[ T]00:00:00$", "").str.replace_all("-", "", literal=True)
    )
    whole = digits.str.extract(r"^([0-9]{4}(?:[0-9]{2}){0,2})$").str.pad_end(8, "0").cast(pl.Int32)
    return pl.when(text.str.contains("[0-9]")).then(whole.fill_null(99_999_999))


def code(text: pl.Expr) -> pl.Expr:
    return text.str.strip_chars().str.to_uppercase()


def decoded(codes: pl.Series, meanings: dict, dtype: pl.DataType | type[pl.DataType]) -> pl.Series:
    """What each code stands for; a gap for any other text."""
    return read_each(codes, lambda text: code(text).replace_strict(meanings, default=None).cast(dtype))


def drug_name(text: pl.Expr) -> pl.Expr:
    """Upper case, single spaces, no final full stop."""
    name = text.str.to_uppercase().str.replace_all(r"\s+", " ").str.replace_all("^", "'", literal=True)
    return name.str.strip_chars_start().str.strip_chars_end(" .").replace("", None)


def term(text: pl.Expr) -> pl.Expr:
    """Sentence case, since the eras write the same term in different cases."""
    name = drug_name(text)
    return name.str.head(1) + name.str.slice(1).str.to_lowercase()
