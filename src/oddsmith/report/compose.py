"""Which sections each kind of report has, and in what order."""

from collections.abc import Sequence

from oddsmith.model.schema import ModelFile
from oddsmith.report import names, text
from oddsmith.report.document import Block, Document, Paragraph, Points, Section
from oddsmith.report.sections import (
    associations,
    comparison,
    drift,
    effects,
    equation,
    external,
    methods,
    nomogram,
    patients,
    performance,
    robustness,
    severity,
    summary,
    transport,
    tripod,
    usefulness,
    viral_load,
    workings,
)
from oddsmith.study.protocols.results import ProtocolResults, SeverityResults, ViralLoadResults
from oddsmith.study.results import ExternalResults, FitResults, Results

LONGEST_EQUATION = 500
"""In levels and numbers."""
Parts = tuple[list[Section], list[Section]]
"""The main part and the supplement."""


def compose(results: Results, model: ModelFile | None) -> Document:
    """The whole report. Without the model it has no equation and no nomogram."""
    data, title = results.data, f"Risk of {names.event(results)}"
    size = f"{text.counted(data.rows_used, 'row')}, {text.counted(data.events, 'event')}"
    match results:
        case FitResults():
            kind, what, (main, supplement) = "Risk model", names.own_model(results), _fit(results, model)
        case ExternalResults():
            kind, what, (main, supplement) = (
                "External validation",
                names.own_model(results),
                _external(results),
            )
        case SeverityResults() | ViralLoadResults():
            kind, title, what = (
                "A paper's protocol, run again",
                results.paper,
                f"Event: {names.event(results)}",
            )
            main, supplement = _protocol(results), [patients.checks(results)]
        case _:
            raise TypeError(f"There is no report for {type(results).__name__}.")
    return Document(
        kind,
        title,
        f"{what} · {data.name} · {size}",
        names.event(results),
        data.simulated,
        _filled(main),
        text.sentences(f"Made with oddsmith {results.oddsmith_version}.", data.credit),
        numbered=not isinstance(results, ProtocolResults),
        supplement=_filled(supplement),
    )


def _filled(sections: Sequence[Section]) -> list[Section]:
    return [section for section in sections if section.blocks]


def _fit(results: FitResults, model: ModelFile | None) -> Parts:
    score = equation.blocks(model) if model and equation.is_score(model) else []
    main = [
        summary.section(results),
        patients.section(results),
        associations.section(results),
        Section.of("score", "The score", *score),
        performance.section(results),
        transport.section(results),
        usefulness.section(results),
        methods.of_fit(results, model),
    ]
    supplement = [
        patients.checks(results),
        effects.section(results),
        usefulness.flagging(results),
        comparison.section(results),
        robustness.section(results),
        workings.section(results),
        Section.of(
            "equation", "Equation and nomogram", *(_written_out(model) if model and not score else ())
        ),
    ]
    return main, [*supplement, tripod.section(results, main, supplement)]


def _written_out(model: ModelFile) -> list[Block]:
    """Part of an equation would give wrong risks, so a long one is left out whole."""
    size = sum(len(column.levels) if column.kind == "categorical" else 1 for column in model.inputs)
    if size > LONGEST_EQUATION:
        return [
            Paragraph(
                f"With {size:,} levels and numbers, the equation is too long to print. It is in model.json."
            )
        ]
    return [*equation.blocks(model), *nomogram.blocks(model)]


def _external(results: ExternalResults) -> Parts:
    main = [
        summary.section(results),
        patients.section(
            results,
            "The new patients, by outcome",
            Paragraph(external.in_words(results)),
            external.unscored(results),
        ),
        performance.section(results),
        transport.section(results),
        drift.section(results),
        usefulness.section(results),
        external.updating(results),
        methods.of_validation(results),
    ]
    supplement = [patients.checks(results), external.shifts(results), usefulness.flagging(results)]
    return main, [*supplement, tripod.section(results, main, supplement)]


def _protocol(results: SeverityResults | ViralLoadResults) -> list[Section]:
    conclusions = Points([("note", each) for each in results.conclusions], "What these rows show")
    steps = Points([("note", step) for step in results.protocol])
    return [
        Section.of(
            "summary", "Summary", conclusions, summary.caveats(results), Paragraph(_standing(results), "note")
        ),
        *(
            severity.sections(results)
            if isinstance(results, SeverityResults)
            else viral_load.sections(results)
        ),
        Section.of("methods", "What was run", steps, robustness.refits(results.resamples)),
    ]


def _standing(results: ProtocolResults) -> str:
    rows = "a simulated cohort" if results.data.simulated else results.data.name
    return (
        f"The paper's own rows are not public. This is its protocol run on {rows}, and not a replication "
        "of its results."
    )
