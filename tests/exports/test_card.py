"""These tests read the printed card as a clerk would, and set the answer beside `predict`."""

import re
from itertools import product

import numpy as np
import polars as pl
import pytest

import oddsmith as om
from oddsmith.errors import InputError
from oddsmith.exports import render
from oddsmith.model.terms import BinsTerm
from tests.exports import specimens
from tests.exports.specimens import category, effects, levels, model_of, number
from tests.outside import shared

pytestmark = pytest.mark.filterwarnings("ignore:This model is not calibrated")

PAIRS = "parts => parts.map(part => [...part.children].map(child => child.textContent))"
BAND = re.compile(r"(?:(over )?([-\d.]+)(?: to | or more|$))?(?:(under )?([-\d.]+)(?: or less)?)?")


def covers(printed, value):
    if value is None or printed.startswith("Not recorded"):
        return value is None and printed.startswith("Not recorded")
    if isinstance(value, str):
        return printed in (value, "Any other") or printed.startswith(f"{value} (or ")
    if re.fullmatch(r"[-\d.]+", printed):
        return value == float(printed)
    over, low, under, high = BAND.fullmatch(printed).groups()
    low, high = float(low or "-inf"), float(high or "inf")
    return (value > low if over else value >= low) and (value < high if under else value <= high)


class PrintedCard:
    def __init__(self, page):
        self.questions = {
            row.locator(".label").text_content(): row.locator("li").evaluate_all(PAIRS)
            for row in page.locator("tr").all()
        }
        self.risks = {}
        for totals, risk in page.locator("dl div:not(.key)").evaluate_all(PAIRS):
            ends = [int(end) for end in totals.split("–")]
            percent = float({"<0.1%": "0", ">99.9%": "100"}.get(risk, risk).rstrip("%"))
            self.risks |= dict.fromkeys(range(ends[0], ends[-1] + 1), percent / 100)
        self.error, self.most_blanks, self.flagged_from = (
            float(re.search(r"[\d.]+", found[0])[0])
            if (found := page.locator(name).all_inner_texts())
            else None
            for name in ("#error", "#blanks", "#from")
        )

    def total(self, patient):
        earned = [
            next(points for answer, points in answers if covers(answer, patient[name]))
            for name, answers in self.questions.items()
        ]
        blanks = [patient[name] for name in self.questions].count(None)
        return None if "stop" in earned or blanks > (self.most_blanks or 99) else sum(map(int, earned))

    def errors(self, model, patients):
        """For the patients whom the card scores, none of whom `predict` may refuse."""
        risks = model.predict(pl.DataFrame(patients, infer_schema_length=None))["risk"]
        totals = map(self.total, patients)
        return [abs(self.risks[n] - risk) for n, risk in zip(totals, risks, strict=True) if n is not None]


def pages(page):
    return len(re.findall(rb"/Type /Page\b", page.pdf(prefer_css_page_size=True)))


def every_patient(**values):
    return [{"id": 1, **dict(zip(values, row, strict=True))} for row in product(*values.values())]


def test_a_point_score_is_printed_exactly_on_one_page(opened):
    model, _ = specimens.fitted("points")
    page = opened(model, "points")
    card, trial = PrintedCard(page), specimens.trial()
    totals = pl.Series([card.total(patient) for patient in trial.to_dicts()])
    scored = model.predict(trial)
    assert totals.null_count() == scored["risk"].null_count() == 0
    assert [card.risks[total] for total in totals] == pytest.approx(scored["risk"].round(3).to_list())
    assert ((totals >= card.flagged_from) == (scored["predicted"] == model.event)).all()
    assert card.error is None and pages(page) == 1
    assert page.locator(".who span").all_inner_texts() == ["Patient", "Date"]


def test_every_temperature_and_viral_load_has_a_row(opened):
    path = shared("faults/verdict/temperatures.csv")
    model = om.fit(path, outcome="failed", model="points", compare="none", bootstrap=0, folds=2).model
    card = PrintedCard(opened(model, "points"))
    table = pl.read_csv(path, infer_schema_length=None).with_columns(
        pl.col("viral_load").replace("<50", "49").cast(float, strict=False).fill_null(0),
        pl.col("adherence").str.strip_chars("%").cast(float),
        *(pl.col(column.name).cast(str) for column in model.inputs if column.kind == "categorical"),
    )
    risks = [card.risks[card.total(patient)] for patient in table.to_dicts()]
    assert "temp" in card.questions
    assert risks == pytest.approx(model.predict(path)["risk"].round(3).to_list())


def test_some_patient_reaches_the_stated_error_of_a_rounded_card_and_none_passes_it(opened):
    inputs = (number("age", 18, 80), number("ratio", 0, 1), category("stage", ("I", "II", "III")))
    terms = (
        BinsTerm(inputs=("age",), cuts=(30, 45, 60), closed="left", effects=(0, 0.001, 0.43, 1.57)),
        BinsTerm(inputs=("ratio",), cuts=(0, specimens.DUSTY_CUT, 1), closed="right", effects=effects(4, 0)),
        levels("stage", (0, 0.37, 1.21), missing=0.5),
    )
    model = model_of(inputs, terms)
    card = PrintedCard(opened(model, "points"))
    patients = every_patient(
        age=[None, 10, 29.9, 30, 44.9, 45, 59.9, 60, 90],
        ratio=[None, -0.1, 0, 0.01, 0.44, 0.45, 1, 1.01],
        stage=[None, "I", "II", "III"],
    )
    errors = card.errors(model, patients)
    assert len(errors) == len(patients)
    assert card.error - 0.1 <= 100 * max(errors) <= card.error < 3
    assert [answer for answer, _ in card.questions["age"][:3]] == ["under 45", "45 to under 60", "60 or more"]


def test_the_rule_for_blanks_scores_nobody_whom_predict_refuses(opened):
    hidden = {"a": 0.6, "b": 0.3, "c": 0.15, "d": 0.1}
    inputs = [category(name, ("no", "yes"), hidden=share) for name, share in hidden.items()]
    model = model_of(inputs, [levels(name, (0, 0.5)) for name in hidden])
    card = PrintedCard(opened(model, "points"))
    assert card.questions["a"][-1] == ["Not recorded", "stop"] and card.most_blanks == 2
    assert len(card.errors(model, every_patient(**dict.fromkeys(hidden, (None, "yes"))))) == 7


def test_a_number_of_two_values_and_a_long_list_of_levels_stay_short(opened):
    smoker = number("smoker", 0, 1).model_copy(update={"plausible_low": 0, "plausible_high": 1})
    clinic = category("clinic", tuple(map(str, range(300))))
    terms = (
        BinsTerm(inputs=("smoker",), cuts=(1,), closed="left", effects=(0, 0.8)),
        levels("clinic", [0.4 * (n == 7) for n in range(300)]),
    )
    assert PrintedCard(opened(model_of((smoker, clinic), terms), "points")).questions == {
        "smoker": [["0", "0"], ["1", "2"], ["Not recorded", "0"]],
        "clinic": [["7", "1"], ["Any other", "0"], ["Not recorded", "0"]],
    }


def many(questions, answers, name="Answer", scale=0.1):
    names = tuple(f"{name} {n}" for n in range(answers))
    inputs = [category(f"{name} to question {n}", names) for n in range(questions)]
    steps = np.random.default_rng(0).integers(0, 9, (questions, answers))
    return model_of(
        inputs, [levels(column.name, row * scale) for column, row in zip(inputs, steps, strict=True)]
    )


@pytest.mark.parametrize(
    ("answers", "name"), [(2, "Answer"), (9, "A LONG ANSWER IN CAPITALS"), (5, "很长的答案")]
)
def test_the_longest_card_that_is_allowed_fits_one_page(opened, answers, name):
    for questions in range(40, 0, -1):
        try:
            page = opened(many(questions, answers, name), "points")
            break
        except InputError as error:
            assert "too many answers for a card of one page" in str(error)
    assert 5 < questions < 40 and pages(page) == 1


def test_other_models_are_pointed_to_a_point_score():
    with pytest.raises(InputError, match=r"'load' enters as a curve.*--model points"):
        render(specimens.tamed(), "points")
    names = [f"q{n}" for n in range(12)]
    terms = [levels(name, effects(4, n, 9 if n == 0 else 0.5)) for n, name in enumerate(names)]
    with pytest.raises(InputError, match=r"up to [\d.]+ percentage points out.*--model points"):
        render(model_of([category(name, tuple("abcd")) for name in names], terms), "points")


def test_awkward_text_stays_text(opened):
    names = specimens.AWKWARD_LEVELS
    terms = [levels(specimens.SCRIPT, [n / 10 for n in range(len(names))])]
    page = opened(model_of([category(specimens.SCRIPT, names)], terms, notes=(specimens.NOTE,)), "points")
    assert page.locator("script").count() == 0
    assert set(names) <= set(page.locator("li span").all_text_contents())
    assert specimens.NOTE in page.get_by_role("note").text_content()
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_an_uncalibrated_card_shows_no_percentages():
    card = render(many(2, 2).model_copy(update={"calibrated": False}), "points").split("</style>")[1]
    assert "not calibrated" in card and "%" not in card
