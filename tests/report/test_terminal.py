import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

import oddsmith as om
from oddsmith.datasets import viral_load_cohort
from oddsmith.metrics.sample_size import sample_size
from tests.report import samples
from tests.report.page import Page, printed
from tests.report.samples import AWKWARD, FORMULA, QUOTES


def words(results, files=()):
    return " ".join(printed(results, files).split())


def test_a_fit_says_what_was_read_what_was_found_and_where_the_files_are():
    shown = words(samples.fit(), [Path("out/model.json"), Path("out/report.html")])
    for part in (
        "ward.csv: 1,000 of 1,020 rows used (20 with no outcome)",
        f"Event: died = {FORMULA}, in 250 rows (25.0%)",
        "Left out patient_id.",
        "has near-duplicate levels.",
        f"{QUOTES}, per 10 kg 1.35 (1.08 to 1.69) 0.020",
        "Intervals and p-values: Wald.",
        "0.680 (0.630 to 0.730) within noise",
        "3 of 200 bootstrap refits failed (did not converge).",
        "Usable with care.",
        "FAERS has no denominator",
        "Wrote model.json and report.html to out",
    ):
        assert part in shown


def test_users_text_is_never_markup_or_a_control_code():
    assert all(name in printed(samples.fit()) for name in AWKWARD)
    assert r"\x1b[2J:smile:" in printed(replace(samples.fit(), labels={QUOTES: "\x1b[2J:smile:"}))


@pytest.mark.parametrize("width", [80, 100])
def test_a_long_table_is_cut_to_one_screen_and_says_so(width):
    results = samples.fit()
    many = [
        samples.coefficient(f"{'long name ' * 9}{i}", None, "slope", 1.5, p=1 / (i + 1)) for i in range(60)
    ]
    results.details["logistic"].coefficients = many
    shown = printed(results, [Path("out/model.json")], width)
    assert len(shown.splitlines()) <= 40
    assert re.search(r"the \d+ of 60 with the smallest p-values", shown)
    assert "name 59, per 1" in shown


@pytest.mark.parametrize("results", [samples.bare(), samples.external()], ids=["bare", "external"])
def test_the_event_and_simulated_data_are_always_named_and_nan_never_is(results):
    shown = words(samples.simulated(results))
    assert shown.startswith("Simulated data")
    assert f"died = {FORMULA}" in shown
    assert not re.search(r"\bnan\b|\bNone\b", shown)


def test_of_many_models_the_best_are_shown():
    aucs = {"logistic": 0.6, **{f"model {n}": 0.5 + n / 100 for n in range(20)}}
    shown = words(
        replace(samples.fit(), validation={name: samples.metrics(auc) for name, auc in aucs.items()})
    )
    assert re.findall(r"model (\d+) 0", shown) == ["15", "16", "17", "18", "19"]
    assert "(saved) 0.600" in shown and "15 more models" in shown


@pytest.mark.filterwarnings("ignore::oddsmith.errors.OddsmithWarning")
def test_a_protocol_fits_80_columns_without_breaking_a_row():
    results = om.reproduce("viral-load", viral_load_cohort(500), jobs=1).results
    lines = printed(results, [Path("out/report.html")], 80).splitlines()
    assert len(lines) <= 40
    assert [line.split()[2] for line in lines if line.startswith("  Balanced accuracy")] == [
        "83.6%",
        "83.8%",
        "80.5%",
    ]
    assert ["month_4 = Missed Appointment", "kept"] in [row[:2] for row in Page(results).rows]


def test_sample_size():
    shown = words(sample_size(parameters=9, prevalence=0.3122, r2=0.1619))
    assert shown.startswith("At least 454 patients, with 142 events, for 9 candidate parameters.")


def test_the_summary_loads_neither_jinja_nor_matplotlib():
    script = (
        "import sys, oddsmith.report.terminal; sys.exit('jinja2' in sys.modules or 'matplotlib' in "
        "sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
