"""From the user's table to the numbers that the core reads."""

from beamstep.inputs.design import Design, Schema
from beamstep.inputs.preparation import DataOptions, prepare

__all__ = ["DataOptions", "Design", "Schema", "prepare"]
