"""A column's role and kind, as the options that give them."""

from oddsmith.app.given import Given, added, without
from oddsmith.cohorts.check import Check, ColumnSummary

ROLE_OPTIONS = {
    "outcome": "outcome",
    "patient": "group",
    "follow-up time": "follow_up",
    "weight": "weights",
    "site": "sites",
    "date": "time",
    "existing score": "against",
}
ROLES = ("predictor", "left out", *ROLE_OPTIONS)
KIND_OPTIONS = {"number": "numeric", "category": "categorical"}
OF_THE_OUTCOME = ("event", "event_at_least", "outcome_as", "competing", "event_name")


def as_asked(column: ColumnSummary, given: Given) -> tuple[str, str]:
    """Its role and kind, for when the latest options could not be checked and `column` is from earlier ones."""
    roles = [role for role, option in ROLE_OPTIONS.items() if given.get(option) == column.name]
    roles += ["left out"] * (column.name in given.get("exclude", []))
    roles += ["predictor"] * (column.name in given.get("allow", []) or column.role in ROLE_OPTIONS)
    kinds = [kind for kind, option in KIND_OPTIONS.items() if column.name in given.get(option, [])]
    return [*roles, column.role][0], [*kinds, column.kind][0]


def with_role(given: Given, found: Check, column: str, role: str) -> Given:
    before = given
    for option in (*ROLE_OPTIONS.values(), "exclude", "allow"):
        given = without(given, option, column)
    if role == "left out":
        return added(given, {"exclude": [column]})
    if role in ROLE_OPTIONS:
        return added(without(given, "predictors", column), {ROLE_OPTIONS[role]: column})
    if "predictors" in given:
        return added(given, {"predictors": [column]})
    # Allowing a column also silences the question of a leak, so it is only for one that a guard left out.
    by_guard = given == before and any(entry.column == column for entry in found.excluded)
    return added(given, {"allow": [column]}) if by_guard else given


def for_its_outcome(given: Given, before: Given) -> Given:
    """What was said of one outcome must not pass to the next."""
    if before.get("outcome") in (None, given.get("outcome")):
        return given
    return {
        name: value
        for name, value in given.items()
        if name not in OF_THE_OUTCOME or before.get(name) != value
    }
