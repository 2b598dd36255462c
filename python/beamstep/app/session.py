"""One browser tab: which change starts which job, and where its answer is shown."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from functools import partial
from typing import Any

from shiny import Inputs, Outputs, Session, reactive, render, req, ui
from shiny.types import SilentException

from beamstep.app import exports, views
from beamstep.app.analysis import ROLES, Analysis, parse_options
from beamstep.app.form import Form, options_of
from beamstep.app.jobs import Cancelled, Job, Run
from beamstep.app.sources import BUNDLED, Column, Source
from beamstep.command.reading import file_options
from beamstep.views.report import opening

_REST = 0.15  # seconds for which slow views wait, so that they don't hold up a moving slider
_TICK = 0.4  # seconds before progress is first shown, and between its updates
_MOST_COLUMNS = 200


def run_session(source: Source | None, input: Inputs, output: Outputs, session: Session) -> None:
    tab = _Tab(source, input, session)
    tab.follow_controls()
    tab.show_columns()
    tab.show_search()
    tab.show_results()
    tab.offer_files()


def _named(name: str, function: Callable[[], Any]) -> Callable[[], Any]:
    """Shiny puts a function's output in the place of the same name."""
    function.__name__ = name
    return function


class _Tab:
    def __init__(self, source: Source | None, input: Inputs, session: Session) -> None:
        self.input, self.session = input, session
        self.form = Form(input, source)
        self.reading: Job[tuple[int, dict[str, Column]]] = Job(session)
        self.search: Job[Analysis] = Job(session, keeps_answer=True)
        self.slow: list[Job[Any]] = []
        self.picked = reactive.Value[Any](None)  # the terms of a model
        self.omitted = reactive.Value("")
        self.attempt = reactive.Value(0)
        self.analysis = reactive.calc(self._at_thresholds)

    def _at_thresholds(self) -> Analysis:
        found = self.search.answer()
        req(found)
        assert found
        return found.at(self.input.Delta(), self.input.tau())

    def _view(self, name: str, html: Callable[[], str], is_lazy: bool = True) -> None:
        view = render.ui(_named(name, lambda: ui.HTML(html())))
        self.session.output(suspend_when_hidden=is_lazy)(view)

    def _on(self, name: str, handle: Callable[[Any], object]) -> None:
        event = self.input[name]

        @reactive.effect(priority=3)  # before any job starts
        @reactive.event(event)
        def _() -> None:
            handle(event())

    def _slow_view(
        self,
        name: str,
        tab: str,
        work: Callable[..., Any],
        arguments: Callable[[], tuple[Any, ...]],
        meanwhile: Callable[..., str] | None = None,
        shown: Callable[[Any], str] = str,
    ) -> Job[Any]:
        """A view that fills in when it is ready. It is computed only while its tab is open."""
        job: Job[Any] = Job(self.session, delay=_REST)

        @reactive.effect(priority=1)
        def _() -> None:
            self.attempt()
            try:
                given = arguments()
            except SilentException:
                return job.clear()
            if self.input.tab() == tab and not self.search.run():
                job.start(given, partial(work, *given))
            else:
                job.drop_unless(given)

        def html() -> str:
            if (answer := job.answer()) is not None:
                return shown(answer)
            if error := job.error():
                return views.show("problem", error, isinstance(error, Cancelled))
            if meanwhile and self.input.tab() == tab:
                return meanwhile(*arguments())
            return views.show("waiting") if job.run() else ""

        self._view(name, html, is_lazy=False)  # so that a tab never opens on an old answer
        self.slow.append(job)
        return job

    def follow_controls(self) -> None:
        form = self.form

        def open_file(source: Source) -> None:
            self.search.clear()
            self.omitted.set("")
            form.open(source)
            ui.update_navset("tab", "Models" if source.response else "Data")

        def upload(files: Any) -> None:
            open_file(Source.of_upload(files[0]))
            ui.update_select("example", selected="")

        def add_rule_term(term: str) -> None:
            if term:
                form.rule_terms.set(tuple(dict.fromkeys((*form.rule_terms(), term))))
                ui.update_select("rule_term", selected="")

        def cancel(_: object) -> None:
            for job in (self.search, *self.slow):
                if job.run():
                    job.clear(Cancelled())

        self._on("upload", upload)
        self._on(
            "example", lambda name: open_file(Source.bundled(name)) if name in BUNDLED else None
        )
        self._on("chose_response", lambda event: form.choose_response(event["value"]))
        self._on("role", lambda event: form.set_role(event["name"], event["value"]))
        self._on("factor", lambda event: form.set_factor(event["name"], bool(event["value"])))
        self._on("rule_term", add_rule_term)
        self._on("clear_rule", lambda _: form.rule_terms.set(()))
        self._on("add_rule", lambda _: form.add_rule())
        self._on("remove_rule", lambda event: form.remove_rule(int(event["value"])))
        self._on("omit", lambda event: self.omitted.set(event["name"]))
        self._on("cancel", cancel)
        self._on("retry", lambda _: self.attempt.set(self.attempt() + 1))
        self._on(
            "remedy",
            lambda event: ui.update_text(
                "options", value=f"{self.input.options()} {event['value']}".strip()
            ),
        )
        self._view("rule_terms", lambda: views.show("rule_terms", form.rule_terms()))
        self._view("chosen", lambda: views.show("chosen", form.roles(), form.rules()))

    def show_columns(self) -> None:
        form, reading = self.form, self.reading

        @reactive.effect(priority=1)
        def _() -> None:
            if source := form.source():
                try:
                    options = file_options(parse_options(self.input.options()))
                except ValueError as error:
                    return reading.clear(error)
                reading.start((source, options), partial(source.columns, options))

        @reactive.effect
        def _() -> None:
            if found := reading.answer():
                with reactive.isolate():
                    choices = options_of(found[1], "Choose a column")
                    ui.update_select("response", choices=choices, selected=form.response())

        offered: list[str] = []

        @reactive.effect
        def _() -> None:
            found, columns = self.search.answer(), reading.answer()
            names = [*found.result.schema.term_names] if found else [*columns[1]] if columns else []
            if names != offered:
                offered[:] = names
                ui.update_select("rule_term", choices=options_of(names, "Add a term"))

        def html() -> str:
            source, found = form.source(), reading.answer()
            if not (source and found):
                return ""
            wanted = self.input.column_filter().casefold()
            columns = [each for each in found[1].items() if wanted in each[0].casefold()]
            response = "" if self.input.formula().strip() else form.response()
            analysis = self.search.answer()
            about = source.name, found[0], len(found[1]), analysis.notes if analysis else ()
            chosen = response, form.roles(), form.factors(), ROLES
            return views.show("columns", *about, columns[:_MOST_COLUMNS], len(columns), *chosen)

        self._view("columns", html)

    def show_search(self) -> None:
        search = self.search

        @reactive.effect(priority=2)
        def _() -> None:
            self.attempt()
            if request := self.form.request():
                search.start(request, request.run)
            else:
                search.clear()

        def status() -> str:
            runs: list[Run] = [run for job in (search, *self.slow) if (run := job.run())]
            if not runs:
                return views.show("progress", None, False)
            reactive.invalidate_later(_TICK)
            is_long = time.monotonic() - runs[0].began >= _TICK
            return views.show("progress", runs[0] if is_long else None, bool(search.run()))

        def answer() -> str:
            if error := search.error() or self.reading.error():
                return views.show("problem", error, isinstance(error, Cancelled))
            if search.answer() is None:
                return views.show("welcome", bool(self.form.source()), bool(search.run()))
            result = self.analysis().result
            return views.show(
                "answer", opening.answer(result), opening.facts(result), result.warnings
            )

        self._view("status", status)
        self._view("answer", answer)

    def show_results(self) -> None:
        analysis, input = self.analysis, self.input

        def positions() -> list[tuple[str, ...]]:
            models = analysis().result.plausible_models
            return [models.forest.term_names(at) for at in models.positions[: views.MAP_MODELS]]

        @reactive.calc
        def picked() -> int:
            """The picked model stays so while it is on the map."""
            shown = positions()
            req(shown)
            return shown.index(self.picked()) if self.picked() in shown else 0

        def model_map() -> str:
            """The browser moves the mark on a click, since a new map would lose its scrolling."""
            result = analysis().result
            with reactive.isolate():
                return views.model_map(result, picked())

        def omission() -> tuple[Analysis, str]:
            found, term = analysis(), self.omitted()
            schema = found.result.schema
            fixed = {schema.term_names[at] for at in (*schema.forced, *schema.excluded)}
            req(term in schema.term_names and term not in fixed)
            return found, term

        def compared() -> tuple[Any, ...]:
            result = analysis().result
            req(len(result.plausible_models), input.left() is not None, input.right() is not None)
            return result, (input.left(), input.right())

        self._on("pick", lambda event: self.picked.set(positions()[int(event["value"])]))
        self._view("model_map", model_map)
        self._view("terms", lambda: views.terms(analysis()))
        self._view("stand_ins", lambda: views.stand_ins(analysis().result))
        self._slow_view(
            "model", "Models", views.model, lambda: (analysis().result, picked()), views.estimates
        )
        self._slow_view("without", "Terms", views.without, omission)
        self._slow_view("comparison", "Compare", views.comparison, compared)
        self._slow_view("validation", "Validation", views.validation, lambda: (analysis().result,))

    def offer_files(self) -> None:
        rows = reactive.Value[Source | None](None)

        def offer(kind: str, name: str) -> None:
            async def content() -> AsyncIterator[bytes]:
                try:
                    yield await asyncio.to_thread(exports.export, self.analysis(), kind)
                except ValueError as error:
                    ui.notification_show(str(error), type="error", duration=None)
                    raise

            render.download_button(filename=name)(_named(f"get_{kind}", content))

        for kind, (_, name) in exports.FILES.items():
            offer(kind, name)
        self._on("new_rows", lambda files: rows.set(Source.of_upload(files[0])))
        button = str(ui.download_button("get_predictions", "The predictions"))
        job = self._slow_view(
            "predicted",
            "Download",
            exports.predictions,
            lambda: (self.analysis(), req(rows())),
            shown=lambda _: button,
        )

        @render.download_button(filename="predictions.csv")
        def get_predictions() -> Any:
            yield job.answer()

        render.text(_named("has_result", lambda: "yes" if self.search.answer() else "no"))
        self._view("code", lambda: views.show("code", exports.python_code(self.analysis())))
