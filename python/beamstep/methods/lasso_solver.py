"""The lasso path from scikit-learn, on glmnet's scale and penalties, and its relaxed blends."""

import warnings
from dataclasses import dataclass
from typing import Self

import numpy as np

from beamstep import _core
from beamstep.execution import require_memory
from beamstep.inputs import Design
from beamstep.results.base import Floats, Integers

# glmnet's grid, and its rules for ending the path early.
_PENALTY_COUNT = 100
_SMALLEST_RATIO_TALL, _SMALLEST_RATIO_WIDE = 1e-4, 1e-2
_FEWEST_PENALTIES = 5
_MOST_EXPLAINED = 0.999
_LEAST_GAIN = 1e-5

# A column is explained by others when this share of its centred norm is left, as in the core.
_ALIASED = 1e-7
_LARGEST_SPREAD = 1e100  # squares of much larger values overflow
# The error allowed in the conditions for an optimum, relative to the largest penalty.
_OPTIMALITY = 1e-8
# LARS compares penalties to an absolute 1e-7, so it gets a problem whose largest one is this.
_LARS_SCALE = 1e6
_MOST_SWEEPS = 100_000
# Multiply-adds in one call of a library, which Ctrl-C can't interrupt.
_WORK_AT_ONCE = 5_000_000_000


@dataclass(frozen=True)
class _Standardised:
    """The lasso as min |y - x b|^2 / 2 + penalty |b|_1, with nothing left unpenalised.

    Rows carry the root of their share of the weight, and columns have unit variance. The
    intercept and the forced columns are projected out, which leaves the other coefficients as
    they are.
    """

    columns: Integers  # of the design, for each column of x
    x: Floats
    y: Floats
    scales: Floats
    total: float  # the variance of the response, before the forced columns explain any
    forced: Integers
    # (1 + forced) x (columns + 1): the fit of each raw column, then of y, on the unpenalised.
    projections: Floats

    @classmethod
    def of(cls, design: Design) -> Self:
        schema = design.schema
        is_forced = np.isin(schema.term_of_column, schema.forced)
        forced = np.flatnonzero(is_forced)
        free = np.flatnonzero(~is_forced & ~np.isin(schema.term_of_column, schema.excluded))
        weights = np.ones(design.n_rows) if design.weights is None else design.weights
        shares = weights / weights.sum()

        table = np.empty((design.n_rows, len(forced) + len(free) + 1), order="F")
        every = len(free) == design.x.shape[1]
        table[:, :-1] = design.x if every else design.x[:, np.append(forced, free)]
        table[:, -1] = design.y if design.offset is None else design.y - design.offset
        # Subtracting a row first makes a constant column exactly zero.
        means = table[0].copy()
        table -= means
        shifts = shares @ table
        if not np.isfinite(shifts).all():
            design.check_finite()
        table -= shifts
        means += shifts
        table *= np.sqrt(shares)[:, None]
        scales = _norms(table)
        if not scales.max() <= _LARGEST_SPREAD:
            raise ValueError("Values of X and y must be at most 1e100 in size, so rescale them.")
        table /= np.where(scales > 0, scales, 1)

        fixed, rest = table[:, : len(forced)], table[:, len(forced) :]
        fixed_scales, scales = scales[: len(forced), None], scales[len(forced) :]
        slopes: Floats = np.zeros((0, len(scales)))
        if len(forced):
            slopes = np.asarray(np.linalg.lstsq(fixed, rest, rcond=_ALIASED)[0], np.float64)
            rest -= fixed @ slopes
            rest[:, _norms(rest) < _ALIASED] = 0
            slopes *= scales / np.where(fixed_scales > 0, fixed_scales, 1)
        projections = np.vstack((means[len(forced) :] - means[: len(forced)] @ slopes, slopes))
        x, y = rest[:, :-1], rest[:, -1] * scales[-1]
        return cls(free, x, y, scales[:-1], scales[-1] ** 2, forced, projections)

    def restore(self, solutions: Floats) -> tuple[Integers, Floats]:
        """The columns in use, and penalties x (1 + those) coefficients in the units of X."""
        used = np.flatnonzero(solutions.any(axis=0))
        slopes = solutions[:, used] / self.scales[used]
        unpenalised = self.projections[:, -1] - slopes @ self.projections[:, used].T
        columns = np.append(self.forced, self.columns[used])
        order = np.argsort(columns)
        return columns[order], np.hstack((unpenalised, slopes))[:, np.append(0, 1 + order)]


def lasso_path(design: Design, penalties: Floats | None) -> tuple[Floats, Integers, Floats]:
    """Return the penalties, the columns in use, and penalties x (1 + columns) coefficients."""
    rows, count = design.x.shape
    length = _PENALTY_COUNT if penalties is None else len(penalties)
    # The standardised x; LARS's Gram matrix or copy of x, its factor and its knots; the solutions.
    values = count * (rows + 4 * min(rows, count) + 5 * length)
    require_memory(values, "The lasso", "Use fewer columns or penalties.")
    problem = _Standardised.of(design)
    x, y = problem.x, problem.y
    # glmnet scales the columns' penalty factors, 0 if forced and else 1, to a mean of 1.
    factor = count / max(1, count - len(problem.forced))
    largest = float(np.abs(y @ x).max(initial=0))
    if largest == 0:
        grid = np.zeros(1) if penalties is None else penalties
        return grid, *problem.restore(np.zeros((len(grid), x.shape[1])))
    if penalties is not None:
        return penalties, *problem.restore(_solve(x, y, penalties * factor, largest))

    ratio = _SMALLEST_RATIO_WIDE if rows < count else _SMALLEST_RATIO_TALL
    grid = largest * ratio ** np.linspace(0, 1, _PENALTY_COUNT)
    solutions = _solve(x, y, grid, largest, problem.total)
    return grid[: len(solutions)] / factor, *problem.restore(solutions)


def refit_supports(
    design: Design, columns: Integers, lasso: Floats, control: _core.Control
) -> Floats:
    """Least squares on each row's support. One that would interpolate keeps its lasso fit."""
    held = lasso[:, 1:] != 0
    fittable = np.flatnonzero(held.sum(axis=1) < design.n_observations - 1)
    refits = lasso.copy()
    if len(columns) and len(fittable):
        x = design.x if len(columns) == design.x.shape[1] else design.x[:, columns]
        data = _core.Data(
            family="gaussian", x=x, **design.vectors(), **design.schema.weighting.core()
        )
        supports = [np.flatnonzero(row).tolist() for row in held[fittable]]
        used, fits = _core.refit_path(data, supports, control)
        refits[fittable[:, None], np.insert(1 + used, 0, 0)] = fits[:, :, 0]
    return refits


def _solve(
    x: Floats, y: Floats, penalties: Floats, largest: float, total: float | None = None
) -> Floats:
    """Return a solution for each penalty. Given the `total` variance, stop where glmnet does.

    LARS is exact, and much faster than converged coordinate descent, but it can lose the path
    among dependent columns. So each solution is checked, and descent repairs those that fail.
    """
    from sklearn.exceptions import ConvergenceWarning

    gram = _gram(x) if len(y) >= x.shape[1] else None
    covariances = y @ x
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        solutions = _follow_lars(x, y, gram, covariances, penalties, largest)

    def gradients(at: Floats) -> Floats:
        used = np.flatnonzero(at.any(axis=0))
        if gram is not None:
            return np.asarray(covariances - at[:, used] @ gram[used])
        return np.asarray((y - at[:, used] @ x[:, used].T) @ x)

    def length(slopes: Floats) -> int:
        if total is None:
            return len(penalties)
        explained = 1 - (y @ y - np.einsum("ij,ij->i", solutions, covariances + slopes)) / total
        ends = np.diff(explained, prepend=0) < _LEAST_GAIN * explained
        ends |= explained > _MOST_EXPLAINED
        ends[: _FEWEST_PENALTIES - 1], ends[-1] = False, True
        return int(ends.argmax()) + 1

    slopes = gradients(solutions)
    bounds = penalties[:, None]
    errors = np.where(
        solutions == 0, abs(slopes) - bounds, abs(slopes - bounds * np.sign(solutions))
    )
    for row in np.flatnonzero(~(errors.max(axis=1) <= _OPTIMALITY * largest)):
        if row >= length(slopes):
            break
        start = solutions[row - 1] if row else np.zeros(x.shape[1])
        solutions[row] = _descend(x, y, gram, covariances, penalties[row], start)
        slopes[row] = gradients(solutions[[row]])[0]
    return solutions[: length(slopes)]


def _gram(x: Floats) -> Floats:
    rows = max(256, _WORK_AT_ONCE // x.shape[1] ** 2)
    gram: Floats = x[:rows].T @ x[:rows]
    for first in range(rows, len(x), rows):
        gram += x[first : first + rows].T @ x[first : first + rows]
    return gram


def _descend(
    x: Floats, y: Floats, gram: Floats | None, covariances: Floats, penalty: float, start: Floats
) -> Floats:
    """Coordinate descent from `start`, some sweeps at a time."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import lasso_path as descend

    # A sweep is limited by memory, so its multiply-adds are some twenty times slower.
    sweeps = min(_MOST_SWEEPS, 2 + _WORK_AT_ONCE // (20 * (x if gram is None else gram).size))
    for done in range(sweeps, _MOST_SWEEPS + sweeps, sweeps):
        with warnings.catch_warnings():
            if done < _MOST_SWEEPS:
                warnings.simplefilter("ignore", ConvergenceWarning)
            _, solutions, _, (taken,) = descend(
                x,
                y,
                alphas=[penalty / len(y)],
                precompute=False if gram is None else gram,
                Xy=None if gram is None else covariances,
                coef_init=start.copy(),
                tol=1e-10,
                max_iter=sweeps,
                copy_X=False,
                return_n_iter=True,
            )
        start = solutions[:, 0]
        if taken < sweeps:
            break
    return start


def _follow_lars(
    x: Floats,
    y: Floats,
    gram: Floats | None,
    covariances: Floats,
    penalties: Floats,
    largest: float,
) -> Floats:
    """The path is linear between its knots, so interpolation gives it at any penalty."""
    from sklearn.linear_model import lars_path, lars_path_gram

    stretch = _LARS_SCALE * len(y) / largest
    # It stops a little past the last penalty, so that the end is interpolated like the rest.
    end = 0.999 * _LARS_SCALE * penalties[-1] / largest
    rules = {"method": "lasso", "alpha_min": end, "max_iter": 20 * min(x.shape) + 100}
    if gram is None:
        knots, _, at_knots = lars_path(x, y * stretch, **rules)
    else:
        knots, _, at_knots = lars_path_gram(covariances * stretch, gram, n_samples=len(y), **rules)
    knots = np.minimum.accumulate(knots / knots[0] * largest)
    position = np.interp(-penalties, -knots, np.arange(len(knots)))
    before = position.astype(np.intp)
    after, share = np.minimum(before + 1, len(knots) - 1), position - before
    solutions = (at_knots[:, before] * (1 - share) + at_knots[:, after] * share).T / stretch
    # A coefficient at a knot, where it enters or leaves, is zero only to rounding.
    sizes = abs(solutions)
    solutions[sizes < 1e-13 * sizes.max(axis=1, keepdims=True, initial=largest)] = 0
    return np.asarray(solutions)


def _norms(table: Floats) -> Floats:
    return np.asarray(np.sqrt(np.einsum("ij,ij->j", table, table)))
