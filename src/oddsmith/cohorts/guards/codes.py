"""Numbers that are codes and not amounts: 999 for "missing", and 1, 2, 3 for categories."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np

from oddsmith.cohorts.guards.tally import Tally
from oddsmith.findings import Choice, Finding
from oddsmith.inputs.dataset import Dataset
from oddsmith.inputs.numbers import coded
from oddsmith.tables.names import counted, listed, names_an_amount

MOST_CODES = 200
LEAST_JUMP = 0.3
"""In log-odds, as a root mean square."""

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
    for position in np.flatnonzero(np.isin(tally.values, (999, 9999, 99999)) & ~real).tolist():
        around = np.delete(tally.rows[max(position - 5, 0) : position + 6], min(position, 5))
        if size > 20 and tally.rows[position] >= 10 * around.max():
            code = tally.shown(position)
            message = f"{name!r} is {code} in {tally.rows[position]:,} rows, far more often than the values around it."
            yield Finding("missing_code", "stop", name, message, _gap_or_real(name, [code]))


def large_codes(
    table: Dataset, tallies: Mapping[str, Tally], names: Iterable[str | None]
) -> Iterator[Finding]:
    """Missing codes among times or sampling weights, where an 8 or a 9 that stands apart is real."""
    for tally in (tallies[name] for name in names if name and name in tallies):
        if tally.levels is None and tally.values.max(initial=0) >= 99:
            yield from missing_codes(tally, table.columns[tally.name].hints.not_na)


def slips(tally: Tally, confirmed: tuple[str, ...]) -> Iterator[Finding]:
    """Stop at values that a measurement can hardly have. Missing codes are settled first."""
    if next(missing_codes(tally, confirmed), None):
        return
    real, name = coded(tally.values, confirmed), tally.name
    yield from _extremes(tally, real)
    if _zero_stands_apart(tally) and not real[0]:
        message = (
            f"{name!r} is 0 in {counted(int(tally.rows[0]), 'row')}, while its other values run from "
            f"{tally.shown(1)} to {tally.shown(-1)}. Does 0 mean that it was not measured?"
        )
        yield Finding("missing_code", "stop", name, message, _gap_or_real(name, ["0"]))


def _gap_or_real(name: str, codes: list[str]) -> list[Choice]:
    return [
        Choice("It means missing", {"na": {name: codes}}),
        Choice("It is real", {"not_na": {name: codes}}),
    ]


def _extremes(tally: Tally, real: np.ndarray) -> Iterator[Finding]:
    """A few weights of 7000 can flatten a whole slope. The long tail of a viral load is no slip."""
    size = len(tally.values)
    for inwards in (np.arange(size), np.arange(size)[::-1]) if size >= 20 else ():
        few = np.cumsum(tally.rows[inwards[: size // 4]]) <= max(3, tally.filled / 20)
        values, count = tally.values[inwards], int(few.sum())
        outer, inner, far_end = values[:count], values[1 : count + 1], values[-1 - count]
        apart = np.abs(outer - inner) > 3 * np.abs(inner - far_end)
        if tally.values[0] >= 0 and values[0] > values[-1]:
            apart &= outer / inner > inner / values[size // 2]
        found = inwards[: np.flatnonzero(apart).max(initial=-1) + 1]
        if odd := [repr(float(v)).removesuffix(".0") for v in tally.values[found[~real[found]]] if v]:
            low, high = sorted((values[len(found)], values[-1]))
            message = (
                f"{tally.name!r} is {listed(odd, quoted=False)} in {counted(int(tally.rows[found].sum()), 'row')}, "
                f"while its other values run from {low:.10g} to {high:.10g}. Is that a slip?"
            )
            yield Finding("extreme_value", "stop", tally.name, message, _gap_or_real(tally.name, odd))


def _zero_stands_apart(tally: Tally) -> bool:
    """A glucose of 0: the other values thin out well above it. A dose of 0 or 50 has no such tail."""
    if tally.values[0] != 0 or len(tally.values) < 30 or tally.rows[0] < max(3, tally.filled / 200):
        return False
    values, rows = tally.values[1:], tally.rows[1:]
    low, middle = values[np.searchsorted(np.cumsum(rows), np.array([0.05, 0.5]) * rows.sum())]
    thins_out = low - values[0] > (middle - values[0]) / 10
    return bool(thins_out and values[0] > middle / 5 and values[0] > 4 * np.median(np.diff(values[:11])))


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
    if code < 0 <= nearest:
        # The only negative values of an amount, unless they run on into it, as days late do.
        adjoins = code > -9 and nearest <= max(1, 2 * np.median(np.abs(np.diff(tally.values[others[:6]]))))
        if not adjoins and (code <= -9 or len(others) > 2):
            return True
        if len(others) > 20 and rows >= 5 and tally.rows[position] > 3 * tally.rows[others[:3]].max():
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


def category_codes(tallies: Sequence[Tally], rows_per_patient: float) -> Iterator[Finding]:
    """Ask of whole numbers that may name categories, where fitting them as amounts would give wrong risks."""
    harmless = []
    for tally in tallies:
        name, size, words = tally.name, len(tally.values), set(tally.words)
        choices = [
            Choice("Codes for categories", {"categorical": [name]}),
            Choice("Amounts", {"numeric": [name]}),
        ]
        if tally.levels is not None or size <= 2 or names_an_amount(name):
            continue
        if _DIAGNOSIS.fullmatch(" ".join(tally.words)):
            message = f"{name!r} is named like a diagnosis. Are its numbers codes, or amounts?"
            yield Finding("category_codes", "stop", name, message, choices)
        elif size > MOST_CODES or not tally.whole or tally.filled < 5 * size:
            continue
        elif _risks_jump(tally, rows_per_patient):
            message = f"The risk jumps from one number of {name!r} to the next. Are they codes, or amounts?"
            yield Finding("category_codes", "stop", name, message, choices)
        elif words & _CATEGORY_WORDS and not words & {"no", "num", "number"}:
            harmless.append(name)
    if harmless:
        yield Finding(
            "category_codes",
            "note",
            harmless[0] if len(harmless) == 1 else None,
            f"The numbers in {listed(harmless, 10)} were read as amounts, which the outcome does not contradict.",
            [Choice("If they are codes for categories", {"categorical": harmless[:10]})],
        )


def _risks_jump(tally: Tally, rows_per_patient: float) -> bool:
    """Whether the log-odds at each value stray, surely and far, from a line; or with many values, from a curve."""
    events, size = tally.events, len(tally.values)
    rate = (events + 0.5) / (tally.rows + 1)
    weights, log_odds = tally.rows * rate * (1 - rate) / rows_per_patient, np.log(rate / (1 - rate))
    # A count starts at 0 and thins out, and its first step is often its largest.
    is_count = tally.values[0] == 0 and size > 3 and 10 * tally.rows[-1] < tally.rows.max()
    degree = 4 if size > 12 else 3 if size > 6 else 2 if is_count else 1
    misfits = []
    for places in (tally.values, np.arange(size)) if degree > 1 else (tally.values,):
        design = np.vander((places - places.mean()) / places.std(), degree + 1) * np.sqrt(weights)[:, None]
        target = log_odds * np.sqrt(weights)
        misfits.append(np.square(target - design @ np.linalg.lstsq(design, target)[0]).sum())
    # Wilson and Hilferty's normal form of a chi-square.
    misfit, freedom = min(misfits), size - degree - 1
    z = ((misfit / freedom) ** (1 / 3) - 1 + 2 / (9 * freedom)) / np.sqrt(2 / (9 * freedom))
    return bool(z > 3 and misfit - freedom > LEAST_JUMP**2 * weights.sum())
