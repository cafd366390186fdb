"""What the commands that run a study have in common."""

import warnings
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

from oddsmith.cli.console import console, progress_bar
from oddsmith.parallel import Progress
from oddsmith.study.folder import OUR_FILES, check_folder

STUDY_FILES = OUR_FILES[:4]


def run_and_report(
    run: Callable[[Progress], Any],
    out: Path,
    inputs: Collection[object],
    names: Collection[str] = STUDY_FILES[:2],
) -> None:
    """Check the folder first, so that no long run ends in a refusal."""
    check_folder(out, names, inputs)
    from oddsmith.api import DataWarning
    from oddsmith.report.terminal import summary

    with warnings.catch_warnings(), progress_bar() as progress:
        warnings.simplefilter("ignore", DataWarning)
        warnings.showwarning = lambda message, *rest, **named: console(stderr=True).print(
            f"Warning: {message}"
        )
        study = run(progress)
        progress("Writing the report", 0, 1)
        files = study.save(out)
    console().print(summary(study.results, files, study.model))
