"""`fit`, `validate` and `reproduce`: results joined to their views."""

import html
import warnings
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from oddsmith.errors import OddsmithWarning
from oddsmith.files import PathLike, check_outputs, write_files
from oddsmith.model.schema import Model
from oddsmith.model.storage import load_model
from oddsmith.parallel import Progress, no_progress
from oddsmith.study.options import ExternalOptions, StudyOptions
from oddsmith.study.results import ExternalResults, FitResults, Results
from oddsmith.study.study_file import data_fingerprint, read_study, study_toml

if TYPE_CHECKING:
    import polars as pl
    from matplotlib.axes import Axes

Kind = TypeVar("Kind", bound=Results)


@dataclass(frozen=True, repr=False)
class Study(Generic[Kind]):
    """What a study found, and every way to show it. In a notebook it shows its report."""

    results: Kind
    model: Model | None = None
    """The model that was fitted or tested. A reproduced protocol has none."""
    updated_model: Model | None = None
    """The recalibrated model, after `validate(..., update=...)`."""
    _documents: dict[str, str] = field(default_factory=dict)
    _inputs: tuple[Any, ...] = ()
    _extras: dict[str, Any] = field(default_factory=dict)

    def save(self, folder: PathLike, **extras: Any) -> list[Path]:
        """Write every file of the study, or none of them. `docx=True` and `figures="pdf"` add to them."""
        wanted = self._extras | extras
        contents: dict[str, str | bytes] = {
            "report.html": self.html(),
            "results.json": self.results.to_json(),
        }
        contents |= self._documents
        if wanted.get("docx"):
            from oddsmith.report import word

            contents["report.docx"] = word.render(self.results, self.model)
        if wanted.get("figures"):
            from oddsmith.report import figures

            drawn = figures.files(self.results, self.model, wanted["figures"])
            contents |= {f"figures/{name}": content for name, content in drawn.items()}
        files = {Path(folder) / name: content for name, content in contents.items()}
        check_outputs(files, self._inputs)
        write_files(files)
        return list(files)

    def html(self) -> str:
        """The report, as one offline page."""
        from oddsmith.report.html import render

        return render(self.results, self.model)

    def predict(self, data: Any, **options: Any) -> "pl.DataFrame":
        """Score patients, as `Model.predict` does."""
        if self.model is None:
            raise AttributeError("A reproduced protocol saves no model. Use `fit`.")
        return (self.updated_model or self.model).predict(data, **options)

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
            screen.print(summary(self.results))
        return captured.get()

    def _repr_html_(self) -> str:
        # A frame keeps the report's styles out of the notebook.
        page = html.escape(self.html())
        style = "width:100%;height:48em;border:0"
        return f'<iframe sandbox title="oddsmith report" srcdoc="{page}" style="{style}"></iframe>'


def fit(
    data: Any = None,
    outcome: str | None = None,
    *,
    study: PathLike | None = None,
    progress: Progress = no_progress,
    **options: Any,
) -> Study[FitResults]:
    """Fit a risk model and validate the whole recipe that made it.

    Parameters
    ----------
    data
        A path, or a polars or pandas data frame.
    outcome
        The column to predict.
    study
        A `study.toml` to repeat. Anything else that is given overrides it.
    progress
        Called with (stage, done, total) as the work goes on.
    **options
        Any option of `oddsmith fit`, with underscores for hyphens.

    Examples
    --------
    >>> from oddsmith.datasets import demo
    >>> study = fit(demo.PATH, "progressed", compare="none", bootstrap=0)
    >>> study.results.data.event
    'yes'
    """
    from oddsmith.study.run import run_study

    given = {name: value for name, value in {"outcome": outcome, **options}.items() if value is not None}
    if study is not None:
        data, saved = read_study(study, data)
        given = saved | given
    settings = StudyOptions.parse(given)
    extras = _extras(settings)
    fingerprint = data_fingerprint(data)
    results, model = run_study(data, settings, progress)
    _warn(results)
    documents = {"model.json": model.to_json(), "study.toml": study_toml(fingerprint, results.options)}
    return Study(results, model, None, documents, (data, study), extras)


def validate(model: Model | PathLike, data: Any, **options: Any) -> Study[ExternalResults]:
    """Test a saved model on new patients. Options are those of `oddsmith validate`."""
    from oddsmith.study.external import run_validation

    settings = ExternalOptions.parse(options)
    extras = _extras(settings)
    tested = model if isinstance(model, Model) else load_model(model)
    results, updated = run_validation(tested, data, settings)
    _warn(results)
    sources = () if isinstance(model, Model) else (model, Path(model) / "model.json")
    return Study(
        results,
        tested,
        updated,
        {"model.json": updated.to_json()} if updated else {},
        (data, *sources),
        extras,
    )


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
    return Study(results, _inputs=(data,), _extras=extras)


def _extras(settings: Any) -> dict[str, Any]:
    """The further files asked for. A missing package is better found before the work than after."""
    if settings.docx:
        from oddsmith.report import word

        word.require()
    return {"docx": settings.docx, "figures": settings.figures}


class DataWarning(OddsmithWarning):
    """A guard's warning. It is in the results too, which is where the command line shows it."""


def _warn(results: Results) -> None:
    for finding in results.findings:
        if finding.severity == "warning":
            warnings.warn(finding.message, DataWarning, stacklevel=3)
