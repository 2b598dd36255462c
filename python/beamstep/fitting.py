"""Fitting one model, with no selection."""

from typing import Any, Unpack

from beamstep import _core
from beamstep.chunked import prepare_any
from beamstep.execution import Execution
from beamstep.inputs import DataOptions, Design
from beamstep.results.model import Model
from beamstep.results.notes import warn
from beamstep.results.training import Training


def fit(
    X: Any,
    y: Any = None,
    *,
    n_jobs: int | None = None,
    progress: bool | None = None,
    **options: Unpack[DataOptions],
) -> Model:
    """Fit the model of every term that is not excluded, by maximum likelihood.

    `options` describe the data: family, weights, offset, exclude, feature_groups, missing, data.
    """
    execution = Execution(n_jobs, progress)
    model = model_of(prepare_any(X, y, execution, options), execution)
    warn(model.warnings)
    return model


def model_of(design: Design, execution: Execution) -> Model:
    schema = design.schema
    terms = sorted(set(range(len(schema.term_names))).difference(schema.forced, schema.excluded))
    with design.naming_errors(), execution.control("Fitting") as control:
        (fitted,) = _core.fit_each(design.core(), [terms], control)
    return Model(schema, fitted, design.n_dropped, Training.keep(design, terms, execution))
