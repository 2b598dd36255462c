"""The models of a forest that score well and are made of stable terms."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from beamstep import _core
from beamstep.inputs import Schema
from beamstep.inputs.arguments import check_thresholds
from beamstep.results.averaging import averaged_coefficients, mix
from beamstep.results.base import Floats, Integers, table
from beamstep.results.forest import Forest, check_index
from beamstep.results.model import Model
from beamstep.results.notes import warning_sections
from beamstep.results.plotting import SearchPlots
from beamstep.results.prediction import Mixture, Predictor, are_positions
from beamstep.results.printing import Printout, Section, counted
from beamstep.results.training import Training

if TYPE_CHECKING:
    import pandas as pd

_GRID_TAUS = (0.0, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
_GRID_DELTAS = (1.0, 2.0, 4.0, 7.0, 10.0)


@dataclass(frozen=True, eq=False, repr=False)
class PlausibleModels(Predictor, SearchPlots):
    """Plausible models, best first. Together they predict with their Akaike `weights`."""

    forest: Forest
    term_stability: Floats | None  # pi by term number
    Delta: float
    tau: float
    positions: Integers  # in the forest
    weights: Floats
    mean_stability: Floats
    best_score: float  # of the whole forest

    @classmethod
    def of(cls, forest: Forest, pi: Floats | None, Delta: float, tau: float) -> Self:
        Delta, tau = check_thresholds(Delta, tau)
        kept = _core.plausible_models(forest.arrays, pi, Delta, tau)
        models, weights, stability = kept["models"], kept["weights"], kept["mean_stability"]
        return cls(forest, pi, Delta, tau, models, weights, stability, kept["best_score"])

    def __len__(self) -> int:
        return len(self.positions)

    @property
    def schema(self) -> Schema:
        return self.forest.schema

    @property
    def notes(self) -> tuple[str, ...]:
        """A warning if `Delta` reaches past the models that an exact search listed."""
        searched = self.forest.settings.get("Delta", np.inf)
        if self.Delta <= searched:
            return ()
        return (
            f"The exact search listed only the models within Delta={searched:g} of the best, so "
            f"some within Delta={self.Delta:g} may be missing. Search again with the larger Delta.",
        )

    @table
    def models(self) -> pd.DataFrame:
        """variables, size, score, aic, delta from the best score, weight and avg_stability."""
        frame = self.forest.describe(self.positions)
        delta = frame["score"] - self.best_score
        return frame.assign(delta=delta, weight=self.weights, avg_stability=self.mean_stability)

    @table
    def variables(self) -> pd.DataFrame:
        """For each term of a plausible model: the share of them that hold it, and its pi."""
        import pandas as pd

        terms, held = self._holdings()
        pi = np.nan if self.term_stability is None else self.term_stability[terms]
        frame = pd.DataFrame(
            {"inclusion": held.sum(axis=0) / len(self), "stability": pi},
            index=[self.schema.term_names[term] for term in terms],
        )
        return frame.sort_values(["inclusion", "stability"], ascending=False)

    @table
    def term_weights(self) -> pd.Series:
        """For each term of a plausible model: the summed weight of those that hold it."""
        import pandas as pd

        terms, held = self._holdings()
        names = [self.schema.term_names[term] for term in terms]
        summed = pd.Series(np.minimum(self.weights @ held, 1), index=names, name="weight")
        return summed.sort_values(ascending=False, kind="stable")

    @table
    def averaged_coefficients(self) -> pd.DataFrame:
        """weight, full, full_se, conditional and conditional_se of each coefficient."""
        return averaged_coefficients(self._fitted(), self.weights)

    @cached_property
    def mixture(self) -> Mixture:
        return mix(self._fitted(), self.weights)

    def model(self, index: int = 0) -> Model:
        """The model in this row of `models`, fitted."""
        self._require_models()
        return self.forest.model(int(self.positions[check_index(index, len(self), "model_index")]))

    def predict(self, X: Any, *, model_index: int | None = None, offset: Any = None) -> Floats:
        """The weighted mean of the models' predictions, or those of one model."""
        if model_index is None:
            return super().predict(X, offset=offset)
        return self.model(model_index).predict(X, offset=offset)

    def refilter(self, *, Delta: float | None = None, tau: float | None = None) -> Self:
        """The plausible models of the same forest and scores, at other thresholds."""
        Delta, tau = self.Delta if Delta is None else Delta, self.tau if tau is None else tau
        return self.of(self.forest, self.term_stability, Delta, tau)

    def grid(self, *, tau: ArrayLike = _GRID_TAUS, Delta: ArrayLike = _GRID_DELTAS) -> pd.DataFrame:
        """The number of plausible models at each tau (rows) and Delta (columns)."""
        import pandas as pd

        taus, deltas = pd.Index(np.ravel(tau), name="tau"), pd.Index(np.ravel(Delta), name="Delta")
        counts = [[len(self.refilter(Delta=gap, tau=least)) for gap in deltas] for least in taus]
        return pd.DataFrame(counts, index=taus, columns=deltas)

    def sections(self) -> tuple[Section, ...]:
        """The models and their terms, or what to change if there are none, for a summary."""
        if not len(self):
            return Section("Plausible models", (self.advice(),)), self.grid_section()
        rule = f"within Delta={self.Delta:g} of the best {self.forest.criterion.upper()}"
        if self.term_stability is not None:
            rule += f", with mean stability at least tau={self.tau:g}"
        lines = [f"{counted(len(self), 'model')} {rule}."]
        if not self.forest.sizes[self.positions].any():
            start = "forced terms alone" if self.schema.forced else "intercept only"
            lines.append(f"It is the starting model ({start}): no term is good and stable enough.")
        models = self.models[["variables", "score", "delta", "weight", "avg_stability"]].round(3)
        sections = [Section("Plausible models", tuple(lines), models, rows=10)]
        if len(self.variables):
            terms = self.variables.assign(weight=self.term_weights).round(3)
            sections.append(Section("Their terms", table=terms))
        return tuple(sections)

    def grid_section(self) -> Section:
        counts = self.grid().rename("tau={:g}".format).rename(columns="Delta={:g}".format)
        return Section(
            "Number of plausible models at other thresholds", table=counts.rename_axis(None)
        )

    def advice(self) -> str:
        """For an empty set: the nearest tau and Delta that would keep a model."""
        close = self.refilter(tau=0).mean_stability.max()
        text = (
            f"No model is plausible: none within Delta={self.Delta:g} of the best score has mean "
            f"stability tau={self.tau:g}. Lower tau to {np.floor(100 * close) / 100:g}"
        )
        gap = self.forest.scores[self.refilter(Delta=np.inf).positions] - self.best_score
        if len(gap):
            text += f", or raise Delta to {np.ceil(10 * gap[0]) / 10:g}"
        return f"{text}; refilter(tau=..., Delta=...) does so without a new search."

    def summary(self) -> Printout:
        search = Section("Search", self.forest.overview())
        notes = (*self.forest.warnings, *self.notes)
        return Printout((search, *self.sections(), *warning_sections(notes)))

    @property
    def _training(self) -> Training | None:
        return self.forest.training

    def _require_models(self) -> None:
        if not len(self):
            raise ValueError(self.advice())

    def _fitted(self) -> list[Model]:
        self._require_models()
        return self.forest.fitted(self.positions)

    def _holdings(self) -> tuple[Integers, np.ndarray]:
        """The terms in use, and whether each model (rows) holds each of them."""
        forced = np.array(self.schema.forced, dtype=np.intp)
        sets = [np.concatenate((self.forest.terms(at), forced)) for at in self.positions]
        terms = np.unique(np.concatenate([forced[:0], *sets]))
        held = np.zeros((len(self), len(terms)), dtype=bool)
        for row, own in zip(held, sets, strict=True):
            row[np.searchsorted(terms, own)] = True
        return terms, held

    def _for_saving(self) -> Self:
        return replace(self, forest=self.forest.without_rows(self.refilter(tau=0).positions))

    def _is_consistent(self) -> bool:
        pi = self.term_stability
        return (
            are_positions(self.positions, len(self.forest))
            and self.weights.shape == self.mean_stability.shape == self.positions.shape
            and (pi is None or pi.shape == (len(self.schema.term_names),))
        )
