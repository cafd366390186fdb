"""Opening a model file."""

import json
from pathlib import Path

from pydantic import ValidationError

from oddsmith.errors import InputError
from oddsmith.files import PathLike
from oddsmith.model.schema import FORMAT_VERSION, ModelFile


def read_model(path: PathLike) -> ModelFile:
    file = Path(path) / "model.json" if Path(path).is_dir() else Path(path)
    if not file.is_file():
        raise InputError(f"There is no model file {file}. Give the model.json that `oddsmith fit` wrote.")
    remedy = "Use the model.json that `oddsmith fit` wrote, or fit the model again."
    try:
        content = json.loads(file.read_bytes())
    except (ValueError, RecursionError):
        raise InputError(f"{file} is damaged or is not a model file: it is not JSON. {remedy}") from None
    version = content.get("format_version") if isinstance(content, dict) else None
    if not isinstance(version, int) or (version <= FORMAT_VERSION and "terms" not in content):
        raise InputError(f"{file} is not a model file. {remedy}")
    if version > FORMAT_VERSION:
        raise InputError(
            f"{file} has format version {version}, from a later oddsmith; this one reads up to "
            f"version {FORMAT_VERSION}. Upgrade oddsmith."
        )
    try:
        return ModelFile.model_validate(content)
    except ValidationError as error:
        problem = error.errors()[0]
        place = ".".join(map(str, problem["loc"])) or "model"
        if problem["type"] in ("extra_forbidden", "union_tag_invalid"):
            remedy = "If a later oddsmith wrote it, upgrade oddsmith; otherwise fit the model again."
        raise InputError(f"{file} is damaged ({place}: {problem['msg']}). {remedy}") from None
