"""Writing measured figures into the docs, between markers that the prose leaves for them."""

from pathlib import Path

from matplotlib import rc_context

DOCS = Path(__file__).resolve().parents[1] / "docs"


def markdown_table(headings, rows):
    lines = [headings, ["---"] * len(headings), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)


def replace_section(page, name, content):
    start, end = f"<!-- {name} -->", f"<!-- end of {name} -->"
    text = (DOCS / page).read_text()
    (DOCS / page).write_text(f"{text[: text.index(start)]}{start}\n\n{content}\n\n{text[text.index(end) :]}")


def save_chart(figure, name):
    """With real text, and with no date or random ids, so that the same figures give the same file."""
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "oddsmith"}):
        figure.savefig(DOCS / "images" / f"{name}.svg", metadata={"Date": None})
