"""`oddsmith demo`."""

from pathlib import Path

import oddsmith
from oddsmith.cli.studies import STUDY_FILES, run_and_report
from oddsmith.datasets import demo


def command(*, out: Path = Path("oddsmith-demo")) -> None:
    """Fit a model to a real HIV trial, ACTG 175, to see what oddsmith writes.

    Parameters
    ----------
    out
        The folder to write to.
    """
    run_and_report(
        lambda progress: oddsmith.fit(
            demo.PATH,
            demo.OUTCOME,
            labels=demo.LABELS,
            event_name="disease progression",
            compare="papers",
            progress=progress,
        ),
        out,
        (),
        STUDY_FILES,
    )
