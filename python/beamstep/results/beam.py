"""The best subsets of each size, from a beam or an exact search."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from beamstep import _core
from beamstep.inputs import Design, Schema
from beamstep.inputs.arguments import check_choice, check_integer
from beamstep.results.base import Floats, Integers, Result, table
from beamstep.results.forest import Forest
from beamstep.results.members import Members, coefficients_of, has_coefficients
from beamstep.results.notes import perfect_note, warning_sections
from beamstep.results.path import Candidate, Origin, Path
from beamstep.results.plotting import Plot, SearchPlots
from beamstep.results.prediction import are_positions, predictor_count
from beamstep.results.printing import Printout, Section

if TYPE_CHECKING:
    import pandas as pd

COMBINATIONS = ("best", "average", "bic")
OUT_OF_TIME = "The search reached its time_limit: its models are the best found, not proven so."


@dataclass(frozen=True, eq=False, repr=False)
class Beam(Result, SearchPlots):
    """Sizes run from 0 to `max_size` and leave out forced terms.

    A size that has no subset of full rank repeats the one before it.
    """

    origin: Origin
    forest: Forest  # its models carry their coefficients, so it needs no copy of the rows
    max_size: int

    plot_validation = Plot()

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
        schema, arrays = design.schema, found["models"]
        forest = Forest(
            schema=schema,
            arrays=arrays,
            step_counts=found["steps"],
            stop_reason=found["stop_reason"],
            n_rejected=found["rejected"],
            n_rows=design.n_rows,
            n_dropped=design.n_dropped,
            settings=settings,
            warnings=(),
            training=None,
        )
        notes = [OUT_OF_TIME] if forest.stop_reason == "time_limit" else []
        if np.count_nonzero(forest.perfect):
            notes.append(
                perfect_note(schema.family, forest.variables(forest.perfect.argmax().item()))
            )
        theta = np.inf
        if schema.family == "negative_binomial":
            best = forest.terms(int(forest.scores.argmin())).tolist()
            theta = _core.fit_each(design.core(), [best], control)[0]["dispersion"]
        origin = Origin(method, design.n_rows, design.n_dropped, settings, tuple(notes), theta)
        return cls(origin, forest, max_size)

    @property
    def schema(self) -> Schema:
        return self.forest.schema

    @property
    def warnings(self) -> tuple[str, ...]:
        return self.origin.warnings

    @property
    def stop_reason(self) -> str:
        return self.forest.stop_reason

    @property
    def proven_optimal(self) -> bool:
        """Whether an exact search finished. A beam proves nothing, however wide."""
        return self.stop_reason == "exhausted"

    @cached_property
    def subsets(self) -> tuple[list[tuple[str, ...]], ...]:
        """For each size, its members' term names, best first."""
        names = [self.forest.variables(model) for model in range(len(self.forest))]
        return tuple(names[first:last] for first, last in self._spans)

    @cached_property
    def deviance(self) -> tuple[Floats, ...]:
        """For each size, its members' deviances (RSS for gaussian)."""
        return tuple(self.forest.arrays["deviance"][first:last] for first, last in self._spans)

    @table
    def all_models(self) -> pd.DataFrame:
        """variables, size, score, aic, bic and deviance of every member."""
        arrays = self.forest.arrays
        return self.forest.all_models.assign(bic=arrays["bic"], deviance=arrays["deviance"])

    def path(self, combine: str = "average") -> Path:
        """One predictor for each size.

        `combine` is "best" for the first member, "average" for equal weights, or "bic" for
        weights proportional to exp(-BIC / 2).
        """
        check_choice(combine, "combine", COMBINATIONS)
        arrays, spans = self.forest.arrays, self._spans
        (columns, means), weights = _core.combine_beam(arrays, combine)
        found_size = np.unique(spans[:, 0], return_inverse=True)[1]
        return Path(
            self.schema,
            replace(self.origin, settings=self.origin.settings | {"combine": combine}),
            {"size": np.arange(self.max_size + 1)},
            columns,
            means[found_size],
            None if self.schema.family == "gaussian" else Members(arrays, weights, spans),
        )

    def model(self, size: int, member: int = 0) -> Candidate:
        """One member of one size, with its coefficients. `beamstep.fit` adds standard errors."""
        first, last = self._spans[check_integer(size, "size", 0, self.max_size)]
        position = first + check_integer(member, "member", 0, last - first - 1)
        columns, values = coefficients_of(self.forest.arrays, position)
        tuning = {"size": np.array([size]), "member": np.array([member])}
        return Path(self.schema, self.origin, tuning, columns, values[None]).model(0)

    def summary(self) -> Printout:
        first, members = np.unique(self.forest.sizes, return_index=True, return_counts=True)[1:]
        best = self.forest.describe(first).set_index("size")
        frame = best.assign(members=members, deviance=self.forest.arrays["deviance"][first])
        lines = list(self.origin.facts(self.schema))
        if self.proven_optimal:
            lines.append("The search finished: these subsets are proven optimal.")
        if best.index[-1] < self.max_size:
            lines.append(f"No subset is larger than {best.index[-1]}; later sizes repeat that one.")
        return Printout(
            (
                Section(self.origin.method, tuple(lines)),
                Section(
                    "The best subset of each size",
                    table=frame[["members", "deviance", "score", "variables"]],
                ),
                *warning_sections(self.warnings),
            )
        )

    @cached_property
    def _spans(self) -> Integers:
        """For each size, its first model and one past its last."""
        sizes = self.forest.sizes
        last = np.searchsorted(sizes, np.arange(self.max_size + 1), side="right")
        return np.column_stack((np.searchsorted(sizes, sizes[last - 1]), last))

    def _is_consistent(self) -> bool:
        arrays, sizes = self.forest.arrays, self.forest.sizes
        return (
            has_coefficients(arrays, predictor_count(self.schema))
            and are_positions(arrays["columns"], len(self.schema.column_names))
            and sizes[0] == 0
            and bool(np.all(np.diff(sizes) >= 0))
            and self.max_size in range(sizes[-1], len(self.schema.term_names) + 1)
        )
