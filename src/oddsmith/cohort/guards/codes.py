"""Numbers that are codes and not amounts: 999 for "missing", and 1, 2, 3 for categories."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from oddsmith.cohort.guards.tally import Tally
from oddsmith.findings import Choice, Finding
from oddsmith.inputs.numbers import coded
from oddsmith.tables.names import counted, listed, names_an_amount

_HIGH_CODE = re.compile(r"9+[6-9]?(\.9+)?|8+(\.8+)?|7+(\.7+)?|6{3,}")
_LOW_CODE = re.compile(rf"-({_HIGH_CODE.pattern}|[1-6])")
_CATEGORY_WORDS = {
    *("type", "race", "ethnicity", "group", "site", "region", "district", "centre", "center", "clinic"),
    *("facility", "hospital", "arm", "regimen", "drug", "treatment", "category", "cat", "status", "marital"),
    *("religion", "occupation", "diagnosis", "country", "province"),
}
_DIAGNOSIS = re.compile(r"(icd|diag|dx)( \d+)*( code)?")


def missing_codes(tally: Tally, confirmed: tuple[str, ...]) -> Iterator[Finding]:
    """Stop at codes like 999 or -99 that stand far from a column's other values."""
    real, size, name = coded(tally.values, confirmed), len(tally.values), tally.name
    rising = np.arange(size)
    low = _outlying(tally, rising, real, _LOW_CODE)
    high = _outlying(tally, rising[low:][::-1], real, _HIGH_CODE)
    low = low or _outlying(tally, rising[: size - high], real, _LOW_CODE)
    if found := [*range(low), *range(size - high, size)]:
        codes = [tally.shown(position) for position in found]
        message = (
            f"{name!r} is {' or '.join(codes)} in {counted(int(tally.rows[found].sum()), 'row')}, while its "
            f"other values run from {tally.shown(low)} to {tally.shown(size - high - 1)}."
        )
        yield Finding("missing_code", "stop", name, message, _gap_or_real(name, codes))
        return
    yield from _lone_extremes(tally, real)
    for position in np.flatnonzero(np.isin(tally.values, (999, 9999, 99999)) & ~real).tolist():
        around = np.delete(tally.rows[max(position - 5, 0) : position + 6], min(position, 5))
        if size > 20 and tally.rows[position] >= 10 * around.max():
            code = tally.shown(position)
            message = f"{name!r} is {code} in {tally.rows[position]:,} rows, far more often than the values around it."
            yield Finding("missing_code", "warning", name, message, _gap_or_real(name, [code]))


def _gap_or_real(name: str, codes: list[str]) -> list[Choice]:
    return [
        Choice("It means missing", {"na": {name: codes}}),
        Choice("It is real", {"not_na": {name: codes}}),
    ]


def _lone_extremes(tally: Tally, real: np.ndarray) -> Iterator[Finding]:
    """A weight of 7000 can flatten a whole slope."""
    if len(tally.values) < 20:
        return
    for end, inner, other in ((0, 1, -1), (-1, -2, 0)):
        value, nearest, farthest = tally.values[[end, inner, other]]
        if abs(value - nearest) > 5 * abs(nearest - farthest) and not real[end]:
            low, high = sorted((nearest, farthest))
            message = (
                f"{tally.name!r} is {tally.shown(end)} in {counted(int(tally.rows[end]), 'row')}, while its other "
                f"values run from {low:.10g} to {high:.10g}. If that is a slip, correct it."
            )
            yield Finding(
                "extreme_value", "warning", tally.name, message, _gap_or_real(tally.name, [tally.shown(end)])
            )


def _outlying(tally: Tally, inwards: np.ndarray, real: np.ndarray, pattern: re.Pattern[str]) -> int:
    """How many of the values at one end are codes. `inwards` holds their positions, outermost first."""
    found = 0
    for count, position in enumerate(inwards[: min(5, max(len(inwards) - 2, 0))], 1):
        if real[position] or not pattern.fullmatch(tally.shown(position)):
            break
        if _stands_apart(tally, position, int(tally.rows[inwards[:count]].sum()), inwards[count:]):
            found = count
    return found


def _stands_apart(tally: Tally, position: int, rows: int, others: np.ndarray) -> bool:
    code, nearest, farthest = tally.values[[position, others[0], others[-1]]]
    distance, spread = abs(code - nearest), abs(nearest - farthest)
    if code < 0 <= nearest:  # The only negative values of an amount, unless its tail just reaches them.
        tapers = tally.rows[position] < tally.rows[others[0]] < tally.rows.max()
        if code <= -9 or (nearest > 1 and len(others) > 2) or (len(others) > 20 and rows >= 5 and not tapers):
            return True
    if abs(code) < 10:
        common = rows >= max(5, tally.filled / 100)
        return bool(
            rows >= 2 and distance >= 3 and (distance > 2 * spread or (common and distance >= spread))
        )
    if tally.filled < 20:
        return bool(distance > 5 * spread)
    if rows == 1 and set(tally.shown(position)) - set("9.-"):
        return bool(distance > 3 * spread)
    return bool(distance > spread or (rows >= 3 and distance > spread / 2))


def category_codes(tallies: Sequence[Tally]) -> Iterator[Finding]:
    """Tell of whole numbers that may name categories, since they are fitted as a straight line."""
    named, unnamed = [], []
    for tally in tallies:
        size, words = len(tally.values), set(tally.words)
        counts = names_an_amount(tally.name) or words & {"no", "num", "number"}
        if tally.levels is None and size > 2 and _DIAGNOSIS.fullmatch(" ".join(tally.words)):
            named.append(tally.name)
        elif not 2 < size <= 50 or not tally.whole or tally.filled < 5 * size or counts:
            continue
        elif words & _CATEGORY_WORDS:
            named.append(tally.name)
        elif size <= 20 and tally.values[0] in (0, 1) and tally.values[-1] <= size and not _falls_away(tally):
            unnamed.append(tally.name)
    if names := named + unnamed:
        yield Finding(
            "category_codes",
            "warning" if named else "note",
            names[0] if len(names) == 1 else None,
            f"The numbers in {listed(names, 10)} were read as amounts.",
            [Choice("If they are codes for categories", {"categorical": names[:10]})],
        )


def _falls_away(tally: Tally) -> bool:
    """Counts start at 0 and thin out."""
    return tally.values[0] == 0 and len(tally.rows) > 3 and 10 * tally.rows[-1] < tally.rows.max()
