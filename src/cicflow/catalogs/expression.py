"""Selections such as "LOGMSTAR > 10.5 and G_R > 0.8". They are parsed and walked, and never run as code."""

import ast
import operator
from collections.abc import Callable
from functools import cache, reduce
from itertools import pairwise
from typing import Any

import numpy as np

from cicflow.errors import InputError, check_limit

OPERATORS: dict[type, Callable[..., Any]] = {
    ast.And: np.logical_and, ast.Or: np.logical_or, ast.Not: np.logical_not,
    ast.BitAnd: np.bitwise_and, ast.BitOr: np.bitwise_or, ast.Invert: np.invert,
    ast.Add: np.add, ast.Sub: np.subtract, ast.Mult: np.multiply, ast.Div: np.divide, ast.Mod: np.mod,
    ast.Pow: np.float_power, ast.LShift: np.left_shift, ast.USub: np.negative, ast.UAdd: np.positive,
    ast.Lt: operator.lt, ast.LtE: operator.le, ast.Gt: operator.gt, ast.GtE: operator.ge,
    ast.Eq: np.equal, ast.NotEq: np.not_equal,
}  # fmt: skip
FUNCTIONS = {"abs": np.abs, "sqrt": np.sqrt, "log10": np.log10, "log": np.log, "exp": np.exp}
MAX_LENGTH = 1000
RULES = (
    "It may hold column names, COLUMN[0], numbers, 'text', comparisons, and, or, not, + - * / ** % & | ~ <<, "
    f"and the functions {', '.join(FUNCTIONS)}."
)


def evaluate(where: str, read: Callable[[str], np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """For each row: whether it is selected, and whether it lacks a value that the selection needs.

    ``read`` gives a column by its name, masked where a value is missing.
    """
    tree, missing = parse(where), []

    @cache
    def column(name: str) -> np.ndarray:
        values = np.ma.asarray(read(name))
        missing.append(
            np.ma.getmaskarray(values) | (np.isnan(values.data) if values.dtype.kind == "f" else False)
        )
        return values.data

    try:
        with np.errstate(all="ignore"):
            selected = _value(tree, column)
    except (TypeError, OverflowError) as error:
        raise InputError(
            f"`where` is {where!r}, and mixes text, numbers or conditions that do not go together. Put each "
            f"comparison in brackets if they are joined by & or |. ({error})"
        ) from error
    if np.ndim(selected) != 1 or selected.dtype != bool:
        raise InputError(
            f'`where` is {where!r}; it must be a condition on columns, such as "LOGMSTAR > 10.5".'
        )
    return selected & ~np.any(missing, axis=0), np.any(missing, axis=0)


def unknown_column(name: str, files: str, columns: list[str]) -> InputError:
    """The error for a name that is not among the ``columns`` of those files."""
    return InputError(
        f"`where` names {name}, which is no column of {files}. Its columns are {', '.join(columns[:60])}. "
        "Text needs quotes."
    )


def parse(where: str) -> ast.expr:
    """Its tree, if it keeps to the rules."""
    check_limit("The length of `where`", len(where), MAX_LENGTH)
    try:
        tree = ast.parse(" ".join(where.splitlines()).strip(), mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise InputError(f"`where` is {where!r}, which cannot be read: {error}. {RULES}") from error
    _value(tree, None)
    return tree


def _value(node: ast.expr, column: Callable[[str], np.ndarray] | None) -> Any:
    """Without ``column``, it only checks the node."""

    def apply(operation: Any, *operands: ast.expr) -> Any:
        if (function := FUNCTIONS.get(operation) or OPERATORS.get(type(operation))) is None:
            raise InputError(f"`where` cannot use `{ast.unparse(node)}`. {RULES}")
        values = [_value(each, column) for each in operands]
        return column and (function(*values) if len(values) == 1 else reduce(function, values))

    match node:
        case ast.Constant(value=str() | int() | float() as value):
            return np.asarray(value) if not isinstance(value, float) else value
        case ast.Name() | ast.Subscript(value=ast.Name(), slice=ast.Constant(value=int())):
            return column and column(ast.unparse(node))
        case ast.BoolOp():
            return apply(node.op, *node.values)
        case ast.BinOp():
            return apply(node.op, node.left, node.right)
        case ast.UnaryOp():
            return apply(node.op, node.operand)
        case ast.Compare():
            sides = pairwise([node.left, *node.comparators])
            results = [apply(op, *both) for op, both in zip(node.ops, sides, strict=True)]
            return column and reduce(np.logical_and, results)
        case ast.Call(func=ast.Name(id=name), args=[argument], keywords=[]):
            return apply(name, argument)
    return apply(None)
