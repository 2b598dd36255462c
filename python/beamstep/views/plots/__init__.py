"""The plots that `beamstep.plots` offers, and what they share."""
