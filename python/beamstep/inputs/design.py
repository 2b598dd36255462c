"""The encoded problem: a Schema says how a table becomes numbers, and a Design holds them."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict, astuple, dataclass, field, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from beamstep import _core
from beamstep.families import FAMILIES, Family
from beamstep.inputs.arguments import check_choice, listing
from beamstep.inputs.columns import Columns
from beamstep.inputs.constraints import Constraints
from beamstep.inputs.dependencies import Dependency, among_rows, among_summary, count_independent
from beamstep.inputs.exposure import Exposed, log_exposure
from beamstep.inputs.formula import Formula
from beamstep.inputs.gaps import Gaps, obeying
from beamstep.inputs.imputation import Incomplete
from beamstep.inputs.migration import migrate_formula
from beamstep.inputs.response import (
    check_power,
    code_response,
    count_outcomes,
    finite_numbers,
    split_response,
)
from beamstep.inputs.rows import GAP_REMEDY, check_finite, check_weights, read_per_row
from beamstep.inputs.strata import Strata
from beamstep.inputs.tables import Floats, Rows, Table, as_table, check_cells, per_row, row_labels
from beamstep.inputs.unseen import Unseen
from beamstep.inputs.variables import GAP, Levels, find_missing
from beamstep.inputs.weighting import Weighting, number_labels
from beamstep.metrics import Observed

_MANY_STRATA = _SMALL_STRATUM = 10
_NAMED_COLUMNS = ("offset_column", "exposure_column", "trials_column")
_FILL = "Fill them, or remove those rows."


@dataclass(frozen=True, eq=False)
class Schema:
    """What is known of a problem without its rows. Terms and columns are numbered from 0."""

    family: str
    column_names: tuple[str, ...]
    term_names: tuple[str, ...]
    term_of_column: NDArray[np.int32]
    encoder: Columns | Formula
    forced: tuple[int, ...] = ()
    excluded: tuple[int, ...] = ()
    prerequisites: tuple[tuple[int, int], ...] = ()  # (term, a part that must enter first)
    classes: Levels | None = None  # the reference first, so a binomial's event is classes[1]
    response_names: tuple[str, ...] = ("y",)  # for cox, those of any start, the time and the event
    has_offset: bool = False  # whether `offset` was given; a formula's offsets are the encoder's
    offset_column: str | None = None  # if it was given as a column's name
    dependencies: tuple[Dependency, ...] = ()  # those that the result's models rest on
    constraints: Constraints = field(default_factory=Constraints)
    weighting: Weighting = field(default_factory=Weighting)
    strata: Strata = field(default_factory=Strata)  # of a Cox model's baseline hazards
    gaps: Gaps | None = None  # if rows with missing values are kept
    power: float | None = None  # Tweedie's
    has_exposure: bool = False
    exposure_column: str | None = None  # these two, as `offset_column`
    trials_column: str | None = None

    @property
    def traits(self) -> Family:
        """The record of the family, with this problem's power."""
        family = FAMILIES[self.family]
        return family if self.power == family.power else replace(family, power=self.power)

    @property
    def n_predictors(self) -> int:
        """How many slopes a column has."""
        return len(self.classes or ()) - 1 if self.traits.predictor_per_class else 1

    @property
    def n_imputations(self) -> int:
        """0 if nothing was imputed."""
        return self.gaps.n_imputations if self.gaps else 0

    @property
    def response(self) -> str:
        return ", ".join(self.response_names)

    @property
    def n_candidates(self) -> int:
        """The terms that are neither forced nor excluded."""
        return len(self.term_names) - len(self.forced) - len(self.excluded)

    @property
    def formula(self) -> str | None:
        return self.encoder.text if isinstance(self.encoder, Formula) else None

    @property
    def levels(self) -> dict[str, Levels]:
        """Each factor's levels, the reference first."""
        return dict(self.encoder.levels)

    @cached_property
    def _source_names(self) -> Sequence[str]:
        """By column, what the user calls it: a factor's indicators all have the factor's name."""
        if isinstance(self.encoder, Formula):
            return self.column_names
        names = zip(self.encoder.names, self.encoder.widths(), strict=True)
        return [name for name, width in names for _ in range(width)]

    def rules(self) -> dict[str, Any]:
        """The arguments of `_core.Data` that say which sets of terms are models."""
        names = ("term_of_column", "forced", "excluded", "prerequisites")
        own = {name: getattr(self, name) for name in names}
        return own | self.constraints.for_core(self.term_names)

    def required(self, columns: ArrayLike) -> list[str]:
        """The columns that new rows must have to give these columns of the design."""
        wanted = np.asarray(columns, dtype=np.intp)
        names = self.encoder.required(_with_columns_of(self._dependencies_of(wanted), wanted))
        own = (name for name in (self.offset_column, self.exposure_column) if name is not None)
        return list(dict.fromkeys([*names, *own]))

    def _model_terms(self, terms: Iterable[int]) -> set[int]:
        """These terms, with the forced ones and the parts of interactions."""
        chosen = {*terms, *self.forced}
        return chosen.union(part for term, part in self.prerequisites if term in chosen)

    def count_relations(self, terms: Sequence[int]) -> int:
        """How many independent relations are known among the columns of one model."""
        if not self.dependencies:
            return 0
        columns = np.flatnonzero(np.isin(self.term_of_column, list(self._model_terms(terms))))
        return count_independent(self._dependencies_of(columns))

    def _dependencies_of(self, columns: ArrayLike) -> list[Dependency]:
        """Those that bind a predictor with these columns. It may lack any whose slope is 0."""
        if not self.dependencies:
            return []
        terms = self._model_terms(self.term_of_column[np.asarray(columns, np.intp)].tolist())
        bound = zip(self.dependencies, self._dependent_terms, strict=True)
        return [dependency for dependency, own in bound if own <= terms]

    @cached_property
    def _dependent_terms(self) -> list[set[int]]:
        return [{*self.term_of_column[list(each.columns)].tolist()} for each in self.dependencies]

    def determines(self, x: Floats, columns: ArrayLike) -> bool:
        """Whether a predictor with these columns is determined on rows that have all columns."""
        binding = self._dependencies_of(columns)
        return not any(each.broken_by(x[:, each.columns]).any() for each in binding)

    def filled(
        self, matrix: Floats, table: Table, columns: Rows | None, binding: Sequence[Dependency] = ()
    ) -> Floats:
        """Fill the gaps in these columns of the encoded table, if the training rows kept theirs."""
        if self.gaps is None:
            return matrix
        columns = np.arange(matrix.shape[1]) if columns is None else columns
        filled = self.gaps.fill(matrix, columns, self.encoder, table)
        if not binding:
            return filled
        free = np.isnan(matrix)
        is_indicator = np.array([GAP in self.column_names[at] for at in columns])
        has_gap = free.any(axis=1) | matrix[:, is_indicator].any(axis=1)
        return obeying(filled, columns, free | np.outer(has_gap, is_indicator), binding)

    def _encode_determined(self, table: Table, columns: Rows, unseen: Unseen) -> Floats:
        binding = self._dependencies_of(columns)
        read = _with_columns_of(binding, columns)
        matrix = self.filled(self.encoder.encode(table, read, unseen), table, read, binding)
        place = np.zeros(len(self.column_names), np.intp)
        place[read] = np.arange(len(read))
        # A mix of levels may break a relation. The training rows' means keep every one.
        for _ in range(len(binding) + 1):
            with np.errstate(invalid="ignore"):
                masks = [each.broken_by(matrix[:, place[list(each.columns)]]) for each in binding]
            if not (np.any(masks, axis=0) & unseen.rows).any():
                break
            for each, mask in zip(binding, masks, strict=True):
                matrix[np.ix_(mask & unseen.rows, place[list(each.columns)])] = each.means
        if np.any(masks):
            broken = np.any(masks, axis=0)
            row = int(broken.argmax())
            own = next(each.columns for each, mask in zip(binding, masks, strict=True) if mask[row])
            terms = dict.fromkeys(self.term_names[self.term_of_column[at]] for at in own)
            raise ValueError(
                f"The training rows do not determine a prediction at row {row} "
                f"({broken.sum():,} of {len(broken):,} rows). None of them has such a "
                f"combination of {listing(terms)}: a cell is empty, or columns are aliased. "
                "Leave out those rows, or fit without one of these terms."
            )
        if binding:
            names = [self._source_names[at] for at in read]
            check_finite(matrix, names, np.arange(len(table)), _FILL)
        return matrix[:, : len(columns)]

    def encode(
        self,
        X: Any,
        offset: Any = None,
        columns: ArrayLike | None = None,
        unseen: Unseen | None = None,
    ) -> tuple[Floats, Floats | None]:
        """Return the matrix and the offset of new rows.

        With distinct `columns`, the matrix has just those, in that order, and X needs only their
        sources. A row is then refused if the training rows leave such a model undetermined there.
        """
        table = as_table(X)
        rows = np.arange(len(table))
        wanted = None if columns is None else np.asarray(columns, dtype=np.intp)
        names = self._source_names if wanted is None else [self._source_names[at] for at in wanted]
        if wanted is None or not self.dependencies:
            matrix = self.filled(self.encoder.encode(table, wanted, unseen), table, wanted)
        else:
            matrix = self._encode_determined(table, wanted, unseen or Unseen())
        check_finite(matrix, names, rows, _FILL)
        total = self.encoder.offset(table, rows) if isinstance(self.encoder, Formula) else None
        offset, exposure = offset if isinstance(offset, Exposed) else (offset, None)
        if exposure is not None and not self.has_exposure:
            raise ValueError("The model was fitted without exposure=, so new rows take none.")
        # Where there is no other offset, the exposure's logarithm may be given as one.
        is_logarithm = exposure is None and offset is not None and not self.has_offset
        if self.has_exposure and not is_logarithm:
            exposure = self.exposure_column if exposure is None else exposure
            if exposure is None:
                raise ValueError("The model was fitted with exposure=, so new rows need it too.")
            given = read_per_row(exposure, "exposure", table, table.index)
            total = log_exposure(given, rows) + (0 if total is None else total)
        offset = self.offset_column if offset is None else offset
        if self.has_offset and offset is None:
            raise ValueError("The model was fitted with an offset, so new rows need offset= too.")
        if offset is not None:
            if not (self.has_offset or (self.has_exposure and is_logarithm)):
                raise ValueError("The model was fitted without offset=, so new rows take none.")
            given = read_per_row(offset, "offset", table, table.index)
            total = finite_numbers(given, "offset", rows) + (0 if total is None else total)
        return matrix, total

    def held_out(
        self,
        X: Any,
        y: Any = None,
        offset: Any = None,
        weights: Any = None,
        columns: ArrayLike | None = None,
        strata: Any = None,
        unseen: Unseen | None = None,
    ) -> "Design":
        """Encode new rows with their response, which is read from X if y is None.

        `columns` and `unseen` are as in `encode`.
        """
        table = as_table(X)
        if len(table) == 0:
            raise ValueError("X has no rows. Give at least one held-out row.")
        rows = np.arange(len(table))
        index = row_labels(y) if table.index is None else table.index
        if y is not None:
            if isinstance(self.encoder, Formula):
                self.encoder.check_response_is_bare()
            given = split_response(y, self.family)
        elif isinstance(self.encoder, Formula):
            given = self.encoder.held_out_response(table)
        elif set(self.response_names) <= set(table.names):
            given = list(self.response_names)
        else:
            raise TypeError(f"Pass y, or rows that have the column {listing(self.response_names)}.")
        parts = [read_per_row(part, "y", table, index) for part in given]
        counts = None
        if self.traits.response == "binary" and (len(parts) > 1 or self.trials_column):
            trials = None if len(parts) > 1 else table.column(str(self.trials_column))
            counts = count_outcomes(parts, trials, rows)
            parts = [np.full(len(rows), (self.classes or ())[0])]  # until the rows are expanded
        response = code_response(parts, self.family, self.classes, rows)
        matrix, total = self.encode(replace(table, index=index), offset, columns, unseen)
        if weights is not None:
            weights = check_weights(read_per_row(weights, "weights", table, index), rows)
            if not weights.any():
                raise ValueError("All weights are zero. A held-out row needs a positive weight.")
        design = Design(
            **response,
            weights=weights,
            offset=total,
            strata=self.strata.numbers(replace(table, index=index), strata),
            schema=self,
            x=matrix,
            kept_rows=rows,
            n_given=len(rows),
            index=index,
        )
        return design if counts is None else design.expanded(counts)

    def to_json(self) -> str:
        """Raises ValueError if the formula uses a function that cannot be saved."""
        saved = {entry.name: getattr(self, entry.name) for entry in fields(self)}
        saved["term_of_column"] = self.term_of_column.tolist()
        saved["encoder"] = self.encoder.to_plain()
        saved["dependencies"] = list(map(astuple, self.dependencies))
        saved["constraints"] = vars(self.constraints)
        saved["weighting"] = asdict(self.weighting)
        saved["strata"] = self.strata.to_plain()
        saved["gaps"] = self.gaps and self.gaps.to_plain()
        return json.dumps(saved)

    @classmethod
    def from_json(cls, text: str | bytes) -> "Schema":
        """Runs no code from the text, and raises ValueError if it is not a valid schema."""
        try:
            saved = json.loads(text)
            encoder = Formula if "text" in saved["encoder"] else Columns
            if "dependencies" not in saved:  # format version 1, which refused no row
                saved["dependencies"] = []
                if encoder is Formula:
                    saved["encoder"] = migrate_formula(saved["encoder"])
            gaps = saved.get("gaps")
            classes = saved["classes"]
            named = {name: saved.get(name) for name in _NAMED_COLUMNS}
            columns: Any = {name: str(text) for name, text in named.items() if text is not None}
            schema = cls(
                family=check_choice(saved["family"], "family", FAMILIES),
                column_names=tuple(map(str, saved["column_names"])),
                term_names=tuple(map(str, saved["term_names"])),
                term_of_column=np.array(saved["term_of_column"], dtype=np.int32),
                encoder=encoder.from_plain(saved["encoder"]),
                forced=tuple(map(int, saved["forced"])),
                excluded=tuple(map(int, saved["excluded"])),
                prerequisites=tuple((int(a), int(b)) for a, b in saved["prerequisites"]),
                classes=None if classes is None else tuple(dict.fromkeys(classes)),
                response_names=tuple(map(str, saved["response_names"])),
                has_offset=bool(saved["has_offset"]),
                has_exposure=bool(saved.get("has_exposure")),
                **columns,
                dependencies=tuple(map(Dependency.from_plain, saved["dependencies"])),
                power=check_power(saved.get("power"), saved["family"]),
                constraints=Constraints.from_plain(saved.get("constraints", {})),
                weighting=Weighting.from_plain(saved.get("weighting", {})),
                strata=Strata.from_plain(saved.get("strata", {})),
                gaps=None if gaps is None else Gaps.from_plain(gaps, len(saved["column_names"])),
            )
            consistent = schema._is_consistent()
        except (LookupError, TypeError, AttributeError, OverflowError, RecursionError) as error:
            raise ValueError(f"The saved schema is damaged: {error!r}.") from error
        if not consistent:
            raise ValueError("The saved schema is damaged: its parts disagree.")
        return schema

    def _is_consistent(self) -> bool:
        terms, effects = set(range(len(self.term_names))), self.weighting.effects
        return (
            self.term_of_column.shape == (len(self.column_names),)
            and set(self.term_of_column.tolist()) == terms
            and len(set(self.term_names)) == len(terms)
            and len(set(self.column_names)) == len(self.column_names)
            and set(self.forced).union(self.excluded, *self.prerequisites) <= terms
            and all(0 <= at < len(self.column_names) for d in self.dependencies for at in d.columns)
            and self.constraints.is_within(len(terms), len(self.column_names))
            and (effects is None or len(effects.by_term) in (0, len(terms)))
            and sum(self.encoder.widths()) == len(self.column_names)
            and (len(self.classes or ()) >= 2) == self.traits.has_classes
        )


def _with_columns_of(dependencies: Iterable[Dependency], columns: Rows) -> Rows:
    others = {at for each in dependencies for at in each.columns}
    return (
        np.append(columns, np.setdiff1d(list(others), columns).astype(np.intp))
        if others
        else columns
    )


@dataclass(frozen=True, eq=False, kw_only=True)
class Design(Observed):
    """The rows of a problem. It may borrow the user's arrays, so a result copies what it keeps.

    Rows of weight 0, and rows dropped for missing values, are not among them.
    With a `summary` in place of rows, x and y are empty.
    """

    schema: Schema
    x: Floats
    summary: _core.Summary | None = None
    # Each row's position in the user's data.
    kept_rows: Rows = field(default_factory=lambda: np.arange(0))
    n_dropped: int = 0  # for missing values
    n_given: int = 0
    index: Any = None  # the labels of the user's rows, if they had any
    owns_x: bool = False  # whether x was made in encoding, so that a result may take it over
    family_is_given: bool = True  # and not a default, or inferred from y
    # If values are to be imputed. x is then filled without the response, as new rows are, so it can
    # judge a model. Methods run on `stacked()`.
    incomplete: Incomplete | None = None
    unstacked: "Design | None" = None  # of a stack: the design whose copies it holds
    unencoded: Table | None = None  # these rows as given, if a formula learned from them

    @property
    def n_rows(self) -> int:
        return len(self.y) if self.summary is None else int(self.summary.rows)

    @property
    def n_observations(self) -> int:
        """The rows, or the individuals of a frequency table."""
        if self.unstacked is not None:
            return self.unstacked.n_observations
        return self.count(slice(None)) if self.summary is None else self.n_rows

    def count(self, rows: Any) -> int:
        """The observations in some rows."""
        is_table = self.schema.weighting.weight_type == "frequency"
        return int(self.row_weights[rows].sum()) if is_table else len(self.y[rows])

    def weighted(self, weighting: Weighting) -> Self:
        if weighting is self.schema.weighting:
            return self
        return replace(self, schema=replace(self.schema, weighting=weighting))

    def counting_clusters(self) -> Self:
        """With the clusters of these rows counted, and no design effects of any others."""
        weighting = self.schema.weighting
        if self.clusters is None and weighting.effects is None:
            return self
        count = 0 if self.clusters is None else len(np.unique(self.clusters))
        return self.weighted(replace(weighting, n_clusters=count, effects=None))

    def nests_clusters(self) -> bool:
        """Whether no cluster lies in several of a Cox model's strata."""
        if self.clusters is None or self.strata is None:
            return True
        pairs = np.unique(self.clusters * (self.strata.max() + 1) + self.strata)
        return len(pairs) == self.schema.weighting.n_clusters

    def matched_sets(self) -> NDArray[np.int64] | None:
        """The strata, if they are so many and small that draws and folds must keep them whole."""
        if self.strata is None or not self.nests_clusters():
            return None
        count = len(np.unique(self.strata))
        units = self.schema.weighting.n_clusters or self.n_observations
        are_matched = count >= _MANY_STRATA and units < _SMALL_STRATUM * count
        return number_labels(self.strata) if are_matched else None

    def core(self) -> _core.Data:
        schema = self.schema
        rows = {"x": self.x, **self.vectors()} if self.summary is None else {}
        return _core.Data(
            family=schema.family,
            power=schema.power,
            **rows,
            summary=self.summary,
            **schema.rules(),
            **schema.weighting.core(),
            design_effects=schema.weighting.effects and schema.weighting.effects.of_stack(),
        )

    def stacked(self) -> "Design":
        """The imputed copies of the rows, each below the last. Without any, this design."""
        if self.incomplete is None:
            return self
        schema, count = self.schema, self.incomplete.count
        assert schema.gaps is not None
        check_cells(count * self.n_rows, self.x.shape[1], f"{count} imputations")
        x = np.empty((count * self.n_rows, self.x.shape[1]), order="F")
        incomplete = self.incomplete.drawn(self, schema.traits)
        for block, copy in zip(np.split(x, count), incomplete.copies, strict=True):
            block[:] = schema.encoder.encode(copy)
        rows = np.tile(self.kept_rows, count)
        check_finite(x, schema.column_names, rows, "A term has no value on the imputed columns.")
        gaps = Gaps.learn("impute", schema.gaps.counts, count, x)
        vectors = self.vectors(lambda values: np.concatenate([values] * count))
        if self.event is not None:  # each copy has risk sets of its own
            own = np.zeros(self.n_rows) if self.strata is None else self.strata
            vectors["strata"] = np.add.outer((own.max() + 1) * np.arange(count), own).ravel()
        return replace(
            self,
            **vectors,
            schema=replace(schema, gaps=gaps),
            x=x,
            kept_rows=rows,
            owns_x=True,
            incomplete=None,
            unstacked=replace(self, incomplete=incomplete),
        )

    def noting_dependencies(self, terms: Sequence[int], rows: Rows | None = None) -> "Design":
        """This design, with the relations among the columns of one model in its schema.

        With `rows`, only the terms' own columns are examined, and on those rows.
        """
        schema = self.schema
        chosen = schema._model_terms(terms)
        if rows is not None:
            chosen = {*terms, *(part for term, part in schema.prerequisites if term in terms)}
        is_chosen = np.zeros(len(schema.term_names), bool)
        is_chosen[list(chosen)] = True
        columns = is_chosen[schema.term_of_column].nonzero()[0]
        if not len(columns):
            return self
        if self.summary is not None:
            found = among_summary(self.summary, columns)
        else:
            if rows is None and self.event is not None:  # only these rows are in a risk set
                rows = np.flatnonzero(self.y >= self.y[self.event > 0].min())
            found = among_rows(self.x, np.arange(len(self.y)) if rows is None else rows, columns)
        if not found:
            return self
        merged = {each.columns: each for each in (*found, *schema.dependencies)}
        return replace(self, schema=replace(schema, dependencies=tuple(merged.values())))

    def schema_for(self, models: "_core.Models") -> Schema:
        """The schema, with the relations among the columns of each model that lacks full rank."""
        schema, starts = self.schema, models["term_starts"]
        are_forced_noted = self.summary is None or not schema.forced  # by `prepare`
        if len(schema.column_names) == len(schema.term_names) and are_forced_noted:
            return schema  # a term enters only if it adds rank
        widths = np.bincount(schema.term_of_column)[models["terms"]]
        lacking = np.diff(np.append(0, widths.cumsum())[starts])
        lacking = lacking - models["parameters"] // schema.n_predictors
        if not len(lacking):
            return schema

        def terms_of(model: int) -> list[int]:
            return list(models["terms"][starts[model] : starts[model + 1]].tolist())

        def known(terms: list[int]) -> int:
            columns = np.flatnonzero(np.isin(schema.term_of_column, terms))
            binding = tuple(design.schema._dependencies_of(columns))
            if binding not in ranks:
                ranks[binding] = count_independent(binding)
            return ranks[binding]

        # What a model lacks is counted from the one that lacks least, usually the empty one.
        ranks: dict[tuple[Dependency, ...], int] = {}
        least = terms_of(int(lacking.argmin()))
        design = self.noting_dependencies(least) if least or self.summary is not None else self
        lacking = lacking - lacking.min()
        base = known(least) if lacking.any() else 0
        for model in np.flatnonzero(lacking).tolist():
            if known(terms := terms_of(model)) < base + lacking[model]:
                design = design.noting_dependencies(terms)
        return design.schema

    def take_rows(self, rows: ArrayLike) -> "Design":
        """The same problem on some rows, given as positions in this design or as a mask."""
        chosen = np.asarray(rows)
        vectors = self.take(chosen).vectors()
        table = self.unencoded and self.unencoded.take(np.arange(len(self.y))[chosen])
        taken = replace(
            self, x=self.x[chosen], unencoded=table, kept_rows=self.kept_rows[chosen], **vectors
        )
        if self.incomplete is not None:
            taken = replace(taken, incomplete=self.incomplete.take(np.arange(len(self.y))[chosen]))
        return taken.counting_clusters()

    def expanded(self, counts: Floats) -> "Design":
        """Each row's (events, others) as two rows of a frequency table."""
        if self.weights is not None:
            raise ValueError("The trials say how much each row counts, so leave weights out.")
        rows, is_other = counts.nonzero()
        if not len(rows):
            raise ValueError("No row has a trial.")
        y = (is_other == 0).astype(np.float64)
        table = replace(self.take_rows(rows), y=y, weights=counts[rows, is_other])
        return table.weighted(replace(table.schema.weighting, weight_type="frequency"))

    def align(self, values: Any, name: str) -> NDArray[Any]:
        """Return a per-row argument's values for the rows of this design."""
        kept = per_row(values, name, self.n_given, self.index).take(self.kept_rows)
        missing = find_missing(kept)
        if missing.any():
            raise ValueError(f"{name} is missing at row {self.kept_rows[missing.argmax()]}.")
        return np.asarray(kept)

    def renumber(self, rows: Sequence[int] | NDArray[np.integer], name: str) -> Rows:
        """Turn positions in the user's data into positions here, without the rows not kept."""
        given = np.asarray(rows)
        if given.ndim != 1 or given.dtype.kind not in "iu":
            raise TypeError(f"{name} must hold lists of whole row numbers.")
        if len(given) and not 0 <= given[given.argmin()] <= given[given.argmax()] < self.n_given:
            raise ValueError(f"{name} must hold row numbers from 0 to {self.n_given - 1}.")
        renumbered: Rows = self._positions[given]
        return renumbered[renumbered >= 0]

    @cached_property
    def _positions(self) -> Rows:
        """Where each of the user's rows is in this design, or -1. One of trials has two places."""
        is_second = np.append(False, np.diff(self.kept_rows) == 0).astype(np.intp)
        positions = np.full((self.n_given, 1 + is_second.max()), -1, dtype=np.intp)
        positions[self.kept_rows, is_second] = np.arange(len(self.kept_rows))
        return positions

    def check_finite(self) -> None:
        """Name the columns that hold NaN or infinity. Needed only where the core reads no x."""
        check_finite(self.x, self.schema.column_names, self.kept_rows, GAP_REMEDY)

    def naming_errors(self) -> "_NamingErrors":
        """Turn the core's report of a NaN or an infinity into an error that names the columns."""
        return _NamingErrors(self)


@dataclass
class _NamingErrors:
    design: Design

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind is _core.NonFiniteValueError:
            self.design.check_finite()
