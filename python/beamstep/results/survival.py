"""The baseline hazards of Cox models, which turn relative risks into chances of survival."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import field, replace
from hashlib import blake2b
from typing import TYPE_CHECKING, Any, Self, TypeAlias

import numpy as np

from beamstep import _core
from beamstep.inputs import Schema
from beamstep.results.base import Floats, Frozen, Integers
from beamstep.results.training import Training

Member: TypeAlias = tuple[Integers, Floats]  # a model's columns, and its (1 + columns) x 1 values

NOT_SAVED = (
    "This result has no baseline hazard: it was saved by beamstep 0.1, which kept none, and it has "
    "no training rows to estimate one from. Run the analysis again, and save that."
)


class Baselines(Frozen):
    """Step functions that rise at the training rows' event times, by stratum and then by time."""

    strata: Floats
    times: Floats
    models: tuple[str, ...]  # a digest of each one's coefficients
    log_hazards: Floats  # models x times: the cumulative hazard where the linear predictor is 0

    @classmethod
    def estimate(cls, schema: Schema, training: Training, members: Sequence[Member]) -> Self:
        with training.execution.control("Baseline hazards") as control:
            found = _core.baseline_hazards(*_for_core(schema, training, members), control)
        return cls(found[0], found[1], tuple(map(_digest, members)), found[2])

    def take(self, members: Sequence[Member]) -> Self:
        """Those of these models, in their order."""
        position = {model: at for at, model in enumerate(self.models)}
        models = tuple(map(_digest, members))
        if not position.keys() >= set(models):
            raise ValueError("The baseline hazard of this model was not saved with the result.")
        rows = [position[model] for model in models]
        return replace(self, models=models, log_hazards=self.log_hazards[rows])

    def steps(self, strata: Floats | None, times: Floats) -> Integers:
        """For each stratum and time, which broadcast: the last step up to then, or -1."""
        strata = np.zeros(1) if strata is None else strata
        distinct, ranks = np.unique(self.times, return_inverse=True)
        span = len(distinct) + 1
        keys = strata * span + distinct.searchsorted(times, "right")
        steps = np.searchsorted(self.strata * span + ranks, keys) - 1
        return np.where(self.strata[steps] == strata, steps, -1)

    def hazards(self, model: int, steps: Integers, linear: Floats) -> Floats:
        """The cumulative hazards at these steps and linear predictors, which broadcast."""
        logs: Floats = np.append(self.log_hazards[model], -np.inf)[steps] + linear
        with np.errstate(over="ignore"):
            return np.exp(logs, out=logs)

    def _is_consistent(self) -> bool:
        return self.strata.shape == self.times.shape == self.log_hazards.shape[
            1:
        ] and self.log_hazards.shape == (len(self.models), max(1, self.times.size))


class KeepsBaselines(Frozen):
    """A record of models that estimates their baselines on demand, or as it parts from its rows."""

    baselines: Baselines | None = field(default=None, kw_only=True)

    if TYPE_CHECKING:

        @property
        def schema(self) -> Schema: ...
        @property
        def training(self) -> Training | None: ...

    def baselines_of(self, members: Iterable[Member]) -> Baselines | None:
        """None in another family, and in a file that has none."""
        if not self.schema.traits.is_survival or not (members := list(members)):
            return None
        if self.training is not None:
            return Baselines.estimate(self.schema, self.training, members)
        return None if self.baselines is None else self.baselines.take(members)

    def _members(self) -> Iterable[Member]:
        """The models that must still predict survival once the rows are gone."""
        return ()

    def _baselines_to_keep(self) -> Baselines | None:
        if not self.schema.traits.is_survival:
            return None
        return self.baselines_of({_digest(each): each for each in self._members()}.values())

    def _for_saving(self) -> Self:
        baselines = self._baselines_to_keep()
        return self if baselines is None else replace(self, baselines=baselines)

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        if self.training is not None and not self.training.holds_rows:
            state["baselines"] = self._baselines_to_keep()
        return state


def expected_events(schema: Schema, training: Training, member: Member) -> Floats:
    """For each training row, the hazard that it ran under one model."""
    return _core.expected_events(*_for_core(schema, training, [member]))


def check_times(times: Any) -> Floats:
    given = np.atleast_1d(times)
    if given.ndim != 1 or given.dtype.kind not in "iuf":
        raise TypeError("times must be a number, or a list of numbers.")
    if np.isnan(given).any():
        raise ValueError("times must not hold NaN.")
    return given.astype(np.float64)


def _for_core(
    schema: Schema, training: Training, members: Sequence[Member]
) -> tuple[_core.Data, Floats]:
    table = np.zeros((len(members), 1 + len(training.columns)))
    for row, (columns, values) in zip(table, members, strict=True):
        row[0], row[1 + training.columns.searchsorted(columns)] = values[0, 0], values[1:, 0]
    rows = training.observed.vectors() | schema.weighting.core()
    return _core.Data(family=schema.family, x=training.x, **rows), table


def _digest(member: Member) -> str:
    """It names a model wherever it appears, and whichever columns of zeros come with it."""
    columns, values = member
    used = np.flatnonzero(values[1:, 0])
    numbers = np.concatenate((columns[used], values[0] + 0.0, values[1 + used, 0]))
    return blake2b(numbers.astype("<f8").tobytes(), digest_size=12).hexdigest()
