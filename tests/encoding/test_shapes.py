import numpy as np
import pytest
from numpy.testing import assert_allclose

from oddsmith.encoding.columns import Categorical, Numeric
from oddsmith.encoding.frame import Frame
from oddsmith.encoding.numbers import SHARES, Numbers
from oddsmith.encoding.shapes import tame


def tamed(values):
    percentiles = np.quantile(values, SHARES, method="inverted_cdf")[None]
    return tame(percentiles, np.median(values)[None], 6), percentiles


def test_numbers_are_summarised_as_numpy_does_with_weights():
    rng = np.random.default_rng(0)
    values, weights = rng.normal(size=(3, 500)).round(2), rng.random(500) * (rng.random(500) < 0.7)
    values[1, :90] = np.nan
    flag = Categorical("flag", (values[0] > 1).astype(np.int8), ("no", "yes"))
    frame = Frame((*(Numeric(str(at), own) for at, own in enumerate(values)), flag), weights > 0.5)
    found = Numbers(frame).summarise(weights)
    for at, own in enumerate(values):
        used = ~np.isnan(own) & (weights > 0)
        expected = np.quantile(own[used], [*SHARES, 0.5], method="inverted_cdf", weights=weights[used])
        assert_allclose([*found.percentiles[at], found.fill[at]], expected)
        assert (found.distinct[at], found.least[at]) == (len(set(own[used])), own[used].min())
    assert_allclose(found.gaps, [0, weights[:90].sum(), 0, 0])
    assert found.fill[3] == pytest.approx(np.average(flag.codes, weights=weights))


def test_the_ridge_is_the_roughness_and_the_line_is_projected_out():
    shapes, percentiles = tamed(np.random.default_rng(1).normal(70, 9, 2000))
    grid = np.linspace(*shapes.limits[0], 20_001)
    line, *curves = shapes.columns(grid[None])[0]
    step = line[1] - line[0]
    bends = np.diff(curves, 2) / step**2
    assert_allclose(bends @ bends.T * step, np.eye(4), atol=2e-3)
    line, *curves = shapes.columns(percentiles)[0]
    assert line.std() == pytest.approx(1)
    assert_allclose(curves @ np.column_stack([line, np.ones(100)]), 0, atol=1e-9)


def test_only_skewed_numbers_that_are_never_negative_are_logged():
    z = np.random.default_rng(2).normal(size=5000)
    shifts = [tamed(x)[0].shifts[0] for x in (z + 9, np.exp(z) - 1, np.exp(z), np.exp(z) * (z > -1))]
    assert np.isnan(shifts[:2]).all()
    assert shifts[2] == 0
    assert shifts[3] > 0


@pytest.mark.parametrize("seed", range(5))
def test_no_limit_or_knot_is_a_patients_value(seed):
    for values in (z := np.random.default_rng(seed).normal(size=40), np.exp(2 * z)):
        shapes = tamed(values)[0]
        knots = shapes.knots if np.isnan(shapes.shifts[0]) else np.exp(shapes.knots) - shapes.shifts
        assert not np.isclose(np.append(shapes.limits, knots)[:, None], values, rtol=1e-5, atol=0).any()
        assert values.min() < shapes.limits[0, 0] < shapes.limits[0, 1] < values.max()
