"""Cases from a listing exported from FDA's public dashboard.

An export has one row a case. It lists suspects, ingredients and indications in no order, with nothing to say
which is primary or which belong together. So the ingredient that is commonest in the export stands for the case.
"""

from dataclasses import replace
from pathlib import Path
from typing import TypeVar

import polars as pl

from oddsmith.errors import InputError
from oddsmith.faers.cohorts import measures
from oddsmith.faers.cohorts.countries import EUROPE, country
from oddsmith.faers.cohorts.ingredients import commonest_ingredients, read_drug_map, settle_drugs
from oddsmith.faers.cohorts.options import SourceOptions
from oddsmith.faers.cohorts.selection import Candidates, Selection
from oddsmith.faers.cohorts.spellings import drug_name, term
from oddsmith.faers.cohorts.tables import ROLE, CaseTables, Part, settle_reactions
from oddsmith.faers.cohorts.text_table import read_text_table
from oddsmith.faers.quarters import as_ranges
from oddsmith.tables.distinct import fresh_categorical

Table = TypeVar("Table", pl.Series, pl.DataFrame)

_HEADINGS = {
    "caseid": "Case ID",
    "names": "Suspect Product Names",
    "ingredients": "Suspect Product Active Ingredients",
    "indi_pt": "Reason for Use",
    "outcomes": "Outcomes",
    "sex": "Sex",
    "age": "Patient Age",
    "received": "Latest FDA Received Date",
}
_OPTIONAL_HEADINGS = {
    "pt": "Reactions",
    "event": "Event Date",
    "first_received": "Initial FDA Received Date",
    "wt": "Patient Weight",
    "occp_cod": "Reporter Type",
    "country": "Country where Event occurred",
    "concomitants": "Concomitant Product Names",
}
# The optional heading that an option, or one of its values, needs.
_NEEDS = {"reaction": "pt", "outcome_reaction": "pt", "quarters": "first_received"}
_NEEDS |= {"weight": "wt", "reporter": "occp_cod", "country": "country", "other_drugs": "concomitants"}
_NEEDS |= {"C": "concomitants"}
_OUTCOMES = {
    "DIED": "DE",
    "LIFE THREATENING": "LT",
    "HOSPITALIZED": "HO",
    "DISABLED": "DS",
    "CONGENITAL ANOMALY": "CA",
    "REQUIRED INTERVENTION": "RI",
    "OTHER OUTCOMES": "OT",
    "NON-SERIOUS": None,
}
_LACKING = (
    "A dashboard export has no doses or therapy dates, so dose_ug, frequency and duration_days are omitted."
)


def dashboard_tables(path: Path, options: SourceOptions) -> CaseTables:
    asked = [name for name, value in options if value] + [*options.role, *getattr(options, "add", ())]
    if "route" in asked:
        raise InputError(f"--add route cannot be used with {path}: a dashboard export has no routes.")
    export, counts = _read_export(path, [_NEEDS[name] for name in asked if name in _NEEDS])
    cases = export.with_row_index("case")
    for measure in ("age", "wt"):
        parts = pl.col(measure).str.splitn(" ", 2).struct
        cases = cases.with_columns(parts[0].alias(measure), parts[1].alias(f"{measure}_cod"))
    event = _readings(cases["event"], cases)[0]
    cases = measures.with_patient(cases).with_columns(
        country=pl.when(country(cases["country"]) != EUROPE).then(country(cases["country"])),
        event_dt=event,
        dated=(event.dt.day() != 1).fill_null(False),
        year=_readings(cases["first_received"].fill_null(cases["received"]), cases)[0]
        .dt.year()
        .cast(pl.Int16),
    )
    reactions = _entries(cases, "pt").select("case", reaction=pl.col("pt").cast(fresh_categorical()))
    drugs = _drugs(cases, "PS" if "PS" in options.role else "SS")
    whole = [Part(path.name, cases.drop("case"), drugs, reactions)]
    settle_drugs(whole, drugs.group_by("name", "ingredient").len(), read_drug_map(options.drug_map))
    settle_reactions(whole, term)
    tables = CaseTables([replace(whole[0], drugs=_commonest_first(whole[0].drugs))], counts)
    if options.quarters:
        inside = _received_in(export, options.quarters, path).to_numpy()
        tables.keep(f"Cases not reported in {as_ranges(options.quarters)}", [inside])
    return tables


def dashboard_candidates(selection: Selection) -> Candidates:
    options, (part,), counts = selection.options, selection.tables.parts, dict(selection.tables.counts)
    if options.frequency and not options.from_preset("frequency"):
        raise InputError(f"--frequency cannot be used with {part.name}: a dashboard export has no doses.")
    cases = selection.by_drug(part, counts)
    terms = _entries(part.cases, "indi_pt", "primaryid")
    terms = terms.sort(pl.len().over("indi_pt"), "indi_pt", descending=[True, False])
    cases = selection.by_indication(
        cases, terms.join(cases, on="primaryid", how="semi", maintain_order="left"), counts
    )
    cases = selection.by_reaction(cases, part, counts)

    several = {name: cases[name].str.contains(";").sum() for name in ("names", "ingredients", "indi_pt")}
    rule = (
        f"{max(several['names'], several['ingredients']):,} cases list several suspects, and "
        f"{several['indi_pt']:,} several indications. "
        "Each takes the matching one that is commonest in the export."
    )
    return Candidates(_describe(cases, selection, part.name), counts, [_LACKING, rule])


def _read_export(path: Path, needed: list[str]) -> tuple[pl.DataFrame, dict[str, int]]:
    required = dict.fromkeys([*_HEADINGS.values(), *(_OPTIONAL_HEADINGS[name] for name in needed)])
    optional = [text for text in _OPTIONAL_HEADINGS.values() if text not in required]
    table = read_text_table(path, list(required), "a listing of cases from FDA's dashboard", optional)
    table = table.with_columns(
        pl.lit("").alias(text) for text in optional if text not in table.columns
    ).select(
        pl.col(text).str.strip_chars().replace(["", "-", "Not Specified"], None).alias(name)
        for name, text in (_HEADINGS | _OPTIONAL_HEADINGS).items()
    )
    numbers = table["caseid"].str.strip_suffix(".0").cast(pl.Int64, strict=False)
    if numbers.has_nulls():
        value = table["caseid"].filter(numbers.is_null())[0] or ""
        raise InputError(
            f"{path} has {value!r} under 'Case ID', which is not a case number. Remove that row."
        )
    table = table.with_columns(caseid=numbers, primaryid=numbers)
    newest = table
    if numbers.is_duplicated().any():
        # Two exports pasted together can hold the same case.
        by_reading = [
            table.sort(dates, maintain_order=True).unique("caseid", keep="last").sort("caseid")
            for dates in _dates(table, "received", path)
        ]
        newest = _unless_ambiguous(by_reading, path)
    return newest, {"Rows in the export": table.height, "Earlier versions of a case": newest.height}


def _entries(cases: pl.DataFrame, column: str, key: str = "case") -> pl.DataFrame:
    """One row for each entry of a cell that lists several."""
    entries = cases.select(key, pl.col(column).str.split(";")).explode(column)
    return entries.with_columns(drug_name(pl.col(column))).drop_nulls().unique()


def _drugs(cases: pl.DataFrame, suspect: str) -> pl.DataFrame:
    """Each product, with the ingredient it has where it is listed alone; each ingredient left over; and the
    concomitant products."""
    products = _entries(cases, "names").rename({"names": "name"})
    ingredients = _entries(cases, "ingredients").rename({"ingredients": "ingredient"})
    alone = pl.col("case").is_unique()
    pairs = products.filter(alone).join(ingredients.filter(alone), on="case")
    usual = commonest_ingredients(pairs.group_by("name", "ingredient").len()).rename({"ingredient": "usual"})
    products = products.join(pairs, on=["case", "name"], how="left").join(usual, on="name", how="left")
    products = products.select("case", "name", pl.coalesce("ingredient", "usual"))
    generics = ingredients.join(products, on=["case", "ingredient"], how="anti")
    rows = [
        products.with_columns(role=pl.lit(suspect), product=True),
        generics.with_columns(name="ingredient", role=pl.lit(suspect), product=False),
        _entries(cases, "concomitants").select("case", name="concomitants", role=pl.lit("C"), product=True),
    ]
    kinds = {"name": fresh_categorical(), "ingredient": fresh_categorical(), "role": ROLE}
    return pl.concat(rows, how="diagonal").cast(pl.Schema(kinds))


def _commonest_first(drugs: pl.DataFrame) -> pl.DataFrame:
    """By ingredient, then by brand. A suspect brand that is never listed alone gets no ingredient, since its
    case lists that one in a row of its own."""
    counted = pl.col("known") | ~pl.col("known").any().over("case", "role") | (pl.col("role") == "C")
    drugs = drugs.with_columns(pl.when(counted).then("ingredient"))
    often = {column: pl.col("case").n_unique().over(column, "role") for column in ("ingredient", "name")}
    order = [
        pl.when(counted).then(often["ingredient"]),
        pl.col("product"),
        often["name"],
        pl.col("name"),
        pl.col("ingredient"),
    ]
    return drugs.sort(order, descending=[True, True, True, False, False], nulls_last=True).drop("product")


def _describe(cases: pl.DataFrame, selection: Selection, path: str) -> pl.DataFrame:
    options = selection.options
    outcomes = _entries(cases, "outcomes", "primaryid")
    if unknown := sorted(set(outcomes["outcomes"]) - set(_OUTCOMES)):
        raise InputError(
            f"{path} has {unknown[0]!r} under 'Outcomes', which FDA's dashboard does not write. "
            "Export the listing again."
        )
    coded = outcomes.with_columns(pl.col("outcomes").replace_strict(_OUTCOMES)).drop_nulls()
    severe = coded.group_by("primaryid").agg(severe=pl.col("outcomes").is_in(options.severe).any())
    cases = measures.with_added(cases, options.add)
    if "other_drugs" in options.add:
        suspects = pl.max_horizontal(_listed("names"), _listed("ingredients"), 1)
        cases = cases.with_columns(other_drugs=suspects - 1 + _listed("concomitants"))
    return cases.join(severe, on="primaryid", how="left").with_columns(
        severe=pl.col("severe").fill_null(False).cast(pl.Int8),
        has_outcome=pl.col("severe").is_not_null(),
    )


def _listed(column: str) -> pl.Expr:
    return pl.col(column).str.split(";").list.n_unique().fill_null(0).cast(pl.Int64)


def _received_in(export: pl.DataFrame, quarters: tuple[str, ...], path: Path) -> pl.Series:
    def inside(dates: pl.Series) -> pl.Series:
        return (dates.dt.year().cast(pl.String) + "Q" + dates.dt.quarter().cast(pl.String)).is_in(quarters)

    readings = zip(_dates(export, "first_received", path), _dates(export, "received", path), strict=True)
    return _unless_ambiguous([(inside(a) | inside(b)).fill_null(False) for a, b in readings], path)


def _unless_ambiguous(results: list[Table], path: Path) -> Table:
    if not results[0].equals(results[-1]):
        raise InputError(
            f"{path} has dates like 3/4/2020, and none shows whether the day or the month comes first. "
            "Export the listing again, and do not save it from a spreadsheet as CSV."
        )
    return results[0]


def _dates(export: pl.DataFrame, column: str, path: Path) -> list[pl.Series]:
    readings = _readings(export[column], export)
    if not (unread := export[column].filter(readings[0].is_null()).drop_nulls()).is_empty():
        raise InputError(
            f"{path} has the date {unread[0]!r}, not one like 10-JUL-2024. Export the listing again."
        )
    return readings


def _readings(text: pl.Series, export: pl.DataFrame) -> list[pl.Series]:
    """Dates as the dashboard writes them, or as a spreadsheet saves them again: month first and day first,
    unless some date of the export rules one out."""
    every = pl.concat([export[column] for column in ("received", "first_received", "event")])
    firsts = [
        every.str.extract(r"^(\d\d?)[/.-](\d\d?)[/.-]\d", at).cast(pl.Int8).gt(12).any() for at in (1, 2)
    ]
    orders = ["%d-%m"] if firsts[0] and not firsts[1] else ["%m-%d"] if firsts[1] else ["%m-%d", "%d-%m"]
    day = text.str.replace(r"[ T]\d\d?:.*", "").str.replace_all(r"[/. ]", "-")

    def read(order: str) -> pl.Series:
        dates = day.str.extract(r"^(\d{4}-\d\d?-\d\d?)$").str.to_date("%Y-%m-%d", strict=False)
        for start in ("%d-%b", order):
            for digits, year in ((4, "%Y"), (2, "%y")):
                shaped = day.str.extract(rf"^(\d\d?-\w+-\d{{{digits}}})$")
                dates = dates.fill_null(shaped.str.to_date(f"{start}-{year}", strict=False))
        return dates

    return [read(order) for order in orders]
