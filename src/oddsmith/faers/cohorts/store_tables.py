"""A store's cases, drugs and reactions. Child rows belong to a report of their own quarter."""

from dataclasses import replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from oddsmith.faers.cohorts import measures
from oddsmith.faers.cohorts.countries import EUROPE, country
from oddsmith.faers.cohorts.ingredients import read_drug_map, settle_drugs
from oddsmith.faers.cohorts.links import Links
from oddsmith.faers.cohorts.options import SourceOptions
from oddsmith.faers.cohorts.spellings import code, date_number, read_each, term
from oddsmith.faers.cohorts.tables import ROLE, CaseTables, Part, settle_reactions
from oddsmith.faers.cohorts.versions import coverage_notes, current_reports
from oddsmith.faers.store import Store
from oddsmith.parallel import Progress
from oddsmith.tables.distinct import fresh_categorical
from oddsmith.threads import parallel_stream

_PLACES = ["occr_country", "reporter_country"]


def store_tables(store: Store, options: SourceOptions, progress: Progress) -> CaseTables:
    overrides = read_drug_map(options.drug_map)
    current, counts = current_reports(store, options.quarters)
    # One set of categories for all quarters, so that each distinct text is tidied only once.
    names, ingredients, terms = (fresh_categorical() for _ in range(3))

    def read(quarter: str) -> tuple[Part, pl.DataFrame]:
        cases = _cases(store, quarter, current[quarter])
        links = Links(cases)
        listed = store.table("drug", quarter).select(
            "primaryid",
            "role_cod",
            name=pl.col("drugname").cast(names),
            ingredient=pl.col("prod_ai").cast(ingredients),
        )
        rows = listed.collect().with_row_index("row")
        drugs, unmarked = _with_roles(links.of_reports(rows), cases.height)
        reported = store.table("reac", quarter).select("primaryid", reaction=pl.col("pt").cast(terms))
        reactions = links.of_reports(reported.collect()).drop("primaryid")
        pairs = rows.drop_nulls("ingredient").group_by("name", "ingredient").len()
        return Part(quarter, cases.with_columns(no_primary_suspect=unmarked), drugs, reactions), pairs

    parts, pairs = [], []
    for part, own_pairs in parallel_stream(read, current):
        parts.append(part)
        pairs.append(own_pairs)
        progress("Reading quarters", len(parts), len(current))
    settle_drugs(parts, pl.concat(pairs).group_by("name", "ingredient").sum(), overrides)
    settle_reactions(parts, term)
    return CaseTables(
        _out_of_europe(parts, store), counts, list(coverage_notes(store, options.quarters)), store
    )


def _cases(store: Store, quarter: str, current: NDArray) -> pl.DataFrame:
    fields = ["primaryid", "caseid", "age", "age_cod", "sex", "event_dt", "init_fda_dt", "fda_dt", *_PLACES]
    demo = store.table("demo", quarter).select(fields).collect().with_row_index("demo_row").filter(current)
    event, last_year = read_each(demo["event_dt"], date_number), int(quarter[:4])
    received = (pl.col(field).str.head(4).cast(pl.Int16, strict=False) for field in ("init_fda_dt", "fda_dt"))
    years = [pl.when(year.is_between(1968, last_year)).then(year) for year in received]
    cases = measures.with_patient(demo).with_columns(
        event, country=_country(demo), year=pl.coalesce(*years, last_year).cast(pl.Int16)
    )
    day = pl.col("event_dt")
    dated = (
        measures.is_whole(day) & (day // 10_000 <= last_year) & ~measures.maybe_filled("event_dt", quarter)
    )
    return cases.with_columns(dated=dated).drop("init_fda_dt", "fda_dt", *_PLACES)


def _country(demo: pl.DataFrame) -> pl.Series:
    event, reporter = (country(demo[field]) for field in _PLACES)
    return event.fill_null(reporter)


def _with_roles(rows: pl.DataFrame, cases: int) -> tuple[pl.DataFrame, NDArray]:
    """As FDA says, a report with no primary suspect has its first drug as one. Also gives which those are."""
    role = read_each(rows["role_cod"], lambda text: code(text).cast(ROLE, strict=False))
    case = rows["case"].to_numpy()
    unmarked = np.bincount(case[role.eq_missing("PS").to_numpy()], minlength=cases) == 0
    theirs = np.flatnonzero(unmarked[case])
    role = role.scatter(theirs[np.unique(case[theirs], return_index=True)[1]], "PS")
    return rows.select("case", "row", "name", "ingredient", role=role), unmarked


def _out_of_europe(parts: list[Part], store: Store) -> list[Part]:
    """A case in "EU" takes the country of its latest version that names one."""
    vague = pl.concat(part.cases.filter(pl.col("country") == EUROPE)["caseid"] for part in parts)
    if vague.is_empty():
        return parts
    versions = store.scan("demo").filter(pl.col("caseid").is_in(vague.implode()))
    demo = versions.select("caseid", "caseversion", "quarter", *_PLACES).collect()
    named = demo.with_columns(earlier=_country(demo)).filter(pl.col("earlier") != EUROPE)
    latest = named.sort("quarter", "caseversion").unique("caseid", keep="last").select("caseid", "earlier")
    place = pl.when(pl.col("country") == EUROPE).then("earlier").otherwise("country")

    def placed(cases: pl.DataFrame) -> pl.DataFrame:
        joined = cases.join(latest, on="caseid", how="left", maintain_order="left")
        return joined.with_columns(country=place).drop("earlier")

    return [replace(part, cases=placed(part.cases)) for part in parts]
