"""python -m parity.accuracy: correct digits on ill-conditioned designs, beside R's lm.

The truth is the least-squares solution of the very doubles that both are given, in rational
arithmetic.
"""

import math
from fractions import Fraction
from pathlib import Path

import numpy as np
import pandas as pd

import beamstep as bs
from parity.oracle import Oracle

MOST_DIGITS = 15


def longley():
    table = pd.read_csv(Path(__file__).with_name("data") / "longley.csv")
    return table.drop(columns="Employed").astype(float), table["Employed"].to_numpy()


def polynomial(degree, start):
    """Raw powers of 41 points from `start` to `start` + 20."""
    x = start + np.arange(41) / 2
    powers = np.cumprod(np.tile(x, (degree, 1)), axis=0)
    noise = np.random.RandomState(degree).normal(0, 0.01, len(x))
    y = np.round(np.sin(x / 3) + noise, 6)
    return pd.DataFrame({f"x{power + 1}": powers[power] for power in range(degree)}), y


def near_duplicates(exponent):
    """Two of the four columns are 10^-exponent apart, and y depends on their difference."""
    a, b, c, apart, noise = np.random.RandomState(exponent).standard_normal((5, 60)).round(6)
    X = pd.DataFrame({"a": a, "twin": a + apart / 10**exponent, "b": b, "c": c})
    return X, 1 + a + b - c + apart + noise / 2


DESIGNS = {
    "Longley": longley(),
    **{f"degree {degree} on [0, 20]": polynomial(degree, 0) for degree in (3, 5, 8, 10)},
    **{f"degree {degree} on [10, 30]": polynomial(degree, 10) for degree in (5, 8, 10)},
    **{f"1e-{power} apart": near_duplicates(power) for power in (4, 5, 6, 8, 10, 12)},
}


def exact_fit(X, y):
    """The intercept and slopes, and the RSS, by elimination in the normal equations."""
    table = np.vectorize(Fraction)(np.column_stack([np.ones(len(y)), X, y]))
    products = table.T @ table
    for pivot in range(len(products) - 1):
        row = products[pivot] / products[pivot, pivot]
        products -= np.outer(products[:, pivot], row)
        products[pivot] = row
    return products[:-1, -1], products[-1, -1]


def digits(found, exact):
    error = max(abs(Fraction(value) / true - 1) for value, true in zip(found, exact, strict=True))
    return min(MOST_DIGITS, -math.log10(error)) if error else MOST_DIGITS


def judge(X, y, columns, coefficients, rss):
    """Correct digits of the worst coefficient and of the RSS, in a fit on `columns`."""
    exact_coefficients, exact_rss = exact_fit(X[list(columns)], y)
    return {
        "columns": len(columns),
        "coefficients": digits(coefficients, exact_coefficients),
        "RSS": digits([rss], [exact_rss]),
    }


def correct_digits(X, y, ask_r):
    """A row for lm, one for fit, and one for the largest model of each search."""
    lm = ask_r("stats", "least_squares", X=X, y=y)
    rows = {"lm": judge(X, y, lm["columns"], lm["coefficients"], lm["rss"][0])}

    def add(name, model, rss):
        slopes = model.coef[model.coef.fillna(0) != 0]
        rows[name] = judge(X, y, slopes.index, [model.intercept, *slopes], rss)

    model = bs.fit(X, y)
    add("fit", model, model.deviance)
    for search in (bs.forward_stepwise, bs.beam_search, bs.best_subset):
        found = search(X, y)
        add(search.__name__, found.model(found.max_size), found.deviance[-1][0])
    return pd.DataFrame(rows).T


if __name__ == "__main__":
    ask_r = Oracle.from_environment().ask
    tables = {name: correct_digits(*design, ask_r).T.stack() for name, design in DESIGNS.items()}
    print(pd.DataFrame(tables).T.round(1).to_string())
