"""Which level is the reference, and the user's own fixed bands."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from oddsmith.encoding.columns import Bins, Categorical, Numeric, Plain
from oddsmith.encoding.derived import cut
from oddsmith.errors import InputError, suggest
from oddsmith.tables.cells import declared_no, level_key


def default_reference(levels: Sequence[str], *, ordered: bool) -> int | None:
    """The first of a declared order, else the "no" of yes/no; else None, which leaves it to the counts."""
    if ordered and levels:
        return 0
    no = declared_no(levels)
    return None if no is None else levels.index(no)


def with_choices(
    columns: Sequence[Plain], bands: Mapping[str, Sequence[float]], references: Mapping[str, str]
) -> list[Plain]:
    """Apply the user's fixed bands, and then the reference levels that they chose."""
    by_name = {column.name: column for column in columns}
    for name, edges in bands.items():
        column = predictor_named(name, by_name, "--bands")
        if not isinstance(column, Numeric):
            raise InputError(f"--bands needs a numeric column, and {name!r} is categorical.")
        by_name[name] = cut(column, Bins(tuple(edges), "left"))
    for name, level in references.items():
        column = predictor_named(name, by_name, "--reference")
        if not isinstance(column, Categorical):
            raise InputError(f"--reference needs levels, and {name!r} is numeric. Add --categorical {name}.")
        keys = [level_key(known) for known in column.levels]
        if level_key(level) not in keys:
            shown = ", ".join(map(repr, column.levels[:12]))
            raise InputError(
                f"{name!r} has no level {level!r}.{suggest(level, column.levels)} It has {shown}."
            )
        by_name[name] = replace(column, reference=keys.index(level_key(level)))
    return list(by_name.values())


def predictor_named(name: str, columns: Mapping[str, Plain], option: str) -> Plain:
    if name not in columns:
        raise InputError(f"{option} names {name!r}, which is not a predictor.{suggest(name, columns)}")
    return columns[name]
