"""Events out of trials, against glm with cbind."""

from numpy.testing import assert_allclose

import beamstep as bs
from parity import problems


def test_fit(ask_r):
    expected = ask_r("stats", "describe_trials", **problems.menarche())
    model = bs.fit(**problems.menarche())

    assert_allclose(model.aic, expected["aic"], rtol=0, atol=1e-8)
    assert_allclose(model.coefficients()["estimate"], expected["coefficients"], rtol=1e-8)
    assert_allclose(model.standard_errors, expected["standard_errors"], rtol=1e-5)
