"""Levels, gaps, bins, products and imputation, against arithmetic."""

import numpy as np
import polars as pl
import pytest
from pytest import approx

from oddsmith.encoding.columns import Bins, Categorical, Numeric
from oddsmith.encoding.derived import count_parameters, cut, with_curves, with_interactions
from oddsmith.encoding.frame import Frame
from oddsmith.encoding.imputation import _match, impute
from oddsmith.encoding.layout import learn_layout
from oddsmith.encoding.levels import POOL, learn_grouping, pool_rare_levels
from oddsmith.errors import InputError
from oddsmith.inputs.codes import GAP
from tests.reference import encode
from tests.simulated import patients


def levels(counts, gaps=0, **more):
    codes = np.append(np.repeat(np.arange(len(counts)), counts), np.full(gaps, GAP))
    return Categorical("x", codes, tuple(f"l{at}" for at in range(len(counts))), **more)


def grouping(column):
    return learn_grouping(column, np.arange(column.rows) % 2 == 0, np.ones(column.rows))


def test_rare_levels_are_pooled_only_among_over_twenty():
    assert not pool_rare_levels(levels([30] * 18 + [1, 2])).pools
    assert pool_rare_levels(levels([30] * 20 + [1])).pooled == ()
    pooled = pool_rare_levels(levels([19, 20, 3] + [30] * 18, gaps=2, reference=3))
    assert pooled.pooled == ("l0", "l2") and pooled.levels[pooled.reference] == "l3"
    assert pooled.tally(None).tolist() == [20, *[30] * 18, 22, 2] and pooled.levels[-1] == POOL
    assert pool_rare_levels(levels([19, 20, 3] + [30] * 18, reference=2)).reference is None


def test_a_resample_pools_its_own_rare_levels():
    found = grouping(levels([19, 20, 4, 30], pools=True))
    assert found.names == ["l1", "l3", POOL] and found.table.tolist() == [[10, 10], [15, 15], [11, 12]]
    assert found.names[found.reference] == "l3"
    assert grouping(levels([19, 20], pools=True)).names == ["l0", "l1"]


@pytest.mark.parametrize(("gaps", "own"), [(9, False), (10, True)])
def test_a_gap_needs_ten_rows_for_an_effect(gaps, own):
    assert (None in grouping(levels([6, 8], gaps)).names) == own
    frame = Frame(
        (Numeric("x", np.append(np.arange(30.0), np.full(gaps, np.nan))),), np.arange(30 + gaps) % 2 == 0
    )
    assert ("gap" in [p.kind for p in learn_layout(frame, np.ones(frame.rows)).parameters]) == own


@pytest.mark.parametrize(
    ("closed", "codes", "labels"),
    [
        ("left", [0, 1, 1, 2, GAP], ("under 2", "2 to under 4", "4 and over")),
        ("right", [0, 0, 1, 1, GAP], ("up to 2", "over 2 to 4", "over 4")),
    ],
)
def test_bins_include_one_edge(closed, codes, labels):
    binned = cut(Numeric("x", np.array([1, 2, 3, 4, np.nan])), Bins((2, 4), closed))
    assert (binned.codes.tolist(), binned.levels) == (codes, labels)


def test_a_curve_needs_twenty_values():
    frame = Frame(
        (Numeric("a", np.arange(200.0) % 19), Numeric("b", np.arange(200.0) % 20)), np.arange(200) < 90
    )
    assert [len(column.knots) for column in with_curves(frame, np.ones(200), 4).columns] == [0, 4]


def test_a_product_is_centred_and_a_gap_holds_its_mean():
    a, b = Numeric("a", np.array([1.0, 2, 3, 4, 9])), Numeric("b", np.array([0.0, 5, np.nan, 7, 1]))
    product = with_interactions(Frame((a, b), np.arange(5) < 2), np.ones(5), ["a:b"]).columns[-1]
    assert product.values.tolist() == [[6, -2, -1, 4, -12]]
    with pytest.raises(InputError, match="two different predictors"):
        with_interactions(Frame((a, b), np.arange(5) < 2), np.ones(5), ["a:a"])


def test_collapsed_rows_are_the_rows():
    frame = encode(patients(3000, gaps=0.1).select("stage", "smoker", "y", pl.col("dose") // 40))
    patterns = frame.patterns
    assert patterns.frame.rows < 100 and patterns.gather(np.ones(3000)).sum() == 3000
    for name, values in patterns.frame.arrays.items():
        np.testing.assert_array_equal(patterns.scatter(values), frame.arrays[name])


def test_imputed_values_follow_their_simulated_distribution():
    rng = np.random.default_rng(0)
    z = rng.normal(size=8000)
    y = rng.random(8000) < 0.5
    number, level = z + y + rng.normal(size=8000), (rng.logistic(size=8000) < 1.2 * z - y - 0.7).astype(int)
    lost, unknown = rng.random((2, 8000)) < 1 / (1 + np.exp(1 - z))
    columns = (
        Numeric("z", z),
        Numeric("n", np.where(lost, np.nan, number)),
        Categorical("c", np.where(unknown, GAP, level), ("a", "b")),
    )
    stack = impute(Frame(columns, y), np.ones(8000), 5, rng)
    assert np.bincount(stack.origins, stack.shares) == approx(1)
    z, n, c = stack.frame.arrays.values()
    rows, y = lost[stack.origins], stack.frame.y
    residual = (n - z - y)[rows]
    assert (residual.mean(), residual.std(), np.corrcoef(residual, z[rows])[0, 1]) == approx(
        (0, 1, 0), abs=0.07
    )
    for rows in (unknown[stack.origins] & side for side in (y, ~y, z > 0.5)):
        assert c[rows].mean() == approx(np.mean(1 / (1 + np.exp(0.7 + y - 1.2 * z)[rows])), abs=0.03)


def test_the_commonest_level_is_the_reference():
    column, y = levels([30, 20]), np.arange(50) < 29
    assert learn_grouping(column, y, np.ones(50)).reference == 0


def test_a_donor_is_one_of_the_five_nearest():
    donors = _match(np.arange(20.0), np.ones(20), np.full(4000, 9.5), 5, np.random.default_rng(0))
    assert np.bincount(donors, minlength=20) / 4000 == approx(
        [0] * 7 + [0.1, 0.2, 0.2, 0.2, 0.2, 0.1] + [0] * 7, abs=0.02
    )


def test_parameters_are_counted_as_the_fit_has_them():
    frame = encode(patients(500, gaps=0.1))
    sizes = count_parameters(frame, ["age:stage"])
    assert sizes == {"age": 1, "dose": 2, "stage": 3, "smoker": 1, "noise": 1, "age:stage": 2}
    assert (
        len(learn_layout(with_interactions(frame, np.ones(500), ["age:stage"]), np.ones(500)).parameters)
        == 11
    )
