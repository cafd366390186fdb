"""`oddsmith sample-size`."""

from typing import Any

from oddsmith.cli.console import console
from oddsmith.cli.flags import with_flags
from oddsmith.metrics.sample_size import SampleSizeOptions, sample_size


@with_flags(SampleSizeOptions)
def command(**given: Any) -> None:
    """Work out how many patients a study needs, by Riley's three criteria."""
    from oddsmith.report.terminal import summary

    console().print(summary(sample_size(**given)))
