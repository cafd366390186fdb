import math
import re
import subprocess
import sys
from dataclasses import replace

import pytest

from oddsmith.faers.flow import CAVEATS
from oddsmith.report import html
from oddsmith.study.results import Cell, TableOneRow
from tests.report import samples
from tests.report.page import Page
from tests.report.samples import AWKWARD, CHINESE, FORMULA, MARKUP, MATHS, QUOTES, SCRIPT

STUDIES = {
    "fit": (samples.fit(), samples.model()),
    "bare": (samples.bare(), samples.model_of([], [])),
    "external": (samples.external(), None),
    "cohort": (samples.cohort(), None),
    "equation": (samples.equation(), None),
}


@pytest.fixture(scope="module")
def page():
    return Page(*STUDIES["fit"])


@pytest.mark.parametrize("study", STUDIES)
def test_a_report_is_one_offline_file_with_sound_links(study):
    page = Page(*STUDIES[study])
    assert not {tag for tag, _ in page.tags} & {"script", "link", "img", "iframe", "object"}
    assert "default-src 'none'" in page.source
    assert not re.search(r"https?:|url\(|@import|\bnan\b|\bNone\b", page.source)
    ids = [attributes["id"] for _, attributes in page.tags if "id" in attributes]
    main = ids[: ids.index("supplement") + 1]
    assert [f"#{id}" for id in main] == [a["href"] for _, a in page.tags if "href" in a]
    assert len(set(ids)) == len(ids)
    assert f"died = {FORMULA}" in page.text


def test_users_text_stays_text(page):
    assert all(name in page.text for name in AWKWARD)
    assert "<script" not in page.source


def test_control_characters_are_shown_not_sent():
    source = html.render(replace(samples.fit(), labels={QUOTES: "a\x00\x1b\u202eb"}), None)
    assert r"a\x00\x1b\u202eb" in source
    assert not re.search("[\x00\x1b\u202e]", source)


def test_the_same_results_give_the_same_bytes_without_matplotlib(page, request):
    script = (
        "import sys; from oddsmith.report import html; from tests.report import samples;"
        "sys.stdout.buffer.write(html.render(samples.fit(), samples.model()).encode());"
        "sys.exit('matplotlib' in sys.modules)"
    )
    other = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, cwd=request.config.rootpath, check=True
    )
    assert other.stdout.decode() == page.source


def test_the_verdict_and_the_caveats_come_before_any_table(page):
    top = page.text[: page.text.index("Table 1")]
    assert all(
        part in top for part in ("Usable with care.", "Few events.", "0.700 95% CI 0.650 to 0.750", *CAVEATS)
    )
    assert "flags about 400, catches 175 events and misses 75" in top


@pytest.mark.parametrize(
    "row",
    [
        [f"{QUOTES} (kg)", "50 (40 to 60)", "55 (45 to 65)", "48 (38 to 58)"],
        [CHINESE, "10 (1.0%)", "hidden", "hidden"],
        ["patient_id", "an identifier"],
        [f"{QUOTES}, per 10 kg", "1.35 (1.08 to 1.69)", "0.020"],
        [f"{MARKUP} vs {FORMULA}", "2.00 (1.60 to 2.50)", "<0.001"],
        [f"{QUOTES} × {SCRIPT}, {MARKUP}, per 10 kg", "1.10 (0.88 to 1.38)", "0.020"],
        [SCRIPT, "2", "21.50", "<0.001", "22.50", "<0.001"],
        ["Flagged", "175 (caught)", "225 (false alarms)"],
        ["Not flagged", "75 (missed)", "525 (cleared)"],
        ["25%, the saved threshold", "400", "175", "75"],
        [
            "Stepwise logistic regression",
            "0.680 (0.630 to 0.730)",
            "-0.020 (-0.050 to +0.010)",
            "within noise",
        ],
        ["Attribute-weighted (chi-square)", "0.690 (0.640 to 0.740)", "-0.010 (-0.015 to -0.005)", "worse"],
        ["Flagging everyone", *["25.0% (20.0 to 30.0)"] * 7],
        ["AUC", "0.730", "0.710"],
        ["Logistic regression", "bootstrap", "200", "3", "1"],
        [QUOTES, "0.010", "0.4", "4.61"],
        [MATHS, "none, so left out"],
        [QUOTES, "infinity", "dropped"],
        [f"{MATHS} (chosen model)", "0.60", "2", "71.0%", "898.0"],
        [CHINESE, "too few events", "10 (3)", "–", "–"],
    ],
)
def test_each_figure_is_in_its_row(page, row):
    assert row in page.rows


def test_table_one_is_the_patients(page):
    assert "Table 1 Patients, by outcome" in page.text


def test_the_flow_runs_from_the_reports_to_the_rows_used(page):
    flow = (
        f"5,000 reports Not {SCRIPT}: 3,980 1,020 in the cohort, ward.csv 20 with no outcome 1,000 rows used"
    )
    assert flow in page.text


def test_a_few_gaps_are_masked_without_the_median_of_the_rest():
    known, few = Cell(None, None, 50, 40, 60), Cell(3)
    rows = [
        TableOneRow("cd4", "number", None, known, few, known),
        TableOneRow("cd4", "gap", None, *[Cell()] * 3),
    ]
    page = Page(replace(samples.fit(), table_one=rows))
    assert ["median (quartiles)", "50 (40 to 60)", "hidden", "50 (40 to 60)"] in page.rows
    assert ["missing", "hidden", "hidden", "hidden"] in page.rows


def test_a_number_that_is_0_or_1_reads_as_two_levels():
    rows = [TableOneRow("smoke", "level", level, *[Cell(5, 0.5)] * 3) for level in "01"]
    results = replace(samples.fit(), table_one=rows)
    results.details["logistic"].coefficients = [samples.coefficient("smoke", None, "slope", 2.0)]
    assert ["smoke, yes vs no", "2.00 (1.60 to 2.50)", "0.020"] in Page(results).rows


def test_a_curve_is_named_and_given_no_odds_ratio(page):
    assert f"no single odds ratio: {MATHS}." in page.text
    assert not [row for row in page.rows if row[0].startswith(f"{MATHS}, per")]


def test_shifts_do_not_give_away_masked_counts():
    results = samples.external()
    results.shifts[1] = replace(results.shifts[1], new=math.nan, standardized=math.nan)
    assert [f"{SCRIPT}, {MATHS}", "hidden", "30.0%", "hidden"] in Page(results).rows


def test_simulated_data_is_named_on_every_table_and_figure(page):
    simulated = Page(samples.simulated(samples.fit()), samples.model())
    assert simulated.text.count("Simulated data") == simulated.source.count('class="caption"') + 1
    assert "imulated" not in page.text


def test_intervals_after_selection_are_called_optimistic(page):
    results = samples.fit()
    results.details["logistic"].after_selection = True
    assert "They follow a selection on the same rows, so are optimistic." in Page(results).text
    assert "so are optimistic" not in page.text


@pytest.mark.parametrize("study", STUDIES)
def test_the_checklist_has_27_items_and_points_only_to_sections_that_exist(study):
    page = Page(*STUDIES[study])
    items = page.rows[-27:]
    assert [row[0].split(".")[0] for row in items] == [str(number) for number in range(1, 28)]
    named = {title for row in items for title in row[1].split("; ")} - {"–"}
    assert named <= set(re.findall("<h2>(.*)</h2>", page.source))
    assert items[16][1:] == ["–", "All of it."]


def test_an_external_validation_shows_the_shift_the_unscored_rows_and_the_update():
    page = Page(samples.external())
    assert [f"{QUOTES} (kg), mean", "+0.80", "50", "58"] in page.rows
    assert [f"Unseen level of {SCRIPT}", "4"] in page.rows
    assert f"The new patients differ notably in {QUOTES}." in page.text
    assert "new log-odds = 0.4 + 0.85 × old log-odds" in page.text
    assert "cross-validation" not in page.text
