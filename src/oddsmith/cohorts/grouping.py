"""Which rows belong together: one patient's visits, or copies of one row. They must share a fold."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from oddsmith.cohorts import roles
from oddsmith.cohorts.guards import unusable
from oddsmith.cohorts.guards.patients import Candidate, find_patients
from oddsmith.cohorts.guards.tally import Tally, tallies_of, tally_of
from oddsmith.errors import InputError
from oddsmith.findings import Choice, Finding
from oddsmith.inputs.dataset import Dataset
from oddsmith.tables.names import counted, listed

MANY_COPIES = 0.05
MOST_ROWS_EACH = 50
"""Groups that are larger on average are sites, and not patients."""


@dataclass(frozen=True)
class RowGroups:
    column: str | None = None
    numbers: np.ndarray | None = None
    """Each row's group, from 0."""
    patients: np.ndarray | None = None
    """Each row's patient. It differs from `numbers` where the user grouped by something wider."""
    identifiers: Sequence[str] = ()
    """The columns that name those patients."""
    findings: list[Finding] = field(default_factory=list)

    @property
    def rows_each(self) -> float:
        return 1.0 if self.numbers is None else len(self.numbers) / (int(self.numbers.max()) + 1)

    def among(self, rows: np.ndarray) -> np.ndarray | None:
        """The numbers of some rows, again from 0."""
        if self.numbers is None or rows.all():
            return self.numbers
        return np.unique(self.numbers[rows], return_inverse=True)[1]


def row_groups(
    table: Dataset,
    tallies: Mapping[str, Tally],
    faults: Mapping[str, str | None],
    *,
    group: str | None,
    spoken_for: Collection[str | None],
    unwanted: Collection[str] = (),
    ask: bool = True,
) -> RowGroups:
    """`group` is the user's. Columns that are `spoken_for` have another use, and `unwanted` ones have none."""
    candidates = find_patients(table, faults)
    kept = [c.name for c in candidates if c.verdict == "patient" and c.name in spoken_for]
    candidates = [
        c
        for c in candidates
        if c.verdict == "measurement"
        or c.name == group
        or (
            c.name not in spoken_for
            and (c.verdict == "patient" or faults[c.name] or (ask and c.name not in unwanted))
        )
    ]
    best = candidates[0] if candidates else None
    if best is None:
        found = _copies(table, tallies, faults)
    elif best.verdict == "measurement":
        found = _by_facts(table, best)
    elif best.verdict == "perhaps" and not faults[best.name] and best.name != group:
        found = RowGroups(findings=[_question(table, best)])
    else:
        found = _by_patient(table, best, faults)
    found = replace(found, identifiers=[*found.identifiers, *kept])
    if group is None:
        return found
    numbers = found.numbers if found.column == group and found.numbers is not None else _named(table, group)
    patients = found.patients
    if patients is None and _are_small(numbers):
        patients = numbers
    return RowGroups(
        group, numbers, patients, found.identifiers, [f for f in found.findings if f.severity == "stop"]
    )


def likely_patients(table: Dataset, outcome: str | None, group: str | None) -> np.ndarray | None:
    """Each row's patient, before the outcome is settled. A column that may name patients is taken to."""
    if group and _are_small(numbers := _numbered(table.columns[group].cells)):
        return numbers
    others = [column for name, column in table.columns.items() if name != outcome]
    tallies = tallies_of(others, np.zeros(table.rows, bool))
    found = row_groups(table, tallies, roles.faults(table, tallies, outcome), group=None, spoken_for=())
    asked = [finding.column for finding in found.findings if finding.severity == "stop" and finding.column]
    return _numbered(table.columns[asked[0]].cells) if asked else found.patients


def _are_small(groups: np.ndarray) -> bool:
    return bool(len(groups) <= MOST_ROWS_EACH * (groups.max() + 1))


def _named(table: Dataset, name: str) -> np.ndarray:
    cells = table.columns[name].cells
    if cells.null_count():
        raise InputError(
            f"{name!r} (--group) is empty in {counted(cells.null_count(), 'row')} of {table.name}, so they cannot "
            "be kept with their group. Fill them in or remove them."
        )
    groups = _numbered(cells)
    if not groups.any():
        raise InputError(
            f"{name!r} (--group) has only one value in {table.name}. Name the column of patient numbers."
        )
    return groups


def _numbered(cells: pl.Series) -> np.ndarray:
    """A row with a gap is a group of its own."""
    numbers = cells.to_physical().rank("dense").cast(pl.Int64).fill_null(0).to_numpy().astype(np.intp) - 1
    numbers[numbers < 0] = numbers.max() + 1 + np.arange(cells.null_count())
    return numbers


def _hashes(table: Dataset, names: Sequence[str]) -> pl.Series:
    return pl.DataFrame(
        {str(at): table.columns[n].cells.to_physical() for at, n in enumerate(names)}
    ).hash_rows()


def _repeats(hashes: pl.Series) -> int:
    ordered = np.sort(hashes.to_numpy())
    return int(np.count_nonzero(ordered[1:] == ordered[:-1]))


def _in_file_order(keys: np.ndarray) -> np.ndarray:
    """Numbers that do not depend on the hash function, so that a seed gives the same folds everywhere."""
    _, first, places = np.unique(keys, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[places]


def _sharing(found: Candidate) -> str:
    return f", and rows with the same value agree in {listed(found.facts, 3)}" if found.facts else ""


def _question(table: Dataset, found: Candidate) -> Finding:
    name, cells = found.name, table.columns[found.name].cells.drop_nulls()
    told = f"{name!r} has {cells.n_unique():,} values in {len(cells):,} rows"
    message = f"{told}{_sharing(found)}. Does it name patients?"
    choices = [
        Choice("Yes, keep each one's rows together", {"group": name}),
        Choice("No, it is a predictor", {"allow": [name]}),
    ]
    return Finding("patient_column", "stop", name, message, choices)


def _by_patient(table: Dataset, found: Candidate, faults: Mapping[str, str | None]) -> RowGroups:
    name, cells = found.name, table.columns[found.name].cells
    numbers = _numbered(cells.str.to_lowercase() if cells.dtype == pl.String else cells)
    firsts = np.unique(numbers, return_index=True)[1]
    message = (
        f"{name!r} seems to name patients: it has {len(firsts):,} values in {table.rows:,} rows{_sharing(found)}. "
        "It is no predictor, and each patient's rows were kept together."
    )
    note = Finding(
        "patient_column", "note", name, message, [Choice("If it is a predictor", {"allow": [name]})]
    )
    # With one row a patient, a second number of theirs, such as a telephone's, shows for what it is.
    others = []
    for other in (
        other for other in found.facts if not faults[other] and table.columns[other].kind == "number"
    ):
        own = table.columns[other].cells.gather(firsts)
        if unusable.reason(tally_of(other, own, np.zeros(len(own), bool)), own) in (
            unusable.IDENTIFIER,
            unusable.ROW_NUMBER,
        ):
            others.append(other)
    return RowGroups(name, numbers, numbers, [name, *others], [note])


def _by_facts(table: Dataset, found: Candidate) -> RowGroups:
    names = [found.name, *found.facts]
    numbers = _in_file_order(_hashes(table, names).to_numpy())
    message = (
        f"No column names the patients, but the {table.rows:,} rows hold only {numbers.max() + 1:,} sets of "
        f"{listed(names, 3)}. Rows that share them were kept together, as one patient's."
    )
    return RowGroups(None, numbers, numbers, (), [Finding("duplicate_rows", "note", None, message)])


def _copies(table: Dataset, tallies: Mapping[str, Tally], faults: Mapping[str, str | None]) -> RowGroups:
    """Rows that are the same, but for a running number, more often than chance explains."""
    names = [
        name for name in table.columns if faults.get(name) not in (unusable.IDENTIFIER, unusable.ROW_NUMBER)
    ]
    if not names:
        return RowGroups()
    hashes = _hashes(table, names)
    if not (repeats := _repeats(hashes)):
        return RowGroups()
    numbers = _in_file_order(hashes.to_numpy())
    counts = np.bincount(numbers)
    # The pairs of rows that would match if the columns were independent.
    matching = [
        np.square(t.rows / table.rows).sum() + (t.gap_rows / table.rows) ** 2
        for n, t in tallies.items()
        if n in names
    ]
    unlikely = repeats > 20 * table.rows**2 / 2 * float(np.prod(matching))
    if unlikely and len(names) > 2:
        # Related columns match more often than that, but then so do rows that differ in just one of them.
        varied = sorted(names, key=lambda name: len(tallies[name].values) if name in tallies else 0)
        del varied[len(varied) // 2]
        unlikely = _repeats(_hashes(table, varied)) - repeats < repeats / 10
    told = f"Duplicate rows: {counted(repeats, 'row')} {'repeats' if repeats == 1 else 'repeat'} another"
    if len(counts) >= 20 and counts.min() < counts.max() and (pasted := np.gcd.reduce(counts)) > 1:
        # The whole sheet was pasted several times, and some of its own rows may be alike.
        order = np.argsort(numbers, kind="stable")
        turn = (np.arange(table.rows) - np.repeat(np.cumsum(counts) - counts, counts))[np.argsort(order)]
        numbers = _in_file_order(numbers * table.rows + turn % (counts[numbers] // pasted))
    elif not unlikely:
        message = f"{told}, as may happen by chance with so few values. All were kept."
        return RowGroups(
            findings=[Finding("duplicate_rows", "note", None, message)] * (len(names) == len(table.columns))
        )
    elif repeats < MANY_COPIES * table.rows:
        message = f"{told}. They are too few to flatter the model, and were kept."
        return RowGroups(None, None, numbers, (), [Finding("duplicate_rows", "note", None, message)])
    message = f"{told}. Copies were kept together, so that no row is tested on a model that saw it."
    return RowGroups(None, numbers, numbers, (), [Finding("duplicate_rows", "note", None, message)])
