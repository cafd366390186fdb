"""How each method does on real cohorts and on noise: `python -m benchmarks.accuracy` rewrites docs/evidence.md."""

import numpy as np
import polars as pl
from sklearn.metrics import log_loss, roc_auc_score

from benchmarks.data import SETS, cohorts
from benchmarks.pages import markdown_table, replace_section
from oddsmith.encoding.columns import Categorical, Numeric
from oddsmith.encoding.encode import encode_series
from oddsmith.encoding.frame import Frame
from oddsmith.methods.catalogue import METHODS
from oddsmith.methods.options import MethodOptions
from oddsmith.methods.recipe import fit_recipe
from oddsmith.methods.training import Training
from oddsmith.numerics.link import expit
from oddsmith.threads import using_cores
from tests.simulated import noise

MODELS = [name for name in METHODS if not name.endswith("-tuned")]
PEERS = {
    "ebm": "Explainable Boosting Machine",
    "mgcv": "mgcv",
    "catboost": "CatBoost",
    "fasterrisk": "FasterRisk",
}
NOISE_SEEDS = range(5)
SIMULATIONS = 500


def held_out(model, table, y, folds):
    """The mean of the folds' AUCs, and the share of the base rate's log loss that is explained."""
    frame, risk = (
        Frame(tuple(encode_series(column, column.name) for column in table), y == 1),
        np.empty(len(y)),
    )
    tests = [folds == fold for fold in np.unique(folds)]
    for test in tests:
        fit = fit_recipe(model, Training(frame, 1.0 - test, MethodOptions(), purpose="resample"))
        risk[test] = expit(fit.log_odds(fit.frame))[test]
    auc = np.mean([roc_auc_score(y[test], risk[test]) for test in tests])
    return auc, 1 - log_loss(y, risk) / log_loss(y, np.full(len(y), y.mean()))


def on_noise(model):
    tables = [noise(400, 30, seed) for seed in NOISE_SEEDS]
    return np.mean([held_out(model, t.drop("y"), t["y"].to_numpy(), np.arange(400) % 5)[0] for t in tables])


def real_cohorts():
    sets = {name: cohort for name, *cohort in cohorts()}
    scores = {f"`{m}`": np.array([held_out(m, *cohort) for cohort in sets.values()]) for m in MODELS}
    on_record = pl.read_csv(SETS / "cohorts" / "peers.tsv", separator="\t")
    for peer, label in PEERS.items():
        scores[label] = np.array(
            [on_record.filter(model=peer, cohort=name)["auc", "explained"].row(0) for name in sets]
        )
    plain, smooth = scores["`logistic`"], scores.pop("`smooth`")
    noises = {f"`{model}`": f"{on_noise(model):.3f}" for model in MODELS}
    rows = [
        [
            name,
            f"{own[:, 0].mean():.3f}",
            f"{own[:, 1].mean():.1%}",
            (own > plain)[:, 1].sum(),
            noises.get(name, ""),
        ]
        for name, own in sorted(
            {"`smooth`": smooth, **scores}.items(), key=lambda item: -item[1][:, 1].mean()
        )
    ]
    headings = ["Method", "AUC", "Log loss explained", "Cohorts where it beats `logistic`", "AUC on noise"]
    replace_section("evidence.md", "methods", markdown_table(headings, rows))

    rows = []
    for at, (name, (_, y, _)) in enumerate(sets.items()):
        rival = max(scores, key=lambda other: scores[other][at, 1])
        shown = [f"{own[at, 1]:.1%}" for own in (plain, scores["`points`"], smooth, scores[rival])]
        best = f"{rival}, {shown.pop()}"
        rows.append(
            [
                name,
                f"{len(y):,} ({y.sum():,})",
                *shown,
                f"**{best}**" if scores[rival][at, 1] > smooth[at, 1] else best,
            ]
        )
    headings = ["Cohort", "Rows (events)", "`logistic`", "`points`", "`smooth`", "Best of the others"]
    replace_section("evidence.md", "cohorts", markdown_table(headings, rows))


def covered(seed, rows, idle=0, visits=1, gaps=0.0):
    """Whether each interval of a simulated study holds the truth."""
    rng = np.random.default_rng(seed)
    truth = {
        "lab": lambda x: 0.6 * np.log(x),
        "sodium": lambda x: 0.3 * x**2,
        "age": lambda x: 0.4 * x,
        "smoker": lambda x: 0.6 * x,
        "stage": lambda x: 0.4 * x,
    } | dict.fromkeys(map(str, range(idle)), lambda x: 0 * x)
    x = {name: rng.normal(size=rows) for name in truth}
    x |= {
        "lab": np.exp(1.5 * x["lab"]),
        "smoker": 1.0 * (x["smoker"] > 0.5),
        "stage": rng.integers(3, size=rows),
    }
    patients = np.arange(rows).repeat(visits)
    # A patient's visits are alike: half of them repeat the patient's own draw.
    luck = np.where(
        rng.random(len(patients)) < 0.5, rng.logistic(size=rows)[patients], rng.logistic(size=len(patients))
    )
    y = luck < sum(effect(x[name]) for name, effect in truth.items())[patients] - 2
    x["age"][rng.random(rows) < gaps], x["stage"][rng.random(rows) < gaps] = np.nan, -1
    stage = Categorical("stage", x.pop("stage")[patients], ("0", "1", "2"), 0)
    frame = Frame(
        (*(Numeric(n, v[patients]) for n, v in x.items()), stage), y, patients if visits > 1 else None
    )
    options = MethodOptions(missing="impute", imputations=10)
    found = fit_recipe("smooth", Training(frame, np.ones(len(y)), options, (seed,))).details.coefficients[1:]
    ends = [truth[row.column](np.array([row.reference or 0, row.level or 1], float)) for row in found]
    return [row.low < b - a < row.high for row, (a, b) in zip(found, ends, strict=True)]


def coverage():
    studies = {
        "300 rows": {"rows": 300},
        "1,000 rows": {"rows": 1000},
        "5,000 rows": {"rows": 5000},
        "1,000 rows, and 15 idle numbers": {"rows": 1000, "idle": 15},
        "1,000 rows, 30% gaps in two columns, imputed": {"rows": 1000, "gaps": 0.3},
        "400 patients with 3 rows each, grouped": {"rows": 400, "visits": 3},
    }
    rows = []
    for label, shape in studies.items():
        shares = np.mean([covered(seed, **shape) for seed in range(SIMULATIONS)], axis=0)
        rows.append([label, f"{shares.mean():.1%}", f"{shares.min():.1%}"])
    replace_section(
        "evidence.md", "coverage", markdown_table(["Simulated study", "All effects", "The worst"], rows)
    )


if __name__ == "__main__":
    with using_cores(1):
        real_cohorts()
        coverage()
