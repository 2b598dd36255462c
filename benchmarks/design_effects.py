"""Measure how often noise enters under clusters, sampling weights and overdispersion.

Run: python benchmarks/design_effects.py [--replications 200]
"""

import argparse
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

import beamstep as bs

REAL = {"x0", "x1"}


@dataclass(frozen=True)
class Setting:
    name: str
    family: str
    rows: int = 800
    columns: int = 25
    clusters: int = 0  # of unequal sizes
    between: float = 1  # the share of the columns that are constant within a cluster
    weight_spread: float = 0  # the deviation of the log of a sampling weight
    theta: float = np.inf  # of the negative binomial that gives the counts


SETTINGS = (
    Setting("independent rows", "gaussian"),
    Setting("80 clusters", "gaussian", clusters=80),
    Setting("80 clusters, 200 terms", "gaussian", columns=200, clusters=80),
    Setting("40 clusters, half of the terms within", "gaussian", clusters=40, between=0.5),
    Setting("20 clusters, half of the terms within", "gaussian", clusters=20, between=0.5),
    Setting("sampling weights", "gaussian", weight_spread=1.2),
    Setting("independent rows", "binomial"),
    Setting("80 clusters", "binomial", clusters=80),
    Setting("sampling weights", "binomial", weight_spread=0.8),
    Setting("80 clusters and weights", "binomial", clusters=80, between=0.5, weight_spread=0.8),
    Setting("independent rows", "poisson"),
    Setting("overdispersed, theta 10", "poisson", theta=10),
    Setting("overdispersed, theta 1", "poisson", theta=1),
    Setting("theta 1, 150 rows, 300 terms", "poisson", rows=150, columns=300, theta=1),
    Setting("80 clusters", "poisson", clusters=80),
    Setting("independent rows", "negative_binomial", theta=2),
    Setting("80 clusters", "negative_binomial", clusters=80, theta=2),
    Setting("independent rows", "multinomial"),
    Setting("80 clusters", "multinomial", clusters=80),
    Setting("independent rows", "cox"),
    Setting("80 clusters", "cox", clusters=80),
    Setting("sampling weights", "cox", weight_spread=0.8),
)


def simulate(setting: Setting, effect: float, random: np.random.Generator) -> dict[str, Any]:
    """Neighbours are correlated at 0.3, and the first two columns have the effect."""
    rows, family = setting.rows, setting.family
    X = random.standard_normal((rows, setting.columns))
    for column in range(1, setting.columns):
        X[:, column] = 0.3 * X[:, column - 1] + 0.91**0.5 * X[:, column]
    data: dict[str, Any] = {"X": X, "family": family}
    linear = np.zeros(rows)
    if setting.clusters:
        data["clusters"] = labels = random.integers(setting.clusters, size=rows)
        shared = slice(None, None, round(1 / setting.between))
        X[:, shared] = X[labels, shared]
        linear = 0.8 * random.standard_normal(setting.clusters)[labels]
    if setting.weight_spread:
        data["weights"] = random.lognormal(5, setting.weight_spread, rows)
        data["weight_type"] = "sampling"
    linear = linear + effect * (X[:, 0] + X[:, 1])
    if family == "gaussian":
        return data | {"y": linear + random.standard_normal(rows)}
    if family == "cox":
        time, end = random.exponential(np.exp(-linear)), random.exponential(3, rows)
        return data | {"y": (np.minimum(time, end), time < end)}
    if family in ("binomial", "multinomial"):
        cuts = [0] if family == "binomial" else [-0.7, 0.7]
        return data | {"y": np.digitize(linear + random.logistic(size=rows), cuts)}
    frailty = 1 if np.isinf(setting.theta) else random.gamma(setting.theta, 1 / setting.theta, rows)
    return data | {"y": random.poisson(frailty * np.exp(1 + linear))}


def best_terms(data: dict[str, Any], dispersion: float | str) -> set[str]:
    """Stability decides nothing in `select`, so one draw will do."""
    forest = bs.select(**data, dispersion=dispersion, B=1, effort=0, max_models=20, n_jobs=1).forest
    return set(forest.term_names(int(forest.scores.argmin())))


def replicate(setting: Setting, random: np.random.Generator) -> dict[str, float]:
    noise, signal = simulate(setting, 0, random), simulate(setting, 0.7, random)
    chosen = best_terms(signal, "auto")
    return {
        "pure noise: a term enters, %": 100 * bool(best_terms(noise, "auto")),
        "the same uncorrected, %": 100 * bool(best_terms(noise, 1)),
        "two real terms: noise enters, %": 100 * bool(chosen - REAL),
        "real terms kept": len(chosen & REAL),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replications", type=int, default=200)
    parser.add_argument("--seed", type=int, default=2718)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", bs.BeamstepWarning)
    for number, setting in enumerate(SETTINGS):
        random = np.random.default_rng([arguments.seed, number])
        runs = [replicate(setting, random) for _ in range(arguments.replications)]
        means = pd.DataFrame(runs).mean()
        if number == 0:
            print(f"| family | rows | {' | '.join(means.index)} |\n|---|---|{'---:|' * len(means)}")
        print(f"| {setting.family} | {setting.name} | {' | '.join(map('{:.3g}'.format, means))} |")


if __name__ == "__main__":
    main()
