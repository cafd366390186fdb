"""Small files that once gave a wrong model in silence, as they are and under Swahili or Spanish headings."""

import shlex

import numpy as np
import polars as pl
import pytest

import oddsmith as om
from oddsmith.cli import run
from oddsmith.cohorts.assemble import load_cohort
from oddsmith.cohorts.options import TableOptions
from oddsmith.findings import Unsettled, first_choices, merged
from tests.outside import shared

pytestmark = pytest.mark.filterwarnings("ignore::oddsmith.errors.OddsmithWarning")

TRANSLATED = {
    **{"age": "umri", "Age": "Umri", "edad": "miaka", "sex": "jinsia", "y": "matokeo", "died": "alifariki"},
    **{"nombre": "jina", "ART No": "namba ya kliniki", "DNI": "kitambulisho", "RANDID": "mshiriki"},
    **{"patient_id": "mgonjwa", "PERIOD": "awamu", "Reason for missed visit": "sababu", "seqno": "orden"},
    **{"edrel": "hasta_recaida", "rel": "recaida", "rtime": "hasta_recaida", "dtime": "hasta_muerte"},
    **{"recur": "recaida", "death": "muerte", "pid": "ficha", "ill": "mgonjwa?", "how_bad": "ukali"},
    **{
        "complication": "complicacion",
        "severe": "grave",
        "Last Viral Load": "Carga viral",
        "VLS": "supresion",
    },
    **{"Last Viral Load Qualitative": "Cualitativo", "onset": "inicio", "regimen": "dawa", "weight": "uzito"},
    **{"sampling_weight": "peso muestral", "drug": "medicamento", "day": "siku", "weekend": "wikendi"},
}


class Faulty:
    def __init__(self, names):
        self.names = names

    def __call__(self, name):
        return self.names.get(name, name)

    def table(self, file):
        path = shared(f"faults/{file if '/' in file else 'roles/' + file}.csv")
        separator = ";" if "kobo" in file else ","
        return pl.read_csv(path, infer_schema=False, separator=separator).rename(self)

    def cohort(self, file, outcome, **options):
        return load_cohort(self.table(file), TableOptions.parse({"outcome": self(outcome)} | options))

    def stops(self, file, outcome, **options):
        """The questions, and the cohort that their first choices give."""
        with pytest.raises(Unsettled) as stopped:
            self.cohort(file, outcome, **options)
        stops = stopped.value.findings
        return stops, self.cohort(file, outcome, **merged(options, first_choices(stops)))

    def fit(self, file, outcome, **options):
        return om.fit(
            self.table(file), self(outcome), model="logistic", compare="none", bootstrap=0, folds=5, **options
        )


@pytest.fixture(params=[{}, TRANSLATED], ids=["as written", "translated"])
def files(request):
    return Faulty(request.param)


def predictors(cohort):
    return [column.name for column in cohort.frame.plain]


@pytest.mark.parametrize(
    ("file", "outcome", "column", "patients"),
    [
        ("names_nombre", "y", "nombre", 60),
        ("artno", "y", "ART No", 60),
        ("dni", "y", "DNI", 150),
        ("randid", "died", "RANDID", 100),
        ("repeat_id", "y", "patient_id", 120),
    ],
)
def test_patients_are_grouped_unasked(files, file, outcome, column, patients):
    cohort = files.cohort(file, outcome)
    assert (cohort.group, cohort.data.groups) == (files(column), patients)
    assert [entry.column for entry in cohort.excluded] == [files(column)]


@pytest.mark.parametrize("file", ["repeat_id", "twice"])
def test_repeats_do_not_flatter_noise(file):
    assert Faulty({}).fit(file, "y").results.validation["logistic"]["auc"].estimate < 0.65


def test_copies_stay_together(files):
    assert np.bincount(files.cohort("twice", "y").frame.groups).tolist() == [4] * 250


@pytest.mark.parametrize(
    ("file", "outcome", "options", "asked", "offered"),
    [
        ("nwtco", "rel", {}, ["edrel"], "follow_up"),
        ("rotterdam", "death", {}, ["rtime", "recur", "dtime"], "follow_up"),
        ("skip_logic", "ill", {}, ["how_bad"], "allow"),
        ("subset_leak", "complication", {}, ["severe"], "allow"),
        ("weights", "died", {}, ["sampling_weight"], "weights"),
        ("two_stops", "ill", {}, ["ill", "onset"], "allow"),
    ],
)
def test_columns_that_are_asked_about(files, file, outcome, options, asked, offered):
    stops, cohort = files.stops(file, outcome, **options)
    assert [stop.column for stop in stops] == list(map(files, asked))
    assert any(offered in choice.options for choice in stops[-1].choices[1:])
    assert not set(predictors(cohort)) & set(map(files, asked))


def test_yes_is_offered_first_as_the_event(files):
    assert files.stops("two_stops", "ill")[1].data.event == "Y"


def test_outcomes_that_another_column_gives(files):
    file, outcome = "vl_two_columns", "Last Viral Load"
    [stop], cohort = files.stops(file, outcome, event_at_least=1000)
    assert (cohort.data.rows_used, cohort.data.events) == (3000, 407)
    kept = files.cohort(file, outcome, event_at_least=1000, **stop.choices[1].options)
    assert kept.data.rows_used == 1081 and "missing_outcomes_kept" in [f.code for f in kept.findings]


@pytest.mark.parametrize(
    ("file", "outcome", "event", "counts"),
    [("nine", "died", "1", (827, 1132, 2041)), ("spelt2", "VLS", "Non-Suppressed", (672, 469, 2859))],
)
def test_a_further_value_is_a_question(files, file, outcome, event, counts):
    [stop], _ = files.stops(file, outcome, event=event)
    answered = [files.cohort(file, outcome, event=event, **choice.options).data for choice in stop.choices]
    events, further, others = counts
    assert [(data.events, data.rows_used) for data in answered] == [
        (events, events + others),
        (events + further, 4000),
        (events, 4000),
    ]


def test_the_pasted_command_gives_a_model_that_remembers_the_answers(tmp_path, capsys):
    table = Faulty({}).table("spelt2")
    table[:2000].write_csv(tmp_path / "old file.csv")
    arguments = ["fit", str(tmp_path / "old file.csv"), "--outcome", "VLS", "--event", "Non-Supressed"]
    assert run([*arguments, "--bootstrap", "0", "--compare", "none", "--out", str(tmp_path / "m")]) == 2
    assert run(shlex.split(capsys.readouterr().err.splitlines()[-1])[1:]) == 0
    later = table[2000:]
    assert om.validate(tmp_path / "m", later).results.data.rows_used == (later["VLS"] != "Unsuppressed").sum()
    with pytest.raises(Unsettled, match="'Died' in"):
        om.validate(tmp_path / "m", later.with_columns(pl.col("VLS").replace("Unsuppressed", "Died")))


def test_codes_and_slips_give_the_true_risks(files):
    def risks(file, patients):
        answers = first_choices(files.stops(file, "y")[0])
        return files.fit(file, "y", **answers).predict(pl.DataFrame(patients).rename(files))["risk"].to_list()

    assert risks("codes", {"age": [50, 50], "regimen": [3, 4]}) == pytest.approx([0.59, 0.12], abs=0.04)
    assert risks("typo2", {"age": [50, 50], "weight": [45, 100]}) == pytest.approx([0.07, 0.72], abs=0.04)


@pytest.mark.parametrize(
    ("file", "outcome", "levels"),
    [
        ("alike", "y", ("Female", "Male")),
        ("remarks_en", "y", ("ninguna", "traslado")),
        ("faers/2_many_drugs", "severe", ("DRUGA", "DRUGB", "(rare levels)")),
    ],
)
def test_rare_text_is_no_level(files, file, outcome, levels):
    assert [c.levels for c in files.cohort(file, outcome).frame.plain if hasattr(c, "levels")] == [levels]


def test_a_forms_bookkeeping_is_left_out(files):
    assert predictors(files.cohort("kobo_meta", "y")) == [files("age"), "x", files("sex")]


def test_an_aliased_column_is_named_with_what_it_repeats(files):
    notes = " ".join(files.fit("weekend", "y").results.details["logistic"].notes)
    assert files("weekend") in notes and files("day") in notes


@pytest.mark.parametrize(
    ("file", "outcome", "column", "reason"),
    [
        ("redcap_repeat", "y", "lab_hb", "filled in only on rows that have no outcome"),
        ("constant_gaps", "died", "STD screen", "constant"),
        ("not_ids", "died", "height", None),
    ],
)
def test_the_true_reason_is_given(file, outcome, column, reason):
    cohort = Faulty({}).cohort(f"reading/{file}", outcome)
    assert {entry.column: entry.reason for entry in cohort.excluded}.get(column) == reason
    assert cohort.group is None


def test_real_cohorts_seldom_stop():
    found = {
        path.stem: om.check(path, outcome="event", exclude="fold")
        for path in shared("reference/cohorts").glob("*.csv")
    }
    # A weight of 0 there does mean that the patient was not weighed.
    assert {name: [s.column for s in own.stops] for name, own in found.items() if own.stops} == {
        "rhc": ["wtkilo1"]
    }
    assert len(found) == 15 and not any(c.role == "patient" for own in found.values() for c in own.columns)
