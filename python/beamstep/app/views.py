"""The HTML of each view. Jinja escapes all text, and tables and plots are the report's."""

from collections.abc import Iterable
from typing import Any

import pandas as pd

from beamstep.app.analysis import Analysis
from beamstep.results.base import check_index
from beamstep.results.multipath import MultiPathResult
from beamstep.results.printing import Section, listed
from beamstep.views.report.contents import Block, effect_blocks, predictions
from beamstep.views.report.effects import Effects
from beamstep.views.report.page import laid_out, templates

MAP_MODELS, _MAP_TERMS = 50, 30
_MOST_TERMS = 100


def show(view: str, *arguments: Any) -> str:
    """One macro of views.html."""
    macros = templates("beamstep.app").get_template("views.html").module
    return str(getattr(macros, view)(*arguments))


def blocks(parts: Iterable[Block]) -> str:
    return show("blocks", laid_out(parts))


def model_map(result: MultiPathResult, picked: int) -> str:
    models = result.plausible_models
    if not len(models):
        return ""
    weights, tables = models.term_weights, result.search_tables()
    held = tables.holdings(MAP_MODELS)
    terms = [term for term in weights.index if term in held][:_MAP_TERMS]
    gaps = tables.models["gap"].iloc[tables.featured["position"]]
    rows = zip(gaps, models.weights, held[terms].to_numpy().tolist(), strict=False)
    return show("model_map", terms, list(rows), picked, len(models), len(weights))


def model(result: MultiPathResult, index: int) -> str:
    return blocks(effect_blocks(f"Model {index}", Effects.of(result.model(index))))


def estimates(result: MultiPathResult, index: int) -> str:
    """What stands in for `model` until the intervals are ready."""
    effects = Effects.of(result.model(index), with_intervals=False)
    return blocks([Section(f"Model {index}", table=effects.table())])


def terms(analysis: Analysis) -> str:
    result, schema = analysis.result, analysis.result.schema
    table = result.stability.pi.to_frame().assign(error=result.stability.standard_error)
    table["weight"] = result.plausible_models.term_weights.reindex(table.index, fill_value=0)
    table["role"] = ""
    for role, numbers in (("force", schema.forced), ("exclude", schema.excluded)):
        table.loc[[schema.term_names[term] for term in numbers], "role"] = role
    table = table.sort_values(["weight", "pi"], ascending=False, kind="stable")
    rows = list(table.head(_MOST_TERMS).itertuples())
    return show("terms", rows, len(table), result.stability.describe_draws())


def without(analysis: Analysis, term: str) -> str:
    found, cost, is_proven = analysis.without(term)
    criterion = analysis.result.forest.criterion.upper()
    lines = (
        f"It has {listed(found.variables) or 'no terms'}.",
        f"Its {criterion} is {abs(cost):.2f} {'worse' if cost > -0.005 else 'better'} than that of "
        f"the best model. Good models are within {analysis.result.plausible_models.Delta:g}.",
        *(() if is_proven else ("The search did not prove that it is the best.",)),
    )
    return blocks([Section(f"The best model without {term}", lines)])


def stand_ins(result: MultiPathResult) -> str:
    heading, (_, *notable) = "Pairs that replace each other", result.stability.sections()
    if notable and (pairs := notable[0].table) is not None:
        meaning = "The share of the models of resamples that hold each term, either, and both."
        sections = [Section(heading, (meaning,), pairs.set_index("first"))]
    else:
        sections = [Section(heading, ("No two terms clearly do so in resamples of the rows.",))]
    if (groups := result.groups) is not None:
        meaning = (
            "At least one term of each row is needed. weight is that of the models with any."
            if len(groups)
            else "No term or group of terms is clearly needed."
        )
        table = groups[["weight"]].set_axis(
            pd.Index(map(" or ".join, groups["terms"]), name="terms")
        )
        sections.insert(0, Section("What is needed", (meaning,), table))
    return blocks(sections)


def comparison(result: MultiPathResult, indexes: tuple[Any, ...]) -> str:
    models = result.plausible_models
    rows = list(dict.fromkeys(check_index(index, len(models), "The model") for index in indexes))
    effects = {row: Effects.of(result.model(row)) for row in rows}
    tables = [
        each.table().rename(columns={each.name: f"{each.name} in {row}"})
        for row, each in effects.items()
    ]
    lines = dict.fromkeys(line for each in effects.values() for line in each.lines)
    scores = models.models.loc[rows, ["size", "score", "delta", "weight"]].rename_axis("Model")
    side_by_side = pd.concat(tables, axis=1).fillna("")
    return blocks([Section("Effects", (*lines,), side_by_side), Section("Scores", table=scores)])


def validation(result: MultiPathResult) -> str:
    return blocks(predictions(result, {"X": None}, validate=True))
