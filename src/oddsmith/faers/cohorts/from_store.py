"""Cases from a store. Child rows belong to a report of their own quarter, so quarters are joined singly."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from oddsmith.faers.cohorts import measures
from oddsmith.faers.cohorts.dosing import agreed, read_regimens
from oddsmith.faers.cohorts.links import Links
from oddsmith.faers.cohorts.names import learn_ingredients, with_ingredients
from oddsmith.faers.cohorts.selection import Candidates, Selection
from oddsmith.faers.cohorts.spellings import code, drug_name, read_each
from oddsmith.faers.cohorts.versions import Counts, coverage_notes, current_reports
from oddsmith.faers.store import Store
from oddsmith.parallel import Progress
from oddsmith.threads import parallel_stream

_DRUG = ["primaryid", "drug_seq"]
_NAMING = ["drugname", "prod_ai"]
_DOSING = ["dose_vbm", "dose_amt", "dose_unit", "dose_freq"]
_MARKS = ["has_outcome", "unmapped", "age_refused", "age_unitless", "duration_gap", "later_version"]
_MARKS += ["dose_from_text", "frequency_from_text", "several_regimens", "no_primary_suspect"]


def store_candidates(store: Store, selection: Selection, progress: Progress) -> Candidates:
    quarters = selection.options.quarters
    current, counts = current_reports(store, quarters)
    usual = learn_ingredients(store) if selection.needs_ingredients else None

    def read(quarter: str) -> tuple[pl.DataFrame, Counts]:
        return _Quarter(store, quarter, current[quarter]).candidates(selection, usual)

    frames, left = [], Counter[str]()
    for cases, own_counts in parallel_stream(read, current, ahead=2):
        frames.append(cases)
        left.update(own_counts)
        progress("Joining quarters", len(frames), len(current))
    simulated = any(manifest.simulated for manifest in store.manifests.values())
    return Candidates(pl.concat(frames), counts | left, list(coverage_notes(store, quarters)), simulated)


def store_suspects(store: Store, overrides: Mapping[str, str]) -> pl.DataFrame:
    """How many cases (`len`) have each `name` and `ingredient` as their primary suspect."""
    current, _ = current_reports(store, ())
    counted = [
        _Quarter(store, *quarter).suspects(_NAMING)[0].group_by(_NAMING).len() for quarter in current.items()
    ]
    names = _with_names(pl.concat(counted).group_by(_NAMING).sum(), _NAMING)
    return with_ingredients(names, learn_ingredients(store), overrides).select("name", "ingredient", "len")


@dataclass(frozen=True)
class _Quarter:
    store: Store
    name: str
    current: NDArray
    """Which rows of DEMO speak for a wanted case."""

    def candidates(self, selection: Selection, usual: pl.DataFrame | None) -> tuple[pl.DataFrame, Counts]:
        naming = ["drugname"] if usual is None else _NAMING
        cases, regimens = self.suspects([*naming, *_DOSING])
        cases = _with_names(cases, naming)
        counts = {"Cases that list no drug": cases.height}
        if usual is not None:
            cases = with_ingredients(cases, usual, selection.overrides)
        cases = selection.name_drugs(selection.drug.keep(cases), counts)
        indications = Links(cases).of_suspects(self._read("indi", *_DRUG, "indi_pt"))
        cases = selection.by_indication(cases, indications, counts)
        if selection.reaction:
            reactions = Links(cases).of_reports(self._read("reac", "primaryid", "pt"))
            cases = selection.by_reaction(cases, reactions, counts)
        return self._describe(cases, regimens, selection), counts

    def suspects(self, columns: list[str]) -> tuple[pl.DataFrame, pl.DataFrame]:
        """Reports with their first primary suspect, or, as FDA says, their first drug if they have none.

        Also gives the rows of DRUG from which those were chosen.
        """
        reports = self._read("demo", "primaryid", "caseid").with_row_index("demo_row").filter(self.current)
        links = Links(reports)
        drugs = self.store.table("drug", self.name).select(*_DRUG, "role_cod", *columns)
        rows = links.of_reports(drugs.filter(pl.col("role_cod") == "PS").collect())
        lacking = reports["primaryid"].filter(np.bincount(rows["case"], minlength=reports.height) == 0)
        if not lacking.is_empty():
            listed = drugs.filter(pl.col("primaryid").is_in(lacking.implode())).collect()
            rows = pl.concat([rows, links.of_reports(listed)])
        first = rows.select(
            pl.exclude("primaryid", "role_cod", *_DOSING),
            no_primary_suspect=pl.col("role_cod").ne_missing("PS"),
        )
        return reports.hstack(links.first(first)).drop_nulls("no_primary_suspect"), rows

    def _read(self, table: str, *columns: str) -> pl.DataFrame:
        return self.store.table(table, self.name).select(columns).collect()

    def _describe(self, cases: pl.DataFrame, regimens: pl.DataFrame, selection: Selection) -> pl.DataFrame:
        options, links = selection.options, Links(cases)
        details = [
            self._patients(cases, options.add),
            _dosing(links, regimens),
            self._starts(links),
            self._outcomes(links, options.severe),
        ]
        if "other_drugs" in options.add:
            details.append(self._other_drugs(links, cases["name"]))
        cases = cases.hstack([column for detail in details for column in detail])
        described = cases.with_columns(
            pl.col("severe").fill_null(False).cast(pl.Int8),
            has_outcome=pl.col("severe").is_not_null(),
            later_version=bool(options.quarters) and self.name not in options.quarters,
        )
        dated = measures.with_duration(described, self.name, options.keep_filled_dates)
        # A category takes a quarter of the memory of text, while all quarters wait to be ranked and sorted.
        return dated.select(*options.columns, *_MARKS).cast({pl.String: pl.Categorical}).collect()

    def _patients(self, cases: pl.DataFrame, added: tuple[str, ...]) -> pl.DataFrame:
        fields = [field for name in added for field in measures.ADDED_FIELDS.get(name, ())]
        demo = self._read("demo", "event_dt", "age", "age_cod", "sex", *dict.fromkeys(fields))
        return measures.with_patient(demo[cases["demo_row"]], added)

    def _starts(self, links: Links) -> pl.DataFrame:
        """The first start of therapy. As text, "2015" sorts before "20150314", which it may precede."""
        starts = links.of_suspects(self._read("ther", *_DRUG, "start_dt").filter(pl.col("start_dt") >= "0"))
        return links.merged(starts, pl.col("start_dt").min())

    def _outcomes(self, links: Links, severe: tuple[str, ...]) -> pl.DataFrame:
        outcomes = links.of_reports(self._read("outc", "primaryid", "outc_cod").drop_nulls())
        is_severe = read_each(outcomes["outc_cod"], lambda text: code(text).is_in(severe))
        return links.merged(outcomes.select("case", severe=is_severe), pl.col("severe").any())

    def _other_drugs(self, links: Links, suspects: pl.Series) -> pl.DataFrame:
        """Drugs are counted by name, since one drug may be listed once for each of its doses."""
        listed = _with_names(links.of_reports(self._read("drug", "primaryid", "drugname")), ["drugname"])
        others = listed.filter(listed["name"].ne_missing(suspects.gather(listed["case"])))
        distinct = others.select("case", "name").drop_nulls().unique()
        return pl.DataFrame({"other_drugs": np.bincount(distinct["case"], minlength=len(suspects))})


def _dosing(links: Links, drugs: pl.DataFrame) -> pl.DataFrame:
    """From 2024Q4 a drug has a row for each regimen. Regimens that disagree give a gap."""
    rows = links.of_suspects(drugs.select(*_DRUG, *_DOSING))
    stated = pl.col("dose_ug", "frequency")
    return links.merged(
        read_regimens(rows).with_columns(rows["case"], several_regimens=False),
        agreed("dose_ug").alias("dose_ug"),
        agreed("frequency").alias("frequency"),
        pl.col("dose_from_text", "frequency_from_text").any(),
        pl.any_horizontal(stated.min() != stated.max()).alias("several_regimens"),
    )


def _with_names(drugs: pl.DataFrame, columns: list[str]) -> pl.DataFrame:
    """Add `name`, and `ingredient` if there are two `columns`."""
    tidy = zip(columns, ["name", "ingredient"], strict=False)
    return drugs.with_columns(read_each(drugs[column], drug_name).alias(name) for column, name in tidy)
