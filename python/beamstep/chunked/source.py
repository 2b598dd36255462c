"""What a store of chunks must offer."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

from beamstep.execution import Execution
from beamstep.inputs.tables import Table

Answer = TypeVar("Answer")


@dataclass(frozen=True)
class Chunk:
    """Consecutive rows, as they are stored."""

    number: int
    first_row: int | None  # unknown where the store does not know the chunks' lengths
    values: Any  # an array, a frame or an Arrow table
    vectors: dict[str, Any]  # y, weights and offset: values, or the name of a column


class Source(Protocol):
    """Every pass meets the same chunks, in the same order, and there is at least one."""

    @property
    def header(self) -> Table:
        """The columns and their types, with no rows."""

    def reduce(
        self,
        function: Callable[[Chunk, Execution], Answer],
        combine: Callable[[Answer, Answer], Answer],
        execution: Execution,
        label: str,
    ) -> Answer:
        """One pass. Neighbours are combined in an order that depends on the chunks alone."""
