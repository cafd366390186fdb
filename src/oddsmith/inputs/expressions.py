"""Expressions in SQL's syntax, worked out row by row. sqlglot parses them; nothing in one is ever run."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import polars as pl
import sqlglot
from sqlglot import exp

from oddsmith.errors import InputError, suggest
from oddsmith.findings import unsettled
from oddsmith.inputs.dataset import Dataset
from oddsmith.inputs.expressions_values import FUNCTIONS, Evaluation, Unusable, column_name, is_known
from oddsmith.inputs.rules import LevelRule
from oddsmith.tables.names import counted, find_column, matching

LONGEST = 20_000
Table = Dataset | pl.DataFrame


@dataclass(frozen=True)
class Expression:
    """
    >>> table = pl.DataFrame({"Weight kg": [50, 81], "sex": ["F", "m "]})
    >>> Expression.parse("case when SEX = 'M' then weight_kg / 2 end").evaluate(table).to_list()
    [None, 40.5]
    """

    text: str
    purpose: str
    """What the expression is for, such as "--where", to name it in errors."""
    tree: exp.Expr = field(repr=False, compare=False)

    @classmethod
    def parse(cls, text: str, purpose: str = "", columns: Sequence[str] = ()) -> "Expression":
        """Text that as a whole names one of `columns` is that column, and needs no quotes."""
        if matching(text, columns):
            return cls(text, purpose, exp.column(text, quoted=True))
        try:
            return cls(text, purpose, _tree(text))
        except Unusable as error:
            raise _refusal(text, purpose, f"{error}{suggest(text, columns)}") from None

    @property
    def columns(self) -> tuple[str, ...]:
        """The names that it reads, as it spells them."""
        return tuple(dict.fromkeys(map(column_name, self.tree.find_all(exp.Column, bfs=False))))

    def find_columns(self, columns: Sequence[str], file: str) -> dict[str, str]:
        """The table's own name for each of `self.columns`."""
        place = f"in {self.purpose or repr(self.text)}"
        return {name: find_column(name, columns, file, place) for name in self.columns}

    def evaluate(self, table: Table, file: str = "The table") -> pl.Series:
        """A value for each row: numbers, true and false, text or dates. A lone column keeps its own type.

        A gap gives a gap, and so does arithmetic with no answer, such as `ln(0)` or `1 / 0`.
        """
        return self._run(table, file).cells

    def work_out(
        self, table: Table, file: str = "The table", *, condition: bool = False
    ) -> tuple[pl.Series, list[str]]:
        """What `evaluate` gives, and likely slips: a level that no row has, or arithmetic with no answer.

        As in SQL, a `condition` does not hold in a row where it is unknown.
        """
        run = self._run(table, file, condition=condition)
        told = [
            f"No row has {level!r} in {name!r}.{suggest(level, levels)}"
            for name, level, levels in run.strays()
        ]
        if rows := run.undefined():
            told.append(
                f"{self.text!r} has no value in {counted(rows, 'row')}, as with a division by 0 or the logarithm of 0."
            )
        return (run.cells.fill_null(False) if condition else run.cells), told

    def _run(self, table: Table, file: str, *, condition: bool = False) -> Evaluation:
        aliases = {}
        if isinstance(table, Dataset):
            found, rows = self.find_columns(list(table.columns), table.name), table.rows
            typed = {name: table.columns[own] for name, own in found.items()}
            cells = {name: column.cells for name, column in typed.items()}
            aliases = {name: c.rule.aliases for name, c in typed.items() if isinstance(c.rule, LevelRule)}
            doubts = [f for column in typed.values() for f in column.findings if f.code == "date_order"]
            if doubts:
                raise unsettled(table.name, [replace(doubts[0], severity="stop")])
        else:
            found, rows = self.find_columns(table.columns, file), table.height
            cells = {name: table.get_column(own) for name, own in found.items()}
        try:
            return Evaluation(self.tree, cells, aliases, rows, condition=condition)
        except Unusable as error:
            raise _refusal(self.text, self.purpose, str(error)) from None
        except RecursionError:
            raise _refusal(self.text, self.purpose, "It has too many parts.") from None


def _refusal(text: str, purpose: str, reason: str) -> InputError:
    shown = repr(text if len(text) <= 200 else text[:197] + "...")
    return InputError(f"Cannot use {shown}{f' ({purpose})' if purpose else ''}. {reason}")


def _tree(text: str) -> exp.Expr:
    quotes = """Put a name with spaces in "double quotes", and text in 'single quotes'."""
    if len(text) > LONGEST:
        raise Unusable(f"It has over {LONGEST:,} characters, which is the limit.")
    try:
        # DuckDB's grammar has ^ for powers, and its / never rounds.
        tree = sqlglot.parse_one(text, read="duckdb", into=exp.Condition)
    except sqlglot.ParseError as error:
        near = next((f" near {each['highlight']!r}" for each in error.errors if each.get("highlight")), "")
        raise Unusable(f"It cannot be read{near}. {quotes}") from None
    except sqlglot.TokenError:
        raise Unusable(f"A quotation mark is not closed. {quotes}") from None
    except RecursionError:
        raise Unusable("It has too many brackets within brackets.") from None
    for node in tree.walk():
        if node.comments:
            raise Unusable("In SQL, -- and /* begin a comment. To take away a negative number, write - (-1).")
        if isinstance(node, exp.Pow) and isinstance(node.this, exp.Neg) and ("^" in text or "**" in text):
            raise Unusable("A minus before a power can be read two ways. Write -(x ^ 2) or (-x) ^ 2.")
        if isinstance(node, exp.Log) and not node.expression:
            raise Unusable("log can mean two things. Write ln or log10.")
        if not is_known(node):
            name = node.name if isinstance(node, exp.Anonymous) else node.sql("duckdb").partition("(")[0]
            offer = suggest(name, FUNCTIONS) or f" The functions are {', '.join(FUNCTIONS)}."
            raise Unusable(
                f"An expression works on one row at a time, and has no {(name or node.key)[:60]!r}.{offer}"
            )
    return tree
