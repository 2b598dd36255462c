"""Fitting one model, with no selection."""

from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np

from beamstep import _core
from beamstep.execution import Execution
from beamstep.inputs import DataOptions, Design, Schema
from beamstep.inputs.arguments import listing
from beamstep.methods.base import Method, runs
from beamstep.results.average import models_to_average
from beamstep.results.model import Model
from beamstep.results.training import Training


@dataclass(frozen=True, eq=False, kw_only=True)
class Fit(Method[Model]):
    def settle_weights(self, design: Design) -> Design:
        """They multiply the log-likelihood, as in R."""
        return design

    def _run(self, design: Design, execution: Execution) -> Model:
        schema = design.schema
        terms = sorted(set(range(len(schema.term_names))) - {*schema.forced, *schema.excluded})
        training = Training.keep(design, terms, execution, is_search=True)
        if design.unstacked is not None:
            (fitted,) = training.fit_each(schema, [np.array(terms, np.intp)])
        else:
            with execution.control("Fitting") as control:
                (fitted,) = _core.fit_each(design.core(), [terms], control)
        if schema.constraints:
            _check_counts(schema, terms, fitted)
        # Empty cells are known already, and often explain all the aliased columns.
        if len(fitted["aliased"]) > schema.count_relations(terms):
            schema = design.noting_dependencies(terms).schema
        return Model(schema, fitted, design.n_dropped, training)


def _check_counts(schema: Schema, terms: list[int], fitted: "_core.Fit") -> None:
    """Refuse a model that breaks a constraint. It holds all that its terms require."""
    constraints, held = schema.constraints, {*terms, *schema.forced}
    remedy = "fit keeps every term: exclude some, or use a search."
    if not models_to_average(schema, [terms]):
        for group in constraints.never_together:
            if len(rivals := [schema.term_names[term] for term in group if term in held]) > 1:
                raise ValueError(f"never_together keeps {listing(rivals)} apart, and {remedy}")
        cost = sum(cost for term, cost in constraints.costs if term in held)
        raise ValueError(
            f"The terms cost {cost:g}, over the budget of {constraints.budget:g}, and {remedy}"
        )
    signs = dict(constraints.signs)
    slopes = zip(fitted["columns"].tolist(), fitted["coefficients"][1:], strict=True)
    wrong = [schema.column_names[at] for at, own in slopes if (signs.get(at, 0) * own < 0).any()]
    if wrong:
        raise ValueError(f"The sign of {listing(wrong)} is not the one in signs, and {remedy}")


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
              "gamma", "tweedie", "multinomial", "ordinal" or "cox". It is not inferred from `y`.
            - `power`: For tweedie, the power of the mean in the variance, from 1.05 to 1.99 (1.5).
            - `weights`: One a row, or a column's name. A row of weight 0 is as if deleted.
            - `weight_type`: "frequency", "sampling", "precision" or "likelihood". By default
              gaussian weights are precisions, and `fit` takes the others as "likelihood". A search
              takes fractions as "sampling", and asks what whole numbers are.
            - `clusters`: A label for each row, or a column's name. Rows that share one may be
              dependent.
            - `dispersion`: "auto" (the default) corrects scores for sampling weights, clusters and
              clearly overdispersed counts. A number divides the log-likelihood in scores instead,
              and multiplies variances. 1 is the plain likelihood.
            - `offset`: One a row, or a column's name. It is added to the linear predictor. Not for
              multinomial.
            - `strata`: For cox, a label for each row, or a column's name. Each stratum has its own
              baseline hazard.
            - `exposure`: One a row, or a column's name. The mean is in proportion to it. It is for
              the families with a log link, and implies "poisson".
            - `trials`: One a row, or a column's name. `y` then counts the events among them. It
              implies "binomial".
            - `force`, `exclude`: Exact names of the terms that are in every model, or in none.
            - `feature_groups`: `{"name": [columns]}`. The columns become one term of that name.
            - `never_together`: Tuples of names. A model holds at most one term of each.
            - `requires`: `{"term": [terms]}`. The term is only in models that hold those.
            - `costs`, `budget`: `{"term": cost}`, and the most that a model's terms may cost.
            - `signs`: `{"term": +1 or -1}`. A model counts only if these have these signs, where
              present. `fit` has no other model to choose, so it refuses one that breaks any of
              these constraints.
            - `missing`: "error" (the default); "drop" to leave out rows with missing values;
              "indicate" to give gaps a level or an indicator; or "impute" for multiple imputation.
            - `imputations`: How many to draw (10), or a list of completed copies of the data.
            - `data`: The frame that a formula reads.

    Returns:
        The coefficients, their standard errors and the criteria.
    """
    return Fit.call(**locals())
