"""Bayesian model averaging over Occam's window."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, Self

import numpy as np

from beamstep import _core
from beamstep.results import labels
from beamstep.results.average import Average
from beamstep.results.base import Floats, pd, table
from beamstep.results.printing import Printout, Section, counted
from beamstep.results.tables import SearchTables


class Window(Average):
    """The models of Occam's window, from `occams_window`. It predicts their posterior mean.

    Attributes:
        odds: Each model is less than this many times less probable than the best.
        strict: Whether a model that contains a more probable one is left out.
    """

    odds: float
    strict: bool

    @property
    def weights(self) -> Floats:
        """Each model's posterior probability: exp(-BIC / 2), scaled to sum to 1."""
        return _core.score_weights(self.forest.scores[self.positions])

    @table
    def models(self) -> pd.DataFrame:
        """`variables`, `size`, `bic` and posterior `probability`, the most probable first."""
        frame = self.forest.describe(self.positions).rename(columns={"score": "bic"})
        return frame.drop(columns="aic").assign(probability=self.weights)

    @table
    def variables(self) -> pd.DataFrame:
        """Each column's `inclusion` probability, and its posterior `mean` and `sd`.

        The columns of a factor share its inclusion. Multinomial has a row for each class too.
        """
        every = labels.coefficient_table(self.schema, np.arange(len(self.schema.column_names)), {})
        names = labels.without_intercepts(self.schema, every).index
        return self.posterior.reindex(names, fill_value=0.0)

    @table
    def posterior(self) -> pd.DataFrame:
        """As `variables`, with the intercept and without the columns that no model holds."""
        frame = self.averaged_coefficients[["weight", "full", "full_se"]]
        frame = frame.set_axis(["inclusion", "mean", "sd"], axis=1)
        return frame.assign(inclusion=frame["inclusion"].clip(upper=1))

    def summary(self) -> Printout:
        """Return what printing this result shows: text or, in a notebook, HTML."""
        lines = (
            *labels.describe_data(self.schema, self.forest.n_rows, self.forest.n_dropped),
            f"{counted(len(self), 'model')} within odds of {self.odds:g} of the best"
            + (", leaving out those that contain a better one." if self.strict else "."),
            *self._prediction_note(),
        )
        return Printout(
            Section("Occam's window", lines),
            Section("Most probable models", table=self.models, rows=5),
            Section("Posterior of the coefficients", table=self.posterior, rows=60),
            warnings=self.warnings,
        )

    def search_tables(self) -> SearchTables:
        tables = self.forest.featuring("Models in the window", self.positions, self.weights)
        return tables._replace(margin=2 * np.log(self.odds))

    @property
    def _rule(self) -> dict[str, Any]:
        return {"odds": self.odds, "strict": self.strict}

    def _for_saving(self) -> Self:
        return replace(self, forest=self.forest.without_rows(self.positions))

    def _is_consistent(self) -> bool:
        return len(self) > 0 and super()._is_consistent()
