"""The arguments that several functions and estimators share, each described once."""

import inspect
import re
from collections.abc import Callable
from typing import Any, TypeVar

Public = TypeVar("Public", bound=Callable[..., Any])

_SHARED = """
    X: The predictors, as a frame, an array or a sparse matrix. Or a formula, with `data=`.
    y: The response, or the name of its column in `X`. Left out with a formula.
    K: The most steps. By default 10, or more where the data clearly ask for it.
    eps: The least by which a child must beat its parent.
    delta: How far a child may trail its best sibling.
    L: The most models kept at a step. None keeps all.
    criterion: What scores a model: "aic", "aicc", "bic", "ebic" or "ebicc".
    ebic_gamma: The gamma of "ebic" and "ebicc".
    separation: "keep" or "exclude" the models that separate the classes completely.
    B: The number of draws, or of complementary pairs of them.
    resampling: "bootstrap", "subsample" or "complementary_pairs".
    resample_fraction: A draw's size over the number of rows. By default 0.8 for the bootstrap,
        and otherwise 0.5.
    random_state: An integer, or a NumPy `Generator` or `RandomState`. By default a fresh seed,
        which the result records.
    strata: A label for each row. Each stratum gives its share of every draw. For cox it also has
        its own baseline hazard, and a column's name will do.
    weight_type: What `sample_weight` means: "frequency", "sampling", "precision" or "likelihood".
        By default "precision" for gaussian, and otherwise "sampling".
    dispersion: "auto" corrects scores for sampling weights, clusters and clearly overdispersed
        counts. A number divides the log-likelihood in scores instead: 1 is the plain likelihood.
    block_length: Draw runs of this many consecutive rows.
    resamples: Your own draws, as zero-based row numbers of the data as given.
    Delta: How far a model's score may trail the best.
    tau: The least mean stability of a plausible model's terms.
    max_models: The most models listed. The best are kept.
    effort: The work allowed for proving the list complete. 1 is about a second, and is the same
        work on every machine.
    completion: Whether exact search completes the list of models. False, with `criterion="aic"`,
        `Delta=2` and `tau=0.6`, is `multipath_aic`. With no plausible model, the best predicts.
    width: The subsets kept at each size.
    max_size: The most terms added to the forced ones. By default 50, or all if fewer.
    time_limit: Seconds after which the best models so far are returned, with a warning.
    size: The number of terms in a subset. By default cross-validation chooses it.
    cv: A number of shuffled folds (10), a splitter, or (training, held-out) row numbers.
    one_standard_error: Choose the simplest candidate within one standard error of the best.
    power: For tweedie, the power of the mean in the variance, from 1.05 to 1.99. By default 1.5.
    force: Exact names of the terms that are in every model.
    exclude: Exact names of the terms that are in no model.
    feature_groups: `{"name": [columns]}`. The columns become one term of that name.
    never_together: Tuples of names. A model holds at most one term of each.
    requires: `{"term": [terms]}`. The term is only in models that hold those.
    costs: `{"term": cost}`. A term that is not listed is free.
    budget: The most that a model's terms may cost, with the forced ones.
    signs: `{"term": +1 or -1}`. A model counts only if these have these signs, where present.
    missing: "error"; "drop" to leave out the rows with missing values; "indicate" to give gaps a
        level or an indicator; or "impute" for multiple imputation.
    imputations: How many to draw (10), or a list of completed copies of X.
    unseen: For a factor's level that the training rows lacked: "average" predicts as their mix of
        levels would, with a warning, and "error" refuses.
    class_weight: A positive weight for each label, or "balanced" to give every class the same
        total. It multiplies `sample_weight`.
    n_jobs: Threads, which never change the answer. By default the cores that the process may
        use, capped by `OMP_NUM_THREADS`.
    progress: Whether to show a progress bar. By default a terminal or a notebook gets one once
        the run has lasted a second.
    **options: What describes the data, as `fit` lists it: `family`, `weights`, `weight_type`,
        `clusters`, `dispersion`, `offset`, `force`, `exclude`, `feature_groups`, the constraints,
        `missing`, `imputations` and `data`.
"""
_ENTRY = re.compile(r"^(    \**(\w+): .*(?:\n+        .*)*)", re.MULTILINE)
_GLOSSARY = {name: entry for entry, name in _ENTRY.findall(_SHARED)}


def documented(public: Public) -> Public:
    """Complete a docstring's `Args:`, which in the source lists only what is particular to it."""
    if public.__doc__:  # python -OO has none
        summary, *sections = re.split(r"\n\n(?=\w+:\n)", inspect.cleandoc(public.__doc__))
        own = sections.pop(0) if sections and sections[0].startswith("Args:") else ""
        entries = _GLOSSARY | {name: entry for entry, name in _ENTRY.findall(own)}
        listed = "\n".join(entries[name] for name in inspect.signature(public).parameters)
        public.__doc__ = "\n\n".join((summary, f"Args:\n{listed}", *sections))
    return public
