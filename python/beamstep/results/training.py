"""A result's private copy of the training rows, from which it fits models on demand."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from beamstep import _core
from beamstep.execution import Execution
from beamstep.inputs import Design, Schema
from beamstep.metrics import Observed
from beamstep.results.base import Floats, Frozen, Integers
from beamstep.results.rubin import pool

_QUIETLY = Execution(n_jobs=1, progress=False)
# Up to this many values, a result copies every candidate column. Past it, that would slow a search.
_MOST_COPIED = 1 << 21
NOT_PICKLED = "a pickle holds the candidate columns of neither a beam nor a large table"


class RowsUnavailable(ValueError):
    """The rows of a search are needed again, and `cause` completes "since ..."."""

    def __init__(self, cause: str) -> None:
        super().__init__(cause)
        self.cause = cause

    def __str__(self) -> str:
        return f"The search can't be repeated, since {self.cause}. Run the analysis again."


@dataclass(frozen=True, eq=False)
class Searched:
    """The whole design that a search read. Where it borrows arrays, it has their checksums."""

    design: Design
    checksums: dict[str, int]
    is_pickled: bool

    @classmethod
    def of(cls, design: Design, copies: dict[str, Floats]) -> Self:
        """`copies` are those of the design's arrays that the result owns, by name."""
        own = {name: getattr(design, name) for name in Design.__dataclass_fields__}
        own.update(copies, owns_x=False)
        borrowed = {"x", *design.vectors()} - copies.keys()
        is_small = "x" in copies and design.x.size <= _MOST_COPIED
        return cls(Design(**own), {name: _checksum(own[name]) for name in borrowed}, is_small)

    def __reduce__(self) -> Any:
        return (Searched, (self.design, {}, True)) if self.is_pickled else (type(None), ())


class Training(Frozen):
    """`x` holds only `columns` of the design. A summary stands in for rows that were never held.

    This is the one record that `save` leaves out.
    """

    columns: Integers
    x: Floats
    observed: Observed
    summary: _core.Summary | None
    execution: Execution
    searched: Searched | None = None
    imputed: tuple[Floats, ...] = ()  # the copies that are fitted. x is then filled as new rows are

    @classmethod
    def keep(
        cls, design: Design, terms: Iterable[int], execution: Execution, *, is_search: bool = False
    ) -> Self:
        """Copy the response and the columns of `terms` (which may repeat) and the forced terms.

        After a search, also keep a way to all the other columns, for `design()`.
        """
        if (one := design.unstacked) is not None:
            kept = cls.keep(one, terms, execution, is_search=is_search)
            imputed = np.split(design.x[:, kept.columns], one.schema.n_imputations)
            return replace(kept, imputed=tuple(imputed))
        schema = design.schema
        used = {*schema.forced, *terms}
        if design.summary is not None or len(used) == len(schema.term_names):
            columns = np.arange(len(schema.column_names))
            x = design.x if design.owns_x else design.x.copy("K")
        else:
            is_used = np.zeros(len(schema.term_names), dtype=bool)
            is_used[list(used)] = True
            columns = is_used[schema.term_of_column].nonzero()[0]
            x = _take_columns(design.x, columns)
        copies, searched = design.vectors(_read_only_copy), None
        observed = Observed(**copies)
        if is_search:
            if x.shape == design.x.shape:
                copies["x"] = x
            elif design.owns_x or design.x.size <= _MOST_COPIED:
                copies["x"] = design.x if design.owns_x else design.x.copy("K")
            searched = Searched.of(design, copies)
        return cls(columns, x, observed, design.summary, execution, searched)

    def design(self) -> Design:
        """All that the search read, so that it can be repeated.

        Raises:
            RowsUnavailable: If it was not kept, or the user has changed an array that it borrows.
        """
        if self.searched is None:
            raise RowsUnavailable(NOT_PICKLED)
        design, checksums = self.searched.design, self.searched.checksums
        if any(_checksum(getattr(design, name)) != checksums[name] for name in checksums):
            raise RowsUnavailable("the arrays that it read have been changed in place")
        return design

    @property
    def holds_rows(self) -> bool:
        return self.summary is None

    def fit_each(self, schema: Schema, term_sets: Sequence[Integers]) -> "list[_core.Fit]":
        """Fit each set of terms. Terms and columns are numbered as in the whole design."""
        if self.imputed:
            each = [
                replace(self, x=x, imputed=()).fit_each(schema, term_sets) for x in self.imputed
            ]
            events = None if self.observed.event is None else self.observed.event.sum()
            return [pool(fits, events) for fits in zip(*each, strict=True)]
        kept, renumbered = np.unique(schema.term_of_column[self.columns], return_inverse=True)
        rows = {"x": self.x, **self.observed.vectors()} if self.summary is None else {}
        data = _core.Data(
            family=schema.family,
            power=schema.power,
            **rows,
            summary=self.summary,
            **schema.weighting.core(),
            term_of_column=renumbered,
            forced=np.searchsorted(kept, schema.forced).tolist(),
        )
        sets = [np.searchsorted(kept, terms).tolist() for terms in term_sets]
        with self.execution.control("Fitting") as control:
            fits = _core.fit_each(data, sets, control)
        for fit in fits:
            fit["columns"] = self.columns[fit["columns"]].astype(np.int32)
            fit["aliased"] = self.columns[fit["aliased"]].astype(np.int32)
        return fits


class Borrowed(Training):
    """The user's own arrays, for a search that a copy of the rows would slow by much.

    They may have changed since, so a fit from them must be checked. No pickle holds them.
    """

    holds_rows = False

    @classmethod
    def of(cls, design: Design, terms: Iterable[int]) -> Self:
        # Neither a baseline hazard nor a pooled fit could be checked, so copy.
        if design.schema.traits.is_survival or design.unstacked:
            return cls.keep(design, terms, _QUIETLY, is_search=True)
        rows = design.x, Observed(**design.vectors())
        searched = Searched.of(design, {"x": design.x} if design.owns_x else {})
        columns = np.arange(len(design.schema.column_names))
        return cls(columns, *rows, design.summary, _QUIETLY, searched)

    def __post_init__(self) -> None:
        """The arrays stay writeable."""

    def __reduce__(self) -> Any:
        return type(None), ()


@dataclass(frozen=True)
class Rows:
    """Encoded rows to predict and to compare with: `x` has just the columns of a predictor."""

    x: Floats
    observed: Observed

    @property
    def offset(self) -> Floats | None:
        return self.observed.offset


def training_rows(training: Training | None, columns: Integers) -> Rows:
    """The given design columns of the training rows."""
    if training is None or not training.holds_rows:
        raise ValueError(
            "This result holds no training rows: a path or a pooled beam keeps none, nor does a "
            "result that was loaded from a file or computed in chunks. Give X and y where the call "
            "takes them, or run the analysis again in memory."
        )
    x = _take_columns(training.x, np.searchsorted(training.columns, columns))
    return Rows(x, training.observed)


def _checksum(values: Floats) -> int:
    return _core.checksum(np.atleast_2d(values if values.itemsize == 8 else values.astype(float)))


def _read_only_copy(values: Floats) -> Floats:
    copy = values.copy()
    copy.setflags(write=False)
    return copy


def _take_columns(x: Floats, columns: Integers) -> Floats:
    """A copy that reads x in memory order."""
    return x.take(columns, axis=1) if x.flags.c_contiguous else x[:, columns]
