"""Whether there are enough events for the model."""

from collections.abc import Iterator, Mapping

import numpy as np

from oddsmith.findings import Choice, Finding
from oddsmith.tables.limits import MOST_PARAMETERS
from oddsmith.tables.names import counted

EVENTS_PER_PARAMETER = 10


def enough_events(sizes: Mapping[str, int], y: np.ndarray) -> Iterator[Finding]:
    """`sizes` holds the parameters of each term."""
    parameters, events = sum(sizes.values()), int(np.count_nonzero(y))
    fewer, side = min((events, "event"), (len(y) - events, "non-event"))
    if parameters > MOST_PARAMETERS:
        largest = sorted(sizes, key=lambda name: -sizes[name])[:3]
        message = f"The predictors need {parameters:,} parameters, and the limit is {MOST_PARAMETERS:,}."
        yield Finding(
            "too_many_parameters",
            "stop",
            None,
            message,
            [Choice("Leave out those that need most", {"exclude": largest})],
        )
    elif fewer < EVENTS_PER_PARAMETER * parameters:
        message = (
            f"Few events for the model's size: {counted(fewer, side)} for {counted(parameters, 'parameter')}, or "
            f"{fewer / parameters:.1f} each. Under {EVENTS_PER_PARAMETER}, a model tends to overfit; use fewer "
            "predictors, or more patients."
        )
        yield Finding("few_events", "warning", None, message)
