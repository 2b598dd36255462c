"""Levels that the training rows lacked, and the training mix of levels that stands in for them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np

from beamstep.inputs.arguments import check_choice
from beamstep.inputs.tables import Floats, Mask, Rows
from beamstep.inputs.variables import UNSEEN, Label, Levels, level_codes

Shares: TypeAlias = dict[str, tuple[float, ...]]  # by factor: each level's share of the weight


@dataclass
class Unseen:
    """The policy for one batch of new rows, and what it met there."""

    policy: str = "error"
    found: dict[str, list[Label]] = field(default_factory=dict)  # by factor
    rows: Mask | bool = False  # those that were averaged

    def __post_init__(self) -> None:
        check_choice(self.policy, "unseen", ("error", "average"))

    def codes(self, values: Any, levels: Levels, name: str, shares: Mapping[str, Any]) -> Rows:
        """As `level_codes`. A result that was saved without `shares` has nothing to average."""
        if self.policy == "error" or name not in shares:
            return level_codes(values, levels, f"Column {name!r}")
        labels: list[Label] = []
        codes = level_codes(values, levels, name, unseen=labels)
        if labels:
            self.found[name], self.rows = labels, self.rows | (codes == UNSEEN)
        return codes

    @property
    def notes(self) -> tuple[str, ...]:
        if not self.found:
            return ()
        levels = [f"{name}={label!r}" for name, labels in self.found.items() for label in labels]
        named = ", ".join(levels[:10]) + (" and others" if len(levels) > 10 else "")
        return (
            f"The training rows did not have the level {named}. The rows with one "
            f"({np.sum(self.rows):,} of {np.size(self.rows):,}) are predicted as the training mix "
            "of levels would be.",
        )


def shares_of(codes: Rows, levels: Levels, weights: Floats | None) -> tuple[float, ...]:
    known = codes >= 0
    totals = np.bincount(codes[known], None if weights is None else weights[known], len(levels))
    return tuple((totals / totals.sum()).tolist())


def shares_from_plain(saved: Mapping[str, Any], levels: Mapping[str, Levels]) -> Shares:
    shares = {name: tuple(map(float, own)) for name, own in saved.get("shares", {}).items()}
    if any(len(own) != len(levels[name]) for name, own in shares.items()):
        raise ValueError("The saved schema is damaged: a factor's shares do not match its levels.")
    return shares
