"""How well predictions match a response. Arrays in, numbers out."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Observed:
    """All that a row holds beside its columns, under the names of the core's `Response`.

    A design, its folds and a result's training rows carry whatever fields are declared here.
    Classes are 0, 1, ..., and Cox's `y` is the time.
    """

    y: Floats
    event: Floats | None = None
    weights: Floats | None = None
    offset: Floats | None = None
    clusters: NDArray[np.int64] | None = None
    start: Floats | None = None  # a Cox row is at risk from just after this until y
    strata: Floats | None = None  # the number of a Cox row's baseline hazard

    def vectors(self, change: Callable[[Any], Any] = lambda values: values) -> dict[str, Any]:
        """The fields that were given, by name, each after `change`."""
        own = vars(self)
        given = (name for name in Observed.__dataclass_fields__ if own[name] is not None)
        return {name: change(own[name]) for name in given}

    def take(self, rows: Any) -> "Observed":
        """Some rows, given as positions or as a mask."""
        return Observed(**self.vectors(lambda values: values[rows]))

    @property
    def row_weights(self) -> Floats:
        return np.ones(len(self.y)) if self.weights is None else self.weights

    def mean(self, values: Floats) -> float:
        """The weighted mean, in which a row of weight 0 is as if deleted."""
        if self.weights is None:
            return float(np.mean(values))
        kept = self.weights > 0
        return float(np.average(values[kept], weights=self.weights[kept]))


def confusion(observed: Observed, probability: Floats, cutoff: float) -> dict[str, float]:
    """The event is predicted at probability >= cutoff. 0/0 is NaN, and x/0 infinite."""
    cells = 2 * observed.y.astype(np.intp) + (probability >= cutoff)
    counts = np.bincount(cells, weights=observed.row_weights, minlength=4)
    true_negative, false_positive, false_negative, true_positive = counts / counts.sum()
    with np.errstate(divide="ignore", invalid="ignore"):
        ratios = {
            "prevalence": true_positive + false_negative,
            "accuracy": true_positive + true_negative,
            "sensitivity": true_positive / (true_positive + false_negative),
            "specificity": true_negative / (true_negative + false_positive),
            "false_discovery_rate": false_positive / (true_positive + false_positive),
            "diagnostic_odds_ratio": (true_positive * true_negative)
            / (false_positive * false_negative),
        }
    return {name: float(ratio) for name, ratio in ratios.items()}


def auc(observed: Observed, score: Floats) -> float:
    """The chance that an event outscores a non-event, a tie counting half."""
    return share_in_order(auc_pairs(observed, score))


def auc_pairs(observed: Observed, score: Floats) -> Floats:
    """The weight of the pairs that are in order, and of all pairs. A pair shares its stratum."""
    rank, weights = np.unique(score, return_inverse=True)[1], observed.row_weights
    first, end = np.array(0), np.array(-1)
    if observed.strata is not None:
        cells, rank = np.unique(observed.strata * len(rank) + rank, return_inverse=True)
        strata = cells // len(rank)
        first, end = _run_starts(strata), len(cells) - _run_starts(strata[::-1])[::-1]
    events = np.bincount(rank, weights * observed.y)
    others = _running_sum(np.bincount(rank, weights * (1 - observed.y)))
    below = (others[:-1] + others[1:]) / 2 - others[first]
    return np.array([events @ below, np.sum(events * (others[end] - others[first]))])


def share_in_order(pairs: Floats) -> float:
    return float(pairs[0] / pairs[1]) if pairs[1] > 0 else np.nan


def concordance(observed: Observed, risk: Floats) -> float:
    """Harrell's C: the chance that the earlier event of a comparable pair has the higher risk."""
    return share_in_order(concordant_pairs(observed, risk))


def concordant_pairs(observed: Observed, risk: Floats) -> Floats:
    """The weight of the comparable pairs that are in order, and of all of them.

    An event is compared with the rows of its stratum that are at risk then. A time censored at an
    event's time is the later one, and a tie in risk counts half.
    """
    assert observed.event is not None
    strata = np.zeros(len(risk)) if observed.strata is None else observed.strata
    order = np.lexsort((observed.event, -observed.y, strata))
    rows, strata = observed.take(order), strata[order]
    rank, weights = np.unique(risk[order], return_inverse=True)[1], rows.row_weights
    # In this order an event is comparable with its stratum's rows before the events of its time.
    events = observed.event[order] == 1
    first, end = _run_starts(strata)[events], _run_starts(strata, rows.y, events)[events]

    def compare(order: Any, end: np.ndarray) -> Floats:
        totals = _running_sum(weights[order])
        lower = _weight_below(rank[order], weights[order], first, end, rank[events])
        return np.asarray([lower, totals[end] - totals[first]] @ weights[events])

    counts = gross = compare(slice(None), end)
    if rows.start is not None:  # less the rows that have yet to enter
        times, ranks = np.unique(-np.append(rows.start, rows.y), return_inverse=True)
        entries, stops = strata * len(times) + ranks.reshape(2, -1)
        order = np.argsort(entries)
        counts = gross - compare(order, entries[order].searchsorted(stops[events], "right"))
    return counts if counts[1] > 1e-14 * gross[1] else np.zeros(2)


@dataclass(frozen=True)
class KaplanMeier:
    """The product-limit estimate, at each event time up to a horizon. It allows for late entry."""

    times: Floats
    events: Floats
    at_risk: Floats

    @classmethod
    def of(cls, observed: Observed, horizon: float) -> "KaplanMeier":
        weights = observed.row_weights
        counted = (observed.event == 1) & (observed.y <= horizon) & (weights > 0)
        times, rank = np.unique(observed.y[counted], return_inverse=True)
        events = np.bincount(rank, weights[counted]).astype(np.float64)

        def reaching(ends: Floats) -> Floats:
            by_time = np.bincount(times.searchsorted(ends, "right"), weights, len(times) + 1)
            return np.cumsum(by_time[::-1])[::-1][1:].astype(np.float64)

        at_risk = reaching(observed.y) - (0 if observed.start is None else reaching(observed.start))
        return cls(times, events, np.maximum(at_risk, events))

    @property
    def survival(self) -> Floats:
        """Just before each time, and then at the horizon."""
        return np.cumprod(np.append(1.0, 1 - self.events / self.at_risk))

    @property
    def variance(self) -> float:
        """Greenwood's, at the horizon."""
        left = np.where(self.events < self.at_risk, self.at_risk - self.events, np.inf)
        return float(self.survival[-1] ** 2 * np.sum(self.events / (self.at_risk * left)))


def brier_score(observed: Observed, survival: Floats, horizon: float) -> float:
    """The mean squared error of the chances of surviving to `horizon` (Graf et al. 1999).

    A row whose outcome is known is weighted by the inverse of its chance of escaping censoring,
    which comes to its share of the Kaplan-Meier estimate.
    """
    if observed.start is not None and np.ptp(observed.start) > 0:
        raise ValueError(
            "The Brier score needs rows that are followed from the start, one for each subject. "
            "Give such rows as X, with y as (time, event)."
        )
    estimate, weights = KaplanMeier.of(observed, horizon), observed.row_weights
    failed = (observed.event == 1) & (observed.y <= horizon) & (weights > 0)
    survived = (observed.y >= horizon) & ~failed & (weights > 0)
    shares = (estimate.survival[:-1] / estimate.at_risk)[
        estimate.times.searchsorted(observed.y[failed])
    ]
    score = (shares * weights[failed]) @ survival[failed] ** 2
    if survived.any():
        errors = (1 - survival[survived]) ** 2
        score += estimate.survival[-1] * np.average(errors, weights=weights[survived])
    return float(score)


def class_brier_score(observed: Observed, probability: Floats) -> float:
    """The mean squared error of the event's probability, or its sum over several classes."""
    if probability.ndim == 1:  # y may be the share of events in several trials
        return observed.mean(observed.y * (1 - 2 * probability) + probability**2)
    is_own = observed.y[:, None] == np.arange(probability.shape[1])
    return observed.mean(np.square(probability - is_own).sum(axis=1))


def weighted_quantile(values: Floats, weights: Floats, share: float) -> float:
    """The least value with this share of the weight at or below it."""
    order = np.argsort(values)
    totals = np.cumsum(weights[order])
    return float(values[order[totals.searchsorted(share * totals[-1] * (1 - 1e-12))]])


def _run_starts(*keys: np.ndarray) -> np.ndarray:
    """For each row, the first of the run of rows that equal it in every key."""
    changes = np.logical_or.reduce([key[1:] != key[:-1] for key in keys])
    return np.maximum.accumulate(np.where(np.r_[True, changes], np.arange(len(keys[0])), 0))


def _weight_below(
    rank: np.ndarray, weights: Floats, start: np.ndarray, end: np.ndarray, bound: np.ndarray
) -> Floats:
    """For each query, the weight in rows [start, end) of rank below `bound`, plus half that equal.

    A wavelet matrix: each pass sorts the rows stably by one bit of the rank, from the highest,
    and narrows every query to the rows that share its bits so far. O(n log n) in all.
    """
    below = np.zeros(len(end))
    for bit in reversed(range(int(rank.max()).bit_length())):
        is_low, wants_high = (rank >> bit) & 1 == 0, (bound >> bit) & 1 == 1
        low_count, low_weight = _running_sum(is_low), _running_sum(weights * is_low)
        below += wants_high * (low_weight[end] - low_weight[start])
        start = np.where(wants_high, low_count[-1] + start - low_count[start], low_count[start])
        end = np.where(wants_high, low_count[-1] + end - low_count[end], low_count[end])
        order = np.r_[np.flatnonzero(is_low), np.flatnonzero(~is_low)]
        rank, weights = rank[order], weights[order]
    total = _running_sum(weights)
    return np.asarray(below + (total[end] - total[start]) / 2)


def _running_sum(values: np.ndarray) -> np.ndarray:
    return np.concatenate(([0], np.cumsum(values)))
