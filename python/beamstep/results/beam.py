"""The best subsets of each size, from a beam or an exact search."""

from __future__ import annotations

from functools import cached_property
from typing import Any, Self

import numpy as np

from beamstep import _core
from beamstep.inputs import Design
from beamstep.inputs.arguments import check_choice, check_integer
from beamstep.results.average import ModelSet, models_to_average
from beamstep.results.base import (
    Floats,
    Integers,
    Plot,
    forward,
    pd,
    table,
)
from beamstep.results.corrections import corrected_bic
from beamstep.results.forest import Forest
from beamstep.results.members import Members, coefficients_of, predicting
from beamstep.results.path import Candidate, Origin, Path
from beamstep.results.printing import Printout, Section
from beamstep.results.recipe import repeatable
from beamstep.results.survival import KeepsBaselines, Member
from beamstep.results.tables import Errors, SearchTables

COMBINATIONS = ("best", "average", "bic")
OUT_OF_TIME = "The search reached its time_limit: its models are the best found, not proven so."


class Beam(KeepsBaselines, ModelSet):
    """The best subsets of each size, from `beam_search`, `forward_stepwise` or `best_subset`.

    Sizes start at 0 and leave out forced terms. A size that has no subset of full rank repeats
    the one before it.

    Attributes:
        max_size: The last size.
    """

    max_size: int
    method: str
    theta: float = np.inf  # of the model of best score

    plot_validation = Plot()
    training = forward("forest.training")

    @classmethod
    def from_core(
        cls,
        design: Design,
        found: _core.Forest,
        method: str,
        max_size: int,
        settings: dict[str, Any],
        control: _core.Control,
    ) -> Self:
        notes = (OUT_OF_TIME,) if found["stop_reason"] == "time_limit" else ()
        forest, theta = Forest.from_core(design, found, settings, None, notes), np.inf
        if design.schema.traits.shape:
            best = forest.terms(int(forest.scores.argmin())).tolist()
            theta = _core.fit_each(design.core(), [best], control)[0]["dispersion"]
        return cls(forest, max_size, method, theta)

    @property
    def stop_reason(self) -> str:
        """Why the search ended, as in `Forest`."""
        return self.forest.stop_reason

    @cached_property
    def subsets(self) -> tuple[list[tuple[str, ...]], ...]:
        """For each size, its members' term names, best first."""
        names = [self.forest.term_names(model) for model in range(len(self.forest))]
        return tuple(names[first:last] for first, last in self._spans)

    @cached_property
    def deviance(self) -> tuple[Floats, ...]:
        """For each size, its members' deviances (RSS for gaussian)."""
        return tuple(self.forest.arrays["deviance"][first:last] for first, last in self._spans)

    @table
    def all_models(self) -> pd.DataFrame:
        """`variables`, `size`, `score`, `aic`, `bic` and `deviance` of every member."""
        arrays = self.forest.arrays
        return self.forest.all_models.assign(bic=arrays["bic"], deviance=arrays["deviance"])

    @repeatable
    def path(self, combine: str = "average") -> Path:
        """Combine the members of each size into one predictor.

        Args:
            combine: "best" for the first member, "average" for equal weights, or "bic" for
                weights proportional to exp(-BIC / 2).

        Returns:
            A path with a candidate for each size.
        """
        check_choice(combine, "combine", COMBINATIONS)
        forest, spans = self.forest, self._spans
        arrays, tuning = forest.arrays, {"size": np.arange(self.max_size + 1)}
        scores = corrected_bic(self.schema, arrays) if combine == "bic" else np.zeros(len(forest))
        if combine != "best" and self.schema.constraints.has_limits:
            scores = np.where(self._averaged(), scores, np.finfo(float).max)  # for a weight of 0
        used = spans[:, :1] + [0, 1] if combine == "best" else spans
        (columns, means), weights = _core.mean_coefficients(arrays, scores, used.tolist())
        members = None if self.schema.traits.least_squares else Members(arrays, weights, spans)
        are_single = combine == "best" or bool(np.all(np.diff(spans) == 1))
        models = (forest, spans[:, 0]) if are_single else (None, None)
        origin = self._origin(combine=combine)
        return Path(
            self.schema, origin, tuning, columns, means, members, *models, **self._for_baselines
        )

    @repeatable
    def model(self, size: int, member: int = 0) -> Candidate:
        """Take one subset, with its criteria and its table of coefficients.

        Args:
            size: Its number of terms, without the forced ones.
            member: Its rank among the subsets of that size. 0 is the best.
        """
        first, last = self._spans[check_integer(size, "size", 0, self.max_size)]
        position = first + check_integer(member, "member", 0, last - first - 1)
        columns, values = coefficients_of(self.forest.arrays, position)
        tuning = {"size": np.array([size]), "member": np.array([member])}
        members = None
        if self.forest.unbounded[position]:  # it predicts by other coefficients than it shows
            weights = np.eye(1, len(self.forest), position)[0]
            members = Members(self.forest.arrays, weights, np.array([[position, position + 1]]))
        row = columns, values[None], members, self.forest, np.array([position])
        return Candidate(Path(self.schema, self._origin(), tuning, *row, **self._for_baselines), 0)

    def summary(self) -> Printout:
        """Return what printing this result shows: text or, in a notebook, HTML."""
        first, members = np.unique(self.forest.sizes, return_index=True, return_counts=True)[1:]
        best = self.forest.describe(first).set_index("size")
        frame = best.assign(members=members, deviance=self.forest.arrays["deviance"][first])
        lines = list(self._origin().facts(self.schema))
        if self.proven_optimal:
            lines.append("The search finished: these subsets are proven optimal.")
        elif self.score_bound is not None:
            lines.append(f"No subset has a score below {self.score_bound:.2f}.")
        if best.index[-1] < self.max_size:
            lines.append(f"No subset is larger than {best.index[-1]}; later sizes repeat that one.")
        frame = frame[["members", "deviance", "score", "variables"]]
        return Printout(
            Section(self.method, tuple(lines)),
            Section("The best subset of each size", table=frame),
            warnings=self.warnings,
        )

    def search_tables(self) -> SearchTables:
        sizes, best = np.unique(self.forest.sizes, return_index=True)
        return self.forest.featuring("Best subsets", best, index=pd.Index(sizes, name="Size"))

    def error_table(self, X: Any = None, y: Any = None, **per_row: Any) -> Errors:
        return self.path().error_table(X, y, **per_row)

    def _averaged(self) -> np.ndarray:
        """Whether the constraints let each member into the average of its size."""
        averaged = np.zeros(len(self.forest), dtype=bool)
        for first, last in self._spans:
            members = map(self.forest.terms, range(first, last))
            averaged[first:last][models_to_average(self.schema, members)] = True
        return averaged

    @property
    def _for_baselines(self) -> dict[str, Any]:
        """What a path needs to find those of its candidates."""
        is_needed = self.schema.traits.is_survival
        return {"training": self.training, "baselines": self.baselines} if is_needed else {}

    def _members(self) -> list[Member]:
        return [predicting(self.forest.arrays, model) for model in range(len(self.forest))]

    def _origin(self, **more: str) -> Origin:
        forest = self.forest
        run = forest.n_rows, forest.n_dropped, forest.settings | more, forest.warnings
        return Origin(self.method, *run, self.theta)

    @cached_property
    def _spans(self) -> Integers:
        """For each size, its first model and one past its last."""
        sizes = self.forest.sizes
        last = np.searchsorted(sizes, np.arange(self.max_size + 1).clip(sizes[0]), side="right")
        return np.column_stack((np.searchsorted(sizes, sizes[last - 1]), last))

    def _is_consistent(self) -> bool:
        sizes = self.forest.sizes
        return (
            self.forest._has_coefficients
            and (sizes[0] == 0 or bool(self.schema.constraints.signs))
            and bool(np.all(np.diff(sizes) >= 0))
            and self.max_size in range(sizes[-1], len(self.schema.term_names) + 1)
        )
