"""The time from a change in the app to the frame that shows its answer, in Chromium.

python benchmarks/app.py [SCREENSHOT.png]
"""

import shutil
import signal
import subprocess
import sys
from statistics import median

from playwright.sync_api import sync_playwright

TERMS = {"diabetes": "age", "election_1996": "age", "breast_cancer": "mean_radius"}
TIMED = """([name, value]) => new Promise(done => {
    const began = performance.now();
    new MutationObserver((_, observer) => {
        observer.disconnect();
        requestAnimationFrame(() => done(performance.now() - began));
    }).observe(document.querySelector("#model_map"), {childList: true});
    Shiny.setInputValue(name, value, {priority: "event"});
})"""


def milliseconds(page, name, values):
    times = []
    for value in values * 3:
        page.wait_for_selector("#model img")
        times.append(page.evaluate(TIMED, [name, value]))
        page.wait_for_timeout(100)
    return f"median {median(times):.0f} ms, longest {max(times):.0f} ms"


def measure(browser, address):
    for example, term in TERMS.items():
        page = browser.new_page(viewport={"width": 1280, "height": 860})
        page.goto(address)
        page.get_by_text("Your data stay").wait_for()
        page.select_option("#example", example)
        page.wait_for_selector("#model img")
        if sys.argv[1:] and example == "diabetes":
            page.wait_for_selector(".status", state="hidden")
            page.screenshot(path=sys.argv[1])
        print(example, "Delta:", milliseconds(page, "Delta", [3, 6]))
        roles = [{"name": term, "value": role} for role in ("force", "")]
        print(example, "force:", milliseconds(page, "role", roles), flush=True)
        page.close()


if __name__ == "__main__":
    command = [sys.executable, "-m", "beamstep", "app", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            with sync_playwright() as playwright:
                chromium = playwright.chromium.launch(executable_path=shutil.which("chromium"))
                measure(chromium, server.stdout.readline().split()[-1])
        finally:
            server.send_signal(signal.SIGINT)
