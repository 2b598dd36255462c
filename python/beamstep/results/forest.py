"""The models that a search found, by size and then by score."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from beamstep import _core
from beamstep.execution import Execution
from beamstep.inputs import Design, Schema
from beamstep.results import labels
from beamstep.results.base import (
    Floats,
    Integers,
    Result,
    are_positions,
    check_index,
    pd,
    table,
)
from beamstep.results.corrections import effect_table
from beamstep.results.inference import Chosen, Search
from beamstep.results.members import coefficients_of, has_coefficients
from beamstep.results.model import Model, variances
from beamstep.results.notes import SHRUNK, perfect_note, unbounded_note
from beamstep.results.prediction import spread
from beamstep.results.printing import Printout, Section, counted
from beamstep.results.recipe import repeatable
from beamstep.results.survival import KeepsBaselines
from beamstep.results.tables import SearchPlots, SearchTables, Trace, slope_table
from beamstep.results.training import Borrowed, Training, training_rows

_STOP_SENTENCES = {
    "size_reached": "The search reached its limit on size (K).",
    "no_improvement": "The search stopped because no further term improved the score.",
    "no_terms_left": "The search stopped because no term was left to add.",
    "perfect_fit": "The search stopped because every model of its last step fits perfectly.",
    "exhausted": "The search was exact and finished: no better model exists.",
    "time_limit": "The search ran out of time: these are the best models found, not proven so.",
    "work_limit": "The exact search ran out of effort, so good models may be missing.",
    "model_limit": "The search found more than max_models good models, and kept the best.",
}
_CHANGED = (
    "Fitting this model again does not give what the search found. A beam keeps no copy of the "
    "rows: if you have changed them in place, search again, or call fit on the model's variables."
)


class Forest(KeepsBaselines, Result, SearchPlots):
    """The models that a search kept, from `build_paths` or `exact_models`. `len()` counts them.

    Attributes:
        stop_reason: Why the search ended: "size_reached", "no_improvement", "no_terms_left" or
            "perfect_fit"; for an exact search, "exhausted" or "time_limit"; for `select`,
            "exhausted", "work_limit", "model_limit" or "size_reached".
        score_bound: No model scores lower. An exact search that finished has its best score here,
            and one that ran out of time what it had proven. None if nothing is proven.
        n_rejected: The candidates with no residual degree of freedom, valid fit or defined score.
        n_rows: The rows used.
        n_dropped: The rows that were dropped for missing values.
        settings: The arguments of the search, by name.
        warnings: The warnings that the search raised.
    """

    schema: Schema
    arrays: _core.Models  # a model's position there is its row in `all_models`
    step_counts: Integers  # steps x (parents, candidates, survivors, cut)
    stop_reason: str
    n_rejected: int
    n_rows: int
    n_dropped: int
    settings: dict[str, Any]
    warnings: tuple[str, ...]
    training: Training | None
    fits: dict[str, _core.Fit] = field(default_factory=dict)  # so far, by position as text
    larger_is_better: bool = False  # whether one more step would have found a better model
    truncations: dict[str, _core.Selective] = field(default_factory=dict)  # so far; see Chosen
    score_bound: float | None = None

    @classmethod
    def from_core(
        cls,
        design: Design,
        found: _core.Forest,
        settings: dict[str, Any],
        execution: Execution | None,
        notes: tuple[str, ...] = (),
    ) -> Self:
        """Wrap a search's output. Its `warnings` are `notes`, and one on any perfect fit.

        With no `execution`, the forest borrows the rows in place of copying them.
        """
        schema, arrays = design.schema_for(found["models"]), found["models"]
        perfect, unbounded = arrays["perfect"], arrays["unbounded"]
        used = np.bincount(arrays["terms"]).nonzero()[0]
        training = (
            Training.keep(design, used, execution, is_search=True)
            if execution
            else Borrowed.of(design, used)
        )

        def smallest(among: np.ndarray) -> tuple[str, ...]:
            return labels.term_names(schema, _terms(arrays, int(among.argmax())))

        if np.count_nonzero(perfect):
            remedy = f" {SHRUNK}" if unbounded.any() else ""
            notes = (*notes, perfect_note(schema, smallest(perfect)) + remedy)
        elif np.count_nonzero(unbounded):
            (fit,) = training.fit_each(schema, [_terms(arrays, int(unbounded.argmax()))])
            columns = labels.unbounded_columns(schema, fit)
            notes = (*notes, unbounded_note(smallest(unbounded), columns))
        return cls(
            schema=schema,
            arrays=arrays,
            step_counts=found["steps"],
            stop_reason=found["stop_reason"],
            n_rejected=found["rejected"],
            n_rows=design.n_observations,
            n_dropped=design.n_dropped,
            settings=settings,
            warnings=notes,
            larger_is_better=found["larger_is_better"],
            score_bound=found["score_bound"] if found["score_bound"] > -np.inf else None,
            training=training,
        )

    _uses_draws = False

    def __len__(self) -> int:
        return len(self.scores)

    @property
    def scores(self) -> Floats:
        return self.arrays["score"]

    @property
    def sizes(self) -> Integers:
        """The number of terms in each model, not counting the forced ones."""
        return np.diff(self.arrays["term_starts"])

    @property
    def perfect(self) -> np.ndarray:
        """Whether each model fits y exactly, or separates the classes completely."""
        return self.arrays["perfect"]

    @property
    def unbounded(self) -> np.ndarray:
        """Whether each model has a coefficient with no finite optimum, as under separation."""
        return self.arrays.get("unbounded", self.perfect & (not self.schema.traits.least_squares))

    @property
    def criterion(self) -> str:
        """What `score` is: "aic", "aicc", "bic", "ebic" or "ebicc"."""
        return str(self.settings.get("criterion", "aic"))

    @table
    def all_models(self) -> pd.DataFrame:
        """`variables`, `size`, `score` and `aic` of every model, by size and then by score.

        `variables` has the forced terms, and `size` does not count them.
        """
        return self.describe(np.arange(len(self)))

    @table
    def design_effects(self) -> pd.Series:
        """By candidate term, what the scores divide its evidence by. 1 is no correction."""
        return effect_table(self.schema)

    @property
    def frontiers(self) -> tuple[pd.DataFrame, ...]:
        """The rows of `all_models` that survived step 1, step 2, and so on."""
        return tuple(models for size, models in self.all_models.groupby("size") if size > 0)

    @table
    def steps(self) -> pd.DataFrame:
        """Each step's `parents`, `candidates`, `survivors` and `best_score`, and if L `cut` any."""
        index = pd.RangeIndex(1, len(self.step_counts) + 1, name="step")
        names = ["parents", "candidates", "survivors", "cut"]
        frame = pd.DataFrame(self.step_counts, index=index, columns=names).astype({"cut": bool})
        best = pd.Series(self.scores).groupby(self.sizes).min()
        return frame.assign(best_score=best.reindex(index))

    def terms(self, position: int) -> Integers:
        """The numbers of a model's terms, without the forced ones."""
        return _terms(self.arrays, position)

    def term_names(self, position: int) -> tuple[str, ...]:
        """The names of a model's terms, with the forced ones."""
        return labels.term_names(self.schema, self.terms(position).tolist())

    def describe(self, positions: Integers) -> pd.DataFrame:
        """Some rows of `all_models`, numbered afresh."""
        return pd.DataFrame(
            {
                "variables": pd.Series([self.term_names(each) for each in positions], dtype=object),
                "size": self.sizes[positions],
                "score": self.scores[positions],
                "aic": self.arrays["aic"][positions],
            }
        )

    def holdings(self, positions: Integers) -> tuple[Integers, np.ndarray]:
        """The terms in use, forced ones too, and whether each of these models holds each."""
        sizes, forced = self.sizes[positions], self.schema.forced if len(positions) else ()
        rows = np.repeat(np.arange(len(sizes)), sizes)
        shifts = self.arrays["term_starts"][positions] - (np.cumsum(sizes) - sizes)
        own = self.arrays["terms"][np.arange(len(rows)) + shifts[rows]]
        terms = np.unique(np.append(own, forced)).astype(np.intp)
        held = np.zeros((len(sizes), len(terms)), dtype=bool)
        held[rows, terms.searchsorted(own)] = held[:, terms.searchsorted(forced)] = True
        return terms, held

    def model(self, index: int) -> Model:
        """Fit one of the models.

        Args:
            index: Its row in `all_models`.
        """
        return self.fitted([check_index(index, len(self), "index")])[0]

    @repeatable
    def best_model(self) -> Model:
        """Fit the model of lowest score."""
        return self.model(int(self.scores.argmin()))

    def fitted(self, positions: Iterable[int], Delta: float = 0.0) -> list[Model]:
        """Several models, fitted in one pass over the rows and remembered. See `chosen`."""
        keys = [str(position) for position in positions]
        if missing := [key for key in keys if key not in self.fits]:
            if self.training is None:
                remedy = "Save the forest by itself to keep every model."
                if self._has_coefficients:
                    remedy = "Take the model from its beam or path first, and save or pickle that."
                raise ValueError(
                    f"Model {missing[0]} of the search was not saved, and a loaded result has no "
                    f"rows to fit it to. {remedy}"
                )
            term_sets = [self.terms(int(key)) for key in missing]
            fits = self.training.fit_each(self.schema, term_sets)
            is_borrowed = self._has_coefficients and not self.schema.n_imputations
            if is_borrowed and not all(map(self._agrees, map(int, missing), fits)):
                raise ValueError(_CHANGED)
            self.fits.update(zip(missing, fits, strict=True))
        rows = self.n_dropped, self.training
        return [
            Model(
                self.schema,
                self.fits[at],
                *rows,
                self.chosen(int(at), Delta),
                baselines=self.baselines,
            )
            for at in keys
        ]

    def chosen(self, position: int, Delta: float = 0.0) -> Chosen:
        """What a model's intervals are conditional on: that it is within `Delta` of the best."""
        return Chosen(position, Delta, self.truncations, self._search)

    @cached_property
    def _search(self) -> Search | None:
        if self.training is None:
            return None
        is_exact = "Delta" in self.settings or "n_best" in self.settings
        return Search(self.training, self.arrays, self.settings, self._has_coefficients, is_exact)

    def without_rows(self, positions: Iterable[int], best: int | None = None) -> Self:
        """A copy for saving, with these models fitted, and the intervals of the best if quick."""
        if self.training is None or self._has_coefficients:
            return self
        wanted = list(positions)
        models = self.fitted(wanted)
        fits = {str(at): model.fit for at, model in zip(wanted, models, strict=True)}
        baselines = self.baselines_of(model.mixture.members()[0] for model in models)
        self.chosen(int(self.scores.argmin()) if best is None else best).finish()
        return replace(self, training=None, fits=fits, baselines=baselines)

    def why_it_stopped(self) -> str:
        more = " Larger models may score better: one more step would find one."
        if self.stop_reason == "time_limit" and self.score_bound is not None:
            bound = f"No model has {self.criterion.upper()} below {self.score_bound:.2f}."
            return f"{_STOP_SENTENCES[self.stop_reason]} {bound}"
        return _STOP_SENTENCES[self.stop_reason] + (more if self.larger_is_better else "")

    def overview(self) -> tuple[str, ...]:
        """Sentences on the data, the size of the search and why it stopped."""
        terms = self.schema.n_candidates
        lines = [
            *labels.describe_data(self.schema, self.n_rows, self.n_dropped),
            f"{counted(len(self), 'model')} from {counted(terms, 'candidate term')}; "
            f"the best {self.criterion.upper()} is {self.scores.min():.2f}.",
            self.why_it_stopped(),
        ]
        if cut := int(self.step_counts[:, 3].sum()):
            lines.append(f"L cut models at {counted(cut, 'step')}; raise L to keep them.")
        if self.n_rejected:
            lines.append(f"{counted(self.n_rejected, 'candidate')} had no valid fit or score.")
        return tuple(lines)

    def summary(self) -> Printout:
        """Return what printing this result shows: text or, in a notebook, HTML."""
        best = np.argsort(self.scores, kind="stable")[:5]
        steps = (Section("Steps", table=self.steps),) if len(self.step_counts) else ()
        return Printout(
            Section("Forest of models", self.overview()),
            *steps,
            Section("Best models", table=self.describe(best).set_axis(best)),
            warnings=self.warnings,
        )

    def search_tables(self) -> SearchTables:
        order = np.argsort(self.scores, kind="stable")
        return self.featuring("Best models", order, index=pd.Index(order, name="Model"))

    def featuring(
        self, title: str, positions: Integers, weights: Floats | None = None, index: Any = None
    ) -> SearchTables:
        """The tables of a result that puts these models forward."""
        sizes, parents, scores = self.sizes, self.arrays["parent"], self.scores
        models = pd.DataFrame({"size": sizes, "score": scores, "gap": scores - scores.min()})
        if sizes[0] == 0 and np.all(parents[1:] >= 0):
            models = models.assign(parent=parents)
        index = pd.RangeIndex(len(positions), name="Model") if index is None else index
        shares = {} if weights is None else {"weight": weights}
        featured = pd.DataFrame({"position": positions, **shares}, index)

        def holdings(count: int) -> pd.DataFrame:
            used, held = self.holdings(positions[:count])
            return pd.DataFrame(held, columns=[self.schema.term_names[term] for term in used])

        def added(position: int) -> str:
            own = np.setdiff1d(self.terms(position), self.terms(parents[position]))
            return " + ".join(self.schema.term_names[term] for term in own)

        return SearchTables(
            title, self.criterion.upper(), self._size_name, models, featured, holdings, added
        )

    def coefficient_trace(self, X: Any = None) -> Trace:
        best, title = np.unique(self.sizes, return_index=True)[1], "Best model of each size"
        may_separate = not self.schema.traits.least_squares
        bounded = best[~self.perfect[best]]
        if may_separate and 0 < len(bounded) < len(best):
            best, title = bounded, f"{title}, until separation"
        if self._has_coefficients:
            members = [coefficients_of(self.arrays, at) for at in best]
        elif self.training is None and not all(str(at) in self.fits for at in best):
            raise ValueError(
                "Coefficient paths need the best model of each size, and a loaded result has no "
                "rows to fit them to. Plot before saving, or save the forest by itself."
            )
        else:
            members = [
                (fit["columns"], np.where(np.isinf(variances(fit)), np.nan, fit["coefficients"]))
                for fit in (model.fit for model in self.fitted(best))
            ]
        columns = np.unique(np.concatenate([own for own, _ in members]))
        slopes, rows = spread(members, columns)[:, 1:], None
        if np.isnan(slopes).any():
            title += ", where bounded"
        if self.training is not None and self.training.holds_rows:
            rows = training_rows(self.training, columns).x
        sizes = pd.Index(self.sizes[best], name=self._size_name)
        named = slope_table(self.schema, sizes, columns, slopes, X, rows)
        return Trace(title, *named, may_separate and self._has_coefficients)

    @property
    def _size_name(self) -> str:
        return "Terms added to the forced ones" if self.schema.forced else "Number of terms"

    @property
    def _has_coefficients(self) -> bool:
        """Whether the search gave them, as a beam's does. Such a forest only borrows its rows."""
        return not np.isnan(self.arrays["intercepts"][0, 0])

    def _agrees(self, position: int, fit: _core.Fit) -> bool:
        """Whether a fit is the search's model, as closely as two solvers must agree."""
        if self.perfect[position] or fit["perfect"]:
            return bool(self.perfect[position] == fit["perfect"])
        own = coefficients_of(self.arrays, position)[1]
        room = 0.01 * np.sqrt(variances(fit)) + 1e-6 * np.abs(own)
        is_unique = not (len(fit["aliased"]) or len(fit["unbounded"]))
        same_likelihood = np.isclose(fit["aic"], self.arrays["aic"][position], 1e-8, 0.01)
        return bool(same_likelihood) and not (
            is_unique and (abs(fit["coefficients"] - own) > room).any()
        )

    def _for_saving(self) -> Self:
        return self.without_rows(range(len(self)))

    def _is_consistent(self) -> bool:
        arrays: dict[str, Any] = dict(self.arrays)
        numbers = ("parent", "parameters", "log_likelihood", "deviance", "aic", "bic", "perfect")
        starts = self.arrays["term_starts"]
        return (
            all(arrays[name].shape == (len(starts) - 1,) for name in ("score", *numbers))
            and self.unbounded.shape == self.perfect.shape
            and has_coefficients(self.arrays, self.schema)
            and are_positions(self.arrays["terms"], len(self.schema.term_names))
            and are_positions(starts, len(self.arrays["terms"]) + 1)
            and are_positions(self.arrays["parent"] + 1, len(self) + 1)
            and bool(np.all(self.sizes >= 0))
            and self.step_counts.shape[1:] == (4,)
            and all(model._is_consistent() for model in self.fitted(map(int, self.fits)))
        )


def _terms(arrays: _core.Models, position: int) -> Integers:
    starts = arrays["term_starts"]
    return arrays["terms"][starts[position] : starts[position + 1]]
