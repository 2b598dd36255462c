"""The methods that beam averaging is measured against."""

import math
from collections.abc import Iterable
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike

from beamstep import _core
from beamstep.beam import forward_size
from beamstep.chunked import prepare_any
from beamstep.exact import search_exact_models
from beamstep.execution import Execution
from beamstep.inputs import DataOptions, Design, prepare
from beamstep.inputs.arguments import (
    RandomState,
    check_flag,
    check_integer,
    check_number,
    listing,
    seed_from,
)
from beamstep.lasso import lasso_path, refit_supports
from beamstep.options import DrawOptions
from beamstep.results.base import Floats, Integers
from beamstep.results.forest import Forest
from beamstep.results.notes import warn
from beamstep.results.path import Origin, Path
from beamstep.results.window import Window

GAMMAS = (0.0, 0.25, 0.5, 0.75, 1.0)
_MOST_SUBSETS = 1_000_000
_MOST_PENALTIES = 10_000


def bagged_stepwise(
    X: Any,
    y: Any = None,
    *,
    B: int = 50,
    max_size: int | None = None,
    random_state: RandomState = None,
    strata: Any = None,
    clusters: Any = None,
    block_length: int | None = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
    **options: Unpack[DataOptions],
) -> Path:
    """Average forward stepwise's coefficients, size by size, over `B` bootstrap samples.

    Each sample has as many rows as the data. `strata`, `clusters` and `block_length` are as for
    `stability`, and the other arguments as for `beam_search`. Gaussian only.
    """
    execution, design = Execution(n_jobs, progress), prepare(X, y, **options)
    with execution.control("Bagged stepwise") as control:
        return bagged_path(
            design,
            control,
            B=B,
            max_size=max_size,
            random_state=random_state,
            strata=strata,
            clusters=clusters,
            block_length=block_length,
        )


def complete_subsets(
    X: Any,
    y: Any = None,
    *,
    max_subsets: int = 500,
    max_size: int | None = None,
    random_state: RandomState = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
    **options: Unpack[DataOptions],
) -> Path:
    """Average the least-squares fits of all subsets of each size.

    A size with more than `max_subsets` subsets averages that many random ones. The other
    arguments are as for `beam_search`. Gaussian only.
    """
    execution = Execution(n_jobs, progress)
    design = prepare_any(X, y, execution, options)
    with execution.control("Complete subsets") as control:
        return complete_subsets_path(
            design, control, max_subsets=max_subsets, max_size=max_size, random_state=random_state
        )


def relaxed_lasso(
    X: Any,
    y: Any = None,
    *,
    penalties: ArrayLike | None = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
    **options: Unpack[DataOptions],
) -> Path:
    """Blend each lasso solution with the least-squares fit on its support. Gaussian only.

    A row of the path is gamma * lasso + (1 - gamma) * refit, for gamma = 0, 0.25, 0.5, 0.75 and 1.
    Penalties are on glmnet's scale, with standardised columns; by default they are glmnet's own,
    up to 100 of them. Forced terms are not penalised.
    """
    execution, design = Execution(n_jobs, progress), prepare(X, y, **options)
    refuse_groups(options)
    with execution.control("Relaxed lasso") as control:
        path = relaxed_lasso_path(design, control, penalties=penalties)
    warn(path.warnings)
    return path


def occams_window(
    X: Any,
    y: Any = None,
    *,
    odds: float = 20,
    strict: bool = False,
    max_size: int | None = None,
    time_limit: float | None = None,
    separation: str = "keep",
    n_jobs: int | None = None,
    progress: bool | None = None,
    **options: Unpack[DataOptions],
) -> Window:
    """Average all models that are less than `odds` times less probable than the best, by BIC.

    `strict` drops a model that contains a more probable one. The search is exact, and the other
    arguments are those of `exact_models`.
    """
    odds, strict = check_number(odds, "odds", above=1), check_flag(strict, "strict")
    execution = Execution(n_jobs, progress)
    forest = search_exact_models(
        prepare_any(X, y, execution, options),
        execution,
        Delta=2 * math.log(odds),
        max_size=max_size,
        time_limit=time_limit,
        criterion="bic",
        separation=separation,
    )
    order = np.argsort(forest.scores, kind="stable")
    positions = order[forest.scores[order] - forest.scores.min() < 2 * math.log(odds)]
    warn(forest.warnings)
    return Window(forest, _razor(forest, positions) if strict else positions, odds, strict)


def bagged_path(
    design: Design,
    control: _core.Control,
    *,
    B: int = 50,
    max_size: int | None = None,
    **draw_options: Any,
) -> Path:
    """`bagged_stepwise` on encoded rows."""
    _require_gaussian(design, "bagged_stepwise")
    max_size = forward_size(design.schema, max_size)
    draws = DrawOptions.checked(design, B=B, resample_fraction=1, **draw_options)
    with design.naming_errors():
        columns, means = _core.bagged_stepwise(design.core(), draws.core(), max_size, control)
    settings = draws.settings() | {"max_size": max_size}
    return _by_size(design, "Bagged forward stepwise", settings, columns, means)


def complete_subsets_path(
    design: Design,
    control: _core.Control,
    *,
    max_subsets: int = 500,
    max_size: int | None = None,
    random_state: RandomState = None,
) -> Path:
    """`complete_subsets` on encoded rows."""
    _require_gaussian(design, "complete_subsets")
    max_subsets = check_integer(max_subsets, "max_subsets", 1, _MOST_SUBSETS)
    max_size, seed = forward_size(design.schema, max_size), seed_from(random_state)
    with design.naming_errors():
        columns, means = _core.complete_subsets(design.core(), max_subsets, max_size, seed, control)
    settings = {"max_subsets": max_subsets, "max_size": max_size, "random_state": seed}
    return _by_size(design, "Complete subset regression", settings, columns, means)


def relaxed_lasso_path(
    design: Design, control: _core.Control, *, penalties: ArrayLike | None = None
) -> Path:
    """`relaxed_lasso` on encoded rows."""
    _require_gaussian(design, "relaxed_lasso")
    grid, columns, lasso = lasso_path(design, _check_penalties(penalties))
    refits = refit_supports(design, columns, lasso, control)
    gammas = np.array(GAMMAS)[:, None]
    blends = gammas * lasso[:, None] + (1 - gammas) * refits[:, None]
    return Path(
        design.schema,
        Origin("Relaxed lasso", design.n_rows, design.n_dropped, {}, _lasso_notes(design)),
        {"penalty": np.repeat(grid, len(GAMMAS)), "gamma": np.tile(GAMMAS, len(grid))},
        columns,
        blends.reshape(-1, 1 + len(columns), 1),
    )


def refuse_groups(options: DataOptions) -> None:
    if options.get("feature_groups"):
        raise ValueError(
            "The lasso penalises each column by itself, so it takes no feature_groups. "
            "Leave them out, or use beam_search."
        )


def _lasso_notes(design: Design) -> tuple[str, ...]:
    schema = design.schema
    joint = set(np.flatnonzero(np.bincount(schema.term_of_column) > 1).tolist())
    joint.update(term for term, _ in schema.prerequisites)
    joint.difference_update(schema.forced, schema.excluded)
    if not joint:
        return ()
    names = listing(schema.term_names[term] for term in sorted(joint))
    return (
        f"The lasso chooses columns one by one. For {names}, part of a factor may enter, or an "
        "interaction without its parts. beam_search keeps terms whole.",
    )


def _check_penalties(penalties: ArrayLike | None) -> Floats | None:
    """Return them from the largest down."""
    if penalties is None:
        return None
    given = np.atleast_1d(penalties)
    if given.ndim != 1 or given.dtype.kind not in "iuf":
        raise TypeError("penalties must be a list of numbers.")
    if not 1 <= len(given) <= _MOST_PENALTIES:
        raise ValueError(f"Give from 1 to {_MOST_PENALTIES:,} penalties, not {len(given):,}.")
    if not np.all(np.isfinite(given) & (given >= 0)):
        raise ValueError("penalties must be finite, and not negative.")
    return -np.sort(-given.astype(np.float64))


def _require_gaussian(design: Design, method: str) -> None:
    if design.schema.family != "gaussian":
        raise ValueError(
            f"{method} is for family='gaussian', not {design.schema.family!r}. "
            "beam_search and occams_window take every family."
        )


def _by_size(
    design: Design, method: str, settings: dict[str, Any], columns: Integers, means: Floats
) -> Path:
    origin = Origin(method, design.n_rows, design.n_dropped, settings)
    return Path(design.schema, origin, {"size": np.arange(len(means))}, columns, means)


def _razor(forest: Forest, positions: Iterable[int]) -> Integers:
    """Of models from the best down, those that contain no earlier one."""
    kept: dict[int, frozenset[int]] = {}
    for position in positions:
        terms = frozenset(forest.terms(position).tolist())
        # A dropped model contains a kept one, so the kept ones are enough to test.
        if not any(map(terms.issuperset, kept.values())):
            kept[position] = terms
    return np.array(list(kept))
