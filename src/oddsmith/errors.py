"""One root error and one root warning."""

from collections.abc import Iterable
from difflib import get_close_matches


class OddsmithError(Exception):
    """Anything oddsmith raises on purpose. The command line prints its message and exits with 2."""


class InputError(OddsmithError, ValueError):
    """A file, column, value or option cannot be used. The message names it and gives the remedy."""


class ConvergenceError(OddsmithError, ArithmeticError):
    """A fit did not reach its optimum, so there is no model to return."""


class OddsmithWarning(UserWarning):
    """Something that changes how a result should be read."""


def suggest(name: str, known: Iterable[str]) -> str:
    """Return " Did you mean 'x'?" for the known name nearest to `name`, or "" if none is near."""
    spellings = {candidate.casefold(): candidate for candidate in known}
    nearest = get_close_matches(name.casefold(), spellings, n=1)
    return f" Did you mean {spellings[nearest[0]]!r}?" if nearest else ""
