"""A saved model as its users hold it: the file, joined to the scorer and the exports."""

import datetime as dt
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal

from oddsmith.files import PathLike
from oddsmith.model.predict_options import PredictOptions
from oddsmith.model.schema import ModelFile
from oddsmith.model.storage import read_model
from oddsmith.options import takes

if TYPE_CHECKING:
    import polars as pl

Names = str | Sequence[str]
Codes = Names | Mapping[str, Any]
DATA = 'A path, "-" for standard input, or a polars or pandas data frame.'


class Scorer:
    def _scoring_model(self) -> ModelFile:
        raise NotImplementedError

    @takes(PredictOptions, data=DATA)
    def predict(
        self,
        data: Any,
        *,
        explain: bool = False,
        top: int | None = None,
        by: str | None = None,
        columns: Names | None = None,
        extrapolate: bool = False,
        as_of: str | int | dt.date | None = None,
        sheet: str | int | None = None,
        encoding: str | None = None,
        delimiter: str | None = None,
        decimal: Literal["point", "comma"] | None = None,
        date_order: Literal["dmy", "mdy"] | None = None,
        header_row: int | None = None,
        hidden_rows: Literal["read", "skip"] | None = None,
        na: Codes | None = None,
        not_na: Codes | None = None,
        read_as: Codes | None = None,
        categorical: Names | None = None,
        numeric: Names | None = None,
    ) -> "pl.DataFrame":
        """Score patients: their own columns, then `risk`, `predicted` and `flags`.

        A row that cannot be scored has a null risk and a flag that says why. Only `top` drops or reorders rows.
        A model that was fitted with a recipe also takes an export, and scores the patients who are due.
        """
        from oddsmith.model.predict import predict

        return predict(self._scoring_model(), data, PredictOptions.parse(PredictOptions.among(locals())))


class Model(ModelFile, Scorer):
    """A saved risk model. It holds plain numbers and names, and no patient rows."""

    @classmethod
    def of(cls, file: ModelFile) -> "Model":
        return cls.model_construct(set(cls.model_fields), **dict(file))

    def _scoring_model(self) -> ModelFile:
        return self

    def export(self, to: str, path: PathLike, **options: Any) -> None:
        """Write the model as a "calculator", "points" card, "xlsx" workbook or "sql" query."""
        from oddsmith.exports import export

        export(self, to, path, **options)


def load_model(path: PathLike) -> Model:
    """Read and validate a `model.json`, or the folder that holds one. Nothing in it is ever run."""
    return Model.of(read_model(path))
