"""One column on its way to being typed: what the user asked of it, and what has been found."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
import polars as pl

from oddsmith.tables.cells import GAP_WORDS, SPREADSHEET_ERRORS, level_key
from oddsmith.tables.distinct import Distinct
from oddsmith.tables.names import counted, listed
from oddsmith.tables.numbers import Marks
from oddsmith.tables.table import ColumnInfo, Finding


@dataclass
class Column:
    name: str
    info: ColumnInfo = field(default_factory=ColumnInfo)
    marks: Marks = field(default_factory=Marks)
    kind: Literal["categorical", "numeric"] | None = None
    """Set where the user, and not the cells, decides."""
    declared: bool = False
    """The column came with a categorical dtype."""
    lossless: bool = False
    """The column names patients or sites, so a word among its numbers is a name too, and not a gap."""
    not_na: tuple[str, ...] = ()
    date_order: str | None = None
    findings: list[Finding] = field(default_factory=list)

    def tell(self, message: str, severity: Literal["note", "warning", "stop"] = "note") -> None:
        self.findings.append(Finding(severity, self.name, message))

    @property
    def in_doubt(self) -> bool:
        return any(finding.severity == "stop" for finding in self.findings)

    def learn(self, **facts: Any) -> None:
        self.info = replace(self.info, **facts)

    def gaps(self, distinct: Distinct) -> np.ndarray:
        """Which texts mean a gap. `-` is a result beside `+`, and so is a declared level `NA` or `-`."""
        real = set(map(level_key, self.not_na))
        if self.declared:
            real |= {"na", "-"}
        if distinct.among(["+", "++", "+++", "1+", "2+", "3+"]).any():
            real.add("-")
        return distinct.among((GAP_WORDS - real) | set(map(level_key, self.info.na)))

    def tell_gaps(self, distinct: Distinct, gaps: np.ndarray) -> None:
        written = gaps & ~distinct.among([""])
        errors = written & distinct.among(SPREADSHEET_ERRORS)
        for chosen, noun in ((errors, "spreadsheet error"), (written & ~errors, "cell")):
            if chosen.any() and (cells := int(distinct.counts[chosen].sum())):
                texts = dict.fromkeys(text.strip() for text in distinct.commonest(chosen))
                message = f"{self.name!r}: {counted(cells, noun)} read as missing ({listed(texts)})."
                self.tell(message, "warning" if chosen is errors else "note")


def coded(values: np.ndarray, codes: tuple[str, ...]) -> np.ndarray:
    """Which numbers are among the missing codes."""
    numbers = (
        pl.Series(codes, dtype=pl.String).str.replace(r",(\d\d?)$", ".$1").cast(pl.Float64, strict=False)
    )
    return np.isin(values, numbers.drop_nulls().to_numpy())
