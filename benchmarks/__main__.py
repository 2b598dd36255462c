"""python -m benchmarks [SUITE ...]: times beamstep beside its peers, and prints Markdown tables."""

import argparse
import os
import platform
import warnings
from importlib import import_module

SUITES = {
    "multipathaic": "pipeline",
    "families": "pipeline",
    "stepwise": "subsets",
    "exact": "subsets",
    "exact_families": "subsets",
    "baselines": "subsets",
    "shapes": "sweep",
    "fits": "sweep",
    "limit": "sweep",
    "interfaces": "interfaces",
    "methods": "interfaces",
    "tables": "interfaces",
    "study": "subsets",
    "threads": "growth",
    "growth": "growth",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", help=f"any of {', '.join(SUITES)}; by default all")
    chosen = parser.parse_args().suites or list(SUITES)
    if unknown := set(chosen) - set(SUITES):
        parser.error(f"no suite is named {', '.join(unknown)}")
    # Everything runs on one thread unless a suite says otherwise. BLAS reads this as it loads.
    os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
    level = import_module("beamstep._core").instruction_level
    print(f"{platform.platform()}, {os.cpu_count()} cores, instruction level {level}")
    for name in chosen:
        suite = getattr(import_module(f"benchmarks.{SUITES[name]}"), name)
        with warnings.catch_warnings(action="ignore"):
            suite()


if __name__ == "__main__":
    main()
