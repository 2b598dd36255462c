"""The operators of formulas, and the functions that work row by row or sum up a column.

A value is a vector with one entry a row (a NumPy or pandas array, or a matrix), or else a setting:
a scalar or a list. As in R, a logical counts as 0 or 1, and what is missing stays missing.
"""

import ast
import operator
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np

from beamstep.inputs.lazy import pd
from beamstep.inputs.variables import as_numbers, holds_numbers, plain

Function = Callable[..., Any]
_MAX_SEQUENCE = 100_000


def is_vector(value: Any) -> bool:
    return getattr(value, "ndim", 0) > 0


def numbers(value: Any) -> Any:
    """Always float64: integers would wrap around, and NumPy adds booleans by 'or'."""
    if isinstance(value, pd.Categorical):
        raise TypeError("a factor is not a number")
    if is_vector(value):
        return as_numbers(value, "an argument")
    if np.asarray(value).dtype.kind not in "biuf" and not isinstance(value, int):
        raise TypeError(f"{value!r} is not a number")
    return np.asarray(value, np.float64)


def _is_numeric(value: Any) -> bool:
    if isinstance(value, pd.Categorical):
        value = value.categories
    return holds_numbers(value if is_vector(value) else np.asarray(value))


def _by_row(function: Function) -> Function:
    """A function of settings gives a setting. R's recycling of a list over rows is refused."""

    def apply(*values: Any, **options: Any) -> Any:
        given = (*values, *options.values())
        if not any(map(is_vector, given)):
            return _setting(np.asarray(function(*values, **options)).tolist())
        if any(isinstance(value, list | tuple) for value in given):
            raise TypeError("a list cannot be matched to the rows. Make it a column, or use %in%")
        return function(*values, **options)

    return apply


def _setting(value: Any) -> Any:
    """Whole numbers become integers, to serve as degrees or counts."""
    if isinstance(value, list):
        return list(map(_setting, value))
    return int(value) if isinstance(value, float) and value % 1 == 0 and value < 2**53 else value


def _numeric(function: Function, count: int | None = 1) -> Function:
    def apply(*values: Any) -> Any:
        if count not in (None, len(values)):  # NumPy would write its result into another
            raise TypeError(f"a function of {count} argument(s) was given {len(values)}")
        return function(*map(numbers, values))

    return _by_row(apply)


def _logical(truth: Any, missing: Any) -> Any:
    """Booleans, unless some are missing."""
    return np.where(missing, np.nan, truth) if np.any(missing) else np.asarray(truth, bool)


def _both(left: Any, right: Any) -> Any:
    truth = (left != 0) & (right != 0)
    return _logical(truth, truth & (np.isnan(left) | np.isnan(right)))


def _either(left: Any, right: Any) -> Any:
    truth = (np.abs(left) > 0) | (np.abs(right) > 0)
    return _logical(truth, ~truth & (np.isnan(left) | np.isnan(right)))


def as_series(value: Any) -> Any:
    is_array = isinstance(value, np.ndarray | pd.api.extensions.ExtensionArray)
    return pd.Series(value, copy=True) if is_array and value.ndim == 1 else value


def _arithmetic(function: Function, left: Any, right: Any) -> Any:
    if _is_numeric(left) and _is_numeric(right):
        return function(numbers(left), numbers(right))
    if any(is_vector(side) and side.dtype.kind in "mM" for side in (left, right)):
        return function(as_series(left), as_series(right)).array
    if function is operator.add and not _is_numeric(left) and not _is_numeric(right):
        return np.asarray(left, object) + np.asarray(right, object)  # joins text
    return function(numbers(left), numbers(right))  # names what is not a number


def _check_comparable(left: Any, right: Any) -> None:
    if _is_numeric(left) != _is_numeric(right):
        raise TypeError("it compares numbers with something else. Check the quotes")


def _compare(function: Function, left: Any, right: Any) -> Any:
    _check_comparable(left, right)
    factors = [side for side in (left, right) if isinstance(side, pd.Categorical)]
    if factors and function in (operator.eq, operator.ne):  # whatever their sets of levels
        left, right = (np.asarray(side) if is_vector(side) else side for side in (left, right))
    if not factors and _is_numeric(left):
        truth = function(numbers(left), numbers(right))
    else:
        truth = function(as_series(left), as_series(right))
    missing = pd.isna(left) | pd.isna(right)
    return _logical(truth.fillna(False) if isinstance(truth, pd.Series) else truth, missing)


def _among(values: Any, choices: Any) -> Any:
    if is_vector(choices):
        raise TypeError("%in% takes a list, such as c(1, 2), not a column")
    choices = _combine(choices)
    _check_comparable(values, choices)
    if _is_numeric(values):
        return np.isin(np.asarray(values, np.float64), numbers(choices))
    return pd.Series(values).isin(choices).to_numpy(bool)


def _if_else(test: Any, yes: Any, no: Any) -> Any:
    test = numbers(test)
    if _is_numeric(yes) and _is_numeric(no):
        yes, no = np.asarray(yes), np.asarray(no)
        chosen = np.where(test != 0, numbers(yes), numbers(no))
        if yes.dtype == no.dtype == bool:
            return _logical(chosen, np.isnan(test))
    else:
        chosen = np.where(test != 0, np.asarray(yes, object), np.asarray(no, object))
    return np.where(np.isnan(test), np.nan, chosen)


def _logarithm(x: Any, base: Any = None) -> Any:
    exact = None if is_vector(base) else {None: np.log, 2: np.log2, 10: np.log10}.get(base)
    return exact(numbers(x)) if exact else np.log(numbers(x)) / np.log(numbers(base))


def numpy_round(x: Any, decimals: int = 0) -> Any:
    return np.round(numbers(x), decimals)


def _round(x: Any, digits: int = 0, decimals: int = 0) -> Any:
    """As in R, to the nearer decimal as floats hold it: 0.15 is nearer to 0.1. Ties go to even."""
    x, scale = numbers(x), np.float64(10) ** (digits or decimals)
    down, up = np.floor(x * scale), np.ceil(x * scale)
    below, above = x - down / scale, up / scale - x
    return np.where((below < above) | ((below == above) & (down % 2 == 0)), down, up) / scale


def _clip(x: Any, a_min: Any = None, a_max: Any = None, **bounds: Any) -> Any:
    limits = (bounds.pop("min", a_min), bounds.pop("max", a_max))
    if bounds:
        raise TypeError(f"clip() takes no {next(iter(bounds))}=")
    return np.clip(numbers(x), *(None if limit is None else numbers(limit) for limit in limits))


def _combine(*values: Any) -> list[Any]:
    if any(map(is_vector, values)):
        raise TypeError("c() takes constants, not columns")
    lists = (value if isinstance(value, list | tuple) else [value] for value in values)
    return [item for items in lists for item in items]


def _sequence(start: float, to: float, by: float | None = None, length_out: int = 0) -> Any:
    if length_out:
        by = (to - start) / max(length_out - 1, 1)
    by = (1 if to >= start else -1) if by is None else by
    count = length_out or int((to - start) / by + 1e-10) + 1
    if not 0 < count <= _MAX_SEQUENCE:
        raise ValueError(f"a sequence must have from 1 to {_MAX_SEQUENCE:,} values")
    return _setting(np.clip(start + by * np.arange(count), min(start, to), max(start, to)).tolist())


def _summary(function: Function, pools: bool = False) -> Function:
    """Missing values are left out, since their rows will be. `pools` joins all the arguments."""

    def apply(*values: Any, na_rm: bool = True, **options: Any) -> Any:
        count = len(values) if pools else 1
        parts = ([*each.values()] if isinstance(each, dict) else each for each in values[:count])
        x = np.concatenate([np.ravel(numbers(part)) for part in parts])
        return np.asarray(function(x[~np.isnan(x)], *values[count:], **options)).tolist()

    return apply


def _sum(*values: Any, na_rm: bool = True) -> Any:
    if len(values) == 1 and isinstance(values[0], list | tuple):  # Python's sum([a, b])
        return reduce(OPERATORS[ast.Add], values[0], 0)
    return _summary(np.sum, pools=True)(*values)


def _as_text(x: Any) -> Any:
    labels = pd.Series(x, dtype=object).map(lambda v: str(_setting(plain(v))), na_action="ignore")
    return labels.to_numpy(object)


OPERATORS: dict[type[ast.AST], Function] = {
    **{
        kind: _by_row(partial(_arithmetic, function))
        for kind, function in (
            *((ast.Add, operator.add), (ast.Sub, operator.sub), (ast.Mult, operator.mul)),
            *((ast.Div, operator.truediv), (ast.FloorDiv, operator.floordiv)),
            *((ast.Mod, operator.mod), (ast.Pow, operator.pow)),
        )
    },
    **{
        kind: _by_row(partial(_compare, function))
        for kind, function in (
            *((ast.Eq, operator.eq), (ast.NotEq, operator.ne), (ast.Lt, operator.lt)),
            *((ast.LtE, operator.le), (ast.Gt, operator.gt), (ast.GtE, operator.ge)),
        )
    },
    ast.In: _among,
    ast.MatMult: _by_row(_sequence),
    ast.BitAnd: _numeric(_both, 2),
    ast.BitOr: _numeric(_either, 2),
    ast.Invert: _numeric(lambda x: _logical(x == 0, np.isnan(x))),
    ast.USub: _numeric(np.negative),
    ast.UAdd: _numeric(np.positive),
}

_UFUNCS = (
    *("abs", "sign", "sqrt", "cbrt", "square", "power", "reciprocal", "floor", "ceil"),
    *("exp", "exp2", "expm1", "log2", "log10", "log1p", "minimum", "maximum"),
    *("sin", "cos", "tan", "arcsin", "arccos", "arctan", "sinh", "cosh", "tanh"),
    *("arcsinh", "arccosh", "arctanh"),
)
# Each may be written with or without "np.".
FROM_NUMPY: dict[str, Function] = {
    **{name: _numeric(getattr(np, name), getattr(np, name).nin) for name in _UFUNCS},
    "log": _by_row(_logarithm),
    "round": _by_row(_round),
    "clip": _by_row(_clip),
    "where": _by_row(_if_else),
}
FROM_R: dict[str, Function] = {
    **{
        f"a{name}": FROM_NUMPY[f"arc{name}"]
        for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")
    },
    "ceiling": FROM_NUMPY["ceil"],
    "ifelse": FROM_NUMPY["where"],
    "trunc": _numeric(np.trunc),
    "pmin": _numeric(lambda *values: reduce(np.minimum, values), None),
    "pmax": _numeric(lambda *values: reduce(np.maximum, values), None),
    "xor": _numeric(lambda a, b: _logical((a != 0) != (b != 0), np.isnan(a) | np.isnan(b)), 2),
    "qlogis": _numeric(lambda p: np.log(p / (1 - p))),
    "plogis": _numeric(lambda x: 1 / (1 + np.exp(-x))),
    "as_logical": _numeric(lambda x: _logical(x != 0, np.isnan(x))),
    "is_na": lambda x: np.asarray(pd.isna(x)),
    "as_character": _as_text,
    "as_Date": lambda x: pd.to_datetime(x, format="ISO8601"),
    "c": _combine,
    "seq": lambda *values, **options: _sequence(
        *([options.pop("from_")] if "from_" in options else []), *values, **options
    ),
    "length": len,
    "sum": _sum,
    "min": _summary(np.min, pools=True),
    "max": _summary(np.max, pools=True),
    "range": _summary(lambda x: [x.min(), x.max()], pools=True),
    "mean": _summary(lambda x: x.mean()),
    "median": _summary(lambda x: np.median(x)),
    "sd": _summary(lambda x: x.std(ddof=1)),
    "var": _summary(lambda x: x.var(ddof=1)),
    "IQR": _summary(lambda x: np.ptp(np.quantile(x, [0.25, 0.75]))),
    "quantile": _summary(lambda x, probs=(0, 0.25, 0.5, 0.75, 1): np.quantile(x, probs)),
}
