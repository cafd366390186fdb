"""The printed equation and the drawn nomogram must give the risks that the model gives."""

import math

import numpy as np
import pytest

from oddsmith.inputs.codes import GAP
from oddsmith.model.terms import BinsTerm, InteractionTerm, LevelsTerm, LinearTerm, log_odds
from oddsmith.report.document import Table
from oddsmith.report.sections import equation, nomogram
from tests.exports import specimens
from tests.report import samples
from tests.report.samples import CHINESE, FORMULA, MARKUP, MATHS, QUOTES, SCRIPT

LEVELS = [FORMULA, MARKUP, CHINESE]


def scored(model, patient):
    def array(column):
        value = patient[column.name]
        if column.kind == "numeric":
            return np.array([math.nan if value is None else value], float)
        return np.array([GAP if value is None else column.levels.index(value)])

    return log_odds(model.intercept, model.terms, {column.name: array(column) for column in model.inputs}, 1)[
        0
    ]


def fits(condition, values):
    if "missing" in condition or None in values:
        return "missing" in condition and None in values
    if len(values) == 2:
        return all(fits(part, [value]) for part, value in zip(condition.split(" and "), values, strict=True))
    if isinstance(values[0], str) or condition.startswith("any "):
        return condition == values[0] or condition.startswith("any ")
    sides = [values[0] if word == "x" else float(word) for word in condition.split()[::2]]
    return all(
        {"<": a < b, "≤": a <= b, ">": a > b, "≥": a >= b}[sign]
        for a, sign, b in zip(sides, condition.split()[1::2], sides[1:], strict=False)
    )


def amount(printed, values):
    """Work out the printed arithmetic."""
    printed = printed.removesuffix(", and see the next table").replace("×", "*").replace("³", "**3")
    total, _, u = printed.replace("\xa0", " ").partition(", where u = ")
    names = dict(zip("xz", values, strict=False), ln=math.log)
    return eval(total, names | {"u": eval(u or "0", names)})


def by_hand(model, patient):
    """Follow the printed tables as a reader would."""
    main, fills = (block for block in equation.blocks(model) if isinstance(block, Table))
    intercept, *groups = main.groups
    total = float(intercept.rows[0].cells[1])
    for group in groups:
        for row in group.rows:
            title, condition = (group.title, row.cells[0]) if group.title else row.cells[0].split(", ")
            values = [patient[name] for name in title.split(" × ")]
            total += amount(row.cells[1], values) if fits(condition, values) else 0
    for group in fills.groups:
        for row in group.rows if patient[group.title.removesuffix(" is missing")] is None else []:
            name, condition = row.cells[0].split(": ")
            total += amount(row.cells[1], [patient[name]]) if fits(condition, [patient[name]]) else 0
    return total


@pytest.mark.parametrize("closed", ["left", "right"])
def test_the_printed_equation_gives_the_models_log_odds(closed):
    model, random = samples.model(), np.random.default_rng(0)
    terms = [
        term.model_copy(update={"closed": closed}) if term.kind == "bins" else term for term in model.terms
    ]
    model = samples.model_of(model.inputs, terms)
    for _ in range(200):
        patient = {
            name: random.choice([None, 10, 35, 47.3, 60.5, 71, 120]) for name in (QUOTES, MATHS, "cd4")
        }
        patient[SCRIPT] = random.choice([None, *LEVELS])
        assert by_hand(model, patient) == pytest.approx(scored(model, patient), abs=1e-5)


def test_the_printed_equation_holds_numbers_within_limits_and_takes_logarithms():
    model, random = specimens.tamed(), np.random.default_rng(0)
    for _ in range(200):
        patient = {
            column.name: random.choice([None, column.low, *np.geomspace(0.3, column.high, 9)])
            for column in model.inputs
        }
        assert by_hand(model, patient) == pytest.approx(scored(model, patient), abs=1e-5)
    assert equation.written_out(samples.model_of(model.inputs[2:3], model.terms[2:3]))[1:] == [
        "+ 0.3 × (ln(min(max(crp, 0.5), 210)) - 1.5)"
    ]


def test_a_plain_model_is_also_written_as_a_sum():
    inputs = [samples.number("age"), samples.category("ward", ["a", "b"])]
    terms = [
        LinearTerm(inputs=["age"], center=50, slope=0.05),
        LevelsTerm(inputs=["ward"], effects=[0, -0.6], average=0),
    ]
    assert equation.written_out(samples.model_of(inputs, terms)) == [
        "S = -1.25",
        "+ 0.05 × (age - 50)",
        "- 0.6 × [ward = b]",
    ]
    assert equation.written_out(samples.model()) == []


def test_a_point_score_is_written_as_its_items_and_the_risk_of_each_total():
    inputs = [samples.number("age"), samples.category("ward", ["a", "b"])]
    terms = [
        BinsTerm(inputs=["age"], cuts=[60], closed="left", effects=[0, 1.5], missing=1.5),
        LevelsTerm(inputs=["ward"], effects=[1, 0], average=0.3),
    ]
    model = samples.model_of(inputs, terms, intercept=-1.5).model_copy(update={"name": "points"})
    formula, _, items, totals = equation.blocks(model)
    assert formula.lines[1] == "S = -1.5 + 0.5 × total"
    assert [[row.cells for row in group.rows] for group in items.groups] == [
        [["under 60", "0"], ["60 or more", "3"], ["Not recorded", "3"]],
        [["a", "2"], ["b", "0"], ["Not recorded", "0"]],
    ]
    assert [row.cells[:2] for row in totals.body] == [
        ["0", "18.2%"],
        ["2", "37.8%"],
        ["3", "50%"],
        ["5", "73.1%"],
    ]
    assert nomogram.blocks(model) == []


def rulers(model):
    """Where each label's tick stands, by the name of its ruler."""
    found = {}
    for row in nomogram.blocks(model)[0].body[0].rows:
        _, ticks, words = row.marks
        found.setdefault(row.cells[0].removesuffix(", continued"), {}).update(
            zip(words.texts, ticks.x[::3], strict=False)
        )
    return found


def read_off(scale, value):
    """Both of the last two scales are straight: one in points, the other in log-odds."""
    return np.polyval(np.polyfit(*zip(*scale, strict=True), 1), value)


def test_the_nomogram_gives_the_models_log_odds():
    inputs = [samples.number("age", gap_share=0.1), samples.category("ward", ["a", "b", "c"])]
    terms = [
        LinearTerm(inputs=["age"], center=50, slope=-0.05, missing=0.4),
        LevelsTerm(inputs=["ward"], effects=[0, 0.9, -0.6], average=0),
        InteractionTerm(inputs=["age", "ward"], centers=[50, None], effects=[[0, 0.03, -0.02]]),
    ]
    model = samples.model_of(inputs, terms)
    found = rulers(model)
    assert (found["age"]["20"], found["age"]["80"]) == pytest.approx((100, 0))
    totals = [(float(label), at) for label, at in found["Total points"].items()]
    risks = [(at, -math.log(100 / float(label[:-1]) - 1)) for label, at in found["Risk"].items()]
    for age, ward, points in (
        (20, "b", found["age"]["20"] + found["age × ward, where ward is b"]["20"]),
        (80, "c", found["age"]["80"] + found["age × ward, where ward is c"]["80"]),
        (40, "a", found["age"]["40"] + found["age × ward, where ward is a"]["any value"]),
        (None, "c", found["age, if missing"]["missing"] + found["age × ward, if missing"]["missing"]),
    ):
        total = points + found["ward"][ward]
        assert read_off(risks, read_off(totals, total)) == pytest.approx(
            scored(model, {"age": age, "ward": ward})
        )


def test_a_ruler_is_labelled_on_the_numbers_own_scale_and_ends_at_its_limits():
    term = LinearTerm(inputs=["load"], center=5, slope=0.4, clip=(10, 100_000), log_shift=0)
    ruler = rulers(samples.model_of([specimens.number("load", 0, 1e6)], [term]))["load"]
    decades = [ruler[label] for label in ("≤10", "100", "1,000", "10,000", "≥100,000")]
    assert decades == pytest.approx([0, 25, 50, 75, 100])


def test_long_levels_that_differ_only_in_the_middle_get_different_labels():
    levels = [f"Tenofovir, lamivudine and {drug}, taken once a day" for drug in ("efavirenz", "dolutegravir")]
    term = LevelsTerm(inputs=["regimen"], effects=[0, 1], average=0)
    ruler = rulers(samples.model_of([samples.category("regimen", levels)], [term]))["regimen"]
    assert sorted(ruler.values()) == [0, 100]


def test_a_product_of_two_numbers_is_left_to_the_equation():
    term = InteractionTerm(inputs=["age", "cd4"], centers=[50, 50], effects=[[0.01]])
    model = samples.model_of([samples.number("age"), samples.number("cd4")], [term])
    # From 20 to 80 the product runs from -9 to 9, which is the whole 100 points.
    assert "row of the equation, add 9 and multiply by 5.5556." in nomogram.blocks(model)[0].note
    assert rulers(model)["age × cd4: see the note"] == {}


def test_a_long_nomogram_has_the_scale_of_points_on_every_page():
    names = [f"x{n}" for n in range(40)]
    terms = [LinearTerm(inputs=[name], center=50, slope=0.01) for name in names]
    (drawing, _) = nomogram.blocks(samples.model_of(list(map(samples.number, names)), terms))
    assert [part.rows[0].cells for part in drawing.body] == [["Points"]] * 3
    assert [row.cells[0] for part in drawing.body for row in part.rows if not row.strong] == names


def test_a_model_of_very_many_terms_is_left_to_the_equation():
    names = [f"x{n}" for n in range(61)]
    terms = [LinearTerm(inputs=[name], center=50, slope=0.01) for name in names]
    (said,) = nomogram.blocks(samples.model_of(list(map(samples.number, names)), terms))
    assert "too long for a nomogram" in said.text


def test_a_curve_that_turns_gets_a_ruler_for_each_direction():
    assert [name for name in rulers(samples.model()) if name.startswith(f"{MATHS}, ")] == [
        f"{MATHS}, 20 to 39.8",
        f"{MATHS}, 39.8 to 80",
    ]


def test_levels_too_many_to_name_go_to_a_table_of_points():
    levels = [f"clinic {i}" for i in range(301)]
    term = LevelsTerm(inputs=["site"], effects=[i / 100 for i in range(301)], average=0)
    drawing, table = nomogram.blocks(samples.model_of([samples.category("site", levels)], [term]))
    assert drawing.body[0].rows[1].cells == ["site: see the table of points"]
    assert [row.cells for row in table.body[0].rows[::150]] == [
        ["clinic 0", "0"],
        ["clinic 150", "50"],
        ["clinic 300", "100"],
    ]


def test_a_model_of_no_terms_has_an_equation_but_no_nomogram():
    model = samples.model_of([], [])
    assert by_hand(model, {}) == -1.25
    assert nomogram.blocks(model) == []


def test_zero_and_one_read_no_and_yes_as_in_the_tables():
    ends = {"low": 0, "high": 1, "plausible_low": 0, "plausible_high": 1, "median": 0}
    inputs = [samples.number("smokes").model_copy(update=ends), samples.category("fed", ["false", "true"])]
    terms = [
        LinearTerm(inputs=["smokes"], center=0, slope=0.8),
        LevelsTerm(inputs=["fed"], effects=[0, -0.4], average=0),
    ]
    model = samples.model_of(inputs, terms)
    assert equation.written_out(model)[1:] == ["+ 0.8 × [smokes = yes]", "- 0.4 × [fed = yes]"]
    assert [row.cells for row in equation.blocks(model)[3].groups[1].rows] == [["no", "0"], ["yes", "0.8"]]
    assert rulers(model)["smokes"] == pytest.approx({"no": 0, "yes": 100})
    assert rulers(model)["fed"] == pytest.approx({"no": 50, "yes": 0})
