"""Beam averaging as a scikit-learn regressor and classifier."""

from collections.abc import Iterable, Mapping
from functools import partial
from numbers import Integral
from typing import Any, Self

from sklearn.model_selection import check_cv

from beamstep.beam import search_beam
from beamstep.estimators.base import Classifier, Regressor, Selector, by_position, support_of
from beamstep.execution import Execution
from beamstep.inputs import Design
from beamstep.inputs.arguments import RandomState, check_choice, check_integer, seed_from
from beamstep.results.beam import COMBINATIONS
from beamstep.results.notes import warn
from beamstep.results.path import Candidate
from beamstep.results.pooled import PooledModel
from beamstep.tuning import Build, Split, combined_path, fold_splits, tune, tune_pooled


class _Beam(Selector):
    separation = "keep"  # a parameter of the classifier only

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, *, offset: Any = None, groups: Any = None
    ) -> Self:
        """Search the beam, and choose its size. `groups` go to the splitter in `cv`."""
        design = self._design(X, y, sample_weight, offset)
        execution = Execution(self.n_jobs, self.progress)
        chosen = self._choose(design, execution, X, y, groups)
        self.result_ = chosen
        if isinstance(chosen, PooledModel):
            self.size_ = chosen.mean_size
            self._finish(chosen)
            self.support_ = support_of(chosen.schema, chosen.selected_columns)
        else:
            self.size_ = chosen.parameters["size"]
            self._finish(chosen)
            warn(chosen.warnings)
        return self

    def _choose(
        self, design: Design, execution: Execution, X: Any, y: Any, groups: Any
    ) -> Candidate | PooledModel:
        if self.size is not None:
            return self._of_fixed_size(design, execution, groups)
        build, splits = self._build(self.max_size), self._splits(design, X, y, groups)
        return tune(design, build, splits, execution, self.one_standard_error)

    def _build(self, max_size: int | None) -> Build:
        search = partial(
            search_beam,
            width=self.width,
            max_size=max_size,
            criterion=self.criterion,
            ebic_gamma=self.ebic_gamma,
            separation=self.separation,
        )
        return partial(combined_path, search, "average" if self.combine is None else self.combine)

    def _splits(self, design: Design, X: Any, y: Any, groups: Any) -> list[Split]:
        if self.cv is None or isinstance(self.cv, Integral):
            if groups is not None:
                raise ValueError("groups need a splitter that uses them, such as cv=GroupKFold().")
            folds = None if self.cv is None else check_integer(self.cv, "cv", 2, design.n_rows)
            return fold_splits(design, folds, seed_from(self.random_state))
        splits: list[Split] = [
            (design.renumber(training, "cv"), design.renumber(held_out, "cv"))
            for training, held_out in check_cv(self.cv).split(X, y, by_position(groups))
        ]
        # Missing values or weights of zero may take all the rows that a split holds out.
        if usable := [split for split in splits if len(split[1])]:
            return usable
        raise ValueError("cv holds out no complete row of positive weight. Give other splits.")

    def _of_fixed_size(self, design: Design, execution: Execution, groups: Any) -> Candidate:
        tuning = {
            "max_size": self.max_size,
            "cv": self.cv,
            "one_standard_error": self.one_standard_error or None,
            "groups": groups,
        }
        for name, value in tuning.items():
            if value is not None:
                raise ValueError(f"{name} is for choosing the size, which is fixed. Leave it out.")
        size = check_integer(self.size, "size", 0, design.schema.n_candidates)
        with execution.control("Beam search") as control:
            return self._build(size)(design, control).model(size)


class BeamRegressor(_Beam, Regressor):
    """Predicts with a pooled beam, or with a beam's subsets of one size, and selects columns.

    Args:
        family: "gaussian", "poisson" or "negative_binomial".
        combine: "pooled" for `pooled_beam`, or "average", "best" or "bic", as in `Beam.path`. The
            default is "pooled", unless the family, `size`, `one_standard_error` or the criterion
            rules that out, and then "average".
        size: The number of terms in a subset. By default cross-validation chooses it.
        cv: A number of shuffled folds (10), a splitter, or (training, held-out) row numbers.
        one_standard_error: Choose the least size within one standard error of the best.
        random_state: Seeds the folds.

    The other parameters are those of `beam_search`. `result_` is the `PooledModel`, or the chosen
    `Candidate`.
    """

    def __init__(
        self,
        *,
        family: str = "gaussian",
        width: int = 10,
        max_size: int | None = None,
        combine: str | None = None,
        size: int | None = None,
        cv: Any = None,
        one_standard_error: bool = False,
        criterion: str = "aic",
        ebic_gamma: float = 1.0,
        force: Iterable[str] | None = None,
        exclude: Iterable[str] | None = None,
        feature_groups: Mapping[str, Iterable[str]] | None = None,
        missing: str = "error",
        random_state: RandomState = None,
        n_jobs: int | None = None,
        progress: bool | None = None,
    ) -> None:
        self.family = family
        self.width = width
        self.max_size = max_size
        self.combine = combine
        self.size = size
        self.cv = cv
        self.one_standard_error = one_standard_error
        self.criterion = criterion
        self.ebic_gamma = ebic_gamma
        self.force = force
        self.exclude = exclude
        self.feature_groups = feature_groups
        self.missing = missing
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.progress = progress

    def _choose(
        self, design: Design, execution: Execution, X: Any, y: Any, groups: Any
    ) -> Candidate | PooledModel:
        if not self._is_pooled():
            return super()._choose(design, execution, X, y, groups)
        splits = self._splits(design, X, y, groups)
        return tune_pooled(design, splits, execution, width=self.width, max_size=self.max_size)

    def _is_pooled(self) -> bool:
        defaults = {
            "family": "gaussian",
            "size": None,
            "one_standard_error": False,
            "criterion": "aic",
            "ebic_gamma": 1.0,
        }
        changed = [name for name, default in defaults.items() if getattr(self, name) != default]
        if self.combine is None:
            return not changed
        pooled = check_choice(self.combine, "combine", ("pooled", *COMBINATIONS)) == "pooled"
        if pooled and changed:
            raise ValueError(
                f"combine='pooled' can't take {changed[0]}={getattr(self, changed[0])!r}. "
                "Leave that out, or use combine='average'."
            )
        return pooled


class BeamClassifier(_Beam, Classifier):
    """`BeamRegressor` for classes: binomial for two of them, and multinomial for more."""

    def __init__(
        self,
        *,
        width: int = 10,
        max_size: int | None = None,
        combine: str = "average",
        size: int | None = None,
        cv: Any = None,
        one_standard_error: bool = False,
        criterion: str = "aic",
        ebic_gamma: float = 1.0,
        separation: str = "keep",
        force: Iterable[str] | None = None,
        exclude: Iterable[str] | None = None,
        feature_groups: Mapping[str, Iterable[str]] | None = None,
        missing: str = "error",
        random_state: RandomState = None,
        n_jobs: int | None = None,
        progress: bool | None = None,
    ) -> None:
        self.width = width
        self.max_size = max_size
        self.combine = combine
        self.size = size
        self.cv = cv
        self.one_standard_error = one_standard_error
        self.criterion = criterion
        self.ebic_gamma = ebic_gamma
        self.separation = separation
        self.force = force
        self.exclude = exclude
        self.feature_groups = feature_groups
        self.missing = missing
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.progress = progress
