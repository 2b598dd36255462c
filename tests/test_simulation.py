import numpy as np
import pytest

import beamstep as bs


@pytest.mark.parametrize(
    ("p", "positions"), [(20, [1, 6, 10, 15, 20]), (100, [1, 26, 50, 75, 100])]
)
def test_pattern_one_has_the_published_positions(p, positions):
    beta = bs.simulate(p=p, pattern=1).beta
    assert list(np.flatnonzero(beta) + 1) == positions
    assert beta.sum() == 5


@pytest.mark.parametrize(
    ("pattern", "beta"),
    [
        (2, [1, 1, 1, 1, 1, 0, 0]),
        (3, [10, 7.625, 5.25, 2.875, 0.5, 0, 0]),
        (4, [-10, -6, -2, 2, 6, 10, 0]),
        (5, [1, 1, 1, 1, 1, 0.5, 0.25]),
    ],
)
def test_other_patterns(pattern, beta):
    assert list(bs.simulate(p=7, pattern=pattern).beta) == beta


@pytest.mark.parametrize("rho", [0, 0.7, -0.4])
def test_rows_have_the_stated_distribution_and_error(rho):
    data = bs.simulate(100_000, 6, rho=rho, snr=2, pattern=5, random_state=0)
    covariance = rho ** np.abs(np.subtract.outer(range(6), range(6)))
    np.testing.assert_allclose(np.cov(data.X.T), covariance, atol=0.02)
    assert data.sigma**2 == pytest.approx(data.beta @ covariance @ data.beta / 2)

    assert data.relative_test_error(data.beta) == 1
    assert data.relative_test_error(np.zeros(6)) == pytest.approx(3)
    guess = np.arange(6) / 5
    observed = np.mean((data.y_val - data.X_val @ guess) ** 2) / data.sigma**2
    assert data.relative_test_error(guess) == pytest.approx(observed, rel=0.02)


def test_a_seed_fixes_the_rows():
    first, again, other = (bs.simulate(random_state=seed, n_validation=7) for seed in (1, 1, 2))
    assert first.X_val.shape == (7, 20)
    assert np.array_equal(first.y, again.y)
    assert not np.array_equal(first.y, other.y)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"rho": 1}, "rho"),
        ({"snr": 0}, "snr"),
        ({"pattern": 6}, "pattern"),
        ({"p": 4}, "p is only 4"),
        ({"pattern": 4, "sparsity": 3}, "six"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(ValueError, match=message):
        bs.simulate(**arguments)
