"""What the user has chosen: the controls, and what clicks have added to them."""

from collections.abc import Iterable
from typing import Any

from shiny import Inputs, reactive, ui

from beamstep.app.analysis import ROLES, Request, is_shared
from beamstep.app.sources import Source


class Form:
    def __init__(self, input: Inputs, source: Source | None) -> None:
        self.input = input
        self.source = reactive.Value(source)
        # Shiny's own value would be that of the last file until the browser has answered.
        self.response = reactive.Value("")
        self.roles: reactive.Value[dict[str, str]] = reactive.Value({})
        self.factors: reactive.Value[tuple[str, ...]] = reactive.Value(())
        self.rules: reactive.Value[tuple[tuple[str, Any], ...]] = reactive.Value(())
        self.rule_terms: reactive.Value[tuple[str, ...]] = reactive.Value(())  # of the next rule

    def open(self, source: Source) -> None:
        """Nothing that was chosen for the last file applies to this one."""
        self.source.set(source)
        self.response.set(source.response)
        self.roles.set({})
        for chosen in (self.factors, self.rules, self.rule_terms):
            chosen.set(())
        for name in ("family", "missing"):
            ui.update_select(name, selected="")
        for name in ("formula", "options", "column_filter", "budget"):
            ui.update_text(name, value="")

    def request(self) -> Request | None:
        input, source = self.input, self.source()
        formula, published = input.formula().strip(), input.method() == "published"
        if source is None or not (formula or self.response()):
            return None
        return Request(
            source,
            self.response(),
            formula,
            input.family(),
            input.missing(),
            published,
            Request.reach_for(input.Delta(), published),
            self.roles(),
            self.factors(),
            self.rules(),
            input.budget(),
            input.options(),
        )

    def choose_response(self, name: str) -> None:
        self.response.set(name)
        self.set_role(name, "")

    def set_role(self, name: str, role: str) -> None:
        """With no role, it is a candidate. A role that one column fills is taken from the last."""
        kept = {
            other: own
            for other, own in self.roles().items()
            if other != name and (own != role or is_shared(role))
        }
        self.roles.set(kept | {name: role} if role in ROLES else kept)

    def set_factor(self, name: str, is_factor: bool) -> None:
        others = tuple(other for other in self.factors() if other != name)
        self.factors.set((*others, name) if is_factor else others)

    def add_rule(self) -> None:
        kind, terms = self.input.rule(), self.rule_terms()
        values = {"positive": 1, "negative": -1, "costs": self.input.cost() or 0}
        if kind in values:
            option = "costs" if kind == "costs" else "signs"
            rules = [(option, (term, values[kind])) for term in terms]
            kept = [old for old in self.rules() if old[0] != option or old[1][0] not in terms]
            self.rules.set((*kept, *rules))
        elif terms:
            self.rules.set((*self.rules(), (kind, terms)))
        self.rule_terms.set(())

    def remove_rule(self, position: int) -> None:
        self.rules.set(self.rules()[:position] + self.rules()[position + 1 :])


def options_of(names: Iterable[str], prompt: str) -> dict[str, str]:
    return {"": prompt} | {name: name for name in names}
