"""Rewrites a formula saved in format version 1 as today's code, which predicts the same.

Its code was run by Python, on pandas Series typed as the new rows came: booleans added by 'or',
and a comparison with NaN was false. A list of states held what its transforms had learned.
"""

import ast
import math
from collections.abc import Mapping
from typing import Any

from beamstep.inputs.evaluation import literal
from beamstep.inputs.operations import FROM_NUMPY
from beamstep.inputs.syntax import parse_code

_STATEFUL = ("center", "scale", "standardize", "poly", "bs", "cr", "cs", "cc")
_CONSTANTS = {"np.pi": math.pi, "np.e": math.e, "np.inf": math.inf}
_OPERATORS = {
    **{"Add": "add", "Sub": "sub", "Mult": "mul", "Div": "truediv", "FloorDiv": "floordiv"},
    **{"Mod": "mod", "Pow": "pow", "BitAnd": "and_", "BitOr": "or_"},
    **{"Eq": "eq", "NotEq": "ne", "Lt": "lt", "LtE": "le", "Gt": "gt", "GtE": "ge"},
    **{"USub": "neg", "UAdd": "pos", "Invert": "invert"},
}


def migrate_formula(saved: Mapping[str, Any]) -> dict[str, Any]:
    migrated = dict(saved)
    for part in ("variables", "outcomes", "offsets"):
        migrated[part] = [_migrate_expression(each) for each in saved[part]]
    # A factor left out its reference only if the rest of its term was itself a term.
    present = {frozenset(), *map(frozenset, saved["terms"])}
    migrated["full"] = [
        [at for at in term if frozenset(term) - {at} not in present] for term in saved["terms"]
    ]
    return migrated


def _migrate_expression(saved: Mapping[str, Any]) -> dict[str, Any]:
    code = saved["code"]
    if code in (None, f"Q({saved['sources'][0]!r})"):
        return {**saved, "code": None, "logical": False}
    tree = parse_code(code)
    calls = [node for node in ast.walk(tree) if isinstance(node, ast.Call)]
    stateful = [call for call in calls if getattr(call.func, "id", None) in _STATEFUL]
    states = dict(zip(stateful, map(_restored, saved["states"]), strict=False))  # none if excluded
    return {**saved, "code": ast.unparse(_Migration(states).visit(tree)), "logical": False}


def _restored(saved: Any) -> Any:
    if not isinstance(saved, dict):
        return saved
    if "array" in saved:
        return saved["array"]
    return {key: _restored(value) for key, value in saved["pairs"]}


def _python(name: str, *arguments: ast.expr) -> ast.Call:
    return ast.Call(ast.Attribute(ast.Name("python"), name), list(arguments), [])


class _Migration(ast.NodeTransformer):
    def __init__(self, states: Mapping[ast.Call, dict[str, Any]]) -> None:
        self.states = states

    def visit_Attribute(self, node: ast.Attribute) -> ast.expr:
        name = ast.unparse(node)
        return literal(_CONSTANTS[name]) if name in _CONSTANTS else node

    def visit_Call(self, node: ast.Call) -> Any:
        name = ast.unparse(node.func).removeprefix("np.")
        if name == "C":  # the levels are saved with the variable
            return self.visit(
                [*node.args, *(k.value for k in node.keywords if k.arg == "values")][0]
            )
        self.generic_visit(node)
        if name == "Q" or name in FROM_NUMPY:
            node.func = _python("column" if name == "Q" else name).func
        for word in node.keywords:
            word.arg = "x" if word.arg == "data" else word.arg
        if (state := self.states.get(node)) is not None:
            if "center" in state:  # None stood for leaving the step out
                state = {"center": state["center"] or 0.0, "scale": state["scale"] or 1.0}
            elif "cyclic" in state:  # all the columns were kept
                state["first"] = 0
            node.keywords.append(ast.keyword("learned", literal(state)))
        return node

    def _visit_operator(self, node: ast.BinOp | ast.UnaryOp | ast.Compare) -> ast.AST:
        has_rows = any(isinstance(each, ast.Name) and each.id == "Q" for each in ast.walk(node))
        self.generic_visit(node)
        parts = list(ast.iter_child_nodes(node))
        (name,) = (type(part).__name__ for part in parts if not isinstance(part, ast.expr))
        operands = (part for part in parts if isinstance(part, ast.expr))
        return _python(_OPERATORS[name], *operands) if has_rows else node

    visit_BinOp = visit_UnaryOp = visit_Compare = _visit_operator
