"""Cases from a store. Child rows belong to a report of their own quarter, so quarters are joined singly."""

from collections import Counter
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import polars as pl
from numpy.typing import NDArray

from oddsmith.faers.cohorts import measures
from oddsmith.faers.cohorts.countries import country
from oddsmith.faers.cohorts.dosing import agreed, read_regimens
from oddsmith.faers.cohorts.names import drug_name, learn_ingredients, with_ingredients
from oddsmith.faers.cohorts.selection import Candidates, Selection
from oddsmith.faers.cohorts.versions import Counts, coverage_notes, current_reports
from oddsmith.faers.store import Store
from oddsmith.parallel import Progress

QUARTERS_AT_ONCE = 3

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
    with ThreadPoolExecutor(QUARTERS_AT_ONCE) as pool:
        for cases, own_counts in pool.map(read, current):
            frames.append(cases)
            left.update(own_counts)
            progress("Joining quarters", len(frames), len(current))
    simulated = any(manifest.simulated for manifest in store.manifests.values())
    return Candidates(pl.concat(frames), counts | left, list(coverage_notes(store, quarters)), simulated)


def store_suspects(store: Store, overrides: Mapping[str, str]) -> pl.DataFrame:
    """How many cases (`len`) have each `name` and `ingredient` as their primary suspect."""
    current, _ = current_reports(store, ())
    counted = [
        _Quarter(store, *quarter).suspects(_NAMING).group_by(_NAMING).len() for quarter in current.items()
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
        cases = _with_names(self.suspects(naming), naming)
        counts = {"Cases that list no drug": cases.height}
        if usual is not None:
            cases = with_ingredients(cases, usual, selection.overrides)
        cases = selection.name_drugs(selection.drug.keep(cases), counts)
        cases = selection.by_indication(cases, self._rows("indi", cases, _DRUG, "indi_pt"), counts)
        if selection.reaction:
            cases = selection.by_reaction(cases, self._rows("reac", cases, ["primaryid"], "pt"), counts)
        return self._describe(cases, selection), counts

    def suspects(self, naming: list[str]) -> pl.DataFrame:
        """Reports with their first primary suspect; with their first drug, as FDA says, if they have none."""
        demo = self.store.table("demo", self.name).select("primaryid", "caseid").collect()
        reports = demo.with_row_index("demo_row").filter(self.current)
        drugs = self.store.table("drug", self.name).select(*_DRUG, "role_cod", *naming)
        is_first = pl.col("primaryid").is_first_distinct()
        primary = drugs.filter(pl.col("role_cod") == "PS").collect().filter(is_first)
        cases = reports.join(primary, on="primaryid", how="left")
        lacking = cases.filter(pl.col("role_cod").is_null()).select(reports.columns)
        cases = cases.filter(pl.col("role_cod").is_not_null())
        if not lacking.is_empty():
            listed = drugs.filter(pl.col("primaryid").is_in(lacking["primaryid"].implode())).collect()
            cases = pl.concat([cases, lacking.join(listed.filter(is_first), on="primaryid")])
        return cases.with_columns(no_primary_suspect=pl.col("role_cod").ne_missing("PS"))

    def _rows(self, table: str, cases: pl.DataFrame, keys: list[str], *columns: str) -> pl.DataFrame:
        """The rows of a table that belong to these reports, or to their suspect drugs, in file order."""
        rows = self.store.table(table, self.name).select(*keys, *columns)
        return rows.join(cases.lazy().select(keys), on=keys, how="semi", maintain_order="left").collect()

    def _describe(self, cases: pl.DataFrame, selection: Selection) -> pl.DataFrame:
        options = selection.options
        details = [self._dosing(cases), self._starts(cases), self._outcomes(cases, options.severe)]
        if "other_drugs" in options.add:
            details.append(self._other_drugs(cases))
        keys = cases.lazy().select("primaryid")
        # Joining each to the keys alone spares copying every other column each time.
        aligned = [
            keys.join(one, on="primaryid", how="left", maintain_order="left").drop("primaryid")
            for one in details
        ]
        for columns in [self._patients(cases, options.add), *pl.collect_all(aligned)]:
            cases = cases.hstack(columns)
        described = measures.with_age(cases.lazy()).with_columns(
            pl.col("severe").fill_null(False).cast(pl.Int8),
            pl.col("^other_drugs$").fill_null(0),
            has_outcome=pl.col("severe").is_not_null(),
            later_version=bool(options.quarters) and self.name not in options.quarters,
        )
        described = measures.with_duration(described, self.name, options.keep_filled_dates)
        # A category takes a quarter of the memory of text, while all quarters wait to be ranked and sorted.
        return described.select(*options.columns, *_MARKS).cast({pl.String: pl.Categorical}).collect()

    def _patients(self, cases: pl.DataFrame, added: tuple[str, ...]) -> pl.DataFrame:
        extras = {
            "weight": measures.weight_kg(),
            "reporter": measures.reporter(),
            "country": pl.coalesce(country("occr_country"), country("reporter_country")).alias("country"),
        }
        columns = [*map(pl.col, ["event_dt", "age", "age_cod"]), measures.sex()]
        columns += [column for name, column in extras.items() if name in added]
        read = {name for column in columns for name in column.meta.root_names()}
        demo = self.store.table("demo", self.name).select(sorted(read)).collect()
        return demo[cases["demo_row"]].select(columns)

    def _dosing(self, cases: pl.DataFrame) -> pl.LazyFrame:
        """From 2024Q4 a drug has a row for each regimen. Regimens that disagree give a gap."""
        regimens = read_regimens(self._rows("drug", cases, _DRUG, *_DOSING))
        if regimens["primaryid"].n_unique() == regimens.height:
            return regimens.lazy().with_columns(several_regimens=False)
        differ = pl.col("dose_ug", "frequency").min() != pl.col("dose_ug", "frequency").max()
        return (
            regimens.lazy()
            .group_by("primaryid")
            .agg(
                agreed("dose_ug").alias("dose_ug"),
                agreed("frequency").alias("frequency"),
                pl.col("dose_from_text", "frequency_from_text").any(),
                several_regimens=pl.any_horizontal(differ),
            )
        )

    def _starts(self, cases: pl.DataFrame) -> pl.LazyFrame:
        """The first start of therapy. As text, "2015" sorts before "20150314", which it may precede."""
        starts = self._rows("ther", cases, _DRUG, "start_dt").lazy().filter(pl.col("start_dt") >= "0")
        return starts.group_by("primaryid").agg(pl.col("start_dt").min())

    def _outcomes(self, cases: pl.DataFrame, severe: tuple[str, ...]) -> pl.LazyFrame:
        outcomes = self._rows("outc", cases, ["primaryid"], "outc_cod").lazy().drop_nulls()
        code = pl.col("outc_cod").str.strip_chars().str.to_uppercase()
        return outcomes.select("primaryid", severe=code.is_in(severe)).group_by("primaryid").max()

    def _other_drugs(self, cases: pl.DataFrame) -> pl.LazyFrame:
        """Drugs are counted by name, since one drug may be listed once for each of its doses."""
        listed = _with_names(self._rows("drug", cases, ["primaryid"], "drugname"), ["drugname"]).lazy()
        others = listed.join(cases.lazy(), on=["primaryid", "name"], how="anti").drop_nulls("name")
        return others.group_by("primaryid").agg(other_drugs=pl.col("name").n_unique().cast(pl.Int64))


def _with_names(drugs: pl.DataFrame, columns: list[str]) -> pl.DataFrame:
    """Add `name` and `ingredient`, tidying each distinct spelling once."""
    for column, tidy in zip(columns, ["name", "ingredient"], strict=False):
        spellings = drugs.select(pl.col(column).unique()).with_columns(drug_name(pl.col(column)).alias(tidy))
        drugs = drugs.join(spellings, on=column, how="left")
    return drugs
