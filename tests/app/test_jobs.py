"""A stale answer never replaces a newer one."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from unittest.mock import Mock

from tests.app.conftest import require


def test_an_answer_that_comes_late_is_dropped():
    require(find_spec("shiny"), "The app extra")
    from shiny import reactive

    from beamstep.app.jobs import Job

    async def race():
        job, began, may_end = Job(Mock()), threading.Event(), threading.Event()
        job.start("old", lambda: began.set() or (may_end.wait(60) and "old"))
        (old,) = job._tasks
        await asyncio.to_thread(began.wait)
        job.start("new", lambda: "new")
        await asyncio.gather(*job._tasks - {old})
        may_end.set()
        await old
        with reactive.isolate():
            return job.answer(), job.run()

    with ThreadPoolExecutor() as pool:  # Playwright keeps an event loop in the main thread
        assert pool.submit(asyncio.run, race()).result() == ("new", None)
