"""What statistical packages and workbooks store, against what their users see."""

import datetime as dt
import io
import struct
import zipfile
from pathlib import Path

import openpyxl
import pandas as pd
import polars as pl
import pyreadstat
import pytest
import xlsxwriter
from pytest import approx

import oddsmith as om
from oddsmith.errors import InputError
from oddsmith.findings import Unsettled
from oddsmith.tables import labelled, workbook
from oddsmith.tables.formats import sheet_names

DATA = Path(__file__).parents[1] / "inputs" / "data"
QUICK = {"model": "logistic", "compare": "none", "bootstrap": 0, "folds": 2}


def test_a_time_of_midnight_among_other_times():
    assert om.read_table(DATA / "midnight.xlsx")["admitted"].to_list()[:2] == [
        dt.datetime(2021, 3, 1, 14, 30),
        dt.datetime(2021, 3, 2),
    ]


def test_a_fault_of_ours_is_not_blamed_on_the_file(monkeypatch):
    monkeypatch.setattr(workbook, "_typed", lambda cells: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        om.read_table(DATA / "midnight.xlsx")


def test_damaged_parquet_prints_no_panic(tmp_path, capfd):
    path = tmp_path / "a.parquet"
    pl.DataFrame({"x": range(50), "s": ["a", "b"] * 25}).write_parquet(path, compression="uncompressed")
    whole, causes = path.read_bytes(), set()
    for at in range(len(whole) * 3 // 5, len(whole), 2):
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 3]) + whole[at + 1 :])
        try:
            om.read_table(path)
        except InputError as error:
            causes.add(type(error.__cause__).__name__)
        if "PanicException" in causes:
            break
    assert causes and capfd.readouterr().err == ""


def test_narrow_floats_are_the_numbers_that_were_entered():
    assert om.read_table(DATA / "float.dta").equals(om.read_table(DATA / "float.csv"))
    assert (om.read_table(DATA / "float.dta")["hba1c"] >= 5.7).sum() == 60
    assert om.read_table(DATA / "float_code.dta", na="bmi=99.9")["bmi"].max() < 99


def test_sas_numbers_of_four_bytes():
    entered = [5.7, -99.9, 0.1, 123.45, 70.0]
    stored = [struct.unpack(">d", struct.pack(">d", number)[:4] + bytes(4))[0] for number in entered]
    assert labelled._as_entered(pl.Series([*stored, None]), 4).to_list() == [*entered, None]


MARCH = dt.date(2021, 3, 1)
DAYS = (MARCH - dt.date(1960, 1, 1)).days


@pytest.mark.parametrize(
    ("kind", "display", "count", "meant"),
    [
        ("dta", "%tdnn/dd/CCYY", DAYS, MARCH),
        ("dta", "%dD_m_Y", DAYS, MARCH),
        ("dta", "%tm", 61 * 12 + 2, MARCH),
        ("dta", "%tq", 61 * 4 + 1, dt.date(2021, 4, 1)),
        ("dta", "%tw", 61 * 52 + 1, dt.date(2021, 1, 8)),
        ("dta", "%tcDDmonCCYY_HH:MM", DAYS * 86_400_000 + 3_600_000, dt.datetime(2021, 3, 1, 1)),
        ("xport", "WORDDATE18.", DAYS, MARCH),
        ("xport", "MONYY7.", DAYS, MARCH),
        ("xport", "DATETIME20.", DAYS * 86_400, dt.datetime(2021, 3, 1)),
        ("xport", "DOLLAR8.", 20, 20),
        ("sav", "MOYR8", (MARCH - dt.date(1582, 10, 14)).days * 86_400, MARCH),
        ("sav", "TIME8", 30 * 3600, 30),
    ],
)
def test_a_date_is_known_by_any_display_format(tmp_path, kind, display, count, meant):
    path, write = tmp_path / f"a.{kind}", getattr(pyreadstat, f"write_{kind}")
    write(pd.DataFrame({"seen": [float(count), None], "n": [1, 2]}), path, variable_format={"seen": display})
    assert om.read_table(path)["seen"].to_list() == [meant, None]
    if isinstance(meant, dt.date):  # An older model may have taken them for numbers.
        assert om.read_table(path, numeric="seen")["seen"].to_list() == [count, None]


def test_the_invented_files_of_dates_and_durations():
    assert om.read_table(DATA / "dates.dta")["admitted"][0] == dt.date(1960, 1, 1) + dt.timedelta(22606)
    assert om.read_table(DATA / "duration.sav")["dur"][0] == approx(7 + 43 / 60 + 46 / 3600)


def test_a_transport_file_that_was_cut_short(tmp_path):
    with pytest.raises(InputError, match="cut short"):
        om.read_table(DATA / "cut.xpt")
    path = tmp_path / "a.xpt"
    pyreadstat.write_xport(pd.DataFrame({name: [1.5] * 99 for name in "abc"}), path)
    assert om.read_table(path).height == 99
    path.write_bytes(path.read_bytes()[:-80])  # On a card's end, but inside a row.
    with pytest.raises(InputError, match="cut short"):
        om.read_table(path)


def test_a_declared_range_of_missing_codes_holds_when_scoring():
    model = om.fit(DATA / "range.sav", "y", **QUICK).model
    scored = model.predict(pl.DataFrame({"age": ["998", "990.0", None, "1000"], "x": 0.5, "sex": "M"}))
    assert (
        scored["risk"][0] == scored["risk"][1] == scored["risk"][2] is not None and scored["risk"][3] is None
    )
    assert (model.input("age").na, model.input("age").na_ranges) == ((), ((990, 999),))


def sheet(fill):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content) as book:
        book.add_worksheet("About").write("A1", "Exported in May")
        data = book.add_worksheet("Data")
        data.write_row(0, 0, ["age", "x"])
        data.write_column(1, 0, range(30, 42))
        fill(data)
    return content.getvalue()


def test_hidden_rows_are_asked_about(read, tmp_path):
    content = sheet(lambda data: data.set_row(2, options={"hidden": True}))
    with pytest.raises(Unsettled, match="hides or filters out 1 row"):
        read(content, "a.xlsx")
    assert read(content, "a.xlsx", hidden_rows="read").rows == 12
    assert read(content, "a.xlsx", hidden_rows="skip").frame["age"].to_list() == [30, *range(32, 42)]
    assert sheet_names(tmp_path / "a.xlsx") == ["About", "Data"]


def test_formulas_that_were_never_calculated_are_refused(read):
    book, bare = openpyxl.Workbook(), io.BytesIO()
    for row in [["age", "x"], *([30, "=A2*2"] for _ in range(5))]:
        book.active.append(row)
    book.save(bare)
    for content in (bare.getvalue(), sheet(lambda data: data.write_column(1, 1, ["=A2*2"] * 12))):
        with pytest.raises(InputError, match="formulas under 'x' have never been calculated"):
            read(content, "a.xlsx")
    saved = sheet(lambda data: [data.write_formula(row, 1, "=A2-30", value=row - 1) for row in range(1, 13)])
    assert read(saved, "a.xlsx").frame["x"].to_list() == list(range(12))


def test_durations_in_a_sheet(read):
    book, content = openpyxl.Workbook(), io.BytesIO()
    for row in [["n", "wait"], *([n, dt.timedelta(hours=2.5 * n)] for n in range(1, 15))]:
        book.active.append(row)
    book.save(content)
    assert read(content.getvalue(), "a.xlsx").frame["wait"].to_list() == [2.5 * n for n in range(1, 15)]


def test_merged_and_hidden_rows_of_an_open_document(read):
    def row(*cells, attributes=""):
        return f"<table:table-row{attributes}>{''.join(cells)}</table:table-row>"

    def text(word, attributes=""):
        return f'<table:table-cell office:value-type="string"{attributes}><text:p>{word}</text:p></table:table-cell>'

    rows = [
        row(text("clinic"), text("age")),
        row(text("A", ' table:number-rows-spanned="2"'), text(30)),
        row("<table:covered-table-cell/>", text(31)),
        row(text("B"), text(32), attributes=' table:visibility="filter"'),
    ]
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr("content.xml", f'<table:table table:name="S">{"".join(rows)}</table:table>')
    assert read(content.getvalue(), "a.ods", hidden_rows="skip").frame.rows() == [("A", 30), ("A", 31)]
