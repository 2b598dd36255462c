"""What the names in a formula stand for: columns, functions, or things of the caller's."""

import ast
import builtins
import difflib
import inspect
import keyword
import math
import re
from collections import ChainMap
from collections.abc import Collection, Mapping
from functools import cached_property, reduce
from types import ModuleType
from typing import Any

import numpy as np

from beamstep.inputs.arguments import listing
from beamstep.inputs.evaluation import FUNCTIONS, literal
from beamstep.inputs.operations import FROM_NUMPY
from beamstep.inputs.syntax import column_name
from beamstep.inputs.transforms import TRANSFORMS

_RESERVED = {
    **dict.fromkeys(("TRUE", "True"), True),
    **dict.fromkeys(("FALSE", "False"), False),
    **dict.fromkeys(("NULL", "None", "Treatment", "contr.treatment"), None),
    **{"NA": math.nan, "Inf": math.inf},
}
_DEFAULTS = {"T": True, "F": False, "pi": math.pi, "np": np}
# The caller's function of any other name comes before ours, as in R. These would be hidden by
# accident, as by `from math import log`.
_NEVER_HIDDEN = {*FROM_NUMPY, *TRANSFORMS, "I", "Q", "C", "Treatment"} - {"ns", "rcs"}
_ADVICE = {
    "strata": "Strata stand alone on the right side, as in '+ strata(g)'.",
    "offset": "An offset stands alone on the right side, as in '+ offset(log(t))'.",
    "Surv": "Surv(time, event) stands alone on the left side.",
    **dict.fromkeys(
        ("rank", "cumsum", "cumprod", "cummax", "cummin", "lag", "lead", "diff", "rev", "ave"),
        "Its values would depend on other rows, so compute it as a column of the data.",
    ),
}


def unknown_column(name: str, columns: Collection[str]) -> ValueError:
    return ValueError(
        f"The formula names {name!r}, which is not a column of the data ({listing(columns)}). "
        "A name with spaces or signs goes in `backticks`."
    )


class Resolver:
    """Turns a parsed tree, which it leaves as it is, into code that can be evaluated."""

    def __init__(self, columns: Collection[str]) -> None:
        self.columns = columns
        self.sources: dict[str, None] = {}
        self.borrowed: dict[str, Any] = {}
        self.modules: dict[str, str] = {}

    def resolve(self, node: Any, is_setting: bool = False) -> Any:
        """Only a setting, such as knots, takes a list of the caller's: rows come from the data."""
        match node:
            case list():
                return [self.resolve(item) for item in node]
            case ast.Name(name):
                return self._name(name, is_setting)
            case ast.Set([inner]):
                return self.resolve(inner)
            case ast.Call(ast.Name("Q"), [ast.Constant(name)]):
                return self._column(str(name))
            case ast.Call(callee, arguments, keywords):
                is_named = isinstance(callee, ast.Name)
                function = self._function(ast.unparse(callee)) if is_named else self.resolve(callee)
                is_ours = getattr(function, "id", None) in FUNCTIONS
                return ast.Call(
                    function,
                    [
                        self.resolve(each, at > 0 or not is_ours)
                        for at, each in enumerate(arguments)
                    ],
                    [ast.keyword(_word(str(k.arg)), self.resolve(k.value, True)) for k in keywords],
                )
            case ast.Compare(left, [ast.In()], [right]):
                return ast.Compare(self.resolve(left), node.ops, [self.resolve(right, True)])
            case ast.AST():
                return type(node)(
                    **{key: self.resolve(part) for key, part in ast.iter_fields(node)}
                )
        return node

    @cached_property
    def _scope(self) -> Mapping[str, Any]:
        """The names in sight where the user called this package."""
        frame, own = inspect.currentframe(), ("beamstep", "functools")
        while frame and frame.f_globals.get("__name__", "").partition(".")[0] in own:
            frame = frame.f_back
        return ChainMap(dict(frame.f_locals), frame.f_globals) if frame else {}

    def _column(self, name: str) -> ast.expr:
        if name not in self.columns:
            raise unknown_column(name, self.columns)
        self.sources[name] = None
        return ast.Call(ast.Name("Q"), [ast.Constant(name)], [])

    def _name(self, name: str, is_setting: bool) -> ast.expr:
        if name.startswith("`") or name in self.columns:
            return self._column(column_name(name))
        if name in _RESERVED:
            return literal(_RESERVED[name])
        value = self._scope.get(name, _DEFAULTS.get(name))
        if isinstance(value, str | int | float | np.generic):
            return literal(value)
        if is_setting and isinstance(value, list | tuple | range | np.ndarray):
            return literal(value if isinstance(value, np.ndarray) else list(value))
        if re.fullmatch(r"Sum|Helmert|Poly|Diff|contr\.\w+", name):
            raise ValueError(f"Formulas have no {name}. Leave it out: all contrasts fit alike.")
        # Alone, a name such as `id` or `max` is a column that the data lacks.
        found = self._dotted(name) if "." in name or is_setting else None
        if found is None:
            raise unknown_column(name, self.columns)
        return found

    def _function(self, name: str) -> ast.expr:
        name = name.rpartition("::")[2]
        module, _, member = name.rpartition(".")
        if member in FROM_NUMPY and self._scope.get(module, _DEFAULTS.get(module)) is np:
            return ast.Name("np_round" if member == "round" else member)  # R rounds differently
        own = name.replace(".", "_")
        if own in _NEVER_HIDDEN or (own in FUNCTIONS and not callable(self._scope.get(name))):
            return ast.Name(own)
        found = self._dotted(name)
        if found is None:
            known = [each.replace("_", ".") for each in FUNCTIONS]
            close = [f"Did you mean {each}()?" for each in difflib.get_close_matches(name, known)]
            advice = _ADVICE.get(name) or [*close, "Define it, or compute the column first."][0]
            raise ValueError(f"The formula calls {name}(), which is not a known function. {advice}")
        return found

    def _dotted(self, name: str) -> ast.expr | None:
        """A column's method, as Sepal.Length.abs is, or a function or module of the caller's."""
        parts = name.split(".")
        for count in range(len(parts) - 1, 0, -1):
            if (column := ".".join(parts[:count])) in self.columns:
                return reduce(ast.Attribute, parts[count:], self._column(column))
        first = parts[0]
        value = self._scope.get(first, _DEFAULTS.get(first, getattr(builtins, first, None)))
        if isinstance(value, ModuleType) and len(parts) > 1:
            self.modules[f"_{first}"] = value.__name__
        elif callable(value):
            self.borrowed[f"_{first}"] = value
        else:
            return None
        owner: ast.expr = ast.Name(f"_{first}")
        return reduce(ast.Attribute, parts[1:], owner)


def _word(name: str) -> str:
    """R's name of an argument, as Python can spell it."""
    return f"{name}_" if keyword.iskeyword(name) else name.replace(".", "_")
