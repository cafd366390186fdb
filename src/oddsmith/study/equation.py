"""Someone else's equation as a model file, so that it is tested, and updated, as any model is."""

import numpy as np
import polars as pl

from oddsmith.cohorts.shaping import shape
from oddsmith.encoding.frame import Frame
from oddsmith.errors import InputError
from oddsmith.inputs.hints import hints_of
from oddsmith.inputs.read import learn_table
from oddsmith.model.derivations import Derivation, raw_columns
from oddsmith.model.inputs import NumericInput
from oddsmith.model.schema import ModelFile
from oddsmith.model.terms import LinearTerm
from oddsmith.study.design import describe_raw
from oddsmith.study.options import ExternalOptions
from oddsmith.study.rivals import NEAREST_TO_CERTAIN
from oddsmith.tables.names import counted
from oddsmith.tables.source import Source

RISK, LOG_ODDS = "given risk", "log-odds of the given risk"


def equation_model(source: Source, options: ExternalOptions) -> ModelFile:
    """It was trained on no rows. Its threshold is its own mean risk, which owes nothing to the outcomes."""
    if not (text := options.risk) or not options.outcome:
        raise InputError(
            "Give a model and the new patients; or the patients alone, with --outcome and --risk."
        )
    shaped = shape(source, {RISK: text}, options.where, options, flag="--risk")
    raw, hints = raw_columns(shaped.derivations), hints_of(shaped.source, options)
    table = learn_table(shaped.source, {name: hints[name] for name in (RISK, *raw)}, options)
    given = table.columns[RISK].cells
    if not given.dtype.is_numeric() or given.drop_nulls().n_unique() < 2:
        raise InputError(f"{text!r} (--risk) must give each patient a risk of their own, from 0 to 1.")
    risks = given.cast(pl.Float64).to_numpy()
    if outside := int(((risks < 0) | (risks > 1)).sum()):
        raise InputError(
            f"{text!r} (--risk) is not from 0 to 1 in {counted(outside, 'row')}. Divide a percentage by 100, "
            "and write log-odds x as 1 / (1 + exp(-x))."
        )
    limit = float(np.log(1 / NEAREST_TO_CERTAIN - 1))
    sure = f'when "{RISK}" = 0 then -{limit} when "{RISK}" = 1 then {limit}'
    to_log_odds = Derivation(
        name=LOG_ODDS, expression=f'case {sure} else ln("{RISK}" / (1 - "{RISK}")) end', reads=(RISK,)
    )
    bounds = {"low": -750.0, "high": 750.0, "plausible_low": -750.0, "plausible_high": 750.0}
    column = NumericInput(
        name=LOG_ODDS, gap_share=0, gap_rule="nothing", hidden_variance=1, mean=0, sd=0, median=0, **bounds
    )
    return ModelFile(
        name="logistic",
        outcome=options.outcome,
        event="",
        non_event="not given",
        threshold=float(f"{np.nanmean(risks):.2g}"),
        rows=0,
        events=0,
        derivations=(*shaped.derivations, to_log_odds),
        raw_inputs=describe_raw(table, raw, Frame((), risks >= 0.5), {}),
        intercept=0.0,
        inputs=(column,),
        terms=(LinearTerm(inputs=(LOG_ODDS,), slope=1.0, center=0.0),),
        term_means=(0.0,),
    )
