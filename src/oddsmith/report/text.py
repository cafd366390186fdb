"""Numbers and names as a reader should see them. What is undefined is a dash, and a count that is NaN was hidden."""

import math
import re
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from oddsmith.metrics.discrimination import Difference
    from oddsmith.metrics.estimate import Estimate

DASH, HIDDEN = "–", "hidden"
Format = Callable[[float], str]
_SHARES = {"accuracy", "balanced_accuracy", "sensitivity", "specificity", "precision", "f_score", "flag_rate"}
_BREAKS = re.compile(r"[\t\n\r\u2028\u2029]+")
# Control codes, marks that reverse the text after them, and what XML cannot hold.
_UNSAFE = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def plain(text: str) -> str:
    """One line in which nothing can steer a terminal or break a document."""
    if text.isprintable():
        return text
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], _BREAKS.sub(" ", text))


def shorten(text: str, most: int) -> str:
    """Cut the middle out, since long names often differ only at their ends."""
    return text if len(text) <= most else f"{text[: most - most // 3 - 1]}…{text[-(most // 3) :]}"


def fixed(value: float, places: int = 2) -> str:
    if math.isnan(value):
        return DASH
    if math.isinf(value):
        return "infinity" if value > 0 else "-infinity"
    return f"{value:z,.{places}f}" if abs(value) < 1e6 else f"{value:.1e}"


def fine(value: float) -> str:
    return fixed(value, 3)


def signed(value: float, places: int = 3) -> str:
    return ("+" if round(value, places) > 0 else "") + fixed(value, places)


def count(value: float | None) -> str:
    return HIDDEN if value is None or math.isnan(value) else f"{value:z,.0f}"


def so_many(value: float) -> str:
    """A count inside a sentence."""
    return "a hidden number" if math.isnan(value) else count(value)


def counted(value: float, noun: str) -> str:
    return f"{so_many(value)}{' of' if math.isnan(value) else ''} {noun}{'' if value == 1 else 's'}"


def percent(share: float, places: int = 1) -> str:
    return DASH if math.isnan(share) else f"{100 * share:z.{places}f}%"


def risk(share: float) -> str:
    """A percentage with no more digits than it needs: 20%, 24.3%, 0.0412%."""
    return DASH if math.isnan(share) else f"{100 * share:z.3g}%"


def measure(value: float, digits: int = 4) -> str:
    """A value in a column's own units, which may be of any size."""
    if not math.isfinite(value):
        return fixed(value)
    return count(value) if 10 ** (digits - 1) <= abs(value) < 1e15 else f"{value:z,.{digits}g}"


def ratio(value: float) -> str:
    if 0 < value < 0.1:
        return f"{value:#.2g}"
    return fixed(value, 2 if value < 10 else 1 if value < 100 else 0)


def p_value(p: float) -> str:
    return "<0.001" if p < 0.001 else fixed(p, 3 if p < 0.1 else 2)


def limits(value: "Estimate | Difference", show: Format) -> str:
    """The interval alone; empty where there is none."""
    if math.isnan(value.low) and math.isnan(value.high):
        return ""
    return f"{show(value.low).removesuffix('%')} to {show(value.high).removesuffix('%')}"


def interval(value: "Estimate | Difference | None", show: Format, blank: str = DASH) -> str:
    if value is None or math.isnan(value.estimate):
        return blank
    between = limits(value, show)
    return f"{show(value.estimate)} ({between})" if between else show(value.estimate)


def metric_format(key: str) -> Format:
    return percent if key in _SHARES else fine if key in ("auc", "brier", "log_loss") else fixed


def metric(metrics: "dict[str, Estimate]", key: str, blank: str = DASH) -> str:
    return interval(metrics.get(key), metric_format(key), blank)


def listing(names: Iterable[str], most: int = 12) -> str:
    """Join names as "a, b and c", or as "a, b and 7 more"."""
    items = list(names)
    if len(items) > most:
        items[most - 1 :] = [f"{len(items) - most + 1:,} more"]
    return f"{', '.join(items[:-1])} and {items[-1]}" if len(items) > 1 else "".join(items)


def capital(phrase: str) -> str:
    return phrase[:1].upper() + phrase[1:]


def sentences(*parts: object) -> str:
    """Join those parts that are text, so that `condition and "Sentence."` can be one."""
    return " ".join(part for part in parts if part and isinstance(part, str))
