"""Any table of reports, with a row for each drug and reaction of a report."""

from pathlib import Path

import polars as pl

from oddsmith.errors import InputError
from oddsmith.faers.cohorts.tables import ROLE, CaseTables, Part, enum_of
from oddsmith.faers.cohorts.text_table import read_text_table
from oddsmith.faers.disproportionality.options import SignalOptions


def plain_tables(path: Path, options: SignalOptions) -> CaseTables:
    """The covariates are the columns of the cases, in order."""
    headings = [*options.columns, *options.covariates]
    covariates = [f"covariate {number}" for number in range(len(options.covariates))]
    rows = read_text_table(path, headings, "a table of reports").select(
        pl.all().str.strip_chars().replace("", None)
    )
    rows.columns = ["report", "name", "reaction", *covariates]
    if unnumbered := rows.filter(
        pl.col("report").is_null() & pl.any_horizontal(pl.all().is_not_null())
    ).height:
        raise InputError(f"{path} has {unnumbered:,} rows with no {headings[0]!r}. Give each row its report.")
    rows = rows.drop_nulls("report")
    rows = rows.with_columns(
        _one_spelling(rows["name"]),
        _one_spelling(rows["reaction"]),
        case=pl.col("report").rank("dense") - 1,
    )
    for name, heading in zip(covariates, options.covariates, strict=True):
        if not (mixed := rows.filter(pl.col(name).drop_nulls().n_unique().over("case") > 1)).is_empty():
            raise InputError(
                f"{path} gives report {mixed['report'][0]} several values of {heading!r}. Keep one."
            )
    cases = rows.group_by("case").agg(pl.col("report", *covariates).max()).sort("case").drop("case")
    drugs = rows.select("case", "name").drop_nulls().unique()
    drugs = drugs.with_columns(ingredient="name", known=True, role=pl.lit("PS", ROLE))
    part = Part(
        path.name,
        cases,
        drugs,
        rows.select("case", "reaction").drop_nulls().unique().sort("case", "reaction"),
    )
    tables = CaseTables([part], {"Reports in the table": cases.height})
    tables.keep("Cases that list no drug", [part.having(drugs)])
    return tables


def _one_spelling(names: pl.Series) -> pl.Series:
    """Names that differ only in capitals take their commonest spelling."""
    counted = names.drop_nulls().alias("name").value_counts().sort("count", "name", descending=[True, False])
    usual = counted.select(pl.col("name").first().over(pl.col("name").str.to_uppercase())).to_series()
    return names.replace_strict(counted["name"], usual, default=None, return_dtype=pl.String).cast(
        enum_of(usual)
    )
