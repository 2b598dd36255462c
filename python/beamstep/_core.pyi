"""The compiled core. cpp/include/beamstep documents each call; terms and columns are numbers.

Bad input raises ValueError. Calls release the GIL, and Ctrl-C interrupts them.
"""

from collections.abc import Callable, Sequence
from typing import Any, NotRequired, TypedDict

import numpy as np
from numpy.typing import ArrayLike, NDArray

_Floats = NDArray[np.float64]
_Integers = NDArray[np.int32]
_Offsets = NDArray[np.int64]

instruction_level: str

class NonFiniteValueError(ValueError):
    """X holds a NaN or an infinity."""

class Summary:
    """Can be pickled."""

    rows: float
    distinct_rows: float
    origin: _Floats
    factor: _Floats

class Data:
    """Borrows its arrays. A float64 x of any layout is not copied."""

    def __init__(
        self,
        *,
        family: str,
        x: ArrayLike | None = None,
        y: ArrayLike | None = None,
        event: ArrayLike | None = None,
        weights: ArrayLike | None = None,
        offset: ArrayLike | None = None,
        start: ArrayLike | None = None,
        strata: ArrayLike | None = None,
        power: float | None = None,
        summary: Summary | None = None,
        term_of_column: ArrayLike | None = None,
        forced: Sequence[int] = (),
        excluded: Sequence[int] = (),
        prerequisites: Sequence[tuple[int, int]] = (),
        requirements: Sequence[tuple[int, int]] = (),
        never_together: Sequence[Sequence[int]] = (),
        costs: Sequence[float] = (),
        budget: float | None = None,
        signs: Sequence[tuple[int, int]] = (),
        term_names: Sequence[str] = (),
        weight_type: str | None = None,
        clusters: ArrayLike | None = None,
        dispersion: float | None = None,
        design_effects: object = None,  # with the attributes of the core's DesignEffects
    ) -> None: ...

class Control:
    def __init__(
        self,
        *,
        threads: int = 1,
        progress: Callable[[float], object] | None = None,
        memory_limit: int = ...,
    ) -> None: ...

class Scoring:
    def __init__(self, *, criterion: str, ebic_gamma: float, separation: str) -> None: ...

class PathOptions:
    def __init__(
        self, *, K: int | None, eps: float, delta: float, L: int | None, scoring: Scoring
    ) -> None: ...

class DrawOptions:
    def __init__(
        self,
        *,
        resampling: str,
        B: int,
        fraction: float | None,
        seed: int,
        strata: ArrayLike | None = None,
        clusters: ArrayLike | None = None,
        block_length: int = 0,
        resamples: Sequence[ArrayLike] = (),
    ) -> None: ...
    @property
    def count(self) -> int: ...

class Models(TypedDict):
    """One entry a model. Model i holds terms[term_starts[i]:term_starts[i + 1]].

    Its columns are sliced alike by column_starts, and so are the rows of coefficients.
    A search that gives no coefficients has no columns, and NaN intercepts.
    """

    terms: _Integers
    term_starts: _Offsets
    parent: _Integers
    parameters: _Integers
    log_likelihood: _Floats
    deviance: _Floats
    score: _Floats
    aic: _Floats
    bic: _Floats
    perfect: NDArray[np.bool_]
    unbounded: NotRequired[NDArray[np.bool_]]  # files of version 1 lack this and the next
    shrunk: NotRequired[dict[str, _Floats]]  # as in Fit, by an unbounded model's position
    columns: _Integers
    column_starts: _Offsets
    coefficients: _Floats  # len(columns) x predictors
    intercepts: _Floats  # models x predictors

class Forest(TypedDict):
    models: Models
    steps: _Offsets  # steps x (parents, candidates, survivors, cut)
    stop_reason: str  # a name of beamstep::StopReason
    rejected: int
    K: int
    larger_is_better: bool
    score_bound: float

class Selective(TypedDict):
    """beamstep::Selective, with an entry of each array for each truncation."""

    refusal: str
    is_unfinished: bool
    freedom: float
    multiplicity: float
    targets: _Integers
    dimensions: _Integers
    estimates: _Floats
    standard_errors: _Floats
    pieces: _Floats
    piece_starts: _Integers

class Fit(TypedDict):
    columns: _Integers
    coefficients: _Floats  # (1 + columns) x predictors, the intercept first
    covariance: _Floats  # of coefficients.ravel()
    aliased: _Integers  # columns of x
    unbounded: _Integers  # positions in coefficients.ravel()
    shrunk: NotRequired[_Floats]  # what predicts in place of coefficients.ravel(); often empty
    rank: int
    parameters: int
    observations: float
    log_likelihood: float
    deviance: float
    aic: float
    bic: float
    dispersion: float
    robust_units: NotRequired[float]  # files of version 1 lack this and the next
    overdispersion: NotRequired[float]
    between: NotRequired[_Floats]  # if pooled in Python: the covariance that is due to the gaps
    freedom: NotRequired[_Floats]  # and each coefficient's degrees of freedom
    perfect: bool

class Plausible(TypedDict):
    models: _Integers
    weights: _Floats
    mean_stability: _Floats
    best_score: float

# (failure or "", deepest frontier as models x size terms, best first; holds a perfect fit)
_Draw = tuple[str, _Integers, bool]

def freeze(value: object) -> None:
    """Make an array read-only, or every array within nested tuples and dicts."""

def duplicate_terms(data: Data, control: Control) -> list[tuple[int, int]]: ...
def models_to_average(rules: Data, term_sets: Sequence[Sequence[int]]) -> list[int]: ...
def build_paths(data: Data, options: PathOptions, control: Control) -> Forest: ...
def good_models(
    data: Data, paths: PathOptions, Delta: float, max_models: int, effort: float, control: Control
) -> tuple[Forest, tuple[_Integers, ...]]:
    """The forest of select, and the terms of each of its groups."""

def draw_counts(options: DrawOptions, rows: int, draw: int) -> _Integers: ...
def search_draws(
    data: Data, options: PathOptions, draws: DrawOptions, first: int, last: int, control: Control
) -> list[_Draw]: ...
def search_summaries(
    data: Data, options: PathOptions, summaries: Sequence[Summary], control: Control
) -> list[_Draw]: ...
def score_draws(
    draws: Sequence[_Draw], terms: int, forced: Sequence[int], resampling: str
) -> tuple[_Floats, _Floats]:
    """Return pi and its Monte Carlo standard error, by term."""

def plausible_models(
    models: Models, pi: ArrayLike | None, Delta: float, tau: float, keeps_best: bool
) -> Plausible: ...
def score_weights(scores: ArrayLike) -> _Floats: ...
def beam_search(
    data: Data, width: int, max_size: int | None, scoring: Scoring, control: Control
) -> Forest: ...
def best_subset(
    data: Data,
    max_size: int | None,
    n_best: int,
    time_limit: float | None,
    scoring: Scoring,
    control: Control,
) -> Forest: ...
def exact_models(
    data: Data,
    Delta: float,
    max_size: int | None,
    time_limit: float | None,
    scoring: Scoring,
    control: Control,
) -> Forest: ...

# (the columns in use, candidates x (1 + those columns) x predictors with the intercept first)
_Path = tuple[_Integers, _Floats]

def mean_coefficients(
    models: Models, scores: ArrayLike, spans: Sequence[Sequence[int]]
) -> tuple[_Path, _Floats]:
    """Return each span's mean under the weights exp(-score / 2), and each model's weight."""

def bagged_stepwise(data: Data, draws: DrawOptions, max_size: int, control: Control) -> _Path: ...
def complete_subsets(
    data: Data, max_subsets: int, max_size: int, seed: int, control: Control
) -> _Path: ...
def refit_path(data: Data, term_sets: Sequence[Sequence[int]], control: Control) -> _Path: ...

class PooledCandidates(TypedDict):
    sizes: NotRequired[_Integers]
    penalties: NotRequired[_Floats]
    priors: _Floats
    columns: NDArray[np.integer]
    coefficients: _Floats  # candidates x (1 + columns) x predictors
    inclusion: _Floats  # candidates x columns

class PooledBeam(TypedDict):
    parts: list[PooledCandidates]  # the beams', then those of ridge on all terms if it was fitted
    relaxed: NotRequired[int]  # how many of the beams' candidates, the last, are relaxed
    lowest: _Floats | None
    highest: _Floats | None

class Weighting(TypedDict):
    weights: _Floats
    lower: _Floats  # the fences of all columns, or of none
    upper: _Floats
    dispersion: float

def pooled_beam(
    data: Data, width: int, max_size: int | None, with_ridge: bool, control: Control
) -> PooledBeam: ...
def pool(
    beam: PooledBeam,
    data: Data,
    folds: Sequence[tuple[PooledBeam, ArrayLike, Data]] | None,
    control: Control,
) -> Weighting:
    """A fold has its candidates, its held-out rows of `data`, and those rows as it encodes them.

    Without folds, all of `data` is validation rows.
    """

def cross_validate_pooled(
    data: Data,
    splits: Sequence[tuple[ArrayLike, ArrayLike]],
    width: int,
    max_size: int | None,
    with_ridge: bool,
    control: Control,
) -> tuple[PooledBeam, Weighting]: ...
def fit_each(data: Data, term_sets: Sequence[Sequence[int]], control: Control) -> list[Fit]: ...
def condition_on_selection(
    data: Data,
    models: Models,
    position: int,
    control: Control,
    *,
    search: PathOptions,
    by_size: bool,
    exact: bool,
    Delta: float,
    most_work: float | None,
) -> Selective: ...
def selective_intervals(selective: Selective, level: float) -> _Floats:
    """Return truncations x (lower, upper, p-value)."""

def checksum(values: NDArray[Any]) -> int:
    """Of a matrix of 8-byte values. It depends on their order in memory."""

def design_effects(data: Data, control: Control) -> tuple[float, list[float], list[int], float]: ...
def inverse_link(family: str, linear: ArrayLike) -> _Floats:
    """Map rows x predictors to rows x 1 means, or to rows x classes for multinomial."""

def baseline_hazards(
    data: Data, models: ArrayLike, control: Control
) -> tuple[_Floats, _Floats, _Floats]:
    """Of models x (1 + all columns): each event time's stratum, the times, and the log hazards."""

def expected_events(data: Data, models: ArrayLike) -> _Floats:
    """By row, under the first of `models`, which are as in `baseline_hazards`."""

def checked_response(data: Data) -> _Floats:
    """Check the data's response, and give y with its rounding corrected. It needs no x."""

def unit_deviances(family: str, y: ArrayLike, mean: ArrayLike, shape: float) -> _Floats:
    """Each row's deviance. `shape` is the negative binomial's theta, or Tweedie's power."""

def summarise(chunk: Data, control: Control) -> Summary: ...
def summarise_draws(
    chunk: Data, draws: DrawOptions, first_row: int, total_rows: int, control: Control
) -> list[Summary]: ...
def merge(first: Summary, second: Summary) -> Summary: ...
