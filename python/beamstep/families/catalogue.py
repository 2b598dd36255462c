"""One record for each family."""

import numpy as np

from beamstep.families.family import Family
from beamstep.metrics import Floats, Observed, auc, concordance, confusion

# Log loss counts a smaller probability as this one, so that one row can't make it infinite.
_LEAST_PROBABILITY = float(np.finfo(np.float64).eps)


def _squared_errors(y: Floats, predicted: Floats, theta: float) -> Floats:
    return np.square(y - predicted)


def _binary_deviances(y: Floats, predicted: Floats, theta: float) -> Floats:
    return -2 * np.log(np.maximum(np.where(y == 1, predicted, 1 - predicted), _LEAST_PROBABILITY))


def _class_deviances(y: Floats, predicted: Floats, theta: float) -> Floats:
    """The binomial deviance of the event that a row has the class that it has."""
    own = predicted[np.arange(len(y)), y.astype(np.intp)]
    return _binary_deviances(np.ones(len(y)), own, theta)


def _count_deviances(y: Floats, predicted: Floats, theta: float) -> Floats:
    mean = np.clip(predicted, 1e-150, 1e150)
    if np.isinf(theta):
        return np.maximum(2 * (y * _log_ratio(y, mean) - (y - mean)), 0)
    spread = (y + theta) * _log_ratio(y, mean, theta)
    return np.maximum(2 * (y * _log_ratio(y, mean) - spread), 0)


def _log_ratio(y: Floats, mean: Floats, shift: float = 0) -> Floats:
    """log((y + shift) / (mean + shift)), accurate near 1, and 0 where y + shift is 0."""
    excess = (y - mean) / (mean + shift)
    ratio = np.where(y + shift > 0, (y + shift) / (mean + shift), 1)
    return np.log1p(excess, out=np.log(ratio), where=excess > -0.5)


def _error_measures(loss: float, observed: Observed, predicted: Floats) -> dict[str, float]:
    variance = observed.mean((observed.y - observed.mean(observed.y)) ** 2)
    return {"rmse": loss**0.5, "r2": 1 - loss / variance if variance > 0 else np.nan}


def _deviance_measures(loss: float, observed: Observed, predicted: Floats) -> dict[str, float]:
    return {"deviance": loss, "rmse": observed.mean(np.square(observed.y - predicted)) ** 0.5}


def _binary_measures(loss: float, observed: Observed, predicted: Floats) -> dict[str, float]:
    return {"log_loss": loss, "auc": auc(observed, predicted)} | confusion(observed, predicted, 0.5)


def _class_measures(loss: float, observed: Observed, predicted: Floats) -> dict[str, float]:
    is_right = predicted.argmax(axis=1) == observed.y
    return {"log_loss": loss, "accuracy": observed.mean(is_right.astype(np.float64))}


_RECORDS = (
    Family(
        name="gaussian",
        response="measurement",
        least_squares=True,
        estimates_scale=True,
        loss_name="mean squared error",
        unit_deviances=_squared_errors,
        measures=_error_measures,
        perfect_fit="fits y exactly",
        perfect_consequence=(
            "Its RSS is set to the rounding level. Check that these terms are not derived from y."
        ),
        statsmodels=lambda families, _: families.Gaussian(),
    ),
    Family(
        name="binomial",
        response="binary",
        ratio="odds_ratio",
        loss_name="log loss",
        unit_deviances=_binary_deviances,
        measures=_binary_measures,
        statsmodels=lambda families, _: families.Binomial(),
    ),
    Family(
        name="poisson",
        response="count",
        ratio="rate_ratio",
        variance=lambda mean, _: mean,
        unit_deviances=_count_deviances,
        measures=_deviance_measures,
        statsmodels=lambda families, _: families.Poisson(),
    ),
    Family(
        name="negative_binomial",
        response="count",
        shape="theta",
        ratio="rate_ratio",
        variance=lambda mean, theta: mean + mean**2 / theta,
        unit_deviances=_count_deviances,
        measures=_deviance_measures,
        statsmodels=lambda families, theta: (
            families.Poisson() if np.isinf(theta) else families.NegativeBinomial(alpha=1 / theta)
        ),
    ),
    Family(
        name="multinomial",
        response="classes",
        predictor_per_class=True,
        ratio="odds_ratio",
        loss_name="log loss",
        unit_deviances=_class_deviances,
        measures=_class_measures,
    ),
    Family(
        name="cox",
        response="survival",
        ratio="hazard_ratio",
        loss_name="1 - concordance",
        unit_deviances=None,
        measures=lambda _, observed, risk: {"concordance": concordance(observed, risk)},
        perfect_fit="orders the events perfectly",
    ),
)
FAMILIES = {family.name: family for family in _RECORDS}
