"""Checks of scalar arguments. Each returns the value as a plain Python object."""

import math
import numbers
import reprlib
import secrets
from collections.abc import Collection, Iterable, Mapping
from itertools import islice
from typing import TypeAlias

import numpy as np

_LARGEST_COUNT = 2**31 - 1  # the core counts in 32 bits
# What other packages call an argument.
_OUR_NAME = {
    "seed": "random_state",
    "sample_weight": "weights",
    "cv": "folds",
    "verbose": "progress",
    "nvmax": "max_size",
    "nbest": "n_best",
}

RandomState: TypeAlias = "int | np.random.Generator | np.random.RandomState | None"


def listing(items: Iterable[object], most: int = 8) -> str:
    """Quote the first few items for a message."""
    remaining = iter(items)
    shown = ", ".join(
        repr(item.item() if isinstance(item, np.generic) else item)
        for item in islice(remaining, most)
    )
    others = sum(1 for _ in remaining)
    return f"{shown} and {others} more" if others else shown


def check_integer(value: object, name: str, minimum: int = 0, maximum: int = _LARGEST_COUNT) -> int:
    if isinstance(value, bool) or not isinstance(value, (int, numbers.Integral)):
        raise TypeError(f"{name} must be an integer, not {reprlib.repr(value)}.")
    whole = int(value)
    if whole < minimum:
        raise ValueError(f"{name} must be at least {minimum}, not {whole}.")
    if whole > maximum:
        raise ValueError(f"{name} must be at most {maximum}, not {whole}.")
    return whole


def check_optional_integer(
    value: object, name: str, minimum: int = 0, maximum: int = _LARGEST_COUNT
) -> int | None:
    return None if value is None else check_integer(value, name, minimum, maximum)


def check_number(
    value: object,
    name: str,
    minimum: float = -math.inf,
    maximum: float = math.inf,
    *,
    above: float | None = None,
    infinite: bool = False,
) -> float:
    """Check a number in [minimum, maximum]. `above` is a lower bound that it may not equal."""
    if isinstance(value, bool) or not isinstance(value, (float, int, numbers.Real)):
        raise TypeError(f"{name} must be a number, not {reprlib.repr(value)}.")
    number = float(value)
    if math.isnan(number) or (math.isinf(number) and not infinite):
        raise ValueError(f"{name} must be a finite number, not {number}.")
    if above is not None and number <= above:
        raise ValueError(f"{name} must be above {above:g}, not {value}.")
    if number < minimum:
        raise ValueError(f"{name} must be at least {minimum:g}, not {value}.")
    if number > maximum:
        raise ValueError(f"{name} must be at most {maximum:g}, not {value}.")
    return number


def check_choice(value: object, name: str, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {listing(choices, len(choices))}, not {value!r}.")
    return value


def check_flag(value: object, name: str) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} must be True or False, not {reprlib.repr(value)}.")
    return bool(value)


def check_keywords(given: Mapping[str, object], known: set[str] | frozenset[str]) -> None:
    """Refuse what `**options` would otherwise swallow."""
    if not known.issuperset(given):
        unknown = [name for name in given if name not in known]
        meant = [_OUR_NAME[name] for name in unknown if name in _OUR_NAME]
        hint = f" Where it applies, beamstep calls it {listing(meant)}." if meant else ""
        raise TypeError(f"Unexpected keyword argument {listing(unknown)}.{hint}")


def seed_from(random_state: RandomState) -> int:
    """Return a seed that repeats the run when it is passed as `random_state`."""
    if random_state is None:
        return secrets.randbits(32)
    if isinstance(random_state, np.random.Generator | np.random.RandomState):
        return int.from_bytes(random_state.bytes(4), "little")
    return check_integer(random_state, "random_state", 0, 2**64 - 1)


def check_thresholds(Delta: float, tau: float) -> tuple[float, float]:
    return check_number(Delta, "Delta", 0, infinite=True), check_number(tau, "tau", 0, 1)
