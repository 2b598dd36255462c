"""The study's figure: each method's interval beside the published one."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from beamstep.study.methods import METHODS

# Means beyond this are written out, since on one axis they would flatten all the others.
_LARGEST_DRAWN = 0.11


def draw(table: pd.DataFrame) -> Figure:
    """Draw a panel for each p and signal-to-noise ratio."""
    heights = table.groupby("p")["method"].nunique()
    figure = Figure(figsize=(11, 1 + 0.38 * heights.sum()), layout="constrained")
    panels = figure.subplots(
        len(heights), table["snr"].nunique(), sharey="row", squeeze=False, height_ratios=heights
    )
    for panel, ((p, snr), part) in zip(panels.flat, table.groupby(["p", "snr"]), strict=True):
        _draw_panel(panel, part)
        panel.set_title(f"p = {p}, SNR {snr:g}", fontsize="medium")
    figure.supxlabel(
        "Relative test error minus forward stepwise's, with 95% intervals (left is better)",
        fontsize="medium",
    )
    figure.legend(*panels[0, 0].get_legend_handles_labels(), loc="outside upper right", ncols=2)
    return figure


def _draw_panel(panel: Axes, part: pd.DataFrame) -> None:
    rows = np.arange(len(part))
    drawn = part["mean"].to_numpy() <= _LARGEST_DRAWN
    panel.axvline(0, color="0.75", linewidth=1)
    for prefix, label, colour, shift in (
        ("", "beamstep", "C0", -0.17),
        ("published_", "published", "0.55", 0.17),
    ):
        means, half_widths = (part[prefix + key].to_numpy() for key in ("mean", "half_width"))
        heights = rows + shift
        panel.errorbar(
            means[drawn], heights[drawn], xerr=half_widths[drawn], fmt=".", c=colour, label=label
        )
        written = ~drawn & np.isfinite(means)
        for mean, height in zip(means[written], heights[written], strict=True):
            panel.annotate(
                f"{mean:+.3f} →",
                (0.99, height),
                xycoords=panel.get_yaxis_transform(),
                color=colour,
                fontsize="x-small",
                horizontalalignment="right",
                verticalalignment="center",
            )
    panel.set_yticks(rows, [METHODS[name].label for name in part["method"]])
    panel.set_ylim(len(part) - 0.5, -0.5)
    panel.xaxis.set_major_locator(MaxNLocator(4))
