"""Files of every released format version. The fixtures are never rewritten."""

import json
import tomllib
from pathlib import Path

import polars as pl
import pytest
from pytest import approx

import oddsmith as om
from oddsmith.numerics.link import logit
from tests.reference import answers

HERE = Path(__file__).parent


def test_a_version_1_model_scores_as_it_did():
    rows = pl.DataFrame({"age": ["30", "999"], "adherence": ["50%", "90%"], "sex": ["female", "2"]})
    curve = 0.02 * (30 - 40) + 0.04 * (30 - 20) ** 3 / (60 - 20) ** 2
    expected = [-1 + curve + 0.3 + 0.7, -1 + (0.1 + 0.3) - 0.1 + 0.5 + 0.05]
    scored = om.load_model(HERE / "model-1.json").predict(rows)
    assert logit(scored["risk"].to_numpy()) == approx(expected)
    assert scored["predicted"].to_list() == ["at least 1000"] * 2


def test_a_version_1_model_opens_whole():
    opened = json.loads(om.load_model(HERE / "model-1.json").to_json())
    assert opened == json.loads((HERE / "model-1.json").read_text())


def test_a_version_1_study_repeats_with_every_option():
    stored = tomllib.loads((HERE / "study-1.toml").read_text())
    study = om.fit(study=HERE / "study-1.toml")
    assert [column.name for column in study.model.inputs] == answers("actg175")["step_aic"]["kept"]
    assert stored.keys() - study.results.options.keys() == {"format_version", "data", "data_sha256"}
    assert all(stored[name] == value for name, value in study.results.options.items() if name in stored)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"format_version": 1', '"format_version": 2', "Upgrade oddsmith"),
        ('"format_version": 1,', "", "not a model file"),
        ("0.2, 0.0]\n}", "", "not JSON"),
        ('"intercept": -1.0', '"intercept": NaN', "damaged (intercept"),
        ("[0.0, 0.5]", "[0.5]", "does not match the inputs"),
        ("[20.0, 40.0, 60.0]", "[40.0, 20.0, 60.0]", "rising knots"),
        ('"kind": "bins"', '"kind": "tree"', "upgrade oddsmith"),
    ],
)
def test_a_damaged_or_later_model_file_is_refused(cli, tmp_path, old, new, message):
    (tmp_path / "model.json").write_text((HERE / "model-1.json").read_text().replace(old, new))
    (tmp_path / "rows.csv").write_text("age,adherence,sex\n30,50%,male\n")
    code, out, err = cli("predict", tmp_path / "model.json", tmp_path / "rows.csv")
    assert (code, out) == (2, "") and message in err


def test_a_later_study_file_is_refused(tmp_path):
    (tmp_path / "study.toml").write_text("format_version = 2\n")
    with pytest.raises(om.InputError, match="Upgrade oddsmith"):
        om.fit(study=tmp_path / "study.toml")
