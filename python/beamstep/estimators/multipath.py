"""Multi-path selection as a scikit-learn regressor and classifier."""

from dataclasses import dataclass
from typing import Any, Self

from beamstep.estimators.base import Classifier, Regressor, Selector, by_position
from beamstep.methods.glossary import documented
from beamstep.methods.multipath import MultiPath


@dataclass(eq=False, repr=False, kw_only=True)
class _MultiPath(Selector):
    K: int | None = MultiPath.K
    eps: float = MultiPath.eps
    delta: float = MultiPath.delta
    L: int | None = MultiPath.L
    B: int = MultiPath.B
    resampling: str = MultiPath.resampling
    resample_fraction: float | None = None
    block_length: int | None = None
    Delta: float = MultiPath.Delta
    tau: float = MultiPath.tau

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
        """Find the plausible models. If there are none, use the forest's best-scoring model.

        Args:
            X: A frame, an array or a sparse matrix.
            y: The response. Like all that follows, it is paired with the rows by position.
            sample_weight: The weight of each row.
            offset: Added to the linear predictor.
            strata: A label for each row. Each stratum gives its share of every draw.
            clusters: A label for each row. Clusters are drawn whole.
        """
        design = self._design(X, y, sample_weight, offset)
        labels = {"strata": by_position(strata), "clusters": by_position(clusters)}
        return self._run(MultiPath.among(vars(self) | labels), design)


@documented
@dataclass(eq=False, repr=False, kw_only=True)
class MultiPathRegressor(_MultiPath, Regressor):
    """Predicts the Akaike-weighted mean of the plausible models, and selects their columns.

    With no plausible model, the forest's best-scoring one predicts and selects.

    Args:
        family: "gaussian", "poisson" or "negative_binomial".

    Attributes:
        result_: What `multipath_aic` returns.
        predictor_: The result or model that predicts.
        support_: For each column of X, whether it is selected.
        coef_: The averaged coefficients, with 0 for unused columns.
        intercept_: The averaged intercept.
        coef_names_: The names of `coef_`'s columns: a factor has one for each level but the first.
    """


@documented
@dataclass(eq=False, repr=False, kw_only=True)
class MultiPathClassifier(_MultiPath, Classifier):
    """`MultiPathRegressor` for classes: binomial for two of them, and multinomial for more.

    Attributes:
        result_: What `multipath_aic` returns.
        predictor_: The result or model that predicts.
        support_: For each column of X, whether it is selected.
        coef_: The averaged coefficients, with 0 for unused columns. With three classes or more,
            the first row is the reference's zeros.
        intercept_: The averaged intercept.
        coef_names_: The names of `coef_`'s columns: a factor has one for each level but the first.
        classes_: The labels, the reference first.
    """
