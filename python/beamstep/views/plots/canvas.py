"""What all plots share: their axes, colours and titles, and users' names as labels."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from os.path import commonprefix
from textwrap import fill
from typing import Any

from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from beamstep.results.tables import SearchTables

# Hues that stay apart under the common kinds of colour blindness.
BLUE, ORANGE, GREY, PALE, INK = "#0072b2", "#d55e00", "#a9b0b8", "#eef1f4", "#3d444d"
COLOURS = (BLUE, ORANGE, "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#6a3d9a", "#8c6d31")
ROW_INCHES = 0.22
_LONGEST_NAME = 32


class Sheet(Axes):
    """Axes alone on a figure that pyplot does not know, which a plot may resize to suit itself."""

    @classmethod
    def new(cls) -> "Sheet":
        figure = Figure(layout="constrained")
        sheet = cls(figure, 111)
        figure.add_axes(sheet)
        return sheet


def ask(result: object, table: str, wanted: str) -> Any:
    """The method by which a result gives a plot's table. `wanted` says which results have it."""
    if not hasattr(result, table):
        raise TypeError(f"This plot needs {wanted}, not a {type(result).__name__}.")
    return getattr(result, table)


def search_tables(result: object) -> SearchTables:
    wanted = "the result of a search, such as multipath_aic or beam_search"
    tables: SearchTables = ask(result, "search_tables", wanted)()
    return tables


def start(ax: Axes | None, title: str, width: float = 5.0, height: float = 3.6) -> Axes:
    """The axes to draw on. Without `ax`, they fill a new pyplot figure of this size in inches."""
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.figure(figsize=(width, height), layout="constrained").add_subplot()
    elif not isinstance(ax, Axes):
        raise TypeError(f"ax must be one matplotlib Axes, not {type(ax).__name__}.")
    elif isinstance(ax, Sheet) and isinstance(ax.figure, Figure):
        ax.figure.set_size_inches(width, height)
    ax.set_title(title, loc="left", fontsize="medium", fontweight="bold")
    ax.spines[["top", "right"]].set_visible(False)
    ax.tick_params(labelsize="small")
    return ax


def usable_width(ax: Axes | None, width: float) -> float:
    """About how many inches wide the axes will be, if `start` is asked for this width."""
    if isinstance(ax, Axes) and not isinstance(ax, Sheet):
        return ax.bbox.width / ax.figure.dpi
    return width - 0.2


def nothing_to_draw(ax: Axes | None, title: str, reason: str) -> Axes:
    """Say why in place of the plot, so that a figure of several panels is still made."""
    ax = start(ax, title, height=1.4)
    ax.set_axis_off()
    ax.text(0, 0.9, fill(reason, 64), transform=ax.transAxes, va="top", size="small", color=INK)
    return ax


def first_of(shown: int, total: int, noun: str) -> str:
    """The end of a title that admits what was left out."""
    return f" ({shown:,} of {total:,} {noun})" if shown < total else ""


def literal(names: Iterable[object], longest: int = _LONGEST_NAME) -> list[str]:
    """Users' names as distinct one-line labels, which matplotlib will not read as mathematics."""
    whole = ["".join(c if c.isprintable() else " " for c in str(name)) for name in names]
    alike = defaultdict(list)
    for name in whole:
        alike[_elide(name, longest)].append(name)
    labels, seen = [], Counter[str]()
    for name in whole:
        label = _elide(name, longest)
        if len(name) > longest and len(alike[label]) > 1:
            # The ends are the same, so show the place where the names part.
            start = max(0, len(commonprefix(alike[label])) - longest // 4)  # noqa: RUF071
            label = f"{name[: longest // 4]}…{name[start : start + longest * 3 // 4 - 2]}…"
        seen[label] += 1
        labels.append(label if seen[label] == 1 else f"{label} ({seen[label]})")
    return [each.replace("$", r"\$") for each in labels] if rcParams["text.parse_math"] else labels


def name_rows(ax: Axes, labels: list[str]) -> None:
    """Label the rows 0, 1, ... from the top."""
    ax.set_yticks(range(len(labels)), labels)
    ax.set_ylim(len(labels) - 0.5, -0.5)
    ax.tick_params(axis="y", length=0)


def inches(labels: Iterable[str]) -> float:
    """About the width of the longest label."""
    return 0.07 * max(map(len, labels), default=0)


def _elide(name: str, longest: int) -> str:
    tail = (longest - 1) // 2
    return name if len(name) <= longest else f"{name[: longest - 1 - tail]}…{name[-tail:]}"
