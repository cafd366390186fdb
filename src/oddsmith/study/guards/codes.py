"""Numbers that are codes and not amounts: 999 for "missing", and 1, 2, 3 for categories."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from oddsmith.study.guards.tally import Tally
from oddsmith.tables.column import coded
from oddsmith.tables.names import counted, listed, option
from oddsmith.tables.table import Finding

_HIGH_CODE = re.compile(r"9+[6-9]?(\.9+)?|8+(\.8+)?|7+(\.7+)?|6{3,}")
_LOW_CODE = re.compile(rf"-({_HIGH_CODE.pattern}|[1-6])")
_CATEGORY_WORDS = {
    *("type", "race", "ethnicity", "group", "site", "region", "district", "centre", "center", "clinic"),
    *("facility", "hospital", "arm", "regimen", "drug", "treatment", "category", "cat", "status", "marital"),
    *("religion", "occupation", "diagnosis", "country", "province"),
}
_AMOUNT_WORDS = {
    *("n", "no", "num", "number", "count", "score", "age", "days", "weeks", "months", "years", "time"),
    *("visits", "dose", "parity", "children", "total", "duration"),
}


def missing_codes(tally: Tally, confirmed: tuple[str, ...]) -> Iterator[Finding]:
    """Stop at codes like 999 or -99 that stand far from a column's other values."""
    real = coded(tally.values, confirmed)
    high = _outlying(tally, real, from_top=True, skip=0)
    low = _outlying(tally, real, from_top=False, skip=high)
    high = high or _outlying(tally, real, from_top=True, skip=low)
    size = len(tally.values)
    if found := [*range(low), *range(size - high, size)]:
        codes = [tally.shown(position) for position in found]
        yield Finding(
            "stop",
            tally.name,
            f"{tally.name!r} is {' or '.join(codes)} in {counted(int(tally.rows[found].sum()), 'row')}, while its "
            f"other values run from {tally.shown(low)} to {tally.shown(size - high - 1)}. If that means missing, give "
            f"{option('--na', *codes, column=tally.name)}; if it is real, {option('--not-na', *codes, column=tally.name)}.",
        )
        return
    for position in np.flatnonzero(np.isin(tally.values, (999, 9999, 99999)) & ~real):
        around = np.delete(tally.rows[max(position - 5, 0) : position + 6], min(position, 5))
        if size > 20 and tally.rows[position] >= 10 * around.max():
            code = tally.shown(position)
            yield Finding(
                "warning",
                tally.name,
                f"{tally.name!r} is {code} in {tally.rows[position]:,} rows, far more often than the values "
                f"around it. If that means missing, give {option('--na', code, column=tally.name)}.",
            )


def _outlying(tally: Tally, real: np.ndarray, *, from_top: bool, skip: int) -> int:
    """How many values at one end are codes. `skip` values at the other end are known to be."""
    size, pattern = len(tally.values), _HIGH_CODE if from_top else _LOW_CODE
    # Codes at the other end must not widen the range against which these are judged.
    while (
        skip < size - 3 and from_top and tally.values[skip] <= -9 and _LOW_CODE.fullmatch(tally.shown(skip))
    ):
        skip += 1
    order = np.arange(size - 1, skip - 1, -1) if from_top else np.arange(size - skip)
    found = 0
    for count, position in enumerate(order[: min(5, max(len(order) - 2, 0))], 1):
        if real[position] or not pattern.fullmatch(tally.shown(position)):
            break
        code, nearest, farthest = tally.values[order[[count - 1, count, -1]]]
        rows, others = int(tally.rows[order[:count]].sum()), len(order) - count
        if _stands_apart(code, nearest, farthest, rows, others, tally.filled):
            found = count
    return found


def _stands_apart(code: float, nearest: float, farthest: float, rows: int, others: int, filled: int) -> bool:
    distance, spread = abs(code - nearest), abs(nearest - farthest)
    if code < 0 <= nearest and (code <= -9 or others > 20 or (nearest > 1 and others > 2)):
        return True  # The only negative values of an amount.
    if abs(code) < 10:
        return (
            rows >= 2
            and distance >= 3
            and (distance > 2 * spread or (distance >= spread and 100 * rows >= filled and rows >= 5))
        )
    if others < 10 and filled < 20:
        return distance > 5 * spread
    if rows == 1 and code > 0 and set(f"{code:g}") - {"9", "."}:
        return distance > 3 * spread
    return distance > spread or (rows >= 3 and distance > spread / 2)


def category_codes(tallies: Sequence[Tally]) -> Iterator[Finding]:
    """Tell of whole numbers that may name categories, since they are fitted as a straight line."""
    named, unnamed = [], []
    for tally in tallies:
        size, words = len(tally.values), set(tally.words)
        if not 2 < size <= 50 or not tally.whole or tally.filled < 5 * size or words & _AMOUNT_WORDS:
            continue
        if words & _CATEGORY_WORDS:
            named.append(tally.name)
        elif size <= 20 and tally.values[0] in (0, 1) and tally.values[-1] <= size and not _falls_away(tally):
            unnamed.append(tally.name)
    if names := named + unnamed:
        yield Finding(
            "warning" if named else "note",
            names[0] if len(names) == 1 else None,
            f"A few whole numbers fill {listed(names, 10)}, and were read as amounts. If they are codes for "
            f"categories, give {option('--categorical', *names[:10])}.",
        )


def _falls_away(tally: Tally) -> bool:
    """Counts start at 0 and thin out."""
    return tally.values[0] == 0 and len(tally.rows) > 3 and 10 * tally.rows[-1] < tally.rows.max()
