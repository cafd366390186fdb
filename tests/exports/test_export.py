import doctest

import pytest

from oddsmith.exports import formula, render, wording
from tests.exports import specimens


@pytest.fixture
def saved(tmp_path):
    specimens.every_kind().save(tmp_path / "model.json")
    return tmp_path / "model.json"


@pytest.mark.parametrize(
    ("to", "name"), [("calculator", "a.html"), ("points", "a.html"), ("xlsx", "a.xlsx"), ("sql", "a.sql")]
)
def test_the_command_writes_the_file_and_repeats_the_caveats(cli, saved, to, name):
    if to == "points":
        specimens.constant().model_copy(update={"notes": (specimens.NOTE,)}).save(saved)
    rows = ["--rows", 2] if to == "xlsx" else []
    code, out, err = cli("export", saved, "--to", to, "--out", saved.with_name(name), *rows)
    assert (code, out) == (0, "")
    assert specimens.NOTE in err
    assert saved.with_name(name).stat().st_size > 1000


def test_the_command_passes_its_options_on(cli, saved):
    out = saved.with_name("a.sql")
    cli("export", saved, "--to", "sql", "--out", out, "--table", "visits", "--dialect", "duckdb", "--flags")
    assert out.read_text("utf-8") == render(
        specimens.every_kind(), "sql", table="visits", dialect="duckdb", flags=True
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--to point --out a.html", "--to cannot be 'point'. Did you mean 'points'?"),
        ("--to xlsx --out a.csv", "End --out with .xlsx"),
        ("--to points --out card.pdf", "End --out with .html"),
        ("--to points --out card.html", "Fit again with --model points"),
        ("--to xlsx --out a.xlsx --table t", "--table belongs to --to sql, not --to xlsx"),
        ("--to xlsx --out a.xlsx --rows 0", "--rows cannot be '0'"),
        ("--to sql --out a.sql --dialect oracle", "--dialect cannot be 'oracle'"),
        ("--to sql --out a.sql --table a..b", "--table cannot be 'a..b'"),
        ("--to sql --out a.sql --risk-column AGE", "cannot tell the column 'AGE' from 'age'"),
        ("--to sql --out model.json", "would overwrite the input"),
    ],
)
def test_bad_input_is_named_and_nothing_is_written(cli, saved, monkeypatch, arguments, message):
    monkeypatch.chdir(saved.parent)
    before = saved.read_bytes()
    code, _, err = cli("export", ".", *arguments.split())
    assert code == 2 and message in err
    assert list(saved.parent.iterdir()) == [saved] and saved.read_bytes() == before


@pytest.mark.parametrize("module", [formula, wording])
def test_docstring_examples(module):
    assert doctest.testmod(module).failed == 0
