"""What a schema knows of missing values, and how it fills those of new rows."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from beamstep.inputs.arguments import check_choice
from beamstep.inputs.columns import Columns
from beamstep.inputs.dependencies import Dependency
from beamstep.inputs.formula import Formula
from beamstep.inputs.tables import Floats, Mask, Rows, Table

KEEPING = ("indicate", "impute")  # the policies that keep a row with a gap among its terms
_MOST_REGRESSED = 500  # columns. The coefficients that a file holds grow as their square


@dataclass(frozen=True, eq=False)
class Gaps:
    policy: str
    counts: dict[str, int]  # the training rows' gaps, by column of the table
    n_imputations: int  # 0 if nothing was imputed
    means: Floats  # by column of the design
    # The columns' inverse covariance, or None to fill with their means. Its rows hold each
    # column's regression on the others.
    precision: Floats | None = None

    @classmethod
    def learn(cls, policy: str, counts: dict[str, int], n_imputations: int, x: Floats) -> Self:
        """x is complete: indicated, or all the imputations stacked."""
        with np.errstate(all="ignore"):  # a fit reports what is not finite
            gaps = cls(policy, counts, n_imputations, x.mean(axis=0))
            if policy != "impute" or x.shape[1] > _MOST_REGRESSED:
                return gaps
            scales = np.where(np.ptp(x, axis=0) > 0, x.std(axis=0), 1)
            standard = (x - gaps.means) / scales
        if not np.isfinite(standard).all():
            return gaps
        # A ridge of one row for each column keeps wide or aliased columns from overfitting.
        ridge = x.shape[1] * max(n_imputations, 1) * np.eye(x.shape[1])
        inverse = np.linalg.inv((standard.T @ standard + ridge) / len(x))
        return replace(gaps, precision=inverse / np.outer(scales, scales))

    def completed(self, x: Floats) -> Floats:
        """Of all the columns: each one that is not finite gets its mean, given those that are."""
        unknown = ~np.isfinite(x)
        deviations = np.where(unknown, 0, x - self.means)
        if self.precision is not None:
            # E[x_M | x_O] = mean_M - P_MM^-1 P_MO (x_O - mean_O)
            pull = deviations @ self.precision
            for rows, own in _by_pattern(unknown):
                block = np.ix_(rows, own)
                among = self.precision[np.ix_(own, own)]
                deviations[block] = -np.linalg.solve(among, pull[block].T).T
        return np.where(np.isnan(x), self.means + deviations, x)

    def fill(
        self, matrix: Floats, columns: Rows, encoder: Columns | Formula, table: Table
    ) -> Floats:
        """`matrix` is some columns of the encoded table. Its other columns help, if it has them."""
        unknown = np.isnan(matrix)
        if not len(rows := np.flatnonzero(unknown.any(axis=1))):
            return matrix
        if self.precision is None:
            return np.where(unknown, self.means[columns], matrix)
        whole = _encode_what_is_there(encoder, table)[rows]
        whole[:, columns] = matrix[rows]
        matrix = matrix.copy("K")
        matrix[rows] = self.completed(whole)[:, columns]
        return matrix

    def to_plain(self) -> dict[str, Any]:
        precision = None if self.precision is None else self.precision.tolist()
        return vars(self) | {"means": self.means.tolist(), "precision": precision}

    @classmethod
    def from_plain(cls, saved: Mapping[str, Any], n_columns: int) -> Self:
        precision = saved["precision"]
        return cls(
            check_choice(saved["policy"], "missing", KEEPING),
            {name: int(count) for name, count in saved["counts"].items()},
            int(saved["n_imputations"]),
            np.array(saved["means"], float).reshape(n_columns),
            None if precision is None else np.array(precision, float).reshape(n_columns, n_columns),
        )


def obeying(matrix: Floats, columns: Rows, free: Mask, relations: Sequence[Dependency]) -> Floats:
    """Move the `free` cells by the least that makes their rows obey the training rows' relations.

    So if two columns were always missing together, a row that lacks one gets half of the effect.
    """
    place = {column: at for at, column in enumerate(columns.tolist())}
    weights, targets = np.zeros((len(relations), len(columns))), np.zeros(len(relations))
    for at, relation in enumerate(relations):
        weights[at, [place[column] for column in relation.columns]] = relation.weights
        targets[at] = np.dot(relation.weights, relation.means)
    matrix = matrix.copy("K")
    for rows, own in _by_pattern(free & np.isfinite(matrix).all(axis=1, keepdims=True)):
        excess = matrix[rows] @ weights.T - targets
        matrix[np.ix_(rows, own)] -= excess @ np.linalg.pinv(weights[:, own], 1e-10).T
    return matrix


def _by_pattern(marked: Mask) -> list[tuple[Rows, Rows]]:
    """Each set of rows that have the same marks, if they have any, with the marked columns."""
    groups: dict[bytes, list[int]] = {}
    for row in np.flatnonzero(marked.any(axis=1)).tolist():
        groups.setdefault(marked[row].tobytes(), []).append(row)
    return [(np.array(rows), np.flatnonzero(marked[rows[0]])) for rows in groups.values()]


def _encode_what_is_there(encoder: Columns | Formula, table: Table) -> Floats:
    """A term is unknown if the table lacks its columns, or they can't be read."""
    with suppress(ValueError, TypeError):
        return encoder.encode(table)
    edges = np.cumsum([0, *encoder.widths()])
    whole = np.full((len(table), edges[-1]), np.nan)
    for columns in map(np.arange, edges[:-1], edges[1:]):
        with suppress(ValueError, TypeError):
            whole[:, columns] = encoder.encode(table, columns)
    return whole
