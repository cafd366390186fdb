"""The options that say how a cohort was followed and drawn, and which of its rows to study."""

from pydantic import Field

from oddsmith.options import Names, Options


class DesignOptions(Options):
    """Follow-up, sampling and an existing score."""

    follow_up: str | None = None
    """The column of times to the event or last contact. Other outcomes then mean censored."""
    horizon: float | None = Field(None, gt=0, allow_inf_nan=False)
    """With --follow-up: model the risk of the event by this time, in that column's unit."""
    competing: Names = ()
    """With --follow-up: outcome values, such as died, after which the event cannot happen."""
    weights: str | None = None
    """The column of sampling weights: how many patients each row stands for."""
    where: str | None = None
    """Study only the rows where this holds, such as "age >= 18 and sex = 'F'"."""
    against: str | None = None
    """An existing score or risk to beat: a column, then not a predictor, or an expression."""
