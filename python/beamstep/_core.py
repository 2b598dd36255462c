"""Stands for the one build of the compiled core that suits this processor."""

import importlib
import os
import sys

from beamstep._probe import usable_levels

_levels = usable_levels()
_level = os.environ.get("BEAMSTEP_INSTRUCTION_LEVEL", _levels[-1])
if _level not in _levels:
    raise ImportError(
        f"BEAMSTEP_INSTRUCTION_LEVEL is {_level!r}, but this build and processor offer {_levels}."
    )
sys.modules[__name__] = importlib.import_module(f"beamstep._core_{_level}")
