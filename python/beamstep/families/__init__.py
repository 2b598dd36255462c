"""The families of response. Code asks a family's record (`schema.traits`), and never its name."""

from beamstep.families.catalogue import FAMILIES
from beamstep.families.family import Family

__all__ = ["FAMILIES", "Family"]
