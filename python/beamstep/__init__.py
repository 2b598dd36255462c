"""Regression variable selection that returns all the good models, and says how stable they are."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from beamstep import datasets as datasets
    from beamstep import plots as plots
    from beamstep.estimators import BeamClassifier as BeamClassifier
    from beamstep.estimators import BeamRegressor as BeamRegressor
    from beamstep.estimators import MultiPathClassifier as MultiPathClassifier
    from beamstep.estimators import MultiPathRegressor as MultiPathRegressor
    from beamstep.estimators import MultiPathSurvival as MultiPathSurvival
    from beamstep.methods.baselines import bagged_stepwise as bagged_stepwise
    from beamstep.methods.baselines import complete_subsets as complete_subsets
    from beamstep.methods.baselines import relaxed_lasso as relaxed_lasso
    from beamstep.methods.beam import beam_search as beam_search
    from beamstep.methods.beam import forward_stepwise as forward_stepwise
    from beamstep.methods.exact import best_subset as best_subset
    from beamstep.methods.exact import exact_models as exact_models
    from beamstep.methods.exact import occams_window as occams_window
    from beamstep.methods.fitting import fit as fit
    from beamstep.methods.multipath import build_paths as build_paths
    from beamstep.methods.multipath import multipath_aic as multipath_aic
    from beamstep.methods.multipath import plausible_models as plausible_models
    from beamstep.methods.multipath import stability as stability
    from beamstep.methods.pooled import pooled_beam as pooled_beam
    from beamstep.methods.selection import select as select
    from beamstep.results.beam import Beam as Beam
    from beamstep.results.forest import Forest as Forest
    from beamstep.results.model import Model as Model
    from beamstep.results.multipath import MultiPathResult as MultiPathResult
    from beamstep.results.notes import BeamstepWarning as BeamstepWarning
    from beamstep.results.path import Candidate as Candidate
    from beamstep.results.path import Path as Path
    from beamstep.results.plausible import PlausibleModels as PlausibleModels
    from beamstep.results.pooled import PooledBeam as PooledBeam
    from beamstep.results.pooled import PooledModel as PooledModel
    from beamstep.results.selection import Selection as Selection
    from beamstep.results.stability import Stability as Stability
    from beamstep.results.validated import CrossValidated as CrossValidated
    from beamstep.results.window import Window as Window
    from beamstep.simulation import Simulation as Simulation
    from beamstep.simulation import simulate as simulate
    from beamstep.storage import load as load
    from beamstep.storage import save as save
    from beamstep.validation.confusion import confusion_metrics as confusion_metrics
    from beamstep.validation.cross_validation import cross_validate as cross_validate

__version__ = "0.1.0"

# A module is imported when one of its names is first used, so that nobody waits for pandas,
# scikit-learn or matplotlib without needing them.
_NAMES_OF_MODULE = {
    "estimators": (
        "BeamClassifier",
        "BeamRegressor",
        "MultiPathClassifier",
        "MultiPathRegressor",
        "MultiPathSurvival",
    ),
    "methods.baselines": ("bagged_stepwise", "complete_subsets", "relaxed_lasso"),
    "methods.beam": ("beam_search", "forward_stepwise"),
    "methods.exact": ("best_subset", "exact_models", "occams_window"),
    "methods.fitting": ("fit",),
    "methods.selection": ("select",),
    "methods.multipath": ("build_paths", "multipath_aic", "plausible_models", "stability"),
    "methods.pooled": ("pooled_beam",),
    "results.beam": ("Beam",),
    "results.forest": ("Forest",),
    "results.model": ("Model",),
    "results.multipath": ("MultiPathResult",),
    "results.notes": ("BeamstepWarning",),
    "results.path": ("Candidate", "Path"),
    "results.plausible": ("PlausibleModels",),
    "results.pooled": ("PooledBeam", "PooledModel"),
    "results.selection": ("Selection",),
    "results.stability": ("Stability",),
    "results.validated": ("CrossValidated",),
    "results.window": ("Window",),
    "simulation": ("Simulation", "simulate"),
    "storage": ("load", "save"),
    "validation.confusion": ("confusion_metrics",),
    "validation.cross_validation": ("cross_validate",),
}
_MODULE_OF_NAME = {name: module for module, names in _NAMES_OF_MODULE.items() for name in names}
_SUBPACKAGES = ("datasets", "plots")
__all__ = sorted([*_MODULE_OF_NAME, *_SUBPACKAGES])


def __getattr__(name: str) -> Any:
    if name in _SUBPACKAGES:
        return import_module(f"beamstep.{name}")
    if name not in _MODULE_OF_NAME:
        raise AttributeError(f"module 'beamstep' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"beamstep.{_MODULE_OF_NAME[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
