"""Gaussian data larger than memory, reduced chunk by chunk to summaries that the searches read."""

from beamstep.chunked.reduction import ChunkedDesign, prepare_any

__all__ = ["ChunkedDesign", "prepare_any"]
