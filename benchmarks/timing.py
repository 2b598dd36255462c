"""Times calls side by side, and prints the result as a Markdown table."""

import time
from collections.abc import Callable, Iterable, Mapping

Call = Callable[[], object]
BUDGET_SECONDS = 0.5
LONGEST_SECONDS = 10


def seconds(
    call: Call, budget: float = BUDGET_SECONDS, clock: Callable[[], float] = time.perf_counter
) -> float:
    """The fastest of as many runs as fit the budget, and of two unless one takes over 2 s."""
    times: list[float] = []
    while not times or sum(times) < budget or (len(times) < 2 and times[0] < 2):
        start = clock()
        call()
        times.append(clock() - start)
    return min(times)


def shown(duration: float) -> str:
    if duration >= 100:
        return f"{duration:,.0f} s"
    return f"{duration:.3g} s" if duration >= 0.9995 else f"{duration * 1e3:.3g} ms"


def times_faster(ratio: float) -> str:
    return f"{ratio:,.0f}x" if ratio >= 10 else f"{ratio:.1f}x"


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def header(title: str, *cells: str) -> None:
    print(f"\n### {title}\n")
    row(*cells)
    row(*["---"] * len(cells))


def race_header(title: str, *labels: str) -> None:
    header(title, *labels, "beamstep", "Peers", "Against the fastest")


def race(labels: Iterable[object], ours: Call, peers: Mapping[str, Call | None]) -> None:
    """One row. A peer that is None is not installed, or cannot do the job."""
    own = seconds(ours)
    others = sorted((seconds(call), name) for name, call in peers.items() if call)
    listing = "; ".join(f"{name} {shown(duration)}" for duration, name in others)
    row(*labels, shown(own), listing or "none", times_faster(others[0][0] / own) if others else "")
