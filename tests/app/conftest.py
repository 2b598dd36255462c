"""One server on loopback and one browser, for all the app's tests."""

import os
import shutil
import signal
import subprocess
import sys
from importlib.util import find_spec
from types import SimpleNamespace

import pytest


def require(is_there, what):
    if not is_there:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} is not installed")


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    require(find_spec("shiny"), "The app extra")
    temporary = tmp_path_factory.mktemp("server")
    command = [sys.executable, "-m", "beamstep", "app", "--no-browser"]
    environment = os.environ | {"TMPDIR": str(temporary)}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as process:
        try:
            address = process.stdout.readline().split()[-1]
            yield SimpleNamespace(address=address, temporary=temporary)
        finally:
            process.send_signal(signal.SIGINT)
            try:
                process.wait(60)
            finally:
                process.kill()
    assert process.returncode == 0
    assert list(temporary.iterdir()) == []


@pytest.fixture(scope="session")
def browser():
    require(shutil.which("chromium") and find_spec("playwright"), "Chromium or Playwright")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def page(server, browser):
    """It fails a test in which the page raises an error, or asks anything of another address."""
    page, faults = browser.new_page(viewport={"width": 1366, "height": 800}), []
    page.set_default_timeout(40_000)
    page.on("pageerror", faults.append)
    page.on(
        "console", lambda message: "Content Security" in message.text and faults.append(message)
    )
    own = (server.address.rsplit("/", 2)[0], "data:")
    page.on("request", lambda request: request.url.startswith(own) or faults.append(request.url))
    page.goto(server.address)
    page.get_by_text("Your data stay on this computer").wait_for()
    yield page
    assert page.locator(".shiny-output-error").count() == 0
    page.close()
    assert faults == []
