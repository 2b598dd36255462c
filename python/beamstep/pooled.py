"""The pooled beam: ridge beams of every size and penalty, weighted by held-out rows."""

from typing import Any, Unpack

from beamstep import _core
from beamstep.beam import forward_size
from beamstep.execution import Execution
from beamstep.inputs import DataOptions, Design, prepare
from beamstep.inputs.arguments import check_integer
from beamstep.results.path import Origin, Path
from beamstep.results.pooled import PooledBeam

# Ridge on every column solves systems of order min(rows, columns), which past this would cost
# far more than the beams.
_LARGEST_RIDGE = 2000


def pooled_beam(
    X: Any,
    y: Any = None,
    *,
    width: int = 10,
    max_size: int | None = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
    **options: Unpack[DataOptions],
) -> PooledBeam:
    """Search a beam under each of nine ridge priors, for the most accurate linear predictor.

    `select(X_val, y_val)` on the result pools all sizes and penalties into one predictor. Without
    validation rows, use `cross_validate(pooled_beam, X, y)`. Gaussian only.

    Args:
        X: The predictors, or a formula with `data=`.
        y: The response.
        width: Subsets kept at each size and penalty.
        max_size: The most terms that a model adds to the forced ones. By default the beams run to
            50, and ridge regression on all terms joins them.
        n_jobs: Threads.
        progress: Whether to show a progress bar.
        **options: weights, offset, force, exclude, feature_groups, missing and data.
    """
    execution, design = Execution(n_jobs, progress), prepare(X, y, **options)
    with execution.control("Pooled beam") as control:
        return search_pooled(design, control, width=width, max_size=max_size)


def search_pooled(
    design: Design, control: _core.Control, *, width: int = 10, max_size: int | None = None
) -> PooledBeam:
    """`pooled_beam` on encoded rows."""
    schema = design.schema
    if schema.family != "gaussian":
        raise ValueError(
            f"The pooled beam is for the gaussian family, not {schema.family}. Use beam_search."
        )
    width, last_size = check_integer(width, "width", 1), forward_size(schema, max_size)
    with_ridge = max_size is None and min(design.n_rows, len(schema.column_names)) <= _LARGEST_RIDGE
    with design.naming_errors():
        found = _core.pooled_beam(design.core(), width, last_size, with_ridge, control)
    settings = {"width": width, "max_size": None if with_ridge else last_size}
    origin = Origin("Pooled beam", design.n_rows, design.n_dropped, settings)
    paths = tuple(
        Path(schema, origin, {"size": part["sizes"], "penalty": part["penalties"]}, *part["path"])
        for part in found
    )
    return PooledBeam(paths, tuple(part["inclusion"][:, 1:, 0] for part in found))
