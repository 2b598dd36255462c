"""Prediction and evaluation, from one set of coefficients or a weighted mixture of several."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from beamstep import _core, metrics
from beamstep.inputs import Schema
from beamstep.inputs.arguments import check_number
from beamstep.results.base import Floats, Frozen, Integers, Result
from beamstep.results.plotting import Plot
from beamstep.results.training import Rows, Training, training_rows

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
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
        family = self.schema.family
        if family == "gaussian":
            return _linear(self.mean_coefficients, x, offset)[:, 0]
        means = sum(
            weight * _core.inverse_link(family, _linear(member, x, offset))
            for weight, member in zip(self.weights, self.coefficients, strict=True)
            if weight > 0
        )
        assert isinstance(means, np.ndarray)
        if family in ("binomial", "multinomial"):
            means = np.minimum(means, 1)  # the weights' sum may round above 1
        return means if family == "multinomial" else means[:, 0]

    def _is_consistent(self) -> bool:
        shape = (len(self.weights), 1 + len(self.columns), predictor_count(self.schema))
        return self.coefficients.shape == shape and are_positions(
            self.columns, len(self.schema.column_names)
        )


@dataclass(frozen=True, eq=False, repr=False)
class Predictor(Result):
    """A result that predicts. Subclasses define `mixture`, and `_training` if they hold rows."""

    plot_residuals = Plot()
    plot_roc = Plot()
    plot_calibration = Plot()

    @property
    def mixture(self) -> Mixture:
        raise NotImplementedError

    @property
    def _training(self) -> Training | None:
        return None

    @property
    def holds_rows(self) -> bool:
        """Whether it has its training rows, and so can give training metrics and plots."""
        return self._training is not None and self._training.summary is None

    def predict(self, X: Any, *, offset: Any = None) -> Floats:
        """Predicted means for new rows, whose columns are matched by name.

        binomial: the probability of the event. multinomial: rows x classes probabilities.
        cox: the risk relative to the mean training row.
        """
        mixture = self.mixture
        return mixture.means(*mixture.schema.encode(X, offset, mixture.columns))

    def predict_class(self, X: Any, *, cutoff: float | None = None, offset: Any = None) -> Any:
        """Class labels: the most probable, or the event at probability >= cutoff (0.5)."""
        schema = self.mixture.schema
        if schema.classes is None or schema.family not in ("binomial", "multinomial"):
            raise ValueError(f"The {schema.family} family has no classes. Use predict.")
        labels, probability = np.asarray(schema.classes), self.predict(X, offset=offset)
        if schema.family == "binomial":
            cutoff = 0.5 if cutoff is None else check_cutoff(cutoff)
            return labels[(probability >= cutoff).astype(np.intp)]
        if cutoff is not None:
            raise ValueError("cutoff applies only to the binomial family. Leave it out.")
        return labels[probability.argmax(axis=1)]

    def evaluate(
        self, X: Any = None, y: Any = None, *, weights: Any = None, offset: Any = None
    ) -> pd.Series:
        """The family's usual metrics, named "held-out" if X is given and "training" if not."""
        import pandas as pd

        mixture = self.mixture
        observed, predicted = self.observed_and_predicted(X, y, weights=weights, offset=offset)
        values = mixture.schema.traits.metrics(observed, predicted, mixture.theta)
        return pd.Series(values, name="training" if X is None else "held-out")

    def observed_and_predicted(
        self, X: Any = None, y: Any = None, *, weights: Any = None, offset: Any = None
    ) -> tuple[metrics.Observed, Floats]:
        """The encoded response beside its predictions, for new rows or else the training rows."""
        mixture = self.mixture
        if X is not None:
            new = mixture.schema.held_out(X, y, offset, weights, mixture.columns)
            observed = metrics.Observed(new.y, new.event, new.weights)
            rows = Rows(new.x, new.offset, observed)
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


def predictor_count(schema: Schema) -> int:
    return len(schema.classes or ()) - 1 if schema.family == "multinomial" else 1


def are_positions(values: Integers, length: int) -> bool:
    """Whether `values` is a vector that can index a sequence of this length."""
    is_index = values.ndim == 1 and values.dtype.kind == "i"
    return is_index and bool(np.all((values >= 0) & (values < length)))


def _linear(coefficients: Floats, x: Floats, offset: Floats | None) -> Floats:
    linear: Floats = x @ coefficients[1:] + coefficients[0]
    return linear if offset is None else linear + offset[:, None]
