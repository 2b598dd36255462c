"""Small seeded problems that combine random options with the data that breaks fitters."""

from itertools import product

import numpy as np
import pandas as pd

from tests.problems import FAMILIES, Problem, random_search, response

# The share of problems that have each trait, in the families for which it has a meaning.
TRAITS = {
    "weights": 0.3,
    "offset": 0.25,
    "force": 0.25,
    "exclude": 0.2,
    "group": 0.2,
    "factor with rare levels": 0.25,
    "interaction": 0.2,
    "strong signal": 0.2,
    "quasi-separation": 0.15,
    "duplicate": 0.15,
    "near-duplicate": 0.1,
    "dependent column": 0.1,
    "outliers": 0.15,
    "extreme weights": 0.12,
    "few rows": 0.12,
    "wide": 0.02,
    "tied times": 0.5,
    "huge counts": 0.2,
    "poisson limit": 0.3,
    "separation excluded": 0.25,
}
OWN_TRAITS = {
    "gaussian": {"wide": 0.1},  # only its searches choose between the Gram matrix and its columns
    "gamma": {"any units and dispersion": 0.5},
    "tweedie": {"any units and dispersion": 0.5, "any power": 0.5},
    "ordinal": {"many grades": 0.3},
}
ONLY_IN = {
    "offset": set(FAMILIES) - {"multinomial"},
    "quasi-separation": set(FAMILIES) - {"gaussian", "gamma"},
    "tied times": {"cox"},
    "huge counts": {"poisson", "negative_binomial"},
    "poisson limit": {"negative_binomial"},
    "separation excluded": {"binomial", "multinomial", "cox", "ordinal"},
}
LOG_LINK = ONLY_IN["huge counts"] | {"gamma", "tweedie"}


def hard_problem(seed, family=None):
    """The problem and its traits. By default the first six families take turns."""
    random = np.random.default_rng([seed, 1])
    family = family or FAMILIES[seed % 6]
    shares = TRAITS | OWN_TRAITS.get(family, {})
    traits = {
        trait
        for trait, share in shares.items()
        if random.random() < share and family in ONLY_IN.get(trait, FAMILIES)
    }
    rows = int(random.integers(5, 12) if "few rows" in traits else random.integers(25, 70))
    columns = int(random.integers(4, 8 if family == "gaussian" else 5))
    if "wide" in traits:
        columns = int(random.integers(90, 130) if family == "gaussian" else random.integers(15, 25))

    X = _columns(rows, columns, traits, random)
    levels = random.choice(4, rows, p=[0.55, 0.35, 0.06, 0.04])
    linear = np.clip(X[:, :4], -3, 3) @ (random.normal(0, 0.7, 4) * (random.random(4) < 0.7))
    linear += 0.6 * levels * ("factor with rare levels" in traits)
    linear += 0.7 * np.tanh(X[:, 0] * X[:, 1]) * ("interaction" in traits)
    if "strong signal" in traits:
        linear *= 2.5 if family in LOG_LINK else 10 ** random.uniform(0.5, 2)
    offset = random.normal(0, 0.4, rows) if "offset" in traits else None
    power = random.uniform(1.1, 1.99) if "any power" in traits else None
    y = _response(family, linear + (0 if offset is None else offset), power, traits, random)
    if "quasi-separation" in traits:
        # The column marks some of the rows with the lowest response.
        lowest = y[:, 1] == 0 if family == "cox" else y == y.min()
        X[:, 3] = lowest & (random.random(rows) < 0.5)
    X = (X + random.normal(0, 10, columns)) * 10 ** random.uniform(-3, 3, columns)

    terms = {f"x{column}": [column] for column in range(columns)}
    problem = Problem(family, X, y, terms, _weights(rows, traits, random), offset, power=power)
    _add_terms(problem, levels, traits, random)
    problem.search = random_search(random)
    if "separation excluded" in traits:
        problem.search["separation"] = "exclude"
    if "wide" in traits:
        problem.search |= {"K": int(random.integers(2, 4)), "L": int(random.integers(1, 3))}
    return problem, traits


def _columns(rows, columns, traits, random):
    X = random.standard_normal((rows, columns)) + random.random() * random.normal(size=(rows, 1))
    if "outliers" in traits:
        X[random.integers(rows, size=3), random.integers(4, size=3)] *= 10 ** random.uniform(1, 3)
    if "dependent column" in traits:
        X[:, 3] = X[:, 0] - 2 * X[:, 1]
    if "near-duplicate" in traits:
        X[:, 1] = X[:, 0] + X[:, 0].std() * 10 ** random.uniform(-3, -1) * random.normal(size=rows)
    if "duplicate" in traits:
        X[:, 2] = -X[:, 0]
    return X


def _response(family, linear, power, traits, random):
    rows = len(linear)
    if family == "cox":
        time = np.argsort(np.argsort(np.log(random.exponential(size=rows)) - linear))
        tied = time // random.integers(2, 12) if "tied times" in traits else time
        return np.column_stack([tied, random.random(rows) < random.uniform(0.2, 1)]).astype(float)
    if family in LOG_LINK:
        linear = np.clip(linear, -8, 8) + random.uniform(10, 28) * ("huge counts" in traits)
    y = response("poisson" if "poisson limit" in traits else family, linear, random)
    if "any units and dispersion" in traits:
        y = response(family, linear, random, power, 10 ** random.uniform(-3, 0.7))
        y *= 10 ** random.uniform(-9, 9)
    if "many grades" in traits:
        y = np.argsort(np.argsort(linear + random.logistic(size=rows))) // random.integers(2, 6)
    if "outliers" in traits and family not in ("binomial", "multinomial", "ordinal"):
        y[random.integers(rows)] *= 30
    return np.unique(y, return_inverse=True)[1] if family in ("multinomial", "ordinal") else y


def _weights(rows, traits, random):
    if "extreme weights" in traits:
        return 10 ** random.uniform(-3, 3, rows)
    if "weights" in traits:
        scale = random.choice([0.02, 1, 1, 50])
        return scale * random.uniform(0.2, 3, rows) * (random.random(rows) > 0.1)
    return None


def _add_terms(problem, levels, traits, random):
    """Groups, factors and interactions, which beamstep gets as a user would give them."""
    frame = pd.DataFrame(problem.X, columns=list(problem.terms))
    terms = problem.terms

    def add(name, values):
        terms[name] = list(range(problem.X.shape[1], problem.X.shape[1] + len(values)))
        problem.X = np.column_stack([problem.X, *values])

    if "factor with rare levels" in traits and len(set(levels)) > 1:
        add("f", [levels == level for level in np.unique(levels)[1:]])
        problem.table = frame.assign(f=pd.Categorical(levels))
    if "interaction" in traits:
        parts = ("x0", "f" if "f" in terms and random.random() < 0.5 else "x1")
        pairs = product(*(terms[part] for part in parts))
        add(":".join(parts), [problem.X[:, left] * problem.X[:, right] for left, right in pairs])
        problem.prerequisites = {":".join(parts): parts}
        problem.table = frame if problem.table is None else problem.table
    elif "group" in traits:
        terms["x1"] += terms.pop("x3")
        problem.terms = {"group" if name == "x1" else name: at for name, at in terms.items()}

    needed = {part for parts in problem.prerequisites.values() for part in parts}
    names = random.permutation([name for name in problem.terms if ":" not in name]).tolist()
    problem.force = (names.pop(),) if "force" in traits else ()
    free = [name for name in names if name not in needed]
    problem.exclude = (free[0],) if "exclude" in traits and free else ()
