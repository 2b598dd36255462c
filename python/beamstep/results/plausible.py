"""The models of a forest that score well and are made of stable terms."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from beamstep import _core
from beamstep.inputs.arguments import check_thresholds
from beamstep.results.average import Average
from beamstep.results.base import (
    Floats,
    pd,
    table,
)
from beamstep.results.forest import Forest
from beamstep.results.prediction import Predictor
from beamstep.results.printing import Printout, Section, counted, listed
from beamstep.results.recipe import repeatable
from beamstep.results.tables import SearchTables

_GRID_TAUS = (0.0, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
_GRID_DELTAS = (1.0, 2.0, 4.0, 7.0, 10.0)
_section = partial(Section, chapter="Plausible models")


class PlausibleModels(Average):
    """The models that score well and are made of stable terms, from `plausible_models`.

    Attributes:
        Delta: The most by which a model's score trails the best.
        tau: The least mean stability of a model's terms.
        weights: Each model's exp(-score / 2), scaled to sum to 1.
        best_score: That of the whole forest, from which `delta` is measured.
    """

    term_stability: Floats | None  # pi by term number
    Delta: float
    tau: float
    weights: Floats
    mean_stability: Floats
    best_score: float
    keeps_best: bool = False  # whatever tau is

    @classmethod
    def of(
        cls, forest: Forest, pi: Floats | None, Delta: float, tau: float, keeps_best: bool = False
    ) -> Self:
        Delta, tau = check_thresholds(Delta, tau)
        kept = _core.plausible_models(forest.arrays, pi, Delta, tau, keeps_best)
        models, weights, stability = kept["models"], kept["weights"], kept["mean_stability"]
        return cls(
            forest, models, pi, Delta, tau, weights, stability, kept["best_score"], keeps_best
        )

    @property
    def complete(self) -> bool:
        """Whether it is proven that no model within `Delta` of the best is missing."""
        searched = self.forest.settings
        return (
            self.proven_optimal
            and self.Delta <= searched.get("Delta", -1)
            and searched.get("max_size") is None
            and (self.tau == 0 or len(self) == len(self.refilter(tau=0)))
        )

    @property
    def needs_terms(self) -> bool:
        """Whether the starting model is not among these."""
        return bool(self.forest.sizes[self.positions].all())

    @property
    def warnings(self) -> tuple[str, ...]:
        """The search's warnings, and one if `Delta` is wider than an exact search's."""
        return (*self.forest.warnings, *self.notes)

    @property
    def notes(self) -> tuple[str, ...]:
        """A warning if `Delta` reaches past the models that an exact search listed."""
        searched = self._searched
        if self.Delta <= searched:
            return ()
        return (
            f"The exact search listed only the models within Delta={searched:g} of the best, so "
            f"some within Delta={self.Delta:g} may be missing. Search again with the larger Delta.",
        )

    @table
    def models(self) -> pd.DataFrame:
        """`variables`, `size`, `score`, `aic`, `delta`, `weight`, `avg_stability`; best first."""
        frame = self.forest.describe(self.positions)
        delta = frame["score"] - self.best_score
        return frame.assign(delta=delta, weight=self.weights, avg_stability=self.mean_stability)

    @table
    def variables(self) -> pd.DataFrame:
        """For each term in use: the share of models that hold it (`inclusion`); its `stability`."""
        terms, held = self.forest.holdings(self.positions)
        pi = np.nan if self.term_stability is None else self.term_stability[terms]
        names = [self.schema.term_names[term] for term in terms]
        frame = pd.DataFrame({"inclusion": held.sum(axis=0) / len(self), "stability": pi}, names)
        return frame.sort_values(["inclusion", "stability"], ascending=False)

    def predict(
        self,
        X: Any,
        *,
        model_index: int | None = None,
        offset: Any = None,
        exposure: Any = None,
        unseen: str = "error",
    ) -> Floats:
        """Predict the means of new rows, by all the models with their weights or by one.

        Args:
            X: The rows. A frame's columns are matched by name.
            model_index: The row in `models` of the one model to use.
            offset: The rows', if the models were fitted with one.
            exposure: The rows', if the models were fitted with one.
            unseen: "error" or "average", as in `Model.predict`.

        Returns:
            The means, as `Model.predict` gives them.
        """
        if model_index is None:
            return super().predict(X, offset=offset, exposure=exposure, unseen=unseen)
        return self.model(model_index).predict(X, offset=offset, exposure=exposure, unseen=unseen)

    @repeatable
    def refilter(self, *, Delta: float | None = None, tau: float | None = None) -> Self:
        """Return the plausible models at other thresholds, without a new search.

        Args:
            Delta: The new `Delta`. By default it stays.
            tau: The new `tau`. By default it stays.
        """
        Delta, tau = self.Delta if Delta is None else Delta, self.tau if tau is None else tau
        return self.of(self.forest, self.term_stability, Delta, tau, self.keeps_best)

    def grid(self, *, tau: ArrayLike = _GRID_TAUS, Delta: ArrayLike = _GRID_DELTAS) -> pd.DataFrame:
        """Count the plausible models at each pair of thresholds.

        Args:
            tau: The values for the rows.
            Delta: The values for the columns.
        """
        taus, deltas = pd.Index(np.ravel(tau), name="tau"), pd.Index(np.ravel(Delta), name="Delta")
        counts = [[len(self.refilter(Delta=gap, tau=least)) for gap in deltas] for least in taus]
        return pd.DataFrame(counts, index=taus, columns=deltas)

    def sections(self) -> tuple[Section, ...]:
        """The models and their terms, or what to change if there are none, for a summary."""
        if not len(self):
            return _section("Plausible models", (self.advice(),)), self._grid_section()
        rule = f"within Delta={self.Delta:g} of the best {self.forest.criterion.upper()}"
        if self.term_stability is not None and self.tau > 0:
            rule += f", with mean stability at least tau={self.tau:g}"
        lines = [f"{counted(len(self), 'model')} {rule}.", *self._caveats()]
        lines += self._prediction_note()
        if not self.forest.sizes[self.positions].any():
            start = "forced terms alone" if self.schema.forced else "intercept only"
            lines.append(f"It is the starting model ({start}): no term is good and stable enough.")
        models = self.models[["variables", "score", "delta", "weight", "avg_stability"]].round(3)
        sections = [_section("Plausible models", tuple(lines), models, rows=10)]
        if len(self.variables):
            terms = self.variables.assign(weight=self.term_weights).round(3)
            sections.append(_section("Their terms", table=terms))
        return tuple(sections)

    def _caveats(self) -> Iterator[str]:
        if self.complete:
            yield "The list is complete: it is proven that no such model is missing."
        elif not self.proven_optimal:
            yield "These are the models that the search found. There may be others."
        if self.forest.scores[self.positions[0]] > self.best_score + 1e-6:
            unfiltered = self.refilter(tau=0)
            names = listed(self.forest.term_names(unfiltered.positions[0]))
            yield (
                f"tau removed the best model ({names}), whose mean stability is "
                f"{unfiltered.mean_stability[0]:.2f}. refilter(tau=0) shows it."
            )

    def _grid_section(self) -> Section:
        counts = self.grid().rename("tau={:g}".format).rename(columns="Delta={:g}".format)
        lines = ("These count only the models that the search found.",)
        if self.proven_optimal:
            lines = (
                f"The search found every model up to Delta={self._searched:g}, and no further.",
            )
        return _section(
            "Number of plausible models at other thresholds", lines, counts.rename_axis(None)
        )

    @property
    def _searched(self) -> float:
        return float(self.forest.settings.get("Delta", np.inf))

    def advice(self) -> str:
        """For an empty set: the nearest tau and Delta that would keep a model."""
        close = self.refilter(tau=0).mean_stability.max()
        text = (
            f"No model is plausible: none within Delta={self.Delta:g} of the best score has mean "
            f"stability tau={self.tau:g}. Lower tau to {np.floor(100 * close) / 100:g}"
        )
        stable = self.refilter(Delta=np.inf).positions
        gap = self.forest.scores[stable[self.forest.sizes[stable] > 0]] - self.best_score
        if len(gap) and gap[0] <= _GRID_DELTAS[-1] and self.forest.training is not None:
            text += f", or raise Delta to {np.ceil(10 * gap[0]) / 10:g}"
        return (
            f"{text}; refilter(tau=..., Delta=...) does so without a new search. Or use select, "
            "which keeps noise out of the models, and always has one."
        )

    def summary(self) -> Printout:
        """Return what printing this result shows: text or, in a notebook, HTML."""
        search = Section("Search", self.forest.overview())
        return Printout(search, *self.sections(), warnings=self.warnings)

    def details(self) -> tuple[Section, ...]:
        sections = [self._grid_section()] if len(self) else []  # an empty set prints it
        if len(self) > 1:
            frame = self.averaged_coefficients
            meaning = (
                "full counts a coefficient as 0 in a model that lacks it; conditional averages "
                "over the models that have it."
            )
            averaged = "Averaged over the models", (meaning, frame.attrs["note"]), frame
            sections.append(Section(*averaged, chapter="Coefficients"))
        model = self.model(0) if len(self) else self.forest.best_model()
        facts, coefficients, *tests = model.summary().body
        name = "The first plausible model" if len(self) else "The best model, not plausible"
        heading = coefficients.heading.replace("Coefficients", name)
        lines = (facts.lines[-1], *coefficients.lines, *model.warnings)
        return (
            *sections,
            Section(heading, lines, coefficients.table, chapter="Coefficients"),
            *tests,
            Section("Steps", table=self.forest.steps, chapter="The search"),
        )

    def search_tables(self) -> SearchTables:
        tables = self.forest.featuring("Plausible models", self.positions, self.weights)
        return tables._replace(margin=self.Delta, advice="" if len(self) else self.advice())

    def judged(self) -> tuple[Predictor, tuple[str, ...]]:
        if len(self):
            return self, ("These are the weighted mean predictions of the plausible models.",)
        note = "No model is plausible, so these are of the model with the best score."
        return self.forest.best_model(), (note,)

    @property
    def _uses_draws(self) -> bool:
        return self.term_stability is not None and self.tau > 0

    @property
    def _rule(self) -> dict[str, Any]:
        return {"Delta": self.Delta, "tau": self.tau}

    def _require_models(self) -> None:
        if not len(self):
            raise ValueError(self.advice())

    def _for_saving(self) -> Self:
        best = int(self.positions[0]) if len(self) else None
        return replace(self, forest=self.forest.without_rows(self.refilter(tau=0).positions, best))

    def _is_consistent(self) -> bool:
        pi = self.term_stability
        return (
            super()._is_consistent()
            and self.mean_stability.shape == self.positions.shape
            and (pi is None or pi.shape == (len(self.schema.term_names),))
        )
