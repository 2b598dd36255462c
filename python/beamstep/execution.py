"""How a call runs: threads, memory, the progress bar and joblib. Nothing here changes an answer."""

import math
import os
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from numbers import Integral
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from beamstep import _core

Shared = TypeVar("Shared")
Item = TypeVar("Item")
Answer = TypeVar("Answer")

_QUIET_SECONDS = 1.0
_MOST_THREADS = 1024
_inside_task = ContextVar("inside_task", default=False)
# Told the label and the fraction of all work in this context. It stops the work by raising.
watcher: ContextVar[Callable[[str, float], None] | None] = ContextVar("watcher", default=None)


@dataclass(frozen=True)
class Execution:
    """The user's `n_jobs` and `progress`, checked."""

    n_jobs: int | None = None
    progress: bool | None = None

    def __post_init__(self) -> None:
        if self.n_jobs is not None:
            if isinstance(self.n_jobs, bool) or not isinstance(self.n_jobs, Integral):
                raise TypeError(f"n_jobs must be an integer or None, not {self.n_jobs!r}.")
            if self.n_jobs == 0 or self.n_jobs > _MOST_THREADS:
                raise ValueError(
                    f"n_jobs must be from 1 to {_MOST_THREADS} threads, or -1 for every core, "
                    f"not {self.n_jobs}."
                )
        if self.progress not in (None, True, False):
            raise TypeError(f"progress must be True, False or None, not {self.progress!r}.")

    @property
    def threads(self) -> int:
        """As in joblib, -1 is every core and -2 all but one."""
        if self.n_jobs is None:
            cap = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
            return min(_cores(), int(cap)) if cap.isdecimal() and int(cap) > 0 else _cores()
        return int(self.n_jobs) if self.n_jobs > 0 else max(1, _cores() + 1 + int(self.n_jobs))

    def bar(self, label: str) -> "closing[_Bar]":
        """A progress bar, for a `with` block that calls its `show(fraction)`."""
        return closing(_Bar(label, self.progress))

    def control(self, label: str) -> AbstractContextManager[_core.Control]:
        """The Control for one call of the core, whose progress bar is named `label`."""
        return _Call(self.threads, _Bar(label, self.progress))

    def split(self, count: int) -> list[range]:
        """Cut range(count) into one range for each joblib worker; locally, leave it whole."""
        workers = backend_workers()
        return _ranges(count, workers.processes) if workers else [range(count)]

    def map(
        self,
        function: Callable[[Shared, Item, "Execution"], Answer],
        shared: Shared,
        items: Sequence[Item],
        label: str,
    ) -> Iterator[Answer]:
        """Yield `function(shared, item, execution)` for each item, in order.

        By default the items run here, one after another, each on the core's threads. Under
        `joblib.parallel_config(backend=...)` they run on that backend, on `n_jobs` threads each
        (default: the worker's own). Each worker then gets one batch, so that `shared` travels to it
        once; if `shared` is None there is nothing to send, and every item is a task of its own.
        """
        workers = backend_workers()
        with self.bar(label) as bar:
            if workers is None:
                threads = self.threads
                for done, item in enumerate(items):
                    yield function(shared, item, _Part(threads, False, bar.part(done, len(items))))
                    bar.show((done + 1) / len(items))
                return
            from joblib import Parallel, delayed

            batches = _ranges(len(items), len(items) if shared is None else workers.processes)
            n_jobs = self.n_jobs or (1 if shared is None else workers.threads)
            tasks = (
                delayed(_Batch(function, shared, items[batch.start : batch.stop], n_jobs))()
                for batch in batches
            )
            answers = Parallel(n_jobs=workers.processes, batch_size=1, return_as=_delivery())(tasks)
            for answer, batch in zip(answers, batches, strict=True):
                bar.show(batch.stop / len(items))
                yield from answer


@dataclass(frozen=True)
class _Part(Execution):
    """How one item of a `map` runs: the core reports to the bar of the whole."""

    report: Callable[[float], None] | None = None

    def control(self, label: str) -> AbstractContextManager[_core.Control]:
        return nullcontext(_control(self.threads, self.report))


@dataclass(frozen=True, eq=False, repr=False)  # Dask's backend hashes a task, and prints it
class _Batch:
    """A task that carries its data, so that a scheduler can rerun it if its worker dies."""

    function: Callable[[Any, Any, Execution], Any]
    shared: Any
    items: Sequence[Any]
    n_jobs: int

    def __call__(self) -> list[Any]:
        execution = Execution(self.n_jobs, progress=False)
        token = _inside_task.set(True)
        try:
            return [self.function(self.shared, item, execution) for item in self.items]
        finally:
            _inside_task.reset(token)


class _Bar:
    """A progress bar that costs nothing, not even an import, until it is first drawn."""

    def __init__(self, label: str, progress: bool | None) -> None:
        self._label = label
        self._progress = progress
        self._watcher = watcher.get()
        self._shown_from = time.monotonic() + (0 if progress else _QUIET_SECONDS)
        self._bar: Any = None
        if progress:
            self.show(0)

    def part(self, done: int, parts: int) -> Callable[[float], None]:
        """The core's callback for the part that follows `done` of equal `parts`."""
        return lambda fraction: self.show((done + fraction) / parts)

    def show(self, fraction: float) -> None:
        if self._watcher:
            return self._watcher(self._label, fraction)
        if time.monotonic() < self._shown_from:
            return
        if not (_is_interactive() if self._progress is None else self._progress):
            return
        if self._bar is None:
            from tqdm import tqdm

            layout = "{l_bar}{bar}| {remaining} left"
            self._bar = tqdm(
                desc=self._label, total=1, initial=fraction, leave=False, bar_format=layout
            )
        self._bar.update(max(min(fraction, 1) - self._bar.n, 0))  # an item may call the core twice

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()


@dataclass
class _Call:
    threads: int
    bar: _Bar

    def __enter__(self) -> _core.Control:
        return _control(self.threads, self.bar.show)

    def __exit__(self, *_: object) -> None:
        self.bar.close()


def _is_interactive() -> bool:
    return sys.stderr is not None and (sys.stderr.isatty() or "ipykernel" in sys.modules)


def _control(threads: int, progress: Callable[[float], None] | None) -> _core.Control:
    return _core.Control(threads=threads, progress=progress, memory_limit=memory_limit())


def _ranges(count: int, parts: int) -> list[range]:
    parts = max(1, min(parts, count))
    return [range(*ends) for ends in pairwise(count * part // parts for part in range(parts + 1))]


class Workers(NamedTuple):
    processes: int
    threads: int  # of each


def backend_workers() -> Workers | None:
    """The workers of the user's joblib backend; None if the user has set none."""
    if "joblib" not in sys.modules or _inside_task.get():
        return None
    from joblib.parallel import get_active_backend

    backend, n_jobs = get_active_backend()
    # joblib makes its default backend anew for each request, and sets a nested one by itself.
    if backend is not get_active_backend()[0] or backend.nesting_level:
        return None
    slots = max(1, int(backend.effective_n_jobs(n_jobs or -1)))
    # Dask counts every thread as a worker, but the threads of one process can share the data.
    threads = backend.client.nthreads() if hasattr(backend, "client") else None
    return Workers(len(threads), min(threads.values())) if threads else Workers(slots, 1)


def _delivery() -> str:
    from joblib.parallel import get_active_backend

    return "generator" if get_active_backend()[0].supports_return_generator else "list"


def memory_limit() -> int:
    """Bytes of working memory for one call: BEAMSTEP_MEMORY_LIMIT, or half of what there is."""
    setting = os.environ.get("BEAMSTEP_MEMORY_LIMIT")
    if setting is None:
        return _memory() // 2
    if not setting.isdecimal() or not 0 < int(setting) < 2**63:
        raise ValueError(f"BEAMSTEP_MEMORY_LIMIT must be a number of bytes, not {setting!r}.")
    return int(setting)


def require_memory(values: int, what: str, advice: str) -> None:
    """Refuse a step in Python that would hold this many doubles, if they pass the limit."""
    if 8 * values > (limit := memory_limit()):
        raise ValueError(
            f"{what} needs at least {8 * values >> 20:,} MiB of memory, and may use "
            f"{limit >> 20:,} MiB. {advice}"
        )


@cache
def _memory() -> int:
    if sys.platform == "win32":
        return 8 << 30
    import resource

    physical = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    limits = (physical, resource.getrlimit(resource.RLIMIT_AS)[0], *_container_limit("memory.max"))
    return min(limit for limit in limits if limit > 0)


def _cores() -> int:
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    quota = _container_limit("cpu.max")
    return min(cores, math.ceil(quota[0] / quota[1])) if quota else cores


@cache
def _container_limit(name: str) -> tuple[int, ...]:
    """The numbers in a control group's file; none if it is absent or says "max"."""
    try:
        return tuple(map(int, Path("/sys/fs/cgroup", name).read_text().split()))
    except (OSError, ValueError):
        return ()
