"""Multi-path selection as a scikit-learn regressor and classifier."""

from collections.abc import Iterable, Mapping
from typing import Any, Self

from beamstep.estimators.base import Classifier, Regressor, Selector, by_position
from beamstep.execution import Execution
from beamstep.inputs.arguments import RandomState
from beamstep.multipath import multipath_of
from beamstep.options import DrawOptions, PathOptions
from beamstep.results.notes import warn


class _MultiPath(Selector):
    separation = "keep"  # a parameter of the classifier only

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        offset: Any = None,
        strata: Any = None,
        clusters: Any = None,
    ) -> Self:
        """Find the plausible models. If there are none, use the forest's best-scoring model."""
        design = self._design(X, y, sample_weight, offset)
        paths = PathOptions(
            self.K, self.eps, self.delta, self.L, self.criterion, self.ebic_gamma, self.separation
        )
        draws = DrawOptions.checked(
            design,
            B=self.B,
            resampling=self.resampling,
            resample_fraction=self.resample_fraction,
            random_state=self.random_state,
            strata=by_position(strata),
            clusters=by_position(clusters),
            block_length=self.block_length,
        )
        execution = Execution(self.n_jobs, self.progress)
        self.result_ = result = multipath_of(design, paths, draws, self.Delta, self.tau, execution)
        self._finish(result if len(result.plausible_models) else result.forest.best_model())
        warn(result.warnings)
        return self


class MultiPathRegressor(_MultiPath, Regressor):
    """Predicts the Akaike-weighted mean of the plausible models, and selects their columns.

    The parameters are those of `multipath_aic`, and `result_` is what it returns. `family` is
    "gaussian", "poisson" or "negative_binomial". With no plausible model, the forest's
    best-scoring one predicts and selects.
    """

    def __init__(
        self,
        *,
        family: str = "gaussian",
        K: int | None = None,
        eps: float = 1e-6,
        delta: float = 2.0,
        L: int | None = 100,
        criterion: str = "aic",
        ebic_gamma: float = 1.0,
        B: int = 100,
        resampling: str = "bootstrap",
        resample_fraction: float | None = None,
        block_length: int | None = None,
        Delta: float = 2.0,
        tau: float = 0.6,
        force: Iterable[str] | None = None,
        exclude: Iterable[str] | None = None,
        feature_groups: Mapping[str, Iterable[str]] | None = None,
        missing: str = "error",
        random_state: RandomState = None,
        n_jobs: int | None = None,
        progress: bool | None = None,
    ) -> None:
        self.family = family
        self.K = K
        self.eps = eps
        self.delta = delta
        self.L = L
        self.criterion = criterion
        self.ebic_gamma = ebic_gamma
        self.B = B
        self.resampling = resampling
        self.resample_fraction = resample_fraction
        self.block_length = block_length
        self.Delta = Delta
        self.tau = tau
        self.force = force
        self.exclude = exclude
        self.feature_groups = feature_groups
        self.missing = missing
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.progress = progress


class MultiPathClassifier(_MultiPath, Classifier):
    """`MultiPathRegressor` for classes: binomial for two of them, and multinomial for more."""

    def __init__(
        self,
        *,
        K: int | None = None,
        eps: float = 1e-6,
        delta: float = 2.0,
        L: int | None = 100,
        criterion: str = "aic",
        ebic_gamma: float = 1.0,
        B: int = 100,
        resampling: str = "bootstrap",
        resample_fraction: float | None = None,
        block_length: int | None = None,
        Delta: float = 2.0,
        tau: float = 0.6,
        separation: str = "keep",
        force: Iterable[str] | None = None,
        exclude: Iterable[str] | None = None,
        feature_groups: Mapping[str, Iterable[str]] | None = None,
        missing: str = "error",
        random_state: RandomState = None,
        n_jobs: int | None = None,
        progress: bool | None = None,
    ) -> None:
        self.K = K
        self.eps = eps
        self.delta = delta
        self.L = L
        self.criterion = criterion
        self.ebic_gamma = ebic_gamma
        self.B = B
        self.resampling = resampling
        self.resample_fraction = resample_fraction
        self.block_length = block_length
        self.Delta = Delta
        self.tau = tau
        self.separation = separation
        self.force = force
        self.exclude = exclude
        self.feature_groups = feature_groups
        self.missing = missing
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.progress = progress
