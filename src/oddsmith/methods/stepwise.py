"""Backward elimination after a screen for collinearity: the viral-load paper's "modified" logistic regression."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from oddsmith.encoding.derived import with_interactions
from oddsmith.methods.details import Collinearity, PathStep
from oddsmith.methods.logistic import conclude
from oddsmith.methods.notes import named
from oddsmith.methods.options import MethodOptions
from oddsmith.methods.regression import (
    Estimated,
    Regression,
    best_log_likelihoods,
    estimate,
    estimate_many,
    set_up,
    whole_table_start,
)
from oddsmith.methods.sandwich import covariance_and_df, is_robust
from oddsmith.methods.training import Fit, Training, Trial
from oddsmith.metrics.classification import Confusion
from oddsmith.numerics.inference import centred, generalised_vifs, wald_tests
from oddsmith.numerics.link import logit
from oddsmith.numerics.memo import Memo, remembered
from oddsmith.numerics.newton import identified

# The chart of a longer path needs no more points than this, and each costs five fits.
MOST_STEPS_DRAWN = 40
# A removal lowers the AIC only at a likelihood ratio under 2 a parameter; this is ten times that.
HOPELESS_WALD = 20


@dataclass(frozen=True)
class _Step:
    fit: Estimated
    removed: str | None = None
    p: float = np.nan
    aic: float = np.nan


def stepwise(training: Training, trials: Sequence[Trial] | None = None, cutoff: float | None = None) -> Fit:
    """Balanced accuracy is measured on inner folds at the training prevalence, unless others are given."""
    options = training.options
    frame = with_interactions(training.frame, training.weights, options.interactions)
    everything = set_up(training, frame)
    warm_start, (dropped_terms, collinearity) = (
        whole_table_start(training, frame),
        _screen(everything, training),
    )
    full = (
        estimate(everything, warm_start, precise=training.final)
        if options.stop == "balanced_accuracy" or not dropped_terms
        else None
    )
    judge = _Judge(training, everything, trials, cutoff)
    while True:
        gone = [at for term in dropped_terms for at in everything.layout.terms()[term]]
        screened = everything.keeping(np.delete(np.arange(everything.problem.size), gone))
        path = _eliminate(
            training, estimate(screened, warm_start, precise=training.final) if gone or not full else full
        )
        close = (at for at in reversed(range(len(path))) if judge.is_close(path[at].fit, full))
        if (
            chosen := next(close, None) if options.stop == "balanced_accuracy" else len(path) - 1
        ) is not None:
            break
        # No model on the path does as well as the full one, so the predictor that was screened out last returns.
        returned = frame.columns[dropped_terms.pop()].name
        collinearity = [
            replace(row, dropped=False) if row.column == returned else row for row in collinearity
        ]
    fit = conclude(training, path[chosen].fit)
    if not training.final:
        return fit

    details = fit.details
    details.after_selection, details.collinearity = True, collinearity
    details.steps, details.forced = _steps(options), list(options.keep)
    details.kept_unit = "Terms" if options.unit == "term" else "Columns"
    details.parameters = everything.problem.size - 1
    drawn = np.linspace(0, len(path) - 1, MOST_STEPS_DRAWN if training.purpose == "study" else 0).round()
    for at, step in enumerate(path):
        layout = step.fit.regression.layout
        kept = len(layout.terms()) if options.unit == "term" else len(layout.parameters) - 1
        details.path.append(
            PathStep(
                step.removed,
                step.p,
                kept,
                judge.accuracy(step.fit) if at in drawn else np.nan,
                step.aic,
                at == chosen,
            )
        )
    if dropped := [row.column for row in collinearity if row.dropped]:
        details.notes.append(f"Dropped for collinearity (VIF over {options.max_vif:g}): {named(dropped)}.")
    if not fit.separated and any(step.fit.separated for step in path):
        details.notes.append(
            "The outcome was separated in larger models on the path, which used Firth's fit."
        )
    if not fit.terms:
        details.notes.append("Every term was eliminated: every patient gets the base rate.")
    return fit


def _steps(options: MethodOptions) -> list[str]:
    by_p = f"while the largest p-value passed {options.alpha:g}"
    rule = {
        "aic": "while that lowered the AIC",
        "p": by_p,
        "balanced_accuracy": f"{by_p}, and took the smallest model on that path whose balanced accuracy "
        f"in inner cross-validation was within {options.tolerance:g} of the full model's",
    }[options.stop]
    unit = "single dummy columns" if options.unit == "column" else "whole predictors"
    steps = (
        [f"We screened for variance inflation factors over {options.max_vif:g}."]
        if options.max_vif < np.inf
        else []
    )
    return [*steps, f"We removed {unit} backward {rule}."]


def _protected(regression: Regression, training: Training) -> set[int]:
    """Terms that must stay: those the user keeps, and those that an interaction still in the model rests on."""
    columns, terms = regression.layout.frame.columns, regression.layout.terms()
    needed = {name for term in terms if len(columns[term].inputs) > 1 for name in columns[term].inputs}
    return {term for term in terms if columns[term].name in needed.union(training.options.keep)}


def _screen(regression: Regression, training: Training) -> tuple[list[int], list[Collinearity]]:
    """While the largest GVIF^(1/df) passes the limit, drop that term. Gives them in that order."""
    problem, columns = regression.problem, regression.layout.frame.columns
    covariance = centred(problem.gram())
    terms = {term: at - 1 for term, at in regression.layout.terms().items() if len(columns[term].inputs) == 1}
    protected, report, dropped = _protected(regression, training), dict[int, Collinearity](), []
    while terms:
        used = np.concatenate(list(terms.values()))
        blocks = [np.searchsorted(used, positions) for positions in terms.values()]
        sizes = np.array([len(block) for block in blocks])
        vifs = dict(
            zip(terms, generalised_vifs(covariance[np.ix_(used, used)], blocks) ** (1 / sizes), strict=True)
        )
        report = report or {
            term: Collinearity(columns[term].name, float(vif), False) for term, vif in vifs.items()
        }
        free = [
            term for term in terms if term not in protected and vifs[term] > training.options.max_vif + 1e-9
        ]
        if not free:
            break
        worst = max(free, key=lambda term: (round(np.log(vifs[term]), 8), term))
        report[worst] = replace(report[worst], vif=float(vifs[worst]), dropped=True)
        dropped.append(worst)
        del terms[worst]
    return dropped, list(report.values())


def _eliminate(training: Training, full: Estimated) -> list[_Step]:
    by_aic = training.options.stop == "aic"
    path = [_Step(full, aic=_aic(full, exact=by_aic))]
    while candidates := _candidates(path[-1].fit.regression, training):
        last = path[-1]
        regression, everything = last.fit.regression, np.arange(last.fit.regression.problem.size)
        wald, p = wald_tests(
            last.fit.solution.coefficients, covariance_and_df(training, last.fit)[0], candidates
        )
        if by_aic:
            aics = _aics_without(candidates, wald, last.fit, training)
            worst = int(np.argmin(aics))
            if aics[worst] >= last.aic - 1e-7:
                break
        else:
            worst = int(np.argmax(np.nan_to_num(p)))
            if not p[worst] > training.options.alpha:
                break
        rest, layout = regression.keeping(np.delete(everything, candidates[worst])), regression.layout
        fit = estimate(rest, last.fit.as_warm_start(), precise=training.final, nested=not last.fit.firth)
        removed = layout.parameters[candidates[worst][0]]
        name = (
            layout.frame.columns[removed.term].name
            if training.options.unit == "term"
            else layout.describe(removed)
        )
        path.append(
            _Step(fit, name, float(p[worst]), float(aics[worst]) if by_aic else _aic(fit, exact=False))
        )
    return path


def _aics_without(
    candidates: list[np.ndarray], wald: np.ndarray, fit: Estimated, training: Training
) -> np.ndarray:
    """The AIC after each removal; infinite, with no refit, where the Wald test leaves no doubt that it rises."""
    regression, sizes = fit.regression, np.array([len(positions) for positions in candidates])
    trusted = not is_robust(training) and not fit.firth
    hopeful = np.flatnonzero(~(trusted & (wald > HOPELESS_WALD * sizes)))
    smaller = [
        regression.keeping(np.delete(np.arange(regression.problem.size), candidates[at])) for at in hopeful
    ]
    aics = np.full(len(candidates), np.inf)
    aics[hopeful] = 2 * (regression.problem.size - sizes[hopeful] - best_log_likelihoods(smaller, fit))
    return aics


def _aic(fit: Estimated, *, exact: bool) -> float:
    """Under separation the exact AIC is at the likelihood's bound; the other is at Firth's estimates."""
    likelihood = (
        best_log_likelihoods([fit.regression], fit)[0]
        if exact and fit.separated
        else fit.solution.log_likelihood
    )
    return 2 * (fit.regression.problem.size - likelihood)


def _candidates(regression: Regression, training: Training) -> list[np.ndarray]:
    """The positions of each set of parameters that may be removed together."""
    protected = _protected(regression, training)
    terms = [positions for term, positions in regression.layout.terms().items() if term not in protected]
    return (
        terms
        if training.options.unit == "term"
        else [one for positions in terms for one in positions[:, None]]
    )


class _Judge(Memo):
    """The balanced accuracy of path models on rows that they were not fitted to, measured on demand."""

    def __init__(
        self, training: Training, full: Regression, trials: Sequence[Trial] | None, cutoff: float | None
    ) -> None:
        self._training, self._full, self._given, self._cutoff = training, full, trials, cutoff

    def accuracy(self, fit: Estimated) -> float:
        return self.remember(
            tuple(fit.regression.layout.parameters), lambda: self._measure(fit) if self._trials else np.nan
        )

    def is_close(self, fit: Estimated, full: Estimated | None) -> bool:
        """Whether it loses no more than the tolerance against the model with every predictor."""
        if full is None or fit is full:
            return True
        return not self.accuracy(fit) < self.accuracy(full) - self._training.options.tolerance - 1e-12

    @property
    def _trials(self) -> Sequence[Trial]:
        return self._training.inner_folds if self._given is None else self._given

    @remembered
    def _aliasing(self) -> list[bool]:
        """For each trial, whether it needs the check: rows that identify the full model identify any smaller."""
        return [not identified(self._full.weighted(train).problem).all() for train, _ in self._trials]

    def _measure(self, fit: Estimated) -> float:
        folds = [fit.regression.weighted(train) for train, _ in self._trials]
        folds = [
            fold.identified() if doubt else fold for fold, doubt in zip(folds, self._aliasing, strict=True)
        ]
        refits = estimate_many(folds, fit.as_warm_start())
        flagged = tested = np.zeros(fit.regression.problem.design.rows)
        for refit, (_, test) in zip(refits, self._trials, strict=True):
            problem, weights = refit.regression.problem, fit.regression.patterns.gather(test)
            cutoff = problem.base_rate()[0] if self._cutoff is None else logit(self._cutoff)
            above = problem.log_odds(refit.coefficients(flic=self._training.options.flic)) > cutoff + 1e-6
            flagged, tested = flagged + weights * above, tested + weights
        shares = np.divide(flagged, tested, out=np.zeros(len(tested)), where=tested > 0)
        return (
            Confusion.count(shares, fit.regression.problem.y, tested).metrics()["balanced_accuracy"].estimate
        )
