"""Refitting a chosen model in statsmodels."""

from typing import Any

from beamstep.families import Family
from beamstep.results.base import pd
from beamstep.results.labels import INTERCEPT
from beamstep.results.training import Rows


def refit_in_statsmodels(family: Family, rows: Rows, names: tuple[str, ...], theta: float) -> Any:
    """Return statsmodels' fitted results. The negative binomial's theta is held fixed."""
    import statsmodels.api as sm

    y, weights, offset = rows.observed.y.copy(), rows.observed.weights, rows.offset
    if weights is not None and family.statsmodels is None:
        raise ValueError(
            f"statsmodels has no weighted {family.name} model. Use model.coefficients()."
        )
    x = pd.DataFrame(rows.x, columns=list(names))
    if family.is_survival:
        if not names:
            raise ValueError("statsmodels can't fit a Cox model that has no terms.")
        return sm.PHReg(y, x, status=rows.observed.event, offset=offset, ties="efron").fit()
    x.insert(0, INTERCEPT, 1.0, allow_duplicates=True)
    if family.predictor_per_class:
        return sm.MNLogit(y, x).fit(disp=False)
    if family.least_squares:
        y = y if offset is None else y - offset
        return (sm.OLS(y, x) if weights is None else sm.WLS(y, x, weights=weights)).fit()
    if family.statsmodels is None:
        raise ValueError(f"statsmodels has no {family.name} model. Use model.coefficients().")
    distribution = family.statsmodels(sm.families, theta)
    return sm.GLM(y, x, family=distribution, offset=offset, freq_weights=weights).fit()
