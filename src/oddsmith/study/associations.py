"""Crude and adjusted odds ratios from plain logistic regression, whichever model is saved."""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from oddsmith.encoding.columns import Categorical, Plain, is_tick_box
from oddsmith.encoding.imputation import FEWEST_IMPUTATIONS
from oddsmith.encoding.levels import Grouping, learn_grouping
from oddsmith.errors import OddsmithError
from oddsmith.methods.details import Coefficient, Details
from oddsmith.methods.logistic import logistic
from oddsmith.methods.recipe import imputed
from oddsmith.methods.training import Training
from oddsmith.study.results import Association, OddsRatio
from oddsmith.threads import parallel_map

MOST_IMPUTATIONS = 20
# Rows times columns with gaps, over all the imputations: a few seconds.
IMPUTED_CELLS = 1_500_000


def associations(training: Training, steps: Mapping[str, float]) -> tuple[list[Association], Details]:
    """Pooled over imputations wherever there are gaps: an indicator would leave a confounder's effect in.

    The details are those of the adjusted model.
    """
    if any(map(is_tick_box, training.frame.plain)):
        training = replace(
            training, frame=training.frame.having(list(map(_with_blank, training.frame.plain)))
        )
    frame, options = training.frame, training.options
    if options.missing != "impute":
        affordable = IMPUTED_CELLS // (frame.rows * max(sum(bool(len(c.gaps)) for c in frame.plain), 1))
        options = options.model_copy(
            update={"imputations": int(np.clip(affordable, FEWEST_IMPUTATIONS, MOST_IMPUTATIONS))}
        )
    whole = imputed(replace(training, options=options, purpose="estimator")) or training
    plain = options.model_copy(update={"interactions": (), "flic": False})

    def fit(rows: Training, columns: list[Plain]) -> Details:
        own = rows.frame if len(columns) == len(frame.plain) else rows.frame.having(columns)
        try:
            return logistic(replace(rows, frame=own, options=plain, purpose="estimator")).details
        except (OddsmithError, np.linalg.LinAlgError) as error:
            return Details(notes=[str(error)])

    # The commonest level is the reference, and must be the same one in every fit.
    given = [_with_reference(column, training) for column in frame.plain]
    filled = [
        replace(c, reference=g.reference) if isinstance(c, Categorical) and isinstance(g, Categorical) else c
        for c, g in zip(whole.frame.plain, given, strict=True)
    ]
    whole = whole if whole is training else replace(whole, frame=whole.frame.having(filled))
    adjusted = fit(whole, filled)
    adjusted.imputations = len(whole.imputations)
    crude = parallel_map(
        lambda pair: fit(whole, [pair[1]]) if len(pair[0].gaps) else fit(training, [pair[0]]),
        zip(given, filled, strict=True),
        worthwhile=frame.rows > 15_000,
    )
    rows = [
        row
        for column, own in zip(given, crude, strict=True)
        for row in _rows(column, training, own, adjusted, steps)
    ]
    return rows, adjusted


def _with_blank(column: Plain) -> Plain:
    if not isinstance(column, Categorical) or not is_tick_box(column):
        return column
    return replace(
        column, codes=(column.codes == 0).astype(np.int32), levels=("(blank)", *column.levels), reference=0
    )


def _grouping(column: Categorical, training: Training) -> Grouping:
    """As a fit groups it: by rows, not by what they stand for."""
    rows = training.weights if training.counts is None else training.counts * (training.weights > 0)
    return learn_grouping(column, training.frame.y, rows)


def _with_reference(column: Plain, training: Training) -> Plain:
    if not isinstance(column, Categorical):
        return column
    grouping = _grouping(column, training)
    return replace(
        column, reference=int(np.argmax(grouping.group_of[: len(column.levels)] == grouping.reference))
    )


def _rows(
    column: Plain, training: Training, crude: Details, adjusted: Details, steps: Mapping[str, float]
) -> list[Association]:
    y, name, per = training.frame.y, column.name, steps.get(column.name, 1.0)
    fits = [
        {row.level: row for row in details.coefficients if row.column == name}
        for details in (crude, adjusted)
    ]
    if not isinstance(column, Categorical):
        known = np.delete(y, column.gaps)
        return [
            Association(
                name,
                None,
                None,
                per,
                len(known),
                int(known.sum()),
                *(_ratio(fit.get(None), per) for fit in fits),
            )
        ]
    grouping = _grouping(column, training)
    reference, found = grouping.names[grouping.reference], []
    totals, events = column.tally(None), column.tally(y)
    for group, level in enumerate(grouping.names):
        if level is not None:
            ratios = [OddsRatio(1.0) if level == reference else _ratio(fit.get(level), 1.0) for fit in fits]
            own = grouping.group_of == group
            found.append(
                Association(
                    name, level, reference, 1.0, int(totals[own].sum()), int(events[own].sum()), *ratios
                )
            )
    return found


def _ratio(row: Coefficient | None, per: float) -> OddsRatio:
    if row is None:
        return OddsRatio(math.nan)
    with np.errstate(over="ignore"):
        estimate, low, high = np.exp(np.array([row.estimate, row.low, row.high]) * per).tolist()
    return OddsRatio(estimate, low, high, row.p)
