"""The event in words."""

from oddsmith.cohorts.cohort import Cohort
from oddsmith.cohorts.follow_up import horizon_phrase
from oddsmith.records import wording
from oddsmith.study.options import StudyOptions
from oddsmith.tables.cells import YES_NO, level_key


def event_name(cohort: Cohort, options: StudyOptions) -> str:
    """The user's own; or their label for an outcome whose event is a plain yes; or nothing."""
    if options.recipe and not options.event_name:
        return with_horizon(wording.event_name(options.recipe), cohort)
    labelled = _is_yes(cohort) and cohort.data.outcome in options.labels
    return with_horizon(
        options.event_name or (cohort.labels[cohort.data.outcome] if labelled else ""), cohort
    )


def with_horizon(name: str, cohort: Cohort) -> str:
    if cohort.horizon is None:
        return name
    data, time = cohort.data, horizon_phrase(cohort.horizon)
    name = name or (data.outcome if _is_yes(cohort) else f"{data.outcome} = {data.event}")
    return name if time in name else f"{name} by {time}"


def _is_yes(cohort: Cohort) -> bool:
    return level_key(cohort.data.event) in ("1", *(yes for yes, _ in YES_NO))
