"""Levels that are probably one level, mistyped."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping

from oddsmith.cohorts.guards.tally import Tally
from oddsmith.encoding.levels import FEWEST_ROWS_OF_A_LEVEL, MANY_LEVELS
from oddsmith.findings import Choice, Finding
from oddsmith.tables.cells import level_key

_GRADE = re.compile(r".*\d.*|(.*\s)?([ivx]+|[a-z])|.*[+-]")


def near_duplicates(rows: Mapping[str, int]) -> dict[str, str]:
    """Each level that looks like a slip for a commoner one, and that one.

    A slip differs only in punctuation or accents, is an initial (`M` beside `Male`), or is rare and one
    keystroke away. `Stage II` and `Stage III`, or `250.1` and `250.2`, are not slips.
    """
    levels = sorted(rows, key=lambda level: (-rows[level], level))
    bare: dict[str, str] = {}
    neighbours: dict[str, list[str]] = defaultdict(list)
    slips = {}
    for level in levels:
        letters = _letters(level)
        if (usual := bare.setdefault(letters or level, level)) != level:
            slips[level] = usual
        elif 2 <= len(letters) <= 60 and not _GRADE.fullmatch(level.lower()):
            # Two words are a keystroke apart if they match once each has lost a letter, or none.
            forms = [letters, *(letters[:index] + letters[index + 1 :] for index in range(len(letters)))]
            near = [other for form in forms if len(form) > 1 for other in neighbours[form]]
            if usuals := [
                other for other in near if rows[level] <= max(rows[other] / 20, min(3, rows[other] / 4))
            ]:
                slips[level] = max(usuals, key=rows.__getitem__)
            for form in forms:
                neighbours[form].append(level)
    if len(levels) <= 6:
        words = [level for level in levels if level.isalpha() and not _GRADE.fullmatch(level.lower())]
        for initial in (level for level in levels if len(level) == 1):
            if len(named := [word for word in words if word[0].lower() == initial.lower()]) == 1:
                slips[initial] = named[0]
    return slips


def _letters(level: str) -> str:
    plain = unicodedata.normalize("NFKD", level).casefold()
    return re.sub(r"[\u0300-\u036f_\s'’\"*`]|(?<!\d)[.,;](?!\d)|(?<=[^\W\d])-(?=[^\W\d])", "", plain)


def misspelt_levels(tally: Tally, confirmed: Collection[str]) -> Iterator[Finding]:
    """A small level would get an effect of its own by chance. A large one earns its effect, so it is only told."""
    rows = {tally.shown(position): int(count) for position, count in enumerate(tally.rows)}
    name, real = tally.name, set(map(level_key, confirmed))
    slips = {slip: usual for slip, usual in near_duplicates(rows).items() if level_key(slip) not in real}
    if not slips:
        return
    # Among many levels the small ones are pooled.
    small = [slip for slip in slips if rows[slip] < FEWEST_ROWS_OF_A_LEVEL and len(rows) <= MANY_LEVELS]
    pairs = "; ".join(
        f"{s!r} ({rows[s]:,}) and {slips[s]!r} ({rows[slips[s]]:,})" for s in (small or list(slips))[:3]
    )
    message = f"{name!r} has levels that look alike: {pairs}. If they mean the same, it is best to correct the file."
    choices = [
        Choice("Read the rarer as missing", {"na": {name: small}}),
        Choice("They differ", {"not_na": {name: small}}),
    ]
    yield Finding("similar_levels", "stop" if small else "warning", name, message, choices if small else [])
