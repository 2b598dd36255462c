"""Refitting a chosen model in statsmodels."""

from typing import Any

import numpy as np
import pandas as pd
import statsmodels.api as sm

from beamstep.results.labels import INTERCEPT
from beamstep.results.training import Rows


def refit_in_statsmodels(family: str, rows: Rows, names: tuple[str, ...], theta: float) -> Any:
    """Return statsmodels' fitted results. The negative binomial's theta is held fixed."""
    y, weights, offset = rows.observed.y.copy(), rows.observed.weights, rows.offset
    if weights is not None and family in ("cox", "multinomial"):
        raise ValueError(f"statsmodels has no weighted {family} model. Use model.coefficients().")
    x = pd.DataFrame(rows.x, columns=list(names))
    if family == "cox":
        if not names:
            raise ValueError("statsmodels can't fit a Cox model that has no terms.")
        return sm.PHReg(y, x, status=rows.observed.event, offset=offset, ties="efron").fit()
    x.insert(0, INTERCEPT, 1.0, allow_duplicates=True)
    if family == "multinomial":
        return sm.MNLogit(y, x).fit(disp=False)
    if family == "gaussian":
        y = y if offset is None else y - offset
        return (sm.OLS(y, x) if weights is None else sm.WLS(y, x, weights=weights)).fit()
    if family == "binomial":
        distribution = sm.families.Binomial()
    elif family == "poisson" or np.isinf(theta):
        distribution = sm.families.Poisson()
    else:
        distribution = sm.families.NegativeBinomial(alpha=1 / theta)
    return sm.GLM(y, x, family=distribution, offset=offset, freq_weights=weights).fit()
