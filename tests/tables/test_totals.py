"""Rows that are not patients are known by their structure, in any language."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest

import oddsmith as om
from oddsmith.tables.body import patient_rows
from oddsmith.tables.source import Source

DATA = Path(__file__).parents[1] / "inputs" / "data"
HEADER = "kituo,umri,uzito,kifo\n"
GROUPS = {
    site: [(site, 20 + 3 * n + len(site), 50.5 + n, n % 2) for n in range(size)]
    for site, size in [("Moshi", 9), ("Tanga", 1), ("Iringa", 14)]
}
ROWS = [row for rows in GROUPS.values() for row in rows]


def lines(rows):
    return "".join(",".join(map(str, row)) + "\n" for row in rows)


def summary(label, how, rows=ROWS):
    return (label, *(round(float(how(column)), 2) for column in list(zip(*rows, strict=True))[1:]))


def test_the_invented_files(read):
    assert om.read_table(DATA / "footer.xlsx").height == 60
    key = (DATA / "key_below.csv").read_text()
    assert read(key).rows == 40
    spanish = key.replace("id,race,sex,age,died", "n,raza,sexo,edad,murió").replace("Code", "Clave")
    assert read(spanish.replace("=", " ")).rows == 40


@pytest.mark.parametrize(
    "footer",
    [
        [summary("Jumla", sum)],
        [summary("Wastani", np.mean)],
        [
            summary("Idadi", len),
            summary("Promedio", np.mean),
            summary("Mediana", np.median),
            summary("", max),
        ],
        [("Moshi na Tanga", "miaka", "kilo", "1=ndiyo")],
    ],
)
def test_a_footer_in_any_language(read, footer):
    assert read(HEADER + lines([*ROWS, *footer])).frame.rows() == ROWS


@pytest.mark.parametrize("total", [[], [summary("Jumla kuu", sum)]])
def test_subtotals(read, total):
    rows = [row for site, own in GROUPS.items() for row in [*own, summary(f"Jumla ya {site}", sum, own)]]
    table = read(HEADER + lines(rows + total))
    assert table.frame.rows() == ROWS and "3 rows of subtotals" in table.notes[0].message


def test_figures_under_words_are_a_footer_unless_they_are_codes(read):
    table = "edad,peso,talla,sexo,estado\n" + lines((30 + n, 60, 170, "MF"[n % 2], "sano") for n in range(30))
    assert read(table + "1,2,2,3,3\n").rows == 30
    assert read(table + "41,60,170,1,2\n42,61,171,1,2\n").rows == 32


def test_no_patient_is_taken_for_a_total():
    draw = np.random.default_rng(1)
    for _ in range(150):
        rows = draw.integers(10, 40)
        columns = {f"c{n}": draw.poisson(draw.choice([0.3, 1, 30]), rows) for n in range(draw.integers(2, 4))}
        frame = pl.DataFrame(columns).cast(pl.String)
        source = Source("a", frame.columns, list)
        assert patient_rows(frame, frame.columns, source, first=True, last=True).all()
