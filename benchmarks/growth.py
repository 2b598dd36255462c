"""How the pipeline's time and memory grow with the problem, and what a second thread gains."""

import multiprocessing
import resource
import sys
import tempfile
import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from threadpoolctl import threadpool_limits

import beamstep as bs
from benchmarks.shapes import Shape
from benchmarks.timing import Call, header, row, seconds, shown

FIGURE = Path(__file__).with_name("growth.png")
FAMILIES = {"gaussian": "gaussian", "binomial": "logistic"}
BASE = {"rows": 500, "columns": 20, "L": 10, "B": 10}
STEPS = {
    "rows": (500, 5_000, 50_000, 500_000),
    "columns": (20, 200, 2_000, 20_000),
    "L": (1, 10, 100, 1_000),
    "B": (1, 10, 100, 1_000),
}
# Every child that improves on its parent is kept, so that L alone bounds the frontier.
RULES = {"K": 5, "delta": np.inf, "random_state": 0}
MEGABYTE = 1e6
LEAST_MEGABYTES = 0.1  # about what the operating system's count can resolve

Point = tuple[int, float, float]  # the size that varies, seconds and megabytes


def threaded_jobs() -> Iterator[tuple[str, Shape, str, partial]]:
    stability = partial(bs.stability, random_state=0)
    forward = partial(bs.forward_stepwise, max_size=20)
    yield "stability", Shape(5_000, 200), "gaussian", stability
    yield "stability", Shape(1_000, 50), "binomial", stability
    yield "one forest", Shape(2_000, 10_000), "gaussian", partial(bs.build_paths, K=20, delta=10)
    yield "one forest", Shape(50_000, 100), "binomial", partial(bs.build_paths)
    yield "forward stepwise", Shape(1_000_000, 100), "gaussian", forward
    yield "forward stepwise", Shape(500, 100_000), "gaussian", forward
    yield "best subset", Shape(500, 76), "gaussian", partial(bs.best_subset)
    yield "fit", Shape(500_000, 50), "binomial", partial(bs.fit)


def threads() -> None:
    header("Two threads, by wall time", "Job", "Family", "Shape", "One", "Two", "Ratio")
    for name, shape, family, job in threaded_jobs():
        run = partial(job, *shape.draw(family), family=family)
        one, two = (seconds(partial(run, n_jobs=count), budget=1.5) for count in (1, 2))
        row(name, FAMILIES[family], shape, shown(one), shown(two), f"{one / two:.2f}x")
    # What a second core adds to the bandwidth of memory.
    shape = Shape(500, 100_000)
    X, y = shape.draw()
    one, two = (limited(count, partial(np.matmul, y, X)) for count in (1, 2))
    row("one read of X by NumPy", "", shape, shown(one), shown(two), f"{one / two:.2f}x")


def limited(threads: int, call: Call) -> float:
    with threadpool_limits(threads):
        return seconds(call, budget=1.5)


def growth() -> None:
    header(
        "Growth of the multi-path pipeline",
        *("Family", "Rows", "Columns", "L", "B", "Time", "X", "Peak memory beyond the input"),
    )
    curves: dict[tuple[str, str], list[Point]] = {}
    for family, label in FAMILIES.items():
        for varied, steps in STEPS.items():
            for step in steps:
                sizes = BASE | {varied: step}
                duration, peak = measure(family, **sizes)
                curves.setdefault((varied, label), []).append((step, duration, peak))
                held = 8 * sizes["rows"] * sizes["columns"] / MEGABYTE
                counts = (f"{size:,}" for size in sizes.values())
                row(label, *counts, shown(duration), f"{held:,.1f} MB", f"{peak:,.1f} MB")
    widest = STEPS["columns"][-1]
    print(
        f"\nK = {RULES['K']} and delta is infinite, so that L bounds the frontier. "
        f"A {widest:,} x {widest:,} matrix would take {8 * widest**2 / MEGABYTE:,.0f} MB."
    )
    draw(curves)


def measure(family: str, rows: int, columns: int, **options: int) -> tuple[float, float]:
    """Seconds and megabytes, from a new process that has held nothing but the input."""
    # A spawned process would inherit this one's peak. One forked from a small server does not.
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([__name__])
    with tempfile.TemporaryDirectory() as folder, context.Pool(1) as pool:
        paths = [Path(folder, name) for name in ("X.npy", "y.npy")]
        for path, values in zip(paths, Shape(rows, columns).draw(family), strict=True):
            np.save(path, values)
        return pool.apply(measure_here, (paths, family, options))


def measure_here(paths: list[Path], family: str, options: dict[str, int]) -> tuple[float, float]:
    warnings.simplefilter("ignore")
    run = partial(bs.multipath_aic, family=family, **RULES)
    run(*Shape(100, 5).draw(family), B=1)  # loads the code
    call = partial(run, *map(np.load, paths), **options)
    before = peak_megabytes()
    duration = seconds(call, budget=0.2)
    return duration, peak_megabytes() - before


def peak_megabytes() -> float:
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / MEGABYTE


def draw(curves: dict[tuple[str, str], list[Point]]) -> None:
    figure = Figure(figsize=(11.5, 5.5), layout="constrained")
    grid = figure.subplots(2, len(STEPS), sharex="col", sharey="row")
    for (above, below), (varied, steps) in zip(grid.T, STEPS.items(), strict=True):
        for label in FAMILIES.values():
            _, durations, peaks = np.transpose(curves[varied, label])
            above.loglog(steps, durations, "o-", label=label)
            below.loglog(steps, np.maximum(peaks, LEAST_MEGABYTES), "o-")
        last = curves[varied, "gaussian"][-1][1]
        above.loglog(steps, last * np.divide(steps, steps[-1]), ":", c="grey", label="proportional")
        below.set_xticks(steps, [f"{step:,}" for step in steps], fontsize=9)
        below.set_xlabel(varied)
        for axes in (above, below):
            axes.minorticks_off()
            axes.grid(alpha=0.3)
    grid[0, 0].set_ylabel("Seconds")
    grid[1, 0].set_ylabel(f"MB beyond the input\n(drawn at {LEAST_MEGABYTES} if less)")
    grid[0, -1].legend(frameon=False)
    base = ", ".join(f"{name} = {size}" for name, size in BASE.items())
    figure.suptitle(f"multipath_aic on one thread. Unless varied, {base}")
    FIGURE.parent.mkdir(exist_ok=True)
    figure.savefig(FIGURE, dpi=100)
