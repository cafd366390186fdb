"""Each estimator, on a small and a large real table. R's times leave out starting R and reading the file."""

import numpy as np
import pandas as pd
from optbinning import MDLP
from sklearn.metrics import log_loss
from sklearn.naive_bayes import CategoricalNB

import oddsmith as om
from benchmarks.data import agree, in_r, reference, simulate
from benchmarks.timing import alone, call, compare
from oddsmith.datasets.severity import severity_cohort


def cases():
    for name in ("actg175", "gusto"):
        frame, y = reference(name)
        for race in (_step_aic, _firth, _ridge, _lasso, _splines, _mdl):
            yield race(name, frame, y)
        for label, estimator in (("tuned", om.SmoothLogistic()), ("default", om.StepwiseLogistic())):
            yield alone(f"`{type(estimator).__name__}`, {label}, {name}", _fit(estimator, frame, y))
    yield _imputation("pima", *reference("pima", complete=False))
    cohort = severity_cohort().to_pandas()
    for name, (frame, y) in {
        "gusto": reference("gusto"),
        "the simulated severity cohort": (cohort.drop(columns="severe"), cohort["severe"].to_numpy()),
        "a million simulated rows": simulate(1_000_000, levels=(2, 3, 4, 6, 9, 11), seed=3),
    }.items():
        yield _weighting(name, _binned(frame, y), y)
        yield _naive_bayes(name, _binned(frame, y), y)


def _fit(estimator, frame, y, repeats=5):
    return call(lambda: estimator.fit(frame, y), repeats=repeats)


def _repeats(y):
    return 5 if len(y) < 5000 else 1


def _step_aic(name, frame, y):
    ours = _fit(om.StepwiseLogistic(stop="aic", max_vif=np.inf), frame, y)
    search = 'stepAIC(glm(f, binomial, d), direction = "backward", trace = 0)'
    peer = in_r(frame, y, "MASS", search, "fitted(fit)", repeats=_repeats(y))
    same = agree("risks", ours.result.predict_proba(frame)[:, 1], peer.result, 1e-6)
    target = 30 if name == "gusto" else 1
    return compare(
        f"stepwise by AIC, {name}", ours, {"R MASS::stepAIC": peer}, agreement=same, at_least=target
    )


def _firth(name, frame, y):
    if name == "gusto":
        name, frame, y = "gusto's first 5,000 rows", frame[:5000], y[:5000]
    ours = _fit(om.FirthLogistic(flic=False), frame, y, repeats=3)
    peer = in_r(frame, y, "logistf", "logistf(f, d)", "c(fit$ci.lower, fit$ci.upper)", repeats=_repeats(y))
    limits = ours.result.summary()
    same = agree("limits", [*limits["low"], *limits["high"]], peer.result, 1e-4)
    target = 5 if name == "actg175" else 1
    return compare(
        f"Firth with profile intervals, {name}", ours, {"R logistf": peer}, agreement=same, at_least=target
    )


def _penalised(kind, alpha, name, frame, y):
    ours = _fit(om.PenalizedLogistic(kind=kind), frame, y)
    tune = f'cv.glmnet(X, d$y, family = "binomial", alpha = {alpha}, nfolds = 5)'
    peer = in_r(
        frame, y, "glmnet", tune, 'c(predict(fit, X, s = "lambda.min", type = "response"))', repeats=3
    )
    losses = [log_loss(y, risks) for risks in (ours.result.predict_proba(frame)[:, 1], peer.result)]
    same, target = agree("log loss, tuned on other folds,", *losses, 0.005), 2 if name == "gusto" else 1
    return compare(
        f"tuned {kind}, {name}", ours, {"R cv.glmnet, 5 folds": peer}, agreement=same, at_least=target
    )


def _ridge(*data):
    return _penalised("ridge", 0, *data)


def _lasso(*data):
    return _penalised("lasso", 1, *data)


def _splines(name, frame, y):
    ours = _fit(om.SmoothLogistic(penalty=0), frame, y)
    curved = {curve.column for curve in ours.result.details_.curves}
    terms = " + ".join(f"rcs({column}, 4)" if column in curved else column for column in frame)
    peer = in_r(frame, y, "rms", f"lrm(y ~ {terms}, d)", "plogis(fit$linear.predictors)", repeats=3)
    same = agree("risks", ours.result.predict_proba(frame)[:, 1], peer.result, 1e-5)
    return compare(f"unpenalised splines, {name}", ours, {"R rms::lrm": peer}, agreement=same)


def _mdl(name, frame, y):
    numbers = frame.select_dtypes(float)
    ours = _fit(om.MDLDiscretizer(), numbers, y)
    peer = call(lambda: [MDLP().fit(numbers[column].to_numpy(), y).splits for column in numbers], repeats=1)
    counts = sum(map(len, ours.result.cut_points_.values())), sum(map(len, peer.result))
    differs = "{} cuts, as in Weka; MDLP's own rule gives {}".format(*counts)
    return compare(f"`MDLDiscretizer`, {name}", ours, {"optbinning MDLP": peer}, agreement=differs)


def _imputation(name, frame, y):
    ours = _fit(om.LogisticModel(missing="impute"), frame, y, repeats=2)
    chain = "pool(lapply(complete(mice(d, m = 40, printFlag = FALSE), 'all'), glm, formula = f, family = binomial))"
    peer, table = in_r(frame, y, "mice", chain, "fit$pooled$estimate"), ours.result.summary()
    errors = table["se"].to_numpy()
    same = agree("estimates, in standard errors,", table["estimate"] / errors, peer.result / errors, 0.5)
    return compare(f"40 imputations, pooled, {name}", ours, {"R mice": peer}, agreement=same)


def _binned(frame, y):
    cuts = om.MDLDiscretizer().fit(frame, y).cut_points_
    bins = {name: pd.cut(frame[name], [-np.inf, *own, np.inf], labels=False) for name, own in cuts.items()}
    return frame.assign(**bins).drop(columns=[name for name in cuts if not cuts[name]]).astype("category")


def _weighting(name, bins, y):
    ours, plain = (_fit(model, bins, y, 15) for model in (om.AttributeWeightedLogistic(), om.LogisticModel()))
    row = compare(
        f"`AttributeWeightedLogistic` on bins, {name}", ours, {"our plain fit": plain}, agreement=""
    )
    row.target, row.met = "adds under 30%", ours.seconds < 1.3 * plain.seconds
    return row


def _naive_bayes(name, bins, y):
    ours, codes = (
        _fit(om.NaiveBayes(recalibrate=False), bins, y),
        bins.apply(lambda c: c.cat.codes).to_numpy(),
    )
    peer = _fit(CategoricalNB(), codes, y)
    same = agree("risks", ours.result.predict_proba(bins), peer.result.predict_proba(codes), 1e-9)
    return compare(f"`NaiveBayes` on bins, {name}", ours, {"scikit-learn": peer}, agreement=same)
