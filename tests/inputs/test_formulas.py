"""Formulas: their columns against formulaic's own matrices, their hierarchy, and saving them."""

import json
import math
import pickle

import formulaic
import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import beamstep as bs
from beamstep.inputs import Schema, prepare

RANDOM = np.random.default_rng(1)
DATA = pd.DataFrame(
    {
        "y": RANDOM.normal(size=80),
        "a": RANDOM.normal(size=80),
        "b": RANDOM.uniform(1, 5, 80),
        "g": RANDOM.choice(list("pqr"), 80),
        "h": RANDOM.choice(list("uv"), 80),
        "k": RANDOM.integers(1, 4, 80),
    }
)
RIGHT_SIDES = [
    ".",
    ". - k",
    "a * b + np.log(b)",
    "a * g * h",
    "(a + b + g) ** 2",
    "g / a",
    "g:h",
    "a + a:g",
    "C(k) * h",
    "C(g, contr.treatment('q')) + C(k, Treatment(reference=3))",
    "I(a ** 2) + {a * b / 3} + I(a > 0)",
    "center(a):scale(b) + standardize(np.exp(a))",
    "poly(a, 3) * h",
    "bs(b, df=5) + cr(a, df=4, constraints='center') + cc(k, df=2)",
]


def projection(matrix):
    columns = np.column_stack([np.ones(len(matrix)), matrix])
    return columns @ np.linalg.pinv(columns, rcond=1e-10)


@pytest.mark.parametrize("right", RIGHT_SIDES)
def test_the_columns_span_what_formulaic_builds(right):
    design = prepare(f"y ~ {right}", data=DATA)
    expected = formulaic.model_matrix(f"y ~ {right}", DATA, context={}).rhs.to_numpy(float)
    assert_allclose(projection(design.x), projection(expected), atol=1e-9)
    assert len(design.schema.column_names) == design.x.shape[1]


@pytest.mark.parametrize("right", RIGHT_SIDES)
def test_new_rows_are_encoded_as_in_training_after_saving(right):
    design = prepare(f"y ~ {right}", data=DATA)
    saved = Schema.from_json(design.schema.to_json())
    columns = np.arange(design.x.shape[1])[::-2]
    for schema in (design.schema, saved, pickle.loads(pickle.dumps(design.schema))):
        assert_allclose(schema.encode(DATA[5:7].drop(columns="y"))[0], design.x[5:7], atol=1e-13)
        assert_allclose(schema.encode(DATA, columns=columns)[0], design.x[:, columns], atol=1e-13)


def test_names_and_references():
    design = prepare("y ~ a * C(g, Treatment('q')) + C(k)", data=pl.from_pandas(DATA))
    factor = "C(g, Treatment('q'))"
    assert design.schema.term_names == ("a", factor, "C(k)", f"a:{factor}")
    assert design.schema.levels == {factor: ("q", "p", "r"), "C(k)": (1, 2, 3)}
    column = design.schema.column_names.index(f"a:{factor}[r]")
    assert_array_equal(design.x[:, column], DATA.a * (DATA.g == "r"))


def test_awkward_names_are_only_names():
    data = DATA.rename(columns={"a": "a:b", "b": "Sepal.Length", "k": "C"})
    design = prepare("y ~ `a:b` + abs(`a:b`) + log(Sepal.Length) + C(C)", data=data)
    assert design.schema.prerequisites == ()
    assert_allclose(design.x[:, :3].T, [DATA.a, abs(DATA.a), np.log(DATA.b)])


def test_the_intercept_only_model():
    model = bs.fit("y ~ 1", data=DATA)
    assert_allclose(model.predict(DATA[:2]), [DATA.y.mean()] * 2)
    assert Schema.from_json(model.schema.to_json()).term_names == ()


def test_narrow_integers_do_not_wrap():
    data = DATA.assign(k=(40 * DATA.k).astype("int8"))
    assert_array_equal(prepare("y ~ I(k ** 2)", data=data).x[:, 0], (40 * DATA.k) ** 2)


def test_an_interaction_enters_only_after_its_parts():
    data = DATA.assign(y=0.1 * DATA.y + (1 + DATA.a) * DATA.b + (DATA.h == "u") * (1 + DATA.a))
    models = bs.build_paths("y ~ a * b * h", data=data, delta=1e3).all_models.variables
    assert any("a:b" in terms for terms in models)
    for terms in models:
        assert all(part in terms for term in terms for part in term.split(":"))


def test_excluding_a_part_excludes_its_interactions_and_skips_its_values():
    schema = prepare("y ~ a * b", data=DATA.assign(b=np.nan), exclude=["b"]).schema
    assert schema.excluded == (1, 2)
    assert_array_equal(schema.encode(DATA[["a"]])[0][:, 0], DATA.a)


def test_offsets_add_up_and_are_read_from_new_rows():
    design = prepare("k ~ a + offset(np.log(b)) + offset(a)", data=DATA, offset=DATA.y)
    expected = np.log(DATA.b) + DATA.a + DATA.y
    assert design.schema.term_names == ("a",)
    assert_allclose(design.offset, expected)
    assert_allclose(Schema.from_json(design.schema.to_json()).encode(DATA, DATA.y)[1], expected)


@pytest.mark.parametrize("left", ["Surv(b, k == 1)", "survival::Surv(b, {k == 1})"])
def test_survival_response(left):
    design = prepare(f"{left} ~ a + g", data=DATA, family="cox")
    for found in (design, design.schema.held_out(DATA)):
        assert_array_equal([found.y, found.event], [DATA.b, DATA.k == 1])


def test_transforms_learn_from_the_rows_that_are_kept():
    data = DATA.assign(w=(DATA.k > 1) * 1.0, unused=np.nan)
    design = prepare("y ~ log(a) + center(b)", data=data, weights="w", missing="drop")
    kept = DATA[(DATA.k > 1) & (DATA.a > 0)]
    assert design.n_dropped == ((DATA.k > 1) & (DATA.a < 0)).sum()
    assert_allclose(design.x.T, [np.log(kept.a), kept.b - kept.b.mean()])


def doubled(values):
    return 2 * values


def test_the_callers_names_are_in_sight():
    degree, knots = 2, [2.0, 3.0]  # noqa: F841 (the formula reads them)
    schema = prepare("y ~ poly(a, degree) + bs(b, knots=knots)", data=DATA).schema
    assert Schema.from_json(schema.to_json()).encode(DATA)[0].shape == (80, 7)
    schema = prepare("y ~ doubled(a) + I(b * math.pi)", data=DATA).schema
    matrix, _ = pickle.loads(pickle.dumps(schema)).encode(DATA)
    assert_allclose(matrix.T, [2 * DATA.a, math.pi * DATA.b])


@pytest.mark.parametrize(
    ("term", "name"),
    [("doubled(a)", "doubled"), ("np.i0(a)", "np.i0"), ("I(a.abs())", "abs")],
)
def test_saving_an_unlisted_transform_is_refused_by_name(term, name):
    with pytest.raises(ValueError, match=f"{name}, which is not among"):
        prepare(f"y ~ {term}", data=DATA).schema.to_json()


@pytest.mark.parametrize(
    "code",
    [
        "open({path!r}, 'w')",
        "np.save({path!r}, Q('a'))",
        "log(Q('a').to_csv({path!r}))",
        "log(Q('a'), where=np.save({path!r}, 1))",
        "[open({path!r}, 'w') for _ in (1,)]",
        "(lambda: open({path!r}, 'w'))()",
        "log.__class__",
        "center(Q('a'), _state=1)",
    ],
)
def test_loading_refuses_edited_code(code, tmp_path):
    saved = json.loads(prepare("y ~ log(b)", data=DATA).schema.to_json())
    saved["encoder"]["variables"][0]["code"] = code.format(path=str(tmp_path / "made"))
    with pytest.raises(ValueError, match="not among"):
        Schema.from_json(json.dumps(saved))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("a + b", {}, "must have the form"),
        ("y ~ a | b", {}, "must have the form"),
        ("y ~ (a + b", {}, "Cannot read"),
        ("y ~ log(a +)", {}, "Cannot read"),
        ("y ~ a - 1", {}, "intercept"),
        ("y ~ typo", {}, "'typo', which is not a column"),
        ("y ~ log(typo)", {}, "'typo', which is not a column"),
        ("y ~ . - typo", {}, "'typo', which is not a column"),
        ("y ~ 0 + a", {}, "intercept"),
        ("y ~ lgo(a)", {}, r"lgo\(\), which is not a known function. Did you mean log\("),
        ("y ~ log(id)", {}, "'id', which is not a column"),
        ("y ~ a^0.5", {}, r"goes in I\(\)"),
        ("y ~ C(g, contr.sum)", {}, "all contrasts fit alike"),
        ("y ~ cr(a, df=2)", {}, "df must be a whole number from 3"),
        ("y ~ ns(a, nk=2)", {}, "the function got an unexpected keyword argument 'nk'"),
        ("y ~ a:1", {}, "needs a term"),
        ("y ~ I(0 < a < 1)", {}, "Cannot read"),
        ("y ~ I(g == 1)", {}, "compares numbers with something else"),
        ("y ~ I(a + c(1, 2))", {}, "a list cannot be matched"),
        ("y ~ np.exp(a, b)", {}, "was given 2"),
        ("y ~ poly(k, 3)", {}, "distinct values"),
        ("y ~ bs(a, df=1e9)", {}, "df must be"),
        pytest.param("y ~ " + "(" * 2000 + "a" + ")" * 2000, {}, "too deeply", id="deep"),
        ("poly(y, 2) ~ a", {}, "2 columns"),
        ("Surv(b, k, type='left') ~ a", {"family": "cox"}, "Surv takes"),
        ("y ~ y + a", {}, "both sides"),
        ("Surv(b, k) ~ a", {}, "one response"),
        ("y ~ a", {"family": "cox"}, "Surv"),
        ("y ~ 2:a", {}, "uses no column"),
        ("y ~ a:offset(b)", {}, "stands alone"),
        ("y ~ log(a)", {}, r"NaN\) in 'log\(a\)'"),
        ("y ~ log(k - 1)", {}, r"Infinite values \(inf\) in 'log\(k - 1\)'"),
        ("y ~ log(g)", {}, r"Cannot compute 'log\(g\)'"),
        ("y ~ C(g, Treatment('s'))", {}, "'s' is not a level"),
        ("y ~ a * b", {"force": ["a:b", "a"]}, "only after 'b'"),
        ("y ~ a * b + g * h", {"feature_groups": {"G": ["a", "g:h"], "H": ["g", "a:b"]}}, "wait"),
        ("y ~ a", {"data": None}, "data="),
    ],
)
def test_bad_formulas_name_their_cause(formula, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        bs.build_paths(formula, **{"data": DATA, **options})


@pytest.mark.parametrize(
    ("name", "response"),
    [("b", "scale(b)"), ("Sepal.Length", "log(Sepal.Length)"), ("scale", "log(scale)")],
)
def test_a_dot_never_stands_for_the_column_of_the_response(name, response):
    data = DATA[["a", "k", "b"]].rename(columns={"b": name})
    assert prepare(f"{response} ~ . ** 2", data=data).schema.term_names == ("a", "k", "a:k")


def test_a_transformed_response_is_computed_from_held_out_rows():
    model = bs.fit("log(b) ~ a", data=DATA)
    assert_allclose(model.evaluate(DATA), model.evaluate())
    with pytest.raises(ValueError, match="Leave y out"):
        model.evaluate(DATA, DATA.b)
    survival = bs.fit("Surv(b, died) ~ a", data=DATA.assign(died=1), family="cox")
    assert_allclose(survival.evaluate(DATA, (DATA.b, np.ones(80))), survival.evaluate())
