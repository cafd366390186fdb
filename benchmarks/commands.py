"""Each command and method as a user runs it: start-up, validation and the report included."""

import json
import tempfile
import zipfile
from pathlib import Path

import oddsmith as om
from benchmarks.data import SETS, agree, in_r, reference
from benchmarks.timing import alone, call, compare, oddsmith
from oddsmith.methods.catalogue import METHODS, SAVED_MODELS

TRIAL = SETS / "data" / "actg175.csv"


def cases():
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder) / "study"
        yield alone("`--help`", oddsmith("--help", repeats=5), under_seconds=0.3)
        yield alone("`demo`", oddsmith("demo", "--out", out, repeats=3), under_seconds=5)
        yield alone(
            "`sample-size`", oddsmith("sample-size", "--parameters", 9, "--prevalence", 0.3, repeats=3)
        )
        half = Path(folder) / "half.csv"
        om.read_table(TRIAL).gather_every(2).write_csv(half)
        yield alone(
            "`validate`, half of actg175", oddsmith("validate", out, half, "--out", out / "new", repeats=3)
        )
        yield alone("`om.validate`, half of actg175", call(lambda: om.validate(out, half).html()))
        yield _beside_rms(out)
        trial = ("fit", TRIAL, "--outcome", "progressed", "--out", out)
        yield alone("`fit --docx --figures pdf`, actg175", oddsmith(*trial, "--docx", "--figures", "pdf"))
        for name in [name for name in METHODS if name not in SAVED_MODELS]:
            yield alone(f"`fit --compare {name}`, actg175", oddsmith(*trial, "--compare", name))
        for name in SAVED_MODELS:
            yield alone(f"`fit --model {name}`, actg175", oddsmith(*trial, "--model", name))
        with zipfile.ZipFile(SETS / "data" / "diabetes130.zip") as archive:
            path = archive.extract("dataset_diabetes/diabetic_data.csv", folder)
        timed = oddsmith(
            "fit",
            path,
            "--outcome",
            "readmitted",
            "--event",
            "<30",
            "--outcome-as",
            "(others)=non-event",
            "--out",
            out,
        )
        yield alone("default `fit`, diabetes130: 101,766 rows", timed, under_seconds=60)
        yield alone("`reproduce viral-load`", oddsmith("reproduce", "viral-load", "--out", out / "b"))
        yield alone('`om.reproduce("viral-load")`', call(lambda: om.reproduce("viral-load").html()))
        timed = oddsmith("reproduce", "severity", "--out", out / "a")
        yield alone("`reproduce severity`, 20,576 rows, both grid searches", timed, under_seconds=600)


def _beside_rms(out):
    frame, y = reference("actg175")
    validate = "validate(lrm(f, d, x = TRUE, y = TRUE), B = 200)"
    peer = in_r(frame, y, "rms", validate, 'fit["Dxy", "index.corrected"]', repeats=2)
    ours = oddsmith("fit", TRIAL, "--outcome", "progressed", "--model", "logistic", "--out", out, repeats=3)
    corrected = json.loads((out / "results.json").read_text())["optimism"]["auc"]["corrected"]
    same = agree("corrected AUC, on other draws,", corrected, peer.result[0] / 2 + 0.5, 0.015)
    return compare("`fit --model logistic`, actg175", ours, {"R rms::validate alone": peer}, agreement=same)
