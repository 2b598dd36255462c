"""Repeating a method on folds, to choose among its candidates, to pool them, or to judge it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np

from beamstep import _core
from beamstep.execution import Execution, backend_workers
from beamstep.inputs import DataOptions, Design
from beamstep.inputs.arguments import RandomState, check_flag, check_keywords, seed_from
from beamstep.inputs.draws import private
from beamstep.inputs.folding import share_encoding
from beamstep.methods.base import Method
from beamstep.methods.glossary import documented
from beamstep.methods.pooled import Pooled
from beamstep.results.base import Floats
from beamstep.results.path import Candidate, Path
from beamstep.results.pooled import PooledBeam, PooledModel
from beamstep.results.prediction import Predictor
from beamstep.results.validated import CrossValidated
from beamstep.validation.folds import Split, are_random, check_classes, fold_rows, fold_splits


@dataclass(frozen=True, eq=False, kw_only=True)
class CrossValidation(Method[Candidate | PooledModel | CrossValidated]):
    """It is a method too, so it can be repeated in its turn."""

    method: Method[Any]
    folds: Any = None  # a number, a label for each row, or Splits
    one_standard_error: bool = False
    random_state: RandomState = None

    takes_chunks = False

    def __post_init__(self) -> None:
        vars(self).update(random_state=seed_from(self.random_state), folds=private(self.folds))
        check_flag(self.one_standard_error, "one_standard_error")
        if self.one_standard_error and self.method.yields is not Path:
            raise ValueError("This method chooses no size. Leave one_standard_error out.")
        if self.method.by_row().get("block_length") is not None and are_random(self.folds):
            raise ValueError(
                "block_length says that rows are related, and random folds would train and test on "
                "related rows. Give folds a label for each row that keeps them together."
            )

    def settle_weights(self, design: Design) -> Design:
        return self.method.settle_weights(design)

    def weigh(self, design: Design, execution: Execution) -> Design:
        """Nothing is stacked yet, so that each fold imputes from its own training rows."""
        return self.settle_weights(design)

    def check_data_options(self, options: DataOptions) -> None:
        self.method.check_data_options(options)

    def by_row(self) -> dict[str, Any]:
        return self.method.by_row()

    def _run(
        self, design: Design, execution: Execution
    ) -> Candidate | PooledModel | CrossValidated:
        dealt, splits = fold_splits(design, self.folds, seed_from(self.random_state))
        check_classes(dealt, splits)
        source = f"{len(splits)} folds"
        if isinstance(self.method, Pooled):
            beam, weighting = _pool(self.method, dealt, splits, execution)
            beam = replace(beam, paths=tuple(map(self._with_seed, beam.paths)))
            return beam.weighted(weighting, source)

        result = self.method.run(design, execution)
        candidates, shared = self.method.candidates(result), (dealt, self.method.matching(result))
        by_fold = list(execution.map(_judge_fold, shared, splits, "Folds"))
        errors, spread = _mean_over_folds(np.array(by_fold), dealt, splits)
        if isinstance(candidates, Path):
            path = self._with_seed(candidates)
            return path.choose(errors, spread, self.one_standard_error, source)
        if are_random(self.folds):
            source += f" (random_state={self.random_state})"
        return CrossValidated(result, candidates, errors.item(), spread.item(), source)

    def for_prediction(self, uses_draws: bool) -> Method[Any]:
        """Where the folds choose nothing, they only measure."""
        is_tuned = self.method.yields is not Predictor
        return self if is_tuned else self.method.for_prediction(uses_draws)

    def _with_seed(self, path: Path) -> Path:
        """Record the seed of random folds, so that a summary or report says how to repeat them."""
        if not are_random(self.folds):
            return path
        settings = path.origin.settings | {"random_state": self.random_state}
        return replace(path, origin=replace(path.origin, settings=settings))


@documented
def cross_validate(
    method: Callable[..., Any],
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
) -> Candidate | PooledModel | CrossValidated:
    """Run `method` on all rows, and repeat the whole of it on each fold.

    The folds run on the joblib backend, if one is set.

    Args:
        method: Any search or fit but `stability`, such as `beam_search` or `multipath_aic`.
        folds: How many random folds (10, or the rows if fewer), which share out the classes and
            Cox's events evenly, or else keep `clusters` whole. Or each row's fold label.
        combine: For a method that returns a `Beam`: "average" (the default), "best" or "bic".
        random_state: Seeds the folds, and the method if it draws at random.
        **options: The method's own arguments.

    Returns:
        Of a `Beam` or a `Path`, the `Candidate` whose size or penalty the folds chose. Of
        `pooled_beam`, the `PooledModel` that their losses weight. Any other method has nothing to
        tune, and gives a `CrossValidated`: its result on all rows, with its error on the folds.
    """
    kind: type[Method[Any]] | None = getattr(method, "method", None)
    if not (isinstance(kind, type) and issubclass(kind, Method) and kind.yields):
        raise TypeError(
            "The first argument must be a search or fit that predicts, such as beam_search, "
            "pooled_beam or multipath_aic."
        )
    check_keywords(options, kind.arguments() | DataOptions.__optional_keys__)
    seed = seed_from(random_state)
    own = options | {"random_state": seed}
    if combine is not None:
        if "combine" not in kind.arguments():
            raise ValueError(f"{method.__name__} has no beam to combine. Leave combine out.")
        own["combine"] = combine
    data_options = {name: options[name] for name in options.keys() - kind.arguments()}
    return CrossValidation.call(
        *(X, y, n_jobs, progress, cast(DataOptions, data_options)),
        method=kind.among(own),
        folds=folds,
        one_standard_error=one_standard_error,
        random_state=seed,
    )


def _pool(
    method: Pooled, design: Design, splits: Sequence[Split], execution: Execution
) -> tuple[PooledBeam, "_core.Weighting"]:
    """The core runs the folds too, unless they go to a backend or need encodings of their own."""
    if backend_workers() is None and share_encoding(design, (training for training, _ in splits)):
        return method.on_folds(design, splits, execution)
    beam = method.run(design, execution)
    trained = execution.map(_train_fold, (design, method.matching(beam)), splits, "Folds")
    folds = [
        (own.core(), rows, held_out.core())
        for (own, held_out), (_, rows) in zip(trained, splits, strict=True)
    ]
    with execution.control("Pooling") as control:
        return beam, _core.pool(beam.core(), design.core(), folds, control)


def _train_fold(
    shared: tuple[Design, Method[Any]], split: Split, execution: Execution
) -> tuple[Any, Design]:
    """The candidates from a fold's training rows, and its held-out rows as they encode them."""
    design, method = shared
    with fold_rows(design, split) as (training, held_out):
        return method.candidates(method.run(training, execution)), held_out


def _judge_fold(shared: tuple[Design, Method[Any]], split: Split, execution: Execution) -> Floats:
    """Each candidate's held-out loss."""
    candidates, held_out = _train_fold(shared, split, execution)
    if isinstance(candidates, Path):
        return candidates.losses(held_out)[0]
    mixture = candidates.mixture
    predicted = mixture.means(held_out.x[:, mixture.columns], held_out.offset)
    return np.array([held_out.schema.traits.loss(held_out, predicted, mixture.theta)])


def _mean_over_folds(
    losses: Floats, design: Design, splits: Sequence[Split]
) -> tuple[Floats, Floats]:
    """Of folds x candidates: each one's mean, by the folds' weights, and its standard error."""
    weights = np.ones(design.n_rows) if design.weights is None else design.weights
    fold_weights = np.array([weights[held_out].sum() for _, held_out in splits])
    # A fold with no pair of rows to order has no concordance.
    defined = ~np.isnan(losses).all(axis=1)
    errors, standard_errors = np.full((2, losses.shape[1]), np.nan)
    if defined.any():
        losses, shares = losses[defined], fold_weights[defined] / fold_weights[defined].sum()
        errors = shares @ losses
        if len(losses) > 1:
            standard_errors = np.sqrt(shares @ np.square(losses - errors) / (len(losses) - 1))
    return errors, standard_errors
