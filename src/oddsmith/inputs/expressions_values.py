"""What each part of an expression means. Only the parts listed here are accepted, and each reads one row."""

import datetime as dt
import operator
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any, Literal

import polars as pl
from sqlglot import exp

from oddsmith.tables.cells import YES_NO, level_key
from oddsmith.tables.distinct import Distinct

DAYS_A_YEAR = 365.25
FUNCTIONS = (
    *("days", "years", "year", "month", "ln", "log10", "log2", "exp", "power", "sqrt", "abs", "round"),
    *("floor", "ceil", "least", "greatest", "coalesce", "nullif", "if"),
)
Kind = Literal["a number", "text", "a date", "a condition", "a gap"]

_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_ARITHMETIC: dict[type, Callable[..., pl.Expr]] = {
    exp.Add: operator.add,
    exp.Sub: operator.sub,
    exp.Mul: operator.mul,
    exp.Div: operator.truediv,
    exp.Mod: lambda a, b: a.sign() * (a.abs() % b.abs()),
    exp.Pow: operator.pow,
    exp.Neg: operator.neg,
    exp.Ln: pl.Expr.log,
    exp.Exp: pl.Expr.exp,
    exp.Sqrt: pl.Expr.sqrt,
    exp.Abs: pl.Expr.abs,
    exp.Floor: pl.Expr.floor,
    exp.Ceil: pl.Expr.ceil,
}
_ORDER: dict[type, Any] = {
    exp.LT: operator.lt,
    exp.LTE: operator.le,
    exp.GT: operator.gt,
    exp.GTE: operator.ge,
}
_OTHERS = (
    *(exp.Column, exp.Identifier, exp.Literal, exp.Null, exp.Boolean, exp.Paren, exp.And, exp.Or, exp.Not),
    *(exp.EQ, exp.NEQ, exp.In, exp.Between, exp.Is, exp.Like, exp.ILike, exp.Case, exp.If, exp.Coalesce),
    *(exp.Nullif, exp.Least, exp.Greatest, exp.Log, exp.Round, exp.Year, exp.Month),
)
# The arguments that are given a meaning below. Any other, such as IN's subquery, is refused.
_ARGUMENTS = {"this", "expression", "expressions", "table", "db", "quoted", "is_string", "low", "high"}
_ARGUMENTS |= {"ifs", "default", "true", "false", "negate", "ignore_nulls"}


class Unusable(Exception):
    """Why an expression cannot be used. `Expression` adds which one it is."""


def is_known(node: exp.Expr) -> bool:
    if isinstance(node, exp.Anonymous):
        return node.name.lower() in ("days", "years")
    allowed = _ARGUMENTS | ({"decimals"} if isinstance(node, exp.Round) else set())
    given = {name for name, value in node.args.items() if value}
    return type(node) in (*_ARITHMETIC, *_ORDER, *_OTHERS) and given <= allowed


def column_name(node: exp.Column) -> str:
    """R's `d.time` is one name, not a table and its column."""
    return ".".join(part.name for part in node.parts)


@dataclass(frozen=True)
class Value:
    expr: pl.Expr
    kind: Kind
    node: exp.Expr

    @property
    def written(self) -> str | None:
        """The text between single quotes, if that is all the value is."""
        return self.node.name if self.node.is_string else None

    def misfit(self, wanted: str) -> Unusable:
        return Unusable(f"{self.node.sql('duckdb')} is {self.kind}, where {wanted} is needed.")


class Evaluation:
    """One expression worked out over one table, giving `cells`."""

    def __init__(
        self,
        tree: exp.Expr,
        columns: Mapping[str, pl.Series],
        aliases: Mapping[str, Mapping[str, str]],
        rows: int,
        *,
        condition: bool,
    ) -> None:
        self._columns, self._aliases = columns, aliases
        self._frame = pl.DataFrame(
            [cells.alias(str(at)) for at, cells in enumerate(columns.values())] or None, height=rows
        )
        self._undefined: list[pl.Expr] = []
        self._levels_asked: list[tuple[str, str]] = []
        if isinstance(tree, exp.Column) and not condition:
            self.cells = columns[column_name(tree)].alias("cell")
        else:
            value = self._value(tree)
            cells = self._cells(self._as(value, "a condition") if condition else value.expr)
            self.cells = cells.cast(pl.Float64) if cells.dtype == pl.Null else cells

    def undefined(self) -> int:
        """How many rows have no value because some arithmetic had no answer."""
        if not self._undefined:
            return 0
        failed = self._cells(reduce(operator.or_, self._undefined))
        return int((failed & self.cells.is_null()).sum())

    def strays(self) -> Iterator[tuple[str, str, list[str]]]:
        """Each column that was compared with a level it lacks, that level, and those it has."""
        for name, level in dict.fromkeys(self._levels_asked):
            distinct = Distinct(self._columns[name])
            if level_key(level) not in distinct.keys:
                yield name, level, distinct.texts.head(1000).to_list()

    def _cells(self, expr: pl.Expr) -> pl.Series:
        return self._frame.with_columns(cell=expr).get_column("cell")

    def _value(self, node: exp.Expr) -> Value:
        node = node.unnest()
        return Value(*self._meaning(node), node)

    def _meaning(self, node: Any) -> tuple[pl.Expr, Kind]:
        match node:
            case exp.Column():
                return self._column(column_name(node))
            case exp.Literal():
                return (pl.lit(node.name), "text") if node.is_string else (_number(node.name), "a number")
            case exp.Boolean():
                return pl.lit(node.this), "a condition"
            case exp.Null():
                return pl.lit(None), "a gap"
            case exp.Case() | exp.If():
                return self._case(node)
        parts = [self._value(part) for part in _operands(node)]
        if isinstance(node, exp.Predicate | exp.Connector | exp.Not):
            truth = self._condition(node, parts)
            return (~truth if node.args.get("negate") else truth), "a condition"
        match node:
            case exp.Coalesce():
                exprs, kind = self._alike(parts)
                return pl.coalesce(exprs), kind
            case exp.Nullif():
                return pl.when(self._equal(*parts).fill_null(False).not_()).then(parts[0].expr), parts[0].kind
            case exp.Least() | exp.Greatest():
                exprs, kind = self._ordered(parts)
                return (pl.min_horizontal if isinstance(node, exp.Least) else pl.max_horizontal)(exprs), kind
            case exp.Year() | exp.Month():
                return getattr(self._as(parts[0], "a date").dt, node.key)().cast(pl.Float64), "a number"
            case exp.Anonymous():
                if len(parts) != 2:
                    raise Unusable(f"{node.name} takes two dates, as in {node.name}(from, to).")
                days = self._days(*parts)
                return (days if node.name.lower() == "days" else days / DAYS_A_YEAR), "a number"
            case exp.Add() | exp.Sub() if "a gap" in (parts[0].kind, parts[1].kind):
                return pl.lit(None), "a gap"
            case exp.Sub() if parts[1].kind == "a date":
                return self._days(parts[1], parts[0]), "a number"
            case exp.Add() | exp.Sub() if "a date" in (parts[0].kind, parts[1].kind):
                date, shift = parts if parts[0].kind == "a date" else parts[::-1]
                moved = _ARITHMETIC[type(node)](date.expr.cast(pl.Int32), self._as(shift, "a number"))
                return moved.floor().cast(pl.Int32, strict=False).cast(pl.Date), "a date"
        return self._arithmetic(node, [self._as(part, "a number") for part in parts]), "a number"

    def _column(self, name: str) -> tuple[pl.Expr, Kind]:
        cells, expr = self._columns[name], pl.nth(list(self._columns).index(name))
        if cells.dtype in (pl.Date, pl.Datetime):
            return expr.dt.date(), "a date"
        if not cells.count():  # An empty column has no type to go by, so it suits any use.
            return pl.lit(None), "a gap"
        if cells.dtype.is_numeric():
            return expr.cast(pl.Float64), "a number"
        return expr, "a condition" if cells.dtype == pl.Boolean else "text"

    def _arithmetic(self, node: exp.Expr, numbers: list[pl.Expr]) -> pl.Expr:
        if isinstance(node, exp.Round):
            places = node.args.get("decimals") or exp.Literal.number(0)
            if not (isinstance(places, exp.Literal) and places.name.isdecimal() and int(places.name) <= 15):
                raise Unusable("round takes a number of decimal places from 0 to 15.")
            return numbers[0].round(int(places.name), "half_away_from_zero")
        if isinstance(node, exp.Log):
            base, number = numbers
            result = number.log10() if node.this.name == "10" else number.log(base)
        else:
            result = _ARITHMETIC[type(node)](*numbers)
        if isinstance(node, exp.Add | exp.Sub | exp.Mul | exp.Neg | exp.Abs) and node.parent:
            return result
        # polars ranks NaN above every number, so it must become a gap before anything compares it.
        cells = self._cells(result)
        if (finite := cells.is_finite()).all():
            return pl.lit(cells)
        self._undefined.append(pl.lit(~finite))
        return pl.when(finite).then(cells)

    def _days(self, start: Value, end: Value) -> pl.Expr:
        """Times may be dates, or numbers of days."""
        first, last = self._ordered([start, end], "a date" if start.written or end.written else None)[0]
        return last.to_physical().cast(pl.Float64) - first.to_physical().cast(pl.Float64)

    def _case(self, node: exp.Case | exp.If) -> tuple[pl.Expr, Kind]:
        branches = node.args["ifs"] if isinstance(node, exp.Case) else [node]
        tests = [self._value(branch.this) for branch in branches]
        if isinstance(node, exp.Case) and node.this:
            subject = self._value(node.this)
            truths = [self._equal(subject, test) for test in tests]
        else:
            truths = [self._as(test, "a condition") for test in tests]
        otherwise = node.args.get("default") or node.args.get("false") or exp.Null()
        results = [*(branch.args["true"] for branch in branches), otherwise]
        (*exprs, chosen), kind = self._alike([self._value(result) for result in results])
        for truth, expr in zip(truths[::-1], exprs[::-1], strict=True):
            chosen = pl.when(truth).then(expr).otherwise(chosen)
        return chosen, kind

    def _condition(self, node: exp.Expr, parts: list[Value]) -> pl.Expr:
        first, *rest = parts
        match node:
            case exp.And() | exp.Or():
                join = operator.and_ if isinstance(node, exp.And) else operator.or_
                return join(*(self._as(part, "a condition") for part in parts))
            case exp.Not():
                return ~self._as(first, "a condition")
            case exp.EQ() | exp.In():
                return reduce(operator.or_, (self._equal(first, other) for other in rest), pl.lit(False))
            case exp.NEQ():
                return ~self._equal(*parts)
            case exp.Is():
                gap = isinstance(rest[0].node, exp.Null)
                return first.expr.is_null() if gap else self._equal(*parts).fill_null(False)
            case exp.Like() | exp.ILike():
                if (pattern := rest[0].written) is None or first.kind not in ("text", "a gap"):
                    raise Unusable("like compares text with a pattern in single quotes, such as 'TDF%'.")
                regex = pl.escape_regex(level_key(pattern)).replace("%", ".*").replace("_", ".")
                return self._by_key(first, lambda keys: keys.str.contains(f"^{regex}$"))
        if isinstance(first.node, exp.Predicate):
            raise Unusable("Comparisons cannot be chained. Write 1 < x and x < 3, or x between 1 and 3.")
        exprs = self._ordered(parts)[0]
        if isinstance(node, exp.Between):
            return (exprs[0] >= exprs[1]) & (exprs[0] <= exprs[2])
        return _ORDER[type(node)](*exprs)

    def _equal(self, one: Value, other: Value) -> pl.Expr:
        if one.kind != "text" or (one.written is not None and other.kind == "text"):
            one, other = other, one
        if one.kind != "text" or other.kind in ("a date", "a gap") or one.written is not None:
            if one.kind == other.kind == "text":
                return self._by_key(one, lambda keys: keys) == self._by_key(other, lambda keys: keys)
            return operator.eq(*self._ordered([one, other])[0])
        if other.kind == "a condition":
            truths = {word: word == pair[0] for pair in (*YES_NO, ("1", "0")) for word in pair}
            return self._by_key(one, lambda keys: keys.replace_strict(truths, default=None)) == other.expr
        if isinstance(other.node, exp.Literal):
            level = other.node.name
            if isinstance(one.node, exp.Column):
                name = column_name(one.node)
                meant = {level_key(alias): to for alias, to in self._aliases.get(name, {}).items()}
                level = meant.get(level_key(level), level)
                self._levels_asked.append((name, level))
            if other.kind == "text" or level != other.node.name:
                return self._by_key(one, lambda keys: keys == level_key(level))
        if other.kind == "text":
            return self._by_key(one, lambda keys: keys) == self._by_key(other, lambda keys: keys)
        numbers = self._by_key(one, lambda keys: keys.cast(pl.Float64, strict=False).fill_null(float("nan")))
        return numbers == other.expr

    def _by_key(self, text: Value, read: Callable[[pl.Series], pl.Series]) -> pl.Expr:
        """`read` sees each distinct text once, as its `level_key`."""
        distinct = Distinct(self._cells(text.expr))
        return pl.lit(distinct.by_row(read(distinct.keys)))

    def _alike(self, values: Sequence[Value]) -> tuple[list[pl.Expr], Kind]:
        """Alternative results, as one kind."""
        kinds = {value.kind for value in values} - {"a gap"}
        if kinds == {"text"}:
            return [value.expr.cast(pl.String) for value in values], "text"
        if len(kinds) > 1:
            return self._ordered(values)
        return [value.expr for value in values], kinds.pop() if kinds else "a gap"

    def _ordered(self, values: Sequence[Value], kind: Kind | None = None) -> tuple[list[pl.Expr], Kind]:
        """All as dates if one is a date, and otherwise as numbers."""
        kinds = {value.kind for value in values}
        if "a gap" in kinds and kinds <= {"a gap", "text"}:
            return [pl.lit(None, pl.Float64) for _ in values], "a gap"
        dated = "a date" in kinds or any(_DATE.fullmatch(value.written or "") for value in values)
        kind = kind or ("a date" if dated else "a number")
        return [self._as(value, kind) for value in values], kind

    def _as(self, value: Value, kind: Kind) -> pl.Expr:
        if value.kind == kind:
            return value.expr
        if value.kind == "a gap" or (value.kind, kind) == ("a condition", "a number"):
            return value.expr.cast({"a date": pl.Date, "a condition": pl.Boolean}.get(kind, pl.Float64))
        if kind == "a date" and value.written is not None:
            try:
                return pl.lit(dt.date.fromisoformat(value.written))
            except ValueError:
                raise value.misfit("a date such as '2024-12-31'") from None
        if (value.kind, kind) == ("text", "a number"):
            numbers = self._by_key(value, lambda keys: keys.cast(pl.Float64, strict=False).fill_nan(None))
            if len(words := self._cells(pl.when(numbers.is_null()).then(value.expr)).drop_nulls()):
                raise value.misfit(f"a number, not {str(words[0])[:60]!r},")
            return numbers
        raise value.misfit("a condition such as x = 1" if kind == "a condition" else kind)


def _operands(node: exp.Expr) -> list[exp.Expr]:
    named = [node.args.get(name) for name in ("this", "expression", "low", "high")]
    return [part for part in (*named, *node.expressions) if isinstance(part, exp.Expr)]


def _number(text: str) -> pl.Expr:
    try:
        return pl.lit(float(text), pl.Float64)
    except ValueError:
        raise Unusable(f"{text} is not a number.") from None
