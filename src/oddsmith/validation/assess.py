"""Judging held-out risks: every metric with its interval, and the curves."""

import math
from collections.abc import Sequence

import numpy as np

from oddsmith.metrics import estimate
from oddsmith.metrics.calibration import (
    calibration_curve,
    calibration_intercept,
    calibration_slope,
    observed_expected,
)
from oddsmith.metrics.classification import Confusion, flag_highest
from oddsmith.metrics.discrimination import Difference, Ranking, delong, difference
from oddsmith.metrics.estimate import METRICS, Estimate, Metrics
from oddsmith.metrics.net_benefit import decision_curve, workloads
from oddsmith.numerics.link import expit, softplus
from oddsmith.resampling.draws import bootstrap_weights, generator
from oddsmith.validation.folds import HeldOut
from oddsmith.validation.results import Baselines, Curves, Stratum

FEWEST_EVENTS_FOR_DELONG = 5
AUC_DRAWS = 200


class Assessor:
    """Holds the outcome and groups. Methods that take a list take one `HeldOut` for each repeat."""

    def __init__(self, y: np.ndarray, groups: np.ndarray | None, seed: int) -> None:
        self._y, self._groups, self._seed = y, groups, seed

    def metrics(self, repeats: Sequence[HeldOut]) -> Metrics:
        return mean_metrics([self._metrics(held) for held in repeats])

    def difference(self, repeats: Sequence[HeldOut], baseline: Sequence[HeldOut]) -> Difference:
        pairs = np.array([self._auc(held, minus) for held, minus in zip(repeats, baseline, strict=True)])
        return difference(float(pairs[:, 0].mean()), float(pairs[:, 1].mean()))

    def curves(self, held: HeldOut, threshold: float | None = None) -> Curves | None:
        rows = _tested(held)
        if not len(rows):
            return None
        log_odds, y = held.log_odds.take(rows), self._y.take(rows)
        risk, flagged = expit(log_odds), held.flagged.take(rows)
        roc, precision_recall = Ranking(log_odds, y).curves()
        calibration, table = calibration_curve(log_odds, y), workloads(risk, y, flagged, threshold)
        return Curves(
            roc, precision_recall, calibration, decision_curve(risk, y), Confusion.count(flagged, y), table
        )

    def baselines(self, weighted: HeldOut, logistic: HeldOut) -> Baselines:
        """In each fold, plain logistic flags as many rows as the weighted model did."""
        rows = _tested(weighted, logistic)
        flagged, y = np.zeros(len(self._y)), self._y.take(rows)
        for fold in _folds(weighted, rows):
            flagged[fold] = flag_highest(logistic.log_odds.take(fold), int(weighted.flagged.take(fold).sum()))
        return Baselines(
            Confusion.count(flagged.take(rows), y).metrics(), Confusion.count(np.ones(len(y)), y).metrics()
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

    def _metrics(self, held: HeldOut) -> Metrics:
        rows = _tested(held)
        if not len(rows):
            return dict.fromkeys(METRICS, Estimate(math.nan))
        log_odds, y, flagged = held.log_odds.take(rows), self._y.take(rows), held.flagged.take(rows)
        risk = expit(log_odds)
        losses = {"brier": np.square(risk - y), "log_loss": softplus(np.where(y, -log_odds, log_odds))}
        pooled = {
            **{name: estimate.mean(values) for name, values in losses.items()},
            "calibration_slope": calibration_slope(log_odds, y),
            "calibration_intercept": calibration_intercept(log_odds, y),
            "observed_expected": observed_expected(risk, y),
            **Confusion.count(flagged, y).metrics(),
        }
        if self._groups is not None:
            influences = _influences(pooled, losses, log_odds, y, flagged)
            groups = self._groups.take(rows)
            pooled = {
                name: _widened(name, figure, influences[name], groups) for name, figure in pooled.items()
            }
        return {"auc": estimate.normal(*self._auc(held), (0.0, 1.0)), **pooled}

    def _delong_holds(self, folds: list[np.ndarray]) -> bool:
        counts = [(np.count_nonzero(self._y.take(fold)), len(fold)) for fold in folds]
        return self._groups is None and all(min(a, n - a) >= FEWEST_EVENTS_FOR_DELONG for a, n in counts)

    def _auc(self, held: HeldOut, minus: HeldOut | None = None) -> tuple[float, float]:
        """The mean over folds of the AUC within each, or of a paired difference; and its standard error."""
        signed = [(1.0, held)] + ([(-1.0, minus)] if minus else [])
        rows = _tested(*(model for _, model in signed))
        every_fold = _folds(held, rows)
        folds = [fold for fold in every_fold if 0 < np.count_nonzero(self._y.take(fold)) < len(fold)]
        if not folds:
            return math.nan, math.nan
        # Rounding makes ties of scores that differ only by the order of a sum.
        rankings = [
            [
                (sign, Ranking(model.log_odds.take(fold).round(10), self._y.take(fold)))
                for sign, model in signed
            ]
            for fold in folds
        ]
        placements = [np.sum([sign * ranking.placements() for sign, ranking in pair], 0) for pair in rankings]
        areas, variances = zip(*map(delong, placements, (self._y.take(fold) for fold in folds)), strict=True)
        if self._delong_holds(every_fold):
            return float(np.mean(areas)), math.sqrt(sum(variances)) / len(folds)
        rng, draws = generator(self._seed, "held-out bootstrap"), []
        groups = None if self._groups is None else np.unique(self._groups.take(rows), return_inverse=True)[1]
        places = [np.searchsorted(rows, fold) for fold in folds]
        for _ in range(AUC_DRAWS):
            weights = bootstrap_weights(len(rows), rng, groups)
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


def _influences(
    pooled: Metrics, losses: dict[str, np.ndarray], log_odds: np.ndarray, y: np.ndarray, flagged: np.ndarray
) -> dict[str, np.ndarray]:
    """Each row's pull on each pooled metric, up to a constant factor."""
    at = {name: figure.estimate for name, figure in pooled.items()}
    risk = expit(log_odds)
    residual, variance = y - risk, risk * (1 - risk) + 1e-12
    caught, cleared = y * (flagged - at["sensitivity"]), ~y * (~flagged - at["specificity"])
    return {
        **{name: values - at[name] for name, values in losses.items()},
        "calibration_slope": residual * (log_odds - log_odds @ variance / variance.sum()),
        "calibration_intercept": residual - residual.mean(),
        "observed_expected": residual - residual.mean(),
        "accuracy": (flagged == y) - at["accuracy"],
        "balanced_accuracy": caught * (~y).sum() + cleared * y.sum(),
        "sensitivity": caught,
        "specificity": cleared,
        "precision": flagged * (y - at["precision"]),
        "f_score": (y | flagged) * ((y & flagged) - at["f_score"] / (2 - at["f_score"])),
        "flag_rate": flagged - at["flag_rate"],
    }


def _widened(name: str, figure: Estimate, influence: np.ndarray, groups: np.ndarray) -> Estimate:
    """Stretch an interval by the root of its design effect, since a group's rows are not independent."""
    independent = influence @ influence
    stretch = (
        math.sqrt(max(np.square(np.bincount(groups, influence)).sum() / independent, 1.0))
        if independent > 0
        else 1.0
    )
    low, high = (figure.estimate + stretch * (limit - figure.estimate) for limit in (figure.low, figure.high))
    if name in ("calibration_slope", "calibration_intercept"):
        return Estimate(figure.estimate, low, high)
    return Estimate(
        figure.estimate, max(low, 0.0), high if name in ("log_loss", "observed_expected") else min(high, 1.0)
    )
