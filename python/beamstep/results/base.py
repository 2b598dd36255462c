"""What all results share: immutability, lazy tables, pickling and printing."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any, Generic, Self, TypeVar, overload

import numpy as np
from numpy.typing import NDArray

from beamstep import _core
from beamstep.inputs.tables import Floats as Floats
from beamstep.results.printing import Printout

Integers = NDArray[np.integer[Any]]
Table = TypeVar("Table")


@dataclass(frozen=True, eq=False, repr=False)
class Frozen:
    """Base of every record that can be saved. Declare subclasses with this same decorator.

    Fields hold None, booleans, numbers, text, numeric arrays, a Schema, other Frozen records, and
    tuples or text-keyed dicts of these. A record takes over its arrays and makes them read-only.
    """

    def __post_init__(self) -> None:
        _core.freeze(vars(self))

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        Frozen.__post_init__(self)

    def _for_saving(self) -> Self:
        """This record without training rows. Override it to finish lazy work that needs them."""
        return self

    def _is_consistent(self) -> bool:
        """Whether fields that were read from a file fit together."""
        return True


@dataclass(frozen=True, eq=False, repr=False)
class Result(Frozen):
    """A record that users see. Subclasses define `summary`, which is also how they print."""

    def summary(self) -> Printout:
        """The main facts and tables, for a terminal or a notebook."""
        raise NotImplementedError

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write this result, without its training rows, to a file that `beamstep.load` reads."""
        from beamstep.storage import save

        save(self, path)

    def report(
        self,
        path: str | os.PathLike[str],
        X: Any = None,
        y: Any = None,
        *,
        weights: Any = None,
        offset: Any = None,
        title: str | None = None,
    ) -> None:
        """Write one self-contained HTML page of settings, tables, plots and warnings.

        X, y, `weights` and `offset` are held-out rows, on which it then judges the predictions.
        """
        from beamstep.views.report import write_report

        write_report(self, path, {"X": X, "y": y, "weights": weights, "offset": offset}, title)

    def __repr__(self) -> str:
        return str(self.summary())

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()


class table(Generic[Table]):
    """A property for a pandas table. It is built on first use, and each caller gets a copy."""

    def __init__(self, build: Callable[[Any], Table]) -> None:
        self._build = build
        self._key = f"_{build.__name__}_table"
        self.__doc__ = build.__doc__

    @overload
    def __get__(self, result: None, owner: type) -> Self: ...
    @overload
    def __get__(self, result: Frozen, owner: type) -> Table: ...
    def __get__(self, result: Frozen | None, owner: type) -> Any:
        if result is None:
            return self
        if self._key not in vars(result):
            vars(result)[self._key] = self._build(result)
        return vars(result)[self._key].copy()
