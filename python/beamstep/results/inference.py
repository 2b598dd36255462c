"""Intervals and p-values for a search's model, given that the search chose it."""

from __future__ import annotations

from contextlib import suppress
from typing import Any, NamedTuple, Self

import numpy as np

from beamstep import _core
from beamstep.results.base import Floats, Frozen, are_positions
from beamstep.results.training import NOT_PICKLED, RowsUnavailable, Training

ALLOWS_FOR_SELECTION = (
    "Intervals and p-values allow for the selection of this model. The estimates and standard "
    "errors do not."
)
_SIMULTANEOUS = (
    f"{ALLOWS_FOR_SELECTION} The search could not be retraced, so these are simultaneous intervals "
    "over all candidates, which are longer."
)
IGNORES_SELECTION = (
    "Standard errors, intervals and p-values ignore selection: they are too optimistic if the "
    "terms were chosen on these rows."
)
_NOT_SAVED = "a saved result has no rows, and they were not computed before it was saved"
_IMPUTED = "the imputed values depend on the response"
# Saving spends about half a second, at most, on intervals that nobody has asked for yet.
_WORK_IN_SAVING = 1.5e10
_USUAL_STEPS = 10


class Inference(NamedTuple):
    coefficients: dict[int, Floats]  # (lower, upper, p-value), by position among a fit's
    terms: dict[int, float]  # the p-value of each term that has several coefficients
    note: str


class Search(Frozen):
    """All that repeating a search takes. No file holds it."""

    training: Training | None
    models: _core.Models
    settings: dict[str, Any]
    by_size: bool  # whether a model competed only with those of its own size
    exact: bool

    def condition(self, position: int, Delta: float, most_work: float | None) -> _core.Selective:
        if self.training is None:
            raise RowsUnavailable(NOT_PICKLED)
        if self.training.imputed:
            raise RowsUnavailable(_IMPUTED)
        data = self.training.design().core()
        with self.training.execution.control("Intervals") as control:
            return _core.condition_on_selection(
                data,
                self.models,
                position,
                control,
                search=self._options(),
                by_size=self.by_size,
                exact=self.exact,
                Delta=Delta,
                most_work=most_work,
            )

    def _options(self) -> _core.PathOptions:
        given = self.settings
        steps = given.get("K", given.get("max_size"))
        if steps is None and not self.exact:
            steps = max(_USUAL_STEPS, int(np.diff(self.models["term_starts"]).max()))
        gamma = given.get("ebic_gamma")
        scoring = _core.Scoring(
            criterion=given["criterion"],
            ebic_gamma=1.0 if gamma is None else gamma,
            separation=given.get("separation") or "keep",
        )
        width, eps, delta = given.get("L", given.get("width")), given.get("eps"), given.get("delta")
        return _core.PathOptions(K=steps, eps=eps or 0, delta=delta or 0, L=width, scoring=scoring)


class Chosen(Frozen):
    """Why a search reported a model: it was within `Delta` of the best that was not passed over."""

    position: int  # in the forest
    Delta: float
    known: dict[str, _core.Selective]  # by `key`. The forest and its models share it
    search: Search | None = None

    @property
    def key(self) -> str:
        return f"{self.position} {self.Delta:g}"

    def inference(self, level: float) -> Inference:
        try:
            found = self._find(None)
            refusal = _NOT_SAVED if found is None else found["refusal"]
        except RowsUnavailable as error:
            found, refusal = None, error.cause
        if found is None or refusal:
            note = (
                f"There are no intervals or p-values that allow for the selection, since {refusal}."
                " ignore_selection=True gives Wald's, which are too optimistic."
            )
            return Inference({}, {}, note)
        is_retraced = len(found["pieces"]) or not len(found["targets"])
        note = ALLOWS_FOR_SELECTION if is_retraced else _SIMULTANEOUS
        result = Inference({}, {}, note)
        rows = _core.selective_intervals(found, level)
        for target, dimensions, row in zip(
            found["targets"], found["dimensions"], rows, strict=True
        ):
            if dimensions == 1:
                result.coefficients[int(target)] = row
            else:
                result.terms[int(target)] = row[2]
        return result

    def finish(self) -> None:
        """Compute the truncations if that is quick, so that a file can keep them."""
        with suppress(ValueError):  # the rows have changed, or memory is short: save all else
            self._find(_WORK_IN_SAVING)

    def fits(self, fit: _core.Fit, n_terms: int) -> bool:
        """Whether truncations that were read from a file can be of this fit."""
        if (found := self.known.get(self.key)) is None:
            return True
        is_term = found["dimensions"] > 1
        return (
            len(_core.selective_intervals(found, 0.95)) == len(found["targets"])
            and isinstance(found["refusal"], str)
            and are_positions(found["targets"][~is_term], fit["coefficients"].size)
            and are_positions(found["targets"][is_term], n_terms)
        )

    def _find(self, most_work: float | None) -> _core.Selective | None:
        if self.key not in self.known and self.search is not None:
            found = self.search.condition(self.position, self.Delta, most_work)
            if not found["is_unfinished"]:
                self.known[self.key] = found
        return self.known.get(self.key)

    def _for_saving(self) -> Self:
        self.finish()
        own = {self.key: self.known[self.key]} if self.key in self.known else {}
        return type(self)(self.position, self.Delta, own)
