"""What happened in each simulated report: the true values, beside the way FDA's files would write them."""

import numpy as np
import polars as pl

from oddsmith.faers.quarters import FIRST_REFILLED, FIRST_WITH_COUNTRY, is_legacy
from oddsmith.faers.simulation.catalogue import (
    BONE_DRUGS,
    BONE_TERMS,
    CONFOUNDED,
    DRUGS,
    REGIMENS,
    TERMS,
    drug_table,
    terms,
)
from oddsmith.faers.simulation.draws import Draws

BONE_SHARE = 0.3
"""Far above the real share, so that a small simulation has a cohort worth fitting."""


def draw_reports(keys: pl.DataFrame, quarter: str, rng: np.random.Generator) -> pl.DataFrame:
    """Add a patient, a suspect drug and an outcome to each report. True values are named `true_*`."""
    draw = Draws(rng, keys.height)
    reports = _with_suspect(_with_patient(keys, quarter, draw), quarter, draw)
    return _with_outcome(_with_dates(reports, quarter, draw), draw)


def _with_patient(reports: pl.DataFrame, quarter: str, draw: Draws) -> pl.DataFrame:
    years = pl.Series(draw.rng.normal(64, 13, draw.rows).clip(18, 99).astype(np.int64))
    unit = draw.pick(["YR", "DEC", "MON", "DY", "no unit", "mistyped", "unknown"], [70, 3, 2, 2, 1, 0.2, 20])
    reports = reports.with_columns(years=years, unit=unit)
    year, decade, fourth = pl.col("years"), pl.col("years") // 10, pl.col("years") // 4
    # Each unit gives the true age, and the number written. Four years are exactly 1,461 days.
    ages = {
        "YR": (year, year),
        "DEC": (decade * 10, decade),
        "MON": (year + 0.5, year * 12 + 6),
        "DY": (fourth * 4, fourth * 1461),
        "no unit": (year, year),
        "mistyped": (pl.lit(None), year + 700),
    }
    sex = draw.pick(["F", "M", "UNK", None], [62, 28, 1, 9])
    place = draw.pick(range(4), [70, 10, 10, 10])
    country = pl.Series(["US", "JP", "GB", "CA"]).gather(place)
    country_name = pl.Series(["UNITED STATES", "JAPAN", "UNITED KINGDOM", "CANADA"]).gather(place)
    job = draw.pick(range(5), [40, 25, 20, 6, 9])
    kilograms = draw.sometimes(0.2, draw.integers(400, 1200) / 10)
    return reports.with_columns(
        true_age=pl.coalesce(pl.when(unit=u).then(true) for u, (true, _) in ages.items()).cast(pl.Float64),
        age=pl.coalesce(pl.when(unit=u).then(written) for u, (_, written) in ages.items()),
        age_cod=unit.replace({"no unit": None, "unknown": None, "mistyped": "YR"}),
        true_year=pl.lit(int(quarter[:4]), pl.Int16),
        true_sex=sex.replace_strict({"F": "Female", "M": "Male"}, default=None),
        sex=sex,
        true_weight_kg=kilograms.round(1),
        wt=kilograms.round(1),
        wt_cod=pl.when(kilograms.is_not_null()).then(pl.lit("KG")),
        true_reporter=pl.Series(
            ["consumer", "physician", "other health professional", "pharmacist", None]
        ).gather(job),
        occp_cod=pl.Series(["CN", "MD", "OT" if quarter < "2020Q1" else "HP", "PH", None]).gather(job),
        true_country=country if quarter >= FIRST_WITH_COUNTRY else pl.lit(None, pl.String),
        reporter_country=country_name if is_legacy(quarter) else country,
        occr_country=country,
    )


def _with_suspect(reports: pl.DataFrame, quarter: str, draw: Draws) -> pl.DataFrame:
    bone = draw.chance(BONE_SHARE)
    drug = draw.popular(0, len(BONE_DRUGS), 2).zip_with(bone, draw.popular(len(BONE_DRUGS), DRUGS))
    drug = drug.set(bone & (reports["years"] >= 80), CONFOUNDED[0])
    term = draw.popular(0, len(BONE_TERMS), 1).zip_with(bone, draw.popular(len(BONE_TERMS), TERMS))
    suspect = drug_table()[drug]
    regimen = REGIMENS[suspect["regimen"].zip_with(draw.chance(0.85), draw.integers(0, REGIMENS.height))]
    has_text = draw.chance(0.7)
    has_codes = draw.chance(0 if is_legacy(quarter) else 0.6)
    has_frequency = has_text | (has_codes & regimen["dose_freq"].is_not_null())
    return reports.with_columns(
        *(pl.when(has_codes).then(regimen[code]) for code in ("dose_amt", "dose_unit", "dose_freq")),
        drug=drug,
        shift=suspect["shift"],
        true_drug=suspect["drugname"],
        true_ingredient=suspect["prod_ai"],
        true_indication=draw.sometimes(0.85, terms().gather(term)),
        true_dose_ug=pl.when(has_text | has_codes).then(regimen["dose_ug"]),
        true_frequency=pl.when(has_frequency).then(regimen["frequency"]),
        dose_vbm=pl.when(has_text).then(regimen["dose_vbm"]),
    )


def _with_dates(reports: pl.DataFrame, quarter: str, draw: Draws) -> pl.DataFrame:
    """Dates are known to the day, month or year, or not at all. A few starts are late, or mistyped."""
    days = draw.popular(0, 3000, 20).zip_with(draw.chance(0.95), draw.integers(-60, 0))
    event = pl.col("received") - pl.duration(days=pl.lit(draw.integers(60, 400)))
    reports = reports.with_columns(event=event, start=event - pl.duration(days=pl.lit(days)))
    trusted = (days >= 0) & pl.lit(True)
    for name, filled in [("event", not "2012Q4" <= quarter < FIRST_REFILLED), ("start", is_legacy(quarter))]:
        digits = draw.pick([8, 6, 4, 0], [75, 8, 5, 12])
        text = as_digits(pl.col(name)).str.head(digits)
        text = pl.concat_str(text, pl.lit("0101")).str.head(8) if filled else text
        reports = reports.with_columns(pl.when(digits > 0).then(text).alias(f"{name}_dt"))
        # Where unknown days are filled, a true 1st cannot be told from a filled one.
        trusted &= (digits == 8) & (pl.col(name).dt.day() != (1 if filled else 0))
    mistyped = draw.chance(0.003)
    return reports.with_columns(
        start_dt=pl.when(mistyped)
        .then("1" + pl.col("start_dt").str.slice(1).str.replace("^9", "0"))
        .otherwise("start_dt"),
        true_duration_days=pl.when(trusted & ~mistyped).then(days),
    )


def _with_outcome(reports: pl.DataFrame, draw: Draws) -> pl.DataFrame:
    male = reports["true_sex"].eq_missing("Male")
    log_odds = (-0.6 + reports["shift"] + 0.025 * (reports["years"] - 64) + 0.3 * male).to_numpy()
    return reports.with_columns(true_severe=draw.chance(1 / (1 + np.exp(-log_odds))).cast(pl.Int8))


def as_digits(date: pl.Expr) -> pl.Expr:
    """A date as YYYYMMDD."""
    number = date.dt.year() * 10_000 + date.dt.month().cast(pl.Int32) * 100 + date.dt.day()
    return number.cast(pl.String)
