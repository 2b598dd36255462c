"""The rows of a table that remain as weights of zero and missing values take some out."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from beamstep.inputs.rows import complete_rows
from beamstep.inputs.tables import Mask, Rows, Table
from beamstep.inputs.variables import as_numbers, find_missing, has_missing


@dataclass
class Sample:
    """The rows still in use: of the table, and of each per-row argument by its name."""

    table: Table
    vectors: dict[str, Any]
    rows: Rows
    policy: str
    n_dropped: int = 0

    def drop_weightless(self) -> None:
        if "weights" in self.vectors:
            weights = as_numbers(self.vectors["weights"], "weights")
            if not weights.all():
                self._keep(weights != 0)

    def drop_incomplete(self, missing: Mapping[str, Mask]) -> dict[str, Mask]:
        """Apply the policy to these missing values and the arguments'. Return all of them."""
        holes = {name: mask for name, mask in missing.items() if mask.any()}
        for name, values in self.vectors.items():
            if has_missing(values):
                holes[name] = find_missing(values) | holes.get(name, False)
        if holes:
            complete = complete_rows(holes, self.rows, self.policy)
            self.n_dropped += int((~complete).sum())
            self._keep(complete)
        return holes

    def _keep(self, mask: Mask) -> None:
        chosen = np.flatnonzero(mask)
        self.table = self.table.take(chosen)
        self.vectors = {name: values.take(chosen) for name, values in self.vectors.items()}
        self.rows = self.rows[chosen]
