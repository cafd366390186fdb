"""The studies in the app's folder, whether the app or the command line wrote them."""

import datetime as dt
import hashlib
import json
import re
import tomllib
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from textwrap import wrap

from pydantic import TypeAdapter

from oddsmith.app.copies import file_name
from oddsmith.app.given import command
from oddsmith.errors import InputError
from oddsmith.files import write_files
from oddsmith.options import Options
from oddsmith.study.folder import OUR_FILES
from oddsmith.study.results import Verdict

LONGEST_NAME, LONGEST_PART = 60, 26
_VERDICT: TypeAdapter[Verdict | None] = TypeAdapter(Verdict | None)


@dataclass(frozen=True)
class Shelved:
    folder: Path
    files: list[str]
    """Those that may be served: the study's own, and no link to elsewhere."""
    written: dt.datetime
    data: str
    subject: str
    simulated: bool
    verdict: Verdict | None

    @property
    def name(self) -> str:
        return self.folder.name

    def command(self) -> str | None:
        """As the app ran it; failing that, from its study file."""
        with suppress(OSError):
            return _note(self.folder).read_text("utf-8")
        if "study.toml" not in self.files:
            return None
        data = []
        with suppress(ValueError):
            named = tomllib.loads((self.folder / "study.toml").read_text("utf-8-sig")).get("data")
            data = [] if named else [self.data]
        return command("fit", data, Options, {}, study=f"{self.name}/study.toml", out=f"{self.name}-again")


def studies(shelf: Path) -> list[Shelved]:
    """The newest first."""
    found = filter(None, (study(shelf, path.name) for path in shelf.glob("*")))
    return sorted(found, key=lambda each: each.written, reverse=True)


def study(shelf: Path, name: str) -> Shelved | None:
    folder = shelf / name
    try:
        name.encode()
        if folder.resolve().parent != shelf:
            return None
        figures = [
            path for path in sorted(folder.glob("figures/*")) if path.suffix in (".svg", ".pdf", ".png")
        ]
        paths = [path for path in (*(folder / own for own in OUR_FILES), *figures) if path.is_file()]
        files = [
            p.relative_to(folder).as_posix() for p in paths if p.resolve().is_relative_to(folder.resolve())
        ]
        if "results.json" not in files:
            return None
        results = json.loads((folder / "results.json").read_bytes())
        data, written = results["data"], dt.datetime.fromtimestamp((folder / "results.json").stat().st_mtime)
        subject = results.get("event_name") or f"{data['outcome']}: {data['event']}"
        verdict = _VERDICT.validate_python(results.get("verdict"))
        return Shelved(folder, files, written, data["name"], subject, data["simulated"], verdict)
    except (OSError, ValueError, KeyError, TypeError):  # Not a study, but some other folder of the user's.
        return None


def reserve(shelf: Path, name: str, *parts: str) -> Path:
    """Make a new folder, so that no study is ever written over. With no `name`, it is named from `parts`."""
    if name and (name != file_name(name) or len(name) > LONGEST_NAME):
        raise InputError(
            f"--out cannot be {name!r}. Give a plain name of up to {LONGEST_NAME} letters, with none of "
            '/ \\ : * ? " < > |.'
        )
    starts = [start for part in parts for start in wrap(re.sub(r"[/\\]", "_", part), LONGEST_PART)[:1]]
    stem = file_name("-".join(start.strip("-") for start in starts))
    for each in [name] if name else (f"{stem}-{n}".removesuffix("-1") for n in count(1)):
        with suppress(FileExistsError):
            (shelf / each).mkdir(parents=True)
            return shelf / each
    raise InputError(f"There is already something called {name!r} in {shelf}. Choose another --out.")


def note_command(folder: Path, text: str) -> None:
    write_files({_note(folder): text})


def _note(folder: Path) -> Path:
    """Beside the studies, which stay just as the command line writes them. It lapses if the results change."""
    digest = hashlib.sha256(folder.name.encode() + (folder / "results.json").read_bytes()).hexdigest()
    return folder.parent / ".commands" / digest[:32]
