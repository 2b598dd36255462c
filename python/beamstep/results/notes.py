"""The warnings that results carry, and how they are raised."""

import inspect
import warnings
from collections.abc import Iterable

import numpy as np

from beamstep import _core
from beamstep.execution import Execution
from beamstep.inputs import Design, Schema
from beamstep.results.printing import listed

SHRUNK = "Predictions come from a fit that is shrunk by a weak prior."


class BeamstepWarning(UserWarning):
    """Something about the data that changes how a result should be read."""


def warn(notes: Iterable[str]) -> None:
    """Raise each note as a warning that points at the user's own line."""
    for note in notes:
        frame, level = inspect.currentframe(), 1
        while frame and frame.f_globals.get("__name__", "").startswith("beamstep."):
            frame, level = frame.f_back, level + 1
        warnings.warn(note, BeamstepWarning, stacklevel=level)


def family_notes(design: Design) -> tuple[str, ...]:
    y, is_chosen = design.y, design.family_is_given or not design.schema.traits.least_squares
    if is_chosen or not len(y) or not np.all((y == y.min()) | (y == y.max())):
        return ()
    return (
        "y has two values, but the default family is gaussian. Set the family to binomial for "
        "logistic models, or to gaussian to confirm.",
    )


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


def unbounded_note(terms: tuple[str, ...], columns: tuple[str, ...]) -> str:
    names = listed([repr(term) for term in terms])
    cause = f"quasi-separation by {listed(columns)}" if columns else "quasi-separation"
    return f"The model with {names} has an unbounded coefficient ({cause}). {SHRUNK}"


def perfect_note(schema: Schema, terms: tuple[str, ...]) -> str:
    names, family = listed([repr(term) for term in terms]) or "no terms", schema.traits
    return f"The model with {names} {family.perfect_fit}. {family.perfect_consequence}"
