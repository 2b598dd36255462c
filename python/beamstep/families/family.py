"""What Python needs to know of a family. Its likelihood, deviance and link are in the core."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from beamstep import _core
from beamstep.metrics import Floats, Observed, concordance


@dataclass(frozen=True, eq=False, kw_only=True)
class Family:
    """`theta`, wherever it appears, is the fitted `shape` parameter, or else the given `power`."""

    name: str  # as users, saved files and the core spell it
    response: Literal["measurement", "count", "amount", "binary", "classes", "grades", "survival"]
    # Identity link and squared error: the mean of several models is the model of their mean
    # coefficients, no coefficient is unbounded, and cross-products can stand in for the rows.
    least_squares: bool = False
    predictor_per_class: bool = False  # a linear predictor for each class after the first
    estimates_scale: bool = False  # so that Wald's statistics follow Student's t
    may_be_overdispersed: bool = False  # the variance can exceed what the likelihood implies
    shape: str | None = None  # the name of a fit's `dispersion`, if the deviance depends on it
    power: float | None = None  # of the mean in the variance, if users choose it: its default
    ratio: str | None = None  # the name of exp(coefficient), if that means something
    # Var(y), up to scale, from (mean, theta), if residuals are shown as Pearson's.
    variance: Callable[[Floats, float], Floats] | None = None
    loss_name: str = "mean deviance"
    # What `metrics` reports, from (the mean of `unit_losses`, observed, predicted).
    measures: Callable[[float, Observed, Floats], dict[str, float]]
    perfect_fit: str = "separates the classes completely"  # "The model ..."
    perfect_consequence: str = (
        "Under separation the score is the limiting one, and the coefficients are unbounded."
    )
    # The family of statsmodels' GLM, from (statsmodels.api.families, theta).
    statsmodels: Callable[[Any, float], Any] | None = None

    @property
    def has_classes(self) -> bool:
        """Whether y holds labels, and predictions are probabilities."""
        return self.response in ("binary", "classes", "grades")

    @property
    def has_thresholds(self) -> bool:
        """Whether the classes are ordered, and the linear predictors differ only by intercepts."""
        return self.response == "grades"

    @property
    def is_survival(self) -> bool:
        """Whether y is a time and an event, and predictions are relative risks."""
        return self.response == "survival"

    @property
    def has_intercept(self) -> bool:
        """A baseline hazard absorbs the intercept."""
        return not self.is_survival

    @property
    def response_parts(self) -> tuple[str, ...]:
        return ("time", "event") if self.is_survival else ("y",)

    def unit_losses(self, y: Floats, predicted: Floats, theta: float = np.inf) -> Floats:
        """Each row's term of `loss`: its deviance, or for classes half of it, the log loss."""
        if self.least_squares:  # here, so that it broadcasts over a path's candidates
            return np.square(y - predicted)
        deviances = _core.unit_deviances(self.name, y, predicted, self.power or theta)
        return deviances / 2 if self.has_classes else deviances

    def loss(self, observed: Observed, predicted: Floats, theta: float = np.inf) -> float:
        """What `loss_name` names. Lower is better."""
        if self.is_survival:
            return 1 - concordance(observed, predicted)
        return observed.mean(self.unit_losses(observed.y, predicted, theta))

    def metrics(
        self, observed: Observed, predicted: Floats, theta: float = np.inf
    ) -> dict[str, float]:
        loss = np.nan if self.is_survival else self.loss(observed, predicted, theta)
        return self.measures(loss, observed, predicted)
