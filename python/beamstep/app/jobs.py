"""Work off the page's thread. Only the newest request's answer is ever shown."""

import asyncio
import contextvars
import logging
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from shiny import Session, reactive

from beamstep.execution import watcher

Answer = TypeVar("Answer")


class Cancelled(Exception):
    pass


@dataclass
class Run:
    """One attempt, which the library reports to and is stopped by."""

    label: str = "Working"
    fraction: float = 0
    is_cancelled: bool = False
    began: float = field(default_factory=time.monotonic)

    def watch(self, label: str, fraction: float) -> None:
        if self.is_cancelled:
            raise Cancelled
        self.label, self.fraction = label, fraction

    def perform(self, work: Callable[[], Answer]) -> Answer:
        self.watch(self.label, 0)
        watcher.set(self.watch)
        return work()


class Job(Generic[Answer]):
    """Its `run` is under way, or else it has an `answer` or an `error`."""

    def __init__(self, session: Session, keeps_answer: bool = False, delay: float = 0) -> None:
        """With `keeps_answer`, the last answer stays until the next is ready. Work that is replaced
        within `delay` seconds never starts.
        """
        self.run: reactive.Value[Run | None] = reactive.Value(None)
        self.answer: reactive.Value[Answer | None] = reactive.Value(None)
        self.error: reactive.Value[Exception | None] = reactive.Value(None)
        self._keeps_answer, self._delay = keeps_answer, delay
        self._key: object = None
        self._run: Run | None = None
        self._tasks: set[asyncio.Task[None]] = set()  # the loop holds them only weakly
        session.on_ended(self._stop)

    def start(self, key: object, work: Callable[[], Answer]) -> None:
        """Replace what is under way, unless the work for this key is done or being done."""
        if key == self._key:
            return
        self._stop()
        self._key, self._run = key, Run()
        self.run.set(self._run)
        self.error.set(None)
        if not self._keeps_answer:
            self.answer.set(None)
        task = asyncio.create_task(self._finish(self._run, work), context=contextvars.Context())
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    def drop_unless(self, key: object) -> None:
        if key != self._key:
            self.clear()

    def clear(self, error: Exception | None = None) -> None:
        self._stop()
        self._key = None
        self._settle(None, error)

    def _stop(self) -> None:
        if self._run:
            self._run.is_cancelled = True

    def _settle(self, answer: Answer | None, error: Exception | None) -> None:
        self.run.set(None)
        self.answer.set(answer)
        self.error.set(error)

    async def _finish(self, run: Run, work: Callable[[], Answer]) -> None:
        answer, error = None, None
        await asyncio.sleep(self._delay)
        try:
            answer = await asyncio.to_thread(run.perform, work)
        except Exception as failure:  # the page shows it, and carries on
            error = failure
            if not isinstance(failure, ValueError | TypeError | MemoryError | Cancelled):
                logging.getLogger(__name__).exception("Unexpected error")
        async with reactive.lock():
            if not run.is_cancelled:
                self._settle(answer, error)
                await reactive.flush()
