import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from oddsmith.resampling.draws import balanced_weights, bootstrap_weights, generator
from oddsmith.resampling.folds import holdout, latest, stratified_folds, training_weights

seeds = st.integers(0, 10_000)


def rows(seed):
    rng = generator(seed)
    return rng.random(300) < 0.2, rng.permutation(300) % 70, rng


@given(seeds, st.integers(2, 10))
def test_each_fold_gets_its_share_of_both_outcomes(seed, folds):
    y, _, rng = rows(seed)
    labels = stratified_folds(y, folds, rng)
    assert all(np.ptp(np.bincount(part)) <= 1 for part in (labels, labels[y], labels[~y]))


@given(seeds)
def test_a_group_is_never_on_both_sides(seed):
    y, groups, rng = rows(seed)
    for labels in (
        stratified_folds(y, 5, rng, groups),
        holdout(y, 0.3, rng, groups),
        latest(rng.random(300), 0.1),
    ):
        assert not set(groups[labels == 0]) & set(groups[training_weights(labels, 0, groups) > 0])
    drawn = bootstrap_weights(300, rng, groups)
    assert len(set(zip(groups, drawn, strict=True))) == 70


def test_a_temporal_split_keeps_ties_together_and_uses_no_undated_row():
    labels = latest(np.array([1, 1, 2, 2, 3, 3, np.nan]), 0.3)
    assert (labels == 0).tolist() == [0, 0, 0, 0, 1, 1, 0]
    assert training_weights(labels, 0).tolist() == [1, 1, 1, 1, 0, 0, 0]


@given(seeds)
def test_a_balanced_sample_draws_from_the_training_rows_alone(seed):
    y, _, rng = rows(seed)
    weights = bootstrap_weights(300, rng)
    drawn = balanced_weights(y, weights, 20, rng)
    assert (drawn @ y, drawn @ ~y) == (20, 20)
    assert (drawn <= weights).all()


def test_a_balanced_sample_keeps_what_rows_weigh_within_each_class():
    y, weights = np.arange(40_000) < 10_000, np.tile([0.1, 0.9], 20_000)
    drawn = balanced_weights(y, weights, 5000, generator(0))
    for side in (y, ~y):
        assert abs(drawn[side].sum() - 5000) < 1e-6
        assert abs(drawn[side][::2].sum() / 5000 - 0.1) < 0.01
