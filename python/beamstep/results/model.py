"""One model: its criteria, its coefficients and their uncertainty."""

from __future__ import annotations

from typing import Any

import numpy as np

from beamstep import _core
from beamstep.inputs import Schema
from beamstep.inputs.arguments import check_flag, check_number
from beamstep.results import labels
from beamstep.results.base import Floats, Integers, Plot, are_positions, forward, pd
from beamstep.results.corrections import describe_errors
from beamstep.results.effects import effect_along
from beamstep.results.inference import IGNORES_SELECTION, Chosen
from beamstep.results.notes import SHRUNK, perfect_note
from beamstep.results.prediction import Mixture, Predictor
from beamstep.results.printing import Printout, Section, listed
from beamstep.results.survival import KeepsBaselines, Member
from beamstep.results.training import Training, training_rows


class SingleModel(Predictor):
    """What one model fitted by maximum likelihood has, whichever search found it."""

    plot_effect = Plot()

    @property
    def _fit(self) -> _core.Fit:
        raise NotImplementedError

    @property
    def _chosen(self) -> Chosen | None:
        """None if no search chose it."""
        raise NotImplementedError

    @property
    def _criteria(self) -> Any:
        """The part of `_fit` that a search knows without fitting the model again."""
        return self._fit

    @property
    def aic(self) -> float:
        """Akaike's information criterion."""
        return float(self._criteria["aic"])

    @property
    def bic(self) -> float:
        """The Bayesian information criterion."""
        return float(self._criteria["bic"])

    @property
    def log_likelihood(self) -> float:
        """The maximised log-likelihood; for cox, the partial one."""
        return float(self._criteria["log_likelihood"])

    @property
    def deviance(self) -> float:
        """RSS for gaussian, the usual for poisson, gamma and tweedie, else -2 log-likelihood."""
        return float(self._criteria["deviance"])

    @property
    def perfect(self) -> bool:
        """Whether the model fits y exactly, or separates the classes completely."""
        return bool(self._criteria["perfect"])

    @property
    def dispersion(self) -> float:
        """The residual variance for gaussian, and theta for negative_binomial.

        For gamma and tweedie it is Pearson's estimate, and otherwise 1.
        """
        return self._fit["dispersion"]

    @property
    def aliased(self) -> tuple[str, ...]:
        """Columns that earlier ones explain. Their coefficients are 0."""
        return labels.column_names(self.schema, self._fit["aliased"])

    @property
    def unbounded(self) -> tuple[str, ...]:
        """Columns with a coefficient that has no finite optimum."""
        return labels.unbounded_columns(self.schema, self._fit)

    @property
    def standard_errors(self) -> pd.Series:
        """By coefficient, ignoring selection. NaN if aliased, and infinite if unbounded."""
        return self.coefficients(ignore_selection=True)["standard_error"]

    def coefficients(self, level: float = 0.95, *, ignore_selection: bool = False) -> pd.DataFrame:
        """Tabulate the coefficients, with intervals and p-values.

        For a model from a search these allow for the selection, and are computed on first use.
        Where that can't be done they are NaN, and the table's `attrs["note"]` says why. For a model
        from `fit` they are Wald's.

        Args:
            level: The coverage of the intervals.
            ignore_selection: Give Wald's, as `fit` does: by Student's t for gaussian, and by the
                normal distribution in the other families.

        Returns:
            `estimate`, `standard_error`, `lower`, `upper` and `p_value` by column, and for
            multinomial by class too.
        """
        from scipy import special

        critical, fit = self._critical(level), self._fit
        estimate, error = fit["coefficients"], np.sqrt(variances(fit))
        error[1:][np.isin(fit["columns"], fit["aliased"])] = np.nan
        freedom = self._freedom.reshape(estimate.shape)
        margin = error * critical.reshape(estimate.shape)
        with np.errstate(divide="ignore", invalid="ignore"):
            statistic = np.where(np.isinf(error), np.nan, np.abs(estimate) / error)
        values = {
            "estimate": estimate,
            "standard_error": error,
            "lower": estimate - margin,
            "upper": estimate + margin,
            "p_value": 2 * special.stdtr(freedom, -statistic),
        }
        note = IGNORES_SELECTION
        if not check_flag(ignore_selection, "ignore_selection") and self._chosen:
            rows, _, note = self._chosen.inference(level)
            selective = np.full((3, estimate.size), np.nan)
            for position, row in rows.items():
                selective[:, position] = row
            values["lower"], values["upper"], values["p_value"] = selective
        frame = labels.coefficient_table(self.schema, fit["columns"], values)
        frame.attrs["note"] = note
        return frame

    def term_tests(self, *, ignore_selection: bool = False) -> pd.DataFrame:
        """Test each whole term, such as a factor: whether all of its coefficients are 0.

        Args:
            ignore_selection: As for `coefficients`.

        Returns:
            By term: the number of `coefficients` tested, their Wald `statistic`, and `p_value`,
            which allows for the selection as that of `coefficients` does.
        """
        from scipy import special

        fit = self._fit
        terms = np.append(-1, self.schema.term_of_column[fit["columns"]])
        varies = labels.are_distinct(self.schema, len(terms) - 1) & (variances(fit).ravel() > 0)
        terms = np.where(varies, terms.repeat(fit["coefficients"].shape[1]), -1)
        chosen = None if check_flag(ignore_selection, "ignore_selection") else self._chosen
        inference, rows = chosen.inference(0.95) if chosen else None, {}
        for term in np.unique(terms[terms >= 0]).tolist():
            own = np.flatnonzero(terms == term)
            count, statistic = len(own), _wald_statistic(fit, own)
            freedom = self._freedom[own].min()
            if inference and count == 1:
                p_value = inference.coefficients.get(own[0], [np.nan])[-1]
            elif inference:
                p_value = inference.terms.get(term, np.nan)
            elif np.isinf(freedom):
                p_value = special.chdtrc(count, statistic)
            else:
                p_value = special.fdtrc(count, freedom, statistic / count)
            rows[self.schema.term_names[term]] = count, statistic, p_value
        names = ["coefficients", "statistic", "p_value"]
        frame = pd.DataFrame(list(rows.values()), pd.Index(list(rows), name="term"), names)
        frame.attrs["note"] = inference.note if inference else IGNORES_SELECTION
        return frame

    def effect(self, column: str, X: Any = None, *, level: float = 0.95) -> pd.DataFrame:
        """Tabulate how the linear predictor changes with one column, the others held fixed.

        It sums the terms that read only that column, such as `a` and `ns(a, 3)`. Interactions with
        other columns are left out.

        Args:
            column: A column of the data, or a factor as the formula spells it.
            X: Rows that give a number's range and median. By default the training rows do.
            level: The coverage of the band, which is Wald's at each point and ignores selection.

        Returns:
            `effect`, `lower` and `upper`: by value against the median, or by level against the
            reference. For multinomial, by class too.
        """
        critical = self._critical(level)
        return effect_along(self.schema, self._fit, self._training, column, X, critical)

    def _critical(self, level: float) -> Floats:
        """By coefficient, the standard errors on each side of Wald's interval."""
        from scipy import special

        if not 0 < check_number(level, "level") < 1:
            raise ValueError(f"level must lie between 0 and 1, such as 0.95, not {level}.")
        return np.asarray(special.stdtrit(self._freedom, (1 + level) / 2))

    @property
    def _freedom(self) -> Floats:
        """Of Student's t, by coefficient; infinite for the normal distribution."""
        fit = self._fit
        if "freedom" in fit:
            return fit["freedom"]
        units = fit["observations"] if self.schema.traits.estimates_scale else np.inf
        freedom = max((fit.get("robust_units") or units) - fit["rank"], 1)
        return np.full(fit["coefficients"].size, freedom, float)

    def ratios(self, level: float = 0.95, *, ignore_selection: bool = False) -> pd.DataFrame:
        """Tabulate the odds, rate, mean or hazard ratio for one unit of each column.

        Args:
            level: As for `coefficients`.
            ignore_selection: As for `coefficients`.

        Returns:
            The ratio, `lower` and `upper`, by column.

        Raises:
            ValueError: If the family has no ratios.
        """
        family = self.schema.traits
        if family.ratio is None:
            raise ValueError(f"A {family.name} model has no ratios. Use coefficients().")
        table = self.coefficients(level, ignore_selection=ignore_selection)
        logarithms = labels.without_intercepts(self.schema, table)
        with np.errstate(over="ignore"):
            frame = logarithms[["estimate", "lower", "upper"]].apply(np.exp)
        frame.attrs["note"] = table.attrs["note"]
        return frame.rename(columns={"estimate": family.ratio})

    def odds_ratios(self, level: float = 0.95, *, ignore_selection: bool = False) -> pd.DataFrame:
        """Return the `ratios` of a model of classes, and refuse any other."""
        if self.schema.traits.ratio != "odds_ratio":
            raise ValueError(
                f"A {self.schema.family} model has no odds ratios. Use ratios() or coefficients()."
            )
        return self.ratios(level, ignore_selection=ignore_selection)

    def _quality(self) -> str:
        return f"AIC {self.aic:.2f}, BIC {self.bic:.2f}, log-likelihood {self.log_likelihood:.2f}"


class Model(KeepsBaselines, SingleModel):
    """A model fitted by maximum likelihood, from `fit` or from a search's `model(index)`.

    Attributes:
        n_dropped: The rows that were dropped for missing values.
    """

    schema: Schema
    fit: _core.Fit
    n_dropped: int
    training: Training | None
    chosen: Chosen | None = None

    _fit = forward("fit")
    _chosen = forward("chosen")
    _training = forward("training")
    _member_fits = property(lambda self: [self.fit])

    @property
    def variables(self) -> tuple[str, ...]:
        """The names of the terms, in column order."""
        return labels.terms_of_columns(self.schema, self.fit["columns"])

    @property
    def coef(self) -> Any:
        """A Series over the model's columns; for multinomial a DataFrame by class."""
        return labels.named_slopes(self.schema, self.fit["columns"], self.fit["coefficients"][1:])

    @property
    def n_rows(self) -> int:
        """The rows used: those of positive weight, or the sum of their frequencies."""
        return int(self.fit["observations"])

    @property
    def warnings(self) -> tuple[str, ...]:
        """Sentences on a perfect fit, and on unbounded or aliased coefficients."""
        notes = []
        if self.fit["perfect"]:
            notes.append(perfect_note(self.schema, self.variables))
        elif len(self.fit["unbounded"]) and self.unbounded:
            notes.append(
                f"The coefficients of {listed(self.unbounded)} are unbounded (quasi-separation). "
                "The AIC is the limiting one, and their size means nothing."
            )
        if notes and len(self.fit.get("shrunk", ())):
            notes[-1] += f" {SHRUNK}"
        if len(self.fit["aliased"]):
            notes.append(f"Aliased with earlier columns, and set to 0: {listed(self.aliased)}.")
        return tuple(notes)

    def to_statsmodels(self) -> Any:
        """Refit the model in statsmodels, for its diagnostics. Theta is held fixed.

        Returns:
            statsmodels' fitted results, whose `predict` takes the rows and offset that ours does.

        Raises:
            ValueError: Without training rows, or for a weighted cox or multinomial model.
        """
        from beamstep.results.handoff import refit_in_statsmodels

        if self.schema.n_imputations:
            raise ValueError("This model pools several imputations, and statsmodels would fit one.")
        columns = np.setdiff1d(self.fit["columns"], self.fit["aliased"])
        rows, intercept = training_rows(self.training, columns), self.fit["coefficients"][0, 0]
        theta = self.schema.power or self.dispersion
        return refit_in_statsmodels(self.schema, rows, columns, intercept, theta)

    def summary(self) -> Printout:
        """Return what printing this result shows: text or, in a notebook, HTML."""
        family, frame = self.schema.traits, self.coefficients()
        shape = f", {family.shape} {self.dispersion:.4g}" if family.shape else ""
        if family.ratio:
            with np.errstate(over="ignore"):
                ratios = np.exp(frame[["estimate", "lower", "upper"]].to_numpy())
            frame[[family.ratio, "ratio_lower", "ratio_upper"]] = ratios
        data = labels.describe_data(self.schema, self.n_rows, self.n_dropped)
        lines = (
            *labels.describe_references(self.schema, self.fit["columns"]),
            *describe_errors(self.schema, self.fit),
            frame.attrs["note"],
        )
        heading, more = "Coefficients, with 95% intervals", []
        if self.chosen and frame["lower"].isna().all():
            empty = frame.filter(regex="lower$|upper$|p_value").columns
            heading, frame = "Coefficients", frame.drop(columns=empty)
        elif self.chosen and len(self.fit["coefficients"][1:].ravel()) > len(self.variables):
            wholes = Section(
                "Tests of whole terms", table=self.term_tests(), chapter="Coefficients"
            )
            more.append(wholes)
        return Printout(
            Section("Fitted model", (*data, f"{self._quality()}{shape}.")),
            Section(heading, lines, frame, rows=60),
            *more,
            warnings=self.warnings,
        )

    @property
    def mixture(self) -> Mixture:
        theta = self.fit["dispersion"] if self.schema.traits.shape else np.inf
        coefficients = self.fit["coefficients"][None]
        if len(shrunk := self.fit.get("shrunk", ())):
            coefficients = np.reshape(shrunk, coefficients.shape)
        return Mixture(self.schema, self.fit["columns"], coefficients, np.ones(1), theta)

    @property
    def _coefficients(self) -> tuple[Integers, Floats]:
        return self.fit["columns"], self.fit["coefficients"]

    @property
    def _keeper(self) -> KeepsBaselines:
        return self

    def _members(self) -> list[Member]:
        return self.mixture.members()

    def _is_consistent(self) -> bool:
        count = self.fit["coefficients"].size
        reals = ("aic", "bic", "log_likelihood", "deviance", "dispersion", "observations")
        return (
            all(isinstance(self.fit.get(name), float) for name in reals)
            and self.fit["observations"].is_integer()
            and isinstance(self.fit["rank"], int)
            and self.mixture._is_consistent()
            and self.fit["covariance"].shape == (count, count)
            and self._freedom.shape == (count,)
            and are_positions(self.fit["unbounded"], count)
            and are_positions(self.fit["aliased"], len(self.schema.column_names))
            and (self.chosen is None or self.chosen.fits(self.fit, len(self.schema.term_names)))
        )


def _wald_statistic(fit: _core.Fit, positions: Integers) -> float:
    """b' V^-1 b of some coefficients. NaN if one is unbounded, or V is singular."""
    errors = np.sqrt(variances(fit).ravel()[positions])
    correlation = fit["covariance"][np.ix_(positions, positions)] / np.outer(errors, errors)
    scaled = fit["coefficients"].ravel()[positions] / errors
    solution, _, rank, _ = np.linalg.lstsq(correlation, scaled, rcond=None)
    return float(scaled @ solution) if rank == len(positions) else np.nan


def variances(fit: _core.Fit) -> Floats:
    """(1 + columns) x predictors. 0 if aliased, and infinite if unbounded."""
    diagonal = np.maximum(np.diag(fit["covariance"]), 0)
    diagonal[fit["unbounded"]] = np.inf
    return diagonal.reshape(fit["coefficients"].shape)
