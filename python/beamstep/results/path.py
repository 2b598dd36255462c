"""Candidate predictors in order of complexity, and the one that held-out rows choose."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from beamstep import metrics
from beamstep.execution import require_memory
from beamstep.inputs import Design, Schema
from beamstep.inputs.arguments import check_flag
from beamstep.results import labels
from beamstep.results.base import Floats, Frozen, Integers, Result, table
from beamstep.results.forest import check_index
from beamstep.results.members import Members
from beamstep.results.notes import warning_sections
from beamstep.results.plotting import Plot
from beamstep.results.prediction import Mixture, Predictor, are_positions, predictor_count
from beamstep.results.printing import Printout, Section, counted

if TYPE_CHECKING:
    import pandas as pd

LOSS_NAMES = {
    "gaussian": "mean squared error",
    "binomial": "log loss",
    "multinomial": "log loss",
    "poisson": "mean deviance",
    "negative_binomial": "mean deviance",
    "cox": "1 - concordance",
}
# Errors this close, relatively, differ by rounding alone; the simpler candidate then wins.
_TIE = 1e-12
_PREDICTIONS_AT_ONCE = 1 << 18


@dataclass(frozen=True, eq=False, repr=False)
class Origin(Frozen):
    """What was run, on what. It passes from a search to its paths and their candidates."""

    method: str
    n_rows: int
    n_dropped: int
    settings: dict[str, Any]
    warnings: tuple[str, ...] = ()
    theta: float = np.inf  # one for all candidates, so that their deviances can be compared

    def facts(self, schema: Schema) -> tuple[str, ...]:
        given = [f"{name}={value!r}" for name, value in self.settings.items() if value is not None]
        settings = (f"Settings: {', '.join(given)}.",) if given else ()
        return (*labels.describe_data(schema, self.n_rows, self.n_dropped), *settings)


@dataclass(frozen=True, eq=False, repr=False)
class Path(Result):
    """One row for each candidate, the simplest first."""

    schema: Schema
    origin: Origin
    tuning: dict[str, Any]  # an array for each parameter; the first one sets the complexity
    columns: Integers  # those that any candidate uses, ascending
    coefficients: Floats  # candidates x (1 + columns) x predictors, the intercept first
    # Outside the gaussian family, the mean of means is not the mean coefficients' prediction.
    members: Members | None = None

    plot_validation = Plot()
    plot_coefficient_paths = Plot()

    def __len__(self) -> int:
        return len(self.coefficients)

    @cached_property
    def coef(self) -> Floats:
        """Candidates x all columns; for multinomial, x the classes after the first."""
        shape = (len(self), len(self.schema.column_names), self.coefficients.shape[2])
        require_memory(math.prod(shape), "coef", "Take one candidate with model(index).")
        slopes = np.zeros(shape)
        slopes[:, self.columns] = self.coefficients[:, 1:]
        slopes.setflags(write=False)
        return slopes if self.schema.family == "multinomial" else slopes[..., 0]

    @property
    def intercept(self) -> Floats:
        """By candidate; for multinomial, candidates x the classes after the first."""
        intercepts = self.coefficients[:, 0]
        return intercepts if self.schema.family == "multinomial" else intercepts[:, 0]

    @table
    def parameters(self) -> pd.DataFrame:
        """What each row is: its size, or its penalty and gamma."""
        import pandas as pd

        return pd.DataFrame(self.tuning)

    @property
    def warnings(self) -> tuple[str, ...]:
        return self.origin.warnings

    def model(self, index: int) -> Candidate:
        """The candidate in this row."""
        return Candidate(self, check_index(index, len(self), "index"))

    def select(
        self,
        X: Any,
        y: Any = None,
        *,
        one_standard_error: bool = False,
        weights: Any = None,
        offset: Any = None,
    ) -> Candidate:
        """The candidate of least error on these validation rows.

        With `one_standard_error`, the simplest whose error is within one standard error of that.
        """
        check_flag(one_standard_error, "one_standard_error")
        if one_standard_error and self.schema.family == "cox":
            raise ValueError(
                "Concordance has no standard error by row. Use one_standard_error with "
                "cross_validate, which takes it from the folds."
            )
        held_out = self.schema.held_out(X, y, offset, weights)
        errors, standard_errors = self.losses(held_out)
        source = counted(held_out.n_rows, "validation row")
        return self.choose(errors, standard_errors, one_standard_error, source)

    def losses(self, held_out: Design) -> tuple[Floats, Floats]:
        """Each candidate's mean loss on encoded rows, and its standard error (NaN for cox)."""
        family = self.schema.family
        if held_out.weights is not None:
            held_out = held_out.take_rows(held_out.weights > 0)
        observed = metrics.Observed(held_out.y, held_out.event, held_out.weights)
        x = held_out.x[:, self.columns]
        if family == "cox":
            risks = (self._means(row, x, held_out.offset) for row in range(len(self)))
            errors = [self.schema.traits.loss(observed, risk) for risk in risks]
            return np.array(errors), np.full(len(self), np.nan)

        shares = observed.row_weights / observed.row_weights.sum()
        means, squares = np.empty(len(self)), np.empty(len(self))
        step = max(1, _PREDICTIONS_AT_ONCE // len(x))
        for start in range(0, len(self), step):
            rows = slice(start, start + step)
            losses = self._row_losses(rows, x, held_out)
            means[rows] = losses @ shares
            squares[rows] = np.square(losses - means[rows, None]) @ np.square(shares)
        correction = len(x) / (len(x) - 1) if len(x) > 1 else np.nan
        return means, np.sqrt(squares * correction)

    def choose(
        self, errors: Floats, standard_errors: Floats, one_standard_error: bool, source: str
    ) -> Candidate:
        """Apply the rule of selection to errors that were measured on `source`."""
        if not np.isfinite(errors).any():
            raise ValueError(
                f"The {LOSS_NAMES[self.schema.family]} is undefined on {source}. Give more rows"
                + (", with events." if self.schema.family == "cox" else ".")
            )
        best = int(np.argmax(errors <= np.nanmin(errors) * (1 + _TIE)))
        if one_standard_error:
            if np.isnan(standard_errors[best]):
                raise ValueError(f"one_standard_error needs more than {source}.")
            simplest = np.argmax(errors <= errors[best] + standard_errors[best])
            complexity = next(iter(self.tuning.values()))
            equally_simple = np.flatnonzero(complexity == complexity[simplest])
            best = int(equally_simple[np.nanargmin(errors[equally_simple])])
        return Candidate(self, best, Choice(errors, standard_errors, one_standard_error, source))

    def mixture(self, index: int) -> Mixture:
        """What predicts for one candidate. It reads only that candidate's columns."""
        if self.members is not None:
            return self.members.mixture(self.schema, index, self.origin.theta)
        values = self.coefficients[index]
        used = np.flatnonzero(values[1:].any(axis=1))
        own = values[None, np.append(0, 1 + used)]
        return Mixture(self.schema, self.columns[used], own, np.ones(1), self.origin.theta)

    def summary(self) -> Printout:
        frame = self.parameters.assign(columns=self.coefficients[:, 1:].any(axis=2).sum(axis=1))
        advice = f"{counted(len(self), 'candidate')}. Choose one with select(X_val, y_val)."
        return Printout(
            (
                Section(self.origin.method, (*self.origin.facts(self.schema), advice), frame),
                *warning_sections(self.warnings),
            )
        )

    def _means(self, index: int, x: Floats, offset: Floats | None) -> Floats:
        mixture = self.mixture(index)
        return mixture.means(x[:, np.searchsorted(self.columns, mixture.columns)], offset)

    def _row_losses(self, rows: slice, x: Floats, held_out: Design) -> Floats:
        """Some candidates x held-out rows, in the units of `Family.loss`."""
        family, y, offset = self.schema.family, held_out.y, held_out.offset
        if family == "gaussian":
            values = self.coefficients[rows, :, 0]
            predicted = values[:, 1:] @ x.T + values[:, :1]
            return self.schema.traits.unit_losses(y if offset is None else y - offset, predicted)
        means = (self._means(index, x, offset) for index in range(len(self))[rows])
        return np.array([self.schema.traits.unit_losses(y, m, self.origin.theta) for m in means])

    def _is_consistent(self) -> bool:
        shape = (len(self), 1 + len(self.columns), predictor_count(self.schema))
        return (
            self.coefficients.shape == shape
            and are_positions(self.columns, len(self.schema.column_names))
            and {values.shape for values in self.tuning.values()} == {(len(self),)}
            and (self.members is None or self.members.fit_path(self.columns, shape))
        )


@dataclass(frozen=True, eq=False, repr=False)
class Choice(Frozen):
    """Why a candidate was chosen."""

    errors: Floats
    standard_errors: Floats
    one_standard_error: bool
    source: str


@dataclass(frozen=True, eq=False, repr=False)
class Candidate(Predictor):
    """One row of a path. It predicts as a fitted model does."""

    path: Path
    index: int
    choice: Choice | None = None

    plot_validation = Plot()
    plot_coefficient_paths = Plot()

    @property
    def schema(self) -> Schema:
        return self.path.schema

    @cached_property
    def mixture(self) -> Mixture:
        return self.path.mixture(self.index)

    @property
    def coef(self) -> Any:
        """A Series over all columns, 0 where unused; for multinomial a DataFrame by class."""
        return slopes_of_all_columns(self.schema, self.path.columns, self._coefficients)

    @property
    def intercept(self) -> Any:
        return labels.named_intercept(self.schema, self._coefficients)

    @property
    def variables(self) -> tuple[str, ...]:
        """The terms that the prediction uses. An average uses more than its size."""
        terms = self.schema.term_of_column[self.mixture.columns]
        return labels.term_names(self.schema, terms.tolist())

    @property
    def parameters(self) -> dict[str, Any]:
        """This row of the path's parameters: size, or penalty and gamma."""
        return {name: values[self.index].item() for name, values in self.path.tuning.items()}

    @property
    def warnings(self) -> tuple[str, ...]:
        return self.path.warnings

    @table
    def errors(self) -> pd.DataFrame:
        """Every candidate's parameters, held-out error and its standard error."""
        if self.choice is None:
            raise ValueError("This candidate was taken by its row. Errors come with select().")
        return self.path.parameters.assign(
            error=self.choice.errors, standard_error=self.choice.standard_errors
        )

    def summary(self) -> Printout:
        origin, choice = self.path.origin, self.choice
        row = ", ".join(f"{name} {value:.4g}" for name, value in self.parameters.items())
        lines = [*origin.facts(self.schema), f"The candidate with {row}."]
        if choice is not None:
            rule = "the one-standard-error rule" if choice.one_standard_error else "least error"
            lines.append(
                f"Chosen by {rule} on {choice.source}, where its "
                f"{LOSS_NAMES[self.schema.family]} is {choice.errors[self.index]:.4g}."
            )
        estimates = {"estimate": self.mixture.mean_coefficients}
        frame = labels.coefficient_table(self.schema, self.mixture.columns, estimates)
        return Printout(
            (
                Section(origin.method, tuple(lines)),
                Section("Coefficients", table=frame, rows=60),
                *warning_sections(self.warnings),
            )
        )

    @property
    def _coefficients(self) -> Floats:
        return np.asarray(self.path.coefficients[self.index])

    def _is_consistent(self) -> bool:
        choice = self.choice
        arrays = () if choice is None else (choice.errors, choice.standard_errors)
        return self.index in range(len(self.path)) and all(
            values.shape == (len(self.path),) for values in arrays
        )


def largest_size(schema: Schema, max_size: int | None) -> int:
    """The last size of a path: `max_size`, if there are that many terms to add."""
    return schema.n_candidates if max_size is None else min(schema.n_candidates, max_size)


def slopes_of_all_columns(schema: Schema, columns: Integers, coefficients: Floats) -> Any:
    """Name (1 + columns) x predictors coefficients, with a zero for every other column."""
    values = np.zeros((1 + len(schema.column_names), coefficients.shape[1]))
    values[1 + columns] = coefficients[1:]
    return labels.named_slopes(schema, np.arange(len(schema.column_names)), values)
