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
    rank = np.unique(score, return_inverse=True)[1]
    events = np.bincount(rank, weights=observed.row_weights * observed.y)
    others = np.bincount(rank, weights=observed.row_weights * (1 - observed.y))
    pairs = events.sum() * others.sum()
    return float(events @ (np.cumsum(others) - others / 2) / pairs) if pairs > 0 else np.nan


def concordance(observed: Observed, risk: Floats) -> float:
    """Harrell's C: the chance that the earlier event of a comparable pair has the higher risk.

    A time censored at an event's time is the later one, and a tie in risk counts half.
    """
    assert observed.event is not None
    order = np.lexsort((observed.event, -observed.y))
    time, event, weights = observed.y[order], observed.event[order], observed.row_weights[order]
    rank = np.unique(risk[order], return_inverse=True)[1]
    # In this order an event is comparable with all rows before the events of its own time.
    starts_run = np.r_[True, (time[1:] != time[:-1]) | (event[1:] != event[:-1])]
    run_start = np.maximum.accumulate(np.where(starts_run, np.arange(len(time)), 0))
    events = event == 1
    pairs = weights[events] @ _running_sum(weights)[run_start[events]]
    lower = _weight_below(rank, weights, run_start[events], rank[events])
    return float(weights[events] @ lower / pairs) if pairs > 0 else np.nan


def _weight_below(rank: np.ndarray, weights: Floats, end: np.ndarray, bound: np.ndarray) -> Floats:
    """For each query, the weight in rows [0, end) of rank below `bound`, plus half that equal.

    A wavelet matrix: each pass sorts the rows stably by one bit of the rank, from the highest,
    and narrows every query to the rows that share its bits so far. O(n log n) in all.
    """
    start, below = np.zeros_like(end), np.zeros(len(end))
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
