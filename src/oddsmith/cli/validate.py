"""`oddsmith validate`."""

from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

import oddsmith
from oddsmith.cli.flags import with_flags
from oddsmith.cli.studies import run_and_report
from oddsmith.study.options import ExternalOptions


@with_flags(ExternalOptions)
def command(
    model: Annotated[str, Parameter(allow_leading_hyphen=True)],
    data: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None,
    /,
    *,
    out: Path,
    **given: Any,
) -> None:
    """Test a saved model on new patients. Writes report.html and results.json, and with --update a new model.json.

    Parameters
    ----------
    model
        The model.json that `oddsmith fit` wrote. With --risk, leave it out.
    data
        The new patients, with their outcomes.
    out
        The folder to write to.
    """
    run_and_report(lambda progress: oddsmith.validate(model, data, **given), out, (model, data))
