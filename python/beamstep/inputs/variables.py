"""One column of the user's: numbers, or a factor and its indicator columns."""

import math
import re
from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np

from beamstep.inputs.arguments import listing
from beamstep.inputs.lazy import pd
from beamstep.inputs.tables import REAL_KINDS, Floats, Mask, Rows

Label: TypeAlias = str | int | float | bool
Levels: TypeAlias = tuple[Label, ...]

MAX_LEVELS = 5_000
GAP = "(missing)"  # the last level of a factor whose gaps are indicated
UNSEEN = -2  # the code of a level that the training rows lacked
_FEW_LEVELS = 10  # so few are taken for identifiers only if no value repeats
_NUMBER_OBJECTS = {"integer", "floating", "mixed-integer-float", "decimal", "boolean", "empty"}
_TEXT_OBJECTS = {"string", "mixed", "mixed-integer"}
# A number as people type it: 1,5  12%  $1,200  (3.0)  <0.1  1 000  2e-3
_DECORATION = r"[-+\u2212<>~($€£¥\s]{0,4}"
NUMBER_TEXT = re.compile(
    rf"{_DECORATION}[.,]?\d[\d.,'\u2019\s]{{0,40}}(?:[eE][-+]?\d+)?[-%)$€£¥\s]{{0,4}}"
)
_UNIT = re.compile(r"(?<=\d) ?[A-Za-zµ°/]{1,6}$")


def plain(value: Any) -> Label:
    """A level or class as JSON can hold it."""
    if isinstance(value, np.generic):
        value = value.item()
    return value if isinstance(value, str | int | float) else str(value)


def holds_numbers(values: Any) -> bool:
    if values.dtype.kind == "O":  # Arrow's decimals too
        return pd.api.types.infer_dtype(values, skipna=True) in _NUMBER_OBJECTS
    return values.dtype.kind in REAL_KINDS


def as_numbers(values: Any, name: str) -> Floats:
    """Return float64 values, with NaN for what is missing."""
    if isinstance(values, np.ndarray) and values.dtype.kind in REAL_KINDS:
        return np.asarray(values, dtype=np.float64)
    if isinstance(values, pd.Categorical):
        values = np.asarray(values)
    if not holds_numbers(values):
        present = pd.Series(values).dropna()
        if len(present):
            odd = present[pd.to_numeric(present.astype(str), errors="coerce").isna()]
            example = (odd if len(odd) else present).iloc[0]
            raise TypeError(f"{name} must hold real numbers, but it holds {plain(example)!r}.")
    return np.asarray(pd.Series(values).to_numpy(np.float64, na_value=np.nan))


def all_finite(numbers: Floats) -> bool:
    """Without a mask: a NaN counts as both the least and the greatest."""
    return not len(numbers) or bool(
        numbers[numbers.argmin()] > -np.inf and numbers[numbers.argmax()] < np.inf
    )


def has_missing(values: Any) -> bool:
    if type(values) is np.ndarray and values.dtype.kind == "f" and len(values):
        return math.isnan(values.flat[values.argmax()])  # a NaN counts as the greatest
    return bool(find_missing(values).any())


def find_missing(values: Any) -> Mask:
    """Mark the rows that lack a value."""
    numbers = isinstance(values, np.ndarray) and values.dtype.kind in REAL_KINDS
    missing = np.isnan(values) if numbers else pd.isna(values)
    return np.asarray(missing if missing.ndim == 1 else missing.any(axis=1))


def distinct(values: Any) -> tuple[Rows, Levels]:
    """Number the values that occur, in a categorical's own order or else sorted."""
    codes, found = _factorize(values, sort=True)
    return codes, tuple(map(plain, found))


def _factorize(values: Any, sort: bool = False) -> tuple[Rows, list[Any]]:
    """As pandas', which would hash a categorical's codes though they are numbers already."""
    if not isinstance(values, pd.Categorical):
        codes, found = pd.factorize(values, sort=sort)
        return codes, found.tolist()
    categories, shifted = values.categories.tolist(), values.codes.astype(np.intp) + 1
    used = np.flatnonzero(np.bincount(shifted)[1:])
    renumbered = np.full(len(categories) + 1, -1)
    renumbered[used + 1] = np.arange(len(used))
    return renumbered[shifted], [categories[at] for at in used.tolist()]


def learn_levels(values: Any, name: str, accepted: bool = False) -> Levels | None:
    """Return a factor's levels, the reference first, or None for a column of numbers.

    Text that was `accepted` as a factor among all the rows stays one in any part of them.
    """
    if holds_numbers(values):
        return None
    levels, counts = count_levels(values, name)
    check_levels(levels, counts, accepted or isinstance(values, pd.Categorical), name)
    return levels


def count_levels(values: Any, name: str) -> tuple[Levels, Rows]:
    """Return a factor's levels, and how many rows have each."""
    declared = isinstance(values, pd.Categorical)
    if not declared and pd.api.types.infer_dtype(values, skipna=True) not in _TEXT_OBJECTS:
        raise TypeError(
            f"Column {name!r} holds {pd.api.types.infer_dtype(values, skipna=True)} values, which "
            "are neither real numbers nor categories. Convert it, or exclude it."
        )
    try:
        codes, levels = distinct(values)
    except TypeError as error:
        raise TypeError(
            f"Column {name!r} holds values that are neither numbers nor text ({error}). "
            "Convert it, or exclude it."
        ) from error
    return levels, np.bincount(codes[codes >= 0])


def check_levels(levels: Levels, counts: Rows, declared: bool, name: str) -> None:
    """`declared` says that the user made the column categorical."""
    if not declared:
        _check_text(levels, counts, name)
    if len(levels) > MAX_LEVELS:
        raise ValueError(
            f"Column {name!r} has {len(levels):,} levels, past the limit of {MAX_LEVELS:,}. "
            "Merge its rare levels, or exclude it."
        )


def _check_text(levels: Levels, counts: Rows, name: str) -> None:
    """Refuse text that would make a meaningless factor."""
    examined = levels[:MAX_LEVELS]
    texts = [str(level) for level in examined]
    if len(levels) > _FEW_LEVELS:  # a few doses are a factor, but many weights are a measurement
        texts = [_UNIT.sub("", text) for text in texts]
    numeric = np.array([NUMBER_TEXT.fullmatch(text) is not None for text in texts])
    rows, counts = int(counts.sum()), counts[:MAX_LEVELS]
    remedy = "If it is a factor, declare it categorical"
    if 2 * numeric.sum() > len(examined) or 2 * counts[numeric].sum() > counts.sum():
        numbers = [level for level, is_number in zip(examined, numeric, strict=True) if is_number]
        words = [level for level, is_number in zip(examined, numeric, strict=True) if not is_number]
        among = f", beside {listing(words, 3)}" if words else ""
        raise ValueError(
            f"Column {name!r} holds numbers written as text, such as {listing(numbers[:3])}"
            f"{among}. Convert it to numbers. {remedy}."
        )
    if 2 * len(levels) > rows and (len(levels) > _FEW_LEVELS or len(levels) == rows):
        raise ValueError(
            f"Column {name!r} looks like identifiers: {len(levels):,} different values in "
            f"{rows:,} rows, such as {listing(levels[:3])}. Exclude it. {remedy}."
        )


def matching_levels(labels: Iterable[Label], levels: Levels) -> dict[Label, int]:
    """Where each known label is among the levels. 2 and "2" match, unless "2.0" is a level too."""
    position = {level: place for place, level in enumerate(levels)}
    unseen = [label for label in labels if label not in position]
    if unseen:
        alike: dict[tuple[bool, float | None], list[int]] = {}
        for place, level in enumerate(levels):
            alike.setdefault((isinstance(level, str), _as_number(level)), []).append(place)
        for label in unseen:
            number = _as_number(label)
            places = alike.get((not isinstance(label, str), number), [])
            if number is not None and len(places) == 1:
                position[label] = places[0]
    return position


def _as_number(label: Label) -> float | None:
    try:
        return float({"true": 1, "false": 0}.get(str(label).lower(), label))
    except ValueError:
        return None


def level_codes(
    values: Any, levels: Levels, name: str, what: str = "level", unseen: list[Label] | None = None
) -> Rows:
    """Return each value's position among the levels, or -1 where it is missing and no GAP is.

    Any other value is refused. Or, given a list `unseen`, it joins that and has the code UNSEEN.
    """
    if isinstance(values, np.ndarray) and values.dtype.kind in REAL_KINDS:
        numbers = np.unique(values)
        codes, found = numbers.searchsorted(values), numbers.tolist()
        if found and math.isnan(found[-1]):
            found.pop()  # its code now reads the -1 below
    else:
        codes, found = _factorize(values)
    labels = [plain(value) for value in found]
    position = matching_levels(labels, levels)
    others = [label for label in labels if label not in position]
    if unseen is not None:
        unseen += others
    elif others:
        raise ValueError(
            f"{name} has the {what} {listing(others)}, which the training rows did not have. "
            f"They had {listing(levels)}."
        )
    gap = len(levels) - 1 if levels[-1:] == (GAP,) else -1
    places = [position.get(label, UNSEEN) for label in labels]
    return np.asarray(np.array([*places, gap], np.intp)[codes])


def write_indicators(
    zeros: Floats, places: Rows, levels: Rows, codes: Rows, shares: tuple[float, ...] | None
) -> None:
    """Make the columns `places` the indicators of these distinct levels.

    An unseen level gets the `shares` of all levels.
    """
    place_of = np.full(max(levels.max(), codes.max(initial=0)) + 1 - UNSEEN, -1)
    place_of[levels] = places
    columns = place_of[codes]
    rows = np.flatnonzero(columns >= 0)
    zeros[rows, columns[rows]] = 1
    zeros[np.flatnonzero(codes < 0)[:, None], places] = np.nan
    if shares is not None and (unseen := np.flatnonzero(codes == UNSEEN)).size:
        zeros[unseen[:, None], places] = np.array(shares)[levels]


def with_gap_level(levels: Levels) -> Levels:
    return (*(level for level in levels if level != GAP), GAP)


def learn_fills(numbers: Floats) -> tuple[float, ...]:
    """Of rows x columns: each column's mean. With an indicator, no fit depends on the fill."""
    known = numbers[np.isfinite(numbers).all(axis=1)]
    return tuple((known.sum(axis=0) / max(len(known), 1)).tolist())


def learn_span(numbers: Floats) -> tuple[float, ...]:
    """The least, the median and the greatest of the finite numbers, if there are any."""
    known = numbers[np.isfinite(numbers)]
    return (float(known.min()), float(np.median(known)), float(known.max())) if len(known) else ()


def indicated(numbers: Floats, fills: tuple[float, ...]) -> Floats:
    """The columns with their gaps filled, and then the indicator of the gaps."""
    missing = np.isnan(numbers).any(axis=1, keepdims=True)
    return np.hstack([np.where(missing, fills, numbers), missing])


def coded_levels(levels: Levels, full: bool = False) -> range:
    """The levels that get a column. A lone level keeps its constant one, which never enters."""
    return range(0 if full or len(levels) == 1 else 1, len(levels))
