"""Plots as methods of results. matplotlib is imported when one is first looked up."""

from __future__ import annotations

from collections.abc import Callable
from importlib import import_module
from types import MethodType
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Plot:
    """The function of the same name in `beamstep.plots`, with its signature and its help."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, result: object, owner: type) -> Callable[..., Axes]:
        plot: Callable[..., Axes] = getattr(import_module("beamstep.plots"), self._name)
        return plot if result is None else MethodType(plot, result)


class SearchPlots:
    """The plots of any result that holds a forest."""

    plot_forest = Plot()
    plot_model_map = Plot()
    plot_overlap = Plot()
    plot_criterion = Plot()
    plot_coefficient_paths = Plot()
