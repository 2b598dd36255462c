"""From the names in never_together, requires, costs and signs to numbers.

The core enforces them, and refuses those that contradict each other or the forced terms.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from beamstep.inputs.arguments import check_number
from beamstep.inputs.terms import Terms, numbering, numbers_of
from beamstep.inputs.variables import GAP

OPTIONS = ("never_together", "requires", "costs", "budget", "signs")


@dataclass(frozen=True)
class Constraints:
    """Which models count, beyond the rule for interactions. It is false if all do."""

    never_together: tuple[tuple[int, ...], ...] = ()
    requirements: tuple[tuple[int, int], ...] = ()  # (term, a term that it requires)
    costs: tuple[tuple[int, float], ...] = ()  # (term, its cost)
    budget: float | None = None
    signs: tuple[tuple[int, int], ...] = ()  # (column, +1 or -1)

    def __bool__(self) -> bool:
        return bool(self.has_limits or self.requirements or self.signs)

    @property
    def has_limits(self) -> bool:
        """Whether two models can count although their terms together would not."""
        return bool(self.never_together) or self.budget is not None

    def for_core(self, term_names: Sequence[str]) -> dict[str, Any]:
        """The arguments of `_core.Data`."""
        if not self:
            return {}
        costs = dict(self.costs)
        priced = range(0 if self.budget is None else len(term_names))
        return vars(self) | {
            "costs": [costs.get(term, 0.0) for term in priced],
            "term_names": term_names,
        }

    def by_name(self, terms: Sequence[str], columns: Sequence[str]) -> dict[str, list[str]]:
        """For each option that is in use, its entries in words."""
        entries = {
            "never_together": [
                f"({', '.join(terms[term] for term in group)})" for group in self.never_together
            ],
            "requires": [f"{terms[term]} needs {terms[part]}" for term, part in self.requirements],
            "costs": [f"{terms[term]} {cost:g}" for term, cost in self.costs],
            "budget": [] if self.budget is None else [f"{self.budget:g}"],
            "signs": [f"{columns[at]} {'+' if sign > 0 else '-'}" for at, sign in self.signs],
        }
        return {option: words for option, words in entries.items() if words}

    @classmethod
    def from_plain(cls, saved: Mapping[str, Any]) -> Self:
        budget = saved.get("budget")
        return cls(
            tuple(tuple(map(int, group)) for group in saved.get("never_together", ())),
            tuple((int(term), int(part)) for term, part in saved.get("requirements", ())),
            tuple((int(term), float(cost)) for term, cost in saved.get("costs", ())),
            None if budget is None else float(budget),
            tuple((int(column), int(sign)) for column, sign in saved.get("signs", ())),
        )

    def is_within(self, n_terms: int, n_columns: int) -> bool:
        terms = set(dict(self.costs)).union(*self.never_together, *self.requirements)
        return terms <= set(range(n_terms)) and set(dict(self.signs)) <= set(range(n_columns))


def read_constraints(
    options: Mapping[str, Any],
    terms: Terms,
    column_names: Sequence[str],
    term_of_column: NDArray[np.int32],
) -> Constraints:
    given = {name: options[name] for name in OPTIONS if options.get(name) is not None}
    if not given:
        return Constraints(requirements=terms.requirements)
    if ("costs" in given) != ("budget" in given):
        raise ValueError("costs and budget go together. Give both, or neither.")
    number, budget = numbering(terms.names), given.get("budget")
    costs = _entries(given, "costs", "{'a': 30}")
    priced = numbers_of(costs, number, "costs")
    prices = [check_number(cost, f"costs[{name!r}]", 0) for name, cost in costs.items()]
    signs = _entries(given, "signs", "{'a': +1, 'b': -1}")
    return Constraints(
        _rivalries(given.get("never_together", ()), number),
        _requirements(_entries(given, "requires", "{'a2': ['a']}"), terms, number),
        tuple(zip(priced, prices, strict=True)),
        None if budget is None else check_number(budget, "budget", 0, infinite=True),
        _signs(signs, number, column_names, term_of_column) if signs else (),
    )


def _entries(given: Mapping[str, Any], option: str, example: str) -> dict[str, Any]:
    entries = given.get(option, {})
    if not hasattr(entries, "items"):  # a Series will do
        raise TypeError(f"{option} must be a dict, such as {example}.")
    return dict(entries.items())


def _rivalries(given: Any, number: Mapping[str, int]) -> tuple[tuple[int, ...], ...]:
    groups = list(given) if isinstance(given, Iterable) else [given]
    if any(isinstance(group, str) or not isinstance(group, Iterable) for group in groups):
        raise TypeError("never_together must be a list of tuples of names, such as [('a', 'b')].")
    rivalries = []
    for group in map(tuple, groups):
        rivalries.append(tuple(sorted(set(numbers_of(group, number, "never_together")))))
        if len(rivalries[-1]) < 2:
            raise ValueError(f"never_together needs two terms or more in a tuple, not {group!r}.")
    return tuple(rivalries)


def _requirements(
    requires: Mapping[str, Any], terms: Terms, number: Mapping[str, int]
) -> tuple[tuple[int, int], ...]:
    pairs, excluded = set(terms.requirements), set(terms.excluded)
    for name, term in zip(requires, numbers_of(requires, number, "requires"), strict=True):
        for part in numbers_of(requires[name], number, f"requires[{name!r}]"):
            if part in excluded and term not in excluded:
                raise ValueError(
                    f"{name!r} requires {terms.names[part]!r}, which is excluded. "
                    "Exclude both, or neither."
                )
            pairs.add((term, part))
    return tuple(sorted(pair for pair in pairs if pair[0] != pair[1]))


def _signs(
    signs: Mapping[str, Any],
    number: Mapping[str, int],
    column_names: Sequence[str],
    term_of_column: NDArray[np.int32],
) -> tuple[tuple[int, int], ...]:
    """A term's name stands for all of its columns, but for an indicator of gaps."""
    columns: dict[str, list[int]] = {name: [at] for at, name in enumerate(column_names)}
    of_term: list[list[int]] = [[] for _ in number]
    for column, term in enumerate(term_of_column.tolist()):
        if GAP not in column_names[column]:
            of_term[term].append(column)
    columns.update(zip(number, of_term, strict=True))
    numbers_of(signs, dict.fromkeys(columns, 0), "signs")
    found: dict[int, int] = {}
    for name, sign in signs.items():
        if check_number(sign, f"signs[{name!r}]") not in (1, -1):
            raise ValueError(f"signs[{name!r}] must be +1 or -1, not {sign}.")
        for column in columns[name]:
            if found.setdefault(column, int(sign)) != sign:
                raise ValueError(f"signs gives {column_names[column]!r} both signs.")
    return tuple(sorted(found.items()))
