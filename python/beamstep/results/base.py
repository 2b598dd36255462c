"""What all results share: immutability, lazy tables, printing, and the way to views and files."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from importlib import import_module
from operator import attrgetter
from types import MethodType
from typing import TYPE_CHECKING, Any, ClassVar, Self, cast, dataclass_transform

import numpy as np
from numpy.typing import NDArray

from beamstep import _core
from beamstep.inputs.tables import Floats
from beamstep.results.printing import Printout, Section

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes
else:

    class _Pandas:
        """Importing pandas takes longer than most searches, so it waits for the first table."""

        def __getattr__(self, name):
            return getattr(import_module("pandas"), name)

    pd = _Pandas()

__all__ = ["Floats", "pd"]
Integers = NDArray[np.integer[Any]]


@dataclass_transform(eq_default=False, frozen_default=True, field_specifiers=(field,))
class Frozen:
    """Base of every record that can be saved. Each subclass is a frozen dataclass.

    Fields hold None, booleans, numbers, text, numeric arrays, a Schema, other Frozen records, and
    tuples or text-keyed dicts of these. A record takes over its arrays and makes them read-only.
    A new field needs only a default, which is its value in the files that were saved without it.
    """

    __dataclass_fields__: ClassVar[dict[str, Any]]

    def __init_subclass__(cls) -> None:
        dataclass(frozen=True, eq=False, repr=False)(cls)

    def __post_init__(self) -> None:
        _core.freeze(vars(self))

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        Frozen.__post_init__(self)

    def _for_saving(self) -> Self:
        """This record without training rows. Override it to finish lazy work that needs them."""
        return self

    def _is_consistent(self) -> bool:
        """Whether fields that were read from a file fit together."""
        return True


class Result(Frozen):
    """What every result can do. Results are immutable, and each access to a table gives a copy."""

    # The method that returned this result: `run(design, execution)` repeats it on other rows. It is
    # no field, so a file does not hold it, nor does a part or a changed copy of the result.
    specification = cast(Any, None)
    # All that `validate` repeats. A result's parts have one too, but a file holds none.
    recipe = cast(Any, None)

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"specification": self.specification, "recipe": self.recipe}

    @property
    def _uses_draws(self) -> bool | None:
        """Whether stability scores decide what it holds. None if that is as for its source."""
        return None

    def summary(self) -> Printout:
        """Return what printing this result shows: text or, in a notebook, HTML."""
        raise NotImplementedError

    def details(self) -> tuple[Section, ...]:
        """Return the tables that a report adds to those of the summary."""
        return ()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write this result, without its training rows, to a file that `beamstep.load` reads.

        Args:
            path: The file. It appears whole or not at all, and replaces none of another kind.
        """
        import_module("beamstep.storage").save(self, path)

    def report(
        self,
        path: str | os.PathLike[str],
        X: Any = None,
        y: Any = None,
        *,
        weights: Any = None,
        offset: Any = None,
        strata: Any = None,
        horizon: float | None = None,
        validate: bool | pd.DataFrame = True,
        title: str | None = None,
    ) -> None:
        """Write one self-contained HTML page of settings, tables, plots and warnings.

        Args:
            path: The file. It appears whole or not at all, and replaces none of another kind.
            X: Held-out rows, on which the page judges the predictions.
            y: Their response. It may be left out if it is a column of X.
            weights: Their weights.
            offset: Their offset.
            strata: Their strata.
            horizon: For cox, the time at which to judge calibration and add the Brier score.
            validate: Whether to show `validate(effort=1, random_state=0)`. Or a table that
                `validate` has returned, to show that.
            title: The page's heading. By default it names the method and the response.
        """
        held_out = {"X": X, "y": y, "weights": weights, "offset": offset}
        survival = {"strata": strata, "horizon": horizon}
        held_out |= {name: given for name, given in survival.items() if given is not None}
        import_module("beamstep.views.report").write_report(self, path, held_out, validate, title)

    def __repr__(self) -> str:
        return str(self.summary())

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()


class Plot:
    """The function of the same name in `beamstep.plots`, which is imported on first use."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, result: object, owner: type) -> Callable[..., Axes]:
        plot: Callable[..., Axes] = getattr(import_module("beamstep.plots"), self._name)
        return plot if result is None else MethodType(plot, result)


class table(cached_property[Any]):
    """A property for a pandas table. It is built on first use, and each caller gets a copy."""

    def __set_name__(self, owner: type, name: str) -> None:
        super().__set_name__(owner, f"_{name}_table")

    def __get__(self, result: object, owner: type | None = None) -> Any:
        return self if result is None else super().__get__(result, owner).copy()


def forward(member: str) -> Any:
    """A property that gives a member of one of a result's parts, such as "forest.training"."""
    return property(attrgetter(member), doc=f"The same as `{member}`.")


def are_positions(values: Integers, length: int) -> bool:
    """Whether `values` is a vector that can index a sequence of this length."""
    is_index = values.ndim == 1 and values.dtype.kind == "i"
    return is_index and bool(np.all((values >= 0) & (values < length)))


def check_index(index: int, count: int, name: str) -> int:
    """A position among `count` models; as in a list, -1 is the last."""
    if isinstance(index, bool) or not isinstance(index, int | np.integer):
        raise TypeError(f"{name} must be an integer, not {index!r}.")
    if not -count <= index < count:
        raise ValueError(f"{name} is {index}, but the models are numbered 0 to {count - 1}.")
    return int(index) % count
