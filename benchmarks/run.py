"""Time oddsmith beside its peers: `python -m benchmarks.run SUITE ...`.

With no suite, it rewrites docs/performance.md from the results on record.
"""

import dataclasses
import json
import sys
import warnings
from importlib import import_module
from pathlib import Path

from benchmarks.pages import markdown_table, replace_section, save_chart
from oddsmith import OddsmithWarning

RESULTS = Path(__file__).with_name("results")
SHOWN = {
    "smooth": ["`SmoothLogistic`"],
    "points": ["Point score"],
    "validation": ["default `fit`", "200 bootstraps, gusto"],
    "scaling": ["default `fit`, a million rows"],
    "commands": ["`demo`", "default `fit`, diabetes130"],
    "follow_up": ["Five-year"],
    "engine": ["columns, shuffled", "categorical, shuffled", "numeric, shuffled", " 500 rows"],
    "methods": ["AIC, gusto", "intervals, gusto", "lasso, gusto", "pooled, pima"],
    "reading": ["`read_table`, an xlsx", "`check`, 1,000,000", "rows, CSV to CSV: memory"],
    "records": ["predictors, CSV"],
    "faers": ["`faers.ingest`", "`faers cohort`, osteoporosis"],
    "signals": ["EBGM", "adjusted"],
    "app": ["columns page"],
}
"""By suite, words of the tasks that the manual shows."""


def main(names):
    warnings.simplefilter("ignore", OddsmithWarning)
    for name in names:
        rows = []
        for row in import_module(f"benchmarks.{name}").cases():
            rows.append(dataclasses.asdict(row))
            print(" | ".join(_cells(rows[-1])), flush=True)
            (RESULTS / f"{name}.json").write_text(
                json.dumps(rows, indent=1, default=lambda value: value.item()) + "\n"
            )
    if not names:
        publish({path.stem: json.loads(path.read_text()) for path in RESULTS.glob("*.json")})


def publish(results):
    """A task that was timed beside several peers is shown beside the fastest."""
    shown = {}
    for name, words in SHOWN.items():
        for row in results[name]:
            rivalled = shown.get(row["task"], {}).get("peer_seconds")
            faster = row["agreement"] and 0 < (row["peer_seconds"] or 0) < (rivalled or 0)
            if any(word in row["task"] for word in words) and (row["task"] not in shown or faster):
                shown[row["task"]] = row
    headings = ["Task", "Time", "Peak MB", "Fastest peer", "Its time", "Ratio", "Target", "Agreement"]
    replace_section("performance.md", "timings", markdown_table(headings, map(_cells, shown.values())))
    _chart([row for row in shown.values() if row["peer_seconds"]])


def _figure(value):
    return f"{float(f'{value:.3g}'):,g}"


def _seconds(value):
    return "" if value is None else f"{value * 1000:.3g} ms" if value < 0.9995 else f"{_figure(value)} s"


def _cells(row):
    ratio = f"{_figure(row['peer_seconds'] / row['seconds'])}x" if row["peer_seconds"] else ""
    target = row["target"] + ("" if row["met"] is None else ": met" if row["met"] else ": **missed**")
    memory = f"{row['peak_mb']:.0f}" if row["peak_mb"] >= 1 else ""
    return [
        row["task"],
        _seconds(row["seconds"]),
        memory,
        row["peer"],
        _seconds(row["peer_seconds"]),
        ratio,
        target,
        row["agreement"],
    ]


def _chart(rows):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(11, 0.8 + 0.22 * len(rows)), layout="constrained")
    ax = figure.subplots()
    ratios = [row["peer_seconds"] / row["seconds"] for row in rows]
    colours = ["#D55E00" if row["met"] is False else "#0072B2" for row in rows]
    ax.bar_label(
        ax.barh(range(len(rows)), [r - 1 for r in ratios], left=1, color=colours),
        [f"{_figure(r)}x" for r in ratios],
        padding=3,
        size=8,
    )
    ax.set_yticks(
        range(len(rows)), [f"{row['task']} / {row['peer']}".replace("`", "") for row in rows], size=8
    )
    ax.set(xscale="log", xlabel="Times as fast as the peer (orange: target missed)", ylim=(len(rows), -1))
    ax.set_xlim(min(ratios) / 2.2, max(ratios) * 2)
    ax.axvline(1, color="black", linewidth=0.8)
    ax.spines[["top", "right"]].set_visible(False)
    save_chart(figure, "performance")


if __name__ == "__main__":
    main(sys.argv[1:])
