"""A bound on the cost of a validation. It reads no clock, so every machine gives one answer.

Work is in nanoseconds of one core, estimated from the sizes of the table and of the search. The
constants were fitted to timings, and are right to a factor of about five.
"""

import math
from typing import Any

from beamstep.inputs.arguments import check_integer
from beamstep.methods.base import Method
from beamstep.methods.beam import BeamSearch, FixedSize, forward_size
from beamstep.methods.exact import BestSubset, ExactModels, OccamsWindow
from beamstep.methods.fitting import Fit
from beamstep.methods.multipath import Paths, ResampledPaths
from beamstep.methods.selection import Select
from beamstep.results.prediction import Predictor
from beamstep.validation.cross_validation import CrossValidation
from beamstep.validation.folds import fold_splits
from beamstep.validation.repetition import Repetition

_WORK_OF_EFFORT = 1e10
_FEWER_FOLDS = (10, 5)
_CALL, _SECOND = 1e6, 1e9
_GROWTH_OF_A_TREE = 1.2  # for each more term
_MODELS_OF_A_PATH = 2000  # a lasso, a bag or a pooled beam costs about as much as expanding these
_IMPUTING = 3e6  # a column of one copy, in all sweeps, beside the work on its rows
_MEASURING = 1e4  # a held-out row, with the intervals


def affordable(
    repetition: Repetition, predictor: Predictor, folds: Any, repeats: int, effort: float
) -> tuple[Any, int, str]:
    """The most of these folds and repeats that `effort` pays for, and a sentence on any cut."""
    recipe = repetition.recipe
    run = _work(recipe.method.for_prediction(recipe.uses_draws), repetition, predictor)
    if repetition.labels is not None:
        plans = [(len(repetition.deal(folds, 1, 0)), 1)]
    else:
        usual = repetition.units.default_folds(predictor.schema.traits)
        most = usual if folds is None else check_integer(folds, "folds", 2)
        plans = [(most, fewer) for fewer in range(repeats, 0, -1)]
        plans += [(fewer, 1) for fewer in _FEWER_FOLDS if fewer < most]
    for count, rounds in plans:
        work = rounds * (count * run + _MEASURING * repetition.design.n_rows)
        if work <= effort * _WORK_OF_EFFORT:
            if (count, rounds) == plans[0]:
                return folds, repeats, ""
            note = f" The search is slow, so effort={effort:g} allowed no more."
            return count, rounds, note + (" Few folds err on the cautious side." * (count < most))
    raise ValueError(
        f"The search is slow: {count} folds would take an effort of {work / _WORK_OF_EFFORT:.2g}, "
        f"and may take {effort:g}. validate(), or --validate in the command, has no such bound."
    )


def _work(method: Method[Any], repetition: Repetition, predictor: Predictor) -> float:
    """Of running the method once, and fitting the models that predict."""
    if isinstance(method, CrossValidation):
        folds = len(fold_splits(repetition.design, method.folds, 0)[1])
        return (1 + folds) * _work(method.method, repetition, predictor)
    design, mixture = repetition.design, predictor.mixture
    schema, family = design.schema, design.schema.traits
    # Least squares works on cross-products. The others pass over the rows for each model.
    row = schema.n_predictors**2 * (4 if family.is_survival or family.shape else 1)
    copies = max(schema.n_imputations, 1)
    rows, expanding = design.n_rows * copies * row, 0.3 if family.least_squares else 3
    fit = 10 * rows * (3 + len(mixture.columns)) * (1 + len(mixture.columns) / 50)
    searches, models, proof = 1, 0.0, 0.0
    method = method.search if isinstance(method, FixedSize) else method
    if isinstance(method, BestSubset | ExactModels | OccamsWindow):
        terms = schema.n_candidates
        subsets = sum(
            math.comb(terms, size) for size in range(1 + min(terms, method.max_size or 60))
        )
        nodes = min(subsets, _GROWTH_OF_A_TREE ** min(terms, 500))
        proof = nodes * (1e4 if family.least_squares else 300 * rows)
    elif isinstance(method, Paths):
        models = repetition.recipe.n_expanded
        if isinstance(method, ResampledPaths) and not method.skips_draws:
            searches += method.draws(design).count
        if isinstance(method, Select):
            proof = min(method.effort, 1e6) * _SECOND
    elif isinstance(method, BeamSearch):
        models = method.width * forward_size(schema, method.max_size)
    elif not isinstance(method, Fit):
        models = _MODELS_OF_A_PATH
    search = rows * len(schema.column_names) * (20 + expanding * models)
    fits = len(mixture.weights) + (0 if family.least_squares else 10)
    imputing = 0.0
    if schema.gaps and design.incomplete and not design.incomplete.are_given:
        imputing = copies * len(schema.gaps.counts) * (_IMPUTING + 100 * design.x.size)
    return float(_CALL + imputing + searches * search + proof + fits * fit)
