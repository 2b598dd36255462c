"""Names for the core's numbers: terms, coefficients and the rows used."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from beamstep import _core
from beamstep.inputs import Schema
from beamstep.results.base import (
    Floats,
    Integers,
    pd,
)
from beamstep.results.corrections import describe_weighting
from beamstep.results.printing import counted, listed

INTERCEPT = "(Intercept)"


def term_names(schema: Schema, terms: Iterable[int]) -> tuple[str, ...]:
    """The names of a model's terms and the forced ones, in column order."""
    return tuple(schema.term_names[term] for term in sorted({*terms, *schema.forced}))


def column_names(schema: Schema, columns: Integers) -> tuple[str, ...]:
    return tuple(schema.column_names[column] for column in columns)


def terms_of_columns(schema: Schema, columns: Integers) -> tuple[str, ...]:
    return term_names(schema, schema.term_of_column[columns].tolist())


def free_terms(schema: Schema, by_term: Any) -> Any:
    """A table by term name, without the forced and the excluded terms."""
    return by_term.drop([schema.term_names[term] for term in (*schema.forced, *schema.excluded)])


def predictor_count(schema: Schema) -> int:
    return len(_intercept_names(schema))


def _intercept_names(schema: Schema) -> list[Any]:
    """One for each linear predictor."""
    if schema.traits.has_thresholds:
        return [f"(Intercept: above {label})" for label in (schema.classes or ())[:-1]]
    return later_classes(schema) or [INTERCEPT]


def named_intercepts(schema: Schema, values: Floats) -> Any:
    """A number, or a Series where the classes have one each."""
    if schema.traits.has_thresholds or schema.traits.predictor_per_class:
        return pd.Series(values, _intercept_names(schema), name="intercept", copy=True)
    return values.item()


def later_classes(schema: Schema) -> list[Any]:
    """The classes that name the linear predictors, if each has its own."""
    return list(schema.classes or ())[1:] if schema.traits.predictor_per_class else []


def named_slopes(schema: Schema, columns: Integers, slopes: Floats) -> Any:
    """Of columns x predictors: a Series by column, or a DataFrame by column and class."""
    names = list(column_names(schema, columns))
    if classes := later_classes(schema):
        return pd.DataFrame(slopes, index=names, columns=classes, copy=True)
    return pd.Series(slopes[:, 0], index=names, name="coef", copy=True)


def are_distinct(schema: Schema, n_columns: int) -> Any:
    """A flat mask of (1 + columns) x predictors. A slope that they all share counts once."""
    mask = np.ones((1 + n_columns, predictor_count(schema)), bool)
    mask[1:, schema.n_predictors :] = False
    return mask.ravel()


def coefficient_table(schema: Schema, columns: Integers, values: dict[str, Any]) -> pd.DataFrame:
    """A row for each coefficient, from arrays of (1 + columns) x predictors."""
    names = [INTERCEPT, *column_names(schema, columns)]
    if classes := later_classes(schema):
        index = pd.MultiIndex.from_product([names, classes], names=["column", "class"])
    else:
        index = pd.Index([*_intercept_names(schema), *names[1:]], name="column")
        distinct = are_distinct(schema, len(columns))
        values = {name: each.ravel()[distinct] for name, each in values.items()}
    frame = pd.DataFrame({name: each.ravel() for name, each in values.items()}, index=index)
    return frame if schema.traits.has_intercept else frame.iloc[1:]


def without_intercepts(schema: Schema, coefficients: pd.DataFrame) -> pd.DataFrame:
    return coefficients.iloc[predictor_count(schema) if schema.traits.has_intercept else 0 :]


def describe_data(schema: Schema, n_rows: int, n_dropped: int) -> tuple[str, ...]:
    """Sentences on what was fitted to what."""
    dropped = f" ({n_dropped:,} more dropped for missing values)" if n_dropped else ""
    power = "" if schema.power is None else f" with power {schema.power:g}"
    lines = [f"Family {schema.family}{power}, {counted(n_rows, 'row')}{dropped}."]
    if schema.classes and schema.traits.response == "binary":
        lines.append(f"The event is {schema.classes[1]!r}, against {schema.classes[0]!r}.")
    elif schema.classes and schema.traits.has_thresholds:
        lines.append(f"The order is {' < '.join(map(repr, schema.classes))}.")
    elif schema.classes:
        lines.append(f"The reference class is {schema.classes[0]!r}.")
    if schema.strata:
        count, names = schema.strata.count, listed(schema.strata.names)
        lines.append(f"Stratified by {names}: {counted(count, 'baseline hazard')}.")
    if schema.forced:
        lines.append(f"Forced into every model: {listed(term_names(schema, ()))}.")
    for option, entries in schema.constraints.by_name(
        schema.term_names, schema.column_names
    ).items():
        lines.append(f"Constraint {option}: {listed(entries)}.")
    return (*lines, *describe_weighting(schema))


def describe_references(schema: Schema, columns: Integers) -> tuple[str, ...]:
    """A sentence on the levels that these columns' factors are compared with, if there are any."""
    names = set(column_names(schema, columns))
    references = [
        f"{name}[{levels[0]}]"
        for name, levels in schema.levels.items()
        if len(levels) > 1 and f"{name}[{levels[1]}]" in names
    ]
    return (f"Levels are compared with {listed(references)}.",) if references else ()


def unbounded_columns(schema: Schema, fit: _core.Fit) -> tuple[str, ...]:
    rows = np.unique(fit["unbounded"] // fit["coefficients"].shape[1])
    return column_names(schema, fit["columns"][rows[rows > 0] - 1])
