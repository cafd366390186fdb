import zipfile

import numpy as np
import polars as pl
import pytest

import oddsmith as om
from oddsmith.cohorts.assemble import load_cohort
from oddsmith.cohorts.guards.spelling import near_duplicates
from oddsmith.cohorts.options import TableOptions
from oddsmith.errors import InputError
from tests.outside import shared

N = 600
draw = np.random.default_rng(5)
AGE = draw.integers(18, 90, N)
NOISE = draw.normal(size=N)
Y = draw.random(N) < 1 / (1 + np.exp(1 - (AGE - 54) / 30))
ROW = np.arange(N)


def study(columns=(), **options):
    """A simulated cohort with some columns added."""
    frame = pl.DataFrame({"age": AGE, "sex": np.where(ROW % 3, "male", "female"), "y": Y * 1} | dict(columns))
    return load_cohort(frame, TableOptions.parse({"outcome": "y"} | options))


def predictors(cohort):
    return [column.name for column in cohort.frame.plain]


def told(cohort):
    return " ".join(finding.with_flags(" ") for finding in cohort.findings)


def gaps_where(mask, values):
    return pl.Series(np.broadcast_to(values, N)).scatter(np.flatnonzero(mask), None)


@pytest.mark.parametrize(
    ("name", "values", "reason"),
    [
        ("v", ROW + 1, "a row number"),
        ("v", np.random.default_rng(1).permutation(1000)[:N] + 5000, "an identifier"),
        ("v", np.random.default_rng(1).integers(10**8, 10**9, N), "an identifier"),
        ("v", [f"P{n:04}" for n in ROW], "an identifier"),
        ("v", [f"P{n // 6:04}" for n in ROW], "an identifier"),
        ("PatientID", ROW // 40, "an identifier"),
        ("ART number", ROW // 2 * 7, "an identifier"),
        ("First name", ["Ann", "Bo", "Cy"] * 200, "names or contact details"),
        ("v", [f"seen by doctor on day {n}" for n in ROW], "free text"),
        ("v", [f"{n % 28 + 1}/03/2024" for n in ROW], "dates"),
        ("v", 2024_01_01 + ROW % 28, "dates written as numbers"),
        ("visit date", 45_000 + ROW % 300, "dates written as numbers"),
        ("hospno", np.random.default_rng(1).integers(10**4, 10**5, N), "an identifier"),
        ("pressure", [f"{100 + n % 15}/{60 + n % 7}" for n in ROW], "almost all rare values"),
        ("v", gaps_where(ROW > 2, NOISE), "almost empty"),
        ("v", ["same"] * N, "constant"),
        ("v", [None] * N, "empty"),
        ("v", AGE * 1.0, "a copy of 'age'"),
        ("v", (ROW % 3 > 0) * 1, "a copy of 'sex'"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_columns_that_cannot_predict_are_left_out(name, values, reason):
    cohort = study({name: values})
    assert [(entry.column, entry.reason) for entry in cohort.excluded] == [(name, reason)]
    assert predictors(cohort) == ["age", "sex"]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("cost", (np.exp(NOISE) * 1e6).round()),
        ("platelets", (250 + 40 * NOISE).round() * 1000),
        ("rescaled", AGE[::-1] * 1e7 + 1e9),
        ("opioid", ROW % 5),
        ("number_of_visits", ROW % 50),
        ("drug name", ["a", "b", "c", "d"] * 150),
        ("age squared", AGE**2),
        ("change", (NOISE * 3).round()),
        ("saturation", 99 - ROW % 12),
        ("trend", ROW % 3 - 1 + (ROW % 7 == 0) * (ROW % 3 == 0)),
        ("days late", np.where(ROW % 25 == 0, -1 - ROW % 2, (np.abs(NOISE) * 15).round())),
        ("viral load", np.exp(6 + 3 * NOISE).round(1)),
        ("strong", NOISE + 2 * Y),
        ("small level", np.where(Y & (ROW % 16 == 0), "rare", "usual")),
        ("ticked", gaps_where(ROW % 2, 1)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_honest_predictors_get_through(name, values):
    assert predictors(study({name: values})) == ["age", "sex", name]


def test_an_identifier_is_left_out_before_the_leak_check_and_is_never_quoted():
    cohort = study({"id": [f"{n}" if n != 7 else "SECRET" for n in np.argsort(np.argsort(Y))]})
    assert predictors(cohort) == ["age", "sex"] and "SECRET" not in told(cohort)


def test_naming_a_column_keeps_it():
    ward = [f"W{n // 6}" for n in ROW]
    assert predictors(study({"ward": ward}, predictors="Ward,age")) == ["ward", "age"]
    assert predictors(study({"ward": ward}, allow="ward")) == ["age", "sex", "ward"]


def test_reserved_columns_stay_in_the_table_whole():
    cohort = study({"site": [*map(str, ROW[3:] % 30), *["12A"] * 3]}, sites="site")
    assert predictors(cohort) == ["age", "sex"] and cohort.table.frame["site"][-1] == "12A"


def test_codes_of_groups_are_categories():
    assert study({"site_id": ROW % 5}).table.frame.schema["site_id"] == pl.Enum(list("01234"))
    assert "--categorical race" in told(study({"race": ROW % 4 + 1}))


LEAKS = {
    "grams": np.where(Y, 2000, 3200) + 100 * NOISE,
    "both ends": np.where(Y, np.sign(NOISE) * 5, 0) + NOISE / 2,
    "cause": gaps_where(~Y, np.array(["heart", "cancer", "other"])[ROW % 3]),
    "mostly recorded": gaps_where(~Y | (ROW % 4 == 0), NOISE),
    "half recorded": gaps_where(~Y | (ROW % 2 == 0), NOISE),
    "cause of death": gaps_where(~Y | (ROW % 8 > 0), np.array(["heart", "cancer", "other"])[ROW % 3]),
    "ticked": gaps_where(~Y, 1),
    "status": np.where(Y, "dead", np.where(ROW % 2, "home", "ward")),
    "follow-up days": (np.where(Y, 100, 300) + 80 * NOISE).round(),
    "muda": np.where(Y, 1 + ROW * 7 % 900, 300 + ROW * 11 % 1500),
    "v": np.where(Y, 1 + ROW * 7 % 900, 300 + ROW * 11 % 1500),
    "ranks": NOISE + 2.6 * Y,
    "sum": AGE + 0.5 * NOISE + 4 * Y,
    "twin": Y * 1,
}


@pytest.mark.parametrize("name", LEAKS)
def test_a_leak_stops_unless_it_is_settled(name):
    leaky = {name: LEAKS[name]}
    with pytest.raises(InputError, match=f"(?s)Possible leak: '{name}'.*--exclude.*--allow"):
        study(leaky)
    assert predictors(study(leaky, exclude=name)) == ["age", "sex"]
    assert "kept as asked" in told(study(leaky, allow=name))


def test_all_stops_are_named_at_once():
    with pytest.raises(InputError, match=r"(?s)--exclude grams.*--exclude 'both ends'.*--na bmi=999"):
        study(
            {"grams": LEAKS["grams"], "both ends": LEAKS["both ends"], "bmi": np.where(ROW, 25 + NOISE, 999)}
        )


@pytest.mark.parametrize(
    ("values", "codes"),
    [
        (AGE, [999]),
        (AGE * 20, [-99]),
        (AGE, [-1]),
        (AGE, [-99, 998, 999]),
        (ROW % 2, [9]),
        (ROW % 5 + 1, [9]),
        (NOISE, [-999]),
    ],
)
def test_missing_codes_stop_until_they_are_settled(values, codes):
    coded = {"v": np.where(ROW < 12, np.resize(codes, N), values[::-1])}
    listed = "v=" + ",".join(map(str, codes))
    with pytest.raises(InputError, match=f"(?s)in 12 rows.*--na {listed}.*It is real: --not-na {listed}"):
        study(coded, predictors="v")
    assert study(coded, na=listed).table.frame["v"].null_count() == 12
    assert study(coded, not_na=listed).table.frame["v"].null_count() == 0


@pytest.mark.parametrize(("rows", "value"), [(1, 7000), (3, 700), (30, 0)])
def test_a_value_that_a_measurement_cannot_have_stops(rows, value):
    slipped = {"kg": np.where(rows > ROW, value, (70 + 10 * NOISE).round(1))}
    with pytest.raises(InputError, match=f"(?s)'kg' is {value} in {rows} row.*--na kg={value}"):
        study(slipped)
    assert predictors(study(slipped, not_na=f"kg={value}"))[-1] == "kg"


def test_a_doubtful_measurement_stops_and_is_not_left_out_for_its_many_values():
    with pytest.raises(InputError, match="--numeric hb"):
        study({"hb": [f"{12 + 2 * z:.1f}{' H' * int(z > 1)}" for z in NOISE]})


def test_a_few_copied_rows_are_told():
    frame = pl.DataFrame({"x": NOISE, "age": AGE, "y": Y})
    assert "3 rows repeat another" in told(om.check(pl.concat([frame, frame[:3]])))


def test_few_events_and_too_many_parameters(monkeypatch):
    wide = {f"x{n}": np.roll(NOISE, n) for n in range(28)}
    assert f"{Y.sum()} events for 30 parameters" in told(study(wide))
    monkeypatch.setattr("oddsmith.cohorts.guards.rows.MOST_PARAMETERS", 29)
    with pytest.raises(InputError, match="need 30 parameters, and the limit is 29"):
        study(wide)


def test_slips_are_told_but_grades_are_not():
    rows = {"Female": 300, "Male": 900, "Femal": 2, "M": 5, "Male.": 40}
    assert near_duplicates(rows) == {"Femal": "Female", "M": "Male", "Male.": "Male"}
    for rows in (
        {"I": 900, "II": 90, "III": 5},
        {"250.1": 900, "250.2": 1},
        {"male": 900, "female": 9},
        {"A+": 90, "A-": 1},
    ):
        assert near_duplicates(rows) == {}
    slipped = {"g": ["Femal"] * 4 + ["Female", "Male"] * 298}
    with pytest.raises(InputError, match=r"(?s)'Femal' \(4\) and 'Female'.*--na g=Femal"):
        study(slipped)
    assert "look alike" not in told(study(slipped, not_na="g=Femal"))


@pytest.mark.parametrize(
    ("name", "outcome", "left_out", "stops"),
    [
        ("actg175", "progressed", [], []),
        ("pima", "type", [], []),
        ("endometrial", "HG", [], []),
        ("gusto", "day30", [], []),
        ("glow500", "fracture", ["sub_id", "phy_id"], []),
        ("birthwt", "low", [], ["bwt"]),
        ("support2", "hospdead", ["sno"], ["death", "d.time", "sfdm2"]),
    ],
)
def test_real_data(name, outcome, left_out, stops):
    found = om.check(shared(f"reference/data/{name}.csv"), outcome=outcome)
    assert [entry.column for entry in found.excluded] == left_out
    assert [stop.column for stop in found.stops] == stops


def test_a_raw_hospital_export(tmp_path):
    with zipfile.ZipFile(shared("reference/data/diabetes130.zip")) as archive:
        path = archive.extract("dataset_diabetes/diabetic_data.csv", tmp_path)
    cohort = load_cohort(
        path, TableOptions(outcome="readmitted", event="<30", outcome_as="(others)=non-event")
    )
    assert (cohort.data.rows_read, cohort.data.events) == (101_766, 11_357)
    assert (cohort.group, cohort.data.groups) == ("patient_nbr", 71_518)
    assert {"encounter_id", "patient_nbr", "examide"} <= {entry.column for entry in cohort.excluded}
    assert {"V57", "250.01", "8"} <= set(cohort.table.frame.schema["diag_1"].categories)
    assert "None" in cohort.table.frame.schema["A1Cresult"].categories
