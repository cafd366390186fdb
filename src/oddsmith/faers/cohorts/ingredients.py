"""Each drug's ingredient: from the user's map, its own report, or other reports of the same name."""

from collections.abc import Callable, Mapping
from dataclasses import replace

import polars as pl

from oddsmith.errors import InputError
from oddsmith.faers.cohorts.salts import moiety, one_form, without_form
from oddsmith.faers.cohorts.spellings import drug_name
from oddsmith.faers.cohorts.tables import Part, enum_of, written
from oddsmith.faers.cohorts.text_table import read_text_table
from oddsmith.threads import parallel_map


def read_drug_map(path: str | None) -> dict[str, str]:
    """The ingredient that the user gives each drug name."""
    if not path:
        return {}
    table = read_text_table(path, ("name", "ingredient"), "a drug map")
    pairs = table.select(drug_name(pl.col("name", "ingredient"))).drop_nulls().unique(maintain_order=True)
    if not (twice := pairs.filter(pl.col("name").is_duplicated()).sort("name")).is_empty():
        (name, first), (_, second) = twice.head(2).rows()
        raise InputError(f"{path} gives {name!r} two ingredients, {first!r} and {second!r}. Keep one.")
    return dict(pairs.rows())


def commonest_ingredients(pairs: pl.DataFrame) -> pl.DataFrame:
    """From `name`, `ingredient` and a count `len`: the usual `ingredient` of each name."""
    totals = pairs.drop_nulls().group_by("name", "ingredient").agg(pl.col("len").sum())
    ranked = totals.sort("len", "ingredient", descending=[True, False])
    return ranked.unique("name", keep="first").select("name", "ingredient")


def settle_drugs(parts: list[Part], pairs: pl.DataFrame, overrides: Mapping[str, str]) -> None:
    """Turn `name` and `ingredient` as they were written, each in one `Categorical`, into settled ones.

    `pairs` counts, in `len`, the rows that have each name with each ingredient.
    """
    names, stated = (
        pl.select(drug_name(pl.lit(written(pairs[column])))).to_series() for column in ("name", "ingredient")
    )
    tidy = pairs.with_columns(
        name=names.gather(pairs["name"].to_physical()),
        ingredient=stated.gather(pairs["ingredient"].to_physical()),
    )
    mapped = names.replace_strict(overrides, default=None, return_dtype=pl.String)
    usual, made_up = _by_name(names, tidy)
    label = _labeller(pl.concat([stated, made_up]), overrides)
    lookups = [names, mapped, _each(stated, label), _each(usual, label), _each(made_up, label)]
    kind = enum_of(*lookups)
    names, mapped, stated, usual, made_up = (lookup.cast(kind) for lookup in lookups)

    def settle(at: int) -> None:
        drugs = parts[at].drugs
        name, own = drugs["name"].to_physical(), stated.gather(drugs["ingredient"].to_physical())
        found = own.fill_null(usual.gather(name))
        found = mapped.gather(name).fill_null(found) if overrides else found
        drugs = drugs.with_columns(
            name=names.gather(name),
            ingredient=found.fill_null(made_up.gather(name)) if found.has_nulls() else found,
            known=found.is_not_null(),
        )
        parts[at] = replace(parts[at], drugs=drugs)

    parallel_map(settle, range(len(parts)))


def _by_name(names: pl.Series, pairs: pl.DataFrame) -> tuple[pl.Series, pl.Series]:
    """For each name, its usual ingredient; and for one that has none, what is left of the name itself."""
    pairs = pairs.drop_nulls()
    usual = _looked_up(names, pairs)
    lacking = pl.select(pl.when(usual.is_null()).then(names)).to_series()
    bare = pl.select(without_form(pl.lit(lacking))).to_series().fill_null(lacking)
    if lacking.count() and pairs.height:
        bracketed = lacking.str.extract(r"\(([^()]+)\)")
        short = pairs.with_columns(without_form(pl.col("name")))
        own = pairs.with_columns(name=_each(pairs["ingredient"], moiety))
        for guess, among in [
            (bare, pairs),
            (_each(bare, moiety), own),
            (bare, short),
            (_each(bracketed, moiety), own),
        ]:
            usual = usual.fill_null(_looked_up(guess, among))
    return usual, pl.select(pl.when(usual.is_null()).then(bare)).to_series()


def _looked_up(names: pl.Series, pairs: pl.DataFrame) -> pl.Series:
    usual = commonest_ingredients(pairs)
    return names.to_frame("name").join(usual, on="name", how="left", maintain_order="left")["ingredient"]


def _labeller(ingredients: pl.Series, overrides: Mapping[str, str]) -> Callable[[str], str]:
    """The user's map may name one salt, or the ingredient that stands for all its salts."""
    known = {part for name in ingredients.drop_nulls().unique() for part in moiety(name).split("\\")}

    def label(ingredient: str) -> str:
        active = moiety(ingredient) or ingredient
        merged = one_form(active, known) or active
        return next((overrides[name] for name in (ingredient, active, merged) if name in overrides), merged)

    return label


def _each(texts: pl.Series, reading: Callable[[str], str]) -> pl.Series:
    distinct = texts.drop_nulls().unique()
    read = pl.Series([reading(text) for text in distinct], dtype=pl.String)
    return texts.replace_strict(distinct, read, default=None, return_dtype=pl.String)
