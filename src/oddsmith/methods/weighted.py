"""Attribute-weighted logistic regression.

From "Predicting the Severity of Adverse Events on Osteoporosis Drugs Using Attribute Weighted Logistic
Regression": fit by maximum likelihood, then move every coefficient of an attribute with weight w away
from zero by |ln w|.
"""

from typing import Literal

import numpy as np

from oddsmith.encoding.columns import Categorical, Numeric
from oddsmith.encoding.derived import discretise
from oddsmith.encoding.frame import Frame
from oddsmith.encoding.levels import learn_grouping
from oddsmith.methods.additive import additive_fit
from oddsmith.methods.binning import BINNED, binning_notes
from oddsmith.methods.coefficients import coefficient_table
from oddsmith.methods.details import AttributeWeight, Details
from oddsmith.methods.notes import explain, named
from oddsmith.methods.recalibration import recalibrated
from oddsmith.methods.regression import Estimated, Regression, estimate, set_up
from oddsmith.methods.training import Fit, Training
from oddsmith.numerics.contingency import chi_square, information_gain, kl_weight
from oddsmith.numerics.inference import variances

Weighting = Literal["chi2", "ig", "kl"]
SCORES = {"chi2": chi_square, "ig": information_gain, "kl": kl_weight}
SCORE_NAMES = {"chi2": "chi-square statistic", "ig": "information gain", "kl": "Kullback-Leibler measure"}
MOVE_AT_ZERO_WEIGHT = 1e-10
LARGE_MOVE = 2.0


def attribute_weights(scores: np.ndarray) -> np.ndarray:
    """Scale scores to add up to their count. Rounding must not pass for a score: ln would magnify it."""
    scores = np.where(scores > 1e-13, scores, 0.0)
    return scores * len(scores) / scores.sum() if scores.any() else scores


def move(weight: float) -> float:
    return abs(float(np.log(weight))) if weight else MOVE_AT_ZERO_WEIGHT


def moved(coefficients: np.ndarray, distance: np.ndarray | float) -> np.ndarray:
    """The paper's rule. A coefficient that is zero but for rounding has no sign, and stays."""
    return coefficients + np.sign(coefficients.round(8)) * distance


def weighted(training: Training, weighting: Weighting) -> Fit:
    (cuts, binned), fit = attributes(training), training.remember(weighted, lambda: _plain_fit(training))
    regression, layout = fit.regression, fit.regression.layout
    if training.options.continuous == "bins":
        tables = [grouping.table for grouping in layout.groupings.values()]
    else:
        columns = [column for column in binned.columns if isinstance(column, Categorical)]
        tables = [learn_grouping(column, binned.y, training.weights).table for column in columns]
    scores = np.array([SCORES[weighting](table) if len(table) > 1 else 0.0 for table in tables])
    weights = attribute_weights(scores)
    distances = np.array([0.0, *(move(weights[parameter.term]) for parameter in layout.parameters[1:])])
    coefficients = _apply_rule(regression, fit.coefficients(flic=training.options.flic), distances)

    details = Details(cuts=cuts)
    if training.final:
        explain(details, training, fit)
        details.estimation += ", then moved by the attribute weights"
        details.coefficients = coefficient_table(layout, coefficients)
        details.weights = [
            AttributeWeight(column.name, float(score), float(weight), move(weight))
            for column, score, weight in zip(binned.columns, scores, weights, strict=True)
        ]
        details.steps = [BINNED] if training.cuts else []
        if training.options.continuous == "standardized":
            details.steps.append("They entered the model as z-scores; their bins served the weights alone.")
        details.steps.append(
            f"Each attribute was weighted by its {SCORE_NAMES[weighting]} against the outcome, and each of its "
            "coefficients was moved away from zero by the absolute logarithm of that weight."
        )
        details.notes += binning_notes(cuts, binned) + _weight_notes(details.weights)
    natural = (
        regression.problem
        if training.unbalanced is None
        else regression.weighted(training.unbalanced).problem
    )
    model = additive_fit(regression, coefficients, details, separated=fit.separated)
    return recalibrated(model, training, natural.log_odds(coefficients), natural.y, natural.weights)


def attributes(training: Training) -> tuple[dict[str, list[float]], Frame]:
    """MDL's cuts and bins. A number with two values is a category already, and stays whatever MDL says."""

    def learn() -> tuple[dict[str, list[float]], Frame]:
        cuts = dict(training.cuts)
        for column in training.frame.plain:
            if isinstance(column, Numeric) and not cuts[column.name]:
                values = column.ranked[0][column.tally(training.weights) > 0]
                cuts[column.name] = [float(values.mean())] if len(values) == 2 else []
        return cuts, training.binned if cuts == training.cuts else discretise(training.frame, cuts)

    return training.remember(attributes, learn)


def _plain_fit(training: Training) -> Estimated:
    frame = attributes(training)[1]
    if training.options.continuous == "standardized":
        names = {column.name for column in frame.columns}
        frame = training.frame.having([column for column in training.frame.plain if column.name in names])
    return estimate(set_up(training, frame), precise=training.final)


def _apply_rule(regression: Regression, coefficients: np.ndarray, distances: np.ndarray) -> np.ndarray:
    """A number's coefficient moves per standard deviation, about its mean."""
    slopes = [at for at, parameter in enumerate(regression.layout.parameters) if parameter.kind == "slope"]
    if not slopes:
        return moved(coefficients, distances)
    gram = regression.problem.gram()
    rows, means = gram[0, 0], gram[0, slopes] / gram[0, 0]
    distances[slopes] /= np.sqrt(variances(gram)[slopes] * rows / (rows - 1))
    result = moved(coefficients, distances)
    result[0] -= (result - coefficients)[slopes] @ means
    return result


def _weight_notes(weights: list[AttributeWeight]) -> list[str]:
    notes = []
    if len(weights) == 1:
        notes.append("With one attribute there is nothing to weigh, so the rule moves no coefficient.")
    elif weights and max(row.move for row in weights) < 1e-9:
        notes.append("Every attribute has the same weight, so the rule moves no coefficient.")
    if unrelated := [row.column for row in weights if not row.weight]:
        notes.append(f"A weight of zero, and so no move: {named(unrelated)}.")
    if large := [f"{row.column} ({row.move:.1f})" for row in weights if row.move > LARGE_MOVE]:
        notes.append(
            f"The rule moves {named(large)} by over {LARGE_MOVE:g} log-odds. It moves the weakest attributes "
            "furthest, so they can dominate the model."
        )
    return notes
