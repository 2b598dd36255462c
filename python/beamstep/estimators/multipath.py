"""Multi-path selection as a scikit-learn regressor and classifier."""

from dataclasses import dataclass
from typing import Any, Self

from beamstep.estimators.base import Classifier, Regressor, Selector, by_position
from beamstep.inputs import Design
from beamstep.inputs.arguments import check_flag
from beamstep.methods.glossary import documented
from beamstep.methods.multipath import MultiPath
from beamstep.methods.selection import Select


@dataclass(eq=False, repr=False, kw_only=True)
class _MultiPath(Selector):
    criterion: str = Select.criterion
    K: int | None = Select.K
    eps: float = Select.eps
    delta: float = Select.delta
    L: int | None = Select.L
    B: int = Select.B
    resampling: str = Select.resampling
    resample_fraction: float | None = None
    block_length: int | None = None
    Delta: float = Select.Delta
    tau: float = Select.tau
    max_models: int = Select.max_models
    effort: float = Select.effort
    completion: bool = True

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        offset: Any = None,
        exposure: Any = None,
        trials: Any = None,
        strata: Any = None,
        clusters: Any = None,
    ) -> Self:
        """Find the good models.

        Args:
            X: A frame, an array or a sparse matrix.
            y: The response. Like all that follows, it is paired with the rows by position.
            sample_weight: The weight of each row.
            offset: Added to the linear predictor.
            exposure: For a regressor with a log link, what the mean is in proportion to.
            trials: For a classifier, the trials among which y counts the events.
            strata: A label for each row. Each stratum gives its share of every draw.
            clusters: A label for each row. Scores allow for clusters, which are drawn whole.
        """
        return self._search(
            self._design(X, y, sample_weight, offset, clusters, exposure=exposure, trials=trials),
            strata,
        )

    def _search(self, design: Design, strata: Any) -> Self:
        method = Select if check_flag(self.completion, "completion") else MultiPath
        return self._run(method.among(vars(self) | {"strata": by_position(strata)}), design)


@documented
@dataclass(eq=False, repr=False, kw_only=True)
class MultiPathRegressor(_MultiPath, Regressor):
    """Predicts the weighted mean of the models that `select` finds, and selects their columns.

    Args:
        family: "gaussian", "poisson", "negative_binomial", "gamma" or "tweedie".

    Attributes:
        result_: What `select` returns.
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

    Args:
        family: "ordinal" for classes in an order: numbers, or an ordered categorical.

    Attributes:
        result_: What `select` returns.
        predictor_: The result or model that predicts.
        support_: For each column of X, whether it is selected.
        coef_: The averaged coefficients, with 0 for unused columns. With three classes or more,
            the first row is the reference's zeros.
        intercept_: The averaged intercept.
        coef_names_: The names of `coef_`'s columns: a factor has one for each level but the first.
        classes_: The labels, the reference first.
    """
