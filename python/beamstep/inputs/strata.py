"""Which baseline hazard each row of a Cox model has."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from beamstep.inputs.arguments import listing
from beamstep.inputs.expression import Expression
from beamstep.inputs.rows import read_per_row
from beamstep.inputs.tables import Floats, Rows, Table
from beamstep.inputs.variables import distinct, matching_levels


@dataclass(frozen=True)
class Strata:
    """A stratum is a combination of its variables' levels. It is false if there are none."""

    variables: tuple[Expression, ...] = ()  # those of strata() in a formula, then that of strata=
    cells: tuple[tuple[int, ...], ...] = ()  # by variable, its level in each stratum
    by_event: bool = False  # whether the event indicator was among them, for the draws alone

    def __bool__(self) -> bool:
        return bool(self.variables)

    @property
    def count(self) -> int:
        return len(self.cells[0]) if self else 1

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(variable.name for variable in self.variables)

    @property
    def sources(self) -> list[str]:
        """The columns from which new rows' strata are read."""
        return [name for variable in self.variables for name in variable.sources]

    @classmethod
    def learn(
        cls, given: Iterable[tuple[Expression, Any]], event: Floats, rows: Rows
    ) -> tuple[Self, Floats | None]:
        """From variables and their values. Also return the number of each row's stratum."""
        variables, codes, by_event = [], [], False
        for variable, values in given:
            own, levels = _distinct(values, variable.name, rows)
            kinds = len(np.unique(2 * own + event))
            if kinds == len(levels) == len(np.unique(event)):
                by_event = True
            else:
                variables.append(replace(variable, levels=levels))
                codes.append(own)
        if not variables:
            return cls(by_event=by_event), None
        first, numbers = _combinations(codes)
        if len(np.unique(2 * numbers + event)) == len(first) and not event.all():
            raise ValueError(
                f"No stratum of {listing(each.name for each in variables)} has both an event and a "
                "censored row, and a Cox model compares rows only within a stratum. To share out "
                "the events among the draws, give the event indicator itself as strata."
            )
        cells = tuple(tuple(own[first].tolist()) for own in codes)
        return cls(tuple(variables), cells, by_event), numbers.astype(np.float64)

    def numbers(self, table: Table, given: Any = None, *, known: bool = False) -> Floats | None:
        """The strata of new rows. One that is new is numbered from `count` up, unless `known`."""
        if not self:
            if given is not None and not self.by_event:
                raise ValueError("The model has one baseline hazard, so new rows take no strata=.")
            return None
        rows, codes, labels = np.arange(len(table)), [], []
        for variable, cells in zip(self.variables, self.cells, strict=True):
            if given is not None and variable is self.variables[-1]:
                values = read_per_row(given, "strata", table, table.index)
            elif set(variable.sources) <= set(table.names):
                values = variable.evaluate(table)
            else:
                raise ValueError(
                    "The model has a baseline hazard for each stratum, so new rows need strata= "
                    f"or the column {listing(variable.sources)}."
                )
            own, found = _distinct(values, variable.name, rows)
            levels = variable.levels or ()
            place = matching_levels(found, levels)
            places = [place.get(label, len(levels) + at) for at, label in enumerate(found)]
            codes.append(np.append(cells, np.array(places, dtype=np.intp)[own]))
            labels.append((own, found))
        first, combination = _combinations(codes)
        numbers = first[combination[self.count :]]
        if known and (is_new := numbers >= self.count).any():
            row = int(is_new.argmax())
            raise ValueError(
                f"Row {row} is in the stratum {listing(found[own[row]] for own, found in labels)}, "
                "which the training rows did not have, so it has no baseline hazard."
            )
        return numbers.astype(np.float64)

    def to_plain(self) -> dict[str, Any]:
        return vars(self) | {"variables": [variable.to_plain() for variable in self.variables]}

    @classmethod
    def from_plain(cls, saved: Mapping[str, Any]) -> Self:
        variables = tuple(map(Expression.from_plain, saved.get("variables", ())))
        cells = tuple(tuple(map(int, own)) for own in saved.get("cells", ()))
        if len(cells) != len(variables) or len(set(map(len, cells))) > 1:
            raise ValueError("The saved strata are damaged.")
        return cls(variables, cells, bool(saved.get("by_event")))


def _distinct(values: Any, name: str, rows: Rows) -> tuple[Rows, Any]:
    if values.ndim != 1:
        raise ValueError(f"The strata {name!r} have several columns, where one is needed.")
    codes, levels = distinct(values)
    if (codes < 0).any():
        raise ValueError(f"The stratum ({name}) is missing at row {rows[codes.argmin()]}.")
    return codes, levels


def _combinations(codes: Sequence[Rows]) -> tuple[Rows, Rows]:
    """The first row of each distinct combination, and each row's combination."""
    numbers = np.zeros(len(codes[0]), dtype=np.intp)
    for own in codes:
        joint = numbers * (own.max() + 1) + own
        _, first, numbers = np.unique(joint, return_index=True, return_inverse=True)
    return first, numbers
