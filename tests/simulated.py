"""Simulated patient tables for tests."""

import numpy as np
import polars as pl


def patients(rows=400, seed=0, gaps=0.0):
    """Two numbers and two categories that bear on `y`, and a number that does not."""
    rng = np.random.default_rng(seed)
    age, dose = rng.normal(50, 12, rows).round(1), rng.gamma(3, 10, rows).round(2)
    stage, smoker = rng.choice(3, rows, p=[0.5, 0.3, 0.2]), rng.random(rows) < 0.35
    log_odds = -1.4 + 0.06 * (age - 50) + 0.025 * (dose - 30) + 0.7 * stage + 0.8 * smoker
    table = pl.DataFrame(
        {
            "age": age,
            "dose": dose,
            "stage": np.array(["early", "middle", "late"])[stage],
            "smoker": np.where(smoker, "yes", "no"),
            "noise": rng.normal(size=rows).round(3),
            "y": (rng.logistic(size=rows) < log_odds).astype(int),
        }
    )
    holes = {name: pl.Series(rng.random(rows) < gaps) for name in ("dose", "stage")}
    return table.with_columns(pl.when(~hole).then(name).alias(name) for name, hole in holes.items())


def noise(rows, columns, seed):
    """Numbers and categories that have nothing to do with `y`."""
    rng = np.random.default_rng(seed)
    table = {
        f"x{at}": rng.normal(size=rows).round(3) if at % 3 else rng.choice(list("abcd"), rows)
        for at in range(columns)
    }
    return pl.DataFrame(table | {"y": (rng.random(rows) < 0.4).astype(int)})


def counted(**cells):
    """Rows from counts: `counted(a=(3, 5))` is 3 non-events and 5 events whose `x` is "a"."""
    rows = [(level, y) for level, counts in cells.items() for y, n in enumerate(counts) for _ in range(n)]
    return pl.DataFrame(rows, ["x", "y"], orient="row")
