"""Coverage, power and speed of the intervals that allow for the selection.

    python -m benchmarks.intervals [--seed N] [--scale 1.0] [--only WORD ...]

It prints the tables of docs/intervals.md. Every data set has a design of its own.
"""

import argparse
import time
import warnings
from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd
from scipy.special import expit, ndtr
from scipy.stats import poisson

import beamstep as bs

STRONG, WEAK = 6.0, 2.5  # coefficients, in standard errors of the true model
INFORMATION = {"gaussian": 1.0, "binomial": 0.18, "poisson": 1.3, "cox": 0.65}  # of a row, roughly
CLUSTER_SIZE, CLUSTER_SHARE = 8, 0.3  # the share of each variance that a cluster has in common
QUIET = {"n_jobs": 1, "progress": False}


def by_select(X, y, **options):
    return bs.select(X, y, B=1, random_state=0, **options, **QUIET).model(0)


def by_aic(X, y, **options):
    result = bs.multipath_aic(X, y, B=1, tau=0, random_state=0, **options, **QUIET)
    return result.model(0)


def by_filtered_aic(X, y, **options):
    result = bs.multipath_aic(X, y, B=20, random_state=0, **options, **QUIET)
    return result.model(0) if len(result.plausible_models) else None


def by_stepwise(X, y, **options):
    return bs.forward_stepwise(X, y, max_size=8, **options, **QUIET).model(8)


SEARCHES = {
    "select": by_select,
    "AIC": by_aic,
    "AIC, tau 0.6": by_filtered_aic,
    "8 forward steps": by_stepwise,
}


@dataclass(frozen=True)
class Setting:
    search: str
    family: str
    correlation: float
    data_sets: int
    shape: str = "tall"  # or "wide", or "clustered"


SETTINGS = [
    *(Setting("select", family, 0.0, 4500) for family in INFORMATION),
    *(Setting("select", family, 0.7, 1200) for family in INFORMATION),
    *(Setting("AIC", family, rho, 150) for rho in (0.0, 0.7) for family in INFORMATION),
    *(Setting("select", family, 0.0, 1500, "clustered") for family in INFORMATION),
    *(Setting("AIC", family, 0.0, 150, "clustered") for family in INFORMATION),
    Setting("select", "gaussian", 0.0, 6000, "wide"),
    Setting("select", "binomial", 0.0, 1500, "wide"),
    Setting("AIC", "gaussian", 0.0, 150, "wide"),
    Setting("AIC, tau 0.6", "gaussian", 0.0, 300),
    Setting("8 forward steps", "gaussian", 0.0, 200),
    Setting("8 forward steps", "binomial", 0.7, 200),
    Setting("AIC", "binomial", 0.0, 40, "wide"),
]
FULLY_MEASURED = 300  # later data sets only add noise terms, which select seldom admits


class DataSet:
    def __init__(self, setting, random):
        self.family, self.random = setting.family, random
        rows, columns = int(random.integers(200, 401)), int(random.integers(15, 31))
        sizes = [STRONG] * 3 + [WEAK] * 3
        if setting.shape == "wide":
            rows, columns, sizes = rows // 4, int(random.integers(220, 401)), [STRONG] * 2
        if self.family == "binomial" or setting.shape == "clustered":
            rows *= 2
        self.clusters = np.arange(rows) // CLUSTER_SIZE if setting.shape == "clustered" else None
        lags = np.abs(np.subtract.outer(np.arange(columns), np.arange(columns)))
        covariance = setting.correlation**lags
        self.X = self._normal(rows, columns) @ np.linalg.cholesky(covariance).T
        real = random.choice(columns, len(sizes), replace=False)
        variances = np.diag(np.linalg.inv(covariance[np.ix_(real, real)]))
        variances = variances / (rows * INFORMATION[self.family])
        if self.clusters is not None:  # the design effect
            variances *= 1 + (CLUSTER_SIZE - 1) * CLUSTER_SHARE**2
        self.size, self.beta = np.zeros((2, columns))
        self.size[real] = sizes
        self.beta[real] = sizes * np.sqrt(variances) * random.choice([-1, 1], len(sizes))
        self.linear = self.X @ self.beta
        self.y = self._response(self.linear)

    def _normal(self, *shape):
        own = self.random.normal(size=shape)
        if self.clusters is None or len(own) != len(self.clusters):  # as in targets()
            return own
        shared = self.random.normal(size=shape)[self.clusters]
        return np.sqrt(1 - CLUSTER_SHARE) * own + np.sqrt(CLUSTER_SHARE) * shared

    def _response(self, linear):
        if self.family == "gaussian":
            return linear + self._normal(len(linear))
        # By a normal copula, so that clusters leave each row's own law alone.
        uniform = ndtr(self._normal(len(linear)))
        if self.family == "binomial":
            return (uniform < expit(linear)).astype(float)
        if self.family == "poisson":
            return poisson.ppf(uniform, np.exp(linear))
        times = -np.log(uniform) * np.exp(-linear)
        ends = self.random.exponential(2.5, len(linear))
        return np.column_stack((np.minimum(times, ends), times <= ends))

    def search(self, name, rows=slice(None)):
        clusters = {} if self.clusters is None else {"clusters": self.clusters[rows]}
        return SEARCHES[name](self.X[rows], self.y[rows], family=self.family, **clusters)

    def targets(self, columns):
        """The coefficients of the model with these columns that is nearest to the truth."""
        if set(np.flatnonzero(self.beta)) <= set(columns):
            return self.beta[columns]
        if self.family == "cox":  # from 60 new responses for each row
            X, y = np.tile(self.X[:, columns], (60, 1)), self._response(np.tile(self.linear, 60))
            return bs.fit(X, y, family="cox", **QUIET).coef.to_numpy()
        mean, slope = {
            "gaussian": (lambda eta: eta, np.ones_like),
            "binomial": (expit, lambda mu: mu * (1 - mu)),
            "poisson": (np.exp, lambda mu: mu),
        }[self.family]
        Z = np.column_stack((np.ones(len(self.X)), self.X[:, columns]))
        values = np.append(0, self.beta[columns])
        for _ in range(8):
            mu = mean(Z @ values)
            values += np.linalg.solve(Z.T * slope(mu) @ Z, Z.T @ (mean(self.linear) - mu))
        return values[1:]

    def found_by_splitting(self, name):
        """The strong terms that half of the rows select, and the other half confirms."""
        half = len(self.X) // (2 * CLUSTER_SIZE) * CLUSTER_SIZE
        if (model := self.search(name, slice(half))) is None or not (columns := held(model)):
            return 0
        clusters = {} if self.clusters is None else {"clusters": self.clusters[half:]}
        X, y = self.X[half:, columns], self.y[half:]
        table = bs.fit(X, y, family=self.family, **clusters, **QUIET).coefficients()
        return int(
            ((table["p_value"][-len(columns) :] < 0.05) & (self.size[columns] == STRONG)).sum()
        )


def held(model):
    return [model.schema.term_names.index(name) for name in model.variables]


def simulate(setting, seed, scale):
    """A row for each selected term, and one for each data set's count of strong terms."""
    terms, counts = [], []
    for number in range(round(setting.data_sets * scale)):
        data = DataSet(setting, np.random.default_rng([seed, SETTINGS.index(setting), number]))
        model, is_full = data.search(setting.search), number < FULLY_MEASURED
        if is_full:
            counts.append(((data.size == STRONG).sum(), data.found_by_splitting(setting.search)))
        columns = held(model) if model is not None else []
        if not any(is_full or data.size[column] == 0 for column in columns):
            continue
        ours = model.coefficients()[-len(columns) :].to_numpy()
        wald = model.coefficients(ignore_selection=True)[-len(columns) :].to_numpy()
        for column, target, own, other in zip(
            columns, data.targets(columns), ours, wald, strict=True
        ):
            kind = {0: "noise", WEAK: "weak", STRONG: "strong"}[data.size[column]]
            if is_full or kind == "noise":
                covers = own[2] <= target <= own[3], other[2] <= target <= other[3]
                terms.append((kind, *covers, own[4], (own[3] - own[2]) / (other[3] - other[2])))
    names = ["kind", "covers", "wald_covers", "p_value", "length"]
    return pd.DataFrame(terms, columns=names), pd.DataFrame(counts, columns=["strong", "split"])


def summarise(terms, counts):
    def share(values):
        return f"{values.mean():.1%}" if len(values) else ""

    given = terms.dropna()
    noise, weak, strong = (given[given["kind"] == kind] for kind in ("noise", "weak", "strong"))
    assert np.isfinite(given["length"]).all()
    row = {
        f"Covers {name} (terms)": f"{share(own['covers'])} ({len(own):,})"
        for name, own in (("noise", noise), ("weak", weak), ("strong", strong))
    }
    total = counts["strong"].sum()
    return row | {
        "Wald covers noise": share(noise["wald_covers"]),
        "Noise p < 0.05": share(noise["p_value"] < 0.05),
        "Strong p < 0.05": share(strong["p_value"] < 0.05),
        "Length": f"{strong['length'].median():.2f}",
        "Found; by splitting": (
            f"{(strong['p_value'] < 0.05).sum() / total:.0%}; {counts['split'].sum() / total:.0%}"
        ),
        "None given": share(terms["p_value"].isna()),
    }


def show(labels, parts, is_first):
    row = labels | summarise(*(pd.concat(frames) for frames in zip(*parts, strict=True)))
    if is_first:
        print(f"| {' | '.join(row)} |\n|{'---|' * len(row)}")
    print(f"| {' | '.join(row.values())} |", flush=True)


def time_first_use():
    random = np.random.default_rng(0)
    X = random.normal(size=(1000, 50))
    events = random.random(1000) < expit(X[:, :5] @ [1, -0.8, 0.6, 0.4, -0.3])
    tables = {
        "diabetes, 442 x 64": (*bs.datasets.load_diabetes(second_order=True), "gaussian"),
        "logistic, 1,000 x 50": (X, events, "binomial"),
    }
    print("| Table | Search | Terms | First coefficients(), CPU seconds |\n|---|---|---|---|")
    for (label, (X, y, family)), name in product(tables.items(), ("select", "AIC")):
        seconds = []
        for _ in range(3):
            model, start = SEARCHES[name](X, y, family=family), time.process_time()
            model.coefficients()
            seconds.append(time.process_time() - start)
        print(f"| {label} | {name} | {len(model.variables)} | {min(seconds):.3f} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=2027)
    parser.add_argument("--scale", type=float, default=1.0, help="of the number of data sets")
    parser.add_argument("--only", nargs="*", default=[], help="words that a setting must have")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", bs.BeamstepWarning)
    results = {}
    for setting in SETTINGS:
        design = f"{setting.family}, {setting.shape}, correlation {setting.correlation:g}"
        if all(word in f"{setting.search}: {design}" for word in arguments.only):
            results[setting] = simulate(setting, arguments.seed, arguments.scale)
            show(
                {"Search": setting.search, "Design": design}, [results[setting]], len(results) == 1
            )
    print()
    pools = {}
    for setting, result in results.items():
        columns = "correlated" if setting.correlation else "independent"
        pools.setdefault((setting.search, f"{setting.shape}, {columns}"), []).append(result)
    for number, ((search, design), parts) in enumerate(pools.items()):
        show({"Search": search, "Design": design}, parts, number == 0)
    if arguments.only in ([], ["speed"]):
        print()
        time_first_use()


if __name__ == "__main__":
    main()
