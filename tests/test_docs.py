"""The docs' Python examples run, and so do the release's. Links work in the repository."""

import re
from pathlib import Path

import matplotlib
import pytest
from matplotlib import pyplot

ROOT = Path(__file__).parents[1]
PAGES = [
    page for folder in (".", "docs", "benchmarks") for page in sorted(ROOT.glob(f"{folder}/*.md"))
]
RELEASE = ROOT / "tests" / "data" / "examples_0.1.0.md"
RELEASED_PAGES = {
    section[1]: section.span()
    for section in re.finditer(r"^## (.*)(\n(?!## ).*)*", RELEASE.read_text("utf-8"), re.MULTILINE)
}
BLOCK = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
CODE = re.compile(r"```.*?```|`[^`]*`", re.DOTALL)
LINK = re.compile(r"\]\((?!\w+:)([^)#\s]+)")


def run_examples(page, span=()):
    """Run a page's blocks in order, in one namespace. Tracebacks give the page's own lines."""
    matplotlib.use("agg")
    text, namespace = page.read_text(encoding="utf-8"), {"__name__": "__main__"}
    try:
        for block in BLOCK.finditer(text, *span):
            padding = "\n" * text.count("\n", 0, block.start(1))
            exec(compile(padding + block[1], str(page), "exec"), namespace)
    finally:
        pyplot.close("all")


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if BLOCK.search(page.read_text(encoding="utf-8"))],
    ids=lambda page: page.name,
)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_examples(page)


@pytest.mark.parametrize("name", RELEASED_PAGES)
def test_the_examples_of_the_release_still_run(name, tmp_path, monkeypatch):
    assert BLOCK.search(RELEASE.read_text("utf-8"), *RELEASED_PAGES[name])
    monkeypatch.chdir(tmp_path)
    run_examples(RELEASE, RELEASED_PAGES[name])


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_links_to_sections_lead_to_headings():
    broken = [
        (page.name, target, anchor)
        for page in PAGES
        for target, anchor in re.findall(r"\]\(([\w./-]*)#([\w-]+)\)", page.read_text("utf-8"))
        if anchor not in anchors(page.parent / target if target else page)
    ]
    assert broken == []


def test_links_and_images_exist():
    broken = [
        (page.name, target)
        for page in PAGES
        for target in LINK.findall(CODE.sub("", page.read_text(encoding="utf-8")))
        if not (page.parent / target).exists()
    ]
    assert broken == []
