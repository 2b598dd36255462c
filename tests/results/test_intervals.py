"""Intervals after selection, against the real searches repeated on moved rows, and SciPy's laws."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy import integrate, optimize, stats

import beamstep as bs
from beamstep import _core
from beamstep.results import inference, training
from tests.problems import FAMILIES, random_problem, response, simple_problem

INFERRED = ["lower", "upper", "p_value"]
pytestmark = pytest.mark.filterwarnings("ignore::beamstep.BeamstepWarning")


def correlated(seed, rows=80, columns=8):
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, columns)) + 0.8 * random.normal(size=(rows, 1))
    return X, 5 + X[:, :3] @ [0.7, -0.4, 0.3] + random.normal(size=rows)


def truncations(model):
    """(target, dimensions, estimate, standard error, pieces) of each line."""
    model.coefficients()
    found = model._chosen.known[model._chosen.key]
    pieces = np.split(found["pieces"], found["piece_starts"][1:-1])
    names = ("targets", "dimensions", "estimates", "standard_errors")
    return zip(*(found[name] for name in names), pieces, strict=True)


def within(pieces, t):
    return np.searchsorted(pieces, t) % 2 == 1


CONSTRAINTS = {
    "signs": {"x1": -1, "x3": 1, "x4": 1},
    "requires": {"x2": ["x5"]},
    "never_together": [("x6", "x7")],
}
SEARCHES = {
    "paths": lambda X, y: bs.build_paths(X, y).best_model(),
    "few steps": lambda X, y: bs.build_paths(X, y, K=2, L=1, criterion="bic").best_model(),
    "exact": lambda X, y: bs.exact_models(X, y, criterion="aicc").best_model(),
    "select": lambda X, y: bs.select(X, y, B=1).model(0),
    "stepwise": lambda X, y: bs.forward_stepwise(X, y).model(4),
    "best subset": lambda X, y: bs.best_subset(X, y).model(3),
    "forced": lambda X, y: bs.build_paths(X, y, force=["x4"], exclude=["x5"]).best_model(),
    "constrained": lambda X, y: bs.build_paths(X, y, **CONSTRAINTS).best_model(),
}


@pytest.mark.parametrize("name", SEARCHES)
def test_a_truncation_is_where_the_real_search_reports_the_model(name):
    agrees, reported = [], []
    for seed in range(3):
        X, y = correlated(seed)
        model = SEARCHES[name](X, y)
        Z = np.column_stack((np.ones(len(X)), X[:, model._fit["columns"]]))
        contrasts = np.linalg.pinv(Z)
        for target, _, _, error, pieces in truncations(model):
            move = error * contrasts[target] / (contrasts[target] @ contrasts[target])
            for t in np.linspace(-4, 4, 14):
                reported.append(SEARCHES[name](X, y + t * move).variables == model.variables)
                agrees.append(reported[-1] == within(pieces, t))
    assert 0.3 < np.mean(reported) < 0.95
    assert np.mean(agrees) > 0.97


def test_a_later_model_is_conditional_on_being_in_the_set():
    X, y = correlated(0)
    model = bs.occams_window(X, y).model(2)
    contrasts = np.linalg.pinv(np.column_stack((np.ones(len(X)), X[:, model.fit["columns"]])))
    for target, _, _, error, pieces in truncations(model):
        move = error * contrasts[target] / (contrasts[target] @ contrasts[target])
        for t in np.linspace(-4, 4, 10):
            listed = list(bs.occams_window(X, y + t * move).models["variables"])
            assert (model.variables in listed) == within(pieces, t)


@pytest.mark.parametrize("family", FAMILIES)
def test_a_term_alone_leaves_where_its_likelihood_ratio_meets_the_penalty(family):
    X, y = simple_problem(family)
    if family in ("gamma", "tweedie"):  # terms left out would part Pearson's dispersion from theirs
        y = response(family, 0.35 * X[:, 0], np.random.default_rng(0))
    for column in range(X.shape[1]):
        forest = bs.build_paths(X[:, [column]], y, family=family)
        if len(forest) == 2 and (lead := forest.scores[0] - forest.scores[1]) < 8:
            break
    else:
        pytest.skip("no column is near the threshold")
    *_, (_, _, estimate, error, pieces) = truncations(forest.best_model())
    z = estimate / error
    edge = min(abs(z + end) for end in pieces)
    assert z**2 - edge**2 == pytest.approx(lead, rel=0.2)


@pytest.mark.parametrize("freedom", [7.0, 300.0, np.inf])
@pytest.mark.parametrize("pieces", [[-9, 9], [-9, -4.5, -0.3, 9], [-0.02, 0.5], [-1, 0.01, 2, 3]])
def test_the_interval_inverts_the_truncated_law(freedom, pieces):
    law, estimate, error, candidates = stats.t(freedom), 1.2, 0.5, 20
    found = {
        "freedom": freedom,
        "multiplicity": candidates,
        "dimensions": [1],
        "estimates": [estimate],
        "standard_errors": [error],
        "pieces": pieces,
        "piece_starts": [0, len(pieces)],
    }
    band = law.isf(0.01 / 2 / candidates)

    def above(mean):
        ends = np.clip(np.array(pieces) - mean, -band, band)
        masses = [np.diff(law.cdf(part))[::2].sum() for part in (np.maximum(ends, -mean), ends)]
        return masses[0] / masses[1]

    tail, reach = 0.09 / 0.99 / 2, band - 1e-9
    means = [optimize.brentq(lambda m, s=s: above(m) - s, -reach, reach) for s in (tail, 1 - tail)]
    *bounds, p_value = _core.selective_intervals(found, 0.9)[0]
    assert_allclose(bounds, estimate + error * np.clip(means, [-band, 0], [0, band]), atol=1e-6)
    for rate in np.linspace(0.02, 0.98, 25):
        assert (_core.selective_intervals(found, 1 - rate)[0, 0] > 0) == (p_value < rate)


def test_a_whole_factor_has_the_truncated_f_law():
    random = np.random.default_rng(5)
    frame = pd.DataFrame({"g": pd.Categorical(random.integers(4, size=200))})
    y = random.normal(size=200) + 0.25 * frame["g"].cat.codes
    model = bs.build_paths(frame, y, criterion="bic").best_model()
    test, wald = model.term_tests().loc["g"], bs.fit(frame, y).term_tests().loc["g"]
    anova = stats.f_oneway(*(y[frame["g"] == level] for level in range(4)))
    assert_allclose(wald, [3, 3 * anova.statistic, anova.pvalue])
    assert_allclose(model.term_tests(ignore_selection=True).loc["g"], wald)

    least = 196 / 3 * np.expm1(3 * np.log(200) / 200)  # the F at which BIC admits it
    law, rate = stats.f(3, 196), test["p_value"]
    band = law.isf(rate / 10 * stats.chi2(1).sf(np.log(200)))
    share = [integrate.quad(law.pdf, start, band)[0] for start in (anova.statistic, least)]
    assert share[0] / share[1] == pytest.approx(0.9 * rate / (1 - rate / 10), rel=1e-4)
    assert "Tests of whole terms" in model.summary()


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
def test_selected_noise_is_seldom_significant(family):
    random, ours, wald = np.random.default_rng(11), [], []
    for _ in range(150):
        X, y = random.normal(size=(150, 15)), random.normal(size=150)
        model = bs.build_paths(X, y if family == "gaussian" else y > 0, family=family).best_model()
        ours += list(model.coefficients()["p_value"][1:])
        wald += list(model.coefficients(ignore_selection=True)["p_value"][1:])
    assert np.mean(np.less(ours, 0.05)) < 0.07 < 0.25 < np.mean(np.less(wald, 0.05))
    assert 0.4 < np.mean(ours) < 0.65


def test_the_noise_that_select_admits_is_seldom_significant():
    """It enters only far in the tail, where a band that is safe for most data sets is not."""
    random, p_values = np.random.default_rng(3), []
    X = random.normal(size=(400, 20))
    scale = np.linalg.norm(X[:, 0] - X[:, 0].mean())
    # Given that a column of noise enters, its statistic is a normal tail.
    for z in stats.norm.isf(stats.norm.sf(3.3) * (np.arange(150) + 0.5) / 150):
        y = random.normal(size=400)
        y += (z / scale - np.polyfit(X[:, 0], y, 1)[0]) * X[:, 0]
        model = bs.build_paths(X, y, criterion="ebicc").best_model()
        p_values += [model.coefficients()["p_value"]["x0"]] if "x0" in model.variables else []
    assert len(p_values) > 60
    assert np.mean(np.less(p_values, 0.05)) < 0.08


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("family", FAMILIES)
def test_every_search_gives_finite_intervals_or_a_reason(family, seed):
    data = random_problem(seed, family).arguments()
    forest = bs.build_paths(**data)
    for model in (forest.best_model(), forest.model(-1), bs.beam_search(**data).model(1, 1)):
        table = model.coefficients()
        if model.perfect:
            assert table[INFERRED].isna().all(axis=None)
            assert "since" in table.attrs["note"]
            continue
        table = table[np.isfinite(table["standard_error"])]
        assert np.isfinite(table[INFERRED]).all(axis=None)
        assert (table["lower"] < table["upper"]).all()
        assert ((table["lower"] * table["upper"] > 0) == (table["p_value"] < 0.05)).all()
        assert model.term_tests().dropna(subset="statistic")["p_value"].between(0, 1).all()


def test_beside_an_unbounded_coefficient_the_others_are_simultaneous():
    X, y = correlated(0, rows=200)
    X[:, 7] = (y > 6) & (X[:, 7] > 0)
    model = bs.build_paths(X, y > 5, family="binomial").best_model()
    table = model.coefficients()
    assert model.unbounded == ("x7",)
    assert table.loc["x7", INFERRED].isna().all()
    assert "simultaneous" in table.attrs["note"]
    bounded = table.drop("x7")
    margin = stats.norm.isf(0.025 / 9) * bounded["standard_error"]
    assert_allclose(bounded["upper"], bounded["estimate"] + margin)


def test_frequencies_give_the_intervals_of_repeated_rows():
    X, y = correlated(2)
    counts = np.random.default_rng(0).integers(1, 4, len(y))
    for outcome, family in ((y, "gaussian"), (y > 5, "binomial")):
        weighted = bs.build_paths(
            X, outcome, family=family, weights=counts, weight_type="frequency"
        )
        repeated = bs.build_paths(X.repeat(counts, 0), outcome.repeat(counts), family=family)
        assert_frame_equal(*(each.best_model().coefficients() for each in (weighted, repeated)))


def test_rows_repeated_within_clusters_add_no_evidence():
    X, y = correlated(2, rows=300)
    plain = bs.select(X, y, B=1).model(0)
    clusters = np.arange(300).repeat(4)
    repeated = bs.select(X[clusters], y[clusters], clusters=clusters, B=1).model(0)
    lengths = (np.diff(each.coefficients().loc["x0", INFERRED[:2]]) for each in (plain, repeated))
    assert_allclose(*lengths, rtol=0.25)


def test_units_and_the_order_of_columns_change_nothing():
    X, y = bs.datasets.load_diabetes()
    table = bs.build_paths(X, y).best_model().coefficients()[1:]
    moved = bs.build_paths(1e4 * X[X.columns[::-1]] + 1e7, y / 100).best_model().coefficients()
    assert_allclose(moved.loc[table.index, INFERRED] * [1e6, 1e6, 1], table[INFERRED], rtol=1e-5)


def test_the_far_tail_is_the_same_on_both_sides():
    X, y = bs.datasets.load_diabetes()
    y = y + 10 * X["bmi"]
    up, down = (bs.build_paths(X, sign * y).best_model() for sign in (1, -1))
    assert_allclose(up.coefficients()["p_value"], down.coefficients()["p_value"], rtol=1e-6)
    wald = down.coefficients(ignore_selection=True)["p_value"]["bmi"]
    assert 0 < wald < down.coefficients()["p_value"]["bmi"] < 1e-50


def test_wide_tables_form_only_the_products_that_they_need():
    """Excluded columns make no difference but for the band, so compare the truncations."""
    random = np.random.default_rng(2)
    X = random.normal(size=(200, 140))
    X[:, 20:] = X[:, [19]]
    y = X[:, 0] + 0.5 * X[:, 1] + random.normal(size=200)
    for outcome, family in ((y, "gaussian"), (y > 0, "binomial")):
        models = (bs.build_paths(part, outcome, family=family) for part in (X, X[:, :20]))
        wide, narrow = (truncations(forest.best_model()) for forest in models)
        for (*_, own), (*_, other) in zip(wide, narrow, strict=True):
            assert_allclose(own[abs(own) < 3], other[abs(other) < 3], atol=0.05)


def test_ratios_the_summary_and_the_report_say_what_they_give(tmp_path):
    X, y = simple_problem("binomial")
    result = bs.multipath_aic(
        X, y, family="binomial", B=2, tau=0, Delta=20, delta=20, random_state=0
    )
    model = result.model(0)
    assert_allclose(model.odds_ratios()["upper"], np.exp(model.coefficients()["upper"][1:]))
    assert (model.ratios()["upper"] != model.ratios(ignore_selection=True)["upper"]).all()
    assert inference.ALLOWS_FOR_SELECTION in model.summary()
    assert "no intervals" in result.plausible_models.averaged_coefficients.attrs["note"]
    result.report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text("utf-8")
    assert inference.ALLOWS_FOR_SELECTION in page
    assert "Averaged coefficients have no intervals" in page


def test_a_file_keeps_the_best_models_intervals_and_any_that_were_read(tmp_path):
    X, y = correlated(1)
    result, twin = (bs.select(X, y, B=1, random_state=0) for _ in range(2))
    result.model(2).coefficients()
    result.save(tmp_path / "saved")
    loaded = bs.load(tmp_path / "saved")
    for index in (0, 2):
        assert_frame_equal(
            loaded.model(index).coefficients(0.8), twin.model(index).coefficients(0.8)
        )
    assert loaded.model(1).coefficients()[INFERRED].isna().all(axis=None)
    assert "not computed before it was saved" in loaded.model(1).summary()
    result.model(1).save(tmp_path / "model")
    for model in (bs.load(tmp_path / "model"), pickle.loads(pickle.dumps(twin)).model(1)):
        assert_frame_equal(model.coefficients(), twin.model(1).coefficients())


def test_saving_does_not_wait_for_long_work(tmp_path, monkeypatch):
    monkeypatch.setattr(inference, "_WORK_IN_SAVING", 1e5)
    forest = bs.build_paths(*correlated(1))
    forest.save(tmp_path / "saved")
    assert bs.load(tmp_path / "saved").best_model().coefficients()["lower"].isna().all()
    assert forest.best_model().coefficients()["lower"].notna().all()


def test_a_search_saved_by_the_first_release_has_none():
    forest = bs.load(Path(__file__).parents[1] / "data" / "version_1" / "forest.beamstep")
    assert "has no rows" in forest.best_model().coefficients().attrs["note"]
    assert forest.best_model().coefficients(ignore_selection=True)["p_value"].notna().all()


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("change", ["cell", "signs", "swap"])
def test_changing_an_unused_column_never_changes_the_answer(change, order, monkeypatch):
    X, y = correlated(3, columns=19)
    X = X.copy(order)
    expected = bs.build_paths(X, y, K=1, L=1).best_model().coefficients()
    copied = bs.build_paths(X, y, K=1, L=1)
    monkeypatch.setattr(training, "_MOST_COPIED", 0)
    assert_frame_equal(bs.build_paths(X, y, K=1, L=1).best_model().coefficients(), expected)
    borrowing = bs.build_paths(X, y, K=1, L=1).best_model(), bs.forward_stepwise(X, y).model(1)
    unpickled = pickle.loads(pickle.dumps(borrowing[0]))
    if change == "cell":
        X[40, 18] += 1e-9
    elif change == "signs":
        X[:, 7] *= -1
    else:
        X[[0, 16], 9] = X[[16, 0], 9]
    assert_frame_equal(copied.best_model().coefficients(), expected)
    for model in borrowing:
        assert model.coefficients()[INFERRED].isna().all(axis=None)
        assert "changed in place" in model.coefficients().attrs["note"]
    assert "a pickle holds" in unpickled.coefficients().attrs["note"]


def test_chunks_give_the_same_intervals(tmp_path):
    X, y = correlated(4)
    frame = pd.DataFrame(X).add_prefix("x").assign(y=y)
    frame.to_parquet(tmp_path / "rows.parquet", row_group_size=30)
    tables = (
        bs.build_paths(source, "y").best_model().coefficients()
        for source in (frame, tmp_path / "rows.parquet")
    )
    assert_frame_equal(*tables, rtol=1e-6)


def test_it_can_be_interrupted():
    random = np.random.default_rng(0)
    model = bs.build_paths(random.normal(size=(100, 3000)), random.normal(size=100)).best_model()
    search = model.chosen.search

    def interrupt(_):
        raise KeyboardInterrupt

    rule = {"search": search._options(), "by_size": False, "exact": False, "Delta": 0}
    with pytest.raises(KeyboardInterrupt):
        _core.condition_on_selection(
            search.training.design().core(),
            search.models,
            model.chosen.position,
            _core.Control(progress=interrupt),
            **rule,
            most_work=None,
        )
