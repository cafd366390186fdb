"""Ingredients for brands, and the filters on drug names and MedDRA terms."""

import re
from collections.abc import Iterator, Mapping, Sequence
from difflib import get_close_matches

import polars as pl

from oddsmith.errors import InputError
from oddsmith.faers.cohorts.spellings import Reading, drug_name, read_each, term
from oddsmith.faers.quarters import FIRST_WITH_INGREDIENTS
from oddsmith.faers.store import Store
from oddsmith.tables.distinct import Distinct

_UNKNOWN_INDICATIONS = ["Product used for unknown indication", "Drug use for unknown indication"]
_NAMES_SHOWN = 30


def commonest_ingredients(pairs: pl.DataFrame) -> pl.DataFrame:
    """From `name`, `ingredient` and a count `len`: the `usual` ingredient of each name."""
    totals = pairs.drop_nulls().group_by("name", "ingredient").agg(pl.col("len").sum())
    ranked = totals.sort("len", "ingredient", descending=[True, False])
    return ranked.unique("name", keep="first").select("name", usual="ingredient")


def learn_ingredients(store: Store) -> pl.DataFrame:
    """The `usual` ingredient of each `name`, from the quarters that have ingredients."""
    counted = [pl.DataFrame(schema={"drugname": pl.String, "prod_ai": pl.String, "len": pl.UInt32})]
    for quarter in store.manifests:
        if quarter >= FIRST_WITH_INGREDIENTS:
            counted.append(store.table("drug", quarter).group_by("drugname", "prod_ai").len().collect())
    pairs = pl.concat(counted).group_by("drugname", "prod_ai").sum()
    tidy = pairs.select("len", name=drug_name(pl.col("drugname")), ingredient=drug_name(pl.col("prod_ai")))
    return commonest_ingredients(tidy)


def with_ingredients(drugs: pl.DataFrame, usual: pl.DataFrame, overrides: Mapping[str, str]) -> pl.DataFrame:
    """Settle `ingredient`: the user's map, else the report's own, else the usual one for that `name`."""
    found = pl.coalesce("ingredient", "usual")
    mapped = pl.col("name").replace_strict(overrides, default=None, return_dtype=pl.String)
    settled = pl.coalesce(mapped, found.replace(overrides)) if overrides else found
    drugs = drugs.join(usual, on="name", how="left", maintain_order="left")
    return drugs.with_columns(ingredient=settled).drop("usual")


class NameFilter:
    """The names given to one option. It remembers what it was shown, to report matches and near misses."""

    def __init__(self, option: str, wanted: Sequence[str], spelling: Reading, *, quiet: bool = False) -> None:
        self.option, self.quiet = option, quiet
        self.wanted = read_each(pl.Series(wanted, dtype=pl.String), spelling).to_list()
        self._seen = [pl.DataFrame(schema={"name": pl.String, "ingredient": pl.String, "len": pl.UInt32})]

    def __bool__(self) -> bool:
        return bool(self.wanted)

    def check(self) -> None:
        """Stop if nothing matched."""
        seen = self._totals()
        if self and seen.filter(self._matches_any()).is_empty():
            misses = [self._miss(name, seen) for name in self.wanted[: 1 if self.quiet else None]]
            raise InputError(" ".join([*misses, *self._left_out(seen)]))

    def notes(self) -> Iterator[str]:
        if not self:
            return
        seen = self._totals()
        yield f"The {self.option} filter matched {_listed(seen.filter(self._matches_any()))}."
        for name in [] if self.quiet else self.wanted:
            if seen.filter(self._matches(name)).is_empty():
                yield self._miss(name, seen)
        yield from self._left_out(seen.filter(~self._matches_any()))

    def _left_out(self, unmatched: pl.DataFrame) -> Iterator[str]:
        """What did not match, though the user may have meant it."""
        raise NotImplementedError

    def _matches(self, name: str) -> pl.Expr:
        raise NotImplementedError

    def _matches_any(self) -> pl.Expr:
        return pl.any_horizontal(False, *map(self._matches, self.wanted))

    def _totals(self) -> pl.DataFrame:
        return pl.concat(self._seen, how="diagonal").group_by("name", "ingredient").sum()

    def _miss(self, name: str, seen: pl.DataFrame) -> str:
        return f"The {self.option} {name!r} matches no case.{near_names(name, seen)}"


class DrugFilter(NameFilter):
    """Matches whole words of a name or ingredient: CITALOPRAM does not find ESCITALOPRAM."""

    def keep(self, drugs: pl.DataFrame) -> pl.DataFrame:
        """The rows whose `name` or `ingredient` matches; all of them if no drug was asked for."""
        if not self:
            return drugs
        distinct = drugs.group_by("name", "ingredient").len()
        self._seen.append(distinct)
        matched = distinct.filter(self._matches_any())
        return drugs.join(matched, on=["name", "ingredient"], how="semi", nulls_equal=True)

    def _left_out(self, unmatched: pl.DataFrame) -> Iterator[str]:
        if unknown := unmatched.filter(pl.col("ingredient").is_null())["len"].sum():
            yield (
                f"Other suspects with no known ingredient, which can be found only by name: {unknown:,}. "
                f"Ingredients come from quarters since {FIRST_WITH_INGREDIENTS}, or from a drug map."
            )

    def _matches(self, name: str) -> pl.Expr:
        words = rf"(?:^|\W){pl.escape_regex(name)}(?:$|\W)"
        return pl.any_horizontal(pl.col("name", "ingredient").str.contains(words).fill_null(False))


class TermFilter(NameFilter):
    """Matches whole terms: Small cell lung cancer does not find Non-small cell lung cancer."""

    def first_term(self, rows: pl.DataFrame, column: str) -> pl.DataFrame:
        """For each report with a matching term, that term as `name`: the one asked for first, else the
        first listed. If none was asked for, every term matches but those for an unknown indication."""
        texts = Distinct(rows[column])
        terms = texts.texts.to_frame("name").select(term(pl.col("name")))
        if self:
            self._seen.append(terms.with_columns(len=pl.Series(texts.counts, dtype=pl.UInt32)))
            order = {name: self.wanted.index(name) for name in self.wanted}
            rank = pl.col("name").replace_strict(order, default=None, return_dtype=pl.UInt32)
        else:
            rank = pl.when(~pl.col("name").is_in(_UNKNOWN_INDICATIONS)).then(0)
        ranked = terms.with_columns(rank=rank)
        matched = rows.select("primaryid", *map(texts.by_row, ranked)).drop_nulls("rank")
        if self:
            matched = matched.sort("rank", maintain_order=True)
        return matched.filter(pl.col("primaryid").is_first_distinct()).select("primaryid", "name")

    def _left_out(self, unmatched: pl.DataFrame) -> Iterator[str]:
        longer = pl.col("name").str.contains_any(self.wanted, ascii_case_insensitive=True)
        if not self.quiet and not (related := unmatched.filter(longer)).is_empty():
            yield f"The {self.option} filter matches whole terms, so it left out {_listed(related)}."

    def _matches(self, name: str) -> pl.Expr:
        return pl.col("name").eq_missing(pl.lit(name))


def near_names(name: str, seen: pl.DataFrame) -> str:
    """Return " Near names: ..." for the commonest names that contain `name`, then those spelled like it."""
    by_count = seen.sort("len", "name", descending=[True, False])
    known = pl.concat([by_count["name"], by_count["ingredient"]]).drop_nulls().unique(maintain_order=True)
    containing = known.filter(known.str.to_lowercase().str.contains(name.lower(), literal=True))
    first_word = {re.split(r"\W", other)[0]: other for other in reversed(known.to_list())}
    spellings = first_word | {other: other for other in known}
    alike = [spellings[match] for match in get_close_matches(name, spellings, n=5, cutoff=0.7)]
    near = list(dict.fromkeys([*containing.head(5), *alike]))[:8]
    return f" Near names: {'; '.join(near)}." if near else ""


def _listed(seen: pl.DataFrame) -> str:
    named = seen.group_by(name=pl.coalesce("name", "ingredient")).agg(pl.col("len").sum())
    ranked = named.sort("len", "name", descending=[True, False])
    shown = [f"{name} ({count:,})" for name, count in ranked.head(_NAMES_SHOWN).rows()]
    more = f"; and {ranked.height - _NAMES_SHOWN:,} rarer names" if ranked.height > _NAMES_SHOWN else ""
    return "; ".join(shown) + more
