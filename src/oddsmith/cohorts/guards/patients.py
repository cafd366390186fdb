"""Finding the column that names patients, from what the rows that share one of its values have in common.

Two rows of one patient agree in their standing facts, such as age and sex. Two rows of one facility or drug
agree at most in facts about the facility or drug. And where a number merely follows from another, as an age
band does from age, the rows of neighbouring values agree too.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np
import polars as pl

from oddsmith.cohorts.guards import unusable
from oddsmith.inputs.dataset import Dataset, TypedColumn
from oddsmith.tables.names import names_an_amount

SAMPLE, MOST_PAIRS, MOST_FACTS, MOST_CANDIDATES = 20_000, 1500, 60, 200
FEWEST_PATIENTS, FEW_VISITS = 8, 6

# Names only add to the evidence of the values.
_AGE = re.compile(r"(.* )?(age|edad|idade|âge|umri|alter)( .*)?")
_SEX = re.compile(r"(.* )?(sex[eo]?|gender|g[eé]nero|jinsia|geschlecht|(fe)?male)( .*)?")
_SEXES = ({"m", "f"}, {"male", "female"})


@dataclass(frozen=True)
class Candidate:
    name: str
    verdict: Literal["patient", "perhaps", "measurement"]
    """A measurement is itself a standing fact, in a table of visits that has no column of patients."""
    facts: list[str]
    """The columns in which the rows of one value agree."""


@dataclass(frozen=True)
class _Column:
    """A column's sampled rows, as places among its sorted values; -1 is a gap."""

    name: str
    places: np.ndarray
    counts: np.ndarray
    numbers: np.ndarray | None
    """The distinct values of a number."""
    is_date: bool
    is_sex: bool

    @classmethod
    def of(cls, column: TypedColumn, rows: np.ndarray) -> "_Column":
        cells, numbers = column.cells.gather(rows), None
        if column.kind == "number":
            values, found = np.unique(cells.drop_nulls().to_numpy(), return_inverse=True)
            numbers, places = values.astype(float), np.full(len(cells), -1)
            places[cells.is_not_null().to_numpy() if cells.has_nulls() else slice(None)] = found
        else:
            places = cells.to_physical().rank("dense").cast(pl.Int32).fill_null(0).to_numpy() - 1
        counts = np.bincount(places + 1)[1:]
        is_sex = 2 <= len(counts) <= 4 and bool(
            _SEX.fullmatch(unusable.spoken(column.name))
            or (numbers is None and {str(value).lower() for value in cells.drop_nulls().unique()} in _SEXES)
        )
        return cls(column.name, places, counts, numbers, column.kind == "date", is_sex)

    @property
    def is_age(self) -> bool:
        return len(self.counts) > 2 and bool(_AGE.fullmatch(unusable.spoken(self.name)))

    @property
    def could_be_age(self) -> bool:
        own = self.numbers
        if own is None or len(own) < 8:
            return False
        return bool(own[0] >= 0 and own[-1] <= 110 and own[-1] - own[0] >= 15 and own[0] <= 70)

    @property
    def ordered(self) -> bool:
        return (self.numbers is not None or self.is_date) and len(self.counts) > 6

    def distances(self, one: np.ndarray, other: np.ndarray) -> np.ndarray:
        """For pairs of rows with no gap: how far apart in rank, or for levels whether they differ."""
        first, second = self.places[one], self.places[other]
        known = (first >= 0) & (second >= 0)
        first, second = first[known], second[known]
        return np.abs(first - second) / len(self.counts) if self.ordered else (first != second) * 1.0


def find_patients(table: Dataset, faults: Mapping[str, str | None]) -> list[Candidate]:
    """The likeliest first. `faults` has every column but the outcome."""
    draw = np.random.default_rng(0)
    rows = np.arange(table.rows)
    if table.rows > SAMPLE:  # The first rows hold whole patients, if the table is sorted by them.
        rows = np.union1d(rows[: SAMPLE // 4], draw.integers(0, table.rows, SAMPLE))
    names = [name for name, fault in faults.items() if fault not in ("empty", "constant")]
    # In a wide table, numbers with no fault are the last to be looked at.
    names.sort(key=lambda name: not faults[name] and table.columns[name].cells.dtype.is_float())
    columns = [_Column.of(table.columns[name], rows) for name in names[:MOST_CANDIDATES]]
    facts = [c for c in columns if len(c.counts) > 1 and faults[c.name] != unusable.ROW_NUMBER]
    facts = sorted(facts, key=lambda c: not (c.is_age or c.is_sex))[:MOST_FACTS]
    shuffled = draw.permutation(len(rows))
    strangers = draw.integers(0, len(rows), (2, MOST_PAIRS))
    usual = {fact.name: fact.distances(*strangers) for fact in facts}
    found = []
    for column in columns:
        repeats = column.counts.sum() > len(column.counts) >= FEWEST_PATIENTS
        if (
            repeats
            and not column.is_date
            and not column.is_age
            and faults[column.name] != unusable.NUMBERED_DATES
        ):
            rivals = [fact for fact in facts if fact is not column and len(usual[fact.name]) > 20]
            if candidate := _judge(column, faults[column.name], _compare(column, rivals, usual, shuffled)):
                found.append((_precedence(candidate, column.counts), candidate))
    return [candidate for _, candidate in sorted(found, key=lambda own: own[0])]


def _precedence(candidate: Candidate, counts: np.ndarray) -> tuple[float, ...]:
    """A patient's number covers all of their rows, where a value that mostly stands leaves some alone."""
    verdict = ("patient", "perhaps", "measurement").index(candidate.verdict)
    alone = round(np.count_nonzero(counts == 1) / counts.sum(), 1)
    return verdict, not unusable.named_as_patient(candidate.name), alone, -len(counts)


@dataclass(frozen=True)
class _Evidence:
    fixed: list[_Column]
    """Facts that the rows of one value share."""
    mostly_fixed: list[_Column]
    """Those that they more often share than not, as when a few patients have the same height."""
    drifting: list[_Column]
    """Those in which they stay close, as in age over the years."""
    free: list[_Column]
    """Those in which they differ as strangers do."""
    counts_visits: bool
    """Some column of few values never repeats within one value, as the number of a visit does not."""


def _compare(
    column: _Column, facts: list[_Column], usual: Mapping[str, np.ndarray], shuffled: np.ndarray
) -> _Evidence:
    order = shuffled[np.argsort(column.places[shuffled], kind="stable")]
    order = order[column.places[order] >= 0]
    places = column.places[order]
    same = places[1:] == places[:-1]
    # A value gives only a few pairs, so that one common value, such as "none", cannot speak for all.
    early = (np.arange(len(order)) - (np.cumsum(column.counts) - column.counts)[places])[:-1] < 8
    pairs, neighbours = (
        at[:: len(at) // MOST_PAIRS + 1] for at in map(np.flatnonzero, (same & early, ~same))
    )
    fixed, mostly_fixed, drifting, free, counts_visits = [], [], [], [], False
    for fact in facts:
        within, by_chance = fact.distances(order[pairs], order[pairs + 1]), usual[fact.name]
        if len(within) < 5 or not (expected := by_chance.mean()):
            continue
        ratio = within.mean() / expected
        if ratio > 0.8:
            free.append(fact)
            matches = len(within) / len(fact.counts)
            counts_visits |= bool(matches >= 8 and within.all() and len(fact.counts) <= 50)
            continue
        if (1 - ratio) * expected * np.sqrt(len(within)) < 4.5 * by_chance.std():
            continue
        nearby = fact.distances(order[neighbours], order[neighbours + 1])
        if len(nearby) and nearby.mean() >= 0.6 * expected:
            differing = np.mean(within > 0) / np.mean(by_chance > 0)
            if differing <= 0.5:
                mostly_fixed.append(fact)
            if differing <= 0.1:
                fixed.append(fact)
            elif fact.ordered and ratio <= 0.55:
                drifting.append(fact)
    return _Evidence(fixed, mostly_fixed, drifting, free, counts_visits)


def _judge(column: _Column, fault: str | None, seen: _Evidence) -> Candidate | None:
    name, counts, numbers = column.name, column.counts, column.numbers
    # A code's own description is the same column under other names, and no evidence.
    fixed = [f for f in seen.fixed if f.ordered or len(f.counts) < 0.9 * len(counts)]
    standing = [*fixed, *seen.drifting]
    facts = [fact.name for fact in standing]
    if fault in (unusable.IDENTIFIER, unusable.PERSONAL) and unusable.named_as_patient(name):
        return Candidate(name, "patient", facts)
    sex_stands = any(fact.is_sex for fact in fixed)
    if any(fact.is_sex or (fact.is_age and not sex_stands and not seen.counts_visits) for fact in seen.free):
        return None

    places = column.places[column.places >= 0]
    repeated = counts[counts > 1].sum() >= counts.sum() / 2
    together = repeated and np.count_nonzero(np.diff(places)) < len(counts) + 0.1 * (
        len(places) - len(counts)
    )
    labelled = numbers is None or fault == unusable.IDENTIFIER or _numbered(column, bool(together))
    if not labelled:
        shared = seen.mostly_fixed
        enough = sum(fact.ordered for fact in shared) >= 2 and len(shared) >= max(3, len(seen.free) / 2)
        return Candidate(name, "measurement", [f.name for f in shared]) if repeated and enough else None

    even = counts.max() <= max(10 * counts.mean(), counts.sum() / 50)
    like_visits = even and (seen.counts_visits or counts.mean() <= FEW_VISITS)
    mostly_standing = sum(fact.ordered for fact in fixed) >= max(3, 2 * len(seen.free))
    ages_vary = any(fact.could_be_age for fact in seen.free)
    if any(fact.is_age for fact in standing) or (even and (sex_stands or mostly_standing)):
        return Candidate(name, "patient", facts)
    if any(fact.could_be_age for fact in standing):
        return Candidate(name, "patient" if like_visits or not ages_vary else "perhaps", facts)
    if like_visits and (len(standing) + seen.counts_visits + together) >= 2:
        return Candidate(name, "patient", facts)
    if (
        even
        and (like_visits or not ages_vary)
        and (standing or (together and numbers is None and len(counts) >= 20))
    ):
        return Candidate(name, "perhaps", facts)
    return None


def _numbered(column: _Column, together: bool) -> bool:
    """Whether numbers could be handed out to patients, rather than measured on them."""
    values, counts = column.numbers, column.counts
    if values is None or (values != np.round(values)).any() or names_an_amount(column.name):
        return False
    if together or (values[0] >= 1000 and np.mean(values % 10 == 0) < 0.5 and values[-1] > 10_000):
        return True
    # Measurements crowd in the middle of their range, or at one end.
    thirds = np.histogram(values, 3, weights=counts)[0]
    return bool(len(values) >= 30 and thirds.min() > 0.6 * thirds.max() and not column.could_be_age) or (
        values[0] <= 1 and values[-1] - values[0] + 1 == len(values) and counts.max() <= 2 * np.median(counts)
    )
