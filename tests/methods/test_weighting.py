"""Kinds of weight, clusters and overdispersion. parity/test_robust.py checks errors against R."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import beamstep as bs
from beamstep import _core
from beamstep.command import main

FAMILIES = ("gaussian", "binomial", "poisson", "negative_binomial", "multinomial", "cox")
pytestmark = pytest.mark.filterwarnings("ignore::beamstep.BeamstepWarning")


def respond(linear, family, random):
    if family == "gaussian":
        return linear + random.standard_normal(len(linear))
    if family in ("binomial", "multinomial"):
        cuts = [0] if family == "binomial" else [-0.7, 0.7]
        return np.digitize(linear + random.logistic(size=len(linear)), cuts)
    if family == "cox":
        time = np.ceil(4 * random.exponential(np.exp(-linear)))
        return np.column_stack((time, random.random(len(linear)) < 0.8))
    spread = random.gamma(2, 0.5, len(linear)) if family == "negative_binomial" else 1
    return random.poisson(spread * np.exp(0.5 + 0.7 * linear))


def problem(family, rows=120, columns=6, seed=0, size=1):
    """Two real terms. With clusters of `size`, the even columns and some noise are shared."""
    random = np.random.default_rng(seed)
    clusters = np.arange(rows) // size
    x = random.standard_normal((rows, columns))
    x[:, ::2] = x[clusters, ::2]
    shared = random.standard_normal(rows)[clusters] if size > 1 else 0
    y = respond(x[:, 0] - 0.7 * x[:, 1] + shared, family, random)
    return pd.DataFrame(x).add_prefix("x"), y, clusters, random


def table(family, **options):
    """A frequency table as the arguments of a call, and its expanded rows as those of another."""
    X, y, _, random = problem(family, rows=50)
    counts = random.integers(0, 6, len(y))
    each, options = np.repeat(np.arange(len(y)), counts), options | {"family": family}
    frequencies = {"X": X, "y": y, "weights": counts, "weight_type": "frequency"}
    by_row = {name: value[each] for name, value in options.items() if np.ndim(value)}
    return frequencies | options, {"X": X.iloc[each], "y": y[each]} | options | by_row


def assert_same_forest(first, second):
    assert list(first.all_models["variables"]) == list(second.all_models["variables"])
    assert_allclose(first.scores, second.scores, rtol=0, atol=1e-5)


@pytest.mark.parametrize("family", FAMILIES)
def test_a_frequency_table_gives_the_result_of_its_expanded_rows(family):
    calls = table(family)
    found, expected = (bs.multipath_aic(**c, criterion="bic", B=8, random_state=1) for c in calls)
    assert_same_forest(found.forest, expected.forest)
    assert_allclose(found.stability.pi, expected.stability.pi, atol=1e-12)
    assert found.forest.n_rows == expected.forest.n_rows
    assert_same_forest(*(bs.exact_models(**call, criterion="aicc", Delta=5) for call in calls))
    assert_allclose(*(bs.fit(**call).coefficients() for call in calls), rtol=1e-5, atol=1e-9)


@pytest.mark.parametrize("resampling", ["subsample", "complementary_pairs"])
@pytest.mark.parametrize("labels", ["strata", "clusters"])
def test_frequencies_combine_with_labels(resampling, labels):
    calls = table("binomial", **{labels: np.arange(50) % (3 if labels == "strata" else 20)})
    found, expected = (
        bs.multipath_aic(**call, resampling=resampling, B=4, random_state=1) for call in calls
    )
    assert_same_forest(found.forest, expected.forest)
    assert_allclose(found.stability.pi, expected.stability.pi, atol=1e-12)


@pytest.mark.parametrize(
    ("method", "family"),
    [
        (bs.beam_search, "binomial"),
        (bs.pooled_beam, "gaussian"),
        (bs.bagged_stepwise, "gaussian"),
        (bs.relaxed_lasso, "gaussian"),
    ],
)
def test_folds_take_individuals(method, family):
    calls = table(family)
    found, expected = (bs.cross_validate(method, **call, folds=4, random_state=2) for call in calls)
    assert_allclose(found.predict(calls[0]["X"]), expected.predict(calls[0]["X"]), atol=1e-5)


def test_a_pooled_beam_of_classes_takes_individuals_as_closely_as_it_fits():
    calls = table("binomial")
    found, expected = (
        bs.cross_validate(bs.pooled_beam, **call, folds=4, random_state=2) for call in calls
    )
    assert_allclose(found.predict(calls[0]["X"]), expected.predict(calls[0]["X"]), atol=1e-3)


def test_a_small_table_has_its_individuals_degrees_of_freedom():
    X = pd.DataFrame({"a": [0, 0, 1, 1] * 2, "b": [0, 1, 0, 1] * 2})
    y, counts = np.repeat([0, 1], 4), np.array([9, 3, 4, 2, 1, 7, 6, 3]) * 500_000_000
    options = {"family": "binomial", "weights": counts, "weight_type": "frequency"}
    result = bs.multipath_aic("y ~ a * b", data=X.assign(y=y), **options, random_state=0)
    assert result.model(0).variables == ("a", "b", "a:b")
    assert result.model(0).n_rows == counts.sum()
    # Woolf's error of the log odds ratio of odds ratios.
    assert_allclose(result.model(0).standard_errors["a:b"], np.sum(1 / counts) ** 0.5, rtol=1e-6)
    validated = bs.cross_validate(bs.fit, X, y, **options, random_state=0)
    assert_allclose(validated.predict(X), bs.fit(X, y, **options).predict(X))


def test_efron_ties_of_large_counts():
    X, y, _, random = problem("cox", rows=12, columns=2)
    counts = random.integers(500, 3000, len(y))
    each = np.repeat(np.arange(len(y)), counts)
    options = {"family": "cox", "weight_type": "frequency"}
    found, expected = (
        bs.fit(X, y, weights=counts, **options),
        bs.fit(X.iloc[each], y[each], **options),
    )
    assert_allclose(found.bic, expected.bic, rtol=1e-10)
    assert_allclose(found.coefficients(), expected.coefficients(), rtol=1e-6, atol=1e-12)
    huge = bs.fit(X, y, weights=counts * 10**7, **options)
    assert_allclose(huge.coef, found.coef, rtol=0.01)


@pytest.mark.parametrize("resampling", ["bootstrap", "subsample", "complementary_pairs"])
def test_draws_from_billions_vary_as_draws_of_individuals_do(resampling):
    """In a balanced table, a draw's likelihood ratio for the term is a multiple of chi-squared."""
    from scipy.stats import chi2

    X, y = pd.DataFrame({"a": [0, 0, 1, 1]}), [0, 1, 0, 1]
    options = {"weights": np.full(4, 3e9), "weight_type": "frequency", "family": "binomial"}
    pi = bs.stability(X, y, **options, resampling=resampling, B=2000, random_state=0).pi["a"]
    assert pi == pytest.approx(chi2.sf(2 if resampling == "bootstrap" else 4, 1), abs=0.025)


@pytest.mark.parametrize("family", FAMILIES)
def test_the_scale_of_sampling_weights_changes_nothing(family):
    X, y, _, random = problem(family)
    weights, options = random.lognormal(size=len(y)), {"family": family, "B": 5, "random_state": 0}
    small, large = (
        bs.multipath_aic(X, y, weights=scale * weights, weight_type="sampling", **options)
        for scale in (1e-3, 1e6)
    )
    assert_same_forest(small.forest, large.forest)
    assert_allclose(small.stability.pi, large.stability.pi)
    assert_allclose(*(r.forest.best_model().standard_errors for r in (small, large)), rtol=1e-5)
    assert "corrected for sampling weights" in str(small)
    equal = bs.multipath_aic(X, y, weights=np.full(len(y), 7), weight_type="sampling", **options)
    assert_array_equal(equal.forest.scores, bs.multipath_aic(X, y, **options).forest.scores)


def test_weights_of_no_stated_type():
    X, y, _, random = problem("binomial")
    whole, options = random.integers(1, 5, len(y)), {"family": "binomial"}
    for search in (bs.build_paths, bs.forward_stepwise, bs.exact_models, bs.occams_window):
        with pytest.raises(ValueError, match=r"weight_type='frequency'.*weight_type='sampling'"):
            search(X, y, weights=whole, **options)
    sampled = bs.build_paths(X, y, weights=whole, weight_type="sampling", **options)
    assert_same_forest(bs.build_paths(X, y, weights=whole / 7, **options), sampled)
    estimator = bs.MultiPathClassifier(B=5, criterion="aic", random_state=0).fit(X, y, whole)
    assert estimator.result_.design_effects.equals(sampled.design_effects)
    as_in_r = bs.fit(X, y, weights=whole, weight_type="likelihood", **options)
    assert bs.fit(X, y, weights=whole, **options).aic == as_in_r.aic
    bs.build_paths(X, y, weights=whole > 1, **options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"weight_type": "survey"}, "weight_type"),
        ({"weights": np.full(120, 1.5), "weight_type": "frequency"}, "whole numbers, but row 0"),
        ({"weights": np.full(120, 1e14), "weight_type": "frequency"}, "sum to at most"),
        ({"weights": np.full(120, 2), "weight_type": "precision"}, "cannot be precisions"),
        ({"weights": np.full(120, 2), "weight_type": "frequency", "block_length": 3}, "no order"),
        ({"dispersion": 0}, "dispersion"),
        ({"dispersion": "quasi"}, "dispersion"),
        ({"clusters": np.zeros(120)}, "at least two"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(ValueError, match=message):
        bs.stability(*problem("binomial")[:2], family="binomial", **options)


@pytest.mark.parametrize("family", FAMILIES)
def test_every_search_gives_the_documented_score(family):
    X, y, clusters, _ = problem(family, rows=240, size=8)
    X["x5"] = pd.cut(X["x5"], [-9, -0.5, 0.5, 9], labels=list("abc"))
    options = {"family": family, "clusters": clusters, "criterion": "bic"}
    exact = bs.exact_models(X, y, Delta=6, **options)
    assert exact.design_effects.max() > 1.1 * exact.design_effects.min()
    subsets = [terms for size in range(7) for terms in combinations(X, size)]
    fits = {terms: bs.fit(X, y, family=family, exclude=set(X) - set(terms)) for terms in subsets}
    log_n = np.log(y[:, 1].sum() if family == "cox" else len(y))
    price = log_n * exact.schema.n_predictors * np.array([1, 1, 1, 1, 1, 2])

    def scores_by(effects):
        common = effects.min()
        surcharges = dict((effects / common - 1) * price)
        return {
            terms: fit.bic
            + 2 * fit.log_likelihood * (1 - 1 / common)
            + sum(map(surcharges.get, terms))
            for terms, fit in fits.items()
        }

    def listed(forest):
        terms, expected = forest.all_models["variables"], scores_by(forest.design_effects)
        assert_allclose(forest.scores, [expected[each] for each in terms], rtol=1e-8)
        return set(terms)

    scores = scores_by(exact.design_effects)
    least = min(scores.values())
    assert listed(exact) == {terms for terms, score in scores.items() if score <= least + 6}
    for effort in (1, 0):  # by proof, and by closure under single moves
        selected = bs.select(X, y, effort=effort, B=2, **options)
        assert (
            listed(selected.forest)
            >= set(selected.plausible_models.models["variables"])
            == listed(exact)
        )
    ranked = sorted(scores, key=scores.get)
    best = {next(terms for terms in ranked if len(terms) == size) for size in range(7)}
    assert listed(bs.best_subset(X, y, **options).forest) == best
    assert listed(bs.beam_search(X, y, width=20, **options).forest) == set(scores)
    listed(bs.build_paths(X, y, requires={"x0": ["x2"]}, **options))

    frontier, expected = {()}, {()}
    while frontier:
        parents, frontier = frontier, set()
        for parent in parents:
            children = [tuple(sorted({*parent, term})) for term in set(X) - set(parent)]
            near = min(map(scores.get, children), default=0) + 2
            frontier |= {c for c in children if scores[c] <= min(near, scores[parent] - 1e-6)}
        expected |= frontier
    assert listed(bs.build_paths(X, y, **options)) == expected


def test_a_design_effect_is_the_robust_variance_over_the_model_based_one():
    X, y, clusters, _ = problem("gaussian", rows=400, columns=2, size=10)
    X = pd.DataFrame({"x0": clusters % 2})  # so that all clusters have the same leverage
    effects = bs.build_paths(X, y, clusters=clusters).design_effects
    robust, plain = (bs.fit(X, y, clusters=c).standard_errors["x0"] for c in (clusters, None))
    assert effects["x0"] == pytest.approx((robust / plain) ** 2 * 39 / 38)


def test_a_stated_dispersion_gives_qaic():
    X, y, clusters, _ = problem("poisson", size=4)
    forest = bs.build_paths(X, y, family="poisson", dispersion=2.5, clusters=clusters)
    arrays = forest.arrays
    assert_allclose(forest.scores, -2 * arrays["log_likelihood"] / 2.5 + 2 * arrays["parameters"])
    scaled, plain = (bs.fit(X, y, family="poisson", dispersion=d) for d in (2.5, 1))
    assert_allclose(scaled.standard_errors, plain.standard_errors * 2.5**0.5)
    assert "dispersion of 2.5" in str(forest)


@pytest.mark.parametrize("seed", range(5))
def test_strong_terms_are_not_taken_for_overdispersion(seed):
    random = np.random.default_rng(seed)
    X = random.standard_normal((300, 30))
    y = random.poisson(np.exp(1 + 0.4 * X[:, :14].sum(axis=1)))
    auto, plain = (bs.build_paths(X, y, family="poisson", K=2, dispersion=d) for d in ("auto", 1))
    assert_array_equal(auto.scores, plain.scores)
    assert "corrected" not in str(auto)


@pytest.mark.parametrize("kind", ["clusters", "sampling", "overdispersion"])
def test_noise_seldom_enters(kind):
    entered, found = np.zeros(2), 0
    for seed in range(25):
        family = {"clusters": "gaussian", "sampling": "binomial"}.get(kind, "negative_binomial")
        X, y, clusters, random = problem(family, 900, 20, seed, 15 if kind == "clusters" else 1)
        options = {
            "clusters": {"clusters": clusters},
            "sampling": {"weights": random.lognormal(size=len(y)), "family": family},
            "overdispersion": {"family": "poisson"},
        }[kind]
        for at, dispersion in enumerate(("auto", 1)):
            forest = bs.build_paths(X, y, criterion="ebicc", dispersion=dispersion, **options)
            best = set(forest.term_names(forest.scores.argmin()))
            entered[at] += bool(best - {"x0", "x1"})
            found += len(best & {"x0", "x1"}) * (dispersion == "auto")
    assert entered[0] <= 3 and entered[1] >= 12 and found >= 45


@pytest.mark.parametrize("family", ["gaussian", "poisson"])
def test_a_strong_terms_interval_after_selection_is_nearly_the_robust_one(family):
    X, y, clusters, _ = problem(family, rows=3000, size=10)
    model = bs.build_paths(X, y, family=family, clusters=clusters, criterion="bic").best_model()
    after, robust = (model.coefficients(ignore_selection=flag).loc["x0"] for flag in (False, True))
    assert_allclose(
        after[["lower", "upper"]], robust[["lower", "upper"]], atol=0.3 * robust["standard_error"]
    )


def test_effects_depend_on_neither_threads_nor_order():
    X, y, clusters, _ = problem("binomial", rows=3000, columns=40, size=20)
    options = {"family": "binomial", "clusters": clusters, "K": 3}
    one, many = (bs.build_paths(X, y, n_jobs=jobs, **options) for jobs in (1, 3))
    assert_array_equal(one.scores, many.scores)
    turned = bs.build_paths(X.iloc[:, ::-1], y, **options)
    assert_allclose(turned.design_effects[::-1], one.design_effects, rtol=1e-6)


def test_the_core_corrects_by_itself():
    X, y, _, random = problem("binomial")
    weights = random.lognormal(size=len(y))
    scoring = _core.Scoring(criterion="aic", ebic_gamma=1, separation="keep")
    data = _core.Data(family="binomial", x=X.to_numpy(), y=y * 1.0, weights=weights)
    found = _core.beam_search(data, 3, 4, scoring, _core.Control())["models"]["score"]
    beam = bs.beam_search(X, y, family="binomial", weights=weights, width=3, max_size=4)
    assert_allclose(found, beam.forest.scores)
    data = _core.Data(family="binomial", x=X.to_numpy(), y=y * 1.0, weights=np.ceil(weights))
    with pytest.raises(ValueError, match="set weight_type"):
        _core.beam_search(data, 3, 4, scoring, _core.Control())


def test_random_folds_keep_clusters_whole():
    X, y, clusters, _ = problem("gaussian", size=24)
    dealt = bs.cross_validate(bs.fit, X, y, clusters=clusters, random_state=0)
    assert dealt.error == pytest.approx(bs.cross_validate(bs.fit, X, y, folds=clusters).error)


def test_the_command_and_a_saved_result_keep_the_corrections(tmp_path, capsys):
    X, y, clusters, random = problem("poisson", rows=300, size=6)
    frame = X.assign(y=y, w=random.integers(1, 9, len(y)), ward=clusters)
    frame.to_csv(tmp_path / "rows.csv", index=False)
    arguments = ["select", str(tmp_path / "rows.csv"), "--target", "y", "--family", "poisson"]
    arguments += ["--weights", "w", "--clusters", "ward", "-B", "4"]
    assert main(arguments) != 0
    assert "--weight-type frequency" in capsys.readouterr().err
    assert main([*arguments, "--weight-type", "sampling", "--save", str(tmp_path / "r.npz")]) == 0
    loaded = bs.load(tmp_path / "r.npz")
    options = {"family": "poisson", "weights": "w", "weight_type": "sampling", "clusters": "ward"}
    assert_allclose(loaded.design_effects, bs.build_paths(frame, "y", **options).design_effects)
    assert "sampling weights and 50 clusters and overdispersion" in " ".join(str(loaded).split())
    assert "Standard errors are robust" in str(loaded.model(0))


def test_chunks(tmp_path):
    frequencies, expanded = table("gaussian", dispersion=2.0)
    frame = frequencies["X"].assign(y=frequencies["y"], w=frequencies["weights"])
    frame.to_parquet(path := tmp_path / "rows.parquet", row_group_size=20)
    options = {"weights": "w", "weight_type": "frequency", "dispersion": 2.0}
    assert_same_forest(bs.build_paths(path, "y", **options), bs.build_paths(**expanded))
    for refused in ({}, {"weight_type": "sampling"}, {"clusters": "x0"}):
        with pytest.raises(ValueError, match="rows in memory"):
            bs.stability(path, "y", **options | refused)
