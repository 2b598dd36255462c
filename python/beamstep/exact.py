"""Exact search: branch and bound for gaussian, and enumeration for the other families."""

from typing import Any, Unpack

from beamstep import _core
from beamstep.beam import scoring_settings
from beamstep.chunked import prepare_any
from beamstep.execution import Execution
from beamstep.inputs import DataOptions, Design
from beamstep.inputs.arguments import (
    check_integer,
    check_number,
    check_optional_integer,
    scoring_from,
)
from beamstep.results.beam import OUT_OF_TIME, Beam
from beamstep.results.forest import Forest
from beamstep.results.notes import warn
from beamstep.results.path import largest_size


def best_subset(
    X: Any,
    y: Any = None,
    *,
    max_size: int | None = None,
    n_best: int = 1,
    time_limit: float | None = None,
    criterion: str = "aic",
    ebic_gamma: float | None = None,
    separation: str = "keep",
    n_jobs: int | None = None,
    progress: bool | None = None,
    **options: Unpack[DataOptions],
) -> Beam:
    """Find the `n_best` subsets of each size, exactly.

    Args:
        X: The predictors, or a formula with `data=`.
        y: The response.
        max_size: The most terms added to the forced ones; by default all.
        n_best: Subsets kept at each size.
        time_limit: Seconds after which the best subsets so far are returned, with a warning and
            `proven_optimal` false.
        criterion, ebic_gamma, separation, n_jobs, progress, **options: As for `beam_search`.
    """
    execution = Execution(n_jobs, progress)
    design = prepare_any(X, y, execution, options)
    with execution.control("Best subset") as control:
        best = search_best_subset(
            design,
            control,
            max_size=max_size,
            n_best=n_best,
            time_limit=time_limit,
            criterion=criterion,
            ebic_gamma=ebic_gamma,
            separation=separation,
        )
    warn(best.warnings)
    return best


def exact_models(
    X: Any,
    y: Any = None,
    *,
    Delta: float = 2.0,
    max_size: int | None = None,
    time_limit: float | None = None,
    criterion: str = "aic",
    ebic_gamma: float | None = None,
    separation: str = "keep",
    n_jobs: int | None = None,
    progress: bool | None = None,
    **options: Unpack[DataOptions],
) -> Forest:
    """Find every model whose score is within `Delta` of the optimum.

    `plausible_models` accepts the result. Its `stop_reason` is "exhausted" if the list is proven
    complete, and "time_limit" if not. The other arguments are those of `best_subset`.
    """
    execution = Execution(n_jobs, progress)
    design = prepare_any(X, y, execution, options)
    forest = search_exact_models(
        design,
        execution,
        Delta=Delta,
        max_size=max_size,
        time_limit=time_limit,
        criterion=criterion,
        ebic_gamma=ebic_gamma,
        separation=separation,
    )
    warn(forest.warnings)
    return forest


def search_best_subset(
    design: Design,
    control: _core.Control,
    *,
    max_size: int | None = None,
    n_best: int = 1,
    time_limit: float | None = None,
    criterion: str = "aic",
    ebic_gamma: float | None = None,
    separation: str = "keep",
) -> Beam:
    """`best_subset` on encoded rows."""
    max_size = largest_size(design.schema, check_optional_integer(max_size, "max_size"))
    n_best, time_limit = check_integer(n_best, "n_best", 1), _check_time_limit(time_limit)
    scoring = scoring_from(design.schema.family, criterion, ebic_gamma, separation)
    with design.naming_errors():
        found = _core.best_subset(design.core(), max_size, n_best, time_limit, scoring, control)
    settings = {"n_best": n_best, "max_size": max_size, "time_limit": time_limit}
    scored_by = scoring_settings(criterion, ebic_gamma, separation)
    return Beam.from_core(design, found, "Best subset", max_size, settings | scored_by, control)


def search_exact_models(
    design: Design,
    execution: Execution,
    *,
    Delta: float = 2.0,
    max_size: int | None = None,
    time_limit: float | None = None,
    criterion: str = "aic",
    ebic_gamma: float | None = None,
    separation: str = "keep",
) -> Forest:
    """`exact_models` on encoded rows."""
    max_size = largest_size(design.schema, check_optional_integer(max_size, "max_size"))
    Delta = check_number(Delta, "Delta", 0, infinite=True)
    time_limit = _check_time_limit(time_limit)
    scoring = scoring_from(design.schema.family, criterion, ebic_gamma, separation)
    with execution.control("Exact search") as control, design.naming_errors():
        found = _core.exact_models(design.core(), Delta, max_size, time_limit, scoring, control)
    settings = {"Delta": Delta, "max_size": max_size, "time_limit": time_limit}
    scored_by = scoring_settings(criterion, ebic_gamma, separation)
    notes = (OUT_OF_TIME,) if found["stop_reason"] == "time_limit" else ()
    return Forest.from_core(design, found, settings | scored_by, execution, notes)


def _check_time_limit(time_limit: float | None) -> float | None:
    return None if time_limit is None else check_number(time_limit, "time_limit", above=0)
