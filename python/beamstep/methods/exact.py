"""Exact search: the best subsets, all the nearly best models, and Occam's window."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np

from beamstep import _core
from beamstep.execution import Execution
from beamstep.inputs import DataOptions, Design, Schema
from beamstep.inputs.arguments import (
    check_flag,
    check_integer,
    check_number,
    check_optional_integer,
)
from beamstep.methods.base import Method, Scored, runs
from beamstep.methods.beam import SubsetSearch
from beamstep.methods.multipath import MultiPath
from beamstep.results.base import Integers
from beamstep.results.beam import OUT_OF_TIME, Beam
from beamstep.results.forest import Forest
from beamstep.results.model import Model
from beamstep.results.path import largest_size
from beamstep.results.window import Window


@dataclass(frozen=True, eq=False, kw_only=True)
class BestSubset(SubsetSearch):
    n_best: int = 1
    time_limit: float | None = None

    def _run(self, design: Design, execution: Execution) -> Beam:
        max_size, limit = _limits(design.schema, self.max_size, self.time_limit)
        n_best, scoring = check_integer(self.n_best, "n_best", 1), self.scoring(design.schema)
        settings = {"n_best": n_best, "max_size": max_size, "time_limit": limit} | self.scored_by()
        with execution.control("Best subset") as control:
            found = _core.best_subset(design.core(), max_size, n_best, limit, scoring, control)
            return Beam.from_core(design, found, "Best subset", max_size, settings, control)


@dataclass(frozen=True, eq=False, kw_only=True)
class ExactModels(Scored[Forest]):
    Delta: float = MultiPath.Delta
    max_size: int | None = None
    time_limit: float | None = None

    def _run(self, design: Design, execution: Execution) -> Forest:
        max_size, limit = _limits(design.schema, self.max_size, self.time_limit)
        Delta = check_number(self.Delta, "Delta", 0, infinite=True)
        scoring = self.scoring(design.schema)
        with execution.control("Exact search") as control:
            found = _core.exact_models(design.core(), Delta, max_size, limit, scoring, control)
        settings = {"Delta": Delta, "max_size": max_size, "time_limit": limit} | self.scored_by()
        notes = (OUT_OF_TIME,) if found["stop_reason"] == "time_limit" else ()
        return Forest.from_core(design, found, settings, execution, notes)

    def candidates(self, result: Forest) -> Model:
        return result.best_model()


@dataclass(frozen=True, eq=False, kw_only=True)
class OccamsWindow(Method[Window]):
    odds: float = 20
    strict: bool = False
    max_size: int | None = None
    time_limit: float | None = None
    separation: str = Scored.separation

    def _run(self, design: Design, execution: Execution) -> Window:
        odds, strict = check_number(self.odds, "odds", above=1), check_flag(self.strict, "strict")
        search = ExactModels.among(vars(self) | {"Delta": 2 * math.log(odds), "criterion": "bic"})
        forest = search.run(design, execution)
        order = np.argsort(forest.scores, kind="stable")
        positions = order[forest.scores[order] - forest.scores.min() < search.Delta]
        return Window(forest, _razor(forest, positions) if strict else positions, odds, strict)


@runs(BestSubset)
def best_subset(
    X: Any,
    y: Any = None,
    *,
    max_size: int | None = None,
    n_best: int = BestSubset.n_best,
    time_limit: float | None = None,
    criterion: str = Scored.criterion,
    ebic_gamma: float | None = Scored.ebic_gamma,
    separation: str = Scored.separation,
    n_jobs: int | None = None,
    progress: bool | None = None,
    **options: Unpack[DataOptions],
) -> Beam:
    """Find the `n_best` subsets of each size, exactly.

    Args:
        max_size: The most terms added to the forced ones. By default all.
        n_best: The subsets kept at each size.

    Returns:
        The subsets of each size. Its `proven_optimal` is false if time ran out, and its
        `score_bound` then says how low a score may have been missed.
    """
    return BestSubset.call(**locals())


@runs(ExactModels)
def exact_models(
    X: Any,
    y: Any = None,
    *,
    Delta: float = ExactModels.Delta,
    max_size: int | None = None,
    time_limit: float | None = None,
    criterion: str = Scored.criterion,
    ebic_gamma: float | None = Scored.ebic_gamma,
    separation: str = Scored.separation,
    n_jobs: int | None = None,
    progress: bool | None = None,
    **options: Unpack[DataOptions],
) -> Forest:
    """Find every model whose score is within `Delta` of the optimum.

    Args:
        max_size: The most terms added to the forced ones. By default all.

    Returns:
        The models, which `plausible_models` accepts. Its `stop_reason` is "exhausted" if the list
        is proven complete, and "time_limit" if not. No model scores below its `score_bound`.
    """
    return ExactModels.call(**locals())


@runs(OccamsWindow)
def occams_window(
    X: Any,
    y: Any = None,
    *,
    odds: float = OccamsWindow.odds,
    strict: bool = OccamsWindow.strict,
    max_size: int | None = None,
    time_limit: float | None = None,
    separation: str = Scored.separation,
    n_jobs: int | None = None,
    progress: bool | None = None,
    **options: Unpack[DataOptions],
) -> Window:
    """Average all the probable models, which an exact search finds, by their BIC.

    Args:
        odds: A model counts if the best is less than this many times as probable.
        strict: Whether to drop a model that contains a more probable one.
        max_size: The most terms added to the forced ones. By default all.

    Returns:
        The models and their probabilities. It predicts their posterior mean.
    """
    return OccamsWindow.call(**locals())


def _limits(schema: Schema, size: int | None, seconds: float | None) -> tuple[int, float | None]:
    limit = None if seconds is None else check_number(seconds, "time_limit", above=0)
    return largest_size(schema, check_optional_integer(size, "max_size")), limit


def _razor(forest: Forest, positions: Iterable[int]) -> Integers:
    """Of models from the best down, those that contain no earlier one."""
    kept: dict[int, frozenset[int]] = {}
    for position in positions:
        terms = frozenset(forest.terms(position).tolist())
        # A dropped model contains a kept one, so the kept ones are enough to test.
        if not any(map(terms.issuperset, kept.values())):
            kept[position] = terms
    return np.array(list(kept))
