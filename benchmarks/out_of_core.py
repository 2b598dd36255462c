"""Peak memory and CPU time on gaussian data in chunks, as the rows grow.

Run: python benchmarks/out_of_core.py [--store parquet] [--millions 2 20] [--draws 10]

Each run has a process of its own and one thread. The Dask array is generated as it is read. The
Parquet folder holds links to one file of a million rows, in one row group as pandas writes it.
Needs Linux or macOS.
"""

import argparse
import resource
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np

import beamstep as bs

COLUMNS, SIGNALS, MEAN, CHUNK_ROWS, FILE_ROWS = 50, 5, 1e6, 100_000, 1_000_000
NAMES = [f"x{column}" for column in range(COLUMNS + 1)]
RESPONSE = NAMES[-1]


def generate(number: int, rows: int) -> np.ndarray:
    """Columns with a large mean. The last is the response, which depends on the first few."""
    values = np.random.default_rng(number).random((COLUMNS + 1, rows))
    values[-1] += values[:SIGNALS].sum(axis=0)
    values += MEAN
    return values.T


def dask_array(rows: int) -> object:
    import dask
    import dask.array as da

    chunks = (dask.delayed(generate)(number, CHUNK_ROWS) for number in range(rows // CHUNK_ROWS))
    return da.concatenate(
        [da.from_delayed(chunk, (CHUNK_ROWS, COLUMNS + 1), float) for chunk in chunks]
    )


def write_parquet(path: Path, rows: int) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    pq.write_table(pa.table(list(generate(0, rows).T), NAMES), path, use_dictionary=False)


def write_folder(path: Path, rows: int) -> None:
    write_parquet(path.with_name("small"), 1000)
    write_parquet(path.with_name("large"), FILE_ROWS)
    path.mkdir()
    for number in range(rows // FILE_ROWS):
        (path / f"{number}.parquet").hardlink_to(path.with_name("large"))


def measure(path: Path | None, rows: int, draws: int) -> tuple[float, float, float]:
    """CPU seconds of the forest and of the whole selection, and the peak resident bytes."""
    X = path or dask_array(rows)
    bs.fit(path.with_name("small") if path else dask_array(CHUNK_ROWS), RESPONSE)  # the imports
    start = time.process_time()
    bs.build_paths(X, RESPONSE, n_jobs=1)
    middle = time.process_time()
    result = bs.multipath_aic(X, RESPONSE, B=draws, random_state=0, n_jobs=1)
    end = time.process_time()
    assert result.forest.n_rows == rows
    assert (result.stability.pi[NAMES[:SIGNALS]] == 1).all()
    unit = 1 if sys.platform == "darwin" else 1024
    return middle - start, end - middle, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit


def in_new_process(function: Callable, *arguments: object) -> object:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--store", choices=("dask", "parquet"), default="dask")
    parser.add_argument("--millions", type=int, nargs="+", default=[2, 20], help="of rows")
    parser.add_argument("--draws", type=int, default=10)
    options = parser.parse_args()
    print(f"| Store | Rows | `build_paths` | `multipath_aic`, B = {options.draws} | Peak memory |")
    print("|---|---|---|---|---|")
    for rows in (millions * 1_000_000 for millions in options.millions):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "rows") if options.store == "parquet" else None
            if path:
                in_new_process(write_folder, path, rows)
            forest, selection, peak = in_new_process(measure, path, rows, options.draws)
        cells = f"{rows:,} | {forest:.1f} s | {selection:.1f} s | {peak / 1e9:.2f} GB"
        print(f"| {options.store} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
