"""A report's contents as HTML: tables as text, and plots as embedded SVG."""

import base64
import io
import threading
import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from typing import Any

import jinja2
import numpy as np
import pandas as pd
from matplotlib import style
from matplotlib.figure import Figure

from beamstep import __version__
from beamstep.results.printing import Section
from beamstep.views.plots.canvas import Sheet
from beamstep.views.report.contents import Block, Contents, Picture

_MOST_ROWS = 1000
# The browser sets the text, so it has every script. A fixed salt makes the file repeatable.
_SVG_STYLE = {"svg.fonttype": "none", "svg.hashsalt": "beamstep"}
_NO_METADATA = dict.fromkeys(("Creator", "Date", "Format", "Type"))
_DRAWING = threading.Lock()  # matplotlib's style is global


@dataclass(frozen=True)
class _Column:
    heading: str
    cells: list[str]
    is_numeric: bool


@cache
def templates(*packages: str) -> jinja2.Environment:
    """The report's, and those of other packages, which may import its parts."""
    loaders = [jinja2.PackageLoader(package, "") for package in (__package__, *packages)]
    return jinja2.Environment(
        loader=jinja2.ChoiceLoader(loaders),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )


def render(contents: Contents, title: str | None) -> str:
    chapters = {name: laid_out(blocks) for name, blocks in contents.chapters.items()}
    page = templates().get_template("report.html")
    return page.render(contents=contents, chapters=chapters, title=title, version=__version__)


def laid_out(blocks: Iterable[Block]) -> list[dict[str, Any]]:
    """What the macro `show` of parts.html takes."""
    return list(map(_block, blocks))


def _block(block: Block) -> dict[str, Any]:
    if not isinstance(block, Picture):
        return _text(block)
    with _DRAWING, style.context(["default", _SVG_STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
        return _picture(block)


def _picture(picture: Picture) -> dict[str, Any]:
    sheet = Sheet.new()
    try:
        picture.draw(ax=sheet)
    except ValueError as refusal:
        return _text(Section("", (f"A plot is left out. {refusal}",)))
    assert isinstance(sheet.figure, Figure)
    svg = io.BytesIO()
    sheet.figure.savefig(svg, format="svg", dpi=150, metadata=_NO_METADATA)
    return {
        "svg": base64.b64encode(svg.getvalue()).decode(),
        "title": sheet.get_title("left"),
        "caption": picture.caption,
    }


def _text(section: Section) -> dict[str, Any]:
    frame = pd.DataFrame() if section.table is None else section.table
    shown = frame.head(_MOST_ROWS)
    index = shown.index.to_frame(index=False).astype(str).set_axis(shown.index.names, axis=1)
    return {
        "heading": section.heading,
        "lines": section.lines,
        "columns": [_column(*item) for part in (index, shown) for item in part.items()],
        "is_prose": section.table is None,
        "n_shown": 0 if frame.empty else len(shown),
        "n_hidden": len(frame) - len(shown),
    }


def _column(name: object, values: pd.Series) -> _Column:
    if values.dtype.kind == "f":
        cells = _numbers(values.to_numpy(), str(name))
    elif values.dtype.kind == "b":
        cells = ["yes" if value else "no" for value in values]
    else:
        cells = [
            ", ".join(value) or "(none)" if isinstance(value, tuple) else str(value)
            for value in values
        ]
    return _Column(name if isinstance(name, str) else "", cells, values.dtype.kind in "fiu")


def _numbers(values: np.ndarray, name: str) -> list[str]:
    """Three decimals, so that a column lines up, except where they would hide the value."""
    is_p_value, largest = name == "p_value", 1e4 if "ratio" in name.split("_") else 1e9

    def written(value: float) -> str:
        if np.isnan(value):
            return "\N{EN DASH}"
        if is_p_value and value < 0.001:
            return "< 0.001"
        if abs(value) >= largest or (
            abs(value) < 0.01 and value != round(value, 3) and not is_p_value
        ):
            return f"{value:.3g}"
        return f"{value:,.3f}"

    return [written(value) for value in values.tolist()]
