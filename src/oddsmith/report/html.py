"""The report as one HTML file that needs no network and no JavaScript."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import count

from jinja2 import Environment, PackageLoader, StrictUndefined, Template
from markupsafe import Markup

from oddsmith.model.schema import ModelFile
from oddsmith.report import names, svg, text
from oddsmith.report.compose import compose
from oddsmith.report.document import Document
from oddsmith.study.results import Results


def render(results: Results, model: ModelFile | None) -> str:
    """The same results always give the same bytes."""
    return render_document(compose(results, model))


def render_document(document: Document) -> str:
    numbers: defaultdict[tuple[str, str], Iterator[int]] = defaultdict(lambda: count(1))
    return _template().render(
        document=document, number=lambda kind, part: f"{part}{next(numbers[kind, part])}"
    )


@cache
def _template() -> Template:
    environment = Environment(
        loader=PackageLoader("oddsmith.report"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_printable,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
    )
    environment.globals.update(svg=svg, SIMULATED=names.SIMULATED)
    for name in environment.list_templates():
        environment.get_template(name)
    return environment.get_template("report.html")


def _printable(value: object) -> object:
    return text.plain(value) if isinstance(value, str) and not isinstance(value, Markup) else value
