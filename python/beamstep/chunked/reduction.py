"""The passes that turn chunks into summaries: one for all rows, and one for all draws."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate
from typing import Any

import numpy as np

from beamstep import _core
from beamstep.chunked.levels import learn_factors
from beamstep.chunked.rows import Reader, encoded_parts
from beamstep.chunked.source import Chunk, Source
from beamstep.execution import Execution
from beamstep.families import FAMILIES
from beamstep.inputs import DataOptions, Design, Schema, prepare
from beamstep.inputs.columns import Columns
from beamstep.inputs.draws import Draws
from beamstep.inputs.gaps import KEEPING
from beamstep.inputs.lazy import is_chunked, is_dask
from beamstep.inputs.preparation import (
    arrange,
    check_options,
    choose_predictors,
    make_schema,
    name_of,
)
from beamstep.inputs.weighting import Weighting


@dataclass(frozen=True, eq=False, kw_only=True)
class ChunkedDesign(Design):
    """A summary of rows that can be read again."""

    source: Source
    reader: Reader
    usable: tuple[int, ...]  # the rows that each chunk gave

    def summarise_draws(self, draws: Draws, execution: Execution) -> list[_core.Summary]:
        if self.schema.weighting.weight_type == "frequency":
            raise ValueError(
                "Draws from a frequency table need its rows in memory. Load them, or use a search "
                "without draws, such as build_paths."
            )
        starts = tuple(accumulate(self.usable, initial=0))
        function = partial(_summarise_draws, self.reader, self.schema, draws, starts)
        return self.source.reduce(function, _merge_each, execution, "Reading the draws")


@dataclass(frozen=True)
class _Totals:
    summaries: list[_core.Summary]  # one, or none if no row was usable
    usable: tuple[int, ...]
    n_dropped: int


def prepare_any(
    X: Any, y: Any, execution: Execution, options: DataOptions, **by_row: Any
) -> Design:
    """`prepare`, for a method that can run on a summary unless one of `by_row` is given."""
    if options.get("data") is not None or not is_chunked(X):
        return prepare(X, y, **options)
    family, policy = check_options(options)
    if not FAMILIES[family].least_squares:
        raise ValueError(
            f"family={family!r} needs the rows in memory, since each fit reads them many times. "
            "Only gaussian data is reduced in chunks. Load the rows, or a sample of them."
        )
    for name, value in ({"strata": options.get("strata")} | by_row).items():
        if value is not None:
            raise ValueError(
                f"{name} needs the rows in memory, since a chunk can't work out its share of such "
                f"draws alone. Leave {name} out, or load the rows."
            )
    if options.get("clusters") is not None or Weighting.read(options).weight_type == "sampling":
        raise ValueError(
            "clusters and sampling weights need the rows in memory, since design effects come from "
            "each row's residual. Load the rows, or a sample of whole clusters."
        )
    if policy in KEEPING:
        raise ValueError(
            f"missing={policy!r} needs the rows in memory, since it learns from all of them first. "
            "Load the rows, fill the gaps beforehand, or pass missing='drop'."
        )
    if y is None:
        raise TypeError("y is missing. For data in chunks, pass the name of the response's column.")
    given = {"y": y, "weights": options.get("weights"), "offset": options.get("offset")}
    given = {name: values for name, values in given.items() if values is not None}

    source = _open(X, given)
    header = source.header
    header.positions(values for values in given.values() if isinstance(values, str))
    predictors = choose_predictors(header, given)
    terms = arrange(predictors, [], options)
    unread = tuple(predictors[at] for at in terms.excluded_sources())
    reader = Reader(tuple(name for name in predictors if name not in unread), policy)
    encoder = Columns(predictors, header.named, learn_factors(source, reader, execution), unread)
    schema = make_schema(family, encoder, terms, None, (name_of(y, "y"),), options)

    totals = source.reduce(partial(_summarise, reader, schema), _add, execution, "Reading")
    summary = _informative(totals, schema)
    # The first row of the factor is the columns' weighted sums, over the root of the total weight.
    sums = summary.factor[:: len(summary.origin) + 1]
    encoder = encoder.with_shares(lambda own: summary.origin[own] + sums[1:][own] / sums[0])
    return ChunkedDesign(
        schema=replace(schema, encoder=encoder),
        x=np.empty((0, len(schema.column_names))),
        y=np.empty(0),
        summary=summary,
        n_dropped=totals.n_dropped,
        source=source,
        reader=reader,
        usable=totals.usable,
    )


def _open(X: Any, vectors: dict[str, Any]) -> Source:
    if is_dask(X):
        from beamstep.chunked.partitions import DaskSource

        return DaskSource(X, vectors)
    from beamstep.chunked.parquet import ParquetSource

    return ParquetSource(X, vectors)


def _informative(totals: _Totals, schema: Schema) -> _core.Summary:
    if sum(totals.usable) < 2:
        raise ValueError(
            f"A fit needs two complete rows of positive weight, but the data has "
            f"{sum(totals.usable)}, and {totals.n_dropped:,} with missing values."
        )
    (summary,) = totals.summaries
    # The response's origin is one of its values, so a constant leaves an exactly zero column.
    if not summary.factor[-1 - len(summary.origin) :].any():
        subject = "y minus the offset" if schema.has_offset else "y"
        raise ValueError(
            f"{subject} is constant ({summary.origin[-1]:g}): there is nothing to fit."
        )
    return summary


def _summarise(reader: Reader, schema: Schema, chunk: Chunk, execution: Execution) -> _Totals:
    summaries: list[_core.Summary] = []
    with reader.usable_rows(chunk) as sample, execution.control("") as control:
        for part in encoded_parts(sample, schema):
            with part.naming_errors():
                summaries = _merge_each(summaries, [_core.summarise(part.core(), control)])
    return _Totals(summaries, (len(sample.rows),), sample.n_dropped)


def _summarise_draws(
    reader: Reader,
    schema: Schema,
    draws: Draws,
    starts: Sequence[int],
    chunk: Chunk,
    execution: Execution,
) -> list[_core.Summary]:
    summaries: list[_core.Summary] = []
    with reader.usable_rows(chunk) as sample, execution.control("") as control:
        ends = starts[chunk.number : chunk.number + 2]
        if len(ends) < 2 or len(sample.rows) != ends[1] - ends[0]:
            raise ValueError("The rows changed after they were counted. Save them, and run again.")
        first = ends[0]
        for part in encoded_parts(sample, schema):
            own = _core.summarise_draws(part.core(), draws.core(), first, starts[-1], control)
            summaries = _merge_each(summaries, own)
            first += part.n_rows
    return summaries


def _add(first: _Totals, second: _Totals) -> _Totals:
    summaries = _merge_each(first.summaries, second.summaries)
    return _Totals(summaries, first.usable + second.usable, first.n_dropped + second.n_dropped)


def _merge_each(first: list[_core.Summary], second: list[_core.Summary]) -> list[_core.Summary]:
    """Draw by draw. An empty list stands for no rows."""
    return list(map(_core.merge, first, second)) if first and second else first or second
