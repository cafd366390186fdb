"""A simulated cohort with the margins of the severity paper's Table 5. The paper's own rows are not public.

Within each outcome, the counts of disease, sex, drug and frequency are the paper's. How they go together,
and the shapes of age and duration within the paper's ranges, are our assumptions.
"""

import numpy as np
import polars as pl

from oddsmith.resampling.draws import generator

# (severe, non-severe). Drugs and frequencies are both listed from the shortest usual dosing interval up.
TABLE_5 = {
    "indication": {
        "Osteoporosis": (11536, 8086),
        "Osteopenia": (342, 447),
        "Osteoporosis prophylaxis": (78, 87),
    },
    "sex": {"Female": (10633, 7889), "Male": (1323, 731)},
    "drug": {
        "Forteo": (7929, 4051),
        "Evista": (267, 277),
        "Fosamax": (564, 577),
        "Alendronate sodium": (135, 130),
        "Actonel": (441, 383),
        "Boniva": (147, 372),
        "Prolia": (508, 713),
        "Reclast": (580, 599),
        "Aclasta": (863, 770),
        "Zolendronic acid": (522, 748),
    },
    "frequency": {
        "Every day": (8364, 4424),
        "Every week": (886, 915),
        "Every month": (192, 419),
        "Every 3 months": (28, 46),
        "Every 6 months": (443, 600),
        "Every year": (1858, 2052),
        "Once": (185, 164),
    },
}
ROWS = 20_576
OFF_SCHEDULE = 0.1


def severity_cohort(rows: int = ROWS, seed: int = 0) -> pl.DataFrame:
    """Simulated cases, under the column names of a FAERS cohort."""
    rng = generator(seed, "severity cohort")
    severe = round(rows * sum(counts[0] for counts in TABLE_5["sex"].values()) / ROWS)
    cases = pl.concat([_cases(severe, True, rng), _cases(rows - severe, False, rng)])
    return cases[rng.permutation(rows)]


def _cases(count: int, severe: bool, rng: np.random.Generator) -> pl.DataFrame:
    columns = {}
    for name, table in TABLE_5.items():
        in_order = np.repeat(list(table), [counts[not severe] for counts in table.values()])
        columns[name] = in_order[np.arange(count) * len(in_order) // count]
    rng.shuffle(columns["indication"])
    rng.shuffle(columns["sex"])
    # Left in order, each drug lines up with its usual frequency.
    strays = np.flatnonzero(rng.random(count) < OFF_SCHEDULE)
    columns["frequency"][strays] = rng.permutation(columns["frequency"][strays])
    return pl.DataFrame(
        {
            **columns,
            "age": rng.normal(72 if severe else 68, 11, count).clip(0, 105).round(),
            "duration_days": rng.lognormal(5.2 if severe else 4.6, 1.5, count).clip(0, 8677).round(),
            "severe": np.full(count, int(severe)),
        }
    )
