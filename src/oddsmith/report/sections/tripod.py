"""The 27 items of TRIPOD+AI (Collins et al., BMJ 2024; 385: e078378), in our own words."""

from collections.abc import Sequence
from typing import NamedTuple

from oddsmith.report import text
from oddsmith.report.document import Row, Section, Table
from oddsmith.study.results import FitResults, ModelResults


class ChecklistItem(NamedTuple):
    asks: str
    sections: tuple[str, ...]
    """The sections that answer it, where the report has them."""
    left: str
    """What only the authors know."""


ALL = "All of it."
ITEMS = (
    ChecklistItem(
        "Title: the kind of study, its patients and its outcome", ("summary",), "Who the model is for."
    ),
    ChecklistItem("Abstract", ("summary",), "Write it, from these figures."),
    ChecklistItem(
        "Background: the clinical need, who will use the model, and known inequalities in health", (), ALL
    ),
    ChecklistItem("Aims: building a model, testing one, or both", (), ALL),
    ChecklistItem(
        "Where the data came from, and when", ("patients",), "The source, why it suits, and its dates."
    ),
    ChecklistItem("Setting, who was eligible, and what treatment they had", (), ALL),
    ChecklistItem(
        "Cleaning and checking of the data",
        ("patients", "checks"),
        "Whatever was done before this file was made.",
    ),
    ChecklistItem(
        "The outcome and how it was judged",
        ("methods",),
        "Its time horizon, who judged it, and any blinding.",
    ),
    ChecklistItem(
        "The predictors and how they were measured",
        ("patients", "methods"),
        "Why these; when and by whom they were measured.",
    ),
    ChecklistItem("Why the study is large enough", ("methods", "robustness"), "How its size came about."),
    ChecklistItem("What was done about missing values", ("methods", "patients"), "Why values are missing."),
    ChecklistItem(
        "How the model was built, validated and judged", ("methods", "workings"), "Why this kind of model."
    ),
    ChecklistItem("Any correction for unequal classes", ("methods",), ""),
    ChecklistItem(
        "What was done to make the model fair",
        ("subgroups",),
        "Which groups matter, and what was done for them.",
    ),
    ChecklistItem(
        "What the model puts out, and how its threshold was set",
        ("usefulness", "methods"),
        "Why that threshold suits the clinic.",
    ),
    ChecklistItem(
        "How the test data differ from the training data",
        ("shifts",),
        "Differences in setting, eligibility and definitions.",
    ),
    ChecklistItem("Ethical approval and consent", (), ALL),
    ChecklistItem("Funding, interests, protocol, registration, and access to data and code", (), ALL),
    ChecklistItem("How patients and the public took part", (), ALL),
    ChecklistItem(
        "The flow of patients, and what they were like",
        ("patients", "shifts"),
        "Key dates and length of follow-up.",
    ),
    ChecklistItem("Patients and events in each analysis", ("patients", "ratios", "subgroups"), ""),
    ChecklistItem(
        "The model in full, so that others can use it",
        ("score", "equation"),
        "The terms on which it may be reused.",
    ),
    ChecklistItem("Performance with intervals, overall and by group", ("performance", "subgroups"), ""),
    ChecklistItem("Results of any updating of the model", ("update",), ""),
    ChecklistItem(
        "What the results mean", ("summary",), "How they sit with earlier work, and with fairness."
    ),
    ChecklistItem("Limitations", ("summary", "robustness"), "Bias in who was studied and how."),
    ChecklistItem(
        "Use in practice: poor or missing inputs, the skill needed, and next steps",
        ("score", "equation"),
        "Who will use it, and what research comes next.",
    ),
)
# By item number: what does not arise when a model is only built, and when it is only tested.
NOT_FOR_FIT = {16, 24}
NOT_FOR_VALIDATION = {15, 22}


def _items(results: ModelResults) -> list[ChecklistItem]:
    """The items, less whatever this study has answered."""
    items = dict(enumerate(ITEMS, 1))
    if results.weights:
        items[5] = items[5]._replace(
            sections=("patients", "methods"), left=f"{items[5].left} How the sample was drawn and weighted."
        )
    if results.where:
        items[6] = items[6]._replace(sections=("patients", "methods"), left="The setting, and the treatment.")
    if results.follow_up:
        items[8] = items[8]._replace(left="When follow-up began, who judged the outcome, and any blinding.")
        items[20] = items[20]._replace(left="Key dates.")
    if results.against:
        items[25] = items[25]._replace(sections=("summary", "performance", "usefulness"))
    return list(items.values())


def section(results: ModelResults, main: Sequence[Section], supplement: Sequence[Section]) -> Section:
    titles = {each.id: each.title for each in (*main, *supplement) if each.blocks}
    fitted = isinstance(results, FitResults)
    rows = []
    for number, item in enumerate(_items(results), 1):
        where = "; ".join(titles[id] for id in item.sections if id in titles)
        left = item.left or ("" if where else "Say that there was none.")
        if not where and number in (NOT_FOR_FIT if fitted else NOT_FOR_VALIDATION):
            left = f"Only for a study that {'tests a model on new data' if fitted else 'builds a model'}."
        rows.append(Row([f"{number}. {item.asks}", where or text.DASH, left or text.DASH]))
    note = (
        "A paraphrase of the TRIPOD+AI statement (Collins et al., BMJ 2024; 385: e078378). Journals want the "
        "official form, which divides several items further."
    )
    header = ["Item", "In this report", "Left to the authors"]
    return Section.of(
        "tripod", "TRIPOD+AI checklist", Table("What a manuscript must report", header, rows, note, (0, 1, 2))
    )
