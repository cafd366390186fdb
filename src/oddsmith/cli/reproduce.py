"""`oddsmith reproduce`."""

from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Parameter

import oddsmith
from oddsmith.cli.flags import with_flags
from oddsmith.cli.studies import run_and_report
from oddsmith.study.protocols.options import ProtocolOptions


@with_flags(ProtocolOptions)
def command(
    protocol: Literal["severity", "viral-load"],
    data: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None,
    /,
    *,
    out: Path,
    **given: Any,
) -> None:
    """Run a paper's whole protocol, with its published figures beside ours.

    Parameters
    ----------
    protocol
        severity: attribute-weighted logistic regression. viral-load: stepwise against naive Bayes.
    data
        Your own table. Without one, a simulated cohort is used.
    out
        The folder to write to.
    """
    run_and_report(
        lambda progress: oddsmith.reproduce(protocol, data, progress=progress, **given), out, (data,)
    )
