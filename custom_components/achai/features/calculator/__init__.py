"""Exact arithmetic for a model, on fractions. Nothing is evaluated as Python."""

import ast
import math
import operator
import re
import unicodedata
from collections.abc import Callable
from dataclasses import replace
from decimal import Decimal, localcontext
from fractions import Fraction
from itertools import pairwise
from typing import Annotated, Any

from ...agent.effects import Level
from ...agent.encoding import Json
from ...agent.tool import ToolContext, ToolError, object_schema, tool
from ...agent.toolbox import offering
from ..base.feature import Abilities, AgentSettings, Feature

MAX_CHARACTERS = 500
MAX_BITS = 4000
_DIGITS = 30
_TWO_NUMBERS = re.compile(r"\d[^\d.,:]{1,30}\d|\d[²³]")
_SYMBOLS = str.maketrans({"^": "**", "×": "*", "÷": "/", "−": "-", "≤": "<=", "≥": ">=", "≠": "!="})
_OPERATORS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
}
_SHOWN = object_schema({"expression": {"type": "string"}}, ["expression"])


@tool("math__calculate", level=Level.READ, core=True, shown=_SHOWN)
async def calculate(
    context: ToolContext, expression: Annotated[str, {"maxLength": MAX_CHARACTERS}]
) -> Json:
    """Work out arithmetic or a comparison exactly, such as 3*(4.5+1) or 9.11>9.9."""
    text = unicodedata.normalize("NFKC", expression.replace("²", "^2").replace("³", "^3"))
    parsed = _Expression(" ".join(text.translate(_SYMBOLS).split()).rstrip("=? "))
    try:
        value = parsed.value(ast.parse(parsed.text, mode="eval").body)
    except ZeroDivisionError:
        raise ToolError("That divides by zero.") from None
    except OverflowError:
        raise ToolError("A number in it is too large.") from None
    except SyntaxError, ValueError, TypeError, ArithmeticError, RecursionError, MemoryError:
        raise ToolError(
            "Use numbers, + - * / // % ^, comparisons, and abs, min, max, round, sqrt."
        ) from None
    return {"result": value} if isinstance(value, bool) else _written(value, exact=parsed.exact)


class _Expression:
    """Evaluates a syntax tree, and notes whether any step was rounded."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.exact = True

    def value(self, node: ast.expr) -> Fraction | bool:
        if isinstance(node, ast.Compare):
            numbers = [self._number(part) for part in (node.left, *node.comparators)]
            pairs = zip(node.ops, pairwise(numbers), strict=True)
            return all(self._operator(op)(a, b) for op, (a, b) in pairs)
        return self._number(node)

    def _number(self, node: ast.expr) -> Fraction:
        match node:
            case ast.Constant(value=value) if type(value) in (int, float):
                # From the digits as written, since the float has already lost some.
                written = Decimal(ast.get_source_segment(self.text, node) or "")
                if abs(written.adjusted()) > MAX_BITS // 4:
                    raise OverflowError
                result = Fraction(written)
            case ast.UnaryOp(op=ast.USub() | ast.UAdd() as sign, operand=operand):
                result = self._number(operand) * (-1 if isinstance(sign, ast.USub) else 1)
            case ast.BinOp(left=left, op=ast.Pow(), right=right):
                result = self._power(self._number(left), self._number(right))
            case ast.BinOp(left=left, op=op, right=right):
                result = Fraction(self._operator(op)(self._number(left), self._number(right)))
            case ast.Call(func=ast.Name(id=name), args=[_, *_] as arguments, keywords=[]):
                result = self._function(name, [self._number(part) for part in arguments])
            case _:
                raise ValueError
        if _bits(result) > MAX_BITS:
            raise OverflowError
        return result

    def _operator(self, op: ast.AST) -> Callable[[Any, Any], Any]:
        if type(op) not in _OPERATORS:
            raise ValueError
        return _OPERATORS[type(op)]

    def _function(self, name: str, numbers: list[Fraction]) -> Fraction:
        match name, numbers:
            case "min" | "max", _:
                return min(numbers) if name == "min" else max(numbers)
            case "abs", [number]:
                return abs(number)
            case "sqrt", [number]:
                return self._power(number, Fraction(1, 2))
            case "round", [number, *places] if len(places) < 2:
                # Halves go away from zero, as people are taught.
                scale = self._power(Fraction(10), Fraction(int(places[0]) if places else 0))
                size = math.floor(abs(number) * scale + Fraction(1, 2)) / scale
                return size if number >= 0 else -size
        raise ValueError

    def _power(self, base: Fraction, exponent: Fraction) -> Fraction:
        if abs(exponent) * (_bits(base) - 1) > MAX_BITS or abs(exponent) > MAX_BITS:
            raise OverflowError
        if exponent.denominator == 1:
            return base**exponent.numerator
        with localcontext(prec=_DIGITS + 10):
            rough = _decimal(base) ** _decimal(exponent)
        with localcontext(prec=_DIGITS + 5):
            result = Fraction(+rough)
        small = exponent.denominator <= 10 and abs(exponent.numerator) <= 10
        self.exact &= small and result**exponent.denominator == base**exponent.numerator
        return result


def _bits(number: Fraction) -> int:
    return max(number.numerator.bit_length(), number.denominator.bit_length())


def _decimal(number: Fraction) -> Decimal:
    return Decimal(number.numerator) / Decimal(number.denominator)


def _written(number: Fraction, *, exact: bool) -> Json:
    with localcontext(prec=_DIGITS + len(str(abs(int(number))))):
        decimal = _decimal(number).normalize()
    if not exact:
        return {"result": f"{decimal:.15g}", "rounded": True}
    if Fraction(decimal) == number:
        return {"result": f"{decimal:f}"}
    return {"result": f"{decimal:.15g}", "rounded": True, "fraction": str(number)}


class CalculatorFeature(Feature):
    """Gives every agent the calculator."""

    def abilities(self, agent: AgentSettings) -> Abilities:
        """Give the tool."""
        return Abilities(tools=[offering(replace(calculate, cue=_TWO_NUMBERS.search))])
