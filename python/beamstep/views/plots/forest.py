"""The search as a tree: each edge adds one term to a model."""

import re
from collections import defaultdict
from itertools import pairwise
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D
from matplotlib.transforms import ScaledTranslation

from beamstep.inputs.arguments import check_integer
from beamstep.results.base import Result
from beamstep.results.tables import SearchTables
from beamstep.views.plots import canvas
from beamstep.views.plots.canvas import BLUE, GREY, INK, ORANGE

_LABEL_POINTS = 8
_CHARACTER_INCHES = 0.58 * _LABEL_POINTS / 72


def plot_forest(
    result: Result, *, branches: int = 15, max_size: int = 12, ax: Axes | None = None
) -> Axes:
    """Draw the tree of additions by which the best models were reached.

    Plausible models come first. A model that several parents reach hangs from one of them. A branch
    ends with its distance from the best score, and a name too long for its edge goes in the key.

    Args:
        result: A search that is not exact.
        branches: The most branches to draw.
        max_size: The most terms of a model that is drawn.
        ax: The axes to draw on and return; by default those of a new figure.
    """
    branches, max_size = check_integer(branches, "branches", 1), check_integer(max_size, "max_size")
    search = canvas.search_tables(result)
    if "parent" not in search.models:
        raise ValueError(
            "An exact search does not grow its models from one another, so it has no branches. "
            "Use plot_model_map or plot_criterion."
        )
    children = _best_branches(search, branches, max_size)
    rows = _rows(children)
    sizes, parents, gaps = (search.models[name].to_numpy() for name in ("size", "parent", "gap"))
    nodes = list(rows)
    depth, grown = int(sizes[nodes].max()), nodes[1:]
    added = [search.added(at) for at in grown]
    names = list(dict.fromkeys(added))

    step = np.clip(_CHARACTER_INCHES * (4 + max(map(len, names), default=0)), 0.6, 1.5)
    title = "Branches of the search" + canvas.first_of(len(nodes), len(sizes), "models")
    width = float(np.clip(step * (depth + 1), 5.4, 10))
    characters = canvas.usable_width(ax, width) / _CHARACTER_INCHES
    labels, key = _labels(names, int(characters / (depth + 1)) - 1)
    key_columns = max(1, int(characters / (max(map(len, key), default=0) + 6)))
    row_inches = 0.4 if any("\n" in label for label in labels.values()) else 0.27
    height = 1.4 + row_inches * (max(rows.values()) + 1) + 0.18 * len(key) / key_columns
    ax = canvas.start(ax, title, width, height)

    edges: list[list[tuple[Any, int]]] = [
        [
            (sizes[parents[at]], rows[parents[at]]),
            (sizes[parents[at]], rows[at]),
            (sizes[at], rows[at]),
        ]
        for at in grown
    ]
    ax.add_collection(LineCollection(edges, colors=GREY, linewidths=1, zorder=1))
    ax.scatter(sizes[nodes], [rows[at] for at in nodes], 16, BLUE, zorder=2)
    for at, term in zip(grown, added, strict=True):
        middle = (sizes[at] + sizes[parents[at]]) / 2
        ax.text(middle, rows[at] - 0.14, labels[term], ha="center", size=_LABEL_POINTS)
    for at in nodes:
        if not children[at]:
            text = f"+{gaps[at]:.1f}" if gaps[at] > 0 else "best"
            tip, beside = (sizes[at], rows[at]), (6, -3)
            ax.annotate(text, tip, beside, textcoords="offset points", size=_LABEL_POINTS, c=INK)

    handles: list[Line2D] = []
    if len(chosen := np.intersect1d(nodes, search.chosen.index)):
        heights = [rows[at] for at in chosen]
        handles += ax.plot(sizes[chosen], heights, "o", color=ORANGE, ms=6, label=search.title)
    handles += [Line2D([], [], linestyle="", label=entry) for entry in key]
    if handles:
        below = ax.transAxes + ScaledTranslation(0, -0.45, ax.figure.dpi_scale_trans)
        ax.legend(
            handles=handles,
            loc="upper left",
            bbox_to_anchor=(0, 0),
            bbox_transform=below,
            ncols=key_columns,
            frameon=False,
            fontsize=_LABEL_POINTS,
            handlelength=0.6,
        )
    ax.set(xlim=(-0.2, depth + 0.7), ylim=(max(rows.values()) + 0.6, -0.9), yticks=[])
    ax.set_xticks(range(depth + 1))
    ax.set_xlabel(f"{search.size_name} (at each tip: {search.criterion} above the best)")
    ax.spines["left"].set_visible(False)
    return ax


def _best_branches(search: SearchTables, branches: int, max_size: int) -> dict[int, list[int]]:
    """The children of each model drawn, the one that leads to the best model first."""
    sizes, parents, scores = (
        search.models[name].to_numpy() for name in ("size", "parent", "score")
    )
    order = np.concatenate((search.chosen.index, np.argsort(scores, kind="stable")))
    children: dict[int, list[int]] = defaultdict(list, {0: []})
    tips = 1
    for model in order[sizes[order] <= max_size].tolist():
        line = [model]
        while line[-1] not in children:
            line.append(int(parents[line[-1]]))
        tips += len(line) > 1 and bool(children[line[-1]])
        if tips > branches:
            break
        for child, parent in pairwise(line):
            children.setdefault(child, [])
            children[parent].append(child)
    return children


def _rows(children: dict[int, list[int]]) -> dict[int, int]:
    """Each tip has its own row, and a parent shares that of its first child."""
    rows, waiting, row = {}, [0], 0
    while waiting:
        model = waiting.pop()
        rows[model] = row
        row += not children[model]
        waiting += reversed(children[model])
    return rows


def _labels(names: list[str], room: int) -> tuple[dict[str, str], list[str]]:
    """Each term's label, and the key to those that were replaced by a number."""
    labels, key = {}, list[str]()
    for term, label in zip(names, canvas.literal(names), strict=True):
        # Two lines may do, if the name can be parted after a space or a punctuation mark.
        cuts = [found.end() for found in re.finditer(r"[ _:.,-]", label[:room])]
        if len(label) > room and cuts and len(label) - cuts[-1] <= room:
            label = f"{label[: cuts[-1]]}\n{label[cuts[-1] :]}"
        elif len(label) > room:
            key.append(f"[{len(key) + 1}] {label}")
            label = f"[{len(key)}]"
        labels[term] = label
    return labels, key
