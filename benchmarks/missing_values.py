"""Real and noise terms in select's best model, with 30% of some columns missing at random.

python -m benchmarks.missing_values > benchmarks/missing_values.md
"""

import warnings

import numpy as np
from scipy.special import expit

import beamstep as bs

COLUMNS, REAL, GAPPY = 12, (0, 3, 6, 9), (0, 1, 3, 4, 7, 10)
# (rows, the size of each real coefficient, data sets)
FAMILIES = {"gaussian": (200, 0.35, 200), "binomial": (400, 0.55, 50), "cox": (250, 0.35, 50)}


def simulate(family, random):
    """Whether a cell is missing depends on the response and on a complete column."""
    rows, size, _ = FAMILIES[family]
    lags = abs(np.subtract.outer(np.arange(COLUMNS), np.arange(COLUMNS)))
    X = random.multivariate_normal(np.zeros(COLUMNS), 0.4**lags, rows, method="cholesky")
    linear = size * X[:, REAL].sum(axis=1)
    if family == "cox":
        time, end = random.exponential(np.exp(-linear)), random.exponential(3, rows)
        y = np.minimum(time, end), time < end
        seen = y[0] < np.median(y[0])
    elif family == "binomial":
        y = seen = random.random(rows) < expit(linear)
    else:
        y = seen = linear + random.standard_normal(rows)
    cause = ((seen - seen.mean()) / seen.std() + X[:, 2]) / 2
    chance = 0.3 * expit(cause) / expit(cause).mean()
    gappy = X.copy()
    gappy[:, GAPPY] = np.where(
        random.random((rows, len(GAPPY))) < chance[:, None], np.nan, X[:, GAPPY]
    )
    return X, gappy, y


def count_terms(X, y, family, missing):
    result = bs.select(X, y, family=family, missing=missing, B=1, random_state=0, n_jobs=1)
    chosen = {int(name[1:]) for name in result.plausible_models.models["variables"].iloc[0]}
    return len(chosen & set(REAL)), len(chosen - set(REAL))


def main():
    print(f"""# Missing values

Terms in the best model of `select`: the mean over data sets, ± its standard error. There are
{COLUMNS} columns, with neighbours correlated at 0.4, and {len(REAL)} are real.
Two real and four noise columns each lack 30% of their values, more often where the response (for
Cox, the risk of an early time) and a complete column are high.
Made by `python -m benchmarks.missing_values`.

| Family | Rows | Data sets | Data | Real terms | Noise terms |
|---|---|---|---|---|---|""")
    for number, (family, (rows, _, count)) in enumerate(FAMILIES.items()):
        found = {"complete": [], "drop": [], "indicate": [], "impute": []}
        for seed in range(count):
            X, gappy, y = simulate(family, np.random.default_rng([2, number, seed]))
            for name, counts in found.items():
                data, missing = (X, "error") if name == "complete" else (gappy, name)
                counts.append(count_terms(data, y, family, missing))
        for name, counts in found.items():
            means, errors = np.mean(counts, axis=0), np.std(counts, axis=0, ddof=1) / count**0.5
            cells = " | ".join(
                f"{mean:.2f} ± {error:.2f}" for mean, error in zip(means, errors, strict=True)
            )
            print(f"| {family} | {rows} | {count} | {name} | {cells} |", flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore", bs.BeamstepWarning)
    main()
