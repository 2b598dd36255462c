"""Bias, coverage and speed of `validate`, and the coverage of prediction intervals.

    python -m benchmarks.validation [noise | closer | signal | predictions | speed ...]

It prints the tables of docs/validation.md. Every data set has a design of its own.
"""

import argparse
import time
import warnings
from functools import partial
from typing import NamedTuple

import numpy as np

import beamstep as bs
from benchmarks.timing import header, row, shown, times_faster

NEW_ROWS = 3000
METRICS = {"gaussian": "r2", "binomial": "auc", "cox": "concordance"}
SEARCHES = {
    "select": partial(bs.select, B=1, random_state=0, n_jobs=1),
    "AIC": partial(bs.multipath_aic, B=1, tau=0, random_state=0, n_jobs=1),
    "3 steps": lambda *data, **options: bs.forward_stepwise(
        *data, max_size=3, n_jobs=1, **options
    ).model(3),
}


class Setting(NamedTuple):
    search: str
    family: str
    rows: int
    columns: int
    data_sets: int
    repeats: int = 2
    cluster_size: int = 1


SETTINGS = [
    *(Setting("3 steps", family, 80, 200, 100, repeats=1) for family in METRICS),
    *(Setting(search, family, 200, 20, 40) for search in ("select", "AIC") for family in METRICS),
    Setting("AIC", "binomial", 200, 20, 40, cluster_size=5),
    *(Setting("select", family, 80, 200, 30, repeats=1) for family in METRICS),
]
# Few data sets leave these in doubt. The number of rounds does not change the mean.
CLOSER = [Setting("AIC", "binomial", 200, 20, 300, 1, cluster_size=size) for size in (5, 1)]


def simulate(setting: Setting, signal: float, random, noise=None):
    """Training rows and new ones. Four terms are real, and neighbours are correlated."""
    rows, size = setting.rows + NEW_ROWS, setting.cluster_size
    X = random.standard_normal((rows, 1 + setting.columns))
    if size > 1:  # half of each variance is the cluster's
        X += random.standard_normal((rows // size, X.shape[1])).repeat(size, axis=0)
        X /= 2**0.5
    hidden, X, correlation = X[:, 0] * (size > 1), X[:, 1:], random.uniform(0, 0.6)
    for column in range(1, setting.columns):
        X[:, column] = correlation * X[:, column - 1] + (1 - correlation**2) ** 0.5 * X[:, column]
    real = random.choice(setting.columns, 4, replace=False)
    slopes = signal * random.choice([-1, 1], 4) * [1, 0.7, 0.4, 0.2] * random.uniform(0.7, 1.3)
    linear = X[:, real] @ slopes + hidden
    if setting.family == "gaussian":
        y = linear + (noise or random.standard_normal)(size=rows)
    elif setting.family == "binomial":
        y = (linear + random.logistic(size=rows) > 0) * 1.0
    else:
        event, censoring = random.exponential([np.exp(-linear), np.full(rows, 3)])
        y = np.column_stack((np.minimum(event, censoring), event < censoring))
    return (X[: setting.rows], y[: setting.rows]), (X[setting.rows :], y[setting.rows :])


def search(setting: Setting, training):
    size = setting.cluster_size
    clusters = {"clusters": np.arange(setting.rows) // size} if size > 1 else {}
    return SEARCHES[setting.search](*training, family=setting.family, **clusters)


def name(setting: Setting) -> str:
    clusters = f", clusters of {setting.cluster_size}" if setting.cluster_size > 1 else ""
    return f"{setting.rows} x {setting.columns}{clusters}"


def mean_and_error(values) -> str:
    return f"{np.mean(values):+.3f} ± {np.std(values, ddof=1) / len(values) ** 0.5:.3f}"


def metrics(title: str, signal: float, settings: list[Setting], random, scale: float) -> None:
    columns = "Data sets", "Apparent", "Validated", "New rows", "Validated - new", "Covered"
    header(title, "Search", "Metric", "Table", *columns)
    for setting in settings:
        metric, found = METRICS[setting.family], []
        for _ in range(round(scale * setting.data_sets)):
            training, new = simulate(setting, signal, random)
            result = search(setting, training)
            table = result.validate(repeats=setting.repeats, random_state=len(found))
            found.append((*table.loc[metric], result.evaluate(*new)[metric]))
        apparent, validated, lower, upper, truth = np.transpose(found)
        means = (f"{np.mean(each):.3f}" for each in (apparent, validated, truth))
        covered = np.mean((lower - 1e-9 <= truth) & (truth <= upper + 1e-9))
        labels = setting.search, metric, name(setting), len(found)
        row(*labels, *means, mean_and_error(validated - truth), f"{covered:.0%}")


def predictions(random, scale: float) -> None:
    columns = "Data sets", "Covered", "By the best model's usual interval"
    header("95% prediction intervals", "Search", "Table", "Errors", *columns)
    skewed = {"normal": None, "skewed": lambda size: random.exponential(size=size) - 1}
    for method in ("select", "AIC"):
        for shape, errors in (
            ((200, 20), "normal"),
            ((200, 20), "skewed"),
            ((40, 20), "normal"),
            ((60, 200), "normal"),
        ):
            setting, found = Setting(method, "gaussian", *shape, round(60 * scale)), []
            for _ in range(setting.data_sets):
                training, (X, y) = simulate(setting, 1, random, skewed[errors])
                result = search(setting, training)
                ours, best = result.predict_interval(X), result.model(0)
                usual = best.to_statsmodels().get_prediction(X).conf_int(obs=True)
                limits = (ours.lower, ours.upper), usual.T
                found.append([np.mean((low < y) & (y < high)) for low, high in limits])
            shares = (f"{share:.1%}" for share in np.mean(found, axis=0))
            row(method, name(setting), errors, len(found), *shares)


def speed(random, scale: float) -> None:
    from benchmarks.peers import in_r

    def seconds(call) -> float:
        start = time.process_time()
        call()
        return time.process_time() - start

    def ours(setting: Setting, *training) -> None:
        search(setting, training).validate(repeats=10, random_state=0)

    header("200 selections at 1,000 x 20", "Family", "rms", "select", "Ratio", "AIC", "Ratio")
    fitters = {"gaussian": "ols(drop(y)", "binomial": "lrm(drop(y)"}
    fitters["cox"] = "cph(survival::Surv(y[, 1], y[, 2])"
    for family, fitter in fitters.items():
        setting = Setting("select", family, 1000, 20, 1)
        (X, y), _ = simulate(setting, 1, random)
        code = f"""d <- data.frame(X)
            f <- reformulate(names(d), quote({fitter[4:]}))
            fit <- rms::{fitter[:3]}(f, data = d, x = TRUE, y = TRUE)
            capture.output(rms::validate(fit, bw = TRUE, B = B))"""
        if (warm_up := in_r("rms", code, X=X, y=y, B=2)) is None:
            raise SystemExit("This needs the R package rms.")
        warm_up()
        peer, cells = seconds(in_r("rms", code, X=X, y=y, B=200)), []
        for method in ("select", "AIC"):
            own = min(
                seconds(partial(ours, setting._replace(search=method), X, y)) for _ in range(2)
            )
            cells += [shown(own), times_faster(peer / own)]
        row(family, shown(peer), *cells)


def main() -> None:
    suites = {
        "noise": partial(metrics, "Pure noise", 0, SETTINGS),
        "closer": partial(metrics, "Pure noise, with more data sets", 0, CLOSER),
        "signal": partial(metrics, "With signal", 1, SETTINGS),
        "predictions": predictions,
        "speed": speed,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", default=list(suites))
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--scale", type=float, default=1.0, help="of the numbers of data sets")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", bs.BeamstepWarning)
    for suite in arguments.suites:
        suites[suite](np.random.default_rng(arguments.seed), arguments.scale)


if __name__ == "__main__":
    main()
