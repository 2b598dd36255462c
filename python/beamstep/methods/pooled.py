"""The pooled beam: ridge beams of every size and penalty, weighted by held-out rows."""

from dataclasses import dataclass, replace
from typing import Any, Self, Unpack

from beamstep import _core
from beamstep.execution import Execution
from beamstep.inputs import DataOptions, Design
from beamstep.inputs.arguments import check_integer
from beamstep.methods.base import Method, require_least_squares, runs
from beamstep.methods.beam import BeamSearch, forward_size
from beamstep.results.path import Origin, Path
from beamstep.results.pooled import PooledBeam

# Ridge on every column solves systems of order min(rows, columns), which past this would cost
# far more than the beams.
_LARGEST_RIDGE = 2000


@dataclass(frozen=True, eq=False, kw_only=True)
class Pooled(Method[PooledBeam]):
    width: int = BeamSearch.width
    max_size: int | None = None

    takes_chunks = False
    yields = PooledBeam

    def _run(self, design: Design, execution: Execution) -> PooledBeam:
        schema = design.schema
        require_least_squares(schema, "pooled_beam")
        width, last_size = (
            check_integer(self.width, "width", 1),
            forward_size(schema, self.max_size),
        )
        order = min(design.n_observations, len(schema.column_names))
        with_ridge = self.max_size is None and order <= _LARGEST_RIDGE
        with execution.control("Pooled beam") as control:
            found = _core.pooled_beam(design.core(), width, last_size, with_ridge, control)
        settings = {"width": width, "max_size": None if with_ridge else last_size}
        origin = Origin("Pooled beam", design.n_observations, design.n_dropped, settings)
        paths = tuple(
            Path(
                schema, origin, {"size": part["sizes"], "penalty": part["penalties"]}, *part["path"]
            )
            for part in found
        )
        return PooledBeam(paths, tuple(part["inclusion"][:, 1:, 0] for part in found))

    def matching(self, result: PooledBeam) -> Self:
        return replace(self, max_size=result.origin.settings["max_size"])


@runs(Pooled)
def pooled_beam(
    X: Any,
    y: Any = None,
    *,
    width: int = Pooled.width,
    max_size: int | None = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
    **options: Unpack[DataOptions],
) -> PooledBeam:
    """Search a beam under each of nine ridge priors, for the most accurate linear predictor.

    Gaussian only. Without validation rows, use `cross_validate(pooled_beam, X, y)`.

    Args:
        width: The subsets kept at each size and penalty.
        max_size: The most terms that a model adds to the forced ones. By default the beams run to
            50, and ridge regression on all terms joins them.

    Returns:
        A candidate for each size and penalty. Its `select(X_val, y_val)` pools them into one.
    """
    return Pooled.call(**locals())
