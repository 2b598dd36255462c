"""The one set of rows that every model of a search is fitted to."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from beamstep.inputs.arguments import listing
from beamstep.inputs.response import finite_numbers, refuse_rows
from beamstep.inputs.tables import Floats, Mask, Rows, Table, per_row

GAP_REMEDY = (
    "Fill them, or pass missing='drop' to leave those rows out, or missing='impute' or "
    "missing='indicate' to keep them."
)


def read_per_row(values: Any, name: str, table: Table, index: Any) -> Any:
    """Read an argument that is one value a row, or the name of a column."""
    if isinstance(values, str):
        return table.column(values)
    return per_row(values, name, len(table), index)


def check_weights(values: Any, rows: Rows) -> Floats:
    weights = finite_numbers(values, "weights", rows)
    refuse_rows(weights < 0, weights, "weights must not be negative", rows)
    return weights


def missing_by_column(table: Table) -> dict[str, Mask]:
    """Mark the missing values of each column that has any."""
    values = table.values
    missing = np.isnan(values) if isinstance(values, np.ndarray) else values.isna().to_numpy(bool)
    return {table.names[at]: missing[:, at] for at in np.flatnonzero(missing.any(axis=0))}


def complete_rows(holes: Mapping[str, Mask], rows: Rows, policy: str) -> Mask:
    """Mark the rows to keep, given the missing values of each column that has any."""
    incomplete: Mask = np.logical_or.reduce(list(holes.values()))
    if policy == "error":
        raise ValueError(
            f"Missing values (NaN) in {listing(holes)}: {incomplete.sum():,} of {len(rows):,} "
            f"rows, first at row {rows[incomplete.argmax()]}. {GAP_REMEDY}"
        )
    return ~incomplete


def check_finite(matrix: Floats, names: Sequence[str], rows: Rows, remedy: str) -> None:
    """`remedy` is for missing values. Columns that share a name are reported once."""
    finite = np.isfinite(matrix)
    if finite.all():
        return
    columns = np.flatnonzero(~finite.all(axis=0))
    found = []
    for kind, wrong, advice in (
        ("Missing values (NaN)", np.isnan(matrix[:, columns]), remedy),
        ("Infinite values (inf)", np.isinf(matrix[:, columns]), "Correct or remove those rows."),
    ):
        if wrong.any():
            where = listing(dict.fromkeys(names[column] for column in columns[wrong.any(axis=0)]))
            found.append(f"{kind} in {where}, first at row {rows[wrong.any(axis=1).argmax()]}.")
            found.append(advice)
    raise ValueError(" ".join(found)) from None
