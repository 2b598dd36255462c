"""Regression variable selection that returns all the good models, and says how stable they are."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from beamstep.fitting import fit as fit
    from beamstep.multipath import build_paths as build_paths
    from beamstep.multipath import confusion_metrics as confusion_metrics
    from beamstep.multipath import multipath_aic as multipath_aic
    from beamstep.multipath import plausible_models as plausible_models
    from beamstep.multipath import stability as stability
    from beamstep.results.forest import Forest as Forest
    from beamstep.results.model import Model as Model
    from beamstep.results.multipath import MultiPathResult as MultiPathResult
    from beamstep.results.notes import BeamstepWarning as BeamstepWarning
    from beamstep.results.plausible import PlausibleModels as PlausibleModels
    from beamstep.results.stability import Stability as Stability
    from beamstep.storage import load as load
    from beamstep.storage import save as save

__version__ = "0.1.0"

# A module is imported when one of its names is first used, so that nobody waits for pandas,
# scikit-learn or matplotlib without needing them.
_NAMES_OF_MODULE = {
    "fitting": ("fit",),
    "multipath": (
        "build_paths",
        "confusion_metrics",
        "multipath_aic",
        "plausible_models",
        "stability",
    ),
    "results.forest": ("Forest",),
    "results.model": ("Model",),
    "results.multipath": ("MultiPathResult",),
    "results.notes": ("BeamstepWarning",),
    "results.plausible": ("PlausibleModels",),
    "results.stability": ("Stability",),
    "storage": ("load", "save"),
}
_MODULE_OF_NAME = {name: module for module, names in _NAMES_OF_MODULE.items() for name in names}
__all__ = sorted(_MODULE_OF_NAME)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF_NAME:
        raise AttributeError(f"module 'beamstep' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"beamstep.{_MODULE_OF_NAME[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
