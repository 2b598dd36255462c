"""The scalings, polynomials and splines of formulas. formulaic supplies most of the bases.

Each takes `learned`, which it fills on the training rows and finds filled on new ones.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from beamstep.inputs.factors import Learned
from beamstep.inputs.operations import Function, is_vector, numbers
from beamstep.inputs.tables import Floats, check_cells
from beamstep.inputs.variables import MAX_LEVELS


def _of_numbers(transform: Function) -> Function:
    """It learns from the rows that have a value, and the others stay missing."""

    def apply(x: Any, *settings: Any, learned: Learned, **options: Any) -> Any:
        if not is_vector(x) or any(map(is_vector, (*settings, *options.values()))):
            raise TypeError("its first argument must be a column, and the others constants")
        x = numbers(x)
        missing = np.isnan(x) if x.ndim == 1 else np.isnan(x).any(axis=1)
        if not learned and np.isinf(x).any():
            raise ValueError("it is given an infinite value (inf). Correct or remove those rows")
        if not missing.any():
            return transform(x, *settings, learned=learned, **options)
        known = transform(x[~missing], *settings, learned=learned, **options)
        values = np.full((len(x), *known.shape[1:]), np.nan)
        values[~missing] = known
        return values

    return apply


def _formulaic(name: str, x: Floats, *settings: Any, learned: Learned, **options: Any) -> Floats:
    from formulaic.transforms import TRANSFORMS

    values = TRANSFORMS[name](x, *settings, _state=learned, **options)
    values = getattr(values, "__wrapped__", values)
    return (
        np.column_stack(list(values.values())) if isinstance(values, dict) else np.asarray(values)
    )


def _check_count(x: Floats, value: Any, name: str, least: int) -> int:
    if value not in range(least, MAX_LEVELS + 1):
        raise ValueError(f"{name} must be a whole number from {least} to {MAX_LEVELS:,}")
    check_cells(len(x), int(value), "It")
    return int(value)


def _scale(
    x: Floats, center: Any = True, scale: Any = True, ddof: float = 1, *, learned: Learned
) -> Floats:
    """Each of `center` and `scale` is a number, or says whether to learn one."""
    if not learned:
        origin = x.mean(axis=0) if center is True else numbers(center)
        spread = np.sqrt(((x - origin) ** 2).sum(axis=0) / (len(x) - ddof))
        learned.update(center=origin, scale=spread if scale is True else numbers(scale or 1))
    return np.asarray((x - learned["center"]) / learned["scale"])


def _center(x: Floats, *, learned: Learned) -> Floats:
    return _scale(x, scale=False, learned=learned)


def _standardize(
    x: Floats, center: Any = True, rescale: Any = True, ddof: float = 0, *, learned: Learned
) -> Floats:
    return _scale(x, center, rescale, ddof, learned=learned)


def _polynomial(x: Floats, degree: int = 1, raw: bool = False, *, learned: Learned) -> Floats:
    degree = _check_count(x, degree, "the degree", 1)
    if not learned and not raw and degree >= len(np.unique(x)):
        raise ValueError("the degree must be less than the number of distinct values")
    return _formulaic("poly", x, degree, raw, learned=learned)


def _knots(x: Floats, df: Any, spent: int, knots: Any, lower: Any, upper: Any) -> list[float]:
    """The bounds, with `knots` between them, or else df - spent quantiles."""
    lower, upper = x.min() if lower is None else lower, x.max() if upper is None else upper
    if not lower < upper:
        raise ValueError("a spline needs a range of values")
    if knots is not None:
        inner = np.sort(np.ravel(numbers(knots)))
        if not ((lower <= inner) & (inner <= upper)).all():
            raise ValueError(f"the knots must lie between {lower:g} and {upper:g}")
    else:
        count = 0 if df is None else _check_count(x, df, "df", max(spent, 1)) - spent
        inner = np.quantile(x[(lower <= x) & (x <= upper)], np.linspace(0, 1, count + 2)[1:-1])
    # Ties can put a quantile on a bound, where a knot adds only an aliased column.
    return [float(lower), *inner[(lower < inner) & (inner < upper)].tolist(), float(upper)]


def _b_spline(
    x: Floats,
    df: int | None = None,
    knots: Any = None,
    degree: int = 3,
    include_intercept: bool = False,
    lower_bound: float | None = None,
    upper_bound: float | None = None,
    extrapolation: str = "extend",
    *,
    intercept: bool = False,
    Boundary_knots: Sequence[float] | None = None,
    learned: Learned,
) -> Floats:
    """Past the bounds, it continues the outer polynomials."""
    degree, whole = _check_count(x, degree, "the degree", 0), intercept or include_intercept
    if not learned:
        lower, upper = sorted(Boundary_knots) if Boundary_knots else (lower_bound, upper_bound)
        edges = _knots(x, df, degree + whole, knots, lower, upper)
        padded = np.pad(edges, degree, mode="edge").tolist()
        learned.update(knots=padded, lower_bound=edges[0], upper_bound=edges[-1])
    options = {"degree": degree, "include_intercept": whole, "extrapolation": extrapolation}
    return _formulaic("bs", x, learned=learned, **options)


def _natural_spline(
    x: Floats,
    df: int | None = None,
    knots: Any = None,
    intercept: bool = False,
    Boundary_knots: Sequence[float] | None = None,
    *,
    learned: Learned,
) -> Floats:
    """The sums of cubic B-splines that have no curvature at the bounds, and go on straight."""
    from scipy.interpolate import BSpline

    if not learned:
        lower, upper = sorted(Boundary_knots) if Boundary_knots else (None, None)
        learned["knots"] = _knots(x, df, 1 + intercept, knots, lower, upper)
    edges = np.pad(learned["knots"], 3, mode="edge")
    basis = np.eye(len(edges) - 4)[:, 0 if intercept else 1 :]
    curvature = BSpline(edges, basis, 3)(edges[[0, -1]], nu=2)
    straight = np.linalg.qr(curvature.T, mode="complete")[0][:, 2:]
    spline, inside = BSpline(edges, basis @ straight, 3), np.clip(x, edges[0], edges[-1])
    return np.asarray(spline(inside) + (x - inside)[:, None] * spline(inside, nu=1))


def _restricted_spline(x: Floats, parms: Any = 5, *, learned: Learned) -> Floats:
    """x, then truncated cubes that cancel in the tails, over the knots' squared range."""
    if not learned:
        is_list = isinstance(parms, list | tuple)
        found = parms if is_list else _default_knots(x, _check_count(x, parms, "knots' count", 3))
        learned["knots"] = np.unique(numbers(list(found))).tolist()
    knots = np.array(learned["knots"])
    if len(knots) < 3:
        raise ValueError("it needs 3 distinct knots. List them, as in rcs(x, c(1, 2, 5))")
    cubes = np.maximum(x[:, None] - knots, 0) ** 3 / (knots[-1] - knots[0]) ** 2
    share = (knots[-1] - knots[:-2]) / (knots[-1] - knots[-2])
    tails = (share - 1) * cubes[:, -1:] - share * cubes[:, -2:-1]
    return np.column_stack([x, cubes[:, :-2] + tails])


def _default_knots(x: Floats, count: int) -> list[float]:
    """Where rms puts them: at evenly spaced quantiles, away from the ends of the data."""
    values, counts = np.unique(x, return_counts=True)
    if len(values) <= count + 2:
        return list(values[1:-1])
    # If only the least or the greatest value has 5% of the rows, its neighbour is a knot.
    heavy = counts / len(x) >= 0.05
    low, high = heavy[[0, -1]].tolist() if not heavy[1:-1].any() else (False, False)
    fixed = [*values[1 : 1 + low], *values[-2 : -2 + high]]
    rest = np.sort(x[(x >= values[2 * low]) & (x <= values[-1 - 2 * high])])
    free, margin = count - len(fixed), 0.1 if count == 3 else 0.05 if count < 7 else 0.025
    knots = np.quantile(rest, np.linspace(margin if free > 2 else 0.5, 1 - margin, free))
    if len(set(knots)) < min(free, 3):
        knots = np.quantile(rest, np.linspace(margin, 1 - margin, 2 * free))
    if free > 1 and len(rest) < 100:  # few rows: the outer knots are the fifth from each end
        knots[0] = knots[0] if low else rest[:5][-1]
        knots[free - 1] = knots[free - 1] if high else rest[-5:][0]
    return [*fixed, *knots]


def _cubic_spline(name: str) -> Function:
    def spline(x: Floats, *settings: Any, learned: Learned, **options: Any) -> Floats:
        if learned.get("constraints") is not None:
            learned["constraints"] = np.array(learned["constraints"])
        elif not learned and (df := settings[0] if settings else options.get("df")) is not None:
            _check_count(x, df, "df", 3 - (name == "cc") - ("constraints" in options))
        basis = _formulaic(name, x, *settings, learned=learned, **options)
        # Without a constraint the columns sum to 1, so the intercept stands for the first.
        return basis[:, learned.setdefault("first", int(learned["constraints"] is None)) :]

    return spline


TRANSFORMS: dict[str, Function] = {
    "center": _of_numbers(_center),
    "scale": _of_numbers(_scale),
    "standardize": _of_numbers(_standardize),
    "poly": _of_numbers(_polynomial),
    "bs": _of_numbers(_b_spline),
    "ns": _of_numbers(_natural_spline),
    "rcs": _of_numbers(_restricted_spline),
    **{name: _of_numbers(_cubic_spline(name)) for name in ("cr", "cs", "cc")},
}
