"""`oddsmith fit`."""

from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

import oddsmith
from oddsmith.cli.flags import with_flags
from oddsmith.cli.studies import STUDY_FILES, run_and_report
from oddsmith.study.options import StudyOptions


@with_flags(StudyOptions)
def command(
    data: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None,
    /,
    *,
    out: Path,
    study: Path | None = None,
    **given: Any,
) -> None:
    """Fit and validate a risk model. Writes model.json, results.json, report.html and study.toml.

    Parameters
    ----------
    data
        The patient table, or - for standard input.
    out
        The folder to write to.
    study
        A study.toml to repeat. Other options override it.
    """
    run_and_report(
        lambda progress: oddsmith.fit(data, study=study, progress=progress, **given),
        out,
        (data, study),
        STUDY_FILES,
    )
