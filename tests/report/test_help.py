from oddsmith.cli import run


def test_the_help_of_fit_opens_with_one_screen_of_common_options(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    run(["fit", "--help"])
    lines = capsys.readouterr().out.splitlines()
    end = next(at for at, line in enumerate(lines) if line.startswith("╰"))
    screen = "\n".join(lines[:end])
    assert end < 40
    assert all(part in screen for part in ("Common options", "DATA", "--out ", "--outcome", "--model"))
