import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy.optimize import linprog

from oddsmith.numerics import newton
from oddsmith.numerics.design import Design, merge_codes
from oddsmith.numerics.linalg import independent_columns, invert
from oddsmith.numerics.newton import maximum_likelihood
from oddsmith.numerics.problem import Problem
from oddsmith.numerics.quantiles import median, quantiles
from oddsmith.numerics.side_by_side import WarmStart, fit_side_by_side
from oddsmith.threads import using_cores

seeds = st.integers(0, 10_000)


def logistic_rows(rng, rows, columns):
    x = rng.normal(size=(columns, rows))
    return x, rng.logistic(size=rows) < rng.normal(size=columns) @ x / 2 - 1


@given(seeds, st.lists(st.integers(1, 40), max_size=5), st.sampled_from([7, 300, 40_000]))
def test_a_design_of_codes_acts_as_its_dummy_matrix(seed, sizes, rows):
    rng = np.random.default_rng(seed)
    dense, codes = rng.normal(size=(3, rows)), [rng.integers(size, size=rows) for size in sizes]
    design = Design(dense, merge_codes(codes, sizes, 3))
    x = np.hstack([dense.T, *(np.eye(size)[own] for size, own in zip(sizes, codes, strict=True))])
    b, w, a = rng.normal(size=(2, design.width)), rng.random(rows), np.cov(rng.random((design.width, 3)))
    np.testing.assert_allclose(design.predict(b), b @ x.T, atol=1e-9)
    np.testing.assert_allclose(design.totals(w), w @ x, atol=1e-8)
    np.testing.assert_allclose(design.gram(w), x.T * w @ x, atol=1e-8)
    np.testing.assert_allclose(design.quadratic(a), (x @ a * x).sum(axis=1), atol=1e-9)


def test_a_large_sorted_table_gives_statsmodels_fit_on_any_number_of_threads():
    x, y = logistic_rows(np.random.default_rng(1), 200_000, 12)
    order = np.argsort(y)
    problem, fits = Problem.of(Design.with_intercept(x[:, order]), y[order]), []
    for jobs in (1, 2):
        with using_cores(jobs):
            fits.append(maximum_likelihood(problem))
    expected = sm.Logit(y, sm.add_constant(x.T)).fit(disp=0)
    assert fits[0].coefficients == approx(expected.params, abs=1e-9)
    assert np.sqrt(fits[0].covariance.diagonal()) == approx(expected.bse, rel=1e-6)
    assert fits[0].coefficients.tolist() == fits[1].coefficients.tolist()


@pytest.mark.parametrize("seed", range(60))
def test_separation_is_found_exactly_where_a_linear_program_finds_it(seed):
    rng = np.random.default_rng(seed)
    x, y = logistic_rows(rng, 16, 4)
    x = x.round() if seed % 2 else x  # ties make it quasi-complete
    y[:2] = True, False
    signed = np.vstack([np.ones(16), x]).T * np.where(y, 1, -1)[:, None]
    separated = -linprog(-signed.sum(axis=0), -signed, np.zeros(16), bounds=(-1, 1)).fun > 1e-7
    solution = maximum_likelihood(Problem.of(Design.with_intercept(x), y))
    assert (solution.converged, solution.escape is not None) == (not separated, separated)


def test_a_fit_that_runs_out_of_steps_says_so(monkeypatch):
    monkeypatch.setattr(newton, "MOST_STEPS", 2)
    x, y = logistic_rows(np.random.default_rng(0), 200, 3)
    assert not maximum_likelihood(Problem.of(Design.with_intercept(x), y)).converged


def test_side_by_side_fits_reach_each_resamples_own_optimum():
    rng = np.random.default_rng(2)
    x, y = logistic_rows(rng, 2000, 6)
    design, weights = Design.with_intercept(x), rng.poisson(1.0, (4, 2000)).astype(float)
    whole = maximum_likelihood(Problem.of(design, y))
    warm_start = WarmStart(whole.coefficients, whole.design_information, 2000)
    fits = fit_side_by_side([Problem.of(design, y, w) for w in weights], warm_start)
    for fit, w in zip(fits, weights, strict=True):
        expected = sm.GLM(y, sm.add_constant(x.T), sm.families.Binomial(), freq_weights=w).fit(tol=1e-12)
        assert fit == approx(expected.params, abs=1e-7)


def test_the_later_of_aliased_columns_is_dropped():
    x = np.random.default_rng(0).normal(size=(300, 120))
    x[:, 5], x[:, 70], x[:, 100] = x[:, 1] - x[:, 2], 0, x[:, 3] + x[:, 99]
    assert np.flatnonzero(~independent_columns(x.T @ x)).tolist() == [5, 70, 100]


def test_inverse_of_a_wide_matrix():
    matrix = np.cov(np.random.default_rng(0).normal(size=(230, 900)))
    inverse, log_determinant = invert(matrix)
    np.testing.assert_allclose(inverse @ matrix, np.eye(230), atol=1e-10)
    assert log_determinant == approx(np.linalg.slogdet(matrix)[1])


@given(seeds, st.sampled_from([5, 100, 50_000]), st.sampled_from([0, 3]))
def test_weighted_quantiles_are_those_of_repeated_rows(seed, rows, digits):
    rng = np.random.default_rng(seed)
    values, weights = rng.normal(size=rows).round(digits), rng.integers(0, 4, rows)
    weights[0] = 2
    repeated, order, shares = np.repeat(values, weights), np.argsort(values), np.array([0, 0.05, 0.65, 1])
    assert median(values, weights.astype(float)) == approx(np.median(repeated))
    assert quantiles(values[order], weights[order].astype(float), shares) == approx(
        np.quantile(repeated, shares)
    )
