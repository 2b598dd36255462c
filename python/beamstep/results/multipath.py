"""The whole multi-path analysis."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, Self

from beamstep.results.base import (
    Floats,
    Plot,
    forward,
    pd,
)
from beamstep.results.forest import Forest
from beamstep.results.model import Model
from beamstep.results.plausible import PlausibleModels
from beamstep.results.prediction import Predictor
from beamstep.results.printing import Printout, Section
from beamstep.results.stability import Stability
from beamstep.results.tables import SearchPlots


class MultiPathResult(Predictor, SearchPlots):
    """The three stages of `multipath_aic`. Its plausible models predict together.

    Attributes:
        plausible_models: The models that score well and are made of stable terms.
        stability: How often each term was chosen, over draws of the rows.
    """

    plausible_models: PlausibleModels
    stability: Stability

    plot_stability = Plot()
    schema = forward("stability.schema")
    mixture = forward("plausible_models.mixture")
    details = forward("plausible_models.details")
    judged = forward("plausible_models.judged")
    search_tables = forward("plausible_models.search_tables")
    coefficient_trace = forward("forest.coefficient_trace")
    _training = forward("forest.training")

    @property
    def forest(self) -> Forest:
        """All the models that the search kept."""
        return self.plausible_models.forest

    @property
    def settings(self) -> dict[str, Any]:
        """The arguments of all three stages, with the seed that was used."""
        return self.stability.settings | self.plausible_models._rule

    @property
    def warnings(self) -> tuple[str, ...]:
        """Every warning that the search and the draws raised."""
        search, draws = self.forest.warnings, self.stability.warnings
        if self.stability.n_perfect and self.forest.perfect.any():
            # Each list ends with its note on perfect fits, and one cause gets one warning.
            return (*search[:-1], *draws[:-1], f"{search[-1]} {draws[-1]}")
        return (*search, *draws)

    def model(self, index: int = 0) -> Model:
        """Fit a plausible model, as `PlausibleModels.model` does. 0 is the best."""
        return self.plausible_models.model(index)

    def predict(self, X: Any, *, model_index: int | None = None, offset: Any = None) -> Floats:
        """Predict by all the plausible models or by one, as `PlausibleModels.predict` does."""
        return self.plausible_models.predict(X, model_index=model_index, offset=offset)

    def refilter(self, *, Delta: float | None = None, tau: float | None = None) -> Self:
        """Return this analysis at other thresholds, as `PlausibleModels.refilter` does."""
        return replace(self, plausible_models=self.plausible_models.refilter(Delta=Delta, tau=tau))

    def grid(self, **thresholds: Any) -> pd.DataFrame:
        """Count the plausible models at each `tau` and `Delta`, as `PlausibleModels.grid` does."""
        return self.plausible_models.grid(**thresholds)

    def summary(self) -> Printout:
        """Return what printing this result shows: text or, in a notebook, HTML."""
        return Printout(
            Section("Multi-path selection", self.forest.overview()),
            *self.stability.sections(),
            *self.plausible_models.sections(),
            warnings=self.warnings,
        )

    def stability_table(self) -> pd.DataFrame:
        frame = self.stability.stability_table()
        frame.attrs["tau"] = self.plausible_models.tau
        return frame
