"""Constrained searches by brute force, from a table of every subset's fit.

The table comes from the fitting routine, which no search uses to score. The rules and the searches
are written here from docs/constraints.md. `python -m tests.oracles.constrained 0 5000` checks those
seeds.
"""

import sys
import warnings
from itertools import chain, combinations

import numpy as np
import pandas as pd

import beamstep as bs
from beamstep import _core
from beamstep.inputs import prepare
from tests.problems import response

FAMILIES = (
    "gaussian",
    "binomial",
    "poisson",
    "gaussian",
    "cox",
    "multinomial",
    "negative_binomial",
)
EPS = 1e-6


def random_case(seed):
    """A formula, its options, and random constraints, which may contradict each other."""
    random = np.random.default_rng(seed)
    family, rows = FAMILIES[seed % len(FAMILIES)], int(random.integers(70, 140))
    z = random.normal(size=(rows, 5)) @ (np.eye(5) + 0.5 * random.normal(size=(5, 5)))
    z /= z.std(axis=0)
    frame = pd.DataFrame(z * random.uniform(0.2, 5, 5), columns=list("abcde"))
    frame["g"] = random.permutation(np.resize(list("uvw"), rows))
    linear = z @ (0.5 * random.normal(size=5) * (random.random(5) < 0.7)) + 0.4 * (frame.g == "v")
    y = response(family, linear.to_numpy(), random)
    frame[["y", "event"] if family == "cox" else "y"] = y
    terms = [*"abcde", *(["g"] * (random.random() < 0.5)), *(["a:b"] * (random.random() < 0.3))]
    formula = f"{'Surv(y, event)' if family == 'cox' else 'y'} ~ {' + '.join(terms)}"

    def some(least, most):
        return random.choice(terms, random.integers(least, most + 1), replace=False).tolist()

    options = {"family": family, "data": frame, "dispersion": 1}
    if random.random() < 0.3:
        options["force"] = [term for term in some(1, 2) if term != "a:b"]
    if random.random() < 0.4:
        options["never_together"] = [tuple(some(2, 3)) for _ in range(random.integers(1, 3))]
    if random.random() < 0.6:
        options["requires"] = {term: some(1, 2) for term in some(1, 3)}
    if random.random() < 0.4:
        options["costs"] = {term: int(random.integers(0, 5)) for term in some(2, 5)}
        options["budget"] = int(random.integers(2, 9))
    if random.random() < 0.6:
        options["signs"] = {term: int(random.choice([-1, 1])) for term in some(1, 4)}
    if random.random() < 0.2:
        options["weights"] = random.integers(1, 3, rows) if family == "gaussian" else None
    return formula, options


class Oracle:
    """Models are frozensets of names, with the forced terms."""

    def __init__(self, formula, options, criterion):
        plain = {name: options.get(name) for name in ("family", "data", "weights")}
        design = prepare(formula, **plain)
        self.options, self.schema = options, design.schema
        self.terms, self.forced = design.schema.term_names, frozenset(options.get("force", ()))
        self.requires = options.get("requires", {})
        self.parts = {"a:b": ["a", "b"]}
        free = [term for term in self.terms if term not in self.forced]
        subsets = chain.from_iterable(combinations(free, size) for size in range(len(free) + 1))
        models = [self.forced.union(subset) for subset in subsets]
        numbers = [[self.terms.index(term) for term in model] for model in models]
        self.fits = dict(
            zip(models, _core.fit_each(design.core(), numbers, _core.Control()), strict=True)
        )
        self.score = {model: fit[criterion] for model, fit in self.fits.items()}

    def needs(self, term):
        return {*self.requires.get(term, ()), *self.parts.get(term, ())}

    def closure(self, terms):
        more = set(terms).union(*map(self.needs, terms))
        return more if more == set(terms) else self.closure(more)

    def within_limits(self, model):
        groups, costs = self.options.get("never_together", ()), self.options.get("costs", {})
        return all(len(model & set(group)) <= 1 for group in groups) and sum(
            costs.get(term, 0) for term in model
        ) <= self.options.get("budget", 0)

    def has_signs(self, model, waived=()):
        fit, signs = self.fits[model], self.options.get("signs", {})
        terms = [self.terms[term] for term in self.schema.term_of_column[fit["columns"]]]
        return all(
            term in waived or (signs.get(term, 0) * slopes >= 0).all()
            for term, slopes in zip(terms, fit["coefficients"][1:], strict=True)
        )

    def counts(self, model, waived=()):
        whole = self.closure(model) == model
        return whole and self.within_limits(model) and self.has_signs(model, waived)

    def is_contradictory(self):
        rivals = [set(group) for group in self.options.get("never_together", ())]
        return (
            not self.within_limits(self.forced)
            or self.closure(self.forced) != self.forced
            or any(
                len(self.closure({term}) & group) > 1
                for term, parts in self.requires.items()
                for group in rivals
                if set(parts) - {term}
            )
        )

    def all_models(self):
        return sorted(filter(self.counts, self.fits), key=self.score.get)

    def moves(self, parent, waived):
        """Each model that counts, and is the parent plus a term and all that this requires."""
        for term in set(self.terms) - parent:
            child = parent.union(self.closure(set(self.requires.get(term, ())) - {term}), {term})
            if self.counts(child, waived):
                yield term, child

    def kept(self, parent, last, delta, waived=()):
        """The parent's children that pass the rules. Without delta it is a beam."""
        score, children = self.score, []
        for term, child in self.moves(parent, waived):
            length = len(child - parent)
            if len(child - self.forced) > last or (waived and length > 1):
                continue
            if delta is not None:
                rivals = [model for model in (parent, child - {term}) if self.counts(model)]
                if any(score[child] > score[model] - EPS for model in rivals):
                    continue
            children.append((score[parent] + (score[child] - score[parent]) / length, child))
        best = min((pace for pace, _ in children), default=0)
        return {child for pace, child in children if delta is None or pace <= best + delta}

    def greedy(self, last, width, delta=None):
        frontier, waiting = [self.forced], set()
        found = list(filter(self.counts, frontier))
        for size in range(len(self.forced) + 1, len(self.forced) + last + 1):
            waiting.update(*(self.kept(parent, last, delta) for parent in frontier))
            is_stuck = not (found or waiting)
            if is_stuck:
                waiting.update(*(self.kept(each, last, delta, self.forced) for each in frontier))
            reached = {model for model in waiting if len(model) == size}
            waiting -= reached
            frontier = sorted(reached, key=self.score.get)[:width]
            found += [] if is_stuck else frontier
        return found


def _compare(oracle, expected, search, what):
    try:
        table = search().all_models
    except ValueError as error:
        assert not expected and "signs" in str(error), (what, error)
        return
    found = list(map(frozenset, table["variables"]))
    assert len(found) == len(expected) and set(found) == set(expected), (what, found, expected)
    scores = [oracle.score[model] for model in found]
    np.testing.assert_allclose(table["score"], scores, atol=1e-5, rtol=0)


def check(seed, searches=("paths", "beam", "exact", "best")):
    """Returns whether the constraints were consistent."""
    formula, options = random_case(seed)
    random = np.random.default_rng([seed, 1])
    criterion = str(random.choice(["aic", "bic"]))
    oracle = Oracle(formula, options, criterion)
    options |= {"criterion": criterion, "n_jobs": 1 + seed % 2}
    try:
        bs.build_paths(formula, K=0, **options)
    except ValueError as error:
        if "signs" not in str(error):
            assert oracle.is_contradictory(), (seed, error)
            return False
    assert not oracle.is_contradictory(), seed

    last = min(int(random.integers(1, 8)), len(oracle.terms) - len(oracle.forced))
    width, delta = int(random.choice([1, 2, 3, 100])), float(random.choice([0, 2, 6]))
    every = [model for model in oracle.all_models() if len(model - oracle.forced) <= last]
    sized = [[model for model in every if len(model) == size] for size in range(8)]
    cases = {
        "paths": (
            oracle.greedy(last, width, delta),
            lambda: bs.build_paths(formula, K=last, L=width, delta=delta, **options),
        ),
        "beam": (
            oracle.greedy(last, width),
            lambda: bs.beam_search(formula, max_size=last, width=width, **options),
        ),
        "exact": (
            [model for model in every if oracle.score[model] <= oracle.score[every[0]] + delta],
            lambda: bs.exact_models(formula, max_size=last, Delta=delta, **options),
        ),
        "best": (
            [model for models in sized for model in models[:width]],
            lambda: bs.best_subset(formula, max_size=last, n_best=width, **options),
        ),
    }
    for name in searches:
        _compare(oracle, *cases[name], (seed, name))
    return True


if __name__ == "__main__":
    warnings.simplefilter("ignore", bs.BeamstepWarning)
    first, last, *chosen = sys.argv[1:]
    seeds = range(int(first), int(last))
    consistent = sum(check(seed, *[chosen] * bool(chosen)) for seed in seeds)
    print(f"{len(seeds)} problems agree, of which {consistent} had consistent constraints")
