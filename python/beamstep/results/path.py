"""Candidate predictors in order of complexity, and the one that held-out rows choose."""

from __future__ import annotations

import math
from contextlib import suppress
from functools import cached_property
from typing import Any, Self

import numpy as np

from beamstep import _core
from beamstep.execution import require_memory
from beamstep.inputs import Design, Schema
from beamstep.inputs.arguments import check_flag
from beamstep.results import labels
from beamstep.results.base import (
    Floats,
    Frozen,
    Integers,
    Plot,
    Result,
    are_positions,
    check_index,
    forward,
    pd,
    table,
)
from beamstep.results.forest import Forest
from beamstep.results.inference import Chosen
from beamstep.results.members import Members
from beamstep.results.model import SingleModel
from beamstep.results.prediction import Mixture, validation_rows
from beamstep.results.printing import Printout, Section, counted
from beamstep.results.recipe import repeatable
from beamstep.results.survival import KeepsBaselines, Member
from beamstep.results.tables import Errors, Trace, slope_table
from beamstep.results.training import Training

# Errors this close, relatively, differ by rounding alone; the simpler candidate then wins.
_TIE = 1e-12
_PREDICTIONS_AT_ONCE = 1 << 18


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


class Path(KeepsBaselines, Result):
    """Candidate predictors, the simplest first. `len()` counts them.

    It comes from `Beam.path`, `bagged_stepwise`, `complete_subsets` or `relaxed_lasso`.
    """

    schema: Schema
    origin: Origin
    tuning: dict[str, Any]  # an array for each parameter; the first one sets the complexity
    columns: Integers  # those that any candidate uses, ascending
    coefficients: Floats  # candidates x (1 + columns) x predictors, the intercept first
    # Outside the gaussian family, the mean of means is not the mean coefficients' prediction.
    members: Members | None = None
    # If each candidate is one model of a search: its position in that search's forest.
    forest: Forest | None = None
    positions: Integers | None = None
    training: Training | None = None  # only for the baseline hazards of Cox models

    plot_validation = Plot()
    plot_coefficient_paths = Plot()
    settings = forward("origin.settings")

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
        return slopes if self.schema.traits.predictor_per_class else slopes[..., 0]

    @property
    def intercept(self) -> Floats:
        """By candidate; for multinomial and ordinal, candidates x one less than the classes."""
        intercepts, family = self.coefficients[:, 0], self.schema.traits
        has_several = family.predictor_per_class or family.has_thresholds
        return intercepts if has_several else intercepts[:, 0]

    @table
    def parameters(self) -> pd.DataFrame:
        """What each row is: its size, or its penalty and gamma."""
        return pd.DataFrame(self.tuning)

    @property
    def warnings(self) -> tuple[str, ...]:
        """The search's warnings."""
        return self.origin.warnings

    @repeatable
    def model(self, index: int) -> Candidate:
        """Take one candidate.

        Args:
            index: Its row in `parameters`.
        """
        return Candidate(self, check_index(index, len(self), "index"))

    @repeatable
    def select(
        self,
        X: Any,
        y: Any = None,
        *,
        one_standard_error: bool = False,
        weights: Any = None,
        offset: Any = None,
        strata: Any = None,
    ) -> Candidate:
        """Choose the candidate of least error on validation rows.

        Args:
            X: The validation rows.
            y: Their response. It may be left out if it is a column of X.
            weights: Their weights.
            offset: Their offset.
            strata: Their strata.
            one_standard_error: Choose the simplest candidate whose error is within one standard
                error of the least. Not for cox.

        Returns:
            The candidate, with every candidate's `errors`.
        """
        check_flag(one_standard_error, "one_standard_error")
        if one_standard_error and self.schema.traits.is_survival:
            raise ValueError(
                "Concordance has no standard error by row. Use one_standard_error with "
                "cross_validate, which takes it from the folds."
            )
        held_out = validation_rows(self.schema, X, y, offset, weights, strata)
        errors, standard_errors = self.losses(held_out)
        for row in range(len(self) if self.schema.dependencies else 0):
            if not self.schema.determines(held_out.x, self.mixture(row).columns):
                errors[row] = standard_errors[row] = np.nan
        source = counted(held_out.n_rows, "validation row")
        return self.choose(errors, standard_errors, one_standard_error, source)

    def losses(self, held_out: Design) -> tuple[Floats, Floats]:
        """Each candidate's mean loss on encoded rows, and its standard error (NaN for cox)."""
        family = self.schema.traits
        if held_out.weights is not None:
            held_out = held_out.take_rows(held_out.weights > 0)
        x = held_out.x[:, self.columns]
        if family.is_survival:
            risks = (self._means(row, x, held_out.offset) for row in range(len(self)))
            errors = [family.loss(held_out, risk) for risk in risks]
            return np.array(errors), np.full(len(self), np.nan)

        shares = held_out.row_weights / held_out.row_weights.sum()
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
                f"The {self.schema.traits.loss_name} is undefined on {source}. Give more rows"
                + (", with events." if self.schema.traits.is_survival else ".")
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
        """Return what printing this result shows: text or, in a notebook, HTML."""
        frame = self.parameters.assign(columns=self.coefficients[:, 1:].any(axis=2).sum(axis=1))
        advice = f"{counted(len(self), 'candidate')}. Choose one with select(X_val, y_val)."
        lines = (*self.origin.facts(self.schema), advice)
        return Printout(Section(self.origin.method, lines, frame), warnings=self.warnings)

    def error_table(self, X: Any = None, y: Any = None, **per_row: Any) -> Errors:
        if X is None:
            raise ValueError("The validation error needs held-out rows: give X and y.")
        return self.select(X, y, **per_row).error_table()

    def coefficient_trace(self, X: Any = None, index: int | None = None) -> Trace:
        """Along the first parameter. The others are at their largest, or as in row `index`."""
        (name, complexity), *others = self.tuning.items()
        title, kept = "Coefficient paths", np.ones(len(self), dtype=bool)
        for other, values in others:
            value = values.max() if index is None else values[index]
            kept &= values == value
            title += f", {other} = {value:g}"
        points = pd.Index(complexity[kept], name=name.capitalize())
        named = slope_table(self.schema, points, self.columns, self.coefficients[kept, 1:], X)
        chosen = None if index is None else complexity[index]
        return Trace(title, *named, not self.schema.traits.least_squares, chosen)

    def _members(self) -> list[Member]:
        return [member for row in range(len(self)) for member in self.mixture(row).members()]

    def _means(self, index: int, x: Floats, offset: Floats | None) -> Floats:
        mixture = self.mixture(index)
        return mixture.means(x[:, np.searchsorted(self.columns, mixture.columns)], offset)

    def _row_losses(self, rows: slice, x: Floats, held_out: Design) -> Floats:
        """Some candidates x held-out rows, in the units of `Family.loss`."""
        family, y, offset = self.schema.traits, held_out.y, held_out.offset
        if family.least_squares:
            values = self.coefficients[rows, :, 0]
            predicted = values[:, 1:] @ x.T + values[:, :1]
            return family.unit_losses(y if offset is None else y - offset, predicted)
        means = (self._means(index, x, offset) for index in range(len(self))[rows])
        return np.array([family.unit_losses(y, m, self.origin.theta) for m in means])

    def _is_consistent(self) -> bool:
        shape = (len(self), 1 + len(self.columns), labels.predictor_count(self.schema))
        positions = np.arange(0) if self.positions is None else self.positions
        return (
            self.coefficients.shape == shape
            and are_positions(self.columns, len(self.schema.column_names))
            and {values.shape for values in self.tuning.values()} == {(len(self),)}
            and (
                self.members is None or self.members.fit_path(self.schema, self.columns, len(self))
            )
            and len(positions) == (0 if self.forest is None else len(self))
            and are_positions(positions, len(self.forest or ()))
        )


class Choice(Frozen):
    """Why a candidate was chosen."""

    errors: Floats
    standard_errors: Floats
    one_standard_error: bool
    source: str


class Candidate(SingleModel):
    """One row of a path, from `Path.select`, `Path.model`, `Beam.model` or `cross_validate`.

    A member of a beam, or a row of a path that takes one subset of each size, has a model's
    criteria and table of coefficients. An average or a shrunk fit has neither, and asking for them
    raises ValueError.

    Attributes:
        path: The path that it lies on.
        index: Its row there.
    """

    path: Path
    index: int
    choice: Choice | None = None

    plot_validation = Plot()
    plot_coefficient_paths = Plot()
    _keeper = forward("path")

    @property
    def schema(self) -> Schema:
        return self.path.schema

    @cached_property
    def mixture(self) -> Mixture:
        return self.path.mixture(self.index)

    @property
    def settings(self) -> dict[str, Any]:
        """The arguments that made its path, and its own `parameters`."""
        return self.path.origin.settings | self.parameters

    @property
    def variables(self) -> tuple[str, ...]:
        """The terms that the prediction uses. An average uses more than its size."""
        return labels.terms_of_columns(self.schema, self.mixture.columns)

    @property
    def parameters(self) -> dict[str, Any]:
        """This row of the path's parameters: size, or penalty and gamma."""
        return {name: values[self.index].item() for name, values in self.path.tuning.items()}

    @property
    def warnings(self) -> tuple[str, ...]:
        """The search's warnings."""
        return self.path.warnings

    @table
    def errors(self) -> pd.DataFrame:
        """After a choice by held-out rows: every candidate's `error` and `standard_error`."""
        if self.choice is None:
            raise ValueError("This candidate was taken by its row. Errors come with select().")
        return self.path.parameters.assign(
            error=self.choice.errors, standard_error=self.choice.standard_errors
        )

    def summary(self) -> Printout:
        """Return what printing this result shows: text or, in a notebook, HTML."""
        origin, choice = self.path.origin, self.choice
        row = ", ".join(f"{name} {value:.4g}" for name, value in self.parameters.items())
        lines = [*origin.facts(self.schema), f"The candidate with {row}."]
        if self.path.forest is not None:
            lines.append(f"{self._quality()}.")
        if choice is not None:
            rule = "the one-standard-error rule" if choice.one_standard_error else "least error"
            lines.append(
                f"Chosen by {rule} on {choice.source}, where its "
                f"{self.schema.traits.loss_name} is {choice.errors[self.index]:.4g}."
            )
        estimates = {"estimate": self.mixture.mean_coefficients}
        frame = labels.coefficient_table(self.schema, self.mixture.columns, estimates)
        return Printout(
            Section(origin.method, tuple(lines)),
            Section("Coefficients", table=frame, rows=60),
            warnings=self.warnings,
        )

    def error_table(self, X: Any = None, y: Any = None, **per_row: Any) -> Errors:
        if any(given is not None for given in (X, y, *per_row.values())):
            raise ValueError("A candidate has its errors already. For other rows, plot its .path.")
        source = self.choice.source if self.choice else ""
        return Errors(self.errors, self.index, self.schema.traits.loss_name, source)

    def coefficient_trace(self, X: Any = None) -> Trace:
        return self.path.coefficient_trace(X, self.index)

    @property
    def _coefficients(self) -> tuple[Integers, Floats]:
        return self.path.columns, self.path.coefficients[self.index]

    @property
    def _place(self) -> tuple[Forest, int]:
        if self.path.forest is None or self.path.positions is None:
            raise ValueError(
                "Only a single model has criteria and standard errors, and this path holds "
                "averages or shrunk fits, or was saved without its models. Take a beam's "
                "model(size), or use combine='best'."
            )
        return self.path.forest, int(self.path.positions[self.index])

    @property
    def _criteria(self) -> Any:
        forest, position = self._place
        arrays: Any = forest.arrays
        names = ("aic", "bic", "log_likelihood", "deviance", "perfect")
        return {name: arrays[name][position] for name in names}

    @property
    def _fit(self) -> _core.Fit:
        forest, position = self._place
        return forest.model(position).fit

    @property
    def _chosen(self) -> Chosen:
        forest, position = self._place
        return forest.chosen(position)

    def _for_saving(self) -> Self:
        """Its forest remembers the fit. Where there can be none, the candidate still predicts."""
        with suppress(ValueError):
            _ = self._fit
            self._chosen.finish()
        return self

    def __getstate__(self) -> dict[str, Any]:
        return Result.__getstate__(self._for_saving())

    def _is_consistent(self) -> bool:
        choice = self.choice
        arrays = () if choice is None else (choice.errors, choice.standard_errors)
        return self.index in range(len(self.path)) and all(
            values.shape == (len(self.path),) for values in arrays
        )


def largest_size(schema: Schema, max_size: int | None) -> int:
    """The last size of a path: `max_size`, if there are that many terms to add."""
    return schema.n_candidates if max_size is None else min(schema.n_candidates, max_size)
