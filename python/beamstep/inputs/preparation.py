"""From what the user passes to a Design."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, TypedDict, Unpack

import numpy as np

from beamstep.inputs.arguments import check_choice, check_keywords
from beamstep.inputs.columns import Columns
from beamstep.inputs.design import Design, Schema
from beamstep.inputs.formula import Formula
from beamstep.inputs.response import (
    FAMILIES,
    check_informative,
    code_response,
    finite_numbers,
    learn_classes,
    split_response,
)
from beamstep.inputs.rows import check_weights, complete_rows, missing_by_column, read_per_row
from beamstep.inputs.tables import Floats, Mask, Rows, Table, as_table, check_unique, row_labels
from beamstep.inputs.terms import Terms, arrange_terms
from beamstep.inputs.variables import as_numbers, find_missing


class DataOptions(TypedDict, total=False):
    """The options that every search and fit takes. docs/data.md describes them."""

    family: str
    weights: Any
    offset: Any
    force: Iterable[str] | None
    exclude: Iterable[str] | None
    feature_groups: Mapping[str, Iterable[str]] | None
    missing: str
    data: Any


@dataclass
class _Sample:
    """The rows still in use: of the table, and of each per-row argument by its name."""

    table: Table
    vectors: dict[str, Any]
    rows: Rows
    policy: str
    n_dropped: int = 0

    def keep(self, mask: Mask) -> None:
        chosen = np.flatnonzero(mask)
        self.table = self.table.take(chosen)
        self.vectors = {name: values.take(chosen) for name, values in self.vectors.items()}
        self.rows = self.rows[chosen]

    def drop_weightless(self) -> None:
        weights = as_numbers(self.vectors["weights"], "weights")
        if not weights.any():
            raise ValueError("All weights are zero. At least two rows need a positive weight.")
        if not weights.all():
            self.keep(weights != 0)

    def drop_incomplete(self, missing: Mapping[str, Mask]) -> bool:
        """Apply the policy to these missing values and the arguments'. Say if rows went."""
        own = {name: find_missing(values) for name, values in self.vectors.items()}
        for name in own.keys() & missing.keys():
            own[name] = own[name] | missing[name]
        complete = complete_rows({**missing, **own}, self.rows, self.policy)
        if complete is not None:
            self.n_dropped += int((~complete).sum())
            self.keep(complete)
        if len(self.rows) < 2:
            raise ValueError("The data has only 1 usable row (1 sample). A fit needs two.")
        return complete is not None


def prepare(X: Any, y: Any = None, **options: Unpack[DataOptions]) -> Design:
    """Check and encode X and y, or a formula in X and its `data`."""
    check_keywords(options, DataOptions.__optional_keys__)
    family = check_choice(options.get("family", "gaussian"), "family", FAMILIES)
    policy = check_choice(options.get("missing", "error"), "missing", ("error", "drop"))
    table = _read_table(X, y, options.get("data"))
    index = row_labels(y) if table.index is None else table.index

    given = {name: options.get(name) for name in ("weights", "offset")}
    given = {name: values for name, values in given.items() if values is not None}
    responses = ("time", "event") if family == "cox" else ("y",)
    if not isinstance(X, str):
        given.update(zip(responses, split_response(y, family), strict=True))
    vectors = {name: read_per_row(values, name, table, index) for name, values in given.items()}
    sample = _Sample(table, vectors, np.arange(len(table)), policy)
    if "weights" in vectors:
        sample.drop_weightless()
    spent = {values for values in given.values() if isinstance(values, str)}
    predictors = tuple(name for name in table.names if name not in spent) if spent else table.names

    encoder: Columns | Formula
    if isinstance(X, str):
        encoder, terms, x = _encode_formula(X, sample, predictors, family, options)
        parts, response_names = encoder.response(sample.table), encoder.responses
        offset = encoder.offset(sample.table, sample.rows)
    else:
        encoder, terms, x = _encode_columns(sample, predictors, options)
        parts = [sample.vectors[name] for name in responses]
        response_names = tuple(_name_of(given[name], name) for name in responses)
        offset = None

    rows, vectors = sample.rows, sample.vectors
    weights = check_weights(vectors["weights"], rows) if "weights" in vectors else None
    if "offset" in vectors:
        offset = finite_numbers(vectors["offset"], "offset", rows) + (
            0 if offset is None else offset
        )
    if offset is not None and family == "multinomial":
        raise ValueError("family='multinomial' takes no offset. Leave it out.")
    classes = learn_classes(parts[0], family)
    response, event = code_response(parts, family, classes, rows)
    check_informative(response, event, offset, family)

    column_names, term_of_column = encoder.column_names(), terms.of_source
    if column_names is not predictors:
        check_unique(column_names, "column")
        term_of_column = np.repeat(term_of_column, np.array(encoder.widths(), dtype=np.intp))
    term_of_column.flags.writeable = False
    offset_given = given.get("offset")
    schema = Schema(
        family=family,
        column_names=column_names,
        term_names=terms.names,
        term_of_column=term_of_column,
        encoder=encoder,
        forced=terms.forced,
        excluded=terms.excluded,
        prerequisites=terms.prerequisites,
        classes=classes,
        response_names=response_names,
        has_offset=offset_given is not None,
        offset_column=offset_given if isinstance(offset_given, str) else None,
    )
    return Design(
        schema, x, response, event, weights, offset, None, rows, sample.n_dropped, len(table), index
    )


def _read_table(X: Any, y: Any, data: Any) -> Table:
    if not isinstance(X, str):
        if data is not None:
            raise TypeError("data= goes with a formula. Pass a formula in place of X and y.")
        table = as_table(X)
    elif data is None or y is not None:
        raise TypeError("A formula takes its rows from data=, and no y: ('y ~ a + b', data=frame).")
    else:
        table = as_table(data, "data")
    if len(table) == 0:
        raise ValueError("The data has no rows.")
    return table


def _name_of(values: Any, default: str) -> str:
    name = values if isinstance(values, str) else getattr(values, "name", None)
    return name if isinstance(name, str) and name else default


def _arrange(sources: tuple[str, ...], parts: list[tuple[int, int]], options: DataOptions) -> Terms:
    groups, force = options.get("feature_groups"), options.get("force")
    return arrange_terms(sources, parts, groups, force, options.get("exclude"))


def _encode_columns(
    sample: _Sample, predictors: tuple[str, ...], options: DataOptions
) -> tuple[Columns, Terms, Floats]:
    if not predictors:
        raise ValueError("There are no columns to choose from. X needs at least one.")
    terms = _arrange(predictors, [], options)
    sample.table = table = sample.table.select(predictors)
    excluded = [predictors[source] for source in terms.excluded_sources()]
    # The core finds a NaN among numbers as it reads them, which saves a pass.
    left_to_core = sample.policy == "error" and not any(
        find_missing(table.column(name)).any() for name in table.other_than_numbers
    )
    missing = {} if left_to_core else missing_by_column(table)
    for name in excluded:
        missing.pop(name, None)
    sample.drop_incomplete(missing)
    encoder = Columns.learn(sample.table, excluded)
    return encoder, terms, encoder.encode(sample.table)


def _encode_formula(
    text: str, sample: _Sample, available: tuple[str, ...], family: str, options: DataOptions
) -> tuple[Formula, Terms, Floats]:
    formula = Formula.parse(text, sample.table.names, available, family)
    terms = _arrange(formula.term_names(), formula.parts(), options)
    formula = formula.without(terms.excluded_sources())
    sources = set(formula.sources())
    sample.table = sample.table.select([name for name in sample.table.names if name in sources])
    sample.drop_incomplete(missing_by_column(sample.table))
    learned, values = formula.learn(sample.table)
    # A transform can make more: the logarithm of a negative number, say.
    computed = values.keys() - sources
    if sample.drop_incomplete({name: find_missing(values[name]) for name in sorted(computed)}):
        learned, values = formula.learn(sample.table)
    return learned, terms, learned.assemble(values, len(sample.table))
