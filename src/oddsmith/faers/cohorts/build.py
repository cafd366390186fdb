"""A cohort: one row a case, and the count of what each step removed."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

from oddsmith.errors import InputError, suggest
from oddsmith.faers.cohorts.frequencies import read_code
from oddsmith.faers.cohorts.from_dashboard import dashboard_candidates, dashboard_suspects
from oddsmith.faers.cohorts.from_store import store_candidates, store_suspects
from oddsmith.faers.cohorts.measures import DURATION_GAPS
from oddsmith.faers.cohorts.names import near_names
from oddsmith.faers.cohorts.options import CohortOptions
from oddsmith.faers.cohorts.selection import Selection, read_drug_map
from oddsmith.faers.cohorts.spellings import drug_name
from oddsmith.faers.cohorts.versions import Counts
from oddsmith.faers.flow import CohortFlow, FlowStep, flow_json, flow_path
from oddsmith.faers.store import Store
from oddsmith.files import PathLike, refuse_overwrite, replacing, write_files
from oddsmith.parallel import Progress, no_progress
from oddsmith.tables.write import output_format, write_batches
from oddsmith.threads import core_count, using_cores

_AS_TEXT: Any = {pl.Categorical: pl.String}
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
    "several_regimens": "Cases whose regimens disagree, leaving a gap in dose or frequency",
}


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
    """Stop if a cohort cannot, or must not, be written to `path`."""
    output_format(path)
    refuse_overwrite([path, flow_path(path)], inputs)
    for store in (source.resolve() for source in inputs if source.is_dir()):
        if any(Path(path).resolve().is_relative_to(quarter) for quarter in store.glob("quarter=*")):
            raise InputError(f"--out {path} is among the tables of the store. Choose another folder.")


# A quarter's thread mostly waits for polars, so one to spare keeps the cores busy.
@using_cores(core_count() + 1)
def cohort(source: PathLike, *, progress: Progress = no_progress, **given: Any) -> CaseCohort:
    """Build one row a case from a store, or from an export of FDA's public dashboard.

    The newest version of each case is chosen, and deleted cases are dropped, before any filter applies.

    Parameters
    ----------
    source
        A store's folder, or the export's file.
    **given
        The fields of `CohortOptions`, which are the options of `oddsmith faers cohort`.
    """
    if isinstance(given.get("drug_map"), os.PathLike):
        given["drug_map"] = os.fspath(given["drug_map"])
    options, path = CohortOptions.with_preset(given), _existing(source)
    selection = Selection(options)
    found = (
        store_candidates(Store(path), selection, progress)
        if path.is_dir()
        else dashboard_candidates(path, selection)
    )
    notes = [*found.notes, *selection.notes()]
    cases = _narrow(found.cases, options, found.counts)
    found.cases = cases.clear()
    columns = [column for column in options.columns if column in cases.columns]
    notes += _case_notes(cases, columns, options)
    cases = cases.select(columns)
    if options.complete:
        cases = cases.drop_nulls()
        found.counts["Cases with a gap"] = cases.height
    steps = _steps(found.counts)
    if cases.is_empty():
        emptied = next(step for step in steps if step.remaining == 0)
        raise InputError(
            f"No case is left after the step {emptied.label!r}. Widen the options, or add quarters."
        )
    if found.simulated:
        notes.insert(0, "The store holds simulated quarters. These cases say nothing about any real drug.")
    inputs = (path, *([Path(options.drug_map)] if options.drug_map else []))
    return CaseCohort(_in_order(cases), CohortFlow(steps, tuple(notes), found.simulated), inputs)


@using_cores()
def drugs(source: PathLike, pattern: str = "", *, drug_map: PathLike | None = None) -> pl.DataFrame:
    """The suspect drugs with `pattern` anywhere in their `name` or `ingredient`, and their `cases`."""
    path, overrides = _existing(source), read_drug_map(os.fspath(drug_map)) if drug_map else {}
    suspects = (
        store_suspects(Store(path), overrides) if path.is_dir() else dashboard_suspects(path, overrides)
    )
    text = pl.select(drug_name(pl.lit(pattern))).item() or ""
    found = suspects.filter(pl.any_horizontal(pl.col("name", "ingredient").str.contains(text, literal=True)))
    if found.is_empty():
        raise InputError(
            f"No suspect drug in {source} has {pattern!r} in its name.{near_names(text, suspects)}"
        )
    counted = found.group_by("name", "ingredient").agg(cases=pl.col("len").sum().cast(pl.Int64))
    return counted.sort("cases", "name", "ingredient", descending=[True, False, False])


def _existing(source: PathLike) -> Path:
    path = Path(source)
    if not path.exists():
        raise InputError(f"{source} does not exist. Give a store, or an export of FDA's dashboard.")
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
    yield f"Severe means an outcome of {', '.join(options.severe)}."
    if options.complete:
        yield f"The counts below are of the {cases.height:,} cases before those with a gap were dropped."
    if without := cases.height - int(cases["has_outcome"].sum()):
        yield f"Cases with no outcome, counted as not severe: {without:,}."
    for mark, note in _MARK_NOTES.items():
        if mark in cases.columns and (marked := cases[mark].sum()):
            yield f"{note}: {marked:,}."
    if gaps := [
        f"{column} {cases[column].null_count():,}" for column in columns if cases[column].has_nulls()
    ]:
        yield f"Gaps: {'; '.join(gaps)}."
    if "duration_gap" in cases.columns and cases["duration_days"].has_nulls():
        reasons = dict(cases["duration_gap"].value_counts().rows())
        counted = [f"{reasons[gap]:,} {text}" for gap, text in DURATION_GAPS.items() if gap in reasons]
        yield f"Of the cases with no duration, {'; '.join(counted)}."


def _in_order(cases: pl.DataFrame) -> pl.DataFrame:
    """Sort by case, a column at a time, emptying `cases` so that its memory is used again."""
    order = cases["caseid"].arg_sort()
    return pl.DataFrame([cases.drop_in_place(name).rechunk().gather(order) for name in cases.columns])


def _steps(counts: Counts) -> tuple[FlowStep, ...]:
    """The steps, less those that are no choice of the user's and removed nothing."""
    rare = ("Reports with no case number", "Cases that list no drug")
    left = list(counts.values())
    steps = [
        FlowStep(label, before - after, after)
        for label, before, after in zip(counts, [left[0], *left], left, strict=False)
    ]
    return tuple(step for step in steps if step.removed or step.label not in rare)
