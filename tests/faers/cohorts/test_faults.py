"""Small inputs, shaped after real reports, that once gave wrong cohorts."""

import pytest

from oddsmith import faers
from tests.outside import shared


@pytest.fixture
def cohort_of(tmp_path):
    def build(name, **options):
        faers.ingest(shared(f"faults/faers/{name}"), tmp_path, jobs=1)
        return faers.cohort(tmp_path, **options)

    return build


@pytest.mark.parametrize(
    ("name", "options", "columns", "rows"),
    [
        ("1_salts", {"drug": "alendronate", "by": "ingredient"}, ["drug"], [("ALENDRONATE",)] * 3),
        (
            "3_doses",
            {},
            ["dose_ug", "frequency"],
            [(None, "weekly"), (40_000, None), (None, None), (40_000, "twice daily")],
        ),
        ("4_same_drug", {}, ["indication", "duration_days", "dose_ug"], [("Osteoporosis", 375, None)]),
        ("5_float_dates", {}, ["duration_days"], [(10,)]),
        ("8_eu", {"add": "country"}, ["country"], [("FR",)]),
    ],
)
def test_the_right_values(cohort_of, name, options, columns, rows):
    assert cohort_of(name, **options).table.select(columns).rows() == rows


def test_contradicted_doses_are_counted(cohort_of):
    assert "Doses whose text and code disagree, left as gaps: 2." in cohort_of("3_doses").flow.notes


def test_the_commonest_ingredient_beats_a_rare_brand():
    built = faers.cohort(shared("faults/faers/6_dashboard.csv"), quarters="2020")
    assert built.table["drug"].to_list() == ["STUDYDRUG"] * 3


def test_a_renamed_term_brings_a_warning_until_both_names_are_given(cohort_of):
    old, new = "Blood creatine phosphokinase increased", "Creatine kinase increased"

    def warnings(**options):
        return " ".join(
            note for note in cohort_of("7_renamed_term", **options).flow.notes if "Warning" in note
        )

    assert f"stops in 2026Q1, so MedDRA may have renamed it. Near terms that start: {new}" in warnings(
        reaction=old
    )
    assert f"Near terms that stop: {old} (2026Q1)" in warnings(outcome_reaction=new)
    assert not warnings(reaction=[old, new])
