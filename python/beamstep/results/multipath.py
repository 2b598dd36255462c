"""The whole multi-path analysis."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, Self

import numpy as np

from beamstep.results import labels
from beamstep.results.base import (
    Floats,
    Integers,
    Plot,
    are_positions,
    forward,
    pd,
)
from beamstep.results.forest import Forest
from beamstep.results.model import Model
from beamstep.results.plausible import PlausibleModels
from beamstep.results.prediction import Predictor
from beamstep.results.printing import Printout, Section, counted, listed
from beamstep.results.recipe import repeatable
from beamstep.results.stability import Stability
from beamstep.results.support import describe_support
from beamstep.results.tables import SearchPlots


class MultiPathResult(Predictor, SearchPlots):
    """The result of `select` or `multipath_aic`. Its plausible models predict together.

    Attributes:
        plausible_models: The models that score well and are made of stable terms.
        stability: How often each term was chosen, over draws of the rows.
    """

    plausible_models: PlausibleModels
    stability: Stability
    needed: tuple[Integers, ...] | None = None  # the terms of each group, if `select` sought them
    family_is_given: bool = True

    plot_stability = Plot()
    plot_effect = Plot()
    schema = forward("stability.schema")
    design_effects = forward("forest.design_effects")
    mixture = forward("plausible_models.mixture")
    details = forward("plausible_models.details")
    judged = forward("plausible_models.judged")
    search_tables = forward("plausible_models.search_tables")
    coefficient_trace = forward("forest.coefficient_trace")
    _training = forward("forest.training")
    _keeper = forward("forest")
    _member_fits = forward("plausible_models._member_fits")
    _uses_draws = forward("plausible_models._uses_draws")

    @property
    def forest(self) -> Forest:
        """All the models that the search kept."""
        return self.plausible_models.forest

    @property
    def complete(self) -> bool:
        """Whether it is proven that no model within `Delta` of the best is missing."""
        return self.plausible_models.complete

    @property
    def groups(self) -> pd.DataFrame | None:
        """The `terms` of which at least one is needed, and the `weight` of the models with any.

        Each group is a term of the best model and the fewest stand-ins that with it carry 95% of
        the weight. A term with no such group is in doubt. None for `multipath_aic`.
        `refilter` keeps the terms that the search found, and changes only their weights.
        """
        if self.needed is None:
            return None
        models, names = self.plausible_models, self.schema.term_names
        used, held = self.forest.holdings(models.positions)
        weights = [
            models.weights @ held[:, np.isin(used, terms)].any(axis=1) for terms in self.needed
        ]
        terms = [tuple(names[term] for term in terms) for terms in self.needed]
        return pd.DataFrame(
            {"terms": pd.Series(terms, dtype=object), "weight": np.minimum(weights, 1)}
        )

    @property
    def settings(self) -> dict[str, Any]:
        """The arguments of all three stages, with the seed that was used."""
        return self.stability.settings | self.plausible_models.settings

    @property
    def warnings(self) -> tuple[str, ...]:
        """Every warning that the search and the draws raised."""
        search, draws = self.forest.warnings, self.stability.warnings
        if self.stability.n_perfect and self.forest.perfect.any():
            # Each list ends with its note on perfect fits, and one cause gets one warning.
            return (*search[:-1], *draws[:-1], f"{search[-1]} {draws[-1]}")
        return (*search, *draws)

    def model(self, index: int = 0) -> Model:
        """Fit a plausible model, as `PlausibleModels.model` does. 0 is the best."""
        return self.plausible_models.model(index)

    def predict(
        self,
        X: Any,
        *,
        model_index: int | None = None,
        offset: Any = None,
        exposure: Any = None,
        unseen: str = "error",
    ) -> Floats:
        """Predict by all the plausible models or by one, as `PlausibleModels.predict` does."""
        return self.plausible_models.predict(
            X, model_index=model_index, offset=offset, exposure=exposure, unseen=unseen
        )

    @repeatable
    def refilter(self, *, Delta: float | None = None, tau: float | None = None) -> Self:
        """Return this analysis at other thresholds, as `PlausibleModels.refilter` does."""
        return replace(self, plausible_models=self.plausible_models.refilter(Delta=Delta, tau=tau))

    def grid(self, **thresholds: Any) -> pd.DataFrame:
        """Count the plausible models at each `tau` and `Delta`, as `PlausibleModels.grid` does."""
        return self.plausible_models.grid(**thresholds)

    def summary(self) -> Printout:
        """Return what printing this result shows: text or, in a notebook, HTML."""
        if (groups := self.groups) is not None:
            return self._answer(groups)
        return Printout(
            Section("Multi-path selection", self.forest.overview()),
            *self.stability.sections(),
            *self.plausible_models.sections(),
            warnings=self.warnings,
        )

    def _answer(self, groups: pd.DataFrame) -> Printout:
        forest, models = self.forest, self.plausible_models
        facts = list(labels.describe_data(self.schema, forest.n_rows, forest.n_dropped))
        facts[0] += f" {counted(self.schema.n_candidates, 'candidate term')}."
        if not self.family_is_given:
            facts[0] += " The family was chosen from y; family= sets another."
        weights = models.term_weights.drop(list(labels.term_names(self.schema, ())))
        best = listed(forest.term_names(models.positions[0])) or "no terms"
        lines = (
            *facts,
            *describe_support(groups, weights, models.needs_terms),
            f"The best model has {best}.",
        )
        listing = models.sections()[0]
        caveat = () if models.proven_optimal else (forest.why_it_stopped(),)
        table = models.models[["variables", "score", "delta", "weight"]].round(3)
        terms = weights.to_frame().assign(stability=self.stability.pi[weights.index]).round(3)
        meaning = (
            "weight is that of the good models that hold the term; stability is its share of the",
            f"models chosen in {self.stability.describe_draws()}.",
        )
        return Printout(
            Section("Selection", lines),
            replace(listing, heading="Good models", lines=(*listing.lines, *caveat), table=table),
            *(
                [Section("Terms", (" ".join(meaning),), terms, chapter="Stability")]
                if len(terms)
                else []
            ),
            warnings=self.warnings,
        )

    def _is_consistent(self) -> bool:
        return all(are_positions(terms, len(self.schema.term_names)) for terms in self.needed or ())

    def stability_table(self) -> pd.DataFrame:
        frame = self.stability.stability_table()
        frame.attrs["tau"] = self.plausible_models.tau
        return frame
