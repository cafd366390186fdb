"""A cohort's columns from a store, a quarter at a time."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import polars as pl

from oddsmith.faers.cohorts import measures
from oddsmith.faers.cohorts.dosing import agreed, read_regimens
from oddsmith.faers.cohorts.links import Links
from oddsmith.faers.cohorts.selection import Candidates, Selection
from oddsmith.faers.cohorts.spellings import code, date_number, read_each, term
from oddsmith.faers.cohorts.tables import Part, each_once
from oddsmith.faers.cohorts.versions import Counts
from oddsmith.faers.store import Store
from oddsmith.parallel import Progress
from oddsmith.threads import parallel_stream

_DRUG = ["primaryid", "drug_seq"]
_DOSING = ["dose_vbm", "dose_amt", "dose_unit", "dose_freq"]
_MARKS = ["has_outcome", "unmapped", "age_refused", "age_unitless", "duration_gap", "later_version"]
_MARKS += ["dose_from_text", "frequency_from_text", "dose_conflict", "frequency_conflict", "listed_again"]
_MARKS += ["several_regimens", "no_primary_suspect"]


def store_candidates(store: Store, selection: Selection, progress: Progress) -> Candidates:
    tables = selection.tables
    frames, left = [], Counter[str]()
    for cases, counts in parallel_stream(
        lambda part: _Quarter(store, part).candidates(selection), tables.parts
    ):
        frames.append(cases)
        left.update(counts)
        progress("Joining quarters", len(frames), len(tables.parts))
    notes = list(tables.notes)
    if selection.indication and not selection.indication.quiet:
        counted = store.scan("indi").group_by("quarter", name="indi_pt").len().collect(engine="streaming")
        notes += selection.indication.renamings(counted.with_columns(read_each(counted["name"], term)))
    return Candidates(pl.concat(frames), tables.counts | left, notes)


@dataclass(frozen=True)
class _Quarter:
    store: Store
    part: Part

    def candidates(self, selection: Selection) -> tuple[pl.DataFrame, Counts]:
        options = selection.options
        counts: Counts = {}
        cases = selection.by_drug(self.part, counts)
        listed = self._read("drug", *_DRUG, *_DOSING, *(["route"] if "route" in options.add else []))
        cases = cases.with_columns(listed["drug_seq"].gather(cases["row"]))
        same, others = self._same_and_others(cases)
        rows = listed.filter(np.bincount(same["row"], minlength=listed.height) > 0)
        again = rows.filter(~same["chosen"]).select(_DRUG)
        indications = Links(cases).of_suspects(self._read("indi", *_DRUG, "indi_pt"), again)
        cases = selection.by_reaction(selection.by_indication(cases, indications, counts), self.part, counts)

        links = Links(cases)
        details = [_dosing(links, rows), self._starts(links, again), self._outcomes(links, options.severe)]
        if fields := [field for name in options.add for field in measures.ADDED_FIELDS.get(name, ())]:
            details.append(measures.with_added(self._read("demo", *fields)[cases["demo_row"]], options.add))
        if "other_drugs" in options.add:
            # Counted by name, since one drug may be listed once for each of its doses.
            counted = np.bincount(
                each_once(self.part.drugs.filter(others), "name")[0], minlength=self.part.cases.height
            )
            details.append(pl.DataFrame({"other_drugs": counted[cases["position"].to_numpy()]}))
        described = cases.hstack([column for detail in details for column in detail]).with_columns(
            pl.col("severe").fill_null(False).cast(pl.Int8),
            has_outcome=pl.col("severe").is_not_null(),
            later_version=bool(options.quarters) and self.part.name not in options.quarters,
        )
        dated = measures.with_duration(described, self.part.name, options.keep_filled_dates)
        columns = dict.fromkeys([*options.columns, "drug", "frequency", *_MARKS])
        # A category takes a quarter of the memory of text, while all quarters wait to be ranked and sorted.
        return dated.select(*columns).cast({pl.String: pl.Categorical}).collect(), counts

    def _same_and_others(self, cases: pl.DataFrame) -> tuple[pl.DataFrame, pl.Series]:
        """The rows of each case's drug, under any name or role; and a mask of the rows of other drugs."""
        drugs = self.part.drugs
        chosen = Links(self.part.cases).first(cases.select("row", "name", "ingredient", case="position"))
        name, ingredient, row = (
            (drugs[column].to_physical() == chosen[column].to_physical().gather(drugs["case"])).fill_null(
                False
            )
            for column in ("name", "ingredient", "row")
        )
        same = name | ingredient | row
        given = drugs["role"].ne_missing("DN")
        return pl.DataFrame({"row": drugs["row"], "chosen": row}).filter(same & given), ~same

    def _read(self, table: str, *columns: str) -> pl.DataFrame:
        return self.store.table(table, self.part.name).select(columns).collect()

    def _starts(self, links: Links, again: pl.DataFrame) -> pl.DataFrame:
        """The first start of therapy. 20150000 comes before 20150314, as a day in 2015 may."""
        starts = links.of_suspects(self._read("ther", *_DRUG, "start_dt"), again)
        days = starts.with_columns(read_each(starts["start_dt"], date_number)).drop_nulls("start_dt")
        return links.merged(days, pl.col("start_dt").min())

    def _outcomes(self, links: Links, severe: tuple[str, ...]) -> pl.DataFrame:
        outcomes = links.of_reports(self._read("outc", "primaryid", "outc_cod").drop_nulls())
        is_severe = read_each(outcomes["outc_cod"], lambda text: code(text).is_in(severe))
        return links.merged(outcomes.select("case", severe=is_severe), pl.col("severe").any())


def _dosing(links: Links, drugs: pl.DataFrame) -> pl.DataFrame:
    """A drug may have a row for each regimen. Regimens that disagree give a gap."""
    rows = links.of_reports(drugs)
    regimens = read_regimens(rows).with_columns(rows["case"], several_regimens=False, listed_again=False)
    stated = pl.col("dose_ug", "frequency")
    merges = [
        pl.when(~pl.col("dose_conflict").any()).then(agreed("dose_ug")).alias("dose_ug"),
        pl.when(~pl.col("frequency_conflict").any()).then(agreed("frequency")).alias("frequency"),
        pl.col("dose_from_text", "frequency_from_text", "dose_conflict", "frequency_conflict").any(),
        pl.any_horizontal(stated.min() != stated.max()).alias("several_regimens"),
        (pl.len() > 1).alias("listed_again"),
    ]
    if "route" in rows.columns:
        regimens = regimens.with_columns(read_each(rows["route"], measures.route))
        merges.append(agreed("route").alias("route"))
    return links.merged(regimens, *merges)
