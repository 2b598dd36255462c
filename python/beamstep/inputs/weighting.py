"""What the weights mean, and by how much the likelihood overstates the evidence."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from beamstep.families import Family
from beamstep.inputs.arguments import check_choice, check_number
from beamstep.inputs.response import refuse_rows
from beamstep.inputs.tables import Floats, Rows
from beamstep.metrics import Observed

WEIGHT_TYPES = ("frequency", "sampling", "precision", "likelihood")


@dataclass(frozen=True)
class DesignEffects:
    """As the core's `DesignEffects`."""

    common: float
    by_term: tuple[float, ...]
    pilot: tuple[int, ...]
    overdispersion: float
    copies: int = 1  # the imputations that are stacked

    @classmethod
    def of(
        cls, common: Any, by_term: Any, pilot: Any, overdispersion: Any, copies: Any = 1
    ) -> Self:
        terms = tuple(map(float, by_term)), tuple(map(int, pilot))
        return cls(float(common), *terms, float(overdispersion), int(copies))

    def of_stack(self) -> Self:
        """As the core takes them: a stack's likelihood counts every row once for each copy."""
        by_term = tuple(effect * self.copies for effect in self.by_term)
        return replace(self, common=self.common * self.copies, by_term=by_term)


@dataclass(frozen=True)
class Weighting:
    weight_type: str | None = None  # None without weights, or while it is not stated
    dispersion: float | None = None  # None for "auto"
    n_clusters: int = 0
    effects: DesignEffects | None = None  # once a search has estimated them on these very rows

    @classmethod
    def read(cls, options: Mapping[str, Any]) -> Self:
        weight_type, dispersion = options.get("weight_type"), options.get("dispersion", "auto")
        if weight_type is not None:
            check_choice(weight_type, "weight_type", WEIGHT_TYPES)
        if isinstance(dispersion, str):
            check_choice(dispersion, "dispersion, unless a number,", ("auto",))
        return cls(
            None if options.get("weights") is None else weight_type,
            None
            if isinstance(dispersion, str)
            else check_number(dispersion, "dispersion", above=0),
        )

    @classmethod
    def from_plain(cls, saved: Mapping[str, Any]) -> Self:
        dispersion, effects = saved.get("dispersion"), saved.get("effects")
        stated = {"weights": (), "dispersion": "auto" if dispersion is None else dispersion}
        return replace(
            cls.read({**saved, **stated}),
            n_clusters=int(saved.get("n_clusters", 0)),
            effects=None if effects is None else DesignEffects.of(**effects),
        )

    def core(self) -> dict[str, Any]:
        """The arguments of `_core.Data` that a fit needs. A search also takes the effects."""
        return {"weight_type": self.weight_type, "dispersion": self.dispersion}

    def checked(self, weights: Floats, rows: Rows) -> Floats:
        """Frequencies must be whole, but for rounding."""
        if self.weight_type != "frequency":
            return weights
        whole = np.rint(weights)
        rule = "With weight_type='frequency', weights must be whole numbers"
        refuse_rows(np.abs(weights - whole) > 1e-9 * whole, weights, rule, rows)
        return whole

    def for_search(self, observed: Observed, family: Family) -> Self:
        """With the type that a search gives to weights of no stated type."""
        weights = observed.weights
        if weights is None or self.weight_type or family.estimates_scale or np.all(weights == 1):
            return self
        if np.all(weights == np.rint(weights)):
            raise ValueError(
                "The weights are whole numbers, so say what they mean: weight_type='frequency' if "
                "each counts the repeats of its row, or weight_type='sampling' for survey weights. "
                "The answers differ greatly. weight_type='likelihood' treats them as R's glm does."
            )
        return replace(self, weight_type="sampling")

    def lacks_effects(self, family: Family) -> bool:
        """Whether a search may have something to correct that is not yet known."""
        is_surveyed = self.n_clusters > 0 or self.weight_type == "sampling"
        is_open = self.effects is None and self.dispersion is None
        return is_open and (is_surveyed or family.may_be_overdispersed)


def number_labels(labels: NDArray[Any]) -> NDArray[np.int64]:
    """In order of appearance, so that renaming them changes no draw."""
    numbers: dict[Any, int] = {}
    return np.array([numbers.setdefault(each, len(numbers)) for each in labels.tolist()], np.int64)
