"""The filters on drug names and MedDRA terms."""

import re
from collections.abc import Iterator, Sequence
from difflib import get_close_matches

import polars as pl

from oddsmith.errors import InputError
from oddsmith.faers.cohorts.renamed import renaming_warnings, term_spans
from oddsmith.faers.cohorts.salts import any_salt, moiety
from oddsmith.faers.cohorts.spellings import Reading, drug_name, read_each, term
from oddsmith.faers.cohorts.tables import CaseTables
from oddsmith.faers.quarters import FIRST_WITH_INGREDIENTS
from oddsmith.tables.distinct import Distinct

_UNKNOWN_INDICATIONS = ["Product used for unknown indication", "Drug use for unknown indication"]
_NAMES_SHOWN = 30


class NameFilter:
    """The names given to one option. It remembers what it was shown, to report matches and near misses."""

    spelling: Reading

    def __init__(
        self, option: str, wanted: Sequence[str], vocabulary: pl.Series, *, quiet: bool = False
    ) -> None:
        """`vocabulary` holds the texts of the `Enum` that will be searched."""
        self.option, self.quiet = option, quiet
        self.wanted = read_each(pl.Series(wanted, dtype=pl.String), self.spelling).to_list()
        self._seen: list[pl.DataFrame] = []
        self.found = pl.repeat(False, len(vocabulary), eager=True)
        """Whether each text of the vocabulary matches."""
        if self:
            self.found = self._tidy(vocabulary.to_frame("name")).select(self._matches_any()).to_series()

    def __bool__(self) -> bool:
        return bool(self.wanted)

    def check(self) -> None:
        """Stop if nothing matched."""
        if self and (seen := self._totals()).filter(self._matches_any()).is_empty():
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
        seen = pl.concat(self._seen)
        return self._tidy(seen.group_by(pl.exclude("len")).sum()).group_by("name", "ingredient").sum()

    def _tidy(self, rows: pl.DataFrame) -> pl.DataFrame:
        if "ingredient" not in rows.columns:
            rows = rows.with_columns(ingredient=None)
        return rows.with_columns(self.spelling(pl.col("name", "ingredient").cast(pl.String)))

    def _miss(self, name: str, seen: pl.DataFrame) -> str:
        return f"The {self.option} {name!r} matches no case.{near_names(name, seen)}"


class DrugFilter(NameFilter):
    """Matches whole words of a name or ingredient, with any salt: CITALOPRAM does not find ESCITALOPRAM."""

    spelling = staticmethod(drug_name)

    def matching(self, drugs: pl.DataFrame) -> pl.Series:
        """Whether each row's `name` or `ingredient` matches."""
        named = drugs.select("case", "name", ingredient=pl.when("known").then("ingredient"))
        self._seen.append(named.unique().group_by("name", "ingredient").len())
        name, ingredient = (self.found.gather(drugs[c].to_physical()) for c in ("name", "ingredient"))
        return (name | ingredient).fill_null(False)

    def _left_out(self, unmatched: pl.DataFrame) -> Iterator[str]:
        words = pl.concat_str("name", "ingredient", separator=" ", ignore_nulls=True).str.extract_all(r"\w+")
        vocabulary = unmatched.select(words.explode().drop_nulls().unique()).to_series()

        def is_near(name: str) -> pl.Expr:
            long = [_alike(word, vocabulary) for word in re.findall(r"\w{5,}", moiety(name))]
            return pl.all_horizontal(
                bool(long), *(words.list.eval(pl.element().is_in(alike)).list.any() for alike in long)
            )

        near = unmatched.filter(pl.any_horizontal(map(is_near, self.wanted)))
        near = near.with_columns(name=pl.coalesce("ingredient", "name"))
        if not near.is_empty():
            yield f"The {self.option} filter did not take these near names: {_listed(near)}."
        if unknown := unmatched.filter(pl.col("ingredient").is_null())["len"].sum():
            yield (
                f"Other suspects with no known ingredient, which can be found only by name: {unknown:,}. "
                f"Ingredients come from quarters since {FIRST_WITH_INGREDIENTS}, or from a drug map."
            )

    def _matches(self, name: str) -> pl.Expr:
        words = rf"(?:^|\W)(?:{any_salt(name)})(?:$|\W)"
        return pl.any_horizontal(pl.col("name", "ingredient").str.contains(words).fill_null(False))


def _alike(word: str, words: pl.Series) -> list[str]:
    """The words that hold `word`, or are spelled like it."""
    related = words.filter(words.str.starts_with(word[:3]) | words.str.ends_with(word[-3:]))
    holding = words.filter(words.str.contains(word, literal=True))
    return [*holding, *get_close_matches(word, related, n=_NAMES_SHOWN, cutoff=0.8)]


class TermFilter(NameFilter):
    """Matches whole terms: Small cell lung cancer does not find Non-small cell lung cancer."""

    spelling = staticmethod(term)

    def matching(self, reactions: pl.DataFrame) -> pl.Series:
        """Whether each row's `reaction` matches."""
        self._seen.append(reactions.group_by(name="reaction").len())
        return self.found.gather(reactions["reaction"].to_physical())

    def renamings(self, counts: pl.DataFrame) -> Iterator[str]:
        """Warn of wanted terms that stop or start, given each `name`'s `len` in each `quarter`."""
        return renaming_warnings(term_spans(counts), self.wanted)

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


def reactions_by_quarter(tables: CaseTables) -> pl.DataFrame:
    return pl.concat(
        part.reactions.group_by(name="reaction").len().with_columns(quarter=pl.lit(part.name))
        for part in tables.parts
    ).cast({"name": pl.String})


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
