"""The pooled beam's test error beside the relaxed lasso's, LassoCV's and abess's.

Run: python -m benchmarks.pooled_accuracy [study] [designs] [real]
"""

import argparse
import warnings
from collections.abc import Iterator
from io import StringIO
from itertools import product

import abess
import numpy as np
import pandas as pd
import statsmodels.api as sm
from sklearn.linear_model import LassoCV
from sklearn.model_selection import PredefinedSplit, RepeatedKFold
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

import beamstep as bs
from beamstep.datasets import load_diabetes
from benchmarks.peers import in_r, numeric
from benchmarks.timing import header, row

SEED = 20270102
SNRS = (0.05, 0.25, 1, 6)
STUDY_REPLICATIONS = {20: 1800, 100: 600}
DESIGN_REPLICATIONS = 40
FOLDS, REPEATS = 5, 10
RIVALS = ("Relaxed lasso", "LassoCV", "abess", "Beam average")


def interval(differences: np.ndarray, variance_factor: float | None = None) -> str:
    """The mean, and the half-width of its 95% interval."""
    variance = differences.var(ddof=1) * (variance_factor or 1 / len(differences))
    return f"{differences.mean():+.4f} ± {1.96 * np.sqrt(variance):.4f}"


def study() -> None:
    header("The study: pooled beam minus relaxed lasso", "p", *(f"SNR {snr}" for snr in SNRS))
    for p, replications in STUDY_REPLICATIONS.items():
        settings = list(product((0, 0.35, 0.7), (1, 2) if p == 20 else (1,)))
        cells = []
        for position, snr in enumerate(SNRS):
            random, differences = np.random.default_rng([SEED, p, position]), []
            for rho, pattern in settings * (replications // len(settings)):
                data = bs.simulate(100, p, pattern=pattern, rho=rho, snr=snr, random_state=random)
                ours, theirs = (
                    data.relative_test_error(
                        method(data.X, data.y, n_jobs=1).select(data.X_val, data.y_val).coef
                    )
                    for method in (bs.pooled_beam, bs.relaxed_lasso)
                )
                differences.append(ours - theirs)
            cells.append(interval(np.array(differences)))
        row(p, *cells)


def self_tuned(X: np.ndarray, y: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Intercept and coefficients of the pooled beam and then RIVALS, all on the same folds."""
    folds = random.permutation(len(y)) % FOLDS
    scaler = StandardScaler().fit(X)
    Z = scaler.transform(X)
    pooled, relaxed, average = (
        bs.cross_validate(method, Z, y, folds=folds, n_jobs=1)
        for method in (bs.pooled_beam, bs.relaxed_lasso, bs.beam_search)
    )
    lasso = LassoCV(cv=PredefinedSplit(folds)).fit(Z, y)
    splicing = abess.LinearRegression(cv=FOLDS).fit(Z, y, cv_fold_id=folds)
    slopes = np.array([pooled.coef, relaxed.coef, lasso.coef_, splicing.coef_, average.coef])
    slopes /= scaler.scale_
    return np.column_stack((y.mean() - slopes @ scaler.mean_, slopes))


def chain(p: int, rho: float) -> np.ndarray:
    return rho ** np.abs(np.subtract.outer(np.arange(p), np.arange(p)))


def blocks(p: int, size: int, rho: float) -> np.ndarray:
    return rho * np.kron(np.eye(p // size), np.ones((size, size))) + (1 - rho) * np.eye(p)


# Name: rows, covariance, SNR and the sizes of the nonzero coefficients.
DESIGNS = {
    "10 equal, chain 0.5": (200, chain(40, 0.5), 1, np.ones(10)),
    "5 from 10 to 0.5, chain 0.35": (80, chain(30, 0.35), 3, np.linspace(10, 0.5, 5)),
    "All decaying by 0.7, chain 0.6": (150, chain(60, 0.6), 2, 0.7 ** np.arange(60)),
    "6 equal, blocks of 5 at 0.8": (120, blocks(50, 5, 0.8), 2, np.ones(6)),
    "12 from 2 to 0.2, blocks of 10 at 0.5": (60, blocks(80, 10, 0.5), 4, np.linspace(2, 0.2, 12)),
    "4 equal, chain 0.2": (50, chain(300, 0.2), 3, np.ones(4)),
    "All equal, chain -0.4": (300, chain(30, -0.4), 0.5, np.ones(30)),
    "3 equal, chain 0.9": (1000, chain(25, 0.9), 0.1, np.ones(3)),
    "1 alone, independent": (40, np.eye(15), 10, np.ones(1)),
}


def designs() -> None:
    """The nonzero coefficients get random places and signs in each replication."""
    header("Other designs", "Coefficients, correlation", "n x p", "SNR", "Pooled beam", *RIVALS)
    for position, (name, (n, covariance, snr, sizes)) in enumerate(DESIGNS.items()):
        random, errors = np.random.default_rng([SEED, position]), []
        p, root = len(covariance), np.linalg.cholesky(covariance)
        for _ in range(DESIGN_REPLICATIONS):
            beta = random.permutation(np.pad(sizes, (0, p - len(sizes))))
            beta *= random.choice((-1, 1), p)
            sigma = np.sqrt(beta @ covariance @ beta / snr)
            X = random.standard_normal((n, p)) @ root.T
            fits = self_tuned(X, X @ beta + sigma * random.standard_normal(n), random)
            errors.append(1 + np.square((fits[:, 1:] - beta) @ root / sigma).sum(axis=1))
        ours, *theirs = np.transpose(errors)
        row(name, f"{n} x {p}", snr, f"{ours.mean():.3f}", *(interval(ours - e) for e in theirs))


# Name: package, and R code for a data frame whose first column is the response.
R_DATA = {
    "Boston": ("MASS", "Boston[c(14, 1:13)]"),
    "UScrime": ("MASS", "UScrime[c(16, 1:15)]"),
    "cpus": ("MASS", "cbind(log(cpus$perf), log1p(cpus[2:7]))"),
    "Cars93": ("MASS", "cbind(log(Cars93$Price), Cars93[c(3, 7:10, 12:23, 25:26)])"),
    "birthwt": ("MASS", "transform(birthwt[c(10, 2:9)], race = letters[race])"),
    "mtcars": ("datasets", "mtcars"),
    "swiss": ("datasets", "swiss"),
    "toxicity": ("robustbase", "toxicity"),
    "ambientNOxCH": ("robustbase", "log(ambientNOxCH[-1])"),
    "octane": ("rrcov", "octane"),
}


def real_data() -> Iterator[tuple[str, pd.DataFrame, pd.Series]]:
    yield "diabetes", *load_diabetes()
    yield "diabetes, second order", *load_diabetes(second_order=True)
    for name, (package, frame) in R_DATA.items():
        read = f'data({name}, package = "{package}")'
        write = f"capture.output(write.csv(na.omit({frame}), row.names = FALSE))"
        if (lines := in_r(package, f"{read}; {write}")) is None:
            row(name, f"needs R's {package}")
            continue
        table = pd.read_csv(StringIO("\n".join(lines())), keep_default_na=False)
        yield name, table.iloc[:, 1:], table.iloc[:, 0]
    schools, affairs = sm.datasets.star98.load_pandas(), sm.datasets.fair.load_pandas()
    yield "star98", schools.exog, schools.endog["NABOVE"] / schools.endog.sum(axis=1)
    yield "fair", affairs.exog, affairs.endog


def real() -> None:
    header("Real data: pooled beam's test MSE over each rival's, minus 1", "Data", "n x p", *RIVALS)
    # The splits share rows, so their mean varies more than 1 / splits (Nadeau and Bengio 2003).
    variance_factor = 1 / (FOLDS * REPEATS) + 1 / (FOLDS - 1)
    for name, frame, response in real_data():
        X, y = np.asarray(numeric(frame)), response.to_numpy(float)
        random, errors = np.random.default_rng(SEED), []
        splitter = RepeatedKFold(n_splits=FOLDS, n_repeats=REPEATS, random_state=SEED)
        for training, test in splitter.split(X):
            fits = self_tuned(X[training], y[training], random)
            errors.append(np.square(y[test] - fits[:, :1] - fits[:, 1:] @ X[test].T).mean(axis=1))
        ours, *theirs = np.transpose(errors)
        cells = (interval((ours - e) / e.mean(), variance_factor) for e in theirs)
        row(name, f"{len(X)} x {X.shape[1]}", *cells)


def main() -> None:
    tables = {table.__name__: table for table in (study, designs, real)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", help=f"any of {', '.join(tables)}; by default all")
    chosen = parser.parse_args().tables or list(tables)
    if unknown := set(chosen) - set(tables):
        parser.error(f"no table is named {', '.join(unknown)}")
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        for name in chosen:
            tables[name]()


if __name__ == "__main__":
    main()
