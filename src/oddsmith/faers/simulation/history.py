"""Cases through time: follow-ups, corrected case numbers and deletions, and the cohort that they leave."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from oddsmith.faers.quarters import FIRST_WITH_DELETIONS, is_legacy, last_day
from oddsmith.faers.simulation.files import quarter_files
from oddsmith.faers.simulation.reports import draw_reports
from oddsmith.faers.simulation.tables import draw_tables

FIRST_CASE, FIRST_ISR = 10_000_000, 4_000_000
FOLLOW_UPS, DELETIONS, RARE = 0.15, 0.02, 0.002


class History:
    """Publishes quarters one after another, in order of time. A follow-up draws all its values afresh."""

    def __init__(self, seed: int) -> None:
        self._rng = np.random.default_rng(seed)
        self._versions = np.zeros(0, np.int64)
        """For each case so far, its last version since 2012Q4."""
        self._isrs = 0
        self._published: list[pl.DataFrame] = []
        self._deleted: list[int] = []

    def publish(self, quarter: str, reports: int) -> dict[str, bytes]:
        """The files of the next quarter, by their names in its zip."""
        keys = self._legacy_keys(reports) if is_legacy(quarter) else self._current_keys(reports)
        days_before_end = pl.Series(self._rng.integers(0, 89, reports))
        keys = keys.with_columns(received=last_day(quarter) - pl.duration(days=pl.lit(days_before_end)))
        drawn = draw_reports(keys, quarter, self._rng)
        tables, other_drugs = draw_tables(drawn, quarter, self._rng)
        truth = drawn.select(
            "caseid",
            "received",
            pl.col("^true_.*$").name.map(lambda name: name.removeprefix("true_")),
            isr=pl.when(is_legacy(quarter)).then("primaryid"),
            other_drugs=other_drugs,
            quarter=pl.lit(quarter),
        )
        self._published.append(truth.sort("received", "isr").cast({pl.String: pl.Categorical}))
        deleted = []
        if quarter >= FIRST_WITH_DELETIONS:
            # As in FDA's lists, about half of the numbers were never published.
            span = 2 * len(self._versions)
            deleted = (FIRST_CASE + self._rng.integers(span, size=int(reports * DELETIONS))).tolist()
            deleted = [case if case < FIRST_CASE + span // 2 else case + 80_000_000 for case in deleted]
        self._deleted += deleted
        return quarter_files(quarter, tables, deleted)

    def true_cohort(self) -> pl.DataFrame:
        """The last word on each case that still stands."""
        reports = pl.concat(self._published)
        standing = reports.filter(pl.col("isr").is_null() | pl.col("isr").is_last_distinct())
        cases = standing.drop_nulls("caseid").filter(pl.col("caseid").is_last_distinct())
        cases = cases.filter(~pl.col("caseid").is_in(self._deleted))
        return cases.drop("isr", "received").sort("caseid").cast({pl.Categorical: pl.String})

    def _cases(self, reports: int) -> NDArray:
        """Distinct cases, counted from 0: some old ones, then new ones."""
        known = len(self._versions)
        old = np.sort(self._rng.choice(known, min(known, int(reports * FOLLOW_UPS)), replace=False))
        self._versions = np.pad(self._versions, (0, reports - len(old)))
        return np.concatenate([old, np.arange(known, len(self._versions))])

    def _current_keys(self, reports: int) -> pl.DataFrame:
        cases = self._cases(reports)
        # A step of 0 publishes a version again; a step of 8 takes it past 9, where text would sort wrongly.
        steps = self._rng.choice([0, 1, 2, 8], reports, p=[0.02, 0.8, 0.12, 0.06])
        self._versions[cases] = np.maximum(self._versions[cases] + steps, 1)
        keys = pl.DataFrame({"caseid": FIRST_CASE + cases, "caseversion": self._versions[cases]})
        return keys.with_columns(primaryid=pl.concat_str("caseid", "caseversion").cast(pl.Int64))

    def _legacy_keys(self, reports: int) -> pl.DataFrame:
        """Legacy cases recur within a quarter, ISRs come back under other cases, and a few have no case."""
        cases = self._cases(reports)
        cases = np.where(self._rng.random(reports) < 0.05, self._rng.permutation(cases), cases)
        isrs = self._isrs + np.arange(reports)
        repeated = self._rng.choice(self._isrs, min(self._isrs, int(reports * 5 * RARE)), replace=False)
        isrs[reports - len(repeated) :] = repeated
        self._isrs += reports
        numbered = pl.Series(self._rng.random(reports) >= RARE)
        keys = pl.DataFrame({"primaryid": FIRST_ISR + isrs, "caseid": FIRST_CASE + cases})
        return keys.with_columns(pl.when(numbered).then("caseid"), caseversion=1)
