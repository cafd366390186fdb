"""The report as a Word file, to cut a manuscript from. It needs the optional python-docx."""

from importlib.util import find_spec

from oddsmith.errors import InputError
from oddsmith.model.schema import ModelFile
from oddsmith.study.results import Results


def require() -> None:
    """Fail now, before any fitting, if a Word file cannot be written."""
    if find_spec("docx") is None:
        raise InputError("--docx needs python-docx. Install it with: pip install python-docx")


def render(results: Results, model: ModelFile | None) -> bytes:
    require()
    from oddsmith.report.compose import compose
    from oddsmith.report.word_writer import Writer

    return Writer(compose(results, model)).write()
