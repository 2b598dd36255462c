"""The confusion metrics of one model."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from beamstep import metrics
from beamstep.results.model import Model
from beamstep.results.multipath import MultiPathResult
from beamstep.results.plausible import PlausibleModels
from beamstep.results.prediction import check_cutoff

if TYPE_CHECKING:
    import pandas as pd


def confusion_metrics(
    result: MultiPathResult | PlausibleModels | Model,
    model_index: int = 0,
    cutoff: float = 0.5,
    X: Any = None,
    y: Any = None,
    *,
    weights: Any = None,
    offset: Any = None,
) -> pd.Series:
    """The confusion metrics of one binomial model, which predicts the event at >= `cutoff`.

    Args:
        result: From `multipath_aic`, `plausible_models` or `fit`.
        model_index: Which plausible model. 0 is the best.
        cutoff: The least probability at which the event is predicted.
        X: Held-out rows. By default the training rows are used.
        y: Their response, unless `X` holds it.
        weights: Their weights.
        offset: Their offset, if the model has one.

    Returns:
        Prevalence, accuracy, sensitivity, specificity, false discovery rate and diagnostic odds
        ratio, in a Series named "held-out" or "training".
    """
    import pandas as pd

    if isinstance(result, MultiPathResult | PlausibleModels):
        model = result.model(model_index)
    elif not isinstance(result, Model):
        kind = type(result).__name__
        raise TypeError(f"result must come from multipath_aic, plausible_models or fit: {kind}.")
    elif model_index == 0:
        model = result
    else:
        raise ValueError(f"model_index is {model_index!r}, but result is a single model.")
    if model.schema.traits.response != "binary":
        raise ValueError(
            f"Confusion metrics need family='binomial', not {model.schema.family!r}. "
            "Use result.evaluate() for the metrics of other families."
        )
    observed, probability = model.observed_and_predicted(X, y, weights=weights, offset=offset)
    values = metrics.confusion(observed, probability, check_cutoff(cutoff))
    return pd.Series(values, name="training" if X is None else "held-out")
