"""`oddsmith export`: the model where it will be used."""

from pathlib import Path
from typing import Any

from oddsmith.cli.console import console
from oddsmith.cli.flags import with_flags
from oddsmith.exports.options import ExportOptions
from oddsmith.exports.wording import caveats, subject
from oddsmith.files import refuse_overwrite
from oddsmith.saved import load_model


@with_flags(ExportOptions)
def command(model: Path, /, *, to: str, out: Path, **given: Any) -> None:
    """Turn a saved model into a calculator, score card, workbook or SQL.

    Parameters
    ----------
    model
        The model.json that `oddsmith fit` wrote.
    to
        calculator (an offline web page), points (a point score's card), xlsx (a workbook) or sql (a query).
    out
        The file to write: .html for a calculator or score card, .xlsx for a workbook.
    """
    refuse_overwrite([out], [model, model / "model.json"])
    saved = load_model(model)
    saved.export(to, out, **given)
    for line in (f"Wrote {out}. {subject(saved)}.", *caveats(saved)):
        console(stderr=True).print(line, soft_wrap=True)
