import json
import re
import zipfile

import numpy as np
import polars as pl
import pytest

import oddsmith as om
from tests.simulated import patients

COUNTS = {
    "rows",
    "events",
    "count",
    "patients",
    "training_rows",
    "test_rows",
    "test_events",
    "lost",
    "competing",
    "training_events",
}


def clinic(seed):
    row = pl.int_range(pl.len())
    return patients(613, seed).with_columns(
        stage=pl.when(row < 4).then(pl.lit("odd")).when(row < 11).then(pl.lit("other")).otherwise("stage"),
        dose=pl.when(row % 100 > 0).then("dose"),
        y=pl.when(row % 250 != 20).then("y"),
        ward=pl.when(row % 40 == 0).then(pl.lit("small")).otherwise(pl.lit("main")),
        flag=(row % 90 == 0).cast(int),
    )


def counts(node, key=""):
    if isinstance(node, dict):
        return [found for name, value in node.items() for found in counts(value, name)]
    if isinstance(node, list):
        return [found for value in node for found in counts(value, key)]
    counted = key in COUNTS or key == "histogram" or re.match("rows_|true_|false_", key)
    return [(key, node)] if counted and node else []


@pytest.fixture(scope="module")
def study():
    return om.fit(
        clinic(0), "y", hide_counts_under=10, subgroups="ward", holdout=0.3, compare="papers", bootstrap=0
    )


def test_every_count_is_hidden_or_rounded(study, tmp_path):
    tested = om.validate(study.model, clinic(1), hide_counts_under=10, subgroups="ward")
    for name, own in (("fit", study), ("validate", tested)):
        own.save(tmp_path / name, docx=True)
        results = json.loads((tmp_path / name / "results.json").read_text())
        results.pop("sample_size", None)
        found = counts(results)
        assert len(found) > 50 and [(key, n) for key, n in found if n % 5 or n < 10] == []
        assert results["data"]["rows_without_outcome"] is None
        small = results["subgroups"][1]
        assert (small["events"], small["metrics"]["sensitivity"]["estimate"]) == (None, None)
        word = zipfile.ZipFile(tmp_path / name / "report.docx").read("word/document.xml").decode()
        shown = re.sub(r"(?s)<(style|svg).*?</\1>|<[^>]*>", " ", own.html() + word) + repr(own)
        assert not re.search(r"\b613\b|\bnan\b|\b[1-9] (rows?|cells?|with no)\b", shown)


def test_shares_come_from_the_rounded_counts(study):
    seen, model = study.results.curves["smooth"].confusion, study.model
    caught = seen.true_positives / (seen.true_positives + seen.false_negatives)
    assert study.results.validation["smooth"]["sensitivity"].estimate == caught
    assert (model.rows, model.input("dose").gap_share, model.input("flag").mean) == (610, 0, 0)
    assert not (np.round(np.array(model.input("stage").shares) * 610, 9) % 5).any()
    assert all(np.isnan(row.crude.estimate) for row in study.results.associations if row.column == "flag")


def test_small_levels_are_pooled_before_fitting(study):
    assert study.model.input("stage").levels == ("early", "late", "middle", "(rare levels)")
    rows = clinic(0)[1:2].with_columns(dose=30.0)
    assert (
        study.predict(rows)["risk"][0] == study.predict(rows.with_columns(stage=pl.lit("other")))["risk"][0]
    )


def test_a_hidden_count_cannot_be_had_by_subtraction():
    table = pl.DataFrame(
        {
            "ward": ["a"] * 200 + ["b"] * 300 + ["c"] * 400,
            "y": [n % 200 < 20 or (n > 200 and n % 3 == 0) for n in range(900)],
        }
    )
    results = om.fit(table, "y", subgroups="ward", hide_counts_under=30, compare="none", bootstrap=0).results
    assert [row.event.count is None for row in results.table_one] == [True, True, False]
    for rows in (results.subgroups, results.associations):
        assert [row.level for row in rows if row.events != row.events] == ["a", "b"]


def test_a_model_that_was_fitted_openly_gives_no_count_away_in_validation():
    model = om.fit(clinic(0), "y", model="logistic", compare="none", bootstrap=0).model
    tested = om.validate(model, clinic(1), hide_counts_under=10, update="intercept")
    assert model.events % 5 and model.input("flag").mean and model.input("dose").gap_share
    assert tested.results.training_events == tested.updated_model.events == 5 * round(model.events / 5)
    assert tested.updated_model.input("flag").mean == 0
    small = [s for s in tested.results.shifts if s.column == "flag" or s.kind == "gap"]
    assert small and all(not s.training > 0 or s.training * 610 >= 10 for s in small)


def test_hiding_counts_does_not_narrow_the_intervals_of_grouped_rows():
    visits = pl.concat([patients(300, 0).with_row_index("patient")] * 6)
    widths = []
    for under in (0, 10):
        options = {"model": "logistic", "compare": "none", "bootstrap": 0, "hide_counts_under": under}
        found = om.fit(visits, "y", group="patient", **options).results.validation["logistic"]["sensitivity"]
        widths.append(found.high - found.low)
    assert widths[1] == pytest.approx(widths[0], rel=0.05)
