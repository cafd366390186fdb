"""Signals against openEBGM, statsmodels, SciPy and planted truth."""

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from scipy import stats

from oddsmith import faers
from oddsmith.errors import InputError
from oddsmith.faers.disproportionality.describe import onset
from oddsmith.faers.simulation.catalogue import CAUSED, CONFOUNDED, terms
from oddsmith.numerics.gamma_poisson import Prior, fit_prior, shrunk_ratios
from oddsmith.numerics.many_outcomes import exposure_effects
from oddsmith.threads import using_cores
from tests.faers.by_hand import Quarter, drug
from tests.outside import shared

COLUMNS = (
    "drug reaction reports expected ror ror_low ror_high prr prr_low prr_high chi2 ic ic_low ebgm eb05 eb95"
)


@pytest.fixture(scope="module")
def planted(simulated):
    return faers.signals(simulated.store, drug="forteo,denosumab", adjust="age,sex,year")


def pair(signals, name, reaction):
    return signals.table.row(
        by_predicate=(pl.col("drug") == name) & (pl.col("reaction") == reaction), named=True
    )


def of_counts(tmp_path, counts, **options):
    """Signals of a plain table with so many reports of each drug and reaction."""
    rows = [names for names, count in counts.items() for _ in range(count)]
    table = pl.DataFrame(rows, ["d", "r"], orient="row").with_row_index("id")
    pl.concat([table, table]).write_csv(tmp_path / "reports.csv")
    return faers.signals(tmp_path / "reports.csv", columns="id,d,r", **options)


def test_agreement_with_openebgm():
    found = faers.signals(shared("reference/signals/caers.csv.gz"), columns="id,var1,var2")
    theirs = pl.read_csv(shared("reference/signals/expected.csv"), schema_overrides={"PRR": pl.Float64})
    ours, theirs = found.table.sort("drug", "reaction"), theirs.sort("var1", "var2")
    assert ours.columns == COLUMNS.split()
    assert ours[:, :3].rows() == theirs[:, :3].rows()
    assert_allclose(ours["expected"], theirs["E"], rtol=1e-9)
    finite = theirs["PRR"].is_finite()
    assert_allclose(ours["prr"].filter(finite), theirs["PRR"].filter(finite), atol=0.00501)
    assert_allclose(found.prior, (3.2559, 0.39999, 2.0238, 1.9062, 0.065309), rtol=1e-3)
    for name in ("EBGM", "EB05", "EB95"):
        # openEBGM's percentiles are bisected to about 0.001.
        assert_allclose(ours[name.lower()], theirs[name], rtol=5e-4, atol=0.0015)


def test_the_two_by_two_measures(tmp_path):
    cells = [[12, 30], [25, 400]]
    found = pair(
        of_counts(tmp_path, {("A", "x"): 12, ("A", "y"): 30, ("B", "x"): 25, ("B", "y"): 400}), "A", "x"
    )
    table, expected = sm.stats.Table2x2(cells), 42 * 37 / 467
    wanted = [
        12,
        expected,
        table.oddsratio,
        *table.oddsratio_confint(),
        table.riskratio,
        *table.riskratio_confint(),
    ]
    wanted += [stats.chi2_contingency(cells).statistic, np.log2(12.5 / (expected + 0.5))]
    wanted += [np.log2(stats.gamma.ppf(0.025, 12.5, scale=1 / (expected + 0.5)))]
    assert_allclose(list(found.values())[2:13], wanted, rtol=1e-10)


def test_zero_cells_are_corrected_and_said(tmp_path):
    found = of_counts(tmp_path, {("A", "x"): 4, ("A", "y"): 6, ("B", "y"): 20})
    only_here, always = pair(found, "A", "x"), pair(found, "B", "y")
    assert_allclose([only_here["ror"], only_here["prr"]], [4.5 * 20.5 / 6.5 / 0.5, 4.5 / 11 / (0.5 / 21)])
    assert_allclose([always["ror"], always["prr"]], [20.5 * 4.5 / 0.5 / 6.5, 1 / 0.6])
    assert "0.5 added to all four cells: 3" in " ".join(found.flow.notes)
    assert "too few for that" in " ".join(found.flow.notes)


def test_the_prior_is_recovered_and_its_intervals_cover():
    rng = np.random.default_rng(0)
    expected = rng.lognormal(2.5, 0.7, 40_000)
    ratio = np.where(
        rng.random(len(expected)) < 0.1,
        rng.gamma(3, 1 / 0.3, len(expected)),
        rng.gamma(8, 1 / 8, len(expected)),
    )
    n = rng.poisson(ratio * expected)
    n, expected, ratio = n[n > 0], expected[n > 0], ratio[n > 0]
    prior = fit_prior(n, expected)
    assert_allclose(prior, (3, 0.3, 8, 8, 0.1), rtol=0.1)
    _, low, high = shrunk_ratios(n, expected, prior)
    assert_allclose([np.mean(ratio < low), np.mean(ratio > high)], 0.05, atol=0.005)


@pytest.mark.parametrize("prior", [Prior(0.001, 0.01, 5000, 5000, 0.02), Prior(50, 1, 2, 4, 0.5)])
def test_percentiles_of_posteriors_with_two_peaks(prior):
    rng = np.random.default_rng(1)
    n, expected = np.ceil(rng.lognormal(1, 2, 3000)), rng.lognormal(0, 3, 3000)
    parts = [(prior.share, *prior[:2]), (1 - prior.share, *prior[2:4])]
    logs = np.array([np.log(w) + stats.nbinom.logpmf(n, a, b / (b + expected)) for w, a, b in parts])
    shares = np.exp(logs - np.logaddexp(*logs))
    for p, found in zip([0.05, 0.95], shrunk_ratios(n, expected, prior)[1:], strict=True):
        below = [stats.gamma.cdf(found, a + n, scale=1 / (b + expected)) for _, a, b in parts]
        assert_allclose((shares * below).sum(axis=0), p, atol=1e-6)


def test_a_planted_signal_is_found_and_confounding_goes_when_adjusted(planted):
    caused, confounded = (
        pair(planted, "TERIPARATIDE", terms()[CAUSED[1]]),
        pair(planted, "DENOSUMAB", terms()[CONFOUNDED[1]]),
    )
    assert planted.table.row(0, named=True) == caused
    assert caused["eb05"] > 2
    assert caused["adjusted_ror_low"] < (0.1 / 0.9) / (0.01 / 0.99) < caused["adjusted_ror_high"]
    assert confounded["ror_low"] > 2
    assert confounded["adjusted_ror_low"] < 1 < confounded["adjusted_ror_high"]
    assert planted.criteria["EBGM: EB05 of 2 or more"] == 2


@using_cores(1)
def test_adjusted_ratios_equal_statsmodels_on_the_cohort(simulated, planted):
    reaction = terms()[CONFOUNDED[1]]
    cases = faers.cohort(simulated.store, exposure="denosumab", outcome_reaction=reaction, add="year").table
    cases = cases.select(
        "reaction",
        "exposed",
        "year",
        pl.col("sex").fill_null("?"),
        band=(pl.col("age").clip(0, 90) // 5).fill_null(-1),
    )
    found = pair(planted, "DENOSUMAB", reaction)
    for measure, formula in {"ror": "", "adjusted_ror": "+ C(band) + C(sex) + C(year)"}.items():
        fit = smf.glm(f"reaction ~ exposed {formula}", cases.to_pandas(), family=sm.families.Binomial()).fit(
            tol=1e-10
        )
        wanted = np.exp([fit.params["exposed"], *fit.conf_int().loc["exposed"]])
        assert_allclose([found[measure + end] for end in ("", "_low", "_high")], wanted, rtol=1e-6)


def test_an_adjusted_ratio_that_does_not_exist_is_a_gap():
    levels, exposed, cases = np.array([[0], [0], [1], [1]]), np.array([1, 0, 1, 0]), np.full(4, 100)
    events = np.array([[20, 10, 0, 0], [5, 0, 5, 0], [100, 3, 100, 9], [100, 50, 20, 0]]).T
    found = exposure_effects(levels, exposed, cases, events)
    assert_allclose(found[:, 0], [np.log(20 * 90 / 80 / 10), np.sqrt(1 / 20 + 1 / 80 + 1 / 10 + 1 / 90)])
    assert np.isnan(found[:, 1:]).all()
    aliased = exposure_effects(
        np.array([[0], [1]]), np.array([1, 0]), np.full(2, 10**7), np.array([[10**6], [9999]])
    )
    assert np.isnan(aliased).all()


def test_choosing_a_drug_changes_no_number(simulated, planted):
    every = faers.signals(simulated.store).table.filter(pl.col("drug").is_in(planted.drugs))
    assert planted.drugs == ("DENOSUMAB", "TERIPARATIDE")
    assert every.equals(planted.table.select(every.columns))


def test_a_report_counts_once_for_each_ingredient_in_a_role(store_of):
    quarter = Quarter("2020Q1")
    for case in range(1, 10):
        again = drug("A SODIUM", prod_ai="A SODIUM", role_cod="SS")
        quarter.report(
            case,
            drug("BRAND", prod_ai="A") if case < 4 else drug("B"),
            *[again] * (case < 6),
            reactions=["Rash", "RASH"] if case < 8 else ["Fall"],
        )
    store = store_of(quarter)
    assert pair(faers.signals(store), "A", "Rash")["expected"] == 3 * 7 / 9
    assert pair(faers.signals(store, role="PS,SS"), "A", "Rash")["reports"] == 5
    assert faers.signals(store, role="PS,SS", by="name", drug="brand").table[:, :3].rows() == [
        ("BRAND", "Rash", 3)
    ]


def test_the_cases_are_described(simulated, planted):
    truth = simulated.truth.filter(pl.col("ingredient").is_in(planted.drugs))
    assert planted.cases.years == dict(truth["year"].value_counts().rows())
    assert planted.cases.traits["Sex"]["Male"] == truth.filter(sex="Male").height
    assert planted.cases.onset.quartiles[1] == truth["duration_days"].median()


def test_weibull_shape_equals_scipys_and_its_interval_covers():
    rng = np.random.default_rng(2)
    samples = np.floor(2000 * rng.weibull(0.8, (600, 150)))
    shape, _, scale = stats.weibull_min.fit(samples[0] + 0.5, floc=0)
    assert_allclose([onset(samples[0]).shape.estimate, onset(samples[0]).scale], [shape, scale], rtol=1e-4)
    assert (
        0.925 < np.mean([found.shape.low < 0.8 < found.shape.high for found in map(onset, samples)]) < 0.975
    )


def test_the_command_and_its_report(cli, simulated, tmp_path):
    line = [
        "--drug",
        "forteo",
        "--adjust",
        "age",
        "--out",
        tmp_path / "s.csv",
        "--report",
        tmp_path,
        "--docx",
    ]
    assert "not a risk, and not a cause" in cli("faers", "signals", simulated.store, *line).err
    assert pl.read_csv(tmp_path / "s.csv").columns[-3:] == [
        "adjusted_ror",
        "adjusted_ror_low",
        "adjusted_ror_high",
    ]
    page = (tmp_path / "report.html").read_text(encoding="utf-8").partition("</style>")[2]
    for part in (
        "not a risk",
        "Flow of reports",
        "Reports by year",
        terms()[CAUSED[1]],
        "Weibull shape",
        "Simulated",
    ):
        assert part in page
    assert " --" not in page
    assert (tmp_path / "report.docx").stat().st_size


def test_names_stay_text_in_the_report(cli, tmp_path):
    of_counts(tmp_path, {("=<b>", "x"): 4, ("=<b>", "y"): 6, ("B", "y"): 20})
    line = ["--columns", "id,d,r", "--out", tmp_path / "s.csv", "--report", tmp_path]
    assert cli("faers", "signals", tmp_path / "reports.csv", *line).code == 0
    assert "=&lt;b&gt;: x" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "'=<b>" in (tmp_path / "s.csv").read_text()


@pytest.mark.parametrize(
    ("counts", "options", "message"),
    [
        ({("A", "x"): 4, ("A", "y"): 4}, {}, "nothing to compare"),
        ({("A", "x"): 2, ("B", "y"): 2}, {}, "No pair has 3 reports"),
        ({("A", "x"): 4, ("B", "y"): 4}, {"drug": "c"}, "The drug 'C' matches no case"),
        ({("A", "x"): 4}, {"adjust": "age"}, "has no column 'age'"),
        ({("A", "x"): 4}, {"role": "SS"}, "cannot go with --columns"),
    ],
)
def test_what_cannot_be_done_is_explained(tmp_path, counts, options, message):
    with pytest.raises(InputError, match=message):
        of_counts(tmp_path, counts, **options)
