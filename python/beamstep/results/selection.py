"""Selecting terms at a bound on the expected number of false selections.

With B complementary pairs, p candidate terms and q terms selected in a draw on average, a
threshold t > 1/2 on the selection frequency bounds that number by C q^2 / p. C = 1 / (2t - 1) in
general (Meinshausen and Buehlmann 2010), and less under unimodality (Shah and Samworth 2013).
"""

from __future__ import annotations

import numpy as np

from beamstep.inputs.arguments import check_choice, check_number
from beamstep.results.base import (
    Floats,
    Result,
    pd,
)
from beamstep.results.printing import Printout, Section, counted

_BOUND_COLUMNS = {"none": "bound", "unimodal": "unimodal_bound"}


class Selection(Result):
    """Terms selected within a bound on false selections, from `Stability.select`.

    Attributes:
        variables: The selected terms, the most frequent first.
        frequencies: The share of the draws that selected each.
        threshold: The frequency that they all reach.
        bound: On the expected number of false selections; at most the one asked for.
        assumption: What the bound assumes: "none" or "unimodal".
    """

    variables: tuple[str, ...]
    frequencies: Floats
    threshold: float
    bound: float
    assumption: str

    def summary(self) -> Printout:
        """Return what printing this result shows: text or, in a notebook, HTML."""
        lines = (
            f"{counted(len(self.variables), 'term')} selected in at least {self.threshold:.1%} "
            "of the draws.",
            f"Expected false selections: at most {self.bound:.3g} "
            f"(assumption={self.assumption!r}, with exchangeable noise terms).",
        )
        frame = pd.DataFrame({"frequency": self.frequencies}, index=list(self.variables))
        return Printout(Section("Selected terms", lines, frame))


def false_selection_bounds(frequency: pd.Series, pairs: int) -> pd.DataFrame:
    """A row for each frequency above 1/2 that the draws can give. No bound is infinity."""
    thresholds = np.arange(pairs + 1, 2 * pairs + 1) / (2 * pairs)
    ascending = np.sort(frequency.to_numpy())
    share = ascending.mean() if len(ascending) else 0.0  # q / p
    scale = share**2 * len(ascending)
    general = scale / (2 * thresholds - 1)
    return pd.DataFrame(
        {
            "n_selected": len(ascending) - np.searchsorted(ascending, thresholds),
            "bound": general,
            "unimodal_bound": np.fmin(general, scale * _unimodal_factor(thresholds, pairs, share)),
        },
        index=pd.Index(thresholds, name="threshold"),
    )


def select_at_bound(frequency: pd.Series, pairs: int, most: float, assumption: str) -> Selection:
    most = check_number(most, "false_selections", above=0)
    column = _BOUND_COLUMNS[check_choice(assumption, "assumption", _BOUND_COLUMNS)]
    bounds = false_selection_bounds(frequency, pairs)[column]
    within = bounds[bounds <= most]
    if within.empty:
        raise ValueError(
            f"No threshold bounds the false selections by {most:g}: with {frequency.sum():.1f} of "
            f"{len(frequency)} terms selected in a draw, the least bound is {bounds.min():.3g}. "
            "Lower K, use criterion='bic', or raise false_selections."
        )
    threshold, bound = float(within.index[0]), float(within.iloc[0])
    kept = frequency[frequency >= threshold]
    return Selection(tuple(kept.index), kept.to_numpy(copy=True), threshold, bound, assumption)


def _unimodal_factor(thresholds: Floats, pairs: int, share: float) -> Floats:
    """Shah and Samworth's C(t, B), and NaN where their theorem does not apply."""
    step = 1 / (2 * pairs)
    least = max(0.5 + 1.5 * step, 0.5 + min(share**2, step + 0.75 * share**2))
    factor = np.where(
        thresholds <= 0.75,
        1 / (2 * (2 * thresholds - 1 - step)),
        4 * (1 - thresholds + step) / (1 + 2 * step),
    )
    return np.where((thresholds > least) & (share <= 3**-0.5), factor, np.nan)
