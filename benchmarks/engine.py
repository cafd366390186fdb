"""One logistic fit. The peers' times leave out building their dummy matrix; ours includes encoding the frame."""

import warnings

import statsmodels.api as sm
from glum import GeneralizedLinearRegressor
from sklearn.linear_model import LogisticRegression

import oddsmith as om
from benchmarks.data import agree, dummies, simulate
from benchmarks.timing import call, compare

MILLION = 1_000_000
TARGETS = [
    ("6 categorical columns", {"levels": (3, 2, 10, 7, 5, 6)}, 30),
    ("8 numeric and 7 categorical", {"numeric": 8, "levels": (2, 3, 4, 5, 6, 8, 12)}, 8),
    ("40 numeric", {"numeric": 40}, 3),
]
SHAPES = [
    ("500 rows, 10 columns", {"rows": 500, "numeric": 6, "levels": (2, 3, 3, 4)}),
    ("20,000 rows, 20 columns", {"rows": 20_000, "numeric": 12, "levels": (2, 2, 3, 3, 4, 5, 6, 9)}),
    ("300,000 rows, 1% events", {"rows": 300_000, "numeric": 10, "levels": (4, 7), "rate": 0.01}),
    ("200,000 rows, a 500-level column", {"rows": 200_000, "numeric": 5, "levels": (500, 3)}),
    ("2,000 rows, 300 columns", {"rows": 2000, "numeric": 300, "rate": 0.45}),
    ("200,000 rows, 30% gaps", {"rows": 200_000, "numeric": 10, "levels": (3, 5, 8), "gaps": 0.3}),
    ("300,000 rows, text columns", {"rows": 300_000, "numeric": 4, "levels": (3, 5, 8, 15), "text": True}),
]


def cases():
    for name, shape, target in TARGETS:
        for order in ("shuffled", "sorted"):
            frame, y = simulate(MILLION, **shape, by_outcome=order == "sorted")
            yield _race(f"a million rows, {name}, {order}", frame, y, target)
    for name, shape in SHAPES:
        yield _race(name, *simulate(**shape, seed=7), 1)
    frame, y = simulate(MILLION, **TARGETS[1][1])
    ours, peer = om.LogisticModel().fit(frame, y), _glum().fit(frame, y)
    mine, theirs = call(lambda: ours.predict_proba(frame)[:, 1]), call(lambda: peer.predict(frame))
    agreement = agree("risks", mine.result, theirs.result, 1e-6)
    yield compare("`predict_proba`, a million rows", mine, {"glum": theirs}, agreement=agreement)


def _glum():
    return GeneralizedLinearRegressor(family="binomial", alpha=0, drop_first=True, gradient_tol=1e-8)


def _race(name, frame, y, target):
    filled, repeats = _as_peers_need_it(frame), 3 if len(y) > 50_000 else 15
    matrix = dummies(filled)
    ours = call(lambda: om.LogisticModel().fit(frame, y), repeats=repeats)
    with warnings.catch_warnings(action="ignore"):
        newton = LogisticRegression(C=float("inf"), solver="newton-cholesky", tol=1e-8)
        peers = {
            "glum": call(lambda: _glum().fit(filled, y), repeats=repeats),
            "scikit-learn": call(lambda: newton.fit(matrix, y), repeats=repeats),
        }
        if len(y) <= 20_000:
            peers["statsmodels"] = call(
                lambda: sm.Logit(y, sm.add_constant(matrix)).fit(disp=0), repeats=repeats
            )
    risks = ours.result.predict_proba(frame)[:, 1]
    theirs = {
        "glum": peers["glum"].result.predict(filled),
        "scikit-learn": newton.predict_proba(matrix)[:, 1],
    }
    if "statsmodels" in peers:
        theirs["statsmodels"] = peers["statsmodels"].result.predict()
    # scikit-learn gives up on a Hessian that it finds ill-conditioned. A wrong answer wins no race.
    stray = abs(theirs["scikit-learn"] - theirs["glum"]).max() > 1e-6
    if stray:
        del theirs["scikit-learn"], peers["scikit-learn"]
    agreement = agree(
        "risks", [risks], list(theirs.values()), 1e-6
    ) + "; scikit-learn did not converge" * bool(stray)
    return compare(f"`LogisticModel.fit`, {name}", ours, peers, agreement=agreement, at_least=target)


def _as_peers_need_it(frame):
    """Text as categories, and gaps as oddsmith treats them: a level, or the median and an indicator."""
    columns = {}
    for name, column in frame.items():
        if column.dtype != float:
            columns[name] = column.astype(object).fillna("gap").astype("category")
        elif column.isna().any():
            columns |= {name: column.fillna(column.median()), f"{name} gap": column.isna().astype(float)}
        else:
            columns[name] = column
    return type(frame)(columns)
