"""From the names in feature_groups, force and exclude to term numbers."""

import difflib
import graphlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from beamstep.inputs.arguments import listing
from beamstep.inputs.tables import check_unique


@dataclass
class Terms:
    """A source is a column of the user's table, or a term of the formula."""

    names: tuple[str, ...]
    of_source: NDArray[np.int32]
    forced: tuple[int, ...] = ()
    excluded: tuple[int, ...] = ()
    prerequisites: tuple[tuple[int, int], ...] = ()
    requirements: tuple[tuple[int, int], ...] = ()  # (a curve, its line)

    def requiring(self, pairs: Iterable[tuple[int, int]]) -> "Terms":
        """With pairs (source, a source that it requires). A forced one forces what it requires."""
        needs = {(int(self.of_source[own]), int(self.of_source[part])) for own, part in pairs}
        if not needs:
            return self
        forced = {*self.forced, *(part for term, part in needs if term in self.forced)}
        requirements = sorted((term, part) for term, part in needs if term != part)
        return replace(self, forced=tuple(sorted(forced)), requirements=tuple(requirements))

    def excluded_sources(self) -> list[int]:
        if not self.excluded:
            return []
        return list(np.flatnonzero(np.isin(self.of_source, self.excluded)).tolist())


def arrange_terms(
    sources: tuple[str, ...],
    parts: Sequence[tuple[int, int]],
    groups: Mapping[str, Iterable[str]] | None,
    force: Iterable[str] | None,
    exclude: Iterable[str] | None,
    unwanted: Sequence[str] = (),
) -> Terms:
    """`parts` holds (source, a source that must enter first).

    The `unwanted` sources are excluded, unless they are forced or grouped.
    """
    names, of_source = _group(sources, groups)
    prerequisites: tuple[tuple[int, int], ...] = ()
    if parts:
        pairs = {(int(of_source[whole]), int(of_source[part])) for whole, part in parts}
        prerequisites = tuple(sorted(pair for pair in pairs if pair[0] != pair[1]))
    if parts and groups:
        _check_order_exists(prerequisites, names)
    if force is None and exclude is None and not unwanted:
        return Terms(names, of_source, prerequisites=prerequisites)
    number = numbering(names)
    forced = set(numbers_of(force, number, "force"))
    excluded = set(numbers_of(exclude, number, "exclude"))
    excluded |= {number[name] for name in unwanted if name in number} - forced
    if forced & excluded:
        both = listing(names[term] for term in sorted(forced & excluded))
        raise ValueError(f"force and exclude both name {both}. Take it out of one.")
    for term, part in prerequisites:
        if term in forced and part not in forced:
            raise ValueError(
                f"force names {names[term]!r}, which enters only after {names[part]!r}. "
                "Force that too."
            )
    excluded |= {term for term, part in prerequisites if part in excluded}
    return Terms(names, of_source, tuple(sorted(forced)), tuple(sorted(excluded)), prerequisites)


def numbering(names: Sequence[str]) -> dict[str, int]:
    return dict(zip(names, range(len(names)), strict=True))


def numbers_of(given: Iterable[str] | None, number: Mapping[str, int], argument: str) -> list[int]:
    if given is None:
        return []
    if not isinstance(given, Iterable):
        raise TypeError(f"{argument} must be a list of names, not {given!r}.")
    wanted = [given] if isinstance(given, str) else list(given)
    for name in wanted:
        if not isinstance(name, str):
            raise TypeError(f"{argument} takes names, such as {listing(number, 1)}, not {name!r}.")
        if name not in number:
            close = difflib.get_close_matches(name, number, n=1)
            hint = f"Did you mean {close[0]!r}?" if close else f"The terms are {listing(number)}."
            raise ValueError(f"{argument} names {name!r}, which is not a term. {hint}")
    return [number[name] for name in wanted]


def _group(
    sources: tuple[str, ...], groups: Mapping[str, Iterable[str]] | None
) -> tuple[tuple[str, ...], NDArray[np.int32]]:
    """A group takes the place of its first column."""
    leader = np.arange(len(sources), dtype=np.int32)
    if groups is None:
        return sources, leader
    if not isinstance(groups, Mapping):
        raise TypeError("feature_groups must map each group's name to a list of its columns.")
    number = numbering(sources)
    owner: dict[int, str] = {}
    for group, given in groups.items():
        argument = f"feature_groups[{group!r}]"
        members = numbers_of(given, number, argument)
        if not members:
            raise ValueError(f"{argument} is empty. List its columns, or remove it.")
        for member in members:
            if owner.setdefault(member, str(group)) != str(group):
                raise ValueError(
                    f"feature_groups puts {sources[member]!r} in both {owner[member]!r} and "
                    f"{group!r}. A column can be in one group only."
                )
        leader[members] = min(members)
    leaders, of_source = np.unique(leader, return_inverse=True)
    names = tuple(owner.get(first, sources[first]) for first in leaders.tolist())
    check_unique(names, "term")
    return names, of_source.astype(np.int32)


def _check_order_exists(prerequisites: Sequence[tuple[int, int]], names: Sequence[str]) -> None:
    order: graphlib.TopologicalSorter[int] = graphlib.TopologicalSorter()
    for term, part in prerequisites:
        order.add(term, part)
    try:
        order.prepare()
    except graphlib.CycleError as error:
        raise ValueError(
            f"feature_groups makes {listing(names[term] for term in error.args[1][1:])} wait for "
            "each other, since an interaction enters only after its parts. Merge those groups."
        ) from None
