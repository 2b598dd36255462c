"""Multi-path selection: the forest, its stability over draws, and the plausible models.

Each public function prepares a Design, calls the matching `..._of` and raises its warnings.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from beamstep import _core, metrics
from beamstep.chunked import ChunkedDesign, prepare_any
from beamstep.execution import Execution
from beamstep.inputs import DataOptions, Design
from beamstep.inputs.arguments import RandomState, check_number, listing
from beamstep.options import DrawOptions, PathOptions, check_thresholds
from beamstep.results.base import Floats
from beamstep.results.forest import Forest
from beamstep.results.model import Model
from beamstep.results.multipath import MultiPathResult
from beamstep.results.notes import duplicate_notes, warn
from beamstep.results.plausible import PlausibleModels
from beamstep.results.prediction import check_cutoff
from beamstep.results.stability import Stability

if TYPE_CHECKING:
    import pandas as pd


def build_paths(
    X: Any,
    y: Any = None,
    *,
    K: int | None = None,
    eps: float = 1e-6,
    delta: float = 2.0,
    L: int | None = 100,
    criterion: str = "aic",
    ebic_gamma: float = 1.0,
    separation: str = "keep",
    n_jobs: int | None = None,
    progress: bool | None = None,
    **options: Unpack[DataOptions],
) -> Forest:
    """Grow a forest of models by forward steps, keeping every nearly best branch.

    Args:
        K: the most steps. Default: the number of candidate terms, up to 10.
        eps: by how much a child must beat its parent.
        delta: how far a child may fall behind its parent's best child.
        L: the most models kept at a step; None keeps all.
        criterion: "aic", "aicc", "bic" or "ebic" (with `ebic_gamma`).
        separation: "keep" or "exclude" models that separate the classes completely.
        options: family, weights, offset, force, exclude, feature_groups, missing, data.
    """
    paths = PathOptions(K, eps, delta, L, criterion, ebic_gamma, separation)
    execution = Execution(n_jobs, progress)
    forest = forest_of(prepare_any(X, y, execution, options), paths, execution)
    warn(forest.warnings)
    return forest


def stability(
    X: Any,
    y: Any = None,
    *,
    K: int | None = None,
    eps: float = 1e-6,
    delta: float = 2.0,
    L: int | None = 100,
    criterion: str = "aic",
    ebic_gamma: float = 1.0,
    separation: str = "keep",
    B: int = 100,
    resampling: str = "bootstrap",
    resample_fraction: float | None = None,
    random_state: RandomState = None,
    strata: Any = None,
    clusters: Any = None,
    block_length: int | None = None,
    resamples: Iterable[Any] | None = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
    **options: Unpack[DataOptions],
) -> Stability:
    """Score each term by its share of the deepest models, over forests grown on draws of rows.

    Takes the arguments of `build_paths`, and:
        B: the number of draws, or of pairs of them.
        resampling: "bootstrap", "subsample" or "complementary_pairs".
        resample_fraction: the share of rows drawn. Default: 0.8 for the bootstrap, else 0.5.
        random_state: a seed or NumPy generator. The result records the seed that was used.
        strata, clusters: a label for each row. Each stratum gives its share; clusters stay whole.
        block_length: draw runs of this many consecutive rows.
        resamples: the draws themselves, as zero-based row numbers of the data as given.
    """
    execution = Execution(n_jobs, progress)
    by_row = {
        "strata": strata,
        "clusters": clusters,
        "block_length": block_length,
        "resamples": resamples,
    }
    design = prepare_any(X, y, execution, options, **by_row)
    paths = PathOptions(K, eps, delta, L, criterion, ebic_gamma, separation)
    draws = DrawOptions.checked(
        design,
        B=B,
        resampling=resampling,
        resample_fraction=resample_fraction,
        random_state=random_state,
        **by_row,
    )
    scores = stability_of(design, paths, draws, execution)
    scores = replace(scores, warnings=(*duplicate_notes(design, execution), *scores.warnings))
    warn(scores.warnings)
    return scores


def plausible_models(
    forest: Forest, pi: Any = None, *, Delta: float = 2.0, tau: float = 0.6
) -> PlausibleModels:
    """Keep the models within `Delta` of the best score whose mean stability is at least `tau`.

    `pi` is a Series or mapping by term name, or a Stability. Without it only `Delta` applies.
    """
    if not isinstance(forest, Forest):
        raise TypeError(
            "forest must come from build_paths or exact_models, or be a result's .forest; "
            f"it is a {type(forest).__name__}."
        )
    kept = PlausibleModels.of(forest, None if pi is None else _by_term(pi, forest), Delta, tau)
    if pi is None and kept.tau not in (0, 0.6):
        raise ValueError("tau applies to stability scores. Pass pi, or leave tau out.")
    warn(kept.notes)
    return kept


def multipath_aic(
    X: Any,
    y: Any = None,
    *,
    K: int | None = None,
    eps: float = 1e-6,
    delta: float = 2.0,
    L: int | None = 100,
    criterion: str = "aic",
    ebic_gamma: float = 1.0,
    separation: str = "keep",
    B: int = 100,
    resampling: str = "bootstrap",
    resample_fraction: float | None = None,
    random_state: RandomState = None,
    strata: Any = None,
    clusters: Any = None,
    block_length: int | None = None,
    resamples: Iterable[Any] | None = None,
    Delta: float = 2.0,
    tau: float = 0.6,
    n_jobs: int | None = None,
    progress: bool | None = None,
    **options: Unpack[DataOptions],
) -> MultiPathResult:
    """Run `build_paths`, `stability` and `plausible_models`, with the arguments of all three."""
    execution = Execution(n_jobs, progress)
    by_row = {
        "strata": strata,
        "clusters": clusters,
        "block_length": block_length,
        "resamples": resamples,
    }
    design = prepare_any(X, y, execution, options, **by_row)
    paths = PathOptions(K, eps, delta, L, criterion, ebic_gamma, separation)
    draws = DrawOptions.checked(
        design,
        B=B,
        resampling=resampling,
        resample_fraction=resample_fraction,
        random_state=random_state,
        **by_row,
    )
    result = multipath_of(design, paths, draws, Delta, tau, execution)
    warn(result.warnings)
    return result


def confusion_metrics(
    result: MultiPathResult | PlausibleModels | Model,
    model_index: int = 0,
    cutoff: float = 0.5,
    X: Any = None,
    y: Any = None,
    *,
    weights: Any = None,
    offset: Any = None,
) -> pd.Series:
    """The confusion metrics of one binomial model, which predicts the event at >= `cutoff`.

    The Series is named "held-out" if X and y are given, and otherwise "training".
    """
    import pandas as pd

    if isinstance(result, MultiPathResult | PlausibleModels):
        model = result.model(model_index)
    elif not isinstance(result, Model):
        kind = type(result).__name__
        raise TypeError(f"result must come from multipath_aic, plausible_models or fit: {kind}.")
    elif model_index == 0:
        model = result
    else:
        raise ValueError(f"model_index is {model_index!r}, but result is a single model.")
    if model.schema.family != "binomial":
        raise ValueError(
            f"Confusion metrics need family='binomial', not {model.schema.family!r}. "
            "Use result.evaluate() for the metrics of other families."
        )
    observed, probability = model.observed_and_predicted(X, y, weights=weights, offset=offset)
    values = metrics.confusion(observed, probability, check_cutoff(cutoff))
    return pd.Series(values, name="training" if X is None else "held-out")


def forest_of(design: Design, paths: PathOptions, execution: Execution) -> Forest:
    return _wrap(design, _grow(design, paths, execution), paths, execution)


def stability_of(
    design: Design, paths: PathOptions, draws: DrawOptions, execution: Execution
) -> Stability:
    if isinstance(design, ChunkedDesign):
        options = paths.core(design.schema.family)
        summaries = design.summarise_draws(draws, execution)
        with execution.control("Resampling") as control:
            found = _core.search_summaries(design.core(), options, summaries, control)
        return Stability.from_core(design, found, paths, draws)
    shared = (design, paths, draws)
    with design.naming_errors():
        parts = list(execution.map(_search, shared, execution.split(draws.count), "Resampling"))
    return Stability.from_core(design, [draw for part in parts for draw in part], paths, draws)


def multipath_of(
    design: Design,
    paths: PathOptions,
    draws: DrawOptions,
    Delta: float,
    tau: float,
    execution: Execution,
) -> MultiPathResult:
    check_thresholds(Delta, tau)  # before the long part
    found = _grow(design, paths, execution)
    scores = stability_of(design, paths, draws, execution)
    # Only now, so that its copy of the columns is not held beside the draws' working memory.
    forest = _wrap(design, found, paths, execution)
    return MultiPathResult(PlausibleModels.of(forest, scores.scores, Delta, tau), scores)


def _grow(design: Design, paths: PathOptions, execution: Execution) -> _core.Forest:
    with design.naming_errors(), execution.control("Searching") as control:
        return _core.build_paths(design.core(), paths.core(design.schema.family), control)


def _wrap(design: Design, found: _core.Forest, paths: PathOptions, execution: Execution) -> Forest:
    return Forest.from_core(
        design, found, paths.settings(), execution, duplicate_notes(design, execution)
    )


def _search(
    shared: tuple[Design, PathOptions, DrawOptions], numbers: range, control: _core.Control
) -> list[_core._Draw]:
    design, paths, draws = shared
    options = paths.core(design.schema.family)
    return _core.search_draws(
        design.core(), options, draws.core(), numbers.start, numbers.stop, control
    )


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
