"""What the caller says about a file, and about the use of its columns."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from beamstep.inputs.formula import Formula
from beamstep.inputs.variables import Levels

# "None" is left out: it is a common level.
MISSING_WORDS = ("NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null")
# A quoted name, a text constant, or a bare name that is not called.
_FORMULA_WORD = re.compile(r"""`(.+?)`|Q\(["'](.+?)["']\)|".*?"|'.*?'|([^\W\d][\w.]*+)(?!\()""")


@dataclass(frozen=True)
class FileOptions:
    """What is None is found from the file. Each is an option of the command, by the same name."""

    separator: str | None = None
    decimal: str | None = None
    thousands: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    na: Sequence[str] | None = None
    summary_rows: str | None = None  # "drop" or "keep"
    missing: str | None = None  # gaps are a problem if this is None or "error"

    def __post_init__(self) -> None:
        if self.thousands and self.thousands == self.decimal:
            raise ValueError("--thousands must differ from --decimal.")

    @property
    def decimal_mark(self) -> str | None:
        return self.decimal or {".": ",", ",": "."}.get(self.thousands or "")

    @property
    def gap_words(self) -> tuple[str, ...]:
        return ("", *(MISSING_WORDS if self.na is None else self.na))

    @property
    def allows_gaps(self) -> bool:
        return self.missing not in (None, "error")


@dataclass(frozen=True)
class Roles:
    """Columns by their use. With no roles, every column is a candidate."""

    required: Sequence[str] = ()  # such as the response; they mark the header
    named: Sequence[str] = ()  # never left out, though the file need not have them
    helping: Sequence[str] = ()  # in predicting, read if the file has them
    formula: str | None = None
    family: str = "gaussian"
    factors: Sequence[str] = ()  # categories, whatever they hold
    labels: Sequence[str] = ()  # of strata or clusters: categories that are not candidates
    numeric: Sequence[str] = ()  # read as their codes, where the file has labels for those
    weights: str | None = None  # a row of weight zero may have gaps
    excluded: Sequence[str] = ()  # passed on unchecked
    copied: Sequence[str] = ()  # passed on as text, in which a word such as NA is not a gap
    # Given only for new rows to predict: the levels that each factor had in training.
    levels: Mapping[str, Levels] | None = None

    @property
    def predicting(self) -> bool:
        return self.levels is not None

    @cached_property
    def needed(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys([*self.required, *self.factors, *self.labels, *self.copied]))

    @cached_property
    def asked(self) -> frozenset[str]:
        """The names that the user gave as the response or as terms, which may be columns'."""
        words = map("".join, _FORMULA_WORD.findall(self.formula or ""))
        return frozenset([*self.required, *self.named, *self.excluded, *filter(None, words)])

    @cached_property
    def mentioned(self) -> frozenset[str]:
        return self.asked.union(self.needed)

    @cached_property
    def text(self) -> frozenset[str]:
        """The columns to read as they are written."""
        labels, copied = (
            set(self.labels) - self.asked,
            set(self.copied).difference(self.required, self.helping),
        )
        return frozenset([*self.factors, *labels, *copied, *(self.levels or ())])

    def used(self, names: Collection[str]) -> list[str]:
        """Those of a file's columns whose values matter."""
        read = set([*self.required, *self.helping] if self.predicting else names)
        if self.formula and not self.predicting:
            read = set(Formula.parse(self.formula, names, tuple(names), self.family).sources())
        read = read.difference(self.excluded).union(self.required, self.labels)
        return [name for name in names if name in read]
