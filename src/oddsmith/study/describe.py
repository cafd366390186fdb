"""What every kind of study says of its cohort."""

from typing import TypedDict

from oddsmith.cohorts.cohort import Cohort, Data
from oddsmith.cohorts.roles import Excluded
from oddsmith.faers.flow import CohortFlow
from oddsmith.findings import Finding
from oddsmith.study.results import TableOneRow
from oddsmith.study.table_one import table_one


class Description(TypedDict):
    data: Data
    predictors: list[str]
    excluded: list[Excluded]
    findings: list[Finding]
    caveats: list[str]
    cohort_flow: CohortFlow | None
    labels: dict[str, str]
    units: dict[str, str]
    table_one: list[TableOneRow]


def describe(cohort: Cohort) -> Description:
    return Description(
        data=cohort.data,
        predictors=[column.name for column in cohort.frame.plain],
        excluded=cohort.excluded,
        findings=cohort.findings,
        caveats=cohort.caveats,
        cohort_flow=cohort.flow,
        labels=cohort.labels,
        units=cohort.units,
        table_one=table_one(cohort.frame.plain, cohort.frame.y),
    )
