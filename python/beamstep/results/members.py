"""The weighted models behind each candidate of a path, each with only its own columns."""

from __future__ import annotations

import numpy as np

from beamstep import _core
from beamstep.inputs import Schema
from beamstep.results.base import (
    Floats,
    Frozen,
    Integers,
    are_positions,
)
from beamstep.results.labels import predictor_count
from beamstep.results.prediction import Mixture


class Members(Frozen):
    arrays: _core.Models
    weights: Floats  # by model
    spans: Integers  # candidates x (first model, one past the last)

    def mixture(self, schema: Schema, candidate: int, theta: float) -> Mixture:
        models = [model for model in range(*self.spans[candidate]) if self.weights[model] > 0]
        members = [predicting(self.arrays, model) for model in models]
        return Mixture.of(schema, members, self.weights[models], theta)

    def fit_path(self, schema: Schema, columns: Integers, length: int) -> bool:
        """Whether these can be the members of a path of this length and columns."""
        used = np.repeat(self.weights > 0, np.diff(self.arrays["column_starts"]))
        return (
            has_coefficients(self.arrays, schema)
            and self.spans.shape == (length, 2)
            and are_positions(self.spans.ravel(), len(self.weights) + 1)
            and all(self.weights[first:last].max(initial=0) > 0 for first, last in self.spans)
            and bool(np.isin(self.arrays["columns"][used], columns).all())
        )


def coefficients_of(arrays: _core.Models, model: int) -> tuple[Integers, Floats]:
    """A model's columns, and its (1 + columns) x predictors coefficients."""
    own = slice(*arrays["column_starts"][model : model + 2])
    values = np.vstack((arrays["intercepts"][model], arrays["coefficients"][own]))
    return arrays["columns"][own], values


def predicting(arrays: _core.Models, model: int) -> tuple[Integers, Floats]:
    """The same, but shrunk if any is unbounded."""
    columns, values = coefficients_of(arrays, model)
    return columns, arrays.get("shrunk", {}).get(str(model), values).reshape(values.shape)


def has_coefficients(arrays: _core.Models, schema: Schema) -> bool:
    """Whether the arrays of coefficients agree in shape with each other and with the models."""
    starts, count = arrays["column_starts"], len(arrays["columns"])
    # A search that gives no coefficients has one column of NaN.
    predictors = 1 if np.isnan(arrays["intercepts"]).all() else predictor_count(schema)
    return (
        arrays["intercepts"].shape == (len(arrays["score"]), predictors)
        and arrays["coefficients"].shape == (count, predictors)
        and are_positions(arrays["columns"], len(schema.column_names))
        and len(starts) == len(arrays["score"]) + 1
        and are_positions(starts, count + 1)
        and bool(np.all(np.diff(starts) >= 0))
        and all(predicting(arrays, int(model)) for model in arrays.get("shrunk", ()))
    )
