"""The encoding of a table without a formula: each column is a term."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from beamstep.inputs.tables import REAL_KINDS, Floats, Rows, Table, as_slice, check_cells
from beamstep.inputs.unseen import Shares, Unseen, shares_from_plain
from beamstep.inputs.variables import (
    GAP,
    Levels,
    as_numbers,
    coded_levels,
    indicated,
    learn_fills,
    learn_levels,
    with_gap_level,
    write_indicators,
)

_BATCH_CELLS = 2**17  # numbers are copied in batches: few calls of pandas, and little memory


@dataclass(frozen=True)
class Columns:
    """Numbers stand as they are, and a factor becomes indicators of its later levels."""

    names: tuple[str, ...]
    named: bool
    levels: dict[str, Levels]
    unread: tuple[str, ...]  # excluded columns that are not all finite numbers; encoded as zeros
    fills: dict[str, float] = field(default_factory=dict)  # numbers whose gaps are indicated
    shares: Shares = field(default_factory=dict)

    @classmethod
    def learn(cls, table: Table, excluded: Collection[str]) -> "Columns":
        unread = tuple(name for name in excluded if not _is_finite(table.column(name)))
        levels = {}
        for name in table.other_than_numbers:
            found = None if name in unread else learn_levels(table.column(name), name)
            if found is not None:
                levels[name] = found
        return cls(table.names, table.named, levels, unread)

    def indicating(self, table: Table, names: Collection[str]) -> "Columns":
        """Give the gaps of these columns a level, or a fill and an indicator."""
        levels, fills = dict(self.levels), {}
        for name in names:
            if name in levels:
                levels[name] = with_gap_level(levels[name])
            else:
                (fills[name],) = learn_fills(as_numbers(table.column(name), name)[:, None])
        return replace(self, levels=levels, fills=fills)

    @property
    def is_expanded(self) -> bool:
        """Whether the design has other columns than the table."""
        return bool(self.levels or self.fills)

    def widths(self) -> list[int]:
        if not self.is_expanded:
            return [1] * len(self.names)
        widths = {name: len(coded_levels(levels)) for name, levels in self.levels.items()}
        widths |= dict.fromkeys(self.fills, 2)
        return [widths.get(name, 1) for name in self.names]

    def indicator_columns(self) -> dict[str, slice]:
        """Where each factor of several levels is in the design."""
        ends = (
            dict(zip(self.names, np.cumsum(self.widths()).tolist(), strict=True))
            if self.levels
            else {}
        )
        return {
            name: slice(ends[name] + 1 - len(levels), ends[name])
            for name, levels in self.levels.items()
            if len(levels) > 1
        }

    def with_shares(self, means_of: Callable[[slice], Floats]) -> "Columns":
        """Given the training rows' weighted means of some columns of the design."""
        shares: Shares = dict.fromkeys(self.levels, (1.0,))
        for name, columns in self.indicator_columns().items():
            later = means_of(columns).tolist()
            shares[name] = (1 - sum(later), *later)
        return replace(self, shares=shares) if shares else self

    def column_names(self) -> tuple[str, ...]:
        if not self.is_expanded:
            return self.names
        names = []
        for name in self.names:
            levels = self.levels.get(name)
            names += [f"{name}[{levels[at]}]" for at in coded_levels(levels)] if levels else [name]
            if name in self.fills:
                names.append(f"{name}[{GAP}]")
        return tuple(names)

    def required(self, columns: Rows) -> list[str]:
        source = np.repeat(np.arange(len(self.names)), self.widths())[columns]
        return [self.names[at] for at in np.unique(source) if self.names[at] not in self.unread]

    def encode(
        self, table: Table, columns: Rows | None = None, unseen: Unseen | None = None
    ) -> Floats:
        """Return the given distinct columns of the design matrix, reading only their sources."""
        table = self._match(table)
        if not self.is_expanded and not self.unread and isinstance(table.values, np.ndarray):
            wanted = self.names if columns is None else [self.names[at] for at in columns]
            return np.asarray(table.select(wanted).values)

        widths = np.array(self.widths())
        columns = np.arange(widths.sum()) if columns is None else columns
        if self.levels:
            check_cells(len(table), len(columns), "The factors")
        source = np.repeat(np.arange(len(widths)), widths)[columns]
        within = columns - (np.cumsum(widths) - widths)[source]
        places: dict[str, list[int]] = {}
        for place, at in enumerate(source.tolist()):
            places.setdefault(self.names[at], []).append(place)
        for name in self.unread:
            places.pop(name, None)
        table.positions(places)  # names every absent column at once

        matrix = np.zeros((len(table), len(columns)), order="F")
        for name in places.keys() & self.fills.keys():
            into, numbers = places.pop(name), as_numbers(table.column(name), f"Column {name!r}")
            matrix[:, into] = indicated(numbers[:, None], (self.fills[name],))[:, within[into]]
        for name in sorted(places.keys() & {*table.other_than_numbers, *self.levels}):
            into, values = places.pop(name), table.column(name)
            if name in self.levels:
                levels = self.levels[name]
                coded = coded_levels(levels).start + within[into]
                codes = (unseen or Unseen()).codes(values, levels, name, self.shares)
                write_indicators(matrix, np.array(into), coded, codes, self.shares.get(name))
            else:
                matrix[:, into] = as_numbers(values, f"Column {name!r}")[:, None]
        numeric = [(name, place) for name, into in places.items() for place in into]
        step = 1 + _BATCH_CELLS // max(len(table), 1)
        for start in range(0, len(numeric), step):
            names, batch = zip(*numeric[start : start + step], strict=True)
            matrix[:, as_slice(batch)] = table.select(names).numbers()
        return matrix

    def _match(self, table: Table) -> Table:
        """Columns are matched by name, or by position if either side has no names."""
        is_column = len(table.names) == 1 and table.names[0] not in self.names
        if is_column and table.index is not None and table.index.isin(self.names).any():
            raise ValueError("X is one row turned into a column. Give it as a frame: X.iloc[[i]].")
        if table.names == self.names or (table.named and self.named):
            return table
        names = set(table.names)
        # A frame may use the default names, but its x1 is our x0 if it counts them from 1.
        counts_from_one = "x0" not in names and f"x{len(self.names)}" in names - set(self.names)
        if table.named and not names.isdisjoint(self.names) and not counts_from_one:
            return table
        if len(table.names) != len(self.names):
            raise ValueError(
                f"X has {len(table.names)} columns, but the model was fitted to {len(self.names)}. "
                "Without names on both sides, columns are matched by position."
            )
        by_label = table.numbered and names == set(self.names)
        return table if by_label else replace(table, names=self.names)

    def to_plain(self) -> dict[str, Any]:
        return dict(vars(self))

    @classmethod
    def from_plain(cls, saved: dict[str, Any]) -> "Columns":
        return cls(
            tuple(map(str, saved["names"])),
            bool(saved["named"]),
            {name: tuple(dict.fromkeys(levels)) for name, levels in saved["levels"].items()},
            tuple(map(str, saved["unread"])),
            fills={name: float(fill) for name, fill in saved.get("fills", {}).items()},
            shares=shares_from_plain(saved, saved["levels"]),
        )


def _is_finite(values: Any) -> bool:
    return values.dtype.kind in REAL_KINDS and bool(np.isfinite(as_numbers(values, "")).all())
