"""Every measure of disproportionality, for the pairs of a drug and a reaction in a source."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from oddsmith.errors import InputError
from oddsmith.faers.cohorts.build import (
    SIMULATED_NOTE,
    check_output,
    existing,
    flow_steps,
    inputs_of,
    read_tables,
    store_cores,
)
from oddsmith.faers.cohorts.names import DrugFilter, TermFilter, reactions_by_quarter
from oddsmith.faers.cohorts.options import ROLES
from oddsmith.faers.cohorts.renamed import interrupted, term_spans
from oddsmith.faers.cohorts.tables import CaseTables, in_roles
from oddsmith.faers.disproportionality.describe import CaseSummary, describe
from oddsmith.faers.disproportionality.from_table import plain_tables
from oddsmith.faers.disproportionality.options import SignalOptions
from oddsmith.faers.disproportionality.pairs import AGE_BAND, Reports, level_codes
from oddsmith.faers.flow import CohortFlow
from oddsmith.files import PathLike
from oddsmith.metrics.disproportionality import has_zero_cell, ratios, with_limits
from oddsmith.numerics.gamma_poisson import Prior, fit_prior, shrunk_ratios
from oddsmith.parallel import Progress, no_progress
from oddsmith.tables.names import listed
from oddsmith.tables.write import write_table

FEWEST_REPORTS = 3
FEWEST_FOR_A_PRIOR = 500
MOST_ADJUSTED = 50_000
CAVEAT = (
    "A signal is not a risk, and not a cause. It says only that a reaction is reported with a drug more often "
    "than with other drugs. Who takes the drug, publicity and litigation all change what is reported."
)
_EXPORT_NOTE = (
    "Warning: each drug is compared only with the other drugs in this export, not with all of FAERS. An export "
    "made by searching for some drugs or reactions gives ratios that hold only among them."
)
CRITERIA = {
    "ROR: lower limit over 1": pl.col("ror_low") > 1,
    "PRR: 2 or more, with chi-square 4 or more": (pl.col("prr") >= 2) & (pl.col("chi2") >= 4),
    "IC: lower limit over 0": pl.col("ic_low") > 0,
    "EBGM: EB05 of 2 or more": pl.col("eb05") >= 2,
}


@dataclass(frozen=True)
class Signals:
    """The pairs with three reports or more, highest EB05 first, and how they were arrived at."""

    table: pl.DataFrame
    flow: CohortFlow
    prior: Prior
    zero_cell: pl.Series
    """For each row of `table`, whether its two-by-two table has an empty cell."""
    drugs: tuple[str, ...]
    """Those that were chosen; empty if all were."""
    reactions: tuple[str, ...]
    adjusted_for: tuple[str, ...]
    inputs: tuple[Path, ...]
    _describe: Callable[[], CaseSummary | None] = field(repr=False)

    @cached_property
    def cases(self) -> CaseSummary | None:
        """The cases of the chosen drugs and reactions, read on first use. None for a plain table."""
        return self._describe()

    @property
    def criteria(self) -> dict[str, int]:
        """How many pairs meet each usual criterion."""
        return self.table.select(**CRITERIA).sum().row(0, named=True)

    def save(self, path: PathLike) -> None:
        """Write the table as CSV, Parquet or xlsx, by the suffix."""
        check_output(path, self.inputs)
        write_table(self.table, path)


@store_cores()
def signals(source: PathLike, *, progress: Progress = no_progress, **given: Any) -> Signals:
    """Compare how often each drug is reported with each reaction: ROR, PRR, IC and EBGM.

    Choosing drugs or reactions chooses rows of the table. It changes no number in them.

    Parameters
    ----------
    source
        A store's folder, an export of FDA's public dashboard, or with `columns` any table of reports.
    **given
        The fields of `SignalOptions`, which are the options of `oddsmith faers signals`.
    """
    options, path = SignalOptions.parse(given), existing(source)
    tables = plain_tables(path, options) if options.columns else read_tables(path, options, progress)
    tables.need_reactions()
    steps, notes = flow_steps(tables.counts), list(_source_notes(tables, options))
    drugs, reactions = _chosen_drugs(tables, options, notes), _chosen_reactions(tables, options, notes)

    reports, total = Reports.of(tables, options.by, options.role), steps[-1].remaining
    pairs = reports.pairs()
    if pairs.is_empty() or pairs["with_drug"].min() == total:
        raise InputError(
            f"Every report in {source} has the same drug, so there is nothing to compare it with."
        )
    every = pairs.select("reports", expected=pl.col("with_drug") / total * pl.col("with_reaction"))
    prior = fit_prior(*(column.to_numpy() for column in every))
    pairs = pairs.filter(drugs.gather(pairs["drug"]), reactions.gather(pairs["reaction"]))
    pairs, rare = (
        pairs.filter(pl.col("reports") >= FEWEST_REPORTS),
        pairs.filter(pl.col("reports") < FEWEST_REPORTS),
    )
    if pairs.is_empty():
        raise InputError(f"No pair has {FEWEST_REPORTS} reports or more. Widen the options, or add reports.")

    counts = [pairs[column].to_numpy() for column in ("reports", "with_drug", "with_reaction")]
    measures = ratios(counts[0], counts[1], counts[2], total)
    measures |= zip(
        ("ebgm", "eb05", "eb95"), shrunk_ratios(counts[0], measures["expected"], prior), strict=True
    )
    if options.covariates:
        measures |= _adjusted(tables, reports, pairs, options)
    table = pairs.select(
        drug=tables.names.gather(pairs["drug"]),
        reaction=tables.terms.gather(pairs["reaction"]),
        reports=pl.col("reports").cast(pl.Int64),
        **{name: pl.Series(values, nan_to_null=True) for name, values in measures.items()},
        zero_cell=has_zero_cell(counts[0], counts[1], counts[2], total),
    ).sort("eb05", "ic_low", "drug", "reaction", descending=[True, True, False, False])
    notes += _table_notes(table, rare.height, every.height, options)

    @store_cores()
    def cases() -> CaseSummary | None:
        return None if options.columns else describe(tables, options, drugs)

    return Signals(
        table.drop("zero_cell"),
        CohortFlow(steps, tuple(notes), tables.simulated),
        prior,
        table["zero_cell"],
        tuple(tables.names.filter(drugs)) if options.drug else (),
        tuple(tables.terms.filter(reactions)) if options.reaction else (),
        options.covariates,
        inputs_of(path, options),
        cases,
    )


def _chosen_drugs(tables: CaseTables, options: SignalOptions, notes: list[str]) -> pl.Series:
    """Whether each of the tables' names is wanted. A brand stands for its usual ingredient."""
    names = DrugFilter("drug", options.drug, tables.names)
    if not names:
        return ~names.found
    rows = (in_roles(part.drugs, options.role) for part in tables.parts)
    matched = pl.concat(drugs.filter(names.matching(drugs)) for drugs in rows)
    names.check()
    notes += names.notes()
    usual = matched.group_by("name", "ingredient").len().sort("len", "ingredient", descending=[True, False])
    if options.by == "ingredient":
        usual = usual.drop_nulls("ingredient")
        own = names.found.gather(usual["ingredient"].to_physical())
        usual = usual.filter(own | pl.col("name").is_first_distinct())
        if brands := usual.filter(~names.found.gather(usual["ingredient"].to_physical()))[
            "ingredient"
        ].to_list():
            notes.append(
                f"Brands are counted with all reports of their ingredient: {listed(sorted(set(brands)), 8)}."
            )
    return tables.names.is_in(usual[options.by].cast(pl.String).implode())


def _chosen_reactions(tables: CaseTables, options: SignalOptions, notes: list[str]) -> pl.Series:
    terms = TermFilter("reaction", options.reaction, tables.terms)
    counts = reactions_by_quarter(tables)
    if not terms:
        if broken := interrupted(term_spans(counts)):
            notes.append(
                f"Warning: terms that stop partway through the store, as when MedDRA renames one: {listed(broken, 8)}. "
                "Their reports may be split between two names."
            )
        return ~terms.found
    for part in tables.parts:
        terms.matching(part.reactions)
    terms.check()
    notes += [*terms.notes(), *terms.renamings(counts)]
    return terms.found


def _adjusted(
    tables: CaseTables, reports: Reports, pairs: pl.DataFrame, options: SignalOptions
) -> dict[str, np.ndarray]:
    if pairs.height > MOST_ADJUSTED:
        raise InputError(
            f"--adjust takes at most {MOST_ADJUSTED:,} pairs, and there are {pairs.height:,}. "
            "Choose some with --drug or --reaction."
        )
    codes = []
    for number, name in enumerate(options.covariates):
        column = f"covariate {number}" if options.columns else name
        codes.append(level_codes(pl.concat(part.cases[column] for part in tables.parts), name))
    return with_limits("adjusted_ror", *reports.adjusted(pairs, codes))


def _source_notes(tables: CaseTables, options: SignalOptions) -> Iterator[str]:
    if tables.simulated:
        yield SIMULATED_NOTE
    yield from tables.notes
    if tables.store:
        yield f"Drugs are counted by {options.by}, in the role of {' or '.join(ROLES[role] for role in options.role)}."
    elif not options.columns:
        yield _EXPORT_NOTE


def _table_notes(table: pl.DataFrame, rare: int, fitted: int, options: SignalOptions) -> Iterator[str]:
    yield f"Pairs with fewer than {FEWEST_REPORTS} reports, which are not listed: {rare:,}."
    if fitted < FEWEST_FOR_A_PRIOR:
        yield f"Warning: EBGM learns how far to shrink from all pairs, and {fitted:,} are too few for that. Prefer IC."
    zeros = table.filter("zero_cell", pl.col("ror").is_not_null())
    if not zeros.is_empty():
        named = listed(
            [f"{drug} with {reaction}" for drug, reaction in zeros.select("drug", "reaction").rows()], 3
        )
        yield (
            f"Pairs with a zero cell, whose ROR has 0.5 added to all four cells: {zeros.height:,} ({named}). "
            "So has their PRR, if no other drug has the reaction."
        )
    if undefined := table["ror"].null_count():
        yield f"Pairs with no ROR or PRR, since every report has their drug or their reaction: {undefined:,}."
    if options.covariates:
        bands = (
            f" Numeric ages are in bands of {AGE_BAND} years."
            if "age" in map(str.lower, options.covariates)
            else ""
        )
        yield f"Adjusted for {', '.join(options.covariates)}, as categories in which a gap is a level.{bands}"
        if lacking := table["adjusted_ror"].null_count():
            yield f"Pairs with no adjusted ROR, which a zero cell or the covariates leave undefined: {lacking:,}."
