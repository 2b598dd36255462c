"""One fit from those to several imputations, by Rubin's rules (Rubin 1987, section 3.3)."""

from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np

from beamstep import _core

_AVERAGED = ("log_likelihood", "deviance", "aic", "bic", "dispersion", "overdispersion")


def pool(fits: Sequence[Any], events: float | None) -> "_core.Fit":
    """The mean estimate, whose covariance is T = W + (1 + 1/m) B.

    W is the mean of the m covariances, and B the covariance of the m estimates. `events` stands
    for the rows in a Cox model's degrees of freedom.
    """
    m, fit = len(fits), fits[0].copy()
    estimates = np.array([each["coefficients"].ravel() for each in fits])
    deviations = estimates - estimates.mean(axis=0)
    between = (1 + 1 / m) * deviations.T @ deviations / (m - 1)
    total = sum(each["covariance"] for each in fits) / m + between
    fit.update({name: sum(each[name] for each in fits) / m for name in _AVERAGED})
    fit.update(
        coefficients=estimates.mean(axis=0).reshape(fit["coefficients"].shape),
        covariance=total,
        between=between,
        aliased=reduce(np.intersect1d, [each["aliased"] for each in fits]),
        unbounded=reduce(np.union1d, [each["unbounded"] for each in fits]),
        perfect=any(each["perfect"] for each in fits),
        rank=max(each["rank"] for each in fits),
    )
    if any(len(each["shrunk"]) for each in fits):
        own = [each["shrunk"] if len(each["shrunk"]) else each["coefficients"] for each in fits]
        fit["shrunk"] = np.mean([np.ravel(each) for each in own], axis=0)

    # Barnard and Rubin (1999), from each coefficient's share of variance that is due to the gaps.
    units = fit["robust_units"] or (fit["observations"] if events is None else events + 1)
    complete, variances = max(units - fit["rank"], 1), total.diagonal()
    share = between.diagonal() / np.where(variances > 0, variances, 1)
    observed = (complete + 1) / (complete + 3) * complete * (1 - share)
    fit["freedom"] = (m - 1) * observed / (m - 1 + share**2 * observed)
    pooled: _core.Fit = fit
    return pooled


def variance_ratio(fit: "_core.Fit", positions: Any) -> float:
    """T over W of some coefficients, averaged as 1 + tr(B W^-1) / k (Li and others 1991)."""
    within = fit["covariance"] - fit["between"]
    own = np.setdiff1d(positions[within.diagonal()[positions] > 0], fit["unbounded"])
    if not len(own):
        return 1.0
    block, errors = np.ix_(own, own), np.sqrt(within.diagonal()[own])
    scales = np.outer(errors, errors)
    # An ordinal model repeats each slope for every threshold, so k is the rank.
    between = fit["between"][block] / scales
    ratios, _, rank, _ = np.linalg.lstsq(within[block] / scales, between, rcond=1e-10)
    return 1 + max(float(np.trace(ratios)), 0) / int(rank)
