"""Intervals and claims in simulated studies with known truth: a quick form of `benchmarks.coverage`."""

from pathlib import Path

import numpy as np
import pytest
from pytest import approx
from scipy.stats import t

from benchmarks.coverage import shares
from benchmarks.designs import DESIGNS, fit
from oddsmith.metrics.estimate import Z95, Estimate
from oddsmith.metrics.pooling import pool

STUDIES = 40


def from_r(name):
    lines = (Path(__file__).parents[1] / "reference/few_groups.txt").read_text().splitlines()
    return [float(word) for line in lines if line.startswith(name + " ") for word in line.split()[1:]]


@pytest.mark.parametrize("name", [name for name in DESIGNS if not name.startswith("Verdicts")])
def test_intervals_cover_and_false_claims_are_rare(name):
    """At a true 5%, over 6 misses in 40 happen three times in a thousand."""
    for figure, share in shares(DESIGNS[name], STUDIES).items():
        if figure.startswith("error"):
            assert abs(share) < 0.015, figure
        else:
            assert (share if figure.startswith("false") else 1 - share) * STUDIES <= 6.5, figure


def test_sound_models_are_so_and_good_ones_are_called_so():
    assert shares(DESIGNS["Verdicts on 200 to 10,000 patients"], 25)["false claim"] == 0
    assert shares(DESIGNS["Verdicts on 5,000 patients, with a true AUC of 0.75"], 8)["sound"] >= 7 / 8


def test_errors_with_few_groups_agree_with_clubsandwich():
    i = np.arange(480)
    columns = {"x": np.sin(i), "size": np.cos(i // 40), "group": i // 40}
    y = (i * 37 % 100 < 35 + 20 * np.sin(i) + 10 * np.sin(3 * (i // 40))) * 1
    rows = fit(columns | {"y": y}, 0, group="group").results.details["logistic"].coefficients
    assert ([row.se for row in rows], [row.p for row in rows]) == (
        approx(from_r("se")),
        approx(from_r("p"), rel=1e-5),
    )


def test_pooled_sites_agree_with_metafor():
    sites = zip([-0.4, 0.1, 0.3, 0.7, -0.1], [0.1, 0.2, 0.15, 0.3, 0.12], strict=True)
    found = pool([Estimate(*np.exp([x, x - Z95 * se, x + Z95 * se])) for x, se in sites], np.log, np.exp)
    mean, low, high, se, between = from_r("pooled")
    assert np.log(list(vars(found.mean).values())) == approx([mean, low, high])
    assert np.log(found.new_site.high) == approx(mean + t.ppf(0.975, 3) * np.sqrt(se**2 + between))
