"""One variable of a formula: a column, or code over columns."""

import ast
import importlib
import re
import warnings
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from beamstep.inputs.evaluation import Evaluation, unsavable
from beamstep.inputs.factors import is_logical
from beamstep.inputs.lazy import pd
from beamstep.inputs.names import Resolver, unknown_column
from beamstep.inputs.syntax import column_name, parse_code, spelling
from beamstep.inputs.tables import Table, as_vector
from beamstep.inputs.variables import (
    Levels,
    as_numbers,
    has_missing,
    holds_numbers,
    learn_fills,
    learn_span,
    plain,
    with_gap_level,
)


@dataclass(frozen=True)
class Expression:
    name: str  # as the formula spells it
    sources: tuple[str, ...]
    written: str | None = None  # the code before it learns anything; not saved
    code: ast.expr | None = None  # with what it has learned; None for a bare column
    borrowed: dict[str, Any] = field(default_factory=dict)  # the caller's functions
    modules: dict[str, str] = field(default_factory=dict)  # and modules, by name so as to pickle
    levels: Levels | None = None
    width: int = 1  # of a numeric value
    logical: bool = False
    fills: tuple[float, ...] = ()  # by column, if its gaps are indicated in one column more
    span: tuple[float, ...] = ()  # of the one column of numbers that it transforms, for plots
    calls_python: bool = False  # whether a function or method that is not ours gives its rows
    learns: bool = False  # whether it took more from the training rows than its columns' types

    @classmethod
    def of(cls, variable: str | ast.expr, text: str, columns: Collection[str]) -> "Expression":
        """`variable` is a column's name, or a part of the formula `text`."""
        if isinstance(variable, ast.Name):
            variable = column_name(variable.id)
        if isinstance(variable, str):
            if variable not in columns:
                raise unknown_column(variable, columns)
            return cls(variable, (variable,))
        name, resolver = spelling(variable, text), Resolver(columns)
        code = resolver.resolve(variable)
        if not resolver.sources:
            raise ValueError(f"{name!r} in the formula uses no column of the data.")
        written = ast.unparse(code)
        return cls(
            name, tuple(resolver.sources), written, code, resolver.borrowed, resolver.modules
        )

    @property
    def complete_sources(self) -> tuple[str, ...]:
        """The columns that must have a value: all but those that it tests with is.na."""
        code = "" if self.code is None else ast.unparse(self.code)
        return tuple(name for name in self.sources if f"is_na(Q({name!r}" not in code)

    def learn(self, table: Table) -> tuple["Expression", Any]:
        """Evaluate on the training rows, keeping what the transforms learn from them."""
        if self.code is None:
            logical = is_logical(table, self.sources[0])
            return replace(self, logical=True) if logical else self, self.evaluate(table)
        evaluation = Evaluation(table, self._names(), learning=True)
        with self._naming_errors():
            tree = parse_code(str(self.written))
            values = self._one_a_row(evaluation.value(tree), table)
        width = values.shape[1] if values.ndim == 2 else 1
        code, logical = evaluation.fixed(tree), values.dtype.kind == "b"
        calls_python = evaluation.has_borrowed and bool(unsavable(code))
        column = table.column(self.sources[0])
        is_of_one = len(self.sources) == 1 and holds_numbers(column)
        span = learn_span(as_numbers(column, "")) if is_of_one else ()
        learned = replace(
            self, code=code, span=span, width=width, logical=logical, calls_python=calls_python
        )
        return replace(learned, learns=evaluation.has_learned), values

    def indicating(self, values: Any) -> "Expression":
        """Give any gaps among the training values a level, or fills and an indicator."""
        if not has_missing(values):
            return replace(self, fills=())
        if self.levels is not None:
            return replace(self, levels=with_gap_level(self.levels))
        numbers = as_numbers(values, self.name).reshape(len(values), self.width)
        return replace(self, fills=learn_fills(numbers), logical=False)

    def evaluate(self, table: Table) -> Any:
        if self.code is None:
            return table.column(self.sources[0])
        with self._naming_errors():
            value = Evaluation(table, self._names(), learning=False).value(self.code)
            return self._one_a_row(value, table)

    def check_row_by_row(self, table: Table, values: Any) -> None:
        """Python's functions may read other rows. Try them on single rows and on reordered ones."""
        if not self.calls_python or len(table) < 2:
            return
        table = table.select(self.sources)
        count = len(table)
        singles = {0, count // 2, count - 1}
        for vector in (values, *map(table.column, self.sources)):
            order = np.reshape(vector, (count, -1))[:, 0] if vector.ndim == 2 else vector
            order = as_numbers(order, "") if holds_numbers(order) else pd.factorize(order)[0]
            singles |= {int(order.argmin()), int(order.argmax())}
        for rows in (*np.array(sorted(singles))[:, None], np.arange(count)[::-2][:1000]):
            try:
                with warnings.catch_warnings(action="ignore"):
                    agrees = _agree(self.evaluate(table.take(rows)), values[rows])
            except ValueError:
                agrees = False
            if not agrees:
                raise ValueError(
                    f"{self.name!r} gives a row a value that depends on the other rows, so new "
                    "rows could not be judged alone. Compute it as a column of the data, or use "
                    "center(), scale(), mean() or cut(), which remember the training rows."
                )

    def _names(self) -> dict[str, Any]:
        modules = {name: importlib.import_module(module) for name, module in self.modules.items()}
        return {**modules, **self.borrowed}

    @contextmanager
    def _naming_errors(self) -> Iterator[None]:
        try:
            with np.errstate(all="ignore"):  # what is not finite is reported by name
                yield
        except Exception as error:
            reason = re.sub(
                r"^(_|<|with_reference)\S*\(\)(?= (got|takes|missing))",
                "the function",
                str(error).rstrip("."),
            )
            raise ValueError(f"Cannot compute {self.name!r} in the formula: {reason}.") from error

    def _one_a_row(self, values: Any, table: Table) -> Any:
        values = getattr(values, "__wrapped__", values)  # formulaic's FactorValues
        if isinstance(values, dict):
            values = np.column_stack(list(values.values()))
        if np.ndim(values) == 2 and np.shape(values)[1] > 1:
            values = np.asarray(values, dtype=np.float64)
        else:
            values = as_vector(values, "it")
        if len(values) != len(table):
            raise ValueError(f"it gives {len(values)} values for {len(table)} rows")
        return values

    def to_plain(self) -> dict[str, Any]:
        self._check_savable()
        kept = ("name", "sources", "levels", "width", "logical", "fills", "span")
        code = None if self.code is None else ast.unparse(self.code)
        return {"code": code, **{name: getattr(self, name) for name in kept}}

    @classmethod
    def from_plain(cls, saved: Mapping[str, Any]) -> "Expression":
        expression = cls(
            name=str(saved["name"]),
            sources=tuple(map(str, saved["sources"])),
            code=None if saved["code"] is None else parse_code(str(saved["code"])),
            levels=None if saved["levels"] is None else tuple(dict.fromkeys(saved["levels"])),
            width=int(saved["width"]),
            logical=bool(saved["logical"]),
            fills=tuple(map(float, saved.get("fills", ()))),
            span=tuple(map(float, saved.get("span", ()))),
        )
        if not expression.sources:
            raise ValueError(f"{expression.name!r} uses no column.")
        expression._check_savable()
        return expression

    def _check_savable(self) -> None:
        if self.code is not None and (found := unsavable(self.code)):
            raise ValueError(
                f"The formula uses {found}, which is not among the transforms that can be "
                "saved or loaded. Compute that column in the data frame, and fit again."
            )


def _agree(first: Any, second: Any) -> bool:
    if first.shape != second.shape:
        return False
    if holds_numbers(first) and holds_numbers(second):
        first, second = as_numbers(first, ""), as_numbers(second, "")
        return bool(np.allclose(first, second, rtol=1e-10, atol=1e-14, equal_nan=True))
    return [str(plain(each)) for each in first] == [str(plain(each)) for each in second]
