import csv
import datetime as dt
import os
import subprocess
import sys

import openpyxl
import polars as pl
import pytest

import oddsmith as om
from oddsmith.errors import InputError
from oddsmith.tables.write import write_batches, write_csv, write_table

FORMULAS = ["=1+1", "+cmd|x", "-2+3", "@SUM(A1)", "\t=1"]
HARMLESS = ["007", "-5", "-1,5", "+3.2e4", "-", "++", "a=b", "it's <script>", "<r>x</r>", "http://a"]


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical, pl.Enum(FORMULAS + HARMLESS)])
def test_csv_defuses_formulas_and_nothing_else(tmp_path, dtype):
    write_table(
        pl.DataFrame({"=name": pl.Series(FORMULAS + HARMLESS, dtype=dtype), "*": -1.5}), tmp_path / "a.csv"
    )
    with (tmp_path / "a.csv").open(newline="") as file:
        header, *rows = csv.reader(file)
    assert header == ["'=name", "*"]
    assert rows == [[text, "-1.5"] for text in ["'" + text for text in FORMULAS] + HARMLESS]


def test_a_defused_table_reads_back(tmp_path):
    frame = pl.DataFrame({"=x": ["=1+1", "-ve"], "y": [1, 2]})
    write_table(frame, tmp_path / "a.csv")
    assert om.read_table(tmp_path / "a.csv").to_dicts() == frame.to_dicts()


def test_xlsx_keeps_text_as_text(tmp_path):
    frame = pl.DataFrame(
        {"=name": FORMULAS + HARMLESS, "n": 1.5, "day": dt.date(2024, 5, 1), "id": 10**17 + 1}
    )
    write_table(frame, tmp_path / "a.xlsx")
    header, *rows = openpyxl.load_workbook(tmp_path / "a.xlsx").active.iter_rows()
    assert [(row[0].value, row[0].data_type) for row in [header, *rows]] == [
        (text, "s") for text in ["=name", *FORMULAS, *HARMLESS]
    ]
    assert [cell.value for cell in rows[0][1:]] == [1.5, dt.datetime(2024, 5, 1), str(10**17 + 1)]


@pytest.mark.parametrize("name", ["a.csv", "a.tsv", "a.csv.gz", "a.parquet", "a.XLSX"])
def test_batches_are_written_in_order_or_not_at_all(tmp_path, name):
    batches = [pl.DataFrame({"x": [n], "y": ["a"]}) for n in range(6)]
    write_batches(batches, tmp_path / name)

    def failing():
        yield from batches[:4]
        raise InputError("bad row")

    with pytest.raises(InputError, match="bad row"):
        write_batches(failing(), tmp_path / name)
    assert om.read_table(tmp_path / name)["x"].to_list() == list(range(6))
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_a_closed_pipe_is_reported_as_one():
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "wb", buffering=0) as pipe, pytest.raises(BrokenPipeError):
        write_csv([pl.DataFrame({"a": [1]})], pipe)


def test_an_unknown_suffix_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"End its name with \.csv"):
        write_table(pl.DataFrame({"x": [1]}), tmp_path / "a.xls")


FULL_DISK = """
import resource, sys
import numpy as np, polars as pl
from oddsmith.errors import InputError
from oddsmith.tables.write import write_batches

resource.setrlimit(resource.RLIMIT_FSIZE, (30_000, 30_000))
for name in ("a.xlsx", "a.parquet", "a.csv", "a.csv.gz"):
    for rows, batches in ((9000, 1), (1000, 9)):
        try:
            write_batches([pl.DataFrame({"x": np.random.rand(rows)}) for _ in range(batches)], name)
        except InputError as error:
            print(error)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="It has no limit on the size of a file.")
def test_a_full_disk_is_a_plain_error_and_leaves_nothing_behind(tmp_path):
    (tmp_path / "a.xlsx").write_text("before")
    done = subprocess.run([sys.executable, "-c", FULL_DISK], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout.count("Cannot write a.") == 8 and not done.stderr
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("a.xlsx", "before")]
