"""Levels that are probably one level, mistyped."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Mapping

from oddsmith.cohort.guards.tally import Tally
from oddsmith.findings import Finding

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


def misspelt_levels(tally: Tally) -> Iterator[Finding]:
    rows = {tally.shown(position): int(count) for position, count in enumerate(tally.rows)}
    if slips := near_duplicates(rows):
        pairs = "; ".join(
            f"{slip!r} ({rows[slip]:,}) and {usual!r} ({rows[usual]:,})"
            for slip, usual in list(slips.items())[:3]
        )
        yield Finding(
            "similar_levels",
            "warning",
            tally.name,
            f"{tally.name!r} has levels that look alike but were kept apart: {pairs}. If they mean the same, "
            "correct the file.",
        )
