"""`select`: the multi-path pipeline with settings that can be believed, and an exact completion."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Self, Unpack

from beamstep import _core
from beamstep.execution import Execution
from beamstep.inputs import DataOptions, Design
from beamstep.inputs.arguments import RandomState, check_integer, check_number, check_thresholds
from beamstep.methods.base import runs
from beamstep.methods.multipath import MultiPath
from beamstep.results.forest import Forest
from beamstep.results.multipath import MultiPathResult
from beamstep.results.notes import duplicate_notes
from beamstep.results.plausible import PlausibleModels

_MOST_MODELS = 100_000
_FOLD_EFFORT = 0.01  # so that all the folds of a validation spend about as much as the search


@dataclass(frozen=True, eq=False, kw_only=True)
class Select(MultiPath):
    criterion: str = "ebicc"
    Delta: float = 6.0
    tau: float = 0.0
    max_models: int = 5000
    effort: float = 1.0

    def prepare(self, X: Any, y: Any, execution: Execution, options: DataOptions) -> Design:
        inferring: DataOptions = {"family": None}
        return super().prepare(X, y, execution, inferring | options)

    def for_prediction(self, uses_draws: bool) -> Self:
        """Where the proof is hard, the models that it would add carry little of the weight."""
        return MultiPath.for_prediction(
            replace(self, effort=self.effort * _FOLD_EFFORT), uses_draws
        )

    def _run(self, design: Design, execution: Execution) -> MultiPathResult:
        draws, (Delta, tau) = self.draws(design), check_thresholds(self.Delta, self.tau)
        max_models = check_integer(self.max_models, "max_models", 1, _MOST_MODELS)
        effort = check_number(self.effort, "effort", 0, infinite=True)
        with execution.control("Searching") as control:
            paths = self.core(design.schema)
            found, groups = _core.good_models(
                design.core(), paths, Delta, max_models, effort, control
            )
        scores = self._score_terms(design, draws, found["K"], execution)
        settings = self.settings() | {"Delta": Delta, "max_models": max_models, "effort": effort}
        notes = duplicate_notes(design, execution)
        forest = Forest.from_core(design, found, settings, execution, notes)
        plausible = PlausibleModels.of(forest, scores.scores, Delta, tau, keeps_best=True)
        return MultiPathResult(plausible, scores, groups, design.family_is_given)


@runs(Select)
def select(  # type: ignore[misc]  # it names `strata`, a data option
    X: Any,
    y: Any = None,
    *,
    K: int | None = Select.K,
    eps: float = Select.eps,
    delta: float = Select.delta,
    L: int | None = Select.L,
    criterion: str = Select.criterion,
    ebic_gamma: float | None = Select.ebic_gamma,
    separation: str = Select.separation,
    B: int = Select.B,
    resampling: str = Select.resampling,
    resample_fraction: float | None = None,
    random_state: RandomState = None,
    strata: Any = None,
    block_length: int | None = None,
    resamples: Iterable[Any] | None = None,
    Delta: float = Select.Delta,
    tau: float = Select.tau,
    max_models: int = Select.max_models,
    effort: float = Select.effort,
    n_jobs: int | None = None,
    progress: bool | None = None,
    **options: Unpack[DataOptions],
) -> MultiPathResult:
    """Find the terms that the data support, and all the good models.

    It is `multipath_aic` under a criterion that allows for the number of terms searched, with no
    filter on stability, and with its list of models completed by exact search.

    Without `family`, a y with two values is binomial, labels are multinomial, a time with an event
    is cox, and anything else is gaussian.

    Args:
        K: The most terms in a model. By default there is no limit.

    Returns:
        The good models, which are never none, with `complete`, `groups` and each term's stability.
        It predicts their weighted mean.
    """
    return Select.call(**locals())
