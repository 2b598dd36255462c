"""Prediction and evaluation, from one set of coefficients or a weighted mixture of several."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property, partial
from importlib import import_module
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from beamstep import _core, metrics
from beamstep.execution import require_memory
from beamstep.inputs import Design, Schema
from beamstep.inputs.arguments import RandomState, check_number
from beamstep.inputs.exposure import with_exposure
from beamstep.inputs.tables import as_table
from beamstep.inputs.unseen import Unseen
from beamstep.results import labels
from beamstep.results.base import (
    Floats,
    Frozen,
    Integers,
    Plot,
    Result,
    are_positions,
    pd,
)
from beamstep.results.diagnostics import LARGEST_MEAN, Outcome, outcomes, survival_outcome
from beamstep.results.labels import predictor_count
from beamstep.results.notes import warn
from beamstep.results.survival import (
    NOT_SAVED,
    Baselines,
    KeepsBaselines,
    Member,
    check_times,
    expected_events,
)
from beamstep.results.training import Rows, Training, training_rows


class Mixture(Frozen):
    """Weighted coefficient sets over the same columns. It predicts the mean of their means."""

    schema: Schema
    columns: Integers  # of the design, ascending
    coefficients: Floats  # members x (1 + columns) x predictors, the intercept first
    weights: Floats  # by member; they sum to 1
    theta: float = np.inf  # of the negative binomial, for its deviance
    fences: Floats | None = None  # 2 x columns: predictions hold each value between its two

    @classmethod
    def of(
        cls,
        schema: Schema,
        members: Sequence[tuple[Integers, Floats]],
        weights: Floats,
        theta: float = np.inf,
    ) -> Self:
        """Each member is (its columns, its (1 + columns) x predictors coefficients)."""
        columns = np.unique(np.concatenate([own for own, _ in members]))
        return cls(schema, columns, spread(members, columns), np.array(weights, float), theta)

    @property
    def mean_coefficients(self) -> Floats:
        """(1 + columns) x predictors; a column that a member lacks counts as zero."""
        return np.tensordot(self.weights, self.coefficients, axes=1)

    def members(self) -> list[Member]:
        return [(self.columns, member) for member in self.coefficients]

    def encode(self, X: Any, offset: Any, unseen: str) -> tuple[Floats, Floats | None]:
        """The matrix and the offset of new rows, for `means`."""
        policy = Unseen(unseen)
        encoded = self.schema.encode(X, offset, self.columns, policy)
        warn(policy.notes)
        return encoded

    def fenced(self, x: Floats) -> Floats:
        return x if self.fences is None else np.clip(x, *self.fences)

    def means(self, x: Floats, offset: Floats | None = None) -> Floats:
        """Predictions for encoded rows, whose columns are `self.columns`."""
        x = np.asfortranarray(self.fenced(x))  # BLAS rounds differently in each layout
        family = self.schema.traits
        if family.least_squares:
            return _linear(self.mean_coefficients, x, offset)[:, 0]
        means = sum(
            weight * _core.inverse_link(family.name, _linear(member, x, offset))
            for weight, member in zip(self.weights, self.coefficients, strict=True)
            if weight > 0
        )
        assert isinstance(means, np.ndarray)
        if family.has_classes:
            means = np.minimum(means, 1)  # the weights' sum may round above 1
        return means[:, 0] if means.shape[1] == 1 else means

    def survival(
        self,
        baselines: Baselines,
        x: Floats,
        offset: Floats | None,
        strata: Floats | None,
        times: Floats,
    ) -> Floats:
        """Rows x times: the mean of the members' chances of no event up to then."""
        if strata is None:
            steps = baselines.steps(None, times)
        else:
            distinct, of_row = np.unique(strata, return_inverse=True)
            steps = baselines.steps(distinct[:, None], times)[of_row]
        x, total = np.asfortranarray(self.fenced(x)), np.zeros((len(x), len(times)))
        for at in np.flatnonzero(self.weights).tolist():
            values = baselines.hazards(at, steps, _linear(self.coefficients[at], x, offset))
            np.exp(np.negative(values, out=values), out=values)
            total += np.multiply(values, self.weights[at], out=values)
        # The weights' sum may round to either side of 1.
        total /= np.cumsum(self.weights)[-1]
        return total

    def expected_events(self, baselines: Baselines, rows: Rows) -> Floats:
        """The mean of the members' hazards over each new row's time at risk."""
        own, total = rows.observed, np.zeros(len(rows.x))
        starts = np.full(len(total), -np.inf) if own.start is None else own.start
        steps = baselines.steps(own.strata, np.array([starts, own.y]))
        for at in np.flatnonzero(self.weights).tolist():
            linear = _linear(self.coefficients[at], self.fenced(rows.x), rows.offset)[:, 0]
            before, after = np.minimum(baselines.hazards(at, steps, linear), LARGEST_MEAN)
            total += self.weights[at] * (after - before)
        return total

    def _is_consistent(self) -> bool:
        shape = (len(self.weights), 1 + len(self.columns), predictor_count(self.schema))
        fits = self.fences is None or self.fences.shape == (2, len(self.columns))
        return (
            fits
            and self.coefficients.shape == shape
            and are_positions(self.columns, len(self.schema.column_names))
        )


class Predictor(Result):
    """What every result that predicts can do."""

    plot_residuals = Plot()
    plot_roc = Plot()
    plot_calibration = Plot()

    if TYPE_CHECKING:

        @property
        def schema(self) -> Schema: ...
        @property
        def mixture(self) -> Mixture: ...

    @property
    def _training(self) -> Training | None:
        return None

    @property
    def _keeper(self) -> KeepsBaselines:
        """The record from which a Cox result gets its baseline hazards."""
        raise ValueError(f"A {type(self).__name__} has no baseline hazard.")

    @cached_property
    def _baselines(self) -> Baselines:
        """Those of the mixture's members, in their order."""
        if not self.schema.traits.is_survival:
            raise ValueError(
                f"Survival up to a time needs family='cox', and this is {self.schema.family!r}."
            )
        if (baselines := self._keeper.baselines_of(self.mixture.members())) is None:
            raise ValueError(NOT_SAVED)
        return baselines

    @property
    def _coefficients(self) -> tuple[Integers, Floats]:
        """The columns in use, and their (1 + columns) x predictors coefficients."""
        mixture = self.mixture
        return mixture.columns, mixture.mean_coefficients

    @property
    def coef(self) -> Any:
        """A Series over all columns, 0 where unused; for multinomial a DataFrame by class.

        Of several models it is the weighted mean. Only for gaussian does that give `predict`.
        """
        columns, values = self._coefficients
        slopes = np.zeros((len(self.schema.column_names), values.shape[1]))
        slopes[columns] = values[1:]
        return labels.named_slopes(self.schema, np.arange(len(slopes)), slopes)

    @property
    def intercept(self) -> Any:
        """A number; for multinomial and ordinal a Series. Cox's centres the risk at the mean row.

        Ordinal's are the log odds of being above each class: minus the thresholds of R's `polr`.
        """
        return labels.named_intercepts(self.schema, self._coefficients[1][0])

    @property
    def classes(self) -> tuple[Any, ...] | None:
        """The labels of y, the reference first, so that a binomial's event is the second."""
        return self.schema.classes

    @property
    def holds_rows(self) -> bool:
        """Whether it has its training rows, and so can give training metrics and plots."""
        return self._training is not None and self._training.holds_rows

    def predict(
        self, X: Any, *, offset: Any = None, exposure: Any = None, unseen: str = "error"
    ) -> Floats:
        """Predict the means of new rows.

        Args:
            X: The rows. A frame's columns are matched by name.
            offset: Theirs, if the model was fitted with one.
            exposure: Theirs, if the model was fitted with one.
            unseen: For a factor's level that the training rows lacked: "error", or "average" to
                give the row their mix of levels, on the scale of the linear predictor, and warn.

        Returns:
            A mean for each row. For binomial it is the probability of the event, for multinomial
            and ordinal rows x classes probabilities, and for cox the risk relative to the mean
            training row.
        """
        mixture = self.mixture
        return mixture.means(*mixture.encode(X, with_exposure(offset, exposure), unseen))

    def predict_survival(
        self, X: Any, times: Any, *, strata: Any = None, offset: Any = None, unseen: str = "error"
    ) -> Floats:
        """Predict each new row's chance of no event up to each time, as R's survfit does. For cox.

        Several models give the weighted mean of their curves. A curve is flat after the last
        training event of its stratum.

        Args:
            X: The rows, as for `predict`. Their values are taken to hold from the start.
            times: One time, or several in any order.
            strata: Their labels, if the model has strata that X has no column for.
            offset: As for `predict`.
            unseen: As for `predict`.

        Returns:
            Rows x times. One less this is the absolute risk.
        """
        baselines, mixture, table = self._baselines, self.mixture, as_table(X)
        times = check_times(times)
        require_memory(4 * len(table) * len(times), "The survival curves", "Give fewer times.")
        x, offset = mixture.encode(table, offset, unseen)
        strata = mixture.schema.strata.numbers(table, strata, known=True)
        return mixture.survival(baselines, x, offset, strata, times)

    def predict_interval(
        self, X: Any, level: float = 0.95, *, weights: Any = None, offset: Any = None
    ) -> pd.DataFrame:
        """Predict new responses, with intervals that allow for the choice of model. For gaussian.

        On first use the whole selection is repeated on 40 folds, whose errors set the width.

        Args:
            X: The rows, as for `predict`.
            level: The share of new responses that the intervals hold.
            weights: Of those rows, if the training rows had precision weights.
            offset: As for `predict`.

        Returns:
            `prediction`, `lower` and `upper` by row.
        """
        intervals = import_module("beamstep.validation.prediction_intervals")
        return intervals.predict_interval(self, X, level, weights, offset)

    @cached_property
    def _held_out_errors(self) -> Any:
        return import_module("beamstep.validation.prediction_intervals").HeldOutErrors.of(self)

    @property
    def _member_fits(self) -> Sequence[_core.Fit]:
        """Those of the mixture's members. None are known of a shrunk fit, or of a beam's."""
        return ()

    def predict_class(
        self, X: Any, *, cutoff: float | None = None, offset: Any = None, unseen: str = "error"
    ) -> Any:
        """Predict the classes of new rows.

        Args:
            X: The rows, as for `predict`.
            cutoff: For binomial, the least probability at which the event is predicted (0.5).
            offset: As for `predict`.
            unseen: As for `predict`.

        Returns:
            An array of labels. For multinomial each is the most probable class.
        """
        if self.classes is None:
            raise ValueError(f"The {self.schema.family} family has no classes. Use predict.")
        classes, probability = (
            np.asarray(self.classes),
            self.predict(X, offset=offset, unseen=unseen),
        )
        if probability.ndim == 1:
            cutoff = 0.5 if cutoff is None else check_cutoff(cutoff)
            return classes[(probability >= cutoff).astype(np.intp)]
        if cutoff is not None:
            raise ValueError("cutoff applies only to the binomial family. Leave it out.")
        return classes[probability.argmax(axis=1)]

    def evaluate(
        self,
        X: Any = None,
        y: Any = None,
        *,
        weights: Any = None,
        offset: Any = None,
        exposure: Any = None,
        strata: Any = None,
        horizon: float | None = None,
        unseen: str = "error",
    ) -> pd.Series:
        """Measure the predictions by the family's usual metrics.

        Args:
            X: Held-out rows. By default the training rows are used, which flatter the model.
            y: Their response. It may be left out if it is a column of X.
                For trials it has two columns: the events, and the others.
            weights: Their weights.
            offset: Their offset.
            exposure: Their exposure.
            strata: Their strata.
            horizon: For cox, a time at which to add the Brier score.
            unseen: As for `predict`.

        Returns:
            The metrics, in a Series that is named "held-out" or "training".
        """
        offset = with_exposure(offset, exposure)
        rows = self._rows(X, y, unseen, weights=weights, offset=offset, strata=strata)
        return pd.Series(self.measure(rows, horizon), name="training" if X is None else "held-out")

    def measure(self, rows: Rows, horizon: float | None = None) -> dict[str, float]:
        """The metrics of encoded rows."""
        mixture, observed = self.mixture, rows.observed
        values = self.schema.traits.metrics(
            observed, mixture.means(rows.x, rows.offset), mixture.theta
        )
        if horizon is not None:
            values["brier"] = metrics.brier_score(observed, self._survival(rows, horizon), horizon)
        return values

    def validate(
        self,
        *,
        folds: Any = None,
        repeats: int = 5,
        level: float = 0.95,
        horizon: float | None = None,
        effort: float | None = None,
        random_state: RandomState = None,
        n_jobs: int | None = None,
        progress: bool | None = None,
    ) -> pd.DataFrame:
        """Estimate the metrics on new rows, by repeating the whole selection on each fold.

        Clusters and blocks stay whole. The folds run on the joblib backend, if one is set.

        Args:
            folds: How many random folds (20, or fewer if the rows, clusters or blocks are few).
                Or each row's fold label.
            repeats: How many times random folds are dealt.
            level: The coverage of the intervals.
            horizon: For cox, the time of the Brier score and the calibration curve. By default the
                median of the event times.
            effort: A bound on the work: 1 is about ten seconds of one core. To keep within it the
                repeats are cut, and then the folds. By default there is no bound.
            random_state: Seeds the folds.
            n_jobs: By default those of the search.
            progress: By default those of the search.

        Returns:
            By metric: `apparent` on the training rows, and `validated` with its `lower` and `upper`
            limits. The metrics are those of `evaluate`, with `brier` and `calibration_slope` where
            they apply. `attrs["note"]` says what was run, and `attrs["calibration"]` has the
            columns of the calibration curve.

        Raises:
            ValueError: If the result has no rows, as after loading, or 5 folds exceed `effort`.
        """
        validate = import_module("beamstep.validation.performance").validate
        return validate(
            self, folds, repeats, level, horizon, effort, random_state, n_jobs, progress
        )

    def outcomes(self, X: Any = None, y: Any = None, **per_row: Any) -> list[Outcome]:
        rows, mixture = self._rows(X, y, **per_row), self.mixture
        predicted = mixture.means(rows.x, rows.offset)
        if not self.schema.traits.is_survival:
            return outcomes(self.schema, rows.observed, predicted, mixture.theta)
        if X is None and (training := self._training) is not None:
            each = [expected_events(self.schema, training, member) for member in mixture.members()]
            expected = mixture.weights @ each
        else:
            self._require_known_strata(rows)
            expected = mixture.expected_events(self._baselines, rows)
        return [survival_outcome(rows.observed, predicted, expected, partial(self._survival, rows))]

    def judged(self) -> tuple[Predictor, tuple[str, ...]]:
        """What a report evaluates, and sentences on it."""
        return self, ()

    def observed_and_predicted(
        self, X: Any = None, y: Any = None, **per_row: Any
    ) -> tuple[metrics.Observed, Floats]:
        """The encoded response beside its predictions, for new rows or else the training rows."""
        rows = self._rows(X, y, **per_row)
        return rows.observed, self.mixture.means(rows.x, rows.offset)

    def _rows(self, X: Any, y: Any, unseen: str = "error", **per_row: Any) -> Rows:
        mixture, policy = self.mixture, Unseen(unseen)
        if X is not None:
            new = mixture.schema.held_out(X, y, columns=mixture.columns, unseen=policy, **per_row)
            warn(policy.notes)
            return Rows(new.x, new)
        if any(given is not None for given in (y, *per_row.values())):
            raise ValueError(
                "y, weights, offset and strata describe held-out rows: give X as well."
            )
        return training_rows(self._training, mixture.columns)

    def _survival(self, rows: Rows, horizon: float) -> Floats:
        """Each row's chance of reaching a time by which these rows can judge it."""
        baselines, own = self._baselines, rows.observed
        times = np.array([check_number(horizon, "horizon")])
        last = own.y[own.row_weights > 0].max()
        if horizon > last and np.any((own.y == last) & (own.event == 0) & (own.row_weights > 0)):
            raise ValueError(
                f"horizon is {horizon:g}, but these rows are followed only until {last:g}."
            )
        self._require_known_strata(rows)
        return self.mixture.survival(baselines, rows.x, own.offset, own.strata, times)[:, 0]

    def _require_known_strata(self, rows: Rows) -> None:
        strata = rows.observed.strata
        if strata is not None and (is_new := strata >= self.schema.strata.count).any():
            raise ValueError(
                f"Row {is_new.argmax()} is in a stratum that the training rows did not have, so it "
                "has no baseline hazard."
            )


def validation_rows(
    schema: Schema, X: Any, y: Any, offset: Any, weights: Any, strata: Any
) -> Design:
    """Rows that choose among candidates. As in a fold, an unseen level is averaged."""
    policy = Unseen("average")
    rows = schema.held_out(X, y, offset, weights, strata=strata, unseen=policy)
    warn(policy.notes)
    return rows


def check_cutoff(cutoff: float) -> float:
    return check_number(cutoff, "cutoff", minimum=0, maximum=1)


def spread(members: Sequence[tuple[Integers, Floats]], columns: Integers) -> Floats:
    """Lay each member's rows (the intercept, then its own columns) out over `columns`."""
    values = np.zeros((len(members), 1 + len(columns), members[0][1].shape[1]))
    for row, (own, own_values) in zip(values, members, strict=True):
        row[0], row[1 + columns.searchsorted(own)] = own_values[0], own_values[1:]
    return values


def _linear(coefficients: Floats, x: Floats, offset: Floats | None) -> Floats:
    linear: Floats = x @ coefficients[1:] + coefficients[0]
    return linear if offset is None else linear + offset[:, None]
