import math

import polars as pl
import pytest

from oddsmith.model.terms import BinsTerm
from tests.exports import specimens
from tests.exports.specimens import (
    CASES,
    assert_matches_predict,
    case,
    category,
    levels,
    line,
    model_of,
    number,
)

pytestmark = pytest.mark.filterwarnings("ignore:This model is not calibrated")

# A text that is not among a list's options is entered as its last one, "Not in this list".
ENTER = """rows => rows.map(row => {
    for (const control of document.querySelectorAll("[data-column]")) {
        control.value = row[control.dataset.column] ?? "";
        if (control.selectedIndex === -1) control.selectedIndex = control.length - 1;
    }
    document.forms[0].dispatchEvent(new Event("input"));
    return document.getElementById("risk").dataset.risk;
})"""


def simple(**more):
    inputs = (number("age", 18, 80, label="Age", unit="years"), category("sex", ("Female", "Male")))
    return model_of(inputs, (line("age", 40, 0.1), levels("sex", (0, -1), missing=0.5)), **more)


@pytest.mark.parametrize("name", CASES)
def test_the_page_scores_as_predict_does(opened, name):
    model, table = case(name)
    for column in model.inputs:
        if column.kind == "categorical":
            on_offer = pl.Series(
                [cell in (None, "abc", *column.levels, *column.aliases) for cell in table[column.name]]
            )
            table = table.filter(on_offer)
    if model.inputs:
        table = table.filter(pl.Series([any(row[1:]) for row in table.rows()]))
    risks = opened(model, "calculator").evaluate(ENTER, table.to_dicts())
    assert_matches_predict(model, table, [float(risk) if risk else None for risk in risks])


def test_a_patient_is_entered_by_keyboard_alone(opened):
    page = opened(simple(), "calculator")
    status = page.get_by_role("status")
    assert "Enter the patient" in status.inner_text() and "%" not in status.inner_text()
    for key in ("Tab", "5", "0", "Enter"):
        page.keyboard.press(key)
    assert "62.2%" in status.inner_text() and "Counted as not recorded: sex." in status.inner_text()
    for key in ("Tab", "M"):
        page.keyboard.press(key)
    assert status.inner_text().split() == ["Risk", "26.9%"]
    assert page.get_by_role("img", name="about 27 would have").locator("use.event").count() == 27
    assert page.locator("#figures use").count() == 100
    assert page.get_by_text("Predicted: no.").is_visible()
    bars = [
        (bar.locator(".name").inner_text(), bar.locator(".times").inner_text())
        for bar in page.locator("li").all()
    ]
    assert bars == [("sex", f"×{math.exp(-1.05):.2f}"), ("Age", f"×{math.exp(0.95):.2f}")]
    for key in ("Tab", "Enter"):
        page.keyboard.press(key)
    assert "%" not in status.inner_text() and page.get_by_label("Age (years)").input_value() == ""


def test_a_doubtful_number_is_explained_at_its_field(opened):
    page = opened(simple(), "calculator")
    field = page.get_by_label("Age (years)")
    for typed, shown, said in [
        ("50,0", "62.2%", ""),
        ("81", "97.3%", "outside the training range (18 to 80 years)"),
        ("400", "–", "check its unit"),
        ("20,500", "–", "Type 20500 or 20.5."),
        ("fifty", "–", "Type a number such as 49, in years."),
        ("50 months", "–", "Type a number such as 49, in years."),
    ]:
        field.fill(typed)
        assert page.locator("#risk").inner_text() == shown
        assert said in page.locator("#answer-0-problem").text_content()
        assert field.get_attribute("aria-invalid") == str(shown == "–").lower()
        assert page.locator("#details").is_visible() == (shown != "–")


def test_numbers_are_read_as_predict_reads_them(opened):
    inputs = (number("load", 0, 2e6), number("share", 0, 1), number("weight_kg", 30, 150), simple().inputs[0])
    edge = BinsTerm(inputs=("load",), cuts=(50,), closed="left", effects=(0, 1))
    slopes = {"load": 1e-6, "share": 1, "weight_kg": 0.01, "age": 0.01}
    model = model_of(inputs, (edge, *(line(name, 0, slope) for name, slope in slopes.items())))
    typed = {
        "load": [
            "<=50",
            "<50",
            "≤ 50",
            ">=50",
            "≥50",
            "1 200",
            "1,200,000",
            "1,200.5",
            "12,34,567",
            "１２",
            "90%",
        ],
        "share": ["90%", "0,9", "<5%"],
        "weight_kg": ["70 kg", "70KGS", "70 lb", "70,25"],
        "age": ["50 yrs", "50y", "90+", "50 years.", "50 months"],
    }
    page = opened(model, "calculator")
    for name, cells in typed.items():
        for cell in cells:
            table = pl.DataFrame([dict.fromkeys(typed, "NA") | {name: each} for each in (cell, "NA")])
            risks = page.evaluate(ENTER, table.to_dicts())
            assert_matches_predict(model, table, [float(risk) if risk else None for risk in risks])


@pytest.mark.parametrize("named", [{"unit": "cells/µL"}, {"label": "CD4 (cells/μL) at the start"}])
def test_a_number_may_carry_the_unit_that_its_label_shows(opened, named):
    page = opened(model_of((number("cd4", 0, 900, **named),), (line("cd4", 0, 0.005),)), "calculator")
    for typed, shown in [("200 cells/µL", "50.0%"), ("200 cells/mL", "–")]:
        page.get_by_role("textbox").fill(typed)
        assert page.locator("#risk").inner_text() == shown


def test_the_answers_that_are_needed_are_named_and_marked(opened):
    hidden = {"Age": 0.3, "Sex": 0.1, "CD4": 0.6, "Weight": 0.25, "Height": 0.0}
    inputs = [number(name, 0, 100, hidden=share) for name, share in hidden.items()]
    page = opened(model_of(inputs, [line(name, 0, 0.01) for name in hidden]), "calculator")
    assert page.locator("[aria-invalid=true]").count() == 0
    for answered, needed in [("Height", ["CD4", "Age"]), ("Weight", ["CD4"])]:
        page.get_by_label(answered).fill("50")
        assert page.locator("#remark").inner_text() == f"No result yet. It needs {' and '.join(needed)}."
        marked = page.locator(".field:has([aria-invalid=true])").filter(has_text="Needed for a result")
        assert set(marked.locator("label").all_inner_texts()) == set(needed)
    page.get_by_label("CD4").fill("0")
    assert page.locator("#risk").inner_text() == "50.0%" and page.locator("[aria-invalid=true]").count() == 0


def test_a_key_enters_below_the_limit(opened):
    edge = BinsTerm(inputs=("load",), cuts=(50,), closed="left", effects=(0, 1))
    page = opened(model_of((number("load", 0, 1e6),), (edge,)), "calculator")
    for keys, value, shown in [("50", "<50", "26.9%"), ("", "50", "50.0%")]:
        page.get_by_role("button", name="< below").click()
        page.keyboard.type(keys)
        assert (page.get_by_label("load").input_value(), page.locator("#risk").inner_text()) == (value, shown)


@pytest.mark.parametrize(
    ("risk", "threshold", "shown", "said"),
    [
        (0.1876, 0.1881, "18.76%", "Below the model’s threshold of 18.81%"),
        (0.0413, 0.0412, "4.1%", "At or above the model’s threshold of 4.1%"),
        (0.0002, 0.0004, "0.02%", "Below the model’s threshold of 0.04%"),
    ],
)
def test_the_risk_and_the_threshold_never_seem_to_contradict(opened, risk, threshold, shown, said):
    page = opened(model_of((), (), intercept=math.log(risk / (1 - risk)), threshold=threshold), "calculator")
    assert page.locator("#risk").inner_text() == shown and page.get_by_text(said).is_visible()


def test_an_uncalibrated_score_is_not_drawn_as_a_chance(opened):
    page = opened(simple(calibrated=False), "calculator")
    page.get_by_label("Age").fill("50")
    assert page.locator(".headline").inner_text().split() == ["Score", "0.622"]
    assert page.locator("#figures").count() == 0
    assert "not calibrated" in page.get_by_role("note").inner_text()


def test_awkward_text_stays_text_and_fits_a_phone(opened):
    model = specimens.every_kind()
    page = opened(model, "calculator")
    page.evaluate(ENTER, specimens.patients(model).head(1).to_dicts())
    assert page.evaluate("window.hacked") is None and page.locator("script").count() == 2
    options = page.get_by_label(specimens.SCRIPT, exact=True).locator("option").all_text_contents()
    assert tuple(options[1:-1]) == specimens.AWKWARD_LEVELS
    assert page.locator("h1").inner_text() == "Risk of it's <script> = =1+1"
    assert specimens.NOTE in page.get_by_role("note").text_content()
    assert specimens.SCRIPT in page.locator(".name").all_inner_texts()
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
