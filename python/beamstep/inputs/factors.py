"""The functions of formulas that read a column's type, or make a factor.

Each takes `learned`, which it fills on the training rows and finds filled on new ones.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from beamstep.inputs.arguments import listing
from beamstep.inputs.lazy import pd
from beamstep.inputs.operations import numbers
from beamstep.inputs.tables import Table, check_unique
from beamstep.inputs.variables import (
    MAX_LEVELS,
    Levels,
    as_numbers,
    distinct,
    holds_numbers,
    level_codes,
    matching_levels,
    plain,
)

Learned = dict[str, Any]


def is_logical(table: Table, name: str) -> bool:
    if isinstance(table.values, np.ndarray):
        return name in table.logical
    values = table.column(name)
    if values.dtype == object:
        return bool(pd.api.types.infer_dtype(values, skipna=True) == "boolean")
    return bool(values.dtype.kind == "b")


def read_column(table: Table, name: str, *, learned: Learned) -> Any:
    """A column in the type that it had in training, whatever type it comes in."""
    values, label = table.column(name), f"column {name!r}"
    if not learned:
        learned.update(_type_of(values), logical=is_logical(table, name))
    match learned["type"]:
        case "number":
            if not holds_numbers(values):
                parsed = pd.to_numeric(np.asarray(values, object), errors="coerce")
                values = parsed if (pd.isna(parsed) == pd.isna(values)).all() else values
            values = as_numbers(values, label)
            is_boolean = learned["logical"] and ((values == 0) | (values == 1)).all()
            return values.astype(bool) if is_boolean else values
        case "factor":
            levels = tuple(learned["levels"])
            if not learned["ordered"]:  # a new level needs no place among the others
                levels += _new_levels(distinct(values)[1], levels)
            codes = level_codes(values, levels, label)
            return pd.Categorical.from_codes(codes, levels, ordered=learned["ordered"])
        case "date":
            if holds_numbers(values):
                raise TypeError(f"{label} held dates in training, but now holds numbers")
            dates = pd.DatetimeIndex(pd.to_datetime(values, format="ISO8601"))
            if dates.tz is None:
                return dates.tz_localize(learned["zone"]).array
            zoned = (
                dates.tz_convert(learned["zone"]) if learned["zone"] else dates.tz_localize(None)
            )
            return zoned.array
        case "text":
            values = pd.Series(values).to_numpy(object, na_value=np.nan)
            if holds_numbers(values) and not pd.isna(values).all():
                raise TypeError(f"{label} held text in training, but now holds numbers")
    return values


def _new_levels(found: Sequence[Any], levels: Levels) -> Levels:
    known = matching_levels(found, levels)
    return tuple(level for level in found if level not in known)


def _type_of(values: Any) -> Learned:
    if isinstance(values, pd.Categorical):
        levels = list(map(plain, values.categories))
        return {"type": "factor", "levels": levels, "ordered": bool(values.ordered)}
    if holds_numbers(values):
        return {"type": "number"}
    if values.dtype.kind == "M":
        zone = pd.DatetimeIndex(values).tz
        return {"type": "date", "zone": zone and str(zone)}
    return {"type": "text" if pd.api.types.infer_dtype(values) == "string" else "other"}


def _levels_of(x: Any) -> list[Any]:
    levels = list(distinct(x)[1])
    is_whole = all(isinstance(level, float) and level.is_integer() for level in levels)
    return list(map(int, levels)) if is_whole else levels


def factor(
    x: Any, levels: Any = None, labels: Any = None, ordered: bool | None = None, *, learned: Learned
) -> Any:
    if not learned:
        found = _levels_of(x)
        if len(found) > MAX_LEVELS:
            raise ValueError(f"it has {len(found):,} levels, past the limit of {MAX_LEVELS:,}")
        if levels is not None:
            listed = matching_levels(found, tuple(levels))
            if unlisted := [level for level in found if level not in listed]:
                raise ValueError(f"levels= lacks {listing(unlisted)}")
        learned["levels"] = found if levels is None else list(levels)
    levels = learned["levels"]
    ordered = getattr(x, "ordered", False) if ordered is None else ordered
    if labels is None and (new := _new_levels(_levels_of(x), tuple(levels))):
        # The formula's encoding judges a new level. It has no place in an order.
        levels, ordered = [*levels, *new], False
    return _labelled(level_codes(x, tuple(levels), "it"), levels, labels, ordered)


def _labelled(codes: Any, levels: list[Any], labels: Any, ordered: bool) -> Any:
    """Levels that share a label are merged."""
    if labels is not None and (isinstance(labels, str) or len(labels) != len(levels)):
        raise ValueError(f"labels= must list one label for each of the {len(levels)} levels")
    merged, names = pd.factorize(np.array(levels if labels is None else labels, object))
    return pd.Categorical.from_codes(np.append(merged, -1)[codes], names.tolist(), ordered=ordered)


def interaction(*parts: Any, sep: str = ".", drop: bool = True, learned: Learned) -> Any:
    """One factor of the combinations that occur. As in R, the first part varies fastest."""
    own = learned.setdefault("parts", [{} for _ in parts])
    made = [factor(part, learned=each) for part, each in zip(parts, own, strict=True)]
    codes = np.column_stack([each.codes for each in reversed(made)])
    is_known = (codes >= 0).all(axis=1)
    cells, places = np.unique(codes[is_known], axis=0, return_inverse=True)
    names = [
        sep.join(str(each.categories[at]) for each, at in zip(made, cell[::-1], strict=True))
        for cell in cells
    ]
    check_unique(names, "combined level")
    combined = np.full(len(codes), -1)
    combined[is_known] = places.ravel()
    return pd.Categorical.from_codes(combined, names)


def treatment(reference: Any = None, base: Any = None) -> Any:
    return base if reference is None else reference


def with_reference(x: Any, contrasts: Any = None, *, levels: Any = None, learned: Learned) -> Any:
    """C(x): a factor, whose reference is the level that `contrasts` names or else the first."""
    values = factor(x, levels, ordered=False, learned=learned)
    if contrasts is None:
        return values
    order = values.categories.tolist()
    places = matching_levels([contrasts], tuple(order))
    if contrasts not in places:
        raise ValueError(f"the reference {contrasts!r} is not a level ({listing(order)})")
    reference = order.pop(places[contrasts])
    return values.reorder_categories([reference, *order])


def relevel(x: Any, ref: Any, *, learned: Learned) -> Any:
    """As in R, a number gives the reference by its position, from 1."""
    if not isinstance(ref, str):
        if not learned:
            learned["levels"] = _declared_levels(x)
        if ref not in range(1, len(learned["levels"]) + 1):
            raise ValueError(f"ref={ref} is no position among the levels. Put a level in quotes")
        ref = learned["levels"][int(ref) - 1]
    return with_reference(x, ref, learned=learned)


def _declared_levels(x: Any) -> list[Any]:
    return list(map(plain, x.categories)) if isinstance(x, pd.Categorical) else _levels_of(x)


def as_numeric(x: Any, *, learned: Learned) -> Any:
    """As in R, a factor gives its levels' positions from 1, and a date its days since 1970."""
    if isinstance(x, pd.Categorical):
        if not learned:
            learned["levels"] = _declared_levels(x)
        codes = level_codes(x, tuple(learned["levels"]), "it")
        return np.where(codes < 0, np.nan, codes + 1.0)
    kind = x.dtype.kind if hasattr(x, "dtype") else ""
    if kind in ("m", "M"):
        spans = pd.Series(x) if kind == "m" else pd.Series(x) - pd.Timestamp(0, tz=x.tz)
        return (spans / pd.Timedelta(days=1)).to_numpy(np.float64)
    return numbers(pd.to_numeric(x) if kind == "O" else x)


def cut(
    x: Any,
    breaks: Any,
    labels: Any = None,
    include_lowest: bool = False,
    right: bool = True,
    ordered_result: bool = False,
    *,
    learned: Learned,
) -> Any:
    """R's cut. A value outside the breaks is missing."""
    x = numbers(x)
    if not learned:
        learned["breaks"] = _breaks(x, breaks)
    edges = learned["breaks"]
    codes = np.searchsorted(edges, x, "left" if right else "right") - 1
    if include_lowest:
        codes[x == edges[0 if right else -1]] = 0 if right else len(edges) - 2
    codes[codes >= len(edges) - 1] = -1
    if labels is False:
        return np.where(codes < 0, np.nan, codes + 1.0)
    for digits in range(3, 18):
        texts = [f"{edge:.{digits}g}".replace("inf", "Inf") for edge in edges]
        if len(set(texts)) == len(texts):
            break
    names = [f"({low},{high}]" if right else f"[{low},{high})" for low, high in pairwise(texts)]
    if include_lowest:
        end = 0 if right else -1
        names[end] = f"[{names[end][1:-1]}]"
    return _labelled(codes, names, labels, ordered_result)


def _breaks(x: Any, breaks: Any) -> list[float]:
    if isinstance(breaks, list | tuple):
        edges = np.sort(numbers(breaks))
    elif breaks in range(2, MAX_LEVELS + 1):
        edges = np.linspace(np.nanmin(x), np.nanmax(x), int(breaks) + 1)
        edges[[0, -1]] += np.array([-1, 1]) * (edges[-1] - edges[0]) / 1000
    else:
        raise ValueError(f"breaks must be a list, or a count from 2 to {MAX_LEVELS:,}")
    if len(edges) < 2 or not (np.diff(edges) > 0).all():
        raise ValueError(f"the breaks must be two or more distinct numbers, not {listing(edges)}")
    return list(edges.tolist())
