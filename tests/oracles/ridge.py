"""Logistic regression under the weak prior that ranks separated models and predicts for them."""

import numpy as np
from scipy import optimize, special

PRECISION = 0.4


def shrunk_logistic(X, y, weights=1.0, offset=0.0):
    """The least penalised loss, and the intercept and slopes that reach it."""
    weights = np.broadcast_to(weights, len(y))
    mean = np.average(X, axis=0, weights=weights)
    spread = np.sqrt(np.average((X - mean) ** 2, axis=0, weights=weights))
    spread = np.where([len(set(column)) == 2 for column in X.T], np.ptp(X, axis=0) / 2, spread)
    design, sign = np.c_[np.ones(len(y)), (X - mean) / spread], 2 * y - 1
    prior = np.r_[0, np.full(X.shape[1], PRECISION)]

    def loss(point):
        margin = sign * (design @ point + offset)
        slope = prior * point - (weights * sign * special.expit(-margin)) @ design
        return prior @ point**2 / 2 - weights @ special.log_expit(margin), slope

    found = optimize.minimize(loss, np.zeros(len(prior)), jac=True, options={"gtol": 1e-10})
    slopes = found.x[1:] / spread
    return found.fun, np.r_[found.x[0] - mean @ slopes, slopes]
