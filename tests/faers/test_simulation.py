"""Simulated quarters of all four eras give exactly their true cohort."""

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from oddsmith import faers
from oddsmith.errors import InputError


def assert_true(cohort, truth):
    assert_frame_equal(cohort.table, truth.select(cohort.table.columns), check_exact=True)


def test_every_case_and_column(simulated):
    cohort = faers.cohort(simulated.store, add="weight,reporter,country,other_drugs,year")
    assert_true(cohort, simulated.truth)
    assert cohort.flow.simulated
    assert all(step.removed for step in cohort.flow.steps[1:-1])
    assert set(simulated.truth.columns) - set(cohort.table.columns) == {"ingredient", "quarter"}


def test_the_quirks_are_there_and_repaired(simulated):
    store = faers.Store(simulated.store)
    repaired = store.scan("repaired").select("quarter", "reason").collect().rows()
    assert repaired == [("2011Q2", "two records on one line"), ("2012Q1", "$ inside mfr_num")]
    assert store.scan("set_aside").collect().is_empty()


def test_the_papers_preset(simulated):
    groups = {"Osteoporosis postmenopausal": "Osteoporosis", "Senile osteoporosis": "Osteoporosis"}
    cases = simulated.truth.with_columns(pl.col("indication").replace(groups))
    cases = cases.filter(
        pl.col("indication").is_in(["Osteoporosis", "Osteopenia", "Osteoporosis prophylaxis"])
    )
    top = cases["drug"].value_counts().sort("count", "drug", descending=[True, False])["drug"].to_list()[:10]
    seven = ["once", "daily", "weekly", "monthly", "every 3 months", "every 6 months", "yearly"]
    cases = cases.filter(pl.col("drug").is_in(top), pl.col("frequency").is_in(seven).fill_null(True))
    cohort = faers.cohort(simulated.store, preset="osteoporosis")
    assert_true(cohort, cases)
    complete = faers.cohort(simulated.store, preset="osteoporosis", complete=True)
    assert_true(complete, cases.drop_nulls(cohort.table.columns))


def test_one_ingredient_across_eras(simulated):
    cases = simulated.truth.filter(ingredient="ZOLEDRONIC ACID").with_columns(drug="ingredient")
    assert_true(faers.cohort(simulated.store, drug="zoledronic", by="ingredient"), cases)


def test_the_seed_fixes_the_bytes_and_other_zips_are_safe(tmp_path):
    def simulate(folder, seed):
        return faers.simulate(tmp_path / folder, "2019Q1", reports=20, seed=seed).zips[0].read_bytes()

    assert simulate("a", 1) == simulate("b", 1) != simulate("b", 2)
    with pytest.raises(InputError, match=r"simulated_ascii_2019q1\.zip, which is no part of this simulation"):
        faers.simulate(tmp_path / "a", "2020Q1")
