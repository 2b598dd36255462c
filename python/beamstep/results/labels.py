"""Names for the core's numbers: terms, coefficients and the rows used."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from beamstep.inputs import Schema
from beamstep.results.base import Floats, Integers
from beamstep.results.printing import counted, listed

if TYPE_CHECKING:
    import pandas as pd

INTERCEPT = "(Intercept)"


def term_names(schema: Schema, terms: Iterable[int]) -> tuple[str, ...]:
    """The names of a model's terms and the forced ones, in column order."""
    return tuple(schema.term_names[term] for term in sorted({*terms, *schema.forced}))


def named_slopes(schema: Schema, columns: Integers, coefficients: Floats) -> Any:
    """Of (1 + columns) x predictors: a Series by column, or a DataFrame by column and class."""
    import pandas as pd

    names = [schema.column_names[column] for column in columns]
    if schema.family == "multinomial":
        return pd.DataFrame(coefficients[1:], index=names, columns=_later_classes(schema))
    return pd.Series(coefficients[1:, 0], index=names, name="coef")


def named_intercept(schema: Schema, coefficients: Floats) -> Any:
    """Of (1 + columns) x predictors: a number, or a Series by class."""
    if schema.family != "multinomial":
        return float(coefficients[0, 0])
    import pandas as pd

    return pd.Series(coefficients[0], index=_later_classes(schema), name="intercept", copy=True)


def coefficient_table(schema: Schema, columns: Integers, values: dict[str, Any]) -> pd.DataFrame:
    """A row for each coefficient, from arrays of (1 + columns) x predictors."""
    import pandas as pd

    names = [INTERCEPT, *(schema.column_names[column] for column in columns)]
    if schema.family == "multinomial":
        index = pd.MultiIndex.from_product(
            [names, _later_classes(schema)], names=["column", "class"]
        )
    else:
        index = pd.Index(names, name="column")
    frame = pd.DataFrame({name: each.ravel() for name, each in values.items()}, index=index)
    return frame.iloc[1:] if schema.family == "cox" else frame


def describe_data(schema: Schema, n_rows: int, n_dropped: int) -> tuple[str, ...]:
    """Sentences on what was fitted to what."""
    dropped = f" ({n_dropped:,} more dropped for missing values)" if n_dropped else ""
    lines = [f"Family {schema.family}, {counted(n_rows, 'row')}{dropped}."]
    if schema.classes and schema.family == "binomial":
        lines.append(f"The event is {schema.classes[1]!r}, against {schema.classes[0]!r}.")
    if schema.classes and schema.family == "multinomial":
        lines.append(f"The reference class is {schema.classes[0]!r}.")
    if schema.forced:
        lines.append(f"Forced into every model: {listed(term_names(schema, ()))}.")
    return tuple(lines)


def describe_references(schema: Schema, columns: Integers) -> tuple[str, ...]:
    """A sentence on the levels that these columns' factors are compared with, if there are any."""
    names = {schema.column_names[column] for column in columns}
    references = [
        f"{name}[{levels[0]}]"
        for name, levels in schema.levels.items()
        if len(levels) > 1 and f"{name}[{levels[1]}]" in names
    ]
    return (f"Levels are compared with {listed(references)}.",) if references else ()


def _later_classes(schema: Schema) -> list[Any]:
    return list(schema.classes or ())[1:]
