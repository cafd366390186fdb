"""Writes net_benefit.csv. Run it in an environment of its own: dcurves (1.1.7) needs an older pandas."""

from pathlib import Path

import pandas as pd
from dcurves import dca

here = Path(__file__).parent
trial = pd.read_csv(here / "../../src/oddsmith/datasets/actg175.csv").dropna(subset="progressed")
# A made-up risk in whole percents, so that many patients lie exactly on a threshold.
rows = pd.DataFrame(
    {"y": (trial.progressed == "yes").astype(int), "risk": (70 - trial.cd4 // 10).clip(1) / 100}
)
found = dca(rows.reset_index(drop=True), "y", ["risk"], thresholds=[n / 100 for n in range(1, 100)])
table = found.pivot(index="threshold", columns="model", values="net_benefit")
table[["risk", "all"]].to_csv(here / "net_benefit.csv")
