"""`oddsmith predict`."""

import sys
from typing import Annotated, Any

from cyclopts import Parameter

from oddsmith.cli.flags import with_flags
from oddsmith.model.predict_options import PredictOptions


@with_flags(PredictOptions)
def command(
    model: str,
    data: Annotated[str, Parameter(allow_leading_hyphen=True)],
    /,
    *,
    out: str | None = None,
    **given: Any,
) -> None:
    """Score patients with a saved model: their own columns, then risk, predicted and flags.

    Parameters
    ----------
    model
        The model.json that `oddsmith fit` wrote, or its folder.
    data
        The patients, or - for standard input. For a model with a recipe, the export: those who are due are scored.
    out
        A .csv, .tsv, .xlsx or .parquet file to write. Without it, CSV goes to standard output. With --top,
        .xlsx is a list to print.
    """
    from pathlib import Path

    from oddsmith.files import refuse_overwrite
    from oddsmith.model.predict import predict_to
    from oddsmith.saved import load_model
    from oddsmith.tables.names import counted

    out = None if out == "-" else out
    loaded = load_model(model)
    if out is not None:
        refuse_overwrite([out], [model, Path(model, "model.json")])
    summary = predict_to(loaded, data, sys.stdout.buffer if out is None else out, **given)
    sys.stdout.flush()

    lines = summary.lines(loaded)
    if out is not None:
        lines.append(f"Wrote {counted(summary.written, 'row')} to {out}.")
    print("\n".join(lines), file=sys.stderr)
