import csv
import io
import math

import openpyxl
import pandas as pd
import polars as pl
import pyreadstat
import pytest
from pytest import approx

from oddsmith.errors import InputError, OddsmithWarning
from oddsmith.model.inputs import CategoricalInput, NumericInput
from oddsmith.model.scoring import load_patients, score
from oddsmith.model.terms import LevelsTerm, LinearTerm
from oddsmith.saved import Model
from oddsmith.tables import formats
from oddsmith.tables.options import ReadOptions

SEEN = {"gap_share": 0, "gap_rule": "median"}
RANGE = {
    "low": 40,
    "high": 120,
    "plausible_low": 10,
    "plausible_high": 200,
    "mean": 70,
    "sd": 10,
    "median": 70,
}
MODEL = Model(
    name="logistic",
    outcome="died",
    event="yes",
    non_event="no",
    threshold=0.5,
    rows=100,
    events=30,
    intercept=-1,
    inputs=(
        NumericInput(name="weight_kg", na=("999",), hidden_variance=0.3, **RANGE, **SEEN),
        CategoricalInput(
            name="sex",
            levels=("male", "female"),
            aliases={"1": "male", "2": "female"},
            reference="male",
            shares=(0.5, 0.5),
            hidden_variance=0.3,
            **SEEN,
        ),
    ),
    terms=(
        LinearTerm(inputs=("weight_kg",), center=70, slope=0.1),
        LevelsTerm(inputs=("sex",), effects=(0, 0.5), average=0.25, missing=0.25),
    ),
    term_means=(0, 0.25),
)


def risk(weight, effect):
    return approx(1 / (1 + math.exp(1 - 0.1 * (weight - 70) - effect)), abs=1e-15)


def with_weight(**changes):
    return MODEL.model_copy(update={"inputs": (MODEL.inputs[0].model_copy(update=changes), MODEL.inputs[1])})


@pytest.fixture
def predict(cli, tmp_path):
    """Run the command on the text of a file."""

    def call(content, *options, model=MODEL):
        model.save(tmp_path / "model.json")
        (tmp_path / "new.csv").write_text(content)
        return cli("predict", tmp_path / "model.json", tmp_path / "new.csv", *options)

    return call


def rows(out):
    return list(csv.DictReader(io.StringIO(out)))


@pytest.mark.parametrize(
    ("weight", "sex", "expected", "flags"),
    [
        ("80", "female", risk(80, 0.5), None),
        ("80,5", " MALE", risk(80.5, 0), None),
        ("80 kg", "2.0", risk(80, 0.5), None),
        ("<50", "male", risk(50, 0), None),
        ("999", "male", risk(70, 0), "weight_kg: missing"),
        ("80", "NA", risk(80, 0.25), "sex: missing"),
        ("130", "male", risk(130, 0), "weight_kg: outside the training range (40 to 120)"),
        ("80000", "male", None, "weight_kg: far outside the training range (40 to 120), so check its unit"),
        ("inf", "male", None, "weight_kg: far outside the training range (40 to 120), so check its unit"),
        ("176 lb", "male", None, "weight_kg: unreadable number '176 lb'"),
        ("80", "Femal", None, "sex: unseen level 'Femal'"),
        (None, "?", None, "weight_kg: missing; sex: missing; too much is missing to give a risk"),
    ],
)
def test_each_row_gets_a_risk_or_a_reason(weight, sex, expected, flags):
    scored = MODEL.predict(pl.DataFrame({"Sex": ["male", sex], "Weight Kg": ["70.5", weight]}))
    assert scored.columns == ["Sex", "Weight Kg", "risk", "predicted", "flags"]
    assert (scored["risk"][1], scored["flags"][1]) == (expected, flags)
    assert scored["predicted"][1] == (
        None if expected is None else "yes" if expected.expected >= 0.5 else "no"
    )


def test_columns_come_out_as_they_went_in(predict):
    code, out, err = predict("id;note;weight_kg;sex;risk;*\n007;=1+1;80,50;MALE;high;-5\n")
    (row,) = rows(out)
    assert code == 0 and list(row) == [
        "id",
        "note",
        "weight_kg",
        "sex",
        "risk_input",
        "*",
        "risk",
        "predicted",
        "flags",
    ]
    assert list(row.values())[:6] == ["007", "'=1+1", "80,50", "MALE", "high", "-5"]
    assert float(row["risk"]) == risk(80.5, 0)
    assert "Scored 1 of 1 row for the risk that 'died' is 'yes'" in err


def test_a_workbook_gets_numbers_but_keeps_codes(predict, tmp_path):
    assert predict("id,weight_kg,sex\n007,80.5,male\n", "--out", tmp_path / "a.xlsx").code == 0
    _, row = openpyxl.load_workbook(tmp_path / "a.xlsx").active.values
    assert row == ("007", 80.5, "male", risk(80.5, 0), "yes", None)


def test_streaming_equals_scoring_at_once(predict, monkeypatch, tmp_path):
    lines = [f"{n},{40 + n % 97},{['male', 'female', 'x', ''][n % 4]},{'AB'[n % 2]}" for n in range(500)]
    content = "\n".join(["id,weight_kg,sex,site", *lines])
    runs = [(), ("--explain",), ("--top", 3, "--by", "site")]
    whole = [predict(content, *options) for options in runs]
    monkeypatch.setattr(formats, "CHUNK_BYTES", 700)
    assert [predict(content, *options) for options in runs] == whole
    assert [row["id"] for row in rows(whole[0].out)] == [str(n) for n in range(500)]
    scores = score(MODEL, load_patients(MODEL, tmp_path / "new.csv", ReadOptions()))
    assert [str(value).replace("nan", "") for value in scores.risk] == [
        row["risk"] for row in rows(whole[0].out)
    ]


def test_top_lists_each_group_and_every_unscored_row(predict):
    content = (
        "id,weight_kg,sex,site\n1,60,male,B\n2,90,male,b\n3,80,male,A\n4,70,x,B\n5,85,male,A\n6,50,male,\n"
    )
    assert [row["id"] for row in rows(predict(content, "--top", 2).out)] == ["2", "5", "4"]
    assert [row["id"] for row in rows(predict(content, "--top", 1, "--by", "Site").out)] == [
        "6",
        "5",
        "2",
        "4",
    ]


def test_explanations_are_relative_to_the_average_patient():
    scored = MODEL.predict(
        pd.DataFrame({"weight_kg": [71, 60, 60], "sex": ["male", "female", "x"]}), explain=True
    )
    assert scored[:, 5:].rows() == [
        ("sex", -0.25, "weight_kg", approx(0.1), None, None),
        ("weight_kg", -1, "sex", 0.25, None, None),
        (None,) * 6,
    ]


def test_a_files_own_value_labels_beat_the_training_codes(tmp_path):
    frame = pd.DataFrame({"weight_kg": [80.0, 80, 80], "sex": [1.0, 2, 3]})
    labels = {"sex": {1: "Female", 2: "Other", 3: "Male"}}
    pyreadstat.write_sav(frame, tmp_path / "a.sav", variable_value_labels=labels)
    assert MODEL.predict(tmp_path / "a.sav")["risk"].to_list() == [risk(80, 0.5), None, risk(80, 0)]


def test_percentages_and_fractions_are_not_confused(tmp_path):
    in_percent, fractions = (
        with_weight(percent=True, plausible_low=0),
        pl.DataFrame({"weight_kg": [0.8], "sex": "male"}),
    )
    assert "looks like a fraction" in in_percent.predict(fractions)["flags"][0]
    fractions.write_excel(tmp_path / "a.xlsx")
    assert in_percent.predict(tmp_path / "a.xlsx")["risk"][0] == risk(80, 0)
    written = pl.DataFrame({"weight_kg": ["80%"], "sex": "male"})
    assert in_percent.predict(written)["risk"][0] == risk(80, 0)
    assert with_weight(low=0, high=1, plausible_low=0).predict(written)["risk"][0] == risk(0.8, 0)


def test_caveats_travel_with_the_risks(predict):
    model = MODEL.model_copy(update={"calibrated": False, "notes": ("Reported events only.",)})
    err = predict("weight_kg,sex\n80,male\n", model=model).err
    assert "not calibrated" in err and "Reported events only." in err
    with pytest.warns(OddsmithWarning, match="not calibrated"):
        model.predict(pl.DataFrame({"weight_kg": [80], "sex": ["male"]}))


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (
            "wieght_kg,sex\n80,male\n",
            [],
            "no column 'weight_kg', which the model needs. Did you mean 'wieght_kg'?",
        ),
        ("weight_kg,sex,sex\n80,male,female\n", [], "more than one column named 'sex'"),
        ("weight_kg,sex\n", [], "no rows"),
        ("weight_kg;sex\n1.234;male\n", [], "Decimals follow a comma: --decimal comma"),
        ("weight_kg,sex\n80,male\n", ["--by", "sex"], "--by needs --top"),
        ("weight_kg,sex\n80,male\n", ["--top", 1, "--by", "site"], "no column 'site' (--by)"),
    ],
)
def test_bad_input(predict, content, options, message):
    code, out, err = predict(content, *options)
    assert (code, out) == (2, "") and message in err


@pytest.mark.parametrize("name", ["new.csv", "model.json"])
def test_inputs_are_never_overwritten(predict, tmp_path, name):
    assert "would overwrite the input" in predict("weight_kg,sex\n80,male\n", "--out", tmp_path / name).err
    assert (tmp_path / "new.csv").read_text() == "weight_kg,sex\n80,male\n"


def test_something_that_is_not_a_table():
    with pytest.raises(InputError, match="Cannot read a list"):
        MODEL.predict([80, "male"])


def test_extrapolating_gives_a_risk_and_keeps_the_flag(predict):
    content = "weight_kg,sex\n210,male\n80,other\n"
    far, unseen = rows(predict(content, "--extrapolate").out)
    assert float(far["risk"]) == risk(210, 0) and "far outside" in far["flags"] and not unseen["risk"]
    assert not rows(predict(content).out)[0]["risk"]


def test_only_the_chosen_columns_are_given(predict):
    content = "id,Phone,weight_kg,sex,site\n1,0772,80,male,A\n"
    [row] = rows(predict(content, "--columns", "phone,id", "--top", 1, "--by", "site").out)
    assert list(row) == ["Phone", "id", "risk", "predicted", "flags"] and float(row["risk"]) == risk(80, 0)
    assert "Did you mean 'Phone'" in predict(content, "--columns", "fone").err


def test_a_list_has_a_sheet_for_each_group_and_reasons_in_words(predict, tmp_path):
    long = "St Mary's [A/B] &G &[Picture] " + "x" * 300
    lines = ["=1+1,60,male,North", "002,90,female,north ", "003,75,male,North", "004,80,other,North"]
    lines += [f"005,70,male,{long}", f"006,70,male,{long}y", "007,70,male,", "008,70,male,History"]
    content = "\n".join(["id,weight_kg,sex,site", *lines])
    model = with_weight(label="Weight", unit="kg")
    assert predict(content, "--top", 3, "--by", "site", "--out", tmp_path / "a.xlsx", model=model).code == 0
    book = openpyxl.load_workbook(tmp_path / "a.xlsx")
    assert book.sheetnames[:3] == ["No site", "History (2)", "north"] and len(book.sheetnames) == 5
    assert list(book["north"].values) == [
        ("id", "Risk of died = yes", "What raises it", "Check", "Notes"),
        ("002", risk(90, 0.5), "Weight: 90 kg; Sex: female", None, None),
        ("003", risk(75, 0), "Weight: 75 kg", None, None),
        ("=1+1", risk(60, 0), None, None, None),
        ("004", "Not scored", None, "sex: unseen level 'other'", None),
    ]
    sheet = book["north"]
    assert (sheet["B2"].number_format, sheet["A4"].data_type, sheet.print_title_rows) == ("0%", "s", "$1:$1")
    assert book.worksheets[-1].oddHeader.left.text
