"""The encoding of a table by a formula."""

import ast
import math
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property, lru_cache
from itertools import combinations, product
from typing import Any, TypeGuard

import numpy as np

from beamstep.families import FAMILIES
from beamstep.inputs.algebra import Expansion, Term, fully_coded
from beamstep.inputs.arguments import listing
from beamstep.inputs.curves import Curve, find_curves
from beamstep.inputs.evaluation import unsavable
from beamstep.inputs.expression import Expression
from beamstep.inputs.response import finite_numbers
from beamstep.inputs.rows import missing_by_column
from beamstep.inputs.syntax import column_name, parse_code, parse_formula
from beamstep.inputs.tables import Floats, Mask, Rows, Table, check_cells, check_unique
from beamstep.inputs.unseen import Shares, Unseen, shares_from_plain, shares_of
from beamstep.inputs.variables import (
    GAP,
    Levels,
    as_numbers,
    coded_levels,
    holds_numbers,
    indicated,
    learn_levels,
    write_indicators,
)

_LOGICAL = (False, True)
_KINDS_OF_SURV = (("right", 2), ("counting", 3))  # its `type`, and how many arguments that takes


@dataclass(frozen=True)
class Formula:
    """A term is a product of variables, given by their positions."""

    text: str
    variables: tuple[Expression, ...]
    terms: tuple[Term, ...]
    full: tuple[Term, ...]  # by term, the variables that get a column for every level
    outcomes: tuple[Expression, ...]
    offsets: tuple[Expression, ...]
    unread: tuple[int, ...] = ()  # excluded terms, each encoded as a column of zeros
    strata: tuple[Expression, ...] = ()  # read in fitting; the schema keeps them for new rows
    gaps: str | None = None  # "indicate" or "impute", if the terms may have missing values
    curves: tuple[Curve, ...] = ()
    shares: Shares = field(default_factory=dict)

    @classmethod
    def parse(
        cls, text: str, columns: Collection[str], available: tuple[str, ...], family: str
    ) -> "Formula":
        """A dot stands for the `available` columns that are not in the response."""
        try:
            return cls._parse(text, dict.fromkeys(columns), available, family)
        except RecursionError:
            raise _too_deep(text) from None

    @classmethod
    def _parse(
        cls, text: str, columns: Collection[str], available: tuple[str, ...], family: str
    ) -> "Formula":
        outcomes = [Expression.of(tree, text, columns) for tree in _outcomes(_sides(text)[0])]
        is_survival = FAMILIES[family].is_survival
        if has_times(text) != is_survival:
            raise ValueError(
                "The formula needs one response, as in 'y ~ a + b'. Only family='cox' needs two, "
                "as in 'Surv(time, event) ~ a + b'."
            )
        if has_trials(text) and FAMILIES[family].response != "binary":
            raise ValueError("cbind(events, others) is a response for family='binomial'.")
        spent = _sources(outcomes)
        calls = (node for node in ast.walk(_sides(text)[1]) if _is_call(node, "strata"))
        names = [each.id for call in calls for each in call.args if isinstance(each, ast.Name)]
        spent += map(column_name, names)
        right = _expand(text, tuple([name for name in available if name not in spent]))
        if not right.has_intercept:
            raise ValueError("Every model has an intercept. Take '0' or '- 1' out of the formula.")

        # Spellings of one thing, as I(a^2) and I(a**2) are, make one variable.
        found: dict[tuple[bool, str], Expression] = {}
        keys, offsets, strata = {}, [], []
        for at, tree in enumerate(right.variables):
            if isinstance(tree, ast.Call) and getattr(tree.func, "id", None) == "offset":
                if len(tree.args) != 1 or [t for t in right.terms if at in t] != [(at,)]:
                    raise ValueError(
                        "An offset stands alone in the formula, as in '+ offset(log(t))'."
                    )
                offsets.append(Expression.of(tree.args[0], text, columns))
            elif _is_call(tree, "strata"):
                if not is_survival:
                    raise ValueError("strata() gives a baseline hazard, so it needs family='cox'.")
                terms = [term for term in right.terms if at in term]
                if tree.keywords or not tree.args or terms not in ([(at,)], []):
                    raise ValueError(
                        "Strata stand alone in the formula, as in '+ strata(g, h)'. For an effect "
                        "that differs between strata, add 'x:factor(g)'."
                    )
                strata += [Expression.of(each, text, columns) for each in tree.args if terms]
            else:
                variable = Expression.of(tree, text, columns)
                keys[at] = (variable.code is None, variable.written or variable.name)
                found.setdefault(keys[at], variable)
        if len(found) < len(keys):
            first = {key: at for at, key in reversed(keys.items())}
            same = {at: first[key] for at, key in keys.items()}
            right = Expansion(_sides(text)[1], right.dot, same)
        position: dict[tuple[bool, str], int] = {}
        terms = [
            tuple([position.setdefault(keys[at], len(position)) for at in term])
            for term in right.terms
            if term[0] in keys
        ]
        variables = tuple(map(found.__getitem__, position))
        names = [variable.name for variable in variables]
        check_unique(names, "variable")
        if repeated := {outcome.name for outcome in outcomes}.intersection(names):
            raise ValueError(f"The response {listing(repeated)} is on both sides of the formula.")
        return cls(
            text,
            variables,
            tuple(terms),
            fully_coded(terms),
            (*outcomes,),
            (*offsets,),
            strata=(*strata,),
        )

    @property
    def responses(self) -> tuple[str, ...]:
        return tuple(outcome.name for outcome in self.outcomes)

    @property
    def levels(self) -> dict[str, Levels]:
        return {found.name: found.levels for found in self.variables if found.levels}

    def check_savable(self) -> None:
        """Refuse what a saved file may not hold. After `parse`, nothing has been evaluated yet."""
        for found in (*self.outcomes, *self.variables, *self.offsets, *self.strata):
            if found.code is not None and (name := unsavable(found.code)):
                raise ValueError(
                    f"The formula uses {name}, which is not among the transforms that a saved "
                    "result may hold. Compute that column in the file."
                )

    def term_names(self) -> tuple[str, ...]:
        names = [found.name for found in self.variables]
        return tuple([":".join(map(names.__getitem__, term)) for term in self.terms])

    def parts(self) -> list[tuple[int, int]]:
        """Pairs (interaction, a term of the formula that it contains)."""
        number = {frozenset(term): at for at, term in enumerate(self.terms)}
        return [
            (at, number[part])
            for at, term in enumerate(self.terms)
            if len(term) > 1
            for size in range(1, len(term))
            for part in map(frozenset, combinations(term, size))
            if part in number
        ]

    def without(self, terms: Iterable[int]) -> "Formula":
        return replace(self, unread=tuple(terms))

    def sources(self) -> list[str]:
        """The columns that fitting reads."""
        return _sources(self._read())

    def predictors(self, table: Table) -> list[str]:
        """The columns that terms read, but for any whose gaps is.na() deals with."""
        used = [self.variables[at] for at in self._used(range(len(self.terms)))]
        spared = missing_by_column(table).keys() - _missing(table, used).keys()
        return [name for name in _sources(used) if name not in spared]

    def missing(self, table: Table) -> dict[str, Mask]:
        """Mark the columns' missing values, unless is.na() or `gaps` deals with them."""
        needed = self.without(range(len(self.terms))) if self.gaps else self
        return _missing(table, needed._read())

    def learn(self, table: Table, again: bool = True) -> tuple["Formula", dict[str, Any]]:
        """Fix the levels on these rows, and unless `again` is false the transforms too.

        Also return the values, by name.
        """
        values = {}

        def learned(found: Expression) -> Expression:
            found, values[found.name] = (
                found.learn(table) if again else (found, found.evaluate(table))
            )
            return found

        outcomes = tuple(map(learned, self.outcomes))
        if again and has_times(self.text) and _is_one_or_two(values[outcomes[-1].name]):
            *times, event = outcomes
            code = f"({event.written or f'Q({event.name!r})'}) - 1"
            outcomes = (*times, learned(replace(event, written=code, code=parse_code(code))))
        offsets = tuple(map(learned, self.offsets))
        strata = tuple(map(learned, self.strata))
        for found in (*outcomes, *offsets):
            if found.width > 1:
                raise ValueError(f"{found.name!r} has {found.width} columns, where one is needed.")
        for found in (*offsets, *strata):
            found.check_row_by_row(table, values[found.name])
        variables = list(self.variables)
        for at in self._used(range(len(self.terms))):
            found = learned(variables[at])
            found.check_row_by_row(table, values[found.name])
            levels = learn_levels(values[found.name], found.name, bool(variables[at].levels))
            variables[at] = found if levels == found.levels else replace(found, levels=levels)
            if self.gaps == "indicate":
                variables[at] = variables[at].indicating(values[found.name])
        read = {at: term for at, term in enumerate(self.terms) if at not in self.unread}
        curves = tuple(find_curves(variables, read, values))
        return replace(
            self,
            variables=tuple(variables),
            outcomes=outcomes,
            offsets=offsets,
            strata=strata,
            curves=curves,
        ), values

    def with_shares(self, coded: Mapping[str, Any], weights: Floats | None) -> "Formula":
        """Given the `coded` values of the training rows."""
        shares = {name: shares_of(coded[name], own, weights) for name, own in self.levels.items()}
        return replace(self, shares=shares) if shares else self

    @property
    def depends_on_rows(self) -> bool:
        """Whether other training rows could give its terms other columns."""
        return any(found.levels or found.learns for found in self.variables)

    def response(self, table: Table) -> list[Any]:
        return [outcome.evaluate(table) for outcome in self.outcomes]

    def held_out_response(self, table: Table) -> list[Any]:
        response = self.response(table)
        for outcome, values in zip(self.outcomes, response, strict=True):
            outcome.check_row_by_row(table, values)
        return response

    def check_response_is_bare(self) -> None:
        """A y that comes beside the rows could be on either side of the formula's transform."""
        for outcome in self.outcomes:
            if outcome.code is not None:
                raise ValueError(
                    f"The formula computes its response, {outcome.name!r}, from the rows. Leave y "
                    f"out, and pass rows that have the column {listing(outcome.sources)}."
                )

    def offset(self, table: Table, rows: Rows) -> Floats | None:
        parts = [finite_numbers(found.evaluate(table), found.name, rows) for found in self.offsets]
        return np.sum(parts, axis=0) if parts else None

    def widths(self) -> list[int]:
        return list(self._widths)

    def column_names(self) -> tuple[str, ...]:
        names: list[str] = []
        for name, term in zip(self.term_names(), self._codings, strict=True):
            if any(found.levels or len(coded) > 1 for found, coded in term):
                labels = [_labels(found, coded) for found, coded in term]
                names += map(":".join, product(*labels))
            else:
                names.append(name)
        return tuple(names)

    def required(self, columns: Rows) -> list[str]:
        terms = np.repeat(np.arange(len(self.terms)), self.widths())[columns].tolist()
        return _sources([*(self.variables[at] for at in self._used(terms)), *self.offsets])

    def encode(
        self, table: Table, columns: Rows | None = None, unseen: Unseen | None = None
    ) -> Floats:
        """Return the given columns of the design matrix, reading only their sources."""
        term_of_column = np.repeat(np.arange(len(self.terms)), self.widths())
        terms = np.unique(term_of_column if columns is None else term_of_column[columns])
        values = self.values(table, terms.tolist())
        matrix = self.assemble(self.coded(values, unseen), len(table), terms.tolist())
        if columns is None:
            return matrix
        return matrix[:, np.searchsorted(np.flatnonzero(np.isin(term_of_column, terms)), columns)]

    def values(self, table: Table, terms: list[int] | None = None) -> dict[str, Any]:
        """Those of the variables of these terms, or of all, on new rows."""
        chosen = range(len(self.terms)) if terms is None else terms
        used = [self.variables[at] for at in self._used(chosen)]
        table = table.select(_sources(used))
        missing = {} if self.gaps else _missing(table, used)
        if missing:
            raise ValueError(f"Missing values (NaN) in {listing(missing)}. Fill or remove them.")
        return {found.name: found.evaluate(table) for found in used}

    def coded(self, values: Mapping[str, Any], unseen: Unseen | None = None) -> dict[str, Any]:
        """The variables' values, with each factor's as positions among its levels."""
        coded, unseen = dict(values), unseen or Unseen()
        for name, levels in self.levels.items():
            if name in values:
                coded[name] = unseen.codes(values[name], levels, name, self.shares)
        return coded

    def with_empty_cells(self, coded: Mapping[str, Any]) -> Iterator[tuple[int, Rows]]:
        """Each interaction of factors that lacks a cell, with one row of each cell that it has."""
        for number, term in enumerate(self._codings):
            if len(term) > 1 and all(found.levels or found.logical for found, _ in term):
                shape = [len(found.levels or _LOGICAL) for found, _ in term]
                codes = [np.asarray(coded[found.name], np.intp) for found, _ in term]
                example = np.full(math.prod(shape), -1)
                example[np.ravel_multi_index(codes, shape, mode="clip")] = np.arange(len(codes[0]))
                if example.min() < 0:
                    yield number, np.sort(example[example >= 0])

    def assemble(
        self, values: Mapping[str, Any], rows: int, terms: list[int] | None = None
    ) -> Floats:
        """The columns of these terms, or of all: every product of their `coded` variables'."""
        codings, widths = self._codings, self.widths()
        chosen = range(len(self.terms)) if terms is None else terms
        total = sum(widths[term] for term in chosen)
        check_cells(rows, total, "The formula")
        matrix = np.zeros((rows, total), order="F")
        blocks: dict[tuple[str, range], Floats] = {}
        start = 0
        for term in chosen:
            block = None
            for found, coded in codings[term]:
                if (found.name, coded) not in blocks:
                    blocks[found.name, coded] = _block(
                        found, coded, values[found.name], self.shares.get(found.name)
                    )
                factor = blocks[found.name, coded]
                if block is not None:
                    width = block.shape[1] * factor.shape[1]
                    factor = (block[:, :, None] * factor[:, None, :]).reshape(rows, width)
                block = factor
            if block is not None:
                matrix[:, start : start + widths[term]] = block
            start += widths[term]
        return matrix

    def is_plain(self) -> bool:
        """Whether each term is a column of numbers as it stands, so that nothing is computed."""
        return all(len(term) == 1 for term in self.terms) and not (
            self.unread
            or any(found.code or found.levels or found.fills for found in self.variables)
        )

    def _read(self) -> list[Expression]:
        used = [self.variables[at] for at in self._used(range(len(self.terms)))]
        return [*self.outcomes, *used, *self.offsets, *self.strata]

    def _used(self, terms: Iterable[int]) -> list[int]:
        return sorted(
            {at for term in set(terms).difference(self.unread) for at in self.terms[term]}
        )

    @cached_property
    def _widths(self) -> tuple[int, ...]:
        return tuple([math.prod([len(coded) for _, coded in term]) for term in self._codings])

    @cached_property
    def _codings(self) -> list[list[tuple[Expression, range]]]:
        """Each term's variables, with the levels or columns of each that it uses."""
        codings: list[list[tuple[Expression, range]]] = [[] for _ in self.terms]
        firsts = {(curve.term, curve.basis): curve.first for curve in self.curves}
        for number in set(range(len(self.terms))).difference(self.unread):
            for at in self.terms[number]:
                found, full = self.variables[at], at in self.full[number]
                if (first := firsts.get((number, at))) is not None:
                    coded = range(first, first + found.width - 1)
                elif found.levels is None:
                    width = found.width + bool(found.fills)
                    coded = range(len(_LOGICAL) if found.logical and full else width)
                else:
                    coded = coded_levels(found.levels, full)
                codings[number].append((found, coded))
        return codings

    def to_plain(self) -> dict[str, Any]:
        saved = {entry.name: getattr(self, entry.name) for entry in fields(self)}
        del saved["strata"]
        for name in ("variables", "outcomes", "offsets"):
            saved[name] = [expression.to_plain() for expression in saved[name]]
        return saved

    @classmethod
    def from_plain(cls, saved: Mapping[str, Any]) -> "Formula":
        """The text is kept for display, and is never parsed again."""
        formula = cls(
            text=str(saved["text"]),
            variables=tuple(map(Expression.from_plain, saved["variables"])),
            terms=tuple(tuple(map(int, term)) for term in saved["terms"]),
            full=tuple(tuple(map(int, term)) for term in saved["full"]),
            outcomes=tuple(map(Expression.from_plain, saved["outcomes"])),
            offsets=tuple(map(Expression.from_plain, saved["offsets"])),
            unread=tuple(map(int, saved["unread"])),
            gaps=saved.get("gaps"),
            curves=tuple(Curve(*map(int, curve)) for curve in saved.get("curves", ())),
        )
        return replace(formula, shares=shares_from_plain(saved, formula.levels))


@lru_cache(maxsize=32)
def _sides(text: str) -> tuple[ast.expr, ast.expr]:
    try:
        return parse_formula(text)
    except RecursionError:
        raise _too_deep(text) from None


def _too_deep(text: str) -> ValueError:
    return ValueError(
        f"Cannot read the formula {text[:200]!r}: it is nested too deeply. "
        "Compute that part as a column of the data."
    )


@lru_cache(maxsize=32)
def _expand(text: str, dot: tuple[str, ...]) -> Expansion:
    return Expansion(_sides(text)[1], dot, {})


def _is_one_or_two(event: Any) -> bool:
    """R's Surv reads such events as 1 for a censored time and 2 for an event."""
    return holds_numbers(event) and set(np.unique(as_numbers(event, "The event"))) == {1, 2}


def has_times(text: str) -> bool:
    """Whether a formula's response is a time with an event."""
    return len(_outcomes(_sides(text)[0])) > 1 and not has_trials(text)


def has_trials(text: str) -> bool:
    """Whether the response is written with cbind."""
    return _binds(_sides(text)[0])


def _binds(left: ast.expr) -> bool:
    return isinstance(left, ast.Call) and getattr(left.func, "id", None) == "cbind"


def _is_call(node: object, name: str) -> TypeGuard[ast.Call]:
    return isinstance(node, ast.Call) and getattr(node.func, "id", "").split("::")[-1] == name


def _outcomes(left: ast.expr) -> list[ast.expr]:
    """The response is one value, however it is computed, or else the arguments of a pair."""
    if isinstance(left, ast.Call) and _binds(left):
        if len(counts := [*left.args, *(word.value for word in left.keywords)]) != 2:
            raise ValueError("cbind takes the events and the others, as in cbind(dead, alive).")
        return counts
    if not _is_call(left, "Surv"):
        return [left]
    given = {word.arg: word.value for word in left.keywords}
    is_valid = len(given) == len(left.keywords)
    kind = given.pop("type", None)
    # As in R, unnamed arguments fill the free places in order, and a lone time2 is the event.
    places = ("time", "time2", "event")
    free = [name for name in places if name not in given]
    given.update(zip(free, left.args, strict=False))
    parts = [given.pop(name) for name in places if name in given]
    is_valid &= kind is None or (getattr(kind, "value", None), len(parts)) in _KINDS_OF_SURV
    if not is_valid or given or len(parts) < 2 or ("time" in free and not left.args):
        raise ValueError(
            "Surv takes a time and an event, as in Surv(t, died) or Surv(time=t, event=died), "
            "or a start, a stop and an event."
        )
    return parts


def _sources(expressions: Iterable[Expression]) -> list[str]:
    return list(dict.fromkeys(name for found in expressions for name in found.sources))


def _missing(table: Table, expressions: Iterable[Expression]) -> dict[str, Mask]:
    missing = missing_by_column(table)
    needed = {name for found in expressions for name in found.complete_sources} if missing else ()
    return {name: mask for name, mask in missing.items() if name in needed}


def _labels(variable: Expression, coded: range) -> list[str]:
    if variable.levels is None and len(coded) == 1:
        return [variable.name]
    if variable.fills and variable.width == 1:
        return [variable.name, f"{variable.name}[{GAP}]"]
    numbered = (*range(1, 1 + variable.width), GAP)
    labels = variable.levels or (_LOGICAL if variable.logical else numbered)
    return [f"{variable.name}[{labels[at]}]" for at in coded]


def _block(
    variable: Expression, coded: range, values: Any, shares: tuple[float, ...] | None
) -> Floats:
    if variable.levels is not None:
        block = np.zeros((len(values), len(coded)), order="F")
        write_indicators(block, np.arange(len(coded)), np.array(coded), values, shares)
        return block
    numbers = as_numbers(values, f"Column {variable.name!r}").reshape(len(values), variable.width)
    if variable.fills:
        numbers = indicated(numbers, variable.fills)
    elif len(coded) > variable.width:
        return np.hstack([1 - numbers, numbers])
    return numbers[:, coded.start : coded.stop]
