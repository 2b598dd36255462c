"""What results hand to plots, the report and any other view."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from beamstep.inputs import Schema
from beamstep.inputs.rows import check_finite
from beamstep.inputs.tables import as_table
from beamstep.results.base import Floats, Integers, Plot, pd
from beamstep.results.labels import column_names, later_classes


class SearchTables(NamedTuple):
    """A search's models, and those among them that a result puts forward."""

    title: str  # of the featured models
    criterion: str
    size_name: str
    # Every model's size, score and gap from the best score. If the models grew from one another,
    # also its parent.
    models: pd.DataFrame
    # Each one's position in `models`, and its weight if they are averaged. The index is what the
    # result's `model` method takes.
    featured: pd.DataFrame
    # Of that many featured models, a table of models x their terms: whether it holds the term.
    holdings: Callable[[int], pd.DataFrame]
    added: Callable[[int], str]  # the terms that a model has beyond its parent
    margin: float = np.inf  # the gap within which they were chosen
    advice: str = ""  # if none is featured

    @property
    def chosen(self) -> pd.DataFrame:
        """The rows of `models` to pick out among the rest: those that are averaged."""
        return self.models.iloc[self.featured["position"] if "weight" in self.featured else []]


class SearchPlots:
    """The plots of any result that has `search_tables` and a `coefficient_trace`."""

    plot_forest = Plot()
    plot_model_map = Plot()
    plot_overlap = Plot()
    plot_criterion = Plot()
    plot_coefficient_paths = Plot()


class Errors(NamedTuple):
    """The held-out errors of a path's candidates."""

    table: pd.DataFrame  # the parameters, the complexity first; error; standard_error
    chosen: int
    loss_name: str
    source: str


class Trace(NamedTuple):
    """Coefficients along one axis of complexity."""

    title: str
    table: pd.DataFrame  # complexity x coefficients; NaN where one is known to be unbounded
    is_standardised: bool
    may_be_unbounded: bool
    chosen: float | None = None


def slope_table(
    schema: Schema, index: pd.Index, columns: Integers, slopes: Floats, X: Any, rows: Any = None
) -> tuple[pd.DataFrame, bool]:
    """Name points x columns x predictors slopes, and say whether they are standardised.

    They are per standard deviation in the user's `X`, or else in the encoded `rows`.
    """
    names = list(column_names(schema, columns))
    if X is not None and names:
        table, wanted = as_table(X), columns.astype(np.intp)
        rows = schema.filled(schema.encoder.encode(table, wanted), table, wanted)
        check_finite(rows, names, np.arange(len(rows)), "Fill them, or remove those rows.")
    if rows is not None:
        slopes = slopes * rows.std(axis=0)[:, None]
    if classes := later_classes(schema):
        names = [f"{name}: {label}" for name in names for label in classes]
    else:
        slopes = slopes[..., 0]
    return pd.DataFrame(slopes.reshape(len(index), -1), index, names), rows is not None
