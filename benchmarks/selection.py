"""python -m benchmarks.selection [PART ...]: how often select's default answer is true."""

import argparse
import time
import warnings
from dataclasses import dataclass

import numpy as np
from scipy import signal, special
from sklearn.linear_model import LassoCV, LogisticRegressionCV
from sklearn.model_selection import KFold, StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import beamstep as bs
from benchmarks.timing import header, row, seconds, shown

MAIN_FAMILIES = ("gaussian", "binomial")
OTHER_FAMILIES = ("poisson", "negative_binomial", "multinomial", "cox")
TABLES = (
    *("Boston", "Hitters", "diabetes, second order", "UScrime", "mtcars", "chem_proc_yield"),
    *("College", "concrete", "bdims", "car_prices", "MASchools", "meats"),
    *("breast cancer", "ad_data", "attrition", "ischemic_stroke", "OJ", "cells", "mlc_churn"),
    "Khan, class 2",
)


@dataclass(frozen=True)
class Design:
    rows: int
    terms: int
    real: int = 0
    correlation: float = 0  # of neighbours
    effect: float = 0.6  # against unit noise. The other families scale it

    def __str__(self) -> str:
        correlated = f", correlation {self.correlation}" if self.correlation else ""
        return f"{self.real} of {self.terms:,} on {self.rows:,} rows{correlated}"

    def draw(self, family: str, seed: int) -> tuple[np.ndarray, np.ndarray, set[str]]:
        """X, y, and the real terms, whose places and signs are random."""
        random = np.random.default_rng([seed, self.rows, self.terms, self.real])
        noise, rho = random.normal(size=(self.rows, self.terms)), self.correlation
        noise[:, 1:] *= np.sqrt(1 - rho**2)
        X = signal.lfilter([1], [1, -rho], noise, axis=1)
        real = random.choice(self.terms, self.real, replace=False)
        linear = X[:, real] @ random.choice([-self.effect, self.effect], self.real)
        return X, response(family, linear, random), {f"x{column}" for column in real}


def response(family: str, linear: np.ndarray, random: np.random.Generator) -> np.ndarray:
    rows = len(linear)
    if family == "gaussian":
        return linear + random.normal(size=rows)
    if family == "binomial":
        return random.random(rows) < special.expit(linear / 0.6)
    if family == "multinomial":
        return (np.outer(linear, [0, 1.5, -1.5]) + random.gumbel(size=(rows, 3))).argmax(axis=1)
    if family == "cox":
        time, end = random.exponential(np.exp(-linear)), random.exponential(3, rows)
        return np.column_stack((np.minimum(time, end), time < end))
    mean = np.exp(1 + linear / 2)
    return random.poisson(mean if family == "poisson" else mean * random.gamma(3, 1 / 3, rows))


def runs(design: Design, family: str, count: int, first_seed: int):
    """The draws change no model at tau = 0, so one is enough."""
    for seed in range(first_seed, first_seed + count):
        X, y, real = design.draw(family, seed)
        yield bs.select(X, y, family=family, B=1, random_state=0), real


def count_for(family: str, count: int) -> int:
    return count if family in MAIN_FAMILIES else count // 4


def noise(count: int, seed: int) -> None:
    shapes = [Design(30, 20), Design(100, 50), Design(50, 300), Design(200, 1000)]
    header(
        "Pure noise: the best model is empty",
        "Family",
        *(f"{d.rows} x {d.terms:,}" for d in shapes),
    )
    for family in (*MAIN_FAMILIES, *OTHER_FAMILIES):
        found = [runs(design, family, count_for(family, count), seed) for design in shapes]
        shares = [np.mean([not each.model(0).variables for each, _ in some]) for some in found]
        row(family, *(f"{share:.1%}" for share in shares))


def clear(count: int, seed: int) -> None:
    designs = [Design(500, 100, 3), Design(2000, 25, 20), Design(500, 50, 4, 0.7)]
    columns = "True model in the set", "Noise terms in the best", "Real terms in it", "Proven"
    header("Clear effects", "Family", "Design", *columns)
    for family in (*MAIN_FAMILIES, *OTHER_FAMILIES):
        wide = [Design(40, 200, 2, effect=1.3)] if family == "gaussian" else []
        for design in designs + wide:
            records = []
            for result, real in runs(design, family, count_for(family, count), seed):
                sets = [set(terms) for terms in result.plausible_models.models["variables"]]
                records.append(
                    (real in sets, len(sets[0] - real), len(sets[0] & real), result.complete)
                )
            listed, false, true, proven = np.mean(records, axis=0)
            row(family, design, f"{listed:.1%}", f"{false:.2f}", f"{true:.2f}", f"{proven:.0%}")


def weak(count: int, seed: int) -> None:
    header(
        "Weak effects, 4 of 20 on 200 rows: the share of real terms found, and the noise terms",
        "Family",
        "Effect",
        "select",
        "BIC",
        "AIC",
    )
    for family in MAIN_FAMILIES:
        for effect in (0.15, 0.2, 0.3):
            records = []
            for own in range(seed, seed + count):
                X, y, real = Design(200, 20, 4, effect=effect).draw(family, own)
                for criterion in ("ebicc", "bic", "aic"):
                    best = bs.exact_models(X, y, family=family, criterion=criterion, Delta=0)
                    terms = set(best.term_names(0))
                    records.append((len(terms & real) / len(real), len(terms - real)))
            means = np.reshape(records, (count, 3, 2)).mean(axis=0)
            size = effect if family == "gaussian" else effect / 0.6
            row(family, f"{size:.2g}", *(f"{power:.0%}, {false:.2f}" for power, false in means))


def groups(count: int, seed: int) -> None:
    columns = "Groups with a real term", "Median size", "Real terms in some group"
    header("Groups", "Family", "Design", *columns)
    for family in MAIN_FAMILIES:
        for design in (Design(500, 300, 3, 0.98), Design(300, 40, 3, 0.95)):
            hits, sizes, covered = [], [], []
            for result, real in runs(design, family, count, seed):
                found = [set(terms) for terms in result.groups["terms"]]
                hits += [bool(terms & real) for terms in found]
                sizes += map(len, found)
                covered.append(len(real & set().union(*found)))
            row(
                family,
                design,
                f"{np.mean(hits):.1%}",
                f"{np.median(sizes):g}",
                f"{np.mean(covered):.1f}",
            )


def real_table(name: str) -> tuple[str, np.ndarray, np.ndarray]:
    from benchmarks.real_tables import DEVELOPMENT, HELD_OUT

    table = (DEVELOPMENT | HELD_OUT)[name.removesuffix(", class 2")]
    X, y = table.arrays()
    return ("binomial", X, 1.0 * (y == 1)) if name.endswith("class 2") else (table.family, X, y)


def tables(_: int, seed: int) -> None:
    header(
        "Real tables, by 5-fold cross-validation", "Table", "Shape", "select", "Lasso", "Behind by"
    )
    for name in TABLES:
        family, X, y = real_table(name)
        is_linear = family == "gaussian"
        tuned = (
            LassoCV(cv=5)
            if is_linear
            else LogisticRegressionCV(
                Cs=np.logspace(-2, 1.5, 12),
                l1_ratios=[1],
                solver="liblinear",
                scoring="neg_log_loss",
            )
        )
        ours, theirs = np.empty((2, len(y)))
        splitter = (KFold if is_linear else StratifiedKFold)(5, shuffle=True, random_state=seed)
        for train, test in splitter.split(X, y):
            result = bs.select(X[train], y[train], family=family, B=1, random_state=0)
            lasso = make_pipeline(StandardScaler(), tuned).fit(X[train], y[train])
            ours[test] = result.predict(X[test])
            theirs[test] = (
                lasso.predict(X[test]) if is_linear else lasso.predict_proba(X[test])[:, 1]
            )
        if is_linear:
            own, other = (np.mean((each - y) ** 2) for each in (ours, theirs))
            gap = f"{own / other - 1:+.0%} in MSE"
        else:
            own, other = (
                -np.log(np.where(y, each, 1 - each).clip(1e-15)).mean() for each in (ours, theirs)
            )
            gap = f"{own - other:+.3f} in log loss"
        row(name, "{:,} x {:,}".format(*X.shape), f"{own:.3g}", f"{other:.3g}", gap)


def speed(_: int, seed: int) -> None:
    header(
        "Time on one thread",
        "Data",
        "Family",
        "select",
        "Without its proof",
        "multipath_aic",
        "Proven",
    )
    designs = [
        Design(200, 20, 3),
        Design(1000, 50, 5, 0.35),
        Design(500, 300, 3, 0.98),
        Design(200, 600, 3),
        Design(5000, 40, 20),
    ]
    jobs = [(str(d), f, *d.draw(f, seed)[:2]) for f in MAIN_FAMILIES for d in designs]
    jobs += [
        (name, *real_table(name))
        for name in ("diabetes, second order", "breast cancer", "attrition", "Khan, class 2")
    ]
    for label, family, X, y in jobs:
        shared = {"X": X, "y": y, "family": family, "random_state": 0, "n_jobs": 1}
        start, result = time.perf_counter(), bs.select(**shared)
        times = [
            time.perf_counter() - start,
            seconds(lambda shared=shared: bs.select(**shared, effort=0), 0),
            seconds(lambda shared=shared: bs.multipath_aic(**shared), 0),
        ]
        row(label, family, *map(shown, times), "yes" if result.complete else "no")


def main() -> None:
    parts = {part.__name__: part for part in (noise, clear, weak, groups, tables, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; by default all")
    parser.add_argument("--count", type=int, default=200, help="data sets a design")
    parser.add_argument("--seed", type=int, default=10_000)
    arguments = parser.parse_args()
    with warnings.catch_warnings(action="ignore"):
        for name in arguments.parts or parts:
            parts[name](arguments.count, arguments.seed)


if __name__ == "__main__":
    main()
