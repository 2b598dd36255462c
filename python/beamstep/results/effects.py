"""How a model's linear predictor changes with one column of the user's table."""

from __future__ import annotations

from typing import Any

import numpy as np

from beamstep import _core
from beamstep.inputs import Schema
from beamstep.inputs.arguments import check_choice
from beamstep.inputs.expression import Expression
from beamstep.inputs.formula import Formula
from beamstep.inputs.tables import Table, as_table
from beamstep.inputs.variables import GAP, as_numbers, learn_span
from beamstep.results import labels
from beamstep.results.base import Floats, Integers, pd
from beamstep.results.training import Training, training_rows

_POINTS = 101


def effect_columns(schema: Schema, columns: Integers) -> dict[str, list[int]]:
    """By column of the table, or factor of a formula: those of `columns` that read it alone."""
    encoder, found = schema.encoder, dict[str, list[int]]()
    if isinstance(encoder, Formula):
        owners = [_owner([encoder.variables[at] for at in term]) for term in encoder.terms]
    else:
        owners = list(encoder.names)
    sources = np.repeat(np.arange(len(owners)), encoder.widths())
    for column in columns.tolist():
        if (name := owners[sources[column]]) is not None:
            found.setdefault(name, []).append(column)
    return found


def _owner(term: list[Expression]) -> str | None:
    if len(term) == 1 and term[0].levels:
        return term[0].name
    sources = {source for variable in term for source in variable.sources}
    return sources.pop() if len(sources) == 1 else None


def effect_along(
    schema: Schema, fit: _core.Fit, training: Training | None, name: str, X: Any, critical: Floats
) -> pd.DataFrame:
    """`critical` is each coefficient's multiple of its standard error in an interval."""
    available = effect_columns(schema, fit["columns"])
    if not available:
        raise ValueError("The model has no term that reads just one column, so no effect to show.")
    columns = np.array(available[check_choice(name, "column", available)])
    values: Any
    if levels := schema.levels.get(name):
        values, contrasts = list(levels), np.eye(len(levels))[:, -len(columns) :]
    else:
        low, middle, high = _span(schema, training, name, columns, X)
        values = np.unique(np.append(np.linspace(low, high, _POINTS), middle))
        grid = Table(np.append(values, middle)[:, None], (name,), named=True)
        encoded = _encode_alone(schema, grid, columns)
        contrasts = encoded[:-1] - encoded[-1]

    places, count = 1 + fit["columns"].searchsorted(columns), fit["coefficients"].shape[1]
    classes = labels.later_classes(schema)
    parts = []
    for predictor in range(len(classes) or 1):
        own = places * count + predictor
        effect = contrasts @ fit["coefficients"].ravel()[own]
        variance = np.sum(contrasts @ fit["covariance"][np.ix_(own, own)] * contrasts, axis=1)
        margin = critical[own].max() * np.sqrt(np.maximum(variance, 0))
        margin[contrasts[:, np.isin(own, fit["unbounded"])].any(axis=1)] = np.inf
        band = {"effect": effect, "lower": effect - margin, "upper": effect + margin}
        parts.append(pd.DataFrame(band, pd.Index(values, name=name)))
    return pd.concat(parts, keys=classes, names=["class"]) if classes else parts[0]


def _encode_alone(schema: Schema, grid: Table, columns: Integers) -> Floats:
    if isinstance(schema.encoder, Formula):
        return schema.encoder.encode(grid, columns.astype(np.intp))
    return np.asarray(grid.values * (np.arange(len(columns)) == 0))  # no gap is indicated


def _span(
    schema: Schema, training: Training | None, name: str, columns: Integers, X: Any
) -> tuple[float, ...]:
    """The least, the median and the greatest value: in X, or else in the training rows."""
    if X is not None:
        span = learn_span(as_numbers(as_table(X).column(name), name))
    elif isinstance(schema.encoder, Formula):
        own = (each.span for each in schema.encoder.variables if each.sources == (name,))
        span = next(filter(None, own), ())
    else:
        span = ()
    names = labels.column_names(schema, columns)
    if X is None and not span and name in names:
        if training is None or not training.holds_rows:
            raise ValueError(f"This result holds no rows. Give X, for the range of {name!r}.")
        x = training_rows(training, columns).x
        known = ~x[:, [GAP in each for each in names]].any(axis=1)
        span = learn_span(x[known, names.index(name)])
    if not span:
        raise ValueError(f"The range of {name!r} is unknown. Give X with its numbers.")
    return span
