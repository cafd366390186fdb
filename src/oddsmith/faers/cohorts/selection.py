"""The choices by drug, indication and reaction, which a store and a dashboard export share."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from oddsmith.faers.cohorts.names import DrugFilter, TermFilter, reactions_by_quarter
from oddsmith.faers.cohorts.options import CohortOptions
from oddsmith.faers.cohorts.tables import CaseTables, Part, in_roles
from oddsmith.faers.cohorts.versions import Counts


@dataclass
class Candidates:
    """The cases that passed the selection, with a cohort's columns and the marks that its notes count."""

    cases: pl.DataFrame
    counts: Counts
    notes: list[str] = field(default_factory=list)


class Selection:
    """Applies the name filters to the cases of a part, and records what each left."""

    def __init__(self, options: CohortOptions, tables: CaseTables) -> None:
        self.options, self.tables = options, tables
        self.drug = DrugFilter("drug", options.drug, tables.names)
        self.exposure = DrugFilter("exposure", options.exposure, tables.names)
        self.indication = TermFilter(
            "indication",
            options.indication,
            pl.Series(dtype=pl.String),
            quiet=options.from_preset("indication"),
        )
        self.reaction = TermFilter("reaction", options.reaction, tables.terms)
        self.outcome = TermFilter("outcome reaction", options.outcome_reaction, tables.terms)

    def by_drug(self, part: Part, counts: Counts) -> pl.DataFrame:
        """The wanted cases, each with its `position` in the part and the one drug that stands for it."""
        drugs = in_roles(part.drugs, self.options.role)
        drugs = drugs.with_columns(exposed=self.exposure.matching(drugs) if self.exposure else False)
        if self.drug:
            drugs = drugs.filter(self.drug.matching(drugs) | drugs["exposed"])
        if self.exposure or len(self.options.role) > 1:
            drugs = drugs.sort(~pl.col("exposed"), "role", maintain_order=True)
        first = np.full(part.cases.height, drugs.height)
        np.minimum.at(first, drugs["case"].to_numpy(), np.arange(drugs.height))
        chosen = first < drugs.height
        cases = part.cases.filter(chosen).hstack(drugs[first[chosen]].rename({"case": "position"}))
        if self.drug:
            counts["Other drugs"] = cases.height
        by = self.options.by
        unmapped = ~pl.col("known") & pl.col("name").is_not_null() & (by == "ingredient")
        return cases.with_columns(
            pl.col("exposed").cast(pl.Int8), drug=pl.coalesce(by, "name"), unmapped=unmapped
        )

    def by_indication(self, cases: pl.DataFrame, terms: pl.DataFrame, counts: Counts) -> pl.DataFrame:
        """Add `indication` from the `indi_pt` in `terms`, keeping only wanted ones if any were named."""
        chosen = self.indication.first_term(terms, "indi_pt")
        chosen = chosen.select("primaryid", indication=pl.col("name").replace(self.options.indication_groups))
        cases = cases.join(chosen, on="primaryid", how="inner" if self.indication else "left")
        if self.indication:
            counts["Other indications"] = cases.height
        return cases

    def by_reaction(self, cases: pl.DataFrame, part: Part, counts: Counts) -> pl.DataFrame:
        """Keep the cases with a wanted reaction, and add the outcome `reaction`."""
        if self.reaction:
            cases = cases.filter(_reporting(self.reaction, cases, part))
            counts["Other reactions"] = cases.height
        if self.outcome:
            cases = cases.with_columns(reaction=_reporting(self.outcome, cases, part).cast(pl.Int8))
        return cases

    def notes(self) -> Iterator[str]:
        """What each filter matched. Raises `InputError` for the first that matched nothing."""
        for names in (self.drug, self.exposure, self.indication, self.reaction, self.outcome):
            names.check()
            yield from names.notes()
        for terms in filter(None, (self.reaction, self.outcome)):
            yield from terms.renamings(reactions_by_quarter(self.tables))


def _reporting(terms: TermFilter, cases: pl.DataFrame, part: Part) -> pl.Series:
    own = part.having(cases.select(case="position"))
    reactions = part.reactions.filter(own[part.reactions["case"].to_numpy()])
    return pl.Series(part.having(reactions.filter(terms.matching(reactions)))[cases["position"].to_numpy()])
