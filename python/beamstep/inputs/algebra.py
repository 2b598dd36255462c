"""The terms that the right side of a formula stands for, and how their factors are coded."""

import ast
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, combinations
from typing import TypeAlias

from beamstep.inputs.syntax import column_name

MAX_ORDER = 8  # variables in one interaction
MAX_PRODUCTS = 5_000_000  # pairs of terms that one operator multiplies

Term: TypeAlias = tuple[int, ...]
_Terms: TypeAlias = dict[frozenset[int], Term]  # a:b is b:a, and keeps its first spelling


class Expansion:
    """`terms` number the `variables`, each a column's name or a tree. A dot stands for `dot`.

    `same` maps a variable's number to that of an earlier one that means the same.
    """

    def __init__(self, tree: ast.expr, dot: Sequence[str], same: Mapping[int, int]) -> None:
        self.variables: list[str | ast.expr] = []
        self.has_intercept = True
        self._numbers: dict[tuple[bool, str], int] = {}
        self.dot, self._same = dot, same
        self.terms = sorted(self._expand(tree, added=True).values(), key=len)

    def _expand(self, tree: ast.expr, added: bool) -> _Terms:
        steps = []  # a sum may be too long to recurse over
        while isinstance(tree, ast.BinOp) and isinstance(tree.op, ast.Add | ast.Sub):
            steps.append((isinstance(tree.op, ast.Add), tree.right))
            tree = tree.left
        terms = self._operate(tree, added)
        for adds, operand in reversed(steps):
            for key, term in self._expand(operand, added == adds).items():
                if adds:
                    terms.setdefault(key, term)
                else:
                    terms.pop(key, None)
        return terms

    def _operate(self, tree: ast.expr, added: bool) -> _Terms:
        match tree:
            case ast.Constant(0 | 1 as value):
                self.has_intercept = bool(value) == added
                return {}
            case ast.Name("."):
                return _distinct(map(self._variable, self.dot))
            case ast.Name(name):
                return _distinct([self._variable(column_name(name))])
            case ast.UnaryOp(ast.UAdd(), operand):
                return self._expand(operand, added)
            case ast.UnaryOp(ast.USub(), operand):
                self._expand(operand, not added)
                return {}
            case ast.BinOp(left, ast.Pow(), right):
                return _power(self._expand(left, added), right)
            case ast.BinOp(left, ast.MatMult() | ast.Mult() | ast.Div() as operator, right):
                first, second = self._operands(left, right, added)
                if isinstance(operator, ast.MatMult):
                    return _distinct(_products(first, second))
                if isinstance(operator, ast.Mult):
                    return _distinct(chain(first, second, _products(first, second)))
                return _distinct(chain(first, _products([_merged(first)], second)))
            case ast.Compare(left, [ast.In()], [right]):
                first, second = self._operands(left, right, added)
                return _distinct(_products(first, [_merged(second)]))
            case ast.BinOp(op=ast.BitOr()):
                raise ValueError(
                    "The formula must have the form 'y ~ a + b': it takes no groups after '|'. "
                    "For a logical or, write I(a | b)."
                )
        return _distinct([self._variable(tree)])

    def _operands(
        self, left: ast.expr, right: ast.expr, added: bool
    ) -> tuple[list[Term], list[Term]]:
        first, second = self._expand(left, added), self._expand(right, added)
        if not first or not second:  # R would drop the other side without a word
            raise ValueError("Each side of ':', '*', '/' and '%in%' needs a term. Or use I().")
        return list(first.values()), list(second.values())

    def _variable(self, variable: str | ast.expr) -> Term:
        key = (True, variable) if isinstance(variable, str) else (False, ast.dump(variable))
        if key not in self._numbers:
            self._numbers[key] = len(self.variables)
            self.variables.append(variable)
        return (self._same.get(self._numbers[key], self._numbers[key]),)


def fully_coded(terms: Sequence[Term]) -> tuple[Term, ...]:
    """For each term, the variables that keep their reference level if they are factors.

    As in R, a factor leaves it out if the rest of the term lies within an earlier term.
    """
    within: set[frozenset[int]] = set()
    full: list[Term] = []
    for term in terms:
        if len(term) == 1:
            full.append(())
            within.add(frozenset(term))
        else:
            full.append(tuple(at for at in term if frozenset(term) - {at} not in within))
            for size in range(1, len(term) + 1):
                within.update(map(frozenset, combinations(term, size)))
    return tuple(full)


def _distinct(terms: Iterable[Term]) -> _Terms:
    found: _Terms = {}
    for term in terms:
        found.setdefault(frozenset(term), term)
    return found


def _merged(terms: Iterable[Term]) -> Term:
    term = tuple(dict.fromkeys(chain.from_iterable(terms)))
    if len(term) > MAX_ORDER:
        raise ValueError(f"An interaction may have at most {MAX_ORDER} variables.")
    return term


def _products(first: Sequence[Term], second: Sequence[Term]) -> Iterable[Term]:
    if len(first) * len(second) > MAX_PRODUCTS:
        raise ValueError(
            f"The formula multiplies {len(first):,} terms by {len(second):,}, past the limit of "
            f"{MAX_PRODUCTS:,} products. Use fewer interactions."
        )
    return (_merged((one, other)) for one in first for other in second)


def _power(base: _Terms, power: ast.expr) -> _Terms:
    if not isinstance(power, ast.Constant) or not isinstance(power.value, int) or power.value < 1:
        raise ValueError(
            "A power of terms must be a whole number from 1, as in (a + b)^2. "
            "A power of numbers goes in I(), as in I(a^0.5)."
        )
    terms = base
    for _ in range(min(power.value - 1, MAX_ORDER)):
        terms = _distinct(_products(list(terms.values()), list(base.values())))
    return terms
