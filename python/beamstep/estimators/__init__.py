"""scikit-learn estimators: predictors that are also feature selectors."""

from beamstep.estimators.beam import BeamClassifier, BeamRegressor
from beamstep.estimators.multipath import MultiPathClassifier, MultiPathRegressor

__all__ = ["BeamClassifier", "BeamRegressor", "MultiPathClassifier", "MultiPathRegressor"]
