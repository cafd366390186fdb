"""The report of a search for signals, as HTML and Word."""

import math
from pathlib import Path
from typing import Any

import polars as pl

from oddsmith import __version__
from oddsmith.faers.disproportionality.describe import FEWEST_ONSETS, CaseSummary, Onset
from oddsmith.faers.disproportionality.find import CAVEAT, FEWEST_REPORTS, Signals
from oddsmith.files import PathLike, check_outputs, write_files
from oddsmith.metrics.estimate import Estimate
from oddsmith.report import html, text
from oddsmith.report.charts import BLUE, VERMILION, Area, Axis, Chart, box, ends, whisker
from oddsmith.report.document import (
    Document,
    Figure,
    Flow,
    Group,
    KeyFigures,
    Paragraph,
    Points,
    Row,
    Section,
    Stage,
    Table,
    Tile,
)

STRONGEST = 20
_METHODS = (
    "Reports are counted, never rows. Each drug is compared with all other reports in the flow above. The "
    "reporting odds ratio (ROR) and proportional reporting ratio (PRR) have log-normal 95% limits, and "
    "chi-square has Yates's correction. The information component (IC) is log2 of (reports + 0.5) over "
    "(expected + 0.5), with the lower 95% limit of its gamma posterior (Norén 2013). EBGM is DuMouchel's (1999) "
    "empirical Bayes geometric mean, with the 5th and 95th percentiles of its posterior. No limit allows for the "
    "number of pairs that were looked at."
)


def report_files(folder: PathLike, *, docx: bool = False) -> list[Path]:
    return [Path(folder, name) for name in ("report.html", "report.docx")[: 1 + docx]]


def write_report(signals: Signals, folder: PathLike, *, docx: bool = False) -> list[Path]:
    """Write `report.html` in a folder, and with `docx` also `report.docx`. Gives their paths."""
    paths, document = report_files(folder, docx=docx), compose(signals)
    check_outputs(paths, signals.inputs)
    contents: list[str | bytes] = [html.render_document(document)]
    if docx:
        from oddsmith.report.word_writer import Writer

        contents.append(Writer(document).write())
    write_files(dict(zip(paths, contents, strict=True)))
    return paths


def compose(signals: Signals) -> Document:
    drugs, reactions = text.listing(signals.drugs, 4), text.listing(signals.reactions, 4)
    size = text.counted(signals.flow.steps[-1].remaining, "case")
    sections = [
        _summary(signals),
        _cases(signals),
        _strongest(signals),
        _onset(signals.cases),
        _methods(signals),
    ]
    return Document(
        "Disproportionality analysis",
        f"{reactions or 'Reactions'} reported with {drugs or 'each drug'}",
        f"{signals.inputs[0].resolve().name} · {size}",
        reactions or "a reported reaction",
        signals.flow.simulated,
        [section for section in sections if section.blocks],
        f"Made with oddsmith {__version__}.",
    )


def _summary(signals: Signals) -> Section:
    pairs, cases = signals.table.height, signals.cases
    tiles = [Tile("Pairs", text.count(pairs), f"with {FEWEST_REPORTS} reports or more")]
    if cases and (signals.drugs or signals.reactions):
        tiles.insert(
            0, Tile("Cases", text.count(cases.cases), f"of {text.count(signals.flow.steps[-1].remaining)}")
        )
    if cases and cases.onset:
        tiles.append(Tile("Median onset", text.measure(cases.onset.quartiles[1]), "days"))
    warnings = [note.removeprefix("Warning: ") for note in signals.flow.notes if note.startswith("Warning: ")]
    headline, _, reasons = CAVEAT.partition(". ")
    met = [Row([criterion, text.count(count)]) for criterion, count in signals.criteria.items()]
    return Section.of(
        "summary",
        "Summary",
        Points(
            [("caution", text.capital(point)) for point in (reasons, *warnings)], f"{headline}.", "caution"
        ),
        KeyFigures(tiles),
        Table(
            "Pairs that meet each usual criterion",
            ["Criterion", "Pairs"],
            met,
            "With many pairs, some meet a criterion by chance.",
        ),
    )


def _cases(signals: Signals) -> Section:
    first, *steps = signals.flow.steps
    stages = [Stage(text.count(first.remaining), first.label)]
    for step in steps:
        left = "cases compared" if step is steps[-1] else "left"
        stages.append(Stage(text.count(step.remaining), left, [f"{step.label}: {text.count(step.removed)}"]))
    cases = signals.cases
    if cases and (signals.drugs or signals.reactions):
        chosen = " and ".join(text.listing(names, 4) for names in (signals.drugs, signals.reactions) if names)
        others = f"Other cases: {text.count(signals.flow.steps[-1].remaining - cases.cases)}"
        stages.append(Stage(text.count(cases.cases), f"with {chosen}", [others]))
    notes = Points([("note", note) for note in signals.flow.notes if not note.startswith("Warning: ")])
    described = [_traits(cases), _years(cases)] if cases else []
    return Section.of("cases", "Cases", Flow("Flow of reports", stages), notes, *described)


def _traits(cases: CaseSummary) -> Table:
    def row(level: str, count: int) -> Row:
        return Row([level, f"{text.count(count)} ({text.percent(count / cases.cases)})"])

    body: list[Row | Group] = [Row(["Age, median (quartiles)", _median(cases.age_quartiles)])]
    body += [
        Group(trait, [row(*level) for level in levels.items()]) for trait, levels in cases.traits.items()
    ]
    return Table("The cases", ["", f"Cases (n = {text.count(cases.cases)})"], body)


def _median(quartiles: tuple[float, ...]) -> str:
    if not quartiles:
        return text.DASH
    return text.interval(
        Estimate(quartiles[1], quartiles[0], quartiles[2]), lambda value: text.measure(value, 3)
    )


def _years(cases: CaseSummary) -> Figure | None:
    if not cases.years:
        return None
    first, last = min(cases.years), max(cases.years)
    ticks = [(year, str(year)) for year in range(first, last + 1, (last - first) // 12 + 1)]
    bars = [
        Area([year - 0.4, year + 0.4, year + 0.4, year - 0.4], [0, 0, count, count], BLUE, 0.75)
        for year, count in cases.years.items()
    ]
    counts = Axis.linear("Cases", [0, 5, *cases.years.values()], text.count)
    chart = Chart(Axis("Year of first receipt by FDA", first - 0.6, last + 0.6, ticks), counts, bars, 0.35)
    return Figure(
        "years", "Reports by year", "A year that the source covers only in part looks lower.", [chart]
    )


def _strongest(signals: Signals) -> Section:
    table = signals.table.with_columns(zero_cell=signals.zero_cell).head(STRONGEST)
    pairs = table.with_columns(pl.col(pl.Float64).fill_null(math.nan)).rows(named=True)
    crude = [_estimate(pair, "ror") for pair in pairs]
    adjusted = [_estimate(pair, "adjusted_ror") for pair in pairs] if signals.adjusted_for else []
    axis = Axis.ratio("Reporting odds ratio", ends([*crude, *adjusted]), 1000)

    def name(pair: dict[str, Any]) -> str:
        named = pair["reaction"] if len(signals.drugs) == 1 else f"{pair['drug']}: {pair['reaction']}"
        return named + " †" * pair["zero_cell"]

    def forest(title: str, label: str, estimates: list[Estimate], colour: str, note: str) -> Table:
        rows = [
            Row(
                [name(pair), text.interval(value, text.ratio), text.count(pair["reports"])],
                whisker(value, axis, colour),
            )
            for pair, value in zip(pairs, estimates, strict=False)
        ]
        return Table(title, ["Reaction", f"{label} (95% CI)", "Reports"], rows, note, axis=axis, name=label)

    others = [
        Row(
            [
                name(pair),
                text.measure(pair["expected"], 3),
                text.interval(_estimate(pair, "prr"), text.ratio),
                text.fixed(pair["chi2"], 1),
                f"{text.fixed(pair['ic'])} ({text.fixed(pair['ic_low'])})",
                text.interval(Estimate(pair["ebgm"], pair["eb05"], pair["eb95"]), text.ratio),
            ]
        )
        for pair in pairs
    ]
    order = text.sentences(
        "In order of EB05, which favours a ratio that is both high and well attested.",
        "A pair whose interval reaches 1 is no signal.",
        table["zero_cell"].any() and "† A cell is zero, so 0.5 is added to all four.",
    )
    return Section.of(
        "signals",
        "Signals",
        forest("The strongest pairs", "ROR", crude, BLUE, order),
        forest(
            f"The same pairs, adjusted for {text.listing(signals.adjusted_for)}",
            "Adjusted ROR",
            adjusted,
            VERMILION,
            "A ratio that falls towards 1 when adjusted may owe its size to who takes the drug.",
        ),
        Table(
            "The same pairs, by the other measures",
            ["Reaction", "Expected", "PRR (95% CI)", "Chi-square", "IC (lower limit)", "EBGM (EB05 to EB95)"],
            others,
        ),
    )


def _estimate(pair: dict[str, Any], measure: str) -> Estimate:
    return Estimate(pair[measure], pair[f"{measure}_low"], pair[f"{measure}_high"])


def _onset(cases: CaseSummary | None) -> Section:
    if cases is None or cases.onset is None:
        return Section.of(
            "onset", "Time to onset", Paragraph("No case has both a start of therapy and an event date.")
        )
    onset = cases.onset
    axis = Axis.share("Share of cases", [count / onset.cases for count in onset.bands.values()])
    rows = [
        Row(
            [band, f"{text.count(count)} ({text.percent(count / onset.cases)})"],
            [box(0, count / onset.cases)],
        )
        for band, count in onset.bands.items()
    ]
    summary = (
        f"{text.count(onset.cases)} of {text.counted(cases.cases, 'case')} have whole dates for both the start of "
        f"therapy and the event. Their median (quartiles) is {_median(onset.quartiles)} days, counting the first "
        f"day as 0. {_shape(onset)}"
    )
    note = (
        "A report has one event date for all its reactions. Late events are reported less, and few patients take "
        "a drug for long, so these times lean early whatever the drug does."
    )
    table = Table(
        "Days from the start of therapy to the event", ["Days", "Cases"], rows, note, axis=axis, name="onset"
    )
    return Section.of("onset", "Time to onset", Paragraph(summary), table)


def _shape(onset: Onset) -> str:
    if math.isnan(onset.shape.estimate):
        return f"A Weibull shape needs at least {FEWEST_ONSETS} cases, with different times."
    trend = "falls" if onset.shape.high < 1 else "rises" if onset.shape.low > 1 else "shows no clear change"
    return (
        f"The Weibull shape (95% CI) is {text.interval(onset.shape, text.fixed)} and the scale "
        f"{text.measure(onset.scale, 3)} days: among reported events, the hazard {trend} with time."
    )


def _methods(signals: Signals) -> Section:
    shape1, rate1, shape2, rate2 = (text.measure(value, 3) for value in signals.prior[:4])
    prior = (
        f"EBGM's prior was fitted to every pair with a report: gamma({shape1}, {rate1}) with weight "
        f"{text.risk(signals.prior.share)}, and gamma({shape2}, {rate2}), by shape and rate."
    )
    adjusted = signals.adjusted_for and (
        f"Each adjusted ROR is from a logistic regression of the reaction on the drug and on "
        f"{text.listing(signals.adjusted_for)}, with Wald limits."
    )
    return Section.of("methods", "Methods", Paragraph(_METHODS), Paragraph(text.sentences(prior, adjusted)))
