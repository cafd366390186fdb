import io
import subprocess
import sys
from dataclasses import replace
from xml.etree import ElementTree

import matplotlib
import pytest
from matplotlib.figure import Figure
from PIL import Image

from oddsmith.errors import InputError
from oddsmith.report import figures
from tests.report import samples
from tests.report.samples import AWKWARD, FORMULA

pytestmark = pytest.mark.filterwarnings("error")


def only_odds_ratios(*names):
    results = samples.bare()
    results.details["logistic"].coefficients = [
        samples.coefficient(name, None, "slope", 1.5) for name in names
    ]
    return results


def texts(svg):
    return "\n".join("".join(each.itertext()) for each in ElementTree.fromstring(svg).findall(".//{*}text"))


def test_every_figure_names_the_event_and_simulated_data_and_keeps_users_text(caplog):
    drawn = {
        name: texts(svg)
        for name, svg in figures.files(samples.simulated(samples.fit()), samples.model(), "svg").items()
    }
    promised = (
        "roc calibration odds_ratios precision_recall decision nomogram curves path weights sites subgroups"
    )
    assert {f"{name}.svg" for name in (*promised.split(), "stability", "comparison")} <= set(drawn)
    assert all(f"Simulated data. Event: died = {FORMULA}" in words for words in drawn.values())
    effects = drawn["odds_ratios.svg"] + drawn["curves.svg"]
    assert all(name in effects and name in drawn["nomogram.svg"] for name in AWKWARD)
    assert not caplog.records


@pytest.mark.parametrize(("format", "start"), [("png", b"\x89PNG"), ("pdf", b"%PDF"), ("svg", b"<?xml")])
def test_files_are_quiet_in_any_script_and_owe_nothing_to_the_users_settings(format, start, caplog):
    results = only_odds_ratios(*AWKWARD, "ክብደት وزن वज़न \x00")
    first = figures.files(results, None, format)
    with matplotlib.rc_context({"text.usetex": True, "savefig.bbox": "tight", "svg.fonttype": "path"}):
        assert figures.files(results, None, format) == first
        assert matplotlib.rcParams["svg.fonttype"] == "path"
    assert first[f"odds_ratios.{format}"].startswith(start)
    assert not caplog.records
    if format == "png":
        assert Image.open(io.BytesIO(first["odds_ratios.png"])).info["dpi"] == pytest.approx(
            (300, 300), abs=0.1
        )


def test_a_long_figure_continues_on_further_pages():
    pages = figures.files(only_odds_ratios(*(f"x{i}" for i in range(60))), None, "svg")
    assert list(pages) == ["odds_ratios.svg", "odds_ratios-2.svg"]
    rows = [line for svg in pages.values() for line in texts(svg).splitlines() if line.endswith("per 1")]
    assert rows == [f"x{i}, per 1" for i in range(60)]


def test_draw_puts_the_results_own_curve_on_the_axes_given():
    results, ax = samples.fit(), Figure().add_subplot()
    assert figures.draw("roc", results, None, ax) is ax
    assert list(ax.lines[0].get_ydata()) == results.curves["logistic"].roc.y


def test_a_legend_keeps_a_name_that_starts_with_an_underscore():
    results = replace(samples.fit(), curves={"_mine": samples.curves()})
    ax = figures.draw("roc_comparison", results, None, Figure().add_subplot())
    assert ax.get_legend().get_texts()[0].get_text() == "_mine"


def test_a_figure_that_the_study_lacks_is_refused_with_those_it_has():
    assert figures.available(only_odds_ratios("age"), None) == ["odds_ratios"]
    with pytest.raises(
        InputError, match=r"no figure 'odds_ratio'\. Did you mean 'odds_ratios'\? It has: odds_ratios\."
    ):
        figures.draw("odds_ratio", only_odds_ratios("age"), None)


def test_only_drawing_without_axes_uses_pyplot(request):
    script = """
import sys, matplotlib
from oddsmith.report import figures
from tests.report import samples
from tests.report.test_figures import only_odds_ratios
figures.files(only_odds_ratios("age"), None, "svg")
assert "matplotlib.pyplot" not in sys.modules
matplotlib.use("agg")
ax = figures.draw("roc", samples.fit(), None)
assert sys.modules["matplotlib.pyplot"].gca() is ax
"""
    assert subprocess.run([sys.executable, "-c", script], cwd=request.config.rootpath).returncode == 0
