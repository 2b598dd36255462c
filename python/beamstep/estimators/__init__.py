"""scikit-learn estimators: predictors that are also feature selectors."""

from beamstep.estimators.beam import BeamClassifier, BeamRegressor
from beamstep.estimators.multipath import MultiPathClassifier, MultiPathRegressor
from beamstep.estimators.survival import MultiPathSurvival

__all__ = [
    "BeamClassifier",
    "BeamRegressor",
    "MultiPathClassifier",
    "MultiPathRegressor",
    "MultiPathSurvival",
]
