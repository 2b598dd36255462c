"""Seeded random problems of every family, with random options."""

from dataclasses import dataclass, field

import numpy as np

FAMILIES = (
    "gaussian",
    "binomial",
    "poisson",
    "negative_binomial",
    "multinomial",
    "cox",
    "gamma",
    "tweedie",
    "ordinal",
)


@dataclass
class Problem:
    """`terms` maps each term's name to its columns of X. Cox's y has two columns.

    `table`, if given, is what a user would pass: X before factors and interactions are expanded.
    """

    family: str
    X: np.ndarray
    y: np.ndarray
    terms: dict
    weights: np.ndarray | None = None
    offset: np.ndarray | None = None
    force: tuple = ()
    exclude: tuple = ()
    search: dict = field(default_factory=dict)
    prerequisites: dict = field(default_factory=dict)
    table: object = None
    power: float | None = None

    def arguments(self):
        """X, y and the data options. Interactions need a formula."""
        if not self.prerequisites:
            X = self.X if self.table is None else self.table
            return {"X": X, "y": self.y, **self.data_options()}
        if self.family == "cox":
            left, data = "Surv(t, e)", self.table.assign(t=self.y[:, 0], e=self.y[:, 1])
        else:
            left, data = "y", self.table.assign(y=self.y)
        return {"X": f"{left} ~ {' + '.join(self.terms)}", "data": data, **self.data_options()}

    def data_options(self):
        groups = {
            name: [f"x{column}" for column in columns]
            for name, columns in self.terms.items()
            if name == "group"
        }
        return {
            "family": self.family,
            "power": self.power,
            "weights": self.weights,
            "weight_type": "likelihood",  # the oracles take the likelihood at its word
            "dispersion": 1,
            "offset": self.offset,
            "force": self.force,
            "exclude": self.exclude,
            "feature_groups": groups or None,
        }

    def options(self):
        return self.data_options() | self.search


def response(family, linear, random, power=None, dispersion=0.8):
    rows = len(linear)
    if family == "gaussian":
        return linear + random.standard_normal(rows)
    if family == "binomial":
        return (linear + random.logistic(size=rows) > 0).astype(float)
    if family == "multinomial":
        utilities = np.outer(linear, [0, 1, -1]) + random.gumbel(size=(rows, 3))
        return utilities.argmax(axis=1)
    if family == "ordinal":
        return np.digitize(linear + random.logistic(size=rows), [-1.2, 0, 1.5])
    if family == "cox":
        # Rounding makes tied times.
        time = np.ceil(20 * random.exponential(size=rows) * np.exp(-linear)) / 20
        return np.column_stack([time, random.random(rows) < 0.75])
    mean = np.exp(0.7 + 0.6 * linear)
    if family == "gamma":
        return random.gamma(1 / dispersion, dispersion * mean)
    if family == "tweedie":
        a = (power or 1.5) - 1
        claims = random.poisson(mean ** (1 - a) / (dispersion * (1 - a)))
        return random.gamma(claims * (1 - a) / a, dispersion * a * mean**a)
    if family == "negative_binomial":
        mean = mean * random.gamma(2, 1 / 2, rows)
    return random.poisson(mean).astype(float)


def simple_problem(family, rows=150, columns=6, seed=0):
    """X and y, in which the first three columns matter."""
    random = np.random.default_rng(seed)
    X = random.standard_normal((rows, columns))
    return X, response(family, X[:, :3] @ [1.0, -0.7, 0.3], random)


def random_search(random):
    criterion = str(random.choice(["aic", "aic", "aicc", "bic", "ebic"]))
    return {
        "K": int(random.integers(0, 5)) if random.random() < 1 / 3 else None,
        "eps": float(random.choice([1e-6, 1e-6, 0.5])),
        "delta": float(random.choice([0, 2, 2, 8])),
        "L": [1, 3, 100, None][random.integers(4)],
        "criterion": criterion,
        "ebic_gamma": 0.5 if criterion == "ebic" and random.random() < 1 / 3 else 1.0,
    }


def random_problem(seed, family):
    """Correlated columns of any scale. Each option is on in about a third of the problems."""
    random = np.random.default_rng([seed, FAMILIES.index(family)])
    rows, columns = int(random.integers(50, 120)), int(random.integers(4, 8))

    def sometimes():
        return random.random() < 1 / 3

    X = random.standard_normal((rows, columns)) + random.random() * random.normal(size=(rows, 1))
    if sometimes():
        X[:, 2] = X[:, 2] > 0
    offset = random.normal(0, 0.3, rows) if sometimes() and family != "multinomial" else None
    linear = X @ (random.normal(0, 0.5, columns) * (random.random(columns) < 0.6))
    y = response(family, linear + (0 if offset is None else offset), random)
    X = X * 10 ** random.uniform(-2, 2, columns) + random.normal(0, 10, columns)

    terms = {f"x{column}": [column] for column in range(columns)}
    if sometimes():
        terms["group"] = terms.pop("x1") + terms.pop("x3")
    names = random.permutation(list(terms)).tolist()
    search = random_search(random)
    return Problem(
        family,
        X,
        y,
        terms,
        weights=random.uniform(0.2, 3, rows) * (random.random(rows) > 0.1) if sometimes() else None,
        offset=offset,
        force=(names[0],) if sometimes() else (),
        exclude=(names[1],) if sometimes() else (),
        search=search,
        power=random.uniform(1.25, 1.95) if family == "tweedie" and sometimes() else None,
    )
