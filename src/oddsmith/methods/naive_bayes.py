"""Naive Bayes over levels and MDL bins, with Laplace smoothing as in R's e1071."""

import numpy as np

from oddsmith.encoding.columns import Categorical
from oddsmith.encoding.levels import NO_GROUP, learn_grouping
from oddsmith.methods.additive import levels_term
from oddsmith.methods.binning import BINNED, binning_notes
from oddsmith.methods.details import Coefficient, Details
from oddsmith.methods.recalibration import recalibrated
from oddsmith.methods.training import Fit, Training
from oddsmith.numerics.link import logit


def naive_bayes(training: Training) -> Fit:
    """Each level contributes its log likelihood ratio; a gap or an unseen level contributes nothing."""
    patterns = training.binned.patterns
    frame, weights = patterns.frame, patterns.gather(training.weights)
    prior = float(logit(weights @ frame.y / weights.sum()))
    scores, terms, table, baseline = np.full(frame.rows, prior), [], [], prior
    for column in frame.columns:
        assert isinstance(column, Categorical)
        grouping = learn_grouping(column, frame.y, weights)
        known = [group for group, name in enumerate(grouping.names) if name is not None]
        if len(known) < 2:
            continue
        counts = grouping.table[known] + training.options.laplace
        ratios = np.zeros(len(grouping.names) + 1)
        ratios[known] = np.diff(np.log(counts / counts.sum(axis=0)), axis=1)[:, 0]
        ratios[NO_GROUP] = 0.0
        by_slot = ratios[grouping.group_of]
        scores += by_slot.take(column.slots)
        terms.append(levels_term(column, by_slot, 0.0))
        reference = grouping.reference
        baseline += ratios[reference]
        table += [
            Coefficient(
                column.name,
                grouping.names[group],
                "level",
                float(ratios[group] - ratios[reference]),
                reference=grouping.names[reference],
            )
            for group in known
            if group != reference
        ]
    details = Details("naive Bayes likelihood ratios", parameters=len(table), cuts=training.cuts)
    details.coefficients = [Coefficient("(intercept)", None, "intercept", float(baseline)), *table]
    details.steps = [BINNED] if training.cuts else []
    details.steps.append(f"Likelihoods had Laplace smoothing of {training.options.laplace:g}.")
    details.notes += binning_notes(training.cuts, training.binned)
    fit = Fit(prior, terms, details, scorer=lambda: patterns.scatter(scores))
    return recalibrated(fit, training, scores, frame.y, patterns.gather(training.natural_weights))
