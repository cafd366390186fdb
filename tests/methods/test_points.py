from dataclasses import replace

import numpy as np
import pytest

from oddsmith.encoding.columns import Categorical, Numeric
from oddsmith.encoding.frame import Frame
from oddsmith.inputs.codes import GAP
from oddsmith.methods import points as method
from oddsmith.methods.details import Details
from oddsmith.methods.options import MethodOptions
from oddsmith.methods.points import points, whole_points
from oddsmith.methods.points_items import round_cuts
from oddsmith.methods.training import Fit, Training
from oddsmith.numerics.link import expit

ROWS = 3000


def simulated(seed=0):
    """Patients whose true log-odds are -3, plus 0.5 for each point of a known score."""
    random = np.random.default_rng(seed)
    age, ward = random.integers(20, 100, ROWS) * 1.0, random.integers(0, 4, ROWS)
    smoker = np.where(random.random(ROWS) < 0.2, GAP, random.random(ROWS) < 0.2)
    columns = (
        Numeric("age", age),
        Categorical("ward", ward, tuple("abcd")),
        Categorical("smoker", smoker, ("no", "yes")),
        Numeric("noise", random.normal(size=ROWS)),
    )
    truth = -3 + 0.5 * (3 * (age >= 60) + 2 * (ward % 2) + (smoker != 0))
    return Frame(columns, random.random(ROWS) < expit(truth)), truth


def fitted(frame, weights=None, **options):
    return points(
        Training(frame, np.ones(frame.rows) if weights is None else weights, MethodOptions(**options))
    )


@pytest.fixture
def known(monkeypatch):
    """The patients, with their true risks in place of the smooth model's."""
    frame, truth = simulated()
    monkeypatch.setattr(method, "smooth", lambda _: Fit(0, [], Details(), scorer=lambda: truth, frame=frame))
    return frame, truth


def test_risks_that_come_from_a_score_give_that_score_back(known):
    fit = fitted(known[0])
    age, ward, smoker = fit.terms
    assert fit.intercept == pytest.approx(-3, abs=1e-4)
    assert (age.cuts, age.closed) == ((60,), "left")
    assert age.effects == pytest.approx([0, 1.5], abs=1e-4)
    assert ward.effects == pytest.approx([0, 1, 0, 1], abs=1e-4)
    assert [*smoker.effects, smoker.missing] == pytest.approx([0, 0.5, 0.5], abs=1e-4)
    named = [(row.column, row.level, row.reference) for row in fit.details.coefficients]
    assert named[1] == ("age", "60 and over", "under 60") and named[-1] == ("smoker", "(missing)", "no")


def test_one_item_is_the_one_that_matters_most(known):
    assert [term.inputs for term in fitted(known[0], items=1).terms] == [("age",)]


@pytest.mark.parametrize(("older_weight", "blank"), [(2, 1.5), (0.5, 0)])
def test_a_gap_that_training_never_saw_counts_as_the_commoner_answer(known, older_weight, blank):
    weights = np.where(known[0].arrays["age"] >= 60, older_weight, 1.0)
    assert fitted(known[0], weights).terms[0].missing == pytest.approx(blank, abs=1e-4)


def test_a_swap_replaces_a_first_choice_that_later_ones_make_needless(monkeypatch):
    random = np.random.default_rng(0)
    a, b = random.integers(0, 2, (2, ROWS))
    # The decoy is the best single item, and adds nothing to a and b together.
    decoy = np.where(random.random(ROWS) < 0.5, a, b)
    columns = tuple(Numeric(name, values * 1.0) for name, values in {"decoy": decoy, "a": a, "b": b}.items())
    frame = Frame(columns, a > 0)
    truth = Fit(0, [], Details(), scorer=lambda: 0.2 * (a + b - 1) + 0.02 * decoy, frame=frame)
    monkeypatch.setattr(method, "smooth", lambda _: truth)
    assert [term.inputs[0] for term in fitted(frame, items=1).terms] == ["decoy"]
    assert [term.inputs[0] for term in fitted(frame, items=2).terms] == ["a", "b"]


def test_rows_without_weight_teach_nothing():
    frame, other = simulated()[0], simulated(1)[0]
    held = np.arange(ROWS) % 3 == 0
    columns = [
        replace(ours, values=np.where(held, theirs.values * 7, ours.values))
        if isinstance(ours, Numeric)
        else replace(ours, codes=np.where(held, theirs.codes, ours.codes))
        for ours, theirs in zip(frame.columns, other.columns, strict=True)
    ]
    changed = Frame(tuple(columns), frame.y ^ held)
    first, second = (fitted(each, 1.0 * ~held).log_odds(frame) for each in (frame, changed))
    assert first == pytest.approx(second, abs=1e-6)


def test_fractional_weights_keep_the_mean_risk_at_the_event_rate():
    frame, truth = simulated()
    weights = np.random.default_rng(1).uniform(0.2, 1.0, ROWS) * (1 + frame.y)
    fit = fitted(frame, weights)
    assert weights @ expit(fit.log_odds(frame)) == pytest.approx(weights @ frame.y, rel=1e-3)
    assert np.corrcoef(fit.log_odds(frame), truth)[0, 1] > 0.9


def test_constant_predictors_give_everyone_the_event_rate():
    frame = Frame((Numeric("x", np.ones(40)),), np.arange(40) < 10)
    fit = fitted(frame)
    assert not fit.terms and expit(fit.intercept) == pytest.approx(0.25, abs=1e-4)


@pytest.mark.parametrize(
    ("coefficients", "expected"),
    [([0.7, -1.4, 0.7], [1, -2, 1]), ([0.4, 0.6, 1.0], [2, 3, 5]), ([1, 0.01], [1, 0])],
)
def test_points_are_the_smallest_whole_numbers_in_proportion(coefficients, expected):
    matches = np.array(coefficients) / np.linalg.norm(coefficients)
    assert whole_points(np.eye(len(matches)), matches).tolist() == expected


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([0, 1], (1,)),
        ([-2, -1, 0], (-1, 0)),
        ([0.1, 0.2, 0.3], (0.2, 0.3)),
        ([np.nextafter(50, 0), 50, 730], (50, 500)),
        (np.arange(0.5, 100), (5, *range(10, 100, 10), 95)),
        ([7], ()),
    ],
)
def test_cuts_are_round(values, expected):
    assert round_cuts(np.array(values, float), np.ones(len(values))) == expected
