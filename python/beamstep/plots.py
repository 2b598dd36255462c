"""Plots of results. Each is also a method of the results that it takes, and returns its Axes."""

from beamstep.views.plots.diagnostics import plot_calibration, plot_residuals, plot_roc
from beamstep.views.plots.effects import plot_effect
from beamstep.views.plots.forest import plot_forest
from beamstep.views.plots.models import plot_model_map, plot_overlap
from beamstep.views.plots.paths import plot_coefficient_paths, plot_criterion, plot_validation
from beamstep.views.plots.terms import plot_inclusion, plot_stability

__all__ = [
    "plot_calibration",
    "plot_coefficient_paths",
    "plot_criterion",
    "plot_effect",
    "plot_forest",
    "plot_inclusion",
    "plot_model_map",
    "plot_overlap",
    "plot_residuals",
    "plot_roc",
    "plot_stability",
    "plot_validation",
]
