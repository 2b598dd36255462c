"""What a reader sees first: the answer in a few sentences, and the rows that it rests on."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from beamstep.results import labels
from beamstep.results.average import Average
from beamstep.results.model import Model
from beamstep.results.multipath import MultiPathResult
from beamstep.results.printing import counted, listed
from beamstep.results.support import describe_support


def leading_model(result: Any) -> tuple[str, Model] | None:
    """The one model whose effects are reported, under its heading."""
    if isinstance(result, Model):
        return "", result
    models = getattr(result, "plausible_models", result)
    if not isinstance(models, Average):
        return None
    if not len(models):
        return "The model with the best score, which is not plausible", models.forest.best_model()
    is_best = models.forest.scores[models.positions[0]] == models.forest.scores.min()
    return "The best model" if is_best else "The best model that was kept", models.model(0)


def answer(result: Any) -> tuple[str, ...]:
    if not isinstance(result, MultiPathResult):
        return ()
    models, forest, groups = result.plausible_models, result.forest, result.groups
    if not len(models):
        return (models.advice(),)
    weights = models.term_weights.drop(list(labels.term_names(result.schema, ())))
    best = listed(forest.term_names(models.positions[0])) or "no terms"
    count = counted(len(models), "plausible model" if groups is None else "good model")
    proof = "it is proven that none is missing" if result.complete else "there may be others"
    found = f"The search found {count} ({proof}), and the best has {best}."
    if groups is not None:
        return *describe_support(groups, weights, models.needs_terms), found
    shares = models.variables["inclusion"][weights.index]
    always, some = list(shares.index[shares == 1]), list(shares.index[shares < 1])
    return (
        found,
        *([f"All of them hold {listed(always)}."] if always and len(models) > 1 else []),
        *([f"Only some hold {listed(some)}."] if some else []),
    )


def facts(result: Any) -> tuple[str, ...]:
    """The rows, events and gaps."""
    source = result.forest if isinstance(result, MultiPathResult) else result
    if not isinstance(result, MultiPathResult | Model):
        return tuple(result.summary().body[0].lines)
    schema = result.schema
    rows, *others = labels.describe_data(schema, source.n_rows, source.n_dropped)
    lines = [rows, *_events(source)]
    if not source.n_dropped:
        lines.append("No row was dropped for gaps.")
    if isinstance(result, Model):
        return *lines, *others, result.summary().body[0].lines[-1]
    if not result.family_is_given:
        lines.append("The family was chosen from the response.")
    return *lines, f"{counted(schema.n_candidates, 'candidate term')}.", *others


def _events(source: Any) -> Iterator[str]:
    """Counted among the training rows, which a loaded result lacks."""
    schema, training = source.schema, source.training
    if not (training and training.holds_rows) or not (schema.classes or schema.traits.is_survival):
        return
    observed = training.observed
    counts = observed.weights if schema.weighting.weight_type == "frequency" else None
    if schema.traits.is_survival:
        yield f"{counted(np.bincount(observed.event.astype(int), counts, 2)[1], 'event')}."
    elif schema.traits.response == "binary":
        yield f"{counted(np.bincount(observed.y.astype(int), counts, 2)[1], 'event')}."
    else:
        sizes = np.bincount(observed.y.astype(int), counts, len(schema.classes))
        pairs = zip(schema.classes, sizes, strict=True)
        yield f"Rows by class: {listed([f'{label} ({size:,.0f})' for label, size in pairs])}."
