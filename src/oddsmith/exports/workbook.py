"""A workbook with live formulas: paste patients, see risks.

Formulas reach other sheets by `INDEX(..., ROW())`, never by a cell's address. So sorting, cutting or
deleting rows cannot leave a risk beside the wrong patient. Columns are found by their headings.
"""

from collections.abc import Sequence
from io import BytesIO
from textwrap import wrap
from typing import Any

from xlsxwriter import Workbook
from xlsxwriter.utility import xl_col_to_name

from oddsmith.errors import InputError
from oddsmith.exports import formula, wording
from oddsmith.exports.cell_formulas import ROW, Formulas, tidy_spaces
from oddsmith.exports.fill_down import fill_down
from oddsmith.exports.options import WorkbookOptions
from oddsmith.model.inputs import Input
from oddsmith.model.schema import ModelFile

RESULTS = ("risk", "predicted", "flags")
# Rows of the Patients sheet, counted from 0.
TITLE, CAVEATS, STATUS, HINTS, HEADINGS, FIRST = range(ROW)
# Rows of the Workings sheet, above its headings.
PLACES = 1
PASTE_AREA = f"Patients!$D${HEADINGS + 1}:$ALZ$1048576"
HEADING_ROW = f"INDEX({PASTE_AREA},1,0)"
CORNER = f"INDEX({PASTE_AREA},1,1)"
THIS_ROW = f"ROW()-ROW({CORNER})+1"
SHEET_COLUMNS = 16_384
MOST_INPUTS = 1000
ABOUT_WIDTH = 76
BLUE, VERMILLION, GREY, PALE = "#0072B2", "#A84300", "#5B6770", "#EAF3F9"
RESULT = {"bg_color": PALE, "bottom": 1, "bottom_color": "white", "align": "left", "valign": "top"}
STYLES: dict[str, dict[str, Any]] = {
    "title": {"bold": True, "font_size": 15, "valign": "vcenter"},
    "warning": {"font_color": VERMILLION, "bold": True, "text_wrap": True, "valign": "top"},
    "status": {"font_color": GREY},
    "alarm": {"font_color": VERMILLION, "bold": True},
    "hint": {"font_color": GREY, "font_size": 9, "text_wrap": True, "valign": "bottom"},
    "heading": {"bold": True, "bottom": 2, "bottom_color": BLUE, "num_format": "@", "text_wrap": True},
    "result heading": {"bold": True, "font_color": "white", "bg_color": BLUE},
    "risk": {"bold": True, **RESULT, "num_format": "0.0%"},
    "score": {"bold": True, **RESULT, "num_format": "0.000"},
    "result": RESULT,
    "flags": {**RESULT, "font_color": GREY, "font_size": 9, "text_wrap": True},
    "text": {"num_format": "@", "valign": "top"},
    "number": {"align": "left", "valign": "top"},
    "prose": {"text_wrap": True, "valign": "top"},
}


def render(model: ModelFile, options: WorkbookOptions) -> bytes:
    formulas = Formulas()
    results = _score(model, formulas)
    if len(model.inputs) > MOST_INPUTS or max(len(formulas.steps), len(formulas.lists)) > SHEET_COLUMNS:
        raise InputError("This model has more inputs and terms than a workbook has room for. Use --to sql.")
    content = BytesIO()
    with Workbook(
        content, {"in_memory": True, "strings_to_formulas": False, "strings_to_urls": False}
    ) as book:
        book.set_properties({"title": wording.subject(model)})
        styles = {name: book.add_format(style) for name, style in STYLES.items()}
        patients, about, workings, lists = map(book.add_worksheet, ("Patients", "About", "Workings", "Lists"))
        _write_banner(patients, model, formulas, options.rows, styles)
        _write_results(patients, model, results, options.rows, styles)
        _write_inputs(patients, model, formulas, options.rows, styles)
        _write_about(about, model, options.rows, styles)
        _write_workings(workings, model, formulas, styles)
        for column, (heading, entries) in enumerate(formulas.lists):
            _write_list(lists, column, [heading, *entries])
        for sheet in (workings, lists):
            sheet.protect()
            sheet.hide()
    return fill_down(content, workings.index + 1, ROW, options.rows)


def _score(model: ModelFile, formulas: Formulas) -> list[str]:
    """Lay out the workings, and return the letters of the columns that hold `RESULTS`."""
    formulas.step("has a patient", f"IF($A${PLACES + 1}=0,COUNTA(INDEX({PASTE_AREA},{THIS_ROW},0))>0,FALSE)")
    for i, column in enumerate(model.inputs):
        formulas.read(column, f"INDEX({PASTE_AREA},{THIS_ROW},{_place(i)})")
    risk = formulas.step("risk", formulas.print(formula.risk(model)))
    threshold, event, non_event = map(formulas.print, (model.threshold, model.event, model.non_event))
    verdict = f"IF({risk}>={threshold},{event},{non_event})"
    predicted = formulas.step("predicted", f'IF(ISNUMBER({risk}),{verdict},"")')
    flags = formulas.step("flags", formulas.print(formula.flags(model)))
    return [cell.removesuffix(str(ROW)) for cell in (risk, predicted, flags)]


def _place(i: int) -> str:
    """The cell of Workings that holds input i's position in the paste area; 0 unless it is there once."""
    return f"${xl_col_to_name(i + 1)}${PLACES + 1}"


def _places(model: ModelFile) -> str:
    return f"Workings!{_place(0)}:{_place(max(len(model.inputs) - 1, 0))}"


def _write_banner(
    sheet: Any, model: ModelFile, formulas: Formulas, rows: int, styles: dict[str, Any]
) -> None:
    sheet.write_string(TITLE, 0, wording.subject(model), styles["title"])
    sheet.set_row(TITLE, 28)
    if caveats := wording.caveats(model):
        sheet.merge_range(CAVEATS, 0, CAVEATS, len(RESULTS) - 1, "", styles["warning"])
        sheet.write_string(CAVEATS, 0, " ".join(caveats), styles["warning"])
        sheet.set_row(CAVEATS, _height(" ".join(caveats), 66))
    else:
        sheet.set_row(CAVEATS, 3)
    names = formulas.listed("Inputs", [column.name for column in model.inputs] or [""])
    lost = f'"No results: exactly one column must be headed "&INDEX({names},MATCH(0,{_places(model)},0))'
    in_reach = f"COUNTA({CORNER}:INDEX({PASTE_AREA},{rows + 1},COLUMNS({PASTE_AREA})))"
    overflow = f'"Only the first {rows:,} rows are scored. Export again with more --rows."'
    usual = f'"Type below, or paste a table with its headings into cell D{HEADINGS + 1}."'
    status = f"IF(Workings!$A${PLACES + 1}>0,{lost},IF(COUNTA({PASTE_AREA})>{in_reach},{overflow},{usual}))"
    sheet.write_formula(STATUS, 0, status, styles["status"], "")
    alarm = {"type": "formula", "criteria": f'=LEFT($A${STATUS + 1},4)<>"Type"', "format": styles["alarm"]}
    sheet.conditional_format(STATUS, 0, STATUS, 0, alarm)
    sheet.freeze_panes(FIRST, 1)
    sheet.set_landscape()
    sheet.set_paper(9)
    sheet.repeat_rows(HEADINGS)
    sheet.fit_to_pages(1 + len(model.inputs) // 13, 0)


def _write_results(
    sheet: Any, model: ModelFile, letters: Sequence[str], rows: int, styles: dict[str, Any]
) -> None:
    widths = (10, min(max(len(model.event), len(model.non_event), 9) + 4, 30), 48)
    # Room for two lines of flags: a row does not grow to fit a formula's result.
    for row in range(FIRST, FIRST + rows):
        sheet.set_row(row, 25)
    looks = (wording.noun(model), "result", "flags")
    for column, (heading, letter, width, look) in enumerate(
        zip(RESULTS, letters, widths, looks, strict=True)
    ):
        sheet.set_column(column, column, width)
        sheet.write_string(HEADINGS, column, heading, styles["result heading"])
        cell = f"INDEX(Workings!${letter}:${letter},ROW())"
        # A row pushed below the last of the workings must stay empty, not show 0%.
        shown = f'IF({"ISTEXT" if column else "ISNUMBER"}({cell}),{cell},"")'
        for row in range(FIRST, FIRST + rows):
            sheet.write_formula(row, column, shown, styles[look], "")


def _write_inputs(
    sheet: Any, model: ModelFile, formulas: Formulas, rows: int, styles: dict[str, Any]
) -> None:
    names = [column.name for column in model.inputs]
    identifier = "patient"
    while identifier in map(str.lower, names):
        identifier += "_id"
    sheet.set_column(len(RESULTS), len(RESULTS), 12, styles["text"])
    sheet.write_string(HEADINGS, len(RESULTS), identifier, styles["heading"])
    sheet.set_row(HINTS, 62 if model.derivations else 38)
    for place, column in enumerate(model.inputs, start=len(RESULTS) + 1):
        # As text, 008 keeps its zeros, =1+1 is not worked out and 45% is not turned into 0.45.
        style = styles["text" if column.kind == "categorical" or column.percent else "number"]
        longest = max(map(len, (column.name, *(column.levels if column.kind == "categorical" else ()))))
        sheet.set_column(place, place, min(max(longest + 3, 14), 28), style)
        sheet.write_string(HEADINGS, place, column.name, styles["heading"])
        if column.kind == "categorical" or not column.percent:
            sheet.data_validation(FIRST, place, FIRST + rows - 1, place, _validation(column, formulas))
    # Each hint follows its heading, wherever that is pasted.
    hints = formulas.listed("Hints", [_hint(model, column) for column in model.inputs] or [""])
    hint = f'IFERROR(INDEX({hints},MATCH(COLUMN()-COLUMN({CORNER})+1,{_places(model)},0)),"")'
    for place in range(len(RESULTS), len(RESULTS) + len(names) + 1):
        sheet.write_formula(HINTS, place, hint, styles["hint"], "")


def _validation(column: Input, formulas: Formulas) -> dict[str, Any]:
    if column.kind == "categorical":
        # A list typed into the rule itself could hold no comma, and only 255 characters.
        rule: dict[str, Any] = {
            "validate": "list",
            "source": "=" + formulas.listed(column.name, column.levels),
        }
        message = "This is not in the list. The flags column will say whether the model knows it."
    else:
        limits = {"minimum": column.plausible_low, "maximum": column.plausible_high}
        rule = {"validate": "decimal", "criteria": "between", **limits}
        message = "This is not a number near the training range. Check the unit."
    return rule | {"error_type": "warning", "error_title": "Check this value", "error_message": message}


def _hint(model: ModelFile, column: Input) -> str:
    answers = wording.training_range(column) if column.kind == "numeric" else "from the list"
    derived = "worked out: see About" if wording.working(model, column) else None
    return "\n".join(filter(None, (column.label, derived, answers)))


def _write_workings(sheet: Any, model: ModelFile, formulas: Formulas, styles: dict[str, Any]) -> None:
    sheet.write_string(0, 0, "Headings not found")
    sheet.write_formula(PLACES, 0, f"COUNTIF({_places(model)},0)", None, "")
    lowered = [column.name.lower() for column in model.inputs]
    for i, column in enumerate(model.inputs):
        sheet.write_string(0, i + 1, column.name)
        sides = [tidy_spaces(HEADING_ROW), tidy_spaces(f"{xl_col_to_name(i + 1)}1")]
        if lowered.count(column.name.lower()) == 1:
            sides = [f"LOWER({side})" for side in sides]
        found = f"EXACT({','.join(sides)})"
        place = f"SUMPRODUCT({found}*COLUMN({HEADING_ROW}))-COLUMN({CORNER})+1"
        sheet.write_formula(PLACES, i + 1, f"IFERROR(IF(SUMPRODUCT(--{found})=1,{place},0),0)", None, "")
    for column_number, (heading, step) in enumerate(formulas.steps):
        sheet.write_string(HEADINGS, column_number, heading, styles["heading"])
        # With no stored result, every spreadsheet works the formulas out as it opens the file.
        sheet.write_formula(FIRST, column_number, step, None, "")


def _write_about(sheet: Any, model: ModelFile, rows: int, styles: dict[str, Any]) -> None:
    noun = wording.noun(model)
    paragraphs = [
        wording.provenance(model),
        f"On the Patients sheet, type one patient a row, or paste a table with its headings into cell "
        f"D{HEADINGS + 1}. Columns are found by heading, in any order. There is room for {rows:,} patients.",
        "Clear the old patients before you paste new ones, or some of their answers may be left behind.",
        "An empty cell counts as not recorded. A number that is pasted as text needs a decimal point.",
        f"A row has no {noun} if a level is unknown, a number is unreadable or suggests another unit, or too "
        "much is not recorded. The flags column says which.",
        f"The event is predicted from a {noun} of {wording.plain(model.threshold, 4)}.",
        "The hidden sheets Workings and Lists hold the arithmetic. There are no macros.",
    ]
    sheet.hide_gridlines(2)
    sheet.set_paper(9)
    sheet.fit_to_pages(1, 0)
    sheet.set_column(0, 0, ABOUT_WIDTH)
    sheet.write_string(0, 0, wording.subject(model), styles["title"])
    sheet.set_row(0, 36)
    lines = [
        *((caveat, "warning") for caveat in wording.caveats(model)),
        *((paragraph, "prose") for paragraph in paragraphs),
        ("Inputs and their training ranges", "heading"),
        *(
            (". ".join(filter(None, (_described(column), wording.working(model, column)))), "prose")
            for column in model.inputs
        ),
    ]
    for row, (text, style) in enumerate(lines, start=1):
        sheet.write_string(row, 0, text, styles[style])
        sheet.set_row(row, _height(text, ABOUT_WIDTH) + 6)


def _height(text: str, width: int) -> int:
    """The points that a wrapped text needs, up to the tallest row that Excel allows."""
    return min(15 * sum(len(wrap(line, width)) for line in text.splitlines()), 400)


def _described(column: Input) -> str:
    name = f"{column.name} ({column.label})" if column.label else column.name
    if column.kind == "numeric":
        return f"{name}: {wording.training_range(column)}"
    more = f" and {len(column.levels) - 20} more" if len(column.levels) > 20 else ""
    return f"{name}: {', '.join(column.levels[:20])}{more}"


def _write_list(sheet: Any, column: int, entries: Sequence[str | float]) -> None:
    """Write down a column. `write` and `write_column` would take a text such as {=1+1} for a formula."""
    for row, entry in enumerate(entries):
        (sheet.write_string if isinstance(entry, str) else sheet.write_number)(row, column, entry)
