"""A spline beside its own variable, and the table and plot of an effect."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose

import beamstep as bs


@pytest.fixture
def rows():
    random = np.random.default_rng(0)
    half = random.uniform(0, 2, 150)
    frame = pd.DataFrame({"a": 3 + np.r_[half, -half], "b": random.standard_normal(300)})
    frame["g"] = random.choice(["p", "q", "r"], 300)
    return frame.assign(y=(frame["a"] - 3) ** 2 + frame["b"] + random.standard_normal(300))


@pytest.mark.parametrize(
    ("line", "curve"),
    [
        *[("a", f"{name}(a, 4)") for name in ("ns", "bs", "rcs", "cr", "poly")],
        ("a", "rcs(a, 3)"),
        ("log(a)", "ns(log(a), 3)"),
        ("a * g", "ns(a, 3) * g"),
    ],
)
@pytest.mark.parametrize("missing", ["error", "indicate"])
def test_the_line_and_its_curve_fit_as_the_spline_alone(rows, line, curve, missing, tmp_path):
    if missing == "indicate":
        rows.loc[:40, "a"] = np.nan
    both = bs.fit(f"y ~ {line} + {curve}", data=rows, missing=missing)
    alone = bs.fit(f"y ~ {curve}", data=rows, missing=missing)
    assert not both.aliased
    assert len(both.coef) == len(alone.coef)
    both.save(tmp_path / "model.npz")
    loaded, new = bs.load(tmp_path / "model.npz"), rows.assign(a=rows["a"] + 0.5)
    assert_allclose(loaded.predict(new), alone.predict(new), atol=1e-8)
    assert_allclose(loaded.effect("a"), alone.effect("a"), atol=1e-8)


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
def test_a_search_finds_a_u_shape_and_leaves_a_line_straight(rows, family):
    rows = rows.assign(y=rows["y"] > 1.3) if family == "binomial" else rows
    formula = "y ~ a + ns(a, 3) + b + ns(b, 3) + g"
    forest = bs.build_paths(formula, data=rows, family=family, criterion="bic")
    assert forest.best_model().variables == ("a", "ns(a, 3)", "b")
    for terms in forest.all_models["variables"]:
        assert all(name in terms for name in "ab" if f"ns({name}, 3)" in terms)


def test_forcing_a_curve_forces_its_line_and_excluding_the_line_leaves_it_whole(rows):
    formula = "y ~ a + ns(a, 3) + b"
    forced = bs.build_paths(formula, data=rows, force=["ns(a, 3)"])
    assert forced.term_names(0) == ("a", "ns(a, 3)")
    assert len(bs.fit(formula, data=rows, exclude=["a"]).coef) == 4
    assert not bs.fit("y ~ a + cc(a, 4)", data=rows).schema.constraints


def test_an_effect_is_the_contrast_of_two_predictions(rows):
    model = bs.fit("y ~ a + ns(a, 3) + b + g", data=rows)
    table, fitted = model.effect("a", level=0.9), model.to_statsmodels()
    assert table.index[[0, -1]].tolist() == [rows["a"].min(), rows["a"].max()]
    new = pd.DataFrame({"a": [*table.index[::25], rows["a"].median()], "b": 0, "g": "p"})
    x = np.insert(model.schema.encode(new)[0], 0, 1, axis=1)
    keep = np.abs(x[:-1] - x[-1]).max(axis=1) > 0
    test = fitted.t_test((x[:-1] - x[-1])[keep])
    expected = np.column_stack([test.effect, test.conf_int(0.1)])
    assert_allclose(table.iloc[::25][keep], expected, atol=1e-9)
    coefficients = model.coefficients()[["estimate", "lower", "upper"]]
    assert_allclose(model.effect("g"), [[0, 0, 0], *coefficients.to_numpy()[-2:]])
    distance = rows["b"].max() - rows["b"].median()
    assert_allclose(model.effect("b").iloc[-1], distance * coefficients.loc["b"])


@pytest.mark.parametrize("family", ["gaussian", "multinomial", "ordinal"])
def test_plots_draw_the_table(rows, family, tmp_path):
    y = pd.qcut(rows.pop("y"), 3, labels=False)
    rows.loc[:30, "b"] = np.nan
    model = bs.fit(rows, y, family=family, missing="indicate")
    for column in "bg":
        ax = model.plot_effect(column, ax=Figure().add_subplot())
        drawn = [line.get_data()[column == "b"] for line in ax.lines[1:]]
        assert_allclose(np.concatenate(drawn), model.effect(column)["effect"])
    with pytest.raises(ValueError, match="one of 'a', 'b', 'g'"):
        model.effect("c")
    model.save(tmp_path / "model.npz")
    loaded = bs.load(tmp_path / "model.npz")
    with pytest.raises(ValueError, match="Give X"):
        loaded.effect("b")
    assert_allclose(loaded.effect("b", rows), model.effect("b"))


def test_a_report_draws_the_curves_of_the_best_model(rows, tmp_path):
    result = bs.select("y ~ a + ns(a, 3) + b + ns(b, 3)", data=rows, B=2, random_state=0)
    result.report(tmp_path / "report.html")
    assert (tmp_path / "report.html").read_text("utf-8").count("at each point") >= 1
    assert "Effect of a" in result.plot_effect("a", ax=Figure().add_subplot()).get_title("left")
