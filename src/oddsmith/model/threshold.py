"""How the risk at which a patient is flagged gets chosen."""

from dataclasses import dataclass
from typing import Literal, Self


@dataclass(frozen=True)
class ThresholdRule:
    kind: Literal["youden", "recall", "risk"]
    value: float | None = None
    """The share of events to catch, or the risk itself."""

    @classmethod
    def parse(cls, text: str) -> Self:
        if text == "youden":
            return cls("youden")
        try:
            value = float(text.removeprefix("recall="))
        except ValueError:
            value = 0.0
        if not 0 < value <= 1:
            raise ValueError("give youden, a risk between 0 and 1 such as 0.2, or recall=0.9")
        return cls("recall" if text.startswith("recall=") else "risk", value)
