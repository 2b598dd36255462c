"""The metrics of predictions that come from many folds' models, and their intervals."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from beamstep import _core, metrics
from beamstep.families import Family
from beamstep.inputs import Design, Schema
from beamstep.inputs.constraints import Constraints
from beamstep.inputs.weighting import Weighting
from beamstep.metrics import Observed
from beamstep.results.base import Floats, Integers
from beamstep.results.prediction import Predictor
from beamstep.validation.repeats import Units

_REWEIGHTINGS = 40
_LEAST = 1e-15  # a probability or a mean is held above this, so that its logarithm is finite
_SHARES = {
    *("auc", "concordance", "prevalence", "accuracy"),
    *("sensitivity", "specificity", "false_discovery_rate"),
}


class Predictions(NamedTuple):
    """By row."""

    means: Floats
    # The linear predictor, less the offset, and less its value at the mean training row. So the
    # folds' intercepts, which move against the rows that they hold out, don't bias the slope.
    linear: Floats
    survival: Floats  # the chance of reaching the horizon, if there is one

    @classmethod
    def of(
        cls, horizon: float | None, predictor: Predictor, training: Design, rows: Design
    ) -> Self:
        mixture, family = predictor.mixture, predictor.schema.traits
        x, survival = rows.x[:, mixture.columns], np.full(rows.n_rows, np.nan)
        means = mixture.means(x, rows.offset)
        if horizon is not None:
            place = x, rows.offset, rows.strata, np.array([horizon])
            survival = mixture.survival(predictor._baselines, *place)[:, 0]
        centre = np.average(training.x[:, mixture.columns], axis=0, weights=training.row_weights)
        offset = None if training.offset is None else np.array([training.mean(training.offset)])
        linear = _link(family, means) - _link(family, mixture.means(centre[None], offset))
        if offset is not None and rows.offset is not None:
            linear -= rows.offset - offset
        return cls(means, linear, survival)


@dataclass(frozen=True, eq=False)
class HeldOut:
    """Rows beside their predictions. A row appears once for each repeat."""

    schema: Schema
    theta: float
    horizon: float | None
    observed: Observed
    predictions: Predictions
    folds: Integers
    clusters: Integers | None = None

    def take(self, rows: np.ndarray) -> Self:
        return replace(
            self,
            observed=self.observed.take(rows),
            predictions=Predictions(*(values[rows] for values in self.predictions)),
            folds=self.folds[rows],
            clusters=None if self.clusters is None else self.clusters[rows],
        )

    def measure(self) -> dict[str, float]:
        family, observed, means = self.schema.traits, self.observed, self.predictions.means
        if family.is_survival:
            values = {"concordance": self._ranking()}
            if self.horizon is not None:
                survival = self.predictions.survival
                values["brier"] = metrics.brier_score(observed, survival, self.horizon)
        else:
            values = family.metrics(observed, means, self.theta)
        if "auc" in values:
            values["auc"] = self._ranking()
        if family.has_classes:
            values["brier"] = metrics.class_brier_score(observed, means)
        if not family.predictor_per_class:
            values["calibration_slope"] = self._slope()
        return values

    def standard_errors(
        self, units: Units, unit_of_row: Integers, repeats: Integers, seed: int
    ) -> Floats:
        """Of `measure`, from Rubin's Bayesian bootstrap of the units, with the predictions fixed.

        That misses the covariance of two rows that each train the other's model (Bengio and
        Grandvalet 2004). It is at most what a row adds to the variance through the models of the
        others. That part is at most all of it, and is about the variance between the repeats
        times the number of folds, since the models of two repeats differ by a fold's rows.
        """
        random, weights = np.random.default_rng(seed), self.observed.row_weights
        draws = []
        for _ in range(_REWEIGHTINGS):
            factors = random.standard_gamma(units.sizes) / units.sizes
            observed = replace(self.observed, weights=weights * factors[unit_of_row])
            draws.append(list(replace(self, observed=observed).measure().values()))
        with np.errstate(invalid="ignore"):
            variance = covariance = np.var(draws, axis=0, ddof=1) * (1 + 2 / (units.count - 1))
            if (count := int(repeats.max()) + 1) > 1:
                each = [list(self.take(repeats == at).measure().values()) for at in range(count)]
                n_folds = (self.folds.max() + 1) / count
                covariance = np.fmin(variance, n_folds * np.var(each, axis=0, ddof=1))
        return np.asarray(np.sqrt(variance + covariance))

    def _ranking(self) -> float:
        """The share of pairs that are in order, among those that one model predicted.

        Pairs from two folds would put an empty model below 0.5: its intercept is lowest in the
        fold that holds out the most events. Nor do pairs from one cluster count, which are far
        commoner within a fold than among new rows, unless there are no others.
        """
        observed, means = self.observed, self.predictions.means
        count = metrics.concordant_pairs if self.schema.traits.is_survival else metrics.auc_pairs
        pairs = count(_within(observed, self.folds), means)
        if self.clusters is not None:
            cells = self.folds * (self.clusters.max() + 1) + self.clusters
            between = pairs - count(_within(observed, cells), means)
            pairs = between if between[1] > 1e-9 * pairs[1] else pairs
        return metrics.share_in_order(pairs)

    def _slope(self) -> float:
        """The coefficient of the linear predictor, in the family's own model of these rows."""
        linear, observed = self.predictions.linear, self.observed
        size = np.abs(self.predictions.means).max() if self.schema.traits.least_squares else 1
        if not np.ptp(linear) > 1e-12 * size:
            return np.nan
        rows = replace(observed, clusters=None).vectors()
        data = Design(schema=_of_one_term(self.schema), x=linear[:, None], **rows).core()
        try:
            (fit,) = _core.fit_each(data, [[0]], _core.Control())
        except ValueError:  # the rows are too few, or have one class
            return np.nan
        is_defined = not (len(fit["unbounded"]) or len(fit["aliased"]))
        return float(fit["coefficients"][1, 0]) if is_defined else np.nan


def limits(name: str, value: float, error: float, units: int, level: float) -> tuple[float, float]:
    """Student's interval, by the delta method on a scale where the metric has no bounds."""
    from scipy import special

    if name in _SHARES and min(value, 1 - value) < 1e-12:  # no reweighting moves it
        return np.nan, np.nan
    margin = error * special.stdtrit(min(_REWEIGHTINGS, units) - 1, (1 + level) / 2)
    ends = np.array([-margin, margin])
    with np.errstate(all="ignore"):
        if name == "calibration_slope" or margin < 1e-12 * abs(value) or margin == 0:
            ends = value + ends
        elif name in _SHARES:
            ends = special.expit(special.logit(value) + ends / (value * (1 - value)))
        elif name == "r2":
            ends = 1 - (1 - value) * np.exp(-ends / (1 - value))
        else:
            ends = value * np.exp(ends / value)
    return float(ends[0]), float(ends[1])


def _of_one_term(schema: Schema) -> Schema:
    """The same family and response, with no rules for terms or weights."""
    return replace(
        schema,
        column_names=("x",),
        term_names=("x",),
        term_of_column=np.zeros(1, np.int32),
        forced=(),
        excluded=(),
        prerequisites=(),
        constraints=Constraints(),
        weighting=Weighting(),
    )


def _within(observed: Observed, groups: Integers) -> Observed:
    """With its strata divided by these groups."""
    own = np.zeros(len(groups)) if observed.strata is None else observed.strata
    return replace(observed, strata=groups * (own.max() + 1) + own)


def _link(family: Family, means: Floats) -> Floats:
    """With several classes, the log odds of not being in the first."""
    if family.least_squares:
        return means
    if not family.has_classes:
        return np.log(np.clip(means, 1e-300, 1e300))
    share = np.clip(means if means.ndim == 1 else 1 - means[:, 0], _LEAST, 1 - _LEAST)
    return np.asarray(np.log(share / (1 - share)))
