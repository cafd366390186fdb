"""Printing the model's formula for a spreadsheet, within Excel's limits.

Every formula is written for the first patient's row of the Workings sheet, to be filled down.
Users' text never stands in a formula: it goes on the Lists sheet, and the formula points there.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from xlsxwriter.utility import xl_col_to_name

from oddsmith.exports.formula import SEPARATOR, Expression, as_typed
from oddsmith.exports.spellings import (
    GAP_CODE,
    LEAST_NUDGE,
    NUDGE,
    SPACES,
    gap_numbers,
    is_whole_number,
    number_words,
    spellings,
    suffix,
)
from oddsmith.model.inputs import CategoricalInput, Input, NumericInput

ROW = 6
GAP, UNREAD = '"gap"', '"unread"'
# Excel allows a formula 8,192 characters, 64 levels of functions and 255 arguments to each.
LONGEST_PART = 2500
MOST_NESTED = 20
LARGEST = 1e307
"""About the largest number that a formula may hold."""
INFIX = {"add": "+", "times": "*", "over": "/"}
FUNCTIONS = {"most": "MAX", "least": "MIN", "exp": "EXP", "ln": "LN", "any": "OR", "all": "AND", "not": "NOT"}


@dataclass
class Formulas:
    """The columns of the Workings and Lists sheets, gathered as expressions are printed."""

    steps: list[tuple[str, str]] = field(default_factory=list)
    """Each column of Workings: its heading and its formula."""
    lists: list[tuple[str, list[str | float]]] = field(default_factory=lambda: [("Texts", [])])
    """Each column of Lists: its heading and its entries."""
    texts: list[str] = field(default_factory=list)
    """The cell that holds each input as tidy text."""
    values: list[str] = field(default_factory=list)
    """The cell that holds each input's value, `GAP` or `UNREAD`."""

    def step(self, heading: str, formula: str) -> str:
        """Add a column to Workings, and return its cell. Rows without a patient skip the work."""
        self.steps.append((heading, f'IF($A{ROW},{formula},"")' if self.steps else formula))
        return f"{xl_col_to_name(len(self.steps) - 1)}{ROW}"

    def listed(self, heading: str, entries: Sequence[str | float]) -> str:
        """Add a column to Lists, and return its range."""
        self.lists.append((heading, list(entries)))
        letter = xl_col_to_name(len(self.lists) - 1)
        return f"Lists!${letter}$2:${letter}${len(entries) + 1}"

    def text(self, text: str) -> str:
        texts = self.lists[0][1]
        if text not in texts:
            texts.append(text)
        return f"Lists!$A${texts.index(text) + 2}"

    def read(self, column: Input, cell: str) -> None:
        """Add the steps that turn an input's cell into its value."""
        # A cell that shows an error is a gap, as its text would be.
        raw = self.step(f"{column.name}: cell", f'IFERROR(IF(ISBLANK({cell}),"",{cell}),"")')
        text = self.step(f"{column.name}: text", _tidied(raw))
        value = self._level(column, text) if column.kind == "categorical" else self._amount(column, raw, text)
        self.texts.append(text)
        self.values.append(self.step(f"{column.name}: value", value))

    def _look_up(self, heading: str, table: Mapping[str, float], text: str) -> str:
        """The table's entry for a text, or -1. MATCH would read * ? and ~ as patterns."""
        keys = self.listed(f"{heading}: spellings", list(table))
        entries = self.listed(f"{heading}: meaning + 1", [entry + 1 for entry in table.values()])
        return f"(SUMPRODUCT(MAX(EXACT(LOWER({keys}),{text})*{entries}))-1)"

    def _level(self, column: CategoricalInput, text: str) -> str:
        table = spellings(column)
        for key in list(filter(is_whole_number, table)):
            table |= {f"{key}.{'0' * zeros}": table[key] for zeros in (1, 2, 3)}
        code = self.step(f"{column.name}: level", self._look_up(column.name, table, text))
        return f"IF({code}<0,{UNREAD},IF({code}={GAP_CODE},{GAP},{code}))"

    def _amount(self, column: NumericInput, raw: str, text: str) -> str:
        unit, rest = suffix(column), text
        if unit:
            rest = f'IF(RIGHT({text},{len(unit)})="{unit}",LEFT({text},LEN({text})-{len(unit)}),{text})'
        side = f'((LEFT({text})=">")-(LEFT({text})="<"))'
        digits = self.step(f"{column.name}: digits", f"TRIM(MID({rest},1+ABS({side}),999))")
        parsed = f'_xlfn.NUMBERVALUE({digits},".",",")'
        nudged = f"{parsed}+{side}*(ABS({parsed})*{self.print(NUDGE)}+{self.print(LEAST_NUDGE)})"
        word = self._look_up(f"{column.name}, words", number_words(column), text)
        written = f"IF({_is_number(digits)},IFERROR({nudged},{UNREAD}),IF({word}<0,{UNREAD},{word}))"
        number = self.step(
            f"{column.name}: number", f"IF(AND(ISNUMBER({raw}),NOT(ISLOGICAL({raw}))),{raw},{written})"
        )
        gap = self._look_up(f"{column.name}, gaps", spellings(column), text)
        coded = "".join(f",{number}={self.print(code)}" for code in gap_numbers(column))
        for ends in column.na_ranges:
            low, high = (self.print(min(max(end, -LARGEST), LARGEST)) for end in ends)
            coded += f",AND({number}>={low},{number}<={high})"
        return f"IF(OR({gap}={GAP_CODE}{coded}),{GAP},{number})"

    def print(self, expression: Expression) -> str:
        match expression:
            case None | "":
                return '""'
            case str():
                return self.text(expression)
            case int() | float():
                return repr(expression + 0).upper().removesuffix(".0")
            case ("value", i):
                return self.values[i]
            case ("bare", i):
                return f'RIGHT({self.texts[i]})<>"%"'
            case ("gap" | "unread" as state, i):
                return f"{self.values[i]}={GAP if state == 'gap' else UNREAD}"
            case ("pick", position, table):
                return f"INDEX({self.listed('Log-odds by level', table)},{self.print(position)})"
            case ("<" | "<=" | ">" | ">=" as comparison, left, limit):
                # Spreadsheets compare only 15 digits.
                limit, comparison = as_typed(limit, comparison)
                return f"{self._short(self.print(left))}{comparison}{self.print(limit)}"
        operands = [self._short(self.print(operand)) for operand in expression[1:]]
        return self._operation(expression[0], operands)

    def _operation(self, operation: str, operands: list[str]) -> str:
        if operation == "cases":
            result = operands[-1]
            for depth, at in enumerate(range(len(operands) - 3, -1, -2), start=1):
                result = self._short(result, force=depth % MOST_NESTED == 0)
                result = f"IF({operands[at]},{operands[at + 1]},{result})"
            return result
        if operation == "cube":
            return f"{operands[0]}^3"
        if operation == "join":
            cells = [self.step("flag", operand) for operand in operands]
            led = [f'IF({cell}="","","{SEPARATOR}"&{cell})' for cell in cells]
            return f"MID({self._chain('&', led)},{len(SEPARATOR) + 1},32000)"
        if operation in INFIX:
            return f"({self._chain(INFIX[operation], operands)})" if operands[1:] else operands[0]
        if operation == "any" and len(operands) == 1:
            return operands[0]
        return f"{FUNCTIONS[operation]}({self._chain(',', operands, FUNCTIONS[operation])})"

    def _chain(self, between: str, operands: Sequence[str], function: str = "") -> str:
        chain = operands[0]
        for operand in operands[1:]:
            if len(chain) > LONGEST_PART:
                chain = self.step("so far", f"{function}({chain})")
            chain += between + operand
        return chain

    def _short(self, formula: str, *, force: bool = False) -> str:
        return self.step("part", formula) if force or len(formula) > LONGEST_PART else formula


def tidy_spaces(text: str) -> str:
    for space in SPACES:
        # CHAR(160) is another character on a Mac and in many Windows code pages.
        old = f"CHAR({ord(space)})" if space.isascii() else f'"{space}"'
        text = f'SUBSTITUTE({text},{old}," ")'
    return f"TRIM({text})"


def _tidied(cell: str) -> str:
    """The cell as lower-case text, whatever the language of the spreadsheet."""
    number = f'SUBSTITUTE({cell}&"",",",".")'
    other = f"LOWER(IF(ISNUMBER({cell}),{number},{tidy_spaces(cell)}))"
    return f'IF(ISLOGICAL({cell}),IF({cell},"true","false"),{other})'


def _is_number(text: str) -> str:
    """Whether a text has only a number's characters. NUMBERVALUE would also take dates and percentages."""
    characters = '{"0","1","2","3","4","5","6","7","8","9",".","e"}'
    after_sign = f'MID({text},1+OR(LEFT({text})="-",LEFT({text})="+"),999)'
    unsigned = f'SUBSTITUTE(SUBSTITUTE({after_sign},"e-","e"),"e+","e")'
    counted = f'SUMPRODUCT(LEN({text})-LEN(SUBSTITUTE({text},{characters},"")))'
    return f'AND({counted}>0,{counted}=LEN({unsigned}),LEN({text})-LEN(SUBSTITUTE({text},".",""))<2)'
