"""`study.toml`: the data's path and every option, so that a study can be repeated or edited."""

import hashlib
import os
import re
import tomllib
import warnings
from contextlib import suppress
from pathlib import Path
from typing import Any

import tomli_w

from oddsmith import __version__
from oddsmith.errors import InputError, OddsmithWarning
from oddsmith.files import PathLike
from oddsmith.records.export import files_of

FORMAT_VERSION = 1
HEADER = "# Repeat this study with: oddsmith fit --study study.toml --out DIR\n"
CHANGES = {
    ("0.2.0", "smooth"): "the smooth model has been rebuilt",
    ("0.2.0", "stepwise"): "stepwise selection compares with the model that has every predictor",
    ("0.2.0", "youden"): "Youden's threshold for calibrated risks is the event rate",
    ("0.2.0", "impute"): "imputation has changed",
    **{
        ("0.2.0", f"weighted-{kind}"): "weighted models keep numbers with two values"
        for kind in ("chi2", "ig", "kl")
    },
}
"""By the release that made it, and the method or setting that it bears on."""


def data_fingerprint(source: Any) -> dict[str, str]:
    """Where the data is and what it held; nothing for a data frame or standard input."""
    if not isinstance(source, str | os.PathLike) or not (Path(source).is_file() or Path(source).is_dir()):
        return {}
    digest = hashlib.sha256()
    for path in files_of(source):  # One file, unless it is an export's folder.
        with path.open("rb") as file:
            hashlib.file_digest(file, lambda: digest)
    return {"data": str(Path(source).resolve()), "data_sha256": digest.hexdigest()}


def study_toml(fingerprint: dict[str, str], options: dict[str, Any], folder: Path) -> str:
    """Defaults are written too, so that a later release's defaults cannot change the study."""
    data = dict(fingerprint)
    if data:
        with suppress(ValueError):  # On Windows, no relative path leads to another drive.
            data["data"] = Path(os.path.relpath(data["data"], folder.resolve())).as_posix()
    given = {name: value for name, value in options.items() if value is not None}
    return HEADER + tomli_w.dumps(
        {"format_version": FORMAT_VERSION, "oddsmith_version": __version__, **data, **given}
    )


def _tell_changes(path: PathLike, release: str, options: dict[str, Any]) -> None:
    used = {
        options.get("model"),
        *options.get("compare", ()),
        options.get("threshold"),
        options.get("missing"),
    }
    for (since, name), change in CHANGES.items():
        if name in used and _numbers(release) < _numbers(since):
            warnings.warn(
                f"{path} is from oddsmith {release}. Since then {change}, so the numbers may differ.",
                OddsmithWarning,
                5,
            )


def _numbers(release: str) -> list[int]:
    return list(map(int, re.findall(r"\d+", release)))


def read_study(path: PathLike, data: Any = None) -> tuple[Any, dict[str, Any]]:
    """The data and options of a study file. `data` takes the place of the file that it names."""
    try:
        options = tomllib.loads(Path(path).read_text("utf-8-sig"))
    except FileNotFoundError:
        raise InputError(
            f"There is no study file {path}. Give the study.toml that `oddsmith fit` wrote."
        ) from None
    except ValueError as error:
        raise InputError(
            f"{path} is not a valid study file: {error}. Correct that line, and save it as UTF-8."
        ) from None
    version, named, checksum = (options.pop(key, None) for key in ("format_version", "data", "data_sha256"))
    if version not in (None, FORMAT_VERSION):
        raise InputError(f"{path} has format version {version}, from a later oddsmith. Upgrade oddsmith.")
    # The first release did not name itself, and a file written by hand has no format version.
    _tell_changes(path, str(options.pop("oddsmith_version", "0.1.0" if version else __version__)), options)
    if data is not None:
        return data, options
    if not isinstance(named, str):
        raise InputError(f"{path} names no data file. Give one: oddsmith fit DATA --study {path}")
    source = Path(path).resolve().parent / named
    if not source.exists():
        raise InputError(
            f"{path} names the data file {source}, which is not there. Give it: oddsmith fit DATA --study {path}"
        )
    if checksum and checksum != data_fingerprint(source)["data_sha256"]:
        warnings.warn(
            f"{source} has changed since this study was saved, so the numbers may differ.", OddsmithWarning, 4
        )
    return source, options
