"""Multi-path selection: the forest, its stability over draws, and the plausible models."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, Self, Unpack

import numpy as np

from beamstep import _core
from beamstep.chunked import ChunkedDesign
from beamstep.execution import Execution
from beamstep.inputs import DataOptions, Design, Schema
from beamstep.inputs.arguments import (
    RandomState,
    check_number,
    check_optional_integer,
    check_thresholds,
    listing,
)
from beamstep.inputs.draws import Draws, Resampling
from beamstep.methods.base import Found, Scored, runs
from beamstep.methods.glossary import documented
from beamstep.results.base import Floats
from beamstep.results.forest import Forest
from beamstep.results.model import Model
from beamstep.results.multipath import MultiPathResult
from beamstep.results.notes import duplicate_notes, family_notes, warn
from beamstep.results.plausible import PlausibleModels
from beamstep.results.prediction import Predictor
from beamstep.results.recipe import derived
from beamstep.results.stability import Stability


@dataclass(frozen=True, eq=False, kw_only=True)
class Paths(Scored[Found]):
    """The rules by which a forest grows."""

    K: int | None = None
    eps: float = 1e-6
    delta: float = 2.0
    L: int | None = 100

    def core(self, schema: Schema) -> _core.PathOptions:
        return _core.PathOptions(
            K=check_optional_integer(self.K, "K"),
            eps=check_number(self.eps, "eps", 0),
            delta=check_number(self.delta, "delta", 0, infinite=True),
            L=check_optional_integer(self.L, "L", 1),
            scoring=self.scoring(schema),
        )

    def settings(self) -> dict[str, Any]:
        own = vars(self)
        return {name: own[name] for name in _RULES}

    def _grow(self, design: Design, execution: Execution) -> "_core.Forest":
        with execution.control("Searching") as control:
            return _core.build_paths(design.core(), self.core(design.schema), control)

    def _wrap(self, design: Design, found: "_core.Forest", execution: Execution) -> Forest:
        notes = (*family_notes(design), *duplicate_notes(design, execution))
        return Forest.from_core(design, found, self.settings(), execution, notes)


_RULES = (*Paths.__annotations__, *Scored.__annotations__)


@dataclass(frozen=True, eq=False, kw_only=True)
class BuildPaths(Paths[Forest]):
    def _run(self, design: Design, execution: Execution) -> Forest:
        return self._wrap(design, self._grow(design, execution), execution)

    def candidates(self, result: Forest) -> Model:
        return result.best_model()


@dataclass(frozen=True, eq=False, kw_only=True)
class ResampledPaths(Resampling, Paths[Found]):
    """A forest on each draw of the rows."""

    skips_draws: bool = field(default=False, init=False)

    def _score_terms(self, design: Design, draws: Draws, K: int, execution: Execution) -> Stability:
        """The draws take `K` steps, as the search on all rows did."""
        if self.skips_draws:
            return Stability.without_draws(design)
        paths = replace(self, K=K)
        if isinstance(design, ChunkedDesign):
            options = paths.core(design.schema)
            summaries = design.summarise_draws(draws, execution)
            with execution.control("Resampling") as control:
                found = _core.search_summaries(design.core(), options, summaries, control)
        else:
            shared = (design, paths, draws)
            parts = execution.map(_search, shared, execution.split(draws.count), "Resampling")
            found = [draw for part in parts for draw in part]
        return Stability.from_core(design, found, self.settings(), draws)


@dataclass(frozen=True, eq=False, kw_only=True)
class StabilityScores(ResampledPaths[Stability]):
    yields = None

    def _run(self, design: Design, execution: Execution) -> Stability:
        draws = self.draws(design)
        K = self._grow(design, execution)["K"] if self.K is None else self.K
        scores = self._score_terms(design, draws, K, execution)
        return replace(
            scores,
            warnings=(*family_notes(design), *duplicate_notes(design, execution), *scores.warnings),
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class MultiPath(ResampledPaths[MultiPathResult]):
    Delta: float = 2.0
    tau: float = 0.6

    def _run(self, design: Design, execution: Execution) -> MultiPathResult:
        draws, thresholds = self.draws(design), check_thresholds(self.Delta, self.tau)
        found = self._grow(design, execution)
        scores = self._score_terms(design, draws, found["K"], execution)
        # Only now, so that its copy of the columns is not held beside the draws' working memory.
        forest = self._wrap(design, found, execution)
        return MultiPathResult(PlausibleModels.of(forest, scores.scores, *thresholds), scores)

    def candidates(self, result: MultiPathResult) -> Predictor:
        return result if len(result.plausible_models) else result.forest.best_model()

    def for_prediction(self, uses_draws: bool) -> Self:
        if uses_draws:
            return self
        method = replace(self, tau=0)
        vars(method)["skips_draws"] = True
        return method


@runs(BuildPaths)
def build_paths(
    X: Any,
    y: Any = None,
    *,
    K: int | None = Paths.K,
    eps: float = Paths.eps,
    delta: float = Paths.delta,
    L: int | None = Paths.L,
    criterion: str = Scored.criterion,
    ebic_gamma: float | None = Scored.ebic_gamma,
    separation: str = Scored.separation,
    n_jobs: int | None = None,
    progress: bool | None = None,
    **options: Unpack[DataOptions],
) -> Forest:
    """Grow a forest of models by forward steps, keeping every nearly best branch.

    Returns:
        Every model that a step kept, by size and then by score.
    """
    return BuildPaths.call(**locals())


@runs(StabilityScores)
def stability(  # type: ignore[misc]  # it names `strata`, a data option
    X: Any,
    y: Any = None,
    *,
    K: int | None = Paths.K,
    eps: float = Paths.eps,
    delta: float = Paths.delta,
    L: int | None = Paths.L,
    criterion: str = Scored.criterion,
    ebic_gamma: float | None = Scored.ebic_gamma,
    separation: str = Scored.separation,
    B: int = Resampling.B,
    resampling: str = Resampling.resampling,
    resample_fraction: float | None = None,
    random_state: RandomState = None,
    strata: Any = None,
    block_length: int | None = None,
    resamples: Iterable[Any] | None = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
    **options: Unpack[DataOptions],
) -> Stability:
    """Score each term by its share of the deepest models, over forests grown on draws of rows.

    Returns:
        Each term's score, `pi`, with its Monte Carlo error.
    """
    return StabilityScores.call(**locals())


@runs(MultiPath)
def multipath_aic(  # type: ignore[misc]  # it names `strata`, a data option
    X: Any,
    y: Any = None,
    *,
    K: int | None = Paths.K,
    eps: float = Paths.eps,
    delta: float = Paths.delta,
    L: int | None = Paths.L,
    criterion: str = Scored.criterion,
    ebic_gamma: float | None = Scored.ebic_gamma,
    separation: str = Scored.separation,
    B: int = Resampling.B,
    resampling: str = Resampling.resampling,
    resample_fraction: float | None = None,
    random_state: RandomState = None,
    strata: Any = None,
    block_length: int | None = None,
    resamples: Iterable[Any] | None = None,
    Delta: float = MultiPath.Delta,
    tau: float = MultiPath.tau,
    n_jobs: int | None = None,
    progress: bool | None = None,
    **options: Unpack[DataOptions],
) -> MultiPathResult:
    """Find the plausible models: run `build_paths`, `stability` and `plausible_models`.

    Returns:
        All three stages. It predicts the Akaike-weighted mean of the plausible models.
    """
    return MultiPath.call(**locals())


@documented
def plausible_models(
    forest: Forest, pi: Any = None, *, Delta: float = MultiPath.Delta, tau: float = MultiPath.tau
) -> PlausibleModels:
    """Keep the models within `Delta` of the best score whose mean stability is at least `tau`.

    Args:
        forest: From `build_paths` or `exact_models`, or a result's `forest`.
        pi: Stability scores: a Series or a mapping by term name, or a `Stability`. Without them
            only `Delta` applies.

    Returns:
        The models that pass, the best first.
    """
    if not isinstance(forest, Forest):
        raise TypeError(
            "forest must come from build_paths or exact_models, or be a result's .forest; "
            f"it is a {type(forest).__name__}."
        )
    kept = PlausibleModels.of(forest, None if pi is None else _by_term(pi, forest), Delta, tau)
    if pi is None and kept.tau not in (0, MultiPath.tau):
        raise ValueError("tau applies to stability scores. Pass pi, or leave tau out.")
    warn(kept.notes)
    # Scores that were computed elsewhere can't be computed again on a fold.
    return kept if kept._uses_draws else derived(kept, PlausibleModels.of, forest, None, Delta, 0)


def _search(
    shared: tuple[Design, Paths[Any], Draws], numbers: range, execution: Execution
) -> "list[_core._Draw]":
    design, paths, draws = shared
    data, options = design.core(), paths.core(design.schema)
    with execution.control("Resampling") as control:
        return _core.search_draws(data, options, draws.core(), numbers.start, numbers.stop, control)


def _by_term(pi: Any, forest: Forest) -> Floats:
    """The user's stability scores in the forest's order. One that it never uses may be left out."""
    pi = pi.pi if isinstance(pi, Stability) else pi
    if not hasattr(pi, "items"):
        raise TypeError("pi must be a Series or a mapping by term name, such as stability(...).pi.")
    given = {str(name): score for name, score in pi.items()}
    if len(given) < len(pi):
        raise ValueError("pi names a term twice. Give each term one score.")
    names = forest.schema.term_names
    needed = [names[term] for term in np.unique(forest.arrays["terms"])]
    if missing := [name for name in needed if name not in given]:
        raise ValueError(f"pi has no score for {listing(missing)}. Compute it on the same columns.")
    given |= {names[term]: 1.0 for term in forest.schema.forced}
    return np.array(
        [check_number(given.get(name, 0), f"pi[{name!r}]", 0, 1) for name in names], dtype=float
    )
