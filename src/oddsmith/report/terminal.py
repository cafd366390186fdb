"""Results in one screen of a terminal. Everything printed is `Text`, so nothing is read as markup."""

import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from rich.console import Console, Group, JustifyMethod, RenderableType
from rich.table import Table as Grid
from rich.text import Text

from oddsmith.exports.points import build_card
from oddsmith.methods.details import Coefficient
from oddsmith.metrics.catalogue import METRICS
from oddsmith.metrics.estimate import Estimate
from oddsmith.metrics.sample_size import SampleSize
from oddsmith.model.schema import ModelFile
from oddsmith.report import caps, names, text
from oddsmith.report.document import Row, Table, Tone
from oddsmith.report.sections import (
    associations,
    comparison,
    drift,
    effects,
    equation,
    external,
    follow_up,
    patients,
    rivals,
    robustness,
    severity,
    viral_load,
)
from oddsmith.report.sections.performance import scheme
from oddsmith.study.protocols.results import SeverityResults, ViralLoadResults
from oddsmith.study.results import ExternalResults, FitResults, ModelResults, Results

SIGNS = {"good": ("+", "green"), "caution": ("!", "yellow"), "bad": ("x", "red"), "note": ("-", "dim")}
FLAGGING = ("sensitivity", "specificity", "precision")
MOST_FINDINGS = 2
SCREEN_LINES = 40
SCREEN_WIDTH = 80
MOST_MODELS = 6
FEWEST_RATIOS = 6
LONGEST_REMARK = 200


def summary(
    results: Results | SampleSize, files: Sequence[Path] = (), model: ModelFile | None = None
) -> RenderableType:
    """What was read, what was found and where the files are. Given its model, a point score is written out."""
    written = _files(files)
    match results:
        case SampleSize():
            parts = _sample_size(results)
        case FitResults():
            parts = _fit(results, model, SCREEN_LINES - _height(written))
        case ExternalResults():
            parts = _external(results)
        case SeverityResults() | ViralLoadResults():
            parts = _protocol(results)
        case _:
            raise TypeError(f"There is no summary for {type(results).__name__}.")
    return Group(*parts, *written)


def _line(content: str, style: str = "") -> Text:
    return Text(text.plain(content), style, overflow="fold")


def _points(points: Sequence[tuple[Tone, str]], most: int | None = None) -> list[RenderableType]:
    """One remark to a row, wrapped beside its sign. With `most`, they are cut in number and in length."""
    grid = Grid.grid(padding=(0, 1))
    for position, (tone, point) in enumerate(points[:most], 1):
        line = _line(point if most is None else textwrap.shorten(point, LONGEST_REMARK, placeholder=" …"))
        if position == most and len(points) > position:
            line.append(f" (And {len(points) - position} more in the report.)", "dim")
        grid.add_row(Text(*SIGNS[tone]), line)
    return [grid] if points else []


def _grid(table: Table) -> Grid:
    grid = Grid(box=None, pad_edge=False, header_style="bold")
    for position, name in enumerate(table.header):
        justify: JustifyMethod = "left" if position in table.prose else "right"
        # Where the screen is too narrow, headings wrap before the rows' names do.
        grid.add_column(
            _line(name), justify=justify, overflow="fold", no_wrap=bool(table.title) and not position
        )
    for group in table.groups:
        if group.title:
            grid.add_row(_line(group.title))
        for row in group.rows:
            first = ("  " if group.title else "") + row.cells[0]
            grid.add_row(*map(_line, (first, *row.cells[1:])), style="bold" if row.strong else "")
    return grid


def _data(results: Results) -> Iterator[RenderableType]:
    data = results.data
    if data.simulated:
        yield _line(names.SIMULATED, "bold yellow")
    share, allowance = patients.event_rate(results), patients.allowance(results)
    rate = f" ({text.percent(share)}{allowance and ', allowing for '}{allowance})" if share >= 0 else ""
    removed = ", ".join(patients.removals(results))
    yield _line(
        f"{data.name}: {text.count(data.rows_used)} of {text.count(data.rows_read)} rows used"
        f"{f' ({removed})' if removed else ''}, {text.counted(len(results.predictors), 'predictor')}"
    )
    yield _line(f"Event: {names.event(results)}, in {text.counted(data.events, 'row')}{rate}", "bold")
    if followed := follow_up.of(results):
        length = follow_up.median(followed)
        parts = [*([f"median {length}"] if length else []), *follow_up.endings(results)]
        yield _line(f"Follow-up: {', '.join(parts) or 'complete'}")
    found = patients.findings(results, lambda finding: finding.with_flags(" "))
    # The guards say what they left out, but on a crowded screen one line for them all must do.
    if len(found) > MOST_FINDINGS and results.excluded:
        yield _line(
            f"Left out: {text.listing((text.shorten(each.column, 24) for each in results.excluded), 6)}"
        )
    yield from _points(found, MOST_FINDINGS)


def _closing(results: ModelResults) -> list[RenderableType]:
    verdict = results.verdict
    # The gravest reasons come first, and praise can wait for the report.
    reasons: list[tuple[Tone, str]] = [
        (each.tone, each.text) for each in verdict.reasons if each.tone != "good"
    ]
    return [
        Text(),
        _line(verdict.headline, f"bold {SIGNS[verdict.tone][1]}"),
        *_points(reasons, most=3),
        *(
            [_line(names.FROM_TRAINING, "bold")]
            if results.caveats and isinstance(results, ExternalResults)
            else []
        ),
        *_points([("caution", caveat) for caveat in results.caveats]),
    ]


def _metric(key: str) -> str:
    return METRICS[key].label if key in ("auc", "brier") else METRICS[key].label.lower()


def _figures(results: ModelResults, *keys: str) -> str:
    metrics = results.validation.get(results.model, {})
    return ", ".join(f"{_metric(key)} {text.metric(metrics, key)}" for key in keys)


def _flagging(results: ModelResults) -> Text:
    metrics = results.validation.get(results.model, {})
    shares = (
        f"{key} {text.interval(Estimate(metrics[key].estimate), text.percent, names.blank(results))}"
        for key in FLAGGING
        if key in metrics
    )
    return _line(f"Flagging from {text.risk(results.threshold)}: {', '.join(shares)}")


def _beyond(results: ModelResults) -> Iterator[RenderableType]:
    if results.follow_up:
        yield _line(follow_up.observed_and_expected(results.follow_up))
    for each in rivals.named(results):
        yield _line(rivals.in_words(*each))


def _fit(results: FitResults, model: ModelFile | None, lines: int) -> list[RenderableType]:
    details = effects.saved_details(results)
    before = [*_data(results), *_points(effects.remarks(details), most=2), Text()]
    after = [Text(), *_validation(results), *_closing(results)]
    room = lines - _height([*before, *after]) - 1
    middle = _score(model) if model and equation.is_score(model) else _odds_ratios(results, room)
    return [*before, *middle, *after]


def _score(model: ModelFile) -> Iterator[RenderableType]:
    card = build_card(model)
    rows = [
        Row([text.shorten(f"{equation.title(model, term)}: {answer}", SCREEN_WIDTH - 10), str(points)])
        for question, term in zip(card.questions, model.terms, strict=True)
        for answer, points in equation.answers(question)
        if points
    ]
    yield _grid(Table("", ["The score", "Points"], rows))
    yield _line("Other answers score 0. The report has blanks, and the risk of each total.", "dim")


def _height(parts: Sequence[RenderableType]) -> int:
    return len(Console(width=SCREEN_WIDTH).render_lines(Group(*parts), pad=False))


def _odds_ratios(results: FitResults, room: int) -> Iterator[RenderableType]:
    """Those of plain logistic regression, which is what a paper prints; failing them, the model's own."""
    if effects.has_associations(results):
        details, found = results.association_method, associations.adjusted(results)
        title = "Adjusted, by plain logistic regression"
        drawn = effects.saved_details(results).curves
        curved = text.listing((names.label(results, curve.column) for curve in drawn), 4)
        remarks = [curved and f"The risk model has curves instead for {curved}."]
    else:
        details, found = effects.saved_details(results), effects.contrasts(results)
        title, remarks = (
            names.own_model(results),
            [effects.curves_note(results, 3), effects.method_note(details)],
        )
    if not found:
        yield _line(effects.curves_note(results, 3) or effects.NO_PREDICTOR)
        return
    notes = [_line(note, "dim") for note in remarks if note]
    most = max(room - _height(notes), FEWEST_RATIOS)
    kept = caps.foremost(found, effects.prominence, most - (len(found) > most))
    header = [title, *effects.ratio_header(details)[1:]]
    figures = [effects.ratio_cells(details, each) for each in kept]
    taken = sum(2 + max(map(len, column)) for column in zip(header[1:], *figures, strict=True))
    rows = [
        Row([_compared(results, each, SCREEN_WIDTH - taken), *cells])
        for each, cells in zip(kept, figures, strict=True)
    ]
    yield _grid(Table("", header, rows))
    if cut := caps.note(len(rows), len(found), effects.most_prominent(details)):
        yield _line(cut, "dim")
    yield from notes


def _compared(results: FitResults, coefficient: Coefficient, width: int) -> str:
    """Shorten each part of a long label, so that the level which tells rows apart survives."""
    name, contrast = effects.term_name(results, coefficient), names.contrast(results, coefficient)
    if len(name) + len(contrast) + 2 > width and coefficient.kind != "quartiles":
        level = coefficient.level and text.shorten(coefficient.level, 19)
        reference = coefficient.reference and text.shorten(coefficient.reference, 13)
        contrast = names.contrast(results, replace(coefficient, level=level, reference=reference))
    label = f"{text.shorten(name, max(width - len(contrast) - 2, 12))}, {contrast}"
    return text.shorten(text.plain(label), width)


def _standing(results: FitResults, name: str) -> tuple[bool, float]:
    """The saved model and plain logistic regression are always shown, and then those with the highest AUC."""
    auc = results.validation[name].get("auc")
    return name in (results.model, "logistic"), auc.estimate if auc and auc.estimate >= 0 else 0.0


def _validation(results: FitResults) -> Iterator[RenderableType]:
    ranked = [row for group in comparison.ranking(results).groups for row in group.rows]
    rows = dict(zip(results.validation, ranked, strict=True))
    kept = sorted(rows, key=lambda name: _standing(results, name), reverse=True)[:MOST_MODELS]
    shown = [
        replace(row, cells=[*row.cells[:2], *row.cells[3:]]) for name, row in rows.items() if name in kept
    ]
    header = [scheme(results), "AUC (95% CI)", *(["vs logistic"] if results.differences else [])]
    yield _grid(Table("", header, shown, prose=(0, 2)))
    if len(shown) < len(rows):
        yield _line(
            f"The report has {text.counted(len(rows) - len(shown), 'more model')}, none with the best AUC.",
            "dim",
        )
    yield _line(text.capital(_figures(results, "calibration_slope", "brier")))
    yield from _beyond(results)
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
    if ranges := [
        f"{text.limits(own.new_site, text.fixed)} for {_metric(key)}"
        for key, own in results.pooled_sites.items()
    ]:
        yield _line(f"At a new site, expect {text.listing(ranges)}")
    yield from _points([("caution", failure) for failure in robustness.failures(results.resamples)], most=3)


def _external(results: ExternalResults) -> list[RenderableType]:
    unscored = [
        text.capital(f"{text.counted(count, 'row')} got no risk: {why}")
        for why, count in results.unscored.items()
    ]
    metrics = results.validation.get(results.model, {})
    keys = ("auc", "brier", "calibration_slope", "calibration_intercept", "observed_expected")
    rows = [Row([METRICS[key].label, text.metric(metrics, key)]) for key in keys]
    changes = external.in_words(results), drift.in_words(results.drift) if results.drift else ""
    return [
        *_data(results),
        *_points([("caution", each) for each in unscored], most=4),
        Text(),
        _grid(Table("", [f"{names.own_model(results)}, unchanged", "Estimate (95% CI)"], rows)),
        *_beyond(results),
        _flagging(results),
        *(_line(each) for each in changes if each),
        *([_line(f"Updated model: {external.formula(results.update)}")] if results.update else []),
        *_closing(results),
    ]


def _protocol(results: SeverityResults | ViralLoadResults) -> list[RenderableType]:
    if isinstance(results, SeverityResults):
        models = results.as_published | results.baselines
        table = severity.means_table(
            results, "The paper's way: means of the repeats", models, ["specificity"]
        )
    else:
        table = viral_load.side_by_side(results)
    cautions = (*robustness.failures(results.resamples), *results.caveats)
    return [
        _line(textwrap.shorten(results.paper, SCREEN_WIDTH, placeholder=" …"), "bold"),
        *_data(results),
        Text(),
        _line(table.title, "bold"),
        _grid(table),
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
        _line(f"Wrote {text.counted(len(found), 'file') if position else text.listing(found, 6)} to {folder}")
        for position, (folder, found) in enumerate(folders.items())
    ]
    return [Text(), *lines] if lines else []
