"""Averaging fitted models, with standard errors that include the spread between them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from beamstep.results.base import Floats
from beamstep.results.labels import coefficient_table
from beamstep.results.model import Model
from beamstep.results.prediction import Mixture, spread

if TYPE_CHECKING:
    import pandas as pd


def mix(models: Sequence[Model], weights: Floats) -> Mixture:
    """The predictor that averages the models' means, and their extra variance 1 / theta."""
    members = [(model.fit["columns"], model.fit["coefficients"]) for model in models]
    extra_variance = float(weights @ [1 / model.mixture.theta for model in models])
    theta = 1 / extra_variance if extra_variance > 0 else np.inf
    return Mixture.of(models[0].schema, members, weights, theta)


def averaged_coefficients(models: Sequence[Model], weights: Floats) -> pd.DataFrame:
    """`full` counts a missing coefficient as 0; `conditional` averages over models that have it.

    Each variance is sum w (se^2 + (b - mean)^2) over the same models as its mean.
    """
    mixture = mix(models, weights)
    estimates, columns = mixture.coefficients, mixture.columns
    variances = spread([(model.fit["columns"], model.variances) for model in models], columns)
    held = spread([(each.fit["columns"], np.ones_like(each.variances)) for each in models], columns)
    # A weight that underflowed to 0 must still define the columns that only its model has.
    shares = np.maximum(weights, 1e-300)[:, None, None]
    values = {"weight": (shares * held).sum(axis=0)}
    for name, within in (("full", shares), ("conditional", shares * held / values["weight"])):
        mean = (within * estimates).sum(axis=0)
        values[name] = mean
        values[f"{name}_se"] = np.sqrt((within * (variances + (estimates - mean) ** 2)).sum(axis=0))
    return coefficient_table(mixture.schema, columns, values)
