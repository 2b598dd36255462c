"""One variable of a formula: a column, or Python code over columns."""

import ast
import builtins
import importlib
import inspect
import re
from collections import ChainMap
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from types import ModuleType
from typing import Any

import numpy as np

from beamstep.inputs.arguments import listing
from beamstep.inputs.lazy import pd
from beamstep.inputs.tables import Table, as_vector
from beamstep.inputs.transforms import (
    OWN_NAMES,
    STATEFUL,
    check_savable,
    functions,
    plain_state,
    restored_state,
)
from beamstep.inputs.variables import Levels

_STRING_OR_QUOTED_NAME = re.compile(r"""("(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')|`([^`]*)`""")
_FROM_R = {
    "factor": "Write C(column) to make a factor.",
    "strata": "A Cox model has one baseline hazard here. Force the column in as a factor instead.",
}


@dataclass(frozen=True)
class Expression:
    name: str  # as the formula spells it
    sources: tuple[str, ...]
    code: str | None = None  # with each column written Q('name'); None for a bare column
    borrowed: dict[str, Any] = field(default_factory=dict)  # the caller's functions
    modules: dict[str, str] = field(default_factory=dict)  # and modules, by name so as to pickle
    states: tuple[dict[str, Any], ...] = ()  # one for each call of a stateful transform
    levels: Levels | None = None
    width: int = 1  # of a numeric value

    @classmethod
    def from_tree(cls, name: str, tree: ast.expr, columns: Collection[str]) -> "Expression":
        resolver = _Resolver(columns)
        code = ast.unparse(resolver.visit(tree))
        if not resolver.sources:
            raise ValueError(f"{name!r} in the formula uses no column of the data.")
        return cls(name, tuple(resolver.sources), code, resolver.borrowed, resolver.modules)

    def learn(self, table: Table) -> tuple["Expression", Any]:
        """Evaluate on the training rows, keeping what the transforms learn from them."""
        if self.code is None:
            return self, table.column(self.name)
        states: list[dict[str, Any]] = []
        values = self._run(table, states, learning=True)
        width = values.shape[1] if values.ndim == 2 else 1
        return replace(self, states=tuple(states), width=width), values

    def evaluate(self, table: Table) -> Any:
        if self.code is None:
            return table.column(self.name)
        return self._run(table, [dict(state) for state in self.states], learning=False)

    def _run(self, table: Table, states: list[dict[str, Any]], learning: bool) -> Any:
        tree = ast.parse(str(self.code), mode="eval")
        calls = [node for node in ast.walk(tree) if isinstance(node, ast.Call)]
        stateful = [call for call in calls if getattr(call.func, "id", None) in STATEFUL]
        states += [{} for _ in stateful[len(states) :]]
        scope = {name: importlib.import_module(module) for name, module in self.modules.items()}
        names: dict[str, Any] = {**scope, **self.borrowed, **functions(learning)}
        for position, call in enumerate(stateful):
            names[f"_state{position}"] = states[position]
            call.keywords.append(ast.keyword("_state", ast.Name(f"_state{position}", ast.Load())))
        columns = {name: _for_arithmetic(table.column(name)) for name in self.sources}
        names["Q"] = columns.__getitem__
        try:
            with np.errstate(all="ignore"):  # what is not finite is reported by name
                values = eval(compile(ast.fix_missing_locations(tree), "formula", "eval"), names)
            values = _unwrap(values, self.name)
        except Exception as error:
            raise ValueError(f"Cannot compute {self.name!r} in the formula: {error}") from error
        if len(values) != len(table):
            raise ValueError(f"{self.name!r} gives {len(values)} values for {len(table)} rows.")
        return values

    def to_plain(self) -> dict[str, Any]:
        self._check_savable()
        states = [plain_state(state) for state in self.states]
        kept = ("name", "sources", "code", "levels", "width")
        return {"states": states, **{name: getattr(self, name) for name in kept}}

    @classmethod
    def from_plain(cls, saved: Mapping[str, Any]) -> "Expression":
        expression = cls(
            name=str(saved["name"]),
            sources=tuple(map(str, saved["sources"])),
            code=None if saved["code"] is None else str(saved["code"]),
            states=tuple(dict(restored_state(state)) for state in saved["states"]),
            levels=None if saved["levels"] is None else tuple(dict.fromkeys(saved["levels"])),
            width=int(saved["width"]),
        )
        expression._check_savable()
        return expression

    def _check_savable(self) -> None:
        if self.code is not None:
            check_savable(parse_code(self.code))


def parse_code(code: str) -> ast.expr:
    """Parse Python in which `a name` stands for a column."""
    python = _STRING_OR_QUOTED_NAME.sub(lambda found: found[1] or f"Q({found[2]!r})", code)
    try:
        return ast.parse(python, mode="eval").body
    except (SyntaxError, MemoryError) as error:  # the parser's stack overflows as the latter
        raise ValueError(f"{code[:80]!r} in the formula is not valid Python.") from error


def _for_arithmetic(values: Any) -> Any:
    """A Series of its own. Narrow integers are widened, or a square would wrap around."""
    if values.dtype.kind in "iuf":
        return pd.Series(np.array(values, dtype=np.float64))
    return pd.Series(values, copy=True)


def _unwrap(values: Any, name: str) -> Any:
    values = getattr(values, "__wrapped__", values)  # formulaic's FactorValues
    if isinstance(values, dict):
        values = np.column_stack(list(values.values()))
    if np.ndim(values) == 2 and np.shape(values)[1] > 1:
        return np.asarray(values, dtype=np.float64)
    return as_vector(values, name)


def _caller_scope() -> Mapping[str, Any]:
    """The names in sight where the user called this package."""
    frame = inspect.currentframe()
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] in ("beamstep", "ast"):
        frame = frame.f_back
    return ChainMap(dict(frame.f_locals), frame.f_globals) if frame else {}


class _Resolver(ast.NodeTransformer):
    """Settles each name: a column first, then a transform, then something of the caller's."""

    def __init__(self, columns: Collection[str]) -> None:
        self.columns = columns
        self.sources: dict[str, None] = {}
        self.borrowed: dict[str, Any] = {}
        self.modules: dict[str, str] = {}

    def column(self, name: str) -> ast.expr:
        if name not in self.columns:
            raise unknown_column(name, self.columns)
        self.sources[name] = None
        return ast.Call(ast.Name("Q", ast.Load()), [ast.Constant(name)], [])

    def visit_Call(self, node: ast.Call) -> ast.expr:
        function = ast.unparse(node.func)
        if function == "Q" and node.args and isinstance(node.args[0], ast.Constant):
            return self.column(str(node.args[0].value))
        if function in _FROM_R and function not in _caller_scope():
            raise ValueError(f"Formulas have no {function}(). {_FROM_R[function]}")
        if function not in OWN_NAMES:
            node.func = self.visit(node.func)
        node.args = [self.visit(argument) for argument in node.args]
        for word in node.keywords:
            word.value = self.setting(word.value)
        return node

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        if isinstance(node.op, ast.BitXor):
            raise ValueError(f"In {ast.unparse(node)!r}, write a power as **, as in I(age**2).")
        return self.generic_visit(node)

    def setting(self, node: ast.expr) -> Any:
        """Only a keyword, such as knots=, takes a list of the caller's: rows come from the data."""
        if isinstance(node, ast.Name) and node.id not in self.columns:
            value = _caller_scope().get(node.id)
            if isinstance(value, list | tuple | np.ndarray):
                return parse_code(repr(np.asarray(value).tolist()))
        return self.visit(node)

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        dotted = ast.unparse(node)  # such as R's Sepal.Length
        return self.column(dotted) if dotted in self.columns else self.generic_visit(node)

    def visit_Name(self, node: ast.Name) -> ast.expr:
        if node.id in self.columns:
            return self.column(node.id)
        if node.id in OWN_NAMES:
            return node
        value = _caller_scope().get(node.id, getattr(builtins, node.id, None))
        if value is np:
            return ast.Name("np", ast.Load())
        if isinstance(value, str | int | float | np.number):
            return parse_code(repr(np.asarray(value).item()))
        if isinstance(value, ModuleType):
            self.modules[node.id] = value.__name__
        elif callable(value):
            self.borrowed[node.id] = value
        else:
            raise unknown_column(node.id, self.columns)
        return node


def unknown_column(name: str, columns: Collection[str]) -> ValueError:
    return ValueError(
        f"The formula names {name!r}, which is not a column of the data ({listing(columns)}). "
        "A name with spaces or signs goes in `backticks`."
    )
