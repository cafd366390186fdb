"""A table of patients in; the same table out, with `risk`, `predicted` and `flags`."""

import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import IO, Any

import numpy as np
import polars as pl

from oddsmith.errors import OddsmithWarning
from oddsmith.files import PathLike, refuse_overwrite
from oddsmith.findings import Finding
from oddsmith.model.predict_options import PredictOptions
from oddsmith.model.predict_reasons import reasons
from oddsmith.model.schema import ModelFile
from oddsmith.model.scoring import Patients, flag_texts, score, stream_patients
from oddsmith.tables.distinct import Distinct
from oddsmith.tables.frames import with_index
from oddsmith.tables.source import cells_of
from oddsmith.tables.write import output_format, write_batches, write_csv
from oddsmith.threads import parallel_stream, using_cores

NOT_A_RISK = "This model is not calibrated: its `risk` ranks patients, but is not a probability."


@dataclass
class Summary:
    """What happened to the rows of one run."""

    rows: int = 0
    unscored: int = 0
    flagged: int = 0
    """Rows that have both a risk and a flag."""
    written: int = 0
    notes: list[Finding] = field(default_factory=list)
    """How the file was read."""


def caveats(model: ModelFile) -> list[str]:
    """What whoever reads this model's risks must be told."""
    return [*([] if model.calibrated else [NOT_A_RISK]), *model.notes]


@using_cores()
def predict(model: ModelFile, data: Any, options: PredictOptions) -> pl.DataFrame:
    summary = Summary()
    scored = _with_numbers(pl.concat(_scored(model, with_index(data), options, summary)), data)
    told = [note.message for note in summary.notes if note.severity == "warning"]
    for message in told if model.calibrated else [NOT_A_RISK, *told]:
        warnings.warn(message, OddsmithWarning, stacklevel=5)
    return scored


@using_cores()
def predict_to(model: ModelFile, data: Any, out: PathLike | IO[bytes], **options: Any) -> Summary:
    """As `predict`, but write the rows as they are scored: to a file by its suffix, or to a stream as CSV."""
    summary = Summary()
    batches = _scored(model, data, PredictOptions.parse(options), summary)
    if hasattr(out, "write"):
        write_csv(batches, out)  # type: ignore[arg-type]
        return summary
    refuse_overwrite([out], ["/dev/stdin" if isinstance(data, str) and data == "-" else data])
    if output_format(out) == ".xlsx":
        batches = iter([_with_numbers(pl.concat(batches), data)])
    write_batches(batches, out)
    return summary


def _scored(model: ModelFile, data: Any, options: PredictOptions, summary: Summary) -> Iterator[pl.DataFrame]:
    def each_batch() -> Iterator[tuple[Patients, pl.DataFrame]]:
        stream = stream_patients(model, data, options)
        for patients, batch in parallel_stream(
            lambda rows: (rows, _score_batch(model, rows, options.explain)), stream
        ):
            unscored = batch["risk"].null_count()
            summary.rows += batch.height
            summary.unscored += unscored
            summary.flagged += batch["flags"].count() - unscored
            summary.notes = patients.source.notes
            yield patients, batch

    listed = (
        (batch for _, batch in each_batch())
        if options.top is None
        else [_top(each_batch(), options.top, options.by)]
    )
    for batch in listed:
        summary.written += batch.height
        yield batch


def _score_batch(model: ModelFile, patients: Patients, explain: bool) -> pl.DataFrame:
    scores = score(model, patients)
    verdicts = pl.Series([model.non_event, model.event, None])
    ours = {
        "risk": pl.Series(scores.risk, nan_to_null=True),
        "predicted": verdicts.gather(np.where(np.isnan(scores.risk), 2, scores.risk >= model.threshold)),
        "flags": flag_texts(scores, patients),
        **(reasons(model, scores) if explain else {}),
    }
    theirs, taken = {}, {name.casefold() for name in (*patients.cells.columns, *ours)}
    for column in patients.cells:
        name = column.name
        if name.casefold() in ours:
            while name.casefold() in taken:
                name += "_input"
            taken.add(name.casefold())
        theirs[name] = column
    return pl.DataFrame(theirs | ours)


def _top(batches: Iterable[tuple[Patients, pl.DataFrame]], count: int, by: str | None) -> pl.DataFrame:
    """The highest risks of each group, followed by its unscored rows. Ties keep the file's order."""
    best: list[pl.DataFrame] = []
    unscored = []
    for patients, batch in batches:
        groups = pl.repeat("", batch.height, eager=True)
        if by is not None:
            distinct = Distinct(cells_of(patients.cells, patients.source.find(by, "--by")))
            groups = distinct.by_row(distinct.keys).fill_null("")
        names = batch.columns
        plain = pl.DataFrame(
            {"group": groups, "order": batch["risk"]} | {str(p): c for p, c in enumerate(batch)}
        )
        unscored.append(plain.filter(pl.col("order").is_null()))
        ranked = pl.concat([*best, plain.drop_nulls("order")])
        best = [ranked.filter(pl.col("order").rank("ordinal", descending=True).over("group") <= count)]
    numbered = pl.col("group").cast(pl.Float64, strict=False)
    listed = pl.concat([*best, *unscored]).sort(
        numbered, "group", "order", descending=[False, False, True], nulls_last=True, maintain_order=True
    )
    return pl.DataFrame(dict(zip(names, listed.drop("group", "order"), strict=True)))


def _with_numbers(scored: pl.DataFrame, data: Any) -> pl.DataFrame:
    """Turn a file's columns of text into numbers where nothing is lost by it: `48` does, `007` does not."""
    if hasattr(data, "columns"):
        return scored
    columns = {}
    own = scored.columns.index("risk")
    for position, name in enumerate(scored.columns):
        cells = columns[name] = cells_of(scored, name)
        if position >= own or cells.dtype != pl.String or not cells.count():
            continue
        for dtype in (pl.Int64, pl.Float64):
            numbers = cells.cast(dtype, strict=False)
            if numbers.count() == cells.count() and _same_text(numbers, cells):
                columns[name] = numbers
                break
    return pl.DataFrame(columns)


def _same_text(numbers: pl.Series, cells: pl.Series) -> bool:
    written = numbers.cast(pl.String)
    return bool((((written == cells) | (written == cells + ".0")) & (numbers.abs() < 1e15)).all())
