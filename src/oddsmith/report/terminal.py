"""Results in one screen of a terminal. Everything printed is `Text`, so nothing is read as markup."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path

from rich import box
from rich.console import Console, Group, RenderableType
from rich.table import Table as Grid
from rich.text import Text

from oddsmith.methods.details import Coefficient
from oddsmith.metrics.estimate import METRICS
from oddsmith.metrics.sample_size import SampleSize
from oddsmith.report import names, text
from oddsmith.report.document import Row, Table, Tone
from oddsmith.report.sections import comparison, effects, external, patients, robustness, severity, viral_load
from oddsmith.report.sections.performance import scheme
from oddsmith.study.protocols.results import SeverityResults, ViralLoadResults
from oddsmith.study.results import ExternalResults, FitResults, ModelResults, Results

SIGNS = {"good": ("+", "green"), "caution": ("!", "yellow"), "bad": ("x", "red"), "note": ("-", "dim")}
SCREEN_LINES = 40
SCREEN_WIDTH = 90
FEWEST_RATIOS = 6
LONGEST_NAME = 44


def summary(results: Results | SampleSize, files: Sequence[Path] = ()) -> RenderableType:
    """What was read, what was found and where the files are."""
    match results:
        case SampleSize():
            parts = _sample_size(results)
        case FitResults():
            parts = _fit(results)
        case ExternalResults():
            parts = _external(results)
        case SeverityResults() | ViralLoadResults():
            parts = _protocol(results)
        case _:
            raise TypeError(f"There is no summary for {type(results).__name__}.")
    return Group(*parts, *_files(files))


def _line(content: str, style: str = "") -> Text:
    return Text(text.plain(content), style, overflow="fold")


def _points(points: Sequence[tuple[Tone, str]], most: int = 99) -> list[RenderableType]:
    """One remark to a row, wrapped beside its sign."""
    if len(points) > most:
        points = [*points[: most - 1], ("note", f"{len(points) - most + 1} more in the report.")]
    grid = Grid.grid(padding=(0, 1))
    for tone, point in points:
        grid.add_row(Text(*SIGNS[tone]), _line(point))
    return [grid] if points else []


def _grid(table: Table) -> Grid:
    grid = Grid(
        box=box.SIMPLE_HEAD if table.title else None, show_edge=False, pad_edge=False, header_style="bold"
    )
    for position, name in enumerate(table.header):
        grid.add_column(_line(name), justify="left" if position in table.prose else "right", overflow="fold")
    for group in table.groups:
        if group.title:
            grid.add_row(_line(group.title))
        for row in group.rows:
            first = ("  " if group.title else "") + text.shorten(text.plain(row.cells[0]), LONGEST_NAME)
            grid.add_row(*map(_line, (first, *row.cells[1:])), style="bold" if row.strong else "")
    return grid


def _titled(table: Table) -> list[RenderableType]:
    return [Text(), _line(table.title, "bold"), _grid(table)] if table.body else []


def _data(results: Results) -> Iterator[RenderableType]:
    data = results.data
    if data.simulated:
        yield _line(names.SIMULATED, "bold yellow")
    rate = text.percent(data.events / data.rows_used)
    yield _line(
        f"{data.name}: {text.count(data.rows_used)} of {text.count(data.rows_read)} rows used, "
        f"{text.counted(len(results.predictors), 'predictor')}"
    )
    yield _line(f"Event: {names.event(data)}, in {text.count(data.events)} rows ({rate})", "bold")
    left_out = [text.shorten(each.column, 24) for each in results.excluded]
    if left_out:
        reason = f" ({results.excluded[0].reason.rstrip('.')})" if len(left_out) == 1 else ""
        yield from _points([("note", f"Left out: {text.listing(left_out, 6)}{reason}.")])
    yield from _points(patients.findings(results), most=3)


def _closing(results: ModelResults) -> list[RenderableType]:
    verdict = results.verdict
    # The gravest reasons come first, and praise can wait for the report.
    reasons: list[tuple[Tone, str]] = [
        (each.tone, each.text) for each in verdict.reasons if each.tone != "good"
    ]
    return [
        Text(),
        _line(verdict.headline, f"bold {SIGNS[verdict.tone][1]}"),
        *_points(reasons, most=4),
        *_points([("caution", caveat) for caveat in results.caveats]),
    ]


def _figures(results: ModelResults, *keys: str) -> str:
    metrics = results.validation.get(results.model, {})
    labels = (METRICS[key].label if key in ("auc", "brier") else METRICS[key].label.lower() for key in keys)
    return ", ".join(f"{label} {text.metric(metrics, key)}" for label, key in zip(labels, keys, strict=True))


def _flagging(results: ModelResults) -> Text:
    figures = _figures(results, "sensitivity", "specificity")
    return _line(f"At risk {text.risk(results.threshold)}: {figures}")


def _fit(results: FitResults) -> list[RenderableType]:
    details = effects.saved_details(results)
    before = [*_data(results), *_points(effects.remarks(details), most=2), Text()]
    after = [Text(), *_validation(results), *_closing(results)]
    room = SCREEN_LINES - _height([*before, *after]) - 6
    return [*before, *_odds_ratios(results, max(room, FEWEST_RATIOS)), *after]


def _height(parts: Sequence[RenderableType]) -> int:
    return len(Console(width=SCREEN_WIDTH).render_lines(Group(*parts), pad=False))


def _odds_ratios(results: FitResults, most: int) -> Iterator[RenderableType]:
    details = effects.saved_details(results)
    found = [(name, each) for name, members in effects.terms(results) for each in members]
    if not found:
        yield _line("The model uses no predictor: all patients get the same risk.")
        return
    kept = list(range(len(found)))
    if len(found) > most:
        kept = sorted(sorted(kept, key=lambda i: _prominence(found[i][1]))[: most - 1])
    rows = [
        Row([f"{name}, {names.contrast(results, each)}", *effects.ratio_cells(details, each)])
        for name, each in (found[i] for i in kept)
    ]
    yield _grid(Table("", [names.model_label(results.model), *effects.ratio_header(details)[1:]], rows))
    if len(rows) < len(found):
        which = "with the smallest p-values" if details.intervals else "furthest from 1"
        yield _line(f"These are the {len(rows)} of {len(found)} {which}; the report has them all.", "dim")
    yield _line(effects.method_note(details), "dim")


def _prominence(coefficient: Coefficient) -> tuple[float, float]:
    """Sorts the smallest p-values first and, without them, the odds ratios furthest from 1."""
    ratio = coefficient.odds_ratio.estimate
    return coefficient.p if coefficient.p >= 0 else 2, -abs(math.log(ratio)) if ratio > 0 else 0


def _validation(results: FitResults) -> Iterator[RenderableType]:
    ranking = comparison.ranking(results)
    rows = [row for group in ranking.groups for row in group.rows]
    shown = [Row([*row.cells[:2], *row.cells[3:]], strong=row.strong) for row in rows[:6]]
    header = [scheme(results), "AUC (95% CI)", *(["Against logistic"] if results.differences else [])]
    yield _grid(Table("", header, shown, prose=(0, 2)))
    if len(shown) < len(rows):
        yield _line(f"{len(rows) - len(shown)} more models are in the report.", "dim")
    yield _line(text.capital(_figures(results, "calibration_slope", "brier")))
    yield _flagging(results)
    if "auc" in results.optimism:
        auc = results.optimism["auc"]
        yield _line(
            f"Bootstrap: AUC {text.fine(auc.apparent)} on its own rows, {text.fine(auc.corrected)} "
            "corrected for optimism"
        )
    for name, split in (("Held-out", results.holdout), ("Later", results.temporal)):
        if split:
            yield _line(f"{name} rows: AUC {text.metric(split.validation.get(results.model, {}), 'auc')}")
    yield from _points([("caution", failure) for failure in robustness.failures(results.resamples)], most=3)


def _external(results: ExternalResults) -> list[RenderableType]:
    unscored = [f"{text.counted(count, 'row')} got no risk: {why}" for why, count in results.unscored.items()]
    metrics = results.validation.get(results.model, {})
    keys = ("auc", "brier", "calibration_slope", "calibration_intercept", "observed_expected")
    rows = [Row([METRICS[key].label, text.metric(metrics, key)]) for key in keys]
    return [
        *_data(results),
        *_points([("caution", each) for each in unscored], most=4),
        Text(),
        _grid(Table("", [f"{names.model_label(results.model)}, unchanged", "Estimate (95% CI)"], rows)),
        _flagging(results),
        _line(external.in_words(results)),
        *([_line(f"Updated model: {external.formula(results.update)}")] if results.update else []),
        *_closing(results),
    ]


def _protocol(results: SeverityResults | ViralLoadResults) -> list[RenderableType]:
    if isinstance(results, SeverityResults):
        models = results.as_published | results.baselines
        tables = [severity.means_table(results, "The paper's way: means of the repeats", models)]
    else:
        tables = [viral_load.side_by_side(results)]
    cautions = (*robustness.failures(results.resamples), *results.caveats)
    return [
        _line(results.paper, "bold"),
        *_data(results),
        *(part for table in tables for part in _titled(table)),
        Text(),
        *_points([("note", conclusion) for conclusion in results.conclusions]),
        *_points([("caution", caution) for caution in cautions]),
    ]


def _sample_size(needed: SampleSize) -> list[RenderableType]:
    table = robustness.sample_size(needed)
    headline = (
        f"At least {text.count(needed.rows)} patients, with {text.counted(needed.events, 'event')}, "
        f"for {text.counted(needed.parameters, 'candidate parameter')}."
    )
    return [_line(headline, "bold"), Text(), _grid(table), Text(), _line(table.note, "dim")]


def _files(files: Sequence[Path]) -> list[RenderableType]:
    """The first folder's files by name, and any other folder's by their number."""
    folders: dict[Path, list[str]] = {}
    for path in files:
        folders.setdefault(path.parent, []).append(path.name)
    lines = [
        _line(
            f"Wrote {text.listing(found, 6) if len(found) <= 6 else text.counted(len(found), 'file')} to "
            f"{folder}"
        )
        for folder, found in folders.items()
    ]
    return [Text(), *lines] if lines else []
