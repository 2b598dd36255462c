"""From what the user passes to a Design."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any, TypedDict, Unpack

import numpy as np

from beamstep.families import FAMILIES
from beamstep.inputs.arguments import check_choice, check_keywords, listing
from beamstep.inputs.columns import Columns
from beamstep.inputs.constraints import read_constraints
from beamstep.inputs.design import Design, Schema
from beamstep.inputs.exposure import log_exposure
from beamstep.inputs.expression import Expression
from beamstep.inputs.formula import Formula, has_times, has_trials
from beamstep.inputs.gaps import KEEPING, Gaps
from beamstep.inputs.imputation import Incomplete
from beamstep.inputs.indexes import generated_indexes
from beamstep.inputs.lazy import refuse_chunked
from beamstep.inputs.response import (
    check_informative,
    check_power,
    code_response,
    count_outcomes,
    finite_numbers,
    infer_family,
    is_paired,
    learn_classes,
    split_response,
)
from beamstep.inputs.rows import check_weights, missing_by_column, read_per_row
from beamstep.inputs.sample import Sample
from beamstep.inputs.strata import Strata
from beamstep.inputs.tables import Floats, Mask, Rows, Table, as_table, check_unique, row_labels
from beamstep.inputs.terms import Terms, arrange_terms
from beamstep.inputs.trials import allow_for_overdispersion
from beamstep.inputs.variables import Levels, find_missing, has_missing
from beamstep.inputs.weighting import Weighting, number_labels
from beamstep.metrics import Observed


class DataOptions(TypedDict, total=False):
    """The options that every search and fit takes. docs/data.md describes them."""

    family: str | None
    power: float | None
    weights: Any
    weight_type: str | None
    clusters: Any
    dispersion: float | str
    offset: Any
    exposure: Any
    trials: Any
    strata: Any
    force: Iterable[str] | None
    exclude: Iterable[str] | None
    feature_groups: Mapping[str, Iterable[str]] | None
    never_together: Iterable[Iterable[str]] | None
    requires: Mapping[str, Iterable[str]] | None
    costs: Mapping[str, float] | None
    budget: float | None
    signs: Mapping[str, int] | None
    missing: str
    imputations: Any
    data: Any


def prepare(X: Any, y: Any = None, **options: Unpack[DataOptions]) -> Design:
    """Check and encode X and y, or a formula in X and its `data`."""
    if options.get("family") is None:
        options = _implying_family(X, options)
    family, policy = check_options(options)
    infers = options.get("family", family) is None
    if is_survival(X, y, options):
        family = infer_family(None)
    elif options.get("strata") is not None:
        raise ValueError(
            "strata give a Cox model its baselines, or share out the draws. This is no Cox model "
            "and nothing is drawn, so leave them out, or force the column in as a factor."
        )
    table = _read_table(X, y, options.get("data"))
    index = row_labels(y) if table.index is None else table.index

    given = {
        name: values
        for name in ("weights", "offset", "exposure", "trials", "strata")
        if (values := options.get(name)) is not None
    }
    responses = FAMILIES[family].response_parts
    if not isinstance(X, str):
        parts = split_response(y, family)
        responses = ("start", *responses) if len(responses) > 1 else ("events", *responses)
        responses = responses[-len(parts) :]
        given.update(zip(responses, parts, strict=True))
    vectors = {name: read_per_row(values, name, table, index) for name, values in given.items()}
    given["clusters"] = clusters = options.get("clusters")
    sample = Sample(table, vectors, np.arange(len(table)), policy)
    sample.drop_weightless()
    if len(sample.rows) == 0:
        raise ValueError("All weights are zero. At least two rows need a positive weight.")

    encoder: Columns | Formula
    coded: dict[str, Any] = {}
    if isinstance(X, str):
        available = _unspent(table, given)
        encoder, terms, x, coded = _encode_formula(X, sample, available, family, options)
        parts, response_names = encoder.response(sample.table), encoder.responses
        offset = encoder.offset(sample.table, sample.rows)
    else:
        encoder, terms, x = _encode_columns(sample, choose_predictors(table, given), options)
        parts = [sample.vectors[name] for name in responses]
        response_names = tuple(map(name_of, map(given.get, responses), responses))
        offset = None

    rows, vectors = sample.rows, sample.vectors
    weights = None
    if "weights" in vectors:
        weights = Weighting.read(options).checked(check_weights(vectors["weights"], rows), rows)
    if "offset" in vectors:
        offset = finite_numbers(vectors["offset"], "offset", rows) + (
            0 if offset is None else offset
        )
    if "exposure" in vectors:
        offset = log_exposure(vectors["exposure"], rows) + (0 if offset is None else offset)
    counts = None
    if "trials" in vectors or (len(parts) > 1 and FAMILIES[family].response == "binary"):
        counts = count_outcomes(parts, vectors.get("trials"), rows)
        if not counts.any(axis=0).all():
            raise ValueError("y has only one class: the trials need both events and others.")
        parts = [np.sign(counts[:, 0])]  # until the rows are expanded
    if infers and len(parts) == 1:
        family = infer_family(parts[0])
    if offset is not None and FAMILIES[family].predictor_per_class:
        raise ValueError(f"family={family!r} takes no offset. Leave it out.")
    classes = learn_classes(parts[0], family) if counts is None else (0, 1)
    observed = Observed(
        **code_response(parts, family, classes, rows), weights=weights, offset=offset
    )
    check_informative(observed, family)
    strata = Strata()
    if observed.event is not None:
        strata, numbers = Strata.learn(_strata(encoder, sample, given), observed.event, rows)
        observed = replace(observed, strata=numbers)

    cells: list[tuple[int, Rows]] = []
    learned_from = None
    if isinstance(encoder, Formula):
        encoder = encoder.with_shares(coded, weights)
        cells = [] if encoder.gaps == "impute" else list(encoder.with_empty_cells(coded))
        learned_from = sample.table if encoder.depends_on_rows else None
    else:
        encoder = encoder.with_shares(lambda own: _known_means(x[:, own], weights))
    schema = make_schema(family, encoder, terms, classes, response_names, options)
    design = Design(
        **observed.vectors(),
        schema=replace(schema, strata=strata) if strata != schema.strata else schema,
        x=x,
        kept_rows=rows,
        n_dropped=sample.n_dropped,
        n_given=len(table),
        index=index,
        owns_x=x is not table.values and x.base is None,
        family_is_given=options.get("family") is not None,
        unencoded=learned_from,
    )
    if clusters is not None:
        labels = table.column(clusters) if isinstance(clusters, str) else clusters
        design = replace(design, clusters=number_labels(design.align(labels, "clusters")))
        design = design.counting_clusters()
    if policy in KEEPING:
        design = _keeping_gaps(design, sample, table, options.get("imputations"))
        if counts is not None and design.incomplete is not None:
            raise ValueError(
                "A row's trials can't each get an imputed value. Pass missing='indicate'."
            )
    # What is known before any search holds for every method, the penalised ones too.
    for source, examples in cells:
        term = int(terms.of_source[source])
        is_grouped = options.get("feature_groups") is not None  # a cell's rows may then differ
        design = design.noting_dependencies([term], np.arange(len(x)) if is_grouped else examples)
    design = design.noting_dependencies(()) if schema.forced else design
    return design if counts is None else allow_for_overdispersion(design.expanded(counts))


def _implying_family(X: Any, options: DataOptions) -> DataOptions:
    """Trials and exposures have no meaning in the default family."""
    if options.get("trials") is not None or (isinstance(X, str) and has_trials(X)):
        return options | {"family": "binomial"}
    return options if options.get("exposure") is None else options | {"family": "poisson"}


def _known_means(indicators: Floats, weights: Floats | None) -> Floats:
    """Over the rows that have a level."""
    known = ~np.isnan(indicators[:, 0]) * (1.0 if weights is None else weights)
    return np.asarray(known @ np.nan_to_num(indicators) / known.sum())


def check_options(options: DataOptions) -> tuple[str, str]:
    """Return the family, gaussian if it is left open, and the policy for missing values."""
    check_keywords(options, DataOptions.__optional_keys__)
    given = options.get("family")
    family = "gaussian" if given is None else check_choice(given, "family", FAMILIES)
    for name, kinds in (("exposure", ("count", "amount")), ("trials", ("binary",))):
        if options.get(name) is not None and FAMILIES[family].response not in kinds:
            takers = [each.name for each in FAMILIES.values() if each.response in kinds]
            raise ValueError(f"{name} is for the family {listing(takers)}, not {family!r}.")
    policy = check_choice(options.get("missing", "error"), "missing", ("error", "drop", *KEEPING))
    if options.get("imputations") is None:
        return family, policy
    if policy in ("drop", "indicate"):
        raise ValueError(f"imputations fill the gaps, so leave out missing={policy!r}.")
    return family, "impute"


def _keeping_gaps(design: Design, sample: Sample, whole: Table, imputations: Any) -> Design:
    """Learn how new rows are filled, and impute the training rows if that is the policy."""
    schema, table, encoder = design.schema, sample.table, design.schema.encoder
    if isinstance(encoder, Formula):
        predictors = encoder.predictors(table)
    else:
        excluded = np.isin(schema.term_of_column, schema.excluded)
        predictors = encoder.required(np.flatnonzero(~excluded))
    missing = missing_by_column(table)
    counts = {name: int(missing[name].sum()) for name in predictors if name in missing}
    if sample.policy == "impute":
        incomplete = Incomplete.read(imputations, whole, table, sample.rows, predictors)
    if sample.policy == "indicate" or not counts:
        gaps = Gaps.learn(sample.policy, counts, 0, design.x)
        return replace(design, schema=replace(schema, gaps=gaps))
    if schema.weighting.weight_type == "frequency":
        raise ValueError(
            "The individuals in a row of a frequency table can't each get an imputed value. "
            "Expand the rows, or pass missing='indicate'."
        )
    unfitted = replace(schema, gaps=Gaps("impute", counts, incomplete.count, np.empty(0)))
    stack = replace(design, schema=unfitted, incomplete=incomplete).stacked()
    assert stack.unstacked and stack.schema.gaps
    x = stack.schema.gaps.completed(design.x)
    own = design.vectors(np.copy)  # a result keeps this design whole
    return replace(stack.unstacked, **own, schema=stack.schema, x=x, owns_x=True)


def is_survival(X: Any, y: Any, options: DataOptions) -> bool:
    """Whether y is a time with an event: by the family or, if that is left open, by its form."""
    if options.get("family", "gaussian") is None:
        return has_times(X) if isinstance(X, str) else is_paired(y)
    return FAMILIES[check_options(options)[0]].is_survival


def choose_predictors(table: Table, given: Mapping[str, Any]) -> tuple[str, ...]:
    predictors = _unspent(table, given)
    if not predictors:
        raise ValueError("There are no columns to choose from. X needs at least one.")
    return predictors


def make_schema(
    family: str,
    encoder: Columns | Formula,
    terms: Terms,
    classes: Levels | None,
    response_names: tuple[str, ...],
    options: DataOptions,
) -> Schema:
    offset = options.get("offset")
    column_names, term_of_column = encoder.column_names(), terms.of_source
    if isinstance(encoder, Formula) or encoder.is_expanded:
        check_unique(column_names, "column")
        term_of_column = np.repeat(term_of_column, np.array(encoder.widths(), dtype=np.intp))
    term_of_column.setflags(write=False)
    return Schema(
        family=family,
        column_names=column_names,
        term_names=terms.names,
        term_of_column=term_of_column,
        encoder=encoder,
        forced=terms.forced,
        excluded=terms.excluded,
        prerequisites=terms.prerequisites,
        constraints=read_constraints(options, terms, column_names, term_of_column),
        weighting=Weighting.read(options),
        power=check_power(options.get("power"), family),
        classes=classes,
        response_names=response_names,
        has_offset=offset is not None,
        offset_column=_column_name(offset),
        has_exposure=options.get("exposure") is not None,
        exposure_column=_column_name(options.get("exposure")),
        trials_column=_column_name(options.get("trials")),
    )


def _strata(
    encoder: Columns | Formula, sample: Sample, given: Mapping[str, Any]
) -> Iterator[tuple[Expression, Any]]:
    """Those of a formula and of strata=, each with its values."""
    for variable in encoder.strata if isinstance(encoder, Formula) else ():
        yield variable, variable.evaluate(sample.table)
    if "strata" in given:
        name = name_of(given["strata"], "strata")
        yield Expression(name, (name,)), sample.vectors["strata"]


def _column_name(given: Any) -> str | None:
    return given if isinstance(given, str) else None


def _unspent(table: Table, given: Mapping[str, Any]) -> tuple[str, ...]:
    """The columns that are not named as y, or as another argument with a value for each row."""
    spent = {values for values in given.values() if isinstance(values, str)}
    return tuple(name for name in table.names if name not in spent) if spent else table.names


def _drop_incomplete(sample: Sample, missing: Mapping[str, Mask]) -> bool:
    """Say whether rows went."""
    holes = sample.drop_incomplete(missing)
    if len(sample.rows) == 0:
        worst = sorted(holes, key=lambda name: -holes[name].sum())
        raise ValueError(
            f"Every row has a missing value, most often in {listing(worst, 3)}. "
            "Fill or exclude those columns."
        )
    if len(sample.rows) == 1:
        raise ValueError("The data has only 1 usable row (1 sample). A fit needs two.")
    return bool(holes)


def _read_table(X: Any, y: Any, data: Any) -> Table:
    if not isinstance(X, str):
        if data is not None:
            raise TypeError("data= goes with a formula. Pass a formula in place of X and y.")
        table = as_table(X)
    elif data is None or y is not None:
        if data is None:
            refuse_chunked(X, "X")
        raise TypeError("A formula takes its rows from data=, and no y: ('y ~ a + b', data=frame).")
    else:
        table = as_table(data, "data")
    if len(table) == 0:
        raise ValueError("The data has no rows.")
    return table


def name_of(values: Any, default: str) -> str:
    name = values if isinstance(values, str) else getattr(values, "name", None)
    return name if isinstance(name, str) and name else default


def arrange(sources: tuple[str, ...], parts: list[tuple[int, int]], options: DataOptions) -> Terms:
    groups, force = options.get("feature_groups"), options.get("force")
    # A formula's dot has passed over them already, so any that it has were asked for.
    indexes = generated_indexes(sources) if options.get("data") is None else ()
    return arrange_terms(sources, parts, groups, force, options.get("exclude"), indexes)


def _encode_columns(
    sample: Sample, predictors: tuple[str, ...], options: DataOptions
) -> tuple[Columns, Terms, Floats]:
    terms = arrange(predictors, [], options)
    sample.table = table = sample.table.select(predictors)
    excluded = [predictors[source] for source in terms.excluded_sources()]
    # The core finds a NaN among numbers as it reads them, which saves a pass.
    left_to_core = sample.policy == "error" and not any(
        map(has_missing, map(table.column, table.other_than_numbers))
    )
    missing = {} if left_to_core else missing_by_column(table)
    for name in excluded:
        missing.pop(name, None)
    _drop_incomplete(sample, {} if sample.policy in KEEPING else missing)
    encoder = Columns.learn(sample.table, excluded)
    if sample.policy == "indicate":  # the rows that went may have had a column's only gaps
        left = [name for name in missing if has_missing(sample.table.column(name))]
        encoder = encoder.indicating(sample.table, left)
    return encoder, terms, encoder.encode(sample.table)


def _encode_formula(
    text: str, sample: Sample, available: tuple[str, ...], family: str, options: DataOptions
) -> tuple[Formula, Terms, Floats, dict[str, Any]]:
    """Also return the variables' coded values."""
    if indexes := generated_indexes(available):
        available = tuple(name for name in available if name not in indexes)
    formula = Formula.parse(text, sample.table.names, available, family)
    terms = arrange(formula.term_names(), formula.parts(), options)
    formula = formula.without(terms.excluded_sources())
    if sample.policy in KEEPING:
        formula = replace(formula, gaps=sample.policy)
    sources = set(formula.sources())
    sample.table = sample.table.select([name for name in sample.table.names if name in sources])
    _drop_incomplete(sample, formula.missing(sample.table))
    learned, values = formula.learn(sample.table)

    def holes() -> dict[str, Mask]:
        found = {name: find_missing(values[name]) for name in sorted(values.keys() - sources)}
        for variable in formula.variables if formula.gaps else ():
            if variable.name in found:  # only a gap in its columns can be imputed
                lacking = [find_missing(sample.table.column(name)) for name in variable.sources]
                found[variable.name] &= (formula.gaps == "impute") & ~np.any(lacking, axis=0)
        return found

    # A transform can make more: the logarithm of a negative number, say.
    if _drop_incomplete(sample, holes()):
        first = learned
        learned, values = formula.learn(sample.table)
        if any(map(np.any, holes().values())):  # cut() at quantiles loses a row each time it learns
            learned, values = first.learn(sample.table, again=False)
    terms = terms.requiring((curve.term, curve.line) for curve in learned.curves)
    if learned.is_plain() and isinstance(sample.table.values, np.ndarray):
        return learned, terms, sample.table.select(learned.term_names()).values, {}
    coded = learned.coded(values)
    x = learned.assemble(coded, len(sample.table))
    return learned, terms, x, coded
