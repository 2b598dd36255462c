"""Selection the slow way: every candidate is refitted, and a draw repeats its rows.

It follows docs/multipath.md, and shares no code with beamstep.
"""

from dataclasses import dataclass
from itertools import combinations, pairwise
from math import comb, log

import numpy as np

from tests.oracles import precise
from tests.oracles.likelihoods import FITTERS, BeyondDoublesError, separated_value
from tests.oracles.ridge import shrunk_logistic

DEFAULTS = {"K": None, "eps": 1e-6, "delta": 2.0, "L": 100, "separation": "keep"}


class TieError(Exception):
    """A decision turns on scores that are neither equal nor far enough apart to order."""


@dataclass(frozen=True)
class Rows:
    X: np.ndarray
    y: np.ndarray
    weights: np.ndarray
    offset: np.ndarray
    distinct: int
    power: float = 1.5

    @classmethod
    def of(cls, problem, draw=None):
        count = len(problem.X)
        weights = np.ones(count) if problem.weights is None else problem.weights
        offset = np.zeros(count) if problem.offset is None else problem.offset
        rows = np.arange(count) if draw is None else np.asarray(draw)
        rows = rows[weights[rows] > 0]
        vectors = problem.y[rows], weights[rows], offset[rows]
        return cls(problem.X[rows], *vectors, len(set(rows)), problem.power or 1.5)


@dataclass(frozen=True)
class Fit:
    log_likelihood: float
    parameters: int
    rank: int
    perfect: bool = False


def orthonormal_design(rows, columns):
    """The intercept, and a basis of the columns in the inner product of the weights."""
    x = rows.X[:, columns]
    x = x[:, (x != x[0]).any(axis=0)]
    shares = rows.weights / rows.weights.sum()
    x = x - shares @ x
    x = x / np.sqrt(shares @ x**2)
    _, lengths, directions = np.linalg.svd(x * np.sqrt(shares)[:, None], full_matrices=False)
    kept = lengths > 1e-7
    return np.column_stack([np.ones(len(x)), x @ (directions[kept].T / lengths[kept])])


def unaliased(rows, columns):
    kept = []
    for column in columns:
        if orthonormal_design(rows, [*kept, column]).shape[1] > len(kept) + 1:
            kept.append(column)
    return kept


def fit(family, rows, columns):
    """The maximum likelihood, or its limit; None if no residual degree of freedom is left."""
    if family == "cox":
        # Rows censored before the first event are in no risk set, and give no column its rank.
        at = rows.y[:, 0] >= rows.y[rows.y[:, 1] == 1, 0].min()
        rows = Rows(rows.X[at], rows.y[at], rows.weights[at], rows.offset[at], rows.distinct)
    design = orthonormal_design(rows, columns)
    rank = design.shape[1]
    if rows.distinct <= rank:
        return None
    try:
        with np.errstate(all="ignore"):
            value, parameters = FITTERS[family](design[:, 1:] if family == "cox" else design, rows)
    except BeyondDoublesError:
        X = rows.X[:, unaliased(rows, columns)]
        value = precise.multinomial_log_likelihood(X, rows.y, rows.weights)
        parameters = rank * (len(set(rows.y)) - 1)
    limit = separated_value(family, rows)
    perfect = limit is not None and value > limit - 1e-8
    return Fit(limit if perfect else value, parameters, rank, perfect)


def criterion_value(problem, rows, fitted, size):
    """The score of a model with `size` added terms; None where it is undefined."""
    criterion, k = problem.search.get("criterion", "aic"), fitted.parameters
    count = rows.y[:, 1].sum() if problem.family == "cox" else len(rows.y)
    deviance = -2 * fitted.log_likelihood
    if criterion == "aic":
        return deviance + 2 * k
    if criterion == "aicc":
        return deviance + 2 * k + 2 * k * (k + 1) / (count - k - 1) if count > k + 1 else None
    gamma = problem.search.get("ebic_gamma", 1) if criterion != "bic" else 0
    if criterion == "ebicc":
        terms = len(candidates(problem))
        penalty = k * log(count) + 2 * gamma * log(comb(terms, min(size, terms // 2)))
        spare = count - k - 1 if size else max(count - k - 1, 1)
        return deviance + penalty * count / spare if spare >= 1 else None
    return deviance + k * log(count) + 2 * gamma * log(comb(len(candidates(problem)), size))


def candidates(problem):
    return [name for name in problem.terms if name not in (*problem.force, *problem.exclude)]


def compare(first, second):
    """-1, 0 or 1. Scores that differ by rounding are equal."""
    gap, size = abs(first - second), abs(first)
    if gap < 2e-10 + 2e-14 * size:
        return 0
    if gap < 1e-7 + 1e-11 * size:
        raise TieError
    return 1 if first > second else -1


class Search:
    """The searches of one set of rows. A model is a frozenset of the terms that it adds."""

    def __init__(self, problem, draw=None):
        self.problem, self.draw, self.rows = problem, draw, Rows.of(problem, draw)
        self.options = DEFAULTS | problem.search
        self.candidates = candidates(problem)
        self._fits = {}
        self.has_open_tie = False  # whether a width cut separated models in an unknown order

    def fitted(self, terms):
        if terms not in self._fits:
            self._fits[terms] = fit(self.problem.family, self.rows, self._columns(terms))
        return self._fits[terms]

    def score(self, terms):
        """None if the model is rejected."""
        model = self.fitted(terms)
        if model is None or (model.perfect and self.options["separation"] == "exclude"):
            return None
        return criterion_value(self.problem, self.rows, model, len(terms))

    def can_start(self):
        """Whether the starting model can be fitted."""
        family, rows = self.problem.family, self.rows
        if rows.distinct < 2:
            return False
        if family == "cox":
            varies = rows.y[:, 1].any()
        elif family in ("binomial", "multinomial"):
            varies = len(set(rows.y)) > 1
        else:
            varies = np.ptp(rows.y - rows.offset) > 0 if family == "gaussian" else rows.y.any()
        return bool(varies) and self.score(frozenset()) is not None

    def frontiers(self):
        """Multi-path selection: [{model: score}] by size, best first."""
        K, eps, delta, L = (self.options[name] for name in ("K", "eps", "delta", "L"))

        def surviving(parent):
            children = {} if self.fitted(parent).perfect else self._children(parent)
            best = min(children.values(), default=0)
            return [
                child
                for child, score in children.items()
                if compare(score, self.score(parent) - eps) < 0
                and compare(score, best + delta) <= 0
            ]

        return self._grow(surviving, 10 if K is None else K, L)

    def beam(self, width, max_size):
        """[{model: score}] by size, best first."""
        return self._grow(self._children, max_size, width)

    def all_subsets(self, max_size):
        """{model: score} of each subset that an exact search may list, each judged by itself."""
        return {
            terms: self.score(terms)
            for size in range(max_size + 1)
            for terms in map(frozenset, combinations(self.candidates, size))
            if all(self._may_enter(name, terms) for name in terms)
            and self.score(terms) is not None
            and self._has_no_idle_term(terms)
        }

    def _has_no_idle_term(self, terms):
        """Each adds rank to all the others."""
        return all(self._adds_rank(name, terms) for name in terms)

    def _columns(self, terms):
        names = (*self.problem.force, *sorted(terms))
        return [column for name in names for column in self.problem.terms[name]]

    def _parts(self, name):
        return set(self.problem.prerequisites.get(name, ()))

    def _may_enter(self, name, terms):
        return self._parts(name) <= terms | set(self.problem.force)

    def _adds_rank(self, name, terms):
        others = frozenset(other for other in terms if name not in self._parts(other))
        return self.fitted(others).rank > self.fitted(others - {name}).rank

    def _children(self, parent):
        names = (name for name in self.candidates if name not in parent)
        return {
            child: score
            for child in (parent | {name} for name in names if self._may_enter(name, parent))
            if (score := self.score(child)) is not None
            and self.fitted(child).rank > self.fitted(parent).rank
        }

    def _shrunk_loss(self, terms):
        if self.problem.family != "binomial" or not self.fitted(terms).perfect:
            return 0
        rows = self.rows
        X = rows.X[:, unaliased(rows, self._columns(terms))]
        return np.float32(shrunk_logistic(X, rows.y, rows.weights, rows.offset)[0])

    def _grow(self, surviving, steps, width):
        """Among equal scores the lower shrunk loss wins, then the better parent, then the term."""
        found = [{frozenset(): self.score(frozenset())}]
        while len(found) <= steps:
            arrivals = list(dict.fromkeys(child for at in found[-1] for child in surviving(at)))
            if not arrivals:
                break
            scores = {child: self.score(child) for child in arrivals}
            level = {}
            for lower, higher in pairwise(sorted(scores.values())):
                if compare(lower, higher) == 0:
                    level[higher] = level.get(lower, lower)
            ties = {child: level.get(score, score) for child, score in scores.items()}
            ranked = sorted(arrivals, key=lambda child: (ties[child], self._shrunk_loss(child)))
            found.append({child: scores[child] for child in ranked[:width]})
            # Not reproduced here: the prior in other families, and the extensions of a perfect fit.
            if width and len(ranked) > width and self.fitted(ranked[width]).perfect:
                extends = any(self.fitted(parent).perfect for parent in found[-2])
                family = self.problem.family
                self.has_open_tie |= family != "gaussian" and (extends or family != "binomial")
        return found


def with_forced(problem, sizes):
    """{all of a model's terms, the forced ones too: its score}."""
    return {terms | set(problem.force): score for size in sizes for terms, score in size.items()}


def forest(problem):
    return with_forced(problem, Search(problem).frontiers())


def stability(problem, searches):
    """{term: pi} from a Search of each draw, and the number of draws that succeeded."""
    deepest = [search.frontiers()[-1] for search in searches if search.can_start()]
    shares = {
        name: np.mean([np.mean([name in terms for terms in frontier]) for frontier in deepest])
        for name in (problem.terms if deepest else ())
    }
    return shares | dict.fromkeys(problem.force, 1.0), len(deepest)


def plausible(problem, scores, pi, Delta, tau):
    """The plausible models among the forest's `scores`."""
    return {
        terms
        for terms, score in scores.items()
        if compare(score, min(scores.values()) + Delta) <= 0
        if not (added := [pi[name] for name in terms if name not in problem.force])
        or compare(np.mean(added), tau) >= 0
    }
