"""Reading a dashboard export or a drug map, whose cells are all taken as text."""

from collections.abc import Sequence

import polars as pl

from oddsmith.errors import InputError
from oddsmith.files import PathLike
from oddsmith.tables.distinct import as_text
from oddsmith.tables.formats import open_source
from oddsmith.tables.names import listed, matching
from oddsmith.tables.options import ReadOptions
from oddsmith.tables.source import cells_of


def read_text_table(
    path: PathLike, headings: Sequence[str], what: str, optional: Sequence[str] = ()
) -> pl.DataFrame:
    """The columns under `headings`, and any of `optional`. `what` names the kind of file that was expected."""
    source = open_source(path, ReadOptions(), headings)
    if lacking := [heading for heading in headings if not matching(heading, source.names)]:
        raise InputError(f"{path} is not {what}: it has no column {listed(lacking, 3)}.")
    present = [heading for heading in optional if matching(heading, source.names)]
    names = {heading: source.find(heading) for heading in [*headings, *present]}
    source.refuse_repeats(list(names.values()))
    return pl.concat(
        pl.DataFrame({heading: as_text(cells_of(batch, name)) for heading, name in names.items()})
        for batch in source.batches()
    )
