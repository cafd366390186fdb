"""`oddsmith app`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter, validators


def command(
    *,
    port: Annotated[int, Parameter(validator=validators.Number(gte=0, lte=65535), show_default=False)] = 0,
    no_browser: Annotated[bool, Parameter(negative=(), show_default=False)] = False,
    folder: Path = Path("~/oddsmith-studies"),
) -> None:
    """Do the whole job in your browser, on this computer. Prints the app's address, and runs until stopped.

    Parameters
    ----------
    port
        The port to listen on. If unset, any free one.
    no_browser
        Only print the address.
    folder
        Where studies are kept, each in a folder of its own.
    """
    from oddsmith.app.server import serve

    serve(folder.expanduser(), port, open_browser=not no_browser)
