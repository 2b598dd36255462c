"""The pooled beam's test loss beside the lasso's and its relatives'.

Run: python -m benchmarks.pooled_accuracy [TABLE ...] [--cache FOLDER]
"""

import argparse
import json
import warnings
from collections.abc import Callable, Iterator
from itertools import product
from pathlib import Path

import numpy as np
from scipy.special import expit
from threadpoolctl import threadpool_limits

import beamstep as bs
from benchmarks.glmnet_rivals import Rows, even_folds, loss_on, tuned_glmnet, validated_glmnet
from benchmarks.real_tables import DEVELOPMENT, HELD_OUT, Table
from benchmarks.timing import header, row

SEED = 20270102
SNRS = (0.05, 0.25, 1, 6)
FOLDS, REPEATS = 5, 2
TEST_ROWS = 2000
Losses = dict[str, list[float]]  # by method, one for each replication
Remember = Callable[[str, Callable[[], Iterator[dict[str, float]]]], Losses]


def memory_in(folder: Path | None) -> Remember:
    """The rivals take most of the time, so their losses can be kept between runs."""

    def remember(name: str, replications: Callable[[], Iterator[dict[str, float]]]) -> Losses:
        if folder and (folder / f"{name}.json").exists():
            return json.loads((folder / f"{name}.json").read_text())
        found = list(replications())
        losses = {rival: [each[rival] for each in found] for rival in found[0]}
        if folder:
            (folder / f"{name}.json").write_text(json.dumps(losses))
        return losses

    return remember


def interval(ours: list[float], theirs: list[float]) -> str:
    """The mean difference, and the half-width of its 95% interval."""
    differences = np.subtract(ours, theirs)
    half_width = 1.96 * differences.std(ddof=1) / np.sqrt(len(differences))
    return f"{differences.mean():+.4f} ± {half_width:.4f}"


def pooled_loss(model: bs.PooledModel, X: np.ndarray, y: np.ndarray) -> float:
    slopes = np.reshape(model.coef, (X.shape[1], -1))
    coefficients = np.vstack((np.ravel(model.intercept), slopes))
    if model.schema.family == "multinomial":
        coefficients = np.pad(coefficients, ((0, 0), (1, 0)))
    return loss_on(model.schema.family, coefficients, np.clip(X, *model.fences), y)


def study_draws(p: int, snr: float, replications: int, **sizes: int) -> Iterator[bs.Simulation]:
    settings = list(product((0, 0.35, 0.7), (1, 2) if p == 20 else (1,)))
    random = np.random.default_rng([SEED, p, round(100 * snr)])
    for rho, pattern in settings * (replications // len(settings)):
        yield bs.simulate(100, p, pattern=pattern, rho=rho, snr=snr, random_state=random, **sizes)


def study(remember: Remember) -> None:
    def error(method: Callable, data: bs.Simulation) -> float:
        chosen = method(data.X, data.y, n_jobs=1).select(data.X_val, data.y_val)
        return data.relative_test_error(chosen.coef)

    def cell(p: int, snr: float) -> str:
        draws = list(study_draws(p, snr, 240 if p == 20 else 120))
        theirs = remember(
            f"study {p} {snr}", lambda: ({"Relaxed": error(bs.relaxed_lasso, d)} for d in draws)
        )
        return interval([error(bs.pooled_beam, data) for data in draws], theirs["Relaxed"])

    header("The study: pooled beam minus relaxed lasso", "p", *(f"SNR {snr}" for snr in SNRS))
    for p in (20, 100):
        row(p, *(cell(p, snr) for snr in SNRS))


def linked_draws(family: str, p: int, snr: float, replications: int) -> Iterator[list[Rows]]:
    """Training, validation and test rows. The linear predictor's variance is the SNR."""
    random = np.random.default_rng([SEED, p, round(100 * snr), 1])
    for data in study_draws(p, snr, replications, n_validation=100 + TEST_ROWS):
        X = np.vstack((data.X, data.X_val))
        signal = X @ data.beta / data.sigma
        if family == "binomial":
            y = random.random(len(X)) < expit(signal)
        elif family == "poisson":
            y = random.poisson(np.exp(signal))
        elif family == "multinomial":  # the third class has the same effects, one column on
            linear = np.column_stack((0 * signal, signal, X @ np.roll(data.beta, 1) / data.sigma))
            y = (linear + random.gumbel(size=linear.shape)).argmax(axis=1)
        else:
            death, censoring = random.exponential(np.exp(-signal)), random.exponential(3, len(X))
            y = np.column_stack((np.minimum(death, censoring), death < censoring))
        yield list(zip(np.split(X, [100, 200]), np.split(1.0 * y, [100, 200]), strict=True))


def linked_cell(family: str, p: int, snr: float, replications: int, remember: Remember) -> None:
    def rivals() -> Iterator[dict[str, float]]:
        relax = family in ("binomial", "poisson")
        for training, validation, test in linked_draws(family, p, snr, replications):
            fits = validated_glmnet(family, relax, training, validation)
            yield {name: loss_on(family, fit, *test) for name, fit in fits.items()}

    ours = [
        pooled_loss(bs.pooled_beam(*training, family=family, n_jobs=1).select(*validation), *test)
        for training, validation, test in linked_draws(family, p, snr, replications)
    ]
    cells = [interval(ours, each) for each in remember(f"{family} {p} {snr}", rivals).values()]
    row(family, p, snr, f"{np.mean(ours):.3f}", *cells, *[""] * (2 - len(cells)))


def logistic(remember: Remember) -> None:
    header("Logistic", "Family", "p", "SNR", "Pooled beam", "Lasso", "Relaxed lasso")
    for p, snr in product((20, 100), SNRS):
        linked_cell("binomial", p, snr, 180, remember)


def families(remember: Remember) -> None:
    header("Other families", "Family", "p", "SNR", "Pooled beam", "Lasso", "Relaxed lasso")
    for family, p, snr in product(("poisson", "multinomial", "cox"), (20, 100), (0.25, 1)):
        linked_cell(family, p, snr, 24, remember)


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
    "All decaying by 0.6, chain 0.35": (120, chain(40, 0.35), 0.7, 0.6 ** np.arange(40)),
    "The same, in order": (120, chain(40, 0.35), 0.7, 0.6 ** np.arange(40)),
}


def design_errors(name: str, method: Callable) -> Iterator[float]:
    """The nonzero coefficients get random places and signs, unless they are in order."""
    n, covariance, snr, sizes = DESIGNS[name]
    random = np.random.default_rng([SEED, list(DESIGNS).index(name)])
    p, root = len(covariance), np.linalg.cholesky(covariance)
    for _ in range(80 if snr == 0.7 else 16):
        beta = np.pad(sizes, (0, p - len(sizes)))
        if "in order" not in name:
            beta = random.permutation(beta) * random.choice((-1, 1), p)
        sigma = np.sqrt(beta @ covariance @ beta / snr)
        X = random.standard_normal((n, p)) @ root.T
        y = X @ beta + sigma * random.standard_normal(n)
        fit = bs.cross_validate(method, X, y, folds=np.arange(n) % FOLDS, n_jobs=1)
        yield float(1 + np.square((fit.coef - beta) @ root / sigma).sum())


def designs(remember: Remember) -> None:
    header(
        "Other designs", "Coefficients, correlation", "n x p", "SNR", "Pooled beam", "Relaxed lasso"
    )
    for name, (n, covariance, snr, _) in DESIGNS.items():
        ours, rival = (
            list(design_errors(name, bs.pooled_beam)),
            design_errors(name, bs.relaxed_lasso),
        )
        theirs = remember(name, lambda errors=rival: ({"Relaxed": error} for error in errors))
        row(
            name,
            f"{n} x {len(covariance)}",
            snr,
            f"{np.mean(ours):.3f}",
            interval(ours, theirs["Relaxed"]),
        )


def real_losses(name: str, table: Table, remember: Remember) -> tuple[str, list[float]]:
    """The table's shape, and the mean test loss of the pooled beam and then of each rival."""
    (X, y), family, random = table.arrays(), table.family, np.random.default_rng(SEED)
    splits = []
    for _ in range(REPEATS):
        outer = even_folds(family, y, FOLDS, random)
        for test in (outer == fold for fold in range(FOLDS)):
            inner = even_folds(family, y[~test], FOLDS, random)
            splits.append(((X[~test], y[~test]), inner, (X[test], y[test])))

    def rivals() -> Iterator[dict[str, float]]:
        for training, folds, test in splits:
            yield {
                rival: loss_on(family, tuned_glmnet(rival, family, *training, folds)(), *test)
                for rival in ("Lasso", "Ridge", "Elastic net")
            }

    ours = [
        pooled_loss(
            bs.cross_validate(bs.pooled_beam, *training, family=family, folds=folds, n_jobs=1),
            *test,
        )
        for training, folds, test in splits
    ]
    return f"{len(X)} x {X.shape[1]}", list(
        np.mean([ours, *remember(name, rivals).values()], axis=1)
    )


def real(title: str, tables: dict[str, Table], remember: Remember) -> None:
    header(
        title,
        "Data",
        "Family",
        "n x p",
        "Pooled beam",
        "Lasso",
        "Ridge",
        "Elastic net",
        "Over the lasso",
    )
    ratios = []
    for name, table in tables.items():
        shape, losses = real_losses(name, table, remember)
        ratios.append(losses[0] / np.array(losses[1:]))
        row(name, table.family, shape, *(f"{loss:.4g}" for loss in losses), f"{ratios[-1][0]:.3f}")
    summaries = {
        "Median": np.median(ratios, axis=0),
        "Geometric mean": np.exp(np.log(ratios).mean(axis=0)),
    }
    for name, values in summaries.items():
        row(f"**{name} ratio**", "", "", "", *(f"**{value:.3f}**" for value in values), "")


def development(remember: Remember) -> None:
    real("Real data: the development half", DEVELOPMENT, remember)


def held_out(remember: Remember) -> None:
    real("Real data: the held-out half", HELD_OUT, remember)


def main() -> None:
    tables = {
        each.__name__: each for each in (study, logistic, families, designs, development, held_out)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", help=f"any of {', '.join(tables)}; by default all")
    parser.add_argument("--cache", type=Path, help="a folder that keeps the rivals' losses")
    arguments = parser.parse_args()
    if unknown := set(arguments.tables) - set(tables):
        parser.error(f"no table is named {', '.join(unknown)}")
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        for name in arguments.tables or tables:
            tables[name](memory_in(arguments.cache))


if __name__ == "__main__":
    main()
