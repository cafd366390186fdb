import datetime as dt

import pandas as pd
import polars as pl
import pytest
from pytest import approx

import oddsmith as om
from oddsmith.errors import InputError, OddsmithWarning
from oddsmith.inputs.read import load_table
from oddsmith.tables.cells import declared_no, level_key
from oddsmith.tables.options import ReadOptions

MANY = list(range(100, 130))


@pytest.mark.parametrize(
    ("cells", "delimiter", "values"),
    [
        (["1,200", "566", "1,234,567"], ",", [1200, 566, 1234567]),
        (["1,200", "566"], "\t", [1200, 566]),
        (["1,234.5", "12,34,567", "2 500", "1'000"], ",", [1234.5, 1234567, 2500, 1000]),
        (["1.234,5", "2.063", "0,25", "7,5"], ";", [1234.5, 2063, 0.25, 7.5]),
        (["1.015", "1.020"], "\t", [1.015, 1.02]),
        (["70.5", "71,5", "72"], ",", [70.5, 71.5, 72]),
        (["45%", "12.5 %", "7%"], ",", [45, 12.5, 7]),
        (["70 kg", "71.5kg", "80 KG", "66"], ",", [70, 71.5, 80, 66]),
        (["$1,200.50", "$30", "$45"], ",", [1200.5, 30, 45]),
        (["−3", "１２", "1e3", " 4 "], ",", [-3, 12, 1000, 4]),
        (["1", "NA", "?", ".", "-", "#N/A", "n/a", "", "not done", "2"], ",", [1, *[None] * 8, 2]),
        (["1 year", "2 yrs", "3 Years", "4y"], ",", [1, 2, 3, 4]),
        (["9.1*", "12.5", "13.0", "14.2"], ",", [9.1, 12.5, 13, 14.2]),
        (['=""70.5""', '=""71""', '=""72""'], ",", [70.5, 71, 72]),
        (["<50 copies/mL", "1200", "300", "90"], ",", approx([50, 1200, 300, 90])),
        (["TND", "<=40", "120", "300", "90"], ",", [0, 40, 120, 300, 90]),
    ],
)
def test_numbers_as_people_write_them(column, cells, delimiter, values):
    assert column(cells, delimiter)[0] == values


def test_a_limit_stays_on_its_own_side(column):
    (below, above, *_), notes = column(["<50", "> 1,000", 120, 300, 90])
    assert below == approx(50) and below < 50
    assert above == approx(1000) and above > 1000
    assert "2 cells read as just past the limit" in notes


@pytest.mark.parametrize(
    ("cells", "delimiter"),
    [(["1.234", "566"], ";"), (["1,234", "2,500"], "\t"), (["1.015"] * 5 + ["1,02"], ";")],
)
def test_a_doubtful_mark_is_asked_about(column, cells, delimiter):
    with pytest.raises(InputError, match=r"(?s)--decimal point.*--decimal comma"):
        column(cells, delimiter)


def test_decimal_settles_it(column):
    assert column(["1.234", "566"], ";", decimal="comma")[0] == [1234, 566]
    assert column(["1.234", "566"], ";", decimal="point")[0] == [1.234, 566]


@pytest.mark.parametrize("stray", ["haemolysed", "12o", "154 lb", "None", "#DIV/0!"])
def test_a_stray_is_a_gap_and_is_told(column, stray):
    values, notes = column([*MANY, stray])
    assert values == [*MANY, None]
    assert "1 cell with no readable number" in notes or "1 spreadsheet error" in notes
    assert (stray in notes) == stray.startswith("#")


def test_a_top_coded_age_is_kept(column):
    assert column([*range(60, 90), "90+", "90+"])[0][-3:] == approx([89, 90, 90])


def test_many_marked_numbers_are_not_lost_as_gaps(column):
    with pytest.raises(InputError, match=r"(?s)holds 300 numbers and 10 other values, such as '190 H'"):
        column(MANY * 10 + ["190 H"] * 10)


def test_two_units_are_not_mixed(column):
    with pytest.raises(
        InputError, match=r"(?s)holds 30 numbers and 10 other values, such as '100 lb'.*--numeric x"
    ):
        column([f"{n} kg" for n in MANY] + [f"{n} lb" for n in MANY[:10]])


def test_fractions_are_not_mixed_with_percentages(column):
    assert column([*(n / 200 for n in MANY), "45%"])[0][-1] == 0.45
    assert column([*(f"{n / 2}%" for n in MANY), "0.45"])[0][-1] is None


@pytest.mark.parametrize(
    "cells",
    [
        ["<30", ">30", "NO"] * 5,
        ["1", "2", ">2"] * 5,
        ["0", "1", "2"] * 20 + ["3+"] * 2,
        ["None", "1", "2"] * 5,
        ["5", "10", "20+"] * 5,
        ["Decile 10", "Marker 12"] * 5,
        ["5 mg", "10 mg"] * 5,
        ["+", "-", "++"] * 5,
        ["01", "02", "10"] * 5,
        ["250.1", "250.10", "V57", "V58", "E849", *map(str, range(400, 430))] * 3,
        ["1", "1,2", "1,2,3", "2,3,4", "3"] * 5,
        ["12345678901234567", "12345678901234568"] * 2,
    ],
)
def test_codes_and_grades_are_levels(column, cells):
    assert column(cells)[0] == cells


def test_a_padded_age_is_a_number(column):
    assert column(["05", "07", "41"], name="age")[0] == [5, 7, 41]


@pytest.mark.parametrize("step", [1, -1])
def test_spellings_are_one_level_in_the_commonest(column, step):
    values, notes = column(["MALE", "Male", "male ", "Male", "Female", "None", "NA"][::step])
    assert values == ["Male", "Male", "Male", "Male", "Female", "None", None][::step]
    assert "2 cells joined" in notes


def test_yes_and_no_in_other_words(column):
    assert column(["Yes", "Y", "no", "N", "TRUE"])[0] == ["Yes", "Yes", "no", "no", "Yes"]


def test_options_overrule_the_cells(column):
    assert column(["1", "1.0", "2"], categorical="x")[0] == ["1", "1", "2"]
    assert column(["1", "2", "few", "few"], numeric="x")[0] == [1, 2, None, None]
    assert column(["1", "999", "-99.0"], na="x=999,-99")[0] == [1, None, None]
    assert column(["a", "Not asked"], na="not asked")[0] == ["a", None]
    assert column(["EU", "NA"], not_na="x=NA")[0] == ["EU", "NA"]
    with pytest.raises(InputError, match=r"no column 'xx' \(--categorical\). Did you mean 'x'"):
        column(["1"], categorical="xx")


def test_infinity_stops_until_it_is_called_missing(column):
    with pytest.raises(InputError, match=r"(?s)'x' is infinite in 1 row, first in data row 2.*--na x=inf"):
        column(["1.5", "inf"])
    assert column(["1.5", "inf"], na="x=inf")[0] == [1.5, None]


@pytest.mark.parametrize(
    "cells",
    [
        ["2024-02-01", "2024-02-13T10:30:00"],
        ["01/02/2024", "13/02/2024"],
        ["2/1/24", "2/13/24 9:05 AM"],
        ["01.02.2024", "13.02.2024"],
        ["01FEB2024", "13-Feb-24"],
        ["Feb 1, 2024", "February 13th 2024"],
    ],
)
def test_dates(column, cells):
    assert column(cells)[0] == [dt.date(2024, 2, 1), dt.date(2024, 2, 13)]


def test_months_are_dates(column):
    assert column(["Jan-21", "February 2024"])[0] == [dt.date(2021, 1, 1), dt.date(2024, 2, 1)]


def test_doubtful_dates_are_not_guessed(column):
    values, notes = column(["01/02/2024", "03/04/2024"])
    assert values == ["01/02/2024", "03/04/2024"] and "--date-order" in notes
    assert column(["01/02/2024"], date_order="mdy")[0] == [dt.date(2024, 1, 2)]


def test_pandas_columns_of_every_kind():
    given = pd.DataFrame(
        {
            "float": [1.5, float("nan"), 3],
            "nullable": pd.array([1, None, 3], dtype="Int64"),
            "mixed": pd.Series([1, "<=5", 2.5], dtype=object),
            "text": ["a", None, "A"],
            "flag": [True, False, True],
            "grade": pd.Categorical(["high", None, "low"], ["low", "unused", "high"]),
            "day": pd.to_datetime(["2024-01-01", None, "2024-01-03"], utc=True),
            7: pd.array([True, None, False], dtype="boolean"),
        }
    )
    table = load_table(given, ReadOptions())
    assert table.frame.row(0) == (1.5, 1, 1, "A", "true", "high", dt.datetime(2024, 1, 1), "true")
    assert table.frame.row(1) == (None, None, 5, None, "false", None, None, None)
    assert table.frame.schema["grade"] == pl.Enum(["low", "high"])
    assert [name for name, info in table.columns.items() if info.ordered] == ["grade"]


def test_reading_what_was_read_changes_nothing(tmp_path):
    (tmp_path / "a.csv").write_text("*,^a.*$,site\n1.5,b,1\n<1,a,2\n7,b,1\n9,NA,2\n")
    options = {"categorical": "site", "not_na": "^a.*$=NA"}
    first = load_table(tmp_path / "a.csv", ReadOptions.parse(options))
    again = load_table(om.read_table(tmp_path / "a.csv", **options), ReadOptions())
    assert again.frame.rows() == first.frame.rows() and again.frame.schema == first.frame.schema
    assert not any(info.ordered for info in again.columns.values())


def test_read_table_warns_of_lost_cells():
    with pytest.warns(OddsmithWarning, match="'oops'"):
        om.read_table(pl.DataFrame({"x": [*map(str, MANY), "oops"]}))


def test_options_round_trip():
    options = ReadOptions.parse({"na": ["a=999,-9", "not done"], "delimiter": "tab", "decimal": ","})
    assert options.na == {"a": ("999", "-9"), "": ("not done",)}
    assert ReadOptions.parse(options.model_dump(mode="json")) == options


def test_keys_and_the_no_level():
    assert level_key(" Über\u00a0 65") == level_key("U\u0308BER 65")
    assert [level_key(text) for text in ("1.0", "008", "250.10")] == ["1", "008", "250.10"]
    assert [declared_no(levels) for levels in (["Yes", "NO", "?"], ["N", "Y"], ["A", "N", "Y"])] == [
        "NO",
        "N",
        None,
    ]
