from pathlib import Path

import polars as pl
import pytest

from oddsmith.faers.cohorts.dosing import read_dose_text, read_regimens
from oddsmith.faers.cohorts.frequencies import read_code
from tests.outside import shared

CLEAR = {
    "20 UG/DAY": (20, "daily"),
    "20 µg, qd": (20, "daily"),
    "3600 MG ONCE PO": (3_600_000, "once"),
    "60 mg, q6mo": (60_000, "every 6 months"),
    "60 MG TWICE A YEAR": (60_000, "every 6 months"),
    "60 MG SEMI-ANNUALLY": (60_000, "every 6 months"),
    "60MG EVERY SIX MONTHS SC": (60_000, "every 6 months"),
    "5 MG, Q12MO": (5_000, "yearly"),
    "5 MG ONCE YEARLY": (5_000, "yearly"),
    "70 MG, 1 IN 7 D": (70_000, "weekly"),
    "150 MG, 1 IN 1 M": (150_000, "monthly"),
    "3 MG QUARTERLY": (3_000, "every 3 months"),
    "0.125MG Q12H": (125, "twice daily"),
    "1 TABLET (20 MG), SIX TIMES A DAY": (20_000, "6 times daily"),
    "100 mg 1 every 1 day": (100_000, "daily"),
    "250 MG, TID FOR 10 DAYS": (250_000, "3 times daily"),
}
DOUBTFUL = {
    "5-10 MG DAILY": (None, "daily"),
    "5?325 MG, PRN": (None, "as needed"),
    "5 MG/100 ML, YEARLY": (None, "yearly"),
    "8 MG/KG": (None, None),
    "145 ?G, QD": (None, "daily"),
    "1,000 MG": (None, None),
    "1.000 MG": (None, None),
    "2,5 MG": (None, None),
    ".5 MG": (None, None),
    "<5 MG": (None, None),
    "50 UG/HR": (None, None),
    "2 TABLETS 35 MG WEEKLY": (None, "weekly"),
    "HALF AN 800MG TABLET": (None, None),
    "STRENGTH: 5 MG": (None, None),
    "DAILY DOSE 160 MG": (None, None),
    "16 MILLIGRAM DAILY;": (None, None),
    "35 MG; 5 MG DAILY": (None, None),
    "400 MG EVERY 6 WEEKS, THEN EVERY 8 WEEKS": (None, None),
    "1 G, 3-4 TIMES /WEEK": (None, None),
    "40 MG BIWEEKLY": (None, None),
    "40 MG, BIW": (None, None),
    "40 MG BI-MONTHLY": (None, None),
    "15 MG, 21 IN 28 D": (15_000, None),
    "20 MG, QMO (EVERY 4 WEEKS)": (20_000, None),
    "NOT 5 MG DAILY": (None, None),
    " ": (None, None),
}


def test_clear_text_is_read_and_doubtful_text_is_a_gap():
    expected = CLEAR | DOUBTFUL
    stated = read_dose_text(pl.Series(list(expected))).select("text", "dose_ug", "frequency")
    assert {text: tuple(read) for text, *read in stated.rows()} == expected


@pytest.mark.parametrize(
    ("name", "codes"),
    {
        "once": "1X X1",
        "daily": "QD HS",
        "twice daily": "BID Q12H",
        "every 5 hours": "Q5H",
        "twice weekly": "BIW",
        "weekly": "QW /wk /WK",
        "every 3 weeks": "Q3W",
        "monthly": "QM /month /MONTH",
        "every 3 months": "/trimester",
        "yearly": "/YR",
        None: "UNK 999",
    }.items(),
)
def test_frequency_codes(name, codes):
    assert {read_code(code) for code in codes.split()} == {name}


def regimens(*rows):
    return read_regimens(pl.DataFrame(rows, ["dose_vbm", "dose_amt", "dose_unit", "dose_freq"], orient="row"))


def test_text_fills_the_coded_fields_that_are_empty():
    read = regimens(
        ("AS DIRECTED", "1.1", "GM", "/wk"),
        ("60 MG Q6MO", "60", "MG", None),
        ("70 MG WEEKLY", "1", "DF", "999"),
        ("70 MG", "70", None, None),
        (None, "0", "MG", "UNK"),
    )
    assert read[:, :4].rows() == [
        (1_100_000, "weekly", False, False),
        (60_000, "every 6 months", False, True),
        (None, "weekly", False, True),
        (70_000, None, True, False),
        (None, None, False, False),
    ]


def test_text_that_contradicts_a_code_gives_a_gap():
    expected = {
        ("7 mg/kg weekly", "7", "MG", "/WK"): (None, "weekly"),
        ("375 mg/m², on day 1 of the cycle", "375", "MG", None): (None, None),
        ("7 mg/kg weekly", "490", "MG", "/WK"): (490_000, "weekly"),
        ("40 mg twice daily", "40", "MG", "QD"): (40_000, None),
        ("40 mg twice daily", "80", "MG", "QD"): (None, None),
        ("40 mg twice daily with water", "80", "MG", "QD"): (None, None),
        ("40 mg q12h", "0.04", "GM", "BID"): (40_000, "twice daily"),
        ("20 mcg daily", "20", "MG", "QD"): (None, "daily"),
        ("2 tablets of 35 mg, once in the morning", "70", "MG", "QD"): (70_000, "daily"),
    }
    assert regimens(*expected)[:, :2].rows() == list(expected.values())


def test_the_figures_that_the_manual_gives_for_real_text():
    """The sample is model-labelled. Its rows, from 0, are `random.Random(2027).sample(range(883), 100)`."""
    texts = pl.read_csv(shared("faers/dose_text.csv"), infer_schema=False).select(text="dose_vbm")
    read = texts.join(read_dose_text(texts["text"].unique()), on="text", how="left", maintain_order="left")
    labels = pl.read_csv(Path(__file__).parents[1] / "data" / "dose_text_labels.csv")
    manual = (Path(__file__).parents[3] / "docs" / "faers.md").read_text(encoding="utf-8")
    for column in ("dose_ug", "frequency"):
        sample = read[column].gather(labels["row"])
        wrong = (sample.is_not_null() & sample.ne_missing(labels[column])).sum()
        count = read[column].count()
        figures = f"{count} ({count / 883:.0%}) | {labels[column].count()} | {sample.count()} | {wrong} |"
        assert f"| `{column}` | {figures}" in manual
