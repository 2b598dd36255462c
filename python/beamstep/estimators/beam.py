"""Beam averaging as a scikit-learn regressor and classifier."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any, Self

from sklearn.model_selection import check_cv

from beamstep.estimators.base import Classifier, Regressor, Selector, by_position
from beamstep.inputs import Design
from beamstep.inputs.arguments import check_choice, check_integer
from beamstep.methods.beam import BeamSearch, FixedSize
from beamstep.methods.glossary import documented
from beamstep.methods.pooled import Pooled
from beamstep.results.beam import COMBINATIONS
from beamstep.results.pooled import PooledModel
from beamstep.validation.cross_validation import CrossValidation
from beamstep.validation.folds import Splits


@dataclass(eq=False, repr=False, kw_only=True)
class _Beam(Selector):
    width: int = BeamSearch.width
    max_size: int | None = None
    combine: str | None = None
    size: int | None = None
    cv: Any = None
    one_standard_error: bool = CrossValidation.one_standard_error

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        offset: Any = None,
        exposure: Any = None,
        trials: Any = None,
        groups: Any = None,
        clusters: Any = None,
    ) -> Self:
        """Search the beam, and choose its size.

        Args:
            X: A frame, an array or a sparse matrix.
            y: The response. Like all that follows, it is paired with the rows by position.
            sample_weight: The weight of each row.
            offset: Added to the linear predictor.
            exposure: For a regressor with a log link, what the mean is in proportion to.
            trials: For a classifier, the trials among which y counts the events.
            groups: A label for each row, for the splitter in `cv`.
            clusters: A label for each row. Scores allow for clusters, and random folds keep them
                whole.
        """
        design, method = (
            self._design(X, y, sample_weight, offset, clusters, exposure=exposure, trials=trials),
            self._search(),
        )
        if self.size is None:
            folds = self._folds(design, X, y, groups)
            method = CrossValidation.among(vars(self) | {"method": method, "folds": folds})
        else:
            self._refuse_tuning(groups)
            method = FixedSize(search=method, size=self.size)
        chosen = self._run(method, design).result_
        if isinstance(chosen, PooledModel):
            self.size_ = chosen.mean_size
            self.support_ = self._support_of(chosen.schema, chosen.selected_columns)
        else:
            self.size_ = chosen.parameters["size"]
        return self

    def _search(self) -> Any:
        unpooled = ("size", "one_standard_error", "criterion", "ebic_gamma", "separation")
        changed = [
            name
            for name in unpooled
            if name in vars(self) and getattr(self, name) != getattr(type(self), name)
        ]
        changed += [
            name
            for name in ("never_together", "budget", "signs")
            if getattr(self, name) is not None
        ]
        if getattr(self, "family", None) == "ordinal":
            changed.append("family")
        combine = self.combine
        if combine is None:
            combine = BeamSearch.combine if changed else "pooled"
        if check_choice(combine, "combine", ("pooled", *COMBINATIONS)) != "pooled":
            return BeamSearch.among(vars(self) | {"combine": combine})
        if changed:
            raise ValueError(
                f"combine='pooled' can't take {changed[0]}={getattr(self, changed[0])!r}. "
                "Leave that out, or use combine='average'."
            )
        return Pooled.among(vars(self))

    def _folds(self, design: Design, X: Any, y: Any, groups: Any) -> Splits | int | None:
        if not (self.cv is None or isinstance(self.cv, Integral)):
            return Splits(tuple(check_cv(self.cv).split(X, y, by_position(groups))))
        if groups is not None:
            raise ValueError("groups need a splitter that uses them, such as cv=GroupKFold().")
        return None if self.cv is None else check_integer(self.cv, "cv", 2, design.n_observations)

    def _refuse_tuning(self, groups: Any) -> None:
        tuning = {
            "max_size": self.max_size,
            "cv": self.cv,
            "one_standard_error": self.one_standard_error or None,
            "groups": groups,
        }
        for name, value in tuning.items():
            if value is not None:
                raise ValueError(f"{name} is for choosing the size, which is fixed. Leave it out.")


@documented
@dataclass(eq=False, repr=False, kw_only=True)
class BeamRegressor(_Beam, Regressor):
    """Predicts with a pooled beam, or with a beam's subsets of one size, and selects columns.

    Args:
        family: "gaussian", "poisson", "negative_binomial", "gamma" or "tweedie".
        combine: "pooled" for `pooled_beam`, or "average", "best" or "bic", as in `Beam.path`. The
            default is "pooled", unless `size`, `one_standard_error`, the criterion,
            `never_together`, `budget` or `signs` rules that out, and then "average".
        random_state: Seeds the folds.

    Attributes:
        result_: The `PooledModel`, or the chosen `Candidate`.
        predictor_: The result or model that predicts.
        support_: For each column of X, whether it is selected.
        coef_: The averaged coefficients, with 0 for unused columns.
        intercept_: The averaged intercept.
        coef_names_: The names of `coef_`'s columns: a factor has one for each level but the first.
        size_: The chosen size, or a pooled beam's mean size.
    """


@documented
@dataclass(eq=False, repr=False, kw_only=True)
class BeamClassifier(_Beam, Classifier):
    """`BeamRegressor` for classes: binomial for two of them, and multinomial for more.

    Args:
        family: "ordinal" for classes in an order: numbers, or an ordered categorical.
        combine: As in `BeamRegressor`. "ordinal" and `separation="exclude"` rule out "pooled" too.
        random_state: Seeds the folds.

    Attributes:
        result_: The `PooledModel`, or the chosen `Candidate`.
        predictor_: The result or model that predicts.
        support_: For each column of X, whether it is selected.
        coef_: The averaged coefficients, with 0 for unused columns. With three classes or more,
            the first row is the reference's zeros.
        intercept_: The averaged intercept.
        coef_names_: The names of `coef_`'s columns: a factor has one for each level but the first.
        classes_: The labels, the reference first.
        size_: The chosen size, or a pooled beam's mean size.
    """
