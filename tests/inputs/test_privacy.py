"""What reading and saving learn of a column gives away no patient."""

import numpy as np
import polars as pl
import pytest

import oddsmith as om
from oddsmith.findings import first_choices, merged
from oddsmith.methods.saving import public_range
from tests.simulated import patients

QUICK = {"model": "logistic", "compare": "none", "bootstrap": 0, "folds": 2}


@pytest.mark.parametrize(
    ("values", "saved"),
    [
        ([0] * 50 + [1], (0, 0, 1)),
        ([0, 1, 2, 3, 4] * 5, (0, 2, 4)),
        ([0, 1, 2] * 5 + [7], (0, 1, 8)),
        ([2.5, 7.5] * 5 + [2.5], (2.5, 2.5, 7.5)),
        ([41.3, 70.27, 118.6], (40, 70, 120)),
        ([20, 50, 100], (15, 50, 105)),
        ([-3.21, 0.0137, 2.9], (-3.5, 0.014, 3)),
        ([np.nextafter(50, 0)] * 9 + [1_891_984], (40, np.nextafter(50, 0), 1_900_000)),
    ],
)
def test_saved_ranges(values, saved):
    assert public_range(np.array(values, float), None) == saved


def test_one_patient_with_many_visits_is_still_one():
    values = np.repeat([20.0, 50, 100], 5)
    assert public_range(values, None) == (20, 50, 100)
    assert public_range(values, np.repeat([0, 1, 2], 5)) == (15, 50, 105)


def test_an_end_is_outside_every_value_and_not_far():
    draw = np.random.default_rng(3)
    for _ in range(300):
        scale = 10.0 ** draw.integers(-6, 9)
        values = np.unique(draw.lognormal(0, draw.uniform(0.1, 2), 50).round(2) - draw.choice([0, 2])) * scale
        low, middle, high = public_range(values, None)
        assert (low < values[0] or low == 0) and (high > values[-1] or high == 0) and low <= middle <= high
        assert high - low <= 1.25 * np.ptp(values) and (low >= 0) == (values[0] >= 0)


def test_a_common_limit_is_inside_the_training_range():
    table = patients(300).select("y", load=pl.Series(["<50", *map(str, range(100, 9100, 1000))] * 30))
    assert om.fit(table, "y", **QUICK).predict(table.head(1))["flags"][0] is None


def test_rare_text_that_the_reader_meets_is_in_no_file(tmp_path):
    table = patients(300).select("y", "stage", pl.col("dose").cast(pl.String))
    rare = ["ring Wanjiru", "<20 Otieno", "< Kamau", ">71.234"]
    table = table.with_columns(table["dose"].scatter([0, 1, 2, 3], rare))
    om.fit(table, "y", **QUICK).save(tmp_path)
    written = " ".join(path.read_text().lower() for path in tmp_path.iterdir())
    assert "no readable number" in written
    assert not any(secret in written for secret in ("wanjiru", "otieno", "kamau", "71.234"))


def visits(holders, **texts):
    """80 patients with four visits each. The first `holders` of them have `texts` at every visit."""
    draw, who = np.random.default_rng(0), np.repeat(np.arange(80), 4)
    table = pl.DataFrame(
        {
            "patient_id": [f"P{number:03}" for number in who],
            "age": draw.integers(18, 80, 80)[who],
            "load": draw.integers(100, 2000, 320).astype(str),
            "ward": draw.choice(["east", "west"], 320),
            "days": draw.integers(1, 900, 320),
            "y": draw.choice(["died", "alive"], 320, p=[0.4, 0.6]),
        }
    )
    return table.with_columns(table[name].scatter(range(4 * holders), text) for name, text in texts.items())


DIED = {"outcome": "y", "event": "died"}
MEASURED = {"outcome": "load", "event_at_least": 1000}


@pytest.mark.parametrize("holders", [2, 3])
@pytest.mark.parametrize(
    ("texts", "options"),
    [
        ({"y": "with Kamau"}, DIED),
        ({"y": "with Kamau"}, DIED | {"outcome_as": "(others)=non-event", "group": "patient_id"}),
        ({"y": "with Kamau"}, DIED | {"follow_up": "days", "horizon": 300}),
        ({"load": "with Kamau"}, MEASURED),
        ({"load": "with Kamau"}, MEASURED | {"outcome_as": "(others)=unknown"}),
        ({"load": "< Kamau"}, DIED),
        ({"load": "<20 Kamau"}, DIED),
        ({"ward": "Kamau"}, DIED | {"derive": {"east": "ward = 'east'"}, "exclude": ["ward"]}),
    ],
)
def test_text_is_rare_by_its_patients_and_not_its_rows(tmp_path, holders, texts, options):
    table = visits(holders, **texts)
    options = merged(options, first_choices(om.check(table, **options).findings))
    study = om.fit(table, **options, **QUICK)
    study.save(tmp_path)
    assert any("kamau" in path.read_text().lower() for path in tmp_path.iterdir()) == (holders == 3)
