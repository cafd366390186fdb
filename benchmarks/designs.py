"""Simulated studies with known truth. Each takes a seed, and says which intervals covered or claims were false."""

import warnings
from functools import partial

import numpy as np
import polars as pl

import oddsmith as om
from oddsmith.metrics.calibration import calibration_curve
from oddsmith.metrics.discrimination import Ranking
from oddsmith.numerics.link import expit, logit
from oddsmith.resampling.draws import generator

POPULATION = 30_000


def fit(columns, seed, **options):
    table = pl.DataFrame(columns).fill_nan(None)
    roles = {options.get(role) for role in ("group", "weights", "follow_up")}
    settings = {"model": "logistic", "compare": "none", "bootstrap": 0, "jobs": 1, "seed": seed}
    predictors = [name for name in table.columns if name not in {"y", *roles}]
    with warnings.catch_warnings(action="ignore"):
        return om.fit(table, "y", predictors=predictors, **settings | options)


def covers(figure, truth):
    return bool(figure.low <= truth <= figure.high)


def adjusted(study, column, level=None):
    return next(
        row.adjusted for row in study.results.associations if (row.column, row.level) == (column, level)
    )


def outcomes(rng, log_odds):
    return (rng.logistic(size=len(log_odds)) < log_odds).astype(int)


def risks(study, columns):
    return study.predict(pl.DataFrame(columns))["risk"].fill_null(study.model.threshold).to_numpy()


def plain(seed, rows=700, intercept=-1.0, **options):
    """Odds ratios, the AUC, and the figures that are quoted for the saved threshold."""
    rng = generator(seed, "plain")

    def draw(count):
        age, own, noise = rng.normal(size=(3, count))
        stage = rng.choice(3, count, p=[0.5, 0.3, 0.2])
        columns = {
            "age": age,
            "marker": 0.5 * age + own,
            "noise": noise,
            "stage": np.array(list("abc"))[stage],
        }
        return columns | {"y": outcomes(rng, intercept + 0.6 * age + 0.5 * columns["marker"] + 0.5 * stage)}

    study, population = fit(draw(rows), seed, per={"marker": 1}, **options), draw(POPULATION)
    risk, y, found = (
        risks(study, population),
        population["y"] == 1,
        study.results.validation[study.model.name],
    )
    flagged = risk >= study.model.threshold
    truths = {
        "sensitivity": flagged[y].mean(),
        "specificity": 1 - flagged[~y].mean(),
        "flag_rate": flagged.mean(),
    }
    return {
        "odds ratio": covers(adjusted(study, "marker"), np.exp(0.5)),
        "AUC": covers(found["auc"], Ranking(risk, y).auc()),
        **{name.replace("_", " "): covers(found[name], truth) for name, truth in truths.items()},
    }


def missing_confounder(seed):
    """A drug with no effect, given to the sicker patients, whose severity is 30% missing."""
    rng = generator(seed, "confounder")
    severity = rng.normal(size=1500)
    columns = {
        "drug": outcomes(rng, 1.5 * severity),
        "severity": np.where(rng.random(1500) < 0.3, np.nan, severity),
    }
    return {
        "odds ratio": covers(
            adjusted(fit(columns | {"y": outcomes(rng, 1.2 * severity - 1)}, seed, folds=2), "drug"), 1
        )
    }


def imputed_interaction(seed):
    rng = generator(seed, "interaction")
    x, z = rng.normal(size=600), rng.integers(2, size=600)
    columns = {
        "x": np.where(rng.random(600) < 0.3, np.nan, x),
        "z": z,
        "y": outcomes(rng, x * z - 0.3 * x - 0.5),
    }
    estimator = om.LogisticModel(
        missing="impute", imputations=10, interactions=["x:z"], random_state=seed, n_jobs=1
    )
    table = pl.DataFrame(columns)
    return {"interaction": covers(estimator.fit(table.drop("y"), table["y"]).details_.coefficients[-1], 1.0)}


def rare_level(seed):
    """A level with no effect, which often has no events, in patients seen three times."""
    rng, patient = generator(seed, "level"), np.arange(900) // 3
    level = np.where(patient < 6, "rare", np.where(patient % 2, "a", "b"))
    columns = {
        "level": level,
        "patient": patient,
        "y": outcomes(rng, 0.7 * rng.normal(size=300)[patient] - 3),
    }
    return {
        "false claim": bool(adjusted(fit(columns, seed, group="patient", folds=2), "level", "rare").p < 0.05)
    }


def hospitals(seed, sizes):
    """Predictors with no effect, one of the hospital and one of the patient, where hospitals differ."""
    rng, hospital = generator(seed, "hospitals"), np.repeat(np.arange(len(sizes)), sizes)
    size, luck, habit = rng.normal(size=(3, len(sizes)))[:, hospital]
    columns = {"size": size, "own": rng.normal(size=len(hospital)) + habit, "hospital": hospital}
    study = fit(columns | {"y": outcomes(rng, 0.5 * luck - 1)}, seed, group="hospital", folds=2)
    return {f"false claim, {name}": bool(adjusted(study, name).p < 0.05) for name in ("size", "own")}


def grouped_auc(seed, groups, size):
    rng = generator(seed, "groups")

    def draw(count, each):
        group = np.arange(count * each) // each
        mix, luck, slope = rng.normal(size=(3, count))[:, group]
        x = rng.normal(size=len(group)) + 0.4 * mix
        return {"x": x, "group": group, "y": outcomes(rng, (0.9 + 0.2 * slope) * x + 0.5 * luck - 1)}

    study, population = fit(draw(groups, size), seed, group="group"), draw(POPULATION, 1)
    return {
        "AUC": covers(
            study.results.validation["logistic"]["auc"], Ranking(population["x"], population["y"] == 1).auc()
        )
    }


def noise_comparison(seed):
    rng = generator(seed, "noise")
    columns = {f"x{at}": rng.normal(size=400) for at in range(6)} | {"y": outcomes(rng, np.full(400, -0.5))}
    differences = fit(columns, seed, compare="smooth,stepwise", stop="p").results.differences
    return {f"false claim, {name}": not found.within_noise for name, found in differences.items()}


def by_a_horizon(seed, deaths=0.0, dependence=0.0):
    """Risk by time 5, with about 40% of the patients lost before it. The true equation is then validated."""
    rng = generator(seed, "horizon")

    def draw(count):
        x, z = rng.normal(size=(2, count))
        risk = expit(0.8 * x + 0.5 * z - 0.7)
        event = rng.random(count) < risk
        died = ~event & (rng.random(count) < deaths)
        ended = np.where(event | died, rng.uniform(0, 5, count), np.inf)
        lost = np.minimum(rng.exponential(1 / (0.14 * np.exp(dependence * x))), 8)
        ending = np.where(lost < ended, "censored", np.where(event, "event", "died"))
        return {"x": x, "z": z, "time": np.minimum(ended, lost), "y": ending}, risk, event

    options = {"event": "event", "follow_up": "time", "horizon": 5, "competing": ["died"] if deaths else []}
    (columns, truth, _), (population, best, y) = draw(1500), draw(POPULATION)
    study = fit(columns, seed, per={"x": 1}, **options)
    risk, found = risks(study, population), study.results.validation["logistic"]
    with warnings.catch_warnings(action="ignore"):
        given = om.validate(pl.DataFrame(columns | {"p": truth}), outcome="y", risk="p", **options).results
    tested = given.validation[given.model]
    return {
        "error of the mean risk": risk.mean() - best.mean(),
        "odds ratio": covers(adjusted(study, "x"), np.exp(0.8)),
        "AUC": covers(found["auc"], Ranking(risk, y).auc()),
        "Brier score": covers(found["brier"], np.mean(best * (1 - best) + (risk - best) ** 2)),
        "observed / expected": covers(tested["observed_expected"], 1),
    }


def sampled(seed):
    """Every patient with the event, and of the rest a fifth of the young and a half of the old."""
    rng = generator(seed, "sampled")

    def draw(count):
        age, marker = rng.normal(size=(2, count))
        return {"age": age, "marker": marker, "y": outcomes(rng, 0.6 * age + 0.5 * marker - 2.3)}

    cohort, population = draw(3000), draw(POPULATION)
    chance = np.where(cohort["y"], 1, np.where(cohort["age"] > 0, 0.5, 0.2))
    drawn = rng.random(len(chance)) < chance
    columns = {name: values[drawn] for name, values in (cohort | {"w": 1 / chance}).items()}
    study = fit(columns, seed, weights="w", per={"age": 1})
    risk = risks(study, population)
    return {
        "error of the mean risk": risk.mean() - population["y"].mean(),
        "odds ratio": covers(adjusted(study, "age"), np.exp(0.6)),
        "AUC": covers(study.results.validation["logistic"]["auc"], Ranking(risk, population["y"] == 1).auc()),
    }


def verdict(seed, rows=None, strength=None, bend=None):
    """A study of random size, strength and shape: was it called sound, and was it so?"""
    rng = generator(seed, "verdict")
    rows = rows or int(np.exp(rng.uniform(np.log(200), np.log(10_000))))
    strength, width, intercept = (
        strength or rng.uniform(0.2, 1.5),
        rng.integers(3, 13),
        rng.uniform(-2.2, -0.5),
    )
    bend, model = rng.choice([0, 0, 0.3, 0.7]) if bend is None else bend, rng.choice(["smooth", "logistic"])

    def draw(count):
        x = rng.normal(size=(width, count))
        log_odds = intercept + strength * x[:3].sum(axis=0) / np.sqrt(3) + bend * (x[0] ** 2 - 1)
        return {f"x{at}": column for at, column in enumerate(x)} | {"y": outcomes(rng, log_odds)}

    study = fit(draw(rows), seed, model=model)
    if study.results.verdict.tone != "good":
        return {"sound": False}
    population = draw(POPULATION)
    risk, y = risks(study, population), population["y"] == 1
    curve = calibration_curve(logit(risk), y, np.ones(POPULATION))
    return {"sound": True, "false claim": bool(Ranking(risk, y).auc() < 0.65 or curve.mean_error > 0.05)}


DESIGNS = {
    "700 patients": plain,
    "4,000 patients, about 200 events": partial(plain, rows=4000, intercept=-3.8),
    "700 patients, the smooth model": partial(plain, model="smooth"),
    "700 patients, a threshold for 90% recall": partial(plain, threshold="recall=0.9"),
    "A null drug, with a confounder 30% missing": missing_confounder,
    "An interaction of 1.0, imputed": imputed_interaction,
    "A null level of six patients, often with no events": rare_level,
    "12 hospitals": partial(hospitals, sizes=[100] * 12),
    "30 hospitals, one with most rows": partial(hospitals, sizes=[900] + [20] * 29),
    "10 groups": partial(grouped_auc, groups=10, size=100),
    "400 patients with 3 rows each": partial(grouped_auc, groups=400, size=3),
    "1,500 patients, 40% censored": by_a_horizon,
    "The same, with competing deaths": partial(by_a_horizon, deaths=0.3),
    "The same, with censoring that depends on a predictor": partial(by_a_horizon, dependence=0.5),
    "A case-cohort sample, with weights": sampled,
    "Models compared on pure noise": noise_comparison,
    "Verdicts on 200 to 10,000 patients": verdict,
    "Verdicts on 5,000 patients, with a true AUC of 0.75": partial(verdict, rows=5000, strength=1.03, bend=0),
}
