"""Each family's maximum likelihood, by plain dense algebra. It shares no code with beamstep.

A fitter takes an orthonormal design and the rows, and returns the log-likelihood (or its limit,
where there is no maximum) and the number of parameters.
"""

from functools import partial
from math import log, pi

import numpy as np
from scipy import optimize, special, stats


class BeyondDoublesError(Exception):
    """The coefficients are so large that they magnify the rounding of the design."""


def _maximise(derivatives, point, has_left=lambda point: False):
    """Newton's method, with a bound on the step along each of the curvature's directions.

    It goes uphill also where the function is not concave.
    """
    value, gradient, curvature = derivatives(point)
    bound = 10.0
    for _ in range(500 if point.size else 0):
        bends, directions = np.linalg.eigh(curvature)
        slopes = gradient @ directions
        lengths = slopes / (abs(bends) + 1e-17 * abs(bends).max() + 1e-100)
        if slopes @ lengths < 1e-12 + 1e-15 * abs(value) or has_left(point):
            break
        for _ in range(25):
            moved = point + directions @ lengths.clip(-bound, bound)
            trial = derivatives(moved)
            if value < trial[0] < np.inf and np.isfinite(trial[2].sum()):
                point, (value, gradient, curvature), bound = moved, trial, 4 * bound
                break
            bound = min(bound, abs(lengths).max()) / 3
        else:
            break
    return point, value


def _least_squares(design, target, weights):
    root = np.sqrt(weights)
    return np.linalg.lstsq(design * root[:, None], target * root, rcond=None)[0]


def _gaussian(design, rows):
    target, count = rows.y - rows.offset, len(design)
    rss = rows.weights @ (target - design @ _least_squares(design, target, rows.weights)) ** 2
    value = -count / 2 * (log(2 * pi * rss / count) + 1) + np.log(rows.weights).sum() / 2
    return value, design.shape[1] + 1


def _binomial(design, rows):
    sign = 2 * rows.y - 1

    def derivatives(point):
        margin = sign * (design @ point + rows.offset)
        missed = rows.weights * special.expit(-margin)
        return (
            rows.weights @ special.log_expit(margin),
            (sign * missed) @ design,
            design.T * (missed * special.expit(margin)) @ design,
        )

    return _maximise(derivatives, np.zeros(design.shape[1]))[1], design.shape[1]


def _multinomial(design, rows):
    """Logits against the first class. One that the rows lack has no parameters."""
    observed = rows.y[:, None] == np.unique(rows.y)
    others = observed.shape[1] - 1
    size = design.shape[1] * others
    weighted = design * rows.weights[:, None]
    products = (weighted[:, :, None] * design[:, None, :]).reshape(len(design), -1).T
    identity, linear = np.eye(others), np.zeros(observed.shape)

    def derivatives(point):
        linear[:, 1:] = design @ point.reshape(-1, others)
        logs = linear - linear.max(axis=1, keepdims=True)
        logs -= np.logaddexp.reduce(logs, axis=1, keepdims=True)
        chance = np.exp(logs[:, 1:])
        rest = -np.expm1(logs[:, 1:])
        spread = chance[:, :, None] * np.where(identity, rest[:, None, :], -chance[:, None, :])
        blocks = (products @ spread.reshape(len(design), -1)).reshape(
            -1, design.shape[1], others, others
        )
        return (
            (rows.weights @ (logs * observed)).sum(),
            (weighted.T @ np.where(observed[:, 1:], rest, -chance)).ravel(),
            blocks.transpose(0, 2, 1, 3).reshape(size, size),
        )

    point, value = _maximise(derivatives, np.zeros(size))
    # Past 1e5, the value can be off by more than the comparisons allow, in either direction.
    if abs(point).max() > 1e5 and value < -1e-8:
        raise BeyondDoublesError
    return value, size


def _stirling_error(x):
    """log x! less Stirling's formula. Densities written with it keep their digits at any count."""
    square = 1 / x**2
    series = (1 / 12 - (1 / 360 - (1 / 1260 - square / 1680) * square) * square) / x
    direct = special.gammaln(x + 1) - (x + 0.5) * np.log(x) + x - log(2 * pi) / 2
    return np.where(x > 20, series, direct)


def _poisson_fit(design, rows):
    y, weights = rows.y, rows.weights
    whole = np.maximum(y, 1)
    log_y = np.log(whole)
    saturated = -(weights * (y > 0)) @ (_stirling_error(whole) + np.log(2 * pi * whole) / 2)

    def derivatives(point):
        linear = design @ point + rows.offset
        mean, gap = np.exp(linear), linear - log_y
        loss = np.where(y > 0, y * (np.expm1(gap) - gap), mean)
        curvature = design.T * (weights * mean) @ design
        return saturated - weights @ loss, (weights * (y - mean)) @ design, curvature

    return _maximise(derivatives, _flat_start(design, rows))


def _flat_start(design, rows):
    level = (rows.weights @ rows.y) / (rows.weights @ np.exp(rows.offset))
    return np.r_[log(level), np.zeros(design.shape[1] - 1)]


def _poisson(design, rows):
    return _poisson_fit(design, rows)[1], design.shape[1]


def _log_ratio(top, bottom, difference):
    """log(top / bottom), given top - bottom."""
    change = difference / bottom
    return np.where(change > -0.5, np.log1p(change), np.log(top / bottom))


def _held_back(linear):
    """A mean that does not overflow, and the log of the factor that it lacks."""
    held = linear.clip(-200, 200)
    return np.exp(held), linear - held


def _negative_binomial_value(linear, theta, rows):
    y, whole = rows.y, np.maximum(rows.y, 1)
    mean, rest = _held_back(linear)
    errors = _stirling_error(whole + theta) - _stirling_error(theta) - _stirling_error(whole)
    saturated = (y > 0) * (errors - np.log(2 * pi * whole * (1 + whole / theta)) / 2)
    own = _log_ratio(mean * (y + theta), whole * (mean + theta), theta * (mean - y))
    pooled = _log_ratio(y + theta, mean + theta, y - mean)
    tails = np.where(rest > 0, -theta, y) * rest
    return (saturated + np.where(y > 0, y * own, 0) + theta * pooled + tails) @ rows.weights


def _negative_binomial(design, rows):
    """Newton's method in the coefficients and log theta at once.

    There can be several maxima, so it starts from each peak of the profile in theta.
    """
    y, weights, size = rows.y, rows.weights, design.shape[1]

    def derivatives(point):
        linear, theta = design @ point[:-1] + rows.offset, np.exp(point[-1])
        mean, rest = _held_back(linear)
        total = mean + theta
        excess, share = (y - mean) / total, weights * theta * mean / total
        digammas = special.digamma(y + theta) - special.digamma(theta)
        slope = theta * weights @ (digammas - np.log1p(mean / theta) - rest.clip(0) - excess)
        trigammas = special.zeta(2, y + theta) - special.zeta(2, theta)
        curvature = np.empty((size + 1, size + 1))
        curvature[:-1, :-1] = design.T * (share * (1 + excess)) @ design
        curvature[-1, :-1] = curvature[:-1, -1] = -(share * excess) @ design
        curvature[-1, -1] = -slope - theta**2 * weights @ (
            trigammas + (mean / theta + excess) / total
        )
        gradient = np.append((weights * theta * excess) @ design, slope)
        return _negative_binomial_value(linear, theta, rows), gradient, curvature

    def climb(start, theta):
        largest = log(1e6 * y.max())
        return _maximise(derivatives, np.append(start, log(theta)), lambda at: at[-1] > largest)[1]

    def at_fixed(theta, point):
        linear = design @ point + rows.offset
        mean, _ = _held_back(linear)
        share = weights * theta / (mean + theta)
        curvature = design.T * (share * mean * (y + theta) / (mean + theta)) @ design
        gradient = (share * (y - mean)) @ design
        return _negative_binomial_value(linear, theta, rows), gradient, curvature

    thetas = np.exp(np.arange(log(0.01), log(1e3 * y.max()), log(2.5)))
    points, profile = [_flat_start(design, rows)], []
    for theta in thetas:
        point, value = _maximise(partial(at_fixed, theta), points[-1])
        points.append(point)
        profile.append(value)
    poisson = _poisson_fit(design, rows)[1]
    padded = np.r_[-np.inf, profile, poisson]
    peaks = np.flatnonzero((profile > padded[:-2]) & (profile >= padded[2:]))
    return max([poisson, *(climb(points[at + 1], thetas[at]) for at in peaks)]), size + 1


def _cox(design, rows):
    """Efron: the l-th of d tied events faces the risk set less l / d of each of them."""
    time, event = rows.y[:, 0], rows.y[:, 1] == 1
    tied = (time[event, None] == time) & event
    order = np.tril(tied[:, event], -1).sum(axis=1)
    at_risk = (time >= time[event, None]) - tied * (order / tied.sum(axis=1))[:, None]
    log_risk = np.log(at_risk * rows.weights)
    mean_weight = tied @ rows.weights / tied.sum(axis=1)

    def derivatives(point):
        linear = design @ point + rows.offset
        logs = log_risk + linear
        top = logs.max(axis=1)
        share = np.exp(logs - top[:, None])
        total = share.sum(axis=1)
        share /= total[:, None]
        means, exposure = share @ design, mean_weight @ share
        return (
            (rows.weights * event) @ linear - mean_weight @ (top + np.log(total)),
            design.T @ (rows.weights * event - exposure),
            design.T * exposure @ design - means.T * mean_weight @ means,
        )

    return _maximise(derivatives, np.zeros(design.shape[1]))[1], design.shape[1]


def _amounts(design, rows, power):
    """The fitted means and the deviance, of y over its mean."""
    scale = np.average(rows.y, weights=rows.weights)
    y, weights = rows.y / scale, rows.weights / rows.weights.mean()

    def deviance(mean):
        if power == 2:
            return 2 * weights @ (y / mean - 1 - np.log(y / mean))
        parts = y ** (2 - power) / (2 - power) - y * mean ** (1 - power)
        return 2 * weights @ (parts / (1 - power) + mean ** (2 - power) / (2 - power))

    def derivatives(point, unit):
        mean = np.exp(design @ point + rows.offset)
        share = weights * mean ** (1 - power) / unit
        curvature = design.T * (share * ((power - 1) * y + (2 - power) * mean)) @ design
        return -deviance(mean) / (2 * unit), (share * (y - mean)) @ design, curvature

    point, value = _maximise(partial(derivatives, unit=1), np.zeros(design.shape[1]))
    point, _ = _maximise(partial(derivatives, unit=abs(value) / len(y) + 1e-12), point)
    mean = np.exp(design @ point + rows.offset)
    return mean * scale, deviance(mean) * scale ** (2 - power) * rows.weights.mean()


def _gamma(design, rows):
    """The dispersion is the mean deviance."""
    mean, deviance = _amounts(design, rows, 2)
    shape = rows.weights.sum() / deviance
    return rows.weights @ stats.gamma.logpdf(rows.y, shape, scale=mean / shape), design.shape[1] + 1


def tweedie_log_density(y, mean, dispersion, power):
    """Of a Poisson number of gamma amounts, summed over the numbers that could give each y."""
    a, b = power - 1, 2 - power
    rate, likeliest = mean**b / (dispersion * b), y**b / (dispersion * b)
    first = np.maximum(np.floor(likeliest - 9 * np.sqrt(likeliest)), 1)
    counts = first + np.arange(25 + 18 * np.sqrt(likeliest.max()))[:, None]
    shape, scaled = counts * b / a, np.where(y > 0, y, 1) / (dispersion * a * mean**a)
    terms = counts * np.log(rate) - special.gammaln(counts + 1)
    terms += shape * np.log(scaled) - scaled - special.gammaln(shape)
    return np.where(y > 0, special.logsumexp(terms, axis=0) - np.log(y + (y == 0)), 0) - rate


def _tweedie(design, rows):
    """The dispersion is the maximum likelihood estimate. Near a power of 1 it has rivals."""
    mean, deviance = _amounts(design, rows, rows.power)
    usual = deviance / (rows.weights @ (rows.y > 0))
    if rows.y.max() ** (2 - rows.power) / (2 - rows.power) > 3e5 * usual:
        raise BeyondDoublesError  # the terms of the series cancel

    def loss(logarithm):
        dispersion = usual * np.exp(logarithm)
        return -rows.weights @ tweedie_log_density(rows.y, mean, dispersion, rows.power)

    low = log((rows.power - 1) / 2)
    grid = np.arange(low, 1, 0.04) if rows.power < 1.25 else np.array([low / 2])
    start = grid[np.argmin(list(map(loss, grid)))]
    found = optimize.minimize_scalar(loss, (start - 0.01, start + 0.01), options={"xtol": 1e-6})
    return -found.fun, design.shape[1] + 1


def _ordinal(design, rows):
    """Newton's method in the thresholds and the slopes at once."""
    classes, y = np.unique(rows.y, return_inverse=True)
    cuts, slopes, weights = len(classes) - 1, design[:, 1:], rows.weights
    upper = np.column_stack([y[:, None] == np.arange(cuts), -slopes])
    lower = np.column_stack([y[:, None] - 1 == np.arange(cuts), -slopes])

    def derivatives(point):
        a = np.where(y < cuts, upper @ point - rows.offset, np.inf)
        b = np.where(y > 0, lower @ point - rows.offset, -np.inf)
        value = special.log_expit(a) + special.log_expit(-b) + np.log(-np.expm1(b - a))
        above, below, narrow = special.expit(-a), special.expit(b), 1 / np.expm1(a - b)
        gradient = (weights * (above + narrow)) @ upper - (weights * (below + narrow)) @ lower
        curvature = upper.T * (weights * above * special.expit(a)) @ upper
        curvature += lower.T * (weights * below * special.expit(-b)) @ lower
        curvature += (upper - lower).T * (weights * narrow * (1 + narrow)) @ (upper - lower)
        return weights @ value, gradient, curvature

    start = special.logit(np.bincount(y, weights).cumsum()[:-1] / weights.sum())
    value = _maximise(derivatives, np.r_[start, np.zeros(slopes.shape[1])])[1]
    return value, cuts + slopes.shape[1]


def separated_value(family, rows):
    """The log-likelihood that only complete separation approaches; None if there is none."""
    if family in ("binomial", "multinomial", "ordinal"):
        return 0.0
    if family != "cox":
        return None
    event = rows.y[:, 1] == 1
    untied = len(set(rows.y[event, 0])) == event.sum()
    return -rows.weights[event] @ np.log(rows.weights[event]) if untied else None


FITTERS = {
    "gaussian": _gaussian,
    "binomial": _binomial,
    "multinomial": _multinomial,
    "poisson": _poisson,
    "negative_binomial": _negative_binomial,
    "cox": _cox,
    "gamma": _gamma,
    "tweedie": _tweedie,
    "ordinal": _ordinal,
}
