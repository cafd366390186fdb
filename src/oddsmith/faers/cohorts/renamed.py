"""Terms that stop or start partway through a store. MedDRA renames some twice a year, and FDA's old files
keep the old name, so a study of one name silently loses the other's years."""

from collections.abc import Iterable, Iterator
from difflib import SequenceMatcher

import polars as pl

SURPRISING = 20
"""A term that should have had this many reports in the quarters that lack it is not missing by chance."""


def term_spans(counts: pl.DataFrame) -> pl.DataFrame:
    """From `quarter`, `name` and `len`: each term's `first` and `last` quarter, and how many reports it would
    have had `before` and `after` those, at its own rate."""
    counts = counts.drop_nulls().filter(pl.col("len") > 0).cast({"len": pl.Float64})
    sizes = counts.group_by("quarter").agg(size=pl.col("len").sum()).sort("quarter")
    sizes = sizes.with_columns(through=pl.col("size").cum_sum())
    spans = (
        counts.join(sizes, on="quarter")
        .group_by("name")
        .agg(
            pl.col("len").sum(),
            first=pl.col("quarter").min(),
            last=pl.col("quarter").max(),
            start=(pl.col("through") - pl.col("size")).min(),
            stop=pl.col("through").max(),
        )
    )
    rate = pl.col("len") / (pl.col("stop") - pl.col("start"))
    return spans.with_columns(
        before=rate * pl.col("start"), after=rate * (sizes["size"].sum() - pl.col("stop"))
    )


def interrupted(spans: pl.DataFrame) -> list[str]:
    """The terms that stop when they should have gone on, commonest first."""
    stopped = spans.filter(pl.col("after") >= SURPRISING)
    return stopped.sort("len", "name", descending=[True, False])["name"].to_list()


def renaming_warnings(spans: pl.DataFrame, wanted: Iterable[str]) -> Iterator[str]:
    names = list(wanted)
    for term in spans.filter(pl.col("name").is_in(names)).sort("name").iter_rows(named=True):
        later = (pl.col("first") >= term["last"]) & (pl.col("before") > 0)
        earlier = (pl.col("last") <= term["first"]) & (pl.col("after") > 0)
        # A rare term comes and goes by chance, so only a term that takes over at once is evidence.
        adjoining = (pl.col("start") <= term["stop"]) & (pl.col("stop") >= term["start"])
        for missed, event, others, their_end, theirs in [
            (term["after"], f"stops in {term['last']}", later, "first", "start"),
            (term["before"], f"starts only in {term['first']}", earlier, "last", "stop"),
        ]:
            likely = spans.filter(others, adjoining | (missed >= SURPRISING))
            near = _near(term["name"], likely, their_end) if missed >= 0.5 else {}
            if (near or missed >= SURPRISING) and not near.keys() & set(names):
                listed = "; ".join(f"{name} ({quarter})" for name, quarter in near.items())
                yield (
                    f"Warning: the term {term['name']!r} {event}, so MedDRA may have renamed it. "
                    + (f"Near terms that {theirs}: {listed}. " if near else "")
                    + "Give both names to cover every quarter."
                )


def _near(name: str, others: pl.DataFrame, end: str) -> dict[str, str]:
    likeness = {
        (other, quarter): SequenceMatcher(None, name.lower(), other.lower()).ratio()
        for other, quarter in others.select("name", end).sort("name").rows()
        if other != name
    }
    close = [entry for entry, ratio in likeness.items() if ratio >= 0.7]
    return dict(sorted(close, key=lambda entry: -likeness[entry])[:5])
