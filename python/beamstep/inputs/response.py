"""The response of each family, checked and coded as the core reads it."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from beamstep import _core
from beamstep.families import FAMILIES
from beamstep.inputs.arguments import check_number, listing
from beamstep.inputs.lazy import is_pandas
from beamstep.inputs.tables import Floats, Mask, Rows
from beamstep.inputs.variables import (
    Levels,
    all_finite,
    as_numbers,
    distinct,
    holds_numbers,
    level_codes,
)
from beamstep.metrics import Observed

MAX_CLASSES = 100


def split_response(y: Any, family: str) -> list[Any]:
    """Return y's columns, or their names: for trials two, else one, or for cox two or three."""
    if y is None:
        raise TypeError("y is missing. Pass X and y, or a formula and data=.")
    has_trials = FAMILIES[family].response == "binary" and _has_two_columns(y)
    if not (FAMILIES[family].is_survival or has_trials):
        return [y]
    if hasattr(y, "to_pandas"):
        y = y.to_pandas().to_numpy()
    if is_pandas(y) and y.ndim == 2:
        parts = [column for _, column in y.items()]
    elif isinstance(y, np.ndarray) and y.dtype.names:  # scikit-survival puts the event first
        parts = sorted((y[field] for field in y.dtype.names), key=lambda part: part.dtype == bool)
    elif isinstance(y, tuple) or (isinstance(y, list) and y and isinstance(y[0], str)):
        parts = list(y)
    else:
        y = np.asarray(y)
        parts = [y[:, column] for column in range(y.shape[1])] if y.ndim == 2 else []
    if len(parts) not in (2, 3):
        raise ValueError(
            "For family='cox', y must have two columns: the time, then the event. "
            "Or three: the start, the stop and the event."
        )
    return parts


def _has_two_columns(y: Any) -> bool:
    """Whether y is a table of two, or a pair of columns or of their names."""
    if isinstance(y, tuple) and len(y) == 2:
        return isinstance(y[0], str) or np.ndim(y[0]) == 1
    return getattr(y, "shape", ())[1:] == (2,)


def is_paired(y: Any) -> bool:
    """Whether y has several columns, as a time with an event has."""
    if isinstance(y, Sequence) and not isinstance(y, str) and len(y):
        return np.ndim(y[0]) > 0 or (len(y) in (2, 3) and isinstance(y[0], str))
    shape: Any = getattr(y, "shape", ())
    return (len(shape) == 2 and shape[1] > 1) or bool(getattr(getattr(y, "dtype", 0), "names", 0))


def infer_family(values: Any) -> str:
    """The family of one column, or with None of a time and an event. Counts may be measurements."""
    if values is None:
        kind = "survival"
    elif getattr(values, "ordered", False) and len(distinct(values)[1]) > 2:
        kind = "grades"
    elif holds_numbers(values):
        numbers = as_numbers(values, "y")
        low, high = numbers.min(), numbers.max()
        is_binary = low < high and np.all((numbers == low) | (numbers == high))
        kind = "binary" if is_binary else "measurement"
    else:
        kind = "binary" if len(distinct(values)[1]) == 2 else "classes"
    return next(name for name, family in FAMILIES.items() if family.response == kind)


def check_power(power: Any, family: str) -> float | None:
    """The core knows its range."""
    if power is None:
        return FAMILIES[family].power
    if FAMILIES[family].power is None:
        raise ValueError(f"power has no meaning for family={family!r}. It is for 'tweedie'.")
    return check_number(power, "power")


def _check_order(values: Any, classes: Levels) -> None:
    """Words that merely came out in the order of the alphabet would give a wrong model."""
    words = [label for label in classes if isinstance(label, str)]
    if len(classes) > 2 and words and words == sorted(words) and not getattr(values, "ordered", 0):
        raise ValueError(
            f"y's classes ({listing(classes)}) have no stated order. Give them from the lowest: "
            "pd.Categorical(y, [...], ordered=True), or ordered(y, c(...)) in a formula."
        )


def learn_classes(values: Any, family: str) -> Levels | None:
    """The classes in order. The first is the reference, so a binomial's event is the second."""
    if not FAMILIES[family].has_classes:
        return None
    if isinstance(values, np.ndarray) and values.dtype.kind in "biuf":
        classes: Levels = tuple(np.unique(values).tolist())
    else:
        _, classes = distinct(values)
    if len(classes) < 2:
        raise ValueError(f"y has only one class, {listing(classes)}. A model needs two.")
    if FAMILIES[family].response == "binary" and len(classes) > 2:
        raise ValueError(
            f"family='binomial' needs two classes, but y has {len(classes)}: {listing(classes)}. "
            "Use family='multinomial' for more classes, or 'gaussian' for a measurement."
        )
    measured = any(isinstance(label, float) and not label.is_integer() for label in classes)
    if FAMILIES[family].has_thresholds:
        _check_order(values, classes)
        measured = False  # half marks have an order too
    if len(classes) > MAX_CLASSES or (measured and len(classes) > 2):
        raise ValueError(
            f"y has {len(classes):,} different values ({listing(classes, 3)}), but {family} "
            f"takes at most {MAX_CLASSES} labels or whole numbers. Use family='gaussian' for a "
            "measurement."
        )
    if any(isinstance(label, float) and np.isinf(label) for label in classes):
        raise ValueError("y holds an infinity, which is not a class.")
    return classes


def refuse_rows(wrong: Mask, values: Floats, rule: str, rows: Rows) -> None:
    """Name the first row that breaks a rule, by its position in the user's data."""
    if np.count_nonzero(wrong):
        first = int(wrong.argmax())
        raise ValueError(f"{rule}, but row {rows[first]} has {values[first]:.15g}.")


def finite_numbers(values: Any, name: str, rows: Rows) -> Floats:
    numbers = np.ascontiguousarray(as_numbers(values, name))
    if not all_finite(numbers):
        refuse_rows(~np.isfinite(numbers), numbers, f"{name} must be finite", rows)
    return numbers


def count_outcomes(parts: Sequence[Any], trials: Any, rows: Rows) -> Floats:
    """Rows x (events, others), from those two or from the events and the trials."""
    if len(parts) > 1 and trials is not None:
        raise ValueError("y has the events and the others, so leave trials out.")
    events = _counts(parts[0], "The events", rows)
    if trials is None:
        others = _counts(parts[1], "The non-events", rows)
    else:
        others = _counts(trials, "trials", rows) - events
        refuse_rows(others < 0, events, "The events must not exceed the trials", rows)
    return np.column_stack((events, others))


def _counts(values: Any, name: str, rows: Rows) -> Floats:
    numbers = finite_numbers(values, name, rows)
    whole = np.rint(numbers)
    is_wrong = (whole < 0) | (np.abs(numbers - whole) > 1e-9 * np.maximum(whole, 1))
    refuse_rows(is_wrong, numbers, f"{name} must be counts: whole numbers from 0", rows)
    return whole


def code_response(
    parts: Sequence[Any], family: str, classes: Levels | None, rows: Rows
) -> dict[str, Any]:
    """Return the fields of `Observed` that the response gives."""
    if classes is not None:
        codes = level_codes(parts[0], classes, "y", "class")
        return {"y": finite_numbers(np.where(codes < 0, np.nan, codes), "y", rows)}
    if FAMILIES[family].is_survival:
        return _code_survival(parts, family, rows)
    try:
        y = finite_numbers(parts[0], "y", rows)
    except TypeError as error:
        raise TypeError(f"{error} For classes, use family='binomial' or 'multinomial'.") from None
    return {"y": y if FAMILIES[family].least_squares else _checked(family, rows, y=y)}


def _code_survival(parts: Sequence[Any], family: str, rows: Rows) -> dict[str, Any]:
    place = "second" if len(parts) == 2 else "third"
    event = finite_numbers(parts[-1], f"The event (y's {place} column)", rows)
    if len(parts) == 2:
        name = "The time (y's first column)"
        y = finite_numbers(parts[0], name, rows)
        refuse_rows(y < 0, y, f"{name} must not be negative", rows)
        return {"y": _checked(family, rows, y=y, event=event), "event": np.rint(event)}
    start = finite_numbers(parts[0], "The start (y's first column)", rows)
    y = finite_numbers(parts[1], "The stop (y's second column)", rows)
    _checked(family, rows, y=y, event=event, start=start)
    # Starts and stops that differ by rounding tie with each other too.
    times = np.append(start, y)
    start, y = _checked(family, rows, y=times, event=np.zeros(len(times))).reshape(2, -1)
    return {"y": y, "event": np.rint(event), "start": start}


def _checked(family: str, rows: Rows, **response: Any) -> Floats:
    """y as the core reads it. An error names its row by the position in the user's data."""
    try:
        return (
            _core.checked_response(_core.Data(family=family, **response))
            if len(rows)
            else np.empty(0)
        )
    except ValueError as error:
        cause = re.sub(r"(?<=row )\d+", lambda row: str(rows[int(row[0])]), str(error))
        raise ValueError(f"For family={family!r}, {cause}.") from None


def check_informative(observed: Observed, family: str) -> None:
    """Refuse a training response that no term could explain."""
    y, event, offset = observed.y, observed.event, observed.offset
    if FAMILIES[family].least_squares:
        explained = y if offset is None else y - offset
        if explained.argmin() == explained.argmax():  # each gives the first of equals
            subject = "y" if offset is None else "y minus the offset"
            raise ValueError(f"{subject} is constant ({explained[0]:g}): there is nothing to fit.")
    elif FAMILIES[family].response == "count" and not np.count_nonzero(y):
        raise ValueError("Every count in y is 0: there is nothing to fit.")
    elif event is not None and not np.count_nonzero(event):
        raise ValueError("y has no events: every time is censored. Its last column marks events.")
