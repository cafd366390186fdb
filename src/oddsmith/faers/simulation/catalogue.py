"""The drugs, terms and regimens of the simulated world. A few names are real; every effect is invented."""

from functools import cache

import numpy as np
import polars as pl

DRUGS, INGREDIENTS, TERMS, SENDERS = 40_000, 6_000, 12_000, 1_500

# Micrograms and frequency as they truly are; then dose_amt, dose_unit, dose_freq and dose_vbm as written.
_REGIMENS = [
    (20.0, "daily", "20", "UG", "QD", "20 UG/DAY"),
    (70_000.0, "weekly", "70", "MG", "/wk", "70 MG, 1 IN 1 WK, ORAL"),
    (60_000.0, "every 6 months", "60", "MG", None, "60 mg, q6mo"),
    (5_000.0, "yearly", "5", "MG", "/YR", "5 MG ONCE A YEAR IV"),
    (35_000.0, "weekly", "35", "MG", "/WK", "35 MG, QWK"),
    (60_000.0, "daily", "60", "MG", "QD", "60 MG, DAILY (1/D)"),
    (150_000.0, "monthly", "150", "MG", "/MONTH", "150 MILLIGRAM, QMO"),
    (3_000.0, "every 3 months", "3", "MG", "/trimester", "3 MG EVERY THREE MONTHS"),
    (5_000.0, "once", "5", "MG", "1X", "5 MG ONCE IV"),
    (1_500_000.0, "twice daily", "1.5", "GM", "BID", "1.5 G, 2X/DAY"),
    (250.0, "3 times daily", ".25", "MG", "Q8H", "0.25 MG TID PO"),
    (40_000.0, "every 2 weeks", "40", "MG", "QOW", "40 MG EVERY OTHER WEEK"),
    (10_000.0, "daily", "10", "MG", "HS", "10 milligram, qd"),
    (100.0, "as needed", "100", "UG", "PRN", "100 MCG, AS NEEDED"),
    (None, "daily", "2", "DF", "QD", "2 DF, QD"),
    (None, "every 3 weeks", "8", "MG/KG", "Q3W", "8 MG/KG, Q3WK"),
    (200_000.0, None, "200", "MG", "UNK", "200 MG, UNK"),
    (None, None, None, None, None, "5-10 MG EVERY 4 TO 6 HOURS"),
    (None, None, None, None, None, '"HALF A TABLET, AS DIRECTED BY THE PHYSICIAN'),
    (None, None, None, None, None, "UNK"),
]
REGIMENS = pl.DataFrame(
    _REGIMENS, ["dose_ug", "frequency", "dose_amt", "dose_unit", "dose_freq", "dose_vbm"], orient="row"
)

# Name, ingredient, usual regimen, and an invented shift in the log-odds of a severe outcome.
BONE_DRUGS = [
    ("FORTEO", "TERIPARATIDE", 0, 0.6),
    ("FOSAMAX", "ALENDRONATE SODIUM", 1, 0.0),
    ("PROLIA", "DENOSUMAB", 2, -0.4),
    ("RECLAST", "ZOLEDRONIC ACID", 3, 0.1),
    ("ACLASTA", "ZOLEDRONIC ACID", 3, 0.3),
    ("ACTONEL", "RISEDRONATE SODIUM", 4, 0.2),
    ("EVISTA", "RALOXIFENE HYDROCHLORIDE", 5, 0.0),
    ("BONIVA", "IBANDRONATE SODIUM", 6, -0.7),
    ("ZOLEDRONIC ACID", "ZOLEDRONIC ACID", 8, -0.3),
    ("ALENDRONATE SODIUM", "ALENDRONATE SODIUM", 1, 0.1),
    ("BONVIVA", "IBANDRONATE SODIUM", 7, -0.5),
    ("ATELVIA", "RISEDRONATE SODIUM", 4, 0.0),
]
BONE_TERMS = [
    "Osteoporosis",
    "Osteoporosis postmenopausal",
    "Osteopenia",
    "Senile osteoporosis",
    "Osteoporosis prophylaxis",
]

# Positions of a drug and a term. The first drug causes its reaction. The second is only given to the old,
# who have its reaction more often whatever they take.
CAUSED, CONFOUNDED = (0, 1000), (2, 1001)

_SYLLABLES = [consonant + vowel for consonant in "BDFGKLMNPRSTVXZ" for vowel in "AEIOU"]


@cache
def drug_table() -> pl.DataFrame:
    """`drugname`, `prod_ai`, `regimen`, `shift` and `nda_num` of every drug. The bone drugs come first."""
    rng = np.random.default_rng(1)
    count = DRUGS - len(BONE_DRUGS)
    ingredients = _coined(
        rng, INGREDIENTS, ["MAB", "STATIN CALCIUM", "NE HYDROCHLORIDE", "PRIL", "ZOLE SODIUM"]
    )
    invented = pl.DataFrame(
        {
            "drugname": _coined(rng, count, ["X", "L", "N FORTE", "STEN", "DINE (UNSPECIFIED)", "R XR"]),
            "prod_ai": ingredients.gather(rng.integers(INGREDIENTS, size=count)),
            "regimen": rng.integers(REGIMENS.height, size=count),
            "shift": rng.normal(0, 0.5, count),
        }
    )
    drugs = pl.concat([pl.DataFrame(BONE_DRUGS, invented.schema, orient="row"), invented])
    return drugs.with_columns(
        nda_num=pl.Series(rng.integers(220_000, size=DRUGS)).cast(pl.String).str.zfill(6)
    )


@cache
def terms() -> pl.Series:
    """Every term, in MedDRA's mixed case. The bone terms come first."""
    endings = ["lgia", "tic disorder", "sis", "l infection", "nal pressure increased", "pathy"]
    coined = _coined(np.random.default_rng(2), TERMS - len(BONE_TERMS), endings)
    return pl.concat([pl.Series(BONE_TERMS), coined.str.head(1) + coined.str.slice(1).str.to_lowercase()])


@cache
def senders() -> pl.Series:
    return _coined(np.random.default_rng(3), SENDERS, ["", "X", " INC", " PHARMA"])


def _coined(rng: np.random.Generator, count: int, endings: list[str]) -> pl.Series:
    """Distinct made-up words of four syllables and an ending."""
    base = len(_SYLLABLES)
    numbers = rng.choice(base**4, count, replace=False)
    words = pl.Series(endings).gather(rng.integers(len(endings), size=count))
    for place in range(4):
        words = pl.Series(_SYLLABLES).gather(numbers // base**place % base) + words
    return words
