"""The models that a plot shows, whichever search found them."""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from beamstep.results.base import Floats, Integers
from beamstep.results.beam import Beam
from beamstep.results.forest import Forest
from beamstep.results.multipath import MultiPathResult
from beamstep.results.plausible import PlausibleModels
from beamstep.results.window import Window

Search: TypeAlias = MultiPathResult | PlausibleModels | Forest | Beam | Window


@dataclass(frozen=True)
class Featured:
    """The models that a result puts forward, in its own order."""

    forest: Forest
    positions: Integers  # in the forest
    numbers: Integers  # what the result's `model` method takes for each
    title: str
    number_name: str = "Model"
    weights: Floats | None = None  # only where the models are a chosen set
    margin: float | None = None  # the distance from the best score within which they were chosen
    advice: str = ""  # if there are none

    @property
    def chosen(self) -> Integers:
        """The models to pick out among the rest of the forest."""
        return self.positions[:0] if self.weights is None else self.positions


def featured(result: Search) -> Featured:
    if isinstance(result, MultiPathResult):
        result = result.plausible_models
    if isinstance(result, PlausibleModels):
        return Featured(
            result.forest,
            result.positions,
            np.arange(len(result)),
            "Plausible models",
            weights=result.weights,
            margin=result.Delta,
            advice="" if len(result) else result.advice(),
        )
    if isinstance(result, Window):
        return Featured(
            result.forest,
            result.positions,
            np.arange(len(result)),
            "Models in the window",
            weights=result.probabilities,
            margin=2 * np.log(result.odds),
        )
    if isinstance(result, Beam):
        best = best_of_each_size(result.forest)
        return Featured(result.forest, best, result.forest.sizes[best], "Best subsets", "Size")
    if isinstance(result, Forest):
        order = np.argsort(result.scores, kind="stable")
        return Featured(result, order, order, "Best models")
    raise wrong_type(result, "the result of a search, such as multipath_aic or beam_search")


def best_of_each_size(forest: Forest) -> Integers:
    return np.unique(forest.sizes, return_index=True)[1]


def size_label(forest: Forest) -> str:
    return "Terms added to the forced ones" if forest.schema.forced else "Number of terms"


def wrong_type(result: object, wanted: str) -> TypeError:
    return TypeError(f"This plot needs {wanted}, not a {type(result).__name__}.")
