"""The multinomial likelihood in 100-digit arithmetic, to judge fits that strain doubles."""

import mpmath
import numpy as np

DIGITS = 100
# Where there is no maximum, the gain still to come is about the decrement.
LEAST_DECREMENT = 1e-14
# Far below any real curvature. It keeps aliased and separated directions solvable.
RIDGE = 1e-60


def multinomial_log_likelihood(X, y, weights):
    """The supremum, by Newton's method with step halving. The likelihood is concave."""
    with mpmath.workdps(DIGITS):
        precise = np.vectorize(mpmath.mpf, otypes=[object])
        design, weights = precise(np.column_stack([np.ones(len(X)), X])), precise(weights)
        observed = y[:, None] == np.unique(y)
        others = range(1, observed.shape[1])

        def evaluate(point):
            odds = np.vectorize(mpmath.exp)(np.column_stack([0 * weights, design @ point.T]))
            chance = odds / odds.sum(axis=1, keepdims=True)
            return weights @ np.vectorize(mpmath.log)(chance[observed]), chance

        point = precise(np.zeros((len(others), design.shape[1])))
        value, chance = evaluate(point)
        while True:
            gradient = ((observed - chance)[:, 1:].T * weights @ design).ravel()
            spread = [[chance[:, j] * (int(j == k) - chance[:, k]) for k in others] for j in others]
            blocks = [[design.T * (weights * each) @ design for each in row] for row in spread]
            curvature = mpmath.matrix(np.block(blocks).tolist()) + mpmath.eye(point.size) * RIDGE
            step = np.array(list(mpmath.lu_solve(curvature, gradient.tolist())))
            if gradient @ step < LEAST_DECREMENT:
                return float(value)
            step = step.reshape(point.shape)
            while (trial := evaluate(point + step))[0] <= value:
                step /= 2
            point, (value, chance) = point + step, trial
