"""Bayesian model averaging over Occam's window."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from beamstep import _core
from beamstep.inputs import Schema
from beamstep.results import labels
from beamstep.results.averaging import averaged_coefficients, mix
from beamstep.results.base import Floats, Integers, table
from beamstep.results.forest import Forest, check_index
from beamstep.results.model import Model
from beamstep.results.notes import warning_sections
from beamstep.results.path import slopes_of_all_columns
from beamstep.results.plotting import SearchPlots
from beamstep.results.prediction import Mixture, Predictor, are_positions
from beamstep.results.printing import Printout, Section, counted
from beamstep.results.training import Training

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class Window(Predictor, SearchPlots):
    """The models of Occam's window. It predicts their posterior mean."""

    forest: Forest  # scored by BIC
    positions: Integers  # in the forest, the most probable first
    odds: float
    strict: bool

    def __len__(self) -> int:
        return len(self.positions)

    @property
    def schema(self) -> Schema:
        return self.forest.schema

    @property
    def warnings(self) -> tuple[str, ...]:
        return self.forest.warnings

    @property
    def proven_optimal(self) -> bool:
        """Whether the search finished, so that no model of the window is missing."""
        return self.forest.stop_reason == "exhausted"

    @property
    def probabilities(self) -> Floats:
        """Of each model: exp(-BIC / 2), scaled to sum to 1 over the window."""
        return _core.score_weights(self.forest.scores[self.positions])

    @cached_property
    def mixture(self) -> Mixture:
        return mix(self.forest.fitted(self.positions), self.probabilities)

    @property
    def coef(self) -> Any:
        """Posterior means, as a Series over all columns; for multinomial a DataFrame by class."""
        return slopes_of_all_columns(
            self.schema, self.mixture.columns, self.mixture.mean_coefficients
        )

    @property
    def intercept(self) -> Any:
        return labels.named_intercept(self.schema, self.mixture.mean_coefficients)

    @table
    def models(self) -> pd.DataFrame:
        """variables, size, bic and posterior probability, the most probable first."""
        frame = self.forest.describe(self.positions).rename(columns={"score": "bic"})
        return frame.drop(columns="aic").assign(probability=self.probabilities)

    @table
    def variables(self) -> pd.DataFrame:
        """Inclusion probability, posterior mean and posterior standard deviation of each column.

        The columns of a factor share its inclusion. Multinomial has a row for each class too.
        """
        every_column = np.arange(len(self.schema.column_names))
        per_column = self.mixture.coefficients.shape[2]
        zeros = {"inclusion": np.zeros((1 + len(every_column), per_column))}
        index = labels.coefficient_table(self.schema, every_column, zeros).index
        names = index if self.schema.family == "cox" else index[per_column:]
        return self.posterior.reindex(names, fill_value=0.0)

    @table
    def posterior(self) -> pd.DataFrame:
        """As `variables`, with the intercept and without the columns that no model holds."""
        frame = averaged_coefficients(self.forest.fitted(self.positions), self.probabilities)
        frame = frame[["weight", "full", "full_se"]].set_axis(["inclusion", "mean", "sd"], axis=1)
        return frame.assign(inclusion=frame["inclusion"].clip(upper=1))

    def model(self, index: int) -> Model:
        """The model in this row of `models`, fitted."""
        return self.forest.model(int(self.positions[check_index(index, len(self), "index")]))

    def summary(self) -> Printout:
        forest = self.forest
        lines = (
            *labels.describe_data(self.schema, forest.n_rows, forest.n_dropped),
            f"{counted(len(self), 'model')} within odds of {self.odds:g} of the best"
            + (", leaving out those that contain a better one." if self.strict else "."),
        )
        return Printout(
            (
                Section("Occam's window", lines),
                Section("Most probable models", table=self.models, rows=5),
                Section("Posterior of the coefficients", table=self.posterior, rows=60),
                *warning_sections(self.warnings),
            )
        )

    @property
    def _training(self) -> Training | None:
        return self.forest.training

    def _for_saving(self) -> Self:
        return replace(self, forest=self.forest.without_rows(self.positions))

    def _is_consistent(self) -> bool:
        return len(self) > 0 and are_positions(self.positions, len(self.forest))
