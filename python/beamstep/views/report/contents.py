"""What a report says about each kind of result."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import pandas as pd

from beamstep import plots
from beamstep.results.base import Result
from beamstep.results.beam import Beam
from beamstep.results.forest import Forest
from beamstep.results.multipath import MultiPathResult
from beamstep.results.path import Candidate, Path
from beamstep.results.plausible import PlausibleModels
from beamstep.results.pooled import PooledBeam, PooledModel
from beamstep.results.prediction import Predictor
from beamstep.results.printing import Section
from beamstep.results.stability import Stability
from beamstep.results.window import Window
from beamstep.views.plots.forest import is_tree
from beamstep.views.plots.sources import Search, featured


@dataclass(frozen=True)
class Picture:
    """`draw` takes ax=. If it refuses, the page gives its reason."""

    draw: Callable[..., object]
    caption: str


Block = Section | Picture


@dataclass(frozen=True)
class Contents:
    lead: Section  # the method, and what it was run on
    response: str
    warnings: tuple[str, ...]
    chapters: dict[str, list[Block]]
    settings: dict[str, Any]


def contents(result: Result, held_out: dict[str, Any]) -> Contents:
    lead, *sections = (each for each in result.summary().sections if each.heading != "Warnings")
    chapters: dict[str, list[Block]]
    if isinstance(result, MultiPathResult):
        plausible = result.plausible_models
        grid = [plausible.grid_section()] if len(plausible) else []  # an empty set has it already
        chapters = {
            "Stability": [_stability(result), *result.stability.sections()],
            "Plausible models": [
                *plausible.sections(),
                *grid,
                *_model_pictures(result),
            ],
            "Coefficients": list(_coefficients(plausible)),
        }
    else:
        chapters = {"Results": [Section("", table=lead.table), *sections]}
        if isinstance(result, Stability):
            chapters["Results"].insert(0, _stability(result))
        if isinstance(result, PooledModel):
            caption = "Terms in colour have at least half of the weight. All of them predict."
            chapters["Results"].insert(0, Picture(result.plot_inclusion, caption))
        if isinstance(result, Search):
            chapters["Results"] += _model_pictures(result)
        if isinstance(result, PlausibleModels):
            chapters["Coefficients"] = list(_coefficients(result))
    chapters["Predictions"] = list(_predictions(result, held_out))
    chapters["The search"] = list(_search(result))
    schema = getattr(result, "schema", None)
    return Contents(
        lead,
        "" if schema is None else schema.response,
        getattr(result, "warnings", ()),
        {heading: blocks for heading, blocks in chapters.items() if blocks},
        _stated(_settings(result)),
    )


def _stability(result: MultiPathResult | Stability) -> Picture:
    return Picture(
        result.plot_stability,
        "Each term's share of the largest models found in a resample, averaged over the resamples.",
    )


def _model_pictures(result: Search) -> Iterator[Picture]:
    if len(featured(result).positions) > 1:
        yield Picture(result.plot_model_map, "A cell is filled where the model holds the term.")
        yield Picture(
            result.plot_overlap, "The share of terms that each pair of models has in common."
        )


def _coefficients(plausible: PlausibleModels) -> Iterator[Section]:
    if len(plausible) > 1:
        meaning = (
            "full counts a coefficient as 0 in a model that lacks it; conditional averages over "
            "the models that have it. Their standard errors include the spread between models."
        )
        yield Section("Averaged over the models", (meaning,), plausible.averaged_coefficients)
    model = plausible.model(0) if len(plausible) else plausible.forest.best_model()
    facts, coefficients = model.summary().sections[:2]
    heading = "The first plausible model" if len(plausible) else "The best model, not plausible"
    lines = (facts.lines[-1], *coefficients.lines, *model.warnings)
    yield replace(coefficients, heading=f"{heading}, with 95% intervals", lines=lines)


def _predictions(result: Result, held_out: dict[str, Any]) -> Iterator[Block]:
    """Metrics and diagnostics, of the held-out rows if there are any."""
    has_rows = held_out["X"] is not None
    if not isinstance(result, Predictor):
        if isinstance(result, Beam | Path) and has_rows:
            path = result.path() if isinstance(result, Beam) else result
            yield _validation(path.select(**held_out))
        elif has_rows:
            raise ValueError(
                f"A {type(result).__name__} makes no predictions, so its report takes no X and y."
            )
        return
    lines = []
    if isinstance(result, MultiPathResult | PlausibleModels):
        models = featured(result)
        if len(models.positions):
            lines.append("These are the weighted mean predictions of the plausible models.")
        else:
            lines.append("No model is plausible, so these are of the model with the best score.")
            result = models.forest.best_model()
    scores = []
    if result.holds_rows:
        lines.append("Training metrics flatter a model that was chosen on the same rows.")
        scores.append(result.evaluate())
    if has_rows:
        scores.append(result.evaluate(**held_out))
    if not scores:
        advice = "This result holds no training rows. Give report() X and y to see how it predicts."
        yield Section("", (advice,))
        return
    yield Section("", tuple(lines), pd.DataFrame(scores).T)
    if result.mixture.schema.classes:
        caption = "Sensitivity against false positives, over all cutoffs."
        yield Picture(partial(result.plot_roc, **held_out), caption)
    caption = "Groups of rows by prediction, with 95% intervals. They should meet the diagonal."
    yield Picture(partial(result.plot_calibration, **held_out), caption)
    caption = "A trend in the means is a pattern that the model misses."
    yield Picture(partial(result.plot_residuals, **held_out), caption)


def _validation(candidate: Candidate) -> Picture:
    caption = "These errors chose the circled candidate, so its own is optimistic."
    return Picture(candidate.plot_validation, caption)


def _search(result: Result) -> Iterator[Block]:
    if isinstance(result, Search):
        forest = featured(result).forest
        if is_tree(forest) and len(forest) > 1:
            yield Picture(result.plot_forest, "How the best models grew. Each edge adds one term.")
        yield Picture(result.plot_criterion, "Beyond a distance of 10 the scale is logarithmic.")
    if isinstance(result, Candidate) and result.choice is not None:
        yield _validation(result)
    if isinstance(result, Search | Path | Candidate):
        caption = "How the coefficients change as models grow. The largest are named."
        yield Picture(partial(plots.plot_coefficient_paths, result), caption)
    if isinstance(result, MultiPathResult):
        yield Section("Steps", table=result.forest.steps)


def _stated(settings: dict[str, Any]) -> dict[str, Any]:
    """None has a meaning for K and L, and otherwise marks an option that was not used."""
    meanings = {"K": "default (up to 10)", "L": "no limit"}
    return {
        name: meanings[name] if value is None else value
        for name, value in settings.items()
        if value is not None or name in meanings
    }


def _settings(result: Result) -> dict[str, Any]:
    schema = getattr(result, "schema", None)
    settings: dict[str, Any] = {}
    if schema is not None:
        settings = {"family": schema.family, "formula": schema.formula}
        for name, terms in (("force", schema.forced), ("exclude", schema.excluded)):
            settings[name] = ", ".join(schema.term_names[term] for term in terms) or None
        settings["offset"] = schema.offset_column or ("given" if schema.has_offset else None)
    match result:
        case MultiPathResult() | Stability() | Forest():
            return settings | result.settings
        case PlausibleModels():
            return settings | result.forest.settings | {"Delta": result.Delta, "tau": result.tau}
        case Window():
            return (
                settings | result.forest.settings | {"odds": result.odds, "strict": result.strict}
            )
        case Beam() | Path() | PooledBeam():
            return settings | result.origin.settings
        case Candidate():
            return settings | result.path.origin.settings | result.parameters
        case PooledModel():
            return settings | result.beam.origin.settings
    return settings
