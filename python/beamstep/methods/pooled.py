"""The pooled beam: ridge beams of every size and penalty, weighted by held-out rows."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self, Unpack

import numpy as np

from beamstep import _core
from beamstep.execution import Execution
from beamstep.inputs import DataOptions, Design
from beamstep.inputs.arguments import check_integer
from beamstep.methods.base import Method, runs
from beamstep.methods.beam import BeamSearch, forward_size
from beamstep.results.base import Integers
from beamstep.results.path import Origin, Path
from beamstep.results.pooled import PooledBeam
from beamstep.results.training import Training


@dataclass(frozen=True, eq=False, kw_only=True)
class Pooled(Method[PooledBeam]):
    width: int = BeamSearch.width
    max_size: int | None = None
    with_ridge: bool = field(default=True, init=False)  # unless all the rows were too many for it

    takes_chunks = False
    yields = PooledBeam

    def _run(self, design: Design, execution: Execution) -> PooledBeam:
        with execution.control("Pooled beam") as control:
            found = _core.pooled_beam(design.core(), *self._options(design), control)
        return self._beam(design, found, execution)

    def on_folds(
        self, design: Design, splits: Sequence[tuple[Integers, Integers]], execution: Execution
    ) -> tuple[PooledBeam, "_core.Weighting"]:
        """The whole estimator in one call of the core, for folds that share the encoding."""
        with design.naming_errors(), execution.control("Pooled beam") as control:
            found, weighting = _core.cross_validate_pooled(
                design.core(), splits, *self._options(design), control
            )
        return self._beam(design, found, execution), weighting

    def matching(self, result: PooledBeam) -> Self:
        method = replace(self)
        vars(method)["with_ridge"] = len(result.paths) > 1
        return method

    def _options(self, design: Design) -> tuple[int, int | None, bool]:
        last_size = None if self.max_size is None else forward_size(design.schema, self.max_size)
        with_ridge = self.with_ridge and last_size is None
        return check_integer(self.width, "width", 1), last_size, with_ridge

    def _beam(self, design: Design, found: "_core.PooledBeam", execution: Execution) -> PooledBeam:
        width, last_size, _ = self._options(design)
        settings = {"width": width, "max_size": last_size}
        origin = Origin("Pooled beam", design.n_observations, design.n_dropped, settings)
        parts = found["parts"]
        paths = tuple(
            Path(
                design.schema,
                origin,
                {"size": part["sizes"], "penalty": part["penalties"]},
                part["columns"],
                part["coefficients"],
            )
            for part in parts
        )
        terms = (
            term for path in paths for term in design.schema.term_of_column[path.columns].tolist()
        )
        return PooledBeam(
            paths,
            tuple(part["inclusion"] for part in parts),
            np.concatenate([part["priors"] for part in parts]),
            found["relaxed"],
            found["lowest"],
            found["highest"],
            Training.keep(design, terms, execution) if design.schema.traits.is_survival else None,
        )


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
    """Search a beam under each of several ridge priors, for the most accurate linear predictor.

    Without validation rows, use `cross_validate(pooled_beam, X, y)`.

    Args:
        width: The subsets kept at each size and penalty.
        max_size: The most terms that a model adds to the forced ones. By default a beam ends
            at 50, or once its larger models are improbable, and ridge on all terms joins them.

    Returns:
        A candidate for each size and penalty. Its `select(X_val, y_val)` pools them into one.
    """
    return Pooled.call(**locals())
