"""The cells of the study, and the settings that fix its numbers."""

from dataclasses import dataclass
from itertools import product

from beamstep.inputs.arguments import check_integer

ROWS = 100
CORRELATIONS = (0.0, 0.35, 0.7)
SIGNAL_TO_NOISE = (0.05, 0.25, 1.0, 6.0)
# By number of columns.
PATTERNS = {20: (1, 2), 100: (1,)}
REPLICATIONS = {20: 100, 100: 50}


@dataclass(frozen=True)
class Cell:
    p: int
    pattern: int
    rho: float
    snr: float

    @property
    def name(self) -> str:
        return f"p{self.p}_pattern{self.pattern}_rho{self.rho:g}_snr{self.snr:g}"


@dataclass(frozen=True)
class Settings:
    """The defaults are the published design."""

    seed: int = 0
    replications: int | None = None
    p: int | None = None

    def __post_init__(self) -> None:
        check_integer(self.seed, "seed", minimum=0)
        if self.replications is not None:
            check_integer(self.replications, "replications", minimum=1)
        if self.p is not None and self.p not in PATTERNS:
            raise ValueError(f"p must be one of {list(PATTERNS)}, not {self.p!r}.")

    def cells(self) -> list[Cell]:
        """Return the slowest cells first, so that workers finish together."""
        return [
            Cell(p, pattern, rho, snr)
            for p in sorted(PATTERNS, reverse=True)
            if self.p in (None, p)
            for pattern, rho, snr in product(PATTERNS[p], CORRELATIONS, SIGNAL_TO_NOISE)
        ]

    def replications_of(self, cell: Cell) -> int:
        return self.replications or REPLICATIONS[cell.p]
