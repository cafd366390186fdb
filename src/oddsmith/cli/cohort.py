"""`oddsmith cohort`."""

import sys
from pathlib import Path
from typing import Any

from oddsmith.cli.flags import with_flags
from oddsmith.errors import InputError
from oddsmith.records.options import ExportOptions


@with_flags(ExportOptions)
def command(
    export: str | None = None,
    /,
    *,
    draft: Path | None = None,
    recipe: Path | None = None,
    out: str | None = None,
    example: Path | None = None,
    **given: Any,
) -> None:
    """Build one row a patient from dated records, such as visits and results.

    Parameters
    ----------
    export
        A workbook, whose sheets are the tables, or a folder, whose files are.
    draft
        Write a first recipe to this file, from the tables found.
    recipe
        The recipe to follow.
    out
        A .csv, .tsv, .xlsx or .parquet file to write. Without it, CSV goes to standard output.
    example
        Write a simulated HIV clinic's export to this .xlsx file, to practise on.
    """
    from oddsmith.threads import using_cores

    options = ExportOptions.parse(given)
    if (
        [draft, recipe, example].count(None) != 2
        or (export is None) != (example is not None)
        or (out and not recipe)
    ):
        raise InputError(
            "Give EXPORT --draft FILE, or EXPORT --recipe FILE --out FILE, or just --example FILE."
        )
    if (new := draft or example) and new.exists():
        raise InputError(f"{new} is already there, and may hold your own work. Choose another name.")
    with using_cores():
        if example:
            lines = _example(example, options)
        elif draft:
            lines = _draft(export, draft, options)
        else:
            lines = _table(export, recipe, None if out == "-" else out, options)
    print("\n".join(lines), file=sys.stderr)


def _example(path: Path, options: ExportOptions) -> list[str]:
    from oddsmith.datasets.clinic import LAST_DAY, clinic_export
    from oddsmith.tables.write import write_sheets

    if path.suffix.lower() != ".xlsx" or isinstance(options.as_of, int):
        raise InputError("Give --example a name that ends in .xlsx, and --as-of, if at all, a date.")
    tables = clinic_export(as_of=options.as_of or LAST_DAY)
    write_sheets(tables, path)
    sizes = ", ".join(f"{name} ({table.height:,} rows)" for name, table in tables.items())
    return [f"Wrote {path}: {sizes}. Every patient in it is simulated."]


def _draft(export: Any, path: Path, options: ExportOptions) -> list[str]:
    from oddsmith.files import write_files
    from oddsmith.records.draft import draft
    from oddsmith.records.export import Export

    write_files({path: draft(Export(export, options))})
    return [f"Wrote {path}. Open it in a text editor, check its guesses, and fill in [outcome]."]


def _table(export: Any, recipe: Any, out: str | None, options: ExportOptions) -> list[str]:
    from oddsmith.files import refuse_overwrite
    from oddsmith.records.build import build
    from oddsmith.records.export import files_of
    from oddsmith.records.recipe import OUTCOME, load_recipe
    from oddsmith.tables.names import counted
    from oddsmith.tables.write import output_format, write_csv, write_table

    loaded = load_recipe(recipe)
    if out is not None:
        output_format(out)
        refuse_overwrite([out], [recipe, *files_of(export, loaded.tables)])
    built = build(export, loaded, options)
    if out is None:
        write_csv([built.table], sys.stdout.buffer)
        sys.stdout.flush()
    else:
        write_table(built.table, out)
    told = [f"{'Warning: ' * (f.severity == 'warning')}{f.message}" for f in built.findings]
    rows = f"{counted(built.table.height, 'patient')}, {built.table[OUTCOME].sum():,} with the event"
    return [*told, *built.flow_lines(), f"Wrote {rows}{f', to {out}' if out else ''}."]
