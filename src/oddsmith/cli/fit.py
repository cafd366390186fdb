"""`oddsmith fit`."""

from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

import oddsmith
from oddsmith.cli.flags import COMMON, with_flags
from oddsmith.cli.studies import STUDY_FILES, run_and_report
from oddsmith.study.options import StudyOptions

# As many as fit on the first screen of the help.
COMMON_OPTIONS = (
    "outcome",
    "event",
    "event_at_least",
    "event_name",
    "follow_up",
    "horizon",
    "predictors",
    "exclude",
    "where",
    "weights",
    "model",
    "against",
    "docx",
)


@with_flags(StudyOptions, COMMON_OPTIONS)
def command(
    data: Annotated[str | None, Parameter(allow_leading_hyphen=True, group=COMMON)] = None,
    /,
    *,
    out: Annotated[Path, Parameter(group=COMMON)],
    study: Annotated[Path | None, Parameter(group="Running")] = None,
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
