"""Models and patients that between them reach every term, rule and awkward name."""

import random
import re
from functools import cache
from importlib.resources import files

import numpy as np
import polars as pl

import oddsmith as om
from oddsmith.model.inputs import CategoricalInput, NumericInput
from oddsmith.model.terms import BinsTerm, InteractionTerm, LevelsTerm, LinearTerm, SplineTerm
from oddsmith.saved import Model

SCRIPT, WEIGHT, SUM = "it's <script>", 'weight "kg"', "=1+1"
AWKWARD_LEVELS = (
    *(
        "</script><script>window.hacked=1</script>",
        SCRIPT,
        WEIGHT,
        SUM,
        "{=1+1}",
        "<r>x</r>",
        "a*",
        "ab",
        "a?",
    ),
    *("~a", ">5", "a, b", "back\\slash", "Женщина", "ΟΔΟΣ", "İyi", "女性", "Café", "-", "x" * 300),
)
NOTE = "Fitted on simulated patients; it's <b>not</b> for care.\nSELECT 'a second line' */"
LIKE_FRACTIONS = ("-0.001", "0.001", "0.2", "0.45", " 1 ", "+1", "1.", ".5", "1e0", "5E-1", ">0.2", "<0")
"""Among larger percentages `predict` accepts these. An export sees one row, and gives no risk."""
DUSTY_CUT = (0.3 + 0.6) / 2


def number(name, low, high, *, hidden=0.0, **more):
    reach, middle = high - low, (low + high) / 2
    summary = {"mean": middle, "median": middle, "sd": reach / 4, "gap_share": 0.0, "gap_rule": "median"}
    limits = {"low": low, "high": high, "plausible_low": low - reach, "plausible_high": high + reach}
    return NumericInput(name=name, hidden_variance=hidden, **summary, **limits, **more)


def category(name, levels, *, hidden=0.0, **more):
    shares = (1 / len(levels),) * len(levels)
    summary = {"reference": levels[0], "shares": shares, "gap_share": 0.0, "gap_rule": "average"}
    return CategoricalInput(name=name, levels=levels, hidden_variance=hidden, **summary, **more)


def effects(count, seed, scale=0.4):
    return tuple(np.random.default_rng(seed).normal(0, scale, count).tolist())


def line(name, center, slope, **more):
    return LinearTerm(inputs=(name,), center=center, slope=slope, **more)


def levels(name, values, **more):
    return LevelsTerm(inputs=(name,), effects=values, average=0.0, **more)


def model_of(inputs, terms, **more):
    facts = {"name": "logistic", "outcome": SCRIPT, "event": SUM, "non_event": "no", "threshold": 0.3}
    counts = {"rows": 500, "events": 120, "intercept": -1.0, "term_means": (0.05,) * len(terms)}
    return Model(inputs=inputs, terms=terms, **(facts | counts | more))


def every_kind():
    inputs = (
        number("age", 18, 80, hidden=0.3, label="Age <in> years", unit="years", na=("999", "not done")),
        number(WEIGHT, 35.5, 120, hidden=0.3, unit="kg", na=("-99", "60.5")),
        number("ratio", 0, 1),
        number("cd4", 0, 1200, hidden=0.6),
        number("adherence", 0, 100, percent=True),
        number("only in a fill", -3, 3),
        category("sex", ("Female", "Male"), aliases={"1": "Male", "2": "Female"}, na=("9",)),
        category(SCRIPT, AWKWARD_LEVELS, hidden=0.1),
        category(SUM, ("1", "2", "008", "8", "2.5", "Other"), aliases={"rare one": "Other"}),
        category("dose", ("02", "2.5", "10")),
        category("地区", ("no", "yes")),
    )
    fill = (line("only in a fill", 0.2, 0.3, missing=0.01), levels("地区", (0.0, -0.4), missing=0.1))
    spline = {"center": 70, "slope": -0.03, "knots": (45, 60, 75, 105), "curvature": (0.2, -0.45)}
    pair = InteractionTerm
    terms = (
        line("age", 40, 0.03, missing=0.2, fill=fill),
        SplineTerm(inputs=(WEIGHT,), missing=-0.1, **spline),
        BinsTerm(
            inputs=("ratio",), cuts=(0.2, DUSTY_CUT), closed="right", effects=effects(3, 1), missing=0.3
        ),
        BinsTerm(inputs=("cd4",), cuts=(200, 350, 500), closed="left", effects=effects(4, 2)),
        line("adherence", 90, -0.01, missing=0.5),
        levels("sex", (0.0, 0.45), missing=0.15, fill=(line("age", 40, 0.01),)),
        levels(SCRIPT, effects(len(AWKWARD_LEVELS), 3), missing=-0.2),
        levels(SUM, effects(6, 4), missing=0.1),
        levels("dose", (0.0, 0.2, 0.7)),
        pair(inputs=("age", "ratio"), centers=(40, 0.5), effects=((0.01,),), missing=0.05),
        pair(inputs=("sex", "adherence"), centers=(None, 90), effects=((0.0,), (-0.004,)), missing=-0.05),
        pair(inputs=("cd4", "sex"), centers=(400, None), effects=((0.0, 0.0004),)),
        pair(inputs=("sex", SUM), centers=(None, None), effects=(effects(6, 5), effects(6, 6)), missing=0.02),
    )
    return model_of(inputs, terms, notes=(NOTE,))


def large():
    """60 inputs, one of them with 500 levels, a fill from all the rest, and more bins than Excel can nest."""
    numbers = [number(f"laboratory measurement {n}", 0, 10 + n, hidden=0.02) for n in range(45)]
    groups = [category(f"group {n}", ("a", "b", "c"), hidden=0.02) for n in range(14)]
    clinic = category("clinic", tuple(f"Health centre, number {n}" for n in range(500)))
    others = [
        *(
            line(column.name, 5.123456789, slope)
            for column, slope in zip(numbers[2:], effects(43, 7, 0.01), strict=True)
        ),
        *(levels(column.name, effects(3, n, 0.2)) for n, column in enumerate(groups)),
    ]
    cuts = tuple(n / 10 for n in range(1, 100))
    terms = (
        line(numbers[0].name, 5, 0.1, fill=tuple(others)),
        BinsTerm(inputs=(numbers[1].name,), cuts=cuts, closed="left", effects=effects(100, 8)),
        levels("clinic", effects(500, 9)),
        *others,
    )
    return model_of((*numbers, *groups, clinic), terms)


def steep():
    """Log-odds far beyond what exp() can take, from an uncalibrated model with an input called risk."""
    return model_of((number("risk", -10, 10),), (line("risk", 0, 300),), calibrated=False)


def tamed():
    """Numbers held within limits, with and without a logarithm, as lines, curves and a fill."""
    inputs = (
        number("load", 0, 1e6, na_ranges=((-1.7e308, -0.0005), (7e5, 9e5))),
        number("age", 18, 80),
        number("crp", 0.2, 300),
        number("change", -9, 9),
    )
    bends = {"center": 6.1, "slope": 0.2, "knots": (3.3, 5.1, 9.2, 12.9), "curvature": (0.3, -0.5)}
    crp = line("crp", 1.5, 0.3, clip=(0.5, 210), log_shift=0.0)
    terms = (
        SplineTerm(inputs=("load",), clip=(0, 7e5), log_shift=20.5, missing=0.3, **bends),
        line("age", 40, 0.03, clip=(25, 70), fill=(crp,)),
        crp,
        SplineTerm(inputs=("change",), clip=(-5, 4), center=0, slope=0.1, knots=(-4, 0, 3), curvature=(0.2,)),
    )
    return model_of(inputs, terms)


def constant():
    return model_of((), ())


MODELS = {"every kind": every_kind, "large": large, "steep": steep, "tamed": tamed, "constant": constant}


def odd_cells(column):
    """Texts that every export must read as `predict` does."""
    cells = [None, "", " ", "NA", " n/a ", "#N/A", "?", "abc", *column.na]
    if column.kind == "categorical":
        for name in [*column.levels[:20], column.levels[-1], *column.aliases]:
            cells += [
                name,
                f" {name.upper()}\u00a0",
                name.lower().replace(" ", "  "),
                f"{name}.0",
                f"{name}0",
            ]
        return [*cells, "*", "a~*", "Cafe\u0301", "8.", "9.0", "2", "2.50"]
    edges = (column.low, column.high, column.plausible_low, column.plausible_high)
    cells += [f"{edge + nudge:.10g}" for edge in edges for nudge in (-0.001, 0, 0.001)]
    cells += ["0.2", "0.45", "200", "350", "999.0", " 1 ", "+1", "1.", ".5", "1e0", "5E-1", "1e999", "inf"]
    cells += ["1.2.3", "1-2", "12:30", "1/2", "0x1", "1_0", "e", "true", "--1", "1e", "%"]
    cells += ["TND", "< LDL", "false", "Pending", "<200", "< 50", ">0.2", "<0", ">50", "<<50", "<", "50 lb"]
    if column.percent:
        return [*(cell for cell in cells if cell not in LIKE_FRACTIONS), "45%", "45 %", "0.5%", "<5%"]
    return [*cells, f"50 {column.unit}", f">50{column.unit}".upper(), column.unit] if column.unit else cells


def patients(model, *, ordinary=30, odd_columns=11):
    """Simulated patients, all as text: ordinary ones, ones with many gaps, and ones with one odd cell."""
    draw = random.Random(0)

    def patient(gap_chance):
        row = {"patient": f"P{len(rows)}"}
        for column in model.inputs:
            numeric = column.kind == "numeric"
            value = (
                f"{draw.uniform(column.low + 3 * column.percent, column.high):.2f}"
                if numeric
                else draw.choice(column.levels)
            )
            row[column.name] = None if draw.random() < gap_chance else value
        return row

    rows = []
    for n in range(ordinary):
        rows.append(patient((0, 0.2, 0.45)[n % 3]))
    for column in model.inputs[-odd_columns:] if odd_columns else ():
        for cell in odd_cells(column):
            rows.append(patient(0) | {column.name: cell})
    return pl.DataFrame(rows, schema=dict.fromkeys(rows[0], pl.String))


def case(name):
    if name in FITS:
        return fitted(name)
    model = MODELS[name]()
    return model, patients(model, odd_columns=1 if name == "large" else 11)


def assert_flags_match_predict(model, table, flags):
    """The same problems in the same words, less the values and ranges that `predict` quotes."""

    def problems(text):
        return re.findall(
            r"(?:^|; )(.*?: |too much).*?(missing|unseen|unreadable|far outside|outside)", text or ""
        )

    for row, ours, theirs in zip(table.rows(), flags, model.predict(table)["flags"], strict=True):
        # Infinity is refused by all, but may be called either unreadable or far outside the range.
        assert problems(ours) == problems(theirs) or {"inf", "1e999"} & set(row), (row, ours, theirs)


def assert_matches_predict(model, table, risks):
    expected = model.predict(table)["risk"].to_list()
    assert any(risk is not None for risk in expected)
    wrong = [
        (row, risk, wanted)
        for row, risk, wanted in zip(table.to_dicts(), risks, expected, strict=True)
        if (risk is None) != (wanted is None) or (risk is not None and not abs(risk - wanted) <= 1e-9)
    ]
    assert not wrong, f"{len(wrong)} of {len(table)} rows differ from predict: {wrong[:3]}"


FITS = {
    "logistic": {
        "model": "logistic",
        "interactions": "age:sex,cd4:cd8,regimen:symptomatic",
        "bands": "weight_kg=60,75,90",
    },
    "imputed": {"model": "logistic", "missing": "impute", "imputations": 2},
    "smooth": {"model": "smooth"},
    "points": {"model": "points"},
    "weighted-chi2": {"model": "weighted-chi2"},
    "naive-bayes": {"model": "naive-bayes", "recalibrate": False},
    "stepwise": {"model": "stepwise", "stop": "aic"},
    "lasso": {"model": "lasso", "penalty": 0.01},
}
CASES = [*MODELS, *FITS]


def trial():
    """The HIV trial, with some values blanked."""
    table = om.read_table(files("oddsmith.datasets") / "actg175.csv")
    steps = {"cd4": 7, "regimen": 11, "weight_kg": 13, "sex": 997}
    return table.with_columns(
        pl.when(pl.int_range(pl.len()) % step != 3).then(column) for column, step in steps.items()
    )


@cache
def fitted(name):
    """A model fitted to the trial, and a sample of its patients."""
    study = om.fit(trial(), outcome="progressed", compare="none", bootstrap=0, folds=2, jobs=1, **FITS[name])
    return study.model, trial().head(40).cast(pl.String)
