# scikit-learn has no type annotations.
# mypy: allow-subclassing-any
"""What the estimators share: scikit-learn's conventions around a Design and a Predictor."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from beamstep.families import FAMILIES
from beamstep.inputs import Design, Schema, prepare
from beamstep.inputs.arguments import check_choice
from beamstep.inputs.lazy import refuse_chunked
from beamstep.inputs.tables import Floats, Mask
from beamstep.results.base import Integers
from beamstep.results.prediction import Predictor

COUNT_FAMILIES = [name for name, family in FAMILIES.items() if family.response == "count"]


def by_position(values: Any) -> Any:
    """scikit-learn pairs rows by position, in `score` too, so an index must not reorder them."""
    return values.to_numpy() if isinstance(values, pd.Series | pd.DataFrame) else values


def support_of(schema: Schema, columns: Integers) -> Mask:
    """For each column of the user's table, whether it gives one of these encoded columns."""
    widths = schema.encoder.widths()
    support = np.zeros(len(widths), dtype=bool)
    support[np.repeat(np.arange(len(widths)), widths)[columns]] = True
    return support


class Selector(SelectorMixin, BaseEstimator):
    """A subclass's `fit` calls `_design`, searches, and hands what predicts to `_adopt`."""

    def transform(self, X: Any) -> Any:
        """Keep the selected columns. A factor is kept whole, and a frame's gaps stay."""
        # scikit-learn keeps the columns' types only in a pandas frame.
        rows = self._in_fitted_order(X.to_pandas() if hasattr(X, "to_pandas") else X)
        keeps_gaps = hasattr(rows, "columns") or self.missing == "drop"
        with config_context(assume_finite=keeps_gaps or None):
            return super().transform(rows)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "predictor_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _prepare(self, X: Any, y: Any, family: str, sample_weight: Any, offset: Any) -> Design:
        return prepare(
            self._validated(X, reset=True),
            y,
            family=family,
            weights=by_position(sample_weight),
            offset=by_position(offset),
            force=self.force,
            exclude=self.exclude,
            feature_groups=self.feature_groups,
            missing=self.missing,
        )

    def _target(self, y: Any) -> Any:
        if y is None:
            name = type(self).__name__
            raise ValueError(f"{name} requires y to be passed, but the target y is None.")
        return column_or_1d(y, warn=True)

    def _validated(self, X: Any, reset: bool) -> Any:
        """Record or check the columns. A frame is left as it is, since it may hold factors."""
        refuse_chunked(X, "X")
        if hasattr(X, "columns"):
            return validate_data(self, X, reset=reset, skip_check_array=True)
        # In fitting, the core finds NaN as it reads X.
        finite = not reset and self.missing != "drop"
        return validate_data(self, X, reset=reset, accept_sparse="csr", ensure_all_finite=finite)

    def _in_fitted_order(self, X: Any) -> Any:
        names = list(getattr(self, "feature_names_in_", ()))
        is_arrow = hasattr(X, "column_names") and not isinstance(X, pd.DataFrame)
        columns = list(X.column_names if is_arrow else getattr(X, "columns", ()))
        if not names or names == columns or not set(names) <= set(columns):
            return X
        return X.select(names) if is_arrow else X[names]

    def _adopt(self, predictor: Predictor) -> Floats:
        """Set the shared attributes, and return (1 + all columns) x predictors coefficients."""
        mixture = predictor.mixture
        self.predictor_ = predictor
        self.support_ = support_of(mixture.schema, mixture.columns)
        self.coef_names_ = np.array(mixture.schema.column_names, dtype=object)
        values = np.zeros((1 + len(self.coef_names_), mixture.coefficients.shape[2]))
        values[np.insert(1 + mixture.columns, 0, 0)] = mixture.mean_coefficients
        return values

    def _means(self, X: Any, offset: Any) -> Floats:
        check_is_fitted(self)
        rows = self._validated(self._in_fitted_order(X), reset=False)
        return self.predictor_.predict(rows, offset=by_position(offset))

    def _get_support_mask(self) -> Mask:
        check_is_fitted(self)
        return self.support_


class Regressor(RegressorMixin, Selector):
    def predict(self, X: Any, offset: Any = None) -> Floats:
        """The predicted mean of each row."""
        return self._means(X, offset)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = self.family in COUNT_FAMILIES
        return tags

    def _design(self, X: Any, y: Any, sample_weight: Any, offset: Any) -> Design:
        family = check_choice(self.family, "family", ("gaussian", *COUNT_FAMILIES))
        return self._prepare(X, self._target(y), family, sample_weight, offset)

    def _finish(self, predictor: Predictor) -> None:
        values = self._adopt(predictor)[:, 0]
        self.intercept_, self.coef_ = float(values[0]), values[1:]


class Classifier(ClassifierMixin, Selector):
    def predict_proba(self, X: Any, offset: Any = None) -> Floats:
        """Rows x classes, in the order of `classes_`."""
        means = self._means(X, offset)
        return means if means.ndim == 2 else np.column_stack((1 - means, means))

    def predict(self, X: Any, offset: Any = None) -> Any:
        """The most probable class of each row."""
        chosen = self.predict_proba(X, offset).argmax(axis=1)
        return self.classes_[chosen]

    def _design(self, X: Any, y: Any, sample_weight: Any, offset: Any) -> Design:
        labels = self._target(y)
        if labels.dtype.kind != "f" or not np.isinf(labels).any():  # prepare names an infinity
            check_classification_targets(labels[~pd.isna(labels)])
        # The classes are known only once the rows are. An offset needs there to be two.
        family = "multinomial" if offset is None else "binomial"
        design = self._prepare(X, labels, family, sample_weight, offset)
        self.classes_ = np.array(design.schema.classes, dtype=labels.dtype)
        if len(self.classes_) > 2:
            return design
        return replace(design, schema=replace(design.schema, family="binomial"))

    def _finish(self, predictor: Predictor) -> None:
        values = self._adopt(predictor).T
        if len(self.classes_) > 2:  # the reference class has a row of zeros
            values = np.vstack((np.zeros_like(values[0]), values))
        self.intercept_, self.coef_ = values[:, 0], values[:, 1:]
