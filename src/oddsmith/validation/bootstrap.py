"""Harrell's bootstrap: how much better a recipe looks on the rows it was fitted to, and how much it varies."""

from dataclasses import dataclass

import numpy as np

from oddsmith.errors import OddsmithError
from oddsmith.methods.recipe import attempt_many
from oddsmith.methods.regression import SIDE_BY_SIDE
from oddsmith.metrics.calibration import calibration_slopes
from oddsmith.metrics.discrimination import Ranking
from oddsmith.numerics.link import expit
from oddsmith.parallel import Workers
from oddsmith.resampling.draws import bootstrap_weights, generator
from oddsmith.threads import using_cores
from oddsmith.validation.experiment import Experiment, tally_resamples
from oddsmith.validation.results import Optimism, Resamples, RiskSpread, Stability

CORRECTED = ("auc", "brier", "calibration_slope")
WATCHED_ROWS = 1000
FEWEST_DRAWS, MOST_DRAWS = 20, 200
MONTE_CARLO_ERROR = 0.0005


@dataclass(frozen=True)
class Draw:
    optimism: np.ndarray
    """For each of `CORRECTED`: the figure on the draw's own rows, minus that on the original rows."""
    inputs: frozenset[str]
    watched_risks: np.ndarray
    separated: bool


@dataclass(frozen=True)
class Bootstrap:
    optimism: dict[str, Optimism]
    stability: Stability | None
    resamples: Resamples


def bootstrap(
    experiment: Experiment,
    model: str,
    count: int | None,
    log_odds: np.ndarray,
    threshold: float,
    workers: Workers,
) -> Bootstrap:
    """`log_odds` and `threshold` are those of the model fitted to all rows. With no `count`, it draws enough."""
    results: list[Draw | OddsmithError] = []
    while len(results) < (wanted := count or _enough_draws(results)):
        starts = range(len(results), wanted, SIDE_BY_SIDE)
        tasks = [(model, range(first, min(first + SIDE_BY_SIDE, wanted))) for first in starts]
        for batch in workers.map(
            _run, experiment, tasks, stage="Bootstrapping", small_arrays=experiment.small
        ):
            results += batch
    resamples = tally_resamples(
        "bootstrap", model, (r.separated if isinstance(r, Draw) else r for r in results)
    )
    draws = [result for result in results if isinstance(result, Draw)]
    if not draws:
        return Bootstrap({}, None, resamples)
    [apparent] = _measure(log_odds, experiment.frame.y, [experiment.whole_weights])
    optimism = {}
    for name, figure, gaps in zip(
        CORRECTED, apparent, np.array([draw.optimism for draw in draws]).T, strict=True
    ):
        known = gaps[~np.isnan(gaps)]
        optimism[name] = Optimism(float(figure), float(figure - known.mean()) if len(known) else np.nan)
    names = [column.name for column in experiment.frame.plain]
    return Bootstrap(
        optimism, _stability(draws, names, expit(log_odds[_watched(experiment)]), threshold), resamples
    )


def _enough_draws(results: list[Draw | OddsmithError]) -> int:
    """As many as bring the Monte Carlo error of the AUC's optimism under the limit, in whole batches."""
    gaps = [r.optimism[0] for r in results if isinstance(r, Draw) and not np.isnan(r.optimism[0])]
    needed = np.var(gaps, ddof=1) / MONTE_CARLO_ERROR**2 if len(gaps) > 1 else 0
    return int(np.clip(np.ceil(needed / SIDE_BY_SIDE) * SIDE_BY_SIDE, FEWEST_DRAWS, MOST_DRAWS))


def _run(experiment: Experiment, task: tuple[str, range]) -> list[Draw | OddsmithError]:
    (model, numbers), frame, watched = task, experiment.frame, _watched(experiment)
    trainings = (
        experiment.training(
            bootstrap_weights(frame.rows, generator(experiment.seed, "bootstrap", number), frame.groups),
            "bootstrap",
            number,
        )
        for number in numbers
    )
    results: list[Draw | OddsmithError] = []
    with using_cores(1):
        for training, fit in attempt_many(model, trainings):
            if isinstance(fit, OddsmithError):
                results.append(fit)
                continue
            log_odds = fit.log_odds(frame)
            own, original = _measure(log_odds, frame.y, [training.weights, experiment.whole_weights])
            inputs = frozenset(name for term in fit.terms for name in term.inputs)
            results.append(Draw(own - original, inputs, expit(log_odds[watched]), bool(fit.separated)))
    return results


def _measure(log_odds: np.ndarray, y: np.ndarray, weightings: list[np.ndarray | None]) -> np.ndarray:
    """One row of `CORRECTED` for each weighting."""
    ranking, risk = Ranking(log_odds, y), expit(log_odds)
    errors = np.square(risk - y)
    return np.array(
        [
            [ranking.auc(weights) for weights in weightings],
            [
                errors.mean() if weights is None else errors @ weights / weights.sum()
                for weights in weightings
            ],
            calibration_slopes(log_odds, risk, y, weightings),
        ]
    ).T


def _watched(experiment: Experiment) -> np.ndarray:
    """The rows whose risk is followed through every draw: a sample, so that memory never holds rows x draws."""
    rows = experiment.frame.rows
    return generator(experiment.seed, "watched").choice(rows, min(rows, WATCHED_ROWS), replace=False)


def _stability(draws: list[Draw], predictors: list[str], risk: np.ndarray, threshold: float) -> Stability:
    """Riley and Collins (2023), summarised over bands of patients so that no one patient is described."""
    risks = np.array([draw.watched_risks for draw in draws])
    low, high = np.quantile(risks, [0.025, 0.975], axis=0)
    bands = np.array_split(np.argsort(risk), max(min(len(risk) // 20, 20), 1))
    return Stability(
        len(draws),
        {name: sum(name in draw.inputs for draw in draws) / len(draws) for name in predictors},
        float(np.abs(risks - risk).mean()),
        float(((risks >= threshold) != (risk >= threshold)).mean()),
        [RiskSpread(*(float(line[band].mean()) for line in (risk, low, high))) for band in bands],
    )
