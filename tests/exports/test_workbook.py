import re
import subprocess
from io import BytesIO
from xml.sax.saxutils import escape
from zipfile import ZipFile

import openpyxl
import polars as pl
import pytest
from openpyxl.utils import get_column_letter

from oddsmith.exports import render
from tests.exports import specimens
from tests.exports.specimens import CASES, MODELS, assert_matches_predict, case
from tests.outside import program

pytestmark = pytest.mark.filterwarnings("ignore:This model is not calibrated")

HEADINGS, FIRST_COLUMN = 5, 4
PATIENTS = "xl/worksheets/sheet1.xml"


def exported(model, rows):
    return openpyxl.load_workbook(BytesIO(render(model, "xlsx", rows=rows)))


def cell_xml(address, value):
    if value == "#N/A":
        return f'<c r="{address}" t="e"><v>{value}</v></c>'
    if isinstance(value, str):
        return f'<c r="{address}" t="inlineStr"><is><t xml:space="preserve">{escape(value)}</t></is></c>'
    return "" if value is None else f'<c r="{address}"><v>{value!r}</v></c>'


def paste(model, table, rows, path):
    """Save the workbook with a table pasted at D5. A library would rewrite the formulas under test."""
    with ZipFile(BytesIO(render(model, "xlsx", rows=rows))) as book, ZipFile(path, "w") as saved:
        top, *lines = book.read(PATIENTS).decode().split("</sheetData>")[0].split("<row ")
        lines += [f'r="{n + 1}"></row>' for n in range(len(lines), HEADINGS + len(table))]
        for row, values in enumerate([table.columns, *table.rows()], start=HEADINGS):
            results = re.split(f'<c r="D{row}"|</row>', lines[row - 1])[0]
            cells = (cell_xml(f"{get_column_letter(n)}{row}", v) for n, v in enumerate(values, FIRST_COLUMN))
            lines[row - 1] = results + "".join(cells) + "</row>"
        bottom = book.read(PATIENTS).decode().split("</sheetData>")[1]
        for name in book.namelist():
            edited = "<row ".join([top, *lines]) + "</sheetData>" + bottom
            saved.writestr(name, edited if name == PATIENTS else book.read(name))


def cases():
    found = {name: case(name) for name in CASES}
    model = specimens.every_kind()
    table = specimens.patients(model, odd_columns=0)
    typed = table.with_columns(
        pl.col("age", "cd4", "adherence", specimens.WEIGHT).cast(pl.Float64),
        ratio=pl.Series([0.45, 0.2, 0.21] * 10),
        sex=pl.Series([1, 2, 9, 3, None] * 6),
    )
    odd = table.head(6).with_columns(age=pl.Series(["40,5", "1,200", "≤50", "1 200", "2020-01-01", "40%"]))
    return found | {
        "typed and reordered": (
            model,
            typed.select(reversed(typed.columns)).with_columns(other=1).rename({"cd4": "CD4"}),
        ),
        "only predict can read": (model, odd),
        "lost column": (model, table.head(2).rename({"cd4": "cd8"})),
        "doubled column": (model, table.head(2).with_columns(pl.col("age").alias("age "))),
        "overfull": (model, table.head(3)),
    }


@pytest.fixture(scope="module")
def recalculated(tmp_path_factory):
    """For each case its model, its patients, and the rows of Patients as LibreOffice works them out."""
    office, folder, found = program("soffice", "libreoffice"), tmp_path_factory.mktemp("books"), cases()
    for name, (model, table) in found.items():
        paste(model, table, 2 if name == "overfull" else len(table) + 1, folder / f"{name}.xlsx")
    profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
    convert = [office, profile, "--headless", "--convert-to", "xlsx", "--outdir", folder / "done"]
    subprocess.run([*convert, *folder.glob("*.xlsx")], check=True, capture_output=True, timeout=300)

    def result(name):
        book = openpyxl.load_workbook(folder / "done" / f"{name}.xlsx", data_only=True, read_only=True)
        rows = [[None if value == "" else value for value in row] for row in book["Patients"].values]
        book.close()
        return *found[name], rows

    return result


@pytest.mark.parametrize("name", [*CASES, "typed and reordered"])
def test_formulas_score_as_predict_does(recalculated, name):
    model, table, rows = recalculated(name)
    *scored, spare = rows[HEADINGS : HEADINGS + len(table) + 1]
    assert_matches_predict(model, table, [row[0] for row in scored])
    expected = model.predict(table)
    assert [row[1] for row in scored] == expected["predicted"].to_list()
    specimens.assert_flags_match_predict(model, table, [row[2] for row in scored])
    assert not any(spare)


def test_numbers_that_only_predict_can_read_get_no_risk(recalculated):
    _, table, rows = recalculated("only predict can read")
    for risk, _, flags, *_ in rows[HEADINGS : HEADINGS + len(table)]:
        assert risk is None and "age: unreadable number" in flags


@pytest.mark.parametrize(("name", "column"), [("lost column", "cd4"), ("doubled column", "age")])
def test_a_heading_must_be_there_once(recalculated, name, column):
    *_, rows = recalculated(name)
    assert rows[2][0] == f"No results: exactly one column must be headed {column}"
    assert not any(row[0] for row in rows[HEADINGS:])


def test_patients_beyond_the_formulas_are_pointed_out(recalculated):
    assert recalculated("overfull")[2][2][0].startswith("Only the first 2 rows are scored")
    assert recalculated("every kind")[2][2][0].startswith("Type below")


def test_hints_follow_their_headings(recalculated):
    *_, rows = recalculated("typed and reordered")
    assert rows[HEADINGS - 2][rows[HEADINGS - 1].index("age")] == "Age <in> years\n18 to 80 years"


def test_names_and_levels_stay_text_in_headings_and_drop_downs():
    model = specimens.every_kind()
    book = exported(model, 1)
    sheet = book["Patients"]
    headings = sheet[HEADINGS][FIRST_COLUMN:]
    assert [(cell.value, cell.data_type) for cell in headings] == [
        (column.name, "s") for column in model.inputs
    ]
    offered = [
        tuple(cell.value for (cell,) in book["Lists"][rule.formula1.split("!")[1]] if cell.data_type == "s")
        for rule in sheet.data_validations.dataValidation
        if rule.type == "list"
    ]
    assert offered == [column.levels for column in model.inputs if column.kind == "categorical"]
    assert sheet["A2"].value == specimens.NOTE


def test_an_uncalibrated_score_is_not_shown_as_a_percentage():
    sheet = exported(specimens.steep(), 1)["Patients"]
    assert "not calibrated" in sheet["A2"].value
    assert sheet["A6"].number_format == "0.000"


@pytest.mark.parametrize("name", ["every kind", "large"])
def test_formulas_keep_within_the_limits_of_excel(name):
    cells = [cell for sheet in exported(MODELS[name](), 1) for row in sheet for cell in row]
    for formula in (cell.value for cell in cells if cell.data_type == "f"):
        assert len(formula) <= 8192
        assert all(len(text) <= 257 for text in re.findall('"[^"]*"', formula))
        arguments = [1]
        for mark in re.sub(r'"[^"]*"|[^(),]', "", formula):
            if mark == "(":
                arguments.append(1)
            elif mark == ")":
                assert arguments.pop() <= 255
            else:
                arguments[-1] += 1
            assert len(arguments) <= 64
