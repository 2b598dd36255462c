"""Linear relations among the training columns, which a new row must share to be predicted.

If some columns explain another, least squares may move any amount between their coefficients. That
leaves a prediction unchanged only where the row obeys the relation too: where it is estimable.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from beamstep import _core
from beamstep.inputs.tables import Floats, Mask, Rows

_ALIASED = 1e-7  # of a column's centred norm, as in the core
_BATCH_CELLS = 2**21


@dataclass(frozen=True)
class Dependency:
    """On the training rows, sum(weights * (x[columns] - means)) is within `slack` of 0.

    The sum is in standard deviations of the explained column.
    """

    columns: tuple[int, ...]
    weights: tuple[float, ...]
    means: tuple[float, ...]
    slack: float

    def broken_by(self, x: Floats) -> Mask:
        """x has just these columns. A row may be off by a millionth, and by its rounding."""
        parts = (x - self.means) * self.weights
        rounding = 1e-6 * (1 + np.abs(parts).sum(axis=1)) + 1e-13 * np.abs(x) @ np.abs(self.weights)
        return np.asarray(np.abs(parts.sum(axis=1)) > self.slack + rounding)

    @classmethod
    def from_plain(cls, saved: Any) -> "Dependency":
        columns, weights, means = zip(*zip(*saved[:3], strict=True), strict=True)
        numbers = (tuple(map(float, values)) for values in (weights, means))
        return cls(tuple(map(int, columns)), next(numbers), next(numbers), float(saved[3]))


def count_independent(dependencies: Sequence[Dependency]) -> int:
    columns = sorted({column for each in dependencies for column in each.columns})
    matrix = np.zeros((len(dependencies), len(columns)))
    for row, each in zip(matrix, dependencies, strict=True):
        row[np.searchsorted(columns, each.columns)] = each.weights
    return int(np.linalg.matrix_rank(matrix / np.abs(matrix).max(axis=0), 1e-6)) if columns else 0


def among_rows(x: Floats, rows: Rows, columns: Rows) -> list[Dependency]:
    """A basis of the relations among these columns and the intercept, on these rows."""
    step = max(_BATCH_CELLS // len(columns), 2 * len(columns))
    batches = [rows[start : start + step] for start in range(0, len(rows), step)]
    origin = x[rows[0], columns]  # makes a constant column exactly zero

    def shifted(batch: Rows) -> Floats:
        values = np.ones((len(batch), 1 + len(columns)), order="F")
        is_run = batch[-1] - batch[0] == len(batch) - 1
        values[:, 1:] = (
            x[batch[0] : batch[-1] + 1, columns] if is_run else x[np.ix_(batch, columns)]
        )
        values[:, 1:] -= origin
        return values

    # Columns that are independent on a few rows are so on all, which saves most tables a pass.
    few = rows[:: max(1, len(rows) // (200 + 4 * len(columns)))]
    for examined in ([few], batches)[: 1 + (len(few) < len(rows))]:
        with np.errstate(all="ignore"):
            products: Any = sum(part.T @ part for part in map(shifted, examined))
        if not np.isfinite(products).all():  # the fit will report it
            return []
        norms = np.sqrt(products.diagonal())
        if norms.all() and np.linalg.eigvalsh(products / norms / norms[:, None])[0] > 1e-9:
            return []
    factor: Any = np.empty((0, 1 + len(columns)))
    for batch in batches:
        factor = np.linalg.qr(np.vstack([factor, shifted(batch)]), mode="r")
    return _in_factor(factor, origin, columns, len(rows))


def among_summary(summary: _core.Summary, columns: Rows) -> list[Dependency]:
    size = 1 + len(summary.origin)
    factor = summary.factor.reshape(size, size, order="F")[:, np.append(0, 1 + columns)]
    return _in_factor(factor, summary.origin[columns], columns, summary.rows)


def _in_factor(factor: Floats, origin: Floats, columns: Rows, count: float) -> list[Dependency]:
    """`factor` is R of [1, x - origin], so its later rows stand for the centred columns."""
    from scipy import linalg

    means = origin + factor[0, 1:] / factor[0, 0]
    centred = np.vstack([factor[1:, 1:] / abs(factor[0, 0]), np.zeros(len(columns))])
    spreads = np.linalg.norm(centred, axis=0)
    spreads = np.where(spreads > 0, spreads, np.where(means == 0, 1, np.abs(means)))
    centred /= spreads
    upper, order = linalg.qr(centred, mode="r", pivoting=True)
    rank = int(np.count_nonzero(np.abs(np.diag(upper)) > _ALIASED))
    null = np.zeros((len(columns), len(columns) - rank))
    null[order[rank:]] = np.eye(len(columns) - rank)
    if rank:
        null[order[:rank]] = -linalg.solve_triangular(upper[:rank, :rank], upper[:rank, rank:])
    null[np.abs(null) < _ALIASED] = 0
    # No row's residual is larger than the norm of them all.
    slacks = np.linalg.norm(centred @ null, axis=0) * count**0.5
    found = []
    for weights, slack in zip(null.T, slacks.tolist(), strict=True):
        used = np.flatnonzero(weights)
        parts = (tuple(values[used].tolist()) for values in (columns, weights / spreads, means))
        found.append(Dependency(next(parts), next(parts), next(parts), slack))
    return found
