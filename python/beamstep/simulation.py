"""The simulated regressions of Hastie, Tibshirani and Tibshirani (Statistical Science, 2020)."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike, NDArray

from beamstep.execution import require_memory
from beamstep.inputs.arguments import check_integer, check_number, seed_from

_UNEQUAL_SIGNS = (-10.0, -6.0, -2.0, 2.0, 6.0, 10.0)


@dataclass(frozen=True, eq=False)
class Simulation:
    """Training rows, independent validation rows, and the truth behind both.

    Attributes:
        X: The training rows.
        y: Their response.
        X_val: The validation rows.
        y_val: Their response.
        beta: The true coefficients.
        rho: The correlation of neighbouring columns.
        sigma: The standard deviation of the noise.
    """

    X: NDArray[np.float64] = field(repr=False)
    y: NDArray[np.float64] = field(repr=False)
    X_val: NDArray[np.float64] = field(repr=False)
    y_val: NDArray[np.float64] = field(repr=False)
    beta: NDArray[np.float64]
    rho: float
    sigma: float

    def relative_test_error(self, coef: ArrayLike) -> float:
        """Return the expected squared error on new rows over the noise variance.

        The true coefficients score 1, and all zeros score 1 + snr. The intercept is left out.
        """
        estimate = np.asarray(coef, dtype=np.float64)
        if estimate.shape != self.beta.shape:
            raise ValueError(
                f"coef has shape {estimate.shape}; give one value for each of the "
                f"{self.beta.size} columns, without the intercept."
            )
        return 1 + _variance_along(estimate - self.beta, self.rho) / self.sigma**2


def simulate(
    n: int = 100,
    p: int = 20,
    *,
    pattern: int = 1,
    rho: float = 0.35,
    snr: float = 1.0,
    sparsity: int = 5,
    n_validation: int | None = None,
    random_state: int | np.random.Generator | None = None,
) -> Simulation:
    """Draw y = X beta + noise, where columns i and j of X have correlation rho^|i - j|.

    Args:
        n: Training rows.
        p: Columns.
        pattern: The coefficients. 1: ones, evenly spaced. 2: ones, in the first columns.
            3: the first columns fall evenly from 10 to 0.5. 4: the first six are -10, -6, -2, 2,
            6 and 10. 5: as 2, and then 1/2, 1/4, ...
        rho: The correlation of neighbouring columns.
        snr: The variance of X beta over that of the noise.
        sparsity: How many coefficients the pattern sets. Pattern 4 always sets six.
        n_validation: Validation rows; by default n.
        random_state: A seed or a NumPy generator.

    Returns:
        The rows, and the truth behind them.
    """
    n = check_integer(n, "n", minimum=1)
    held_out = n if n_validation is None else check_integer(n_validation, "n_validation", minimum=0)
    rho, snr = check_number(rho, "rho"), check_number(snr, "snr")
    if not -1 < rho < 1:
        raise ValueError(f"rho must lie strictly between -1 and 1, not {rho}.")
    if not 0 < snr < np.inf:
        raise ValueError(f"snr must be positive and finite, not {snr}.")
    p = check_integer(p, "p", minimum=1)
    require_memory(2 * (n + held_out) * p, "The simulation", "Use a smaller n or p.")
    beta = _coefficients(
        p,
        check_integer(pattern, "pattern", minimum=1, maximum=5),
        check_integer(sparsity, "sparsity", minimum=1),
    )
    sigma = float(np.sqrt(_variance_along(beta, rho) / snr))

    generator = np.random.default_rng(seed_from(random_state))
    shocks = generator.standard_normal((n + held_out, p))
    shocks[:, 1:] *= np.sqrt(1 - rho**2)
    x = _autoregress(shocks, rho)
    y = x @ beta + sigma * generator.standard_normal(n + held_out)
    return Simulation(x[:n], y[:n], x[n:], y[n:], beta, rho, sigma)


def _coefficients(p: int, pattern: int, sparsity: int) -> NDArray[np.float64]:
    count = len(_UNEQUAL_SIGNS) if pattern == 4 else sparsity
    if pattern == 4 and sparsity not in (5, count):
        raise ValueError("Pattern 4 always sets six coefficients; leave sparsity out.")
    if count > p:
        raise ValueError(f"Pattern {pattern} sets {count} coefficients, but p is only {p}.")
    beta = np.zeros(p)
    if pattern == 1:
        # The design rounds one-based positions, halves to even.
        beta[np.round(np.linspace(1, p, count)).astype(int) - 1] = 1
    elif pattern == 3:
        beta[:count] = np.linspace(10, 0.5, count)
    elif pattern == 4:
        beta[:count] = _UNEQUAL_SIGNS
    else:
        beta[:count] = 1
    if pattern == 5:
        beta[count:] = 0.5 ** np.arange(1, p - count + 1)
    return beta


def _autoregress(shocks: NDArray[np.float64], rho: float) -> NDArray[np.float64]:
    """Return z with z[j] = rho z[j - 1] + shocks[j] along the last axis."""
    from scipy.signal import lfilter

    return np.asarray(lfilter([1.0], [1.0, -rho], shocks))


def _variance_along(direction: NDArray[np.float64], rho: float) -> float:
    """Return d' Sigma d in O(p): the recursion applies the lower triangle of Sigma."""
    return float(direction @ (2 * _autoregress(direction, rho) - direction))
