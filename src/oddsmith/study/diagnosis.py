"""What the saved model rests on: its strongest predictors, its gaps, its straight lines and its patients."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from oddsmith.encoding.frame import Frame
from oddsmith.errors import OddsmithError
from oddsmith.inputs.codes import is_gap
from oddsmith.methods.recipe import fit_recipe
from oddsmith.methods.training import Fit, Training
from oddsmith.metrics.discrimination import Ranking
from oddsmith.numerics.link import expit, log_losses
from oddsmith.study.results import Diagnosis

STRONGEST = 3
MOST_ROWS_OF_A_PATIENT = 50
# Twice the gain in log-likelihood that curves must make for each straight line, and in all, to be beyond noise.
CURVE_GAIN, LEAST_CURVE_GAIN = 4.0, 15.0


def diagnose(fit: Fit, training: Training, log_odds: np.ndarray) -> Diagnosis:
    frame, weights = training.frame, training.weights
    spreads: dict[str, float] = {}
    leaning, without_gaps = dict[str, float](), log_odds.copy()
    for term in fit.terms:
        own, name = term.contribution(frame.arrays), term.inputs[0]
        spreads[name] = spreads.get(name, 0.0) + float(
            np.average((own - np.average(own, weights=weights)) ** 2, weights=weights)
        )
        gaps = is_gap(frame.arrays[name])
        if len(term.inputs) == 1 and not term.fill and weights @ gaps and weights @ ~gaps:
            shift = gaps * (own - np.average(own, weights=weights * ~gaps))
            leaning[name] = float(weights @ shift**2)
            without_gaps -= shift
    gain = (
        Ranking(log_odds, frame.y).auc(weights) - Ranking(without_gaps, frame.y).auc(weights)
        if leaning
        else 0.0
    )
    ranked = sorted(spreads, key=lambda name: -spreads[name])
    patients = independent_patients(frame, weights)
    return Diagnosis(
        patients,
        [name for name in ranked[:STRONGEST] if spreads[name] > 0.04 * spreads[ranked[0]]],
        gain,
        max(leaning, key=leaning.__getitem__, default=None),
        _curve_gap(fit, training, log_odds, patients),
    )


def independent_patients(frame: Frame, weights: np.ndarray) -> int:
    """A patient counts once however many rows they have; a hospital's rows count less the more alike they are.

    Unequal weights, and those of patients lost to follow-up, count as in Kish's formula.
    """
    rows = weights.sum() ** 2 / (weights @ weights)
    if frame.groups is None:
        return round(rows)
    sizes = np.bincount(frame.groups)
    groups = len(sizes) * rows / frame.rows
    if sizes.mean() <= MOST_ROWS_OF_A_PATIENT:
        return round(groups)
    residuals = weights * (frame.y - np.average(frame.y, weights=weights))
    design_effect = np.square(np.bincount(frame.groups, residuals)).sum() / (residuals @ residuals)
    return round(max(rows / max(design_effect, 1.0), groups))


def _curve_gap(fit: Fit, training: Training, log_odds: np.ndarray, patients: int) -> float:
    """How far risks lie from those of a model with curves, on average; 0 unless curves fit clearly better.

    A straight line through a bent effect can be wrong for most patients, and still right on average at each risk.
    """
    lines = sum(term.kind == "linear" for term in fit.terms)
    if (
        not lines
        or not fit.calibrated
        or any(term.kind == "spline" or getattr(term, "clip", None) for term in fit.terms)
    ):
        return 0.0
    frame, weights = training.frame, training.weights
    options = training.options.model_copy(update={"penalty": None})
    with suppress(OddsmithError):
        curved = fit_recipe("smooth", replace(training, options=options, purpose="resample")).log_odds(frame)
        gain = (
            2
            * patients
            * np.average(log_losses(log_odds, frame.y) - log_losses(curved, frame.y), weights=weights)
        )
        if gain > LEAST_CURVE_GAIN + CURVE_GAIN * lines:
            return float(np.average(np.abs(expit(curved) - expit(log_odds)), weights=weights))
    return 0.0
