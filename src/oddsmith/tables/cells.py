"""What the text of one cell means. Every reader, scorer and export follows these rules.

A cell in a categorical column is looked up by its `level_key`, in this order: the column's own missing
codes, its levels and their aliases, then `GAP_WORDS`. So `NA` or `-` is a level where training kept it
as one, and a gap elsewhere.
"""

import re
import unicodedata
from collections.abc import Sequence

SPREADSHEET_ERRORS = frozenset(
    {"#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#spill!", "#calc!"}
    # As Excel writes the commonest of them to CSV in Spanish, Portuguese, French and German.
    | {
        "#n/d",
        "#¡div/0!",
        "#¡valor!",
        "#¡ref!",
        "#¿nombre?",
        "#valor!",
        "#valeur!",
        "#nv",
        "#wert!",
        "#bezug!",
    }
)
GAP_WORDS = SPREADSHEET_ERRORS | {
    *("", "na", "n/a", "n.a.", "<na>", "nan", "null", "\\n"),
    *("?", ".", "-", "--", "–", "—"),
}
"""Keys that mean a gap. `None` and `unknown` are real answers, so they are not here."""

NO_RESULT_WORDS = frozenset(
    {"unknown", "unk", "missing", "refused", "declined", "pending", "don't know", "no result", "no data"}
    | {f"not {what}" for what in ("done", "known", "recorded", "measured", "tested", "assessed")}
    | {f"not {what}" for what in ("available", "applicable", "specified", "stated", "reported", "given")}
)
"""Keys that are gaps among numbers, but levels among categories."""

NOT_DETECTED_WORDS = frozenset(
    {"tnd", "target not detected", "not detected", "none detected", "undetected", "undetectable"}
    | {"ldl", "<ldl", "< ldl", "bdl", "<lod", "< lod", "below detection", "below detection limit"}
)
"""Keys that are 0 among numbers. `ND` is not one: it also stands for "not done"."""

YES_NO = (("yes", "no"), ("y", "n"), ("true", "false"), ("t", "f"))

EITHER_MARK = r"[1-9][0-9]{0,2}[.,][0-9]{3}"
"""`1,234` and `1.234`: a whole number under one convention, and a fraction under the other."""

FEWEST_TO_QUOTE = 3
"""Text that fewer patients have could name one of them, so it goes into no file."""

FULL_WIDTH = {code: code + 0xFEE0 for code in range(0x21, 0x7F)}
"""The forms of ASCII that an East Asian keyboard types."""

_HALF_WIDTH = {wide: code for code, wide in FULL_WIDTH.items()}
_WHOLE_NUMBER = re.compile(r"(-?[0-9]+)\.0+")


def level_key(text: str) -> str:
    """The key under which spellings are one level.

    White space (no-break spaces too) is trimmed and each run of it becomes one space, letters are
    lowered and accents composed, and a whole number loses a fraction of zeros. No other digit is
    touched, because `008` and `8`, or `250.1` and `250.10`, are different diagnosis codes.

    >>> level_key(" Over  a YEAR"), level_key("1.0"), level_key("250.10")
    ('over a year', '1', '250.10')
    """
    key = tidy(text).lower()
    whole = _WHOLE_NUMBER.fullmatch(key)
    return whole[1] if whole else key


def loose_key(key: str) -> str:
    """A `level_key` without full-width letters, or the stop or comma that ends a word.

    >>> loose_key("male".translate(FULL_WIDTH)), loose_key("male."), loose_key("250.")
    ('male', 'male', '250.')
    """
    key = key if key.isascii() else key.translate(_HALF_WIDTH)
    bare = key.rstrip(" .,;。")
    return bare if bare[-1:].isalpha() else key


def tidy(text: str) -> str:
    """A cell or header as it is shown: single spaces, none at the ends, and composed accents."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).replace("\u200b", "").replace("\ufeff", "")
    return " ".join(text.replace("\0", "").split())


def unescaped(text: str) -> str:
    """Without the apostrophe, or the `="007"`, that makes a spreadsheet take a cell as it is."""
    if text.startswith('="') and text.endswith('"') and text.count('"') == 2:
        return text[2:-1]
    return text[1:] if text.startswith(("'=", "'+", "'-", "'@")) else text


def declared_no(levels: Sequence[str]) -> str | None:
    """The "no" level of a yes/no, y/n, true/false or t/f column; None for any other column.

    A yes/no column may have further levels, such as "unknown". Single letters may not: N is not "no"
    beside A, B and Y.
    """
    spelled = {level_key(level): level for level in levels}
    for yes, no in YES_NO:
        if yes in spelled and no in spelled and (len(no) > 1 or len(spelled) == 2):
            return spelled[no]
    return None


def comma_as_point(key: str) -> str:
    """`2,5` as `2.5`, and `1,0` as `1`, for a file with decimal commas."""
    whole, comma, fraction = key.partition(",")
    return (
        level_key(f"{whole}.{fraction}")
        if comma and whole.lstrip("-").isdigit() and fraction.isdigit()
        else key
    )


def plain_number(key: str) -> float | None:
    return float(key) if key.isascii() and key.removeprefix("-").replace(".", "", 1).isdigit() else None
