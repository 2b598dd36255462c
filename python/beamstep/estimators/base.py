# scikit-learn has no type annotations.
# mypy: allow-subclassing-any
"""What the estimators share: scikit-learn's conventions around a Design and a Method.

Estimators are dataclasses, so a parameter is declared once and their signatures stay explicit.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from scipy.special import log_expit, log_softmax
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.feature_selection import SelectorMixin
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils import _safe_indexing, check_consistent_length
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from beamstep.execution import Execution
from beamstep.families import FAMILIES
from beamstep.inputs import DataOptions, Design, Schema, prepare
from beamstep.inputs.arguments import RandomState, check_choice, check_number
from beamstep.inputs.lazy import refuse_chunked
from beamstep.inputs.tables import Floats, Mask, as_table
from beamstep.inputs.unseen import Unseen
from beamstep.inputs.variables import find_missing
from beamstep.methods.base import Method, Scored
from beamstep.results.base import Integers
from beamstep.results.notes import warn

_REGRESSIONS = {
    name: family
    for name, family in FAMILIES.items()
    if not (family.has_classes or family.is_survival)
}


def by_position(values: Any) -> Any:
    """scikit-learn pairs rows by position, in `score` too, so an index must not reorder them."""
    return values.to_numpy() if isinstance(values, pd.Series | pd.DataFrame) else values


def _among(values: Any, kept: Mask) -> Any:
    """Those rows of a table or a vector. None, a number or a column's name stands for all rows."""
    if values is None or np.isscalar(values) or kept.all():
        return values
    rows = np.flatnonzero(kept)
    return values.take(rows) if hasattr(values, "column_names") else _safe_indexing(values, rows)


def _log_shares(schema: Schema, linear: Floats) -> Floats:
    """Rows x classes log probabilities, from the linear predictors."""
    if not schema.traits.has_thresholds:
        return np.asarray(log_softmax(np.column_stack((np.zeros(len(linear)), linear)), axis=1))
    odds = np.pad(linear, ((0, 0), (1, 1)), constant_values=(np.inf, -np.inf))  # of being above
    width = np.log(-np.expm1(np.diff(odds)))
    return np.asarray(log_expit(odds[:, :-1]) + log_expit(-odds[:, 1:]) + width)


def _column_names(X: Any) -> list[Any] | None:
    """Those of a pandas, Polars or Arrow frame."""
    if isinstance(X, pd.DataFrame) or not hasattr(X, "column_names"):
        return list(X.columns) if hasattr(X, "columns") else None
    return list(X.column_names)


@dataclass(eq=False, repr=False, kw_only=True)
class Selector(SelectorMixin, BaseEstimator):
    """A subclass's `fit` calls `_design`, and hands that and a method to `_run`."""

    criterion: str = Scored.criterion
    ebic_gamma: float | None = Scored.ebic_gamma
    # A parameter that is one of DataOptions goes to `prepare`.
    force: Iterable[str] | None = None
    exclude: Iterable[str] | None = None
    feature_groups: Mapping[str, Iterable[str]] | None = None
    never_together: Iterable[Iterable[str]] | None = None
    requires: Mapping[str, Iterable[str]] | None = None
    costs: Mapping[str, float] | None = None
    budget: float | None = None
    signs: Mapping[str, int] | None = None
    missing: str = "error"
    imputations: Any = None
    weight_type: str | None = None
    dispersion: float | str = "auto"
    unseen: str = "average"
    random_state: RandomState = None
    n_jobs: int | None = None
    progress: bool | None = None

    # An offset is part of the model, so metadata routing brings it without being asked.
    __metadata_request__fit: ClassVar = {"offset": True}
    __metadata_request__predict: ClassVar = {"offset": True}
    __metadata_request__score: ClassVar = {"offset": True}

    def transform(self, X: Any) -> Any:
        """Keep the selected columns. A factor is kept whole, and a frame's gaps stay."""
        # scikit-learn keeps the columns' types only in a pandas frame.
        rows = self._in_fitted_order(X.to_pandas() if hasattr(X, "to_pandas") else X)
        with config_context(assume_finite=hasattr(rows, "columns") or None):
            return super().transform(rows)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "predictor_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.categorical = True
        tags.input_tags.allow_nan = self._allows_gaps()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _allows_gaps(self) -> bool:
        return self.missing != "error" or self.imputations is not None

    def _prepare(
        self,
        X: Any,
        y: Any,
        family: str,
        sample_weight: Any,
        offset: Any,
        clusters: Any,
        **more: Any,
    ) -> Design:
        Unseen(self.unseen)
        options: Any = {
            name: value
            for name, value in vars(self).items()
            if name in DataOptions.__optional_keys__
        }
        options.update(
            family=family,
            weights=by_position(sample_weight),
            offset=by_position(offset),
            clusters=by_position(clusters),
            weight_type=self._weight_type(family),
            **{name: by_position(values) for name, values in more.items()},
        )
        return prepare(self._validated(X, reset=True), y, **options)

    def _weight_type(self, family: str) -> str:
        """An estimator never asks, since its weights often come from other estimators."""
        default = "precision" if FAMILIES[family].estimates_scale else "sampling"
        return default if self.weight_type is None else self.weight_type

    def _target(self, y: Any) -> Any:
        if y is None:
            name = type(self).__name__
            raise ValueError(f"{name} requires y to be passed, but the target y is None.")
        return column_or_1d(y, warn=True)

    def _validated(self, X: Any, reset: bool) -> Any:
        """Record or check the columns. A frame is left as it is, since it may hold factors."""
        refuse_chunked(X, "X")
        if hasattr(X, "columns"):
            # Every version of scikit-learn finds the names of a pandas frame, but not of others.
            header = X if isinstance(X, pd.DataFrame) else pd.DataFrame(columns=_column_names(X))
            validate_data(self, header, reset=reset, skip_check_array=True)
            return X
        # In fitting, the core finds NaN as it reads X.
        finite = not (reset or self._allows_gaps())
        return validate_data(self, X, reset=reset, accept_sparse="csr", ensure_all_finite=finite)

    def _in_fitted_order(self, X: Any) -> Any:
        names, columns = list(getattr(self, "feature_names_in_", ())), _column_names(X) or []
        if not names or names == columns or not set(names) <= set(columns):
            return X
        return X[names] if isinstance(X, pd.DataFrame) else X.select(names)

    def _new_rows(self, X: Any) -> Any:
        check_is_fitted(self)
        return self._validated(self._in_fitted_order(X), reset=False)

    def _run(self, method: Method[Any], design: Design) -> Self:
        self.result_ = method.run(design, Execution(self.n_jobs, self.progress))
        self.predictor_ = method.candidates(self.result_)
        mixture = self.predictor_.mixture
        self.support_ = self._support_of(mixture.schema, mixture.columns)
        self.coef_names_ = np.array(mixture.schema.column_names, dtype=object)
        values = np.zeros((1 + len(self.coef_names_), mixture.coefficients.shape[2]))
        values[np.insert(1 + mixture.columns, 0, 0)] = mixture.mean_coefficients
        self._set_coefficients(values.T)
        warn(getattr(self.result_, "warnings", ()))
        return self

    def _support_of(self, schema: Schema, columns: Integers) -> Mask:
        """For each column of the user's table, whether it gives one of these encoded columns."""
        widths = schema.encoder.widths()
        if len(widths) < self.n_features_in_:  # the weights or the offset named a column
            return np.isin(self.feature_names_in_, schema.encoder.required(columns.astype(np.intp)))
        support = np.zeros(len(widths), dtype=bool)
        support[np.repeat(np.arange(len(widths)), widths)[columns]] = True
        return support

    def _are_complete(self, rows: Any, columns: Integers) -> Mask:
        table, support = as_table(rows), self._support_of(self.predictor_.mixture.schema, columns)
        complete = np.ones(len(table), bool)
        for name in compress(table.names, support):
            complete &= ~find_missing(table.column(name))
        return complete

    def _by_row(self, compute: Callable[..., Any], X: Any, **per_row: Any) -> Floats:
        """With missing="drop", a row that lacks a column of the models gets NaN."""
        rows = self._new_rows(X)
        per_row = {name: by_position(values) for name, values in per_row.items()}
        mixture = self.predictor_.mixture
        if self.missing != "drop" or (complete := self._are_complete(rows, mixture.columns)).all():
            return np.asarray(compute(rows, **per_row))
        per_row = {name: _among(values, complete) for name, values in per_row.items()}
        known = compute(_among(rows, complete), **per_row)
        values = np.full((len(complete), *known.shape[1:]), np.nan)
        values[complete] = known
        return values

    def _means(self, X: Any, offset: Any, **more: Any) -> Floats:
        check_is_fitted(self)
        return self._by_row(
            partial(self.predictor_.predict, unseen=self.unseen), X, offset=offset, **more
        )

    def _score(
        self, metric: Callable[..., Any], X: Any, y: Any, weights: Any, *shifts: Any
    ) -> float:
        X, y, weights, *kept = self._scored(X, y, weights, *shifts)
        return float(metric(y, self.predict(X, *kept), sample_weight=weights))

    def _scored(self, X: Any, *vectors: Any) -> list[Any]:
        """Only the rows that `fit` would keep, whatever was selected."""
        if not self._allows_gaps():
            return [X, *vectors]
        X, schema = self._new_rows(X), self.predictor_.mixture.schema
        check_consistent_length(X, *(values for values in vectors if np.ndim(values)))
        columns = np.flatnonzero(~np.isin(schema.term_of_column, schema.excluded))
        kept = self._are_complete(X, columns if self.missing == "drop" else columns[:0])
        for values in vectors:
            kept &= np.ndim(values) == 0 or ~find_missing(np.asarray(values))
        return [_among(each, kept) for each in (X, *vectors)]

    def _get_support_mask(self) -> Mask:
        check_is_fitted(self)
        return self.support_


@dataclass(eq=False, repr=False, kw_only=True)
class Regressor(RegressorMixin, Selector):
    family: str = "gaussian"
    power: float | None = None

    __metadata_request__fit: ClassVar = {"exposure": True}
    __metadata_request__predict: ClassVar = {"exposure": True}
    __metadata_request__score: ClassVar = {"exposure": True}

    def predict(self, X: Any, offset: Any = None, exposure: Any = None) -> Floats:
        """The predicted mean of each row."""
        return self._means(X, offset, exposure=exposure)

    def score(
        self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None, exposure: Any = None
    ) -> float:
        """The R² of `predict(X, offset, exposure)`."""
        return self._score(r2_score, X, y, sample_weight, offset, exposure)

    def __sklearn_tags__(self) -> Any:
        tags, family = super().__sklearn_tags__(), _REGRESSIONS.get(str(self.family))
        tags.target_tags.positive_only = family is not None and family.response != "measurement"
        return tags

    def _design(
        self, X: Any, y: Any, sample_weight: Any, offset: Any, clusters: Any, **more: Any
    ) -> Design:
        family = check_choice(self.family, "family", _REGRESSIONS)
        return self._prepare(X, self._target(y), family, sample_weight, offset, clusters, **more)

    def _set_coefficients(self, values: Floats) -> None:
        self.intercept_, self.coef_ = float(values[0, 0]), values[0, 1:]


@dataclass(eq=False, repr=False, kw_only=True)
class Classifier(ClassifierMixin, Selector):
    family: str | None = None
    separation: str = Scored.separation
    class_weight: Mapping[Any, float] | str | None = None

    __metadata_request__predict_proba: ClassVar = {"offset": True}
    __metadata_request__decision_function: ClassVar = {"offset": True}

    def predict_proba(self, X: Any, offset: Any = None) -> Floats:
        """Rows x classes, in the order of `classes_`."""
        means = self._means(X, offset)
        return self._by_label(means if means.ndim == 2 else np.column_stack((1 - means, means)))

    def _by_label(self, by_class: Floats) -> Floats:
        """scikit-learn's metrics take columns as sorted by label, whatever the model's order."""
        return by_class[:, np.argsort(np.array(self.predictor_.classes), kind="stable")]

    def predict(self, X: Any, offset: Any = None) -> Any:
        """The most probable class of each row, or NaN where `predict_proba` gives that."""
        shares = self.predict_proba(X, offset)
        chosen, gaps = self.classes_[shares.argmax(axis=1)], np.isnan(shares[:, 0])
        if gaps.any():
            chosen = chosen.astype(float if chosen.dtype.kind in "iuf" else object)
            chosen[gaps] = np.nan
        return chosen

    def decision_function(self, X: Any, offset: Any = None) -> Floats:
        """Of two classes, the log odds of the second. Of more, rows x classes log probabilities.

        They are those of `predict_proba`, but stay finite where a probability rounds to 0 or 1.
        """
        return self._by_row(self._log_odds, X, offset=offset)

    def _log_odds(self, rows: Any, offset: Any) -> Floats:
        mixture = self.predictor_.mixture
        x, shift = mixture.encode(rows, offset, self.unseen)
        x = mixture.fenced(x)
        logs = np.full((len(x), len(self.classes_)), -np.inf)
        for weight, member in zip(mixture.weights, mixture.coefficients, strict=True):
            if weight > 0:
                linear = x @ member[1:] + member[0] + (0 if shift is None else shift[:, None])
                logs = np.logaddexp(logs, np.log(weight) + _log_shares(mixture.schema, linear))
        logs = self._by_label(logs)
        return logs if len(self.classes_) > 2 else logs[:, 1] - logs[:, 0]

    def score(self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None) -> float:
        """The accuracy of `predict(X, offset)`."""
        return self._score(accuracy_score, X, y, sample_weight, offset)

    def _design(
        self, X: Any, y: Any, sample_weight: Any, offset: Any, clusters: Any, **more: Any
    ) -> Design:
        labels = self._target(y)
        if labels.dtype.kind != "f" or not np.isinf(labels).any():  # prepare names an infinity
            check_classification_targets(labels[~pd.isna(labels)])
        # The classes are known only once the rows are. An offset needs there to be two.
        family = "multinomial" if offset is None and more["trials"] is None else "binomial"
        if self.family is not None:
            family = check_choice(self.family, "family", ("binomial", "multinomial", "ordinal"))
        has_order = FAMILIES[family].has_thresholds and hasattr(y, "dtype") and np.ndim(y) == 1
        given = getattr(y, "array", y) if has_order else labels
        design = self._prepare(X, given, family, sample_weight, offset, clusters, **more)
        self.classes_ = np.sort(np.array(design.schema.classes, dtype=labels.dtype))
        if self.class_weight is not None:
            if "frequency" in (self.weight_type, design.schema.weighting.weight_type):
                raise ValueError("class_weight counts no rows, so it can't multiply frequencies.")
            weighting = replace(design.schema.weighting, weight_type=self._weight_type(family))
            design = replace(design.weighted(weighting), weights=self._weigh_classes(design))
        if len(self.classes_) > 2 or self.family is not None:
            return design
        return replace(design, schema=replace(design.schema, family="binomial"))

    def _weigh_classes(self, design: Design) -> Floats:
        codes = design.y.astype(np.intp)
        weights = np.ones(len(codes)) if design.weights is None else design.weights
        if isinstance(self.class_weight, Mapping):
            for label, weight in self.class_weight.items():
                check_number(weight, f"class_weight[{label!r}]", above=0)
            labels = self.classes_
            factors = compute_class_weight(dict(self.class_weight), classes=labels, y=labels)
            factors = factors[labels.searchsorted(design.schema.classes or ())]
        else:
            check_choice(self.class_weight, "class_weight, unless a dict,", ("balanced",))
            totals = np.bincount(codes, weights)
            factors = totals.sum() / (len(totals) * totals)
        return np.asarray(weights * factors[codes])

    def _set_coefficients(self, values: Floats) -> None:
        if self.predictor_.schema.traits.has_thresholds:
            self.intercept_, self.coef_ = values[:, 0], values[:1, 1:]
            return
        if len(self.classes_) > 2:  # the reference class has a row of zeros
            values = np.vstack((np.zeros_like(values[0]), values))
        self.intercept_, self.coef_ = values[:, 0], values[:, 1:]
