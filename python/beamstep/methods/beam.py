"""Beam search and forward stepwise, for every family."""

from dataclasses import dataclass, field, replace
from typing import Any, Unpack

from beamstep import _core
from beamstep.execution import Execution
from beamstep.inputs import DataOptions, Design, Schema
from beamstep.inputs.arguments import (
    check_choice,
    check_integer,
    check_optional_integer,
)
from beamstep.methods.base import Method, Scored, runs
from beamstep.results.beam import COMBINATIONS, Beam
from beamstep.results.path import Candidate, Path, largest_size

_DEFAULT_MAX_SIZE = 50


@dataclass(frozen=True, eq=False, kw_only=True)
class SubsetSearch(Scored[Beam]):
    """A search for the best subsets of each size."""

    max_size: int | None = None
    combine: str = "average"  # how those of one size make a candidate

    yields = Path

    def __post_init__(self) -> None:
        check_choice(self.combine, "combine", COMBINATIONS)

    def candidates(self, result: Beam) -> Path:
        return result.path(self.combine)


@dataclass(frozen=True, eq=False, kw_only=True)
class BeamSearch(SubsetSearch):
    width: int = 10

    def _run(self, design: Design, execution: Execution) -> Beam:
        width, scoring = check_integer(self.width, "width", 1), self.scoring(design.schema)
        max_size = forward_size(design.schema, self.max_size)
        settings = {"width": width, "max_size": max_size} | self.scored_by()
        name = "Forward stepwise" if width == 1 else "Beam search"
        with execution.control(name) as control:
            found = _core.beam_search(design.core(), width, max_size, scoring, control)
            return Beam.from_core(design, found, name, max_size, settings, control)


@dataclass(frozen=True, eq=False, kw_only=True)
class ForwardStepwise(BeamSearch):
    width: int = field(default=1, init=False)


@dataclass(frozen=True, eq=False, kw_only=True)
class FixedSize(Method[Candidate]):
    """The candidate that a search's subsets of one size make."""

    search: SubsetSearch
    size: int

    def _run(self, design: Design, execution: Execution) -> Candidate:
        size = check_integer(self.size, "size", 0, design.schema.n_candidates)
        beam = replace(self.search, max_size=size).run(design, execution)
        return self.search.candidates(beam).model(size)


@runs(BeamSearch)
def beam_search(
    X: Any,
    y: Any = None,
    *,
    width: int = BeamSearch.width,
    max_size: int | None = None,
    criterion: str = Scored.criterion,
    ebic_gamma: float | None = Scored.ebic_gamma,
    separation: str = Scored.separation,
    n_jobs: int | None = None,
    progress: bool | None = None,
    **options: Unpack[DataOptions],
) -> Beam:
    """Grow subsets one term at a time, keeping the `width` best of each size.

    The criterion changes the order within a size only where terms differ in their number of
    columns.

    Returns:
        The subsets of each size. Its `path` makes predictors of them.
    """
    return BeamSearch.call(**locals())


@runs(ForwardStepwise)
def forward_stepwise(
    X: Any,
    y: Any = None,
    *,
    max_size: int | None = None,
    criterion: str = Scored.criterion,
    ebic_gamma: float | None = Scored.ebic_gamma,
    separation: str = Scored.separation,
    n_jobs: int | None = None,
    progress: bool | None = None,
    **options: Unpack[DataOptions],
) -> Beam:
    """Add the best term at each step, up to `max_size`: `beam_search` with a width of 1.

    Returns:
        One subset of each size.
    """
    if "width" in options:
        raise TypeError("forward_stepwise has a width of 1. Use beam_search for another.")
    return ForwardStepwise.call(**locals())


def forward_size(schema: Schema, max_size: int | None) -> int:
    """Check the `max_size` of a method that grows subsets, and fill in its default."""
    checked = check_optional_integer(max_size, "max_size")
    return largest_size(schema, _DEFAULT_MAX_SIZE if checked is None else checked)
