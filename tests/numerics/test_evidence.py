"""Each form of the posterior against a plain inverse, and the fit against its defining equations."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.sparse import csr_array

from oddsmith.numerics import evidence
from oddsmith.numerics.design import Design, merge_codes
from oddsmith.numerics.evidence import HINT, LIKENESS, evidence_fit
from oddsmith.numerics.link import expit
from oddsmith.numerics.mixed_design import MixedDesign
from oddsmith.numerics.posterior import posteriors


def example(form, rows):
    """A design, and the same as a plain matrix: an intercept, 4 numbers, 60 flags and a category of 30."""
    rng = np.random.default_rng(rows)
    codes = rng.integers(30, size=rows)
    X = np.column_stack(
        [np.ones(rows), rng.normal(size=(rows, 4)), rng.random((rows, 60)) < 0.1, np.eye(30)[codes]]
    )
    designs = {
        "dense": MixedDesign(Design(X.T.copy())),
        "joint": MixedDesign(Design(X.T[:65].copy(), merge_codes([codes], [30], 65))),
        "sparse": MixedDesign(Design(X.T[:5].copy()), csr_array(X[:, 5:])),
        "diagonal": MixedDesign(Design(X.T[:5].copy()), csr_array(X[:, 5:]), 30),
    }
    return designs[form], X, rng


each_form = pytest.mark.parametrize("form", ["dense", "joint", "sparse", "diagonal"])
tall_and_wide = pytest.mark.parametrize("rows", [400, 40])


@each_form
@tall_and_wide
def test_the_posterior_is_the_inverse_of_the_penalised_information(form, rows):
    design, X, rng = example(form, rows)
    weights, ridge = rng.random(rows), np.append(0, rng.uniform(0.5, 9, 94))
    information = X.T * weights @ X
    covariance, posterior = np.linalg.inv(information + np.diag(ridge)), posteriors(design)(weights)(ridge)
    assert_allclose(posterior.times(np.eye(95)), covariance, atol=1e-11)
    assert_allclose(posterior.times(ridge + 1), covariance @ (ridge + 1), atol=1e-10)
    assert_allclose(posterior.freedom, np.diag(covariance @ information), atol=1e-11)


@each_form
def test_rows_are_summed_by_group(form):
    design, X, rng = example(form, 400)
    rows, groups, values = rng.integers(400, size=500), np.arange(500) % 70, rng.normal(size=500)
    expected = (np.eye(70)[groups].T * values) @ X[rows]
    assert_allclose(design.summed(values, rows, groups).columns().T, expected, atol=1e-12)


@each_form
@tall_and_wide
def test_the_fit_solves_the_score_and_evidence_equations(form, rows, monkeypatch):
    design, X, rng = example(form, rows)
    y, weights = rng.logistic(size=rows) < 2 * X[:, 1] + X[:, 5:25].sum(axis=1) - 2, rng.uniform(0.5, 2, rows)
    terms, kinds = np.minimum(np.arange(95), 65), np.repeat([0, 1, 2], [1, 64, 1])
    guesses = np.array([1, 0.02, 0.5])
    quick = evidence_fit(design, y, weights, terms, kinds, guesses)
    monkeypatch.setattr(evidence, "STALE", 0)
    fit = evidence_fit(design, y, weights, terms, kinds, guesses, tolerance=1e-8)
    b, risk = fit.coefficients, expit(X @ fit.coefficients)
    assert_allclose(X.T @ (weights * (y - risk)), fit.ridge * b, atol=1e-5)
    # Stopping early, and reusing the information, cost a small part of the posterior's own uncertainty.
    sd = np.sqrt(np.sum(fit.posterior.times(X) * X, axis=1))
    assert (np.abs(X @ (quick.coefficients - b)) < sd / 5).all()

    information = X.T * (weights * risk * (1 - risk)) @ X
    edf = np.bincount(terms, np.diag(np.linalg.solve(information + np.diag(fit.ridge), information)))[1:]
    squares, own = np.bincount(terms, b**2)[1:], 1 / fit.ridge[1:66]
    # Each term's equation gives its kind's variance.
    shared = (own * (edf + LIKENESS) - squares) / LIKENESS
    for kind, members in ((1, slice(64)), (2, slice(64, 65))):
        variance = np.median(shared[members])
        assert_allclose(
            ((squares + LIKENESS * variance) / (edf + LIKENESS))[members], own[members], rtol=1e-4
        )
        total = (squares * variance / own)[members].sum() + HINT * guesses[kind]
        assert total / (edf[members].sum() + HINT) == pytest.approx(variance, rel=1e-4)


def test_one_exception_far_inside_a_separated_table():
    x = np.linspace(-1, 1, 2000)
    y, weights = np.append(True, x[1:] > 0), np.append(1.0, np.full(1999, 1e4))
    design, both = MixedDesign(Design.with_intercept([x])), np.arange(2)
    fit = evidence_fit(design, y, weights, both, both, np.ones(2), tolerance=1e-5)
    assert fit.coefficients[1] > 1000
    assert_allclose(design.totals(weights * fit.residuals), fit.ridge * fit.coefficients, atol=0.01)


def test_doubt_about_the_prior_follows_from_refits_with_other_priors():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(2, 150))
    design, y = MixedDesign(Design.with_intercept(x)), rng.logistic(size=150) < x[0] - x[1] / 2
    rows, each = (design, y, np.ones(150), np.arange(3)), np.arange(3)
    fit = evidence_fit(*rows, np.array([0, 1, 1]), np.ones(2), tolerance=1e-9, exact_covariance=True)
    variances, edf = np.append(1, 1 / fit.ridge[1:]), fit.posterior.freedom[1:]

    def slope(*logs):
        other = evidence_fit(
            *rows, each, variances * np.exp(1e-4 * np.array(logs)), learn=False, tolerance=1e-11
        )
        return (other.coefficients - fit.coefficients) / 1e-4

    expected = 2 * slope(0, 1, 0) ** 2 / (edf[0] + LIKENESS) + 2 * slope(0, 0, 1) ** 2 / (edf[1] + LIKENESS)
    expected += 2 * slope(0, 1, 1) ** 2 / (edf.sum() + HINT)
    assert_allclose(fit.prior_doubt(fit.posterior.times(np.eye(3))), expected, rtol=1e-3)
