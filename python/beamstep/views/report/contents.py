"""What a report shows: a result's sections, and each plot whose table the result has."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import pandas as pd

from beamstep import plots
from beamstep.inputs.variables import GAP
from beamstep.results.effects import effect_columns
from beamstep.results.model import Model
from beamstep.results.printing import Section
from beamstep.results.validated import validation_section
from beamstep.views.plots.paths import draw_errors
from beamstep.views.report.effects import Effects
from beamstep.views.report.methods import methods_sections
from beamstep.views.report.opening import answer, facts, leading_model

_CAPTIONS = {
    "stability": (
        "Each term's share of the largest models found in a resample, averaged over the resamples."
    ),
    "inclusion": "Terms in colour have at least half of the weight. All of them predict.",
    "model_map": "A cell is filled where the model holds the term.",
    "overlap": "The share of terms that each pair of models has in common.",
    "effect": "The band is Wald's at each point, and ignores selection.",
    "roc": "Sensitivity against false positives, over all cutoffs.",
    "calibration": (
        "Groups of rows by prediction, with 95% intervals. They should meet the diagonal."
    ),
    "residuals": "A trend in the means is a pattern that the model misses.",
    "validation": "These errors chose the circled candidate, so its own is optimistic.",
    "forest": "How the best models grew. Each edge names what it adds.",
    "criterion": "Beyond a distance of 10 the scale is logarithmic.",
    "coefficient_paths": "How the coefficients change as models grow. The largest are named.",
}
# None has a meaning for these settings, and otherwise marks an option that was not used.
_MEANINGS = {"K": "default", "L": "no limit"}


@dataclass(frozen=True)
class Picture:
    """`draw` takes ax=. If it refuses, the page gives its reason."""

    draw: Callable[..., object]
    caption: str


Block = Section | Picture


@dataclass(frozen=True)
class Contents:
    heading: str
    answer: tuple[str, ...]
    facts: tuple[str, ...]
    response: str
    warnings: tuple[str, ...]
    chapters: dict[str, list[Block]]
    settings: dict[str, Any]


def contents(result: Any, held_out: dict[str, Any], validate: Any) -> Contents:
    summary, schema = result.summary(), getattr(result, "schema", None)
    lead, *sections = summary.body
    if lead.table is not None:
        sections.insert(0, replace(lead, heading="", lines=()))
    own = [section.chapter for section in sections] or ["Results"]
    order = ("Effects", "Predictions", "Methods", *own, "Coefficients", "The search")
    chapters: dict[str, list[Block]] = {name: [] for name in order}
    effects = None
    if found := leading_model(result):
        effects = Effects.of(found[1])
        chapters["Effects"] += [*effect_blocks(found[0], effects), *_curves(found[1])]
    for name in ("stability", "inclusion"):
        if hasattr(result, f"{name}_table"):
            chapters["Stability" if "Stability" in own else own[0]].append(_picture(name, result))
    chapters["Predictions"] += predictions(result, held_out, validate)
    tables = (getattr(block, "table", None) for block in chapters["Predictions"])
    validated = any(table is not None and "validated" in table for table in tables)
    chapters["Methods"] += methods_sections(result, effects, validated)
    search = result.search_tables() if hasattr(result, "search_tables") else None
    shown = {
        "forest": search and "parent" in search.models and len(search.models) > 1,
        "criterion": search,
        "validation": getattr(result, "choice", None),
        "coefficient_paths": hasattr(result, "coefficient_trace"),
    }
    chapters["The search"] += [_picture(name, result) for name in shown if shown[name]]
    for section in (*sections, *result.details()):
        chapters.setdefault(section.chapter, []).append(section)
    if search and len(search.featured) > 1:
        chapters[own[-1]] += [_picture("model_map", result), _picture("overlap", result)]

    settings = {} if schema is None else {"family": schema.family, "formula": schema.formula}
    if schema is not None:
        for name, terms in (("force", schema.forced), ("exclude", schema.excluded)):
            settings[name] = ", ".join(schema.term_names[term] for term in terms) or None
        constraints = schema.constraints.by_name(schema.term_names, schema.column_names)
        settings |= {option: ", ".join(entries) for option, entries in constraints.items()}
        settings["offset"] = schema.offset_column or ("given" if schema.has_offset else None)
    stated = {
        name: _MEANINGS[name] if value is None else value
        for name, value in (settings | getattr(result, "settings", {})).items()
        if value is not None or name in _MEANINGS
    }
    filled = {heading: blocks for heading, blocks in chapters.items() if blocks}
    opening = answer(result), facts(result)
    response = schema.response if schema else ""
    return Contents(lead.heading, *opening, response, summary.warnings, filled, stated)


def effect_blocks(heading: str, effects: Effects) -> Iterator[Block]:
    """A table for a manuscript, and its forest plot."""
    yield Section(heading, effects.lines, effects.table())
    if len(effects.drawn):
        yield Picture(effects.draw, "Each effect is for one unit of its column, so scales differ.")


def _picture(name: str, result: Any, **rows: Any) -> Picture:
    return Picture(partial(getattr(plots, f"plot_{name}"), result, **rows), _CAPTIONS[name])


def _curves(model: Model) -> Iterator[Block]:
    """The effects that no one coefficient shows: of numbers that have several columns."""
    names = model.schema.column_names
    for name, columns in effect_columns(model.schema, model.fit["columns"]).items():
        if name not in model.schema.levels and sum(GAP not in names[at] for at in columns) > 1:
            yield _picture("effect", model, column=name)


def predictions(result: Any, held_out: dict[str, Any], validate: Any) -> Iterator[Block]:
    """Metrics and diagnostics: of the held-out rows if there are any, and else validated ones."""
    has_rows = held_out["X"] is not None
    rows = {name: given for name, given in held_out.items() if name != "horizon"}
    horizon = held_out.get("horizon")
    if not hasattr(result, "judged"):
        if has_rows and not hasattr(result, "error_table"):
            raise ValueError(
                f"A {type(result).__name__} makes no predictions, so its report takes no X and y."
            )
        if has_rows:  # measured now, so that bad rows are refused and not just left out
            yield Picture(partial(draw_errors, result.error_table(**rows)), _CAPTIONS["validation"])
        return
    predictor, lines = result.judged()
    scores, validated = [], None
    if has_rows:  # first, so that bad rows are refused at once
        scores.append(predictor.evaluate(**held_out))
    if validate is not False:
        section = validation_section(result, None if validate is True else validate, horizon)
        validated, lines = section.table, (*lines, *section.lines)
    if validated is not None:
        scores.insert(0, validated)
    elif predictor.holds_rows:
        lines += ("Training metrics flatter a model that was chosen on the same rows.",)
        scores.insert(0, predictor.evaluate(horizon=horizon))
    if not scores:
        advice = "This result holds no training rows. Give report() X and y to see how it predicts."
        yield Section("", (advice,) if result.recipe is None else (*lines, advice))
        return
    if horizon is not None and validated is None:
        lines += (f"The Brier score is that of survival up to time {horizon:g}.",)
    yield Section("", lines, pd.concat(scores, axis=1))
    for name in (*(["roc"] if predictor.classes else []), "calibration", "residuals"):
        if not has_rows and validated is not None and name in validated.attrs:
            yield _picture(name, predictor, validated=validated)
        elif has_rows or predictor.holds_rows:
            yield _picture(name, predictor, **(held_out if name == "calibration" else rows))
