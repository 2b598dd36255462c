"""A Parquet file or folder, or any Arrow data set, read here one chunk at a time."""

import functools
import os
from collections.abc import Callable, Iterator
from typing import Any

import pyarrow as pa
import pyarrow.dataset as ds

from beamstep.chunked.folders import open_parquet
from beamstep.chunked.source import Answer, Chunk
from beamstep.execution import Execution
from beamstep.inputs.indexes import generated_indexes
from beamstep.inputs.tables import Table, as_table

CHUNK_CELLS = 2**21  # 16 MB of numbers
_LEAST_ROWS = 4096  # merging costs as much as reducing one row for each column
_STREAMING = ds.ParquetFragmentScanOptions(use_buffered_stream=True, pre_buffer=False)


class ParquetSource:
    def __init__(self, X: Any, vectors: dict[str, Any]) -> None:
        for name, values in vectors.items():
            if not isinstance(values, str):
                raise TypeError(f"With a Parquet data set, {name} must be the name of a column.")
        self._vectors = vectors
        self._dataset = X if isinstance(X, ds.Dataset) else _open(X)
        schema = self._dataset.schema
        # pandas and Dask store a frame's row labels as columns.
        labels = [*(schema.pandas_metadata or {}).get("index_columns", ())]
        labels += [name for name in generated_indexes(schema.names) if name.startswith("__")]
        self._columns = [name for name in schema.names if name not in labels]

    @property
    def header(self) -> Table:
        return as_table(_plain(self._dataset.schema.empty_table().select(self._columns)))

    def reduce(
        self,
        function: Callable[[Chunk, Execution], Answer],
        combine: Callable[[Answer, Answer], Answer],
        execution: Execution,
        label: str,
    ) -> Answer:
        quiet = Execution(execution.n_jobs, progress=False)
        rows = self._dataset.count_rows()
        if rows == 0:
            raise ValueError("The data has no rows.")
        with execution.bar(label) as bar:

            def answers() -> Iterator[Answer]:
                done = 0
                for number, table in enumerate(self._tables(execution.threads > 1)):
                    yield function(Chunk(number, done, _plain(table), self._vectors), quiet)
                    done += len(table)
                    bar.show(done / rows)

            return functools.reduce(combine, answers())

    def _tables(self, use_threads: bool) -> Iterator[Any]:
        """Small row groups are joined, and large ones are read in parts."""
        wanted = max(CHUNK_CELLS // len(self._columns), _LEAST_ROWS)
        batches, rows = [], 0
        for batch in self._batches(wanted, use_threads):
            batches.append(batch)
            rows += len(batch)
            if rows >= wanted:
                yield pa.Table.from_batches(batches)
                batches, rows = [], 0
        if rows:
            yield pa.Table.from_batches(batches)

    def _batches(self, rows: int, use_threads: bool) -> Iterator[Any]:
        """One scan for each row group: a scan runs ahead of its reader, and holds what it read."""
        for file in self._dataset.get_fragments():
            is_parquet = isinstance(file, ds.ParquetFileFragment)
            for group in file.split_by_row_group() if is_parquet else [file]:
                yield from group.to_batches(
                    schema=self._dataset.schema,
                    columns=self._columns,
                    batch_size=rows,
                    fragment_scan_options=_STREAMING if is_parquet else None,
                    use_threads=use_threads,
                )


def _open(path: str | os.PathLike[str]) -> Any:
    try:
        return open_parquet(path)
    except FileNotFoundError:
        raise ValueError(
            f"X is {os.fspath(path)!r}, but there is no such Parquet file or folder. "
            "A formula has the form ('y ~ a + b', data=frame)."
        ) from None


def _plain(table: Any) -> Any:
    """Without pandas' notes, which describe the whole frame and its index."""
    return table.replace_schema_metadata()
