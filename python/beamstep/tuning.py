"""Choosing a path's candidate, or weighting a pooled beam's, by cross-validation."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from numbers import Integral
from typing import Any, TypeAlias, TypeVar, cast

import numpy as np

from beamstep import _core, baselines
from beamstep.beam import beam_search, forward_stepwise, search_beam
from beamstep.exact import best_subset, search_best_subset
from beamstep.execution import Execution
from beamstep.inputs import DataOptions, Design, prepare
from beamstep.inputs.arguments import (
    RandomState,
    check_choice,
    check_flag,
    check_integer,
    check_keywords,
    seed_from,
)
from beamstep.pooled import pooled_beam, search_pooled
from beamstep.results.base import Floats, Integers
from beamstep.results.beam import COMBINATIONS, Beam
from beamstep.results.notes import warn
from beamstep.results.path import Candidate, Path
from beamstep.results.pooled import PooledBeam, PooledModel

Build: TypeAlias = Callable[..., Path]  # of a Design and a Control
Split: TypeAlias = tuple[Integers, Integers]  # training rows, held-out rows
Built = TypeVar("Built")

_DEFAULT_FOLDS = 10
_SEARCHES: dict[Callable[..., Beam], Callable[..., Beam]] = {
    beam_search: search_beam,
    forward_stepwise: partial(search_beam, width=1),
    best_subset: search_best_subset,
}
_PATHS: dict[Callable[..., Path], Callable[..., Path]] = {
    baselines.bagged_stepwise: baselines.bagged_path,
    baselines.complete_subsets: baselines.complete_subsets_path,
    baselines.relaxed_lasso: baselines.relaxed_lasso_path,
}


def cross_validate(
    method: Callable[..., Beam | Path | PooledBeam],
    X: Any,
    y: Any = None,
    *,
    folds: Any = None,
    combine: str | None = None,
    one_standard_error: bool = False,
    random_state: RandomState = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
    **options: Any,
) -> Candidate | PooledModel:
    """Run `method` on all rows, and choose its size or penalty by repeating it on each fold.

    Args:
        method: `beam_search`, `forward_stepwise`, `best_subset`, `bagged_stepwise`,
            `complete_subsets` or `relaxed_lasso`. Or `pooled_beam`, whose candidates are all
            weighted by their errors on the folds.
        X: The predictors, or a formula with `data=`.
        y: The response.
        folds: How many random folds (10, or the rows if fewer), which share out the classes and
            Cox's events evenly. Or each row's fold label, to keep related rows together.
        combine: For the first three methods: "average" (the default), "best" or "bic".
        one_standard_error: Choose the simplest candidate within one standard error of the best.
        random_state: Seeds the folds, and the method if it draws at random.
        n_jobs: Threads. The folds run on the joblib backend, if one is set.
        progress: Whether to show a progress bar.
        **options: The method's own arguments.
    """
    methods: list[Callable[..., Any]] = [*_SEARCHES, *_PATHS, pooled_beam]
    if not callable(method) or method not in methods:
        names = ", ".join(known.__name__ for known in methods)
        raise TypeError(f"The first argument must be one of the functions {names}.")
    execution, seed = Execution(n_jobs, progress), seed_from(random_state)
    arguments = inspect.signature(method).parameters
    own = {
        name: value for name, value in options.items() if name not in DataOptions.__annotations__
    }
    check_keywords(own, arguments.keys() - {"options"})
    for name in ("clusters", "block_length"):
        if own.get(name) is not None and np.ndim(folds) == 0:
            raise ValueError(
                f"{name} says that rows are related, and random folds would train and test on "
                "related rows. Give folds a label for each row that keeps them together."
            )
    if "random_state" in arguments:
        own["random_state"] = seed
    data_options = cast(DataOptions, {name: options[name] for name in options.keys() - own.keys()})
    design = prepare(X, y, **data_options)
    if method is baselines.relaxed_lasso:
        baselines.refuse_groups(data_options)

    if method is pooled_beam:
        if combine is not None or one_standard_error:
            name = "one_standard_error" if combine is None else "combine"
            raise ValueError(f"pooled_beam weights all sizes and members itself. Leave {name} out.")
        pooled = tune_pooled(design, fold_splits(design, folds, seed), execution, **own)
        paths = tuple(_with_seed(path, seed, folds) for path in pooled.beam.paths)
        return replace(pooled, beam=replace(pooled.beam, paths=paths))

    build: Build
    if method in _SEARCHES:
        combine = check_choice("average" if combine is None else combine, "combine", COMBINATIONS)
        build = partial(combined_path, partial(_SEARCHES[method], **own), combine)
    elif combine is None:
        build = partial(_PATHS[cast(Callable[..., Path], method)], **own)
    else:
        raise ValueError(f"{method.__name__} has no beam to combine. Leave combine out.")
    chosen = tune(design, build, fold_splits(design, folds, seed), execution, one_standard_error)
    warn(chosen.warnings)
    return replace(chosen, path=_with_seed(chosen.path, seed, folds))


def _with_seed(path: Path, seed: int, folds: Any) -> Path:
    """Record the seed of random folds, so that a summary or report says how to repeat them."""
    if np.ndim(folds):
        return path
    settings = path.origin.settings | {"random_state": seed}
    return replace(path, origin=replace(path.origin, settings=settings))


def combined_path(
    search: Callable[[Design, _core.Control], Beam],
    combine: str,
    design: Design,
    control: _core.Control,
) -> Path:
    """With its first two arguments bound, this is a `Build` that can be pickled."""
    return search(design, control).path(combine)


def tune(
    design: Design,
    build: Build,
    splits: Sequence[Split],
    execution: Execution,
    one_standard_error: bool = False,
) -> Candidate:
    """`cross_validate` on encoded rows. The result's warnings are left for the caller to raise."""
    check_flag(one_standard_error, "one_standard_error")
    _check_splits(design, splits)
    with execution.control("All rows") as control:
        path = build(design, control)
    if "penalty" in path.tuning:
        # The folds must use the same penalties, for their rows to match.
        build = partial(build, penalties=path.tuning["penalty"][:: len(baselines.GAMMAS)])
    losses = np.array(list(execution.map(_fold_losses, (design, build), splits, "Folds")))

    weights = np.ones(design.n_rows) if design.weights is None else design.weights
    fold_weights = np.array([weights[held_out].sum() for _, held_out in splits])
    # A fold with no pair of rows to order has no concordance.
    defined = ~np.isnan(losses).all(axis=1)
    errors, standard_errors = np.full((2, len(path)), np.nan)
    if defined.any():
        losses, shares = losses[defined], fold_weights[defined] / fold_weights[defined].sum()
        errors = shares @ losses
        if len(losses) > 1:
            standard_errors = np.sqrt(shares @ np.square(losses - errors) / (len(losses) - 1))
    return path.choose(errors, standard_errors, one_standard_error, f"{len(splits)} folds")


def tune_pooled(
    design: Design,
    splits: Sequence[Split],
    execution: Execution,
    *,
    width: int = 10,
    max_size: int | None = None,
) -> PooledModel:
    """`cross_validate` of `pooled_beam` on encoded rows."""
    with execution.control("All rows") as control:
        beam = search_pooled(design, control, width=width, max_size=max_size)
    # With these settings a fold has the same candidates, though it has fewer rows.
    build = partial(search_pooled, **beam.origin.settings)
    residuals = np.vstack(list(execution.map(_fold_residuals, (design, build), splits, "Folds")))
    # A splitter may hold a row out many times, which gives no more evidence.
    n_rows = len(np.unique(np.concatenate([held_out for _, held_out in splits])))
    return beam.pool(residuals, n_rows, f"{len(splits)} folds")


def fold_splits(design: Design, folds: Any, seed: int) -> list[Split]:
    """The splits for a number of folds (None for the default), or for a label on each row."""
    rows = design.n_rows
    if folds is None or np.ndim(folds) == 0:
        if isinstance(folds, Integral) and int(folds) > rows:
            raise ValueError(f"folds is {folds}, but there are only {rows} rows.")
        count = min(_DEFAULT_FOLDS, rows) if folds is None else check_integer(folds, "folds", 2)
        order = np.random.default_rng(seed).permutation(rows)
        strata = design.y if design.schema.classes else design.event
        if strata is not None:
            order = order[np.argsort(strata[order], kind="stable")]
        fold_of_row = np.empty(rows, dtype=np.intp)
        fold_of_row[order] = np.arange(rows) % count
    else:
        labels, fold_of_row = np.unique(design.align(folds, "folds"), return_inverse=True)
        count = len(labels)
        if count < 2:
            raise ValueError("folds gives every row the same label. It needs at least two.")
    masks = (fold_of_row == fold for fold in range(count))
    return [(np.flatnonzero(~held_out), np.flatnonzero(held_out)) for held_out in masks]


def _check_splits(design: Design, splits: Sequence[Split]) -> None:
    classes = design.schema.classes or ()
    for fold, (training, _) in enumerate(splits if classes else ()):
        counts = np.bincount(design.y[training].astype(np.intp), minlength=len(classes))
        if not counts.all():
            raise ValueError(
                f"Fold {fold} holds every row of class {classes[counts.argmin()]!r}, which leaves "
                "none to train on. Merge or drop the class, or choose other folds."
            )


def _fold_losses(shared: tuple[Design, Build], split: Split, control: _core.Control) -> Floats:
    (design, build), (training, held_out) = shared, split
    return _train(design, build, training, control).losses(design.take_rows(held_out))[0]


def _fold_residuals(
    shared: tuple[Design, Callable[..., PooledBeam]], split: Split, control: _core.Control
) -> Floats:
    (design, build), (training, held_out) = shared, split
    return _train(design, build, training, control).residuals(design.take_rows(held_out), control)


def _train(
    design: Design, build: Callable[..., Built], training: Integers, control: _core.Control
) -> Built:
    try:
        return build(design.take_rows(training), control)
    except ValueError as error:
        raise ValueError(
            f"A fold's {len(training)} training rows can't be used: {error}"
        ) from error
