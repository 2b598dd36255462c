"""Slow, plain least squares on subsets, for the tests of the beam and the baselines."""

from itertools import combinations

import numpy as np


def regression(seed, n=60, p=7):
    """Correlated columns of unequal scale and mean, and a response that some of them explain."""
    random = np.random.default_rng(seed)
    z = random.normal(size=(n, p)) + 0.7 * random.normal(size=(n, 1))
    y = z[:, :3] @ [1, -0.8, 0.5] + random.normal(size=n) + 3
    return z * random.uniform(0.2, 5, p) + random.normal(size=p) * 3, y


def least_squares(X, y, subset, weights=None):
    """Return the RSS, and the intercept and slopes with zeros outside the subset."""
    roots = np.sqrt(np.ones(len(y)) if weights is None else weights)
    design = np.column_stack((np.ones(len(y)), X[:, list(subset)])) * roots[:, None]
    solution = np.linalg.lstsq(design, y * roots, rcond=None)[0]
    coefficients = np.zeros(1 + X.shape[1])
    coefficients[[0, *(1 + column for column in subset)]] = solution
    return np.sum((y * roots - design @ solution) ** 2), coefficients


def plain_beam(X, y, width, max_size, weights=None, forced=()):
    """Return each size's subsets, best first."""
    beams = [[tuple(forced)]]
    for _ in range(max_size):
        children = {
            tuple(sorted({*parent, column}))
            for parent in beams[-1]
            for column in range(X.shape[1])
            if column not in parent
        }
        beams.append(sorted(children, key=lambda s: least_squares(X, y, s, weights)[0])[:width])
    return beams


def all_subsets(p):
    return [subset for size in range(p + 1) for subset in combinations(range(p), size)]


def named(subset):
    return tuple(f"x{column}" for column in subset)


def stacked(path):
    """Each candidate's intercept and slopes."""
    return np.column_stack((path.intercept, path.coef))


def response(family, X, seed=0):
    """A response of any family that depends on the first two columns."""
    random = np.random.default_rng(seed)
    z = (X[:, :2] - X[:, :2].mean(axis=0)) / X[:, :2].std(axis=0)
    linear = z @ [0.9, -0.9]
    if family == "gaussian":
        return linear + random.normal(size=len(X))
    if family == "binomial":
        return np.where(1.5 * linear + random.logistic(size=len(X)) > 0, "yes", "no")
    if family in ("multinomial", "ordinal"):
        return np.digitize(2 * linear + random.logistic(size=len(X)), [-1, 1])
    if family == "cox":
        return np.column_stack((random.exponential(np.exp(-linear)), random.random(len(X)) < 0.8))
    if family in ("gamma", "tweedie"):
        return random.gamma(2 if family == "gamma" else random.poisson(2, len(X)), np.exp(linear))
    spread = random.gamma(3, 1 / 3, len(X)) if family == "negative_binomial" else 1
    return random.poisson(np.exp(1 + linear) * spread)
