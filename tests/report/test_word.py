import io
from dataclasses import replace

import docx
import pytest

from oddsmith.report import figures, word
from tests.report import samples
from tests.report.page import Page
from tests.report.samples import AWKWARD, FORMULA

RESULTS = samples.simulated(
    replace(samples.fit(), labels={"cd4": "CD4\x00\x0b"}, sites=[], subgroups=[], stability=None)
)


@pytest.fixture(scope="module")
def file():
    return docx.Document(io.BytesIO(word.render(RESULTS, samples.model())))


def test_word_has_every_row_of_the_html_reports_tables(file):
    rows = [
        [" ".join(cell.text.replace("−", "-").split()) for cell in row.cells]
        for table in file.tables
        for row in table.rows
    ]
    expected = [
        [" ".join(cell.split()) for cell in row]
        for row in Page(RESULTS, samples.model()).rows
        if any(row[1:])
    ]
    assert len(expected) > 100
    assert [row for row in expected if row not in rows] == []
    assert all(any(name in cell for row in rows for cell in row) for name in AWKWARD)


def test_a_minus_sign_cannot_be_parted_from_its_number(file):
    cells = {cell.text for table in file.tables for row in table.rows for cell in row.cells}
    assert "−0.010 (−0.015 to −0.005)" in cells


def test_word_has_the_methods_the_equation_and_every_figure(file):
    prose = " ".join(paragraph.text for paragraph in file.paragraphs)
    assert "We validated the model by stratified 10-fold cross-validation" in prose
    assert "risk = 1 / (1 + exp(-S))" in prose
    assert len(file.inline_shapes) == len(figures.available(RESULTS, samples.model()))
    assert file.sections[0].header.paragraphs[0].text == f"Simulated data. Event: died = {FORMULA}"


def test_the_supplement_starts_a_page_and_is_numbered_apart(file):
    texts = [paragraph.text for paragraph in file.paragraphs]
    at = texts.index("Supplement")
    assert file.paragraphs[at].paragraph_format.page_break_before
    assert "Methods" in texts[:at] and "TRIPOD+AI checklist" in texts[at:]
    assert next(line for line in texts[at:] if line.startswith("Table ")).startswith("Table S1. ")
