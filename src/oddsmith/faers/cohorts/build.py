"""A cohort: one row a case, and the count of what each step removed."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import polars as pl

from oddsmith.errors import InputError, suggest
from oddsmith.faers.cohorts.duplicates import drop_duplicates
from oddsmith.faers.cohorts.frequencies import read_code
from oddsmith.faers.cohorts.from_dashboard import dashboard_candidates, dashboard_tables
from oddsmith.faers.cohorts.from_store import store_candidates
from oddsmith.faers.cohorts.measures import DURATION_GAPS
from oddsmith.faers.cohorts.names import near_names
from oddsmith.faers.cohorts.options import CohortOptions, SourceOptions
from oddsmith.faers.cohorts.salts import any_salt
from oddsmith.faers.cohorts.selection import Candidates, Selection
from oddsmith.faers.cohorts.spellings import drug_name
from oddsmith.faers.cohorts.store_tables import store_tables
from oddsmith.faers.cohorts.tables import CaseTables, in_roles
from oddsmith.faers.cohorts.versions import Counts
from oddsmith.faers.flow import CohortFlow, FlowStep, flow_json, flow_path
from oddsmith.faers.sources import refuse_other_kinds
from oddsmith.faers.store import Store
from oddsmith.files import PathLike, refuse_overwrite, replacing, write_files
from oddsmith.parallel import Progress, no_progress
from oddsmith.tables.write import output_format, write_batches
from oddsmith.threads import core_count, using_cores

_AS_TEXT: Any = {pl.Categorical: pl.String, pl.Enum: pl.String}
_BATCH_ROWS = 250_000

# The marks that a source may put on a case, and the note that counts each.
_MARK_NOTES = {
    "later_version": "Cases whose newest version, which is the one used, lies outside the chosen quarters",
    "no_primary_suspect": "Cases with no primary suspect, which take their first drug",
    "unmapped": "Cases whose drug has no known ingredient and keeps its reported name",
    "age_unitless": "Ages with no unit, read as years",
    "age_refused": "Ages that are impossible or unreadable, left as gaps",
    "dose_from_text": "Doses read from free text",
    "frequency_from_text": "Frequencies read from free text",
    "dose_conflict": "Doses whose text and code disagree, left as gaps",
    "frequency_conflict": "Frequencies whose text and code disagree, left as gaps",
    "listed_again": "Cases that list their drug more than once, all of whose rows count",
    "several_regimens": "Cases whose regimens disagree, leaving a gap in dose or frequency",
}
SIMULATED_NOTE = "The store holds simulated quarters. These cases say nothing about any real drug."


@dataclass(frozen=True)
class CaseCohort:
    """The cases, in order of `caseid`, and how they were arrived at."""

    compact: pl.DataFrame
    """`table` with its text as categories, which ten million cases need far less memory for."""
    flow: CohortFlow
    inputs: tuple[Path, ...] = ()

    @cached_property
    def table(self) -> pl.DataFrame:
        return self.compact.cast(_AS_TEXT)

    def save(self, path: PathLike) -> None:
        """Write the table as CSV, Parquet or xlsx, by the suffix, and its flow beside it."""
        check_output(path, self.inputs)
        if output_format(path) == ".parquet":
            with replacing(path) as scratch:
                self.compact.lazy().cast(_AS_TEXT).sink_parquet(scratch, compression_level=1)
        else:
            write_batches((rows.cast(_AS_TEXT) for rows in self.compact.iter_slices(_BATCH_ROWS)), path)
        # Until this is written, an earlier flow file does not match the new cohort, and so is ignored.
        write_files({flow_path(path): flow_json(self.flow, path)})


def check_output(path: PathLike, inputs: tuple[Path, ...]) -> None:
    """Stop if a table cannot, or must not, be written to `path`."""
    output_format(path)
    refuse_overwrite([path, flow_path(path)], inputs)
    for store in (source.resolve() for source in inputs if source.is_dir()):
        if any(Path(path).resolve().is_relative_to(quarter) for quarter in store.glob("quarter=*")):
            raise InputError(f"--out {path} is among the tables of the store. Choose another folder.")


# A quarter's thread mostly waits for polars, so one to spare keeps the cores busy.
store_cores = partial(using_cores, core_count() + 1)


@store_cores()
def cohort(source: PathLike, *, progress: Progress = no_progress, **given: Any) -> CaseCohort:
    """Build one row a case from a store, or from an export of FDA's public dashboard.

    The newest version of each case is chosen, and deletions and duplicates go, before any filter applies.

    Parameters
    ----------
    source
        A store's folder, or the export's file.
    **given
        The fields of `CohortOptions`, which are the options of `oddsmith faers cohort`.
    """
    options, path = CohortOptions.with_preset(given), existing(source)
    tables = read_tables(path, options, progress)
    if options.outcome_reaction:
        tables.need_reactions()
    simulated, selection = tables.simulated, Selection(options, tables)
    found = candidates(selection, progress)
    notes = [*found.notes, *selection.notes()]
    tables.parts.clear()
    cases = _narrow(found.cases, options, found.counts)
    found.cases = cases.clear()
    columns = [column for column in options.columns if column in cases.columns]
    notes += _case_notes(cases, columns, options)
    cases = cases.select(columns)
    if options.complete:
        cases = cases.drop_nulls()
        found.counts["Cases with a gap"] = cases.height
    steps = flow_steps(found.counts)
    notes = [SIMULATED_NOTE, *notes] if simulated else notes
    return CaseCohort(_in_order(cases), CohortFlow(steps, tuple(notes), simulated), inputs_of(path, options))


def read_tables(path: Path, options: SourceOptions, progress: Progress = no_progress) -> CaseTables:
    """The cases of a store or of a dashboard export, each once."""
    tables = (
        store_tables(Store(path), options, progress) if path.is_dir() else dashboard_tables(path, options)
    )
    tables.keep("Cases that list no drug", [part.having(part.drugs) for part in tables.parts])
    if not options.keep_duplicates:
        drop_duplicates(tables)
    tables.need_roles(options.role)
    flow_steps(tables.counts)
    return tables


def candidates(selection: Selection, progress: Progress) -> Candidates:
    store = selection.tables.store
    return store_candidates(store, selection, progress) if store else dashboard_candidates(selection)


def inputs_of(path: Path, options: SourceOptions) -> tuple[Path, ...]:
    return (path, *([Path(options.drug_map)] if options.drug_map else []))


@using_cores()
def drugs(source: PathLike, pattern: str = "", *, drug_map: PathLike | None = None) -> pl.DataFrame:
    """The suspect drugs with `pattern` anywhere in their `name` or `ingredient`, and their `cases`."""
    tables = read_tables(existing(source), SourceOptions.parse({"drug_map": drug_map}))
    named = pl.concat(in_roles(part.drugs, ("PS",)).unique(["case", "name"]) for part in tables.parts)
    suspects = named.group_by("name", ingredient=pl.when("known").then("ingredient")).len().cast(_AS_TEXT)
    text = pl.select(drug_name(pl.lit(pattern))).item() or ""
    found = suspects.filter(pl.any_horizontal(pl.col("name", "ingredient").str.contains(any_salt(text))))
    if found.is_empty():
        raise InputError(
            f"No suspect drug in {source} has {pattern!r} in its name.{near_names(text, suspects)}"
        )
    counted = found.group_by("name", "ingredient").agg(cases=pl.col("len").sum().cast(pl.Int64))
    return counted.sort("cases", "name", "ingredient", descending=[True, False, False])


def existing(source: PathLike) -> Path:
    path = Path(source)
    if not path.exists():
        raise InputError(f"{source} does not exist. Give a store, or an export of FDA's dashboard.")
    if path.is_file() and path.suffix.lower() not in (".csv", ".xlsx"):
        refuse_other_kinds(path, [path.name.removesuffix(".zip")])
    if path.suffix.lower() == ".zip":
        raise InputError(f"{source} is a zip. Make a store from it with `oddsmith faers ingest`.")
    return path


def _narrow(cases: pl.DataFrame, options: CohortOptions, counts: Counts) -> pl.DataFrame:
    """The filters that need every quarter's cases, or their described columns."""
    if options.top_drugs:
        reported = cases.group_by("drug").len().drop_nulls().cast({"drug": pl.String})
        top = reported.sort("len", "drug", descending=[True, False]).head(options.top_drugs)
        cases = cases.filter(pl.col("drug").is_in(top["drug"].to_list()))
        counts[f"Drugs outside the top {options.top_drugs}"] = cases.height
    if options.frequency and "frequency" in cases.columns:
        wanted = [read_code(name) or name.lower() for name in options.frequency]
        known = cases["frequency"].unique().drop_nulls().to_list()
        for name in [] if options.from_preset("frequency") else wanted:
            if name not in known:
                raise InputError(f"--frequency {name!r} matches no case.{suggest(name, known)}")
        cases = cases.filter(pl.col("frequency").is_in(wanted).fill_null(True))
        counts["Other dosing frequencies"] = cases.height
    if options.drop_no_outcome:
        cases = cases.filter("has_outcome")
        counts["Cases with no outcome"] = cases.height
    return cases


def _case_notes(cases: pl.DataFrame, columns: list[str], options: CohortOptions) -> Iterator[str]:
    if options.outcome_reaction:
        yield "The columns severe and duration_days are omitted: they are known only after the reaction."
    else:
        yield f"Severe means an outcome of {', '.join(options.severe)}."
    if options.exposure:
        yield "The columns drug, dose_ug and frequency are omitted: they would give the exposure away."
    if options.complete:
        yield f"The counts below are of the {cases.height:,} cases before those with a gap were dropped."
    if "severe" in columns and (without := cases.height - int(cases["has_outcome"].sum())):
        yield f"Cases with no outcome, counted as not severe: {without:,}."
    for mark, note in _MARK_NOTES.items():
        about_dose = mark.startswith(("dose", "frequency", "several"))
        if mark in cases.columns and not (about_dose and options.exposure) and (marked := cases[mark].sum()):
            yield f"{note}: {marked:,}."
    if gaps := [
        f"{column} {cases[column].null_count():,}" for column in columns if cases[column].has_nulls()
    ]:
        yield f"Gaps: {'; '.join(gaps)}."
    if "duration_days" in columns and cases["duration_days"].has_nulls():
        reasons = dict(cases["duration_gap"].value_counts().rows())
        counted = [f"{reasons[gap]:,} {text}" for gap, text in DURATION_GAPS.items() if gap in reasons]
        yield f"Of the cases with no duration, {'; '.join(counted)}."


def _in_order(cases: pl.DataFrame) -> pl.DataFrame:
    """Sort by case, a column at a time, emptying `cases` so that its memory is used again."""
    order = cases["caseid"].arg_sort()
    return pl.DataFrame([cases.drop_in_place(name).rechunk().gather(order) for name in cases.columns])


def flow_steps(counts: Counts) -> tuple[FlowStep, ...]:
    """The steps, less those that are no choice of the user's and removed nothing. Stops if none is left."""
    if emptied := next((label for label, left in counts.items() if not left), None):
        raise InputError(f"No case is left after the step {emptied!r}. Widen the options, or add quarters.")
    rare = ("Reports with no case number", "Cases that list no drug", "Cases that list no reaction")
    left = list(counts.values())
    steps = [
        FlowStep(label, before - after, after)
        for label, before, after in zip(counts, [left[0], *left], left, strict=False)
    ]
    return tuple(step for step in steps if step.removed or step.label not in rare)
