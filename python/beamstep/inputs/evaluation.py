"""Runs the code of a formula's variable, and says which code may be saved.

Code is Python's syntax with R's meaning. Q('name') is a column, and a name with a leading
underscore is the caller's. Running it on the training rows also rewrites it, with all that was
learned from them as literals, so that a new row's value depends on that row alone.
"""

import ast
import math
import operator
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from beamstep.inputs import factors
from beamstep.inputs.lazy import is_pandas, pd
from beamstep.inputs.operations import (
    FROM_NUMPY,
    FROM_R,
    OPERATORS,
    Function,
    as_series,
    numbers,
    numpy_round,
)
from beamstep.inputs.tables import Table, as_vector
from beamstep.inputs.transforms import TRANSFORMS

_LEARNERS: dict[str, Function] = {
    **TRANSFORMS,
    "Q": factors.read_column,
    "C": factors.with_reference,
    "factor": factors.factor,
    "as_factor": factors.factor,
    "ordered": partial(factors.factor, ordered=True),
    "relevel": factors.relevel,
    "cut": factors.cut,
    "interaction": factors.interaction,
    "as_numeric": factors.as_numeric,
    "as_integer": lambda x, learned: np.trunc(factors.as_numeric(x, learned=learned)),
}
FUNCTIONS: dict[str, Function] = {
    **FROM_NUMPY,
    **FROM_R,
    **_LEARNERS,
    "np_round": numpy_round,
    "I": lambda x: x,
    "Treatment": factors.treatment,
    "contr_treatment": factors.treatment,
}
# python.add(a, b) is what Python and pandas make of a + b, and python.column('a') is a column as
# its table holds it. Only migrated code calls these.
_PYTHON: dict[str, Function] = {
    **{name: getattr(np, name) for name in FROM_NUMPY},
    **{
        name: getattr(operator, name)
        for name in (
            *("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "and_", "or_"),
            *("eq", "ne", "lt", "le", "gt", "ge", "neg", "pos", "invert"),
        )
    },
    "column": lambda values: numbers(values) if values.dtype.kind in "iuf" else values,
}
_SAVED_CALLS = {*FUNCTIONS, *(f"python.{name}" for name in _PYTHON)}
_SAVED_SYNTAX = (
    *(ast.Constant, ast.List, ast.Tuple, ast.Dict, ast.BinOp, ast.UnaryOp, ast.Compare, ast.Load),
    *OPERATORS,
)


def unsavable(node: ast.AST) -> str | None:
    """The first thing that is not arithmetic, a literal, or a call of a listed function."""
    children: list[ast.AST]
    if isinstance(node, ast.Call):
        children, node = [*node.args, *node.keywords], node.func
        allowed = ast.unparse(node) in _SAVED_CALLS
    elif isinstance(node, ast.keyword):
        allowed, children = node.arg is not None and node.arg[0] != "_", [node.value]
    else:
        allowed, children = isinstance(node, _SAVED_SYNTAX), list(ast.iter_child_nodes(node))
    if not allowed:
        return ast.unparse(node).removeprefix("_") or type(node).__name__
    return next(filter(None, map(unsavable, children)), None)


def literal(value: Any) -> ast.expr:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, list | tuple):
        return (ast.List if isinstance(value, list) else ast.Tuple)([*map(literal, value)])
    if isinstance(value, dict):
        return ast.Dict([*map(literal, value)], [*map(literal, value.values())])
    if isinstance(value, int | float) and value < 0:  # or -2 ** a would change its meaning
        return ast.UnaryOp(ast.USub(), ast.Constant(-value))
    if isinstance(value, float) and math.isnan(value):
        return ast.BinOp(ast.Constant(0), ast.Div(), ast.Constant(0))
    if value is None or isinstance(value, str | int | float):
        return ast.Constant(value)
    if isinstance(value, pd.Timestamp):
        return ast.Call(ast.Name("as_Date"), [ast.Constant(value.isoformat())], [])
    raise TypeError(f"a {type(value).__name__} cannot be a constant of a formula")


class Evaluation(ast.NodeTransformer):
    """`value` runs a tree. After that has been `learning`, `fixed` gives the code for new rows."""

    def __init__(self, table: Table, borrowed: Mapping[str, Any], learning: bool) -> None:
        self.table, self.borrowed, self.learning = table, borrowed, learning
        self._constants: dict[ast.AST, ast.expr] = {}
        self.has_borrowed = self.has_learned = False

    def fixed(self, tree: ast.expr) -> ast.expr:
        return self.visit(tree) if self._constants else tree

    def visit(self, node: ast.AST) -> Any:
        return self._constants.get(node) or self.generic_visit(node)

    def value(self, node: ast.expr | None) -> Any:
        match node:
            case None:
                return None
            case ast.Constant(value):
                return value
            case ast.Name(name):
                return self.borrowed[name]
            case ast.List(items):
                return list(map(self.value, items))
            case ast.Tuple(items):
                return tuple(map(self.value, items))
            case ast.Dict(keys, values):
                return dict(zip(map(self.value, keys), map(self.value, values), strict=True))
            case ast.Slice(lower, upper, step):
                return slice(*map(self.value, (lower, upper, step)))
            case ast.UnaryOp(ast.USub(), ast.Constant(int(value) | float(value))):
                return -value
            case ast.UnaryOp(sign, operand):
                return OPERATORS[type(sign)](self.value(operand))
            case ast.BinOp(left, infix, right):
                return OPERATORS[type(infix)](self.value(left), self.value(right))
            case ast.Compare(left, [comparison], [right]):
                return OPERATORS[type(comparison)](self.value(left), self.value(right))
            case ast.Call(ast.Name(name)) if name in FUNCTIONS:
                return self._keep(node, self._call(node, name))
            case ast.Call(ast.Attribute(ast.Name("python"), name), arguments, keywords):
                given = list(map(self.value, arguments))
                given = [self.table.column(*given)] if name == "column" else given
                options = {str(word.arg): as_series(self.value(word.value)) for word in keywords}
                return self._returned(_PYTHON[name](*map(as_series, given), **options), node)
        return self._keep(node, self._returned(self._borrowed(node), node))

    def _call(self, node: ast.Call, name: str) -> Any:
        given = list(map(self.value, node.args))
        options = {str(word.arg): self.value(word.value) for word in node.keywords}
        learns = self.learning and name in _LEARNERS
        if learns:
            options["learned"] = {}
            self.has_learned |= name != "Q"
        value = FUNCTIONS[name](*([self.table] if name == "Q" else []), *given, **options)
        if learns:
            node.keywords.append(ast.keyword("learned", literal(options["learned"])))
        return value

    def _borrowed(self, node: ast.expr) -> Any:
        """The caller's functions, and pandas' methods."""
        self.has_borrowed = True
        match node:
            case ast.Attribute(owner, name):
                lent = self._lent(owner)
                if isinstance(lent, dict | list) and hasattr(pd.Series, name):  # as in a[b].mean()
                    lent = lent if hasattr(lent, name) else pd.Series(lent)
                return getattr(lent, name)
            case ast.Subscript(owner, index):
                return self._lent(owner)[self._lent(index, counts=False)]
            case ast.Call(callee, arguments, keywords):
                function = self.value(callee)
                # A Series' method may take a mask, as where does. Its owner does the counting.
                counts = not is_pandas(getattr(function, "__self__", None))
                given = [self._lent(argument, counts) for argument in arguments]
                if function is np.add:
                    given = list(map(numbers, given))
                options = {str(word.arg): self._lent(word.value, counts) for word in keywords}
                return function(*given, **options)
        raise TypeError(f"formulas have no {ast.unparse(node)}")

    def _lent(self, node: ast.expr, counts: bool = True) -> Any:
        """Rows go out as a Series of their own, and a column of booleans as numbers that count."""
        if isinstance(node, ast.List):
            return list(map(self._lent, node.elts))
        value = self.value(node)
        is_column = isinstance(node, ast.Call) and getattr(node.func, "id", None) == "Q"
        return as_series(numbers(value) if counts and is_column and value.dtype == bool else value)

    def _returned(self, value: Any, node: ast.expr) -> Any:
        """What Python gave, as a vector or a setting if it is one."""
        is_array = isinstance(value, np.ndarray | pd.Series | pd.Index)
        if not is_array or value.ndim != 1:
            return value
        if len(value) == len(self.table):
            return as_vector(value, "it")
        method = getattr(getattr(node, "func", None), "attr", None)
        is_keyed = is_pandas(value) and method != "quantile"  # means by group, say
        return value.to_dict() if is_keyed else value.tolist()

    def _keep(self, node: ast.expr, value: Any) -> Any:
        """A summary of the training rows, such as their mean, holds for new rows too."""
        is_constant = np.isscalar(value) or isinstance(value, list | dict | pd.Timestamp)
        if isinstance(value, list) and len(value) == len(self.table):
            is_constant = getattr(getattr(node, "func", None), "id", None) in FUNCTIONS
        if self.learning and is_constant:
            self._constants[node], self.has_learned = literal(value), True
        return value
