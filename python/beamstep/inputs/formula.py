"""The encoding of a table by a formula. formulaic parses it and supplies the splines."""

import ast
import math
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, fields, replace
from functools import cached_property, lru_cache
from itertools import combinations, product
from typing import Any, TypeAlias

import numpy as np

from beamstep.inputs.arguments import listing
from beamstep.inputs.expression import Expression, parse_code, unknown_column
from beamstep.inputs.response import finite_numbers
from beamstep.inputs.rows import missing_by_column
from beamstep.inputs.tables import Floats, Rows, Table, check_cells
from beamstep.inputs.variables import (
    Levels,
    as_numbers,
    coded_levels,
    learn_levels,
    level_codes,
    write_indicators,
)

MAX_ORDER = 8  # variables in one interaction

_Factor: TypeAlias = tuple[str, str]  # its text, and "lookup", "python" or "literal"
_Side: TypeAlias = tuple[tuple[_Factor, ...], ...]


@dataclass(frozen=True)
class Formula:
    """A term is a product of variables, given by their positions."""

    text: str
    variables: tuple[Expression, ...]
    terms: tuple[tuple[int, ...], ...]
    outcomes: tuple[Expression, ...]
    offsets: tuple[Expression, ...]
    unread: tuple[int, ...] = ()  # excluded terms, each encoded as a column of zeros

    @classmethod
    def parse(
        cls, text: str, columns: Collection[str], available: tuple[str, ...], family: str
    ) -> "Formula":
        """A dot stands for the `available` columns that are not in the response."""
        left, right, subtracted = _parse(text, available)
        known = dict.fromkeys(columns)
        for name in subtracted:
            _variable((name, "lookup"), known)
        outcomes = [found for term in left for found in _outcomes(term, known)]
        if len(outcomes) != (2 if family == "cox" else 1):
            raise ValueError(
                "The formula needs one response, as in 'y ~ a + b'. Only family='cox' needs two, "
                "as in 'Surv(time, event) ~ a + b'."
            )
        # formulaic's dot misses a column inside scale(y), or one named as in log(Sepal.Length).
        spent = _sources(outcomes)
        if any((name, "lookup") in term for name in spent for term in right):
            _, right, _ = _parse(text, tuple(name for name in available if name not in spent))
        if (("1", "literal"),) not in right:
            raise ValueError("Every model has an intercept. Take '0' or '- 1' out of the formula.")

        position: dict[_Factor, int] = {}
        terms, offsets = [], []
        for term in right:
            if term == (("1", "literal"),):
                continue
            inner = [_arguments(factor, "offset", known) for factor in term]
            if any(inner) and (len(term) > 1 or len(inner[0]) > 1):
                raise ValueError("An offset stands alone in the formula, as in '+ offset(log(t))'.")
            if len(term) > MAX_ORDER:
                raise ValueError(f"An interaction may have at most {MAX_ORDER} variables.")
            if inner[0]:
                offsets += inner[0]
            else:
                terms.append(tuple(position.setdefault(factor, len(position)) for factor in term))
        variables = tuple(_variable(factor, known) for factor in position)
        repeated = {found.name for found in outcomes} & {found.name for found in variables}
        if repeated:
            raise ValueError(f"The response {listing(repeated)} is on both sides of the formula.")
        return cls(text, variables, tuple(terms), tuple(outcomes), tuple(offsets))

    @property
    def responses(self) -> tuple[str, ...]:
        return tuple(outcome.name for outcome in self.outcomes)

    @property
    def levels(self) -> dict[str, Levels]:
        return {found.name: found.levels for found in self.variables if found.levels}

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
        used = [self.variables[at] for at in self._used(range(len(self.terms)))]
        return _sources([*self.outcomes, *used, *self.offsets])

    def learn(self, table: Table) -> tuple["Formula", dict[str, Any]]:
        """Fix the levels and the transforms on these rows. Also return the values, by name."""
        values = {}

        def learned(expression: Expression) -> Expression:
            result, values[expression.name] = expression.learn(table)
            return result

        variables = list(self.variables)
        for at in self._used(range(len(self.terms))):
            found = learned(variables[at])
            levels = learn_levels(values[found.name], found.name)
            variables[at] = found if levels is None else replace(found, levels=levels)
        outcomes = tuple(map(learned, self.outcomes))
        offsets = tuple(map(learned, self.offsets))
        return replace(self, variables=tuple(variables), outcomes=outcomes, offsets=offsets), values

    def response(self, table: Table) -> list[Any]:
        return [outcome.evaluate(table) for outcome in self.outcomes]

    def check_response_is_bare(self) -> None:
        """A y that comes beside the rows could be on either side of the formula's transform."""
        for outcome in self.outcomes:
            if outcome.code not in (None, f"Q({outcome.sources[0]!r})"):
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
            if any(found.levels or found.width > 1 for found, _ in term):
                labels = [[_label(found, at) for at in coded] for found, coded in term]
                names += map(":".join, product(*labels))
            else:
                names.append(name)
        return tuple(names)

    def required(self, columns: Rows) -> list[str]:
        terms = np.repeat(np.arange(len(self.terms)), self.widths())[columns].tolist()
        return _sources([*(self.variables[at] for at in self._used(terms)), *self.offsets])

    def encode(self, table: Table, columns: Rows | None = None) -> Floats:
        """Return the given columns of the design matrix, reading only their sources."""
        term_of_column = np.repeat(np.arange(len(self.terms)), self.widths())
        terms = np.unique(term_of_column if columns is None else term_of_column[columns])
        used = [self.variables[at] for at in self._used(terms.tolist())]
        table = table.select(_sources(used))
        missing = missing_by_column(table)
        if missing:
            raise ValueError(f"Missing values (NaN) in {listing(missing)}. Fill or remove them.")
        values = {found.name: found.evaluate(table) for found in used}
        matrix = self.assemble(values, len(table), terms.tolist())
        if columns is None:
            return matrix
        return matrix[:, np.searchsorted(np.flatnonzero(np.isin(term_of_column, terms)), columns)]

    def assemble(
        self, values: Mapping[str, Any], rows: int, terms: list[int] | None = None
    ) -> Floats:
        """The columns of these terms, or of all: every product of their variables' columns."""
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
                    blocks[found.name, coded] = _block(found, coded, values[found.name])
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
            self.unread or any(found.code or found.levels for found in self.variables)
        )

    def _used(self, terms: Iterable[int]) -> list[int]:
        return sorted(
            {at for term in set(terms).difference(self.unread) for at in self.terms[term]}
        )

    @cached_property
    def _widths(self) -> tuple[int, ...]:
        return tuple([math.prod([len(coded) for _, coded in term]) for term in self._codings])

    @cached_property
    def _codings(self) -> list[list[tuple[Expression, range]]]:
        """Each term's variables, with the levels or columns of each that it uses.

        As in R, a factor leaves out its reference if the rest of the term is in the formula.
        """
        present = {frozenset(), *map(frozenset, self.terms)}
        codings: list[list[tuple[Expression, range]]] = [[] for _ in self.terms]
        for number in set(range(len(self.terms))).difference(self.unread):
            for at in self.terms[number]:
                found = self.variables[at]
                if found.levels is None:
                    coded = range(found.width)
                else:
                    rest = frozenset(self.terms[number]) - {at}
                    coded = coded_levels(found.levels, full=rest not in present)
                codings[number].append((found, coded))
        return codings

    def to_plain(self) -> dict[str, Any]:
        saved = {entry.name: getattr(self, entry.name) for entry in fields(self)}
        for name in ("variables", "outcomes", "offsets"):
            saved[name] = [expression.to_plain() for expression in saved[name]]
        return saved

    @classmethod
    def from_plain(cls, saved: Mapping[str, Any]) -> "Formula":
        """The text is kept for display, and is never parsed again."""
        return cls(
            text=str(saved["text"]),
            variables=tuple(map(Expression.from_plain, saved["variables"])),
            terms=tuple(tuple(map(int, term)) for term in saved["terms"]),
            outcomes=tuple(map(Expression.from_plain, saved["outcomes"])),
            offsets=tuple(map(Expression.from_plain, saved["offsets"])),
            unread=tuple(map(int, saved["unread"])),
        )


@lru_cache(maxsize=32)
def _parse(text: str, available: tuple[str, ...]) -> tuple[_Side, _Side, list[str]]:
    """Return both sides' terms, and the names to check that subtraction took out of them."""
    import formulaic
    from formulaic.parser.algos.tokenize import tokenize

    try:
        parsed = formulaic.Formula(text, _context={"__formulaic_variables_available__": available})
    except (formulaic.errors.FormulaicError, SyntaxError, RecursionError) as error:
        reason = str(error).partition("\n")[0]
        raise ValueError(f"Cannot read the formula {text[:200]!r}: {reason}") from error
    sides = [getattr(parsed, side, None) for side in ("lhs", "rhs")]
    if not all(isinstance(side, formulaic.SimpleFormula) for side in sides):
        raise ValueError(f"The formula must have the form 'y ~ a + b', not {text[:200]!r}.")
    left, right = (
        tuple(tuple((part.expr, part.eval_method.value) for part in term.factors) for term in side)
        for side in (parsed.lhs, parsed.rhs)
    )
    tokens = tokenize(text) if "-" in text else ()
    names = [token.token for token in tokens if token.kind.value == "name" and token.token != "."]
    return left, right, names


def _variable(factor: _Factor, columns: Collection[str]) -> Expression:
    text, kind = factor
    if kind != "lookup":
        return Expression.from_tree(text, parse_code(text), columns)
    if text not in columns:
        raise unknown_column(text, columns)
    return Expression(text, (text,))


def _arguments(factor: _Factor, function: str, columns: Collection[str]) -> list[Expression]:
    """The arguments of a call of `function`, or none if the factor is something else."""
    text, kind = factor
    call = parse_code(text) if kind == "python" and text.startswith(f"{function}(") else None
    if not isinstance(call, ast.Call) or ast.unparse(call.func) != function:
        return []
    arguments = [*call.args, *(word.value for word in call.keywords)]
    return [Expression.from_tree(ast.unparse(tree), tree, columns) for tree in arguments]


def _outcomes(term: tuple[_Factor, ...], columns: Collection[str]) -> list[Expression]:
    return _arguments(term[0], "Surv", columns) or [_variable(factor, columns) for factor in term]


def _sources(expressions: Iterable[Expression]) -> list[str]:
    return list(dict.fromkeys(name for found in expressions for name in found.sources))


def _label(variable: Expression, position: int) -> str:
    if variable.levels is not None:
        return f"{variable.name}[{variable.levels[position]}]"
    return variable.name if variable.width == 1 else f"{variable.name}[{position + 1}]"


def _block(variable: Expression, coded: range, values: Any) -> Floats:
    name = f"Column {variable.name!r}"
    if variable.levels is not None:
        block = np.zeros((len(values), len(coded)), order="F")
        codes = level_codes(values, variable.levels, name)
        write_indicators(block, np.arange(len(coded)), np.array(coded), codes)
        return block
    return as_numbers(values, name).reshape(len(values), variable.width)
