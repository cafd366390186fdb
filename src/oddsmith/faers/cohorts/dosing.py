"""Dose in micrograms, and frequency, from FDA's coded fields or the reporter's free text.

Text is cut into tokens, and is read only if every token is understood. So a range, a taper, a strength or
any word that might change the meaning gives a gap, never a guess.
"""

import re
from functools import lru_cache
from typing import NamedTuple

import polars as pl

from oddsmith.faers.cohorts.frequencies import FREQUENCY, NUMBER, ONCE, read_code, read_phrase
from oddsmith.faers.cohorts.spellings import code, number, read_each
from oddsmith.tables.distinct import Distinct

_SPELLINGS = {
    1e9: "KG",
    1e6: "G GM GMS GRAM GRAMS",
    1e3: "MG MGS MILLIGRAM MILLIGRAMS",
    1.0: "UG MCG MUG MICROG MICROGRAM MICROGRAMS",
    1e-3: "NG NANOGRAM NANOGRAMS",
    1e-6: "PG",
}
MICROGRAMS = {unit: factor for factor, units in _SPELLINGS.items() for unit in units.split()}

_MASS = "|".join(unit for unit in MICROGRAMS if unit != "KG")
_FORM = (
    r"DF|DOSAGE FORMS?|DOSE|TAB(?:LET)?S?|CAP(?:SULE)?S?|PILLS?|PUFFS?|SPRAYS?|DROPS?|GTT|PATCH(?:ES)?"
    r"|INJECTION|INFUSION|IMPLANT"
)
_OTHER_UNIT = r"ML|MILLILIT(?:RE|ER)S?|I?U|MIU|(?:INTERNATIONAL )?UNITS?|MEQ|MMOL|PERCENT|UNK|\?G"
_FIGURES = r"[0-9]+(?:[.,][0-9]+)*"
_PER = rf"(?: ?(?:/|PER) ?(?:{_FIGURES} ?)?(?:KG|KILOGRAM|M2|M\*\*2|M\^2|SQ\. METER|ML|MILLILIT(?:RE|ER))\b)"
_QUANTITY = (
    rf"(?:\.?{_FIGURES}(?: ?(?:[-/?]|TO) ?{_FIGURES})*|\b{NUMBER}) ?"
    rf"(?:(?:{_MASS}|{_FORM}|{_OTHER_UNIT})\b|%)(?:\(S\))?{_PER}*"
)
_COURSE = rf"\b(?:FOR|OVER) {NUMBER} ?(?:MIN(?:UTE)?S?|HOURS?|DAYS?|WEEKS?|MONTHS?|YEARS?)\b"
# "16 MILLIGRAM DAILY;" is how some senders write the total of 8 mg twice a day.
_TOTAL = r"\b(?:DAILY|WEEKLY|MONTHLY) DOS(?:AG)?E\b|\bDAILY;$"
_TOKEN = rf"{_TOTAL}|{_COURSE}|{FREQUENCY}|{_QUANTITY}|[A-Z]+|[^ ,;:.()\[\]/?-]"

# "1,000" and "1.000" are a thousand or one; in legacy text ".5" may be "<5". None of them is matched.
_ONE_MASS = re.compile(rf"(?![1-9]\d*\.000\D)(\d+(?:\.\d+)?) ?({_MASS})(?:\(S\))?")
_RELATIVE = re.compile(
    rf"(\d*[.,]?\d+) ?({_MASS})(?:\(S\))? ?(?:/|PER) ?(?:KG|KILOGRAM|M2|M\*\*2|M\^2|SQ\. METER).*"
)
_HARMLESS = re.compile(
    rf"{_COURSE}|(?:1|ONE) ?(?:{_FORM})(?:\(S\))?|{_FORM}"
    r"|U|UNK|UNKNOWN|UNSPECIFIED|OTHER|FREQ|FREQUENCY|DOSAGE"
    r"|PO|ORAL|ORALLY|PER|BY|MOUTH|IV|IM|SC|SQ|SUBQ|IH|INTRAVENOUS(?:LY)?|SUBCUTANEOUS(?:LY)?|INTRAMUSCULAR"
    r"|TRANSDERMAL|TOPICAL|NASAL|VAGINAL|INHALATION|DRIP|BOLUS|NOS|TAKE|TAKEN|WITH|MEALS|FOOD|AS|DIRECTED"
)
_SCHEDULE = re.compile(r"CYC|CYCLIC|CYCLICAL")


class _Token(NamedTuple):
    micrograms: float | None = None
    frequency: str | None = None
    clouds_dose: bool = False
    clouds_frequency: bool = False
    relative: float | None = None
    """Micrograms for each kilogram or square metre."""


_TOKEN_SCHEMA = pl.Schema(
    zip(_Token._fields, [pl.Float64(), pl.String(), pl.Boolean(), pl.Boolean(), pl.Float64()], strict=True)
)


@lru_cache(maxsize=200_000)
def _meaning(token: str) -> _Token:
    if re.fullmatch(FREQUENCY, token):
        frequency = read_phrase(token)
        return _Token(frequency=frequency, clouds_frequency=frequency is None)
    if mass := _ONE_MASS.fullmatch(token):
        micrograms = round(float(mass[1]) * MICROGRAMS[mass[2]], 9)
        return _Token(micrograms, clouds_dose=micrograms == 0)
    if mass := _RELATIVE.fullmatch(token):
        relative = round(float(mass[1].replace(",", ".")) * MICROGRAMS[mass[2]], 9)
        return _Token(clouds_dose=True, relative=relative)
    if _HARMLESS.fullmatch(token):
        return _Token()
    return _Token(
        clouds_dose=not _SCHEDULE.fullmatch(token), clouds_frequency=not re.fullmatch(_QUANTITY, token)
    )


def read_dose_text(texts: pl.Series) -> pl.DataFrame:
    """Each `text` of these distinct ones, with the `dose_ug` and `frequency` that it states beyond doubt.

    Also all the `masses`, `relative` doses and `frequencies` that it mentions, in doubt or not.
    """
    tidy = (
        pl.col("text")
        .str.replace_many(["µ", "μ", "²"], ["u", "u", "2"])
        .str.to_uppercase()
        .str.replace_all(r"\s+", " ")
    )
    distinct = texts.to_frame("text")
    tokens = distinct.with_columns(token=tidy.str.strip_chars().str.extract_all(_TOKEN))
    tokens = tokens.explode("token").drop_nulls("token")
    vocabulary = tokens["token"].unique()
    meanings = pl.DataFrame([_meaning(token) for token in vocabulary], _TOKEN_SCHEMA, orient="row")
    tokens = tokens.join(meanings.with_columns(vocabulary), on="token")
    stated = tokens.group_by("text").agg(
        agreed("micrograms").alias("dose_ug"),
        agreed("frequency").alias("frequency"),
        pl.col("clouds_dose", "clouds_frequency").any(),
        pl.col("relative").drop_nulls(),
        masses=pl.col("micrograms").drop_nulls(),
        # Among other words, "once" is as often part of "once in the morning".
        frequencies=pl.col("frequency").filter(pl.col("frequency") != ONCE),
        # In "35 MG; 5 MG DAILY" the frequency belongs to only one of two regimens.
        uneven=(pl.col("micrograms").min() != pl.col("micrograms").max())
        & (pl.col("frequency").count() == 1),
    )
    partly = pl.col("uneven").fill_null(False) & pl.col("text").str.contains(";", literal=True)
    stated = stated.select(
        "text",
        "masses",
        "relative",
        "frequencies",
        pl.when(~pl.col("clouds_dose")).then("dose_ug"),
        pl.when(~pl.col("clouds_frequency") & ~partly).then("frequency"),
    )
    return distinct.join(stated, on="text", how="left", maintain_order="left")


def agreed(column: str) -> pl.Expr:
    """In a group, the one value that a column takes; a gap if it takes several."""
    values = pl.col(column)
    return pl.when(values.min() == values.max()).then(values.min())


def read_regimens(rows: pl.DataFrame) -> pl.DataFrame:
    """For each row of DRUG in turn: `dose_ug`, `frequency`, whether each was read from the text, and
    whether each is a gap because the text contradicts the code."""
    units, codes, texts = (Distinct(rows[field]) for field in ("dose_unit", "dose_freq", "dose_vbm"))
    unit = pl.select(code(pl.lit(units.texts))).to_series()
    amount = read_each(rows["dose_amt"], number)
    factor = unit.replace_strict(MICROGRAMS, default=None, return_dtype=pl.Float64)
    micrograms = (amount * units.by_row(factor)).round(9)
    coded = pl.select(
        # A coded dose in tablets or millilitres is a gap.
        has_coded_dose=(amount.is_not_null() & units.by_row(~unit.is_in(["", "UNK"]))).fill_null(False),
        coded_dose=pl.when(micrograms.is_finite() & (micrograms > 0)).then(micrograms),
        coded_frequency=codes.by_row(pl.Series(map(read_code, codes.texts), dtype=pl.Categorical)),
    )
    read = read_dose_text(texts.texts)
    stated = read.select("dose_ug", pl.col("frequency").cast(pl.Categorical))
    regimens = coded.with_columns(map(texts.by_row, stated))
    regimens = regimens.hstack(_conflicts(coded.with_columns(text=texts.cells.to_physical()), read))
    dose = pl.when("has_coded_dose").then("coded_dose").otherwise("dose_ug")
    return regimens.select(
        pl.when(~pl.col("dose_conflict")).then(dose).alias("dose_ug"),
        pl.when(~pl.col("frequency_conflict"))
        .then(pl.coalesce("coded_frequency", "frequency"))
        .alias("frequency"),
        (~pl.col("has_coded_dose") & pl.col("dose_ug").is_not_null()).alias("dose_from_text"),
        (pl.col("coded_frequency").is_null() & pl.col("frequency").is_not_null()).alias(
            "frequency_from_text"
        ),
        "dose_conflict",
        "frequency_conflict",
    )


def _conflicts(coded: pl.DataFrame, read: pl.DataFrame) -> pl.DataFrame:
    """Where the text contradicts a code. Senders code "7 mg/kg" as 7 mg, and "40 mg twice daily" as 80 mg QD."""
    keys = ["text", "coded_dose", "coded_frequency"]
    both = coded.select(keys).drop_nulls("text").unique()
    both = both.hstack(read.drop("text")[both["text"]])
    dose, frequency = pl.col("coded_dose"), pl.col("coded_frequency").cast(pl.String)

    def lacks(mentions: str, value: pl.Expr) -> pl.Expr:
        return (
            value.is_not_null() & (pl.col(mentions).list.len() > 0) & ~pl.col(mentions).list.contains(value)
        )

    other_frequency = (pl.col("frequency") != frequency) | lacks("frequencies", frequency)
    per_size = dose.is_not_null() & pl.col("relative").list.contains(dose)
    other_dose = (pl.col("dose_ug") != dose) | per_size | (other_frequency & lacks("masses", dose))
    found = both.select(*keys, dose_conflict=other_dose, frequency_conflict=other_frequency)
    found = found.filter(pl.col("dose_conflict") | pl.col("frequency_conflict"))
    joined = coded.join(found, on=keys, how="left", nulls_equal=True, maintain_order="left")
    return joined.select(pl.col("dose_conflict", "frequency_conflict").fill_null(False))
