"""One fitted model: coefficients, their uncertainty, and predictions."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from beamstep import _core
from beamstep.inputs import Schema
from beamstep.inputs.arguments import check_number
from beamstep.results import labels
from beamstep.results.base import Floats, Integers
from beamstep.results.notes import perfect_note, warning_sections
from beamstep.results.prediction import Mixture, Predictor, are_positions, predictor_count
from beamstep.results.printing import Printout, Section, listed
from beamstep.results.training import Training, training_rows

if TYPE_CHECKING:
    import pandas as pd

IGNORES_SELECTION = (
    "Standard errors, intervals and p-values ignore selection: they are too optimistic if the "
    "terms were chosen on these rows."
)
_RATIO_NAMES = {
    "binomial": "odds_ratio",
    "multinomial": "odds_ratio",
    "poisson": "rate_ratio",
    "negative_binomial": "rate_ratio",
    "cox": "hazard_ratio",
}


@dataclass(frozen=True, eq=False, repr=False)
class Model(Predictor):
    """A model fitted by maximum likelihood. `fit` is the core's record of it."""

    schema: Schema
    fit: _core.Fit
    n_dropped: int
    training: Training | None

    @property
    def variables(self) -> tuple[str, ...]:
        """The names of the terms, in column order."""
        terms = self.schema.term_of_column[self.fit["columns"]]
        return labels.term_names(self.schema, terms.tolist())

    @property
    def coef(self) -> Any:
        """A Series by column name; for multinomial a DataFrame, against the first class."""
        return labels.named_slopes(self.schema, self.fit["columns"], self._coefficients)

    @property
    def intercept(self) -> Any:
        """A Series by class for multinomial. Cox's only centres the risk at the mean row."""
        return labels.named_intercept(self.schema, self._coefficients)

    @property
    def aic(self) -> float:
        return self.fit["aic"]

    @property
    def bic(self) -> float:
        return self.fit["bic"]

    @property
    def log_likelihood(self) -> float:
        return self.fit["log_likelihood"]

    @property
    def deviance(self) -> float:
        """RSS for gaussian, the usual deviance for poisson, and otherwise -2 log-likelihood."""
        return self.fit["deviance"]

    @property
    def dispersion(self) -> float:
        """The residual variance for gaussian, theta for negative_binomial, and otherwise 1."""
        return self.fit["dispersion"]

    @property
    def n_rows(self) -> int:
        """Rows of positive weight."""
        return int(self.fit["observations"])

    @property
    def classes(self) -> tuple[Any, ...] | None:
        """The labels of y. For binomial the second is the event."""
        return self.schema.classes

    @property
    def perfect(self) -> bool:
        """Whether the model fits y exactly, or separates the classes completely."""
        return self.fit["perfect"]

    @property
    def aliased(self) -> tuple[str, ...]:
        """Columns that earlier ones explain. Their coefficients are 0."""
        return self._names(self.fit["aliased"])

    @property
    def unbounded(self) -> tuple[str, ...]:
        """Columns with a coefficient that has no finite optimum."""
        rows = np.unique(self.fit["unbounded"] // self.fit["coefficients"].shape[1])
        return self._names(self.fit["columns"][rows[rows > 0] - 1])

    @property
    def warnings(self) -> tuple[str, ...]:
        notes = []
        if self.perfect:
            notes.append(perfect_note(self.schema.family, self.variables))
        elif len(self.fit["unbounded"]) and self.unbounded:
            notes.append(
                f"The coefficients of {listed(self.unbounded)} are unbounded (quasi-separation). "
                "The AIC is the limiting one, and their size means nothing."
            )
        if len(self.fit["aliased"]):
            notes.append(f"Aliased with earlier columns, and set to 0: {listed(self.aliased)}.")
        return tuple(notes)

    @property
    def standard_errors(self) -> pd.Series:
        """By coefficient, ignoring selection. NaN if aliased, and infinite if unbounded."""
        return self.coefficients()["standard_error"]

    @property
    def variances(self) -> Floats:
        """(1 + columns) x predictors. 0 if aliased, and infinite if unbounded."""
        variances = np.maximum(np.diag(self.fit["covariance"]), 0)
        variances[self.fit["unbounded"]] = np.inf
        return variances.reshape(self.fit["coefficients"].shape)

    def coefficients(self, level: float = 0.95) -> pd.DataFrame:
        """Estimates, standard errors, Wald intervals and p-values, all ignoring selection.

        Gaussian models use Student's t, and the other families the normal distribution.
        """
        from scipy import special

        if not 0 < check_number(level, "level") < 1:
            raise ValueError(f"level must lie between 0 and 1, such as 0.95, not {level}.")
        estimate, error = self.fit["coefficients"], np.sqrt(self.variances)
        error[1:][np.isin(self.fit["columns"], self.fit["aliased"])] = np.nan
        freedom = self.n_rows - self.fit["rank"] if self.schema.family == "gaussian" else np.inf
        margin = error * special.stdtrit(freedom, (1 + level) / 2)
        with np.errstate(divide="ignore", invalid="ignore"):
            statistic = np.where(np.isinf(error), np.nan, np.abs(estimate) / error)
        values = {
            "estimate": estimate,
            "standard_error": error,
            "lower": estimate - margin,
            "upper": estimate + margin,
            "p_value": 2 * special.stdtr(freedom, -statistic),
        }
        frame = labels.coefficient_table(self.schema, self.fit["columns"], values)
        frame.attrs["note"] = IGNORES_SELECTION
        return frame

    def ratios(self, level: float = 0.95) -> pd.DataFrame:
        """Odds, rate or hazard ratios for one unit of each column, ignoring selection."""
        family = self.schema.family
        if family not in _RATIO_NAMES:
            raise ValueError(f"A {family} model has no ratios. Use coefficients().")
        intercepts = 0 if family == "cox" else predictor_count(self.schema)
        logarithms = self.coefficients(level)[["estimate", "lower", "upper"]].iloc[intercepts:]
        with np.errstate(over="ignore"):
            frame = logarithms.apply(np.exp).rename(columns={"estimate": _RATIO_NAMES[family]})
        frame.attrs["note"] = IGNORES_SELECTION
        return frame

    def odds_ratios(self, level: float = 0.95) -> pd.DataFrame:
        """The `ratios` of a binomial or multinomial model."""
        if _RATIO_NAMES.get(self.schema.family) != "odds_ratio":
            raise ValueError(
                f"A {self.schema.family} model has no odds ratios. Use ratios() or coefficients()."
            )
        return self.ratios(level)

    def to_statsmodels(self) -> Any:
        """The same model, refitted by statsmodels on the training rows, for its diagnostics."""
        from beamstep.handoff import refit_in_statsmodels

        columns = np.setdiff1d(self.fit["columns"], self.fit["aliased"])
        rows = training_rows(self.training, columns)
        return refit_in_statsmodels(self.schema.family, rows, self._names(columns), self.dispersion)

    def summary(self) -> Printout:
        family = self.schema.family
        quality = (
            f"AIC {self.aic:.2f}, BIC {self.bic:.2f}, log-likelihood {self.log_likelihood:.2f}"
        )
        if family == "negative_binomial":
            quality += f", theta {self.dispersion:.4g}"
        frame = self.coefficients()
        if family in _RATIO_NAMES:
            with np.errstate(over="ignore"):
                frame[_RATIO_NAMES[family]] = np.exp(frame["estimate"])
        facts = (*labels.describe_data(self.schema, self.n_rows, self.n_dropped), f"{quality}.")
        lines = (*labels.describe_references(self.schema, self.fit["columns"]), IGNORES_SELECTION)
        return Printout(
            (
                Section("Fitted model", facts),
                Section("Coefficients, with 95% intervals", lines, frame, rows=60),
                *warning_sections(self.warnings),
            )
        )

    @property
    def mixture(self) -> Mixture:
        theta = self.dispersion if self.schema.family == "negative_binomial" else np.inf
        coefficients = self.fit["coefficients"][None]
        return Mixture(self.schema, self.fit["columns"], coefficients, np.ones(1), theta)

    @property
    def _training(self) -> Training | None:
        return self.training

    @property
    def _coefficients(self) -> Floats:
        return self.fit["coefficients"].copy()

    def _names(self, columns: Integers) -> tuple[str, ...]:
        return tuple(self.schema.column_names[column] for column in columns)

    def _is_consistent(self) -> bool:
        count = self.fit["coefficients"].size
        reals = (self.aic, self.bic, self.log_likelihood, self.deviance, self.dispersion)
        return (
            all(isinstance(each, float) for each in (*reals, self.fit["observations"]))
            and self.fit["observations"].is_integer()
            and isinstance(self.fit["rank"], int)
            and self.mixture._is_consistent()
            and self.fit["covariance"].shape == (count, count)
            and are_positions(self.fit["unbounded"], count)
            and are_positions(self.fit["aliased"], len(self.schema.column_names))
        )
