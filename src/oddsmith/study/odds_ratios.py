"""Odds ratios in units that a reader can picture."""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from oddsmith.encoding.columns import Numeric
from oddsmith.encoding.frame import Frame
from oddsmith.methods.details import Coefficient, Details
from oddsmith.metrics.estimate import Estimate


def readable_steps(frame: Frame, chosen: Mapping[str, float]) -> dict[str, float]:
    """For each number, the user's step; else the power of ten nearest its SD, and at least 1 for counts."""
    steps = {}
    for column in frame.plain:
        if isinstance(column, Numeric):
            known = np.delete(column.values, column.gaps)
            sd = known.std() if len(known) else 0.0
            step = 10.0 ** round(math.log10(sd)) if sd else 1.0
            steps[column.name] = max(step, 1.0) if (known == np.rint(known)).all() else step
    return steps | dict(chosen)


def with_odds_ratios(details: Details, steps: Mapping[str, float]) -> Details:
    def completed(row: Coefficient) -> Coefficient:
        if row.kind in ("intercept", "curve"):
            return row
        sides = [(row.column, row.level), *([row.partner] if row.partner else [])]
        per = math.prod(steps[name] for name, level in sides if level is None)
        with np.errstate(over="ignore"):
            ratios = np.exp(np.array([row.estimate, row.low, row.high]) * per)
        return replace(row, per=per, odds_ratio=Estimate(*ratios.tolist()))

    return replace(details, coefficients=[completed(row) for row in details.coefficients])
