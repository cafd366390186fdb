"""Giving each column its one role. Nothing here sees the outcome's values."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from oddsmith.cohorts.guards import unusable
from oddsmith.cohorts.guards.tally import Tally
from oddsmith.cohorts.options import TableOptions
from oddsmith.encoding.levels import FEWEST_GAPS, POOL
from oddsmith.errors import InputError
from oddsmith.findings import Choice, Finding
from oddsmith.inputs.dataset import Dataset, TypedColumn
from oddsmith.inputs.learn import learn_column
from oddsmith.model.derivations import Derivation, steps_to
from oddsmith.tables.names import listed
from oddsmith.tables.source import Source

Role = Literal[
    "outcome",
    "predictor",
    "patient",
    "follow-up time",
    "weight",
    "site",
    "date",
    "existing score",
    "left out",
]
MEASURED = ("predictor", "follow-up time", "weight", "existing score")
BY_USER, NOT_CHOSEN, RESERVED = (
    "left out on request",
    "not among the chosen predictors",
    "used for another purpose",
)
BEHIND_THE_OUTCOME = "the outcome or its time was worked out from it"
ONLY_RARE_VALUES_VARY = "it varies only in values that one or two patients have"
HOPELESS = ("empty", "constant", ONLY_RARE_VALUES_VARY, unusable.ONLY_WITHOUT_OUTCOME)
"""Faults that no option overrules."""


@dataclass(frozen=True)
class Excluded:
    column: str
    reason: str


def named_roles(options: TableOptions) -> dict[str, Role]:
    """The roles that the user gave. A site or a date that is also named as a predictor is one."""
    roles: list[tuple[str | None, Role]] = [
        (options.sites, "site"),
        (options.time, "date"),
        (options.group, "patient"),
    ]
    roles += [(name, "predictor") for name in options.predictors if name not in options.exclude]
    roles += [
        (options.against, "existing score"),
        (options.weights, "weight"),
        (options.follow_up, "follow-up time"),
    ]
    return {name: role for name, role in [*roles, (options.outcome, "outcome")] if name is not None}


def check_roles(options: TableOptions, source: Source) -> None:
    taken = {"outcome": options.outcome, "follow-up time": options.follow_up, "weight": options.weights}
    for role, name in taken.items():
        if name in options.predictors:
            raise InputError(f"{name!r} is the {role}, so it cannot be one of --predictors.")
        if name and [*taken.values(), options.against].count(name) > 1:
            raise InputError(f"{name!r} is the {role}, so it cannot serve another purpose too.")
    if both := [name for name in options.exclude if name in options.allow]:
        raise InputError(f"{listed(both)} cannot be in both --exclude and --allow.")
    if options.outcome is not None and not set(source.repeated) & set(options.exclude):
        source.refuse_repeats([options.outcome, *options.predictors])


def behind_the_outcome(options: TableOptions, derivations: Sequence[Derivation]) -> list[str]:
    """The columns that the outcome or its time was worked out from. Nothing worked out from those two may predict."""
    ends = {name for name in (options.outcome, options.follow_up) if name}
    behind = [name for step in steps_to(ends, derivations) for name in step.reads]
    for step in derivations:
        used = step.name not in (*ends, *behind, *options.exclude, options.weights)
        if used and any(ends & set(own.reads) for own in steps_to([step.name], derivations)):
            raise InputError(
                f"{step.name!r} (--derive) is worked out from the outcome or its time, so it cannot be a predictor."
            )
    return behind


def insisted(name: str, options: TableOptions) -> bool:
    return name in options.predictors or name in options.allow


def faults(table: Dataset, tallies: Mapping[str, Tally], outcome: str | None) -> dict[str, str | None]:
    """For each column but the outcome, why it cannot be a predictor."""
    found = {name: _fault(own, tallies.get(name)) for name, own in table.columns.items() if name != outcome}
    added = [name for name in unusable.bookkeeping(table.columns) if found.get(name, "dates") is None]
    return found | dict.fromkeys(added, unusable.BOOKKEEPING)


def nothing_left(tally: Tally) -> bool:
    """Whether a column says nothing once its rare text is gone."""
    levels = [level for level in tally.levels or () if level != POOL]
    return tally.levels is not None and (
        not levels or (len(tally.values) == 1 and tally.gap_rows < FEWEST_GAPS)
    )


def kept_identifiers(faults: Mapping[str, str | None], predictors: Sequence[str]) -> Iterator[Finding]:
    for name in predictors:
        if faults[name] in (unusable.IDENTIFIER, unusable.ROW_NUMBER, unusable.PERSONAL):
            message = (
                f"{name!r} looks like {faults[name]}. It was kept as asked; be sure that it names no patient."
            )
            yield Finding("identifier_kept", "warning", name, message)


def _fault(column: TypedColumn, tally: Tally | None) -> str | None:
    """Why a column cannot be a predictor. Dates and text have no tally."""
    if column.kind == "date":
        return "dates"
    # A column that the reader stopped on must not be left out in silence for the way it then looks.
    doubtful = column.in_doubt and not unusable.named_as_identifier(column.name)
    if tally is None:
        if doubtful or unusable.has_common_values(column.name, column.cells):
            return None
        return unusable.text_reason(column.name, column.cells) if column.cells.count() else "empty"
    reason = unusable.reason(tally, column.cells)
    asked_for = column.hints.kind == "categorical" and 2 * len(tally.values) <= len(column.cells)
    return None if (asked_for or doubtful) and reason not in ("empty", "constant") else reason


def left_out(faults: Mapping[str, str | None], options: TableOptions) -> dict[str, str]:
    """The columns that are not predictors, and why."""
    reasons, roles = {}, named_roles(options)
    for name, found in faults.items():
        if name in options.exclude:
            reasons[name] = BY_USER
        elif roles.get(name, "predictor") != "predictor":
            reasons[name] = found if found == unusable.IDENTIFIER else RESERVED
        elif options.predictors and not insisted(name, options):
            reasons[name] = NOT_CHOSEN
        elif found in HOPELESS or (found and not insisted(name, options)):
            reasons[name] = found
    return reasons


def as_predictor(column: TypedColumn, tally: Tally | None, options: TableOptions) -> TypedColumn:
    """Read as levels a chosen column that is a tick box (1 or empty), or the code of a group."""
    name, findings = column.name, list(column.findings)
    if column.kind == "date":
        message = f"{name!r} holds dates, which cannot be a predictor. Work out an age or a number of days from them."
        choice = Choice("Or read them as categories", {"categorical": [name]})
        return replace(
            column, findings=[*findings, Finding("date_as_predictor", "stop", name, message, [choice])]
        )
    if column.kind in ("category", "text"):
        return column
    if (
        tally
        and column.hints.kind is None
        and unusable.is_group_code(tally)
        and name not in options.predictors
    ):
        message = f"{name!r} names groups, so it was read as categories."
        findings.append(
            Finding("group_codes", "note", name, message, [Choice("Read it as numbers", {"numeric": [name]})])
        )
    elif tally and len(tally.values) > 1:
        return column
    typed = learn_column(column.cells, replace(column.hints, kind="categorical"))
    return replace(typed, findings=[*findings, *typed.findings])


def left_out_notes(reasons: Mapping[str, str], options: TableOptions) -> Iterator[Finding]:
    by_reason: dict[str, list[str]] = {}
    for name, reason in reasons.items():
        if reason not in (BY_USER, NOT_CHOSEN) and named_roles(options).get(name, "predictor") == "predictor":
            by_reason.setdefault(reason, []).append(name)
    for reason, names in by_reason.items():
        choices = [] if reason in (*HOPELESS, "dates") else [Choice("Keep", {"allow": names[:10]})]
        yield Finding(
            "left_out",
            "note",
            names[0] if len(names) == 1 else None,
            f"Left out ({reason}): {listed(names, 10)}.",
            choices,
        )
