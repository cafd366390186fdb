import contextlib
import datetime as dt
import gzip
import io
import random
import subprocess
import zipfile

import pandas as pd
import polars as pl
import pyreadstat
import pytest
import xlsxwriter

import oddsmith as om
from oddsmith.errors import InputError
from oddsmith.inputs.read import load_table
from oddsmith.tables.options import ReadOptions
from tests.outside import program

NAMES = ["age", "sex", "weight"]
ROWS = [(30 + n, "male" if n % 3 else "female", 60.5 + n) for n in range(20)]


def workbook(sheets, merges=(), start=(0, 0)):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"default_date_format": "yyyy-mm-dd"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for span in merges:
                sheet.merge_range(span, "")
            for number, row in enumerate(rows):
                for position, cell in enumerate(row):
                    if str(cell).startswith("#"):
                        sheet.write_formula(start[0] + number, start[1] + position, "=1/0", value=cell)
                    else:
                        sheet.write(start[0] + number, start[1] + position, cell)
    return content.getvalue()


def test_an_untidy_sheet(read):
    rows = [["Register"], [], NAMES, *ROWS[:5], [], *ROWS[5:], ["Total", None, 1400]]
    table = read(workbook({"About": [["Exported in May"]], "Data": rows}, start=(2, 1)), "a.xlsx")
    assert table.frame.columns == NAMES and table.frame.rows() == ROWS
    assert "row 5" in " ".join(note.message for note in table.notes)


@pytest.mark.parametrize("suffix", ["xls", "ods"])
def test_older_and_open_workbooks(tmp_path, tmp_path_factory, suffix):
    (tmp_path / "a.xlsx").write_bytes(workbook({"Data": [NAMES, *ROWS]}))
    profile = f"-env:UserInstallation={(tmp_path_factory.getbasetemp() / 'profile').as_uri()}"
    command = [program("soffice", "libreoffice"), profile, "--headless", "--convert-to", suffix, "a.xlsx"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    assert om.read_table(tmp_path / f"a.{suffix}").rows() == ROWS


def test_rival_sheets_are_asked_about(read):
    content = workbook({"2023": [NAMES, *ROWS], "2024 so far": [NAMES, ROWS[0]]})
    with pytest.raises(InputError, match=r"tables on the sheets '2023' and '2024 so far'. Choose one"):
        read(content, "a.xlsx")
    assert read(content, "a.xlsx", sheet="2").frame.rows() == ROWS[:1]
    assert read(content, "a.xlsx", sheet=2023).frame.rows() == ROWS
    with pytest.raises(InputError, match="nothing called 'May'"):
        read(content, "a.xlsx", sheet="May")


def test_merged_cells(read):
    rows = [["clinic", "Pressure"], [None, "sys", "dia"], ["A", 120, 80], [None, 130, 85], ["B", 140, 90]]
    frame = read(workbook({"Data": rows}, ["A1:A2", "B1:C1", "A3:A4"]), "a.xlsx").frame
    assert frame.to_dict(as_series=False) == {
        "clinic": ["A", "A", "B"],
        "sys": [120, 130, 140],
        "dia": [80, 85, 90],
    }


def test_cells_of_mixed_types(read):
    day = dt.date(2024, 5, 1)
    rows = [["x", "seen"], [1.234, day], ["2,5", day], ["#DIV/0!", None], ["3,5", day], ["4,5", day]]
    table = read(workbook({"Data": rows}), "a.xlsx")
    assert table.frame.rows() == [(1.234, day), (2.5, day), (None, None), (3.5, day), (4.5, day)]
    assert "1 spreadsheet error read as missing ('#DIV/0!')" in table.findings[-1].message


def test_a_sheet_with_a_far_corner_is_refused(read):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content) as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "x")
        sheet.write("XFD1048576", 1)
    with pytest.raises(InputError, match="spans over 30,000,000 cells"):
        read(content.getvalue(), "a.xlsx")


def test_an_open_document_with_a_far_corner_is_refused(read):
    row = '<table:table-row><table:table-cell table:number-columns-repeated="90"/>{}</table:table-row>'
    filled = row.format('<table:table-cell office:value-type="float" office:value="1"/>')
    empty = '<table:table-row table:number-rows-repeated="1000000"/>'
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr("content.xml", f"<table:table>{filled}{empty}{filled}</table:table>")
    with pytest.raises(InputError, match="spans over 30,000,000 cells"):
        read(content.getvalue(), "a.ods")


SURVEY = pd.DataFrame({"sex": [2.0, 1, 2, 9] * 3, "pain": [0.0, 3, 5, 10, 7, 99] * 2})
LABELS = {"sex": {1: "male", 2: "female", 9: "refused"}, "pain": {0: "none", 10: "worst"}}


def test_spss_labels_and_missing_codes(tmp_path):
    missing = {"sex": [9], "pain": [{"lo": 90, "hi": 99}]}
    pyreadstat.write_sav(
        SURVEY,
        tmp_path / "a.sav",
        column_labels=["Sex at birth", None],
        variable_value_labels=LABELS,
        missing_ranges=missing,
    )
    table = load_table(tmp_path / "a.sav", ReadOptions())
    assert table.frame["sex"].to_list() == ["female", "male", "female", None] * 3
    assert table.frame.schema["sex"] == pl.Enum(["male", "female"])
    assert table.frame["pain"].to_list() == [0, 3, 5, 10, 7, None] * 2
    sex = table.columns["sex"]
    assert (sex.label, sex.ordered, sex.rule.aliases, sex.rule.na) == (
        "Sex at birth",
        True,
        {"1": "male", "2": "female"},
        ("9",),
    )


def test_stata_sas_and_parquet(tmp_path):
    pyreadstat.write_dta(SURVEY, tmp_path / "a.dta", variable_value_labels=LABELS)
    assert om.read_table(tmp_path / "a.dta")["sex"].to_list() == ["female", "male", "female", "refused"] * 3
    pyreadstat.write_xport(SURVEY, tmp_path / "a.xpt")
    assert om.read_table(tmp_path / "a.xpt")["pain"].to_list() == SURVEY["pain"].tolist()
    pl.DataFrame(ROWS, NAMES, orient="row").write_parquet(tmp_path / "a[1].parquet")
    assert om.read_table(tmp_path / "a[1].parquet").rows() == ROWS


def test_a_packed_file_is_known_by_its_inner_name(read):
    content = io.BytesIO()
    pd.DataFrame(ROWS, columns=NAMES).to_stata(content, write_index=False, version=114)
    assert read(gzip.compress(content.getvalue()), "a.dta.gz").frame.rows() == ROWS


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet", "sav"])
def test_mangled_files_are_read_or_refused(tmp_path, suffix):
    path, frame = tmp_path / f"a.{suffix}", pl.DataFrame(ROWS, NAMES, orient="row")
    writers = {"csv": frame.write_csv, "xlsx": frame.write_excel, "parquet": frame.write_parquet}
    writers.get(suffix, lambda path: pyreadstat.write_sav(SURVEY, path))(path)
    whole, draw = path.read_bytes(), random.Random(1)
    for _ in range(25):
        start = draw.randrange(len(whole))
        path.write_bytes(
            whole[:start] + draw.randbytes(draw.randrange(4)) + whole[start + draw.choice([1, 9, 10**6]) :]
        )
        with contextlib.suppress(InputError):
            assert om.check(path).rows_read > 0
