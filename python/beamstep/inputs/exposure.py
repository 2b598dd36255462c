"""What is known of a row's linear predictor beforehand: an offset, and the log of an exposure."""

from typing import Any, NamedTuple

import numpy as np

from beamstep.inputs.response import finite_numbers, refuse_rows
from beamstep.inputs.tables import Floats, Rows


class Exposed(NamedTuple):
    """Goes wherever the `offset` of new rows does, when they have an exposure too."""

    offset: Any
    exposure: Any


def with_exposure(offset: Any, exposure: Any) -> Any:
    return offset if exposure is None else Exposed(offset, exposure)


def log_exposure(values: Any, rows: Rows) -> Floats:
    exposure = finite_numbers(values, "exposure", rows)
    refuse_rows(exposure <= 0, exposure, "exposure must be positive", rows)
    return np.log(exposure)
