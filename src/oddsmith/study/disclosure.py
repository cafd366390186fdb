"""Hiding small counts, as OpenSAFELY asks: one function hides or rounds each, and every share is taken from those.

It is applied to a study's results and model before any view or file is made of them.
"""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from operator import attrgetter
from typing import Any, TypeVar

import numpy as np

from oddsmith.encoding.columns import Categorical, Plain
from oddsmith.encoding.levels import POOL
from oddsmith.findings import Finding
from oddsmith.inputs.codes import GAP
from oddsmith.metrics.calibration import RiskGroup
from oddsmith.metrics.catalogue import SHARE
from oddsmith.metrics.classification import Confusion
from oddsmith.metrics.discrimination import Curve
from oddsmith.metrics.estimate import Estimate, Metrics, proportion, stretched
from oddsmith.metrics.net_benefit import DecisionCurve, Workload
from oddsmith.model.inputs import Input
from oddsmith.model.schema import ModelFile
from oddsmith.study.results import (
    Association,
    Cell,
    ExternalResults,
    FitResults,
    ModelResults,
    OddsRatio,
    Results,
    Rival,
    TableOneRow,
)
from oddsmith.validation.assess import UNDEFINED
from oddsmith.validation.incidence import FollowUpSummary
from oddsmith.validation.results import Curves, Stratum

ROUNDING = 5
Kind = TypeVar("Kind", bound=Results)
_FROM_COUNTS = tuple(Confusion(0, 0, 0, 0).metrics())


def pool_small_levels(column: Plain, under: int) -> Plain:
    """Levels of under so many rows become one. If that is small too, the next smallest joins it."""
    if not isinstance(column, Categorical) or column.bins:
        return column
    counts = column.tally(None)[: len(column.levels)]
    small = counts < under
    if not small.any():
        return column
    small[-1] |= bool(column.pooled)
    if counts[small].sum() < under and not small.all():
        small[np.argmin(np.where(small, np.inf, counts))] = True
    named = list(zip(column.levels[: -1 if column.pooled else None], small, strict=False))
    recode = np.append(np.where(small, (~small).sum(), np.cumsum(~small) - 1), GAP).astype(np.int32)
    return replace(
        column,
        codes=recode.take(column.codes),
        levels=(*(level for level, pooled in named if not pooled), POOL),
        reference=None
        if column.reference is None or small[column.reference]
        else int(recode[column.reference]),
        pooled=(*column.pooled, *(level for level, pooled in named if pooled)),
    )


@dataclass(frozen=True)
class Disclosure:
    under: int

    def count(self, count: float) -> Any:
        """NaN for a small one, and otherwise the nearest multiple of 5."""
        return math.nan if not count >= self.under else ROUNDING * round(count / ROUNDING)

    def share(self, share: float, total: float) -> float:
        """Of so many rows. It is hidden where either side is small."""
        if math.isnan(self.count((1 - share) * total + 1e-6)) and share < 1:
            return math.nan
        return self.count(share * total + 1e-6) / (self.count(total) or math.nan)

    def results(self, results: Kind) -> Kind:
        if not self.under:
            return results
        data, flow = results.data, results.cohort_flow
        counts = (
            "rows_read",
            "rows_filtered",
            "rows_without_outcome",
            "rows_dropped",
            "rows_used",
            "events",
            "groups",
        )
        changes: dict[str, Any] = {
            "hide_counts_under": self.under,
            "data": self._counted(data, *counts),
            "findings": [_without_figures(finding) for finding in results.findings],
            "cohort_flow": flow
            and replace(
                flow, steps=tuple(self._counted(s, "removed", "remaining") for s in flow.steps), notes=()
            ),
            "table_one": [
                row
                for _, rows in groupby(results.table_one, attrgetter("column"))
                for row in self._table_rows(list(rows), data.rows_used, data.events)
            ],
        }
        if isinstance(results, ModelResults):
            curves = {
                name: self._curves(own, data.rows_used, data.events) for name, own in results.curves.items()
            }
            changes["curves"], changes["subgroups"] = curves, self._strata(results.subgroups)
            changes["follow_up"] = results.follow_up and self._follow_up(results.follow_up)
            changes["against"] = results.against and self._rival(results.against)
            changes["validation"] = {
                name: _coarse(own)
                | (
                    _shares(own, results.curves[name].confusion, curves[name].confusion)
                    if name in curves
                    else {}
                )
                for name, own in results.validation.items()
            }
        if isinstance(results, FitResults):
            changes |= self._of_fit(results)
        if isinstance(results, ExternalResults):
            changes["unscored"] = {reason: self.count(count) for reason, count in results.unscored.items()}
            if drift := results.drift:
                periods = self._strata(drift.periods)
                changes["drift"] = replace(self._counted(drift, "undated"), periods=periods)
            # A share, or the mean of a 0/1 number, is a count.
            counted = {row.column for row in results.table_one if row.kind == "level"}
            changes["shifts"] = [
                replace(
                    s,
                    new=(new := self.share(s.new, data.rows_used)),
                    standardized=round(s.standardized, 1) + 0 * new,
                )
                if s.kind == "gap" or s.column in counted
                else s
                for s in results.shifts
            ]
        return replace(results, **changes)

    def model(self, model: ModelFile, described: int = 0) -> ModelFile:
        """Its terms stay exact, so its risks do. A hidden share is stored as 0.

        An equation was fitted to no rows, and its inputs are those of the `described` rows that tested it.
        """
        if not self.under:
            return model
        changes = {name: int(np.nan_to_num(self.count(getattr(model, name)))) for name in ("rows", "events")}
        inputs = {
            name: tuple(self._input(column, model.rows or described) for column in getattr(model, name))
            for name in ("inputs", "raw_inputs")
        }
        return model.model_copy(
            update={
                **changes,
                **inputs,
                "term_means": tuple(round(mean, 2) for mean in model.term_means),
            }
        )

    def _input(self, column: Input, rows: int) -> Input:
        def share(value: float, total: float) -> float:
            return min(float(np.nan_to_num(self.share(value, total), nan=round(value))), 1.0)

        known, changes = (
            rows * (1 - column.gap_share),
            dict[str, Any](gap_share=share(column.gap_share, rows)),
        )
        if column.kind == "categorical":
            changes["shares"] = tuple(share(own, known) for own in column.shares)
        elif column.high - column.low == 1 and column.low == round(column.low):
            ones = share(column.mean - column.low, known)
            changes |= {"mean": column.low + ones, "sd": math.sqrt(ones * (1 - ones))}
        return column.model_copy(update=changes)

    def _counted(self, record: Any, *names: str) -> Any:
        """That no row was removed singles no one out."""
        return replace(
            record,
            **{name: value and self.count(value) for name in names if (value := getattr(record, name))},
        )

    def _hidden(self, counts: Sequence[float]) -> np.ndarray:
        """Which parts of a total to hide. A lone small one could be had by subtraction, so the next goes too."""
        small = np.array(counts) < self.under
        if small.sum() == 1:
            small[np.argsort(counts, kind="stable")[:2]] = True
        return small

    def _table_rows(self, rows: list[TableOneRow], total: int, events: int) -> Iterator[TableOneRow]:
        def cell(own: Cell, total: int, hidden: bool) -> Cell:
            count = self.count(own.count or 0)
            return (
                Cell() if hidden else replace(own, count=count, share=own.share and count / self.count(total))
            )

        whole = self._hidden([row.overall.count or 0 for row in rows])
        parts = self._hidden([min(row.event.count or 0, row.non_event.count or 0) for row in rows]) | whole
        for row, hide_whole, hide_parts in zip(rows, whole, parts, strict=True):
            if row.kind == "number":  # Its medians are worth more than the rounded count of its gaps.
                small = min(row.event.count or 0, row.non_event.count or 0) < self.under
                hide_whole, hide_parts = (row.overall.count or 0) < self.under, small
            cells = [
                cell(row.overall, total, hide_whole),
                cell(row.event, events, hide_parts),
                cell(row.non_event, total - events, hide_parts),
            ]
            yield TableOneRow(row.column, row.kind, row.level, *cells)

    def _strata(self, strata: Sequence[Stratum]) -> list[Stratum]:
        shown = []
        for _, group in groupby(strata, attrgetter("column")):
            own = list(group)
            rows, events = (
                self._hidden([s.rows for s in own]),
                self._hidden([min(s.events, s.rows - s.events) for s in own]),
            )
            shown += [
                replace(
                    s,
                    rows=self.count(0 if few else s.rows),
                    events=self.count(0 if small else s.events),
                    metrics=UNDEFINED if small else _coarse(s.metrics),
                )
                for s, few, small in zip(own, rows, events | rows, strict=True)
            ]
        return shown

    def _stepped(self, values: list[float], total: int) -> list[float]:
        """A curve of shares of so many rows, on which no step is of fewer than may be shown."""
        steps = max(total // max(self.under, ROUNDING), 1)
        return (np.round(np.array(values) * steps) / steps).round(4).tolist()

    def _decision(self, curve: DecisionCurve, rows: int) -> DecisionCurve:
        return replace(
            curve, model=self._stepped(curve.model, rows), treat_all=self._stepped(curve.treat_all, rows)
        )

    def _follow_up(self, summary: FollowUpSummary) -> FollowUpSummary:
        groups = [
            replace(own, rows=self.count(own.rows), incidence=self._stepped(own.incidence, own.rows))
            for own in summary.groups
        ]
        return replace(
            self._counted(summary, "lost", "competing"), observed=round(summary.observed, 2), groups=groups
        )

    def _rival(self, rival: Rival) -> Rival:
        return replace(
            rival,
            rows=self.count(rival.rows),
            metrics=_coarse(rival.metrics),
            decision=self._decision(rival.decision, rival.rows),
            own_decision=self._decision(rival.own_decision, rival.rows),
        )

    def _curves(self, curves: Curves, rows: int, events: int) -> Curves:
        def group(own: RiskGroup) -> RiskGroup:
            size = self.count(own.rows)
            return RiskGroup(
                own.predicted, proportion(self.share(own.observed.estimate, own.rows) * size, size), size
            )

        calibration, decision, seen = curves.calibration, curves.decision, curves.confusion
        groups = [own for own in map(group, calibration.groups) if not math.isnan(own.observed.estimate)]
        histogram = [int(np.nan_to_num(self.count(count))) for count in calibration.histogram]
        return Curves(
            Curve(self._stepped(curves.roc.x, rows - events), self._stepped(curves.roc.y, events)),
            Curve([], []),
            replace(calibration, groups=groups, histogram=histogram),
            self._decision(decision, rows),
            Confusion(*map(self.count, vars(seen).values())),
            [
                Workload(
                    w.threshold, *(1000 * self.share(n / 1000, rows) for n in (w.flagged, w.caught, w.missed))
                )
                for w in curves.workloads
            ],
        )

    def _of_fit(self, results: FitResults) -> dict[str, Any]:
        def associations(rows: list[Association]) -> Iterator[Association]:
            whole = self._hidden([row.rows for row in rows])
            parts = self._hidden([min(row.events, row.rows - row.events) for row in rows]) | whole
            for row, few, small in zip(rows, whole, parts, strict=True):
                # A crude odds ratio and the other three cells would give a hidden one back.
                telling = (row.column in hidden or parts.any()) and row.crude.estimate != 1
                yield replace(
                    row,
                    rows=self.count(0 if few else row.rows),
                    events=self.count(0 if small else row.events),
                    crude=OddsRatio(math.nan) if telling else row.crude,
                )

        hidden = {
            row.column
            for row in results.table_one
            if row.kind == "level" and min(row.event.count or 0, row.non_event.count or 0) < self.under
        }
        changes: dict[str, Any] = {
            name: replace(
                self._counted(split, "training_rows", "test_rows", "test_events"),
                validation={m: _coarse(own) for m, own in split.validation.items()},
            )
            for name, split in (("holdout", results.holdout), ("temporal", results.temporal))
            if split
        }
        return changes | {
            "sites": self._strata(results.sites),
            "baselines": {},
            "added": results.added and self._rival(results.added),
            "associations": [
                row
                for _, rows in groupby(results.associations, attrgetter("column"))
                for row in associations(list(rows))
            ],
            "diagnosis": replace(
                results.diagnosis, patients=int(np.nan_to_num(self.count(results.diagnosis.patients)))
            ),
            "sample_size": replace(results.sample_size, prevalence=round(results.sample_size.prevalence, 2)),
        }


def _shares(metrics: Metrics, exact: Confusion, rounded: Confusion) -> Metrics:
    """Those of the rounded counts, with limits as much wider as groups and weights made the exact ones."""
    plain, shares = exact.metrics(), rounded.metrics()
    for name, figure in shares.items():
        stretch = (metrics[name].high - metrics[name].low) / (plain[name].high - plain[name].low)
        if stretch > 1.01:
            shares[name] = stretched(figure, round(stretch, 2), SHARE)
    return shares


def _coarse(metrics: Metrics) -> Metrics:
    """Without the shares that are counts in disguise, and with too few digits to work a count out from."""
    places = {
        name: 3 if name in ("auc", "brier", "log_loss") else 2 for name in metrics if name not in _FROM_COUNTS
    }
    return {
        name: Estimate(*(round(value, digits) for value in vars(metrics[name]).values()))
        for name, digits in places.items()
    }


def _without_figures(finding: Finding) -> Finding:
    """Outside the names in quotes, any number in a message may be a count."""
    message = re.sub(
        r"""('[^']*'(?!\w)|"[^"]*")|\d+(?:[,.]\d+)*""", lambda found: found[1] or "…", finding.message
    )
    return replace(finding, message=message)
