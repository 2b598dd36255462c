"""The whole multi-path analysis."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

from beamstep.inputs import Schema
from beamstep.results.base import Floats
from beamstep.results.forest import Forest
from beamstep.results.model import Model
from beamstep.results.notes import warning_sections
from beamstep.results.plausible import PlausibleModels
from beamstep.results.plotting import Plot, SearchPlots
from beamstep.results.prediction import Mixture, Predictor
from beamstep.results.printing import Printout, Section
from beamstep.results.stability import Stability
from beamstep.results.training import Training

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class MultiPathResult(Predictor, SearchPlots):
    """A forest, its terms' stability, and the plausible models, which predict together."""

    plausible_models: PlausibleModels
    stability: Stability

    plot_stability = Plot()

    @property
    def forest(self) -> Forest:
        return self.plausible_models.forest

    @property
    def schema(self) -> Schema:
        return self.forest.schema

    @property
    def classes(self) -> tuple[Any, ...] | None:
        """The labels of y. For binomial the second is the event."""
        return self.schema.classes

    @property
    def settings(self) -> dict[str, Any]:
        """The arguments of all three stages, with the seed that was used."""
        plausible = self.plausible_models
        return self.stability.settings | {"Delta": plausible.Delta, "tau": plausible.tau}

    @property
    def warnings(self) -> tuple[str, ...]:
        search, draws = self.forest.warnings, self.stability.warnings
        if self.stability.n_perfect and self.forest.perfect.any():
            # Each list ends with its note on perfect fits, and one cause gets one warning.
            return (*search[:-1], *draws[:-1], f"{search[-1]} {draws[-1]}")
        return (*search, *draws)

    @property
    def mixture(self) -> Mixture:
        return self.plausible_models.mixture

    def model(self, index: int = 0) -> Model:
        """A plausible model, fitted. 0 is the best."""
        return self.plausible_models.model(index)

    def predict(self, X: Any, *, model_index: int | None = None, offset: Any = None) -> Floats:
        """The Akaike-weighted mean of the plausible models' predictions, or those of one."""
        return self.plausible_models.predict(X, model_index=model_index, offset=offset)

    def refilter(self, *, Delta: float | None = None, tau: float | None = None) -> Self:
        """The same analysis at other thresholds, without a new search."""
        return replace(self, plausible_models=self.plausible_models.refilter(Delta=Delta, tau=tau))

    def grid(self, **thresholds: Any) -> pd.DataFrame:
        """The number of plausible models at each `tau` (rows) and `Delta` (columns)."""
        return self.plausible_models.grid(**thresholds)

    def summary(self) -> Printout:
        return Printout(
            (
                Section("Multi-path selection", self.forest.overview()),
                *self.stability.sections(),
                *self.plausible_models.sections(),
                *warning_sections(self.warnings),
            )
        )

    @property
    def _training(self) -> Training | None:
        return self.forest.training
