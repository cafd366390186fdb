"""Invented results with every part filled in, so that the views can be tested without fitting anything."""

import math
from dataclasses import replace

import numpy as np

from oddsmith.cohorts.cohort import Data
from oddsmith.cohorts.roles import Excluded
from oddsmith.faers.flow import CAVEATS, CohortFlow, FlowStep
from oddsmith.findings import Finding
from oddsmith.methods.details import (
    AttributeWeight,
    Coefficient,
    Collinearity,
    Details,
    EffectCurve,
    PathStep,
    TermTest,
    Tuning,
)
from oddsmith.metrics.calibration import CalibrationCurve, RiskGroup
from oddsmith.metrics.catalogue import METRICS
from oddsmith.metrics.classification import Confusion
from oddsmith.metrics.discrimination import Curve, Difference
from oddsmith.metrics.estimate import Estimate
from oddsmith.metrics.net_benefit import DecisionCurve, Workload
from oddsmith.metrics.pooling import Pooled
from oddsmith.metrics.sample_size import SampleSize
from oddsmith.model.inputs import CategoricalInput, NumericInput
from oddsmith.model.terms import BinsTerm, InteractionTerm, LevelsTerm, LinearTerm, SplineTerm
from oddsmith.model.threshold import ThresholdRule
from oddsmith.saved import Model
from oddsmith.study.options import StudyOptions
from oddsmith.study.results import (
    Association,
    Cell,
    Diagnosis,
    ExternalResults,
    FitResults,
    ModelResults,
    OddsRatio,
    Reason,
    Rival,
    Run,
    Shift,
    TableOneRow,
    Update,
    Verdict,
)
from oddsmith.validation.incidence import FollowUpSummary, Incidence
from oddsmith.validation.results import (
    Baselines,
    Curves,
    Optimism,
    Resamples,
    RiskSpread,
    SingleSplit,
    Stability,
    Stratum,
)

SCRIPT, QUOTES, FORMULA, MATHS = "it's <script>", 'weight "kg"', "=1+1", "$x$"
MARKUP, CHINESE = "_[red]$\\frac$[/b]", "体重 вес"
AWKWARD = (SCRIPT, QUOTES, FORMULA, MATHS, MARKUP, CHINESE)
MODELS = ("logistic", "weighted-chi2", "stepwise")


def metrics(level=0.7):
    return {key: Estimate(level, level - 0.05, level + 0.05) for key in METRICS}


def curves(power=0.4):
    x = np.linspace(0, 1, 21)
    risks = x[1:15]
    groups = [RiskGroup(risk, Estimate(risk, risk - 0.05, risk + 0.05), 100) for risk in (0.1, 0.3, 0.5)]
    return Curves(
        Curve(x.tolist(), (x**power).tolist()),
        Curve(x.tolist(), (0.8 - x / 2).tolist()),
        CalibrationCurve(
            *(line.tolist() for line in (risks, risks, risks * 0.8, risks * 1.2)), groups, [20] * 50
        ),
        DecisionCurve(risks.tolist(), (0.25 - risks / 3).tolist(), (0.25 - risks).tolist()),
        Confusion(175, 225, 75, 525),
        [Workload(0.1, 800, 240, 10), Workload(0.25, 400, 175, 75)],
    )


def number(name, low=20, high=80, gap_share=0.0):
    middle = (low + high) / 2
    return NumericInput(
        name=name, gap_share=gap_share, gap_rule="median", hidden_variance=0, low=low, high=high,
        plausible_low=-1000, plausible_high=1000, mean=middle, sd=10, median=middle,
    )  # fmt: skip


def category(name, levels):
    return CategoricalInput(
        name=name, gap_share=0, gap_rule="average", hidden_variance=0, levels=levels, reference=levels[0],
        shares=[1 / len(levels)] * len(levels),
    )  # fmt: skip


def model_of(inputs, terms, intercept=-1.25):
    return Model(
        name="logistic", outcome="died", event=FORMULA, non_event="no", threshold=0.25, rows=1000, events=250,
        intercept=intercept, inputs=inputs, terms=terms, term_means=[0] * len(terms),
    )  # fmt: skip


def model():
    """One term of every kind."""
    ward = LevelsTerm(inputs=[SCRIPT], effects=[0, 0.693147, -0.4], average=0.1, missing=0.1)
    fill = (LinearTerm(inputs=[MATHS], center=50, slope=0.002), ward)
    return model_of(
        [
            number(QUOTES, gap_share=0.1),
            category(SCRIPT, [FORMULA, MARKUP, CHINESE]),
            number(MATHS),
            number("cd4"),
        ],
        [
            LinearTerm(inputs=[QUOTES], center=50, slope=0.03, missing=0.2, fill=fill),
            ward,
            SplineTerm(
                inputs=[MATHS], center=50, slope=-0.04, knots=[25, 40, 55, 75], curvature=[0.15, -0.2]
            ),
            BinsTerm(inputs=["cd4"], cuts=[35, 60.5], closed="right", effects=[0, -0.5, -0.9], missing=-0.3),
            InteractionTerm(inputs=[QUOTES, SCRIPT], centers=[50, None], effects=[[0, 0.01, -0.02]]),
            InteractionTerm(inputs=[MATHS, "cd4"], centers=[50, -5], effects=[[0.0002]]),
        ],
    )


def coefficient(column, level, kind, ratio, p=0.02, **more):
    return Coefficient(
        column,
        level,
        kind,
        math.log(ratio),
        p=p,
        odds_ratio=Estimate(ratio, ratio / 1.25, ratio * 1.25),
        **more,
    )


def details():
    x = [20.0, 40.0, 60.0, 80.0]
    return {
        "logistic": Details(
            estimation="maximum likelihood",
            intervals="Wald",
            coefficients=[
                Coefficient("", None, "intercept", -1.25),
                coefficient(QUOTES, None, "slope", 1.35, per=10),
                coefficient(SCRIPT, MARKUP, "level", 2.0, p=1e-5, reference=FORMULA),
                coefficient(SCRIPT, CHINESE, "level", 0.67, reference=FORMULA),
                Coefficient(MATHS, None, "curve", 0.15),
                coefficient(QUOTES, None, "interaction", 1.1, partner=(SCRIPT, MARKUP), per=10),
            ],
            tests=[TermTest((SCRIPT,), 2, 21.5, 1e-5, 22.5, 1e-5), TermTest((QUOTES, SCRIPT), 2, 1.0, 0.6)],
            tuning=Tuning(
                [{"penalty": 1.0}, {"penalty": 0.1}, {"penalty": 0.0}], [0.6, 0.5, 0.55], {"penalty": 0.1}
            ),
            curves=[
                EffectCurve(name, x, [1, 0, 0, 0.5], [0.5, -0.1, -0.1, 0], [1.5, 0.1, 0.1, 1], x)
                for name in (MATHS, MARKUP)
            ],
        ),
        "weighted-chi2": Details(
            cuts={QUOTES: [35.5], MATHS: []},
            weights=[AttributeWeight(SCRIPT, 80.0, 1.99, 0.69), AttributeWeight(QUOTES, 0.4, 0.01, 4.61)],
        ),
        "stepwise": Details(
            collinearity=[Collinearity(QUOTES, math.inf, True), Collinearity(SCRIPT, 1.1, False)],
            path=[PathStep(None, math.nan, 3, 0.7, 900), PathStep(MATHS, 0.6, 2, 0.71, 898, chosen=True)],
        ),
    }


def _strata(column):
    return [
        Stratum(column, FORMULA, 990, 247, metrics(0.72)),
        Stratum(column, CHINESE, 10, 3, metrics(math.nan)),
    ]


def fit(**options):
    cells = Cell(1000, None, 50, 40, 60), Cell(250, None, 55, 45, 65), Cell(750, None, 48, 38, 58)
    steps = FlowStep("reports", 0, 5000), FlowStep(f"Not {SCRIPT}", 3980, 1020)
    return FitResults(
        data=Data("ward.csv", 1020, 20, 0, 1000, 250, "died", FORMULA, "no"),
        predictors=[QUOTES, SCRIPT, MATHS, "cd4"],
        excluded=[Excluded("patient_id", "an identifier")],
        findings=[
            Finding("left_out", "note", "patient_id", "Left out patient_id."),
            Finding("similar_levels", "warning", SCRIPT, f"{SCRIPT} has near-duplicate levels."),
        ],
        caveats=list(CAVEATS),
        cohort_flow=CohortFlow(steps),
        labels={"cd4": "CD4 count"},
        units={QUOTES: "kg"},
        table_one=[
            TableOneRow(QUOTES, "number", None, *cells),
            TableOneRow(SCRIPT, "level", FORMULA, Cell(990, 0.99), Cell(247, 0.988), Cell(743, 0.991)),
            TableOneRow(SCRIPT, "level", CHINESE, Cell(10, 0.01), Cell(), Cell()),
        ],
        validation={name: metrics(0.7 - i / 100) for i, name in enumerate(MODELS)},
        model="logistic",
        threshold=0.25,
        verdict=Verdict(
            "caution",
            "Usable with care.",
            [Reason("caution", "Few events."), Reason("good", "Well calibrated.")],
        ),
        auc_interval="DeLong's method",
        curves={name: curves(0.4 + i / 10) for i, name in enumerate(MODELS)},
        subgroups=_strata(SCRIPT),
        options=StudyOptions.parse(
            {"outcome": "died", "bootstrap": 200, "sites": "site", **options}
        ).model_dump(mode="json"),
        run=Run(10, 1, 0, ThresholdRule("youden"), {}, None, None, None),
        diagnosis=Diagnosis(1000, [QUOTES], 0.0, None, 0.0),
        hide_counts_under=options.get("hide_counts_under", 0),
        details=details(),
        differences={
            "weighted-chi2": Difference(-0.01, -0.015, -0.005, 0.001, False),
            "stepwise": Difference(-0.02, -0.05, 0.01, 0.2, True),
        },
        baselines={"weighted-chi2": Baselines(metrics(0.6), metrics(0.25))},
        optimism={"auc": Optimism(0.73, 0.71)},
        stability=Stability(
            197,
            {SCRIPT: 1.0, MATHS: 0.4},
            0.03,
            0.08,
            [RiskSpread(0.1, 0.05, 0.15), RiskSpread(0.5, 0.4, 0.6)],
        ),
        resamples=[Resamples("bootstrap", "logistic", 200, 3, 1, "did not converge")],
        holdout=SingleSplit("Tested on a random 30% of rows.", 700, 300, 75, {"logistic": metrics()}),
        temporal=None,
        sites=_strata("site"),
        sample_size=SampleSize(9, 0.25, 0.1, 764, 250, 289, 764, 191),
    )


def rival(column, rows=1000):
    decision = curves().decision
    lower = replace(decision, model=[benefit - 0.02 for benefit in decision.model])
    gain = Difference(0.05, 0.02, 0.08, 0.001, False)
    return Rival((column,), rows, True, metrics(0.65), gain, Estimate(-0.004, -0.009, 0.001), lower, decision)


def cohort():
    """A weighted sample in which 25% of rows have the event, though the risk by the horizon is 40%."""
    groups = [Incidence(500, risk, [0, 2.5, 5], [0, risk / 2, risk + 0.01]) for risk in (0.2, 0.6)]
    crude, adjusted = OddsRatio(3.0, 2.0, 4.5, 1e-5), OddsRatio(2.5, 1.5, 4.0, 0.002)
    sizes = {"0": (600, 100), "1": (400, 150)}
    smoking = [
        TableOneRow(
            "smoke", "level", level, Cell(n, n / 1000), Cell(hit, hit / 250), Cell(n - hit, (n - hit) / 750)
        )
        for level, (n, hit) in sizes.items()
    ]
    return replace(
        fit(),
        table_one=[*fit().table_one, *smoking],
        weighted=True,
        weights="sampling",
        follow_up=FollowUpSummary(
            "days", 5, "years", Estimate(8.5, 6, 11), 300, 40, 0.4, 0.41, False, groups
        ),
        where="age >= 18",
        derived={"bmi": "kg / m / m"},
        against=rival("npi"),
        added=rival("cd4", rows=900),
        associations=[
            Association(SCRIPT, FORMULA, FORMULA, 1, 990, 247, OddsRatio(1), OddsRatio(1)),
            Association(SCRIPT, CHINESE, FORMULA, 1, 10, 3, crude, adjusted),
            Association("smoke", None, None, 1, 1000, 250, crude, adjusted),
        ],
        association_method=Details(estimation="maximum likelihood", intervals="Wald"),
        pooled_sites={"auc": Pooled(6, Estimate(0.7, 0.66, 0.74), Estimate(0.7, 0.58, 0.8))},
    )


def bare():
    """A fit in which whatever can be empty or undefined is."""
    nothing = Curve([], [])
    empty = Curves(
        nothing,
        nothing,
        CalibrationCurve([], [], [], [], [], []),
        DecisionCurve([], [], []),
        Confusion(0, 0, 0, 0),
        [],
    )
    return replace(
        fit(),
        predictors=[], excluded=[], findings=[], caveats=[], cohort_flow=None, table_one=[],
        subgroups=[], sites=[], validation={"logistic": metrics(math.nan)}, curves={"logistic": empty},
        details={"logistic": Details()},
        differences={}, baselines={}, optimism={}, stability=None, resamples=[], holdout=None,
    )  # fmt: skip


def external():
    fitted = fit()
    return ExternalResults(
        **{name: getattr(fitted, name) for name in ModelResults.__dataclass_fields__},
        training_rows=2000,
        training_events=300,
        shifts=[Shift(QUOTES, "number", None, 50, 58, 0.8), Shift(SCRIPT, "level", MATHS, 0.3, 0.29, -0.02)],
        unscored={f"unseen level of {SCRIPT}": 4},
        update=Update("slope", 0.4, 0.85, 0.3),
    )


def equation():
    """Someone else's equation, tested on our patients."""
    written = "CD4 / 1000"
    return replace(
        external(), model=written, validation={written: metrics()}, curves={written: curves()},
        training_rows=0, training_events=0, shifts=[], update=None,
    )  # fmt: skip


def simulated(results):
    return replace(results, data=replace(results.data, simulated=True))
