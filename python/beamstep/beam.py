"""Beam search and forward stepwise, for every family."""

from typing import Any, Unpack

from beamstep import _core
from beamstep.chunked import prepare_any
from beamstep.execution import Execution
from beamstep.inputs import DataOptions, Design, Schema
from beamstep.inputs.arguments import check_integer, check_optional_integer, scoring_from
from beamstep.results.beam import Beam
from beamstep.results.notes import warn
from beamstep.results.path import largest_size

_DEFAULT_MAX_SIZE = 50


def beam_search(
    X: Any,
    y: Any = None,
    *,
    width: int = 10,
    max_size: int | None = None,
    criterion: str = "aic",
    ebic_gamma: float | None = None,
    separation: str = "keep",
    n_jobs: int | None = None,
    progress: bool | None = None,
    **options: Unpack[DataOptions],
) -> Beam:
    """Grow subsets one term at a time, keeping the `width` best of each size.

    Args:
        X: The predictors, or a formula with `data=`.
        y: The response.
        width: Subsets kept at each size.
        max_size: The most terms added to the forced ones; by default 50, or all if fewer.
        criterion: The `score` of a subset. It changes the order within a size only where terms
            differ in their number of columns.
        ebic_gamma: For `criterion="ebic"`.
        separation: "exclude" drops subsets that separate the classes completely.
        n_jobs: Threads.
        progress: Whether to show a progress bar.
        **options: family, weights, offset, force, exclude, feature_groups, missing and data.
    """
    execution = Execution(n_jobs, progress)
    design = prepare_any(X, y, execution, options)
    with execution.control("Beam search") as control:
        beam = search_beam(
            design,
            control,
            width=width,
            max_size=max_size,
            criterion=criterion,
            ebic_gamma=ebic_gamma,
            separation=separation,
        )
    warn(beam.warnings)
    return beam


def forward_stepwise(
    X: Any,
    y: Any = None,
    *,
    max_size: int | None = None,
    criterion: str = "aic",
    ebic_gamma: float | None = None,
    separation: str = "keep",
    n_jobs: int | None = None,
    progress: bool | None = None,
    **options: Unpack[DataOptions],
) -> Beam:
    """Add the best term at each step, up to `max_size`: `beam_search` with a width of 1."""
    if "width" in options:
        raise TypeError("forward_stepwise has a width of 1. Use beam_search for another.")
    return beam_search(
        X,
        y,
        width=1,
        max_size=max_size,
        criterion=criterion,
        ebic_gamma=ebic_gamma,
        separation=separation,
        n_jobs=n_jobs,
        progress=progress,
        **options,
    )


def search_beam(
    design: Design,
    control: _core.Control,
    *,
    width: int = 10,
    max_size: int | None = None,
    criterion: str = "aic",
    ebic_gamma: float | None = None,
    separation: str = "keep",
) -> Beam:
    """`beam_search` on encoded rows. The result's warnings are left for the caller to raise."""
    width = check_integer(width, "width", 1)
    max_size = forward_size(design.schema, max_size)
    scoring = scoring_from(design.schema.family, criterion, ebic_gamma, separation)
    with design.naming_errors():
        found = _core.beam_search(design.core(), width, max_size, scoring, control)
    settings = {"width": width, "max_size": max_size}
    scored_by = scoring_settings(criterion, ebic_gamma, separation)
    method = "Forward stepwise" if width == 1 else "Beam search"
    return Beam.from_core(design, found, method, max_size, settings | scored_by, control)


def forward_size(schema: Schema, max_size: int | None) -> int:
    """Check the `max_size` of a method that grows subsets, and fill in its default."""
    checked = check_optional_integer(max_size, "max_size")
    return largest_size(schema, _DEFAULT_MAX_SIZE if checked is None else checked)


def scoring_settings(criterion: str, ebic_gamma: float | None, separation: str) -> dict[str, Any]:
    """The scoring options as a result records them: None where one was left at its default."""
    return {
        "criterion": criterion,
        "ebic_gamma": None if ebic_gamma is None else float(ebic_gamma),
        "separation": None if separation == "keep" else separation,
    }
