"""Seeded random formulas against R's model.matrix, on the training rows and on new ones."""

import random

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from beamstep.inputs import Schema, prepare

ROWS = 60
RESPONSES = (
    "y",
    "y - a",
    "log(b) + y",
    "y^2",
    "-y^2 / 2",
    "I(y * b)",
    "y > 0",
    "(y - a) / b",
    "p + q",
)
TRANSFORMS = (
    *("poly(a, 2)", "poly(b, degree = 3, raw = TRUE)", "scale(a)", "scale(b, center = FALSE)"),
    *(
        "scale(a, scale = F)",
        "scale(b, center = 1, scale = 2)",
        "log(b, 2)",
        "log(b, base = 3)",
        "sqrt(`net pay`)",
    ),
    *("bs(a, df = 5)", "bs(b, 4, degree = 2)", "bs(a, knots = c(-0.5, 0.5))", "bs(log(b))"),
    *("bs(b, df = 4, Boundary.knots = c(0, 9))", "ns(a, 3)", "ns(b, df = 1)", "ns(dose, df = 4)"),
    *("ns(a, knots = -1:1)", "ns(b, df = 3, Boundary.knots = c(2, 4))", "round(a, 1)"),
    *("ns(a, df = 3, intercept = TRUE)", "ns(b, knots = quantile(b, c(0.3, 0.6)))"),
    *("factor(k)", "as.factor(k)", "factor(k, levels = c(3, 1, 2))", "factor(p)", "ordered(k)"),
    *("factor(k, labels = c('x', 'y', 'x'))", "relevel(g, ref = 'r')", "relevel(factor(k), 2)"),
    *("relevel(factor(k), ref = '3')", "cut(a, c(-Inf, -0.5, 0.5, Inf))", "as.numeric(o)"),
    *("cut(k, 0:3)", "cut(k, 1:3, right = FALSE, include.lowest = TRUE)", "as.integer(b)"),
    *("cut(b, seq(0, 9, by = 3), labels = FALSE)", "ifelse(a > 0, 'up', 'down')", "(a > 0)"),
    *("as.numeric(as.character(factor(k + 4)))", "log(Sepal.Length)", "log(`yield`)"),
)
RESTRICTED = (
    "rcs(a)",
    "rcs(a, 3)",
    "rcs(b, 4)",
    "rcs(b, 7)",
    "rcs(b, c(2, 3, 4.5))",
    "rcs(dose, 4)",
)


def table(seed, rows, spread):
    draw = np.random.default_rng(seed)
    positive = ("b", "net pay", "dose", "Sepal.Length", "yield")
    return pd.DataFrame(
        {
            **{name: (spread * draw.normal(size=rows)).round(2) for name in ("y", "a")},
            **{name: (3 + spread * draw.uniform(-2, 2, rows)).round(2) for name in positive},
            "k": draw.integers(1, 4, rows).astype("int8"),
            **{name: draw.random(rows) < 0.5 for name in ("p", "q")},
            "g": draw.choice(list("pqr"), rows),
            "h": draw.choice(list("uv"), rows),
            "o": draw.choice(["low", "mid", "high"], rows),
        }
    )


DATA, NEW = table(1, ROWS, 1), table(2, 12, 1.4)  # the new rows reach past the training range
ORDERED = DATA.assign(o=pd.Categorical(DATA.o, ["low", "mid", "high"], ordered=True))
WEIGHTS = np.random.default_rng(3).uniform(1, 2, ROWS).round(3)


def number(draw, depth):
    """Arithmetic with few parentheses, so that precedence decides."""
    if depth == 0:
        return draw.choice(["a", "b", "k", "p", "q", "k * 100L", "`net pay`"])
    x, z, test = number(draw, depth - 1), number(draw, depth - 1), truth(draw, depth - 1)
    return draw.choice(
        [
            *(f"{x} + {z}", f"{x} - {z}", f"{x} * {z}", f"{x} / b", f"-{x}^2", f"({x})**2"),
            *(f"{x} * 2^-k", f"{x} + b^k^0.5", f"{x} * k %% 2", f"{x} - -k %/% 2", f"abs({x})"),
            *(f"({test}) + ({truth(draw, 0)})", f"ifelse({test}, {x}, 2)", f"pmax({x}, {z}, 0)"),
            *(f"{x} - ({test})", f"exp({test})"),
        ]
    )


def truth(draw, depth):
    if depth == 0:
        tests = ["p", "q", "a > 0", "k == 2", "g != 'q'", "o >= 'mid'", "k %in% c(1, 3)"]
        return draw.choice([*tests, "g %in% c('p', 'r')", "k %in% 2:3"])
    x, z = truth(draw, depth - 1), truth(draw, depth - 1)
    return draw.choice([f"{x} & {z}", f"{x} | {z}", f"!{x}", f"{number(draw, depth - 1)} < 1.0005"])


def terms(draw, depth, variables):
    if depth == 0:
        return draw.choice(variables)
    x, z = terms(draw, depth - 1, variables), terms(draw, draw.randrange(depth), variables)
    return draw.choice(
        [
            *(f"{x} + {z}", f"{x} + {z}", f"{x} * {z}", f"{x}:{z}", f"({x}):({z})", f"{x} / {z}"),
            *(f"({x}) / ({z})", f"{x} %in% {z}", f"({x} + {z})^2", f"({x}) * ({z})"),
        ]
    )


def random_formula(seed, transforms):
    draw = random.Random(seed)
    variables = [
        *draw.sample(["a", "b", "p", "g", "h", "o", "`net pay`"], 3),
        *draw.sample(transforms, 2),
        f"I({draw.choice([number, number, truth])(draw, 2)})",
    ]
    draw.shuffle(variables)
    right = terms(draw, 2, variables) + draw.choice(
        ["", "", f" - {variables[0]}", " + offset(log(b) - a^2)", " - 1 + 1", " + . - o - k"]
    )
    return f"{draw.choice(RESPONSES)} ~ {right}"


@pytest.fixture(autouse=True)
def whole_splines(monkeypatch):
    """Beside its own variable a spline drops the column that R keeps, aliased. Keep it here too."""
    monkeypatch.setattr("beamstep.inputs.formula.find_curves", lambda *_: ())


def check_against_r(ask_r, package, formulas):
    answers = ask_r(
        package,
        "formula_sums",
        formulas=formulas,
        data=DATA,
        new=NEW,
        weights=WEIGHTS,
        with_rms=package == "rms",
    )
    for formula, expected in zip(formulas, answers, strict=True):
        design = prepare(formula, data=ORDERED)
        schema = Schema.from_json(design.schema.to_json())
        assert sorted(schema.encoder.widths()) == sorted(expected["widths"]), formula
        offset = np.zeros(ROWS) if design.offset is None else design.offset
        new = np.vstack([schema.encode(NEW[:1])[0], schema.encode(NEW[1:])[0]])
        found = {"response": design.y, "offset": offset, "training": design.x, "new": new}
        for name, values in found.items():
            sums = np.sort(WEIGHTS[: len(values)] @ values, axis=None)
            assert_allclose(sums, np.sort(expected[name]), 1e-9, 1e-9, err_msg=f"{name}: {formula}")


@pytest.mark.parametrize("batch", range(3))
def test_random_formulas(ask_r, batch):
    seeds = range(100 * batch, 100 * (batch + 1))
    check_against_r(ask_r, "splines", [random_formula(seed, TRANSFORMS) for seed in seeds])


def test_each_transform(ask_r):
    check_against_r(ask_r, "splines", [f"y ~ {term}" for term in TRANSFORMS])


def test_restricted_cubic_splines(ask_r):
    formulas = [random_formula(seed, RESTRICTED) for seed in range(20)]
    check_against_r(ask_r, "rms", [*(f"y ~ {term}" for term in RESTRICTED), *formulas])


def test_default_knots_of_restricted_cubic_splines(ask_r):
    draw, cases = np.random.default_rng(4), []
    for rows in (25, 99, 100, 300):
        x = draw.normal(size=rows).round(3)
        tied = (x.round(1), (2 * x).round(), x.clip(-0.5), x.clip(None, 1), x.clip(-1, 1))
        cases += [(values, count) for values in (x, *tied) for count in (3, 4, 5, 7)]
    values, counts = map(list, zip(*cases, strict=True))
    answers = ask_r("rms", "spline_knots", values=values, counts=counts)
    for (x, count), knots in zip(cases, answers, strict=True):
        data = {"x": x, "y": np.arange(len(x))}
        expected = prepare(f"y ~ rcs(x, {knots})", data=data).x
        assert_allclose(prepare(f"y ~ rcs(x, {count})", data=data).x, expected, atol=1e-9)
