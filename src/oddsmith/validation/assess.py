"""Judging held-out risks: every metric with its interval, and the curves."""

import math
from collections.abc import Sequence

import numpy as np

from oddsmith.metrics.calibration import calibration_curve
from oddsmith.metrics.catalogue import METRICS, Predictions
from oddsmith.metrics.classification import Confusion, flag_highest
from oddsmith.metrics.discrimination import Difference, Ranking, delong, difference
from oddsmith.metrics.estimate import Estimate, Metrics, normal
from oddsmith.metrics.net_benefit import decision_curve, workloads
from oddsmith.resampling.draws import bootstrap_weights, generator
from oddsmith.validation.folds import HeldOut
from oddsmith.validation.results import Baselines, Curves, Stratum

FEWEST_EVENTS_FOR_DELONG = 5
AUC_DRAWS = 200


class Assessor:
    """Holds what is known of the rows. Methods that take a list take one `HeldOut` for each repeat.

    `weights` say what each row stands for, and not how often it occurs, so their scale changes nothing.
    """

    def __init__(
        self, y: np.ndarray, groups: np.ndarray | None, seed: int, weights: np.ndarray | None = None
    ) -> None:
        self._y, self._groups, self._seed = y, groups, seed
        self._weights = np.ones(len(y)) if weights is None else weights
        self._independent = groups is None and not np.ptp(self._weights)

    def metrics(self, repeats: Sequence[HeldOut]) -> Metrics:
        return mean_metrics([self._metrics(held) for held in repeats])

    def difference(self, repeats: Sequence[HeldOut], baseline: Sequence[HeldOut]) -> Difference:
        pairs = np.array([self._auc(held, minus) for held, minus in zip(repeats, baseline, strict=True)])
        return difference(float(pairs[:, 0].mean()), float(pairs[:, 1].mean()))

    def curves(self, held: HeldOut, threshold: float | None = None) -> Curves | None:
        rows = _tested(held)
        if not len(rows):
            return None
        p = self._predictions(held, rows)
        return Curves(
            *Ranking(p.log_odds, p.y).curves(p.weights),
            calibration_curve(p.log_odds, p.y, p.weights),
            decision_curve(p.risk, p.y, p.weights),
            Confusion.count(p.flagged, p.y, p.weights),
            workloads(p.risk, p.y, p.weights, p.flagged, threshold),
        )

    def baselines(self, weighted: HeldOut, logistic: HeldOut) -> Baselines:
        """In each fold, plain logistic flags as many rows as the weighted model did."""
        rows, flagged = _tested(weighted, logistic), np.zeros(len(self._y))
        for fold in _folds(weighted, rows):
            weights = self._weights.take(fold)
            flagged[fold] = flag_highest(
                logistic.log_odds.take(fold), weights, weights @ weighted.flagged.take(fold)
            )
        p = self._predictions(weighted, rows)
        return Baselines(
            *(Confusion.count(f, p.y, p.weights).metrics() for f in (flagged.take(rows), np.ones(len(rows))))
        )

    def strata(self, held: HeldOut, column: str, codes: np.ndarray, levels: Sequence[str]) -> list[Stratum]:
        members = [(level, codes == code) for code, level in enumerate(levels)]
        return [
            Stratum(
                column, level, int(rows.sum()), int(self._y[rows].sum()), self._metrics(held.within(rows))
            )
            for level, rows in members
            if rows.any()
        ]

    def auc_method(self, held: HeldOut) -> str:
        folds = _folds(held, _tested(held))
        if self._delong_holds(folds):
            return "DeLong's method" + (", combined over the folds" if len(folds) > 1 else "")
        return f"a bootstrap of the held-out {'rows' if self._groups is None else 'groups'}"

    def _predictions(self, held: HeldOut, rows: np.ndarray) -> Predictions:
        weights = self._weights.take(rows)
        return Predictions(
            held.log_odds.take(rows), held.flagged.take(rows), self._y.take(rows), weights / weights.mean()
        )

    def _metrics(self, held: HeldOut) -> Metrics:
        rows = _tested(held)
        if not len(rows):
            return dict.fromkeys(METRICS, Estimate(math.nan))
        p, figures = self._predictions(held, rows), {"auc": normal(*self._auc(held), METRICS["auc"].bounds)}
        groups = np.arange(len(rows)) if self._groups is None else self._groups.take(rows)
        for name, metric in METRICS.items():
            if metric.measure and metric.influence:
                figures[name] = metric.measure(p)
                if not self._independent:
                    stretch = math.sqrt(_design_effect(metric.influence(p), p.weights, groups))
                    figures[name] = _stretched(figures[name], stretch, metric.bounds)
        return figures

    def _delong_holds(self, folds: list[np.ndarray]) -> bool:
        counts = [(np.count_nonzero(self._y.take(fold)), len(fold)) for fold in folds]
        return self._independent and all(min(a, n - a) >= FEWEST_EVENTS_FOR_DELONG for a, n in counts)

    def _auc(self, held: HeldOut, minus: HeldOut | None = None) -> tuple[float, float]:
        """The mean over folds of the AUC within each, or of a paired difference; and its standard error."""
        signed = [(1.0, held)] + ([(-1.0, minus)] if minus else [])
        rows = _tested(*(model for _, model in signed))
        every_fold = _folds(held, rows)
        folds = [fold for fold in every_fold if 0 < np.count_nonzero(self._y.take(fold)) < len(fold)]
        if not folds:
            return math.nan, math.nan
        rankings, areas, variance = [], [], 0.0
        for fold in folds:
            y, weights = self._y.take(fold), self._weights.take(fold) / self._weights.take(fold).mean()
            # Rounding makes ties of scores that differ only by the order of a sum.
            rankings.append(
                [(sign, Ranking(model.log_odds.take(fold).round(10), y)) for sign, model in signed]
            )
            placements = np.sum(
                [sign * ranking.placements(weights) for sign, ranking in rankings[-1]], axis=0
            )
            area, own = delong(placements, y, weights)
            areas.append(area)
            variance += own
        if self._delong_holds(every_fold):
            return float(np.mean(areas)), math.sqrt(variance) / len(folds)
        rng, draws = generator(self._seed, "held-out bootstrap"), []
        groups = None if self._groups is None else np.unique(self._groups.take(rows), return_inverse=True)[1]
        places = [np.searchsorted(rows, fold) for fold in folds]
        for _ in range(AUC_DRAWS):
            weights = bootstrap_weights(len(rows), rng, groups) * self._weights.take(rows)
            drawn = [
                sum(sign * ranking.auc(weights.take(own)) for sign, ranking in pair)
                for own, pair in zip(places, rankings, strict=True)
            ]
            if known := [area for area in drawn if not math.isnan(area)]:
                draws.append(sum(known) / len(known))
        return float(np.mean(areas)), float(np.std(draws, ddof=1)) if len(draws) > 1 else math.nan


def mean_metrics(repeats: Sequence[Metrics]) -> Metrics:
    """Estimates and limits, each averaged. Repeats reuse the same patients, so they narrow no interval."""
    figures = np.array([[(m.estimate, m.low, m.high) for m in metrics.values()] for metrics in repeats])
    known = ~np.isnan(figures)
    means = np.where(known.any(axis=0), np.nansum(figures, axis=0) / known.sum(axis=0).clip(1), np.nan)
    return {name: Estimate(*row) for name, row in zip(repeats[0], means.tolist(), strict=True)}


def _tested(*models: HeldOut) -> np.ndarray:
    return np.flatnonzero(~np.any([np.isnan(model.log_odds) for model in models], axis=0))


def _folds(held: HeldOut, rows: np.ndarray) -> list[np.ndarray]:
    labels = held.folds.take(rows)
    parts = np.split(rows.take(np.argsort(labels, kind="stable")), np.cumsum(np.bincount(labels))[:-1])
    return [part for part in parts if len(part)]


def _design_effect(influence: np.ndarray, weights: np.ndarray, groups: np.ndarray) -> float:
    """How many times the variance is that of so many independent rows; never taken to be under 1."""
    independent = weights @ np.square(influence)
    return (
        max(np.square(np.bincount(groups, weights * influence)).sum() / independent, 1.0)
        if independent
        else 1.0
    )


def _stretched(figure: Estimate, stretch: float, bounds: tuple[float, float]) -> Estimate:
    limits = figure.estimate + stretch * (np.array([figure.low, figure.high]) - figure.estimate)
    return Estimate(figure.estimate, *np.clip(limits, *bounds).tolist())
