"""Do 95% intervals cover the truth, and are verdicts right? `python -m benchmarks.coverage [WORDS ...]`.

It runs the designs whose names hold any of the words, or all, and rewrites the table in docs/validation.md.
"""

import json
import sys
from pathlib import Path

import numpy as np

from benchmarks.designs import DESIGNS
from benchmarks.pages import markdown_table, replace_section

STUDIES = 1000
RESULTS = Path(__file__).with_name("coverage.json")


def shares(design, studies):
    """The mean of each figure, over the studies that have it."""
    runs = [design(seed) for seed in range(studies)]
    names = dict.fromkeys(name for run in runs for name in run)
    return {name: float(np.mean([run[name] for run in runs if name in run])) for name in names}


def main(words):
    for name, design in DESIGNS.items():
        if not words or any(word in name for word in words):
            found = shares(design, STUDIES)
            print(name, found, flush=True)
            results = json.loads(RESULTS.read_text()) if RESULTS.exists() else {}
            RESULTS.write_text(json.dumps(results | {name: found}, indent=1) + "\n")
    results = json.loads(RESULTS.read_text())
    figures = {
        name: [f"{key} {share:.1%}".replace("false claim,", "false claim on") for key, share in own.items()]
        for name, own in results.items()
    }
    rows = [[name, "; ".join(figures[name])] for name in DESIGNS if name in results]
    replace_section(
        "validation.md", "coverage", markdown_table(["Simulated study", "Covered, or claimed"], rows)
    )


if __name__ == "__main__":
    main(sys.argv[1:])
