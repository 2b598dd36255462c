"""What was observed beside what a predictor expects: residuals, calibration and ROC."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from beamstep.inputs import Schema
from beamstep.metrics import Observed
from beamstep.results.base import Floats, Integers, pd

_NORMAL_95 = 1.959963984540054
# Predictions are held within these, so that a separated model's still give finite residuals.
_LEAST_MEAN, _LARGEST_MEAN = 1e-100, 1e100


@dataclass(frozen=True)
class Outcome:
    """One numeric outcome by row. Under the model, `observed - expected` has mean zero."""

    name: object  # the class, if there are several
    observed: Floats
    expected: Floats
    prediction: Floats  # what orders the rows: `expected`, or for cox the log risk
    weights: Floats
    scale: Floats | float = 1.0  # of the residuals, if they are Pearson's
    time: Floats | None = None  # for cox, whose `observed` is the event indicator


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
    if variance or observed.event is not None:
        predicted = np.clip(predicted, _LEAST_MEAN, _LARGEST_MEAN)
    if observed.event is None:
        scale = np.sqrt(variance(predicted, theta)) if variance else 1.0
        return [Outcome(None, y, predicted, predicted, weights, scale)]
    event = observed.event[kept]
    expected = predicted * _baseline_hazard(y, event, predicted, weights)
    return [Outcome(None, event, expected, np.log(predicted), weights, time=y)]


def _baseline_hazard(time: Floats, event: Floats, risk: Floats, weights: Floats) -> Floats:
    """Breslow's cumulative hazard at each row's own time."""
    rank = np.unique(time, return_inverse=True)[1]
    at_risk = np.cumsum(np.bincount(rank, weights * risk)[::-1])[::-1]
    return np.cumsum(np.bincount(rank, weights * event) / at_risk)[rank]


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


def calibration(outcome: Outcome, bins: int, is_share: bool) -> pd.DataFrame:
    """By group: the mean prediction, and what was observed with its 95% limits.

    For survival, `attrs["horizon"]` is the time by which the event is predicted.
    """
    groups = Groups.of(outcome.prediction, outcome.weights, bins)
    if outcome.time is not None:
        return _survival_calibration(outcome, outcome.time, groups)
    limits = groups.wilson_interval(outcome) if is_share else groups.normal_interval(outcome)
    return _curve(groups.mean(outcome.expected), groups.mean(outcome.observed), *limits)


def _curve(*columns: Floats, horizon: float | None = None) -> pd.DataFrame:
    curve = pd.DataFrame(np.transpose(columns), columns=["predicted", "observed", "lower", "upper"])
    curve.attrs["horizon"] = horizon
    return curve


def _survival_calibration(outcome: Outcome, time: Floats, groups: Groups) -> pd.DataFrame:
    """The chance of the event by the median event time, beside Kaplan and Meier's estimate."""
    event, weights, risk = outcome.observed, outcome.weights, np.exp(outcome.prediction)
    if not event.any():
        raise ValueError("Calibration needs events, and these rows have none.")
    horizon = float(np.median(time[event == 1]))
    hazard = _baseline_hazard(time, event, risk, weights)[time <= horizon].max()
    survival, variance = np.empty((2, groups.numbers.max() + 1))
    for group in range(len(survival)):
        own = groups.numbers == group
        rank = np.unique(time[own], return_inverse=True)[1]
        # Scaled to sum to their effective number of rows, as in the other intervals.
        counts = weights[own] * weights[own].sum() / np.square(weights[own]).sum()
        at_risk = np.cumsum(np.bincount(rank, counts)[::-1])[::-1]
        events = np.bincount(rank, counts * event[own] * (time[own] <= horizon))
        survival[group] = np.prod(1 - events / at_risk)
        left = np.where(events < at_risk, at_risk - events, np.inf)
        variance[group] = survival[group] ** 2 * np.sum(events / (at_risk * left))  # Greenwood's
    share, margin = 1 - survival, _NORMAL_95 * np.sqrt(variance)
    lower, upper = np.maximum(share - margin, 0), np.minimum(share + margin, 1)
    return _curve(groups.mean(-np.expm1(-hazard * risk)), share, lower, upper, horizon=horizon)


def roc_curve(outcome: Outcome) -> tuple[Floats, Floats]:
    """False and true positive rates, from (0, 0), as the cutoff falls past each prediction."""
    rank = np.unique(-outcome.prediction, return_inverse=True)[1]
    others, events = (
        np.append(0, np.cumsum(np.bincount(rank, outcome.weights * part)))
        for part in (1 - outcome.observed, outcome.observed)
    )
    return others / others[-1], events / events[-1]
