"""These tests read the printed card as a clerk would, and set the answer beside `predict`."""

import random
import re
from itertools import product

import polars as pl
import pytest

from oddsmith.exports import render
from oddsmith.model.terms import BinsTerm, SplineTerm
from tests.exports import specimens
from tests.exports.specimens import CASES, case, category, levels, line, model_of, number

pytestmark = pytest.mark.filterwarnings("ignore:This model is not calibrated")

TABLES = """selector => [...document.querySelectorAll(selector)].map(table => ({
    labels: [...(table.closest(".pair") ?? table).querySelectorAll(".label")].map(label => label.textContent),
    rows: [...table.rows].map(row => [...row.cells].map(cell => cell.textContent)),
}))"""
BAND = re.compile(r"(>?)(-?[\d.]+) to (<?)(-?[\d.]+)")


def as_band(printed):
    return BAND.fullmatch(printed) or BAND.fullmatch(f"{printed} to {printed}")


def covers(printed, column, value):
    if value is None or printed.startswith("Not recorded"):
        return value is None and printed.startswith("Not recorded")
    if column.kind == "categorical":
        return printed == value or printed.startswith(f"{value} (or ")
    above, low, under, high = as_band(printed).groups()
    return (value > float(low) if above else value >= float(low)) and (
        value < float(high) if under else value <= float(high)
    )


class PrintedCard:
    def __init__(self, page, model):
        self.columns = {column.label or column.name: column for column in model.inputs}
        self.items = []
        for table in page.evaluate(TABLES, ".item"):
            self.items.append((table["labels"], {(answer,): int(n) for answer, n in table["rows"][1:]}))
        for table in page.evaluate(TABLES, ".pair table"):
            (_, *headings), *rows = table["rows"]
            cells = {(row[0], h): int(n) for row in rows for h, n in zip(headings, row[1:], strict=True)}
            self.items.append((table["labels"], cells))
        self.risks = {}
        for table in page.evaluate(TABLES, ".readings table"):
            for totals, risk in table["rows"][1:]:
                ends = [int(end) for end in totals.split("–")]
                value = {"<0.1%": 0, ">99.9%": 100}.get(risk) if risk[0] in "<>" else float(risk.rstrip("%"))
                self.risks |= dict.fromkeys(range(ends[0], ends[-1] + 1), value / (100 if "%" in risk else 1))
        self.error = float(page.locator("#error").inner_text().split()[0]) / (100 if model.calibrated else 1)
        weights = [text.rsplit("\xa0", 1) for text in page.locator(".weight").all_text_contents()]
        self.weights = {self.columns[label].name: int(weight) for label, weight in weights}

    def risk(self, patient):
        total = 0
        for labels, cells in self.items:
            columns = [self.columns[label] for label in labels]
            found = [
                points
                for answers, points in cells.items()
                if all(covers(a, c, patient[c.name]) for a, c in zip(answers, columns, strict=True))
            ]
            if not found:
                return None
            (points,) = found
            total += points
        hidden = sum(weight for name, weight in self.weights.items() if patient[name] is None)
        return None if hidden > 50 else self.risks[total]

    def trying(self, column):
        """A gap, and every level, or each edge of a band and the numbers either side of it."""
        if column.kind == "categorical":
            return [None, *column.levels]
        edges = {
            float(edge) + nudge
            for labels, cells in self.items
            for answers in cells
            for label, answer in zip(labels, answers, strict=True)
            if self.columns[label] is column and (band := as_band(answer))
            for edge in band.group(2, 4)
            for nudge in ((-1e-7, 0, 1e-7) if " to " in answer else (0,))
        }
        edges -= set(map(number_in, column.na))
        return [None, *sorted(edge for edge in edges if column.low <= edge <= column.high)]

    def errors(self, model, patients):
        signed = [column.name for column in model.inputs if column.kind == "numeric" and column.percent]
        rows = pl.DataFrame(patients, infer_schema_length=None)
        exact = model.predict(rows.with_columns(pl.col(name).cast(pl.String) + "%" for name in signed))[
            "risk"
        ]
        return [
            abs(risk - true)
            for row, true in zip(patients, exact, strict=True)
            if (risk := self.risk(row)) is not None
        ]


def number_in(code):
    return float(code) if code[-1].isdigit() else None


@pytest.mark.parametrize("name", CASES)
def test_no_patient_is_further_out_than_the_card_says(opened, name):
    model, draw = case(name)[0], random.Random(0)
    card = PrintedCard(opened(model, "points"), model)
    choices = {column.name: card.trying(column) for column in model.inputs}
    patients = [
        {"id": n} | {name: draw.choice(values[draw.random() < 0.7 :]) for name, values in choices.items()}
        for n in range(600 if name == "every kind" else 150)
    ]
    errors = card.errors(model, patients)
    assert len(errors) > len(patients) / 3
    assert max(errors) <= card.error


@pytest.mark.parametrize("options", [{}, {"max_points": 4}, {"max_bands": 3}])
def test_some_patient_reaches_the_stated_error(opened, options):
    inputs = (number("age", 18, 80), number("ratio", 0, 1), category("stage", ("I", "II", "III")))
    bins = BinsTerm(
        inputs=("ratio",),
        cuts=(-1, 0, specimens.DUSTY_CUT, 1),
        closed="right",
        effects=specimens.effects(5, 0),
    )
    model = model_of(inputs, (line("age", 40, 0.04), bins, levels("stage", (0, 0.37, 1.21), missing=0.5)))
    card = PrintedCard(opened(model, "points", **options), model)
    patients = [dict(zip(card.columns, row, strict=True)) for row in product(*map(card.trying, inputs))]
    errors = card.errors(model, patients)
    assert len(errors) == len(patients)
    assert card.error - 0.001 <= max(errors) + 1e-6 and max(errors) <= card.error


def test_the_error_counts_a_curve_that_turns_inside_a_band(opened):
    curve = SplineTerm(inputs=("x",), center=0, slope=-0.25, knots=(0, 6, 20), curvature=(1.0,))
    model = model_of((number("x", 0, 20),), (curve,), intercept=1.0)
    card = PrintedCard(opened(model, "points", max_bands=2, max_points=1), model)
    errors = card.errors(model, [{"x": n / 100} for n in range(2001)])
    assert card.error - 0.003 <= max(errors) <= card.error


def test_a_count_is_listed_value_by_value(opened):
    binary = number("smoker", 0, 1).model_copy(update={"median": 0, "mean": 0.2, "sd": 0.4})
    share = binary.model_copy(update={"name": "share", "sd": 0.3})
    inputs = (binary, number("visits", 0, 4), share)
    model = model_of(inputs, [line(column.name, 0, 0.5) for column in inputs])
    smoker, visits, shares = (cells for _, cells in PrintedCard(opened(model, "points"), model).items)
    assert [answer for (answer,) in smoker] == ["0", "1", "Not recorded"]
    assert [answer for (answer,) in visits] == ["0", "1", "2", "3", "4", "Not recorded"]
    assert next(iter(shares))[0].startswith("0 to <0.")


def test_awkward_text_stays_text(opened):
    page = opened(specimens.every_kind(), "points")
    assert page.locator("script").count() == 0
    assert set(specimens.AWKWARD_LEVELS) <= set(page.locator("th").all_text_contents())
    assert specimens.NOTE in page.get_by_role("note").text_content()
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_an_uncalibrated_card_shows_no_percentages():
    card = render(specimens.steep(), "points").split("</style>")[1]
    assert "not calibrated" in card and "%" not in card
