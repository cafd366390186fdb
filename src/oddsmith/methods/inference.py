"""Intervals, p-values and tests for a logistic fit: Wald, profile, cluster-robust, or pooled over imputations."""

from collections.abc import Sequence

import numpy as np

from oddsmith.encoding.columns import Numeric
from oddsmith.methods.coefficients import coefficient_table, natural_units, rescaled_table
from oddsmith.methods.details import Details, TermTest
from oddsmith.methods.regression import Estimated, best_log_likelihoods
from oddsmith.methods.sandwich import covariance_and_df, errors_named, is_robust
from oddsmith.methods.training import Training
from oddsmith.metrics.estimate import Z95, two_sided_p
from oddsmith.numerics.firth import Profile
from oddsmith.numerics.inference import (
    barnard_rubin_df,
    chi_square_p,
    hotelling_p,
    rubin,
    t_limits,
    wald_tests,
)
from oddsmith.numerics.newton import maximum_likelihood
from oddsmith.numerics.separation import splits_outcome
from oddsmith.threads import parallel_map

# Each profile limit is a fit of its own, so they cost about rows x parameters^3. This is some ten seconds.
MOST_PROFILE_WORK = 4e9
FEW_COLUMNS = 6


def infer(training: Training, fits: Sequence[Estimated], coefficients: np.ndarray) -> Details:
    """`fits` is one fit, or one for each imputation; `coefficients` are those of the saved model."""
    first = fits[0]
    layout, problem = first.regression.layout, first.regression.problem
    robust, pooled = is_robust(training), len(fits) > 1
    estimates = np.array([fit.solution.coefficients for fit in fits])
    units = natural_units(layout)
    covariances, dfs = zip(*(covariance_and_df(training, fit, units) for fit in fits), strict=True)
    covariance, df = np.mean(covariances, axis=0), np.mean(dfs, axis=0)
    natural = units @ estimates.mean(axis=0)
    if pooled:
        covariance, between = rubin(estimates, covariance)
    se = np.sqrt(np.einsum("ij,ij->i", units @ covariance, units))

    profile = None
    if (
        first.firth
        and not robust
        and not pooled
        and problem.design.rows * problem.size**3 <= MOST_PROFILE_WORK
    ):
        profile, method = Profile(problem.without_unused_rows(), first.solution), "profile likelihood"
        low, high, p = _profile_limits(profile, units, worthwhile=problem.design.rows > 5000)
    elif pooled:
        method = "Wald, pooled by Rubin's rules"
        share = np.einsum("ij,ij->i", units @ between, units) / se**2
        low, high, p = t_limits(
            natural, se, barnard_rubin_df(share, len(fits), df.clip(max=problem.weights.sum() - problem.size))
        )
    elif np.isfinite(df).all():
        method, (low, high, p) = "Wald", t_limits(natural, se, df)
    else:
        method, low, high = "Wald", natural - Z95 * se, natural + Z95 * se
        p = np.array([two_sided_p(z) for z in natural / se])

    table = coefficient_table(layout, estimates.mean(axis=0), se=se, low=low, high=high, p=p)
    if abs(shift := coefficients[0] - estimates[:, 0].mean()) > 1e-12:
        table = rescaled_table(table, shift, 1.0)
    details = Details(intervals=errors_named(training, method), coefficients=table)
    if not pooled:
        details.deviance = -2 * first.solution.log_likelihood
        details.aic = details.deviance + 2 * problem.size
    if training.purpose == "study":
        # Likelihood ratios assume independent rows and a single likelihood.
        ratios = {} if robust or pooled else _likelihood_ratios(first, profile)
        terms = layout.terms()
        walds = zip(*wald_tests(estimates.mean(axis=0), covariance, list(terms.values())), strict=True)
        for (term, positions), (wald, wald_p) in zip(terms.items(), walds, strict=True):
            inputs, size, ratio = layout.frame.columns[term].inputs, len(positions), ratios.get(term, np.nan)
            if np.isfinite(df).all():
                wald_p = hotelling_p(wald, size, float(df[positions].mean()))
            details.tests.append(
                TermTest(inputs, size, float(wald), float(wald_p), ratio, chi_square_p(ratio, size))
            )
    return details


def separating_columns(fit: Estimated) -> list[str]:
    """What to blame for separation: single columns and levels if any suffice, else those that do it together."""
    layout, problem = fit.regression.layout, fit.regression.problem
    names = [layout.describe(parameter) for parameter in layout.parameters if parameter.one_sided]
    for term in layout.terms():
        column = layout.frame.columns[term]
        if isinstance(column, Numeric):
            rows = (problem.weights > 0) & ~np.isnan(column.values)
            names += [column.name] if splits_outcome(column.values[rows], problem.y[rows]) else []
        elif (grouping := layout.groupings.get(term)) and grouping.table[grouping.reference].min() <= 0:
            names.append(f"{column.name} = {grouping.names[grouping.reference]}")
    if names or fit.escape is None:
        return names
    terms = layout.terms()
    pull = {term: np.abs(fit.escape[positions]).max() for term, positions in terms.items()}
    blamed = sorted(
        (term for term in pull if pull[term] > 0.01 * max(pull.values())), key=lambda term: -pull[term]
    )
    # The direction of escape leans on bystanders too, so see whether the strongest few suffice.
    for count in range(2, min(len(blamed), FEW_COLUMNS)):
        few = problem.keeping(np.concatenate([[0], *(terms[term] for term in blamed[:count])]))
        if maximum_likelihood(few).escape is not None:
            blamed = blamed[:count]
            break
    return [layout.frame.columns[term].name for term in sorted(blamed)]


def _profile_limits(profile: Profile, contrasts: np.ndarray, *, worthwhile: bool) -> np.ndarray:
    def one(contrast: np.ndarray) -> tuple[float, float, float]:
        return (
            profile.limit(contrast, -1),
            profile.limit(contrast, 1),
            chi_square_p(profile.chi_square(contrast[None]), 1),
        )

    return np.array(parallel_map(one, list(contrasts), worthwhile=worthwhile)).T


def _likelihood_ratios(fit: Estimated, profile: Profile | None) -> dict[int, float]:
    regression, terms = fit.regression, fit.regression.layout.terms()
    everything = np.arange(regression.problem.size)
    if fit.firth:
        rows = np.eye(len(everything))
        return (
            {term: profile.chi_square(rows[positions]) for term, positions in terms.items()}
            if profile
            else {}
        )
    smaller = [regression.keeping(np.delete(everything, positions)) for positions in terms.values()]
    lower = best_log_likelihoods(smaller, fit)
    return {
        term: max(2 * (fit.solution.log_likelihood - value), 0.0)
        for term, value in zip(terms, lower, strict=True)
    }
