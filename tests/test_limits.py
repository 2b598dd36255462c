"""Input past a limit of docs/limits.md is refused before the memory is taken."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import beamstep as bs
from tests.problems import simple_problem

X, y = simple_problem("gaussian", 300, 30)
WIDE, WIDE_Y = simple_problem("gaussian", 20, 20_000)
SQUARE, SQUARE_Y = simple_problem("gaussian", 300, 2000)


def ones(*shape):
    return np.broadcast_to(1.0, shape)


def fit_factor(rows, levels):
    return bs.fit(pd.DataFrame({"f": pd.Categorical(np.arange(rows) % levels)}), np.arange(rows))


def fit_nine_way_interaction():
    frame = pd.DataFrame(X[:, :10], columns=list("yabcdefghi"))
    return bs.fit("y ~ a:b:c:d:e:f:g:h:i", data=frame)


# A part of the message: the call.
PAST_A_FIXED_LIMIT = {
    "2,000,000,001 x 1": lambda: bs.fit(ones(2_000_000_001, 1), ones(2_000_000_001)),
    "3 x 10,000,001": lambda: bs.build_paths(ones(3, 10_000_001), [1, 2, 4]),
    "500,000,000 cells": lambda: bs.fit(sparse.eye(30_000), np.arange(30_000)),
    "5,001 levels": lambda: fit_factor(12_000, 5001),
    "at most 100 labels": lambda: bs.fit(X, np.arange(300) % 101, family="multinomial"),
    "at most 8 variables": fit_nine_way_interaction,
    "at most 1e100 in size, so rescale it": lambda: bs.fit(X * 1e101, y),
    "at most 1e100 in size, so rescale them": lambda: bs.relaxed_lasso(X * 1e200, y),
    "varies by less than 1e-100": lambda: bs.fit(X * 1e-110, y),
    "at least 1e-100": lambda: bs.fit(X, y, weights=np.full(300, 1e-101)),
    "from 0 to 1e15": lambda: bs.fit(X, np.arange(300) * 1e14, family="poisson"),
    "B must be at most": lambda: bs.stability(X, y, B=1_000_001),
    "L must be at most": lambda: bs.build_paths(X, y, L=2**31),
    "ebic_gamma": lambda: bs.build_paths(X, y, criterion="ebic", ebic_gamma=2e6),
    "1024 threads": lambda: bs.build_paths(X, y, n_jobs=1025),
    "max_subsets": lambda: bs.complete_subsets(X, y, max_subsets=1_000_001),
    "10,000 penalties": lambda: bs.relaxed_lasso(X, y, penalties=np.ones(10_001)),
    "at most 5000 columns": lambda: bs.best_subset(WIDE, WIDE_Y, max_size=2),
    "at most 200 sizes": lambda: bs.best_subset(SQUARE, SQUARE_Y),
}
PAST_A_GIGABYTE = {
    "sparse": lambda: bs.fit(sparse.eye(20_000), np.arange(20_000)),
    "factor": lambda: fit_factor(90_000, 4000),
    "fit": lambda: bs.fit(WIDE, WIDE_Y),
    "classes": lambda: bs.fit(SQUARE[:, :290], np.arange(300) % 100, family="multinomial"),
    "draws": lambda: bs.stability(X, y, B=1_000_000, L=10_000),
    "beam": lambda: bs.beam_search(WIDE, WIDE_Y, width=10**9),
    "pooled beam": lambda: bs.pooled_beam(WIDE, WIDE_Y, width=10**9),
    "exact": lambda: bs.best_subset(SQUARE, SQUARE_Y, max_size=100),
    "lasso": lambda: bs.relaxed_lasso(WIDE, WIDE_Y, penalties=np.ones(10_000)),
    "simulation": lambda: bs.simulate(n=10**9, p=1000),
}


def check_all():
    for message, call in PAST_A_FIXED_LIMIT.items():
        with pytest.raises(ValueError, match=message):
            call()
    for call in PAST_A_GIGABYTE.values():
        with pytest.raises(ValueError, match=r"may use 1,?024 MiB"):
            call()


def test_input_past_a_limit_is_refused(monkeypatch):
    monkeypatch.setenv("BEAMSTEP_MEMORY_LIMIT", str(1 << 30))
    check_all()


@pytest.mark.skipif(sys.platform != "linux", reason="needs a limit on the address space")
def test_input_past_a_limit_is_refused_under_a_memory_cap(monkeypatch):
    monkeypatch.delenv("BEAMSTEP_MEMORY_LIMIT", raising=False)
    # BLAS reserves addresses for each of its threads.
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    script = (
        "from resource import *; setrlimit(RLIMIT_AS, (2 << 30, 2 << 30)); "
        "from tests.test_limits import check_all; check_all()"
    )
    subprocess.run([sys.executable, "-c", script], cwd=Path(__file__).parents[1], check=True)


@pytest.mark.parametrize(
    "call",
    [
        lambda: bs.exact_models(X, y, Delta=np.inf),
        lambda: bs.best_subset(X, y, n_best=10**9),
        lambda: bs.forward_stepwise(SQUARE[:8], SQUARE_Y[:8], max_size=2000).path().coef,
    ],
    ids=["Delta", "n_best", "coef"],
)
def test_a_result_that_outgrows_the_memory_limit_is_refused(monkeypatch, call):
    monkeypatch.setenv("BEAMSTEP_MEMORY_LIMIT", str(20 << 20))
    with pytest.raises(ValueError, match="may use 20 MiB"):
        call()
