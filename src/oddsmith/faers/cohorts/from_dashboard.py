"""Cases from a listing exported from FDA's public dashboard.

An export has one row a case. It lists suspects, ingredients and indications in no order, with nothing to say
which is primary or which belong together. So the one that is commonest in the export stands for the case.
"""

from collections.abc import Mapping
from pathlib import Path

import polars as pl

from oddsmith.errors import InputError
from oddsmith.faers.cohorts import measures
from oddsmith.faers.cohorts.names import commonest_ingredients, with_ingredients
from oddsmith.faers.cohorts.selection import Candidates, Selection
from oddsmith.faers.cohorts.spellings import drug_name
from oddsmith.faers.cohorts.text_table import read_text_table
from oddsmith.faers.quarters import as_ranges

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
# The further headings that an option needs.
_OPTIONAL_HEADINGS = {
    "reaction": {"pt": "Reactions"},
    "quarters": {"first_received": "Initial FDA Received Date"},
    "weight": {"wt": "Patient Weight"},
    "reporter": {"occp_cod": "Reporter Type"},
    "country": {"occr_country": "Country where Event occurred"},
    "other_drugs": {"concomitants": "Concomitant Product Names"},
}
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


def dashboard_candidates(path: Path, selection: Selection) -> Candidates:
    options = selection.options
    if options.frequency and not options.from_preset("frequency"):
        raise InputError(f"--frequency cannot be used with {path}: a dashboard export has no doses.")
    export, counts = _read_export(
        path, [*options.add, *(o for o in ("reaction", "quarters") if getattr(options, o))]
    )
    cases = export
    if options.quarters:
        cases = cases.filter(_received_in(export, options.quarters, path))
        counts[f"Cases not reported in {as_ranges(options.quarters)}"] = cases.height

    suspects = _suspects(export, selection.overrides).join(cases, on="primaryid", how="semi")
    chosen = _one_suspect(selection.drug.keep(suspects), options.by)
    cases = cases.join(chosen, on="primaryid", how="inner" if selection.drug else "left")
    cases = selection.name_drugs(cases, counts)
    terms = _entries(export, "indi_pt").sort(pl.len().over("indi_pt"), "indi_pt", descending=[True, False])
    cases = selection.by_indication(
        cases, terms.join(cases, on="primaryid", how="semi", maintain_order="left"), counts
    )
    if selection.reaction:
        cases = selection.by_reaction(cases, _entries(cases, "pt"), counts)

    several = {name: cases[name].str.contains(";").sum() for name in ("names", "ingredients", "indi_pt")}
    rule = (
        f"{max(several['names'], several['ingredients']):,} cases list several suspects, and "
        f"{several['indi_pt']:,} several indications. "
        "Each takes the matching one that is commonest in the export."
    )
    return Candidates(_describe(cases, selection, path), counts, [_LACKING, rule])


def dashboard_suspects(path: Path, overrides: Mapping[str, str]) -> pl.DataFrame:
    """How many cases (`len`) list each `name` and `ingredient` as a suspect."""
    return _suspects(_read_export(path, [])[0], overrides).group_by("name", "ingredient").len()


def _read_export(path: Path, used: list[str]) -> tuple[pl.DataFrame, dict[str, int]]:
    headings = _HEADINGS | {
        name: text for option in used for name, text in _OPTIONAL_HEADINGS[option].items()
    }
    table = read_text_table(path, list(headings.values()), "a listing of cases from FDA's dashboard")
    table = table.select(
        pl.col(text).str.strip_chars().replace(["", "-", "Not Specified"], None).alias(name)
        for name, text in headings.items()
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
        by_date = table.sort(_dates(table, "received", path), maintain_order=True)
        newest = by_date.unique("caseid", keep="last")
    return newest, {"Rows in the export": table.height, "Earlier versions of a case": newest.height}


def _entries(cases: pl.DataFrame, column: str) -> pl.DataFrame:
    """One row for each entry of a cell that lists several."""
    entries = cases.select("primaryid", pl.col(column).str.split(";")).explode(column)
    return entries.with_columns(drug_name(pl.col(column))).drop_nulls().unique()


def _suspects(export: pl.DataFrame, overrides: Mapping[str, str]) -> pl.DataFrame:
    """Each product, with the ingredient it has where it is listed alone; then each ingredient left over."""
    products = _entries(export, "names").rename({"names": "name"})
    ingredients = _entries(export, "ingredients").rename({"ingredients": "ingredient"})
    alone = pl.col("primaryid").is_unique()
    pairs = products.filter(alone).join(ingredients.filter(alone), on="primaryid")
    usual = commonest_ingredients(pairs.group_by("name", "ingredient").len())
    products = products.join(pairs, on=["primaryid", "name"], how="left")
    explained = with_ingredients(products, usual, {})
    generics = ingredients.join(explained, on=["primaryid", "ingredient"], how="anti")
    both = [products.with_columns(product=True), generics.with_columns(name="ingredient", product=False)]
    return with_ingredients(pl.concat(both, how="diagonal"), usual, overrides)


def _one_suspect(suspects: pl.DataFrame, by: str) -> pl.DataFrame:
    preferred = pl.col("product") if by == "name" else pl.col("ingredient").is_not_null()
    ranked = suspects.sort(preferred, pl.len().over(by), by, "name", descending=[True, True, False, False])
    return ranked.unique("primaryid", keep="first").select("primaryid", "name", "ingredient")


def _describe(cases: pl.DataFrame, selection: Selection, path: Path) -> pl.DataFrame:
    options = selection.options
    outcomes = _entries(cases, "outcomes")
    if unknown := sorted(set(outcomes["outcomes"]) - set(_OUTCOMES)):
        raise InputError(
            f"{path} has {unknown[0]!r} under 'Outcomes', which FDA's dashboard does not write. "
            "Export the listing again."
        )
    coded = outcomes.with_columns(pl.col("outcomes").replace_strict(_OUTCOMES)).drop_nulls()
    severe = coded.group_by("primaryid").agg(severe=pl.col("outcomes").is_in(options.severe).any())
    for measure in {"age", "wt"} & set(cases.columns):
        parts = pl.col(measure).str.splitn(" ", 2).struct
        cases = cases.with_columns(parts[0].alias(measure), parts[1].alias(f"{measure}_cod"))
    cases = measures.with_patient(cases, options.add)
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
    first, latest = (_dates(export, column, path) for column in ("first_received", "received"))
    inside = [
        (d.dt.year().cast(pl.String) + "Q" + d.dt.quarter().cast(pl.String)).is_in(quarters)
        for d in (first, latest)
    ]
    return (inside[0] | inside[1]).fill_null(False)


def _dates(export: pl.DataFrame, column: str, path: Path) -> pl.Series:
    """Dates as the dashboard writes them, or as a workbook holds them once it has been saved again."""
    text = export[column]
    written = text.str.extract(r"^(\d\d?-\w{3}-\d{4})$").str.to_date("%d-%b-%Y", strict=False)
    dates = written.fill_null(text.str.extract(r"^(\d{4}-\d\d-\d\d)").str.to_date("%Y-%m-%d", strict=False))
    if not (unread := text.filter(dates.is_null()).drop_nulls()).is_empty():
        raise InputError(
            f"{path} has the date {unread[0]!r}, not one like 10-JUL-2024. Export the listing again."
        )
    return dates
