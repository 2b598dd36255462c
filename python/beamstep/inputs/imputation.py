"""Completed copies of a table: the user's own, or those of chained equations."""

import warnings
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, Self

import numpy as np

from beamstep.families import Family
from beamstep.inputs.arguments import check_integer, listing
from beamstep.inputs.lazy import pd
from beamstep.inputs.tables import Floats, Rows, Table, as_table
from beamstep.inputs.variables import as_numbers, find_missing, holds_numbers
from beamstep.metrics import Observed

DEFAULT_IMPUTATIONS = 10
_MOST_IMPUTATIONS = 1_000
_SWEEPS = 5  # as in mice
_MOST_IMPUTED = 1_000  # columns, with one for each later level. Each costs a fit in every sweep
_FEW_STRATA = 20  # of a Cox model, that serve as predictors
_MOST_PREDICTING_LEVELS = 200  # a complete column with more predicts no other


@dataclass(frozen=True, eq=False)
class Incomplete:
    """A design's rows as they were given, and how they are completed."""

    table: Table
    predictors: tuple[str, ...]  # the columns that terms read
    count: int
    are_given: bool = False
    copies: tuple[Table, ...] = ()  # empty until they are drawn

    @classmethod
    def read(
        cls, given: Any, whole: Table, table: Table, rows: Rows, predictors: Sequence[str]
    ) -> Self:
        """`table` is those rows, and some columns, of the user's `whole`."""
        table = table.take(np.arange(len(table)))  # a copy, which the user can't change
        # In the data's order, so that the order of a formula's terms changes no draw.
        predictors = [whole.names[at] for at in sorted(whole.positions(predictors))]
        if given is None or isinstance(given, Integral):
            count = DEFAULT_IMPUTATIONS if given is None else given
            count = check_integer(count, "imputations", 2, _MOST_IMPUTATIONS)
            return cls(table, tuple(predictors), count)
        if not isinstance(given, list | tuple) or len(given) < 2:
            raise TypeError(
                "imputations must be a number, or a list of at least two completed copies of the "
                "data, which itself keeps its gaps."
            )
        copies = []
        for at, frame in enumerate(given):
            copy = _read_copy(frame, f"imputations[{at}]", whole, table.names).take(rows)
            for name in predictors:
                _check_copy(copy.column(name), table.column(name), f"imputations[{at}]", name, rows)
            copies.append(copy)
        return cls(table, tuple(predictors), len(copies), True, tuple(copies))

    def take(self, rows: Rows) -> Self:
        """Drawn copies are forgotten, since they hold something of the other rows' responses."""
        copies = tuple(copy.take(rows) for copy in self.copies if self.are_given)
        return replace(self, table=self.table.take(rows), copies=copies)

    def drawn(self, observed: Observed, family: Family) -> Self:
        if self.copies:
            return self
        return replace(self, copies=tuple(self._impute(_outcomes(observed, family))))

    def _impute(self, outcomes: Floats) -> Iterator[Table]:
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.experimental import enable_iterative_imputer  # noqa: F401
        from sklearn.impute import IterativeImputer

        from beamstep.inputs.matching import MeanMatching

        coded = {name: _Coded.of(self.table.column(name), name) for name in self.predictors}
        blocks = [outcomes, *(each.values for each in coded.values())]
        matrix, edges = np.hstack(blocks), np.cumsum([block.shape[1] for block in blocks])
        if (count := np.isnan(matrix).any(axis=0).sum()) > _MOST_IMPUTED:
            raise ValueError(
                f"{count:,} columns and levels have gaps, past the limit of {_MOST_IMPUTED:,} for "
                "imputing. Exclude some, or pass missing='indicate'."
            )
        random = np.random.default_rng(0)  # so the same data always gives the same result
        imputer = IterativeImputer(
            MeanMatching(random, outcomes.shape[1]), max_iter=_SWEEPS, tol=0, skip_complete=True
        )
        for _ in range(self.count):
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                filled = np.split(np.asarray(imputer.fit_transform(matrix)), edges[:-1], axis=1)
            values = self.table.values.copy()
            for (name, own), block in zip(coded.items(), filled[1:], strict=True):
                if len(own.gaps):
                    column = self.table.column(name).take(own.donors(block, random))
                    (position,) = self.table.positions([name])
                    if isinstance(values, np.ndarray):
                        values[:, position] = column
                    else:
                        values.isetitem(position, column)
            yield replace(self.table, values=values)


@dataclass(frozen=True)
class _Coded:
    """A column as numbers: itself, or the indicators of all levels but the commonest."""

    values: Floats
    gaps: Rows
    examples: Rows  # a row of each distinct value, ascending, or of each level
    is_factor: bool

    @classmethod
    def of(cls, column: Any, name: str) -> Self:
        missing = find_missing(column)
        known, gaps = np.flatnonzero(~missing), np.flatnonzero(missing)
        if not len(known):
            raise ValueError(f"Column {name!r} has no value to impute from. Exclude it.")
        if column.dtype.kind in "mM":
            column = ((pd.Series(column) - column[known[0]]) / pd.Timedelta(days=1)).to_numpy()
        if holds_numbers(column):
            numbers = as_numbers(column, name)
            if np.isinf(numbers).any():
                raise ValueError(
                    f"Infinite values (inf) in {name!r}. Correct or remove those rows."
                )
            examples = known[np.unique(numbers[known], return_index=True)[1]]
            return cls(numbers[:, None], gaps, examples, False)
        codes = pd.factorize(column)[0]
        levels, first, counts = np.unique(codes[known], return_index=True, return_counts=True)
        order = np.argsort(-counts, kind="stable")
        if len(order) > _MOST_PREDICTING_LEVELS and not len(gaps):
            order = order[:1]
        values = np.where(missing[:, None], np.nan, codes[:, None] == levels[order[1:]])
        return cls(values, gaps, known[first[order]], True)

    def donors(self, filled: Floats, random: np.random.Generator) -> Rows:
        """For each row, one that has its value."""
        drawn, rows = filled[self.gaps], np.arange(len(filled))
        if self.is_factor:  # no indicator means the commonest level, and two are rare
            votes = drawn * (1 + random.random(drawn.shape))
            chosen = np.column_stack([np.full(len(drawn), 0.5), votes]).argmax(axis=1)
        else:
            chosen = self.values[self.examples, 0].searchsorted(drawn[:, 0])
        rows[self.gaps] = self.examples[chosen]
        return rows


def _outcomes(observed: Observed, family: Family) -> Floats:
    """The response as predictors of the gaps, with the weights and the offset."""
    y = observed.y
    if observed.event is not None:
        # The event and Nelson and Aalen's cumulative hazard (White and Royston 2009).
        parts = [observed.event, _hazard_run(observed.start, y, observed.event)]
        if observed.strata is not None and len(strata := np.unique(observed.strata)) <= _FEW_STRATA:
            parts += [observed.strata == stratum for stratum in strata[1:]]
    elif family.has_classes:
        parts = [y == label for label in np.unique(y)[1:]]
    else:
        parts = [y if family.least_squares else np.sqrt(y)]
    parts += [values for values in (observed.weights, observed.offset) if values is not None]
    return np.column_stack(parts or [y]).astype(float)


def _hazard_run(start: Floats | None, stop: Floats, event: Floats) -> Floats:
    """The cumulative hazard of each row, over the times at which it was at risk."""
    times, time, leaving = np.unique(stop, return_inverse=True, return_counts=True)
    first = np.zeros_like(time) if start is None else times.searchsorted(start, "right")
    at_risk = (np.bincount(first, minlength=len(times)) - leaving).cumsum() + leaving
    cumulative = np.append(0, (np.bincount(time, event) / at_risk).cumsum())
    return np.asarray(cumulative[time + 1] - cumulative[first])


def _read_copy(frame: Any, label: str, whole: Table, names: Collection[str]) -> Table:
    copy = as_table(frame, label)
    if len(copy) != len(whole):
        raise ValueError(f"{label} has {len(copy):,} rows, but the data has {len(whole):,}.")
    if not (copy.named and whole.named) and len(copy.names) == len(whole.names):
        copy = replace(copy, names=whole.names, named=whole.named)
    copy.positions(names, label)
    return copy.select(list(names))


def _check_copy(copy: Any, column: Any, label: str, name: str, rows: Rows) -> None:
    if (left := find_missing(copy)).any():
        raise ValueError(f"{label} still lacks {name!r} at row {rows[left.argmax()]}.")
    known = np.flatnonzero(~find_missing(column))
    copy, column = copy.take(known), column.take(known)
    if holds_numbers(copy) and holds_numbers(column):  # a file may have rounded them
        same = np.isclose(as_numbers(copy, name), as_numbers(column, name), 1e-6, 0)
    else:
        copy, column = (np.asarray(each, object) for each in (copy, column))
        same = (copy == column) | (copy.astype(str) == column.astype(str))
    if not same.all():
        at = same.argmin()
        raise ValueError(
            f"{label} has {listing([copy[at]])} for {name!r} at row {rows[known[at]]}, where the "
            f"data has {listing([column[at]])}. A copy fills the gaps and keeps the rows' order."
        )
