"""Pooled estimates, errors, intervals and p-values against mice, on the same imputations."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import beamstep as bs
from parity import problems
from parity.comparisons import cases

COPIES = 4


@pytest.mark.parametrize(
    ("family", "problem"),
    cases(
        gaussian=("gaussian", problems.diabetes()),
        binomial=("binomial", problems.election()),
        cox=("cox", problems.veteran(days_per_unit=30)),
    ),
)
def test_pool(ask_r, family, problem):
    X, y, random = problem["X"], problem["y"], np.random.RandomState(0)
    gaps = random.rand(*X.shape) < 0.1
    copies = [
        X.mask(gaps, X.iloc[random.permutation(len(X))].set_axis(X.index)) for _ in range(COPIES)
    ]
    stacked = pd.concat(copies, ignore_index=True)
    expected = ask_r("mice", "pooled_fit", stacked=stacked, y=y, family=family, copies=COPIES)
    table = bs.fit(X.mask(gaps), y, family=family, imputations=copies).coefficients()
    for name, values in expected.items():
        assert_allclose(table[name], values, rtol=1e-5, atol=1e-12, err_msg=name)
