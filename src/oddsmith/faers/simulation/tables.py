"""The seven tables of a simulated quarter: each report's suspect drug among rows that must not be mistaken
for it, in about the numbers and widths of a real quarter."""

import numpy as np
import polars as pl

from oddsmith.faers.quarters import is_legacy
from oddsmith.faers.simulation.catalogue import (
    CAUSED,
    CONFOUNDED,
    DRUGS,
    REGIMENS,
    SENDERS,
    TERMS,
    drug_table,
    senders,
    terms,
)
from oddsmith.faers.simulation.draws import Draws
from oddsmith.faers.simulation.reports import as_digits

_REPORT = ["report", "primaryid", "caseid"]
_DOSING = ["dose_amt", "dose_unit", "dose_freq", "dose_vbm"]


def draw_tables(
    reports: pl.DataFrame, quarter: str, rng: np.random.Generator
) -> tuple[dict[str, pl.DataFrame], pl.Series]:
    """The tables under the store's column names, and each report's true number of other drugs."""
    reports = reports.with_row_index("report")
    drugs = _drugs(reports, quarter, rng)
    others = drugs.filter(pl.col("drug") != pl.col("suspect_drug")).select("report", "drug").unique()
    tables = {
        "demo": _demo(reports, Draws(rng, reports.height)),
        "drug": _drug_rows(drugs, quarter, Draws(rng, drugs.height)),
        "indi": _indications(drugs, quarter, Draws(rng, drugs.height)),
        "ther": _therapies(drugs, Draws(rng, drugs.height)),
        "outc": _outcomes(reports, Draws(rng, reports.height)),
        "reac": _reactions(reports, quarter, rng),
        "rpsr": reports.filter(rng.random(reports.height) < 0.03).select(*_REPORT, rpsr_cod=pl.lit("HP")),
    }
    return tables, pl.Series(np.bincount(others["report"].to_numpy(), minlength=reports.height))


def _demo(reports: pl.DataFrame, draw: Draws) -> pl.DataFrame:
    sender = senders().gather(draw.popular(0, SENDERS))
    title = [terms().gather(draw.popular(0, TERMS)) for _ in range(7)]
    received = as_digits(pl.col("received"))
    return reports.with_columns(
        i_f_code=pl.when(pl.col("caseversion") > 1).then(pl.lit("F")).otherwise(pl.lit("I")),
        image=pl.format("{}-{}", "primaryid", pl.col("primaryid") % 10),
        mfr_dt=as_digits(pl.col("received") - pl.duration(days=pl.lit(draw.integers(0, 30)))),
        init_fda_dt=received,
        fda_dt=received,
        rept_dt=received,
        rept_cod=draw.pick(["EXP", "PER", "DIR"], [55, 40, 5]),
        mfr_num=pl.format("{}-{}-{}", "occr_country", sender, draw.integers(2022 * 10**6, 2023 * 10**6)),
        mfr_sndr=sender,
        lit_ref=draw.sometimes(0.06, pl.concat_str(title, separator=" ")),
        e_sub=draw.pick(["Y", "N"], [9, 1]),
    )


def _drugs(reports: pl.DataFrame, quarter: str, rng: np.random.Generator) -> pl.DataFrame:
    """One row for each drug of each report. The suspect is not always the first."""
    counts = rng.geometric(1 / (4.15 if quarter >= "2019Q1" else 3.62), reports.height)
    unmarked = rng.random(reports.height) < 0.002
    suspect_at = np.where(unmarked | (rng.random(reports.height) < 0.7), 0, rng.integers(counts))
    owner = np.repeat(np.arange(reports.height), counts)
    position = np.arange(len(owner)) - np.repeat(np.cumsum(counts) - counts, counts)
    draw = Draws(rng, len(owner))
    suspect = pl.Series(position == suspect_at[owner])
    rows = reports.select(*_REPORT, *_DOSING, "true_indication", "start", "start_dt", suspect_drug="drug")[
        owner
    ]
    other, ingredients = draw.popular(0, DRUGS, 10), drug_table()["prod_ai"]
    # The suspect may be listed again, in a row that says nothing more about it.
    again = ~suspect & (ingredients.gather(other) == ingredients.gather(rows["suspect_drug"]))
    return rows.with_columns(
        suspect=suspect,
        again=again,
        drug=pl.when(suspect | again).then("suspect_drug").otherwise(other),
        drug_seq=pl.Series(1_004_000_000 + np.arange(len(owner)) if is_legacy(quarter) else position + 1),
        role_cod=pl.when(suspect & ~pl.Series(unmarked[owner]))
        .then(pl.lit("PS"))
        .otherwise(draw.pick(["C", "SS", "I"], [60, 39, 1])),
    )


def _drug_rows(drugs: pl.DataFrame, quarter: str, draw: Draws) -> pl.DataFrame:
    named = drug_table()[drugs["drug"]]
    regimen = REGIMENS[named["regimen"]]
    dosed, name = draw.chance(0.45) & ~drugs["again"], pl.lit(named["drugname"])
    remark = pl.format(
        "LAST DOSE OF {} MG PRIOR TO THE EVENT ON {}", draw.popular(1, 900), as_digits(pl.col("start"))
    )
    dosing: dict[str, pl.Expr] = {c: pl.when("suspect").then(c).when(dosed).then(regimen[c]) for c in _DOSING}
    # A remark stands where the true dose and frequency are unknown, or belong to no suspect.
    unread = dosing["dose_vbm"].is_null() & draw.chance(0.12)
    dosing["dose_vbm"] = pl.when(unread).then(remark).otherwise(dosing["dose_vbm"])
    rows = drugs.with_columns(
        **dosing,
        drugname=pl.when(draw.chance(0.1))
        .then(name.str.to_titlecase())
        .when(draw.chance(0.1))
        .then(name + ".")
        .otherwise(name),
        prod_ai=named["prod_ai"],
        val_vbm=draw.pick(["1", "2"], [49, 1]),
        route=draw.pick(
            [None, "Unknown", "Oral", "Subcutaneous", "Intravenous (not otherwise specified)"],
            [30, 35, 22, 7, 6],
        ),
        dechal=draw.pick([None, "U", "D", "Y", "N"], [45, 30, 12, 10, 3]),
        lot_num=draw.sometimes(0.06, draw.integers(10**5, 10**7)),
        nda_num=pl.when(pl.col("role_cod") != "C").then(named["nda_num"]),
        dose_form=draw.pick([None, "Tablet", "Solution for injection", "Capsule"], [60, 22, 12, 6]),
    )
    if quarter < "2024Q4":
        return rows
    repeats = 1 + (draw.chance(0.1) & drugs["suspect"]).to_numpy()
    return rows[np.repeat(np.arange(rows.height), repeats)]


def _indications(drugs: pl.DataFrame, quarter: str, draw: Draws) -> pl.DataFrame:
    unknown = (
        "Drug use for unknown indication" if is_legacy(quarter) else "Product used for unknown indication"
    )
    other = pl.when(draw.chance(0.4)).then(pl.lit(unknown)).otherwise(terms().gather(draw.popular(0, TERMS)))
    own = pl.coalesce("true_indication", draw.sometimes(0.6, pl.lit(unknown)))
    term = pl.when("suspect").then(own).when(~pl.col("again")).then(draw.sometimes(0.57, other))
    return drugs.select(*_REPORT, "drug_seq", indi_pt=_as_written(term, quarter)).drop_nulls("indi_pt")


def _therapies(drugs: pl.DataFrame, draw: Draws) -> pl.DataFrame:
    def shifted(low: int, high: int) -> pl.Expr:
        return as_digits(pl.col("start") + pl.duration(days=pl.lit(draw.integers(low, high))))

    own = (
        pl.when("suspect")
        .then("start_dt")
        .when(~pl.col("again"))
        .then(draw.sometimes(0.17, shifted(-900, 30)))
    )
    first = drugs.select(*_REPORT, "drug_seq", start_dt=own, end_dt=draw.sometimes(0.4, shifted(0, 60)))
    # A second course, listed before the first.
    again = pl.when(pl.col("suspect") & pl.col("start_dt").is_not_null() & draw.chance(0.1))
    second = drugs.select(*_REPORT, "drug_seq", start_dt=again.then(shifted(40, 60)))
    return (
        pl.concat([second, first], how="diagonal").drop_nulls("start_dt").sort("report", maintain_order=True)
    )


def _outcomes(reports: pl.DataFrame, draw: Draws) -> pl.DataFrame:
    severe = pl.when(true_severe=1).then(draw.pick(["HO", "DE", "LT", "DS"], [64, 21, 10, 5]))
    other = draw.sometimes(0.32, draw.pick(["OT", "CA", "RI"], [97, 2, 1]))
    rows = pl.concat(reports.select(*_REPORT, outc_cod=code) for code in (other, severe))
    return rows.drop_nulls("outc_cod").sort("report", maintain_order=True)


def _reactions(reports: pl.DataFrame, quarter: str, rng: np.random.Generator) -> pl.DataFrame:
    rows = reports.select(_REPORT)[
        np.repeat(np.arange(reports.height), rng.geometric(1 / 3.34, reports.height))
    ]
    term = terms().gather(Draws(rng, rows.height).popular(5, TERMS, 10))
    draw = Draws(rng.spawn(1)[0], reports.height)
    planted = {
        CAUSED[1]: draw.chance(np.where(reports["drug"] == CAUSED[0], 0.1, 0.01)),
        # An age that is not written cannot be adjusted for, so it plays no part.
        CONFOUNDED[1]: draw.chance(np.where(reports["true_age"].fill_null(0) >= 80, 0.25, 0.01)),
    }
    extra = [reports.filter(has).select(*_REPORT, pt=pl.lit(terms()[at])) for at, has in planted.items()]
    rows = pl.concat([rows.with_columns(pt=term), *extra]).sort("report", maintain_order=True)
    return rows.with_columns(_as_written(pl.col("pt"), quarter))


def _as_written(term: pl.Expr, quarter: str) -> pl.Expr:
    return term.str.to_uppercase() if is_legacy(quarter) else term
