"""Which sections each kind of report has, and in what order."""

from oddsmith.model.schema import ModelFile
from oddsmith.report import names, text
from oddsmith.report.document import Document, Paragraph, Points, Section
from oddsmith.report.sections import (
    comparison,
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
    tripod,
    viral_load,
    workings,
)
from oddsmith.study.protocols.results import ProtocolResults, SeverityResults, ViralLoadResults
from oddsmith.study.results import ExternalResults, FitResults, Results


def compose(results: Results, model: ModelFile | None) -> Document:
    """The whole report. Without the model it has no equation and no nomogram."""
    data = results.data
    title = "Risk of " + (results.event_name or f"{names.label(results, data.outcome)} = {data.event}")
    size = f"{text.count(data.rows_used)} rows, {text.counted(data.events, 'event')}"
    match results:
        case FitResults():
            kind, what, sections = "Risk model", names.model_label(results.model), _fit(results, model)
        case ExternalResults():
            kind, what, sections = "External validation", names.model_label(results.model), _external(results)
        case SeverityResults() | ViralLoadResults():
            kind, what, sections = (
                "A paper's protocol, run again",
                f"Event: {names.event(results)}",
                _protocol(results),
            )
            title = results.paper
        case _:
            raise TypeError(f"There is no report for {type(results).__name__}.")
    return Document(
        kind,
        title,
        f"{what} · {data.name} · {size}",
        names.event(results),
        data.simulated,
        [section for section in sections if section.blocks],
        text.sentences(f"Made with oddsmith {results.oddsmith_version}.", data.credit),
        numbered=not isinstance(results, ProtocolResults),
    )


def _fit(results: FitResults, model: ModelFile | None) -> list[Section]:
    written_out = [*equation.blocks(model), *nomogram.blocks(model)] if model else []
    sections = [
        summary.section(results),
        patients.section(results),
        effects.section(results),
        performance.section(results),
        performance.thresholds(results),
        comparison.section(results),
        robustness.section(results),
        robustness.transport(results),
        workings.section(results),
        Section.of("equation", "Equation and nomogram", *written_out),
        methods.of_fit(results, model),
    ]
    return [*sections, tripod.section(results, sections)]


def _external(results: ExternalResults) -> list[Section]:
    sections = [
        summary.section(results),
        patients.section(results, "The new patients, by outcome", external.unscored(results)),
        external.shifts(results),
        performance.section(results),
        performance.thresholds(results),
        robustness.transport(results),
        external.updating(results),
        methods.of_validation(results),
    ]
    return [*sections, tripod.section(results, sections)]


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
