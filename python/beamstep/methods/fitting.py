"""Fitting one model, with no selection."""

from dataclasses import dataclass
from typing import Any, Unpack

from beamstep import _core
from beamstep.execution import Execution
from beamstep.inputs import DataOptions, Design
from beamstep.methods.base import Method, runs
from beamstep.results.model import Model
from beamstep.results.training import Training


@dataclass(frozen=True, eq=False, kw_only=True)
class Fit(Method[Model]):
    def _run(self, design: Design, execution: Execution) -> Model:
        schema = design.schema
        terms = sorted(set(range(len(schema.term_names))) - {*schema.forced, *schema.excluded})
        with execution.control("Fitting") as control:
            (fitted,) = _core.fit_each(design.core(), [terms], control)
        # Empty cells are known already, and often explain all the aliased columns.
        if len(fitted["aliased"]) > schema.count_relations(terms):
            schema = design.noting_dependencies(terms).schema
        return Model(schema, fitted, design.n_dropped, Training.keep(design, terms, execution))


@runs(Fit)
def fit(
    X: Any,
    y: Any = None,
    *,
    n_jobs: int | None = None,
    progress: bool | None = None,
    **options: Unpack[DataOptions],
) -> Model:
    """Fit the model of every term that is not excluded, by maximum likelihood.

    Args:
        **options: What describes the data. Every search takes these too.

            - `family`: "gaussian" (the default), "binomial", "poisson", "negative_binomial",
              "multinomial" or "cox". It is not inferred from `y`.
            - `weights`: One a row, or a column's name. A row of weight 0 is as if deleted.
            - `offset`: One a row, or a column's name. It is added to the linear predictor. Not for
              multinomial.
            - `force`, `exclude`: Exact names of the terms that are in every model, or in none.
            - `feature_groups`: `{"name": [columns]}`. The columns become one term of that name.
            - `missing`: "error" (the default), or "drop" to leave out rows with missing values.
            - `data`: The frame that a formula reads.

    Returns:
        The coefficients, their standard errors and the criteria.
    """
    return Fit.call(**locals())
