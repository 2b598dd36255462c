"""The levels of a factor, however they were typed."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from beamstep.inputs.arguments import listing
from beamstep.inputs.variables import Levels
from beamstep.reading.numbers import parse_number
from beamstep.reading.sheet import Cells, fold

_WHOLE = re.compile(r"(0|-?[1-9]\d{0,30})(\.0)?", re.ASCII)
# Three letters with a vowel, or of another alphabet; and the short words of a questionnaire.
_WORD = re.compile(r"\b(?=[^\W\d]*([aeiouy]|[^\x00-\x7f]))[^\W\d]{3,}\b|^(no|ja|s[ií]|ok)$")
_ALLELES = re.compile(r"(?:(.)\1++)+")  # aabb, and ratings such as aaa
_SHORT = 4  # letters, up to which odd capitals (mRNA, CcDe) mark a code


def as_factor(cells: Cells) -> Any:
    """Each spelling is a level, so 250.1 is not 250.10. Levels that are numbers sort as such."""
    cells = cells.replaced(list(map(str, cells.values)))
    levels: list[Any] = cells.values
    if all(map(_WHOLE.fullmatch, levels)):
        whole = [int(text.removesuffix(".0")) for text in levels]
        levels = whole if len(set(whole)) == len(whole) else levels
    order = sorted(levels)
    if not any(np.isnan(parse_number(level)) for level in order):
        order.sort(key=parse_number)
    return pd.Categorical.from_codes(cells.codes, levels).reorder_categories(order)


def as_known(cells: Cells, levels: Levels, decimal: str) -> tuple[Any, list[str]]:
    """Each value as the level of training that it spells. Also, the values that were respelled."""
    exact = {str(level): level for level in levels}
    numbers = {level: level for level in levels if not isinstance(level, str)}
    spellings = _by_spelling(list(exact))
    respelled = []

    def known(text: str) -> Any:
        if text in exact:
            return exact[text]
        if (number := parse_number(text, decimal)) in numbers and abs(number) < 2**53:
            return numbers[number]
        alike = spellings.get(fold(text), [])
        if len(alike) == 1 and _are_one_word([text, *alike]):
            respelled.append(text)
            return exact[alike[0]]
        return text

    return cells.spread([known(str(value)) for value in cells.values], None, object), respelled


def merge_spellings(cells: Cells, formula: str) -> tuple[Cells, list[str], list[list[str]]]:
    """Make one level of a word's spellings. Also return what merged, and the codes that clash."""
    counts = dict(zip(cells.values, cells.counts.tolist(), strict=True))
    chosen: dict[str, str] = {}
    merged, clashes = [], []
    for spellings in _by_spelling(cells.values, ".,;").values():
        if len(spellings) == 1:
            continue
        # The formula's spelling, as in I(sex == 'male'), or else the commonest.
        quoted = {text for text in spellings if f"'{text}'" in formula.replace('"', "'")}
        spellings.sort(key=lambda text: (text not in quoted, -counts[text], text))
        if _are_one_word(spellings) and len(quoted) < 2:
            chosen |= dict.fromkeys(spellings, spellings[0])
            merged.append(f"{listing(spellings[1:], 3)} as {spellings[0]!r}")
        else:
            clashes.append(spellings)
    return cells.replaced([chosen.get(text, text) for text in cells.values]), merged, clashes


def _by_spelling(texts: Sequence[str], stops: str = "") -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    for text in texts:
        groups.setdefault(fold(text).rstrip(stops), []).append(text)
    return groups


def _are_one_word(spellings: Sequence[str]) -> bool:
    """Whether they differ only in spacing, or in case where it can't carry meaning."""
    if len({tuple(re.findall(r"\d+", text)) for text in spellings}) > 1:  # 1 1/2 and 11/2
        return False
    if len({"".join(text.split()) for text in spellings}) == 1:
        return True
    folded = fold(spellings[0])
    if any(fold(text) != folded for text in spellings) or _ALLELES.fullmatch(folded):
        return False
    is_usual = all(text in (text.lower(), text.upper(), text.title()) for text in spellings)
    is_word = any(_WORD.search(text.casefold().replace("_", " ")) for text in spellings)
    return is_word and (is_usual or len(folded) > _SHORT)
