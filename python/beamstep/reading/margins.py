"""Rows that are not observations: totals and means, a row of units, repeated headers, footnotes."""

import re
import warnings
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from beamstep.inputs.arguments import listing
from beamstep.inputs.tables import Floats, Mask, Rows
from beamstep.reading.findings import Findings
from beamstep.reading.options import FileOptions, Roles
from beamstep.reading.sheet import Cells, fold, gaps_of, numbers_of

_TOTALS = r"(grand |sub-? ?)?total[se]?|sum|summe|gesamt|insgesamt|somme|suma|totaal|overall"
_MEANS = r"means?|averages?|avg|mittelwert|durchschnitt|moyenne|promedio"
_OTHERS = r"median|s\.?d|s\.?e|std|st(andar)?d?\.? ?dev(iation)?|var(iance)?|min(imum)?|max(imum)?"
_CERTAIN = re.compile(rf"\W*({_TOTALS}|{_MEANS})\W*", re.IGNORECASE)
_LABEL = re.compile(rf"\b({_TOTALS}|{_MEANS}|{_OTHERS}|count|all|\d\d%)(?!\w)", re.IGNORECASE)
_TAIL = 12  # rows at the end, where a block of statistics would stand
_MISSES = 20  # a word that labels this many ordinary rows is a level, such as "average"
_CHANCE = 1e-4  # that an observation would match the means so well, above which it is no evidence
_STATISTICS: tuple[Callable[..., Any], ...] = (np.nansum, np.nanmean)


def observations(
    columns: Mapping[str, Any], lines: Rows, options: FileOptions, roles: Roles, findings: Findings
) -> Mask:
    """Mark the rows to keep."""
    keep = np.ones(len(lines), bool)
    texts = {name: cells for name, cells in columns.items() if isinstance(cells, Cells)}
    numeric = [found for found in map(numbers_of, columns.values()) if found is not None]
    if not numeric or len(lines) < 4:
        return keep
    numbers = np.array(numeric).T

    def leave_out(rows: list[int], kind: str) -> None:
        keep[rows] = False
        if rows:
            findings.note(f"left out line {listing(lines[rows])}: {kind}")

    if not roles.predicting and texts:
        leave_out(_headings(texts, numbers), "names or units, not values")
        leave_out(_footnotes(columns, numbers), "text below the table")
    if options.summary_rows == "keep":
        return keep
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore", RuntimeWarning)  # of columns with no values
        proven, suspected = _summaries(texts, numbers, keep, roles.predicting)
    if options.summary_rows != "drop" and (suspected or (proven and roles.predicting)):
        findings.problem(
            f"Line {listing(lines[sorted(proven | suspected)])} looks like a row of totals or "
            "means. Pass --summary-rows drop to leave it out, or keep if it is an observation.",
            summary_rows=["drop"],
        )
        keep[list(proven | suspected)] = False
    else:
        leave_out(sorted(proven | suspected), "totals or other statistics of the rows")
    return keep


def _headings(texts: Mapping[str, Cells], numbers: Floats) -> list[int]:
    """Rows with words in place of all numbers: the first, or one that repeats the header."""
    worded = {name: cells for name, cells in texts.items() if cells.numbers is not None}
    if len(worded) < min(2, numbers.shape[1]):
        return []

    def is_heading(row: int) -> bool:
        words = {
            name: cells.values[at]
            for name, cells in worded.items()
            if (at := cells.codes[row]) >= 0
        }
        if (
            row == 0
            and len(words) > 1
            and not any(re.match(r"\W*\d", word) for word in words.values())
        ):
            return True
        return 2 * sum(fold(name) == fold(word) for name, word in words.items()) > len(words)

    return list(filter(is_heading, np.flatnonzero(np.isnan(numbers).all(axis=1)).tolist()))


def _footnotes(columns: Mapping[str, Any], numbers: Floats) -> list[int]:
    """The last rows, if only their first cell is filled, with text that no other row has."""
    first, *others = columns.values()
    if not isinstance(first, Cells) or not others or not np.isnan(numbers[-1]).all():
        return []
    lone = np.logical_and.reduce([np.isnan(numbers).all(axis=1), *map(gaps_of, others)])
    lone &= first.spread(first.counts == 1, False, bool)
    return [] if lone.all() else list(range(len(lone) - lone[::-1].argmin(), len(lone)))


def _summaries(
    texts: Mapping[str, Cells], numbers: Floats, keep: Mask, predicting: bool
) -> tuple[set[int], set[int]]:
    """The rows that both a label and their arithmetic mark, and those that only one does."""
    labelled, rare, certain = np.zeros((3, len(keep)), bool)
    for cells in texts.values():
        marked = np.array([bool(_LABEL.search(str(value))) for value in cells.values], bool)
        if marked.any():
            plain = np.array([bool(_CERTAIN.fullmatch(str(value))) for value in cells.values])
            labelled |= cells.spread(marked, False, bool)
            rare |= cells.spread(marked & (cells.counts == 1), False, bool)
            certain |= cells.spread(plain & (cells.counts == 1), False, bool)
    rows = np.flatnonzero(keep)
    if len(rows) < len(keep):
        numbers, labelled, rare, certain = numbers[rows], labelled[rows], rare[rows], certain[rows]
    count, proven, start, misses = len(rows), set(), 0, 0

    # A subtotal follows its group, and a grand total sums the rows that have no label.
    if labelled.any():
        plain_rows = numbers[~labelled]
        overall = [statistic(plain_rows, axis=0) for statistic in _STATISTICS]
        for at in np.flatnonzero(labelled).tolist():
            group = numbers[start:at]
            if _matches(numbers[at], plain_rows, *overall) or (
                misses < _MISSES and _summarises(numbers[at], group)
            ):
                proven.add(at)
                start = at + 1
            elif (misses := misses + 1) > _MISSES + len(proven):
                break

    # A block of labelled rows at the end stands or falls together: Mean, SD, Min, Max.
    block = range(count - int(rare[::-1].argmin()), count)
    leading = [at for at in block if at in proven or _summarises(numbers[at], numbers[:at])]
    if leading or (
        (block := range(count - min(len(block), _TAIL), count))
        and any(_is_other_statistic(numbers[at], numbers[: block.start]) for at in block[:1])
    ):
        first = min(leading, default=block.start)
        while first > block.start and _is_other_statistic(numbers[first - 1], numbers[: first - 1]):
            first -= 1
        proven.update(range(first, count))
    suspected = {at for at in [0, *block] if certain[at]}

    # Without a label. New rows to predict may well hold the means of the others.
    sums, counts = np.nansum(numbers, axis=0), (~np.isnan(numbers)).sum(axis=0)
    # Sorting puts a total anywhere, as with World among countries. It is then half of each sum.
    for at in set(np.argmax(numbers > 0.49 * sums, axis=0)[sums > 0].tolist()) - {0}:
        if count > _TAIL and 2 * np.isclose(2 * numbers[at], sums, 0.01).sum() > max(len(sums), 2):
            others = np.delete(numbers, at, axis=0)
            if _matches(numbers[at], others, sums - numbers[at], sums * np.nan):
                suspected.add(at)
    for at in [0, *range(max(3, count - _TAIL), count)] if count > 3 else ():
        own, others = (numbers[at:], numbers[:at]) if at else (numbers[:1], numbers[1:])
        total = sums - np.nansum(own, axis=0)
        mean = total / (counts - (~np.isnan(own)).sum(axis=0))
        if _matches(numbers[at], others, total, mean * np.nan if predicting else mean, 0.75):
            suspected.update(range(at, at + len(own)))
            if at:
                break
    return set(rows[list(proven)].tolist()), set(rows[list(suspected - proven)].tolist())


def _summarises(row: Floats, others: Floats) -> bool:
    return len(others) > 1 and _matches(row, others, *(f(others, axis=0) for f in _STATISTICS))


def _is_other_statistic(row: Floats, others: Floats) -> bool:
    if len(others) < 3:
        return False
    found = (
        np.nanstd(others, axis=0, ddof=1),
        np.nanmedian(others, axis=0),
        np.nanmin(others, axis=0),
        np.nanmax(others, axis=0),
        (~np.isnan(others)).sum(axis=0),
    )
    least = max(2, 0.75 * np.isfinite(row).sum())
    return any((abs(row - values) <= _rounding(row)).sum() >= least for values in found)


def _matches(row: Floats, others: Floats, total: Floats, mean: Floats, share: float = 0.5) -> bool:
    """Whether most of a row's numbers are totals, or over `share` means, to the digits shown."""
    rounding, present = _rounding(row), np.isfinite(row).sum()
    is_total = (abs(row - total) <= rounding) & (row != 0)
    is_mean = (abs(row - mean) <= rounding) & ~is_total
    if 2 * is_total.sum() <= present and (is_total | is_mean).sum() <= share * present:
        return False
    # Columns of few values match by design: indicators, and the centre of an experiment.
    sample = np.sort(others[:: 1 + len(others) // 1000], axis=0)
    distinct = 1 + (np.diff(sample, axis=0) > 0).sum(axis=0)
    is_total &= (distinct >= min(3, len(sample))) & (abs(total) > np.nanmax(abs(sample), axis=0))
    is_mean &= distinct >= min(6, len(sample))
    chance = np.prod(np.fmin(1, (rounding / np.nanstd(sample, axis=0))[is_mean]))
    return bool(2 * is_total.sum() > present or chance * 0.01 ** is_total.sum() < _CHANCE)


def _rounding(row: Floats) -> Floats:
    """Half a unit in each number's last decimal place, and room for the sum's own rounding."""
    half = np.zeros(len(row))
    for places in range(8, -1, -1):
        half[row.round(places) == row] = 0.5 * 10.0**-places
    return half + 1e-9 * abs(row)
