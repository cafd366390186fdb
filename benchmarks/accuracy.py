"""How each method does on real tables and on noise: `python -m benchmarks.accuracy` rewrites docs/evidence.md."""

import numpy as np
import polars as pl

import oddsmith as om
from benchmarks.data import reference
from benchmarks.pages import markdown_table, replace_section
from oddsmith.methods.catalogue import METHODS
from tests.simulated import noise

SETS = ("endometrial", "birthwt", "glow500", "pima", "actg175", "support2", "gusto")
MODELS = [name for name in METHODS if not name.endswith("-tuned")]
NOISE_SEEDS = range(5)


def study(name):
    frame, y = reference(name, complete=False)
    table = pl.from_pandas(frame.assign(y=y))
    return om.fit(table, "y", predictors=list(frame), compare=MODELS, bootstrap=0).results


def auc_cell(results, model):
    gap = results.differences.get(model)
    mark = "" if gap is None or gap.within_noise else " ▲" if gap.estimate > 0 else " ▼"
    return f"{results.validation[model]['auc'].estimate:.3f}{mark}"


def smooth_row(name, results):
    auc = {model: results.validation[model]["auc"].estimate for model in MODELS}
    best = max(("logistic", "forest", "boosting"), key=auc.get)
    allowed = 0.01 if results.data.events >= 1000 else 0.03
    met = "met" if auc["smooth"] >= auc[best] - allowed else "**missed**"
    return [name, f"`{best}`", f"{auc['smooth'] - auc[best]:+.4f}", f"within {allowed}: {met}"]


def main():
    studies = {name: study(name) for name in SETS}
    sizes = ["rows (events)", *(f"{r.data.rows_used:,} ({r.data.events:,})" for r in studies.values())]
    aucs = [[f"`{model}`", *(auc_cell(r, model) for r in studies.values())] for model in MODELS]
    slopes = [
        [
            f"`{model}`",
            *(f"{r.validation[model]['calibration_slope'].estimate:.2f}" for r in studies.values()),
        ]
        for model in MODELS
    ]
    replace_section("evidence.md", "auc", markdown_table(["Method", *SETS], [sizes, *aucs]))
    replace_section("evidence.md", "slope", markdown_table(["Method", *SETS], slopes))
    rows = [smooth_row(name, r) for name, r in studies.items() if r.data.rows_used >= 500]
    replace_section(
        "evidence.md",
        "smooth",
        markdown_table(["Set", "Best of the three", "`smooth` minus it", "Aim"], rows),
    )

    runs = [om.fit(noise(400, 30, seed), "y", compare="all", bootstrap=0).results for seed in NOISE_SEEDS]
    means = [[f"`{m}`", f"{np.mean([r.validation[m]['auc'].estimate for r in runs]):.3f}"] for m in METHODS]
    replace_section("evidence.md", "noise", markdown_table(["Method", "Mean AUC"], means))


if __name__ == "__main__":
    main()
