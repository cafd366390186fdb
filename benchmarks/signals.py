"""EBGM beside vigipy, and adjusted odds ratios beside a statsmodels loop, on simulated reports.

Set ODDSMITH_BENCHMARK_CACHE as for the FAERS suite, whose smaller store this shares.
"""

import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks import timing
from benchmarks.faers import REPORTS_TO_2018, archive
from benchmarks.timing import Row
from oddsmith import faers
from oddsmith.numerics.gamma_poisson import Prior, fit_prior, shrunk_ratios
from oddsmith.threads import using_cores

PAIRS, REACTIONS, SAMPLE = 1_000_000, 1000, 2


def cases() -> Iterator[Row]:
    yield ebgm()
    with tempfile.TemporaryDirectory() as scratch:
        cache = Path(os.environ.get("ODDSMITH_BENCHMARK_CACHE", scratch))
        yield adjusted(archive(cache / "faers-archive-tenth", REPORTS_TO_2018 // 10)[0])


def pairs():
    """The first million occupied cells of a table whose ratios are drawn from DuMouchel's starting prior."""
    rng, total = np.random.default_rng(0), 10_000_000
    drug, reaction = (rng.lognormal(7, 1.5, 7 * PAIRS).clip(1, total / 20).round() for _ in range(2))
    ratio = np.where(
        rng.random(len(drug)) < 1 / 3, rng.gamma(0.2, 10, len(drug)), rng.gamma(2, 1 / 4, len(drug))
    )
    table = {
        "events": rng.poisson(ratio * drug * reaction / total),
        "product_aes": drug,
        "count_across_brands": reaction,
    }
    return pl.DataFrame(table).filter(pl.col("events") > 0).head(PAIRS), total


def ebgm():
    from vigipy import gps
    from vigipy.utils.Container import DataContainer

    table, total = pairs()
    assert table.height == PAIRS
    n, expected = (
        table["events"].to_numpy(),
        (table["product_aes"] * table["count_across_brands"] / total).to_numpy(),
    )
    listed = n >= 3

    @using_cores()
    def shrink():
        return shrunk_ratios(n[listed], expected[listed], fit_prior(n, expected))

    names = pl.int_range(pl.len())
    container = DataContainer(table.with_columns(product_name=names, ae_name=names).to_pandas(), total)
    ours, peer = timing.call(shrink), timing.call(lambda: gps(container), repeats=1)
    theirs = peer.result.all_signals.sort_values("Product")[["EBGM", "LowerBound", "UpperBound"]].to_numpy().T
    same_prior = shrunk_ratios(n[listed], expected[listed], Prior(*peer.result.params["prior_param"]))
    gap = np.abs(same_prior / theirs - 1).max()
    assert gap < 0.005
    agreement = (
        f"EBGM, EB05 and EB95 within {gap:.0e} under its prior; under our own, which is truncated part by part, "
        f"EBGM differs by a median of {np.median(np.abs(ours.result[0] / theirs[0] - 1)):.1%}"
    )
    task = f"EBGM: the prior from {PAIRS:,} pairs, and the {listed.sum():,} with 3 reports or more"
    return timing.compare(task, ours, {"vigipy `gps`": peer}, agreement=agreement, at_least=10)


def adjusted(store):
    """Our time has reading the store and every reaction of the drug; the peer's has only its fits."""
    import statsmodels.api as sm

    ours = timing.call(lambda: faers.signals(store, drug="denosumab", adjust="age,sex,year"), repeats=1)
    found = ours.result.table.sort("reports", "reaction", descending=True)
    assert found.height >= REACTIONS
    seconds, gaps = 0.0, []
    for pair in found.head(REACTIONS).gather_every(REACTIONS // SAMPLE).rows(named=True):
        rows = faers.cohort(
            store, exposure="denosumab", outcome_reaction=[pair["reaction"]], add="year"
        ).table
        rows = rows.with_columns(band=pl.col("age").clip(0, 90) // 5)
        # A level with no event would keep the peer iterating, and changes no answer.
        for covariate in ("band", "sex", "year"):
            rows = rows.filter(pl.col("reaction").max().over(covariate) == 1)
        levels = rows.select("sex", "year", "band").cast(pl.String).fill_null("?")
        design = levels.to_dummies(drop_first=True).with_columns(intercept=1, exposed=rows["exposed"])
        model = sm.Logit(rows["reaction"].to_numpy(), design.cast(pl.Float64).to_numpy(), check_rank=False)
        peer = timing.call(lambda model=model: model.fit(disp=False), repeats=1)
        theirs = np.exp([peer.result.params[-1], *peer.result.conf_int()[-1]])
        gaps.append(np.abs([pair[f"adjusted_ror{end}"] for end in ("", "_low", "_high")] / theirs - 1).max())
        seconds += peer.seconds * REACTIONS / SAMPLE
    assert max(gaps) < 1e-6
    size = ours.result.flow.steps[-1].remaining
    task = f"`faers.signals`, one drug's {found.height:,} reactions, adjusted, from a store of {size:,} cases"
    peers = {f"statsmodels, {REACTIONS:,} fits, from the time of {SAMPLE}": timing.Timed(seconds, 0)}
    return timing.compare(
        task, ours, peers, agreement=f"ratios and limits within {max(gaps):.0e}", at_least=100
    )
