"""The weighted models behind each candidate of a path, each with only its own columns."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from beamstep import _core
from beamstep.inputs import Schema
from beamstep.results.base import Floats, Frozen, Integers
from beamstep.results.prediction import Mixture, are_positions


@dataclass(frozen=True, eq=False, repr=False)
class Members(Frozen):
    arrays: _core.Models
    weights: Floats  # by model
    spans: Integers  # candidates x (first model, one past the last)

    def mixture(self, schema: Schema, candidate: int, theta: float) -> Mixture:
        models = [model for model in range(*self.spans[candidate]) if self.weights[model] > 0]
        members = [coefficients_of(self.arrays, model) for model in models]
        return Mixture.of(schema, members, self.weights[models], theta)

    def fit_path(self, columns: Integers, shape: tuple[int, int, int]) -> bool:
        """Whether these can be the members of a path with such coefficients."""
        used = np.repeat(self.weights > 0, np.diff(self.arrays["column_starts"]))
        return (
            has_coefficients(self.arrays, shape[2])
            and self.spans.shape == (shape[0], 2)
            and are_positions(self.spans.ravel(), len(self.weights) + 1)
            and all(self.weights[first:last].max(initial=0) > 0 for first, last in self.spans)
            and bool(np.isin(self.arrays["columns"][used], columns).all())
        )


def coefficients_of(arrays: _core.Models, model: int) -> tuple[Integers, Floats]:
    """A model's columns, and its (1 + columns) x predictors coefficients."""
    own = slice(*arrays["column_starts"][model : model + 2])
    values = np.vstack((arrays["intercepts"][model], arrays["coefficients"][own]))
    return arrays["columns"][own], values


def has_coefficients(arrays: _core.Models, predictors: int) -> bool:
    """Whether the arrays of coefficients agree in shape with each other and with the models."""
    starts, count = arrays["column_starts"], len(arrays["columns"])
    return (
        arrays["intercepts"].shape == (len(arrays["score"]), predictors)
        and arrays["coefficients"].shape == (count, predictors)
        and len(starts) == len(arrays["score"]) + 1
        and are_positions(starts, count + 1)
        and bool(np.all(np.diff(starts) >= 0))
    )
