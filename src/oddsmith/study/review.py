"""Reading a study's table and running every guard over it. `prepare` and `check` both start here."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from oddsmith.errors import InputError
from oddsmith.study.data_options import DataOptions
from oddsmith.study.guards import unusable
from oddsmith.study.guards.codes import category_codes, missing_codes
from oddsmith.study.guards.copies import find_copies
from oddsmith.study.guards.leaks import leak
from oddsmith.study.guards.rows import duplicate_rows, enough_events, repeated_identifier
from oddsmith.study.guards.spelling import misspelt_levels
from oddsmith.study.guards.tally import Tally, tally
from oddsmith.study.outcome import Outcome, as_outcome, read_outcome
from oddsmith.tables.formats import open_source
from oddsmith.tables.infer import type_column
from oddsmith.tables.levels import without_unused_levels
from oddsmith.tables.names import listed, option
from oddsmith.tables.read import describe, type_table
from oddsmith.tables.source import Source, cells_of
from oddsmith.tables.table import Finding, Table
from oddsmith.threads import parallel_stream

BY_USER = "left out with --exclude"
NOT_CHOSEN = "not among --predictors"


@dataclass(frozen=True)
class Excluded:
    column: str
    reason: str


@dataclass(frozen=True)
class _Roles:
    """The columns that the options name, as the file spells them."""

    outcome: str | None
    predictors: list[str]
    exclude: list[str]
    allow: list[str]
    reserved: list[str]
    group: str | None

    @classmethod
    def of(cls, source: Source, options: DataOptions, reserved: Sequence[str], group: str | None) -> "_Roles":
        def find(names: Sequence[str], purpose: str) -> list[str]:
            return list(dict.fromkeys(source.find(name, purpose) for name in names))

        roles = cls(
            None if options.outcome is None else source.find(options.outcome, "--outcome"),
            find(options.predictors, "--predictors"),
            find(options.exclude, "--exclude"),
            find(options.allow, "--allow"),
            find([*reserved, *([group] if group else [])], ""),
            source.find(group, "--group") if group else None,
        )
        if roles.outcome in roles.predictors:
            raise InputError(f"{roles.outcome!r} is the outcome, so it cannot be one of --predictors.")
        if both := [name for name in roles.exclude if name in roles.allow]:
            raise InputError(f"{listed(both)} cannot be in both --exclude and --allow.")
        if roles.outcome is not None and not set(source.repeated) & set(roles.exclude):
            source.refuse_repeats([roles.outcome, *roles.predictors])
        return roles

    def insisted(self, name: str) -> bool:
        return name in self.predictors or name in self.allow


class Review:
    """Raises for a file or option that cannot be used at all. Faults in the data go in `findings`."""

    def __init__(
        self, data: Any, options: DataOptions, reserved: Sequence[str] = (), group: str | None = None
    ) -> None:
        source = open_source(data, options, [options.outcome] if options.outcome else [])
        self._roles = roles = _Roles.of(source, options, reserved, group)
        self._columns = describe(source, options)
        for name in set(roles.reserved) - set(roles.predictors):
            self._columns[name].lossless = True
        if roles.outcome is not None:
            as_outcome(self._columns[roles.outcome], options.event_at_least)
        self.table = type_table(source, self._columns, options)
        self.rows_read = self.table.frame.height
        self.findings: list[Finding] = []
        self.outcome = None if roles.outcome is None else self._read_outcome(roles.outcome, options)

        self._y = self.outcome.y if self.outcome else np.zeros(self.table.frame.height, bool)
        candidates = [name for name in self.table.columns if name != roles.outcome]
        self.tallies = {counts.name: counts for counts in parallel_stream(self._tally, candidates) if counts}
        self._faults = {name: self._fault(name) for name in candidates}
        self.excluded: list[Excluded] = []
        self.predictors = self._choose_predictors()
        self.findings = [*self._reading_notes(source), *self.findings, *self._guards(options)]

    def _cells(self, name: str) -> pl.Series:
        return cells_of(self.table.frame, name)

    def _tally(self, name: str) -> Tally | None:
        cells = self._cells(name)
        return (
            None
            if self._columns[name].info.dates or cells.dtype == pl.String
            else tally(name, cells, self._y)
        )

    def _read_outcome(self, name: str, options: DataOptions) -> Outcome | None:
        column = self._columns[name]
        try:
            outcome = read_outcome(self.table, name, options.event, options.event_at_least, column.not_na)
        except InputError as error:
            column.findings.clear()
            self.findings.append(Finding("stop", name, str(error).replace(f" in {self.table.name}", "", 1)))
            return None
        self.findings += outcome.findings
        frame = self.table.frame if outcome.known.all() else self.table.frame.filter(outcome.known)
        columns = {
            name: without_unused_levels(cells_of(frame, name), self._columns[name]) for name in frame.columns
        }
        infos = {name: column.info for name, column in self._columns.items()}
        self.table = Table(pl.DataFrame(columns), infos, self.table.name, self.table.notes)
        return outcome

    def _fault(self, name: str) -> str | None:
        """Why a column cannot be a predictor, judged without the outcome."""
        cells, column = self._cells(name), self._columns[name]
        if column.info.dates:
            return "dates"
        # A column that the reader stopped on must not be left out in silence for the way it then looks.
        doubtful = column.in_doubt and not unusable.named_as_identifier(name)
        if cells.dtype == pl.String:
            if doubtful:
                return None
            return unusable.text_reason(name, cells) if cells.count() else "empty"
        fault = unusable.reason(self.tallies[name], cells)
        asked_for = column.kind == "categorical" and 2 * len(self.tallies[name].values) <= len(cells)
        return None if (asked_for or doubtful) and fault not in ("empty", "constant") else fault

    def _choose_predictors(self) -> list[str]:
        roles, reasons = self._roles, {}
        for name, fault in self._faults.items():
            if name in roles.exclude:
                reasons[name] = BY_USER
            elif name in roles.reserved and name not in roles.predictors:
                reasons[name] = fault if fault == unusable.IDENTIFIER else "used for another purpose"
            elif roles.predictors and not roles.insisted(name):
                reasons[name] = NOT_CHOSEN
            elif fault in ("empty", "constant") or (fault and not roles.insisted(name)):
                reasons[name] = fault
        chosen = [name for name in dict.fromkeys([*roles.predictors, *self._faults]) if name not in reasons]
        for name in chosen:
            self._make_usable(name)
        tallies = [self.tallies[name] for name in chosen if name in self.tallies]
        for name, original in find_copies(self.table.frame, tallies).items():
            if not roles.insisted(name):
                reasons[name] = f"a copy of {original!r}"
        self.excluded = [Excluded(name, reasons[name]) for name in self._faults if name in reasons]
        return [name for name in chosen if name not in reasons]

    def _make_usable(self, name: str) -> None:
        """Read as levels a chosen column that is text, a tick box (1 or empty), or the code of a group."""
        column, counts = self._columns[name], self.tallies.get(name)
        if column.info.dates:
            column.tell(
                f"{name!r} holds dates, which cannot be a predictor. Work out an age or a number of days "
                f"from them, or read them with {option('--categorical', name)}.",
                "stop",
            )
            return
        if counts is None:
            if self._faults[name] is None:
                return  # The reader has already stopped on it.
        elif counts.levels is not None:
            return
        elif column.kind is None and unusable.is_group_code(counts) and name not in self._roles.predictors:
            column.tell(
                f"{name!r} names groups, so it was read as categories. "
                f"{option('--numeric', name)} overrules this."
            )
        elif len(counts.values) > 1:
            return
        column.kind = "categorical"
        cells = type_column(self._cells(name), column)
        frame = self.table.frame.clone()
        frame.replace_column(frame.get_column_index(name), cells.alias(name))
        self.table = replace(self.table, frame=frame, columns=self.table.columns | {name: column.info})
        if cells.dtype != pl.String:
            self.tallies[name] = tally(name, cells, self._y)

    def _reading_notes(self, source: Source) -> Iterator[Finding]:
        """The reader's notes on the columns in use. Those on others may quote identifiers."""
        yield from source.notes
        for name, column in self._columns.items():
            dates_in_use = name in self._roles.reserved and column.info.dates
            if name == self._roles.outcome or name in self.predictors or dates_in_use:
                yield from column.findings
        by_reason: dict[str, list[str]] = {}
        for entry in self.excluded:
            if entry.reason not in (BY_USER, NOT_CHOSEN) and entry.column not in self._roles.reserved:
                by_reason.setdefault(entry.reason, []).append(entry.column)
        for reason, names in by_reason.items():
            overrule = "" if reason in ("empty", "constant", "dates") else " --allow COLUMN overrules this."
            message = f"Left out ({reason}): {listed(names, 10)}.{overrule}"
            yield Finding("note", names[0] if len(names) == 1 else None, message)

    def _guards(self, options: DataOptions) -> Iterator[Finding]:
        tallies = [self.tallies[name] for name in self.predictors if name in self.tallies]
        if not self.predictors:
            left = "; ".join(f"{entry.column!r}: {entry.reason}" for entry in self.excluded[:10])
            message = f"No column is left to predict from ({left or 'there is only the outcome'})."
            yield Finding("stop", None, f"{message} Add one, or keep one with --allow.")
        measured = []
        if self.outcome:
            yield from self._leaks(tallies)
            if options.event_at_least is not None:
                measured = [tally(self.outcome.name, self._cells(self.outcome.name), self._y)]
        for counts in [*tallies, *measured]:
            column = self._columns[counts.name]
            if counts.levels is None:
                yield from missing_codes(counts, column.not_na)
            elif not self._faults[counts.name] and not column.in_doubt:
                yield from misspelt_levels(counts)
        yield from category_codes([t for t in tallies if self._columns[t.name].kind is None])
        yield from self._independence()
        yield from enough_events(tallies, self.outcome.y if self.outcome else None)

    def _leaks(self, tallies: list[Tally]) -> Iterator[Finding]:
        leaks = {
            counts.name: how
            for counts, how in zip(tallies, parallel_stream(leak, tallies), strict=True)
            if how
        }
        for name in [name for name in leaks if self._roles.insisted(name)]:
            caution = "It was kept as asked; be sure that it is known before the outcome."
            yield Finding("warning", name, f"{name!r} {leaks.pop(name)}. {caution}")
        them = "it" if len(leaks) == 1 else "them"
        remedy = (
            " A column that is known only after the outcome makes a model look good and then fail in use. "
            f"Leave {them} out with {option('--exclude', *self._roles.exclude, *leaks)} or, if known when "
            f"the prediction is made, keep {them} with {option('--allow', *self._roles.allow, *leaks)}."
        )
        for position, (name, how) in enumerate(leaks.items(), 1):
            yield Finding("stop", name, f"Possible leak: {name!r} {how}.{remedy * (position == len(leaks))}")

    def _independence(self) -> Iterator[Finding]:
        numbering = []
        for name, fault in self._faults.items():
            if fault in (unusable.IDENTIFIER, unusable.ROW_NUMBER):
                repeats = list(repeated_identifier(name, self._cells(name)))
                numbering += [] if repeats else [name]
                if name != self._roles.group and name not in self.predictors:
                    yield from repeats
        frame = pl.DataFrame(
            {name: self._cells(name) for name in self.table.columns if name not in numbering}
        )
        tallies = [counts for name, counts in self.tallies.items() if name not in numbering]
        yield from duplicate_rows(frame, tallies, identified=bool(numbering))
