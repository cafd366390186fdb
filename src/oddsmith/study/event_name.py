"""The event in words."""

from oddsmith.cohort.cohort import Cohort
from oddsmith.records import wording
from oddsmith.study.options import StudyOptions
from oddsmith.tables.cells import YES_NO, level_key


def event_name(cohort: Cohort, options: StudyOptions) -> str:
    """The user's own; or their label for an outcome whose event is a plain yes; or nothing."""
    if options.recipe and not options.event_name:
        return wording.event_name(options.recipe)
    is_yes = level_key(cohort.data.event) in ("1", *(yes for yes, _ in YES_NO))
    labelled = is_yes and cohort.data.outcome in options.labels
    return options.event_name or (cohort.labels[cohort.data.outcome] if labelled else "")
