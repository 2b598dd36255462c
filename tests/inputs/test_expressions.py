"""A variable's value depends on its own columns and its own row, however they are typed."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import beamstep as bs
from beamstep.inputs import Schema, prepare
from beamstep.inputs.tables import as_table

RANDOM = np.random.default_rng(2)
GRADES = ["low", "mid", "high"]
DATA = pd.DataFrame(
    {
        "y": RANDOM.normal(size=70),
        "a": RANDOM.normal(size=70),
        "k": RANDOM.integers(1, 4, 70),
        "p": RANDOM.random(70) < 0.5,
        "q": RANDOM.random(70) < 0.5,
        "g": RANDOM.choice(["ab", "ac", "b"], 70),
        "o": pd.Categorical(RANDOM.choice(GRADES, 70), GRADES, ordered=True),
        "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(RANDOM.integers(0, 900, 70), "D"),
    }
)
A, P, Q = DATA.a, DATA.p * 1, DATA.q * 1


def total(first, second):
    return first + second


def demeaned(values):
    return values - values.mean()


def winsorised(values):
    return values.clip(upper=values.quantile(0.99))


def columns(term, data=DATA, **options):
    return prepare(f"y ~ {term}", data=data, **options).x


@pytest.mark.parametrize(
    ("term", "expected"),
    [
        ("I(p + q)", P + Q),
        ("I(p - q)", P - Q),
        ("I(-p)", -P),
        ("I(~p & q)", (1 - P) * Q),
        ("np.exp(p)", np.exp(P)),
        ("total(p, q)", P + Q),
        ("p.add(q)", P + Q),
        ("a.where(p, 0)", P * A),
        ("I(sum([p, q, a > 0]))", P + Q + (A > 0)),
        ("np.add(a > 0, a > 1)", 1 * (A > 0) + (A > 1)),
        ("p:a", np.c_[(1 - P) * A, P * A]),
    ],
)
def test_booleans_count_in_every_container(term, expected):
    numbers = DATA[["y", "a", "p", "q"]]
    frames = [numbers, DATA, pl.from_pandas(numbers), numbers.astype({"p": object, "q": "boolean"})]
    for data in (*frames, DATA.convert_dtypes(dtype_backend="pyarrow")):
        design = prepare(f"y ~ {term}", data=data)
        for x in (design.x, *(design.schema.encode(new)[0] for new in (*frames, numbers * 1))):
            assert_allclose(x.squeeze(), expected, rtol=1e-14)


@pytest.mark.parametrize(
    ("term", "expected"),
    [
        ("I(a - a.mean())", A - A.mean()),
        ("I((a - np.mean(a)) / sd(a))", (A - A.mean()) / A.std()),
        ("I(min(a)^2 * a / max(a, 0))", A.min() ** 2 * A / A.max()),
        ("I(a > a.quantile(0.3))", A.quantile(0.3) < A),
        ("I(a - mean(a[p]))", A - A[DATA.p].mean()),
        ("I(a - a[g == 'b'].mean())", A - A[DATA.g == "b"].mean()),
        ("interaction(p, q)", P * (1 - Q)),
        ("as.numeric(interaction(g, k))", DATA.g.rank(method="dense") + 3 * (DATA.k - 1)),
        (
            "I(qlogis(plogis(a)) + atanh(tanh(k / 4)) * as.logical(k - 1))",
            A + (DATA.k > 1) * DATA.k / 4,
        ),
        ("I(a / sum(a) * length(a))", A / A.mean()),
        ("cut(a, 2)", (A.min() + A.max()) / 2 < A),
        ("cut(a, quantile(a, 0:2 / 2), include.lowest=TRUE)", A.median() < A),
        ("as.numeric(factor(g))", DATA.g.rank(method="dense")),
        ("as.numeric(day - day.min())", (DATA.day - DATA.day.min()).dt.days),
        ("I(day > as.Date('2021-01-01'))", DATA.day > "2021-01-01"),
    ],
)
def test_summaries_are_those_of_the_training_rows(term, expected):
    design = prepare(f"y ~ {term}", data=DATA)
    assert_allclose(design.x[:, 0], expected, atol=1e-13)
    schema = Schema.from_json(design.schema.to_json())
    for row in range(4):
        assert_array_equal(schema.encode(DATA[row : row + 1])[0][0], design.x[row])


@pytest.mark.parametrize(
    "term",
    [
        *("np.cumsum(a)", "a.rank()", "a.shift().fillna(0)", "a.cummax()", "demeaned(a)"),
        *("winsorised(a)", "a.groupby(g).transform('mean')", "pd.qcut(a, 3)", "pd.cut(a, 3)"),
        *("g.duplicated()", "a.sort_values()", "rank(a)", "cumsum(a)", "k + offset(a.cumsum())"),
    ],
)
def test_functions_of_other_rows_are_refused(term):
    with pytest.raises(ValueError, match=r"depends? on (the )?other rows"):
        columns(term)


@pytest.mark.parametrize(
    ("term", "expected"),
    [
        ("g.str[:1]", DATA.g == "b"),
        ("g.isin(['ab', 'b'])", DATA.g != "ac"),
        ("g.map({'ab': 1, 'ac': 2, 'b': 2})", 1 + (DATA.g != "ab")),
        ("I(day.dt.year ** 4)", DATA.day.dt.year.astype(float) ** 4),
        ("I((a + 1).abs() // 1 % 2)", (A + 1).abs() // 1 % 2),
        ("pd.cut(a, [-9, 0, 9])", A > 0),
        ("I(a - k.map(a.groupby(k).mean()))", A - A.groupby(DATA.k).transform("mean")),
    ],
)
def test_methods_that_work_row_by_row(term, expected):
    design = prepare(f"y ~ {term}", data=DATA)
    assert_allclose(design.x[:, 0], expected)
    assert_array_equal(design.schema.encode(DATA[3:4])[0], design.x[3:4])


def test_a_response_may_read_other_rows_but_not_held_out_ones():
    model = bs.fit("y.rank() ~ a", data=DATA)
    assert_allclose(model.coef, bs.fit(DATA[["a"]], DATA.y.rank()).coef)
    with pytest.raises(ValueError, match="other rows"):
        model.evaluate(DATA[:20])


def test_new_rows_may_be_typed_differently():
    right = "I(o > 'low') + as.numeric(o) + I(g < 'ac') + factor(k) + C(p) + as.numeric(day)"
    design = prepare(f"y ~ {right}", data=DATA)
    text = DATA.astype(dict.fromkeys(["o", "k", "day"], str))
    backwards = {
        name: pd.Categorical(DATA[name], sorted(set(DATA[name]))[::-1], ordered=True)
        for name in ("o", "g", "k")
    }
    for new in (text, DATA.assign(**backwards), pl.from_pandas(text), DATA.assign(p=P)):
        assert_array_equal(design.schema.encode(new)[0], design.x)
    with pytest.raises(ValueError, match="held text in training"):
        design.schema.encode(DATA.assign(g=1))


@pytest.mark.parametrize(
    "name", ["yield", "µg", "a b", "2x", "it's", "a`b", "a\\b", "x~(y", "None"]
)
def test_any_quoted_name_works_in_a_call(name):
    quoted = name.replace("\\", "\\\\").replace("`", "\\`")
    data = DATA.rename(columns={"a": name})
    schema = prepare(f"y ~ `{quoted}` + exp(`{quoted}`)", data=data).schema
    assert_array_equal(Schema.from_json(schema.to_json()).encode(data)[0].T, [A, np.exp(A)])


def test_what_is_missing_stays_missing_unless_it_is_tested():
    for term in ("I(log(a) > 0)", "ifelse(sqrt(a) > 1, 1, 0)", "scale(log(a))", "ns(log(a), 2)"):
        assert_array_equal(columns(term, missing="drop"), columns(term, DATA[A > 0]))
    holed = DATA.assign(a=A.where(A > 0))
    design = prepare("y ~ ifelse(is.na(a), 0, a) + is.na(a)", data=holed)
    for x in (design.x, design.schema.encode(holed)[0]):
        assert_array_equal(x.T, [A.clip(0), A < 0])
    assert len(columns("cut(a, quantile(a))", missing="drop")) == 69


@pytest.mark.parametrize(
    "term", ["bs(x, df=5)", "ns(x, 4)", "rcs(x, 4)", "cr(x, df=4)", "cc(x, 4)"]
)
def test_splines_extend_and_are_not_aliased(term):
    for x in (A, A.clip(0)):  # the latter puts quantiles on the bound
        model = bs.fit(f"y ~ {term}", data=DATA.assign(x=x))
        assert not model.aliased
        assert np.isfinite(model.predict({"x": [-9, 9]})).all()


@pytest.mark.parametrize(
    "left", ["Surv(event=p, time=k)", "Surv(event=p, k)", "Surv(k, time2=p, type='right')"]
)
def test_surv_reads_keywords_by_name(left):
    design = prepare(f"{left} ~ a", data=DATA, family="cox")
    assert_array_equal([design.y, design.event], [DATA.k, P])


@pytest.mark.parametrize("event", ["status", "p + 1"])
def test_surv_reads_events_coded_as_one_and_two(event):
    data = DATA.assign(status=P + 1)
    design = prepare(f"Surv(k, {event}) ~ a", data=data, family="cox")
    assert_array_equal(design.event, P)
    censored = as_table(data[~data.p])  # all 1, which would be events if they were judged alone
    assert not Schema.from_json(design.schema.to_json()).encoder.response(censored)[1].any()


def test_names_are_as_typed_where_python_would_differ():
    schema = prepare("y ~ I(a^2) + I(a**2):k + I(a**3) + I(a > 0 & p) + {a/k}", data=DATA).schema
    assert schema.term_names == ("I(a^2)", "I(a ** 3)", "I(a > 0 & p)", "a / k", "I(a^2):k")


def test_r_and_numpy_each_round_their_own_way():
    data = {"y": [1, 2, 4], "a": [0.15, 0.25, 0.45]}
    assert columns("round(a, 1) + np.round(a, 1)", data).T.tolist() == [
        [0.1, 0.2, 0.4],
        [0.2, 0.2, 0.4],
    ]


def test_a_sum_of_thousands_of_terms():
    x = RANDOM.normal(size=(3, 3000))
    assert_array_equal(
        prepare(f"x0 ~ {'+'.join(f'x{j}' for j in range(1, 3000))}", data=x).x, x[:, 1:]
    )


@pytest.mark.parametrize("ordered", [False, True])
def test_arrow_backed_categories(ordered):
    frame = DATA[["y", "a"]].assign(o=pd.Categorical(DATA.o, GRADES, ordered=ordered))
    table = pa.concat_tables([pa.table(frame[:30]), pa.table(frame[30:])])
    backed = table.to_pandas(types_mapper=pd.ArrowDtype)
    for X, y, family in ((["a", "o"], "y", "gaussian"), (["a"], "o", "multinomial")):
        model = bs.fit(backed[X], backed[y], family=family)
        expected = bs.fit(table.select([*X, y]), y, family=family)
        assert (model.schema.levels, model.classes) == (expected.schema.levels, expected.classes)
        assert_array_equal(model.predict(backed), expected.predict(frame))
    assert_array_equal(columns("I(o == 'mid')", backed)[:, 0], DATA.o == "mid")
