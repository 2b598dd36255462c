"""The warnings that results carry, and how they are raised."""

import inspect
import warnings
from collections.abc import Iterable

from beamstep import _core
from beamstep.execution import Execution
from beamstep.inputs import Design
from beamstep.results.printing import Section, listed


class BeamstepWarning(UserWarning):
    """Something about the data that changes how a result should be read."""


def warn(notes: Iterable[str]) -> None:
    """Raise each note as a warning that points at the user's own line."""
    for note in notes:
        frame, level = inspect.currentframe(), 1
        while frame and frame.f_globals.get("__name__", "").startswith("beamstep."):
            frame, level = frame.f_back, level + 1
        warnings.warn(note, BeamstepWarning, stacklevel=level)


def warning_sections(notes: tuple[str, ...]) -> tuple[Section, ...]:
    return (Section("Warnings", notes),) if notes else ()


def duplicate_notes(design: Design, execution: Execution) -> tuple[str, ...]:
    names = design.schema.term_names
    with execution.control("Comparing columns") as control:
        twins = _core.duplicate_terms(design.core(), control)
    pairs = [f"{names[first]!r} and {names[later]!r}" for first, later in twins]
    if not pairs:
        return ()
    return (
        f"Duplicate columns, equal up to shift and scale: {listed(pairs)}. They give the same "
        "scores and split their stability. Drop or exclude one of each pair.",
    )


def perfect_fit(family: str) -> str:
    """What a perfect model does, as the predicate of a sentence."""
    if family == "gaussian":
        return "fits y exactly"
    return "orders the events perfectly" if family == "cox" else "separates the classes completely"


def perfect_note(family: str, terms: tuple[str, ...]) -> str:
    consequence = (
        "Its RSS is set to the rounding level. Check that these terms are not derived from y."
        if family == "gaussian"
        else "Under separation the score is the limiting one, and the coefficients are unbounded."
    )
    names = listed([repr(term) for term in terms]) or "no terms"
    return f"The model with {names} {perfect_fit(family)}. {consequence}"
