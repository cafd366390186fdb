"""Telling a damaged file from a fault of ours: only what a library raises as it reads is laid to the file."""

import lzma
import os
import threading
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from gzip import BadGzipFile
from pathlib import Path
from xml.etree.ElementTree import ParseError
from xml.parsers.expat import ExpatError

from oddsmith.errors import InputError, OddsmithError

_STANDARD_ERROR = threading.Lock()


@contextmanager
def parsing(name: str) -> Iterator[None]:
    """Around a parser's call, and no code of ours. Each fails in its own way; those in Rust may even panic."""
    try:
        with _quiet():
            yield
    except BaseException as error:
        failed = isinstance(error, Exception) or type(error).__name__ == "PanicException"
        if not failed or isinstance(error, OddsmithError | PermissionError | UnicodeError):
            raise
        raise _damaged(name, error) from error


@contextmanager
def unpacking(name: str) -> Iterator[None]:
    """Around the reading of gzip, zip or XML, whose errors are known by their types."""
    try:
        yield
    except (
        zipfile.BadZipFile,
        BadGzipFile,
        zlib.error,
        lzma.LZMAError,
        EOFError,
        ExpatError,
        ParseError,
    ) as error:
        raise _damaged(name, error) from error
    except (RuntimeError, OSError, ValueError) as error:
        # zipfile raises these for a password, an unknown method or an offset that leads nowhere.
        trace = error.__traceback__
        while trace and trace.tb_next:
            trace = trace.tb_next
        if trace and trace.tb_frame.f_globals["__name__"].startswith("zipfile"):
            raise _damaged(name, error) from error
        raise


@contextmanager
def decoding(name: str) -> Iterator[None]:
    try:
        yield
    except UnicodeError as error:
        raise InputError(
            f"{name} is not all in one text encoding. Give its --encoding, or save it as UTF-8."
        ) from error


def _damaged(name: str, error: BaseException) -> InputError:
    reason = (str(error).splitlines() or [type(error).__name__])[0][:120]
    return InputError(
        f"{name} cannot be read{'' if type(error).__name__ == 'PanicException' else f' ({reason})'}. It may be "
        "damaged, cut short or protected by a password. Save it again, with no password."
    )


@contextmanager
def _quiet() -> Iterator[None]:
    """Rust prints a panic straight to the process's standard error, before Python can catch it."""
    with _STANDARD_ERROR, Path(os.devnull).open("wb") as nowhere:
        kept = os.dup(2)
        try:
            os.dup2(nowhere.fileno(), 2)
            yield
        finally:
            os.dup2(kept, 2)
            os.close(kept)
