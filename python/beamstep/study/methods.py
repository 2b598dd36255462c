"""The methods that the study compares. A new row of METHODS reaches every table and the figure."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from beamstep.methods.baselines import bagged_stepwise, complete_subsets, relaxed_lasso
from beamstep.methods.beam import beam_search, forward_stepwise
from beamstep.methods.exact import best_subset, occams_window
from beamstep.methods.pooled import pooled_beam
from beamstep.results.beam import Beam
from beamstep.results.path import Path
from beamstep.simulation import Simulation, simulate
from beamstep.study.grid import ROWS, Cell

REFERENCE = "forward_stepwise"
# The published design leaves out the exact searches beyond this many columns.
_EXACT_COLUMNS = 20


class Replication:
    """One data set. Its rows depend on the seed, the cell and its number alone."""

    def __init__(self, cell: Cell, number: int, seed: int) -> None:
        entropy = np.random.SeedSequence(seed, spawn_key=(*cell.name.encode(), number))
        rows_seed, self.seed = entropy.generate_state(2, np.uint64).tolist()
        self.data: Simulation = simulate(
            ROWS, cell.p, pattern=cell.pattern, rho=cell.rho, snr=cell.snr, random_state=rows_seed
        )
        self.X, self.y = self.data.X, self.data.y

    @cached_property
    def beam(self) -> Beam:
        return beam_search(self.X, self.y, n_jobs=1, progress=False)

    def tune(self, path: Path) -> ArrayLike:
        return np.asarray(path.coef[path.select(self.data.X_val, self.data.y_val).index])


@dataclass(frozen=True)
class Method:
    label: str
    coefficients: Callable[[Replication], ArrayLike]
    exact: bool = False


METHODS = {
    REFERENCE: Method(
        "Forward stepwise",
        lambda run: run.tune(forward_stepwise(run.X, run.y, n_jobs=1, progress=False).path("best")),
    ),
    "beam_best": Method("Beam, best member", lambda run: run.tune(run.beam.path("best"))),
    "beam_average": Method("Beam, average", lambda run: run.tune(run.beam.path("average"))),
    "beam_bic": Method("Beam, BIC weights", lambda run: run.tune(run.beam.path("bic"))),
    "pooled_beam": Method(
        "Pooled beam",
        lambda run: (
            pooled_beam(run.X, run.y, n_jobs=1, progress=False)
            .select(run.data.X_val, run.data.y_val)
            .coef
        ),
    ),
    "bagged_stepwise": Method(
        "Bagged stepwise",
        lambda run: run.tune(
            bagged_stepwise(run.X, run.y, random_state=run.seed, n_jobs=1, progress=False)
        ),
    ),
    "complete_subsets": Method(
        "Complete subsets",
        lambda run: run.tune(
            complete_subsets(run.X, run.y, random_state=run.seed, n_jobs=1, progress=False)
        ),
    ),
    "relaxed_lasso": Method(
        "Relaxed lasso", lambda run: run.tune(relaxed_lasso(run.X, run.y, n_jobs=1, progress=False))
    ),
    "best_subset": Method(
        "Best subset",
        lambda run: run.tune(best_subset(run.X, run.y, n_jobs=1, progress=False).path("best")),
        exact=True,
    ),
    "occams_window": Method(
        "Occam's window",
        lambda run: occams_window(run.X, run.y, n_jobs=1, progress=False).coef,
        exact=True,
    ),
}


def score_cell(cell: Cell, replications: int, seed: int) -> dict[str, list[float]]:
    """Return each method's relative test error in each replication."""
    errors: dict[str, list[float]] = {
        name: [] for name, method in METHODS.items() if cell.p <= _EXACT_COLUMNS or not method.exact
    }
    for number in range(replications):
        run = Replication(cell, number, seed)
        for name, scores in errors.items():
            scores.append(run.data.relative_test_error(METHODS[name].coefficients(run)))
    return errors
