"""What was observed beside what a predictor expects: residuals, calibration and ROC."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from beamstep.inputs import Schema
from beamstep.metrics import KaplanMeier, Observed
from beamstep.results.base import Floats, Integers, pd

_NORMAL_95 = 1.959963984540054
# Predictions are held within these, so that a separated model's still give finite residuals.
_LEAST_MEAN, LARGEST_MEAN = 1e-100, 1e100


@dataclass(frozen=True)
class Outcome:
    """One numeric outcome by row. Under the model, `observed - expected` has mean zero."""

    name: object  # the class, if there are several
    observed: Floats
    expected: Floats
    prediction: Floats  # what orders the rows: `expected`, or for cox the log risk
    weights: Floats
    scale: Floats | float = 1.0  # of the residuals, if they are Pearson's
    # For cox, whose `observed` is the event indicator: the rows, and their survival by time.
    follow_up: tuple[Observed, Callable[[float], Floats]] | None = None


def outcomes(schema: Schema, observed: Observed, predicted: Floats, theta: float) -> list[Outcome]:
    """One outcome, or for multinomial each class against the rest. Rows of weight 0 are dropped."""
    kept = observed.row_weights > 0
    y, weights, predicted = observed.y[kept], observed.row_weights[kept], predicted[kept]
    if predicted.ndim == 2:
        return [
            Outcome(name, (y == number) * 1.0, predicted[:, number], predicted[:, number], weights)
            for number, name in enumerate(schema.classes or ())
        ]
    variance = schema.traits.variance
    if variance:
        predicted = np.clip(predicted, _LEAST_MEAN, LARGEST_MEAN)
    scale = np.sqrt(variance(predicted, schema.power or theta)) if variance else 1.0
    return [Outcome(None, y, predicted, predicted, weights, scale)]


def survival_outcome(
    observed: Observed, risk: Floats, expected: Floats, survival: Callable[[float], Floats]
) -> Outcome:
    """The events beside the hazards that their rows ran. Rows of weight 0 are dropped."""
    kept = observed.row_weights > 0
    rows, log_risk = observed.take(kept), np.log(np.clip(risk[kept], _LEAST_MEAN, LARGEST_MEAN))
    assert rows.event is not None
    follow_up = rows, lambda horizon: survival(horizon)[kept]
    return Outcome(None, rows.event, expected[kept], log_risk, rows.row_weights, 1.0, follow_up)


@dataclass(frozen=True)
class Groups:
    """Rows in groups of about equal count, by rising prediction. Ties share a group."""

    numbers: Integers
    weights: Floats

    @classmethod
    def of(cls, prediction: Floats, weights: Floats, count: int) -> Groups:
        ascending = np.sort(prediction)
        rows_below = np.searchsorted(ascending, prediction)
        numbers = np.unique(rows_below * count // len(ascending), return_inverse=True)[1]
        return cls(numbers, weights)

    def mean(self, values: Floats) -> Floats:
        return self._sum(self.weights * values) / self._sum(self.weights)

    def normal_interval(self, outcome: Outcome) -> tuple[Floats, Floats]:
        """95% limits of each group's observed mean, from the spread of its residuals."""
        residuals = outcome.observed - outcome.expected
        variance = self.mean((residuals - self.mean(residuals)[self.numbers]) ** 2)
        freedom = self._effective_rows() - 1
        margin = _NORMAL_95 * np.sqrt(variance / np.where(freedom > 1e-9, freedom, np.nan))
        mean = self.mean(outcome.observed)
        return mean - margin, mean + margin

    def wilson_interval(self, outcome: Outcome) -> tuple[Floats, Floats]:
        """95% limits of each group's observed share of events."""
        share, pull = self.mean(outcome.observed), _NORMAL_95**2 / self._effective_rows()
        margin = np.sqrt(pull * (share * (1 - share) + pull / 4))
        return (share + pull / 2 - margin) / (1 + pull), (share + pull / 2 + margin) / (1 + pull)

    def _effective_rows(self) -> Floats:
        return self._sum(self.weights) ** 2 / self._sum(self.weights**2)

    def _sum(self, values: Floats) -> Floats:
        return np.asarray(np.bincount(self.numbers, values), dtype=np.float64)


def residuals(parts: list[Outcome]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The `prediction` and `residual` of each row and outcome, and their means in some groups."""
    rows = [
        (one.prediction, (one.observed - one.expected) / one.scale, one.weights) for one in parts
    ]
    prediction, residual, weights = np.hstack(rows)
    groups = Groups.of(prediction, weights, int(np.clip(len(residual) // 20, 1, 15)))
    columns = {"prediction": prediction, "residual": residual}
    return pd.DataFrame(columns), pd.DataFrame(
        {name: groups.mean(columns[name]) for name in columns}
    )


def calibration(
    outcome: Outcome, bins: int, is_share: bool, horizon: float | None = None
) -> pd.DataFrame:
    """By group: the mean prediction, and what was observed with its 95% limits.

    For survival, `attrs["horizon"]` is the time by which the event is predicted.
    """
    if outcome.follow_up is not None:
        return _survival_calibration(*outcome.follow_up, bins, horizon)
    if horizon is not None:
        raise ValueError("horizon applies only to family='cox'. Leave it out.")
    groups = Groups.of(outcome.prediction, outcome.weights, bins)
    limits = groups.wilson_interval(outcome) if is_share else groups.normal_interval(outcome)
    return _curve(groups.mean(outcome.expected), groups.mean(outcome.observed), *limits)


def _curve(*columns: Floats, horizon: float | None = None) -> pd.DataFrame:
    curve = pd.DataFrame(np.transpose(columns), columns=["predicted", "observed", "lower", "upper"])
    curve.attrs["horizon"] = horizon
    return curve


def _survival_calibration(
    rows: Observed, survival_at: Callable[[float], Floats], bins: int, horizon: float | None
) -> pd.DataFrame:
    """The chance of the event by the horizon, beside Kaplan and Meier's estimate."""
    if horizon is None:
        if not np.any(rows.event == 1):
            raise ValueError("Calibration needs events, and these rows have none.")
        horizon = float(np.median(rows.y[rows.event == 1]))
    risk = 1 - survival_at(horizon)
    groups = Groups.of(risk, rows.row_weights, bins)
    survival, variance = np.empty((2, groups.numbers.max() + 1))
    for group in range(len(survival)):
        own = rows.take(groups.numbers == group)
        # Scaled to sum to their effective number of rows, as in the other intervals.
        counts = own.row_weights * own.row_weights.sum() / np.square(own.row_weights).sum()
        estimate = KaplanMeier.of(replace(own, weights=counts), horizon)
        survival[group], variance[group] = estimate.survival[-1], estimate.variance
    share, margin = 1 - survival, _NORMAL_95 * np.sqrt(variance)
    lower, upper = np.maximum(share - margin, 0), np.minimum(share + margin, 1)
    return _curve(groups.mean(risk), share, lower, upper, horizon=horizon)


def roc_curve(outcome: Outcome) -> tuple[Floats, Floats]:
    """False and true positive rates, from (0, 0), as the cutoff falls past each prediction."""
    rank = np.unique(-outcome.prediction, return_inverse=True)[1]
    others, events = (
        np.append(0, np.cumsum(np.bincount(rank, outcome.weights * part)))
        for part in (1 - outcome.observed, outcome.observed)
    )
    return others / others[-1], events / events[-1]
