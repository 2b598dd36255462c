"""Multi-path selection the slow way: every candidate is refitted, and a draw repeats its rows.

It follows docs/method.md, and shares no code with beamstep.
"""

from dataclasses import dataclass
from functools import cache
from math import comb, log

import numpy as np
from scipy import linalg, optimize, special


class TieError(Exception):
    """A decision turns on scores too close for this oracle to order."""


@dataclass(frozen=True)
class Rows:
    X: np.ndarray
    y: np.ndarray
    weights: np.ndarray
    offset: np.ndarray
    distinct: int

    @classmethod
    def of(cls, problem, draw=None):
        count = len(problem.X)
        weights = np.ones(count) if problem.weights is None else problem.weights
        offset = np.zeros(count) if problem.offset is None else problem.offset
        rows = np.arange(count) if draw is None else np.asarray(draw)
        rows = rows[weights[rows] > 0]
        return cls(problem.X[rows], problem.y[rows], weights[rows], offset[rows], len(set(rows)))


@dataclass(frozen=True)
class Fit:
    log_likelihood: float
    parameters: int
    rank: int
    perfect: bool = False


def fit(family, rows, columns):
    """The maximum likelihood, or its limit; None if no residual degree of freedom is left."""
    x = rows.X[:, columns]
    x = x[:, np.ptp(x, axis=0) > 0]
    x = (x - x.mean(axis=0)) / x.std(axis=0)
    basis = linalg.orth(x, rcond=1e-7) * len(x) ** 0.5 if x.size else x
    rank = 1 + basis.shape[1]
    if rows.distinct <= rank:
        return None
    design = basis if family == "cox" else np.column_stack([np.ones(len(x)), basis])
    value, parameters = FITTERS[family](design, rows)
    # These likelihoods are at most 1, and approach it only under complete separation.
    perfect = family in ("binomial", "multinomial", "cox") and value > -1e-8
    return Fit(0.0 if perfect else value, parameters, rank, perfect)


def _maximise(derivatives, start):
    """Newton's method with step halving, on a concave function."""
    point, (value, gradient, curvature) = start, derivatives(start)
    for _ in range(200 if start.size else 0):
        step = np.linalg.lstsq(curvature, gradient, rcond=1e-15)[0]
        if gradient @ step < 1e-12:
            break
        for halvings in range(40):
            with np.errstate(all="ignore"):
                trial = derivatives(point + step / 2**halvings)
            if trial[0] > value and np.isfinite(trial[0]) and np.isfinite(trial[2]).all():
                point, (value, gradient, curvature) = point + step / 2**halvings, trial
                break
        else:
            break
    return point, value


def _gaussian(design, rows):
    root = np.sqrt(rows.weights)
    target = (rows.y - rows.offset) * root
    scaled = design * root[:, None]
    rss = np.sum((target - scaled @ np.linalg.lstsq(scaled, target, rcond=None)[0]) ** 2)
    count = len(target)
    value = -count / 2 * (log(2 * np.pi * rss / count) + 1) + np.log(rows.weights).sum() / 2
    return value, design.shape[1] + 1


def _classes(design, rows, classes):
    """Multinomial logit against class 0. Binomial is the case of two classes."""
    observed = np.eye(classes)[rows.y.astype(int)]
    size = design.shape[1] * (classes - 1)

    def derivatives(point):
        linear = design @ point.reshape(-1, classes - 1) + rows.offset[:, None]
        logs = special.log_softmax(np.column_stack([np.zeros(len(linear)), linear]), axis=1)
        chance = np.exp(logs)[:, 1:]
        spread = chance[:, :, None] * (np.eye(classes - 1) - chance[:, None, :])
        weighted = design * rows.weights[:, None]
        return (
            rows.weights @ (logs * observed).sum(axis=1),
            (weighted.T @ (observed[:, 1:] - chance)).ravel(),
            np.einsum("ia,ib,ikl->akbl", weighted, design, spread).reshape(size, size),
        )

    return _maximise(derivatives, np.zeros(size))[1], size


def _count_terms(linear, rows, excess):
    """The log-likelihood with variance mu + excess mu^2, which is Poisson's at excess 0."""
    y, mean = rows.y, np.exp(linear)
    rising = np.r_[0, np.cumsum(np.log1p(excess * np.arange(y.max())))][y.astype(int)]
    tail = (y + 1 / excess) * np.log1p(excess * mean) if excess else mean
    return rows.weights @ (rising + y * linear - tail - special.gammaln(y + 1))


def _counts(design, rows, excess, start):
    def derivatives(point):
        linear = design @ point + rows.offset
        mean = np.exp(linear)
        curvature = rows.weights * mean * (1 + excess * rows.y) / (1 + excess * mean) ** 2
        gradient = design.T @ (rows.weights * (rows.y - mean) / (1 + excess * mean))
        return _count_terms(linear, rows, excess), gradient, design.T * curvature @ design

    return _maximise(derivatives, start)


def _poisson(design, rows):
    return _counts(design, rows, 0, np.zeros(design.shape[1]))[1], design.shape[1]


def _negative_binomial(design, rows):
    """Alternate between the coefficients and 1 / theta, from the Poisson fit."""
    point, best = _counts(design, rows, 0, np.zeros(design.shape[1]))
    for _ in range(200):
        excess = (
            optimize.minimize_scalar(
                lambda root, linear: -_count_terms(linear, rows, root**2),
                args=(design @ point + rows.offset,),
                bounds=(0, 30),
                options={"xatol": 1e-9},
            ).x
            ** 2
        )
        point, value = _counts(design, rows, excess, point)
        gain, best = value - best, max(value, best)
        if gain < 1e-11:
            break
    return best, design.shape[1] + 1


def _cox(design, rows):
    """Efron: the l-th of d tied events faces the risk set less l / d of each of them."""
    time, event = rows.y[:, 0], rows.y[:, 1] == 1
    tied = (time[event, None] == time) & event
    order = np.tril(tied[:, event], -1).sum(axis=1)
    at_risk = (time >= time[event, None]) - tied * (order / tied.sum(axis=1))[:, None]
    mean_weight = tied @ rows.weights / tied.sum(axis=1)

    def derivatives(point):
        linear = design @ point + rows.offset
        total = special.logsumexp(linear, b=at_risk * rows.weights, axis=1)
        share = at_risk * rows.weights * np.exp(np.where(at_risk > 0, linear - total[:, None], 0))
        means, exposure = share @ design, mean_weight @ share
        return (
            (rows.weights * event) @ linear - mean_weight @ total,
            design.T @ (rows.weights * event - exposure),
            design.T * exposure @ design - means.T * mean_weight @ means,
        )

    return _maximise(derivatives, np.zeros(design.shape[1]))[1], design.shape[1]


FITTERS = {
    "gaussian": _gaussian,
    "binomial": lambda design, rows: _classes(design, rows, 2),
    "multinomial": lambda design, rows: _classes(design, rows, int(rows.y.max()) + 1),
    "poisson": _poisson,
    "negative_binomial": _negative_binomial,
    "cox": _cox,
}


def criterion_value(problem, rows, fitted, size):
    """The score of a model with `size` added terms; None where it is undefined."""
    criterion, k = problem.search.get("criterion", "aic"), fitted.parameters
    count, deviance = len(rows.y), -2 * fitted.log_likelihood
    if criterion == "aic":
        return deviance + 2 * k
    if criterion == "aicc":
        return deviance + 2 * k + 2 * k * (k + 1) / (count - k - 1) if count > k + 1 else None
    count = rows.y[:, 1].sum() if problem.family == "cox" else count
    gamma = problem.search.get("ebic_gamma", 1) if criterion == "ebic" else 0
    return deviance + k * log(count) + 2 * gamma * log(comb(len(candidates(problem)), size))


def candidates(problem):
    return [name for name in problem.terms if name not in (*problem.force, *problem.exclude)]


def can_start(problem, rows):
    """Whether the response varies enough to fit the starting model."""
    if problem.family == "cox":
        return rows.y[:, 1].any()
    if problem.family in ("binomial", "multinomial"):
        return set(rows.y) == set(Rows.of(problem).y)
    return np.ptp(rows.y - rows.offset) > 0 if problem.family == "gaussian" else rows.y.any()


def frontiers(problem, draw=None):
    """[{added terms: score}] by size, from the starting model. Empty if that can't be fitted."""
    rows = Rows.of(problem, draw)
    options = {"K": None, "eps": 1e-6, "delta": 2.0, "L": 100, "separation": "keep"}
    options |= problem.search
    most = min(len(candidates(problem)), 10) if options["K"] is None else options["K"]

    @cache
    def fitted(terms):
        columns = [column for name in (*problem.force, *terms) for column in problem.terms[name]]
        return fit(problem.family, rows, columns)

    def score(terms):
        model = fitted(terms)
        if model is None or (model.perfect and options["separation"] == "exclude"):
            return None
        return criterion_value(problem, rows, model, len(terms))

    if not can_start(problem, rows) or score(frozenset()) is None:
        return []
    found = [{frozenset(): score(frozenset())}]
    while len(found) <= most:
        survivors = {}
        for parent, parent_score in found[-1].items():
            if fitted(parent).perfect:
                continue
            children = {
                child: score(child)
                for child in (parent | {name} for name in candidates(problem) if name not in parent)
                if score(child) is not None and fitted(child).rank > fitted(parent).rank
            }
            survivors |= _surviving(children, parent_score, options["eps"], options["delta"])
        ranked = sorted(survivors, key=survivors.get)
        if options["L"] is not None and len(ranked) > options["L"]:
            _require_gap(survivors[ranked[options["L"]]], survivors[ranked[options["L"] - 1]])
        if not ranked:
            break
        found.append({terms: survivors[terms] for terms in ranked[: options["L"]]})
    return found


def _surviving(children, parent_score, eps, delta):
    best = min(children, key=children.get, default=None)
    for child, score in children.items():
        _require_gap(parent_score - score, eps)
        if child != best:
            _require_gap(score, children[best] + delta)
    return {
        child: score
        for child, score in children.items()
        if parent_score - score >= eps and score <= children[best] + delta
    }


def _require_gap(first, second):
    if abs(first - second) < 1e-7:
        raise TieError


def forest(problem):
    """{all of a model's terms, the forced ones too: its score}."""
    return {
        terms | set(problem.force): score
        for frontier in frontiers(problem)
        for terms, score in frontier.items()
    }


def stability(problem, draws):
    """{term: pi}, and the number of draws that succeeded."""
    deepest = [found[-1] for draw in draws if (found := frontiers(problem, draw))]
    shares = {
        name: np.mean([np.mean([name in terms for terms in frontier]) for frontier in deepest])
        for name in problem.terms
    }
    return shares | dict.fromkeys(problem.force, 1.0), len(deepest)


def plausible(problem, scores, pi, Delta, tau):
    """The plausible models among the forest's `scores`, best first."""
    kept = []
    for terms in sorted(scores, key=scores.get):
        added = [pi[name] for name in terms if name not in problem.force]
        if added:
            _require_gap(np.mean(added), tau)
        if scores[terms] <= min(scores.values()) + Delta and (not added or np.mean(added) >= tau):
            kept.append(terms)
    return kept
