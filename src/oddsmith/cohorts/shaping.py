"""`--derive` and `--where`. They act on a file's cells, so all that follows sees a file with just those rows."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import polars as pl

from oddsmith.errors import InputError
from oddsmith.findings import Finding, raise_stops
from oddsmith.inputs.hints import hints_of
from oddsmith.inputs.read import learn_table
from oddsmith.model.derivations import Derivation, raw_columns
from oddsmith.tables.names import matching
from oddsmith.tables.options import ReadOptions
from oddsmith.tables.source import Source


@dataclass(frozen=True)
class Shaped:
    source: Source
    derivations: tuple[Derivation, ...] = ()
    rows_filtered: int = 0
    findings: tuple[Finding, ...] = ()


def shape(
    source: Source, derive: Mapping[str, str], where: str | None, options: ReadOptions, flag: str = "--derive"
) -> Shaped:
    if not derive and where is None:
        return Shaped(source)
    from oddsmith.inputs.expressions import Expression

    names, steps, expressions = list(source.names), [], []
    for name, text in derive.items():
        if not name or matching(name, names):
            raise InputError(f"{flag} needs a new name, and {source.name} already has a column {name!r}.")
        expressions.append(Expression.parse(text, flag, names))
        reads = expressions[-1].find_columns(names, source.name).values()
        steps.append(Derivation(name=name, expression=text, reads=tuple(reads)))
        names.append(name)
    condition = None if where is None else Expression.parse(where, "--where", names)
    tested = condition.find_columns(names, source.name).values() if condition else ()
    read = list(dict.fromkeys([*raw_columns(steps), *(name for name in tested if name not in derive)]))
    source.refuse_repeats(read)
    hints = hints_of(replace(source, names=names), options)
    table = learn_table(source, {name: hints[name] for name in read or source.names[:1]}, options)
    findings = [finding for name in read for finding in table.columns[name].findings]
    raise_stops(table.name, findings, options.model_dump())
    findings = [finding for finding in findings if finding.severity == "warning"]

    derived = {}
    for step, expression in zip(steps, expressions, strict=True):
        derived[step.name], cautions = expression.work_out(table)
        table = table.with_derived(step.name, derived[step.name])
        findings += [Finding("expression", "warning", step.name, told) for told in cautions]
    kept = pl.repeat(True, table.rows, eager=True)
    if condition:
        kept, cautions = condition.work_out(table, condition=True)
        if not kept.any():
            raise InputError(" ".join([f"No row of {source.name} meets {where!r} (--where).", *cautions]))
        findings += [Finding("expression", "warning", None, told) for told in cautions]

    def batches() -> Iterator[pl.DataFrame]:
        start = 0
        for batch in source.batches():
            more = [cells.slice(start, batch.height).alias(name) for name, cells in derived.items()]
            yield batch.hstack(more).filter(kept.slice(start, batch.height))
            start += batch.height

    shaped = replace(source, names=names, batches=batches, rows=0)
    return Shaped(shaped, tuple(steps), table.rows - int(kept.sum()), tuple(findings))
