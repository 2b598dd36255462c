"""A Dask array or data frame, reduced on Dask's current scheduler."""

from collections.abc import Callable
from functools import partial
from typing import Any

import dask
import dask.array as da
import numpy as np
from dask.callbacks import Callback

from beamstep.chunked.source import Answer, Chunk
from beamstep.execution import Execution
from beamstep.inputs.lazy import is_dask
from beamstep.inputs.tables import Table, as_table, as_vector


class DaskSource:
    def __init__(self, X: Any, vectors: dict[str, Any]) -> None:
        if X.ndim != 2:
            raise ValueError(f"X must have two dimensions (rows, columns), but it has {X.ndim}.")
        if isinstance(X, da.Array):
            if np.isnan(X.shape[1]):
                raise ValueError("X's number of columns is unknown. Call X.compute_chunk_sizes().")
            X = X.rechunk({1: -1})
            self.header: Table = as_table(np.empty((0, X.shape[1]), X.dtype))
            lengths = None if np.isnan(X.shape[0]) else X.chunks[0]
        else:
            self.header, lengths = as_table(X._meta), None
        self._blocks = _blocks(X)
        count = len(self._blocks)
        self._starts = [None] * count if lengths is None else np.cumsum((0, *lengths)).tolist()
        self._vectors = {
            name: _alongside(values, name, lengths, count) for name, values in vectors.items()
        }

    def reduce(
        self,
        function: Callable[[Chunk, Execution], Answer],
        combine: Callable[[Answer, Answer], Answer],
        execution: Execution,
        label: str,
    ) -> Answer:
        apply, join = dask.delayed(partial(_apply, function)), dask.delayed(combine)
        parts = [
            apply(at, self._starts[at], block, {key: own[at] for key, own in self._vectors.items()})
            for at, block in enumerate(self._blocks)
        ]
        leaves, done = {part.key for part in parts}, set()
        while len(parts) > 1:
            pairs = (parts[at : at + 2] for at in range(0, len(parts), 2))
            parts = [join(*pair) if len(pair) == 2 else pair[0] for pair in pairs]

        with execution.bar(label) as bar:

            def advance(key: Any, *_: Any) -> None:
                done.update(leaves & {key})
                bar.show(len(done) / len(leaves))

            with Callback(posttask=advance):
                total: Answer = parts[0].compute(num_workers=execution.threads)
        return total


def _apply(
    function: Callable[[Chunk, Execution], Answer],
    number: int,
    first_row: int | None,
    values: Any,
    vectors: dict[str, Any],
) -> Answer:
    return function(Chunk(number, first_row, values, vectors), Execution(1, progress=False))


def _blocks(collection: Any) -> list[Any]:
    # Optimising X and y apart would compute twice what they share, and can cut them differently.
    blocks = collection.to_delayed(optimize_graph=False)
    return list(blocks.ravel() if isinstance(blocks, np.ndarray) else blocks)


def _alongside(values: Any, name: str, lengths: tuple[int, ...] | None, count: int) -> list[Any]:
    """The part of y, weights or offset for each of X's `count` chunks."""
    if isinstance(values, str):
        return [values] * count
    if not is_dask(values):
        if lengths is None:
            raise TypeError(
                f"The lengths of X's chunks are unknown, so {name} must be the name of a column, "
                "or a Dask series or array with the same chunks."
            )
        values = da.from_array(np.asarray(as_vector(values, name)), chunks=-1, name=False)
    if lengths is not None and isinstance(values, da.Array) and not np.isnan(values.size):
        if values.shape not in ((sum(lengths),), (sum(lengths), 1)):
            raise ValueError(f"{name} has the shape {values.shape}, but X has {sum(lengths)} rows.")
        values = values.rechunk({0: lengths})
    blocks = _blocks(values)
    if len(blocks) != count:
        raise ValueError(
            f"{name} has {len(blocks)} chunks, but X has {count}. Cut them alike, or make {name} a "
            "column of X and pass its name."
        )
    return blocks
