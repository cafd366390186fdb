import shlex

import numpy as np
import polars as pl


def cohort(tmp_path):
    draw = np.random.default_rng(0)
    grams = draw.normal(2800, 600, 200).round()
    columns = {"name": [f"Ann Secret{n}" for n in range(200)], "[bold]age": draw.integers(15, 45, 200)}
    pl.DataFrame(columns | {"it's, g": grams, "low": (grams < 2500) * 1}).write_csv(tmp_path / "births.csv")
    return tmp_path / "births.csv"


def test_check_shows_the_reading_and_no_identifier(cli, tmp_path):
    code, out, _ = cli("check", cohort(tmp_path))
    assert code == 0 and "births.csv: 200 rows, 4 columns." in out
    assert "[bold]age" in out and "15 to 44" in out and "Secret" not in out


def test_the_suggested_option_settles_a_stop(cli, tmp_path):
    code, out, err = cli("check", cohort(tmp_path), "--outcome", "low")
    assert code == 2 and "1 problem to settle" in err
    remedy = shlex.split(out[out.index("--exclude") : out.index("Yes, keep")])
    assert cli("check", cohort(tmp_path), "--outcome", "low", *remedy).code == 0
