"""The page's controls, and the places of its views."""

from typing import Any

from htmltools import HTMLDependency, Tag, TagChild, tags
from shiny import ui

from beamstep import __version__
from beamstep.app.analysis import choices_of
from beamstep.app.exports import FILES
from beamstep.app.sources import BUNDLED, MOST_BYTES
from beamstep.families import FAMILIES
from beamstep.methods.multipath import MultiPath
from beamstep.methods.selection import Select
from beamstep.views.report.page import templates

RULES = {
    "never_together": "Never together",
    "requires": "The first needs the others",
    "positive": "Positive sign only",
    "negative": "Negative sign only",
    "costs": "Each has a cost",
}


def page() -> Tag:
    views = ui.navset_underline(
        _tab("Data", ui.input_text("column_filter", None, placeholder="Find a column"), "columns"),
        _tab("Models", "model_map", "model"),
        _tab("Terms", "without", "terms"),
        _tab("Stand-ins", "stand_ins"),
        _tab(
            "Compare",
            tags.div(
                ui.input_numeric("left", "Model", 0, min=0, width="8rem"),
                ui.input_numeric("right", "Beside model", 1, min=0, width="8rem"),
                class_="row-of-controls",
            ),
            "comparison",
        ),
        _tab("Validation", "validation"),
        _tab("Download", _downloads()),
        id="tab",
    )
    # The button stays in place, since a click is lost on one that is being replaced.
    cancel = tags.button("Cancel", {"data-send": "cancel"}, id="stop")
    status = tags.div(ui.output_ui("status"), cancel, class_="status")
    return ui.page_sidebar(
        _controls(),
        ui.head_content(tags.link(rel="icon", href="data:,")),
        ui.head_content(tags.style(ui.HTML(templates().get_template("parts.css").render()))),
        HTMLDependency(
            "beamstep",
            __version__,
            source={"package": "beamstep.app", "subdir": "static"},
            stylesheet={"href": "app.css"},
            script={"src": "app.js"},
        ),
        tags.div(status, ui.output_ui("answer"), views),
        title="beamstep",
        lang="en",
    )


def _tab(title: str, *parts: TagChild) -> ui._navs.NavPanel:
    """Text is the name of an output."""
    return ui.nav_panel(title, *(ui.output_ui(p) if isinstance(p, str) else p for p in parts))


def _controls() -> ui.Sidebar:
    examples = {"": "Or try an example"} | {name: name.replace("_", " ") for name in BUNDLED}
    families = {"": "Suggest"} | {name: name.replace("_", " ") for name in FAMILIES}
    gaps = {"": "Refuse"} | {name: name for name in choices_of("missing")[1:]}
    empty: Any = None  # Shiny takes it, though its annotation does not
    methods = {"select": "select", "published": "As published"}
    return ui.sidebar(
        _upload("upload", "Open a file"),
        ui.input_select("example", None, examples),
        ui.input_select("response", "Response", []),
        tags.div(
            ui.input_select("family", "Family", families),
            ui.input_select("missing", "Rows with gaps", gaps),
            class_="row-of-controls",
        ),
        ui.input_radio_buttons("method", None, methods, inline=True),
        _slider("Delta", "how far a model may trail", 12, 0.5),
        _slider("tau", "the least mean stability", 1, 0.05),
        ui.output_ui("chosen"),
        ui.accordion(
            ui.accordion_panel(
                "Constraints",
                ui.input_select("rule", None, RULES),
                ui.input_select("rule_term", None, []),
                ui.output_ui("rule_terms"),
                ui.panel_conditional("input.rule == 'costs'", ui.input_numeric("cost", "Cost", 1)),
                ui.input_action_button("add_rule", "Add the constraint", class_="btn-sm"),
                ui.input_numeric("budget", "Budget, if terms have costs", empty, update_on="blur"),
            ),
            ui.accordion_panel(
                "Formula and more",
                _text("formula", "A formula, in place of the response", "y ~ a * b + log(c)"),
                _text("options", "More options, as for the command", "--na ? --criterion bic"),
            ),
            open=False,
        ),
        width=330,
        gap=10,
        open={"desktop": "always", "mobile": "always-above"},
    )


def _upload(name: str, label: str) -> Tag:
    return ui.input_file(name, f"{label} (up to {MOST_BYTES // 10**6} MB)")


def _text(name: str, label: str, example: str) -> Tag:
    return ui.input_text(name, label, placeholder=example, update_on="blur", spellcheck="false")


def _slider(name: str, meaning: str, most: float, step: float) -> Tag:
    """The browser's own, since Shiny's waits for 250 ms of rest before it sends a value."""
    value, published = f"{getattr(Select, name):g}", f"{getattr(MultiPath, name):g}"
    return tags.label(
        tags.span(tags.b(f"{name} ", tags.output(value)), f": {meaning}"),
        tags.input(
            data_select=value,
            data_published=published,
            id=name,
            type="range",
            min=0,
            max=most,
            step=step,
            value=value,
        ),
        class_="slider",
    )


def _downloads() -> Tag:
    buttons = [ui.download_button(f"get_{kind}", label) for kind, (label, _) in FILES.items()]
    return tags.div(
        ui.panel_conditional(
            "output.has_result == 'yes'",
            tags.div(*buttons, class_="downloads"),
            tags.h3("Predictions"),
            _upload("new_rows", "Another file"),
            ui.output_ui("predicted"),
        ),
        tags.div(ui.output_text("has_result"), class_="visually-hidden", aria_hidden="true"),
        ui.output_ui("code"),
    )
