"""What the plots draw, read back from their axes."""

import inspect

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot, rc_context
from matplotlib.backends.backend_agg import FigureCanvasAgg
from scipy.stats import binomtest
from sklearn.calibration import calibration_curve
from sklearn.metrics import roc_auc_score, roc_curve
from statsmodels.duration.survfunc import SurvfuncRight

import beamstep as bs
from beamstep.views.plots.canvas import Sheet, literal
from tests.problems import FAMILIES, simple_problem

pytestmark = pytest.mark.filterwarnings("error", "ignore::beamstep.BeamstepWarning")


def draw(plot, *arguments, **options):
    ax = Sheet.new()
    assert plot(*arguments, ax=ax, **options) is ax
    return ax


def rows(ax):
    return [label.get_text() for label in ax.get_yticklabels()]


def legend(ax):
    return [text.get_text().strip() for text in ax.get_legend().get_texts()]


def line(ax, label):
    return next(each for each in ax.lines if each.get_label().startswith(label)).get_xydata().T


@pytest.fixture(scope="module")
def diabetes():
    return bs.datasets.load_diabetes()


@pytest.fixture(scope="module")
def result(diabetes):
    return bs.multipath_aic(*diabetes, B=30, random_state=0)


def test_stability_shows_scores_errors_and_tau(result):
    ax = draw(result.plot_stability, top=7)
    pi, error = result.stability.pi[:7], result.stability.standard_error[:7]
    assert rows(ax) == list(pi.index)
    assert [bar.get_width() for bar in ax.patches] == list(pi)
    widths = [np.ptp(segment[:, 0]) for segment in ax.collections[0].get_segments()]
    np.testing.assert_allclose(widths, 2 * error, atol=1e-12)
    assert line(ax, "τ")[0, 0] == 0.6
    assert "7 of 10 terms" in ax.get_title("left")


def test_map_and_overlap_show_the_plausible_models(result):
    plausible = result.plausible_models
    sets = [set(names) for names in plausible.models["variables"]]
    ax = draw(result.plot_model_map)
    assert [set(np.compress(held, rows(ax))) for held in ax.collections[0].get_array().T] == sets
    assert rows(ax.child_axes[0]) == [f"{plausible.term_weights[name]:.0%}" for name in rows(ax)]
    expected = [[len(one & other) / len(one | other) for other in sets] for one in sets]
    np.testing.assert_allclose(draw(result.plot_overlap).collections[0].get_array(), expected)


@pytest.mark.parametrize("branches", [1, 3, 6])
def test_each_way_through_the_tree_spells_a_model_of_the_forest(diabetes, branches):
    forest = bs.build_paths(*diabetes, delta=6)
    ax = draw(forest.plot_forest, branches=branches)
    spelled = {(0, 0): frozenset()}
    for (start, _, end), text in zip(ax.collections[0].get_segments(), ax.texts, strict=False):
        spelled[tuple(end)] = spelled[tuple(start)] | {text.get_text()}
    assert set(spelled.values()) <= set(map(frozenset, forest.all_models["variables"]))
    assert frozenset(forest.best_model().variables) in spelled.values()
    assert len({row for _, row in spelled}) == branches


def test_criterion_and_coefficients_follow_the_best_model_of_each_size(result, diabetes):
    X, y = diabetes
    models = result.forest.all_models
    best = models.groupby("size").first()
    gaps = line(draw(result.plot_criterion), "Best of each")[1]
    np.testing.assert_allclose(gaps, best["score"] - models["score"].min())
    ax = draw(result.plot_coefficient_paths)
    drawn = ax.lines[1 + legend(ax).index("bmi")].get_ydata()
    refits = [bs.fit(X[list(names)], y).coef["bmi"] for names in best["variables"][1:]]
    np.testing.assert_allclose(drawn, np.append(0, refits) * X["bmi"].std(ddof=0))


def test_paths_show_their_errors_and_coefficients(diabetes):
    X, y = diabetes
    beam = bs.beam_search(X[:300], y[:300])
    chosen = beam.path().select(X[300:], y[300:])
    for ax in (draw(chosen.plot_validation), draw(beam.plot_validation, X[300:], y[300:])):
        np.testing.assert_array_equal(ax.lines[0].get_ydata(), chosen.errors["error"])
        assert line(ax, "Chosen")[0] == chosen.parameters["size"]
    lasso = bs.relaxed_lasso(X[:300], y[:300])
    ax = draw(lasso.plot_coefficient_paths, X)
    expected = lasso.coef[lasso.parameters["gamma"] == 1, 2] * X["bmi"].std(ddof=0)
    np.testing.assert_allclose(ax.lines[1 + legend(ax).index("bmi")].get_ydata(), expected)
    assert len(legend(draw(lasso.plot_validation, X[300:], y[300:]))) == 6


def test_roc_and_calibration_agree_with_scikit_learn():
    X, y = simple_problem("binomial", 400)
    model, weights = bs.fit(X[:200], y[:200], family="binomial"), np.arange(200) % 3 + 1
    X, y = X[200:], y[200:]
    tied = X.round()
    ax = draw(model.plot_roc, tied, y, weights=weights)
    expected = roc_curve(y, model.predict(tied), sample_weight=weights, drop_intermediate=False)
    np.testing.assert_allclose(line(ax, "AUC"), expected[:2])
    assert legend(ax) == [f"AUC {roc_auc_score(y, model.predict(tied), sample_weight=weights):.3f}"]
    assert ax.get_title("left") == "ROC, 200 held-out rows"

    ax = draw(model.plot_calibration, X, y, bins=5)
    share, predicted = calibration_curve(y, model.predict(X), n_bins=5, strategy="quantile")
    np.testing.assert_allclose(ax.lines[1].get_xydata().T, [predicted, share])
    limits = [binomtest(round(40 * each), 40).proportion_ci(method="wilson") for each in share]
    np.testing.assert_allclose(np.array(ax.collections[0].get_segments())[..., 1], limits)


@pytest.mark.parametrize("family", ["gaussian", "poisson", "negative_binomial"])
def test_residuals_agree_with_statsmodels(family):
    model = bs.fit(*simple_problem(family), family=family)
    ax, refit = draw(model.plot_residuals), model.to_statsmodels()
    expected = refit.resid if family == "gaussian" else refit.resid_pearson
    np.testing.assert_allclose(ax.collections[0].get_offsets()[:, 1], expected, atol=1e-5)
    assert "150 training rows" in ax.get_title("left")


def test_cox_diagnostics_agree_with_their_definitions():
    X, y = simple_problem("cox")
    time, event = y.T
    model = bs.fit(X, y, family="cox")
    risk = model.predict(X)
    # By Efron's rule, each of d tied events takes a further 1/d of them all out of the risk set.
    tied = (time == time[:, None]) * event
    gone = np.tril(tied, -1).sum(axis=1) / np.maximum(tied.sum(axis=1), 1)
    at_risk = (time >= time[:, None]) - gone[:, None] * tied
    jumps = event / (at_risk @ risk)
    expected = event - risk * (jumps @ at_risk)
    np.testing.assert_allclose(
        draw(model.plot_residuals).collections[0].get_offsets()[:, 1], expected
    )

    ax, horizon = draw(model.plot_calibration, bins=3), np.median(time[event == 1])
    middle = np.argsort(risk)[50:100]
    curve = SurvfuncRight(time[middle], event[middle])
    at = np.searchsorted(curve.surv_times, horizon, side="right") - 1
    chance = 1 - np.exp(-jumps[time <= horizon].sum() * risk[middle]).mean()
    np.testing.assert_allclose(ax.lines[1].get_xydata()[1], [chance, 1 - curve.surv_prob[at]])
    width = np.ptp(ax.collections[0].get_segments()[1][:, 1])
    assert width == pytest.approx(2 * 1.959964 * curve.surv_prob_se[at])


@pytest.mark.parametrize("family", FAMILIES)
def test_a_beam_of_any_family_has_its_plots(family):
    X, y = simple_problem(family)
    beam = bs.beam_search(X[:100], y[:100], family=family, width=3)
    assert rows(draw(beam.plot_model_map))[0] == beam.subsets[1][0][0]
    assert legend(draw(beam.plot_coefficient_paths))[0].startswith("x")
    assert np.isfinite(draw(beam.plot_validation, X[100:], y[100:]).lines[0].get_ydata()).all()
    if family in ("binomial", "multinomial", "ordinal"):
        curves = legend(draw(beam.model(2).plot_roc, X[100:], y[100:]))
        assert len(curves) == (1 if family == "binomial" else len(set(y)))
    else:
        with pytest.raises(ValueError, match=f"needs classes, which the {family}"):
            beam.model(2).plot_roc(X[100:], y[100:])


def test_many_long_names_stay_apart_inside_the_figure_and_are_never_mathematics():
    X, y = simple_problem("gaussian", 200, 500)
    names = [rf"_Price $\nonsense{{$ in wave {at} of the panel, before tax" for at in range(500)]
    X, y = pd.DataFrame(X, columns=names), pd.Series(y, name=r"$\nonsense{$")
    result = bs.multipath_aic(X, y, B=5, tau=0, random_state=0)
    for name in ("stability", "model_map", "forest", "coefficient_paths", "residuals"):
        ax = draw(getattr(result, f"plot_{name}"))
        renderer = FigureCanvasAgg(ax.figure).get_renderer()
        ax.figure.draw_without_rendering()
        extent = ax.get_tightbbox(renderer)
        assert ax.figure.bbox.contains(*extent.min)
        assert ax.figure.bbox.contains(*extent.max)
        for texts in (ax.get_yticklabels(), ax.texts):
            boxes = [text.get_window_extent(renderer) for text in texts]
            assert all(box.count_overlaps(boxes) == 1 for box in boxes)
    assert "wave 0 " in rows(draw(result.plot_stability))[0]


def test_the_tree_breaks_a_name_in_two_before_it_resorts_to_a_key():
    X, y = bs.datasets.load_breast_cancer()
    ax = draw(bs.build_paths(X, y, family="binomial", L=1).plot_forest)
    assert ax.texts[0].get_text() == "worst_\nperimeter"


def test_an_unbounded_coefficient_does_not_flatten_the_paths():
    X, y = simple_problem("binomial", columns=3)
    X[:, 2] = (y == 1) & (np.arange(len(y)) < 50)
    ax = draw(bs.build_paths(X, y, family="binomial").plot_coefficient_paths)
    assert legend(ax) == ["x0", "x1"]
    assert "where bounded" in ax.get_title("left")


def test_an_unbounded_coefficient_of_a_beam_is_drawn_on_a_logarithmic_scale():
    X, y = simple_problem("binomial", columns=3)
    regular = bs.forward_stepwise(X, y, family="binomial")
    assert draw(regular.plot_coefficient_paths).get_yscale() == "linear"
    X[:, 2] = (y == 1) & (np.arange(len(y)) < 50)
    beam = bs.forward_stepwise(X, y, family="binomial")
    for result in (beam, beam.path()):
        assert draw(result.plot_coefficient_paths).get_yscale() == "symlog"


def test_inclusion_bars_are_the_weights_of_the_free_terms():
    X, y = simple_problem("gaussian")
    model = bs.cross_validate(bs.pooled_beam, X, y, force=["x0"], exclude=["x5"], random_state=0)
    ax, expected = draw(model.plot_inclusion, top=3), model.inclusion.drop(["x0", "x5"]).head(3)
    assert rows(ax) == list(expected.index)
    assert [bar.get_width() for bar in ax.patches] == list(expected)


def test_labels_are_distinct_single_lines():
    assert literal(["a\nb", "a b", "US$"]) == ["a b", "a b (2)", r"US\$"]
    with rc_context({"text.parse_math": False}):
        assert literal(["US$"]) == ["US$"]


def test_an_empty_set_says_what_to_change(result):
    empty = result.refilter(tau=1)
    for plot in (empty.plot_model_map, empty.plot_overlap):
        assert "Lower tau" in draw(plot).texts[0].get_text().replace("\n", " ")
    with pytest.raises(ValueError, match="Lower tau"):
        empty.plot_residuals()


def test_many_rows_are_thinned_but_keep_their_extremes():
    X, y = simple_problem("gaussian", 20_000)
    model = bs.fit(X, y)
    drawn = draw(model.plot_residuals).collections[0].get_offsets()[:, 1]
    assert len(drawn) < 5500
    np.testing.assert_allclose(np.sort(drawn)[-50:], np.sort(y - model.predict(X))[-50:])


def test_without_ax_a_plot_makes_a_pyplot_figure_and_with_it_leaves_the_size(result):
    pyplot.switch_backend("agg")
    assert result.plot_criterion().figure is pyplot.gcf()
    figure, ax = pyplot.subplots(figsize=(3, 2))
    bs.plots.plot_stability(result, ax=ax)
    assert tuple(figure.get_size_inches()) == (3, 2)
    pyplot.close("all")
    assert list(inspect.signature(result.plot_stability).parameters) == ["top", "tau", "ax"]


def test_refusals_name_the_cause(result, diabetes):
    exact = bs.best_subset(*diabetes, max_size=3)
    X, y = simple_problem("binomial")
    classifier = bs.fit(X, y, family="binomial")
    for error, message, call in (
        (ValueError, "no branches", exact.plot_forest),
        (ValueError, "give X and y", exact.plot_validation),
        (ValueError, "Give X and y", exact.model(2).plot_residuals),
        (ValueError, "come with select", exact.model(2).plot_validation),
        (ValueError, "errors already", lambda: exact.model(2).plot_validation(*diabetes)),
        (ValueError, "only one", lambda: classifier.plot_roc(X[y == 1], y[y == 1])),
        (ValueError, "top must be at least 1", lambda: result.plot_stability(top=0)),
        (TypeError, "one matplotlib Axes", lambda: result.plot_criterion(ax=[])),
        (TypeError, "not a Beam", lambda: bs.plots.plot_stability(exact)),
    ):
        with pytest.raises(error, match=message):
            call()
