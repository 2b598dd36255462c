"""The functions that a formula may call, and the check that a saved one calls no other."""

import ast
from collections.abc import Sequence
from functools import cache, partial
from types import SimpleNamespace
from typing import Any

import numpy as np

from beamstep.inputs.arguments import listing
from beamstep.inputs.lazy import pd

# Each works row by row, and may be written with or without "np.".
ELEMENTWISE = (
    *("abs", "sign", "sqrt", "cbrt", "square", "power", "reciprocal", "floor", "ceil", "round"),
    *("exp", "exp2", "expm1", "log", "log2", "log10", "log1p"),
    *("sin", "cos", "tan", "arcsin", "arccos", "arctan", "sinh", "cosh", "tanh", "arcsinh"),
    *("minimum", "maximum", "clip", "where"),
)
# Each learns numbers from the training rows, and applies the same ones to new rows.
STATEFUL = ("center", "scale", "standardize", "poly", "bs", "cr", "cs", "cc")
OWN_NAMES = frozenset({*ELEMENTWISE, *STATEFUL, "np", "I", "Q", "C", "Treatment", "contr"})

_SAVED_CALLS = {*(OWN_NAMES - {"np", "contr"}), "contr.treatment"}.union(
    f"np.{name}" for name in ELEMENTWISE
)
_SAVED_CONSTANTS = {"np.pi", "np.e", "np.inf"}
_SAVED_SYNTAX = (
    *(ast.Constant, ast.List, ast.Tuple, ast.BinOp, ast.UnaryOp, ast.Compare),
    *(ast.operator, ast.unaryop, ast.cmpop, ast.Load),
)


def _treatment(reference: Any = None, base: Any = None) -> Any:
    return base if reference is None else reference


def _factor(
    values: Any, contrasts: Any = None, *, levels: Sequence[Any] | None = None, learning: bool
) -> Any:
    """C(x): a factor, whose reference is the level that `contrasts` names or else the first."""
    factor = pd.Categorical(values).remove_unused_categories()
    if factor.categories.dtype.kind == "f" and (factor.categories % 1 == 0).all():
        factor = factor.rename_categories(int)
    if not learning:  # the levels are known by then
        return factor
    order = factor.categories.tolist()
    if levels is not None:
        unlisted = [level for level in order if level not in levels]
        if unlisted:
            raise ValueError(f"levels= lacks {listing(unlisted)}")
        order = list(levels)
    if contrasts is not None and contrasts is not _treatment:
        if contrasts not in order:
            raise ValueError(f"the reference {contrasts!r} is not a level ({listing(order)})")
        order.insert(0, order.pop(order.index(contrasts)))
    return factor.set_categories(order)


@cache
def functions(learning: bool) -> dict[str, Any]:
    from formulaic.transforms import TRANSFORMS

    return {
        **{name: getattr(np, name) for name in ELEMENTWISE},
        **{name: TRANSFORMS[name] for name in (*STATEFUL, "I")},
        "np": np,
        "C": partial(_factor, learning=learning),
        "Treatment": _treatment,
        "contr": SimpleNamespace(treatment=_treatment),
    }


def check_savable(node: ast.AST) -> None:
    """Allow only arithmetic, literals and calls of the listed functions."""
    children: list[ast.AST] = []
    if isinstance(node, ast.Call):
        children, node = [*node.args, *node.keywords], node.func
        allowed = ast.unparse(node) in _SAVED_CALLS
    elif isinstance(node, ast.keyword):
        allowed, children = node.arg is not None and node.arg[0] != "_", [node.value]
    elif isinstance(node, ast.Name | ast.Attribute):
        allowed = ast.unparse(node) in {*_SAVED_CONSTANTS, "Treatment", "contr.treatment"}
    else:
        allowed, children = isinstance(node, _SAVED_SYNTAX), list(ast.iter_child_nodes(node))
    if not allowed:
        raise ValueError(
            f"The formula uses {ast.unparse(node)}, which is not among the transforms that can be "
            "saved or loaded. Compute that column in the data frame, and fit again."
        )
    for child in children:
        check_savable(child)


def plain_state(state: Any) -> Any:
    """What a transform has learned, as JSON holds it. Pairs keep a mapping's integer keys."""
    if isinstance(state, dict):
        return {"pairs": [[key, plain_state(value)] for key, value in state.items()]}
    if isinstance(state, np.ndarray) and state.ndim:
        return {"array": state.tolist()}
    return np.asarray(state).tolist()


def restored_state(saved: Any) -> Any:
    if not isinstance(saved, dict):
        return saved
    if "array" in saved:
        return np.array(saved["array"], dtype=np.float64)
    return {key: restored_state(value) for key, value in saved["pairs"]}
