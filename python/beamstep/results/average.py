"""Sets of a forest's models, and their average."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from beamstep import _core
from beamstep.inputs import Schema
from beamstep.results.base import (
    Floats,
    Integers,
    Result,
    are_positions,
    check_index,
    forward,
    pd,
    table,
)
from beamstep.results.forest import Forest
from beamstep.results.labels import coefficient_table
from beamstep.results.model import Model, variances
from beamstep.results.prediction import Mixture, Predictor, spread
from beamstep.results.recipe import derived
from beamstep.results.tables import SearchPlots

_NO_INTERVALS = (
    "Averaged coefficients have no intervals or p-values: their standard errors include the spread "
    "between the models, but not the selection of these models. Each model's own allow for that."
)


def models_to_average(schema: Schema, term_sets: Iterable[Any]) -> list[int]:
    """An average reads the terms of all its models, so together they must meet `never_together`
    and the budget. These are the positions of the sets that do, each taken in turn if it still can.
    """
    rules = _core.Data(family=schema.family, **schema.rules())
    return _core.models_to_average(rules, list(term_sets))


class ModelSet(Result, SearchPlots):
    """A result that is made of a search's models.

    Attributes:
        forest: All the models that the search kept.
    """

    forest: Forest

    coefficient_trace = forward("forest.coefficient_trace")

    @property
    def schema(self) -> Schema:
        return self.forest.schema

    @property
    def settings(self) -> dict[str, Any]:
        """The arguments that made this result, by name."""
        return self.forest.settings | self._rule

    @property
    def warnings(self) -> tuple[str, ...]:
        """The search's warnings."""
        return self.forest.warnings

    @property
    def proven_optimal(self) -> bool:
        """Whether the search was exact and finished. A beam proves nothing, however wide."""
        return self.forest.stop_reason == "exhausted"

    @property
    def score_bound(self) -> float | None:
        """No model of any size scores lower, as in `Forest`. None if nothing is proven."""
        return self.forest.score_bound

    @property
    def _rule(self) -> dict[str, Any]:
        """The arguments by which the set was taken from its forest."""
        return {}


class Average(ModelSet, Predictor):
    """Weighted models, the best first, which predict together. `len()` counts them."""

    positions: Integers  # in the forest

    _training = forward("forest.training")
    _keeper = forward("forest")

    if TYPE_CHECKING:

        @property
        def weights(self) -> Floats: ...

    def __len__(self) -> int:
        return len(self.positions)

    @table
    def term_weights(self) -> pd.Series:
        """For each term in use, the summed weight of the models that hold it; highest first."""
        terms, held = self.forest.holdings(self.positions)
        names = [self.schema.term_names[term] for term in terms]
        summed = pd.Series(np.minimum(self.weights @ held, 1), names, name="weight")
        return summed.sort_values(ascending=False, kind="stable")

    @table
    def averaged_coefficients(self) -> pd.DataFrame:
        """`weight`, `full`, `full_se`, `conditional` and `conditional_se` of each coefficient.

        `full` counts a missing coefficient as 0; `conditional` averages over models that have it.
        Each variance is sum w (se^2 + (b - mean)^2) over the same models as its mean.
        That leaves out the selection of the models, so no interval follows from it.
        """
        mixture = self._mixture_of(self._fitted(), self.weights)
        estimates, columns = mixture.coefficients, mixture.columns
        own = [(model.fit["columns"], variances(model.fit)) for model in self._fitted()]
        squares = spread(own, columns)
        held = spread([(used, np.ones_like(values)) for used, values in own], columns)
        # A weight that underflowed to 0 must still define the columns that only its model has.
        shares = np.maximum(self.weights, 1e-300)[:, None, None]
        values = {"weight": (shares * held).sum(axis=0)}
        for name, within in (("full", shares), ("conditional", shares * held / values["weight"])):
            values[name] = mean = (within * estimates).sum(axis=0)
            values[f"{name}_se"] = np.sqrt((within * (squares + (estimates - mean) ** 2)).sum(0))
        frame = coefficient_table(self.schema, columns, values)
        frame.attrs["note"] = _NO_INTERVALS
        return frame

    def model(self, index: int = 0) -> Model:
        """Fit one of the models.

        Args:
            index: Its row in `models`. 0 is the best.

        Raises:
            ValueError: If the set is empty. The message says which threshold to change.
        """
        self._require_models()
        row = check_index(index, len(self), "model_index")
        # The first was chosen as the best, and any other as one of the set.
        Delta = self.settings["Delta"] if row else 0.0
        (model,) = self.forest.fitted([int(self.positions[row])], Delta)
        return derived(model, Average._ranked, self, row)

    def _ranked(self, row: int) -> Model:
        """On other rows the set may be smaller, or empty."""
        return self.model(min(row, len(self) - 1)) if len(self) else self.forest.best_model()

    @cached_property
    def mixture(self) -> Mixture:
        """It averages the models' means, and their extra variance 1 / theta."""
        if not self.schema.constraints.has_limits:
            return self._mixture_of(self._fitted(), self.weights)
        self._require_models()
        models = self.forest.fitted(self.positions[self._predicting])
        weights = self.weights[self._predicting]
        return self._mixture_of(models, weights / weights.sum())

    @cached_property
    def _predicting(self) -> list[int]:
        return models_to_average(self.schema, map(self.forest.terms, self.positions))

    @property
    def _member_fits(self) -> list[_core.Fit]:
        rows = self._predicting if self.schema.constraints.has_limits else slice(None)
        return [model.fit for model in self.forest.fitted(self.positions[rows])]

    def _prediction_note(self) -> tuple[str, ...]:
        """For a summary, if constraints keep some of the models from predicting."""
        if not self.schema.constraints.has_limits or len(self._predicting) == len(self):
            return ()
        return (
            f"Predictions average {len(self._predicting)} of them: the best, and those whose "
            "terms the constraints allow beside it.",
        )

    def _mixture_of(self, models: list[Model], weights: Floats) -> Mixture:
        own = [model.mixture for model in models]
        members = [(mixture.columns, mixture.coefficients[0]) for mixture in own]
        extra_variance = float(weights @ [1 / mixture.theta for mixture in own])
        theta = 1 / extra_variance if extra_variance > 0 else np.inf
        return Mixture.of(self.schema, members, weights, theta)

    def _require_models(self) -> None:
        """A set that may be empty overrides this, to say what to change."""

    def _fitted(self) -> list[Model]:
        self._require_models()
        return self.forest.fitted(self.positions)

    def _is_consistent(self) -> bool:
        positions = self.positions
        return are_positions(positions, len(self.forest)) and self.weights.shape == positions.shape
