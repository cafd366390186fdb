"""`cohort` on 10 million simulated visits, beside two pandas scripts and the same query in DuckDB.

Each runs as a program of its own, from the same files to a Parquet file. `python -m benchmarks.records` writes the
files, which are kept in the temporary folder for later runs.
"""

import sys
import tempfile
from pathlib import Path

PATIENTS, VISITS_EACH = 500_000, 20
FOLDER = Path(tempfile.gettempdir(), "oddsmith-benchmark-records")
RECIPE = """
id = "id"
patients = "patients"
start = "start"
predict_after = 300
keep = ["facility"]

[records]
visits = "date"

[predictors]
sex = { value = "sex" }
age = { value = "years(born, start)" }
visits = { from = "visits", count = "*" }
recent_visits = { from = "visits", count = "*", within = 90 }
poor_visits = { from = "visits", count = "*", where = "adherence = 'Poor'" }
adherence = { from = "visits", last = "adherence" }
first_weight = { from = "visits", first = "weight" }
last_weight = { from = "visits", last = "weight" }
lowest_weight = { from = "visits", min = "weight" }
mean_weight = { from = "visits", mean = "weight" }
weight_change = { from = "visits", change = "weight", within = 90 }
worst_stage = { from = "visits", max = "stage" }
since_visit = { from = "visits", days_since = "*" }
since_poor = { from = "visits", days_since = "*", where = "adherence = 'Poor'" }
overdue = { from = "visits", last = "days(next_visit, predicted_on)" }

[outcome]
from = "visits"
first = "viral_load"
between = [330, 540]
at_least = 1000
"""
QUERY = """
copy (
with p as (from '{folder}/patients.{suffix}'),
v as (select *, date - start as day from '{folder}/visits.{suffix}' join p using (id)),
s as (
  select id,
    count(*) filter (day <= 300) as visits,
    count(*) filter (day between 210 and 300) as recent_visits,
    count(*) filter (day <= 300 and adherence = 'Poor') as poor_visits,
    arg_max(adherence, day) filter (day <= 300) as adherence,
    arg_min(weight, day) filter (day <= 300) as first_weight,
    arg_max(weight, day) filter (day <= 300) as last_weight,
    min(weight) filter (day <= 300) as lowest_weight,
    avg(weight) filter (day <= 300) as mean_weight,
    arg_max(weight, day) filter (day between 210 and 300)
      - arg_min(weight, day) filter (day between 210 and 300) as weight_change,
    max(stage) filter (day <= 300) as worst_stage,
    300 - max(day) filter (day <= 300) as since_visit,
    300 - max(day) filter (day <= 300 and adherence = 'Poor') as since_poor,
    arg_max(start + 300 - next_visit, day) filter (day <= 300) as overdue,
    (arg_min(viral_load, day) filter (day between 330 and 540) >= 1000)::int as outcome,
    max(date) as latest
  from v group by id)
select id, facility, sex, (start - born) / 365.25 as age, s.* exclude (id, latest) from p join s using (id)
where outcome is not null and start + 540 <= (select max(latest) from s)
) to '{out}'
"""


def with_duckdb(folder, suffix, out):
    import duckdb

    duckdb.sql(QUERY.format(folder=folder, suffix=suffix, out=out))


def with_pandas(folder, suffix, out):
    """As pandas' own guide has it: typed columns, a merge, and grouped summaries with no `apply`."""
    import pandas as pd

    patients = pd.read_csv(
        f"{folder}/patients.{suffix}", parse_dates=["born", "start"], date_format="ISO8601"
    )
    visits = pd.read_csv(
        f"{folder}/visits.{suffix}",
        parse_dates=["date", "next_visit"],
        date_format="ISO8601",
        dtype={"adherence": "category"},
    )
    v = visits.merge(patients[["id", "start"]].reset_index(names="row"), on="id")
    _summarise(patients, v, v.pop("start"), out)


def with_tuned_pandas(folder, suffix, out):
    """Arrow parses the files, and a look-up of each distinct identifier takes the place of the merge."""
    import pandas as pd

    def read(name, dates, levels):
        path = f"{folder}/{name}.{suffix}"
        if suffix == "parquet":
            import pyarrow.parquet

            return pyarrow.parquet.read_table(path, read_dictionary=levels).to_pandas(date_as_object=False)
        types = dict.fromkeys(dates, "date32[pyarrow]") | dict.fromkeys(levels, "category")
        table = pd.read_csv(path, engine="pyarrow", dtype_backend="pyarrow", dtype=types)
        plain = {name: "float64" for name in ("weight", "stage", "viral_load") if name in table}
        return table.astype(plain | dict.fromkeys(dates, "timestamp[s][pyarrow]")).astype(
            dict.fromkeys(dates, "M8[s]")
        )

    patients, v = (
        read("patients", ["born", "start"], ["sex"]),
        read("visits", ["date", "next_visit"], ["adherence"]),
    )
    codes, ids = v.pop("id").factorize()
    v["row"] = pd.Index(patients["id"]).get_indexer(ids)[codes]
    _summarise(patients, v, patients["start"].to_numpy()[v["row"]], out)


def _summarise(patients, v, start, out):
    v["day"], v["overdue"] = (v["date"] - start).dt.days, 300 - (v.pop("next_visit") - start).dt.days
    latest = v.pop("date").max()
    past = v[v["day"] <= 300].sort_values("day", kind="stable")
    each, recent = past.groupby("row"), past[past["day"] >= 210].groupby("row")
    poor = past.loc[past["adherence"] == "Poor", ["row", "day"]].groupby("row")
    tested = v[v["day"].between(330, 540) & v["viral_load"].notna()].sort_values("day", kind="stable")
    table = patients[["id", "facility", "sex"]].assign(
        age=(patients["start"] - patients["born"]).dt.days / 365.25,
        visits=each.size(),
        recent_visits=recent.size(),
        poor_visits=poor.size(),
        adherence=each["adherence"].last(),
        first_weight=each["weight"].first(),
        last_weight=each["weight"].last(),
        lowest_weight=each["weight"].min(),
        mean_weight=each["weight"].mean(),
        weight_change=recent["weight"].last() - recent["weight"].first(),
        worst_stage=each["stage"].max(),
        since_visit=300 - each["day"].max(),
        since_poor=300 - poor["day"].max(),
        overdue=each["overdue"].last(),
        outcome=(tested.groupby("row")["viral_load"].first() >= 1000).astype(int),
    )
    table = table.fillna(dict.fromkeys(["visits", "recent_visits", "poor_visits"], 0))
    table[table["outcome"].notna() & ((latest - patients["start"]).dt.days >= 540)].to_parquet(
        out, index=False
    )


def write_export():
    """Visits are in order of date, as a records system logs them, so one patient's lie far apart."""
    import numpy as np
    import polars as pl

    if (FOLDER / "recipe.toml").exists():
        return
    rng, n, rows = np.random.default_rng(0), PATIENTS, PATIENTS * VISITS_EACH

    def dates(days):
        return pl.Series(days, dtype=pl.Int32).cast(pl.Date)

    def gappy(values, share):
        return pl.Series(values).set(pl.Series(rng.random(rows) < share), None)

    start, ids = (
        rng.integers(17000, 19000, n),
        pl.Series([f"HC/{number:07d}" for number in rng.permutation(n)]),
    )
    patients = pl.DataFrame(
        {
            "id": ids,
            "facility": pl.Series([f"Clinic {number}" for number in range(40)]).gather(
                rng.integers(0, 40, n)
            ),
            "sex": rng.choice(["F", "M"], n),
            "born": dates(start - rng.integers(5000, 25000, n)),
            "start": dates(start),
        }
    )
    day = (start[:, None] + rng.integers(14, 47, (n, VISITS_EACH)).cumsum(axis=1) - 14).ravel()
    visits = pl.DataFrame(
        {
            "id": ids.gather(np.arange(rows) // VISITS_EACH),
            "date": dates(day),
            "weight": gappy(rng.normal(60, 9, rows).round(1), 0.1),
            "stage": rng.integers(1, 5, rows),
            "adherence": gappy(
                pl.Series(["Good", "Good", "Good", "Fair", "Poor"]).gather(rng.integers(0, 5, rows)), 0.1
            ),
            "next_visit": dates(day + 30),
            "viral_load": gappy((10 ** rng.uniform(1, 4, rows)).astype(int), 0.7),
        }
    ).sort("date")
    for suffix in ("csv", "parquet"):
        (FOLDER / suffix).mkdir(parents=True, exist_ok=True)
        for name, table in (("patients", patients), ("visits", visits)):
            getattr(table, f"write_{suffix}")(FOLDER / suffix / f"{name}.{suffix}")
    (FOLDER / "recipe.toml").write_text(RECIPE)


def _difference(ours, theirs):
    import polars as pl

    ours, theirs = (pl.read_parquet(path).sort("id") for path in (ours, theirs))
    assert ours.columns == theirs.columns and ours.height == theirs.height
    largest = 0.0
    for a, b in zip(ours, theirs, strict=True):
        assert a.is_null().equals(b.is_null()), a.name
        if a.dtype.is_numeric():
            largest = max(largest, (a - b).abs().max())
        else:
            assert a.cast(pl.String).equals(b.cast(pl.String)), a.name
    assert largest < 1e-9
    return f"{ours.height:,} rows equal to {largest:.0e}"


def cases():
    from benchmarks import timing

    write_export()
    for suffix, name in (("csv", "CSV"), ("parquet", "Parquet")):
        folder, out = FOLDER / suffix, FOLDER / "oddsmith.parquet"
        ours = timing.oddsmith("cohort", folder, "--recipe", FOLDER / "recipe.toml", "--out", out, repeats=2)
        task = f"`cohort`, 10M visits of 500,000 patients, 15 predictors, {name}"
        plain = [("pandas", 3)] if suffix == "csv" else []
        for peer, at_least in (*plain, ("pandas tuned with Arrow", 3), ("DuckDB", round(1 / 1.5, 2))):
            own = FOLDER / f"{peer}.parquet"
            timed = timing.command(
                sys.executable, __file__, peer, folder, suffix, own, repeats=1 if peer == "pandas" else 2
            )
            yield timing.compare(
                task, ours, {peer: timed}, agreement=_difference(out, own), at_least=at_least
            )
        yield timing.alone(task, ours, under_mb=3000)


if __name__ == "__main__":
    if len(sys.argv) > 1:
        {"pandas": with_pandas, "pandas tuned with Arrow": with_tuned_pandas, "DuckDB": with_duckdb}[
            sys.argv[1]
        ](*sys.argv[2:])
    else:
        write_export()
