"""Remake the docs' figures from their own examples: python -m docs.images.remake"""

import contextlib
import io
import tempfile
from pathlib import Path

import matplotlib
from PIL import Image

from tests.test_docs import PAGES, run_examples

IMAGES = Path(__file__).resolve().parent


def main() -> None:
    matplotlib.rcParams["savefig.dpi"] = 130
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for page in PAGES:
            if ".savefig(" in page.read_text(encoding="utf-8"):
                with contextlib.redirect_stdout(io.StringIO()):
                    run_examples(page)
        for saved in sorted(Path().glob("*.png")):
            # A palette makes the file about a third of the size.
            with Image.open(saved) as image:
                image.convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE).save(
                    IMAGES / saved.name, optimize=True
                )
            print(saved.name)


if __name__ == "__main__":
    main()
