"""Views read back as a reader would see them."""

import io
from html.parser import HTMLParser

from rich.console import Console

from oddsmith.report import html, terminal


class Page(HTMLParser):
    def __init__(self, results, model=None):
        super().__init__()
        self.source = html.render(results, model)
        self.tags, self.pieces, self.rows, self.cell = [], [], [], False
        self.feed(self.source)
        self.text = " ".join("".join(self.pieces).split())

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))
        if tag == "tr":
            self.rows.append([])
        if tag in ("td", "th"):
            self.cell = dict(attributes).get("class") != "strip"
            self.rows[-1] += [""] * self.cell

    def handle_endtag(self, tag):
        self.cell &= tag not in ("td", "th")
        self.pieces.append(" ")

    def handle_data(self, data):
        if self.lasttag != "style":
            self.pieces.append(data)
        if self.cell:
            self.rows[-1][-1] += data


def printed(results, files=(), width=90, model=None):
    """The terminal summary, on a console that would obey markup if it were given any."""
    screen = Console(file=io.StringIO(), width=width, color_system=None)
    screen.print(terminal.summary(results, files, model))
    return screen.file.getvalue()
