"""Each column in its final form, or the problem with it and the options that get past that."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from beamstep.inputs.arguments import listing
from beamstep.inputs.tables import Floats, Mask, Rows
from beamstep.inputs.variables import MAX_LEVELS
from beamstep.reading import kinds
from beamstep.reading.findings import Findings, as_flags
from beamstep.reading.levels import as_factor, as_known, merge_spellings
from beamstep.reading.numbers import is_number_like
from beamstep.reading.options import MISSING_WORDS, FileOptions, Roles
from beamstep.reading.sheet import Cells, gaps_of, numbers_of

# Excel's in any language, such as #DIV/0!, #NAME? and #¡REF!, and LibreOffice's.
_SPREADSHEET_ERROR = re.compile(
    r"#([\xa1\xbf]?[^\W\d][\w/.]+[!?]|NV|N/[ABD]|N\.D\.|ERROR|GETTING_DATA|#{3,})|Err:\d{3}"
)
_WITH_UNIT = re.compile(r"[-+]?\d[\d.,]*( ?[A-Za-zµ°/]{1,6}|\s\D{1,12})")
_GAP_LIKE = re.compile(r"#|\W*$|miss|unk|-?inf|n\W?[ad]\W?$", re.IGNORECASE)
_FEW_WORDS = 5  # so many among numbers may be marks of a gap
_EXACT = 2**53  # floats hold every whole number up to here


@dataclass
class Columns:
    """Settles one column at a time, and remembers what `check_gaps` and `summarise` need."""

    lines: Rows
    options: FileOptions
    roles: Roles
    findings: Findings
    decimal: str
    dates: Collection[str]  # as the file's format declares
    gaps: dict[str, Mask] = field(default_factory=dict)  # as they will be after the remedies
    left_out: dict[str, list[str]] = field(default_factory=dict)
    codes: list[str] = field(default_factory=list)
    text_has_gaps: bool = False

    def settle(self, name: str, column: Any) -> Any:
        """The values of a column that is in use, or None if it is left out."""
        kind = None
        if name not in self.roles.mentioned:
            kind = kinds.DATES if name in self.dates else kinds.kind_of(name, column)
        if kind and not (kind == kinds.IDENTIFIERS and _has_units(column)):
            self.left_out.setdefault(kind, []).append(name)
            return None
        self.gaps[name] = gaps_of(column)
        if isinstance(column, Cells) and column.numbers is None:
            return self._text(name, column)
        numbers = numbers_of(column)
        if numbers is None:
            if column.dtype.kind in "mM":
                self._refuse(
                    name, f"holds dates or times, such as {column[0]}. Convert them to numbers."
                )
            return column
        if isinstance(column, Cells):
            self._check_numbers(name, column)
        elif np.isinf(numbers).any():
            words = list(map(str, np.unique(numbers[np.isinf(numbers)])))
            self._as_gaps(name, np.isinf(numbers), words, "holds numbers")
        return self._numbers(name, numbers if isinstance(column, Cells) else column)

    def unchecked(self, name: str, column: Any) -> Any:
        """The values of a column that is only passed on."""
        if not isinstance(column, Cells):
            return column
        if name in self.roles.factors:
            return as_factor(column)
        if column.numbers is not None and not np.isnan(column.numbers).any():
            return numbers_of(column)
        return column.spread(column.values, None, object)

    def _numbers(self, name: str, numbers: Any) -> Any:
        """Whole numbers are integers, whether or not the file had empty rows among them."""
        if self.roles.predicting or not _are_whole(numbers[:20]) or not _are_whole(numbers):
            return numbers
        largest = np.nanmax(np.abs(numbers), initial=0)
        if _EXACT < largest < 1e20 and len(set(numbers.tolist())) > len(np.unique(numbers * 1.0)):
            self._refuse(name, "has whole numbers too long to tell apart. Subtract a constant.")
        if (
            name not in self.roles.required
            and len(set(numbers[:50].tolist())) < 2 * kinds.FEW_LEVELS
        ):
            count = pd.Series(numbers).nunique()
            as_levels = rf"\b(C|factor|ordered)\(\s*`?{re.escape(name)}`?\s*[,)]"
            is_factor = re.search(as_levels, self.roles.formula or "")
            if 2 < count <= min(kinds.FEW_LEVELS, len(numbers) / 3) and not is_factor:
                self.codes.append(name)
        is_whole = numbers.dtype.kind == "f" and largest < _EXACT and not np.isnan(numbers).any()
        return numbers.astype(np.int64) if is_whole else numbers

    def _check_numbers(self, name: str, cells: Cells) -> None:
        assert cells.numbers is not None
        wrong = ~np.isfinite(cells.numbers)
        words = [
            str(value) for value, is_wrong in zip(cells.values, wrong, strict=True) if is_wrong
        ]
        if not words:
            return
        rows = cells.spread(wrong, False, bool)
        found = f"holds numbers, but line {self.lines[rows.argmax()]} has {words[0]!r}."
        has_digits = any(re.search(r"\d", word) and word[0] != "#" for word in words)
        is_few = len(cells.values) <= min(2 * kinds.FEW_LEVELS, len(rows) / 2)
        if re.fullmatch(r"[-+]?(?=.*\d)[\d.,'\u2019\s]+", words[0]):
            self._refuse(
                name,
                f"{found} With {self.decimal!r} as the decimal mark, that has a mark in the wrong "
                "place. Correct it, or name the marks with --decimal and --thousands.",
                is_few,
            )
        elif len(words) > _FEW_WORDS or (has_digits and (is_few or 2 * rows.sum() > len(rows))):
            advice = "Write plain numbers such as -1.5, without units, brackets or %."
            self._refuse(name, f"{found} {advice}", is_few)
        elif is_few and name not in self.roles.numeric and not all(map(_GAP_LIKE.match, words)):
            self._refuse(name, f"{found} If it marks a missing value, use --na.", True)
        else:
            self._as_gaps(name, rows, words, "holds numbers")

    def _text(self, name: str, cells: Cells) -> Any:
        roles = self.roles
        self.text_has_gaps |= bool(self.gaps[name].any())
        errors = [bool(_SPREADSHEET_ERROR.fullmatch(str(value))) for value in cells.values]
        if any(errors):
            words = [value for value, wrong in zip(cells.values, errors, strict=True) if wrong]
            self._as_gaps(name, cells.spread(errors, False, bool), words, "should hold no errors")
            cells = cells.replaced([None if value in words else value for value in cells.values])
        if roles.levels and name in roles.levels:
            return self._known(name, cells)
        if name in roles.text:
            return as_factor(cells)
        cells = cells.replaced(list(map(str, cells.values)))
        if {text.casefold() for text in cells.values} <= {"true", "false"}:
            truths = [text.casefold() == "true" for text in cells.values]
            return pd.Series(cells.spread(truths, None, object)).infer_objects().to_numpy()

        example = cells.values[0]
        if cells.mostly(kinds.is_date):
            self._refuse(name, f"holds dates, such as {example!r}. Convert them to numbers.", True)
        elif cells.mostly(is_number_like):
            self._refuse(
                name,
                f"holds numbers as text, such as {example!r}. Pass --decimal . to read them.",
                True,
            )
        elif _has_units(cells):
            self._refuse(name, f"has {example!r}. Write plain numbers such as -1.5, without units.")
        elif len(cells.values) > MAX_LEVELS:
            self._refuse(
                name, f"has {len(cells.values):,} levels, past the limit of {MAX_LEVELS:,}."
            )
        else:
            cells = self._spelled_one_way(name, cells)
        return cells.spread(cells.values, None, object)

    def _spelled_one_way(self, name: str, cells: Cells) -> Cells:
        merged, changes, clashes = merge_spellings(cells, self.roles.formula or "")
        if changes:
            more = f", and {len(changes) - 3} more" if len(changes) > 3 else ""
            self.findings.note(
                f"column {name!r}: read {', '.join(changes[:3])}{more}; --factor keeps them apart"
            )
        if self.roles.predicting:
            return merged
        if clashes:
            usual, other = clashes[0][:2]
            line = self.lines[cells.first_row(other)]
            self._refuse(
                name, f"has {usual!r} and, at line {line}, {other!r}. Spell them one way.", True
            )
        elif name not in self.roles.required and kinds.are_identifiers(merged):
            self._refuse(name, f"looks like identifiers, such as {cells.values[0]!r}.", True)
        lone = [
            text for text, count in zip(merged.values, merged.counts, strict=True) if count == 1
        ]
        if 0 < 2 * len(lone) < len(merged.values):
            self.findings.note(
                f"column {name!r} has {listing(lone, 3)} only once; check the spelling"
            )
        return merged

    def _known(self, name: str, cells: Cells) -> Any:
        assert self.roles.levels is not None
        values, respelled = as_known(cells, self.roles.levels[name], self.decimal)
        if respelled:
            self.findings.note(
                f"column {name!r}: read {listing(respelled, 3)} as spelled in training"
            )
        return pd.Series(values).infer_objects().to_numpy()

    def _as_gaps(self, name: str, rows: Mask, words: Sequence[str], kind: str) -> None:
        self.gaps[name] = self.gaps[name] | rows
        more = f" (and others have {listing(words[1:])})" if len(words) > 1 else ""
        self.findings.problem(
            f"Column {name!r} {kind}, but line {self.lines[rows.argmax()]} has {words[0]!r}{more}. "
            f"Correct it, or pass {as_flags({'na': words})} if it marks a missing value.",
            na=list(words),
        )

    def _refuse(self, name: str, fault: str, as_categories: bool = False) -> None:
        """Offer to make the column a factor or to exclude it, where the user's roles allow."""
        message, remedy = f"Column {name!r} {fault}", {}
        if not self.roles.predicting and name not in self.roles.numeric:
            if as_categories:
                message, remedy = f"{message} For categories, use --factor.", {"factor": [name]}
            elif name not in self.roles.mentioned:
                message, remedy = f"{message} Or use --exclude.", {"exclude": [name]}
                del self.gaps[name]
        self.findings.problem(message, **remedy)

    def thinned_to_identifiers(self, columns: Mapping[str, Any]) -> list[str]:
        """Leave out text whose values hardly repeat once the rows with gaps are dropped."""
        if self.options.missing != "drop" or not self.gaps:
            return []
        kept = ~np.logical_or.reduce(list(self.gaps.values()))
        names = [
            name
            for name in (self.gaps if 0 < kept.sum() < len(kept) else ())
            if isinstance(cells := columns[name], Cells) and cells.numbers is None
            if name not in self.roles.mentioned and kinds.are_identifiers(cells[kept])
        ]
        for name in names:
            self.left_out.setdefault(kinds.IDENTIFIERS, []).append(name)
        return names

    def check_gaps(self, exempt: Mask) -> None:
        """Call after the last column. The `exempt` rows may have gaps."""
        if self.text_has_gaps and self.options.na is None:
            for problem in self.findings.problems:  # --na replaces the words now taken for gaps
                if "na" in problem.remedy:
                    problem.remedy["na"].extend(MISSING_WORDS)
        holes = {name: mask & ~exempt for name, mask in self.gaps.items() if mask.any()}
        holes = {name: mask for name, mask in holes.items() if mask.any()}
        if self.options.allows_gaps or not holes:
            return
        sparse = [
            name
            for name, mask in holes.items()
            if 2 * mask.sum() > len(mask) and name not in self.roles.mentioned
        ]
        if sparse:
            self.findings.problem(
                f"Most rows have no value for {listing(sparse)}. Fill them, or use --exclude.",
                exclude=sparse,
            )
        if holes := {name: mask for name, mask in holes.items() if name not in sparse}:
            rows = np.logical_or.reduce(list(holes.values()))
            line = self.lines[rows.argmax()]
            if self.roles.predicting:
                lacking = listing(name for name, mask in holes.items() if mask[rows.argmax()])
                self.findings.problem(
                    f"Line {line} has no value for {lacking}. Fill the gaps, or pass --missing "
                    "blank to leave such rows unpredicted.",
                    missing=["blank"],
                )
            else:
                self.findings.problem(
                    f"Missing values in {listing(holes)}: {rows.sum():,} of {len(rows):,} rows, "
                    f"first at line {line}. Fill them, or pass --missing drop to leave them out, "
                    "or --missing impute or indicate to keep them.",
                    missing=["drop"],
                )

    def summarise(self) -> None:
        for kind, names in self.left_out.items():
            way = {kinds.NOTHING: "", kinds.ROW_NUMBERS: "; --force or a formula keeps one"}
            self.findings.note(
                f"left out {listing(names)}: {kind}{way.get(kind, '; --factor keeps one')}"
            )
        if self.codes:
            self.findings.note(
                f"few whole values in {listing(self.codes)}, read as numbers; if they are codes, "
                f"pass {as_flags({'factor': self.codes[:8]})}"
            )


def _are_whole(numbers: Floats) -> bool:
    return numbers.dtype.kind != "f" or not (np.abs(numbers - numbers.round()) > 0).any()


def _has_units(column: Any) -> bool:
    """Many numbers with one unit. A few, such as doses, make a factor."""
    if not isinstance(column, Cells) or len(column.values) <= kinds.FEW_LEVELS:
        return False
    found = [_WITH_UNIT.fullmatch(str(value)) for value in column.values[:200]]
    units = [match[1] for match in found if match]
    return 2 * len(units) > len(found) and len(set(units)) <= 2
