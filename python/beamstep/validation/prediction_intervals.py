"""Intervals for new responses, as wide as the held-out errors of the whole method show to be right.

They are cross-conformal (Vovk 2015): errors are measured in units of each row's own spread, and the
quantile of the held-out ones scales the spread of a new row.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from beamstep.inputs import Design
from beamstep.inputs.arguments import check_number
from beamstep.inputs.rows import check_weights, read_per_row
from beamstep.inputs.tables import as_table
from beamstep.metrics import weighted_quantile
from beamstep.results.base import Floats, pd
from beamstep.results.prediction import Predictor
from beamstep.validation.repetition import Repetition

_REPEATS = 2


@dataclass(frozen=True, eq=False)
class HeldOutErrors:
    sizes: Floats  # each over its row's spread
    weights: Floats
    n_units: int
    unit_name: str
    has_precisions: bool

    @classmethod
    def of(cls, predictor: Predictor) -> Self:
        repetition = Repetition.of(predictor)
        folds, units = repetition.deal(None, _REPEATS, seed=0), repetition.units
        sizes, weights = np.hstack(repetition.run(_errors, folds, repetition.recipe.execution))
        return cls(sizes, weights, units.count, units.name, _has_precisions(repetition.design))

    def quantile(self, level: float) -> float:
        """A new error is as likely to have any rank among these, and so may exceed them all."""
        share = level * (1 + 1 / self.n_units)
        if self.unit_name != "rows":  # a few groups tell more than as many rows would
            share = min(share, (1 + level) / 2)
        if share > 1:
            raise ValueError(
                f"{self.n_units} rows are too few for level={level:g}. "
                f"They allow {self.n_units / (self.n_units + 1):.3f}."
            )
        return weighted_quantile(self.sizes, self.weights, share)


def predict_interval(
    predictor: Predictor, X: Any, level: float, weights: Any, offset: Any
) -> "pd.DataFrame":
    level, mixture = check_number(level, "level", above=0, maximum=1), predictor.mixture
    if not mixture.schema.traits.least_squares:
        raise ValueError(
            f"Prediction intervals are for family='gaussian', not {mixture.schema.family!r}."
        )
    table = as_table(X)
    x, offset = mixture.schema.encode(table, offset, mixture.columns)
    errors: HeldOutErrors = predictor._held_out_errors
    if errors.has_precisions and weights is None:
        raise ValueError("The training rows had precision weights, so new rows need weights= too.")
    if weights is not None:
        if not errors.has_precisions:
            raise ValueError("The training rows had no precision weights, so new rows take none.")
        weights = check_weights(
            read_per_row(weights, "weights", table, table.index), np.arange(len(x))
        )
    means, margin = (
        mixture.means(x, offset),
        errors.quantile(level) * _spread(predictor, x, weights),
    )
    columns = {"prediction": means, "lower": means - margin, "upper": means + margin}
    return pd.DataFrame(columns, table.index)


def _errors(predictor: Predictor, training: Design, rows: Design) -> Floats:
    """The sizes of the held-out errors, above their weights."""
    mixture, precisions = predictor.mixture, rows.weights if _has_precisions(rows) else None
    x = rows.x[:, mixture.columns]
    sizes = np.abs(rows.y - mixture.means(x, rows.offset)) / _spread(predictor, x, precisions)
    return np.array([sizes, rows.row_weights if precisions is None else np.ones(len(x))])


def _has_precisions(design: Design) -> bool:
    kind = design.schema.weighting.weight_type
    return design.weights is not None and kind not in ("frequency", "sampling")


def _spread(predictor: Predictor, x: Floats, precisions: Floats | None) -> Floats:
    """The standard deviation of a new row's error, over the residual one.

    Beside the noise it has the variance of the coefficients, within the models and between them.
    """
    with np.errstate(divide="ignore"):
        variance = np.ones(len(x)) if precisions is None else 1 / precisions
    fits, mixture = predictor._member_fits, predictor.mixture
    noise = sum(w * fit["dispersion"] for w, fit in zip(mixture.weights, fits, strict=False))
    if noise > 0:
        apart = (mixture.coefficients - mixture.mean_coefficients)[:, :, 0]
        covariance = (apart.T * mixture.weights) @ apart
        for weight, fit in zip(mixture.weights, fits, strict=True):
            own = np.append(0, 1 + mixture.columns.searchsorted(fit["columns"]))
            covariance[np.ix_(own, own)] += weight * fit["covariance"]
        rows = np.column_stack((np.ones(len(x)), x))
        variance += np.maximum(np.einsum("ij,ij->i", rows @ covariance, rows), 0) / noise
    return np.sqrt(variance)
