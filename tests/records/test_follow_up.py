import datetime as dt

import numpy as np
import polars as pl
import pytest

import oddsmith as om

RECIPE = {
    "id": "id",
    "patients": "patients",
    "start": "start",
    "predict_after": 30,
    "records": {"visits": "on"},
    "predictors": {"x": {"from": "visits", "last": "x"}},
    "outcome": {"from": "visits", "any": "ill = 1", "until": "left"},
}
FIRST = (dt.date(2015, 1, 1) - dt.date(1970, 1, 1)).days


def export(days, n=8000):
    """Simulated patients whose risk within 365 days of the prediction is 0.2, or 0.4 where x is 1."""
    rng = np.random.default_rng(0)
    start, x = FIRST + rng.integers(0, 3000, n), rng.integers(0, 2, n)
    ill = start + 30 + np.ceil(rng.exponential(-365 / np.log(0.8 - 0.2 * x)))
    left = start + np.ceil(rng.exponential(1500, n))
    patients = pl.DataFrame({"id": range(n), "start": start, "left": left}).cast(pl.Int32)
    visits = pl.concat(
        [
            patients.select("id", on="start", x=pl.Series(x), ill=0),
            patients.select("id", on=pl.Series(ill).cast(pl.Int32), x=pl.Series(x), ill=1).filter(
                ill <= left
            ),
        ]
    )
    now = FIRST + days
    patients = patients.filter(pl.col("start") <= now).with_columns(
        left=pl.when(pl.col("left") <= now).then("left")
    )
    return {
        "patients": patients.cast({"start": pl.Date, "left": pl.Date}),
        "visits": visits.filter(pl.col("on") <= now).cast({"on": pl.Date}),
    }


def test_an_outcome_with_follow_up_is_fitted_scored_and_validated_at_its_horizon():
    quick = {"model": "logistic", "compare": "none", "bootstrap": 0, "folds": 3}
    with pytest.raises(om.InputError, match="horizon"):
        om.fit(export(1500), recipe=RECIPE, **quick)
    model, now = om.fit(export(1500), recipe=RECIPE, horizon=365, **quick).model, export(2999)
    assert [column.name for column in model.inputs] == ["x"] and "365" in model.outcome_phrase()

    due, today = model.predict(now), now["visits"]["on"].max()
    assert due["risk"].unique().sort().to_list() == pytest.approx([0.2, 0.4], abs=0.03)
    waiting = now["patients"].filter(
        (today - pl.col("start")).dt.total_days().is_between(30, 394),
        pl.col("left").fill_null(today) >= today,
        ~pl.col("id").is_in(now["visits"].filter(ill=1)["id"].implode()),
    )
    assert due["id"].to_list() == waiting["id"].to_list()

    results = om.validate(model, now, every="quarter").results
    assert results.validation["logistic"]["observed_expected"].estimate == pytest.approx(1, abs=0.1)
    assert results.drift.blocks > 8 and not results.drift.beyond_noise
