"""Filling the templates of the two exports that are web pages."""

from base64 import b64encode
from hashlib import sha256
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from oddsmith.exports import wording
from oddsmith.model.schema import ModelFile


def page(template: str, model: ModelFile, **content: Any) -> str:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template(template).render(model=model, wording=wording, **content) + "\n"


def script(name: str) -> tuple[str, str]:
    """A script's text, and the digest by which a page's security policy lets it alone run."""
    text = (files(__package__) / "templates" / name).read_text(encoding="utf-8")
    return text, "sha256-" + b64encode(sha256(text.encode()).digest()).decode()
