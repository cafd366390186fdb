"""Turning a score into a calibrated risk with one intercept and one slope."""

from dataclasses import replace

import numpy as np

from oddsmith.methods.coefficients import rescaled_table
from oddsmith.methods.training import Fit, Training
from oddsmith.metrics.calibration import FLAT, calibration_intercept
from oddsmith.numerics.design import Design
from oddsmith.numerics.firth import firth
from oddsmith.numerics.link import logit
from oddsmith.numerics.newton import maximum_likelihood
from oddsmith.numerics.problem import Problem


def calibration_line(scores: np.ndarray, y: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
    """The intercept and slope that fit the outcome best. The slope is Firth's where scores separate it."""
    center = float(weights @ scores / weights.sum())
    spread = float(np.sqrt(weights @ (scores - center) ** 2 / weights.sum()))
    if spread < FLAT:
        return float(logit(weights @ y / weights.sum())), 0.0
    standard = (scores - center) / spread
    problem = Problem.of(Design.with_intercept([standard]), y, weights)
    solution = maximum_likelihood(problem, tolerance=1e-5)
    intercept, slope = solution.coefficients
    if not solution.converged:
        intercept, slope = firth(problem).coefficients
        intercept += calibration_intercept(intercept + slope * standard, y, weights).estimate
    return float(intercept - slope * center / spread), float(slope / spread)


def shifted(fit: Fit, intercept: float, slope: float = 1.0) -> Fit:
    """Rescale the model and its table of coefficients together."""
    table = rescaled_table(fit.details.coefficients, intercept, slope)
    return replace(fit.rescaled(intercept, slope), details=replace(fit.details, coefficients=table))


def recalibrated(fit: Fit, training: Training, scores: np.ndarray, y: np.ndarray, weights: np.ndarray) -> Fit:
    """Recalibrate if the options ask for it. The arrays describe the training rows before any balancing."""
    fit.details.recalibrated = training.options.recalibrate
    if not training.options.recalibrate:
        fit.details.notes.append("The output was not recalibrated: it ranks patients, but it is not a risk.")
        return replace(fit, calibrated=False)
    intercept, slope = calibration_line(scores, y, weights)
    if fit.terms:
        fit.details.notes.append(
            f"Recalibrated on the training rows: intercept {intercept:z.3f}, slope {slope:.3f}."
        )
    return shifted(fit, intercept, slope)
