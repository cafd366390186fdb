"""A table of patients in; the same table out, with `risk`, `predicted` and `flags`."""

import datetime as dt
import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import IO, Any

import numpy as np
import polars as pl

from oddsmith.errors import InputError, OddsmithWarning
from oddsmith.files import PathLike, refuse_overwrite
from oddsmith.findings import Finding
from oddsmith.inputs.flags import Flag
from oddsmith.model.predict_options import PredictOptions
from oddsmith.model.predict_reasons import reasons, reasons_in_words
from oddsmith.model.schema import ModelFile
from oddsmith.model.scoring import Patients, flag_texts, score, stream_patients
from oddsmith.records.export import files_of, for_columns, is_export
from oddsmith.tables.distinct import Distinct
from oddsmith.tables.frames import with_index
from oddsmith.tables.names import counted, matching
from oddsmith.tables.options import ReadOptions
from oddsmith.tables.source import cells_of, side_by_side
from oddsmith.tables.write import numbers_if_lossless, output_format, write_batches, write_csv
from oddsmith.threads import parallel_stream, using_cores

PRINTED_COLUMNS = 5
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
    flow: list[str] = field(default_factory=list)
    """For an export, how its patients came down to those who are due."""
    as_of: dt.date | None = None

    def lines(self, model: ModelFile) -> list[str]:
        """What the terminal and the app say of the run."""
        lines = [note.message for note in self.notes] + self.flow + caveats(model)
        event = f"of {model.event_name}" if model.event_name else f"that {model.outcome!r} is {model.event!r}"
        lines.append(
            f"Scored {self.rows - self.unscored:,} of {counted(self.rows, 'row')} for the risk "
            f"{event}, which is predicted from a risk of {model.threshold:.3g}."
        )
        if self.unscored:
            lines.append(f"{counted(self.unscored, 'row')} got no risk; `flags` says why.")
        if self.flagged:
            lines.append(f"{counted(self.flagged, 'row')} got a risk with a caution in `flags`.")
        return lines


def caveats(model: ModelFile) -> list[str]:
    """What whoever reads this model's risks must be told."""
    return [*([] if model.calibrated else [NOT_A_RISK]), *model.notes]


@using_cores()
def predict(model: ModelFile, data: Any, options: PredictOptions) -> pl.DataFrame:
    summary = Summary()
    scored = _with_numbers(pl.concat(_listed(model, with_index(data), options, summary)), data)
    told = [note.message for note in summary.notes if note.severity == "warning"]
    for message in told if model.calibrated else [NOT_A_RISK, *told]:
        warnings.warn(message, OddsmithWarning, stacklevel=5)
    return scored


@using_cores()
def predict_to(model: ModelFile, data: Any, out: PathLike | IO[bytes], **given: Any) -> Summary:
    """As `predict`, but write the rows as they are scored: to a file by its suffix, or to a stream as CSV."""
    summary, options = Summary(), PredictOptions.parse(given)
    if hasattr(out, "write"):
        write_csv(_listed(model, data, options, summary), out)  # type: ignore[arg-type]
        return summary
    inputs = files_of(data, model.recipe.tables) if model.recipe else [data]
    refuse_overwrite([out], ["/dev/stdin"] if isinstance(data, str) and data == "-" else inputs)
    if output_format(out) != ".xlsx":
        write_batches(_listed(model, data, options, summary), out)
    elif options.top is None:
        write_batches([_with_numbers(pl.concat(_listed(model, data, options, summary)), data)], out)
    else:
        from oddsmith.model.predict_list import write_list

        keys, rows = _top(_scored(model, data, options, summary, printed=True), options.top, options.by)
        rows, summary.written = _with_numbers(rows, data), rows.height
        runs = (
            keys.with_row_index()
            .group_by("group", maintain_order=True)
            .agg(pl.first("index", "title"), pl.len())
        )
        groups = [
            (_title(title, options.by), rows.slice(start, size)) for _, start, title, size in runs.rows()
        ]
        write_list(model, groups, out, caveats(model), summary.as_of)
    return summary


def _title(value: str | None, by: str | None) -> str:
    return "Follow-up list" if by is None else (value or "").strip() or f"No {by}"


def _listed(model: ModelFile, data: Any, options: PredictOptions, summary: Summary) -> Iterator[pl.DataFrame]:
    batches = _scored(model, data, options, summary)
    for _, batch in batches if options.top is None else [_top(batches, options.top, options.by)]:
        summary.written += batch.height
        yield batch


def _scored(
    model: ModelFile, data: Any, options: PredictOptions, summary: Summary, *, printed: bool = False
) -> Iterator[tuple[Patients, pl.DataFrame]]:
    reading: ReadOptions = options
    found, shown = [], options.columns
    if model.recipe and is_export(data, model.recipe, options):
        from oddsmith.records.build import build

        also = [*options.columns, *filter(None, [options.by])]
        built = build(
            data,
            model.recipe,
            options,
            due=True,
            also=also,
            horizon=model.horizon.time if model.horizon else None,
        )
        data, reading = built.table, ReadOptions.parse(for_columns(options, list(model.recipe.predictors)))
        found, summary.flow, summary.as_of = built.findings, built.flow_lines(), built.as_of
        if printed and not shown:
            shown = tuple(name for name in built.kept if not matching(options.by or "", [name]))
    elif options.as_of is not None:
        raise InputError(
            "--as-of needs an export of dated records, and a model that was fitted with --recipe."
        )

    def scored(patients: Patients) -> tuple[Patients, pl.DataFrame]:
        names = [patients.source.find(name, "--columns") for name in shown]
        names = names or (_to_print(model, patients, options.by) if printed else patients.cells.columns)
        return patients, _score_batch(model, patients, names, options, printed)

    for patients, batch in parallel_stream(scored, stream_patients(model, data, reading)):
        unscored = batch["risk"].null_count()
        summary.rows += batch.height
        summary.unscored += unscored
        summary.flagged += batch["flags"].count() - unscored
        summary.notes = [*found, *patients.source.notes]
        yield patients, batch


def _to_print(model: ModelFile, patients: Patients, by: str | None) -> list[str]:
    """The first columns that the model does not read, since those tend to say who the patient is."""
    names = patients.cells.columns
    roles = [model.outcome, by, model.horizon and model.horizon.follow_up]
    known = {*patients.inputs.values(), *(name for role in roles if role for name in matching(role, names))}
    return ([name for name in names if name not in known] or names)[:PRINTED_COLUMNS]


def _score_batch(
    model: ModelFile, patients: Patients, names: Sequence[str], options: PredictOptions, printed: bool
) -> pl.DataFrame:
    scores = score(model, patients, extrapolate=options.extrapolate)
    verdicts = pl.Series([model.non_event, model.event, None])
    ours = {
        "risk": pl.Series(scores.risk, nan_to_null=True),
        "predicted": verdicts.gather(np.where(np.isnan(scores.risk), 2, scores.risk >= model.threshold)),
        "flags": flag_texts(scores, patients),
    }
    if printed:
        # A gap of a kind that training saw often is nothing for a counsellor to check.
        usual = [
            f
            for f in scores.flagged
            if not (f.flag is Flag.MISSING and f.column and not f.column.hidden_variance)
        ]
        ours |= {
            "flags": flag_texts(replace(scores, flagged=usual), patients),
            "reasons": reasons_in_words(model, scores),
        }
    elif options.explain:
        ours |= reasons(model, scores)
    theirs = {name: patients.cells.get_column(name) for name in names}
    return side_by_side(theirs, ours, patients.cells.columns)


def _top(
    batches: Iterable[tuple[Patients, pl.DataFrame]], count: int, by: str | None
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The highest risks of each group, followed by its unscored rows. Ties keep the file's order.

    The first frame has each row's `group`, and as `title` the row's own spelling of it.
    """
    best: list[pl.DataFrame] = []
    unscored = []
    for patients, batch in batches:
        groups = titles = pl.repeat("", batch.height, eager=True)
        if by is not None:
            distinct = Distinct(cells_of(patients.cells, patients.source.find(by, "--by")))
            groups, titles = distinct.by_row(distinct.keys).fill_null(""), distinct.by_row(distinct.texts)
        names = batch.columns
        plain = pl.DataFrame(
            {"group": groups, "title": titles, "order": batch["risk"]}
            | {str(p): c for p, c in enumerate(batch)}
        )
        unscored.append(plain.filter(pl.col("order").is_null()))
        ranked = pl.concat([*best, plain.drop_nulls("order")])
        best = [ranked.filter(pl.col("order").rank("ordinal", descending=True).over("group") <= count)]
    numbered = pl.col("group").cast(pl.Float64, strict=False)
    listed = pl.concat([*best, *unscored]).sort(
        numbered, "group", "order", descending=[False, False, True], nulls_last=True, maintain_order=True
    )
    rows = pl.DataFrame(dict(zip(names, listed.drop("group", "title", "order"), strict=True)))
    return listed.select("group", "title"), rows


def _with_numbers(scored: pl.DataFrame, data: Any) -> pl.DataFrame:
    """Turn a file's own columns of text into numbers, where nothing is lost by it."""
    if hasattr(data, "columns"):
        return scored
    own = scored.columns[: scored.columns.index("risk")]
    return pl.DataFrame(
        scored.to_dict() | {name: numbers_if_lossless(cells_of(scored, name)) for name in own}
    )
