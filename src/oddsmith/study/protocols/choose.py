"""Choosing a protocol's rows, outcome and columns where the user has not."""

from dataclasses import replace
from typing import Any

from oddsmith.cohorts.assemble import load_cohort
from oddsmith.datasets.severity import severity_cohort
from oddsmith.datasets.viral_load import viral_load_cohort
from oddsmith.errors import InputError
from oddsmith.faers.flow import is_cohort
from oddsmith.inputs.dataset import Dataset
from oddsmith.inputs.read import load_table
from oddsmith.parallel import Progress, Workers
from oddsmith.study.disclosure import Disclosure
from oddsmith.study.options import StudyOptions
from oddsmith.study.protocols.options import ProtocolOptions
from oddsmith.study.protocols.results import ProtocolResults
from oddsmith.study.protocols.severity import run_severity
from oddsmith.study.protocols.viral_load import run_viral_load
from oddsmith.tables.cells import level_key
from oddsmith.tables.names import matching
from oddsmith.threads import using_cores

SEVERITY_ATTRIBUTES = ("indication", "sex", "drug", "frequency", "age", "duration_days", "dose_ug")
AGE_BANDS = (10.0, 20.0, 50.0)
NOT_SUPPRESSED = ("non-suppressed", "not suppressed", "unsuppressed", "no")


def run_protocol(protocol: str, source: Any, options: ProtocolOptions, progress: Progress) -> ProtocolResults:
    if protocol not in ("severity", "viral-load"):
        raise InputError(f"There is no protocol {protocol!r}. Choose severity or viral-load.")
    if isinstance(source, str) and source == "-":
        raise InputError("A protocol reads its data twice, so it needs a file and not standard input.")
    severity, simulated = protocol == "severity", source is None
    if simulated:
        simulate = severity_cohort if severity else viral_load_cohort
        source = simulate(seed=options.seed, **({"rows": options.rows} if options.rows else {}))
    elif options.rows:
        raise InputError("--rows sizes the simulated cohort, so it cannot be given with a data file.")
    given = {
        name: getattr(options, name) for name in options.model_fields_set & set(StudyOptions.model_fields)
    }
    defaults = (_severity_defaults if severity else _viral_load_defaults)(
        load_table(source, options), options
    )
    settings = StudyOptions.parse(defaults | given)
    workers = Workers(options.jobs, options.scheduler, progress)
    workers.check()
    with using_cores(options.jobs):
        cohort = load_cohort(source, settings)
        if simulated:
            cohort = replace(cohort, data=replace(cohort.data, name="simulated cohort", simulated=True))
        results = (run_severity if severity else run_viral_load)(cohort, options, workers)
    return Disclosure(options.hide_counts_under).results(results)


def _severity_defaults(table: Dataset, options: ProtocolOptions) -> dict[str, Any]:
    """A FAERS cohort's optional columns are not among the paper's attributes."""
    if options.outcome or options.predictors or not is_cohort(table.columns):
        return {"outcome": "severe"}
    return {
        "outcome": "severe",
        "predictors": [name for name in SEVERITY_ATTRIBUTES if name in table.columns],
    }


def _viral_load_defaults(table: Dataset, options: ProtocolOptions) -> dict[str, Any]:
    names = list(table.columns)
    ages = [name for name in matching("age", names) if table.columns[name].kind == "number"]
    used = [n for n in ages if not matching(n, options.exclude) and matching(n, options.predictors or names)]
    defaults: dict[str, Any] = {
        "outcome": "VLS",
        "missing": "complete-case",
        "bands": dict.fromkeys(used, AGE_BANDS),
    }
    if options.event_at_least is None:
        for name in matching("VLS", names) if matching(options.outcome or "VLS", ["VLS"]) else []:
            levels = {level_key(str(level)) for level in table.columns[name].cells.drop_nulls().unique()}
            defaults["event"] = next((event for event in NOT_SUPPRESSED if event in levels), None)
    return defaults
