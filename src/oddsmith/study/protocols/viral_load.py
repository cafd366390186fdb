"""The viral-load paper's experiments: full logistic, stepwise and naive Bayes, on a split and in ten folds."""

import numpy as np

from oddsmith.cohorts.cohort import Cohort
from oddsmith.encoding.frame import Frame
from oddsmith.errors import OddsmithError
from oddsmith.methods.options import MethodOptions
from oddsmith.methods.recipe import attempt
from oddsmith.methods.stepwise import stepwise
from oddsmith.methods.training import Fit, Training
from oddsmith.parallel import Workers
from oddsmith.resampling.draws import generator
from oddsmith.resampling.folds import holdout, training_weights
from oddsmith.study import plan
from oddsmith.study.describe import describe
from oddsmith.study.protocols.options import ProtocolOptions
from oddsmith.study.protocols.r_habits import AS_PUBLISHED, CUTOFF, alphabetical_references
from oddsmith.study.protocols.results import Arm, ViralLoadResults
from oddsmith.validation.assess import Assessor
from oddsmith.validation.experiment import Experiment, tally_resamples
from oddsmith.validation.folds import Fitter, hold_out, whole_recipe
from oddsmith.validation.results import Resamples

PAPER = (
    "Stepwise logistic regression against naive Bayes for HIV viral load suppression (Zombo District, Uganda)"
)
MODELS = ("logistic", "stepwise", "naive-bayes")
FOLDS, TEST_SHARE = 10, 0.3
PUBLISHED = {
    "logistic": {"accuracy": 0.849, "specificity": 0.883, "balanced_accuracy": 0.836, "auc": 0.925},
    "stepwise": {
        "accuracy": 0.849,
        "sensitivity": 0.801,
        "specificity": 0.874,
        "balanced_accuracy": 0.838,
        "auc": 0.926,
    },
    "naive-bayes": {"accuracy": 0.816, "specificity": 0.908, "balanced_accuracy": 0.805, "auc": 0.894},
}
PUBLISHED_KEPT = [
    "Marital = Never Married",
    "Stage = Stage 3",
    "Stage = Stage 4",
    "freq = Twice per day",
    "month_3 = Lost to Follow up",
    "month_4 = Lost to Follow up",
    "month_4 = Missed Appointment",
    "month_5 = Lost to Follow up",
    "month_5 = Missed Appointment",
    "month_6 = Lost to Follow up",
    "adherence = Good",
    "adherence = Poor",
    "Disclosure = Yes",
]
PROTOCOL = [
    "Rows with any gap were dropped, and age, where there is one, was banded at 10, 20 and 50 years.",
    "Full logistic regression, stepwise logistic regression and naive Bayes were trained on a stratified 70% of "
    "the rows and tested on the rest, and also cross-validated in ten folds.",
    "Stepwise dropped predictors with a VIF over 10, then removed the least significant one at a time, and kept "
    "the smallest model whose balanced accuracy was within 0.005 of the full model's.",
]


def run_viral_load(cohort: Cohort, options: ProtocolOptions, workers: Workers) -> ViralLoadResults:
    frame, seed = cohort.frame, options.seed
    partitions = plan.cross_validation(cohort, FOLDS, 1, seed)
    partitions[plan.HOLDOUT] = holdout(frame.y, TEST_SHARE, generator(seed, plan.HOLDOUT))
    as_in_r, by_column = (
        alphabetical_references(frame),
        MethodOptions.parse(AS_PUBLISHED | {"unit": "column"}),
    )
    ways: list[tuple[str, str, Frame, MethodOptions, Fitter]] = [
        (
            "The paper's way",
            "Alphabetical references and a cut-off of 0.5. Stepwise chooses its model on the test "
            "rows, which flatters it.",
            as_in_r,
            by_column,
            _peeking,
        ),
        (
            "Without seeing test rows",
            "The same, but stepwise chooses by cross-validation inside the training rows.",
            as_in_r,
            by_column,
            whole_recipe,
        ),
        (
            "oddsmith's defaults",
            "Whole predictors are removed, naive Bayes is recalibrated, and Youden's index sets "
            "the threshold.",
            frame,
            MethodOptions(),
            whole_recipe,
        ),
    ]
    runs = [
        _arm(label, description, Experiment(rows, own, seed, partitions), fitter, workers)
        for label, description, rows, own, fitter in ways
    ]
    arms = [arm for arm, _ in runs]
    return ViralLoadResults(
        **describe(cohort),
        validation=arms[1].cross_validation,
        paper=PAPER,
        protocol=PROTOCOL,
        conclusions=_conclusions(arms),
        resamples=runs[1][1],
        arms=arms,
        published=PUBLISHED,
        published_columns=25,
        published_kept_count=14,
        published_kept=PUBLISHED_KEPT,
    )


def _peeking(name: str, training: Training, tested: np.ndarray) -> Fit | OddsmithError:
    """The paper's leak, on purpose: it is shown only beside the honest arm, and no model of it is saved."""
    if name != "stepwise":
        return attempt(name, training)
    test = np.bincount(tested, minlength=training.frame.rows).astype(float)
    return attempt(name, training, lambda rows: stepwise(rows, [(rows.weights, test)], CUTOFF))


def _arm(
    label: str, description: str, experiment: Experiment, fitter: Fitter, workers: Workers
) -> tuple[Arm, list[Resamples]]:
    folded, split = hold_out(
        experiment, dict.fromkeys(experiment.partitions, MODELS), workers, fitter
    ).values()
    frame, labels = experiment.frame, experiment.partitions[plan.HOLDOUT]
    training = Training(
        frame, training_weights(labels, 0), experiment.options, (experiment.seed, plan.HOLDOUT, 0)
    )
    fit = fitter("stepwise", training, np.flatnonzero(labels == 0))
    if isinstance(fit, OddsmithError):
        raise fit
    assessor = Assessor(frame.y, None, experiment.seed)
    arm = Arm(
        label,
        description,
        {name: assessor.metrics([held]) for name, held in split.items()},
        {name: assessor.metrics([held]) for name, held in folded.items()},
        {name: curves.roc for name, held in split.items() if (curves := assessor.curves(held))},
        fit.details.parameters,
        [
            row.column if row.level is None else f"{row.column} = {row.level}"
            for row in fit.details.coefficients[1:]
        ],
        fit.details.collinearity,
        fit.details.path,
    )
    return arm, [tally_resamples(plan.CROSS_VALIDATION, name, held.outcomes) for name, held in folded.items()]


def _conclusions(arms: list[Arm]) -> list[str]:
    peeked, honest = arms[0].cross_validation, arms[1].cross_validation

    def figures(metric: str) -> str:
        full, step, bayes = (f"{honest[name][metric].estimate:.3f}" for name in MODELS)
        return f"{step} for stepwise, {full} for the full model and {bayes} for naive Bayes"

    return [
        f"Without seeing the test rows, stepwise kept {len(arms[1].kept)} of {arms[1].columns} dummy columns.",
        f"The cross-validated balanced accuracy is {figures('balanced_accuracy')}.",
        f"The cross-validated AUC is {figures('auc')}.",
        "Choosing the model on the test rows, as the paper does, gives stepwise a balanced accuracy of "
        f"{peeked['stepwise']['balanced_accuracy'].estimate:.3f}.",
    ]
