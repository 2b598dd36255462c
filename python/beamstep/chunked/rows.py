"""One chunk's usable rows: read, checked and encoded as `prepare` would."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from beamstep.chunked.source import Chunk
from beamstep.inputs import Design, Schema
from beamstep.inputs.columns import Columns
from beamstep.inputs.response import code_response, finite_numbers
from beamstep.inputs.rows import check_weights, missing_by_column, read_per_row
from beamstep.inputs.sample import Sample
from beamstep.inputs.tables import as_table

ENCODED_CELLS = 2**24  # factors can widen a chunk many times, so it is encoded in parts this large


@dataclass(frozen=True)
class Reader:
    predictors: tuple[str, ...]  # without the excluded ones
    policy: str

    @contextmanager
    def usable_rows(self, chunk: Chunk) -> Iterator[Sample]:
        """The complete rows of positive weight, which may be none. Errors name the chunk."""
        try:
            yield self._sample(chunk)
        except (ValueError, TypeError) as error:
            if chunk.first_row is None:
                place = f"In partition {chunk.number}, counting from its first row"
            else:
                last = chunk.first_row + chunk.values.shape[0] - 1
                place = f"In the chunk of rows {chunk.first_row} to {last}"
            kind = TypeError if isinstance(error, TypeError) else ValueError
            raise kind(f"{place}: {error}") from error

    def _sample(self, chunk: Chunk) -> Sample:
        table = as_table(chunk.values)
        vectors = {
            name: read_per_row(values, name, table, table.index)
            for name, values in chunk.vectors.items()
        }
        rows = np.arange(len(table)) + (chunk.first_row or 0)
        sample = Sample(table.select(self.predictors), vectors, rows, self.policy)
        sample.drop_weightless()
        left_to_core = self.policy == "error" and not sample.table.other_than_numbers
        sample.drop_incomplete({} if left_to_core else missing_by_column(sample.table))
        return sample


def encoded_parts(sample: Sample, schema: Schema) -> Iterator[Design]:
    rows, vectors = sample.rows, sample.vectors
    y = code_response([vectors["y"]], schema.family, None, rows)["y"]
    weights = None
    if "weights" in vectors:
        weights = schema.weighting.checked(check_weights(vectors["weights"], rows), rows)
    offset = finite_numbers(vectors["offset"], "offset", rows) if "offset" in vectors else None
    # A table with names is matched by them, so the excluded columns may be absent.
    encoder = replace(cast(Columns, schema.encoder), named=True)
    table = replace(sample.table, named=True)
    step = max(1, ENCODED_CELLS // len(schema.column_names)) if encoder.levels else len(rows)
    for start in range(0, len(rows), max(step, 1)):
        part = slice(start, start + step)
        own = table if step >= len(rows) else table.take(np.arange(len(rows))[part])
        yield Design(
            schema=schema,
            x=encoder.encode(own),
            y=y[part],
            weights=None if weights is None else weights[part],
            offset=None if offset is None else offset[part],
            kept_rows=rows[part],
        )
