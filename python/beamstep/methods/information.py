"""The design effects of stacked imputations: each term pays for its missing information."""

from dataclasses import replace

import numpy as np

from beamstep import _core
from beamstep.execution import Execution
from beamstep.inputs import Design
from beamstep.inputs.weighting import DesignEffects
from beamstep.results.rubin import variance_ratio
from beamstep.results.training import Training

_ROUNDS = 2
_USUAL_THRESHOLD = 10  # of a likelihood ratio, at which a term enters by BIC or EBIC


def with_missing_information(design: Design, execution: Execution) -> Design:
    """Multiply the design's effects by Rubin's T / W of each term, in a pilot model plus that term.

    The pilot is a forward search's best model. It and the estimate take turns, as in the core.
    """
    schema, copies = design.schema, design.schema.n_imputations
    weighting, count = schema.weighting, len(schema.term_names)
    given = weighting.effects or DesignEffects(weighting.dispersion or 1, (), (), 1)
    base = np.array(given.by_term or [given.common] * count)
    candidates = sorted(set(range(count)) - {*schema.forced, *schema.excluded})
    training = Training.keep(design, candidates, execution)
    design = design.weighted(replace(weighting, effects=replace(given, copies=copies)))
    pilot = None
    for _ in range(_ROUNDS if candidates else 0):
        if pilot == (pilot := _pilot(design, execution)):
            break
        ratios = _ratios(design, training, pilot, candidates)
        # B has few degrees of freedom, so the ratio's statistic follows t and not the normal law.
        # t^2 exceeds z^2 by the factor 1 + (z^2 + 1) / (2 freedom), to first order.
        freedom_inverse = (1 - 1 / ratios) ** 2 / (copies - 1)
        values = base * ratios * (1 + (_USUAL_THRESHOLD + 1) / 2 * freedom_inverse)
        common = values[candidates].min()
        effects = DesignEffects.of(
            common, np.maximum(values, common), pilot, given.overdispersion, copies
        )
        design = design.weighted(replace(weighting, effects=effects))
    return design


def _pilot(design: Design, execution: Execution) -> list[int]:
    scoring = _core.Scoring(criterion="ebicc", ebic_gamma=1, separation="keep")
    steps = min(design.schema.n_candidates, 30)
    options = _core.PathOptions(K=steps, eps=1e-6, delta=0, L=1, scoring=scoring)
    with execution.control("Missing information") as control:
        models = _core.build_paths(design.core(), options, control)["models"]
    best = int(np.where(models["perfect"], np.inf, models["score"]).argmin())
    return sorted(models["terms"][slice(*models["term_starts"][best : best + 2])].tolist())


def _ratios(
    design: Design, training: Training, pilot: list[int], candidates: list[int]
) -> np.ndarray:
    schema = design.schema
    widths = np.bincount(schema.term_of_column)
    needs = (*schema.prerequisites, *schema.constraints.requirements)
    models = {}
    for term in candidates:
        terms = {term, *pilot, *schema.forced, *(part for own, part in needs if own == term)}
        if widths[list(terms)].sum() + 2 < design.n_observations:  # or it can't enter anyway
            models[term] = np.array(sorted(terms))
    ratios = np.ones(len(widths))
    for term, fit in zip(models, training.fit_each(schema, list(models.values())), strict=True):
        owners = np.append(-1, schema.term_of_column[fit["columns"]])
        positions = np.flatnonzero(owners.repeat(fit["coefficients"].shape[1]) == term)
        ratios[term] = variance_ratio(fit, positions)
    return ratios
