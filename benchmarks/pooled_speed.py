"""A tuned pooled beam's CPU time beside cv.glmnet's, on one thread and the same ten folds.

Run: python -m benchmarks.pooled_speed [--plain]
"""

import argparse
import time
from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy.special import expit
from threadpoolctl import threadpool_limits

import beamstep as bs
from benchmarks.glmnet_rivals import even_folds, tuned_glmnet
from benchmarks.real_tables import DEVELOPMENT
from benchmarks.timing import header, row, seconds, shown

SHAPES = {
    "gaussian": ((100, 20), (5000, 100), (200, 5000)),
    "binomial": ((200, 20), (5000, 40), (200, 2000)),
    "poisson": ((2000, 30),),
    "multinomial": ((500, 20),),
    "cox": ((500, 20),),
}
REAL = ("Hitters", "OJ", "pbc")


def problems() -> Iterator[tuple[str, str, np.ndarray, np.ndarray]]:
    """Ten real terms, in columns whose neighbours are correlated."""
    random = np.random.default_rng(0)
    for family, shapes in SHAPES.items():
        for n, p in shapes:
            X = random.standard_normal((n, p))
            X[:, 1:] += 0.4 * X[:, :-1]
            signal = X[:, :: p // 10].sum(axis=1) / 3
            y = {
                "gaussian": signal + random.standard_normal(n),
                "binomial": random.random(n) < expit(signal),
                "poisson": random.poisson(np.exp(signal / 2)),
                "multinomial": (np.outer(signal, [0, 1, -1]) + random.gumbel(size=(n, 3))).argmax(
                    1
                ),
                "cox": np.column_stack(
                    (random.exponential(np.exp(-signal)), random.random(n) < 0.7)
                ),
            }[family]
            yield "simulated", family, X, y.astype(float)
    for name in REAL:
        yield name, DEVELOPMENT[name].family, *DEVELOPMENT[name].arrays()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--plain", action="store_true", help="skip relax = TRUE, which is slow")
    rivals = ["Lasso"] if parser.parse_args().plain else ["Lasso", "Relaxed lasso"]
    timed = partial(seconds, clock=time.process_time)
    header("A tuned fit", "Data", "Family", "n x p", "Pooled beam", *rivals)
    with threadpool_limits(1):
        for name, family, X, y in problems():
            folds = even_folds(family, y, 10, np.random.default_rng(0))
            ours = timed(
                partial(
                    bs.cross_validate, bs.pooled_beam, X, y, family=family, folds=folds, n_jobs=1
                )
            )
            theirs = [timed(tuned_glmnet(rival, family, X, y, folds)) for rival in rivals]
            cells = [f"{shown(each)} ({ours / each:.2f})" for each in theirs]
            row(name, family, f"{len(X):,} x {X.shape[1]:,}", shown(ours), *cells)


if __name__ == "__main__":
    main()
