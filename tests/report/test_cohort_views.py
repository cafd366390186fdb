"""Follow-up, weights, rivals, hidden counts and very long tables, in every view."""

import math
import re
from dataclasses import replace

import pytest
from matplotlib.figure import Figure

import oddsmith as om
from oddsmith.methods.details import EffectCurve
from oddsmith.report import figures
from oddsmith.report.compose import compose
from oddsmith.study.disclosure import Disclosure
from oddsmith.study.results import Cell, TableOneRow
from tests.report import samples
from tests.report.page import Page, printed
from tests.report.samples import CHINESE, FORMULA
from tests.simulated import patients


@pytest.fixture(scope="module")
def page():
    return Page(samples.cohort())


def words(results):
    return " ".join(printed(results).split())


def drawn(name, results):
    return figures.draw(name, results, None, Figure().add_subplot())


def test_the_main_part_is_what_a_paper_prints_and_whatever_can_condemn_the_model():
    document = compose(samples.cohort(), samples.model())
    assert [section.title for section in document.sections] == [
        "Summary",
        "Patients",
        "Odds ratios",
        "Performance and calibration",
        "Held-out patients, other sites and subgroups",
        "Usefulness",
        "Methods",
    ]
    assert {"effects", "equation", "tripod"} <= {section.id for section in document.supplement}


def test_a_point_score_is_in_the_main_part():
    study = om.fit(patients(300), "y", model="points", compare="none", bootstrap=0, folds=2)
    document = compose(study.results, study.model)
    assert "score" in [section.id for section in document.sections]
    assert not {"equation", "workings"} & {section.id for section in document.supplement}
    score = next(row for row in Page(study.results, study.model).rows if row[1:] in (["3"], ["4"], ["5"]))
    assert re.search(f": {re.escape(score[0])} +{score[1]}", printed(study.results, model=study.model))


def test_inside_the_methods_leaves_out_the_baseline():
    results = replace(samples.fit(), model="stepwise")
    assert "Elimination path" in Page(results).text and "Choosing the penalty" not in Page(results).text


@pytest.mark.parametrize(
    "row",
    [
        [FORMULA, "247 / 990", "reference", "reference", ""],
        [CHINESE, "3 / 10", "3.00 (2.00 to 4.50)", "2.50 (1.50 to 4.00)", "0.002"],
        ["no", "100 / 600", "reference", "reference", ""],
        ["yes", "150 / 400", "3.00 (2.00 to 4.50)", "2.50 (1.50 to 4.00)", "0.002"],
        ["yes", "400 (40.0%)", "150 (60.0%)", "250 (33.3%)"],
        ["Higher risk", "500", "60.0%", "61.0%"],
        ["AUC", "0.700 (0.650 to 0.750)", "0.650 (0.600 to 0.700)", "+0.050 (+0.020 to +0.080)", "better"],
        # On fewer rows, the model's own figure would not be comparable.
        ["Brier score", "0.650 (0.600 to 0.700)", "-0.0040 (-0.0090 to +0.0010)", "within noise"],
        ["AUC", "0.70 (0.66 to 0.74)", "0.58 to 0.80", "6"],
        ["bmi", "kg / m / m"],
    ],
)
def test_each_figure_is_in_its_row(page, row):
    assert row in page.rows


def test_methods_say_how_each_thing_was_allowed_for(page):
    methods = page.text[page.text.index("We analysed") : page.text.index("Analyses used")]
    for part in (
        "eligible where age >= 18",
        "bmi as kg / m / m",
        "risk by 5 years",
        "8.5 years (quartiles 6.0 to 11.0)",
        "competing event came first in 40",
        "300 patients censored",
        "came from Kaplan-Meier",
        "sampling weights in sampling",
        "those of npi",
        "the model without CD4 count",
        "prediction interval for a new site",
    ):
        assert part in methods


def test_the_share_of_rows_with_the_event_is_never_given_as_the_risk(page):
    censored, fitted = samples.cohort(), samples.fit()
    sampled = replace(censored, follow_up=None, sample_size=replace(fitted.sample_size, prevalence=0.04))
    for results, rate in ((censored, 0.4), (sampled, 0.04)):
        assert f"the risk was {rate:.1%}" in Page(results).text
        assert f"in 250 rows ({rate:.1%}, allowing for" in words(results)
        assert "(25.0%)" not in Page(results).text
        assert list(drawn("precision_recall", results).lines[1].get_ydata()) == [rate, rate]
    tested = replace(samples.external(), follow_up=censored.follow_up, weighted=True)
    assert "25.0%" not in Page(tested).text + words(tested)


def test_both_lines_are_on_one_decision_curve():
    results = samples.cohort()
    model, rival = (list(line.get_ydata()) for line in drawn("decision", results).lines[:2])
    assert (model, rival) == (results.against.own_decision.model, results.against.decision.model)
    assert {"incidence", "decision_added"} <= set(figures.available(results, None))


def test_the_terminal_has_the_adjusted_odds_ratios_and_the_rivals():
    shown = words(samples.cohort())
    for part in (
        "smoke, yes vs no 2.50 (1.50 to 4.00) 0.002",
        "300 censored before 5 years",
        "observed risk was 40.0% and the mean predicted risk 41.0%",
        "Against npi: AUC +0.050 (+0.020 to +0.080), better",
        "At a new site, expect 0.58 to 0.80 for AUC",
    ):
        assert part in shown


def test_someone_elses_equation_is_quoted_and_has_no_training():
    shown = Page(samples.equation()).text + words(samples.equation())
    assert "unchanged: CD4 / 1000." in shown
    assert not re.search("training (rows|ones)|had been developed|had not seen", shown)


def test_reference_rows_alone_give_way_to_the_models_own_odds_ratios():
    results = samples.cohort()
    results = replace(results, associations=results.associations[:1])
    assert "1.35 (1.08 to 1.69)" in words(results)
    assert "from plain logistic regression" not in Page(results).text.split("Supplement")[1]


def test_a_validation_says_that_the_models_cautions_are_from_training():
    results = replace(samples.external(), caveats=["AUC 0.61."])
    for shown in (Page(results).text, words(results)):
        assert re.search("on its training patients (! )?AUC 0.61", shown)


def test_a_hidden_count_is_called_hidden_in_every_view():
    hidden = Disclosure(200).results(samples.cohort())
    followed = replace(hidden.follow_up, competing=math.nan)
    hidden = replace(hidden, follow_up=followed, data=replace(hidden.data, events=math.nan))
    page = Page(hidden)
    assert not re.search(r"\bnan\b|\bNone\b|– /|/ –", page.text + words(hidden))
    assert ["", "All (n = 1,000)", "Event (n = hidden)", "No event seen"] in page.rows
    assert [CHINESE, "hidden / hidden", "hidden", "2.50 (1.50 to 4.00)", "0.002"] in page.rows
    assert "a hidden number with no outcome" in page.text and "sensitivity hidden" in words(hidden)


def test_a_skewed_number_is_drawn_on_a_log_scale_in_its_own_units():
    results, x = samples.bare(), [20.0, 200.0, 2000.0, 200_000.0]
    results.details["logistic"].curves = [
        EffectCurve("load", x, [-1, 0, 1, 3], [], [], [20, 100, 200, 900, 9e4])
    ]
    ax = drawn("curves", results)
    ticks = dict(zip((label.get_text() for label in ax.get_xticklabels()), ax.get_xticks(), strict=True))
    assert ticks == pytest.approx({f"{10**n:,}": math.log(10**n) for n in range(2, 6)})
    assert list(ax.lines[1].get_xdata()) == pytest.approx([math.log(value) for value in x])


def test_what_is_very_long_is_cut_to_its_most_telling_part_and_says_so():
    levels = [f"code {n}" for n in range(3000)]
    rows = [TableOneRow("code", "level", level, *[Cell(n, 0.1)] * 3) for n, level in enumerate(levels)]
    results = replace(samples.bare(), table_one=rows)
    details = results.details["logistic"]
    details.intervals = "Wald"
    details.coefficients = [
        samples.coefficient("code", level, "level", 1.5, p=(n + 1) / 4000, reference="x")
        for n, level in enumerate(levels)
    ]
    details.curves = [EffectCurve(f"gene {n}", [0, 1], [0, n / 1000], [], [], []) for n in range(2000)]
    page = Page(results, samples.model_of([samples.category("code", levels)], []))
    names = {row[0] for row in page.rows}
    assert {"code 2999", "code 0 vs x"} <= names and not {"code 0", "code 2999 vs x"} & names
    assert "gene 1999" in page.text and "gene 0" not in page.text
    for said in ("150 of 3,000 rows", "150 of 3,000 with", "24 of 2,000 curves", "too long to print"):
        assert said in page.text
