"""A point score of six items beside FasterRisk's, on the real cohorts and their fixed folds.

FasterRisk needs an older NumPy, so it runs in the Python that FASTERRISK_PYTHON names.
"""

import json
import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

import oddsmith as om
from benchmarks.timing import SHARED, Timed, call, compare

COHORTS = SHARED / "reference" / "cohorts"
PEER = """
import json, sys, time
import numpy as np
from fasterrisk.fasterrisk import RiskScoreOptimizer
given = np.load(sys.argv[1])
start = time.perf_counter()
search = RiskScoreOptimizer(X=given["train"], y=2.0 * given["y"] - 1, k=6)
search.optimize()
seconds = time.perf_counter() - start
print(json.dumps([seconds, (given["test"] @ search.get_models(0)[2]).tolist()]))
"""


def cases():
    ours, theirs = [], []
    for name in json.loads((COHORTS / "cohorts.json").read_text()):
        table = pd.read_csv(COHORTS / f"{name}.csv", keep_default_na=False, na_values=[""])
        y, test = table.pop("event").to_numpy(), table.pop("fold").to_numpy() == 0
        timed = call(lambda X=table[~test], y=y[~test]: om.PointScore().fit(X, y))
        ours.append((timed.seconds, roc_auc_score(y[test], timed.result.decision_function(table[test]))))
        seconds, scores = _fasterrisk(table, y, test)
        theirs.append((seconds, roc_auc_score(y[test], scores)))
    (seconds, auc), (peer_seconds, peer_auc) = np.mean(ours, axis=0), np.mean(theirs, axis=0)
    yield compare(
        f"Point score, mean of {len(ours)} cohorts",
        Timed(seconds, 0.0),
        {"FasterRisk": Timed(peer_seconds, 0.0)},
        agreement=f"mean AUC on the first fold {auc:.3f}, against {peer_auc:.3f}",
        at_least=25,
    )


def _fasterrisk(table, y, test):
    """Its items are the training deciles and the levels. Making them is not timed."""
    numbers = table.select_dtypes("number")
    deciles = numbers[~test].quantile(np.arange(1, 10) / 10)
    items = [numbers[name] >= cut for name in numbers for cut in deciles[name].unique()]
    items += [
        table[name] == level for name in table.drop(columns=list(numbers)) for level in table[name].unique()
    ]
    X = np.column_stack(items).astype(float)
    X = X[:, X[~test].std(axis=0) > 0]
    with tempfile.TemporaryDirectory() as folder:
        np.savez(path := Path(folder) / "given.npz", train=X[~test], y=y[~test], test=X[test])
        printed = subprocess.check_output([os.environ["FASTERRISK_PYTHON"], "-c", PEER, path], text=True)
    return json.loads(printed.splitlines()[-1])
