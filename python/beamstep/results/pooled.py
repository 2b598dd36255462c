"""The pooled beam's candidates, and the one predictor that held-out rows make of them."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from beamstep import _core
from beamstep.execution import Execution
from beamstep.inputs import Schema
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
from beamstep.results.prediction import Mixture, Predictor, validation_rows
from beamstep.results.printing import Printout, Section, counted
from beamstep.results.recipe import repeatable
from beamstep.results.survival import KeepsBaselines, Member
from beamstep.results.training import Training


class PooledBeam(Result):
    """A candidate for each size and ridge penalty, from `pooled_beam`. `len()` counts them."""

    # The beams, then ridge on all terms if it was fitted: apart, since only that uses every column.
    paths: tuple[Path, ...]
    shares: tuple[Floats, ...]  # candidates x a path's columns: the weight of members that hold it
    priors: Floats | None = None  # by candidate
    n_relaxed: int = 0  # the last of the beams' candidates
    lowest: Floats | None = None  # of each column, over the training rows
    highest: Floats | None = None
    training: Training | None = None  # only for the baseline hazard of a Cox model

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
        """Candidates x all columns; for multinomial, x the classes after the first."""
        return np.concatenate([path.coef for path in self.paths])

    @property
    def intercept(self) -> Floats:
        """By candidate; for multinomial, candidates x the classes after the first."""
        return np.concatenate([path.intercept for path in self.paths])

    @table
    def parameters(self) -> pd.DataFrame:
        """Each candidate's `size` and `penalty`, and whether it is `relaxed` or on `all_terms`."""
        frame = pd.concat([path.parameters for path in self.paths], ignore_index=True)
        past = frame.index - len(self.paths[0])
        frame["all_terms"] = past >= 0
        if self.n_relaxed:
            frame["relaxed"] = (past < 0) & (past >= -self.n_relaxed)
        return frame

    @repeatable
    def select(
        self, X: Any, y: Any = None, *, weights: Any = None, offset: Any = None, strata: Any = None
    ) -> PooledModel:
        """Pool the candidates into one predictor, by their losses on validation rows.

        Args:
            X: The validation rows.
            y: Their response. It may be left out if it is a column of X.
            weights: Their weights.
            offset: Their offset.
            strata: Their strata.
        """
        held_out = validation_rows(self.schema, X, y, offset, weights, strata)
        with Execution(progress=False).control("Validation") as control:
            weighting = _core.pool(self.core(), held_out.core(), None, control)
        return self.weighted(
            weighting, counted(held_out.count(held_out.row_weights > 0), "validation row")
        )

    def core(self) -> _core.PooledBeam:
        priors = 1 / (1 + self.sizes) if self.priors is None else self.priors
        parts: list[_core.PooledCandidates] = [
            {
                "priors": own,
                "columns": path.columns,
                "coefficients": path.coefficients,
                "inclusion": shares,
            }
            for path, shares, own in zip(self.paths, self.shares, self.by_path(priors), strict=True)
        ]
        return {"parts": parts, "lowest": self.lowest, "highest": self.highest}

    def weighted(self, weighting: _core.Weighting, source: str) -> PooledModel:
        fences = None if self.lowest is None else np.array([weighting["lower"], weighting["upper"]])
        theta = weighting["dispersion"] if self.schema.traits.shape else np.inf
        return PooledModel(self, weighting["weights"], source, fences, self.schema.power or theta)

    @property
    def sizes(self) -> Integers:
        return np.concatenate([path.tuning["size"] for path in self.paths])

    def by_path(self, values: Floats) -> list[Floats]:
        """Split a value for each candidate."""
        return np.split(values, [len(self.paths[0])])[: len(self.paths)]

    def summary(self) -> Printout:
        """Return what printing this result shows: text or, in a notebook, HTML."""
        advice = f"{counted(len(self), 'candidate')}. Pool them with select(X_val, y_val)."
        return Printout(Section(self.origin.method, (*self.origin.facts(self.schema), advice)))

    def _is_consistent(self) -> bool:
        ranges = {None if ends is None else ends.shape for ends in (self.lowest, self.highest)}
        return (
            len(self.paths) in (1, 2)
            and (self.priors is None or self.priors.shape == (len(self),))
            and ranges in ({None}, {(len(self.schema.column_names),)})
            and all(
                path.schema is self.schema
                and list(path.tuning) == ["size", "penalty"]
                and shares.shape == (len(path), len(path.columns))
                for path, shares in zip(self.paths, self.shares, strict=True)
            )
        )


class PooledModel(KeepsBaselines, Predictor):
    """The weighted mean of a pooled beam's candidates. Few of its coefficients are exactly 0.

    A column that the beams do not select is held, in predictions, within its training range
    widened by that range on each side.

    Attributes:
        beam: The candidates that were pooled.
    """

    beam: PooledBeam
    weights: Floats  # by candidate; they sum to 1
    source: str  # the rows that gave the weights
    fences: Floats | None = None  # 2 x all columns
    theta: float = np.inf

    plot_inclusion = Plot()
    settings = forward("beam.settings")

    @property
    def schema(self) -> Schema:
        return self.beam.schema

    @property
    def training(self) -> Training | None:
        return self.beam.training

    @property
    def _keeper(self) -> KeepsBaselines:
        return self

    def _members(self) -> list[Member]:
        return self.mixture.members()

    @cached_property
    def mixture(self) -> Mixture:
        members = [
            (path.columns, np.tensordot(weights, path.coefficients, axes=1))
            for path, weights in zip(self.beam.paths, self._path_weights, strict=True)
        ]
        # Each path's sum already carries its weight.
        parts = Mixture.of(self.schema, members, np.ones(len(members)), self.theta)
        fences = None if self.fences is None else self.fences[:, parts.columns]
        return replace(
            parts, coefficients=parts.mean_coefficients[None], weights=np.ones(1), fences=fences
        )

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
        return float(self.weights @ self.beam.sizes)

    def summary(self) -> Printout:
        """Return what printing this result shows: text or, in a notebook, HTML."""
        origin, columns = self.beam.origin, self.mixture.columns
        lines = [
            *origin.facts(self.schema),
            f"Weighted by {self.source}, to a mean size of {self.mean_size:.1f}.",
        ]
        if len(self.beam.paths) > 1:
            lines.append(f"Ridge on all terms has weight {self._path_weights[1].sum():.2f}.")
        estimates = self.mixture.mean_coefficients
        inclusion = np.append(1, self.column_inclusion[columns])[:, None]
        values = {"estimate": estimates, "inclusion": np.broadcast_to(inclusion, estimates.shape)}
        frame = labels.coefficient_table(self.schema, columns, values)
        frame = frame.sort_values("inclusion", ascending=False, kind="stable")
        return Printout(Section(origin.method, tuple(lines)), Section("Coefficients", table=frame))

    def inclusion_table(self) -> pd.DataFrame:
        frame = labels.free_terms(self.schema, self.inclusion).to_frame()
        return frame.assign(selected=frame.index.isin(self.variables))

    @property
    def _path_weights(self) -> list[Floats]:
        return self.beam.by_path(self.weights)

    def _is_consistent(self) -> bool:
        fits = self.fences is None or self.fences.shape == (2, len(self.schema.column_names))
        return fits and self.weights.shape == (len(self.beam),)
