"""Do 95% intervals cover the truth? `python -m benchmarks.coverage` simulates it, and rewrites docs/evidence.md."""

import warnings

import joblib
import numpy as np
import polars as pl
from matplotlib.figure import Figure

import oddsmith as om
from benchmarks.pages import markdown_table, replace_section, save_chart
from oddsmith.metrics.discrimination import Ranking
from oddsmith.resampling.draws import generator
from oddsmith.resampling.folds import stratified_folds

STUDIES, POPULATION = 1000, 50_000
TRUTH = {
    ("age", None): 0.05,
    ("marker", None): 0.5,
    ("noise", None): 0.0,
    ("stage", "2"): 0.5,
    ("stage", "3"): 1.0,
}
SCENARIOS = {
    "700 rows, about 215 events": ({"rows": 700, "intercept": -1.35}, {}),
    "4,000 rows, about 213 events": ({"rows": 4000, "intercept": -3.7}, {}),
    "5,000 rows, about 1,500 events": ({"rows": 5000, "intercept": -1.35}, {}),
    "700 rows, `--model firth`": ({"rows": 700, "intercept": -1.35}, {"model": "firth"}),
    "700 rows, 30% gaps, `--missing impute`": (
        {"rows": 700, "intercept": -1.35, "gaps": 0.3},
        {"missing": "impute", "imputations": 20},
    ),
    "400 patients with 3 rows each, `--group`": (
        {"rows": 1200, "intercept": -1.35, "visits": 3},
        {"group": "patient"},
    ),
}


def simulate(rng, rows, intercept, gaps=0.0, visits=1):
    """A patient's visits share their predictors and often their luck; each row is still logistic."""
    patient = np.arange(rows) // visits
    age, own, noise = rng.normal(size=(3, rows))[:, patient]
    stage = rng.choice(3, rows, p=[0.5, 0.3, 0.2])[patient]
    marker = 0.5 * age + own
    luck = np.where(rng.random(rows) < 0.7, rng.logistic(size=rows)[patient], rng.logistic(size=rows))
    y = luck < intercept + 0.05 * 12 * age + 0.5 * marker + 0.5 * stage
    missing = rng.random(rows) < gaps * np.where(age > 0, 1.5, 0.5)
    columns = {"age": 50 + 12 * age, "marker": np.where(missing, np.nan, marker), "noise": noise}
    table = pl.DataFrame(columns | {"stage": stage + 1, "y": y.astype(int), "patient": patient}).fill_nan(
        None
    )
    return table.cast({"stage": pl.String}).cast({"stage": pl.Enum(["1", "2", "3"])})


def one_study(shape, options, seed):
    """Whether each odds ratio's interval covers its truth, and then whether the AUC's does."""
    rng, predictors = generator(seed, "coverage"), ["age", "marker", "noise", "stage"]
    table, population = simulate(rng, **shape), simulate(rng, **shape | {"rows": POPULATION, "visits": 1})
    with warnings.catch_warnings(action="ignore"):
        quick = {"compare": "none", "bootstrap": 0, "jobs": 1, "seed": seed}
        results = om.fit(table, "y", predictors=predictors, **quick, **options).results
    rows = results.details[results.model].coefficients[1:]
    covered = [row.low < TRUTH[row.column, row.level] < row.high for row in rows]

    groups = table["patient"].to_numpy() if "group" in options else None
    labels = stratified_folds(table["y"].to_numpy() == 1, 10, generator(seed, "folds", 0), groups)
    kind = om.FirthLogistic if results.model == "firth" else om.LogisticModel
    model = kind(missing=options.get("missing", "indicator"), imputations=5)
    folds = (model.fit(table[predictors], table["y"], labels != fold) for fold in range(10))
    events = population["y"].to_numpy() == 1
    truth = np.mean([Ranking(fit.decision_function(population[predictors]), events).auc() for fit in folds])
    auc = results.validation[results.model]["auc"]
    return [*covered, auc.low < truth < auc.high]


def main():
    shares = {}
    for name, (shape, options) in SCENARIOS.items():
        runs = joblib.Parallel(-1)(joblib.delayed(one_study)(shape, options, seed) for seed in range(STUDIES))
        shares[name] = 100 * np.mean(runs, axis=0)
        print(name, shares[name], flush=True)
    rows = [
        [name, f"{own[:-1].mean():.1f}%", f"{own[:-1].min():.1f} to {own[:-1].max():.1f}%", f"{own[-1]:.1f}%"]
        for name, own in shares.items()
    ]
    headings = ["Simulated study", "Odds ratios", "Range over the five", "AUC"]
    replace_section("evidence.md", "coverage", markdown_table(headings, rows))
    _chart(shares)


def _chart(shares):
    figure = Figure(figsize=(8, 3), layout="constrained")
    ax, table = figure.subplots(), np.array(list(shares.values()))
    lines = np.arange(len(table))
    ax.axvspan(92, 98, color="#eeeeee")
    ax.axvline(95, color="black", linewidth=0.8)
    ax.scatter(table[:, :-1], np.repeat(lines, len(TRUTH)), color="#0072B2", alpha=0.6, label="odds ratio")
    ax.scatter(table[:, -1], lines, color="#D55E00", marker="D", label="AUC")
    ax.set_yticks(lines, [name.replace("`", "") for name in shares])
    ax.set(xlim=(88, 100), ylim=(len(table) - 0.5, -0.5), xlabel="Intervals that cover the truth (%)")
    ax.legend(loc="upper left", frameon=False)
    save_chart(figure, "coverage")


if __name__ == "__main__":
    main()
