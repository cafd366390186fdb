"""A first recipe, from the tables that an export holds."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

import polars as pl
import tomli_w

from oddsmith.errors import InputError
from oddsmith.findings import Unsettled, raise_stops
from oddsmith.inputs.dataset import Dataset, TypedColumn
from oddsmith.records.export import Export
from oddsmith.records.identifiers import id_keys
from oddsmith.records.linking import SIMULATED
from oddsmith.records.recipe import FOLLOW_UP, OUTCOME, PREDICTED_ON
from oddsmith.tables.names import listed, matching, name_key, name_words
from oddsmith.tables.source import Source

PREDICT_AFTER = 90
_ID = {"id", "no", "number", "patient", "mrn", "subject", "client", "code", "#", "pid"}
_BIRTH = {"birth", "dob", "born", "birthdate"}
_START = {
    "start",
    "started",
    "enrolment",
    "enrollment",
    "enrolled",
    "initiation",
    "entry",
    "index",
    "registration",
}
_PLANNED = {"return", "next", "due", "appointment", "scheduled"}
_DAYS = {"day", "days", "time"}
_SITE = {"facility", "site", "clinic", "centre", "center", "hospital", "district"}
_SETTLED = {"sex", "gender", "baseline", "base"}


@dataclass(frozen=True)
class _Table:
    name: str
    data: Dataset
    ids: pl.Series

    @property
    def repeats(self) -> float:
        return self.ids.count() / max(self.ids.drop_nulls().n_unique(), 1)

    def of_kind(self, *kinds: str) -> list[TypedColumn]:
        return [c for c in self.data.columns.values() if c.kind in kinds and c.cells.count()]

    def time(self) -> str | None:
        """The fullest column of dates that is not a birth or a plan; failing that, a count of days."""
        dates = [c for c in self.of_kind("date") if not _says(c.name, _BIRTH)]
        days = [c for c in self.of_kind("number") if _says(c.name, _DAYS)]
        pairs = {
            c.name: pl.DataFrame({"id": self.ids, "at": c.cells}).drop_nulls().n_unique()
            for c in dates or days
        }
        return max(pairs, key=lambda name: (not _says(name, _PLANNED), pairs[name]), default=None)


def draft(export: Export) -> str:
    sources, unread = {}, []
    for name in export.tables:
        try:
            sources[name] = export.open(name)
        except Unsettled:
            raise
        except InputError:  # Such as an empty sheet, or one of notes.
            if len(export.tables) == 1:
                raise
            unread.append(name)
    id = _identifier(sources, export.name)
    tables = [
        _read(export, name, source, id) for name, source in sources.items() if matching(id, source.names)
    ]
    single = [table for table in tables if table.repeats < 1.02]
    patients = max(single, key=lambda table: (table.ids.n_unique(), len(table.data.columns)), default=None)
    times = {table.name: time for table in tables if table is not patients and (time := table.time())}
    dated = sorted((table for table in tables if table.name in times), key=lambda table: -len(table.ids))
    if not dated:
        raise InputError(
            f"{export.name} has no table with several dated records of a patient. If it already has one row a "
            "patient, give it to `oddsmith fit` with no recipe."
        )
    unread += [name for name in sources if name not in times and (not patients or name != patients.name)]
    own = patients or dated[0]
    start = _start(own) if dated[0].data.columns[times[dated[0].name]].kind == "date" else None
    sites = [c.name for c in own.of_kind("category", "text") if _says(c.name, _SITE)]
    taken = {id, *sites, OUTCOME, FOLLOW_UP, PREDICTED_ON}
    lines = [
        "# A first recipe, guessed from the tables. Check each line, and fill in [outcome] at the end.",
        *([f"# Left aside, with no identifier or no dates: {listed(unread, 20)}."] if unread else []),
        "",
        _line("id", id, "names the patient in every table"),
        *([_line("patients", patients.name, "one row a patient")] if patients else []),
        _line("start", start, "days are counted from this date")
        if start
        else '# start = "the column of start dates"',
        f"predict_after = {PREDICT_AFTER}  # the day of the prediction; no predictor sees a later record",
        '# where = "age >= 18"  # which patients to keep',
        f"keep = [{', '.join(map(_toml, sites))}]  # carried along, such as a name or phone number; never predictors",
        "",
        "[records]  # each dated table, and its column of dates",
        *(_line(table.name, times[table.name]) for table in dated),
        "",
        "[predictors]",
        *(_undated(own, start, sites, taken) if patients else []),
        *(
            line
            for table in dated
            for line in _dated(table, times[table.name], taken, [] if patients else sites)
        ),
        "",
        *_outcome(dated[-1], times[dated[-1].name]),
    ]
    return "\n".join(lines) + "\n"


def _says(name: str, words: set[str]) -> bool:
    return not words.isdisjoint(name_words(re.sub(r"(?<=[A-Z])(?=[A-Z][a-z])", " ", name)))


def _identifier(sources: dict[str, Source], export: str) -> str:
    """The column that the most tables share; among those, one named like an identifier, and then the first."""
    shared = Counter(key for source in sources.values() for key in set(map(name_key, source.names)))
    names = [name for source in sources.values() for name in source.names]
    best = max(names, key=lambda name: (shared[name_key(name)], _says(name, _ID)), default=None)
    if best is None or (shared[name_key(best)] == 1 and not _says(best, _ID)):
        raise InputError(
            f"No column of {export} names the patient. Give it the same heading, such as ID, in each table."
        )
    return best


def _read(export: Export, name: str, source: Source, id: str) -> _Table:
    id = source.find(id)
    others = [column for column in source.names if column not in (id, SIMULATED, *source.repeated.values())]
    data, plain = export.read(source, export.hints(source, {}), others, id)
    raise_stops(data.name, [replace(f, severity="stop") for f in data.findings if f.code == "date_order"][:1])
    ids = plain[id]
    return _Table(name, data, ids if ids.dtype.is_integer() else id_keys(ids))


def _start(table: _Table) -> str | None:
    dates = [c for c in table.of_kind("date") if not _says(c.name, _BIRTH)]
    best = max(dates, key=lambda c: (_says(c.name, _START), c.cells.count()), default=None)
    return best.name if best else None


def _undated(table: _Table, start: str | None, sites: list[str], taken: set[str]) -> Iterator[str]:
    births = [c.name for c in table.of_kind("date") if _says(c.name, _BIRTH)]
    if start and births:
        yield _predictor("age", taken, value=f"years({_sql(births[0])}, {_sql(start)})")
    names = [c.name for c in table.of_kind("number", "category") if c.name not in sites and not c.in_doubt]
    yield from (_predictor(name, taken, value=name) for name in names if _says(name, _SETTLED))
    if unsure := [name for name in names if not _says(name, _SETTLED)]:
        yield "# These have no date, so they may have changed since the day of the prediction, as a status does."
        yield "# Remove the # only from those that were known by then."
        yield from ("# " + _predictor(name, taken, value=name) for name in unsure)


def _dated(table: _Table, time: str, taken: set[str], sites: list[str]) -> Iterator[str]:
    source = {"from": table.name}
    yield ""
    yield f"# From {table.name!r}. The summaries are first, last, min, max, mean, count, change and days_since."
    yield _predictor(f"number of {table.name}", taken, **source, count="*")
    yield _predictor(f"days since {table.name}", taken, **source, days_since="*")
    for column in table.of_kind("number", "category", "date"):
        name = column.name
        if column.kind == "date" and name != time and _says(name, _PLANNED):
            yield _predictor("days overdue", taken, **source, last=f"days({_sql(name)}, {PREDICTED_ON})")
        elif column.kind != "date" and name not in (time, *sites) and not column.in_doubt:
            line = _predictor(name, taken, **source, last=name)
            pairs = pl.DataFrame({"id": table.ids, "cell": column.cells}).drop_nulls()
            fixed = pairs.n_unique() == pairs["id"].n_unique() < pairs.height and not _says(name, _SETTLED)
            yield (
                f"# {line}  # the same in all of a patient's records, so was it known by then?"
                if fixed
                else line
            )


def _outcome(table: _Table, time: str) -> Iterator[str]:
    # A column of results is in doubt when it holds a laboratory's words too.
    numbers = [
        c for c in table.data.columns.values() if c.name != time and (c.kind == "number" or c.in_doubt)
    ]
    example = max(numbers, key=lambda c: c.cells.count()).name if numbers else "the column of results"
    yield "# Remove the # from the next five lines, and correct them."
    yield "# [outcome]"
    yield "# " + _line("from", table.name)
    yield "# " + _line("first", example, "or last")
    yield "# between = [150, 270]  # days from the start, both included; it must begin after predict_after"
    yield '# at_least = 1000  # or, for a category: event = "Positive"'


def _predictor(words: str, taken: set[str], **keys: str) -> str:
    name = stem = "_".join(re.findall(r"\w+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", words).lower())) or "column"
    number = 1
    while matching(name, list(taken)):
        number += 1
        name = f"{stem}_{number}"
    taken.add(name)
    return f"{_key(name)} = {{ {', '.join(f'{key} = {_toml(text)}' for key, text in keys.items())} }}"


def _line(key: str, text: str, comment: str = "") -> str:
    return f"{_key(key)} = {_toml(text)}{f'  # {comment}' if comment else ''}"


def _key(name: str) -> str:
    return tomli_w.dumps({name: 0}).removesuffix(" = 0\n")


def _toml(text: str) -> str:
    if '"' in text and "'" not in text and text.isprintable():
        return f"'{text}'"
    return tomli_w.dumps({"a": text}).removeprefix("a = ").rstrip("\n")


def _sql(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
