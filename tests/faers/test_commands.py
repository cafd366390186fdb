import csv

import polars as pl
import pytest

from oddsmith.faers.flow import caveats, is_cohort, read_flow
from oddsmith.faers.simulation.catalogue import CAUSED, terms
from tests.faers.by_hand import Quarter, drug, write_zip


def test_from_simulated_zips_to_a_cohort(cli, tmp_path):
    zips, store, out = tmp_path / "zips", tmp_path / "store", tmp_path / "cohort.csv"
    assert cli("faers", "simulate", "--out", zips, "--reports", 200).code == 0
    assert cli("faers", "ingest", zips, "--store", store, "--jobs", 2).out.count("added") == 4
    built = cli("faers", "cohort", store, "--out", out)
    assert out.read_bytes() == (zips / "true_cohort.csv").read_bytes()
    assert "The store holds simulated quarters" in built.err
    assert all(step.label in built.out for step in read_flow(out).steps)
    assert "TERIPARATIDE" in cli("faers", "drugs", store, "forteo").out


def test_the_papers_line(cli, simulated, tmp_path):
    line = "--preset osteoporosis --quarters 2004Q1..2018Q4 --complete --keep-filled-dates --keep-duplicates"
    assert cli("faers", "cohort", simulated.store, *line.split(), "--out", tmp_path / "c.parquet").code == 0
    table, flow = pl.read_parquet(tmp_path / "c.parquet"), read_flow(tmp_path / "c.parquet")
    assert is_cohort(table.columns)
    assert table.equals(table.drop_nulls())
    assert [table[column].n_unique() for column in ("indication", "drug", "frequency")] == [3, 10, 7]
    assert flow.steps[0].remaining - sum(step.removed for step in flow.steps) == table.height


def test_a_cohort_for_a_reaction_fits(cli, simulated, tmp_path):
    out, reaction = tmp_path / "c.csv", terms()[CAUSED[1]]
    line = ["--exposure", "forteo", "--outcome-reaction", reaction, "--quarters", "2018..2025"]
    assert "--outcome reaction" in cli("faers", "cohort", simulated.store, *line, "--out", out).err
    assert pl.read_csv(out).columns == ["caseid", "exposed", "indication", "sex", "age", "reaction"]
    assert "names this reaction" in caveats(pl.read_csv(out).columns, has_flow=False)[0]
    assert cli("check", out, "--outcome", "reaction").code == 0


@pytest.mark.parametrize("name", ["drug-event-0001-of-0005.json", "drug-event-0001-of-0005.json.zip", "."])
def test_a_kind_of_file_that_is_not_read_is_named(cli, tmp_path, name):
    (tmp_path / "in").mkdir()
    path, content = tmp_path / "in" / name, b'{"meta": {}, "results": []}'
    if name.endswith("zip"):
        write_zip(path, {path.stem: content})
    else:
        (path / "events.json" if name == "." else path).write_bytes(content)
    runs = [cli("faers", "ingest", path, "--store", tmp_path / "store")]
    runs += [] if name == "." else [cli("faers", "cohort", path, "--out", tmp_path / "c.csv")]
    assert all(
        run.code == 2 and "JSON, such as openFDA's" in run.err and "damaged" not in run.err for run in runs
    )


def test_a_reporters_text_does_not_run_in_a_spreadsheet(cli, store_of, tmp_path):
    store = store_of(Quarter("2020Q1").report(1, drug("=1+1", indications=['@a, "b"'])))
    cli("faers", "cohort", store, "--out", tmp_path / "c.csv")
    row = next(csv.DictReader((tmp_path / "c.csv").read_text().splitlines()))
    assert (row["drug"], row["indication"]) == ("'=1+1", '\'@a, "b"')


def test_malformed_lines_are_reported(cli, tmp_path):
    path = Quarter("2020Q1").report(1, drug("A")).raw("DRUG", "junk").zip(tmp_path)
    said = cli("faers", "ingest", path, "--store", tmp_path / "store").err
    assert "DRUG20Q1.txt: 1 of 2 lines are malformed" in said
    assert "2020Q1 came without its list of deleted cases" in said


@pytest.mark.parametrize(
    ("source", "out", "message"),
    [
        ("export.csv", "export.csv", "would overwrite the input"),
        ("store", "store/quarter=2020Q1/demo/0000.parquet", "among the tables of the store"),
        ("store", "cohort.doc", "Cannot tell how to write"),
        (".", "cohort.csv", "is not a FAERS store"),
        ("2020Q1.zip", "cohort.csv", "Make a store from it"),
    ],
)
def test_a_cohort_harms_no_input(cli, store_of, tmp_path, source, out, message):
    store_of(Quarter("2020Q1").report(1, drug("A")))
    (tmp_path / "export.csv").write_text("Case ID\n1\n")
    outcome = cli("faers", "cohort", tmp_path / source, "--out", tmp_path / out)
    assert outcome.code == 2
    assert message in outcome.err
