"""The choices by drug, indication and reaction, which a store and a dashboard export share."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import polars as pl

from oddsmith.errors import InputError
from oddsmith.faers.cohorts.names import DrugFilter, TermFilter
from oddsmith.faers.cohorts.options import CohortOptions
from oddsmith.faers.cohorts.spellings import drug_name, term
from oddsmith.faers.cohorts.text_table import read_text_table
from oddsmith.faers.cohorts.versions import Counts


@dataclass
class Candidates:
    """The cases that passed the selection, with a cohort's columns and the marks that its notes count."""

    cases: pl.DataFrame
    counts: Counts
    notes: list[str] = field(default_factory=list)
    simulated: bool = False


class Selection:
    """Applies the name filters to frames of cases, keyed by `primaryid`, and records what each left."""

    def __init__(self, options: CohortOptions) -> None:
        self.options = options
        self.drug = DrugFilter("drug", options.drug, drug_name)
        self.indication = TermFilter(
            "indication", options.indication, term, quiet=options.from_preset("indication")
        )
        self.reaction = TermFilter("reaction", options.reaction, term)
        self.overrides = read_drug_map(options.drug_map) if options.drug_map else {}

    @property
    def needs_ingredients(self) -> bool:
        return bool(self.drug) or self.options.by == "ingredient"

    def name_drugs(self, cases: pl.DataFrame, counts: Counts) -> pl.DataFrame:
        """Add `drug` to cases that the drug filter kept, from their `name` and `ingredient`."""
        if self.drug:
            counts["Other drugs"] = cases.height
        if self.options.by == "name":
            return cases.with_columns(drug="name", unmapped=False)
        unmapped = pl.col("ingredient").is_null() & pl.col("name").is_not_null()
        return cases.with_columns(drug=pl.coalesce("ingredient", "name"), unmapped=unmapped)

    def by_indication(self, cases: pl.DataFrame, terms: pl.DataFrame, counts: Counts) -> pl.DataFrame:
        """Add `indication` from the `indi_pt` in `terms`, keeping only wanted ones if any were named."""
        chosen = self.indication.first_term(terms, "indi_pt")
        chosen = chosen.select("primaryid", indication=pl.col("name").replace(self.options.indication_groups))
        cases = cases.join(chosen, on="primaryid", how="inner" if self.indication else "left")
        if self.indication:
            counts["Other indications"] = cases.height
        return cases

    def by_reaction(self, cases: pl.DataFrame, terms: pl.DataFrame, counts: Counts) -> pl.DataFrame:
        cases = cases.join(self.reaction.first_term(terms, "pt"), on="primaryid", how="semi")
        counts["Other reactions"] = cases.height
        return cases

    def notes(self) -> Iterator[str]:
        """What each filter matched. Raises `InputError` for the first that matched nothing."""
        for names in (self.drug, self.indication, self.reaction):
            names.check()
            yield from names.notes()


def read_drug_map(path: str) -> dict[str, str]:
    """The ingredient that the user gives each drug name."""
    table = read_text_table(path, ("name", "ingredient"), "a drug map")
    pairs = table.select(drug_name(pl.col("name", "ingredient"))).drop_nulls().unique(maintain_order=True)
    if not (twice := pairs.filter(pl.col("name").is_duplicated()).sort("name")).is_empty():
        (name, first), (_, second) = twice.head(2).rows()
        raise InputError(f"{path} gives {name!r} two ingredients, {first!r} and {second!r}. Keep one.")
    return dict(pairs.rows())
