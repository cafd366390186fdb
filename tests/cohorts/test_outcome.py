import polars as pl
import pytest

import oddsmith as om
from oddsmith.cohorts.assemble import load_cohort
from oddsmith.cohorts.options import TableOptions
from oddsmith.errors import InputError


def table(outcomes):
    return pl.DataFrame({"x": [n * 7 % 5 + 0.5 for n in range(len(outcomes))], "y": outcomes})


def read(outcomes, **options):
    return load_cohort(table(outcomes), TableOptions.parse({"outcome": "y"} | options))


@pytest.mark.parametrize(
    ("outcomes", "options", "event", "non_event", "y"),
    [
        ([1, 1, 0], {}, "1", "0", [1, 1, 0]),
        ([1.0, None, 0.0], {}, "1", "0", [1, 0]),
        (["Yes", "no", "NO ", "NA", "no"], {}, "Yes", "no", [1, 0, 0, 0]),
        ([True, False, False], {}, "true", "false", [1, 0, 0]),
        ([True, True, False], {"event": False}, "false", "true", [0, 0, 1]),
        ([1, 2, 2], {"event": 2.0}, "2", "1", [0, 1, 1]),
        (
            ["<30", ">30", "NO"],
            {"event": "<30", "outcome_as": "(others)=non-event"},
            "<30",
            "not <30",
            [1, 0, 0],
        ),
        (["dead", "alive", "unknown"], {"event": "DEAD"}, "dead", "alive", [1, 0]),
        (
            ["dead", "alive", "unknown"],
            {"event": "dead", "not_na": "y=unknown"},
            "dead",
            "not dead",
            [1, 0, 0],
        ),
    ],
)
def test_the_event(outcomes, options, event, non_event, y):
    cohort = read(outcomes, **options)
    assert (cohort.data.event, cohort.data.non_event, cohort.frame.y.tolist()) == (event, non_event, y)
    assert (
        cohort.data.rows_without_outcome
        == len(outcomes) - len(y)
        == len(outcomes) - cohort.table.frame.height
    )


LOADS = ["<50", "TND", "1,200", "1000", "999", "<1000", ">10,000,000", "rejected", "430"]


@pytest.mark.filterwarnings("ignore::oddsmith.errors.OddsmithWarning")
@pytest.mark.parametrize("source", [table(LOADS), "read first"])
def test_a_measured_outcome(source):
    source = om.read_table(table(LOADS)) if isinstance(source, str) else source
    cohort = load_cohort(
        source, TableOptions(outcome="y", event_at_least=1000, outcome_as="rejected=unknown")
    )
    assert cohort.frame.y.tolist() == [0, 0, 1, 1, 0, 0, 1, 0]
    assert (cohort.data.event, cohort.data.non_event) == ("at least 1000", "under 1000")


@pytest.mark.parametrize(
    ("outcomes", "options", "message"),
    [
        (["yes", "yes", "no"], {}, r"is 'yes' \(2 rows\) and 'no' \(1 row\).*--event no"),
        ([1, 2, 2], {}, "Say which is the event"),
        (["a", "A", "a "], {}, "has only one value, 'a'"),
        (["a", "b", "c"], {}, "has 3 values.*one against the rest.*--event c"),
        (list(range(50)), {}, "give a cut-off.*--event-at-least"),
        (["dead", "alive"], {"event": "ded"}, "is never 'ded'.*Did you mean 'dead'"),
        (["dead"] * 9 + ["alive", "daed"], {"event": "dead"}, "'daed' in 1 row, beside the event 'dead'"),
        (["", "NA"], {}, "is empty"),
        ([0, 1], {"outcome": "yy"}, r"no column 'yy' \(--outcome\). Did you mean 'y'"),
        ([0, 1], {"predictors": "x,y"}, "'y' is the outcome"),
        ([0, 1], {"exclude": "x"}, "No column is left"),
        ([0, 1], {"event": 1, "event_at_least": 1}, "not both"),
        (
            LOADS,
            {"event_at_least": 200},
            "'rejected' in 1 row.*'<1000', which could be on either side of 200.*--na 'y=<1000'",
        ),
        ([5, 6, 7], {"event_at_least": 10}, "no patient is at least 10"),
    ],
)
def test_an_outcome_that_cannot_be_used(outcomes, options, message):
    with pytest.raises(InputError, match="(?s)" + message):
        read(outcomes, **options)


def test_levels_seen_only_without_an_outcome_are_forgotten():
    frame = pl.DataFrame({"x": ["a", "b", "a", "c"] * 3, "y": [1, 0, 0, None] * 3})
    assert load_cohort(frame, TableOptions(outcome="y")).table.frame.schema["x"] == pl.Enum(["a", "b"])
