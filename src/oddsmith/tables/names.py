"""Finding columns by name, and naming them in messages."""

import re
from collections.abc import Iterable, Sequence

from oddsmith.errors import InputError, suggest
from oddsmith.findings import Choice, Finding
from oddsmith.tables.cells import tidy

_AMOUNT_WORDS = {
    *("n", "count", "score", "age", "days", "weeks", "months", "years", "time", "visits"),
    *("dose", "parity", "children", "total", "duration", "weight", "height", "bmi", "cd", "load", "kg", "cm"),
    *("cost", "costs", "charges", "income"),
}


def name_key(name: str) -> str:
    """`Weight Kg`, `weight_kg` and `weight.kg` share a key. `cd4` and `cd4%` do not."""
    return re.sub(r"[ _.]+|(?<=\w)-(?=\w)", " ", tidy(name).casefold()).strip()


def name_words(name: str) -> list[str]:
    """The lower-case words of `patientID`, `d.time` or `Weight (kg)`."""
    return re.findall(r"[^\W\d_]+|\d+|#", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def names_an_amount(name: str) -> bool:
    return not _AMOUNT_WORDS.isdisjoint(name_words(name))


def matching(name: str, columns: Sequence[str]) -> list[str]:
    """The column with just this name; failing that, those that differ only in case or spacing."""
    if name in columns:
        return [name]
    for key in (lambda text: tidy(text).casefold(), name_key):
        if found := [column for column in columns if key(column) == key(name)]:
            return found
    return []


def find_column(name: str, columns: Sequence[str], file: str, purpose: str = "") -> str:
    """The column that `name` means. `purpose`, such as "--outcome", goes in the error if there is none."""
    found = matching(name, columns)
    if len(found) == 1:
        return found[0]
    asked = f"{name!r} ({purpose})" if purpose else repr(name)
    if found:
        raise InputError(f"In {file}, {asked} could be any of {listed(found)}. Rename all but one.")
    raise InputError(f"{file} has no column {asked}.{suggest(name, columns) or describe_columns(columns)}")


def pick_part(choice: str, names: Sequence[str], file: str) -> str:
    """The sheet, or member of a zip, that --sheet means."""
    for name in names:
        if choice.strip().casefold() in (name.strip().casefold(), name.casefold().rpartition("/")[2]):
            return name
    if choice.isdecimal() and 1 <= int(choice) <= len(names):
        return names[int(choice) - 1]
    raise InputError(f"{file} has nothing called {choice!r}. Give one of {listed(names, 12)} as --sheet.")


def which_part(opening: str, names: Sequence[str]) -> Finding:
    choices = [Choice(f"Read {name!r}", {"sheet": name}) for name in names[:12]]
    return Finding("which_sheet", "stop", None, f"{opening} {listed(names, 12)}. Choose one.", choices)


def describe_columns(columns: Sequence[str]) -> str:
    if len(columns) == 1 and re.search(r"[,;].*[,;]", columns[0]):
        return (
            f" Each row is one cell, headed {listed(columns)}. Split it with a spreadsheet's Text to Columns."
        )
    if len(columns) == 1:
        return f" Its one column is {listed(columns)}; if it should have more, give --delimiter."
    return f" Its columns are {listed(columns, 12)}; if those are not its names, give --header-row."


def listed(values: Iterable[object], most: int = 5, *, quoted: bool = True) -> str:
    """`'a', 'b' and 3 more`, with long values cut short."""
    texts = [str(value) for value in values]
    short = [text if len(text) <= 60 else text[:57] + "..." for text in texts[:most]]
    shown = [repr(text) if quoted else text for text in short]
    if len(texts) > most:
        shown.append(f"{len(texts) - most:,} more")
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
