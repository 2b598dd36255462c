"""The methods that beam averaging is measured against. All are gaussian."""

from dataclasses import dataclass, field, replace
from typing import Any, Self, Unpack

import numpy as np
from numpy.typing import ArrayLike

from beamstep import _core
from beamstep.execution import Execution
from beamstep.inputs import DataOptions, Design, constraints
from beamstep.inputs.arguments import (
    RandomState,
    check_integer,
    listing,
    seed_from,
)
from beamstep.inputs.draws import Resampling
from beamstep.methods.base import Method, require_least_squares, runs
from beamstep.methods.beam import forward_size
from beamstep.methods.lasso_solver import lasso_path, refit_supports
from beamstep.results.base import Floats, Integers
from beamstep.results.path import Origin, Path

GAMMAS = (0.0, 0.25, 0.5, 0.75, 1.0)
_MOST_SUBSETS = 1_000_000
_MOST_PENALTIES = 10_000


@dataclass(frozen=True, eq=False, kw_only=True)
class BaggedStepwise(Resampling, Method[Path]):
    B: int = 50
    max_size: int | None = None
    # Plain bootstrap samples, each as large as the data.
    resampling: str = field(default="bootstrap", init=False)
    resample_fraction: float | None = field(default=1, init=False)
    resamples: None = field(default=None, init=False)

    takes_chunks = False
    yields = Path

    def _run(self, design: Design, execution: Execution) -> Path:
        require_least_squares(design.schema, "bagged_stepwise")
        max_size, draws = forward_size(design.schema, self.max_size), self.draws(design)
        with execution.control("Bagged stepwise") as control:
            found = _core.bagged_stepwise(design.core(), draws.core(), max_size, control)
        settings = draws.settings() | {"max_size": max_size}
        return _by_size(design, "Bagged forward stepwise", settings, *found)


@dataclass(frozen=True, eq=False, kw_only=True)
class CompleteSubsets(Method[Path]):
    max_subsets: int = 500
    max_size: int | None = None
    random_state: RandomState = None

    yields = Path

    def __post_init__(self) -> None:
        vars(self)["random_state"] = seed_from(self.random_state)

    def _run(self, design: Design, execution: Execution) -> Path:
        require_least_squares(design.schema, "complete_subsets")
        most = check_integer(self.max_subsets, "max_subsets", 1, _MOST_SUBSETS)
        max_size, seed = forward_size(design.schema, self.max_size), seed_from(self.random_state)
        with execution.control("Complete subsets") as control:
            found = _core.complete_subsets(design.core(), most, max_size, seed, control)
        settings = {"max_subsets": most, "max_size": max_size, "random_state": seed}
        return _by_size(design, "Complete subset regression", settings, *found)


@dataclass(frozen=True, eq=False, kw_only=True)
class RelaxedLasso(Method[Path]):
    penalties: ArrayLike | None = None

    takes_chunks = False
    yields = Path

    def __post_init__(self) -> None:
        vars(self)["penalties"] = _check_penalties(self.penalties)

    def _run(self, design: Design, execution: Execution) -> Path:
        require_least_squares(design.schema, "relaxed_lasso")
        given = None if self.penalties is None else np.asarray(self.penalties)
        with execution.control("Relaxed lasso") as control:
            grid, columns, lasso = lasso_path(design, given)
            refits = refit_supports(design, columns, lasso, control)
        gammas = np.array(GAMMAS)[:, None]
        blends = gammas * lasso[:, None] + (1 - gammas) * refits[:, None]
        return Path(
            design.schema,
            Origin(
                "Relaxed lasso", design.n_observations, design.n_dropped, {}, _lasso_notes(design)
            ),
            {"penalty": np.repeat(grid, len(GAMMAS)), "gamma": np.tile(GAMMAS, len(grid))},
            columns,
            blends.reshape(-1, 1 + len(columns), 1),
        )

    def check_data_options(self, options: DataOptions) -> None:
        if options.get("feature_groups"):
            raise ValueError(
                "The lasso penalises each column by itself, so it takes no feature_groups. "
                "Leave them out, or use beam_search."
            )
        if given := [name for name in constraints.OPTIONS if options.get(name) is not None]:
            raise ValueError(
                f"The lasso chooses columns by its penalty alone, so it can't honour {given[0]}. "
                "Leave that out, or use beam_search."
            )

    def matching(self, result: Path) -> Self:
        return replace(self, penalties=result.tuning["penalty"][:: len(GAMMAS)])


@runs(BaggedStepwise)
def bagged_stepwise(  # type: ignore[misc]  # it names `strata`, a data option
    X: Any,
    y: Any = None,
    *,
    B: int = BaggedStepwise.B,
    max_size: int | None = None,
    random_state: RandomState = None,
    strata: Any = None,
    block_length: int | None = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
    **options: Unpack[DataOptions],
) -> Path:
    """Average forward stepwise's coefficients, size by size, over bootstrap samples.

    Gaussian only.

    Args:
        B: The number of samples, each with as many rows as the data.

    Returns:
        A candidate for each size.
    """
    return BaggedStepwise.call(**locals())


@runs(CompleteSubsets)
def complete_subsets(
    X: Any,
    y: Any = None,
    *,
    max_subsets: int = CompleteSubsets.max_subsets,
    max_size: int | None = None,
    random_state: RandomState = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
    **options: Unpack[DataOptions],
) -> Path:
    """Average the least-squares fits of all subsets of each size. Gaussian only.

    Args:
        max_subsets: A size with more subsets than this averages this many random ones.

    Returns:
        A candidate for each size.
    """
    return CompleteSubsets.call(**locals())


@runs(RelaxedLasso)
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

    Args:
        penalties: On glmnet's scale, with standardised columns. By default glmnet's own, up to 100
            of them. Forced terms are not penalised.

    Returns:
        For each penalty, gamma * lasso + (1 - gamma) * refit at gamma = 0, 0.25, 0.5, 0.75 and 1.
    """
    return RelaxedLasso.call(**locals())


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


def _by_size(
    design: Design, method: str, settings: dict[str, Any], columns: Integers, means: Floats
) -> Path:
    origin = Origin(method, design.n_observations, design.n_dropped, settings)
    terms = design.schema.term_of_column[columns].tolist()
    if len(set(terms)) < len(terms) < design.n_observations - 1:  # a lone column is never aliased
        design = design.noting_dependencies(terms)
    return Path(design.schema, origin, {"size": np.arange(len(means))}, columns, means)
