"""Multi-path selection of Cox models, with scikit-survival's conventions."""

from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from beamstep.estimators.base import by_position
from beamstep.estimators.multipath import _MultiPath
from beamstep.inputs.response import split_response
from beamstep.inputs.tables import Floats
from beamstep.methods.glossary import documented


@dataclass(frozen=True, eq=False)
class StepFunction:
    """One row's curve. Call it with a time, or with several."""

    x: Floats  # the times at which it may step
    y: Floats  # its value from each of them on
    initial: float  # its value before the first

    def __call__(self, times: Any) -> Any:
        if np.isnan(times).any():
            raise ValueError("times must not hold NaN.")
        return np.append(self.initial, self.y)[self.x.searchsorted(times, "right")]


@documented
@dataclass(eq=False, repr=False, kw_only=True)
class MultiPathSurvival(_MultiPath):
    """`MultiPathRegressor` for times to an event, by Cox models.

    y is scikit-survival's structured array of (event, time), or columns of (time, event) or of
    (start, stop, event).

    Attributes:
        result_: The whole analysis.
        predictor_: The result or model that predicts.
        support_: For each column of X, whether it is selected.
        coef_: The averaged log hazard ratios, with 0 for unused columns.
        coef_names_: The names of `coef_`'s columns: a factor has one for each level but the first.
        unique_times_: The distinct times of the training rows, at which the curves are given.
    """

    # Strata are part of the model, as an offset is.
    __metadata_request__fit: ClassVar = {"offset": True, "strata": True}
    __metadata_request__score: ClassVar = {"offset": True, "strata": True}

    def fit(  # type: ignore[override]
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        offset: Any = None,
        strata: Any = None,
        clusters: Any = None,
    ) -> Self:
        """Find the plausible models.

        Args:
            X: A frame, an array or a sparse matrix.
            y: The times and events. Like all that follows, it is paired with the rows by position.
            sample_weight: The weight of each row.
            offset: Added to the linear predictor.
            strata: A label for each row, or a column's name. Each has its own baseline hazard.
            clusters: A label for each row, such as its subject. Scores and draws allow for them.
        """
        response = self._target(y)
        design = self._prepare(
            X, response, "cox", sample_weight, offset, clusters, strata=by_position(strata)
        )
        self.unique_times_ = np.unique(design.y)
        return self._search(design, strata)

    def predict(self, X: Any, offset: Any = None) -> Floats:
        """The risk score of each row: the log of its hazard relative to the mean training row's."""
        with np.errstate(divide="ignore"):
            return np.log(self._means(X, offset))

    def predict_survival_function(
        self, X: Any, return_array: bool = False, *, strata: Any = None, offset: Any = None
    ) -> Any:
        """Each row's chance of no event: a `StepFunction` each, or rows x `unique_times_`."""
        return self._curves(self._survival(X, strata, offset), 1.0, return_array)

    def predict_cumulative_hazard_function(
        self, X: Any, return_array: bool = False, *, strata: Any = None, offset: Any = None
    ) -> Any:
        """Minus the logarithm of `predict_survival_function`, in the same forms."""
        with np.errstate(divide="ignore"):
            return self._curves(0.0 - np.log(self._survival(X, strata, offset)), 0.0, return_array)

    def score(
        self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None, strata: Any = None
    ) -> float:
        """Harrell's concordance, within strata."""
        given = map(by_position, (sample_weight, offset, strata, *self._target(y)))
        X, weights, offset, strata, *y = self._scored(X, *given)
        rows, per_row = self._new_rows(X), {"weights": weights, "offset": offset, "strata": strata}
        return float(self.predictor_.evaluate(rows, tuple(y), **per_row)["concordance"])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags

    def _target(self, y: Any) -> Any:
        return tuple(map(by_position, split_response(y, "cox")))

    def _survival(self, X: Any, strata: Any, offset: Any) -> Floats:
        check_is_fitted(self)
        compute = partial(
            self.predictor_.predict_survival, times=self.unique_times_, unseen=self.unseen
        )
        return self._by_row(compute, X, strata=strata, offset=offset)

    def _curves(self, values: Floats, initial: float, return_array: bool) -> Any:
        if return_array:
            return values
        return np.array([StepFunction(self.unique_times_, row, initial) for row in values])

    def _set_coefficients(self, values: Floats) -> None:
        self.coef_ = values[0, 1:]
