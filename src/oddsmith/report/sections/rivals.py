"""The model against an existing score, and against itself without some predictors."""

import math

from oddsmith.metrics.catalogue import METRICS
from oddsmith.report import names, text
from oddsmith.report.document import Row, Table
from oddsmith.study.results import FitResults, ModelResults, Rival


def named(results: ModelResults) -> list[tuple[str, Rival]]:
    """Each rival, as it is called inside a sentence."""
    found = [(_columns(results, results.against), results.against)] if results.against else []
    if isinstance(results, FitResults) and results.added:
        found.append((f"the model without {_columns(results, results.added)}", results.added))
    return found


def _columns(results: ModelResults, rival: Rival) -> str:
    return text.listing((names.label(results, column) for column in rival.columns), 4)


def _ranking(rival: Rival) -> str:
    gap = rival.auc_difference
    if math.isnan(gap.estimate):
        return text.DASH
    return "within noise" if gap.within_noise else "better" if gap.estimate > 0 else "worse"


def _accuracy(rival: Rival) -> str:
    gap = rival.brier_difference
    if math.isnan(gap.estimate):
        return text.DASH
    return "better" if gap.high < 0 else "worse" if gap.low > 0 else "within noise"


def _brier(value: float) -> str:
    return text.signed(value, 4)


def in_words(name: str, rival: Rival) -> str:
    return (
        f"Against {name}: AUC {text.interval(rival.auc_difference, text.signed)}, {_ranking(rival)}; "
        f"Brier score {text.interval(rival.brier_difference, _brier)}, {_accuracy(rival)}."
    )


def table(results: ModelResults, name: str, rival: Rival) -> Table:
    differences = {
        "auc": (text.interval(rival.auc_difference, text.signed), _ranking(rival)),
        "brier": (text.interval(rival.brier_difference, _brier), _accuracy(rival)),
    }
    # The model's own figures are of all rows, and can stand beside the rival's only if those are too.
    whole = rival.rows == results.data.rows_used
    sides = {"Model": results.validation.get(results.model, {})} if whole else {}
    sides["Existing score" if rival is results.against else "Without them"] = rival.metrics
    rows = [
        Row([METRICS[key].label, *(text.metric(side, key) for side in sides.values()), *cells])
        for key, cells in differences.items()
    ]
    note = text.sentences(
        f"Differences are the model's figure minus the other's, paired on {text.counted(rival.rows, 'row')}.",
        "A higher AUC and a lower Brier score are better.",
        _recalibration(results, rival),
    )
    header = ["", *sides, "Difference (95% CI)", "The model is"]
    return Table(f"Against {name}", header, rows, note, prose=(0, len(header) - 1))


def _recalibration(results: ModelResults, rival: Rival) -> str:
    if rival is not results.against:
        return ""
    if not rival.recalibrated:
        return "The existing score's risks were taken as they stood."
    if isinstance(results, FitResults):
        return "The existing score was recalibrated to risks on the training rows of each fold."
    return "The existing score was recalibrated to risks on these same patients, which favours it."


def method(results: ModelResults) -> str:
    return text.sentences(
        *(
            text.sentences(
                f"We compared its risks with those of {name}, "
                "by paired differences in AUC and Brier score, and by net benefit.",
                _recalibration(results, rival),
            )
            for name, rival in named(results)
        )
    )
