"""Where commands print: results to stdout, progress and notes to stderr."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console


def console(*, stderr: bool = False) -> Console:
    """A console that prints users' text as it is, never as markup."""
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False)


@contextmanager
def progress_bar() -> Iterator[Callable[[str, int, int], None]]:
    """Yield a `progress(stage, done, total)` callback that draws a bar when stderr is a terminal."""
    screen = console(stderr=True)
    if not screen.is_terminal:
        yield lambda stage, done, total: None
        return
    from rich.progress import Progress

    with Progress(console=screen, transient=True) as bar:
        task = bar.add_task("Reading", total=None)
        yield lambda stage, done, total: bar.update(task, description=stage, completed=done, total=total)
