"""Writing files whole or not at all, and never over an input."""

import os
import secrets
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from oddsmith.errors import InputError

PathLike = str | os.PathLike[str]


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` only if the block finishes."""
    target = Path(path).resolve()
    if target.exists() and not target.is_file():
        raise InputError(f"Cannot write {path}: it is a folder or a device. Give a file name.")
    target.parent.mkdir(parents=True, exist_ok=True)
    scratch = target.with_name(f".{target.name}.{secrets.token_hex(4)}.part")
    try:
        yield scratch
        if target.exists():
            scratch.chmod(target.stat().st_mode)
        scratch.replace(target)
    finally:
        scratch.unlink(missing_ok=True)


def write_files(contents: Mapping[Path, str | bytes]) -> None:
    """Write a set of files, replacing none of them until all are on disk."""
    with ExitStack() as stack:
        for path, content in contents.items():
            scratch = stack.enter_context(replacing(path))
            scratch.write_bytes(content.encode() if isinstance(content, str) else content)


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Wait for any other run that is writing to the folder."""
    from filelock import FileLock

    folder.mkdir(parents=True, exist_ok=True)
    lock = folder / ".oddsmith.lock"
    with FileLock(lock):
        try:
            yield
        finally:
            with suppress(OSError):  # Windows lets go of the file only with the lock.
                lock.unlink()


def check_outputs(outputs: Iterable[Path], inputs: Iterable[object]) -> None:
    """Stop unless each output has a folder to go in, and none is an input."""
    outputs = list(outputs)
    for folder in {output.parent for output in outputs}:
        nearest = next(path for path in (folder, *folder.resolve().parents) if path.exists())
        if not nearest.is_dir() or not os.access(nearest, os.W_OK):
            raise InputError(
                f"Cannot write in {folder}: {nearest} is not a folder open to you. Choose another --out."
            )
    refuse_overwrite(outputs, inputs)


def refuse_overwrite(outputs: Iterable[PathLike], inputs: Iterable[object]) -> None:
    """Stop if an output is one of the inputs under any name. Inputs that are not paths are ignored."""
    sources = [Path(source) for source in inputs if isinstance(source, str | os.PathLike)]
    for output in map(Path, outputs):
        for source in sources:
            if output.exists() and source.exists() and output.samefile(source):
                raise InputError(
                    f"Writing {output} would overwrite the input {source}. Choose another --out."
                )
