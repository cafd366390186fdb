"""The report as a Word file, to cut a manuscript from."""

from oddsmith.model.schema import ModelFile
from oddsmith.report.compose import compose
from oddsmith.report.word_writer import Writer
from oddsmith.study.results import Results


def render(results: Results, model: ModelFile | None) -> bytes:
    return Writer(compose(results, model)).write()
