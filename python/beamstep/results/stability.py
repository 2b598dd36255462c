"""How often each term is chosen, over draws of the rows."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from beamstep import _core
from beamstep.inputs import Design, Schema
from beamstep.inputs.draws import Draws
from beamstep.results import labels
from beamstep.results.base import (
    Floats,
    Integers,
    Plot,
    Result,
    are_positions,
    pd,
    table,
)
from beamstep.results.printing import Printout, Section, counted, listed
from beamstep.results.selection import Selection, false_selection_bounds, select_at_bound

# The scores sum to at most K, so at most 10 K terms reach this one.
_LEAST_PAIRED_SCORE = 0.1
_NOTABLE_CORRELATION = -0.4


class Stability(Result):
    """How often each term is chosen over draws of the rows, from `stability`.

    Attributes:
        n_perfect: The draws with a model that fits exactly or separates the classes.
        n_rows: The rows used.
        n_dropped: The rows that were dropped for missing values.
        settings: The arguments of the search and of the draws, by name.
        warnings: The warnings that were raised.
    """

    schema: Schema
    scores: Floats  # `pi` by term number
    errors: Floats
    deepest: tuple[Integers, ...]  # by draw: its deepest frontier, models x terms, best first
    reasons: tuple[str, ...]  # by draw: why it failed, or ""
    n_perfect: int
    n_rows: int
    n_dropped: int
    settings: dict[str, Any]
    warnings: tuple[str, ...]

    plot_stability = Plot()

    @classmethod
    def from_core(
        cls, design: Design, found: Sequence[_core._Draw], settings: dict[str, Any], draws: Draws
    ) -> Self:
        schema = design.schema
        reasons, deepest, perfect = zip(*found, strict=True)
        if all(reasons):
            raise ValueError(
                f"All {counted(len(found), 'draw')} failed: {_tally(reasons)}. Raise "
                "resample_fraction, or give strata so that each draw holds every class."
            )
        notes = []
        if any(reasons):
            notes.append(
                f"{sum(map(bool, reasons))} of {len(found)} draws failed: {_tally(reasons)}. They "
                "are left out, which can bias the stability scores. strata may prevent this."
            )
        if any(perfect):
            notes.append(
                f"In {sum(perfect)} of {len(found)} draws a model {schema.traits.perfect_fit}. It "
                "ends its path, and its terms count toward the stability scores."
            )
        terms = len(schema.term_names)
        scores, errors = _core.score_draws(found, terms, schema.forced, draws.resampling)
        return cls(
            schema=schema,
            scores=scores,
            errors=errors,
            deepest=deepest,
            reasons=reasons,
            n_perfect=sum(perfect),
            n_rows=design.n_observations,
            n_dropped=design.n_dropped,
            settings=settings | draws.settings(),
            warnings=tuple(notes),
        )

    @classmethod
    def without_draws(cls, design: Design) -> Self:
        """For a fold in which tau filters nothing. Every term passes."""
        terms, rows = len(design.schema.term_names), (design.n_rows, design.n_dropped)
        return cls(design.schema, np.ones(terms), np.zeros(terms), (), (), 0, *rows, {}, ())

    @property
    def n_requested(self) -> int:
        """The number of draws; a complementary pair is two."""
        return len(self.reasons)

    @property
    def n_successful(self) -> int:
        """The draws that did not fail."""
        return self.reasons.count("")

    @property
    def seed(self) -> int | None:
        """The `random_state` that repeats these draws; None if they were given."""
        seed: int | None = self.settings["random_state"]
        return seed

    @table
    def pi(self) -> pd.Series:
        """Each term's mean share of a draw's deepest frontier, highest first."""
        return self._by_name(self.scores, "pi")

    @table
    def standard_error(self) -> pd.Series:
        """The Monte Carlo error of `pi`, in its order. It shrinks as 1 / sqrt(B)."""
        return self._by_name(self.errors, "standard_error")

    @table
    def failures(self) -> pd.DataFrame:
        """The number (`draw`) and the `reason` of each failed draw."""
        failed = [(draw, reason) for draw, reason in enumerate(self.reasons) if reason]
        return pd.DataFrame(failed, columns=["draw", "reason"])

    @table
    def substitutes(self) -> pd.DataFrame:
        """Pairs of terms that stand in for each other, the strongest first.

        `either`, `both` and `exactly_one` are mean shares of the deepest models, as `pi` is.
        `correlation` is that of holding the two terms: -1 if a model always has just one.
        Listed are the pairs with a negative one, among terms that score at least 0.1.
        """
        terms = np.flatnonzero((self.scores >= _LEAST_PAIRED_SCORE) & (self.scores < 1 - 1e-9))
        first, second = np.triu_indices(len(terms), 1)
        both = self._joint_shares(terms)[first, second]
        one, other = self.scores[terms[first]], self.scores[terms[second]]
        frame = pd.DataFrame(
            {
                "first": [self.schema.term_names[term] for term in terms[first]],
                "second": [self.schema.term_names[term] for term in terms[second]],
                "pi_first": one,
                "pi_second": other,
                "either": one + other - both,
                "both": both,
                "exactly_one": one + other - 2 * both,
                "correlation": (both - one * other)
                / np.sqrt(one * (1 - one) * other * (1 - other)),
            }
        )
        opposed = frame[frame["correlation"] < -1e-9]
        return opposed.sort_values("correlation", kind="stable", ignore_index=True)

    @property
    def selected_sets(self) -> tuple[tuple[str, ...], ...]:
        """Each draw's best deepest model, without forced terms. A failed draw selects nothing."""
        names = self.schema.term_names
        return tuple(tuple(names[term] for term in terms) for terms in self._selected())

    @table
    def selection_frequency(self) -> pd.Series:
        """The share of all draws whose selected set holds each candidate term, highest first."""
        counts = np.bincount(np.concatenate(self._selected()), minlength=len(self.scores))
        shares = pd.Series(
            counts / self.n_requested, index=self.schema.term_names, name="frequency"
        )
        return labels.free_terms(self.schema, shares).sort_values(ascending=False, kind="stable")

    def false_selection_bounds(self) -> pd.DataFrame:
        """Tabulate the bounds on the expected number of false selections.

        Returns:
            `n_selected`, `bound` and `unimodal_bound`, by threshold.

        Raises:
            ValueError: If the draws were not complementary pairs.
        """
        return false_selection_bounds(self.selection_frequency, self._pairs())

    def select(self, false_selections: float = 1.0, *, assumption: str = "none") -> Selection:
        """Select the most terms that a bound on false selections allows.

        Args:
            false_selections: The most false selections to expect.
            assumption: "none" (Meinshausen and Buehlmann) or "unimodal" (Shah and Samworth).

        Raises:
            ValueError: If the draws were not complementary pairs, or no threshold gives the bound.
        """
        frequency = self.selection_frequency
        return select_at_bound(frequency, self._pairs(), false_selections, assumption)

    def describe_draws(self) -> str:
        settings = self.settings
        source = f"{settings['resampling'].replace('_', ' ')} draws"
        if self.seed is not None:
            source += f" (fraction {settings['resample_fraction']:g}, random_state={self.seed})"
        return f"{self.n_successful:,} of {self.n_requested:,} {source}"

    def sections(self) -> tuple[Section, ...]:
        """The scores, and any notable substitutes, for a summary."""
        lines = (
            f"{self.describe_draws()} succeeded.",
            "pi is a share of models, not a probability or an error rate.",
        )
        scores = self.pi.to_frame().assign(standard_error=self.standard_error).round(3)
        scores = scores.drop([self.schema.term_names[term] for term in self.schema.excluded])
        sections = [Section("Stability", lines, scores, 15, "Stability")]
        pairs = self.substitutes
        beyond_chance = -3 / self.n_successful**0.5
        pairs = pairs[pairs["correlation"] <= min(_NOTABLE_CORRELATION, beyond_chance)].round(3)
        if len(pairs):
            shown = pairs[["first", "second", "pi_first", "pi_second", "either", "both"]]
            sections.append(
                Section("Terms that stand in for each other", (), shown, 5, "Stability")
            )
        return tuple(sections)

    def summary(self) -> Printout:
        """Return what printing this result shows: text or, in a notebook, HTML."""
        data = Section("Data", labels.describe_data(self.schema, self.n_rows, self.n_dropped))
        return Printout(data, *self.sections(), warnings=self.warnings)

    def stability_table(self) -> pd.DataFrame:
        return labels.free_terms(self.schema, pd.concat([self.pi, self.standard_error], axis=1))

    def _by_name(self, values: Floats, name: str) -> pd.Series:
        order = np.argsort(-self.scores, kind="stable")
        return pd.Series(values[order], [self.schema.term_names[at] for at in order], name=name)

    def _joint_shares(self, terms: Integers) -> Floats:
        """The mean share of a draw's deepest models that hold both of two terms."""
        slot = np.full(len(self.scores), len(terms))  # the last slot takes all other terms
        slot[terms] = np.arange(len(terms))
        joint = np.zeros((len(terms) + 1,) * 2)
        for frontier in self.deepest:
            if frontier.size:
                holds = np.zeros((len(frontier), len(terms) + 1))
                np.put_along_axis(holds, slot[frontier], 1, axis=1)
                joint += holds.T @ holds / len(frontier)
        return joint[:-1, :-1] / self.n_successful

    def _selected(self) -> list[Integers]:
        return [frontier[:1].ravel() for frontier in self.deepest]

    def _pairs(self) -> int:
        if self.settings["resampling"] != "complementary_pairs":
            raise ValueError(
                "The bound on false selections holds only for complementary pairs. "
                "Run again with resampling='complementary_pairs'."
            )
        return self.n_requested // 2

    def _is_consistent(self) -> bool:
        terms = len(self.schema.term_names)
        return (
            self.scores.shape == self.errors.shape == (terms,)
            and len(self.deepest) == len(self.reasons)
            and self.n_successful > 0
            and all(each.ndim == 2 and are_positions(each.ravel(), terms) for each in self.deepest)
        )


def _tally(reasons: Sequence[str]) -> str:
    counts = Counter(reason.rstrip(".") for reason in reasons if reason)
    return listed([f"{reason} ({count})" for reason, count in counts.most_common()])
