"""One SELECT that adds `risk` to a table, for SQLite, PostgreSQL or DuckDB.

The query reads each input in steps, so that its column may have any type. For input 1 they are `t1`, the
cell as tidy text; `d1`, a number's digits; `v1`, the number or the level's position; `g1`, whether it is
a gap; and `b1`, whether a percentage is bare.
"""

import csv
import re
from collections.abc import Iterable, Mapping, Sequence
from string import ascii_lowercase, ascii_uppercase

from oddsmith.errors import InputError
from oddsmith.exports import formula, wording
from oddsmith.exports.formula import Expression
from oddsmith.exports.options import SqlOptions
from oddsmith.exports.spellings import (
    GAP_CODE,
    LEAST_NUDGE,
    NUDGE,
    NUMBER,
    SPACES,
    gap_numbers,
    is_whole_number,
    number_words,
    spellings,
    suffix,
)
from oddsmith.model.inputs import CategoricalInput, Input, NumericInput
from oddsmith.model.schema import ModelFile

try:
    from sqlglot import exp
    from sqlglot.dialects import Dialect
except ImportError:
    raise InputError("--to sql needs the package sqlglot. Install it with: pip install sqlglot") from None

Steps = dict[str, str]
"""Columns of a SELECT: each name, and its SQL."""
INFIX = {"add": "+", "times": "*", "over": "/", "any": "OR", "all": "AND"}
# SQLite nests a chain of operators one level an operand, and allows 1,000 levels.
LONGEST_CHAIN = 100
LINE = 100
TIDY_ASCII = "^([!-~]+( [!-~]+)*)?$"
POSTGRES_NAME_BYTES = 63


def render(model: ModelFile, options: SqlOptions) -> str:
    query = Query(model, "postgres" if options.dialect == "postgresql" else options.dialect)
    taken = {column.name.lower() for column in model.inputs}
    wanted = {options.risk_column or _free("risk", taken): formula.risk(model)}
    if options.flags:
        wanted[_free("flags", taken | set(wanted))] = formula.flags(model)
    query.check_names([*(column.name for column in model.inputs), *wanted])
    remarks = [
        f"{wording.subject(model)}.",
        wording.provenance(model),
        *wording.caveats(model),
        *_derived(model),
        f"The event is predicted where {next(iter(wanted))} >= {model.threshold!r}.",
        "It is NULL where a level is unknown, a number is unreadable or implausible, or too much is missing.",
    ]
    return _comment(remarks) + query.select(options.table, wanted)


class Query:
    """Prints a model's query in one dialect."""

    def __init__(self, model: ModelFile, dialect: str) -> None:
        self.inputs, self.dialect = model.inputs, dialect
        self.write = Dialect.get_or_raise(dialect).generator().generate
        self.double = self.write(exp.DataType.build("double"))

    def name(self, name: str) -> str:
        return self.write(exp.to_identifier(name, quoted=True))

    def text(self, text: str) -> str:
        return self.write(exp.Literal.string(text))

    def check_names(self, names: Sequence[str]) -> None:
        seen: dict[bytes, str] = {}
        for name in names:
            key = name.encode()[:POSTGRES_NAME_BYTES] if self.dialect == "postgres" else name.encode().lower()
            if key in seen:
                raise InputError(
                    f"{self.dialect} cannot tell the column {name!r} from {seen[key]!r}. "
                    "Rename one in the data and fit again, or choose another --risk-column."
                )
            seen[key] = name

    def select(self, table: str, wanted: dict[str, Expression]) -> str:
        source = self._table(table)
        results = {self.name(name): self.print(expression) for name, expression in wanted.items()}
        body = (
            self._layered(source, results) if self.dialect == "duckdb" else self._correlated(source, results)
        )
        return f"{body}\n{self._guard(source, list(results))}\n"

    def _correlated(self, source: str, results: Steps) -> str:
        """The steps inside a subquery for each row, where they add no columns to the result."""
        # An OFFSET keeps the planner from copying a step into every place that uses it.
        fence = "\nLIMIT -1 OFFSET 0" if self.dialect == "sqlite" else "\nOFFSET 0"
        below = ""
        for name, steps in self._layers():
            kept = ["*"] if name == "trimmed" else []
            below = f"{_nest(_select([*kept, *_named(steps)], below) + fence)} AS {name}"
        added = {name: _nest(_select([sql], below)) for name, sql in results.items()}
        return _select(["p.*", *_named(added)], f"{source} AS p")

    def _layered(self, source: str, results: Steps) -> str:
        """The steps as columns to exclude. DuckDB would run a subquery for each row as a slow join."""
        below, layers = f"{source} AS p", self._layers()
        for name, steps in layers:
            below = f"{_nest(_select(['*', *_named(steps)], below))} AS {name}"
        own = ", ".join(step for _, steps in layers for step in steps)
        return _select([f"* EXCLUDE ({own})" if own else "*", *_named(results)], below)

    def _layers(self) -> list[tuple[str, Steps]]:
        layers: dict[str, Steps] = {"tidied": {}, "trimmed": {}, "inputs": {}}
        for i, column in enumerate(self.inputs):
            layers["tidied"][self._step("t", i)] = self._tidied(column)
            if column.kind == "categorical":
                layers["inputs"][self._step("v", i)] = self._level(i, column)
            else:
                layers["trimmed"][self._step("d", i)] = self._digits(i, column)
                layers["inputs"] |= self._amount(i, column)
        return [(name, steps) for name, steps in layers.items() if steps]

    def print(self, expression: Expression) -> str:
        match expression:
            case None:
                return "NULL"
            case str():
                return self.text(expression)
            case int():
                return str(expression)
            case float():
                # Without an exponent, DuckDB would read a DECIMAL, whose products overflow.
                digits = repr(expression + 0.0)
                return digits + "e0" if self.dialect == "duckdb" and "e" not in digits else digits
            case ("value" | "bare" as step, i):
                return self._step(step[0], i)
            case ("gap", i):
                return self._gap(i)
            case ("unread", i):
                unread = f"{self._step('v', i)} IS NULL"
                return (
                    unread
                    if self.inputs[i].kind == "categorical"
                    else f"({unread} AND NOT {self._step('g', i)})"
                )
            case ("pick", position, table):
                arms = [f"WHEN {n} THEN {self.print(entry)}" for n, entry in enumerate(table, 1) if entry]
                return _case([*arms, "ELSE 0"], f" {self.print(position)}") if arms else "0"
        return self._operation(expression[0], [self.print(operand) for operand in expression[1:]])

    def _operation(self, operation: str, operands: list[str]) -> str:
        match operation:
            case "cases":
                arms = zip(operands[:-1:2], operands[1::2], strict=True)
                return _case(
                    [*(f"WHEN {test} THEN {result}" for test, result in arms), f"ELSE {operands[-1]}"]
                )
            case "<" | "<=" | ">" | ">=":
                return f" {operation} ".join(operands)
            case "not":
                return f"NOT {operands[0]}"
            case "exp" | "ln":
                return f"{operation.upper()}(CAST({operands[0]} AS {self.double}))"
            case "cube":
                return f"POWER({operands[0]}, 3)"
            case "most" | "least":
                names = ("MAX", "MIN") if self.dialect == "sqlite" else ("GREATEST", "LEAST")
                return f"{names[operation == 'least']}({', '.join(operands)})"
            case "join":
                led = [
                    f"COALESCE({self.text(formula.SEPARATOR)} || NULLIF({part}, ''), '')" for part in operands
                ]
                return f"SUBSTR({_chain('||', led)}, {len(formula.SEPARATOR) + 1})"
        return _chain(INFIX[operation], operands)

    def _step(self, letter: str, i: int) -> str:
        # In DuckDB the steps stand beside the table's own columns.
        return f"{'oddsmith_' if self.dialect == 'duckdb' else ''}{letter}{i + 1}"

    def _gap(self, i: int) -> str:
        column = self.inputs[i]
        if column.kind == "categorical":
            return f"{self._step('v', i)} = {GAP_CODE}"
        value, numbers = self._step("v", i), ", ".join(map(self.print, gap_numbers(column)))
        coded = [f"{value} IN ({numbers})"] if numbers else []
        coded += [f"{value} BETWEEN {self.print(a)} AND {self.print(b)}" for a, b in column.na_ranges]
        return _chain("OR", [self._step("g", i), *coded])

    def _tidied(self, column: Input) -> str:
        """The cell as a text with single spaces and with A to Z lowered."""
        # Unqualified, a quoted name that SQLite does not know would be taken for a text.
        cell = f"p.{self.name(column.name)}"
        text = f"COALESCE(CAST({cell} AS TEXT), '')"
        if self.dialect == "postgres":
            # The column's own collation could lower I in the Turkish way, or take different levels for equal.
            text += ' COLLATE "C"'
        if self.dialect != "sqlite":
            # Beyond ASCII, LOWER differs from Python's. TRANSLATE is exact, but slow.
            lowered = f"TRANSLATE({text}, '{ascii_uppercase}', '{ascii_lowercase}')"
            spaces = "".join(f"\\x{ord(space):02x}" for space in SPACES)
            slow = f"TRIM(REGEXP_REPLACE({lowered}, '[{spaces} ]+', ' ', 'g'))"
            return _case([f"WHEN {self._matches(text, TIDY_ASCII)} THEN LOWER({text})", f"ELSE {slow}"])
        for space in SPACES:
            text = f"REPLACE({text}, CHAR({ord(space)}), ' ')"
        if column.kind == "numeric":
            # Cast to text, a REAL would lose digits.
            return _case([f"WHEN {self._is_number(cell)} THEN {cell}", f"ELSE LOWER(TRIM({text}))"])
        return f"LOWER(TRIM(REPLACE(REPLACE(REPLACE({text}, '    ', ' '), '  ', ' '), '  ', ' ')))"

    def _level(self, i: int, column: CategoricalInput) -> str:
        by_code = _grouped(spellings(column))
        order = sorted(by_code, key=lambda code: (code == GAP_CODE, code))
        return _case([f"WHEN {self._among(self._step('t', i), by_code[code])} THEN {code}" for code in order])

    def _digits(self, i: int, column: NumericInput) -> str:
        """The text without a leading < or >, or the unit at its end."""
        text, unit = self._step("t", i), suffix(column)
        digits = text
        if unit:
            shorter = f"SUBSTR({text}, 1, LENGTH({text}) - {len(unit)})"
            digits = _case([f"WHEN {self._ends_in(text, unit)} THEN {shorter}", f"ELSE {text}"])
        start = f"CASE WHEN SUBSTR({text}, 1, 1) IN ('<', '>') THEN 2 ELSE 1 END"
        digits = f"TRIM(SUBSTR({digits}, {start}))"
        if self.dialect == "sqlite":
            return _case([f"WHEN {self._is_number(text)} THEN {text}", f"ELSE {digits}"])
        return digits

    def _amount(self, i: int, column: NumericInput) -> Steps:
        text, digits = self._step("t", i), self._step("d", i)
        number = f"CAST({digits} AS {self.double})"
        nudge = f"(ABS({number}) * {NUDGE} + {LEAST_NUDGE})"
        bounded = [f"WHEN {text} LIKE '{mark}%' THEN {number} {way} {nudge}" for mark, way in ("<-", ">+")]
        read = _case([f"WHEN {text} = {digits} THEN {number}", *bounded, f"ELSE {number}"])
        words = [
            f"WHEN {self._one_of(text, keys)} THEN {value}"
            for value, keys in _grouped(number_words(column)).items()
        ]
        steps = {
            self._step("v", i): _case([f"WHEN {self._is_number(digits)} THEN {read}", *words]),
            self._step("g", i): self._one_of(text, spellings(column)),
        }
        return steps | {self._step("b", i): f"NOT {self._ends_in(text, '%')}"} if column.percent else steps

    def _is_number(self, text: str) -> str:
        if self.dialect == "sqlite":
            # SQLite casts 'abc' to 0, but converts the right-hand side here only if all of it is a number.
            return f"CAST({text} AS NUMERIC) = {text}"
        return self._matches(text, NUMBER)

    def _matches(self, text: str, pattern: str) -> str:
        return self.write(exp.RegexpLike(this=exp.var(text), expression=exp.Literal.string(pattern)))

    def _ends_in(self, text: str, unit: str) -> str:
        return f"{text} LIKE '%!%' ESCAPE '!'" if unit == "%" else f"{text} LIKE '%{unit}'"

    def _among(self, text: str, keys: list[str]) -> str:
        test, points = self._one_of(text, keys), [f"{key}." for key in keys if is_whole_number(key)]
        if not points:
            return test
        return f"{test} OR {text} LIKE '%.%0' AND " + self._one_of(f"RTRIM({text}, '0')", points)

    def _one_of(self, text: str, keys: Iterable[str]) -> str:
        return f"{text} IN ({', '.join(map(self.text, keys))})"

    def _table(self, table: str) -> str:
        parts = next(csv.reader([table.replace("\r", " ").replace("\n", " ")], delimiter="."))
        if len(parts) > 3 or not all(part.strip() for part in parts):
            raise InputError(
                f"--table cannot be {table!r}. Write TABLE or SCHEMA.TABLE, "
                "with double quotes round a name that holds a full stop."
            )
        return ".".join(map(self.name, parts))

    def _guard(self, source: str, added: Sequence[str]) -> str:
        """Two columns of one name would let a reader take old risks for new, so that must be an error."""
        names, ours = ", ".join(added), ", ".join(f"1 AS {name}" for name in added)
        remark = (
            f"If the next line fails as ambiguous, the table already has a column {' or '.join(added)}. "
            "Export again with --risk-column NAME."
        )
        test = f"NOT EXISTS (SELECT {names} FROM {source} AS theirs, (SELECT {ours}) AS ours WHERE 1 = 0)"
        return f"{_comment([remark])}WHERE {test}"


def _derived(model: ModelFile) -> list[str]:
    workings = {column.name: wording.working(model, column) for column in model.inputs}
    needed = [f"The table needs the column {name}. {text}." for name, text in workings.items() if text]
    warning = "There ^ is a power, 7 / 2 is 3.5 and texts match in any case. Your database's SQL may differ."
    return [*needed, warning] if needed else []


def _free(name: str, taken: set[str]) -> str:
    return _free(f"model_{name}", taken) if name in taken else name


def _grouped(table: Mapping[str, float]) -> dict[float, list[str]]:
    groups: dict[float, list[str]] = {}
    for key, value in table.items():
        groups.setdefault(value, []).append(key)
    return groups


def _named(steps: Steps) -> list[str]:
    return [f"{sql} AS {name}" for name, sql in steps.items()]


def _comment(remarks: Iterable[str]) -> str:
    return "".join(f"-- {line}\n" for remark in remarks for line in remark.splitlines())


def _select(columns: Sequence[str], source: str = "") -> str:
    return "SELECT\n" + _indent(",\n".join(columns)) + (f"\nFROM {source}" if source else "")


def _nest(sql: str) -> str:
    return f"(\n{_indent(sql)}\n)"


def _case(arms: Sequence[str], subject: str = "") -> str:
    if sum(map(len, arms)) < LINE:
        return f"CASE{subject} {' '.join(arms)} END"
    return f"CASE{subject}\n" + _indent("\n".join(arms)) + "\nEND"


def _chain(operator: str, operands: Sequence[str]) -> str:
    if len(operands) == 1:
        return operands[0]
    if len(operands) > LONGEST_CHAIN:
        starts = range(0, len(operands), LONGEST_CHAIN)
        return _chain(operator, [_chain(operator, operands[i : i + LONGEST_CHAIN]) for i in starts])
    if operator in "*/" or sum(map(len, operands)) < LINE:
        return "(" + f" {operator} ".join(operands) + ")"
    return _nest(f"\n{operator} ".join(operands))


def _indent(sql: str) -> str:
    """Indent each line, but not the rest of a quoted name or text that holds a line break."""
    pieces = re.compile(r"""'[^']*'|"[^"]*"|\n""")
    return "  " + pieces.sub(lambda found: "\n  " if found[0] == "\n" else found[0], sql)
