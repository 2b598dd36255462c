"""never_together, requires, costs with budget, and signs, in every search and interface."""

import pickle

import numpy as np
import pandas as pd
import pytest

import beamstep as bs
from beamstep.command import main
from tests.oracles import constrained
from tests.problems import response

pytestmark = pytest.mark.filterwarnings("ignore::beamstep.BeamstepWarning")

RULES = {
    "never_together": [("tc", "ldl", "hdl")],
    "requires": {"ltg": ["age"]},
    "costs": {"bmi": 40, "bp": 40, "ltg": 50},
    "budget": 100,
    "signs": {"sex": +1, "bmi": +1},
}


@pytest.fixture(scope="module")
def diabetes():
    return bs.datasets.load_diabetes()


def noise(rows, names, seed=0):
    random = np.random.default_rng(seed)
    return pd.DataFrame(random.normal(size=(rows, len(names))), columns=list(names)), random


def sets(result):
    return set(map(frozenset, result.all_models["variables"]))


def meets_rules(terms):
    terms = set(terms)
    return (
        len(terms & {"tc", "ldl", "hdl"}) <= 1
        and ("ltg" not in terms or "age" in terms)
        and not {"bmi", "bp", "ltg"} <= terms
    )


@pytest.mark.parametrize("first", range(0, 140, 35))
def test_every_search_agrees_with_brute_force(first):
    assert sum(map(constrained.check, range(first, first + 35))) > 15


@pytest.mark.parametrize("family", ["gaussian", "binomial", "cox"])
def test_forbidden_siblings_prune_nothing_on_wide_data(family):
    X, random = noise(300, [f"x{j}" for j in range(200)])
    strong = list(X)[5::20]
    y = response(family, (0.7 * X[strong].sum(axis=1) + 0.7 * X.x0).to_numpy(), random)
    signs = dict.fromkeys(strong, -1)
    for search, size in ((bs.build_paths, {"K": 2}), (bs.beam_search, {"max_size": 2, "width": 2})):
        signed = search(X, y, family=family, signs=signs, **size)
        assert sets(signed) == sets(search(X, y, family=family, exclude=strong, **size))
        assert len(sets(signed)) > 2


@pytest.mark.parametrize("columns", [3, 400])  # cross-products are formed at once, or on demand
def test_a_square_enters_with_a_base_that_explains_nothing(columns):
    X, random = noise(200, [f"x{j}" for j in range(columns)])
    X["a"] = np.linspace(-1, 1, 200)
    X["a2"] = X.a**2
    y = 5 * X.a2 + 0.1 * random.normal(size=200)
    forest = bs.build_paths(X, y, K=3, requires={"a2": ["a"]})
    assert all({"a", "a2"} <= model for model in sets(forest) - {frozenset()})
    assert forest.steps["survivors"].tolist()[:2] == [0, 1]
    beam = bs.forward_stepwise(X, y, max_size=4, requires={"a2": ["a"]})
    assert beam.subsets[2] == [("a", "a2")]
    own = bs.fit(X[list(beam.subsets[4][0])], y)
    np.testing.assert_allclose(beam.model(4).predict(X), own.predict(X), atol=1e-9)


def test_leaps_on_wide_data_have_their_own_scores():
    X, random = noise(400, [f"x{j}" for j in range(500)])
    y = X[["x0", "x3", "x7", "x9"]].sum(axis=1) + random.normal(size=400)
    requires = {f"x{j}": [f"x{j + 100}", f"x{200 + j // 2}"] for j in range(40)}
    found = bs.beam_search(X, y, requires=requires, width=3, max_size=12).all_models
    assert {"x0", "x3", "x7", "x9", "x100", "x200"} <= set(found["variables"].iloc[-3])
    scores = [bs.fit(X[list(terms)], y).aic for terms in found["variables"][1:]]
    np.testing.assert_allclose(found["score"][1:], scores, rtol=1e-10)


def test_a_size_that_has_no_model_repeats_the_one_before():
    X, random = noise(80, "sc")
    y = X.s + random.normal(size=80)
    both = {"s": ["c"], "c": ["s"]}
    assert bs.beam_search(X, y, requires=both).subsets == ([()], [()], [("s", "c")])
    bagged = bs.bagged_stepwise(X, y, requires=both, B=3, random_state=0)
    assert (bagged.coef != 0).sum(axis=1).tolist() == [0, 0, 2]


def test_a_term_that_adds_no_rank_is_not_brought_in():
    X, random = noise(80, "abc")
    X["copy"] = 2 * X.a
    y = X.a + X.b + random.normal(size=80)
    for family, target in (("gaussian", y), ("binomial", y > 0)):
        found = sets(bs.beam_search(X, target, family=family, requires={"b": ["copy"]}, width=50))
        assert {"b", "copy"} in found
        assert not any({"a", "copy"} <= model for model in found)


def test_a_forced_term_finds_its_sign_two_steps_on(tmp_path):
    X, random = noise(400, "tuvw")
    X["t"] = 0.5 * X.t + X.u + X.v
    y = 0.5 * X.t - 3 * X.u - 3 * X.v + random.normal(size=400)
    options = {"force": ["t"], "signs": {"t": +1}}
    for search in (bs.build_paths, bs.beam_search, bs.exact_models, bs.best_subset):
        assert min(sets(search(X, y, **options)), key=len) == {"t", "u", "v"}
    bs.beam_search(X, y, **options).save(tmp_path / "beam")
    assert bs.load(tmp_path / "beam").subsets[0] == [("t", "u", "v")]
    result = bs.multipath_aic(X, y, B=10, random_state=0, **options)
    assert result.stability.pi[["u", "v"]].tolist() == [1, 1]
    assert "Constraint signs: t +." in result.summary()
    for search in (bs.build_paths, bs.beam_search, bs.exact_models, bs.best_subset):
        with pytest.raises(ValueError, match="signs"):
            search(X, y, exclude=["u"], **options)


def test_a_factor_is_signed_whole_or_by_level():
    X, random = noise(300, "a")
    X["g"] = np.resize(list("uvw"), 300)
    y = 2 * (X.g == "v") - 2 * (X.g == "w") + random.normal(size=300)
    for signs, enters in (({"g": +1}, False), ({"g[v]": +1, "g[w]": -1}, True)):
        assert any("g" in model for model in sets(bs.build_paths(X, y, signs=signs))) == enters


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("search", [bs.beam_search, bs.best_subset])
def test_aliased_and_unbounded_coefficients_have_the_signs_that_are_printed(seed, search):
    X, random = noise(24, "abc", seed)
    X["g"] = np.resize(list("uvw"), 24)
    X["v"] = 1.0 * (X.g == "v")
    y = X.a + X.b + X.v + 0.3 * random.normal(size=24)
    signs = dict(zip("abcv", [1, *random.choice([-1, 1], 3).tolist()], strict=True))
    for family, target in (("gaussian", y), ("binomial", y > 0)):
        beam = search(X, target, family=family, signs=signs)
        for size, members in enumerate(beam.subsets):
            for member, terms in enumerate(members):
                fitted = bs.fit(X, target, family=family, exclude=set(X) - set(terms))
                for model in (fitted, beam.model(size, member)):
                    table = model.coefficients()["estimate"]
                    assert not any(sign * table.get(name, 0) < 0 for name, sign in signs.items())


def test_the_draws_honour_them_on_any_number_of_threads(diabetes):
    X, y = diabetes
    draws = [np.random.default_rng(seed).integers(442, size=400) for seed in range(4)]
    shares = []
    for rows in draws:
        last = bs.build_paths(X.iloc[rows].reset_index(drop=True), y.to_numpy()[rows], **RULES)
        models = last.frontiers[-1]["variables"]
        assert all(map(meets_rules, models))
        shares.append([np.mean([term in model for model in models]) for term in X])
    for n_jobs in (1, 2):
        pi = bs.stability(X, y, resamples=draws, n_jobs=n_jobs, **RULES).pi
        np.testing.assert_allclose(pi[list(X)], np.mean(shares, axis=0))


def test_an_average_reads_only_terms_that_are_allowed_together(diabetes):
    X, y = diabetes
    result = bs.multipath_aic(X, y, B=5, Delta=50, tau=0, delta=20, random_state=0, **RULES)
    window = bs.occams_window(X, y, odds=1e9, strict=False, **RULES)
    for average in (result.plausible_models, window):
        assert not meets_rules(average.term_weights.index)
        assert set(average.term_weights.index) < set(average.averaged_coefficients.index)
        assert meets_rules(X.columns[average.mixture.columns])
        assert len(average.mixture.weights) > 1 and average.mixture.weights.sum() == pytest.approx(
            1
        )
        assert "Predictions average" in average.summary()
    for family, target in (("gaussian", y), ("poisson", y)):
        beam = bs.beam_search(X, target, family=family, **RULES)
        for combine in ("average", "bic"):
            path = beam.path(combine)
            assert all(meets_rules(path.model(size).variables) for size in range(len(path)))
        assert len(beam.path().model(1).variables) > 1


@pytest.mark.parametrize(
    "estimator",
    [bs.MultiPathRegressor(B=5, random_state=0), bs.BeamRegressor(cv=3, random_state=0)],
)
def test_estimators(diabetes, estimator):
    X, y = diabetes
    estimator.set_params(**RULES).fit(X, y)
    assert meets_rules(estimator.get_feature_names_out())
    assert estimator.coef_[1] >= 0 and estimator.coef_[2] > 0


def test_chunks_the_command_and_saved_results(diabetes, tmp_path, capsys):
    X, y = diabetes
    frame = X.assign(y=y)
    frame.to_csv(tmp_path / "data.csv", index=False)
    frame.to_parquet(tmp_path / "data.parquet")
    expected = bs.multipath_aic(X, y, B=5, tau=0, random_state=0, **RULES)
    chunked = bs.multipath_aic(tmp_path / "data.parquet", "y", B=5, random_state=0, **RULES)
    assert sets(chunked.forest) == sets(expected.forest) != sets(bs.build_paths(X, y))
    np.testing.assert_allclose(chunked.stability.pi[list(X)], expected.stability.pi[list(X)])

    rules = (
        "--never-together tc ldl hdl --requires ltg age --costs bmi=40 bp=40 ltg=50 --budget 100"
    )
    words = f"--target y --published --B 5 --tau 0 --seed 0 {rules} --signs sex=+ bmi=1".split()
    main(["select", str(tmp_path / "data.csv"), *words, "--save", str(tmp_path / "saved")])
    assert "Constraint requires: ltg needs age." in capsys.readouterr().out
    for copy in (bs.load(tmp_path / "saved"), pickle.loads(pickle.dumps(expected))):
        assert copy.schema.constraints == expected.schema.constraints
        np.testing.assert_allclose(copy.predict(X), expected.predict(X))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (
            {"never_together": [("bp", "tc")], "force": ["bp", "tc"]},
            "'bp' and 'tc' are both forced",
        ),
        (
            {"never_together": [("bp", "tc")], "requires": {"bp": ["age"], "age": "tc"}},
            "'bp' requires both 'bp' and 'tc'",
        ),
        ({"requires": {"bp": ["age"]}, "force": ["bp"]}, "'bp' is forced, but requires 'age'"),
        ({"requires": {"bp": ["age"]}, "exclude": ["age"]}, "'age', which is excluded"),
        ({"costs": {"bp": 3}, "budget": 2, "force": ["bp"]}, r"\('bp'\) cost 3, which is over"),
        ({"costs": {"bp": 3}}, "go together"),
        ({"budget": 3}, "go together"),
        ({"costs": {"bp": -1}, "budget": 2}, r"costs\['bp'\] must be at least 0"),
        ({"costs": {"bp": 1}, "budget": np.nan}, "budget must be a finite"),
        ({"signs": {"bp": 0}}, r"must be \+1 or -1"),
        ({"signs": {"bmii": 1}}, "Did you mean 'bmi'"),
        ({"signs": ["bp"]}, "signs must be a dict"),
        ({"signs": {"G": 1, "tc": -1}, "feature_groups": {"G": ["tc", "ldl"]}}, "'tc' both signs"),
        ({"never_together": ("bp", "tc")}, "list of tuples"),
        ({"never_together": [("bp", "bp")]}, "two terms or more"),
    ],
)
def test_bad_constraints_are_refused_by_name(diabetes, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        bs.build_paths(*diabetes, **options)


def test_a_budget_allows_for_rounding(diabetes):
    costs = {"bmi": 0.1, "ltg": 0.2}
    assert {"bmi", "ltg"} in sets(bs.build_paths(*diabetes, costs=costs, budget=0.3))
    assert {"bmi", "ltg"} not in sets(bs.build_paths(*diabetes, costs=costs, budget=0.2999999))


@pytest.mark.parametrize(
    ("method", "honoured"),
    [
        (bs.bagged_stepwise, ("requires", "signs")),
        (bs.pooled_beam, ("requires",)),
        (bs.complete_subsets, ()),
        (bs.relaxed_lasso, ()),
    ],
)
def test_a_method_refuses_what_it_cannot_honour(diabetes, method, honoured):
    for names in (["never_together"], ["requires"], ["costs", "budget"], ["signs"]):
        options = {name: RULES[name] for name in names}
        if names[0] not in honoured:
            with pytest.raises(ValueError, match="can't honour"):
                method(*diabetes, **options)
            continue
        found = method(*diabetes, **options)
        coef = (found.paths[0] if method is bs.pooled_beam else found).coef
        assert (coef[:, 1] >= 0).all() if "signs" in names else coef[coef[:, 8] != 0, 0].all()


def test_fit_checks_its_one_model(diabetes):
    with pytest.raises(ValueError, match="keeps 'tc', 'ldl', 'hdl' apart"):
        bs.fit(*diabetes, **RULES)
    with pytest.raises(ValueError, match="cost 130, over the budget of 100"):
        bs.fit(*diabetes, exclude=["tc", "ldl"], **RULES)
    with pytest.raises(ValueError, match="sign of 'sex' is not"):
        bs.fit(*diabetes, exclude=["tc", "ldl", "bp"], **RULES)
    left_out = ["tc", "ldl", "bp", "sex"]
    assert (
        bs.fit(*diabetes, exclude=left_out, **RULES).aic == bs.fit(*diabetes, exclude=left_out).aic
    )
