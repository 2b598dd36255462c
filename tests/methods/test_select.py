"""select against brute force, and its promises on designs whose truth is known."""

from math import comb, log

import numpy as np
import pandas as pd
import pytest

import beamstep as bs
from tests.oracles import search as oracle
from tests.problems import FAMILIES, Problem, response

pytestmark = pytest.mark.filterwarnings("ignore::beamstep.BeamstepWarning")


def select(*data, **options):
    return bs.select(*data, **{"B": 2, "random_state": 0} | options)


def correlated(rows, terms, correlation, seed):
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, terms))
    for column in range(1, terms):
        X[:, column] = correlation * X[:, column - 1] + (1 - correlation**2) ** 0.5 * X[:, column]
    return X, random


def listed(result):
    models = result.plausible_models.models
    return dict(zip(map(frozenset, models["variables"]), models["score"], strict=True))


def gaussian_score(X, y, columns):
    design = np.c_[np.ones(len(y)), X[:, sorted(columns)]]
    squares = np.sum((y - design @ np.linalg.lstsq(design, y, rcond=None)[0]) ** 2)
    (n, p), k = X.shape, len(columns) + 2
    penalty = k * log(n) + 2 * log(comb(p, min(len(columns), p // 2)))
    return n * (log(2 * np.pi * squares / n) + 1) + penalty * n / (n - k - 1)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("family", FAMILIES)
def test_a_complete_list_equals_brute_force(family, seed):
    X, random = correlated(70, 6, 0.8, seed)
    y = response(family, X[:, 1] - 0.7 * X[:, 4], random)
    terms = {f"x{column}": [column] for column in range(6)}
    problem = Problem(family, X, y, terms, search={"criterion": "ebicc"})
    scores = oracle.Search(problem).all_subsets(6)
    expected = {key: score for key, score in scores.items() if score <= min(scores.values()) + 6}
    result = select(X, y, family=family)
    assert result.complete
    assert listed(result) == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(4))
def test_an_unproven_list_is_closed_under_adding_dropping_and_swapping(seed):
    X, random = correlated(80, 40, 0.93, seed)
    y = X[:, 5] - X[:, 20] + 0.5 * X[:, 33] + random.normal(size=80)
    result = select(X, y, effort=0)
    found = {frozenset(int(name[1:]) for name in key): at for key, at in listed(result).items()}
    assert not result.complete and "may be missing" in str(result)
    assert found == pytest.approx({model: gaussian_score(X, y, model) for model in found})
    bases = {*found, *(model - {term} for model in found for term in model)}
    near = bases | {base | {term} for base in bases for term in range(40)}
    cutoff = min(found.values()) + 6
    assert {model for model in near if gaussian_score(X, y, model) <= cutoff} == set(found)


@pytest.mark.parametrize("family", ["binomial", "cox", "multinomial"])
def test_the_closure_finds_what_the_proof_does(family):
    X, random = correlated(200, 14, 0.9, 1)
    y = response(family, X[:, 3] - X[:, 10], random)
    assert listed(select(X, y, family=family, effort=0)) == pytest.approx(
        listed(select(X, y, family=family))
    )


@pytest.mark.parametrize("effort", [0, 1])
def test_constraints_hold_with_and_without_the_proof(effort):
    X, random = correlated(150, 10, 0.9, 2)
    y = X[:, 2] - X[:, 7] + random.normal(size=150)
    rules = {"never_together": [("x2", "x7")], "signs": {"x6": 1}, "requires": {"x8": ["x0"]}}
    result = select(X, y, effort=effort, **rules)
    for index, terms in enumerate(listed(result)):
        assert not {"x2", "x7"} <= terms and ("x8" not in terms or "x0" in terms)
        assert result.model(index).coef.get("x6", 1) > 0


def test_terms_that_help_only_together_are_found():
    random = np.random.default_rng(0)
    X = random.normal(size=(200, 12))
    X[:, 1] = X[:, 0] + 0.05 * X[:, 1]
    y = 20 * (X[:, 1] - X[:, 0]) + random.normal(size=200)
    assert select(X, y).model(0).variables == ("x0", "x1")


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
def test_noise_is_left_out(family):
    sizes = []
    for seed in range(30):
        X, random = correlated(40, 300, 0, seed)
        result = select(X, response(family, np.zeros(40), random), family=family)
        sizes.append(len(result.model(0).variables))
    assert np.count_nonzero(sizes) <= 3
    assert "nan" not in str(result)


def test_many_real_terms_are_all_found():
    X, random = correlated(300, 300, 0, 0)
    result = select(X, X[:, :25].sum(axis=1) + random.normal(size=300), B=5)
    assert set(result.model(0).variables) == {f"x{column}" for column in range(25)}
    assert result.groups["terms"].tolist() == [(f"x{column}",) for column in range(25)]


def test_near_copies_form_one_group():
    X, random = correlated(300, 15, 0, 0)
    X[:, 1:3] = X[:, :1] + 0.02 * X[:, 1:3]
    result = select(X, X[:, 0] + X[:, 8] + random.normal(size=300))
    assert [set(terms) for terms in result.groups["terms"]] == [{"x0", "x1", "x2"}, {"x8"}]
    assert (result.groups["weight"] >= 0.95).all()
    assert "The data support x8." in str(result) and "stand in for each other" in str(result)


def test_a_limit_on_size_makes_no_stand_ins_and_no_proof():
    X, random = correlated(300, 8, 0, 0)
    y = X[:, :3].sum(axis=1) + random.normal(size=300)
    result = select(X, y, K=2)
    assert not result.complete and "Larger models may score better" in str(result)
    assert result.forest.sizes.max() == 2
    assert all(len(terms) == 1 for terms in result.groups["terms"])
    assert select(X, y, K=6).complete


@pytest.mark.parametrize("effort", [0, 1])
def test_a_limit_on_models_keeps_the_best_and_is_no_proof(effort):
    X, random = correlated(100, 20, 0.97, 0)
    y = X[:, 4] - X[:, 15] + random.normal(size=100)
    whole, cut = select(X, y, Delta=12), select(X, y, Delta=12, max_models=3, effort=effort)
    assert len(listed(whole)) > 3 and whole.complete and not cut.complete
    assert list(listed(cut)) == list(listed(whole))[:3]


def test_tau_and_a_wider_delta_end_the_proof_but_never_empty_the_set():
    result = select(*bs.datasets.load_diabetes(), B=20)
    assert result.complete and result.refilter(Delta=3).complete
    assert not result.refilter(Delta=7).complete
    strict = result.refilter(tau=1)
    assert not strict.complete and list(listed(strict)) == list(listed(result))[:1]


@pytest.mark.parametrize("effort", [0, 1])
def test_neither_column_order_nor_threads_matter_under_separation(effort):
    random = np.random.default_rng(3)
    y = np.arange(36) % 2
    X = pd.DataFrame(random.normal(size=(36, 16)) + 2.7 * y[:, None]).add_prefix("x")
    first = select(X, y, B=10, effort=effort, n_jobs=1)
    second = select(X.sample(frac=1, axis=1, random_state=0), y, B=10, effort=effort, n_jobs=2)
    assert first.model(0).perfect and first.model(1).perfect
    assert list(listed(first)) == list(listed(second))
    assert first.stability.pi.to_dict() == pytest.approx(second.stability.pi.to_dict())
    assert first.predict(X) == pytest.approx(second.predict(X))
    assert set(first.groups["terms"]) == set(second.groups["terms"])


@pytest.mark.parametrize(
    ("make", "family"),
    [
        (lambda z: z, "gaussian"),
        (lambda z: np.round(np.abs(z)), "gaussian"),
        (lambda z: z > 0, "binomial"),
        (lambda z: np.where(z > 0, 2.5, 1), "binomial"),
        (lambda z: np.where(z > 0, "yes", "no"), "binomial"),
        (lambda z: pd.Categorical(np.digitize(z, [-1, 1])), "multinomial"),
        (lambda z: np.array(list("abc"))[np.digitize(z, [-1, 1])], "multinomial"),
    ],
)
def test_the_family_is_inferred_only_where_y_leaves_no_doubt(make, family):
    X, random = correlated(90, 3, 0, 0)
    frame = pd.DataFrame(X, columns=list("abc")).assign(y=make(X[:, 0] + random.normal(size=90)))
    for result in (select(frame, "y"), select(X, frame.y), select("y ~ .", data=frame)):
        assert f"Family {family}" in str(result)
    assert "Family gaussian" in str(select(X, X[:, 0] > X[:, 1], family="gaussian"))


def test_a_time_with_an_event_is_cox():
    X, random = correlated(90, 3, 0, 0)
    y = response("cox", X[:, 0], random)
    frame = pd.DataFrame(np.c_[X, y], columns=list("abcte"))
    results = (
        select(X, y),
        select(X, tuple(y.T)),
        select(frame, ("t", "e")),
        select("Surv(t, e) ~ .", data=frame),
    )
    assert all("Family cox" in str(result) for result in results)


def test_a_saved_result_keeps_its_answer(tmp_path):
    X, y = bs.datasets.load_election_1996()
    result = select(X, y)
    result.save(tmp_path / "saved")
    loaded = bs.load(tmp_path / "saved")
    assert str(loaded) == str(result) and loaded.complete
    assert loaded.groups.equals(result.groups)
    assert np.array_equal(loaded.predict(X), result.predict(X))


@pytest.mark.parametrize("rows", [3, 4, 5])
def test_the_fewest_rows_still_give_a_model(rows):
    X, random = correlated(rows, 4, 0, 0)
    assert select(X, random.normal(size=rows), resample_fraction=1, B=20).model(0).variables == ()


def test_the_published_method_says_what_it_left_out():
    X, y = bs.datasets.load_diabetes()
    result = bs.multipath_aic(X, y, Delta=10, B=30, random_state=0)
    assert not result.complete and result.groups is None
    assert "models that the search found" in str(result)
    assert "tau removed" not in str(result)
    just_above = result.plausible_models.mean_stability[0] + 0.01
    assert "tau removed the best model" in str(result.refilter(tau=just_above))


def test_two_values_fitted_as_gaussian_by_default_get_a_note():
    X, _ = correlated(50, 3, 0, 0)
    y = 1.0 * (X[:, 0] > X[:, 1])
    assert "two values" in bs.multipath_aic(X, y, B=2).warnings[0]
    assert bs.multipath_aic(X, y, B=2, family="gaussian").warnings == ()
