"""A spline or polynomial beside its own variable: it adds only the curve to that straight line."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from beamstep.inputs.algebra import Term
from beamstep.inputs.expression import Expression
from beamstep.inputs.tables import Floats
from beamstep.inputs.variables import as_numbers

_EXPLAINED = 1e-7  # of the variable's centred norm, as for aliasing
_LEAST_SHARE = 1e-4  # of that norm, in the column that it replaces


class Curve(NamedTuple):
    term: int
    line: int  # the same term, with the variable in place of its basis
    basis: int  # among the formula's variables
    first: int  # the first of the basis's columns that the term keeps. It keeps all but one


def find_curves(
    variables: Sequence[Expression], terms: Mapping[int, Term], values: Mapping[str, Any]
) -> Iterator[Curve]:
    """Among these terms, by their number. `values` are the variables' on the training rows."""
    bases = [at for at, found in enumerate(variables) if found.width > 1 and found.name in values]
    number = {frozenset(term): at for at, term in terms.items()} if bases else {}
    for basis in bases:
        for straight, found in enumerate(variables):
            is_number = found.width == 1 and found.levels is None and found.name in values
            if not is_number or found.sources != variables[basis].sources:
                continue
            line = as_numbers(values[found.name], found.name)
            if (first := _first_kept(line, values[variables[basis].name])) is None:
                continue
            for at, term in terms.items():
                other = number.get(frozenset({*term, straight} - {basis}))
                if basis in term and other is not None:
                    yield Curve(at, other, basis, first)
            break


def _first_kept(line: Floats, basis: Floats) -> int | None:
    """0 if the line can replace the last column, as in R; 1 if the first; or else None."""
    both = np.column_stack([line, basis])
    both = both[np.isfinite(both).all(axis=1)]
    if len(both) <= both.shape[1] or not np.ptp(both[:, 0]):
        return None
    both -= both.mean(axis=0)
    norms = np.linalg.norm(both, axis=0)
    both /= np.where(norms > 0, norms, 1)
    shares = np.linalg.lstsq(both[:, 1:], both[:, 0], rcond=None)[0]
    if np.linalg.norm(both[:, 1:] @ shares - both[:, 0]) > _EXPLAINED:
        return None
    return 0 if abs(shares[-1]) > _LEAST_SHARE else 1 if abs(shares[0]) > _LEAST_SHARE else None
