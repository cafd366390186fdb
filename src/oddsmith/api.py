"""`fit`, `validate` and `reproduce`: results joined to their views."""

import datetime as dt
import html
import os
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, Literal, TypeVar

from oddsmith.errors import InputError, OddsmithWarning
from oddsmith.files import PathLike, check_outputs
from oddsmith.options import takes
from oddsmith.parallel import Progress, no_progress
from oddsmith.saved import DATA, Codes, Model, Names, Scorer, load_model
from oddsmith.study.folder import write_folder
from oddsmith.study.options import ExternalOptions, OutputOptions, StudyOptions
from oddsmith.study.results import ExternalResults, FitResults, Results
from oddsmith.study.study_file import data_fingerprint, read_study, study_toml

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Kind = TypeVar("Kind", bound=Results)
Figures = Literal["svg", "pdf", "png"]


@dataclass(frozen=True, repr=False)
class Study(Scorer, Generic[Kind]):
    """What a study found, and every way to show it. In a notebook it shows its report."""

    results: Kind
    model: Model | None = None
    """The model that was fitted or tested. A reproduced protocol, or a given equation, has none."""
    updated_model: Model | None = None
    """The recalibrated model, after `validate(..., update=...)`."""
    _documents: dict[str, str] = field(default_factory=dict)
    _inputs: tuple[Path, ...] = ()
    """Paths alone, so that a pickled study holds no patient rows."""
    _extras: dict[str, Any] = field(default_factory=dict)
    _data_file: dict[str, str] = field(default_factory=dict)

    @takes(OutputOptions, folder="Where to write.")
    def save(
        self, folder: PathLike, *, docx: bool | None = None, figures: Figures | None = None
    ) -> list[Path]:
        """Write every file of the study, or none of them."""
        wanted = OutputOptions.parse(self._extras | OutputOptions.among(locals()))
        contents: dict[str, str | bytes] = {
            "report.html": self.html(),
            "results.json": self.results.to_json(),
        }
        contents |= self._documents
        if isinstance(self.results, FitResults):
            contents["study.toml"] = study_toml(self._data_file, self.results.options, Path(folder))
        if wanted.docx:
            from oddsmith.report import word

            contents["report.docx"] = word.render(self.results, self.model)
        if wanted.figures:
            from oddsmith.report import figures as drawing

            drawn = drawing.files(self.results, self.model, wanted.figures)
            contents |= {f"figures/{name}": content for name, content in drawn.items()}
        return write_folder(Path(folder), contents, self._inputs)

    def with_data_at(self, path: PathLike) -> "Study[Kind]":
        """The same study, whose `study.toml` will look for the data file there, as after moving it."""
        return replace(
            self, _data_file=self._data_file and self._data_file | {"data": str(Path(path).absolute())}
        )

    def html(self) -> str:
        """The report, as one offline page."""
        from oddsmith.report.html import render

        return render(self.results, self.model)

    def _scoring_model(self) -> Model:
        if (model := self.updated_model or self.model) is None:
            raise AttributeError("This study has no model to score with. Use `fit`.")
        return model

    def figures(self) -> list[str]:
        """The names that `plot` takes."""
        from oddsmith.report.figures import available

        return available(self.results, self.model)

    def plot(self, name: str, ax: "Axes | None" = None) -> "Axes":
        """Draw one figure with matplotlib. `study.plot_roc()` is short for `study.plot("roc")`."""
        from oddsmith.report.figures import draw

        return draw(name, self.results, self.model, ax)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("plot_"):
            return lambda ax=None: self.plot(name.removeprefix("plot_"), ax)
        raise AttributeError(f"'Study' object has no attribute {name!r}")

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *(f"plot_{name}" for name in self.figures())]

    def __repr__(self) -> str:
        from rich.console import Console

        from oddsmith.report.terminal import summary

        screen = Console(width=100, color_system=None, force_jupyter=False)
        with screen.capture() as captured:
            screen.print(summary(self.results, model=self.model))
        return captured.get()

    def _repr_html_(self) -> str:
        # A frame keeps the report's styles out of the notebook.
        page = html.escape(self.html())
        style = "width:100%;height:48em;border:0"
        return f'<iframe sandbox title="oddsmith report" srcdoc="{page}" style="{style}"></iframe>'


@takes(
    StudyOptions,
    data=DATA,
    study="A `study.toml` to repeat. Anything else that is given overrides it.",
    progress="Called with (stage, done, total) as the work goes on.",
)
def fit(
    data: Any = None,
    outcome: str | None = None,
    *,
    event: str | float | bool | None = None,
    event_at_least: float | None = None,
    outcome_as: Mapping[str, str | float] | Names | None = None,
    predictors: Names | None = None,
    exclude: Names | None = None,
    allow: Names | None = None,
    group: str | None = None,
    subgroups: Names | None = None,
    sites: str | None = None,
    time: str | None = None,
    follow_up: str | None = None,
    horizon: float | None = None,
    competing: Names | None = None,
    weights: str | None = None,
    where: str | None = None,
    against: str | None = None,
    derive: Mapping[str, str] | Names | None = None,
    recipe: PathLike | Mapping[str, Any] | None = None,
    as_of: str | int | dt.date | None = None,
    model: str | None = None,
    compare: Names | None = None,
    added: Names | None = None,
    folds: int | None = None,
    repeats: int | None = None,
    bootstrap: int | None = None,
    holdout: float | None = None,
    missing: Literal["indicator", "complete-case", "impute"] | None = None,
    imputations: int | None = None,
    reference: Mapping[str, str] | Names | None = None,
    bands: Mapping[str, Sequence[float]] | Names | None = None,
    interactions: Sequence[str | tuple[str, str]] | None = None,
    threshold: str | float | None = None,
    balance: bool | None = None,
    recalibrate: bool | None = None,
    continuous: Literal["bins", "standardized"] | None = None,
    laplace: float | None = None,
    max_vif: float | None = None,
    unit: Literal["term", "column"] | None = None,
    stop: Literal["balanced_accuracy", "p", "aic"] | None = None,
    alpha: float | None = None,
    tolerance: float | None = None,
    keep: Names | None = None,
    flic: bool | None = None,
    penalty: float | None = None,
    knots: int | None = None,
    items: int | None = None,
    held_out: PathLike | None = None,
    event_name: str | None = None,
    labels: Mapping[str, str] | Names | None = None,
    per: Mapping[str, float] | Names | None = None,
    hide_counts_under: int | None = None,
    docx: bool | None = None,
    figures: Figures | None = None,
    sheet: str | int | None = None,
    encoding: str | None = None,
    delimiter: str | None = None,
    decimal: Literal["point", "comma"] | None = None,
    date_order: Literal["dmy", "mdy"] | None = None,
    header_row: int | None = None,
    na: Codes | None = None,
    not_na: Codes | None = None,
    categorical: Names | None = None,
    numeric: Names | None = None,
    read_as: Codes | None = None,
    hidden_rows: Literal["read", "skip"] | None = None,
    seed: int | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    study: PathLike | None = None,
    progress: Progress = no_progress,
) -> Study[FitResults]:
    """Fit a risk model and validate the whole recipe that made it. `None` leaves an option at its default.

    >>> from oddsmith.datasets import demo
    >>> fit(demo.PATH, "progressed", compare="none", bootstrap=0).results.data.event
    'yes'
    """
    from oddsmith.study.run import run_study
    from oddsmith.tables.write import output_format, write_table

    given = StudyOptions.among(locals())
    if study is not None:
        data, saved = read_study(study, data)
        given = saved | given
    settings = StudyOptions.parse(given)
    extras, fingerprint = _extras(settings), data_fingerprint(data)
    if settings.held_out:
        output_format(settings.held_out)
        check_outputs([settings.held_out], _paths(data, study))
    results, fitted, rows = run_study(data, settings, progress)
    if settings.held_out and rows is not None:
        write_table(rows, settings.held_out)
    _warn(results)
    documents = {"model.json": fitted.to_json()}
    return Study(results, Model.of(fitted), None, documents, _paths(data, study), extras, fingerprint)


@takes(
    ExternalOptions,
    model="A `Model`, or its file or folder. With `risk`, the patients come first and alone.",
    data=DATA,
)
def validate(
    model: Any,
    data: Any = None,
    *,
    outcome: str | None = None,
    event: str | float | bool | None = None,
    event_at_least: float | None = None,
    outcome_as: Mapping[str, str | float] | Names | None = None,
    follow_up: str | None = None,
    horizon: float | None = None,
    competing: Names | None = None,
    weights: str | None = None,
    where: str | None = None,
    against: str | None = None,
    risk: str | None = None,
    extrapolate: bool | None = None,
    update: Literal["intercept", "slope"] | None = None,
    time: str | None = None,
    every: Literal["month", "quarter", "year"] | None = None,
    since: str | dt.date | None = None,
    as_of: str | int | dt.date | None = None,
    group: str | None = None,
    subgroups: Names | None = None,
    seed: int | None = None,
    hide_counts_under: int | None = None,
    docx: bool | None = None,
    figures: Figures | None = None,
    sheet: str | int | None = None,
    encoding: str | None = None,
    delimiter: str | None = None,
    decimal: Literal["point", "comma"] | None = None,
    date_order: Literal["dmy", "mdy"] | None = None,
    header_row: int | None = None,
    na: Codes | None = None,
    not_na: Codes | None = None,
    categorical: Names | None = None,
    numeric: Names | None = None,
    read_as: Codes | None = None,
    hidden_rows: Literal["read", "skip"] | None = None,
) -> Study[ExternalResults]:
    """Test a saved model on new patients. `None` leaves an option at its default."""
    from oddsmith.study.external import run_validation

    settings = ExternalOptions.parse(ExternalOptions.among(locals()))
    extras = _extras(settings)
    if data is None:
        tested, data, sources = None, model, _paths(model)
    elif settings.risk:
        raise InputError("Give a model or --risk, not both. To compare the two, use --against.")
    elif isinstance(model, Model):
        tested, sources = model, _paths(data)
    else:
        tested, sources = load_model(model), _paths(data, model, Path(model) / "model.json")
    results, updated = run_validation(tested, data, settings)
    _warn(results)
    documents = {"model.json": updated.to_json()} if updated else {}
    return Study(results, tested, Model.of(updated) if updated else None, documents, sources, extras)


def reproduce(
    protocol: str, data: Any = None, *, progress: Progress = no_progress, **options: Any
) -> Study[Any]:
    """Run the "severity" or "viral-load" paper's whole protocol; on a simulated cohort if there is no data."""
    from oddsmith.study.protocols.choose import run_protocol
    from oddsmith.study.protocols.options import ProtocolOptions

    settings = ProtocolOptions.parse(options)
    extras = _extras(settings)
    results = run_protocol(protocol, data, settings, progress)
    _warn(results)
    return Study(results, _inputs=_paths(data), _extras=extras)


def _paths(*sources: object) -> tuple[Path, ...]:
    return tuple(Path(source).absolute() for source in sources if isinstance(source, str | os.PathLike))


def _extras(settings: Any) -> dict[str, Any]:
    return {"docx": settings.docx, "figures": settings.figures}


class DataWarning(OddsmithWarning):
    """A guard's warning. It is in the results too, which is where the command line shows it."""


def _warn(results: Results) -> None:
    for finding in results.findings:
        if finding.severity == "warning":
            warnings.warn(finding.message, DataWarning, stacklevel=4)
