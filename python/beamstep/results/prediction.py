"""Prediction and evaluation, from one set of coefficients or a weighted mixture of several."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from beamstep import _core, metrics
from beamstep.inputs import Schema
from beamstep.inputs.arguments import check_number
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
from beamstep.results.diagnostics import Outcome, outcomes
from beamstep.results.labels import predictor_count
from beamstep.results.training import Rows, Training, training_rows


class Mixture(Frozen):
    """Weighted coefficient sets over the same columns. It predicts the mean of their means."""

    schema: Schema
    columns: Integers  # of the design, ascending
    coefficients: Floats  # members x (1 + columns) x predictors, the intercept first
    weights: Floats  # by member; they sum to 1
    theta: float = np.inf  # of the negative binomial, for its deviance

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

    def means(self, x: Floats, offset: Floats | None = None) -> Floats:
        """Predictions for encoded rows, whose columns are `self.columns`."""
        x = np.asfortranarray(x)  # BLAS rounds differently in each layout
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

    def _is_consistent(self) -> bool:
        shape = (len(self.weights), 1 + len(self.columns), predictor_count(self.schema))
        return self.coefficients.shape == shape and are_positions(
            self.columns, len(self.schema.column_names)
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
        """A number; for multinomial a Series by class. Cox's centres the risk at the mean row."""
        values, classes = self._coefficients[1][0], labels.later_classes(self.schema)
        return pd.Series(values, classes, name="intercept", copy=True) if classes else values.item()

    @property
    def classes(self) -> tuple[Any, ...] | None:
        """The labels of y, the reference first, so that a binomial's event is the second."""
        return self.schema.classes

    @property
    def holds_rows(self) -> bool:
        """Whether it has its training rows, and so can give training metrics and plots."""
        return self._training is not None and self._training.holds_rows

    def predict(self, X: Any, *, offset: Any = None) -> Floats:
        """Predict the means of new rows.

        Args:
            X: The rows. A frame's columns are matched by name.
            offset: Their offset, if the model was fitted with one.

        Returns:
            A mean for each row. For binomial it is the probability of the event, for multinomial
            rows x classes probabilities, and for cox the risk relative to the mean training row.
        """
        mixture = self.mixture
        return mixture.means(*mixture.schema.encode(X, offset, mixture.columns))

    def predict_class(self, X: Any, *, cutoff: float | None = None, offset: Any = None) -> Any:
        """Predict the classes of new rows.

        Args:
            X: The rows, as for `predict`.
            cutoff: For binomial, the least probability at which the event is predicted (0.5).
            offset: As for `predict`.

        Returns:
            An array of labels. For multinomial each is the most probable class.
        """
        if self.classes is None:
            raise ValueError(f"The {self.schema.family} family has no classes. Use predict.")
        classes, probability = np.asarray(self.classes), self.predict(X, offset=offset)
        if probability.ndim == 1:
            cutoff = 0.5 if cutoff is None else check_cutoff(cutoff)
            return classes[(probability >= cutoff).astype(np.intp)]
        if cutoff is not None:
            raise ValueError("cutoff applies only to the binomial family. Leave it out.")
        return classes[probability.argmax(axis=1)]

    def evaluate(
        self, X: Any = None, y: Any = None, *, weights: Any = None, offset: Any = None
    ) -> pd.Series:
        """Measure the predictions by the family's usual metrics.

        Args:
            X: Held-out rows. By default the training rows are used, which flatter the model.
            y, weights, offset: Of those rows. y may be left out if it is a column of X.

        Returns:
            The metrics, in a Series that is named "held-out" or "training".
        """
        observed, predicted = self.observed_and_predicted(X, y, weights=weights, offset=offset)
        values = self.schema.traits.metrics(observed, predicted, self.mixture.theta)
        return pd.Series(values, name="training" if X is None else "held-out")

    def outcomes(self, X: Any = None, y: Any = None, **per_row: Any) -> list[Outcome]:
        observed, predicted = self.observed_and_predicted(X, y, **per_row)
        return outcomes(self.schema, observed, predicted, self.mixture.theta)

    def judged(self) -> tuple[Predictor, tuple[str, ...]]:
        """What a report evaluates, and sentences on it."""
        return self, ()

    def observed_and_predicted(
        self, X: Any = None, y: Any = None, *, weights: Any = None, offset: Any = None
    ) -> tuple[metrics.Observed, Floats]:
        """The encoded response beside its predictions, for new rows or else the training rows."""
        mixture = self.mixture
        if X is not None:
            new = mixture.schema.held_out(X, y, offset, weights, mixture.columns)
            rows = Rows(new.x, new)
        elif y is None and weights is None and offset is None:
            rows = training_rows(self._training, mixture.columns)
        else:
            raise ValueError("y, weights and offset describe held-out rows: give X as well.")
        return rows.observed, mixture.means(rows.x, rows.offset)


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
