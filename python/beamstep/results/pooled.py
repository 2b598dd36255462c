"""The pooled beam's candidates, and the one predictor that held-out rows make of them."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np

from beamstep import _core
from beamstep.execution import Execution
from beamstep.inputs import Design, Schema
from beamstep.results import labels
from beamstep.results.base import (
    Floats,
    Integers,
    Plot,
    Result,
    forward,
    pd,
    table,
)
from beamstep.results.path import Origin, Path
from beamstep.results.prediction import Mixture, Predictor
from beamstep.results.printing import Printout, Section, counted
from beamstep.results.recipe import repeatable


class PooledBeam(Result):
    """A candidate for each size and ridge penalty, from `pooled_beam`. `len()` counts them."""

    # The beams, then ridge on all terms if it was fitted: apart, since only that uses every column.
    paths: tuple[Path, ...]
    shares: tuple[Floats, ...]  # candidates x a path's columns: the weight of members that hold it

    settings = forward("origin.settings")

    def __len__(self) -> int:
        return sum(map(len, self.paths))

    @property
    def schema(self) -> Schema:
        return self.paths[0].schema

    @property
    def origin(self) -> Origin:
        return self.paths[0].origin

    @property
    def coef(self) -> Floats:
        """Candidates x all columns."""
        return np.vstack([path.coef for path in self.paths])

    @property
    def intercept(self) -> Floats:
        """By candidate."""
        return np.concatenate([path.intercept for path in self.paths])

    @table
    def parameters(self) -> pd.DataFrame:
        """Each candidate's `size` and `penalty`, and whether it is the ridge on `all_terms`."""
        frame = pd.concat([path.parameters for path in self.paths], ignore_index=True)
        return frame.assign(all_terms=frame.index >= len(self.paths[0]))

    @repeatable
    def select(
        self, X: Any, y: Any = None, *, weights: Any = None, offset: Any = None
    ) -> PooledModel:
        """Pool the candidates into one predictor, by their errors on validation rows.

        Args:
            X: The validation rows.
            y, weights, offset: Of those rows. y may be left out if it is a column of X.
        """
        held_out = self.schema.held_out(X, y, offset, weights)
        if held_out.weights is not None:
            held_out = held_out.take_rows(held_out.weights > 0)
        with Execution(progress=False).control("Validation") as control:
            residuals = self.residuals(held_out, control)
        return self.pool(
            residuals, held_out.n_observations, counted(held_out.n_observations, "validation row")
        )

    def residuals(self, held_out: Design, control: _core.Control) -> Floats:
        """R, with a column for each candidate: |R w|^2 is the RSS of the mixture with weights w."""
        x, y = held_out.x, held_out.y
        if len(x) > 4 * (x.shape[1] + 2):
            # The triangular factor of tall rows has their cross-products, in far fewer rows.
            summary = _core.summarise(held_out.core(), control)
            factor = summary.factor.reshape((x.shape[1] + 2, -1), order="F")
            ones, rows = factor[:, :1], factor[:, 1:] + factor[:, :1] * summary.origin
            x, y = rows[:, :-1], rows[:, -1]
        else:
            roots = np.ones(len(x)) if held_out.weights is None else np.sqrt(held_out.weights)
            ones = roots[:, np.newaxis]
            x, y = x * ones, roots * (y if held_out.offset is None else y - held_out.offset)
        predicted = [
            ones * path.intercept + x[:, path.columns] @ path.coefficients[:, 1:, 0].T
            for path in self.paths
        ]
        return np.asarray(y[:, np.newaxis] - np.hstack(predicted))

    def pool(self, residuals: Floats, n_rows: int, source: str) -> PooledModel:
        """Average two weightings of the candidates, from their residuals on `n_rows` of `source`.

        The likelihood's weights are steady where one size is right. Stacking's can blend unlike
        candidates where none is.
        """
        squares = np.square(residuals).sum(axis=0)
        if not np.isfinite(squares).all():
            raise ValueError(f"The squared errors on {source} overflow. Rescale y.")
        # An error below the rounding of the largest counts as that rounding, and never as 0.
        squares = np.maximum(squares, max(1e-30 * squares.max(), np.finfo(float).tiny))
        sizes = np.concatenate([path.tuning["size"] for path in self.paths])
        posterior = _core.score_weights(n_rows * np.log(squares) + 2 * np.log1p(sizes))
        stacked = _stacking_weights(residuals / np.sqrt(squares.min()))
        return PooledModel(self, (posterior + stacked) / 2, source)

    def summary(self) -> Printout:
        """Return what printing this result shows: text or, in a notebook, HTML."""
        advice = f"{counted(len(self), 'candidate')}. Pool them with select(X_val, y_val)."
        return Printout(Section(self.origin.method, (*self.origin.facts(self.schema), advice)))

    def _is_consistent(self) -> bool:
        return len(self.paths) in (1, 2) and all(
            path.schema is self.schema
            and path.schema.traits.least_squares
            and list(path.tuning) == ["size", "penalty"]
            and shares.shape == (len(path), len(path.columns))
            for path, shares in zip(self.paths, self.shares, strict=True)
        )


class PooledModel(Predictor):
    """The weighted mean of a pooled beam's candidates. Few of its coefficients are exactly 0.

    Attributes:
        beam: The candidates that were pooled.
    """

    beam: PooledBeam
    weights: Floats  # by candidate; they sum to 1
    source: str  # the rows that gave the weights

    plot_inclusion = Plot()
    settings = forward("beam.settings")

    @property
    def schema(self) -> Schema:
        return self.beam.schema

    @cached_property
    def mixture(self) -> Mixture:
        members = [
            (path.columns, np.tensordot(weights, path.coefficients, axes=1))
            for path, weights in zip(self.beam.paths, self._path_weights, strict=True)
        ]
        # Each path's sum already carries its weight.
        parts = Mixture.of(self.schema, members, np.ones(len(members)))
        return Mixture(self.schema, parts.columns, parts.mean_coefficients[None], np.ones(1))

    @cached_property
    def column_inclusion(self) -> Floats:
        """For each column, the total weight of the pooled models that hold it."""
        totals = np.zeros(len(self.schema.column_names))
        beam = self.beam
        for path, shares, weights in zip(beam.paths, beam.shares, self._path_weights, strict=True):
            totals[path.columns] += weights @ shares
        totals = np.minimum(totals, 1)  # the weights' sum may round above 1
        totals.setflags(write=False)
        return totals

    @table
    def inclusion(self) -> pd.Series:
        """For each term, the total weight of the pooled models that hold it; highest first.

        Ridge on all terms counts for every term. It is not a probability or an error rate.
        """
        by_term = np.zeros(len(self.schema.term_names))
        np.maximum.at(by_term, self.schema.term_of_column, self.column_inclusion)
        named = pd.Series(by_term, index=self.schema.term_names, name="inclusion")
        return named.sort_values(ascending=False, kind="stable")

    @property
    def selected_columns(self) -> Integers:
        """The columns whose inclusion weight is at least a half."""
        return np.flatnonzero(self.column_inclusion >= 0.5)

    @property
    def variables(self) -> tuple[str, ...]:
        """The terms whose inclusion weight is at least a half. Predictions use the others too."""
        return labels.terms_of_columns(self.schema, self.selected_columns)

    @table
    def candidates(self) -> pd.DataFrame:
        """Every candidate's parameters and `weight`."""
        return self.beam.parameters.assign(weight=self.weights)

    @property
    def mean_size(self) -> float:
        """The weighted mean size of the pooled models."""
        sizes = np.concatenate([path.tuning["size"] for path in self.beam.paths])
        return float(self.weights @ sizes)

    def summary(self) -> Printout:
        """Return what printing this result shows: text or, in a notebook, HTML."""
        origin, columns = self.beam.origin, self.mixture.columns
        lines = [
            *origin.facts(self.schema),
            f"Weighted by {self.source}, to a mean size of {self.mean_size:.1f}.",
        ]
        if len(self.beam.paths) > 1:
            lines.append(f"Ridge on all terms has weight {self._path_weights[1].sum():.2f}.")
        values = {
            "estimate": self.mixture.mean_coefficients,
            "inclusion": np.append(1, self.column_inclusion[columns]),
        }
        frame = labels.coefficient_table(self.schema, columns, values)
        frame = frame.sort_values("inclusion", ascending=False, kind="stable")
        return Printout(Section(origin.method, tuple(lines)), Section("Coefficients", table=frame))

    def inclusion_table(self) -> pd.DataFrame:
        frame = labels.free_terms(self.schema, self.inclusion).to_frame()
        return frame.assign(selected=frame.index.isin(self.variables))

    @property
    def _path_weights(self) -> list[Floats]:
        return np.split(self.weights, np.cumsum([len(path) for path in self.beam.paths])[:-1])

    def _is_consistent(self) -> bool:
        return self.weights.shape == (len(self.beam),)


def _stacking_weights(residuals: Floats) -> Floats:
    """The w >= 0 with sum 1 that minimises |R w|.

    With u = t w, |R u|^2 + (sum(u) - 1)^2 is least at that w for any t, so the constraint on the
    sum becomes one more row of a non-negative least squares problem.
    """
    from scipy.optimize import nnls

    rows, candidates = residuals.shape
    system = np.vstack((residuals, np.ones(candidates)))
    scaled: Floats = nnls(system, np.append(np.zeros(rows), 1), maxiter=100 * candidates)[0]
    return scaled / float(scaled.sum())
