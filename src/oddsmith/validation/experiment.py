"""What every resample needs. A cluster is sent this once; tasks then carry only names and numbers."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from oddsmith.encoding.frame import Frame
from oddsmith.errors import OddsmithError
from oddsmith.methods.options import MethodOptions
from oddsmith.methods.training import Purpose, Training
from oddsmith.numerics.memo import Memo, remembered
from oddsmith.resampling.weights import Weighting
from oddsmith.validation.results import Resamples

# Below this, NumPy calls are too short for threads to gain from releasing the GIL.
FEWEST_ROWS_FOR_THREADS = 15_000


@dataclass(frozen=True, eq=False)
class Experiment(Memo):
    frame: Frame
    options: MethodOptions
    seed: int
    partitions: dict[str, np.ndarray] = field(default_factory=dict)
    """By name, the fold that tests each row."""
    weighting: Weighting = field(default_factory=Weighting)

    def training(self, counts: np.ndarray, *seed: int | str, purpose: Purpose = "resample") -> Training:
        weights = self.weighting.of(counts)
        plain = weights is counts or np.allclose(weights, counts, rtol=1e-12, atol=0)
        return Training(
            self.frame,
            counts if plain else weights,
            self.options,
            (self.seed, *seed),
            purpose,
            counts=None if plain else counts,
        )

    @remembered
    def whole_weights(self) -> np.ndarray | None:
        """Of all the rows, once each; None where they all weigh the same."""
        training = self.training(np.ones(self.frame.rows))
        return None if training.counts is None else training.weights

    @property
    def small(self) -> bool:
        return self.frame.rows < FEWEST_ROWS_FOR_THREADS


def tally_resamples(scheme: str, model: str, outcomes: Iterable[bool | OddsmithError]) -> Resamples:
    """Each outcome is the error of a failed refit, or whether a successful one met separation."""
    listed = list(outcomes)
    errors = [str(outcome) for outcome in listed if isinstance(outcome, OddsmithError)]
    separated = sum(outcome is True for outcome in listed)
    return Resamples(scheme, model, len(listed), len(errors), separated, errors[0] if errors else None)
