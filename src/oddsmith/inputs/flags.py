"""What can be amiss with a row that is to be scored. The scorer, `validate` and the exports share this list."""

from enum import Enum


class Flag(Enum):
    """A member's name is its code. Its value is its words, any advice, and whether the row gets no risk."""

    MISSING = "missing", "", False
    OUTSIDE = "outside the training range", " ({range})", False
    IMPLAUSIBLE = "far outside the training range", " ({range}), so check its unit", True
    FRACTION = "looks like a fraction", ", so write it as a percentage with its sign", True
    UNREADABLE = "unreadable number", "", True
    UNSEEN_LEVEL = "unseen level", "", True
    TOO_LITTLE_KNOWN = "too much is missing to give a risk", "", True

    def __init__(self, words: str, advice: str, refuses: bool) -> None:
        self.words, self.advice, self.refuses = words, advice, refuses

    def text(self, training_range: str = "") -> str:
        return self.words + self.advice.format(range=training_range)


def fraction_limit(percent: bool, high: float, median: float) -> float:
    """Up to this size, a bare number among percentages may be a fraction. 0 where none can."""
    limit = max(1.0, high / 50)
    return limit if percent and limit < median else 0.0
