"""Sampling weights, which say how a patient was drawn and nothing about the patient."""

import re
from collections.abc import Collection, Iterator, Sequence

import numpy as np

from oddsmith.cohorts.guards.tally import Tally
from oddsmith.cohorts.guards.unusable import spoken
from oddsmith.findings import Choice, Finding

# A body's weight has the same name and can have the same values, so the name must say more.
_WEIGHT = r"(w(ei)?g?h?ts?|pesos?|poids|uzito|gewicht|factor|fator)"
_DESIGN = r"(sampu?l|survey|svy|design|probab|inverse|muestr|amostr|sondage|[ée]chantillon|stichprob|expans)"
_NAMED = re.compile(
    rf".*({_DESIGN}.*{_WEIGHT}\b|{_WEIGHT}\b.*{_DESIGN}|\bpond[eé]r[aá][cçdt]).*|"
    r"(p|per|person|hh|final) ?(weight|wt|wgt)|s?ipt?w|wt(mec|int) \d yr|h?v 005"
)


def sampling_weights(tallies: Sequence[Tally], allowed: Collection[str]) -> Iterator[Finding]:
    for tally in tallies:
        name = tally.name
        if tally.levels is not None or tally.values[0] < 0:
            continue
        if not _NAMED.fullmatch(spoken(name)) and not _shaped_like_weights(tally):
            continue
        if name in allowed:
            message = f"{name!r} looks like a sampling weight. It was kept as a predictor, as asked."
            yield Finding("weight_kept", "warning", name, message)
            continue
        choices = [
            Choice("No, leave it out", {"exclude": [name]}),
            Choice("No, weight the rows by it", {"weights": name}),
            Choice("Yes, keep it", {"allow": [name]}),
        ]
        message = f"{name!r} looks like a sampling weight. Is it a fact about the patient?"
        yield Finding("sampling_weight", "stop", name, message, choices)


def _shaped_like_weights(tally: Tally) -> bool:
    """Scaled to a mean of 1; or 1 for those who were sure to be drawn, and a few long fractions for the rest."""
    values = tally.values
    if tally.gap_rows or tally.filled < 50 or values[0] <= 0 or values[-1] < 1.5 * values[0] or tally.whole:
        return False
    if len(values) <= 6:
        return bool(values[0] == 1 and (np.round(values[1:], 2) != values[1:]).all())
    return bool(abs(values @ tally.rows / tally.filled - 1) < 1e-4)
