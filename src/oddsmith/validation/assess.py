"""Judging held-out risks: every metric with its interval, and the curves."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from oddsmith.metrics.auc_error import FEW_GROUPS, RankedFold, drawn_error, effective_df, jackknife_error
from oddsmith.metrics.calibration import calibration_curve
from oddsmith.metrics.catalogue import METRICS, Predictions
from oddsmith.metrics.classification import Confusion, flag_highest
from oddsmith.metrics.discrimination import Difference, Ranking, difference, mean_roc
from oddsmith.metrics.estimate import (
    Z95,
    Estimate,
    Metrics,
    critical_value,
    mean_and_variance,
    normal,
    stretched,
)
from oddsmith.metrics.net_benefit import decision_curve, workloads
from oddsmith.numerics.link import expit, logit
from oddsmith.numerics.memo import Memo
from oddsmith.resampling.draws import generator
from oddsmith.resampling.weights import Weighting
from oddsmith.validation.folds import HeldOut
from oddsmith.validation.results import Baselines, Curves, Stratum

FEWEST_EVENTS_IN_A_STRATUM = 10
UNDEFINED = dict.fromkeys(METRICS, Estimate(math.nan))


@dataclass(frozen=True)
class _Sample:
    """Some of the rows, with what they weigh among themselves."""

    rows: np.ndarray
    weights: np.ndarray
    units: np.ndarray
    grouped: bool

    @property
    def independent(self) -> bool:
        return not self.grouped and np.ptp(self.weights) < 1e-12

    @property
    def few_groups(self) -> bool:
        return self.grouped and effective_df(self.units) < FEW_GROUPS

    @property
    def widening(self) -> float:
        """Student's limits over the normal ones."""
        return critical_value(effective_df(self.units)) / Z95 if self.grouped else 1.0

    def design_effect(self, influence: np.ndarray) -> float:
        """How many times the variance is that of so many independent rows; never taken to be under 1."""
        if self.independent or not (alone := self.weights @ np.square(influence)):
            return 1.0
        together = np.square(np.bincount(self.units, self.weights * influence)).sum()
        return max(together / alone * (1 + 1 / effective_df(self.units)), 1.0)


class Assessor(Memo):
    """Holds what is known of the rows. Methods that take a list take one `HeldOut` for each repeat."""

    def __init__(
        self, y: np.ndarray, groups: np.ndarray | None, seed: int, weighting: Weighting | None = None
    ) -> None:
        self._y, self._groups, self._seed, self._weighting = y, groups, seed, weighting or Weighting()

    def metrics(self, repeats: Sequence[HeldOut]) -> Metrics:
        return mean_metrics([self._metrics(held) for held in repeats])

    def difference(self, repeats: Sequence[HeldOut], baseline: Sequence[HeldOut]) -> Difference:
        """In AUC."""
        pairs = np.array([self._auc(held, minus)[:2] for held, minus in zip(repeats, baseline, strict=True)])
        return difference(float(pairs[:, 0].mean()), float(pairs[:, 1].mean()) * _refitting(repeats[0]))

    def brier_difference(self, repeats: Sequence[HeldOut], baseline: Sequence[HeldOut]) -> Estimate:
        pairs = []
        for held, minus in zip(repeats, baseline, strict=True):
            sample = self._sample(held, minus)
            p, q = self._predictions(held, sample), self._predictions(minus, sample)
            gaps = (p.risk - p.y) ** 2 - (q.risk - q.y) ** 2
            mean, variance = mean_and_variance(gaps, p.weights)
            pairs.append((mean, math.sqrt(variance * sample.design_effect(gaps - mean)) * sample.widening))
        mean, se = np.mean(pairs, axis=0)
        return normal(mean, se * _refitting(repeats[0]))

    def curves(self, held: HeldOut, threshold: float | None = None) -> Curves | None:
        sample = self._sample(held)
        if not sample.weights.any():
            return None
        p, folds = self._predictions(held, sample), self._ranked_folds(sample, held)
        roc, precision_recall = Ranking(p.log_odds, p.y).curves(p.weights)
        if folds:
            roc = (
                mean_roc([fold.rankings[0] for fold in folds], [fold.weights for fold in folds])
                if folds[1:]
                else folds[0].rankings[0].curves(folds[0].weights)[0]
            )
        inflation = sample.design_effect(p.y - p.risk) * sample.widening**2
        return Curves(
            roc,
            precision_recall,
            calibration_curve(p.log_odds, p.y, p.weights, inflation),
            decision_curve(p.risk, p.y, p.weights),
            Confusion.count(p.flagged, p.y, p.weights),
            workloads(p.risk, p.y, p.weights, p.flagged, threshold),
        )

    def baselines(self, weighted: HeldOut, logistic: HeldOut) -> Baselines:
        """In each fold, plain logistic flags as many rows as the weighted model did."""
        sample = self._sample(weighted, logistic)
        p, plain = self._predictions(weighted, sample), self._predictions(logistic, sample)
        flagged = np.zeros(len(p.y))
        for fold in _places(weighted.folds.take(sample.rows)):
            flagged[fold] = flag_highest(
                plain.log_odds[fold], p.weights[fold], p.weights[fold] @ p.flagged[fold]
            )
        return Baselines(
            *(Confusion.count(f, p.y, p.weights).metrics() for f in (flagged, np.ones(len(p.y))))
        )

    def strata(self, held: HeldOut, column: str, codes: np.ndarray, levels: Sequence[str]) -> list[Stratum]:
        """One with too few events, or non-events, gets no figures; but observed / expected, if it expected enough."""
        found, risk, follow_up = [], expit(held.log_odds), self._weighting.follow_up
        known = ~np.isnan(risk) & (~follow_up.lost if follow_up else True)
        for code in np.unique(codes):
            rows = codes == code
            size, events = int(rows.sum()), int(self._y[rows].sum())
            figures, risks = UNDEFINED, risk[rows & known]
            if min(events, size - events) >= FEWEST_EVENTS_IN_A_STRATUM:
                figures = self._metrics(held.within(rows), pooled=True)
            elif min(risks.sum(), (1 - risks).sum()) >= FEWEST_EVENTS_IN_A_STRATUM:
                figures = UNDEFINED | {"observed_expected": self._observed_expected(held.within(rows))}
            found.append(Stratum(column, levels[code], size, events, figures))
        return found

    def auc_method(self, held: HeldOut) -> str:
        return self._auc(held)[2]

    def _sample(self, *models: HeldOut) -> _Sample:
        tested = ~np.any([np.isnan(model.log_odds) for model in models], axis=0)

        def weigh() -> _Sample:
            rows, follow_up = np.flatnonzero(tested), self._weighting.follow_up
            weights = self._weighting.of(tested.astype(float)).take(rows)
            if follow_up and not follow_up.is_reached(tested):
                weights = np.zeros(len(rows))
            units = (
                np.arange(len(rows))
                if self._groups is None
                else np.unique(self._groups[rows], return_inverse=True)[1]
            )
            grouped = self._groups is not None and 0 < units.max(initial=0) < len(rows) - 1
            weights *= len(rows) / (weights.sum() or 1.0)
            return _Sample(rows, weights, units if grouped else np.arange(len(rows)), grouped)

        return self.remember("every row", weigh) if tested.all() else weigh()

    def _predictions(self, held: HeldOut, sample: _Sample) -> Predictions:
        rows, sampling = sample.rows, self._weighting.sampling
        everyone = np.ones(len(rows)) if sampling is None else sampling.take(rows)
        return Predictions(
            held.log_odds.take(rows), held.flagged.take(rows), self._y.take(rows), sample.weights, everyone
        )

    def _metrics(self, held: HeldOut, *, pooled: bool = False) -> Metrics:
        sample = self._sample(held)
        if not sample.weights.any():
            return UNDEFINED
        p = self._predictions(held, sample)
        figures = {"auc": normal(*self._auc(held, pooled=pooled)[:2], METRICS["auc"].bounds)}
        return figures | {name: self._measure(name, p, sample) for name in METRICS if name not in figures}

    def _observed_expected(self, held: HeldOut) -> Estimate:
        sample = self._sample(held)
        if not sample.weights.any():
            return Estimate(math.nan)
        return self._measure("observed_expected", self._predictions(held, sample), sample)

    def _measure(self, name: str, p: Predictions, sample: _Sample) -> Estimate:
        metric = METRICS[name]
        assert metric.measure and metric.influence
        figure = metric.measure(p)
        if not sample.independent:
            stretch = math.sqrt(sample.design_effect(metric.influence(p))) * sample.widening
            figure = stretched(figure, stretch, metric.bounds)
        if name == "observed_expected" and self._weighting.follow_up and np.ptp(p.weights) > 1e-12:
            return _censored_ratio(p, sample, figure)
        return figure

    def _ranked_folds(self, sample: _Sample, *models: HeldOut, pooled: bool = False) -> list[RankedFold]:
        """Those that hold both outcomes. A fold of a few groups cannot show how groups differ, so all are one."""
        labels, y = models[0].folds.take(sample.rows), self._y.take(sample.rows)
        scores = [model.log_odds.take(sample.rows) for model in models]
        if pooled or sample.few_groups:
            scores, labels = (
                [own - self._base_rates(models[0].folds).take(labels) for own in scores],
                labels * 0,
            )
        folds = [
            RankedFold([own[at] for own in scores], y[at], sample.weights[at], sample.units[at])
            for at in _places(labels)
        ]
        return [fold for fold in folds if fold.weights @ fold.y and fold.weights @ ~fold.y]

    def _base_rates(self, labels: np.ndarray) -> np.ndarray:
        """The log-odds of the event outside each fold. Left in, they would rank a fold lower for each event in it."""
        rows, events = (
            np.bincount(labels[labels >= 0], values[labels >= 0])
            for values in (np.ones(len(labels)), self._y)
        )
        return (
            logit((events.sum() - events) / (rows.sum() - rows)) if np.count_nonzero(rows) > 1 else 0 * rows
        )

    def _auc(self, *models: HeldOut, pooled: bool = False) -> tuple[float, float, str]:
        """The mean over folds of the AUC, or of a paired difference; its error, scaled for normal limits; and how."""
        sample = self._sample(*models)
        folds, units = (
            self._ranked_folds(sample, *models, pooled=pooled),
            int(sample.units.max(initial=0)) + 1,
        )
        if not folds:
            return math.nan, math.nan, "no method"
        if sample.few_groups and units <= 10 * FEW_GROUPS:
            se, method = jackknife_error(folds[0], units), "a jackknife of the groups"
        elif any(fold.sparse for fold in folds):
            se = drawn_error(folds, units, generator(self._seed, "held-out bootstrap"))
            method = f"a bootstrap of the held-out {'groups' if sample.grouped else 'rows'}"
        else:
            se = math.sqrt(sum(fold.variance(independent=sample.independent) for fold in folds)) / len(folds)
            method = (
                "DeLong's method"
                if sample.independent
                else f"DeLong's method, allowing for {'groups' if sample.grouped else 'the weights'}"
            )
            method += ", combined over the folds" if folds[1:] else ""
        return float(np.mean([fold.auc() for fold in folds])), se * sample.widening, method


def mean_metrics(repeats: Sequence[Metrics]) -> Metrics:
    """Estimates and limits, each averaged. Repeats reuse the same patients, so they narrow no interval."""
    figures = np.array([[(m.estimate, m.low, m.high) for m in metrics.values()] for metrics in repeats])
    known = ~np.isnan(figures)
    means = np.where(known.any(axis=0), np.nansum(figures, axis=0) / known.sum(axis=0).clip(1), np.nan)
    return {name: Estimate(*row) for name, row in zip(repeats[0], means.tolist(), strict=True)}


def _places(labels: np.ndarray) -> list[np.ndarray]:
    parts = np.split(np.argsort(labels, kind="stable"), np.cumsum(np.bincount(labels))[:-1])
    return [part for part in parts if len(part)]


def _refitting(held: HeldOut) -> float:
    """Folds share training rows, so the errors of a comparison add up to more (Nadeau and Bengio 2003)."""
    folds = int(held.folds.max()) + 1
    return math.sqrt(1 + folds / (folds - 1)) if folds > 1 else 1.0


def _censored_ratio(p: Predictions, sample: _Sample, ratio: Estimate) -> Estimate:
    """Observed and expected risk rise together with the mix of patients, and that part of their noise cancels."""
    observed, everyone = ratio.estimate * p.mean_risk, np.ones(len(p.y)) if p.everyone is None else p.everyone
    if not 0 < observed < 1:
        return ratio
    pulls = p.weights / p.weights.sum() * (p.y / observed - 1) - everyone / everyone.sum() * (
        p.risk / p.mean_risk - 1
    )
    reach = math.exp(Z95 * sample.widening * np.linalg.norm(np.bincount(sample.units, pulls)))
    return Estimate(ratio.estimate, ratio.estimate / reach, ratio.estimate * reach)
